"""Losses."""

from newir import _C_ops as ops
from newir.translator.gradient import differentiate_forward_op
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Renaming, Respelling, renames, respells
from newir.translator.transcribers.images import is_from_paddle_3
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce

# What Paddle gives for the cross entropy of a probability of 0.
_LARGEST_LOSS = 1e20


def _of_probabilities(op: LegacyOp, x: Value, axis: int) -> Value:
    label, ignored = op.input("Label"), op.attr("ignore_index", -100)
    if op.attr("soft_label", False):
        loss = ops.soft_cross_entropy(x, label, None, ignored, "none", axis, False)
    else:
        loss = ops.nll_loss(x, label, None, ignored, "none", axis, False)
    return ops.minimum(loss, _LARGEST_LOSS)


@transcribes("cross_entropy", "cross_entropy2")
def cross_entropy(op: LegacyOp) -> Outputs:
    loss = _of_probabilities(op, op.input("X"), -1)
    return {"Y": loss, "MatchX": ops.exp(-loss)}


@transcribes("softmax_with_cross_entropy")
def softmax_with_cross_entropy(op: LegacyOp) -> Outputs:
    op.ignore("numeric_stable_mode")
    logits, label, axis, ignored = (
        op.input("Logits"),
        op.input("Label"),
        op.attr("axis", -1),
        op.attr("ignore_index", -100),
    )
    if not op.attr("use_softmax", True):
        return {"Softmax": ops.assign(logits), "Loss": _of_probabilities(op, logits, axis)}
    logs = ops.bounded_log_softmax(logits, axis)
    if op.attr("soft_label", False):
        loss = -ops.sum(label * logs, [axis], keepdim=True)
    else:
        loss = ops.nll_loss(logs, label, None, ignored, "none", axis)
    return {"Softmax": ops.exp(logs), "Loss": loss}


@transcribes("softmax_with_cross_entropy_grad")
def softmax_with_cross_entropy_grad(op: LegacyOp) -> Outputs:
    """Paddle takes for granted that soft labels sum to 1."""
    if op.attr("soft_label", False) and op.attr("use_softmax", True):
        op.ignore("numeric_stable_mode", "ignore_index", "axis", "Softmax@GRAD")
        return {"Logits@GRAD": (op.input("Softmax") - op.input("Label")) * op.input("Loss@GRAD")}
    return differentiate_forward_op(op)


@transcribes("margin_cross_entropy")
def margin_cross_entropy(op: LegacyOp) -> Outputs:
    op.ignore("return_softmax", "ring_id", "rank")
    enforce(op.attr("nranks", 1) == 1, UnsupportedError, "its classes are shared among several processes")
    defaults, label = {"margin1": 1.0, "margin2": 0.5, "margin3": 0.0, "scale": 64.0}, op.input("Label")
    logits = ops.arc_margin(op.input("Logits"), label, *(op.attr(*entry) for entry in defaults.items()))
    return {"Softmax": ops.softmax(logits), "Loss": ops.cross_entropy(logits, ops.reshape(label, [-1, 1]), -1, "none")}


@transcribes("nll_loss")
def nll_loss(op: LegacyOp) -> Outputs:
    x, settings = op.input("X"), (op.input("Label"), op.optional_input("Weight"), op.attr("ignore_index", -100))
    reduction = op.attr("reduction", "mean")
    total_weight = ops.nll_loss(ops.full(x.dims, 0 if reduction == "none" else -1, x.dtype), *settings, "sum")
    return {"Out": ops.nll_loss(x, *settings, reduction), "Total_weight": total_weight}


def _of_logits(x: Value, label: Value | float) -> Value:
    return -ops.logsigmoid(-x) - x * label


