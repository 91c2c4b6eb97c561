"""The base that eager tensors and IR values share, so that both have the same methods and operators."""

from types import MethodType

# Filled by the framework as it defines its ops.
METHODS = {}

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

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return MethodType(METHODS[name], self)

    def __dir__(self):
        return [*dir(type(self)), *METHODS]

    def __add__(self, other):
        return METHODS["add"](self, other)

    def __radd__(self, other):
        return METHODS["add"](other, self)

    def __sub__(self, other):
        return METHODS["subtract"](self, other)

    def __rsub__(self, other):
        return METHODS["subtract"](other, self)

    def __mul__(self, other):
        return METHODS["multiply"](self, other)

    def __rmul__(self, other):
        return METHODS["multiply"](other, self)

    def __truediv__(self, other):
        return METHODS["divide"](self, other)

    def __rtruediv__(self, other):
        return METHODS["divide"](other, self)

    def __matmul__(self, other):
        return METHODS["matmul"](self, other)

    def __rmatmul__(self, other):
        return METHODS["matmul"](other, self)

    def __richcmp__(self, other, int relation):
        if other is None or isinstance(other, str):
            return NotImplemented
        return METHODS[COMPARISONS[relation]](self, other)

    def __hash__(self):
        return <Py_ssize_t><void*>self >> 4

    def __neg__(self):
        return METHODS["neg"](self)

    def __abs__(self):
        return METHODS["abs"](self)
