"""A batch norm whose statistics are those of all ranks' samples."""

from typing import Any

from newir._public import Operand
from newir.distributed.collectives import in_turn
from newir.distributed.job import group_or_world
from newir.ops.collectives import all_reduce
from newir.ops.manipulation import is_channels_last
from newir_core.dispatch.state import update
from newir_core.dispatch.tracer import GradMode


def batch_norm_over_ranks(
    x: Any, running_mean: Any, running_var: Any, weight: Any, bias: Any, momentum: float, epsilon: float, layout: str
) -> Operand:
    """The ranks' batches may differ in size. The variance takes a second exchange, since one would lose precision."""
    channels, ranks = x.ndim - 1 if is_channels_last(layout) else 1, group_or_world(None).ranks
    axes = [axis for axis in range(x.ndim) if axis != channels]
    shape = [-1 if axis == channels else 1 for axis in range(x.ndim)]
    wide = x.astype(running_mean.dtype)
    own_count = (x.numel() // running_mean.shape[0]).astype(wide.dtype)
    total, count = in_turn(all_reduce, [wide.sum(axes), own_count], ranks)
    mean = total / count
    centred = wide - mean.reshape(shape)
    variance = in_turn(all_reduce, [(centred * centred).sum(axes)], ranks)[0] / count
    with GradMode(False):
        update(running_mean, running_mean * momentum + mean * (1 - momentum))
        update(running_var, running_var * momentum + variance * (1 - momentum))
    factor = (variance + epsilon).rsqrt() * weight
    return (centred * factor.reshape(shape) + bias.reshape(shape)).astype(x.dtype)
