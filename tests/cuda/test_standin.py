"""The stand-in runs right kernels rightly, and catches planted faults."""

import ctypes
import functools
import gc
import os
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pycuda.driver as cuda
import pytest
from cuda.bindings import driver
from cuda.pathfinder import find_nvidia_header_directory

import standin
from newir_cinn.targets.cuda.nvrtc import compile_source

pytestmark = pytest.mark.standin

SCALE = """extern "C" __global__ void __launch_bounds__(64) k(const float* x, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * x[i];
}"""
ROW_SUMS = """template <int WARPS> __device__ float block_sum(float v) {
  __shared__ float partial[WARPS];
  for (int m = 16; m; m >>= 1) v += __shfl_xor_sync(0xffffffff, v, m);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();  /* written */
  v = 0;
  for (int w = 0; w < WARPS; w++) v += partial[w];
  __syncthreads();  /* read */
  return v;
}
extern "C" __global__ void k(const float* x, float* out, int n) {
  for (int row = 0; row < n / 64; row++) {
    float sum = block_sum<2>(x[row * 64 + threadIdx.x]);
    if (threadIdx.x == 0) out[row] = sum;
  }
}"""
X = np.arange(128, dtype="float32")


@functools.cache  # PyCUDA detaches a context that it no longer holds
def context_of(device):
    cuda.init()
    return cuda.Device(device).retain_primary_context()


@pytest.fixture(autouse=True)
def context():
    context = context_of(0)
    context.push()
    yield context
    context.pop()


@pytest.fixture
def stream(context):
    return cuda.Stream()


@functools.cache
def cubin(source, capability):
    return compile_source(source, capability, f"-I{find_nvidia_header_directory('cudart')}").cubin


def load(source):
    return cuda.module_from_buffer(cubin(source, (9, 0))).get_function("k")


def launch(kernel, x, out, n, stream, blocks=2, threads=64):
    kernel.prepare("PPi").prepared_async_call((blocks, 1), (threads, 1, 1), stream, x, out, n)


def run(source, x=X, size=128, dtype="float32", **grid):
    out, operand, kernel = cuda.mem_alloc(size * np.dtype(dtype).itemsize), cuda.to_device(x), load(source)
    launch(kernel, operand, out, size, None, **grid)
    return cuda.from_device(out, size, dtype)


def kernel_of(body, parameters="const float* x, float* out"):
    return f'extern "C" __global__ void k({parameters}, int n) {{ int i = threadIdx.x; {body} }}'


@pytest.mark.parametrize("order", standin.ORDERS)
def test_right_kernels_are_right_in_every_order(order):
    with standin.order(order):
        np.testing.assert_array_equal(run(SCALE, size=100), 2 * X[:100])
        np.testing.assert_array_equal(run(ROW_SUMS, blocks=1)[:2], X.reshape(2, 64).sum(1))


def test_blocks_and_threads_run_in_three_orders():
    ticket = kernel_of("out[atomicAdd(out + 128, 1) + 1] = blockIdx.x * 64 + i;", "const float* x, int* out")
    forward, shuffled, backward = sorted(run(ticket, size=129, dtype="int32")[:128].tolist() for _ in range(3))
    assert forward == sorted(shuffled) == backward[::-1] == list(range(128))
    assert shuffled not in (forward, backward)


LANES = np.arange(32)


@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("__shfl_down_sync(~0u, x[i], 3)", np.where(LANES < 29, LANES + 3, LANES)),
        ("__shfl_up_sync(~0u, x[i], 1, 8)", np.where(LANES % 8, LANES - 1, LANES)),
        ("__shfl_sync(~0u, (double)x[i], 2, 16)", LANES // 16 * 16 + 2),
        ("__shfl_xor_sync(i < 16 ? 0xffff : 0xffff0000, x[i], 1)", LANES ^ 1),
        ("__popc(__ballot_sync(~0u, i % 4 == 0))", np.full(32, 8)),
        ("tanhf(x[i]) + rsqrtf(x[i] + 1) + max(i, 7)", np.tanh(LANES) + (LANES + 1) ** -0.5 + np.maximum(LANES, 7)),
    ],
)
def test_intrinsics(expression, want):
    np.testing.assert_allclose(run(kernel_of(f"out[i] = {expression};"), size=32, blocks=1, threads=32), want, 1e-6)


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_narrowing_rounds_to_even(name, dtype):
    x = np.float32([1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 1e-7, 65519, -np.inf, 0.1])
    source = kernel_of(f'asm("cvt.rn.{name}.f32 %0, %1;" : "=h"(out[i]) : "f"(x[i]));', "float* x, unsigned short* out")
    np.testing.assert_array_equal(run(source, x, 8, "uint16", blocks=1, threads=8), x.astype(dtype).view("uint16"))