@transcribes("sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy_with_logits(op: LegacyOp) -> Value:
    """`pos_weight` scales one term of the loss, and which one changed with Paddle 3."""
    x, label, ignored = op.input("X"), op.input("Label"), op.attr("ignore_index", -100)
    loss = ops.binary_cross_entropy_with_logits(x, label, None, "none")
    if (weight := op.optional_input("pos_weight")) is not None:
        loss -= (weight - 1) * ops.logsigmoid(x if is_from_paddle_3(op) else ops.abs(x))
    loss = ops.where(ops.equal(ops.trunc(label), ignored), 0, loss)
    if op.attr("normalize", False):
        return loss / ops.maximum(ops.sum(ops.cast(ops.abs(label - ignored) > 1e-6, x.dtype)), 1e-5)
    return loss


@transcribes("sigmoid_focal_loss")
def sigmoid_focal_loss(op: LegacyOp) -> Value:
    """The labels count classes from 1. A 0 is the background, and a -1 is ignored."""
    x, label = op.input("X"), ops.reshape(op.input("Label"), [-1, 1])
    truth = ops.cast(ops.equal(label, ops.progression(1, 1, x.dims[1], label.dtype)), x.dtype)
    count = ops.cast(ops.maximum(op.input("FgNum"), 1), x.dtype)
    loss = ops.sigmoid_focal_loss(x, truth, count, op.attr("alpha", 0.25), op.attr("gamma", 2.0), "none")
    return ops.where(ops.equal(label, -1), 0, loss)


@transcribes("teacher_student_sigmoid_loss")
def teacher_student_sigmoid_loss(op: LegacyOp) -> Value:
    """A label is the click (0 or 1) plus the teacher's score, or where there is no score, the click less 2."""
    op.ignore("soft_max_up_bound", "soft_max_lower_bound")
    x, label = op.input("X"), op.input("Label")
    has_score = label >= 0
    click = ops.cast(ops.where(has_score, label >= 1, label >= -1), x.dtype)
    return _of_logits(x, click) + ops.where(has_score, _of_logits(x, label - click), 0)


@transcribes("rank_loss")
def rank_loss(op: LegacyOp) -> Value:
    return _of_logits(op.input("Left") - op.input("Right"), op.input("Label"))


@transcribes("margin_rank_loss")
def margin_rank_loss(op: LegacyOp) -> Outputs:
    loss = ops.margin_ranking_loss(op.input("X1"), op.input("X2"), op.input("Label"), op.attr("margin", 0.0), "none")
    return {"Out": loss, "Activated": ops.cast(loss > 0, loss.dtype)}


@transcribes("bpr_loss")
def bpr_loss(op: LegacyOp) -> Value:
    """The mean of -log(sigmoid(the lead of the labelled class)) over the other classes."""
    x, label = op.input("X"), op.input("Label")
    losses = -ops.logsigmoid(ops.take_along_axis(x, label, -1) - x)
    is_labelled = ops.equal(label, ops.progression(0, 1, x.dims[-1], label.dtype))
    return ops.sum(ops.where(is_labelled, 0, losses), [-1], keepdim=True) / ops.full((), x.dims[-1] - 1, x.dtype)


@transcribes("hinge_loss")
def hinge_loss(op: LegacyOp) -> Value:
    return ops.relu(1 - op.input("Logits") * (2 * op.input("Labels") - 1))


@transcribes("modified_huber_loss")
def modified_huber_loss(op: LegacyOp) -> Outputs:
    margin = op.input("X") * (2 * op.input("Y") - 1)
    return {"IntermediateVal": margin, "Out": ops.where(margin < -1, -4 * margin, ops.square(ops.relu(1 - margin)))}


@transcribes("huber_loss")
def huber_loss(op: LegacyOp) -> Outputs:
    x, y = op.input("X"), op.input("Y")
    return {"Out": ops.smooth_l1_loss(x, y, "none", op.attr("delta")), "Residual": y - x}


@transcribes("smooth_l1_loss")
def smooth_l1_loss(op: LegacyOp) -> Outputs:
    """It sums over each sample, and turns straight at 1 / sigma squared."""
    inside, outside = op.optional_input("InsideWeight"), op.optional_input("OutsideWeight")
    error = op.input("X") - op.input("Y")
    error = error if inside is None else error * inside
    loss = ops.smooth_l1_loss(error, 0, "none", op.attr("sigma", 1.0) ** -2, False)
    return {
        "Out": ops.sum(ops.flatten(loss if outside is None else loss * outside, 1), [1], keepdim=True),
        "Diff": error,
    }


@transcribes("squared_l2_distance")
def squared_l2_distance(op: LegacyOp) -> Outputs:
    difference = ops.flatten(op.input("X"), 1) - ops.flatten(op.input("Y"), 1)
    return {"Out": ops.sum(ops.square(difference), [1], keepdim=True), "sub_result": difference}


@transcribes("identity_loss")
def identity_loss(op: LegacyOp) -> Value:
    return ops.reduce_loss(op.input("X"), ("sum", "mean", "none")[op.attr("reduction", 1)])


@transcribes("hierarchical_sigmoid")
def hierarchical_sigmoid(op: LegacyOp) -> Value:
    op.ignore("is_sparse", "remote_prefetch", "trainer_id", "height_sections", "epmap", "table_names")
    tree = map(op.optional_input, ("Bias", "PathTable", "PathCode"))
    return ops.hsigmoid_loss(op.input("X"), op.input("Label"), op.attr("num_classes", 2), op.input("W"), *tree)


@transcribes("label_smooth")
def label_smooth(op: LegacyOp) -> Value:
    return ops.label_smooth(op.input("X"), op.optional_input("PriorDist"), op.attr("epsilon", 0.0))


renames(
    {
        "bce_loss": Renaming("bce_loss", "X Label"),
        "kldiv_loss": Renaming("kl_div", "X Target"),
        "log_loss": Renaming("log_loss", "Predicted Labels"),
    }
)
respells(
    {
        "bce_loss": Respelling("bce_loss", "X Label"),
        "cross_entropy_with_softmax": Respelling("softmax_with_cross_entropy", "Logits Label", outputs="Softmax Loss"),
        "hinge_loss": Respelling("hinge_loss", "Logits Labels"),
        "hsigmoid_loss": Respelling("hierarchical_sigmoid", "X Label W Bias PathTable PathCode"),
        "huber_loss": Respelling("huber_loss", "X Y", outputs="Out Residual"),
        "identity_loss": Respelling("identity_loss"),
        "kldiv_loss": Respelling("kldiv_loss", "X Target"),
        "label_smooth": Respelling("label_smooth", "X PriorDist"),
        "log_loss": Respelling("log_loss", "Predicted Labels"),
        "margin_cross_entropy": Respelling("margin_cross_entropy", "Logits Label", outputs="Softmax Loss"),
        "nll_loss": Respelling("nll_loss", "X Label Weight", outputs="Out Total_weight"),
        "sigmoid_cross_entropy_with_logits": Respelling("sigmoid_cross_entropy_with_logits", "X Label pos_weight"),
    }
)
