"""Convolutions and pools over the occupied sites of a grid: [batch, two or three axes, dense channels].

Each site of the result looks its window up among the sorted keys of the input, and gathers those rows.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.sparse import Sparse, as_handle, distinct_keys, keys_of, true_places
from newir.translator.table import Respelling, respells
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_at_least, assume_equal, product, with_dim
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce


class _Axis(NamedTuple):
    taps: int
    padding: int
    dilation: int
    stride: int

    def result_size(self, size: Dim) -> Dim:
        room = size + 2 * self.padding - self.dilation * (self.taps - 1)
        enforce(assume_at_least(room, 1), ShapeError, "its window is larger than the padded size {}", size)
        return (room - 1) // self.stride + 1


def _window(op: LegacyOp, x: Sparse, taps: Sequence[int]) -> list[_Axis]:
    fits = x.rank in (3, 4) and x.values.ndim == 2 and len(taps) == x.rank - 1
    enforce(fits, ShapeError, "a window of {} does not suit {} with {} sparse axes", list(taps), list(x.dims), x.rank)
    settings = [op.attr(name) for name in ("paddings", "dilations", "strides")]
    is_valid = all(len(x) == len(taps) for x in settings) and min(*taps, *settings[1], *settings[2]) > 0
    enforce(is_valid, UnsupportedError, "its paddings, dilations and strides are {}", settings)
    return list(map(_Axis, taps, *settings))


def _offsets(window: Sequence[_Axis]) -> list[Value]:
    """Where each tap lies from its window's origin. They broadcast to [*taps, 1]."""
    offsets = (ops.progression(-axis.padding, axis.dilation, axis.taps, int64) for axis in window)
    return [ops.reshape(x, with_dim((1,) * (len(window) + 1), number, -1)) for number, x in enumerate(offsets)]


def _keys_inside(batch: Value, places: Sequence[Value], grid: Dims) -> Value:
    """As a list, with -1 for what is outside the grid."""
    is_inside = ((place >= 0) & (place < size) for place, size in zip(places, grid[1:], strict=True))
    return ops.flatten(ops.where(reduce(ops.logical_and, is_inside), keys_of([batch, *places], grid), -1))


def _reached(x: Sparse, window: Sequence[_Axis]) -> Sparse:
    """The sites whose windows hold an entry of x. They have no channels yet."""
    grid = (x.dims[0], *map(_Axis.result_size, window, x.dims[1:]))
    (batch, *coordinates), places = x.coordinates(), []
    for coordinate, offset, axis in zip(coordinates, _offsets(window), window, strict=True):
        origin = coordinate - offset
        places.append(ops.where(origin % axis.stride == 0, origin // axis.stride, -1))
    keys = _keys_inside(batch, places, grid)
    keys = distinct_keys(ops.gather(keys, true_places(keys >= 0)))[0]
    return x.with_entries(keys, ops.full([keys.dims[0], 0], 0, x.values.dtype), grid)


def _patches(x: Sparse, sites: Sparse, window: Sequence[_Axis], fill: float) -> Value:
    """[sites, taps, channels], with `fill` where the coalesced x has no entry."""
    (batch, *origins), keys = sites.coordinates(), x.keys()
    places = [at * axis.stride + offset for at, axis, offset in zip(origins, window, _offsets(window), strict=True)]
    wanted = _keys_inside(batch, places, x.grid)  # they rise for each tap, which makes the search quick
    found = ops.searchsorted(keys, wanted)
    is_there = ops.gather(ops.concat([keys, ops.full([1], -1, int64)]), found) == wanted
    table = with_shape(ops.where(is_there, found, keys.dims[0]), (product([x.taps for x in window]), batch.dims[0]))
    rows = ops.concat([x.values, ops.full([1, x.dims[-1]], fill, x.values.dtype)])
    return ops.index_get(rows, [ops.transpose(table, [1, 0])])


@transcribes("sparse_conv3d")
def convolution(op: LegacyOp) -> Outputs:
    """A submanifold convolution keeps its sites, and is centred on them whatever its paddings and strides say."""
    op.ignore("key")  # it lets layers share a table, as equal ops do here
    x, kernel = op._sparse("x").coalesced(), op.input("kernel")
    enforce(op.attr("groups", 1) == 1, UnsupportedError, "it has groups, which Paddle's kernel ignores")
    window = _window(op, x, [require_known(size, "a filter's size") for size in kernel.dims[:-2]])
    enforce(assume_equal(kernel.dims[-2], x.dims[-1]), ShapeError, "{} does not suit {}", kernel.type, list(x.dims))
    if keeps_sites := op.attr("subm", False):
        window = [axis._replace(padding=axis.taps // 2, stride=1) for axis in window]
        is_centred = all(axis.dilation * (axis.taps - 1) == 2 * axis.padding for axis in window)
        enforce(
            is_centred, UnsupportedError, "its submanifold filter is even or dilated, so Paddle's grid would change"
        )
    sites = x if keeps_sites else _reached(x, window)
    values = ops.matmul(ops.flatten(_patches(x, sites, window, 0), 1), ops.flatten(kernel, 0, -2))
    return {"out": as_handle(sites.with_values(values))}


@transcribes("sparse_maxpool")
def max_pool(op: LegacyOp) -> Outputs:
    """Sites without an entry take no part."""
    x = op._sparse("x").coalesced("maximum")
    window = _window(op, x, op.attr("kernel_sizes"))
    sites = _reached(x, window)
    return {"out": as_handle(sites.with_values(ops.max(_patches(x, sites, window, float("-inf")), [1])))}


respells(
    {
        "conv3d_sp": Respelling("sparse_conv3d", "x kernel", outputs="out"),
        "maxpool_sp": Respelling("sparse_maxpool", "x", outputs="out"),
    }
)
