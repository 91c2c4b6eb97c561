"""The gradient ops of Paddle 3 that keep too little to find their forward op by, or that are not its derivative."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.gradient import Forward, differentiate_forward_op, gradients_of
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, OpTranscriber, Outputs, by_slot, transcribes
from newir.translator.table import Calling, Respelling, renames
from newir_core.ir import Value, current_builder
from newir_core.ir.shapes import normalize_axis, with_dim


def _types(names: str) -> list[str]:
    return [f"pd_op.{name}_grad" for name in names.split()]


def _zeros_like(x: Value) -> Value:
    return ops.full(x.dims, 0, x.dtype)


@transcribes(*_types("ceil floor rint round sign trunc poisson exponential_ gaussian_inplace uniform_inplace"))
def flat_grad(op: LegacyOp) -> Value:
    op.ignore(*op._attrs)
    return _zeros_like(op.input("0"))


@transcribes(
    *_types("assign print fake_quantize_dequantize_abs_max fake_channel_wise_quantize_dequantize_abs_max"),
    *_types("fake_quantize_dequantize_moving_average_abs_max straight_through_estimator"),
)
def passed_back(op: LegacyOp) -> Value:
    op.ignore(*op._attrs)
    return ops.assign(op.input("0"))


@transcribes(*_types("reshape flatten squeeze unsqueeze view_shape"))
def reshaped_back(op: LegacyOp) -> Value:
    op.ignore("2", *op._attrs)  # x's shape says it all
    return with_shape(op.input("1"), op.input("0").dims)


def _half_spectrum_for(signal: Value, axis: int) -> Value:
    axis = normalize_axis(axis, signal.ndim)
    zeros = ops.full(with_dim(signal.dims, axis, signal.dims[axis] // 2 + 1), 0, signal.dtype)
    return ops.complex(zeros, zeros)


@transcribes(
    *_types("channel_shuffle conj fft_c2c fill_diagonal flip label_smooth shuffle_channel temporal_shift"),
    *_types("tril triu fft_c2r"),
)
def linear_grad(op: LegacyOp) -> Value:
    """The op has the same derivative everywhere, so any tensor of the right type can stand in for its operand."""
    type, grad = op.type.removesuffix("_").removesuffix("_grad"), op.input("0")
    x = _half_spectrum_for(grad, op.attr("axes")[-1]) if type == "pd_op.fft_c2r" else _zeros_like(grad)
    op._inputs = {**op._inputs, "0": [x]}
    (result,) = by_slot(op._transcribe_as(type, TRANSCRIBERS[type], {}, {}), ["0"])["0"]
    forward = Forward(op._described, {}, {}, list(current_builder().created or ()))
    return gradients_of(forward, [(result, grad)], [x])[0]


@transcribes("pd_op.transpose_grad")
def transpose_grad(op: LegacyOp) -> Value:
    grad = op.input("0")
    order = [normalize_axis(axis, grad.ndim) for axis in op.attr("perm")]
    return ops.transpose(grad, [order.index(axis) for axis in range(grad.ndim)])


@transcribes(*_types("unbind unstack"))
def stacked_back(op: LegacyOp) -> Value:
    return ops.stack(op.inputs("0"), op.attr("axis", 0))


@transcribes("pd_op.cross_entropy_with_softmax_grad")
def cross_entropy_grad(op: LegacyOp) -> Outputs:
    """Paddle takes for granted that soft labels sum to 1."""
    forward = op._translator.forward_of(op._described)
    if forward is None or not (op.attr("soft_label", False) and op.attr("use_softmax", True)):
        return differentiate_forward_op(op)
    return {"0@GRAD": (forward.outputs["0"][0] - forward.inputs["1"][0]) * op.input("1@GRAD")}


_ROWS: dict[str, OpTranscriber] = {
    "as_complex": Respelling("as_real"),
    "as_real": Respelling("as_complex"),
    "cvm": Respelling("cvm_grad", "X CVM Y@GRAD", outputs="X@GRAD"),
    "fused_seqpool_cvm": Respelling("fused_seqpool_cvm_grad", "X CVM Out@GRAD", outputs="X@GRAD"),
    "imag": Calling(lambda grad: ops.complex(_zeros_like(grad), grad), "0"),
    "maxout": Respelling("maxout_grad", "X Out Out@GRAD", outputs="X@GRAD"),
    "mish": Respelling("mish_grad", "X Out@GRAD", {"lambda": "threshold"}, "X@GRAD"),
    "pixel_shuffle": Respelling("pixel_unshuffle", attrs={"upscale_factor": "downscale_factor"}),
    "pixel_unshuffle": Respelling("pixel_shuffle", attrs={"downscale_factor": "upscale_factor"}),
    "pyramid_hash": Respelling("pyramid_hash_grad"),
    "real": Calling(lambda grad: ops.complex(grad, _zeros_like(grad)), "0"),
    "set_value": Respelling("assign"),  # it is not told what was overwritten, so Paddle passes that part on too
    "scatter": Respelling("scatter_grad", "Ids Updates Out@GRAD", outputs="X@GRAD Updates@GRAD"),
}
renames({f"pd_op.{name}_grad": row for name, row in _ROWS.items()})
