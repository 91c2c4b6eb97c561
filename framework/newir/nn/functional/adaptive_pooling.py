"""Pooling to a given size. An output size of None keeps the input's."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from newir import _C_ops as ops
from newir._public import Operand, Sizes, public
from newir.nn.functional.geometry import LAYOUTS, image_of, per_axis
from newir.tensor import rand
from newir_core.ir import Dim
from newir_core.utils.errors import ArgumentError, enforce

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
]

Counts: TypeAlias = Sizes | Sequence[int | None]


def _counts(rank: int, x: Operand, output_size: Any, data_format: str) -> Sequence[Dim]:
    image = image_of(x, rank, data_format)
    if isinstance(output_size, (list, tuple)) and len(output_size) == rank:
        output_size = [size if count is None else count for size, count in zip(image, output_size, strict=True)]
    return per_axis(output_size, rank, "output_size")


def _adaptive_maximum(rank: int, x: Operand, output_size: Counts, return_mask: bool) -> Any:
    results = ops.adaptive_max_pool_with_index(x, _counts(rank, x, output_size, LAYOUTS[rank][0]))
    return results if return_mask else results[0]


def _fractional_maximum(
    rank: int, x: Operand, output_size: Counts, kernel_size: Sizes | None, random_u: float | None, return_mask: bool
) -> Any:
    enforce(random_u is None or 0 < random_u < 1, ArgumentError, "random_u must lie between 0 and 1, not {}", random_u)
    counts = _counts(rank, x, output_size, LAYOUTS[rank][0])
    window = () if kernel_size is None else per_axis(kernel_size, rank, "kernel_size")
    results = ops.fractional_max_pool(x, rand([], "float32") if random_u is None else random_u, counts, window)
    return results if return_mask else results[0]


@public
def adaptive_avg_pool1d(x: Operand, output_size: Counts) -> Operand:
    """The means of `output_size` windows that cover sequences."""
    return ops.adaptive_avg_pool(x, _counts(1, x, output_size, "NCL"), "NCL")


@public
def adaptive_avg_pool2d(x: Operand, output_size: Counts, data_format: str = "NCHW") -> Operand:
    """The means of `output_size` windows that cover images."""
    return ops.adaptive_avg_pool(x, _counts(2, x, output_size, data_format), data_format)


@public
def adaptive_avg_pool3d(x: Operand, output_size: Counts, data_format: str = "NCDHW") -> Operand:
    """The means of `output_size` windows that cover volumes."""
    return ops.adaptive_avg_pool(x, _counts(3, x, output_size, data_format), data_format)


@public(aliases={"return_indices": "return_mask"})
def adaptive_max_pool1d(x: Operand, output_size: Counts, return_mask: bool = False) -> Any:
    """The maxima of `output_size` windows that cover sequences, and with `return_mask` their indices."""
    return _adaptive_maximum(1, x, output_size, return_mask)


@public(aliases={"return_indices": "return_mask"})
def adaptive_max_pool2d(x: Operand, output_size: Counts, return_mask: bool = False) -> Any:
    """The maxima of `output_size` windows that cover images, and with `return_mask` their indices."""
    return _adaptive_maximum(2, x, output_size, return_mask)


@public(aliases={"return_indices": "return_mask"})
def adaptive_max_pool3d(x: Operand, output_size: Counts, return_mask: bool = False) -> Any:
    """The maxima of `output_size` windows that cover volumes, and with `return_mask` their indices."""
    return _adaptive_maximum(3, x, output_size, return_mask)


@public
def fractional_max_pool2d(
    x: Operand,
    output_size: Counts,
    kernel_size: Sizes | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
) -> Any:
    """The maxima of windows of images a fractional step apart. `random_u` shifts them, and is drawn if not given."""
    return _fractional_maximum(2, x, output_size, kernel_size, random_u, return_mask)


@public
def fractional_max_pool3d(
    x: Operand,
    output_size: Counts,
    kernel_size: Sizes | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
) -> Any:
    """The maxima of windows of volumes a fractional step apart. `random_u` shifts them, and is drawn if not given."""
    return _fractional_maximum(3, x, output_size, kernel_size, random_u, return_mask)
