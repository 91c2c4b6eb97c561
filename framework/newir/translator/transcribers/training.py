"""What training programs have beside their optimizers: clipping, loss scaling, metrics and bookkeeping."""

from functools import reduce

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_operand, number_or_tensor
from newir.translator.shared_buffers import OBSTACLE
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import Value
from newir_core.ir.shapes import product
from newir_core.ir.types import bool_, float32, float64, int32, int64
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce


@transcribes("squared_l2_norm")
def squared_l2_norm(op: LegacyOp) -> Value:
    x = op.input("X")
    return with_shape(as_operand(ops.add_squares(x), x.dtype), (1,))


@transcribes("clip_by_norm")
def clip_by_norm(op: LegacyOp) -> Value:
    x = op.input("X")
    return ops.limit_norm(x, ops.add_squares(x), op.attr("max_norm"))


@transcribes("check_finite_and_unscale")
def check_finite_and_unscale(op: LegacyOp) -> Outputs:
    """From the first tensor that is not finite on, Paddle's CPU kernel gives `x * 0`."""
    inverse, found, results = 1 / with_shape(op.input("Scale"), ()), ops.full([], 0, bool_), []
    for x in op.inputs("X"):
        found = ops.logical_or(found, ops.logical_not(ops.all(ops.isfinite(x))))
        factor = ops.where(found, ops.full([], 0, inverse.dtype), inverse)
        wide = x.dtype if x.dtype.itemsize >= 4 else float32
        results.append(as_operand(as_operand(x, wide) * as_operand(factor, wide), x.dtype))
    return {"Out": results, "FoundInfinite": with_shape(found, (1,))}


@transcribes("update_loss_scaling")
def update_loss_scaling(op: LegacyOp) -> Outputs:
    """A run of good steps raises the scale, and a run of bad ones lowers it. A bad step's gradients become zeros."""
    found, scale = with_shape(op.input("FoundInfinite"), ()), op.input("PrevLossScaling")
    counts = op.input("InGoodSteps"), op.input("InBadSteps")
    zero = ops.full([], 0, counts[0].dtype)
    good, bad = ops.where(found, zero, counts[0] + 1), ops.where(found, counts[1] + 1, zero)
    rises = ops.logical_and(ops.logical_not(found), good == op.attr("incr_every_n_steps"))
    falls = ops.logical_and(found, bad == op.attr("decr_every_n_nan_or_inf"))
    higher = scale * op.attr("incr_ratio")
    lower = ops.maximum(scale * op.attr("decr_ratio"), ops.full([], 1, scale.dtype))
    new = ops.where(falls, lower, ops.where(ops.logical_and(rises, ops.isfinite(higher)), higher, scale))
    stops = as_operand(number_or_tensor(op, "stop_update", "StopUpdate", default=False), bool_)
    return {
        "Out": [ops.where(found, ops.full([], 0, x.dtype), x) for x in op.inputs("X")],
        "LossScaling": ops.where(stops, scale, with_shape(new, scale.dims)),
        "OutGoodSteps": ops.where(stops, counts[0], ops.where(rises, zero, good)),
        "OutBadSteps": ops.where(stops, counts[1], ops.where(falls, zero, bad)),
    }


@transcribes("accuracy")
def accuracy(op: LegacyOp) -> Outputs:
    """The share of rows whose label is among their indices."""
    op.ignore("Out")
    indices = op.input("Indices")
    rows, labels = indices.dims[0], as_operand(op.input("Label"), indices.dtype)
    hits = ops.any(ops.equal(indices, with_shape(labels, (rows, 1))), [1])
    correct, total = ops.cast(ops.sum(ops.cast(hits, int64)), int32), ops.full([], rows, int32)
    share = ops.cast(correct, float32) / ops.maximum(ops.cast(total, float32), ops.full([], 1, float32))
    return {"Accuracy": share, "Correct": correct, "Total": total}


