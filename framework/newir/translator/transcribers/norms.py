"""Normalisation, in training and at inference."""

from functools import partial
from typing import Any

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.rings import Ring
from newir.translator.settings import as_operand, number_or_tensor
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.epilogues import activated
from newir.translator.transcribers.images import layout_of
from newir.translator.transcribers.language_models import RESIDUAL_RMS_NORM, widened
from newir_core.ir import Value
from newir_core.ir.shapes import product, with_dim


def _affine(op: LegacyOp) -> tuple[Value | None, Value | None]:
    return op.optional_input("Scale"), op.optional_input("Bias")


def _train_over_ranks(
    ring: Ring,
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None,
    bias: Value | None,
    momentum: float,
    epsilon: float,
    layout: str,
) -> tuple[Value, ...]:
    """Like `batch_norm_train`, on the batches of all ranks together."""
    wide, channels = widened(x), 1 if layout.startswith("NC") else x.ndim - 1
    axes, shape = [axis for axis in range(x.ndim) if axis != channels], with_dim((1,) * x.ndim, channels, -1)
    total, count = ring.reduced([ops.sum(wide, axes), ops.full((), product([x.dims[i] for i in axes]), wide.dtype)])
    centre = total / count
    centred = wide - ops.reshape(centre, shape)
    spread = ring.reduced([ops.sum(centred * centred, axes)])[0] / count
    y = centred * ops.reshape(ops.rsqrt(spread + epsilon), shape)
    y = y if scale is None else y * ops.reshape(scale, shape)
    y = y if bias is None else y + ops.reshape(bias, shape)
    running = (old * momentum + new * (1 - momentum) for old, new in ((mean, centre), (variance, spread)))
    return ops.cast(y, x.dtype), *running, centre, spread


def _batch_norm(op: LegacyOp, layout: str) -> dict[str, Value]:
    x, state, epsilon = op.input("X"), (op.input("Mean"), op.input("Variance"), *_affine(op)), op.attr("epsilon", 1e-5)
    op.ignore("momentum", "MomentumTensor", "trainable_statistics")
    ring = Ring(op)
    is_test = op.attr("is_test", False) and not op.attr("trainable_statistics", False)
    if op.attr("use_global_stats", False) or is_test:
        return {"Y": ops.batch_norm_infer(x, *state, epsilon, layout)}
    momentum = number_or_tensor(op, "momentum", "MomentumTensor", default=0.9)
    is_data = isinstance(momentum, Value)
    train: Any = ops.batch_norm_train if ring.turn is None else partial(_train_over_ranks, ring)
    *results, variance = train(x, *state, 0.0 if is_data else momentum, epsilon, layout)
    outputs = dict(zip(("Y", "MeanOut", "VarianceOut", "SavedMean"), results, strict=True))
    if is_data:
        for slot in "Mean", "Variance":
            kept = as_operand(momentum, op.input(slot).dtype)
            outputs[f"{slot}Out"] = op.input(slot) * kept + outputs[f"{slot}Out"] * (1 - kept)
    return outputs | ring.outputs | {"SavedVariance": ops.rsqrt(variance + epsilon)}


@transcribes("batch_norm", "sync_batch_norm")
def batch_norm(op: LegacyOp) -> Outputs:
    """In a program without a ring, one process holds the whole batch, so there is nothing to synchronise."""
    outputs = _batch_norm(op, layout_of(op, op.input("X"), "data_layout"))
    return outputs | ({"Y": ops.relu(outputs["Y"])} if op.attr("fuse_with_relu", False) else {})


@transcribes("inplace_abn")
def activated_batch_norm(op: LegacyOp) -> Outputs:
    op.ignore("use_sync_bn")
    outputs = _batch_norm(op, layout_of(op, op.input("X"), "data_layout"))
    y, name, alpha = outputs["Y"], op.attr("activation", ""), op.attr("alpha", 0.1)
    return outputs | {"Y": ops.elu(y, alpha) if name == "elu" else activated(y, name, alpha)}


@transcribes("affine_channel")
def affine_channel(op: LegacyOp) -> Value:
    """Unlike in other ops, the channels come last if the file does not say."""
    x, is_open = op.input("X"), op.attr("data_layout", "AnyLayout") == "AnyLayout"
    axis = 1 if layout_of(op, x, "data_layout").startswith("NC") and not is_open else x.ndim - 1
    scale, bias = (ops.reshape(op.input(slot), with_dim((1,) * x.ndim, axis, -1)) for slot in ("Scale", "Bias"))
    return ops.add(ops.multiply(x, scale), bias)


def layer_norm_outputs(x: Value, scale: Value | None, bias: Value | None, epsilon: float, axis: int) -> Outputs:
    mean, variance = ops.moments(x, axis)
    return {"Y": ops.layer_norm(x, scale, bias, epsilon, axis), "Mean": mean, "Variance": variance}


@transcribes("layer_norm")
def layer_norm(op: LegacyOp) -> Outputs:
    return layer_norm_outputs(op.input("X"), *_affine(op), op.attr("epsilon", 1e-5), op.attr("begin_norm_axis", 1))


