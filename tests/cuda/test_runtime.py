"""Tensors on a GPU: moving them, their memory, and when the host waits."""

import copy
import gc
import pickle
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import newir
import standin
from newir import nn
from newir.device import cuda
from support import assert_close, random


def on_gpu(*shape, **options):
    return newir.to_tensor(random(*shape, **options), place="gpu")


def python(source):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_every_way_to_name_the_gpu():
    x, place = newir.ones([2]), newir.CUDAPlace(0)
    made = [x.cuda(), x.to("cuda:0"), x.to(place), newir.ones([2], device="gpu"), newir.ones_like(x.cuda())]
    assert (newir.set_device("gpu"), newir.get_device()) == (place, "gpu:0")
    made += [newir.ones([2]), newir.to_tensor([1.0, 1.0]), copy.deepcopy(made[0]), x.to(made[0])]
    assert [(y.place, y.tolist()) for y in made] == [(place, [1, 1])] * len(made)
    assert [y.place for y in (x + 1, made[0].cpu(), newir.zeros_like(x))] == [newir.CPUPlace()] * 3
    assert "place=Place(gpu:0)" in repr(made[0])
    assert pickle.loads(pickle.dumps(made[0])).tolist() == [1, 1]
    with pytest.raises(newir.DeviceError, match="no GPU 99"):
        newir.set_device("gpu:99")


def test_two_devices_in_one_op_are_refused():
    for call in (lambda x, y: x + y, newir.jit.to_static(lambda x, y: x + y)):
        with pytest.raises(newir.DeviceError, match=r"on gpu:0 and .* on cpu; move one"):
            call(on_gpu(2), newir.ones([2]))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "complex128"])
def test_views_read_and_write_through(dtype):
    want = np.arange(24).reshape(2, 3, 4).astype(dtype)
    x = newir.to_tensor(want, place="gpu")
    kept = x.clone()
    for target in (x, want):
        target[:, 1:, ::-2] = 7
        target[1, :, 1:] = target[1, :, :-1]
    assert_close(x, want)
    assert_close(x.transpose([2, 0, 1])[1:], want.transpose(2, 0, 1)[1:])
    assert_close(x.reshape([-1])[1:6] + 1, want.ravel()[1:6] + 1)
    assert_close(kept, np.arange(24).reshape(2, 3, 4).astype(dtype))


def test_gradients_cross_devices():
    x = newir.to_tensor(random(3), stop_gradient=False)
    (x.cuda() ** 2).cpu().sum().backward()
    assert x.grad.place == newir.CPUPlace()
    assert_close(x.grad, 2 * random(3))


def test_a_layer_that_was_moved_trains_there_with_the_cpus_draws():
    def run(device):
        newir.seed(0)
        net = nn.Sequential(nn.Linear(3, 4), nn.Dropout(0.5)).to(device)
        lstm, x = nn.LSTM(4, 2).to(device), newir.to_tensor(random(2, 2, 3), place=device)
        optimizer = newir.optimizer.Adam(0.1, parameters=net.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1))
        for _ in range(2):
            lstm(net(x))[0][[0, 1]].sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        assert net[0].weight.place == x.place == net[0].weight.grad.place
        return net[0].weight

    assert_close(run("gpu"), run("cpu"), 1e-4)


def test_branches_and_loops_stay_on_the_gpu():
    def f(x):
        (y,) = newir.static.nn.while_loop(lambda y: y.sum() < 20, lambda y: y * 2, [x])
        return newir.static.nn.cond(y[0] > 0, lambda: y + 1, lambda: -y)

    x = newir.to_tensor([1.0, 2.0], place="gpu", stop_gradient=False)
    y = newir.jit.to_static(f)(x)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist(), y.place) == ([9, 17], [8, 8], x.place)


def test_a_size_from_data_broadcasts_when_it_is_one():
    scaled = newir.jit.to_static(lambda keep, x: x[keep] * x)
    x, rows = on_gpu(3, 4), random(3, 4)
    for keep in [False, True, False], [True] * 3:
        found = scaled(newir.to_tensor(keep, place="gpu"), x)
        assert found.place == x.place
        assert_close(found.numpy(), rows[keep] * rows)


