"""Keeps images channels-last from one convolution to the next.

The primitives for convolution and pooling are NHWC, so an NCHW op becomes one of them between two transposes. These
rules push the second transpose down through the ops that follow, until it meets the next first one and they cancel.
"""

from typing import Any

from newir_cinn import prim
from newir_cinn.prim import PRIMITIVES, Kind, producer
from newir_core.ir import Operation, Outcome, Rewriter, Value, rewrites

TO_CHANNELS_LAST, TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)

_PER_AXIS = {"starts", "sizes", "steps", "low", "high", "shape"}
_ANY_LAYOUT = [prim.reduce, prim.concat, prim.take, prim.slice, prim.pad, prim.broadcast]
_ANY_LAYOUT += [definition for definition in PRIMITIVES.values() if definition.kind is Kind.ELEMENTWISE]


def _channels_last_source(value: Value) -> Value | None:
    transpose = producer(value, prim.transpose)
    return transpose.operand(0) if transpose and transpose.attr("perm") == TO_CHANNELS_FIRST else None


def _to_channels_last(value: Value) -> Value:
    if value.ndim != 4:
        return value
    source = _channels_last_source(value)
    return prim.transpose(value, perm=TO_CHANNELS_LAST) if source is None else source


def _moved(name: str, setting: Any) -> Any:
    if name == "axis":
        return TO_CHANNELS_LAST.index(setting)
    if name == "axes":
        return tuple(sorted(map(TO_CHANNELS_LAST.index, setting)))
    return tuple(setting[axis] for axis in TO_CHANNELS_LAST) if name in _PER_AXIS else setting


@rewrites(*(definition.ir_name for definition in _ANY_LAYOUT))
def stay_channels_last(op: Operation, rewriter: Rewriter) -> Outcome:
    definition = PRIMITIVES[op.name]
    transposed = [operand for operand in op.operands if _channels_last_source(operand) is not None]
    if not transposed:
        return rewriter.decline()
    long_axes = [dim != 1 for dim in op.result().dims]
    if definition.kind is Kind.ELEMENTWISE and all([dim != 1 for dim in x.dims] != long_axes for x in transposed):
        return rewriter.decline("its large operand is channels-first")
    result = definition(*map(_to_channels_last, op.operands), **{k: _moved(k, v) for k, v in op.attrs.items()})
    return rewriter.replace(prim.transpose(result, perm=TO_CHANNELS_FIRST))
