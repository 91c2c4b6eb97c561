"""Dropouts as layers. They drop only in training mode."""

from collections.abc import Sequence

from newir.nn.functional import dropping
from newir.nn.layer.function import FunctionLayer

__all__ = ["AlphaDropout", "Dropout", "Dropout2D", "Dropout3D", "FeatureAlphaDropout"]


class Dropout(FunctionLayer, function=dropping.dropout, heeds_mode=True):
    """`dropout` as a layer."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__(p=p, inplace=inplace, axis=axis, mode=mode, name=name)


class Dropout2D(FunctionLayer, function=dropping.dropout2d, heeds_mode=True):
    """`dropout2d` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p=p, data_format=data_format, name=name)


class Dropout3D(FunctionLayer, function=dropping.dropout3d, heeds_mode=True):
    """`dropout3d` as a layer."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p=p, data_format=data_format, name=name)


class AlphaDropout(FunctionLayer, function=dropping.alpha_dropout, heeds_mode=True):
    """`alpha_dropout` as a layer."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(p=p, name=name)


class FeatureAlphaDropout(FunctionLayer, function=dropping.feature_alpha_dropout, heeds_mode=True):
    """`feature_alpha_dropout` as a layer."""

    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__(p=p, name=name)
