"""These tests need a CUDA driver: `make test-cuda` gives them a GPU or the stand-in."""

import functools

import pytest

import newir
import standin
from newir_cinn.targets.cuda import nvrtc

CAPABILITIES = {(8, 0), (9, 0)}
HASTY = "--Ofast-compile=max", "--minimal"  # a third of the time, for machine code that will never run


def pytest_runtest_setup(item):
    if item.get_closest_marker("standin") and not standin.is_active():
        pytest.skip("it asks the stand-in for what a real driver does not tell")


@pytest.fixture(autouse=True, scope="session")
def every_kernel_compiles_for_each_architecture(private_cache):
    cubin = nvrtc.cubin

    @functools.cache
    def check(source, capability):
        nvrtc.compile_source(source, capability, *(x for x in HASTY if x not in nvrtc._OPTIONS))

    def for_all(source, capability):
        for other in CAPABILITIES - {capability}:
            check(source, other)
        return cubin(source, capability)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nvrtc, "cubin", for_all)
        yield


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