def test_the_half_types_round_a_double_once():
    body = "out[0] = __half(1 + 0x1p-11 + 0x1p-40); out[1] = __nv_bfloat16(1 + 0x1p-8 + 0x1p-40); out[2] = __half(n);"
    source = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" + kernel_of(body)
    assert run(source, size=3).tolist() == [1 + 2**-10, 1 + 2**-7, 3]


def test_fresh_memory_is_poisoned():
    assert np.isnan(run(SCALE, blocks=1)[64:]).all()
    unwritten = kernel_of("__shared__ float s[64]; if (n < 0) s[i] = 0; __syncthreads(); out[i] = s[63 - i];")
    assert np.isnan(run(unwritten)[:64]).all()


FAULTS = {
    "one past the end": (SCALE.replace("out[i]", "out[i + 1]"), "invalid write of 4 bytes"),
    "one before the start": (SCALE.replace("x[i]", "x[i - 1]"), "invalid read of 4 bytes"),
    "a load ahead of its guard": (kernel_of("float v = x[i + 65]; if (i < 63) out[i] = v;"), "invalid read"),
    "a vector past the end": (kernel_of("((float4*)out)[i] = ((const float4*)x)[i % 32];"), "invalid write"),
    "a misaligned vector": (kernel_of("float4 v = *(const float4*)(x + 1); out[i] = v.x + v.w;"), "misaligned"),
    "an atomic past the end": (kernel_of("atomicAdd((int*)out + n, 1);"), "invalid write"),
    "a shared array overrun": (ROW_SUMS.replace("block_sum<2>", "block_sum<1>"), "index out of bounds"),
    "a local array overrun": (kernel_of("float a[4] = {}; a[i] = 1; out[i] = a[n % 4];"), "index out of bounds"),
    "no barrier after writing": (ROW_SUMS.replace("__syncthreads();  /* written */", ""), "race"),
    "no barrier after reading": (ROW_SUMS.replace("__syncthreads();  /* read */", ""), "race"),
    "a divergent barrier": (kernel_of("if (i) __syncthreads();"), "divergent"),
    "a divergent shuffle": (kernel_of("if (i % 32) out[i] = __shfl_xor_sync(~0u, x[i], 1);"), "divergent"),
    "division by zero": (kernel_of("out[i] = n / i;"), "division by zero"),
}


@pytest.mark.parametrize("order", standin.ORDERS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, order):
    source, message = FAULTS[fault]
    with standin.order(order), standin.counting() as made, pytest.raises(cuda.Error, match=message):
        run(source)
    assert made.faults == 1


def test_a_warp_barrier_orders_only_its_warp():
    swap = "__shared__ float s[64]; s[i] = x[i]; __syncwarp(); out[i] = s[i ^ {}];"
    np.testing.assert_array_equal(run(kernel_of(swap.format(1)))[:64], np.arange(64) ^ 1)
    with pytest.raises(cuda.Error, match="race"):
        run(kernel_of(swap.format(32)))


def freed():
    return int(cuda.mem_alloc(512))


def on_the_other_device():
    other = context_of(1)
    other.push()
    address = driver.cuMemAlloc(512)[1]
    other.pop()
    return int(address)


@pytest.mark.parametrize("address", [freed, on_the_other_device, lambda: X.ctypes.data])
def test_a_kernel_cannot_read_foreign_memory(address, stream):
    kernel, out = load(SCALE), cuda.mem_alloc(512)
    launch(kernel, address(), out, 128, stream)
    with pytest.raises(cuda.Error, match="invalid read"):
        stream.synchronize()


def test_bad_calls_are_refused(stream):
    kernel, x = load(SCALE), cuda.to_device(X)
    with pytest.raises(cuda.Error, match="takes 20 bytes of arguments, and got 24"):
        kernel.prepare("PPq").prepared_call((1, 1), (64, 1, 1), x, x, 128)
    for grid in ({"blocks": 0}, {"threads": 65}):
        with pytest.raises(cuda.Error, match="empty or too large"):
            launch(kernel, x, x, 128, stream, **grid)
    with pytest.raises(cuda.Error, match="within one allocation"):
        cuda.memcpy_htod(int(x) + 4, X)
    with pytest.raises(cuda.Error, match="for sm_80"):
        cuda.module_from_buffer(cubin(SCALE, (8, 0)))


