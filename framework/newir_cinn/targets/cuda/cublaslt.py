"""Matmuls on tensor cores, through NVIDIA's cuBLASLt. The numbers are those of its headers."""

import ctypes
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache, lru_cache
from math import gcd
from typing import Any, NamedTuple

from newir_core.ir import as_dtype
from newir_core.runtime.cuda.driver import bindings, checked
from newir_core.utils.errors import UnsupportedError

WORKSPACE_BYTES = 8 << 20

_DATA_TYPES = {"float32": 0, "float16": 2, "bfloat16": 14}
_COMPUTE_FLOAT32, _COMPUTE_TF32 = 68, 77
_TRANSPOSE_A, _TRANSPOSE_B = 3, 4
_BATCH_COUNT, _BATCH_STRIDE = 5, 6
_MOST_WORKSPACE, _REDUCTION_SCHEMES, _ALIGNMENT_OF_A = 1, 3, 5
# Partial sums stay in float32 and are added in one order. The other schemes round them, or add them in place.
_REDUCE_IN_WORKSPACE = 2
_HEURISTIC_WORDS = 12  # a cublasLtMatmulHeuristicResult_t, which starts with its algorithm
_BUFFER_ALIGNMENT = 16
_ONE, _ZERO = c_float(1), c_float(0)


@cache
def is_installed() -> bool:
    try:
        _library()
    except (ImportError, OSError, RuntimeError):
        return False
    return True


@cache
def _library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib("cublasLt").abs_path)


def _refusal(what: str) -> UnsupportedError:
    return UnsupportedError(f"cuBLASLt {what}; to use newir's own kernel, set the flag FLAGS_use_cublaslt to False")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), f"cublasLt{name}")(*arguments):
        raise _refusal(f"failed in cublasLt{name} with status {status}")


@cache
def _handle(context: int) -> c_void_p:
    """Making one allocates, which would ruin a capture. So a device's streams share it, and its first call makes it."""
    _call("Create", byref(handle := c_void_p()))
    return handle


class LibraryMatmul(NamedTuple):
    """Its buffers are x, y, a workspace and the result. For float32 it uses TF32.

    Its sizes are the batch, the rows, the columns, the depth, and the strides of x and y along the batch.
    """

    dtype: str
    transposes_x: bool
    transposes_y: bool

    def __str__(self) -> str:
        return "cuBLASLt with TF32" if self.dtype == "float32" else "cuBLASLt"

    def __call__(self, stream: int, addresses: Sequence[int], sizes: Sequence[int]) -> None:
        batch, rows, columns, depth, *_ = sizes
        if depth == 0:
            size = batch * rows * columns * as_dtype(self.dtype).itemsize
            checked(bindings().cuMemsetD8Async(addresses[-1], 0, size, stream))
            return
        context = int(checked(bindings().cuCtxGetCurrent()))
        plan, (x, y, workspace, result) = _plan(self, context, *sizes), map(c_void_p, addresses)
        _call(
            *("Matmul", plan.handle, plan.operation, byref(_ONE), y, plan.y, x, plan.x, byref(_ZERO)),
            *(result, plan.result, result, plan.result),
            *(plan.algorithm, workspace, c_size_t(WORKSPACE_BYTES), c_void_p(stream)),
        )


class _Plan:
    """The library stores by column, so it sees each matrix transposed. It is asked for y' @ x', which is (x @ y)'."""

    def __init__(self, matmul: LibraryMatmul, context: int, *sizes: int) -> None:
        batch, rows, columns, depth, x_stride, y_stride = sizes
        self.handle, self._owned = _handle(context), ExitStack()
        weakref.finalize(self, self._owned.close)
        compute = _COMPUTE_TF32 if matmul.dtype == "float32" else _COMPUTE_FLOAT32
        transposes = {_TRANSPOSE_A: c_int(matmul.transposes_y), _TRANSPOSE_B: c_int(matmul.transposes_x)}
        self.operation = self._create("MatmulDesc", transposes, compute, _DATA_TYPES["float32"])
        preferences = {_MOST_WORKSPACE: c_uint64(WORKSPACE_BYTES), _REDUCTION_SCHEMES: c_int(_REDUCE_IN_WORKSPACE)}
        layouts: list[c_void_p] = []
        written = (columns, rows, rows * columns)
        for height, width, stride in (
            (depth, columns, y_stride) if matmul.transposes_y else (columns, depth, y_stride),
            (rows, depth, x_stride) if matmul.transposes_x else (depth, rows, x_stride),
            *(written, written),
        ):
            alignment = gcd(_BUFFER_ALIGNMENT, height * as_dtype(matmul.dtype).itemsize)
            preferences[_ALIGNMENT_OF_A + len(layouts)] = c_int(alignment)
            batching = {_BATCH_COUNT: c_int(batch), _BATCH_STRIDE: c_int64(stride)} if batch > 1 else {}
            shape = c_uint64(height), c_uint64(width), c_int64(height)
            layouts.append(self._create("MatrixLayout", batching, _DATA_TYPES[matmul.dtype], *shape))
        self.y, self.x, self.result, _ = layouts
        self.algorithm, found = (c_uint64 * _HEURISTIC_WORDS)(), c_int()
        preference = self._create("MatmulPreference", preferences)
        _call(
            "MatmulAlgoGetHeuristic", self.handle, self.operation, *layouts, preference, 1, self.algorithm, byref(found)
        )
        if not found.value:
            raise _refusal(f"has no kernel for {batch} products of {rows}x{depth} and {depth}x{columns} {matmul.dtype}")

    def _create(self, kind: str, attributes: dict[int, Any], *arguments: object) -> c_void_p:
        _call(f"{kind}Create", byref(made := c_void_p()), *arguments)
        self._owned.callback(_call, f"{kind}Destroy", made)
        for number, setting in attributes.items():
            _call(f"{kind}SetAttribute", made, number, byref(setting), c_size_t(ctypes.sizeof(setting)))
        return made


_plan = lru_cache(maxsize=1024)(_Plan)
