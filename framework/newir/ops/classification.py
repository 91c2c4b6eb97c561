"""Losses over an axis of classes."""

from newir.ops.creation import positions
from newir.ops.dense import at_least, without_axis
from newir.ops.elementwise import cast, floating
from newir.ops.embedding import flat_ids, look_up
from newir.ops.loss import binary_cross_entropy_with_logits, like, reduce_loss, total
from newir.ops.record import op
from newir.ops.softmax import along, log_softmax, precise, softmax
from newir_cinn import prim
from newir_core.ir import Dims, Value
from newir_core.ir.shapes import assume_equal, assume_same_dims, normalize_axis, product, with_dim
from newir_core.ir.types import int32, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


class _Labels:
    """Class numbers, with or without a class axis of size 1, lined up with the scores that they choose from."""

    def __init__(self, scores: Value, label: Value, axis: int, ignored: int | None = None, check: bool = True) -> None:
        enforce(scores.dtype.kind == "f", DTypeError, "the scores must be floating-point, not {}", scores.type)
        self.axis = axis = normalize_axis(axis, scores.ndim)
        dims = with_dim(scores.dims, axis, 1)
        wanted = dims if label.ndim == scores.ndim else (*dims[:axis], *dims[axis + 1 :])
        fits = assume_same_dims(label.dims, wanted)
        enforce(
            fits, ShapeError, "{} needs labels of shape {} or soft_label, not {}", scores.type, list(wanted), label.type
        )
        ids = flat_ids(cast(label, int64))
        is_ignored = prim.less(ids, ids) if ignored is None else prim.equal(ids, ignored)
        ids = prim.select(is_ignored, 0, ids)
        self.ids = prim.check_indices(ids, size=scores.dims[axis]) if check else ids
        self.is_ignored = prim.reshape(is_ignored, shape=dims)
        self.counts = prim.select(self.is_ignored, 0, prim.full(shape=dims, value=1, dtype=precise(scores).dtype))
        classes = cast(positions(scores.dims[axis], axis, scores.ndim), int32)
        self.is_chosen = prim.equal(cast(prim.reshape(self.ids, shape=dims), int32), classes)

    def pick(self, scores: Value) -> Value:
        return along(prim.select(self.is_chosen, scores, 0), "add", self.axis)

    def weights(self, weight: Value | None, scores: Value) -> Value:
        """How much each sample counts."""
        if weight is None:
            return self.counts
        chosen = prim.take(_class_weights(weight, scores, self.axis), self.ids, axis=0)
        return self.counts * prim.reshape(chosen, shape=self.counts.dims)


def _class_weights(weight: Value, scores: Value, axis: int) -> Value:
    fits = assume_equal(product(weight.dims), scores.dims[axis])
    enforce(fits, ShapeError, "{} does not have one weight for each class of {}", weight.type, scores.type)
    return cast(prim.reshape(weight, shape=(scores.dims[axis],)), precise(scores).dtype)


def _divisor(weights: Value) -> Value:
    """So that the mean of no samples is 0."""
    return prim.select(prim.equal(total(weights), 0), 1, total(weights))


def _reduced(losses: Value, weights: Value, reduction: str, dims: Dims, scores: Value) -> Value:
    """The losses are already weighted, and their mean is over the weights."""
    if reduction == "mean":
        return cast(total(losses) / _divisor(weights), scores.dtype)
    return cast(reduce_loss(prim.reshape(losses, shape=dims), reduction), scores.dtype)


@op()
def cross_entropy(
    logits: Value, label: Value, ignore_index: int = -100, reduction: str = "mean", axis: int = -1
) -> Value:
    """-log(softmax(logits)) at each sample's class. Samples that a negative index ignores still count in the mean."""
    labels = _Labels(logits, label, axis, ignore_index)
    shifted = precise(logits) - along(precise(logits), "maximum", axis)
    losses = prim.log(along(prim.exp(shifted), "add", axis)) - labels.pick(shifted)
    losses = prim.select(labels.is_ignored, 0, losses)
    if ignore_index < 0:
        return cast(reduce_loss(prim.reshape(losses, shape=label.dims), reduction), logits.dtype)
    return _reduced(losses, labels.counts, reduction, label.dims, logits)


