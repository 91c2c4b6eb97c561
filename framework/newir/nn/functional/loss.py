"""Losses."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf
from typing import Any

from newir._public import Operand, public
from newir.nn.functional.common import check_no_group
from newir.ops import alignment, classification, metric
from newir.ops import loss as elementwise
from newir.ops.dense import linear, pairwise_distance
from newir.ops.manipulation import concat, squeeze, unsqueeze
from newir.ops.softmax import log_softmax, softmax
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "adaptive_log_softmax_with_loss",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cosine_embedding_loss",
    "cross_entropy",
    "ctc_loss",
    "dice_loss",
    "gaussian_nll_loss",
    "hinge_embedding_loss",
    "hsigmoid_loss",
    "kl_div",
    "l1_loss",
    "log_loss",
    "margin_cross_entropy",
    "margin_ranking_loss",
    "mse_loss",
    "multi_label_margin_loss",
    "multi_label_soft_margin_loss",
    "multi_margin_loss",
    "nll_loss",
    "npair_loss",
    "poisson_nll_loss",
    "rnnt_loss",
    "sigmoid_focal_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
    "softmax_with_cross_entropy",
    "square_error_cost",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]

binary_cross_entropy = public(elementwise.binary_cross_entropy)
binary_cross_entropy_with_logits = public(elementwise.binary_cross_entropy_with_logits)
cosine_embedding_loss = public(metric.cosine_embedding_loss)
dice_loss = public(classification.dice_loss)
gaussian_nll_loss = public(elementwise.gaussian_nll_loss)
hinge_embedding_loss = public(elementwise.hinge_embedding_loss)
kl_div = public(elementwise.kl_div)
l1_loss = public(elementwise.l1_loss)
log_loss = public(elementwise.log_loss)
margin_ranking_loss = public(elementwise.margin_ranking_loss)
mse_loss = public(elementwise.mse_loss)
multi_label_margin_loss = public(classification.multi_label_margin_loss)
multi_label_soft_margin_loss = public(classification.multi_label_soft_margin_loss)
multi_margin_loss = public(classification.multi_margin_loss)
npair_loss = public(metric.npair_loss)
poisson_nll_loss = public(elementwise.poisson_nll_loss)
sigmoid_focal_loss = public(elementwise.sigmoid_focal_loss)
smooth_l1_loss = public(elementwise.smooth_l1_loss)
soft_margin_loss = public(elementwise.soft_margin_loss)
square_error_cost = public(elementwise.square_error_cost)


@public
def cross_entropy(
    input: Operand,
    label: Operand,
    weight: Operand | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> Any:
    """The cross entropy of logits, or without `use_softmax` of probabilities, with class numbers or soft labels.

    As in Paddle, ignored samples still count in the mean if `ignore_index` is negative and there is no `weight`.
    """
    if soft_label or label_smoothing:
        settings = ignore_index, reduction, axis, use_softmax, label_smoothing
        return classification.soft_cross_entropy(input, label, weight, *settings)
    if weight is None and use_softmax:
        return classification.cross_entropy(input, label, ignore_index, reduction, axis)
    scores = log_softmax(input, axis) if use_softmax else input
    if weight is None and ignore_index < 0:
        return elementwise.reduce_loss(
            classification.nll_loss(scores, label, None, ignore_index, "none", axis, False), reduction
        )
    return classification.nll_loss(scores, label, weight, ignore_index, reduction, axis, use_softmax)


@public
def nll_loss(
    input: Operand, label: Operand, weight: Operand | None = None, ignore_index: int = -100, reduction: str = "mean"
) -> Any:
    """Minus the log-probability of each sample's class. The classes are the second axis."""
    label = squeeze(label, [1]) if label.ndim == input.ndim else label
    return classification.nll_loss(input, label, weight, ignore_index, reduction)


