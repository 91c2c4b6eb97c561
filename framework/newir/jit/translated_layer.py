"""A saved program as a layer, to run, to build on or to fine-tune."""

from collections import deque
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from newir._generator import STATE, STATE_NAME
from newir._public import Operand
from newir.autograd.tensor_state import as_list
from newir.formats.program_file import SavedProgram
from newir.jit.static_function import StaticFunction
from newir.nn.layer.layers import Layer
from newir.ops.effects import is_effect_state, reset_effect_state
from newir.ops.io import DATA, FETCH
from newir.ops.record import record_of
from newir.ops.regions import REGION_COUNTS
from newir.static.existing_ops import parameter_tensors
from newir.static.feeds import converted_array, find_feeds, find_fetches
from newir.static.input_spec import InputSpec
from newir.static.lod import LoDTensor, encoded_if_texts
from newir.static.lod_routes import LodRoutes
from newir.static.pruning import pruned
from newir.static.region_trace import append_with_regions
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.bound import BoundOp
from newir_core.dispatch.state import handle, present, update, watch
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir import PARAMETER, STORE, Block, Dim, DType, Expr, Operation, Program, Value, parse, symbol
from newir_core.ir.attributes import substitute_in
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import uint8
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, DTypeError, FormatError, ShapeError, UnsupportedError, enforce

_OF_THE_PROGRAM = {"_program", "_inputs", "_outputs", "_offsets", "_specs", "_compiled"}


def _nested(outline: Any, outputs: Sequence[Any]) -> Any:
    match outline:
        case int() if 0 <= outline < len(outputs):
            return outputs[outline]
        case {"constant": constant}:
            return constant
        case {"list": items}:
            return [_nested(item, outputs) for item in items]
        case {"tuple": items}:
            return tuple(_nested(item, outputs) for item in items)
        case {"dict": pairs}:
            return {key: _nested(item, outputs) for key, item in pairs}
    raise FormatError(f"the saved description of the results is damaged: {outline!r}")


def _as_tensor(x: Any) -> Tensor:
    return handle(x if isinstance(x, Operand) else to_tensor(x))


def _replay_regions(op: Operation, operands: list[Tensor], sizes: Mapping[Expr, Dim]) -> list[Tensor]:
    trace = current_trace()
    assert trace is not None
    cloner = Cloner(Block(), {**sizes, **{size: symbol() for size in op.symbols_bound}})
    blocks = [cloner.copy_block(region.blocks[0]) for region in op.regions]
    return append_with_regions(trace, op.name, operands, blocks, [x.type.substitute(cloner.sizes) for x in op.results])


def _as_input(name: str, given: Any, dtype: DType) -> Any:
    """Any other object would be a constant of the trace, so that a change to its numbers went unseen."""
    if isinstance(given, Operand | UnknownSize | np.ndarray):
        return given
    given = list(given) if isinstance(given, range | deque) else given
    return np.asarray(given) if isinstance(given, LoDTensor) else converted_array(name, given, dtype)


