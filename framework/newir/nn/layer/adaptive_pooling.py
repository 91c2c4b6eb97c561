"""Pooling to a given size, as layers."""

from newir._public import Sizes
from newir.nn.functional import adaptive_pooling as F
from newir.nn.functional.adaptive_pooling import Counts
from newir.nn.layer.function import FunctionLayer
from newir.nn.spellings import alias_of, with_aliases

__all__ = [
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3D",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1D",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2D",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3D",
    "AdaptiveMaxPool3d",
    "FractionalMaxPool2D",
    "FractionalMaxPool3D",
]


class AdaptiveAvgPool1D(FunctionLayer, function=F.adaptive_avg_pool1d):
    """`adaptive_avg_pool1d` as a layer."""

    def __init__(self, output_size: Counts, name: str | None = None) -> None:
        super().__init__(output_size=output_size, name=name)


class AdaptiveAvgPool2D(FunctionLayer, function=F.adaptive_avg_pool2d):
    """`adaptive_avg_pool2d` as a layer."""

    def __init__(self, output_size: Counts, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(output_size=output_size, data_format=data_format, name=name)


class AdaptiveAvgPool3D(FunctionLayer, function=F.adaptive_avg_pool3d):
    """`adaptive_avg_pool3d` as a layer."""

    def __init__(self, output_size: Counts, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(output_size=output_size, data_format=data_format, name=name)


class _AdaptiveMaxPool(FunctionLayer):
    return_indices = alias_of("return_mask")


class AdaptiveMaxPool1D(_AdaptiveMaxPool, function=F.adaptive_max_pool1d):
    """`adaptive_max_pool1d` as a layer."""

    @with_aliases(return_indices="return_mask")
    def __init__(self, output_size: Counts, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(output_size=output_size, return_mask=return_mask, name=name)


class AdaptiveMaxPool2D(_AdaptiveMaxPool, function=F.adaptive_max_pool2d):
    """`adaptive_max_pool2d` as a layer."""

    @with_aliases(return_indices="return_mask")
    def __init__(self, output_size: Counts, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(output_size=output_size, return_mask=return_mask, name=name)


class AdaptiveMaxPool3D(_AdaptiveMaxPool, function=F.adaptive_max_pool3d):
    """`adaptive_max_pool3d` as a layer."""

    @with_aliases(return_indices="return_mask")
    def __init__(self, output_size: Counts, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(output_size=output_size, return_mask=return_mask, name=name)


class FractionalMaxPool2D(FunctionLayer, function=F.fractional_max_pool2d):
    """`fractional_max_pool2d` as a layer."""

    def __init__(
        self,
        output_size: Counts,
        kernel_size: Sizes | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            output_size=output_size, kernel_size=kernel_size, random_u=random_u, return_mask=return_mask, name=name
        )


class FractionalMaxPool3D(FunctionLayer, function=F.fractional_max_pool3d):
    """`fractional_max_pool3d` as a layer."""

    def __init__(
        self,
        output_size: Counts,
        kernel_size: Sizes | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            output_size=output_size, kernel_size=kernel_size, random_u=random_u, return_mask=return_mask, name=name
        )


AdaptiveAvgPool1d, AdaptiveAvgPool2d, AdaptiveAvgPool3d = AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveAvgPool3D
AdaptiveMaxPool1d, AdaptiveMaxPool2d, AdaptiveMaxPool3d = AdaptiveMaxPool1D, AdaptiveMaxPool2D, AdaptiveMaxPool3D