@cross_entropy.define_gradient
def _(logits: Value, label: Value, out_grad: Value, ignore_index: int, reduction: str, axis: int) -> tuple[Value, None]:
    labels, upstream = _Labels(logits, label, axis, ignore_index, check=False), precise(out_grad)
    if reduction == "mean":
        upstream = prim.divide(upstream, product(label.dims) if ignore_index < 0 else _divisor(labels.counts))
    elif reduction == "none":
        upstream = prim.reshape(upstream, shape=labels.counts.dims)
    shares = softmax(precise(logits), axis)
    slopes = prim.select(labels.is_chosen, shares - 1, shares) * upstream
    return cast(prim.select(labels.is_ignored, 0, slopes), logits.dtype), None


@op()
def nll_loss(
    input: Value,
    label: Value,
    weight: Value | None = None,
    ignore_index: int | None = -100,
    reduction: str = "mean",
    axis: int = 1,
    log_input: bool = True,
) -> Value:
    """Minus the log-probability of each sample's class. Without `log_input`, the input holds plain probabilities."""
    labels = _Labels(input, label, axis, ignore_index)
    chosen = prim.select(labels.is_ignored, 0 if log_input else 1, labels.pick(precise(input)))
    weights = labels.weights(weight, input)
    return _reduced(0 - (chosen if log_input else prim.log(chosen)) * weights, weights, reduction, label.dims, input)


