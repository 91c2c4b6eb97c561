"""The results of a `pylayer` in a branch or a loop, with its backward function as their gradient."""

from newir import _C_ops as ops
from newir.formats.legacy import GRAD
from newir.ops.effects import is_effect_state
from newir.ops.random import GOLDEN_STEP
from newir.ops.views import with_shape
from newir.translator.backward_functions import with_backward_function
from newir.translator.legacy_op import LegacyOp
from newir.translator.pylayers import BACKWARD_BLOCK, CUSTOM_GRADIENT
from newir.translator.region_draft import RegionDraft
from newir.translator.registry import Outputs, transcribes
from newir.translator.variables import access_of
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

# Later draws skip 2**32 keys, so that they do not repeat those of a backward function.
_KEYS_OF_A_FUNCTION = ((GOLDEN_STEP << 32) + 2**63) % 2**64 - 2**63


def _as_gradient_of(x: Value, grad: Value | None) -> Value:
    if grad is None or x.dtype.kind not in "fc":
        zeros: Value = ops.full(x.dims, 0, x.dtype)
        return zeros
    fits = grad.dtype is x.dtype and assume_same_dims(grad.dims, x.dims)
    enforce(fits, ShapeError, "its backward function gives a {} as the gradient of a {}", grad.type, x.type)
    return grad if grad.type is x.type else with_shape(grad, x.dims)


@transcribes(CUSTOM_GRADIENT)
def custom_gradient(op: LegacyOp) -> Outputs:
    """Without a block, its gradient op is reported."""
    op.ignore(BACKWARD_BLOCK)
    described, values, inputs = op._described, op.inputs("Value"), op.inputs("X")
    if not described.blocks:
        return values
    block, names, draft = described.blocks[0], op._outputs["Out"], RegionDraft(op)
    changed = [x for x in access_of(block).written if GRAD not in x and not is_effect_state(x)]
    enforce(not changed, UnsupportedError, "its backward function writes to {}", ", ".join(changed))
    outer = zip([*described.inputs["Saved"], *names], [*op.inputs("Saved"), *values], strict=True)
    variables, seeds = {name: draft.capture(x) for name, x in outer}, list(map(draft.carry_like, values))
    after = draft.translate(block, variables | {name + GRAD: x for name, (_, x) in zip(names, seeds, strict=True)})
    with draft.scope():
        grads = [
            _as_gradient_of(x, after.get(name + GRAD)) for name, x in zip(described.inputs["X"], inputs, strict=True)
        ]
    if draft.last_key is not None:
        op._translator.key = op._translator.current_key() + _KEYS_OF_A_FUNCTION
    saved = draft.needed(grads)
    return with_backward_function(values, inputs, saved, draft.block([x for x, _ in seeds], saved, grads))
