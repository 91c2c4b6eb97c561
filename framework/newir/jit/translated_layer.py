"""A saved program as a layer, to run, to build on or to fine-tune."""

from collections.abc import Mapping, Sequence
from typing import Any

from newir._public import Operand
from newir.jit.static_function import StaticFunction
from newir.nn.layer.layers import Layer
from newir.ops.io import DATA, FETCH
from newir.ops.record import record_of
from newir.ops.regions import REGION_COUNTS
from newir.static.existing_ops import parameter_tensors
from newir.static.input_spec import InputSpec
from newir.static.region_trace import append_with_regions
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.bound import BoundOp
from newir_core.dispatch.state import handle, present, update
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.ir import PARAMETER, STORE, Block, Dim, Expr, Operation, Program, Value, symbol
from newir_core.ir.attributes import substitute_in
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, DTypeError, FormatError, ShapeError, UnsupportedError, enforce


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


def _replay_regions(op: Operation, operands: list[Tensor], sizes: Mapping[Expr, Dim]) -> list[Tensor]:
    trace = current_trace()
    assert trace is not None
    cloner = Cloner(Block(), {**sizes, **{size: symbol() for size in op.symbols_bound}})
    blocks = [cloner.copy_block(region.blocks[0]) for region in op.regions]
    return append_with_regions(trace, op.name, operands, blocks, [x.type.substitute(cloner.sizes) for x in op.results])


class TranslatedLayer(Layer):
    """What `jit.load` returns. It computes what was saved, whether it is in training mode or not."""

    def __init__(self, program: Program, results: Any = None) -> None:
        super().__init__()
        self._program, self._results = program, results
        self._inputs = {op.attr("name"): op.result() for op in program.ops if op.name == DATA}
        self._outputs = [op.operand(0) for op in program.ops if op.name == FETCH]
        for name, parameter in parameter_tensors(program).items():
            self._parameters[name] = parameter
        specs = [InputSpec(x.shape, x.dtype, name) for name, x in self._inputs.items()]
        self.forward = StaticFunction(self._replay, specs)
        self.eval()

    def program(self, method_name: str = "forward") -> Program:
        """The saved program. Its parameters are this layer's."""
        enforce(method_name == "forward", ArgumentError, "only forward is saved, not {!r}", method_name)
        return self._program

    def _fed(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> dict[Value, Tensor]:
        given = dict(zip(self._inputs, arguments, strict=False)) | dict(named)
        is_whole = len(arguments) + len(named) == len(given) and given.keys() == self._inputs.keys()
        enforce(is_whole, ArgumentError, "the saved model takes the inputs {}, each once", list(self._inputs))
        fed = {}
        for name, value in self._inputs.items():
            x = fed[value] = handle(given[name] if isinstance(given[name], Operand) else to_tensor(given[name]))
            wanted = [size if isinstance(dim, Expr) else dim for dim, size in zip(value.dims, x.dims, strict=False)]
            error = ShapeError if x.dtype is value.dtype else DTypeError
            fits = x.dtype is value.dtype and x.ndim == value.ndim and assume_same_dims(x.dims, wanted)
            enforce(fits, error, "the input {!r} must be a {}, not a {}", name, value.type, x.type)
        return fed

    def _replay(self, *arguments: Any, **named: Any) -> Any:
        """Call the program's ops one by one, as its author's code did."""
        if current_trace() is None and any(op.regions for op in self._program.ops):
            raise UnsupportedError("a saved branch or loop runs only compiled; call jit.enable_to_static(True)")
        tensors = self._fed(arguments, named)
        sizes = match_symbols([value.type for value in tensors], [x.type for x in tensors.values()], set())
        stores = {op.attr("name"): op.operand(0) for op in self._program.ops if op.name == STORE}
        for op in ops_needed_for(self._program, [*self._outputs, *stores.values()], list(tensors)):
            results = self._apply(op, [tensors[operand] for operand in op.operands], sizes)
            sizes |= match_symbols([value.type for value in op.results], [x.type for x in results], sizes.keys())
            tensors.update(zip(op.results, results, strict=True))
        outputs = [present(tensors[value]) for value in self._outputs]
        with GradMode(False):
            for name, value in stores.items():
                update(self._parameters[name], tensors[value])
        if self._results is None:
            return outputs[0] if len(outputs) == 1 else outputs
        return _nested(self._results, outputs)

    def _apply(self, op: Operation, operands: list[Tensor], sizes: dict[Expr, Dim]) -> list[Tensor]:
        if op.name == PARAMETER:
            return [handle(self._parameters[op.attr("name")])]
        if op.name in REGION_COUNTS:
            return _replay_regions(op, operands, sizes)
        record = record_of(op.name)
        enforce(record, UnsupportedError, "a layer cannot hold {}; run this model with newir.load_model", op.name)
        return BoundOp(record, {name: substitute_in(value, sizes) for name, value in op.attrs.items()}).apply(operands)