@op()
def soft_cross_entropy(
    input: Value,
    label: Value,
    weight: Value | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> Value:
    """The cross entropy with a distribution over the classes, or with a class number that is smoothed into one.

    The class axis stays. A sample's weight is the mean of the classes' weights under its distribution.
    """
    enforce(0 <= label_smoothing <= 1, ArgumentError, "label_smoothing must be in [0, 1], not {}", label_smoothing)
    axis, scores = normalize_axis(axis, input.ndim), precise(input)
    weights = prim.full(shape=with_dim(input.dims, axis, 1), value=1, dtype=scores.dtype)
    if label.dtype.kind in "iu" and (label.ndim < input.ndim or label.dims[axis] == 1 != input.dims[axis]):
        labels = _Labels(input, label, axis, ignore_index)
        shares, weights = cast(labels.is_chosen, scores.dtype), labels.counts
    else:
        shares = like(label, scores)
    if label_smoothing:
        classes = prim.full(shape=(), value=input.dims[axis], dtype=scores.dtype)
        shares = shares * (1 - label_smoothing) + label_smoothing / classes
    if weight is not None:
        spread = prim.reshape(
            _class_weights(weight, input, axis), shape=with_dim((1,) * input.ndim, axis, input.dims[axis])
        )
        weights *= along(shares * spread, "add", axis)
    # A class that is ruled out adds nothing, as long as the label rules it out too.
    is_impossible = prim.equal(scores, -float("inf") if use_softmax else 0)
    is_skipped = prim.select(is_impossible, prim.equal(shares, 0), is_impossible)
    logs = log_softmax(scores, axis) if use_softmax else prim.log(prim.select(is_skipped, 1, scores))
    losses = -along(shares * prim.select(is_skipped, 0, logs), "add", axis)
    return _reduced(losses * weights, weights, reduction, weights.dims, input)


@op()
def arc_margin(logits: Value, label: Value, margin1: float, margin2: float, margin3: float, scale: float) -> Value:
    """Cosines times a scale, with that of each sample's class made cos(margin1 * angle + margin2) - margin3."""
    labels = _Labels(logits, label, -1)
    chosen = labels.pick(logits)
    if (margin1, margin2) != (1, 0):
        chosen = prim.cos(prim.acos(chosen) * margin1 + margin2)
    return prim.select(labels.is_chosen, chosen - margin3, logits) * scale


def _class_mean(x: Value) -> Value:
    return cast(prim.divide(without_axis(along(precise(x), "add", -1), -1), x.dims[-1]), floating(x).dtype)


@op()
def multi_label_soft_margin_loss(
    input: Value, label: Value, weight: Value | None = None, reduction: str = "mean"
) -> Value:
    """The binary cross entropy of logits, averaged over each sample's classes."""
    return reduce_loss(_class_mean(binary_cross_entropy_with_logits(input, label, weight, "none")), reduction)


@op()
def multi_margin_loss(
    input: Value, label: Value, p: int = 1, margin: float = 1.0, weight: Value | None = None, reduction: str = "mean"
) -> Value:
    """What each sample's class lacks of leading each other class by a margin, to the power p, over the classes."""
    labels = _Labels(input, label, -1)
    lacks = prim.select(labels.is_chosen, 0, at_least(precise(input) - labels.pick(precise(input)) + margin, 0))
    losses = _class_mean((lacks if p == 1 else prim.pow(lacks, p)) * labels.weights(weight, input))
    return cast(reduce_loss(losses, reduction), input.dtype)


def _before_first_negative(ids: Value) -> Value:
    places = positions(ids.dims[1], 1, 2)
    return prim.less(places, along(prim.select(prim.less(ids, 0), places, ids.dims[1]), "minimum", 1))


@op()
def multi_label_margin_loss(input: Value, label: Value, reduction: str = "mean") -> Value:
    """What each of a sample's classes lacks of leading each other class by 1. A row of labels ends at its first -1."""
    fits = input.ndim == 2 and assume_same_dims(input.dims, label.dims)
    enforce(fits, ShapeError, "it needs two matrices of one shape, not {} and {}", input.type, label.type)
    samples, classes = input.dims
    ids = prim.reshape(flat_ids(label), shape=label.dims)
    is_listed = _before_first_negative(ids)
    ids = prim.check_indices(flat_ids(prim.select(is_listed, ids, 0)), size=classes)
    matches = prim.equal(prim.reshape(ids, shape=(samples, classes, 1)), positions(classes, 2, 3))
    listed = prim.reshape(cast(is_listed, input.dtype), shape=(samples, classes, 1))
    mentions = along(prim.select(matches, listed, 0), "add", 1)
    leaders, others = (prim.reshape(input, shape=dims) for dims in (listed.dims, mentions.dims))
    lacks = prim.select(prim.equal(mentions, 0), at_least(others - leaders + 1, 0), 0)
    lacks *= prim.reshape(mentions, shape=listed.dims)
    return reduce_loss(_class_mean(without_axis(along(lacks, "add", 2), 2)), reduction)


@op()
def dice_loss(input: Value, label: Value, epsilon: float = 1e-5) -> Value:
    """1 minus the overlap of each sample's probabilities with its classes, averaged. The classes are the last axis."""
    enforce(input.ndim >= 2, ShapeError, "it needs an axis of samples and one of classes, not {}", input.type)
    truth, axes = cast(_Labels(input, label, -1).is_chosen, precise(input).dtype), tuple(range(1, input.ndim))
    overlap, both = (prim.reduce(x, combine="add", axes=axes) for x in (input * truth, input + truth))
    return cast(reduce_loss(1 - overlap * 2 / (both + epsilon)), input.dtype)


@op()
def hsigmoid_loss(
    input: Value,
    label: Value,
    num_classes: int,
    weight: Value,
    bias: Value | None = None,
    path_table: Value | None = None,
    path_code: Value | None = None,
) -> Value:
    """The cross entropy of the turns on the way to each sample's class, in a complete binary tree or a given one."""
    enforce(input.ndim == 2, ShapeError, "the input must be [samples, features], not {}", input.type)
    enforce((path_table is None) == (path_code is None), ArgumentError, "a tree needs both path_table and path_code")
    if path_table is None or path_code is None:
        enforce(num_classes >= 2, ArgumentError, "it needs at least 2 classes, not {}", num_classes)
        leaves = prim.reshape(prim.check_indices(flat_ids(label), size=num_classes), shape=(input.dims[0], 1))
        steps = prim.shift_right(leaves + num_classes, positions((num_classes - 1).bit_length(), 1, 2))
        path_table, path_code = prim.shift_right(steps, 1) - 1, prim.bitwise_and(steps, 1)
    is_on_path = _before_first_negative(cast(path_table, int64))
    nodes = prim.select(is_on_path, path_table, 0)
    features = prim.reshape(input, shape=(input.dims[0], 1, input.dims[1]))
    logits = without_axis(along(look_up(weight, nodes) * features, "add", 2), 2)
    if bias is not None:
        logits += look_up(prim.reshape(bias, shape=(product(bias.dims),)), nodes)
    # As in Paddle, logits stop at 40, and each step that a short path lacks adds the constant log(2).
    logits = prim.select(is_on_path, prim.minimum(prim.maximum(logits, -40), 40), 0)
    return along(binary_cross_entropy_with_logits(logits, path_code, None, "none"), "add", 1)
