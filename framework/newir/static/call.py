"""One way of calling a program: which variables are fed, and which are fetched."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from newir.ops.io import DATA, FETCH, SEQUENCE_OFFSETS
from newir.static.executable import Executable
from newir.static.lod import LoDTensor
from newir_cinn.prim import Array
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import PARAMETER, Builder, Dim, Expr, Operation, Program, TensorType, Value, symbol
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.ir.dialect import OPAQUE, definition_of
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError, enforce


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def _value_named(program: Program, name: str) -> Value | None:
    found = [(value, str(op.origin)) for op in program.ops for value in op.results if value.name == name]
    enforce(len(found) <= 1, ArgumentError, "{!r} names several values: {}", name, "; ".join(at for _, at in found))
    return found[0][0] if found else None


def find_fetches(program: Program, fetch_list: Sequence[Value | str]) -> list[Value]:
    """Without a list, the program's own outputs."""
    outputs = [(op.attr("name"), op.operand(0)) for op in program.ops if op.name == FETCH]
    by_name = dict(outputs)

    def find(wanted: Value | str) -> Value:
        value = wanted if isinstance(wanted, Value) else by_name.get(wanted)
        value = _value_named(program, str(wanted)) if value is None else value
        if value is None or value.program is not program:
            raise ArgumentError(f"cannot fetch {wanted!r}: the program computes no such variable")
        return value

    return list(map(find, fetch_list)) or [value for _, value in outputs]


def _find_feeds(program: Program, names: Iterable[str]) -> dict[Value, str]:
    """A name that the program later overwrites stands for its first value."""
    sources = [op for op in program.ops if op.name in (DATA, PARAMETER)]
    inputs = [op.attr("name") for op in sources if op.name == DATA]
    feeds: dict[Value, str] = {}
    for name in names:
        found = [op.result() for op in sources if op.attr("name") == name]
        if not found and (value := _value_named(program, name)) is not None:
            found = [value]
        enforce(found, ArgumentError, "cannot feed {!r}: the inputs are {}", name, _listed(inputs))
        feeds |= dict.fromkeys(found, name)
    return feeds


def _checked_array(name: str, given: Any, type: TensorType) -> Array:
    dtype = type.dtype.dtype
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise ShapeError(f"the feed {name!r} is not a rectangular array: {error}") from None
    if array.dtype != dtype:
        # Python's numbers have no width of their own. An array does, and converting it could hide a mistake.
        is_python = isinstance(given, list | tuple | int | float) and (array.dtype.kind in "bi" or dtype.kind == "f")
        if not (array.dtype.name == dtype.name or (is_python and array.dtype.kind in "bif") or not array.size):
            raise DTypeError(f"the feed {name!r} must be {dtype}, not {array.dtype}; use .astype({dtype.name!r})")
        array, original = array.astype(dtype), array
        enforce(
            dtype.kind == "f" or (array == original).all(), DTypeError, "the feed {!r} does not fit {}", name, dtype
        )
    if array.ndim != type.ndim or any(
        dim != size and dim != -1 for dim, size in zip(type.shape, array.shape, strict=True)
    ):
        raise ShapeError(f"the feed {name!r} must have shape {type.shape}, not {list(array.shape)}")
    return array


class Call:
    """The part of `program` that computes `fetches` from the named feeds, compiled on first use."""

    def __init__(self, program: Program, feed_names: Iterable[str], fetches: Sequence[Value], target: Target) -> None:
        program.verify()
        feeds = _find_feeds(program, feed_names)
        ops = ops_needed_for(program, fetches, list(feeds))
        missing = [op.attr("name") for op in ops if op.name == DATA]
        enforce(not missing, ArgumentError, "the feed lacks {}", _listed(missing))
        opaque = dict.fromkeys(op.name.partition(".")[2] for op in ops if definition_of(op.name) is OPAQUE)
        enforce(not opaque, UnsupportedError, "the program needs ops that were not translated: {}", _listed(opaque))
        offsets = [op for op in ops if op.name == SEQUENCE_OFFSETS]
        for op in offsets:
            enforce(op.operand(0) in feeds, ArgumentError, "only a feed has sequence offsets, not {}", op.operand(0))

        self._feeds = [(name, value.type) for value, name in feeds.items()]
        self._sequences = [feeds[op.operand(0)] for op in offsets]
        self._lod_sources = [self._feeds_with_rows_of(value) for value in fetches]
        self._inputs = [*feeds, *(op.result() for op in offsets)]
        self._ops = [op for op in ops if op.name != SEQUENCE_OFFSETS]
        self._fetches = fetches
        self.types = [value.type.with_dims(map(_alone, value.dims)) for value in self._inputs]
        self._executable = Executable(self.trace, self.types, program.parameters, target)

    def _feeds_with_rows_of(self, value: Value) -> list[str]:
        """A LoD belongs to a number of rows, so a result that has a feed's unknown row count has its LoD too."""
        rows = value.dims[0] if value.ndim else None
        if not isinstance(rows, Expr):
            return []
        return [name for name, type in self._feeds if type.ndim and type.dims[0] in (rows, *rows.args)]

    def trace(self, types: Sequence[TensorType]) -> Program:
        """A program of its own, with inputs of these types."""
        program = Program()
        cloner = Cloner(program.body, match_symbols([x.type for x in self._inputs], types, set()), infer=True)
        for number, (value, type) in enumerate(zip(self._inputs, types, strict=True)):
            cloner.values[value] = _create_like(value, program, DATA, (), {"name": str(number)}, [type]).result()
        for op in self._ops:
            fed = {result: cloner.values[result] for result in op.results if result in cloner.values}
            cloner.copy(op)
            cloner.values |= fed
        for number, value in enumerate(self._fetches):
            _create_like(value, program, FETCH, [cloner.values[value]], {"name": str(number)})
        return program

    def run(self, feed: Mapping[str, Any], threads: int) -> list[Any]:
        return self._with_lods(self._executable.run(self._arrays(feed), threads), feed)

    def run_reference(self, feed: Mapping[str, Any]) -> list[Any]:
        return self._with_lods(self._executable.run_reference(self._arrays(feed)), feed)

    def _arrays(self, feed: Mapping[str, Any]) -> list[Array]:
        arrays = [_checked_array(name, feed[name], type) for name, type in self._feeds]
        for name in self._sequences:
            if not (isinstance(feed[name], LoDTensor) and feed[name].lod):
                raise ArgumentError(f"the feed {name!r} holds sequences; pass newir.LoDTensor(array, lod=[offsets])")
            arrays.append(np.array(feed[name].lod[-1], np.int64))
        return arrays

    def _with_lods(self, results: list[Any], feed: Mapping[str, Any]) -> list[Any]:
        for number, names in enumerate(self._lod_sources):
            for source in (feed[name] for name in names):
                if isinstance(source, LoDTensor) and source.lod and source.lod[-1][-1] == len(results[number]):
                    results[number] = LoDTensor(results[number], source.lod)
                    break
        return results


def _alone(dim: Dim) -> Dim:
    """A fed value's size is read off the feed, so it cannot be an expression of others."""
    return symbol() if isinstance(dim, Expr) and dim.kind != "symbol" else dim


def _create_like(value: Value, program: Program, name: str, *arguments: Any) -> Operation:
    return Builder(program.body, origin=value.defining_op.origin if value.defining_op else None).create(
        name, *arguments
    )
