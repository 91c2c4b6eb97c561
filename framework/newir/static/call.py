"""One way of calling a program: which variables are fed, and which are fetched."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from newir.ops.creation import shape
from newir.ops.io import DATA, FETCH, SEQUENCE_OFFSETS, feeds_with_rows_of
from newir.static.executable import Executable
from newir.static.feeds import checked_array, find_feeds, listed
from newir.static.lod import LoDTensor
from newir_cinn.prim import Array
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import PARAMETER, Builder, Dim, Expr, Operation, Program, TensorType, Value, symbol
from newir_core.ir.clone import Cloner, ops_needed_for
from newir_core.ir.dialect import OPAQUE, definition_of
from newir_core.ir.dims import symbols_of
from newir_core.ir.shapes import assume_equal
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, ShapeError, UnsupportedError, enforce


class Call:
    """The part of `program` that computes `fetches` from the named feeds, compiled on first use."""

    def __init__(self, program: Program, feed_names: Iterable[str], fetches: Sequence[Value], target: Target) -> None:
        program.verify()
        feeds = find_feeds(program, feed_names)
        # A fed value with the rows of an input brings that input's offsets along.
        offset_ops = [op for op in program.ops if op.name == SEQUENCE_OFFSETS]
        sources = {op.result(): feeds_with_rows_of(op.operand(0), feeds) for op in offset_ops}
        sources |= {op.result(): [op.operand(0)] for op in offset_ops if op.operand(0) in feeds}
        offsets = {value: feeds[found[0]] for value, found in sources.items() if found}
        # Translation turns a shape into attributes, so the measured value must be typed even if nothing else needs it.
        self._measured = [op.operand(0) for op in program.ops if op.name == shape.ir_name]
        typed = _values_typed_by(program, feeds).intersection(self._measured)
        self._ops = ops_needed_for(program, [*fetches, *typed], [*feeds, *offsets])
        _check_runnable(self._ops)
        used = {*fetches, *(operand for op in self._ops for operand in op.operands)}
        offsets = {value: name for value, name in offsets.items() if value in used}

        self._feeds = [(name, value.type) for value, name in feeds.items()]
        self._sequences = list(offsets.values())
        self._lod_sources = [[feeds[feed] for feed in feeds_with_rows_of(value, feeds)] for value in fetches]
        self._inputs, self._fetches = [*feeds, *offsets], fetches
        self.types = [value.type.with_dims(map(_alone, value.dims)) for value in self._inputs]
        self._executable = Executable(self.trace, self.types, program.parameters, target)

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

    def run(self, feed: Mapping[str, Any], threads: int) -> list[Any]:
        return self._with_lods(self._executable.run(self._arrays(feed), threads), feed)

    def run_reference(self, feed: Mapping[str, Any]) -> list[Any]:
        return self._with_lods(self._executable.run_reference(self._arrays(feed)), feed)

    def _arrays(self, feed: Mapping[str, Any]) -> list[Array]:
        arrays = [checked_array(name, feed[name], type) for name, type in self._feeds]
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


def _alone(dim: Dim) -> Dim:
    """A fed value's size is read off the feed, so it cannot be an expression of others."""
    return symbol() if isinstance(dim, Expr) and dim.kind != "symbol" else dim


def _create_like(value: Value, program: Program, name: str, *arguments: Any) -> Operation:
    origin = value.defining_op.origin if value.defining_op else None
    return Builder(program.body, origin=origin).create(name, *arguments)
