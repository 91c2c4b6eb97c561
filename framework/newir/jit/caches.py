"""What a `functools.lru_cache` holds. It has no attribute for that, so the garbage collector is asked."""

import gc
from functools import lru_cache
from typing import Any

CACHE: type = type(lru_cache(len))


def entries_of(cache: Any) -> list[tuple[Any, Any]]:
    """Its keys, each with its result."""
    held = gc.get_referents(cache)
    table = next(x for x in reversed(held) if type(x) is dict and x is not vars(cache))
    if not table or cache.cache_parameters()["maxsize"] is None:
        return list(table.items())
    # The table leads to links, which show as a key, a result and their own type.
    link = type(next(iter(table.values())))
    return [(held[n - 2], held[n - 1]) for n, item in enumerate(held) if item is link][: len(table)]


class CacheState:
    """A trace may have built in any entry, so it holds while all of them stay. New ones do not matter."""

    def __init__(self, name: str, cache: Any) -> None:
        self.name, self.cache, self.entries = name, cache, entries_of(cache)
        self._pairs = {(id(key), id(result)) for key, result in self.entries}

    def holds(self) -> bool:
        return self._pairs <= {(id(key), id(result)) for key, result in entries_of(self.cache)}
