"""A bounded cache whose entries are built by the caller."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakSet

T = TypeVar("T")


class LruCache(Generic[T]):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.RLock()
        _caches.add(self)

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        """The entry for `key`. Threads that miss together build it once."""
        with self._lock:
            if key not in self._entries:
                self._entries[key] = build()
                if len(self._entries) > self._capacity:
                    self._entries.popitem(last=False)
            self._entries.move_to_end(key)
            return self._entries[key]


def _unlock_all() -> None:
    """A forked child lacks the threads that were building entries, so it must not wait for them."""
    for cache in _caches:
        cache._lock = threading.RLock()


_caches: WeakSet[LruCache[Any]] = WeakSet()
os.register_at_fork(after_in_child=_unlock_all)
