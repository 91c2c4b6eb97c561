"""Transcribes any `*_grad` op by differentiating what its forward op became."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from newir import _C_ops as ops
from newir.autograd.transform import backpropagate
from newir.formats.legacy import GRAD, NO_VARIABLE, OpDesc
from newir.ops.views import with_shape
from newir.translator import arrays
from newir.translator.legacy_op import LegacyOp
from newir.translator.pairing import forward_types
from newir.translator.registry import TRANSCRIBERS, OpTranscriber, Outputs, by_slot
from newir.translator.sparse import is_sparse
from newir_core.ir import Operation, Value, current_builder
from newir_core.ir.shapes import assume_equal, assume_same_dims, product
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce


class Forward(NamedTuple):
    """A translated op: its values by slot, and the ops that lead from the inputs to the outputs."""

    described: OpDesc
    inputs: Mapping[str, Sequence[Value]]
    outputs: Mapping[str, Sequence[Value]]
    ops: Sequence[Operation]


def find_transcriber(type: str) -> OpTranscriber | None:
    if found := TRANSCRIBERS.get(type) or (type.startswith("pd_op.") and TRANSCRIBERS.get(type.removesuffix("_"))):
        return found
    return differentiate_forward_op if any(map(TRANSCRIBERS.get, forward_types(type))) else None


def distinct(inputs: Mapping[str, Sequence[Value]]) -> dict[str, list[Value]]:
    """Each place has its own gradient, even if it holds the same variable as another, or as an array does."""
    tensors = (y for values in inputs.values() for x in values for y in arrays.numbers_in(x))
    shared = {x for x, count in Counter(tensors).items() if count > 1 and x.dtype.kind in "fc"}

    def own(x: Value) -> Value:
        numbers = arrays.numbers_in(x)
        return x if shared.isdisjoint(numbers) else arrays.with_numbers(x, map(ops.assign, numbers))

    return {slot: list(map(own, values)) for slot, values in inputs.items()}


def gradients_of(forward: Forward, seeds: Iterable[tuple[Value, Value]], sources: Sequence[Value]) -> list[Value]:
    """`seeds` pairs results with their gradients."""
    seeds, summed = list(seeds), dict[Value, Value]()
    is_dense = not any(map(is_sparse, [*sources, *(result for result, _ in seeds)]))
    enforce(is_dense, UnsupportedError, "it has the gradient of a sparse tensor")
    for result, grad in (pair for seed in seeds for pair in arrays.seeds_of(*seed)):
        is_one = grad.ndim != result.ndim and assume_equal(product(grad.dims), 1)  # [1] stands for a scalar
        fits = is_one or assume_same_dims(grad.dims, result.dims)
        enforce(fits, ShapeError, "a {} is not the gradient of a {}", grad.type, result.type)
        grad = grad if grad.dims == result.dims else with_shape(grad, result.dims)
        summed[result] = ops.add(summed[result], grad) if result in summed else grad
    tensors = [tensor for x in sources for tensor in arrays.numbers_in(x)]
    found = zip(tensors, backpropagate(forward.ops, summed, tensors), strict=True)
    grads = (ops.full(x.dims, 0, x.dtype) if grad is None else grad for x, grad in found)
    return [arrays.with_numbers(x, grads) for x in sources]


def _transcribe_forward_op(op: LegacyOp, wanted: Sequence[str], upstream: Sequence[str]) -> Forward:
    """For a gradient op that stands alone in its program."""
    type = forward_types(op.type)[0]
    enforce(all(map(op.inputs, wanted)), UnsupportedError, "the program lacks its forward op, and that op's inputs")
    op.ignore(*upstream)
    op._inputs = distinct(op._inputs)
    outputs = by_slot(op._transcribe_as(type, TRANSCRIBERS[type], {}, {}), upstream)
    return Forward(op._described, op._inputs, outputs, list(current_builder().created or ()))


def differentiate_forward_op(op: LegacyOp) -> Outputs:
    given = {slot.removesuffix(GRAD): op.inputs(slot) for slot in op._inputs if slot.endswith(GRAD)}
    wanted = {slot.removesuffix(GRAD): names for slot, names in op._outputs.items() if names}
    forward = op._translator.forward_of(op._described)
    if forward is None:
        enforce(not op.type.startswith("pd_op."), UnsupportedError, "no forward op in its block is known to match it")
        forward = _transcribe_forward_op(op, list(wanted), list(given))
    else:
        op.ignore(*op._attrs)  # they are the forward op's
        # A fused op also lists the gradients of its inner steps, which nothing reads.
        wanted = {x: names for x, names in wanted.items() if x in forward.inputs or not op._used.isdisjoint(names)}

    seeds: list[tuple[Value, Value]] = []
    for slot, grads in given.items():
        names, results = op._described.inputs[slot + GRAD], forward.outputs.get(slot, ())
        enforce(not grads or len(names) == len(results), UnsupportedError, "it has a gradient for {}", slot)
        seeds += zip((x for x, name in zip(results, names, strict=False) if name != NO_VARIABLE), grads, strict=False)
    sources = {}
    for slot, names in wanted.items():
        values = forward.inputs.get(slot, ())
        enforce(len(values) == len(names), UnsupportedError, "its forward op has no input for {}", slot + GRAD)
        sources[slot] = [x for x, name in zip(values, names, strict=True) if name != NO_VARIABLE]
    found = iter(gradients_of(forward, seeds, [x for values in sources.values() for x in values]))
    return {slot + GRAD: [next(found) for _ in values] for slot, values in sources.items()}
