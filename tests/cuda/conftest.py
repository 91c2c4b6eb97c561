"""These tests need a CUDA driver: `make test-cuda` gives them a GPU or the stand-in."""

import pytest

import newir
import standin
from newir_cinn.targets.cuda import nvrtc
from standin.twins import HASTY


def pytest_runtest_setup(item):
    if item.get_closest_marker("standin") and not standin.is_active():
        pytest.skip("it asks the stand-in for what a real driver does not tell")


@pytest.fixture
def many_kernels(monkeypatch):
    if standin.is_active():
        monkeypatch.setattr(nvrtc, "_OPTIONS", (*nvrtc._OPTIONS, *HASTY))


@pytest.fixture(autouse=True)
def back_on_the_cpu():
    yield
    newir.set_device("cpu")


@pytest.fixture
def exact_allocations():
    """A pool's spare bytes would hide an overrun. On the stand-in no kernel may fault, even one that nobody awaits."""
    before = newir.get_flags("FLAGS_use_system_allocator")
    newir.set_flags({"FLAGS_use_system_allocator": True})
    faults = standin.is_active() and standin.counts().faults
    yield
    newir.set_flags(before)
    newir.device.cuda.synchronize()
    assert not standin.is_active() or standin.counts().faults == faults
