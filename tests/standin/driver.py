"""Builds the stand-in libcuda.so.1."""

import functools
import re
import sysconfig

from standin.store import HERE, digest_of, gxx, home, published


@functools.cache
def library():
    path = home() / f"driver-{digest_of('driver.py', 'driver/*', 'device/twin.h')}" / "libcuda.so.1"
    if not path.exists():
        with published(path) as draft:
            build(draft)
    return path


def build(path):
    from cuda.pathfinder import find_nvidia_header_directory

    includes = [f"-I{find_nvidia_header_directory('cudart')}", f"-I{sysconfig.get_path('include')}"]
    parts = sorted(HERE.glob("driver/*.cpp"))
    options = ["-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-fcf-protection=none", "-Wno-deprecated-declarations"]
    linking = ["-Wl,-soname,libcuda.so.1,-Bsymbolic-functions", "-o", path]
    gxx(*options, *includes, *parts, "-xc++", "-", *linking, source=unsupported_entry_points(includes))


def unsupported_entry_points(includes):
    """A weak definition of all that cuda.h declares, since PyCUDA binds far more than it calls."""
    header = gxx("-E", "-P", *includes, "-xc++", "-", source="#include <cuda.h>")
    names = {
        *re.findall(r"CUresult\s+(cu\w+)\s*\(", header),
        "cuProfilerInitialize",
        "cuProfilerStart",
        "cuProfilerStop",
    }
    aliases = "".join(f'[[gnu::weak, gnu::alias("standin_unsupported")]] int {name}();\n' for name in sorted(names))
    return (
        f'#pragma GCC visibility push(default)\nextern "C" {{ int standin_unsupported() {{ return 801; }}\n{aliases}}}'
    )