def test_the_profile_shows_kernels_and_the_copies_around_a_host_step():
    x = on_gpu(5)
    with newir.profile() as profile:
        found = newir.nonzero(x > 0)
    steps = [event.category for event in profile.events if event.category in ("kernel", "copy", "host")]
    assert steps[-3:] == ["copy", "host", "copy"]
    assert "kernel" in steps
    assert "copying 1 to the host, 1 back" in str(profile)
    assert_close(found, np.argwhere(random(5) > 0))


def test_an_index_out_of_range_raises_when_the_host_next_waits():
    table = on_gpu(3, 2)
    rows = nn.functional.embedding(newir.to_tensor([1, 3], place="gpu"), table)
    with pytest.raises(newir.OutOfRangeError, match="out of range"):
        rows.numpy()
    assert_close(table[[2]], random(3, 2)[[2]])


@pytest.mark.standin
def test_a_training_step_never_waits_and_replays_as_a_graph():
    newir.set_device("gpu")
    net = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.1), nn.Linear(4, 3))
    rate = newir.optimizer.lr.ExponentialDecay(0.1, 0.9)
    optimizer = newir.optimizer.Momentum(rate, parameters=net.parameters())

    def step(x, y):
        nn.functional.cross_entropy(net(x), y).backward()
        optimizer.step()
        optimizer.clear_grad()

    for call in (step, newir.jit.to_static(step)):
        for _ in range(2):
            with standin.counting() as made:
                for _ in range(10):
                    call(newir.to_tensor(random(2, 4)), newir.to_tensor([0, 2]))
                    rate.step()
        assert (made.synchronizations, made.downloads, made.pageable_copies) == (0, 0, 0)
        cuda.synchronize()
    assert (made.graph_launches, made.launches) == (10, 0)


def test_memory_is_counted_reused_and_given_back():
    gc.collect()
    cuda.empty_cache()
    before, reserved = cuda.memory_allocated(), cuda.memory_reserved()
    cuda.reset_max_memory_allocated()
    for _ in range(3):
        x = newir.to_tensor(np.zeros(1 << 20, "uint8"), place="gpu")
        assert cuda.memory_allocated() - before == cuda.memory_reserved() - reserved == 1 << 20
        del x
    assert (cuda.memory_allocated(), cuda.max_memory_allocated()) == (before, before + (1 << 20))
    cuda.empty_cache()
    assert cuda.memory_reserved() == reserved


@pytest.mark.standin
def test_out_of_memory_frees_the_cache_and_then_raises_and_the_process_goes_on():
    def megabytes(count):
        return newir.to_tensor(np.ones(count << 20, "uint8"), place="gpu")

    cuda.empty_cache()
    with standin.memory_limit(cuda.memory_reserved() + (10 << 20)):
        megabytes(6)
        held = megabytes(8)
        with pytest.raises(MemoryError, match=r"no room for 4.0 MiB: tensors hold"):
            megabytes(4)
        assert held[:2].tolist() == megabytes(1)[:2].tolist() == [1, 1]


def test_a_large_transfer_arrives_whole():
    array = np.arange(5_000_001, dtype="int64")
    assert np.array_equal(newir.to_tensor(array, place="gpu").numpy(), array)


def test_another_library_can_read_and_write_a_tensor():
    import pycuda.driver

    x = on_gpu(2, 3)
    twin, interface = x.clone(), x.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"], interface["strides"]) == ((2, 3), "<f4", None)
    assert x.T.__cuda_array_interface__["strides"] == (4, 12)
    pycuda.driver.memcpy_htod(interface["data"][0], np.zeros(6, "float32"))
    assert not x.numpy().any()
    assert_close(twin, random(2, 3))
    assert not hasattr(x.cpu(), "__cuda_array_interface__")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_dlpack_shares_a_gpus_memory(dtype):
    x = on_gpu(2, 3).astype(dtype)
    y = newir.from_dlpack(newir.to_dlpack(x.T))
    assert (y.place, y.data_ptr(), x.__dlpack_device__()) == (x.place, x.data_ptr(), (2, 0))
    y[2, 1] = 7
    assert (x[1, 2].item(), (y + 0).tolist()) == (7, x.T.tolist())
    assert np.from_dlpack(x.float(), device="cpu").tolist() == np.asarray(x).tolist() == x.tolist()


