"""`newir doctor` and `newir cache`."""

import os
import platform
import shutil
import sys
from collections.abc import Callable
from importlib import metadata

import click
import numpy as np

from newir.cli.mistakes import one_line
from newir.device import CUDAPlace, cuda
from newir.tensor.conversion import to_tensor
from newir_cinn.cache import MAX_BYTES, cache_directory, entries_directory
from newir_cinn.targets.cpu.target import find_target
from newir_core.runtime.pool import thread_count
from newir_core.utils.errors import DeviceError, Error, enforce

_PACKAGES = "newir", "numpy", "scipy", "llvmlite", "protobuf", "ipywidgets", "anywidget", "pycuda", "onnx", "mpi4py"


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _check_kernel(device: str) -> str:
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    tensor = to_tensor(x, place=device)
    enforce((np.asarray((tensor @ tensor.T).numpy()) == x @ x.T).all(), DeviceError, "a test kernel's answer is wrong")
    return "a test kernel ran"


def _cpu() -> str:
    target = find_target()
    vectors = f"{8 * target.machine.vector_bytes}-bit vectors"
    return f"{target.cpu}, target {target.name}, {vectors}, threads {thread_count()}; {_check_kernel('cpu')}"


def _gpus() -> str:
    try:
        CUDAPlace(0)
    except DeviceError as error:
        return f"not available: {one_line(error)}"
    found = map(cuda.get_device_properties, range(cuda.device_count()))
    names = [f"{x.name} (capability {x.major}.{x.minor}, {x.total_memory / 2**30:.0f} GiB)" for x in found]
    return f"{', '.join(names)}; {_check_kernel('gpu')}"


def _cache_size() -> str:
    sizes = [entry.stat().st_size for entry in entries_directory().glob("*/*")]
    return f"{len(sizes):,} entries, {sum(sizes) / 2**20:.1f} MiB"


def _cache() -> str:
    folder = cache_directory().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    warning = "" if is_writable else "; it cannot be written, so each process compiles anew"
    return f"{folder}: {_cache_size()} of at most {MAX_BYTES >> 20}{warning}"


@click.command(short_help="Report versions, and the state of the CPU, CUDA and the cache.")
def doctor() -> None:
    """Report versions and the state of the CPU, CUDA and the cache. It fails if a device cannot run a test kernel."""
    click.echo(f"{'Python':12}{platform.python_version()} at {sys.executable}, on {platform.platform()}")
    for package in _PACKAGES:
        click.echo(f"{package:12}{_version(package)}")
    checks: dict[str, Callable[[], str]] = {"CPU": _cpu, "CUDA": _gpus, "cache": _cache}
    faults = []
    for title, check in checks.items():
        try:
            state = check()
        except Error as error:
            faults.append(f"{title}: {one_line(error)}")
            state = "faulty"
        click.echo(f"{title:12}{state}")
    if faults:
        raise click.ClickException("; ".join(faults))


@click.group(invoke_without_command=True, short_help="Show the cache's size, or clear it.")
@click.pass_context
def cache(context: click.Context) -> None:
    """Show where compiled code is kept, and how much. NEWIR_CACHE_DIR moves it."""
    if context.invoked_subcommand is None:
        click.echo(_cache())


@cache.command()
def clear() -> None:
    """Remove the compiled code, and nothing else in that folder."""
    size = _cache_size()
    for folder in entries_directory().glob("[0-9a-f][0-9a-f]"):
        shutil.rmtree(folder)
    click.echo(f"{cache_directory()}: removed {size}")
