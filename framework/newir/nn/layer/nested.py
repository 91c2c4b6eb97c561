"""States are tensors, or lists, tuples and dictionaries of states."""

from collections.abc import Callable
from itertools import starmap
from typing import Any

from newir._nest import flatten, rebuild


def leaves(nested: Any) -> list[Any]:
    return flatten(nested)[0]


def map_nested(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """`function` of the tensors at each place in states of one structure, in that structure."""
    parts, outline = flatten(first)
    return rebuild(outline, starmap(function, zip(parts, *map(leaves, others), strict=True)))