class TranslatedLayer(Layer):
    """What `jit.load` returns. It computes what was saved, whether it is in training mode or not."""

    def __init__(self, program: Program, results: Any = None) -> None:
        super().__init__()
        self._results = results
        for name, parameter in parameter_tensors(program).items():
            if parameter is not STATE and not is_effect_state(name):
                self._parameters[name] = parameter
        self._take(program)
        self.eval()

    def _take(self, program: Program) -> None:
        self._program = program
        reset_effect_state(program)
        self._inputs = {op.attr("name"): op.result() for op in program.ops if op.name == DATA}
        self._outputs = [op.operand(0) for op in program.ops if op.name == FETCH]
        self._offsets = LodRoutes({value: name for name, value in self._inputs.items()}, ())
        self._offsets.keep_needed({x for x in self._offsets.fed if x.use_count}, program.ops)
        self._specs = [InputSpec(x.shape, x.dtype, name) for name, x in self._inputs.items()]
        self._compiled = StaticFunction(
            self._replay, [self._specs, [InputSpec([None], "int64")] * len(self._offsets.fed)]
        )

    def _own_state(self) -> dict[str, Any]:
        return {name: x for name, x in super().__getstate__().items() if name not in _OF_THE_PROGRAM}

    def __getstate__(self) -> dict[str, Any]:
        return self._own_state() | {"_program": str(self._saved().program)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        program = parse(state["_program"])
        for name in (op.attr("name") for op in program.ops if op.name in (PARAMETER, STORE)):
            if not is_effect_state(name):
                program.parameters.follow(name, self._tensor_named(name))
        self._take(program)

    def __deepcopy__(self, memo: dict[int, Any]) -> "TranslatedLayer":
        """Unlike a pickle, which holds the program as text, this keeps the origins of its ops."""
        twin = memo[id(self)] = object.__new__(type(self))
        Layer.__setstate__(twin, deepcopy(self._own_state(), memo))
        twin._take(self._saved().program)
        return twin

    def forward(self, *arguments: Any, **named: Any) -> Any:
        """It takes tensors or arrays, and a LoDTensor for sequences. Its results are plain tensors."""
        given = dict(zip(self._inputs, arguments, strict=False)) | named
        is_whole = len(arguments) + len(named) == len(given) and given.keys() == self._inputs.keys()
        enforce(is_whole, ArgumentError, "the saved model takes the inputs {}, each once", list(self._inputs))
        given |= {name: encoded_if_texts(given[name]) for name in given if self._inputs[name].dtype is uint8}
        inputs = [_as_input(name, given[name], x.dtype) for name, x in self._inputs.items()]
        return self._compiled(inputs, self._offsets.arrays(given))

    def program(self, method_name: str = "forward") -> Program:
        """The saved program. Its parameters are this layer's."""
        enforce(method_name == "forward", ArgumentError, "only forward is saved, not {!r}", method_name)
        for name, parameter in parameter_tensors(self._program).items():
            if self._tensor_named(name) is not parameter:  # it has been replaced
                self._program.parameters.follow(name, self._parameters[name])
        return self._program

    def variables(self) -> dict[str, Value]:
        """The inputs and the results that have a name, in the program's order. It can be cut at these."""
        results = (x for op in self._program.ops if op.name != PARAMETER for x in op.results)
        return {x.name: x for x in results if x.name and not is_effect_state(x.name)}

    def cut(
        self, outputs: str | Sequence[str] | None = None, inputs: str | Sequence[str] | None = None
    ) -> "TranslatedLayer":
        """The part that computes the named variables, by default from those of the inputs that they need.

        It shares its parameters with this layer.
        """
        program = self.program()
        fetches = find_fetches(program, as_list(outputs) if outputs is not None else ())
        if inputs is None:
            feeds = [op.result() for op in ops_needed_for(program, fetches) if op.name == DATA]
        else:
            feeds = list(find_feeds(program, as_list(inputs)))
        return TranslatedLayer(pruned(program, feeds, fetches), self._results if outputs is None else None)

    def _tensor_named(self, name: str) -> Tensor:
        if is_effect_state(name):
            state: Tensor = self._program.parameters.tensors[name]
            return state
        return self._parameters.get(name, STATE) if name == STATE_NAME else self._parameters[name]

    def _has_hooks(self) -> bool:
        return bool(self._forward_pre_hooks or self._forward_post_hooks)

    def _saved(self) -> SavedProgram:
        """Unlike a trace of the layer, this keeps the names of its variables, and its sequences."""
        return SavedProgram(pruned(self.program(), list(self._inputs.values()), self._outputs), self._results)

    def _fed(self, inputs: Sequence[Any]) -> dict[Value, Tensor]:
        fed = {}
        for (name, value), given in zip(self._inputs.items(), inputs, strict=True):
            x = fed[value] = _as_tensor(given)
            wanted = [size if isinstance(dim, Expr) else dim for dim, size in zip(value.dims, x.dims, strict=False)]
            error = ShapeError if x.dtype is value.dtype else DTypeError
            fits = x.dtype is value.dtype and x.ndim == value.ndim and assume_same_dims(x.dims, wanted)
            enforce(fits, error, "the input {!r} must be a {}, not a {}", name, value.type, x.type)
        return fed

    def _replay(self, inputs: Sequence[Any], offsets: Sequence[Any]) -> Any:
        """Call the program's ops one by one, as its author's code did."""
        watch(self, "_revision")
        if current_trace() is None and any(op.regions for op in self._program.ops):
            raise UnsupportedError("a saved branch or loop runs only compiled; call jit.enable_to_static(True)")
        tensors = self._fed(inputs) | dict(zip(self._offsets.fed, map(_as_tensor, offsets), strict=True))
        sizes = match_symbols([value.type for value in tensors], [x.type for x in tensors.values()], set())
        stores = {op.attr("name"): op.operand(0) for op in self._program.ops if op.name == STORE}
        for op in ops_needed_for(self._program, [*self._outputs, *stores.values()], list(tensors)):
            results = self._apply(op, [tensors[operand] for operand in op.operands], sizes)
            sizes |= match_symbols([value.type for value in op.results], [x.type for x in results], sizes.keys())
            tensors.update(zip(op.results, results, strict=True))
        outputs = [present(tensors[value]) for value in self._outputs]
        with GradMode(False):
            for name, value in stores.items():
                update(self._tensor_named(name), tensors[value])
        if self._results is None:
            return outputs[0] if len(outputs) == 1 else outputs
        return _nested(self._results, outputs)

    def _apply(self, op: Operation, operands: list[Tensor], sizes: dict[Expr, Dim]) -> list[Tensor]:
        if op.name == PARAMETER:
            return [handle(self._tensor_named(op.attr("name")))]
        if op.name in REGION_COUNTS:
            return _replay_regions(op, operands, sizes)
        record = record_of(op.name)
        if record is None:
            raise UnsupportedError(f"a layer cannot hold {op.name}; run this model with newir.load_model")
        return BoundOp(record, {name: substitute_in(value, sizes) for name, value in op.attrs.items()}).apply(operands)
