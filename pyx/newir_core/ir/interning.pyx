"""One object for each distinct key, so that equality is identity."""

from threading import RLock
from weakref import WeakValueDictionary


cdef class InternTable:
    """Holds its objects weakly, so it needs no bound."""

    def __cinit__(self):
        self.entries = WeakValueDictionary()
        self.lock = RLock()

    cdef object find(self, key):
        return self.entries.get(key)

    cdef object add(self, key, candidate):
        with self.lock:
            return self.entries.setdefault(key, candidate)