@transcribes("group_norm")
def group_norm(op: LegacyOp) -> Outputs:
    x, groups = op.input("X"), op.attr("groups")
    layout = layout_of(op, x, "data_layout", any_layout="AnyLayout")  # a gap: Paddle's kernel mixes the two
    y = ops.group_norm(x, *_affine(op), op.attr("epsilon", 1e-5), groups, layout)
    x = x if layout.startswith("NC") else ops.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])
    mean, variance = ops.moments(ops.reshape(x, [0, groups, x.dims[1] // groups, *x.dims[2:]]), 2)
    return {"Y": y, "Mean": mean, "Variance": variance}


@transcribes("instance_norm")
def instance_norm(op: LegacyOp) -> Outputs:
    x, epsilon = op.input("X"), op.attr("epsilon", 1e-5)
    op.ignore("momentum")
    mean, variance = ops.moments(ops.reshape(x, [product(x.dims[:2]), product(x.dims[2:])]), 1)
    y = ops.group_norm(x, *_affine(op), epsilon)
    return {"Y": y, "SavedMean": mean, "SavedVariance": ops.rsqrt(variance + epsilon)}


@transcribes("lrn")
def local_response_norm(op: LegacyOp) -> Value:
    """Its alpha weighs the sum of the squares, and ours their mean."""
    x, size = op.input("X"), op.attr("n", 5)
    settings = op.attr("alpha", 1e-4) * size, op.attr("beta", 0.75), op.attr("k", 2.0)
    return ops.local_response_norm(x, size, *settings, layout_of(op, x))


@transcribes("spectral_norm")
def spectral_norm(op: LegacyOp) -> Value:
    """U and V only start the iteration, and are not updated."""
    weight, dim = op.input("Weight"), op.attr("dim", 0)
    starts = (ops.flatten(op.input(slot)) for slot in "UV")
    steps, eps = op.attr("power_iters", 1), op.attr("eps", 1e-12)
    vectors = ops.power_iteration(weight, *starts, dim, steps, eps, adds_eps=True)
    return ops.divide_by_singular_value(weight, *map(ops.stop_gradient, vectors), dim)


def _is_shown(op: LegacyOp, x: Value) -> Value | None:
    """With `slot_dim`, the features come in slots, and each starts with a count that is 0 if the slot is empty."""
    if (width := op.attr("slot_dim", -1)) <= 0:
        return None
    slots = ops.reshape(x, [0, x.dims[1] // width, width])
    return ops.reshape(ops.expand(ops.abs(ops.slice(slots, [2], [0], [1])), slots.dims), x.dims) >= 1e-7


def _data_statistics(op: LegacyOp) -> tuple[Value, Value]:
    op.ignore("epsilon", "summary_decay_rate", "sync_stats", "data_layout", "scale_w", "bias")
    count = op.input("BatchSize")
    return ops.divide(op.input("BatchSum"), count), ops.sqrt(ops.divide(count, op.input("BatchSquareSum")))


@transcribes("data_norm")
def data_norm(op: LegacyOp) -> Outputs:
    x, (means, scales) = op.input("X"), _data_statistics(op)
    y = (x - ops.stop_gradient(means)) * ops.stop_gradient(scales)
    y = y * op.input("scale_w") + op.input("bias") if op.attr("enable_scale_and_shift", False) else y
    is_shown = _is_shown(op, x)
    return {"Y": y if is_shown is None else ops.where(is_shown, y, 0), "Means": means, "Scales": scales}


@transcribes("data_norm_grad")
def data_norm_grad(op: LegacyOp) -> Outputs:
    """What it calls the gradients of the statistics are the batch's own statistics, for a server to add up."""
    x, upstream, (means, scales) = op.input("X"), op.input("Y@GRAD"), _data_statistics(op)
    is_shown = _is_shown(op, x)
    counted = ops.full(x.dims, 1, x.dtype) if is_shown is None else ops.cast(is_shown, x.dtype)
    count, total, squares = (ops.sum(counted * term, [0]) for term in (1, x, ops.square(x - means)))
    share = 1 if is_shown is None else ops.maximum(count, 1)
    grads = {"BatchSize": count / share, "BatchSum": total / share, "X": upstream * scales}
    grads["BatchSquareSum"] = squares / share + count * op.attr("epsilon", 1e-4)
    if op.attr("enable_scale_and_shift", False):
        upstream *= counted
        grads["X"] = upstream * scales * op.input("scale_w")
        grads |= {"scale_w": ops.sum(upstream * (x - means) * scales, [0]), "bias": ops.sum(upstream, [0])}
    # It lists the statistics as outputs too, though only its GPU kernel updates them.
    kept = {slot: values for slot in ("BatchSize", "BatchSum", "BatchSquareSum") if (values := op.inputs(slot))}
    return {**kept, **{f"{slot}@GRAD": grad for slot, grad in grads.items()}}


@transcribes("pd_op.rms_norm", "pd_op.fast_rms_norm", "pd_op.fused_rms_norm_ext")
def rms_norm(op: LegacyOp) -> Outputs:
    if op.attr("begin_norm_axis", None) is not None:  # before Paddle 3.3, this name meant the op with a residual
        return RESIDUAL_RMS_NORM(op)
    x, count = op.input("0"), len(op.attr("normalized_shape", [-1]))
    return dict(zip("01", ops.rms_norm(x, op.optional_input("1"), op.attr("epsilon"), x.ndim - count), strict=True))


_LAYOUT, _BATCH_SLOTS = {"data_format": "data_layout"}, "Y MeanOut VarianceOut SavedMean SavedVariance"
respells(
    {
        "affine_channel": Respelling("affine_channel", "X Scale Bias"),
        "batch_norm": Respelling("batch_norm", "X Mean Variance Scale Bias", _LAYOUT, _BATCH_SLOTS),
        "group_norm": Respelling("group_norm", "X Scale Bias", _LAYOUT, "Y Mean Variance"),
        "instance_norm": Respelling("instance_norm", "X Scale Bias", outputs="Y SavedMean SavedVariance"),
        "layer_norm": Respelling("layer_norm", "X Scale Bias", outputs="Y Mean Variance"),
        "lrn": Respelling("lrn"),
        "spectral_norm": Respelling("spectral_norm", "Weight U V"),
        "sync_batch_norm": Respelling("batch_norm", "X Mean Variance Scale Bias", _LAYOUT, _BATCH_SLOTS),
    }
)
