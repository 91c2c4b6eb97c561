"""Matmuls through cuBLASLt: the real one on a GPU that has it, and else a model of its documented interface."""

import ctypes
from itertools import count
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pycuda.driver as cuda
import pytest

import newir
import standin
from cuda_plans import check, compile_ops, schedules
from newir import _C_ops as ops
from newir_cinn.targets.cuda import cublaslt
from newir_cinn.targets.cuda.cublaslt import LibraryMatmul
from newir_cinn.targets.cuda.target import cuda_target
from support import assert_close, random

DTYPES = {0: np.float32, 2: np.float16, 14: ml_dtypes.bfloat16}
ALL = [0, 1, 2, 3]


def plain(argument):
    return getattr(getattr(argument, "_obj", argument), "value", argument)


class Model:
    """Matrices are stored by column. Each function returns a status, and 0 is success."""

    def __init__(self):
        self.objects, self.numbers, self.algorithms = {}, count(1), 1

    def __getattr__(self, name):
        method = next(x for x in ("Create", "Destroy", "SetAttribute", "Heuristic", "Matmul") if name.endswith(x))
        return lambda *arguments: getattr(self, method.lower())(*arguments) or 0

    def create(self, made, *arguments):
        made._obj.value = next(self.numbers)
        self.objects[plain(made)] = SimpleNamespace(arguments=[*map(plain, arguments)], attributes={})

    def destroy(self, made):
        del self.objects[plain(made)]

    def setattribute(self, made, number, setting, size):
        assert plain(size) == ctypes.sizeof(setting._obj)
        self.objects[plain(made)].attributes[number] = plain(setting)

    def heuristic(self, *arguments):
        arguments[-1]._obj.value = self.algorithms

    def matrices(self, address, layout):
        described = self.objects[plain(layout)]
        code, rows, columns, leading = described.arguments
        batch, stride, dtype = described.attributes.get(5, 1), described.attributes.get(6, 0), np.dtype(DTYPES[code])
        data = np.empty(((batch - 1) * stride + (columns - 1) * leading + rows) * dtype.itemsize, np.uint8)
        cuda.memcpy_dtoh(data, plain(address))
        strides = np.array([stride, 1, leading]) * dtype.itemsize
        return data, np.ndarray((batch, rows, columns), dtype, data, strides=strides)

    def matmul(self, handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, *rest):
        transposes = self.objects[plain(operation)].attributes
        (_, a), (_, b), (data, result) = map(self.matrices, (a, b, d), (a_layout, b_layout, d_layout))
        a, b = (x.swapaxes(1, 2) if transposes[number] else x for x, number in ((a, 3), (b, 4)))
        assert plain(beta) == 0 and len(a) == len(b) == len(result)
        result[...] = plain(alpha) * (a.astype("float32") @ b.astype("float32"))
        cuda.memcpy_htod(plain(d), data)


def forget_the_library():
    for remembered in cublaslt._plan, cublaslt._handle, cublaslt.is_installed:
        remembered.cache_clear()


@pytest.fixture
def model(monkeypatch):
    forget_the_library()
    monkeypatch.setattr(cublaslt, "_library", lambda made=Model(): made)  # noqa: B008
    yield cublaslt._library()
    forget_the_library()


@pytest.fixture
def library(request):
    if standin.is_active() or not cublaslt.is_installed():
        request.getfixturevalue("model")


def halves(*shape):
    return random(*shape, dtype="float16")


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("transposes", [(False, False), (True, False), (False, True), (True, True)], ids=str)
@pytest.mark.parametrize("batches", [(3, 3), (3, 1), (1, 3)], ids=str)
def test_transposes_and_batches_cost_no_kernel(transposes, batches):
    for rows, depth, columns in (16, 24, 8), (5, 7, 9), (5, 0, 9), (0, 7, 9):
        x = halves(batches[0], *(rows, depth)[:: -1 if transposes[0] else 1])
        y = halves(batches[1], *(depth, columns)[:: -1 if transposes[1] else 1])
        assert check(lambda x, y: ops.matmul(x, y, *transposes), x, y, unknown=ALL, has_cublaslt=True) == ["cuBLASLt"]


@pytest.mark.usefixtures("library")
def test_a_batch_without_one_stride_is_copied_first():
    x, y = (random(*shape).astype(ml_dtypes.bfloat16) for shape in [(2, 3, 5, 7), (2, 1, 7, 4)])
    used = check(lambda x, y: ops.relu(x @ y), x, y, unknown=[2], has_cublaslt=True)
    assert used == ["elementwise", "cuBLASLt", "elementwise"]


@pytest.mark.usefixtures("library")
def test_float32_goes_there_only_with_tf32():
    x = random(256, 256)
    assert check(ops.matmul, x, x, has_cublaslt=True, allows_tf32=True, tolerance=2e-3) == ["cuBLASLt with TF32"]
    assert schedules(compile_ops(ops.matmul, x, x, has_cublaslt=True))[0].startswith("tiled_matmul")


def test_a_small_product_keeps_its_epilogue():
    (used,) = schedules(compile_ops(lambda x: ops.relu(x @ x), halves(32, 32), has_cublaslt=True))
    assert used.startswith("tiled_matmul")


def test_the_flags_choose_the_target(model):
    before = newir.get_flags(["FLAGS_use_cublaslt", "FLAGS_cublas_allow_tf32"])
    try:
        newir.set_flags({"FLAGS_use_cublaslt": True})
        assert cuda_target((9, 0)).has_cublaslt and not cuda_target((9, 0)).allows_tf32
        newir.set_flags({"FLAGS_cublas_allow_tf32": True})
        assert cuda_target((9, 0)).allows_tf32
        newir.set_flags({"FLAGS_use_cublaslt": False})
        assert not cuda_target((9, 0)).has_cublaslt
    finally:
        newir.set_flags(before)


@pytest.mark.standin
def test_a_capture_makes_no_handle_and_asks_for_no_algorithm(model):
    """The library may allocate for those. A graph is captured in another stream than the first call ran in."""
    model.matmul, call = lambda *arguments: 0, LibraryMatmul("float16", False, False)
    gpu = newir.ones([1], device="gpu")._device
    gpu.activate()
    call(gpu.stream.handle, [0] * 4, [1, 8, 8, 8, 0, 0])
    made = set(model.objects)
    call(gpu.capture_stream.handle, [0] * 4, [1, 8, 8, 8, 0, 0])
    assert set(model.objects) == made


@pytest.mark.usefixtures("library")
def test_an_eager_product_and_its_gradients_go_there():
    before = newir.get_flags("FLAGS_use_cublaslt")
    newir.set_flags({"FLAGS_use_cublaslt": True})
    try:
        arrays = halves(40, 24), halves(24, 16)
        x, y = (newir.to_tensor(array, place="gpu", stop_gradient=False) for array in arrays)
        with newir.profile() as profile:
            (product := x @ y).backward()
    finally:
        newir.set_flags(before)
    assert sum(event.name.endswith("by cuBLASLt") for event in profile.events) == 3
    assert_close(product, arrays[0] @ arrays[1])
    assert_close(x.grad, np.ones((40, 16), "float16") @ arrays[1].T)


def test_a_refusal_names_the_way_out(model):
    model.algorithms = 0
    with pytest.raises(newir.UnsupportedError, match=r"no kernel for 1 products of 2x3 and 3x4.*FLAGS_use_cublaslt"):
        check(ops.matmul, halves(2, 3), halves(3, 4), unknown=ALL, has_cublaslt=True)
