"""Losses that compare a prediction with its label element by element."""

from math import log, pi

from newir.ops import reduction as reduction_ops
from newir.ops.activation import logsigmoid, sigmoid
from newir.ops.dense import at_least
from newir.ops.elementwise import aligned, cast, floating
from newir.ops.record import op
from newir.ops.softmax import precise
from newir_cinn import prim
from newir_cinn.prim.special import require
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims, product
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def total(x: Value) -> Value:
    """The sum of all elements, in at least float32."""
    return prim.reshape(prim.reduce(precise(x), combine="add", axes=tuple(range(x.ndim))), shape=())


@op()
def reduce_loss(loss: Value, reduction: str = "mean") -> Value:
    """The "mean" or the "sum" of the losses, or with "none" the losses themselves."""
    is_known = reduction in ("mean", "sum", "none")
    enforce(is_known, ArgumentError, "the reduction is mean, sum or none, not {!r}", reduction)
    if reduction == "none":
        return loss
    if reduction == "sum" and loss.dtype.kind != "f":
        return reduction_ops.sum(loss)
    return cast(
        total(loss) if reduction == "sum" else prim.divide(total(loss), product(loss.dims)), floating(loss).dtype
    )


def like(label: Value, input: Value) -> Value:
    """A label that must have the input's shape, in the input's dtype."""
    fits = assume_same_dims(input.dims, label.dims)
    enforce(fits, ShapeError, "the input and the label need one shape, but are {} and {}", input.type, label.type)
    return cast(label, input.dtype)


def _weighted(loss: Value, weight: Value | None) -> Value:
    return loss if weight is None else loss * cast(weight, loss.dtype)


@op()
def square_error_cost(input: Value, label: Value) -> Value:
    """(input - label) squared."""
    difference = input - label
    return difference * difference


@op()
def mse_loss(input: Value, label: Value, reduction: str = "mean") -> Value:
    """The squared error."""
    return reduce_loss(square_error_cost(input, label), reduction)


@op()
def l1_loss(input: Value, label: Value, reduction: str = "mean") -> Value:
    """The absolute error."""
    return reduce_loss(prim.absolute(input - label), reduction)


@op()
def smooth_l1_loss(
    input: Value, label: Value, reduction: str = "mean", delta: float = 1.0, is_huber: bool = True
) -> Value:
    """Half the squared error up to delta, and a straight line beyond. Unless it `is_huber`, it is divided by delta."""
    error = prim.absolute(floating(input - label))
    loss = prim.select(prim.less_equal(error, delta), error * error * 0.5, (error - 0.5 * delta) * delta)
    return reduce_loss(loss if is_huber else loss / delta if delta else error, reduction)


@op()
def bce_loss(input: Value, label: Value) -> Value:
    """The cross entropy of probabilities with yes-or-no labels. Logarithms stop at -100."""
    is_valid = ~((input < 0) | (input > 1))
    input, label = require(input, is_valid, wanted="a probability must be in [0, 1]"), like(label, input)
    return (label - 1) * prim.maximum(prim.log1p(-input), -100) - label * prim.maximum(prim.log(input), -100)


@bce_loss.define_gradient
def _(input: Value, label: Value, out_grad: Value) -> tuple[Value, Value | None]:
    wide = precise(input)
    slope = (wide - cast(label, wide.dtype)) / prim.maximum(wide * (1 - wide), 1e-12)
    odds = prim.maximum(prim.log1p(-input), -100) - prim.maximum(prim.log(input), -100)
    label_grad = cast(out_grad * odds, label.dtype) if label.dtype.kind == "f" else None
    return cast(precise(out_grad) * slope, input.dtype), label_grad


@op()
def binary_cross_entropy(input: Value, label: Value, weight: Value | None = None, reduction: str = "mean") -> Value:
    """The cross entropy of probabilities with yes-or-no labels."""
    return reduce_loss(_weighted(bce_loss(input, label), weight), reduction)


@op()
def binary_cross_entropy_with_logits(
    logit: Value, label: Value, weight: Value | None = None, reduction: str = "mean", pos_weight: Value | None = None
) -> Value:
    """The cross entropy of sigmoid(logit) with yes-or-no labels. `pos_weight` scales the part for yes."""
    label = like(label, logit)
    loss = (label - 1) * logsigmoid(-logit) - _weighted(label, pos_weight) * logsigmoid(logit)
    return reduce_loss(_weighted(loss, weight), reduction)


