"""Losses that pull alike embeddings together and push others apart."""

from newir.ops.classification import soft_cross_entropy
from newir.ops.dense import at_least, without_axis
from newir.ops.elementwise import aligned, cast
from newir.ops.linalg import matmul
from newir.ops.loss import reduce_loss
from newir.ops.record import op
from newir.ops.softmax import along
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.utils.errors import ShapeError, enforce


def _dot(x: Value, y: Value) -> Value:
    return without_axis(along(x * y, "add", -1), -1)


@op()
def cosine_embedding_loss(
    input1: Value, input2: Value, label: Value, margin: float = 0, reduction: str = "mean"
) -> Value:
    """1 minus the cosine of two vectors where the label is 1, and its excess over a margin where the label is -1."""
    fits = input1.ndim == input2.ndim in (1, 2) and label.ndim <= 1
    enforce(fits, ShapeError, "it needs vectors or rows, and a label each: {}", [input1.type, input2.type, label.type])
    cosine = _dot(input1, input2) / prim.sqrt((_dot(input1, input1) + 1e-11) * (_dot(input2, input2) + 1e-11))
    cosine, label = aligned(cosine, cast(label, cosine.dtype))
    unlike = prim.select(prim.equal(label, -1), at_least(cosine - margin, 0), 0)
    return reduce_loss(prim.select(prim.equal(label, 1), 1 - cosine, unlike), reduction)


@op()
def npair_loss(anchor: Value, positive: Value, labels: Value, l2_reg: float = 0.002) -> Value:
    """The cross entropy of the anchors' products with all positives against equal labels, plus a penalty on size."""
    enforce(anchor.ndim == positive.ndim == 2, ShapeError, "it needs matrices: {}, {}", anchor.type, positive.type)
    count = anchor.dims[0]
    alike = cast(prim.equal(*(prim.reshape(labels, shape=dims) for dims in ((count, 1), (1, count)))), anchor.dtype)
    losses = soft_cross_entropy(matmul(anchor, positive, False, True), alike / along(alike, "add", 1), reduction="none")
    penalty = reduce_loss(_dot(anchor, anchor)) + reduce_loss(_dot(positive, positive))
    return reduce_loss(losses) + penalty * (0.25 * l2_reg)


@op()
def triplet_hinge(near: Value, far: Value, swapped: Value | None, margin: float, reduction: str = "mean") -> Value:
    """What the distance `far`, or `swapped` where that is less, lacks of exceeding `near` by a margin."""
    nearest = far if swapped is None else prim.minimum(*aligned(far, swapped))
    return reduce_loss(at_least(near - nearest + margin, 0), reduction)
