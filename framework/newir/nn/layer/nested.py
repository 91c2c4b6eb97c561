"""States are tensors, or lists, tuples and dictionaries of states."""

from collections.abc import Callable, Sequence
from typing import Any


def map_nested(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """`function` of the tensors at each place in states of one structure, in that structure."""
    if isinstance(first, dict):
        return {key: map_nested(function, part, *(other[key] for other in others)) for key, part in first.items()}
    if not isinstance(first, list | tuple):
        return function(first, *others)
    parts = [map_nested(function, *group) for group in zip(first, *others, strict=True)]
    return type(first)(*parts) if hasattr(first, "_fields") else type(first)(parts)


def leaves(nested: Any) -> list[Any]:
    found: list[Any] = []
    map_nested(found.append, nested)
    return found


def arranged(parts: Sequence[Any], like: Any) -> Any:
    """The inverse of `leaves`."""
    if not isinstance(like, list | tuple | dict):
        return parts[0]
    remaining = iter(parts)
    return map_nested(lambda _: next(remaining), like)
