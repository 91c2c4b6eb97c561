"""What convolution, pooling and resizing share: layouts and padding."""

from newir.ops.record import Ints
from newir_cinn import prim
from newir_cinn.passes.layout import TO_CHANNELS_FIRST, TO_CHANNELS_LAST
from newir_core.ir import Dims, Value
from newir_core.ir.dims import ceil_divide, maximum
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def to_channels_last(x: Value, data_format: str) -> Value:
    enforce(data_format in ("NCHW", "NHWC"), ArgumentError, "the data format is NCHW or NHWC, not {!r}", data_format)
    enforce(x.ndim == 4, ShapeError, "an image must have 4 dimensions, but this is a {}", x.type)
    return x if data_format == "NHWC" else prim.transpose(x, perm=TO_CHANNELS_LAST)


def from_channels_last(x: Value, data_format: str) -> Value:
    return x if data_format == "NHWC" else prim.transpose(x, perm=TO_CHANNELS_FIRST)


def padding_of(image: Dims, window: Dims, strides: Ints, paddings: Ints, algorithm: str) -> tuple[Dims, Dims]:
    """The padding before and after, down and across. `paddings` is [rows, columns] or [top, bottom, left, right]."""
    enforce(len(strides) == 2 and min(strides) > 0, ArgumentError, "it needs two positive strides, not {}", strides)
    if algorithm == "VALID":
        return (0, 0), (0, 0)
    if algorithm == "SAME":
        totals = [
            maximum((ceil_divide(size, stride) - 1) * stride + extent - size, 0)
            for size, extent, stride in zip(image, window, strides, strict=True)
        ]
        return tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)
    enforce(algorithm == "EXPLICIT", ArgumentError, "the padding is EXPLICIT, SAME or VALID, not {!r}", algorithm)
    enforce(len(paddings) in (2, 4), ArgumentError, "it needs 2 or 4 paddings, not {}", paddings)
    return (tuple(paddings), tuple(paddings)) if len(paddings) == 2 else (tuple(paddings[::2]), tuple(paddings[1::2]))
