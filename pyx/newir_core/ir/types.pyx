"""Element types and tensor types. Both are interned."""

cimport cython

from newir_core.ir.dims cimport Expr, substitute, symbols_of
from newir_core.ir.interning cimport InternTable

import ml_dtypes
import numpy as np

from newir_core.utils.errors import DTypeError, ShapeError

cdef InternTable table = InternTable()
cdef dict by_spelling = {}
cdef int MAX_RANK = 64  # as in NumPy
DTYPES_BY_SHORT_NAME = {}


@cython.final
cdef class DType:
    """An element type. It equals its name, and NumPy accepts it wherever it wants a dtype."""

    def __cinit__(self, str name, str short_name):
        self.name, self.short_name, self.dtype = name, short_name, np.dtype(name)
        self.kind = "f" if hasattr(ml_dtypes, name) else self.dtype.kind
        self.itemsize = self.dtype.itemsize

    def __eq__(self, other):
        if isinstance(other, DType) or other is None:
            return self is other
        return self.name == other or (isinstance(other, (np.dtype, type)) and self.dtype == other)

    def __hash__(self):
        return hash(self.name)

    def __reduce__(self):
        return as_dtype, (self.name,)

    def __repr__(self):
        return f"newir.{self.name}"


cdef DType define(str name, str short_name):
    cdef DType dtype = DType(name, short_name)
    by_spelling[name] = by_spelling[dtype.dtype] = DTYPES_BY_SHORT_NAME[short_name] = dtype
    return dtype


bool_ = define("bool", "bool")
uint8 = define("uint8", "u8")
uint16 = define("uint16", "u16")
uint32 = define("uint32", "u32")
uint64 = define("uint64", "u64")
int8 = define("int8", "i8")
int16 = define("int16", "i16")
int32 = define("int32", "i32")
int64 = define("int64", "i64")
float8_e4m3fn = define("float8_e4m3fn", "f8e4m3fn")
float8_e5m2 = define("float8_e5m2", "f8e5m2")
float16 = define("float16", "f16")
bfloat16 = define("bfloat16", "bf16")
float32 = define("float32", "f32")
float64 = define("float64", "f64")
complex64 = define("complex64", "c64")
complex128 = define("complex128", "c128")
by_spelling.update(half=float16, float=float32, double=float64, int=int32, long=int64)


cpdef DType as_dtype(spelling):
    """The DType for a DType, a name, or a NumPy dtype or scalar type."""
    if isinstance(spelling, DType):
        return spelling
    if isinstance(spelling, (str, np.dtype)) and spelling in by_spelling:
        return by_spelling[spelling]
    name = np.dtype(spelling).name if isinstance(spelling, (np.dtype, type)) else spelling
    if not isinstance(name, str) or name not in by_spelling:
        known = ", ".join([dtype.name for dtype in DTYPES_BY_SHORT_NAME.values()])
        raise DTypeError(f"the dtype must be one of {known}, not {name!r}")
    return by_spelling[name]


@cython.final
@cython.auto_pickle(False)
cdef class TensorType:
    """A dtype and a size, known or symbolic, for each dimension. Make one with `tensor_type`."""

    def __init__(self):
        raise TypeError("use tensor_type() to make a TensorType")

    @property
    def ndim(self):
        return len(self.dims)

    @property
    def shape(self):
        """The sizes as Paddle gives them, with -1 for those that are unknown."""
        return [-1 if isinstance(dim, Expr) else dim for dim in self.dims]

    def with_dims(self, dims):
        return tensor_type(dims, self.dtype)

    def substitute(self, dict mapping):
        return tensor_type([substitute(dim, mapping) for dim in self.dims], self.dtype) if self.symbols else self

    def format(self, format_unknown):
        sizes = [format_unknown(dim) if isinstance(dim, Expr) else str(dim) for dim in self.dims]
        return f"tensor<{'x'.join([*sizes, self.dtype.short_name])}>"

    def __repr__(self):
        return self.format(lambda dim: "?")


cpdef TensorType tensor_type(dims, DType dtype):
    key = (tuple(dims), dtype.name)
    for dim in key[0]:
        if not (isinstance(dim, Expr) or (type(dim) is int and dim >= 0)):
            raise ShapeError(f"a size must be a whole number and not negative, but the shape is {list(key[0])}")
    if len(key[0]) > MAX_RANK:
        raise ShapeError(f"a tensor can have at most {MAX_RANK} dimensions, not {len(key[0])}")
    cdef TensorType result = table.find(key)
    if result is not None:
        return result
    result = TensorType.__new__(TensorType)
    result.dims, result.dtype = key[0], dtype
    result.symbols = frozenset().union(*[symbols_of(dim) for dim in result.dims])
    return table.add(key, result)
