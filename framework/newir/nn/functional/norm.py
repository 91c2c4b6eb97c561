"""Normalisation."""

from newir import _C_ops as ops
from newir._public import Operand, Sizes, listed, public
from newir.nn.spellings import with_other_order
from newir_core.dispatch.state import update
from newir_core.dispatch.tracer import GradMode
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]

normalize = public(ops.normalize)


@public
def batch_norm(
    x: Operand,
    running_mean: Operand,
    running_var: Operand,
    weight: Operand | None = None,
    bias: Operand | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
) -> Operand:
    """Normalise each channel by the running statistics, or in training by the batch's, which then move them.

    `use_global_stats`, if given, chooses the running statistics or the batch's whatever `training` says.
    """
    if not training if use_global_stats is None else use_global_stats:
        return ops.batch_norm_infer(x, running_mean, running_var, weight, bias, epsilon, data_format)
    result, mean, variance, _, _ = ops.batch_norm_train(
        x, running_mean, running_var, weight, bias, momentum, epsilon, data_format
    )
    with GradMode(False):
        update(running_mean, mean)
        update(running_var, variance)
    return result


def _first_normalized_axis(x: Operand, normalized_shape: Sizes) -> int:
    shape = tuple(listed(normalized_shape))
    first = x.ndim - len(shape)
    if not (shape and (x.dims[first:] == shape or assume_same_dims(x.dims[first:], shape))):
        raise ShapeError(f"the shape of the input must end in {list(shape)}, but it is a {x.type}")
    return first


@public
def layer_norm(
    x: Operand,
    normalized_shape: Sizes,
    weight: Operand | None = None,
    bias: Operand | None = None,
    epsilon: float = 1e-5,
) -> Operand:
    """Normalise over the last axes, which have `normalized_shape`, then scale and shift."""
    return ops.layer_norm(x, weight, bias, epsilon, _first_normalized_axis(x, normalized_shape))


@public
def rms_norm(
    input: Operand, normalized_shape: Sizes, weight: Operand | None = None, eps: float = 1e-5
) -> tuple[Operand, Operand]:
    """The input over the root mean square of its last axes, scaled; and 1 over that root."""
    return ops.rms_norm(input, weight, eps, _first_normalized_axis(input, normalized_shape))


@public
@with_other_order(2, lambda epsilon: epsilon is None or isinstance(epsilon, Operand), "weight", "bias", "epsilon")
def group_norm(
    x: Operand,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Operand | None = None,
    bias: Operand | None = None,
    data_format: str = "NCHW",
) -> Operand:
    """Normalise each group of channels in each sample, then scale and shift each channel."""
    return ops.group_norm(x, weight, bias, epsilon, num_groups, data_format)


@public
def instance_norm(
    x: Operand,
    running_mean: Operand | None = None,
    running_var: Operand | None = None,
    weight: Operand | None = None,
    bias: Operand | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
) -> Operand:
    """Normalise each channel of each sample. As in Paddle, the running statistics and `momentum` play no part."""
    enforce(use_input_stats, UnsupportedError, "it only uses the input's statistics; for running ones use batch_norm")
    return ops.group_norm(x, weight, bias, eps, None, data_format)


@public
def local_response_norm(
    x: Operand, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0, data_format: str = "NCHW"
) -> Operand:
    """x / (k + alpha * m) ** beta, where m is the mean square over `size` neighbouring channels."""
    return ops.local_response_norm(x, size, alpha, beta, k, data_format)
