"""Interned attributes: None, bools, ints, floats, strings, dtypes, symbolic sizes, and tuples of them."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from newir_core.ir.dims cimport Expr, substitute, symbols_of
from newir_core.ir.interning cimport InternTable
from newir_core.ir.types cimport DType

import numpy as np

from newir_core.utils.errors import DTypeError

cdef InternTable table = InternTable()
cdef int MAX_NESTING = 64


@cython.final
@cython.auto_pickle(False)
cdef class Attribute:
    """Two attributes are one object exactly when they print alike: 1, 1.0 and True differ, and so do 0.0 and -0.0."""

    def __init__(self):
        raise TypeError("use attribute() to make an Attribute")

    def __repr__(self):
        return f"Attribute({self.value!r})"


cdef frozen(value):
    if value is None or isinstance(value, (DType, Expr)) or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, (list, tuple, range)):
        return tuple([frozen(item) for item in value])
    if isinstance(value, (np.generic, np.ndarray)):
        return frozen(value.tolist())
    if hasattr(type(value), "_as_attribute"):  # a tensor of sizes, say
        return frozen(value._as_attribute())
    raise DTypeError(f"an attribute must be a number, a string, a dtype or a list of them, not {type(value).__name__}")


cpdef key_of(value, int depth=0):
    """A hashable key that is equal only for values that make the same attribute."""
    cdef double number
    cdef int64_t bits = 0
    if type(value) is int or type(value) is str or value is None or isinstance(value, Expr):
        return value
    if type(value) is float:
        number = value
        memcpy(&bits, &number, sizeof(bits))
        return float, bits
    if type(value) is bool or isinstance(value, DType):
        return type(value), value
    if isinstance(value, (list, tuple)):
        if depth >= MAX_NESTING:
            raise DTypeError(f"an attribute's lists may nest at most {MAX_NESTING} deep")
        return tuple([key_of(item, depth + 1) for item in value])
    return key_of(frozen(value))


cdef frozenset symbols_in(value):
    if type(value) is tuple:
        return frozenset().union(*[symbols_in(item) for item in value])
    return symbols_of(value)


cpdef Attribute attribute(value):
    key = key_of(value)
    cdef Attribute result = table.find(key)
    if result is not None:
        return result
    result = Attribute.__new__(Attribute)
    result.value = frozen(value)
    result.symbols = symbols_in(result.value)
    return table.add(key, result)


def substitute_in(value, dict mapping):
    """An attribute's value with its symbols replaced."""
    if type(value) is tuple:
        return tuple([substitute_in(item, mapping) for item in value])
    return substitute(value, mapping)
