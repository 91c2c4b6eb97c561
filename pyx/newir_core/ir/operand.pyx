"""The base that eager tensors and IR values share, so that both have the same methods and operators."""

from cpython.object cimport PyTypeObject

cdef extern from "Python.h":
    unsigned long Py_TPFLAGS_IMMUTABLETYPE

# What the operators call. The framework fills it as it defines its ops.
METHODS = {}
cdef dict methods = METHODS

# In the order of Python's codes for the six relations.
cdef tuple COMPARISONS = ("less_than", "less_equal", "equal", "not_equal", "greater_than", "greater_equal")


cdef class Operand:
    """Subclasses provide `type`. `==` compares elements, so find one in a set or a dictionary, not in a list."""

    __array_ufunc__ = None  # makes NumPy leave `array + operand` to us

    @property
    def dtype(self):
        return self.type.dtype

    @property
    def shape(self):
        """The sizes, with -1 for those that are unknown."""
        return self.type.shape

    @property
    def dims(self):
        """The sizes, with symbolic expressions for those that are unknown."""
        return self.type.dims

    @property
    def ndim(self):
        return self.type.ndim

    def __add__(self, other):
        return methods["add"](self, other)

    def __radd__(self, other):
        return methods["add"](other, self)

    def __sub__(self, other):
        return methods["subtract"](self, other)

    def __rsub__(self, other):
        return methods["subtract"](other, self)

    def __mul__(self, other):
        return methods["multiply"](self, other)

    def __rmul__(self, other):
        return methods["multiply"](other, self)

    def __truediv__(self, other):
        return methods["divide"](self, other)

    def __rtruediv__(self, other):
        return methods["divide"](other, self)

    def __matmul__(self, other):
        return methods["matmul"](self, other)

    def __rmatmul__(self, other):
        return methods["matmul"](other, self)

    def __floordiv__(self, other):
        return methods["floor_divide"](self, other)

    def __rfloordiv__(self, other):
        return methods["floor_divide"](other, self)

    def __mod__(self, other):
        return methods["remainder"](self, other)

    def __rmod__(self, other):
        return methods["remainder"](other, self)

    def __pow__(self, other, _modulo):
        return methods["pow"](self, other)

    def __rpow__(self, other, _modulo):
        return methods["pow"](other, self)

    def __and__(self, other):
        return methods["bitwise_and"](self, other)

    def __rand__(self, other):
        return methods["bitwise_and"](other, self)

    def __or__(self, other):
        return methods["bitwise_or"](self, other)

    def __ror__(self, other):
        return methods["bitwise_or"](other, self)

    def __xor__(self, other):
        return methods["bitwise_xor"](self, other)

    def __rxor__(self, other):
        return methods["bitwise_xor"](other, self)

    def __lshift__(self, other):
        return methods["bitwise_left_shift"](self, other)

    def __rlshift__(self, other):
        return methods["bitwise_left_shift"](other, self)

    def __rshift__(self, other):
        return methods["bitwise_right_shift"](self, other)

    def __rrshift__(self, other):
        return methods["bitwise_right_shift"](other, self)

    def __richcmp__(self, other, int relation):
        if other is None or isinstance(other, str):
            return NotImplemented
        return methods[COMPARISONS[relation]](self, other)

    def __hash__(self):
        return <Py_ssize_t><void*>self >> 4

    def __neg__(self):
        return methods["neg"](self)

    def __pos__(self):
        return self

    def __abs__(self):
        return methods["abs"](self)

    def __invert__(self):
        return methods["bitwise_not"](self)

    def __getitem__(self, index):
        return methods["_get_item"](self, index)

    def __setitem__(self, index, value):
        methods["_set_item"](self, index, value)

    def __len__(self):
        return methods["_length"](self)

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))


def allow_new_methods(type cls):
    """The framework adds most methods, and Paddle's users add their own."""
    (<PyTypeObject*>cls).tp_flags &= ~Py_TPFLAGS_IMMUTABLETYPE


allow_new_methods(Operand)
