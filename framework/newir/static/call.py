"""One way of calling a program: which variables are fed, and which are fetched."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from newir.ops.creation import shape
from newir.ops.io import DATA, FETCH, SEQUENCE_OFFSETS
from newir.ops.record import remembering_types
from newir.static.executable import Executable
from newir.static.feeds import checked_array, find_feeds, listed
from newir.static.fetched_arrays import assembled, tensors_in
from newir.static.lod import encoded_if_texts
from newir.static.lod_routes import LodRoutes
from newir.static.plan_names import plan_name
from newir.static.pruning import is_out_of_reach
from newir.translator.arrays import is_array
from newir_cinn.prim import Array
from newir_cinn.prim.interpreter import parameter_value
from newir_cinn.targets.cpu.target import Target
from newir_core.dispatch.tracer import eagerly
from newir_core.ir import PARAMETER, STORE, Builder, Operation, Program, TensorType, Value
from newir_core.ir.clone import Cloner, ops_needed_for, readable_type
from newir_core.ir.dialect import OPAQUE, definition_of
from newir_core.ir.dims import symbols_of
from newir_core.ir.shapes import assume_equal
from newir_core.ir.types import uint8
from newir_core.ir.verifier import match_symbols
from newir_core.runtime.cuda.array import on_host
from newir_core.runtime.cuda.device import Device
from newir_core.utils.errors import ArgumentError, ShapeError, UnsupportedError, enforce
from newir_core.utils.progress import tracked


class Call:
    """The part of `program` that computes `fetches` from the named feeds, compiled on first use.

    It also computes what the program stores. Parameters that change with each run are inputs, and are not folded.
    A tensor array is several outputs of the `trace`, so a caller must allow for one.
    """

    def __init__(
        self,
        program: Program,
        feed_names: Iterable[str],
        fetches: Sequence[Value],
        target: Target,
        device: Device | None = None,
        *,
        allows_arrays: bool = False,
    ) -> None:
        with remembering_types(program):
            program.verify()
        feeds = find_feeds(program, feed_names)
        tensors = [x for fetch in fetches for x in tensors_in(fetch)]
        self._with_arrays = fetches if any(map(is_array, fetches)) else ()
        advice = "an output is a tensor array, which only an Executor and newir.load_model can give"
        enforce(allows_arrays or not self._with_arrays, UnsupportedError, advice)
        self._lod = LodRoutes(feeds, tensors)
        # Translation turns a shape into attributes, so the measured value must be typed even if nothing else needs it.
        self._measured = [op.operand(0) for op in program.ops if op.name == shape.ir_name]
        typed = _values_typed_by(program, feeds).intersection(self._measured)
        given = [*feeds, *self._lod.fed]
        storing = [op for op in program.ops if op.name == STORE and not is_out_of_reach(program, op, given)]
        stores = {op.attr("name"): op.operand(0) for op in storing}
        state = {value: name for value, name in _changing_parameters(program, stores).items() if value not in feeds}
        self._fetches = [*tensors, *self._lod.computed, *stores.values()]
        self._ops = ops_needed_for(program, [*self._fetches, *typed], [*given, *state])
        _check_runnable(self._ops)
        used = {*self._fetches, *(operand for op in self._ops for operand in op.operands)}
        self._lod.keep_needed(used, self._ops)
        self._program, self._stored, self._state = program, list(stores), [x for x in state if x in used]

        self._feeds = [(name, value.type) for value, name in feeds.items()]
        self._texts = {name for name, type in self._feeds if type.dtype is uint8} & {
            x for x, _ in self._lod.fed.values()
        }
        self._inputs = [*feeds, *self._lod.fed, *self._state]
        self.types = [readable_type(value.type) for value in self._inputs]
        name_for = partial(plan_name, self._ops, self._inputs, self._fetches)
        self._executable = Executable(self.trace, self.types, program.parameters, target, device, name_for=name_for)

    def trace(self, types: Sequence[TensorType]) -> Program:
        """A program of its own, with inputs of these types."""
        program = Program()
        cloner = Cloner(program.body, match_symbols([x.type for x in self._inputs], types, set()), infer=True)
        for number, (value, type) in enumerate(zip(self._inputs, types, strict=True)):
            cloner.values[value] = _create_like(value, program, DATA, (), {"name": str(number)}, [type]).result()
        for op in tracked(self._ops, "infer types", len(self._ops)):
            fed = {result: cloner.values[result] for result in op.results if result in cloner.values}
            cloner.copy(op)
            cloner.values |= fed
        self._check_built_in_sizes(cloner)
        for number, value in enumerate(self._fetches):
            _create_like(value, program, FETCH, [cloner.values[value]], {"name": str(number)})
        return program

    def _check_built_in_sizes(self, cloner: Cloner) -> None:
        """Attributes may hold sizes that were read off a value's type, so that type must not have changed meaning."""
        in_attributes = set().union(*(setting.symbols for op in self._ops for setting in op.attributes.values()))
        for value in (x for x in (*self._measured, *self._inputs) if x in cloner.values):
            before, now = value.type.substitute(cloner.sizes), cloner.values[value].type
            holds = before.ndim == now.ndim and all(
                assume_equal(old, new)
                for dim, old, new in zip(value.dims, before.dims, now.dims, strict=True)
                if not in_attributes.isdisjoint(symbols_of(dim)) and symbols_of(dim) <= cloner.sizes.keys()
            )
            enforce(
                holds, ShapeError, "the program has built in that {} is a {}, but here it is a {}", value, before, now
            )

    def run(self, feed: Mapping[str, Any], threads: int, to_host: bool = True) -> list[Any]:
        """Without `to_host`, a GPU's results that have no LoD stay there, and the host does not wait for them."""
        feed = self._encoded(feed)
        return self._finish(self._executable.run(self._arrays(feed), threads), feed, to_host)

    def run_reference(self, feed: Mapping[str, Any]) -> list[Any]:
        feed = self._encoded(feed)
        return self._finish(self._executable.run_reference(self._arrays(feed)), feed)

    def primitives_for(self, feed: Mapping[str, Any]) -> tuple[Program, list[Array]]:
        """The program that runs this feed, before the compiler's passes, and its inputs."""
        arrays = self._arrays(self._encoded(feed))
        return self._executable.primitives_for(arrays), arrays

    def _encoded(self, feed: Mapping[str, Any]) -> Mapping[str, Any]:
        """Only sequences of bytes can be texts."""
        return {**feed, **{name: encoded_if_texts(feed[name]) for name in self._texts}} if self._texts else feed

    def _arrays(self, feed: Mapping[str, Any]) -> list[Array]:
        arrays = [checked_array(name, feed[name], type) for name, type in self._feeds]
        arrays += self._lod.arrays(feed)
        if self._state:
            with eagerly():
                for prelude in self._program._trace.preludes if self._program._trace else ():
                    prelude()
            arrays += map(self._current, self._state)
        return arrays

    def _current(self, parameter: Value) -> Any:
        op, parameters = parameter.defining_op, self._program.parameters
        assert op is not None
        tensor = parameters.tensors.get(op.attr("name"))
        return (
            tensor._elements()
            if tensor is not None and tensor.type is parameter.type
            else parameter_value(op, parameters)
        )

    def _finish(self, results: list[Any], feed: Mapping[str, Any], to_host: bool = True) -> list[Any]:
        parameters = self._program.parameters
        for name in reversed(self._stored):
            parameters.adopt(name, results.pop() if name in parameters.tensors else on_host(results.pop()))
        results = self._lod.attach([on_host(x) for x in results] if to_host else results, feed)
        remaining = iter(results)
        return [assembled(fetch, remaining) for fetch in self._with_arrays] or results


