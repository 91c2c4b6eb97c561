"""Builds a cubin's twin: the same source, compiled by g++ with a check on every access."""

import functools
import re

from standin import driver
from standin.sources import path_of, source_of
from standin.store import HERE, digest, digest_of, gxx, home, published

OPTIONS = [
    *("-O1", "-march=native", "-w", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-fno-gnu-unique"),
    *("-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables", "-fno-threadsafe-statics"),
    *("-fno-strict-aliasing", "-fwrapv", "-fsigned-char", "-fno-math-errno", "-ffp-contract=off"),
    "-fno-tree-sink",  # a load stays ahead of the guard that should have come first
    "-fsanitize=thread,bounds-strict,alignment,integer-divide-by-zero",
    "-fno-sanitize-recover=all",
    "--param=tsan-instrument-func-entry-exit=0",
]
KERNEL = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\(\s*(\w+)[^)]*\)\s*)?(\w+)")
BUILT_IN_HEADER = re.compile(r"#include\s*<cuda_(?:fp16|bf16)\.h>")
INSTRUCTION = re.compile(r'\basm\s*(?:volatile\s*)?\(\s*"\{?\s*([\w.]+)[^"]*"\s*:(.*?)\);', re.DOTALL)
CAPABILITIES = {(8, 0), (9, 0)}
HASTY = "--Ofast-compile=max", "--minimal"  # a third of NVRTC's time, for machine code that will never run


def twin_of(cubin, architecture):
    """The path of the twin. The driver calls this when it loads a module."""
    source = source_of(cubin)
    path = prelude().parent / f"{digest(source.encode())}.so"
    if not path.exists():
        compile_for_the_others(source, divmod(architecture, 10))
        with published(path) as draft:
            linking = ["-shared", "-nostdlib", "-fno-use-linker-plugin", "-xnone", driver.library(), "-lgcc"]
            named = f'#line 1 "{path_of(cubin)}"\n{for_the_host(source)}'
            gxx(*OPTIONS, "-include", prelude(), "-xc++", "-", *linking, "-o", draft, source=named)
    return str(path)


def compile_for_the_others(source, capability):
    """No kernel runs here unless NVRTC has taken it for each architecture."""
    from newir_cinn.targets.cuda import nvrtc

    for other in CAPABILITIES - {capability}:
        nvrtc.compile_source(source, other, *(x for x in HASTY if x not in nvrtc._OPTIONS))


@functools.cache
def prelude():
    """The name under which g++ finds device/prelude.h, precompiled."""
    header = home() / f"twins-{digest_of('twins.py', 'device/*')}" / "prelude.h"
    precompiled = header.with_suffix(".h.gch")
    if not precompiled.exists():
        with published(precompiled) as draft:
            gxx(*OPTIONS, "-xc++-header", HERE / "device" / "prelude.h", "-o", draft)
    return header


def for_the_host(source):
    """The source with a call for each inline PTX instruction, and an entry for each kernel."""
    exports = "".join(f"\nSTANDIN_EXPORT({name}, {bound or 1024})" for bound, name in KERNEL.findall(source))
    return INSTRUCTION.sub(as_call, BUILT_IN_HEADER.sub("", source)) + exports


def as_call(instruction):
    name, operands = instruction.groups()
    arguments = re.sub(r'"[=+]?\w"', "", operands).replace(":", ",")
    return f"ptx::{name.replace('.', '_')}({arguments});"