def test_work_runs_only_when_something_waits(stream):
    kernel, x, pinned = load(SCALE), cuda.mem_alloc(512), cuda.pagelocked_zeros(128, "float32")
    with standin.counting() as made:
        cuda.memcpy_htod_async(x, pinned, stream)
        launch(kernel, x, x, 128, stream)
        cuda.memcpy_dtoh_async(pinned, x, stream)
        done = cuda.Event().record(stream)
        pinned[:] = X  # a pinned buffer is read late
        assert not done.query()
    assert (made.launches, made.kernels_run, made.synchronizations, made.uploads, made.downloads) == (1, 0, 0, 1, 1)
    with standin.counting() as made:
        done.synchronize()
    assert (made.kernels_run, made.synchronizations) == (1, 1)
    np.testing.assert_array_equal(pinned, 2 * X)


def test_streams_are_ordered_only_by_events(stream):
    other, x, pinned = cuda.Stream(), cuda.to_device(X), cuda.pagelocked_empty(128, "float32")
    cuda.memset_d32_async(x, 0, 128, stream)
    cuda.memcpy_dtoh_async(pinned, x, other)
    other.synchronize()
    assert pinned.any()
    other.wait_for_event(cuda.Event().record(stream))
    cuda.memcpy_dtoh_async(pinned, x, other)
    other.synchronize()
    assert not pinned.any()


def begin_capture(stream):
    driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)


def test_a_graph_replays_what_was_captured(stream):
    kernel, x = load(SCALE), cuda.to_device(X)
    with standin.counting() as made:
        begin_capture(stream)
        launch(kernel, x, x, 128, stream)
        _, graph = driver.cuStreamEndCapture(stream.handle)
        _, executable = driver.cuGraphInstantiate(graph, 0)
        assert driver.cuGraphDestroy(graph) == (0,)
        for _ in range(3):
            driver.cuGraphLaunch(executable, stream.handle)
        np.testing.assert_array_equal(cuda.from_device_like(x, X), 8 * X)
    assert (made.launches, made.graph_launches, made.kernels_run) == (1, 3, 3)
    x.free()
    driver.cuGraphLaunch(executable, stream.handle)
    with pytest.raises(cuda.Error, match="invalid read"):
        stream.synchronize()


@pytest.mark.parametrize("forbidden", [lambda stream: stream.synchronize(), lambda stream: cuda.mem_alloc(4)])
def test_a_forbidden_call_ruins_a_capture(forbidden, stream):
    begin_capture(stream)
    with pytest.raises(cuda.Error, match="not permitted"):
        forbidden(stream)
    assert driver.cuStreamEndCapture(stream.handle)[0] == driver.CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED


def test_memory_runs_out():
    gc.collect()  # as PyCUDA does before it gives up
    free, total = cuda.mem_get_info()
    with standin.memory_limit(total - free + 1000):
        held = cuda.mem_alloc(600)
        with pytest.raises(cuda.MemoryError):
            cuda.mem_alloc(600)
        held.free()
        cuda.mem_alloc(600)


def test_a_new_thread_has_no_context():
    statuses = []
    thread = threading.Thread(target=lambda: statuses.append(driver.cuMemAlloc(4)[0]))
    thread.start()
    thread.join()
    assert statuses == [driver.CUresult.CUDA_ERROR_INVALID_CONTEXT]


def test_a_forked_child_has_no_driver():
    if not (child := os.fork()):
        os._exit(ctypes.CDLL("libcuda.so.1").cuInit(0))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == driver.CUresult.CUDA_ERROR_NOT_INITIALIZED


def python(code, **variables):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)


def test_devices_can_be_hidden():
    assert "no CUDA-capable device" in python("import pycuda.driver as d; d.init()", CUDA_VISIBLE_DEVICES="").stderr


def test_the_host_cannot_read_device_memory():
    code = "import ctypes, pycuda.autoprimaryctx, pycuda.driver as d; x = d.mem_alloc(4); ctypes.string_at(int(x), 4)"
    assert python(code).returncode == -11