@transcribes("mean_iou")
def mean_iou(op: LegacyOp) -> Outputs:
    """The mean over the classes that occur. A miss counts against both classes, and earlier results are added."""
    guesses, labels = (ops.reshape(op.input(slot), [-1]) for slot in ("Predictions", "Labels"))
    none, hits = ops.full([op.attr("num_classes")], 0, int32), ops.cast(ops.equal(guesses, labels), int32)
    correct = sum(op.inputs("InCorrects"), ops.scatter(none, labels, hits, False))
    misses = ops.scatter(none, labels, 1 - hits, False) + ops.scatter(none, guesses, 1 - hits, False)
    wrong = sum(op.inputs("InWrongs"), misses)
    unions = ops.cast(correct + wrong, float32)
    shares = ops.where(unions > 0, ops.cast(correct, float32) / unions, 0)
    mean = with_shape(ops.sum(shares) / ops.sum(ops.cast(unions > 0, float32)), (1,))
    return {"OutMeanIou": sum(op.inputs("InMeanIou"), mean), "OutWrong": wrong, "OutCorrect": correct}


def _counted(before: Value, batch: Value, window: int) -> tuple[Value, Value]:
    """The new state, and the histogram over the last `window` batches, or over all if that is 0.

    The state has a row for each batch. Since Paddle 1.7 it is a ring, followed by its sum and a count of steps.
    """
    (width,), size, flat = batch.shape, product(before.dims), ops.reshape(before, [-1])
    if not window:
        return with_shape(flat + batch, before.dims), flat + batch
    enforce(size in (window * width, (window + 1) * width + 1), ShapeError, "{} is no histogram of it", before.type)
    rows = ops.reshape(ops.slice(flat, [0], [0], [window * width]), [window, width])
    if size == window * width:
        rows = ops.concat([ops.slice(rows, [0], [1], [window]), ops.reshape(batch, [1, width])])
        return with_shape(rows, before.dims), ops.sum(rows, [0])
    steps = ops.slice(flat, [0], [-1], [size])
    rows = ops.where(ops.assign_value([window, 1], int64, range(window)) == steps % window, batch, rows)
    total = ops.sum(rows, [0])
    return with_shape(ops.concat([ops.reshape(rows, [-1]), total, steps + 1]), before.dims), total


@transcribes("auc")
def auc(op: LegacyOp) -> Outputs:
    """The area under the ROC curve, from histograms of the scores. Paddle's kernel does not read `curve`."""
    op.ignore("curve")
    scores, bins, window = op.input("Predict"), op.attr("num_thresholds", 4095), op.attr("slide_steps", 0)
    places = ops.cast(ops.slice(scores, [1], [-1], [2**31], decrease_axis=[1]) * bins, int64)
    labels, outputs, totals = with_shape(op.input("Label"), places.dims), {}, []
    if (weights := op.optional_input("InsTagWeight")) is not None:  # a first weight of 0 marks a stand-in for a batch
        is_real = ops.slice(ops.reshape(weights, [-1]), [0], [0], [1]) != 0
        labels = ops.where(is_real, labels, ops.full([], -1, labels.dtype))
    for slot, members in [("StatPos", labels > 0), ("StatNeg", labels == 0)]:
        batch = ops.scatter(ops.full([bins + 1], 0, int64), places, ops.cast(members, int64), False)
        outputs[f"{slot}Out"], total = _counted(op.input(slot), batch, window)
        totals.append(ops.cast(total, float64))
    positives, negatives = totals
    area = ops.sum(negatives * (ops.cumsum(positives, 0, reverse=True) - positives / 2))
    pairs = reduce(ops.multiply, map(ops.sum, totals))
    return outputs | {"AUC": area / ops.maximum(pairs, ops.full([], 1, float64))}


