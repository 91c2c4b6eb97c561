"""Compiles CUDA C to machine code. It needs no GPU and no driver."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache as once
from typing import Any, NamedTuple

from newir_cinn import cache
from newir_core.utils.errors import IRError, UnsupportedError, enforce
from newir_core.utils.profiler import span
from newir_core.utils.progress import tracked

# Left to itself it fuses some multiplies into adds, and a value that is computed twice could differ from itself.
_OPTIONS = "--std=c++17", "--fmad=false"
_FEW_KERNELS = 4


class Compilation(NamedTuple):
    cubin: bytes
    ptx: str
    log: str


@once
def _library() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        raise UnsupportedError(f"the GPU needs NVRTC; run: pip install 'newir[cuda]' ({error})") from error
    return nvrtc


@once
def _headers() -> str:
    from cuda.pathfinder import find_nvidia_header_directory

    folder = find_nvidia_header_directory("cudart")
    enforce(folder, UnsupportedError, "float16 and bfloat16 need CUDA's headers; run: pip install 'newir[cuda]'")
    return str(folder)


@once
def version() -> str:
    return ".".join(map(str, _library().nvrtcVersion()[1:]))


def compile_source(source: str, capability: tuple[int, int], *options: str) -> Compilation:
    """`cubin` without the cache, and with the PTX and the compiler's log."""
    nvrtc, architecture = _library(), 10 * capability[0] + capability[1]
    known = nvrtc.nvrtcGetSupportedArchs()[1]
    enforce(
        architecture in known,
        UnsupportedError,
        "NVRTC {} compiles for compute capabilities {} to {}, but this GPU has {}",
        *(version(), min(known) / 10, max(known) / 10, architecture / 10),
    )
    headers = [f"--include-path={_headers()}"] if "#include" in source else []
    options = (*_OPTIONS, *headers, *options)
    flags = [flag.encode() for flag in (f"--gpu-architecture=sm_{architecture}", *options)]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    try:
        (failure,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
        nvrtc.nvrtcGetProgramLog(program, written := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
        log = written.decode(errors="replace").rstrip("\0")
        enforce(not failure, IRError, "NVRTC refused a kernel: {}\n{}", log, source)
        nvrtc.nvrtcGetCUBIN(program, code := bytearray(nvrtc.nvrtcGetCUBINSize(program)[1]))
        nvrtc.nvrtcGetPTX(program, ptx := bytearray(nvrtc.nvrtcGetPTXSize(program)[1]))
        return Compilation(bytes(code), ptx.decode().rstrip("\0"), log)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def cubin(source: str, capability: tuple[int, int]) -> bytes:
    return cubins([source], capability)[source]


def cubins(sources: Iterable[str], capability: tuple[int, int]) -> dict[str, bytes]:
    """Each source's machine code. What the cache lacks is compiled, on all cores if it is much."""
    keys = {source: cache.key_for("cubin", version(), str(capability), *_OPTIONS, source) for source in sources}
    found = {source: code for source, key in keys.items() if (code := cache.read(key))}

    def compile_and_keep(source: str) -> tuple[str, bytes]:
        cache.write(keys[source], code := compile_source(source, capability).cubin)
        return source, code

    if missing := [source for source in keys if source not in found]:
        with span("compile", "machine code"), ThreadPoolExecutor(os.cpu_count()) as pool:
            compiled = (pool.map if len(missing) > _FEW_KERNELS else map)(compile_and_keep, missing)
            found.update(tracked(compiled, "compile CUDA C", len(missing)))
    return found
