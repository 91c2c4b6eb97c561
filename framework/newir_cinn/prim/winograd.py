"""Winograd's form of a 3×3 convolution, which needs a quarter of the multiplications for a 4×4 tile of results.

Both the filter and each tile of the image are evaluated at a few points, as polynomials. There the convolution is one
matmul for each point, and the results are interpolated from the products.
"""

from functools import cache
from math import isqrt
from typing import NamedTuple

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dims, TensorType

# By the side of a tile of results. Infinity is a point too. The usual 1 and 2 would round several times worse.
POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}


class Transforms(NamedTuple):
    """Along one axis, each has a row for every point. The transpose of `result` interpolates."""

    image: Array
    filter: Array
    result: Array


@cache
def transforms(side: int) -> Transforms:
    points = np.array(POINTS[side], float)
    others = [np.delete(points, n) for n in range(len(points))]

    def powers(count: int) -> Array:
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    image = np.array([*([*np.poly(roots)[::-1], 0] for roots in others), np.poly(points)[::-1]])
    scales = np.array([*(np.prod(point - roots) for point, roots in zip(points, others, strict=True)), 1])
    return Transforms(image, powers(3) / scales[:, None], powers(side))


def side_for(points: int) -> int:
    """The side of a tile of results, given the number of points in the plane."""
    return isqrt(points) - 2


@primitive(Kind.WINDOW)
def winograd_tiles(x: TensorType, *, side: int, transform: str, low: Dims, tiles: Dims) -> TensorType:
    """Tiles of x that are `side` apart, at each point: [point, image, row, column, channel]. Around x are zeros."""
    return x.with_dims(((side + 2) ** 2, x.dims[0], *tiles, x.dims[3]))


@winograd_tiles.define_reference
def _tiles(x: Array, side: int, transform: str, low: tuple[int, int], tiles: tuple[int, int]) -> Array:
    matrix = getattr(transforms(side), transform).astype(x.dtype)
    span = matrix.shape[1]
    padded = np.pad(x, [(0, 0), *((low[n], tiles[n] * side + span) for n in range(2)), (0, 0)])
    taps = [padded[:, i::side, j::side][:, : tiles[0], : tiles[1]] for i, j in np.ndindex(span, span)]
    return np.tensordot(np.kron(matrix, matrix), np.stack(taps), 1)


@primitive(Kind.CONTRACTION)
def winograd_conv(tiles: TensorType, panels: TensorType, *, columns: int, size: Dims) -> TensorType:
    """An image of `size`, from `winograd_tiles` and filters stored as [panel, point, input, output in the panel]."""
    return tiles.with_dims((tiles.dims[1], *size, columns))


@winograd_conv.define_reference
def _conv(tiles: Array, panels: Array, columns: int, size: tuple[int, int]) -> Array:
    points, images, rows, across, _ = tiles.shape
    side, filters = side_for(points), np.concatenate(list(panels), -1)[:, None, None, :, :columns]
    matrix = transforms(side).result.T.astype(tiles.dtype)
    pixels = np.tensordot(np.kron(matrix, matrix), tiles @ filters, 1).reshape(
        side, side, images, rows, across, columns
    )
    return pixels.transpose(2, 3, 0, 4, 1, 5).reshape(images, rows * side, across * side, columns)[
        :, : size[0], : size[1]
    ]
