from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from newir_core.ir.dims import Expr

class DType:
    name: str
    short_name: str
    kind: str
    itemsize: int
    dtype: np.dtype[Any]

bool_: DType
uint8: DType
uint16: DType
uint32: DType
uint64: DType
int8: DType
int16: DType
int32: DType
int64: DType
float8_e4m3fn: DType
float8_e5m2: DType
float16: DType
bfloat16: DType
float32: DType
complex64: DType
complex128: DType
float64: DType
DTYPES_BY_SHORT_NAME: dict[str, DType]

class TensorType:
    dims: tuple[int | Expr, ...]
    dtype: DType
    symbols: frozenset[Expr]
    ndim: int
    shape: list[int]
    def with_dims(self, dims: Iterable[int | Expr]) -> TensorType: ...
    def substitute(self, mapping: dict[Expr, Any]) -> TensorType: ...
    def format(self, format_unknown: Callable[[Expr], str]) -> str: ...

def as_dtype(spelling: object) -> DType: ...
def tensor_type(dims: Iterable[int | Expr], dtype: DType) -> TensorType: ...
