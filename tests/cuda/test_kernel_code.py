"""What the generated CUDA C and its machine code look like, at sizes too large to run."""

import re
from functools import partial

import numpy as np
import pytest

import newir
from cuda_plans import compile_ops, evaluate_sizes, run, target
from newir import _C_ops as ops
from newir_cinn import prim
from newir_cinn.compiler import compile_program, lower
from newir_cinn.fusion import GROUP
from newir_cinn.loops.printer import format_kernel
from newir_cinn.targets.cuda import nvrtc
from newir_cinn.targets.cuda.backend import write_kernel
from newir_cinn.targets.cuda.target import CudaTarget
from primitives import build
from support import compile_events, constant


def zeros(*shape, dtype="float32"):
    return np.broadcast_to(np.zeros((), dtype), shape)


def rms_norm(x, weight):
    return x * ops.rsqrt(ops.mean(x * x, [-1], keepdim=True) + 1e-6) * weight


def convolution(x, groups=1):
    weight = constant(128, 128 // groups, 3, 3)
    return ops.relu(ops.conv2d(x, weight, paddings=[1, 1], groups=groups, data_format="NHWC"))


ROWS = zeros(8192, 4096)
TUNED = {
    "elementwise": (lambda x, y: ops.gelu(x * y), [ROWS, ROWS], [0, 1]),
    "row_reduction softmax": (partial(ops.softmax, axis=1), [ROWS], [0, 1]),
    "row_reduction RMSNorm": (rms_norm, [zeros(8192, 4096, dtype="float16"), zeros(4096, dtype="float16")], []),
    "column_reduction": (lambda x: ops.sum(x, [0]), [zeros(512, 65536)], []),
    "depthwise_convolution": (partial(convolution, groups=128), [zeros(32, 56, 56, 128)], []),
    "tiled_matmul_128x128": (lambda x, y: ops.relu(x @ y), [ROWS, zeros(4096, 4096)], []),
    "tiled_convolution": (convolution, [zeros(32, 56, 56, 128)], [0, 1, 2]),
}


@pytest.mark.parametrize("capability", [(8, 0), (9, 0)], ids=str)
@pytest.mark.parametrize("name", TUNED)
def test_tuned_kernels_load_16_bytes_at_once_and_spill_nothing(name, capability):
    function, arrays, unknown = TUNED[name]
    (kernel,) = compile_ops(function, *arrays, unknown=unknown).kernels.values()
    assert kernel.name.startswith(name.split()[0])
    compiled = nvrtc.compile_source(kernel.source, capability, "--ptxas-options=-v")
    assert " 0 bytes stack frame, 0 bytes spill stores" in compiled.log
    assert re.search(r"ld\.global\.nc\.v4\.[fub]32", compiled.ptx)
    assert re.search(r"st\.global\.v4\.[fub]32", compiled.ptx)
    assert not re.search(r"\b(atom|red)\.", compiled.ptx)


def test_indices_are_wide_only_where_the_sizes_need_it():
    def source(rows):
        (kernel,) = compile_ops(lambda x: ops.exp(x), zeros(rows, 1 << 16)).kernels.values()
        return kernel.source

    assert "long long" not in source(1 << 15) and "LL" not in source(1 << 15)
    assert "4LL * vector" in source(1 << 16)
    assert "const long long vector" in source(1 << 18)


@pytest.mark.parametrize("unknown", [[], [0, 1]])
def test_indices_beyond_32_bits_are_right(unknown):
    """Positions in a tensor that is never stored."""

    def positions(x):
        rows, columns = x.dims
        every = prim.iota(size=rows * columns * 2**32)
        zero = prim.reshape(prim.slice(x, starts=(0, 0), sizes=(1, 1), steps=(1, 1)), shape=(1,))
        every = prim.add(every, prim.broadcast(zero, shape=every.dims))  # or the host would fold them as constants
        turned = prim.transpose(prim.reshape(every, shape=(columns * 2**16, rows * 2**16)), perm=(1, 0))
        return prim.add(x, prim.slice(turned, starts=(3, 5), sizes=x.dims, steps=(2**16, 2**16)))

    x = np.zeros((7, 9), np.int64)
    (got,) = run(compile_program(build(positions, [x], unknown), target()), [x], {})
    rows, columns = np.indices(x.shape)
    np.testing.assert_array_equal(got, (5 + columns * 2**16) * 7 * 2**16 + 3 + rows * 2**16)


@pytest.mark.parametrize(("side", "blocks"), [(64, 8), (4096, 1024)])
def test_a_call_launches_the_tile_that_suits_its_sizes(side, blocks):
    x = zeros(side, side)
    spec = compile_ops(ops.matmul, x, x, unknown=[0, 1]).spec
    assert evaluate_sizes(spec, [x.shape] * 2)[spec.steps[0].tasks] == blocks


def test_a_second_compilation_reads_the_cache():
    first = compile_ops(ops.tanh, zeros(3, 41))
    with newir.profile() as profile:
        second = compile_ops(ops.tanh, zeros(3, 41))
    assert not {"machine code", "loops and CUDA C"} & set(compile_events(profile))
    assert second.kernels == first.kernels


def test_loops_and_source_show_without_compiling():
    program = build(partial(prim.reduce, combine="add", axes=(1,)), [zeros(64, 512, dtype="float16")])
    lower(program, CudaTarget((9, 0)))
    (written,) = [write_kernel(op) for op in program.ops if op.name == GROUP]
    assert written.label == "reduce(tensor<64x512xf16>) -> tensor<64x1xf16> by row_reduction"
    assert "parallel for thread in range(256)" in format_kernel(written.loops)
    assert "add_threads(" in format_kernel(written.loops)
    assert "__shfl_xor_sync" in written.source and "floor_divide" not in written.source


def test_nvrtc_says_what_it_cannot_compile():
    with pytest.raises(newir.UnsupportedError, match=r"but this GPU has 3\.5"):
        nvrtc.cubin("", (3, 5))
    with pytest.raises(newir.Error, match="nonsense"):
        nvrtc.cubin("nonsense", (9, 0))