@transcribes("average_accumulates")
def average_accumulates(op: LegacyOp) -> Outputs:
    """Sums of a parameter's recent values: the newest, a fuller one that spares its precision, and the last window."""
    first, second, third = op.input("in_sum_1") + op.input("param"), op.input("in_sum_2"), op.input("in_sum_3")
    updates, count = op.input("in_num_updates") + 1, op.input("in_num_accumulates") + 1
    zero = ops.full([], 0, first.dtype)
    spills = with_shape(updates % 16384 == 0, ())
    first, second = ops.where(spills, zero, first), ops.where(spills, second + first, second)
    share = ops.cast(ops.cast(updates, float32) * op.attr("average_window", 0.0), int64)
    longest = ops.minimum(share, ops.full([], op.attr("max_average_window"), int64))
    ends = with_shape(ops.logical_and(count >= op.attr("min_average_window", 10000), count >= longest), ())
    return {
        "out_sum_1": ops.where(ends, zero, first),
        "out_sum_2": ops.where(ends, zero, second),
        "out_sum_3": ops.where(ends, first + second, third),
        "out_num_accumulates": ops.where(ends, ops.full([], 0, int64), count),
        "out_old_num_accumulates": ops.where(ends, count, op.input("in_old_num_accumulates")),
        "out_num_updates": updates,
    }


@transcribes("coalesce_tensor")
def coalesce_tensor(op: LegacyOp) -> Outputs:
    """It moves tensors into one buffer, as for a recurrent layer. `shared_buffers` is for a buffer that is used."""
    enforce(not op.attr(OBSTACLE, ""), UnsupportedError, "its buffer is used, but {}", op.attr(OBSTACLE, ""))
    enforce(op.attr("copy_data") and not op.attr("set_constant", False), UnsupportedError, "it does not keep the data")
    op.ignore("dtype", "constant", "persist_output", "check_name", "use_align", "align_size", "size_of_dtype")
    op.ignore("user_defined_size_of_dtype", "concated_shapes", "concated_ranks")
    return {"Output": list(map(ops.assign, op.inputs("Input")))}


@transcribes("depend", "pd_op.depend")
def passed_on(op: LegacyOp) -> Value:
    """Values order the ops."""
    op.ignore(*op._inputs, *op._attrs)
    return ops.assign(op.input(next(slot for slot in ("X", "0") if op.inputs(slot))))


@transcribes("read")
def read_again(op: LegacyOp) -> Outputs:
    """The importer has made feeds of what any other `read` gives."""
    raise UnsupportedError("it is in a block or overwrites a variable, so a feed cannot stand for its batch")


@transcribes("delete_var", "nop")
def without_effect(op: LegacyOp) -> Outputs:
    op.ignore(*op._inputs, *op._attrs)
    return {}


_AVERAGES = "sum_1", "sum_2", "sum_3", "num_accumulates", "old_num_accumulates", "num_updates"
# Sparse gradients are dense here.
renames(dict.fromkeys(("merge_selected_rows", "get_tensor_from_selected_rows"), Renaming("assign")))
respells({"squared_l2_norm": Respelling("squared_l2_norm"), "clip_by_norm": Respelling("clip_by_norm")})
respells(
    {
        "auc": Respelling("auc", "Predict Label StatPos StatNeg InsTagWeight", outputs="AUC StatPosOut StatNegOut"),
        "average_accumulates": Respelling(
            "average_accumulates",
            " ".join(["param", *(f"in_{name}" for name in _AVERAGES)]),
            outputs=" ".join(f"out_{name}" for name in _AVERAGES),
        ),
        "coalesce_tensor": Respelling("coalesce_tensor", "Input", outputs="Output FusedOutput"),
        "check_finite_and_unscale": Respelling("check_finite_and_unscale", "X Scale", outputs="Out FoundInfinite"),
        "update_loss_scaling": Respelling(
            "update_loss_scaling",
            "X FoundInfinite PrevLossScaling InGoodSteps InBadSteps StopUpdate",
            outputs="Out LossScaling OutGoodSteps OutBadSteps",
        ),
    }
)
respells({name: Respelling(name) for name in ("merge_selected_rows", "get_tensor_from_selected_rows")})
respells({"accuracy": Respelling("accuracy", "Out Indices Label", outputs="Accuracy Correct Total")})
