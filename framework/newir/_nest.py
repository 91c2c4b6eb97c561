"""Takes nested lists, tuples, dicts and dataclasses apart, and puts them together again."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias

# None for a leaf. For a container, its type, its keys, and the outlines of its items.
Outline: TypeAlias = tuple[type, Hashable, tuple[Any, ...]] | None


def _flatten(item: Any, leaves: list[Any]) -> Outline:
    kind, keys = type(item), None
    if kind is dict or kind is OrderedDict:
        keys, item = tuple(item), item.values()
    elif dataclasses.is_dataclass(kind) and not callable(item):
        keys = tuple(getattr(item, "__dict__", None) or [field.name for field in dataclasses.fields(kind)])
        item = [getattr(item, name) for name in keys]
    elif not (kind is list or kind is tuple or (isinstance(item, tuple) and hasattr(kind, "_fields"))):
        leaves.append(item)
        return None
    return kind, keys, tuple([_flatten(inner, leaves) for inner in item])


def flatten(nest: Any) -> tuple[list[Any], Outline]:
    leaves: list[Any] = []
    return leaves, _flatten(nest, leaves)


def _rebuild(outline: Any, leaves: Iterator[Any]) -> Any:
    if outline is None:
        return next(leaves)
    kind, keys, outlines = outline
    items = [_rebuild(inner, leaves) for inner in outlines]
    if keys is None:
        return kind(items) if kind is list or kind is tuple else kind(*items)
    if issubclass(kind, dict):
        return kind(zip(keys, items, strict=True))
    record = object.__new__(kind)
    for name, item in zip(keys, items, strict=True):
        object.__setattr__(record, name, item)
    return record


def rebuild(outline: Outline, leaves: Iterable[Any]) -> Any:
    return _rebuild(outline, iter(leaves))


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    leaves, outline = flatten(nest)
    return rebuild(outline, map(function, leaves))