@public
def softmax_with_cross_entropy(
    logits: Operand,
    label: Operand,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Each sample's cross entropy, with a class axis of size 1, and perhaps the softmax. It is always stable."""
    label = label if label.ndim == logits.ndim else unsqueeze(label, [axis])
    losses = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    return (losses, softmax(logits, axis)) if return_softmax else losses


@public
def margin_cross_entropy(
    logits: Operand,
    label: Operand,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: object = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """The cross entropy of scaled cosines, with the true class's made cos(margin1 * angle + margin2) - margin3."""
    check_no_group(group)
    logits = classification.arc_margin(logits, label, margin1, margin2, margin3, scale)
    loss = elementwise.reduce_loss(softmax_with_cross_entropy(logits, label), reduction or "none")
    return (loss, softmax(logits)) if return_softmax else loss


@public
def hsigmoid_loss(
    input: Operand,
    label: Operand,
    num_classes: int,
    weight: Operand,
    bias: Operand | None = None,
    path_table: Operand | None = None,
    path_code: Operand | None = None,
    is_sparse: bool = False,
) -> Any:
    """The cross entropy of the turns on the way to each class in a binary tree. A sparse gradient is held as dense."""
    return classification.hsigmoid_loss(input, label, num_classes, weight, bias, path_table, path_code)


def adaptive_log_probabilities(
    input: Operand, head_weight: Operand, tail_weights: Sequence[Sequence[Operand]], head_bias: Operand | None
) -> Any:
    """Those of all classes. The head scores the frequent classes, and then each cluster of rarer ones."""
    head = log_softmax(linear(input, head_weight, head_bias))
    first = head.dims[-1] - len(tail_weights)
    clusters = [
        log_softmax(linear(linear(input, inward), outward)) + head[..., first + number : first + number + 1]
        for number, (inward, outward) in enumerate(tail_weights)
    ]
    return concat([head[..., :first], *clusters], -1)


@public
def adaptive_log_softmax_with_loss(
    input: Operand,
    label: Operand,
    head_weight: Operand,
    tail_weights: Sequence[Sequence[Operand]],
    cutoffs: Sequence[int],
    head_bias: Operand | None = None,
) -> tuple[Any, Any]:
    """The log-probability of each sample's class under a softmax with clusters, and minus the mean of those."""
    sizes = [head_weight.dims[-1] - len(tail_weights), *(outward.dims[-1] for _, outward in tail_weights)]
    wanted = [high - low for low, high in pairwise([0, *cutoffs])]
    fits = assume_same_dims(sizes[:-1] if len(wanted) < len(sizes) else sizes, wanted)  # the last end may be left out
    enforce(fits, ShapeError, "the cutoffs give {} classes, the weights {}", wanted, sizes)
    logs = adaptive_log_probabilities(input, head_weight, tail_weights, head_bias)
    losses = classification.nll_loss(logs, label, None, None, "none", -1)
    return -losses, elementwise.reduce_loss(losses)


@public
def triplet_margin_with_distance_loss(
    input: Operand,
    positive: Operand,
    negative: Operand,
    distance_function: Callable[[Operand, Operand], Operand] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Any:
    """What the negative lacks of being further from the input than the positive by a margin.

    With `swap`, its distance from the positive counts where that is less.
    """
    enforce(margin >= 0, ArgumentError, "the margin must not be negative, but it is {}", margin)
    fits = assume_same_dims(input.dims, positive.dims) and assume_same_dims(input.dims, negative.dims)
    enforce(fits, ShapeError, "the three need one shape: {}, {} and {}", input.type, positive.type, negative.type)
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(input, positive), distance(input, negative)
    return metric.triplet_hinge(near, far, distance(positive, negative) if swap else None, margin, reduction)


@public
def triplet_margin_loss(
    input: Operand,
    positive: Operand,
    negative: Operand,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
) -> Any:
    """`triplet_margin_with_distance_loss` with the p-norm."""
    return triplet_margin_with_distance_loss(
        input, positive, negative, lambda x, y: pairwise_distance(x, y, p, epsilon), margin, swap, reduction
    )


@public
def ctc_loss(
    log_probs: Operand,
    labels: Operand,
    input_lengths: Operand,
    label_lengths: Operand,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Any:
    """The CTC loss of logits of shape [steps, samples, classes]. The mean is of each loss over its label's length.

    As in Paddle, a sample with too few steps for its labels has a loss of 0.
    """
    losses = alignment.warpctc(log_probs, labels, input_lengths, label_lengths, blank, norm_by_times)
    if zero_infinity:
        losses = losses.masked_fill(losses == inf, 0)
    return elementwise.reduce_loss(
        losses / label_lengths.astype(losses.dtype) if reduction == "mean" else losses, reduction
    )


@public
def rnnt_loss(
    input: Operand,
    label: Operand,
    input_lengths: Operand,
    label_lengths: Operand,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
) -> Any:
    """The transducer loss of log-probabilities of shape [samples, steps, labels + 1, classes]."""
    losses = alignment.warprnnt(input, label, input_lengths, label_lengths, blank, fastemit_lambda)
    return elementwise.reduce_loss(losses, reduction)
