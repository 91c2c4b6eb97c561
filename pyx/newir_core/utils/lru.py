"""A bounded cache whose entries are built by the caller."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from newir_core.utils.locks import Lock

T = TypeVar("T")


class LruCache(Generic[T]):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        """The entry for `key`. Threads that miss together build it once."""
        with self._lock.held:
            if key not in self._entries:
                self._entries[key] = build()
                if len(self._entries) > self._capacity:
                    self._entries.popitem(last=False)
            self._entries.move_to_end(key)
            return self._entries[key]