@op()
def sigmoid_focal_loss(
    logit: Value,
    label: Value,
    normalizer: Value | None = None,
    alpha: float | None = 0.25,
    gamma: float | None = 2.0,
    reduction: str = "sum",
) -> Value:
    """Binary cross entropy that counts less where the prediction is already good. `alpha` is the weight of yes."""
    label = like(label, logit)
    loss = binary_cross_entropy_with_logits(logit, label, None, "none")
    if alpha is not None:
        loss *= label * alpha + (1 - label) * (1 - alpha)
    if gamma:
        miss = label * sigmoid(-logit) + (1 - label) * sigmoid(logit)
        loss *= prim.select(prim.equal(miss, 0), 0, prim.pow(prim.select(prim.equal(miss, 0), 1, miss), gamma))
    return reduce_loss(loss if normalizer is None else loss / normalizer, reduction)


@op()
def log_loss(input: Value, label: Value, epsilon: float = 1e-4) -> Value:
    """The cross entropy of probabilities with yes-or-no labels, with epsilon added under the logarithms."""
    label = like(label, input)
    return (label - 1) * prim.log(1 - input + epsilon) - label * prim.log(input + epsilon)


@op()
def soft_margin_loss(input: Value, label: Value, reduction: str = "mean") -> Value:
    """log(1 + exp(-label * input)), for labels of 1 and -1."""
    return reduce_loss(-logsigmoid(like(label, input) * input), reduction)


@op()
def hinge_embedding_loss(input: Value, label: Value, margin: float = 1.0, reduction: str = "mean") -> Value:
    """The input where the label is 1, and what it lacks of the margin where the label is -1."""
    input, label = aligned(input, cast(label, input.dtype))
    unlike = prim.select(prim.equal(label, -1), at_least(margin - input, 0), 0)
    return reduce_loss(prim.select(prim.equal(label, 1), input, unlike), reduction)


@op()
def margin_ranking_loss(
    input: Value, other: Value, label: Value, margin: float = 0.0, reduction: str = "mean"
) -> Value:
    """What the input lacks of leading the other by a margin where the label is 1, or of trailing where it is -1."""
    return reduce_loss(at_least((other - input) * cast(label, input.dtype) + margin, 0), reduction)


@op()
def kl_div(input: Value, label: Value, reduction: str = "mean", log_target: bool = False) -> Value:
    """label * (log(label) - input), for an input of logarithms. "batchmean" divides the sum by the first size."""
    input, label = aligned(input, label)
    if log_target:
        loss = prim.exp(label) * (label - input)
    else:
        is_empty = prim.less_equal(label, 0)
        safe = prim.select(is_empty, 1, label)
        loss = safe * prim.select(is_empty, 0, prim.log(safe) - input)
    if reduction == "batchmean":
        return cast(prim.divide(total(loss), product(loss.dims[:1])), loss.dtype)
    return reduce_loss(loss, reduction)


@op()
def poisson_nll_loss(
    input: Value,
    label: Value,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
) -> Value:
    """The negative log-likelihood of counts at a rate. `full` adds Stirling's estimate of log(label!)."""
    enforce(epsilon > 0, ArgumentError, "epsilon must be positive, not {}", epsilon)
    label = like(label, input)
    loss = prim.exp(input) - label * input if log_input else input - label * prim.log(input + epsilon)
    if full:
        count = at_least(label, 1)
        loss += prim.select(prim.less(1, label), (count + 0.5) * prim.log(count) - count + 0.5 * log(2 * pi), 0)
    return reduce_loss(loss, reduction)


@op()
def gaussian_nll_loss(
    input: Value, label: Value, variance: Value, full: bool = False, epsilon: float = 1e-6, reduction: str = "mean"
) -> Value:
    """The negative log-likelihood of labels under normal distributions. A variance may serve the whole last axis."""
    if variance.ndim == input.ndim - 1:
        variance = prim.reshape(variance, shape=(*variance.dims, 1))
    enforce(variance.ndim == input.ndim, ShapeError, "the variance {} does not fit {}", variance.type, input.type)
    variance = require(variance, ~(variance < 0), wanted="a variance cannot be negative")
    variance += prim.stop_gradient(prim.maximum(epsilon - variance, 0))  # a floor that does not cut the gradient
    loss = (prim.log(variance) + square_error_cost(input, label) / variance) * 0.5
    return reduce_loss(loss + 0.5 * log(2 * pi) if full else loss, reduction)
