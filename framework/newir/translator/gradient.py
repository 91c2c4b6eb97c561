"""Transcribes any `*_grad` op by differentiating what its forward op becomes."""

from newir import _C_ops as ops
from newir.autograd.transform import backpropagate
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, OpTranscriber, Outputs, by_slot
from newir_core.ir import Value, current_builder
from newir_core.utils.errors import UnsupportedError, enforce

_GRAD = "@GRAD"


def find_transcriber(type: str) -> OpTranscriber | None:
    has_forward = type.endswith("_grad") and type.removesuffix("_grad") in TRANSCRIBERS
    return TRANSCRIBERS.get(type) or (differentiate_forward_op if has_forward else None)


def differentiate_forward_op(op: LegacyOp) -> Outputs:
    """The forward ops are built again. Those that the gradient needs merge with the originals later."""
    type = op.type.removesuffix("_grad")
    upstream = {slot.removesuffix(_GRAD): op.inputs(slot) for slot in op._inputs if slot.endswith(_GRAD)}
    wanted = [slot.removesuffix(_GRAD) for slot, names in op._outputs.items() if names]
    op.ignore(*upstream)
    inputs = [value for values in op._inputs.values() for value in values]
    if len(set(inputs)) < len(inputs):  # each slot has its own gradient, even if it holds the same variable
        op._inputs = {slot: [ops.assign(x) for x in values] for slot, values in op._inputs.items()}
    enforce(all(op.inputs(slot) for slot in wanted), UnsupportedError, "it does not keep its forward op's inputs")

    results = by_slot(op._transcribe_as(type, TRANSCRIBERS[type], {}, {}), list(upstream))
    seeds: dict[Value, Value] = {}
    for slot, gradients in upstream.items():
        enforce(len(gradients) in (0, len(results.get(slot, []))), UnsupportedError, "it has a gradient for {}", slot)
        seeds.update(zip(results.get(slot, []), gradients, strict=False))
    sources = [value for slot in wanted for value in op.inputs(slot)]
    found = backpropagate(list(current_builder().created or ()), seeds, sources)
    of = {x: ops.full(x.dims, 0, x.dtype) if grad is None else grad for x, grad in zip(sources, found, strict=True)}
    return {slot + _GRAD: [of[value] for value in op.inputs(slot)] for slot in wanted}