def _changing_parameters(program: Program, stored: Container[str]) -> dict[Value, str]:
    """Those that the program writes, that it reads anew for each run, or that another library may write unseen."""
    volatile, tensors = program._trace.volatile if program._trace else (), program.parameters.tensors
    names = {op.result(): op.attr("name") for op in program.ops if op.name == PARAMETER}
    return {
        value: name
        for value, name in names.items()
        if name in stored or (name in tensors and (tensors[name] in volatile or tensors[name]._root.is_lent))
    }


def _values_typed_by(program: Program, feeds: Iterable[Value]) -> set[Value]:
    typed = set(feeds)
    for op in program.ops:
        is_derived = op.name == PARAMETER or (definition_of(op.name).type_rule and not op.symbols_bound)
        if is_derived and typed.issuperset(op.operands) and (op.operands or not op.symbols_read):
            typed.update(op.results)
    return typed


def _check_runnable(ops: Sequence[Operation]) -> None:
    missing = [op.attr("name") for op in ops if op.name == DATA]
    enforce(not missing, ArgumentError, "the feed lacks {}", listed(missing))
    opaque = dict.fromkeys(op.name.partition(".")[2] for op in ops if definition_of(op.name) is OPAQUE)
    enforce(not opaque, UnsupportedError, "the program needs ops that were not translated: {}", listed(opaque))
    enforce(all(op.name != SEQUENCE_OFFSETS for op in ops), ArgumentError, "only a feed has sequence offsets")


def _create_like(value: Value, program: Program, name: str, *arguments: Any) -> Operation:
    origin = value.defining_op.origin if value.defining_op else None
    return Builder(program.body, origin=origin).create(name, *arguments)
