"""Joining tensors, and cutting them apart."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from newir._public import Operand, listed, public
from newir.ops import creation, manipulation
from newir.tensor._arguments import known_size, single
from newir.tensor.manipulation import atleast_1d, atleast_2d, atleast_3d
from newir_core.ir import Dim
from newir_core.ir.shapes import assume_at_least, assume_equal, normalize_axis
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "block_diag",
    "cat",
    "chunk",
    "column_stack",
    "concat",
    "concatenate",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "split",
    "stack",
    "tensor_split",
    "unbind",
    "unstack",
    "vsplit",
    "vstack",
]


# Each number of pieces compiles anew, at a cost that grows faster than the number. More than these go in groups.
_MOST_PIECES = 12


def _groups(pieces: Sequence[Any]) -> list[Sequence[Any]]:
    return [pieces[start : start + _MOST_PIECES] for start in range(0, len(pieces), _MOST_PIECES)]


def _are_many(pieces: object) -> bool:
    return isinstance(pieces, list | tuple) and len(pieces) > _MOST_PIECES


@public(method=True)
def concat(x: Sequence[Operand], axis: Any = 0) -> Operand:
    """Join tensors along an axis that they have."""
    axis = single(axis)
    while _are_many(x):
        x = [manipulation.concat(group, axis) for group in _groups(x)]
    return manipulation.concat(x, axis)


cat, concatenate = public(concat, name="cat"), public(concat, name="concatenate")


@public(method=True)
def stack(x: Sequence[Operand], axis: int = 0) -> Operand:
    """Join tensors of one shape along a new axis."""
    if _are_many(x):
        return concat([manipulation.stack(group, axis) for group in _groups(x)], axis)
    return manipulation.stack(x, axis)


@public()
def hstack(x: Sequence[Operand]) -> Operand:
    """Join vectors end to end, and other tensors along their second axis."""
    return concat(list(map(atleast_1d, x)), int(any(piece.ndim > 1 for piece in x)))


@public()
def vstack(x: Sequence[Operand]) -> Operand:
    """Join tensors along their first axis. A vector counts as a row."""
    return concat(list(map(atleast_2d, x)))


row_stack = public(vstack, name="row_stack")


@public()
def dstack(x: Sequence[Operand]) -> Operand:
    """Join tensors along their third axis, after `atleast_3d`."""
    return concat(list(map(atleast_3d, x)), 2)


@public()
def column_stack(x: Sequence[Operand]) -> Operand:
    """Join tensors along their second axis. A vector counts as a column."""
    return concat([piece if piece.ndim > 1 else manipulation.reshape(piece, [-1, 1]) for piece in x], 1)


@public(method=True)
def block_diag(inputs: Sequence[Operand]) -> Operand:
    """A matrix with these along its diagonal, and zeros elsewhere. A vector counts as a row."""
    blocks = list(map(atleast_2d, inputs))
    enforce(all(x.ndim == 2 for x in blocks), ShapeError, "a block has at most two axes: {}", [x.type for x in blocks])
    widths, bands = [block.dims[1] for block in blocks], []
    for number, block in enumerate(blocks):
        sides = widths[:number], widths[number + 1 :]
        left, right = (creation.full([block.dims[0], sum(side)], 0, block.dtype) for side in sides)
        bands.append(concat([left, block, right], 1))
    return concat(bands)


@public(method=True)
def split(x: Operand, num_or_sections: Any, axis: Any = 0) -> list[Operand]:
    """Cut x into so many equal pieces, or into pieces of the listed sizes, of which one may be -1 for the rest."""
    axis = normalize_axis(single(axis), x.ndim)
    if isinstance(num_or_sections, list | tuple):
        sections = listed(num_or_sections)
    elif (count := single(num_or_sections)) <= _MOST_PIECES:
        return manipulation.split_with_num(x, count, axis)
    else:
        sections = [x.dims[axis] // count] * count
    if not _are_many(sections):
        return manipulation.split(x, sections, axis)
    groups = _groups(manipulation.section_sizes(x.type, sections, axis))
    parts = split(x, list(map(sum, groups)), axis)
    return [piece for part, sizes in zip(parts, groups, strict=True) for piece in manipulation.split(part, sizes, axis)]


def _views_between(x: Operand, cuts: Sequence[Dim], axis: int) -> list[Operand]:
    return [manipulation.slice(x, [axis], [start], [end]) for start, end in pairwise(cuts)]


@public(method=True)
def chunk(x: Operand, chunks: int, axis: Any = 0) -> list[Operand]:
    """Cut x into so many equal pieces."""
    return split(x, chunks, axis)


@public(method=True)
def split_with_sizes(x: Operand, split_sizes: Sequence[int], dim: int = 0) -> list[Operand]:
    """Views of x that cut it into pieces of the listed sizes."""
    sizes = manipulation.section_sizes(x.type, listed(split_sizes), normalize_axis(dim, x.ndim))
    enforce(all(assume_at_least(n, 0) for n in sizes), ShapeError, "a size cannot be negative: {}", list(split_sizes))
    return _views_between(x, [0, *accumulate(sizes)], dim)


@public(method=True, aliases=dict.fromkeys(["indices_or_sections", "indices", "sections"], "num_or_indices"))
def tensor_split(x: Operand, num_or_indices: Any, axis: Any = 0) -> list[Operand]:
    """Views of x between the indices, or copies of so many pieces, of which the first may be longer by one."""
    axis = normalize_axis(single(axis), x.ndim)
    size = x.dims[axis]
    if isinstance(num_or_indices, list | tuple) or getattr(num_or_indices, "ndim", 0) > 0:
        return _views_between(x, [0, *listed(num_or_indices), size], axis)
    count = single(num_or_indices)
    enforce(count > 0, ArgumentError, "the number of pieces must be positive, not {}", count)
    return split(x, [(size + count - 1 - number) // count for number in range(count)], axis)


@public(method=True)
def hsplit(x: Operand, num_or_indices: Any) -> list[Operand]:
    """`tensor_split` along a vector, or else along the second axis."""
    return tensor_split(x, num_or_indices, int(x.ndim > 1))


@public(method=True)
def vsplit(x: Operand, num_or_indices: Any) -> list[Operand]:
    """`tensor_split` along the first of at least two axes."""
    enforce(x.ndim >= 2, ShapeError, "vsplit needs at least two axes, not {}", x.type)
    return tensor_split(x, num_or_indices)


@public(method=True)
def dsplit(x: Operand, num_or_indices: Any) -> list[Operand]:
    """`tensor_split` along the third axis."""
    return tensor_split(x, num_or_indices, 2)


@public(method=True)
def unbind(input: Operand, axis: int = 0) -> list[Operand]:
    """Views of all the slices along an axis, which they lack."""
    axis = normalize_axis(axis, input.ndim)
    count = known_size(input.dims[axis])
    return [manipulation.slice(input, [axis], [index], [index + 1], (), [axis]) for index in range(count)]


@public(method=True)
def unstack(x: Operand, axis: int = 0, num: int | None = None) -> list[Operand]:
    """Copies of all the slices along an axis, which they lack. `num` gives their number if x's shape does not."""
    size = x.dims[normalize_axis(axis, x.ndim)]
    count = known_size(size) if num is None else num
    enforce(assume_equal(size, count), ShapeError, "{} does not have {} slices on axis {}", x.type, count, axis)
    return [manipulation.squeeze(piece, [axis]) for piece in split(x, [1] * count, axis)] if count else []