def test_wide_unsigned_integers_and_float8_work_on_a_gpu():
    x = newir.to_tensor([[1.0, 500.0]], place="gpu")
    assert (x.astype("uint32") + 1).T.tolist() == [[2], [501]]
    assert x.astype("float8_e4m3fn").astype("float32").tolist() == [[1, 448]]


def test_a_reader_in_the_default_stream_need_not_wait():
    """PyTorch does not look at the interface's stream."""
    import pycuda.driver

    y, seen = on_gpu(2, 3) + 1, np.empty((2, 3), "float32")
    pycuda.driver.memcpy_dtoh(seen, y.__cuda_array_interface__["data"][0])
    assert_close(seen, random(2, 3) + 1)


def test_a_second_gpu_has_its_own_kernels_and_memory():
    if cuda.device_count() < 2:
        pytest.skip("it needs two GPUs")
    first = on_gpu(2, 3)
    second = first.cuda(1)
    results = [newir.jit.to_static(newir.tanh)(x + 1) for x in (first, second)]
    assert [y.place for y in results] == [newir.CUDAPlace(0), newir.CUDAPlace(1)]
    assert_close(results[1], np.tanh(random(2, 3) + 1))
    with pytest.raises(newir.DeviceError, match=r"on gpu:0 and .* on gpu:1"):
        first + second


def test_threads_share_one_compiled_function():
    f = newir.jit.to_static(lambda x: nn.functional.softmax(x @ x.T, 0) @ x)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda seed: f(on_gpu(3, 4, seed=seed)).numpy(), range(24)))
    for seed, got in enumerate(results):
        assert_close(got, f(newir.to_tensor(random(3, 4, seed=seed))))


def test_threads_workers_and_exit_do_not_abort():
    result = python("""
        import threading, numpy as np, newir
        kept = []
        thread = threading.Thread(target=lambda: kept.append(newir.ones([2], device="gpu") + 1))
        thread.start(), thread.join()
        newir.set_device("gpu")

        class Numbers(newir.io.Dataset):
            __len__ = lambda self: 4
            __getitem__ = lambda self, n: newir.to_tensor([float(n)])

        batches = list(newir.io.DataLoader(Numbers(), batch_size=2, num_workers=1))
        print(kept[0].tolist(), batches[1].place, batches[1].tolist())
        try:
            list(newir.io.DataLoader(newir.io.TensorDataset(kept), num_workers=1))
        except Exception as error:
            print("forked" in str(error))
        pending = kept[0] * 3
    """)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "[2.0, 2.0] Place(gpu:0) [[2.0], [3.0]]\nTrue\n"


def test_a_daemon_thread_may_be_at_work_when_the_process_ends():
    result = python("""
        import threading, numpy as np, newir
        is_busy, array = threading.Event(), np.ones(1 << 20)

        def work():
            while True:
                newir.to_tensor(array, place="gpu").numpy()
                newir.device.cuda.empty_cache()
                is_busy.set()

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        is_busy.wait()
    """)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_child_says_why_it_has_no_gpu_though_its_parent_only_counted_them():
    result = python("""
        import os, newir
        assert newir.device.cuda.device_count()
        if not os.fork():
            print(newir.device.cuda.device_count())
            newir.CUDAPlace(0)
        os.wait()
    """)
    assert (result.stdout, "DeviceError: a forked process" in result.stderr) == ("0\n", True)


def test_the_example_in_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs/gpu.md").read_text()
    result = python("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    assert (result.stderr, "device to host" in result.stdout) == ("", True)


def test_importing_newir_leaves_cuda_alone():
    result = python(
        "import sys, newir; newir.ones([1]) + 1; print([x for x in ('pycuda', 'cuda') if x in sys.modules])"
    )
    assert result.stdout == "[]\n"


@pytest.mark.parametrize(
    ("preparation", "message"),
    [
        ("sys.modules['pycuda'] = None", "pip install"),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = ''", "no usable device"),
        ("import pycuda.driver as d; d.get_driver_version = lambda: 12020", "this one is for CUDA 12.2"),
    ],
)
def test_what_is_missing_is_named(preparation, message):
    result = python(
        f"import os, sys, newir; {preparation}; print(newir.device.cuda.device_count()); newir.CUDAPlace(0)"
    )
    assert (result.stdout, message in result.stderr) == ("0\n", True)
