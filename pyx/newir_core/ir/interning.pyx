"""One object for each distinct key, so that equality is identity.

No Python code runs here. So no lock is needed, which a fork could leave held, and no weak reference's callback can
swallow a Ctrl-C, as those of a WeakValueDictionary do.
"""

cimport cython
from cpython.weakref cimport PyWeakref_NewRef


@cython.final
cdef class Removal:
    cdef dict entries
    cdef object key

    def __call__(self, reference):
        if self.entries.get(self.key) is reference:
            del self.entries[self.key]


cdef class InternTable:
    """Holds its objects weakly, so it needs no bound."""

    def __cinit__(self):
        self.entries = {}

    cdef object find(self, key):
        reference = self.entries.get(key)
        return None if reference is None else reference()

    cdef object add(self, key, candidate):
        cdef Removal removal = Removal()
        removal.entries, removal.key = self.entries, key
        reference = PyWeakref_NewRef(candidate, removal)  # this may collect garbage, and so let other threads in
        known = self.find(key)
        if known is not None:
            return known
        self.entries[key] = reference
        return candidate
