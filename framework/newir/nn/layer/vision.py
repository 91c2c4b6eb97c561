"""Resizing and rearranging of images, as layers."""

from newir._public import Sizes
from newir.nn.functional import vision as F
from newir.nn.functional.resizing import Scales, interpolate
from newir.nn.layer.function import FunctionLayer
from newir.nn.spellings import alias_of, with_aliases

__all__ = [
    "ChannelShuffle",
    "Fold",
    "PixelShuffle",
    "PixelUnshuffle",
    "Unfold",
    "Upsample",
    "UpsamplingBilinear2D",
    "UpsamplingBilinear2d",
    "UpsamplingNearest2D",
    "UpsamplingNearest2d",
]


class Upsample(FunctionLayer, function=interpolate):
    """`interpolate` as a layer."""

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: Scales | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            size=size,
            scale_factor=scale_factor,
            mode=mode,
            align_corners=align_corners,
            align_mode=align_mode,
            data_format=data_format,
            recompute_scale_factor=recompute_scale_factor,
            name=name,
        )


class UpsamplingNearest2D(Upsample):
    """Resizes images by taking the nearest pixel."""

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, "nearest", data_format=data_format, name=name)


class UpsamplingBilinear2D(Upsample):
    """Resizes images by blending neighbours, with the corners aligned."""

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True, data_format=data_format, name=name)


class PixelShuffle(FunctionLayer, function=F.pixel_shuffle):
    """`pixel_shuffle` as a layer."""

    def __init__(self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(upscale_factor=upscale_factor, data_format=data_format, name=name)


class PixelUnshuffle(FunctionLayer, function=F.pixel_unshuffle):
    """`pixel_unshuffle` as a layer."""

    def __init__(self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(downscale_factor=downscale_factor, data_format=data_format, name=name)


class ChannelShuffle(FunctionLayer, function=F.channel_shuffle):
    """`channel_shuffle` as a layer."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(groups=groups, data_format=data_format, name=name)


class Unfold(FunctionLayer, function=F.unfold):
    """`unfold` as a layer."""

    def __init__(
        self,
        kernel_sizes: Sizes,
        dilations: Sizes = 1,
        paddings: Sizes = 0,
        strides: Sizes = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_sizes=kernel_sizes, dilations=dilations, paddings=paddings, strides=strides, name=name)


class Fold(FunctionLayer, function=F.fold):
    """`fold` as a layer."""

    output_size, kernel_size, stride, padding, dilation = map(alias_of, F.FOLD_ALIASES.values())

    @with_aliases(**F.FOLD_ALIASES)
    def __init__(
        self,
        output_sizes: Sizes,
        kernel_sizes: Sizes,
        dilations: Sizes = 1,
        paddings: Sizes = 0,
        strides: Sizes = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(
            output_sizes=output_sizes,
            kernel_sizes=kernel_sizes,
            dilations=dilations,
            paddings=paddings,
            strides=strides,
            name=name,
        )


UpsamplingNearest2d, UpsamplingBilinear2d = UpsamplingNearest2D, UpsamplingBilinear2D
