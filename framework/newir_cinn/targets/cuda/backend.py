"""What the compiler asks of a GPU."""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from newir_cinn import cache
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Kernel
from newir_cinn.planner import Launch
from newir_cinn.prim.primitive import compiling_all_but
from newir_cinn.targets.cuda import nvrtc
from newir_cinn.targets.cuda.cublaslt import LibraryMatmul
from newir_cinn.targets.cuda.emitter import emit
from newir_cinn.targets.cuda.library_calls import choose_library_calls, describe_library_call
from newir_cinn.targets.cuda.passes import choose_kernels
from newir_cinn.targets.cuda.schedules import schedule
from newir_cinn.targets.cuda.target import CudaTarget
from newir_core.ir import Dim, Operation, Program
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import product
from newir_core.ir.types import complex64, complex128
from newir_core.runtime.spec import DeviceKernel
from newir_core.utils.profiler import span


def _dtype_scope() -> AbstractContextManager[None]:
    return compiling_all_but(complex64, complex128)


class Written(NamedTuple):
    """The code of a group. A library call has no loops, and a comment for its source.

    `recipe` is JSON: the arguments of what loads it.
    """

    label: str
    loops: Kernel | None
    source: str
    recipe: dict[str, Any]
    sizes: list[Dim]
    blocks: Dim


def write_kernel(op: Operation) -> Written:
    """It takes neither NVRTC nor a GPU."""
    with _dtype_scope():
        group = Group(op)
        if "library" in op.attrs:
            call, sizes = describe_library_call(op)
            blocks = minimum(product(group.result.dims), 1)
            return Written(f"{group.label} by {call}", None, f"// {call}\n", call._asdict(), sizes, blocks)
        name, kernel, blocks = schedule(group)
        source, threads = emit(kernel, name), kernel.threads and kernel.threads[1]
        recipe = {"name": name, "source": source.text, "threads": threads}
        return Written(f"{group.label} by {name}", kernel, source.text, recipe, [*source.sizes], blocks)


class CudaBackend:
    def __init__(self, target: CudaTarget) -> None:
        self._target = target
        self._recipes: dict[str, bytes] = {}

    def key(self) -> str:
        return str(self._target)

    def dtype_scope(self) -> AbstractContextManager[None]:
        return _dtype_scope()

    def choose_kernels(self, program: Program) -> None:
        choose_kernels(program)

    def choose_library_calls(self, program: Program) -> None:
        choose_library_calls(program, self._target)

    def generate(self, op: Operation) -> Launch:
        with span("compile", "loops and CUDA C"):
            written = write_kernel(op)
        recipe = json.dumps(written.recipe)
        key = cache.key_for("GPU kernel", self._target.name, recipe)
        self._recipes[key] = recipe.encode()
        cache.write(key, self._recipes[key])
        return Launch(written.label, key, written.sizes, written.blocks, 0, None)

    def load(self, keys: Iterable[str]) -> dict[str, DeviceKernel | LibraryMatmul] | None:
        texts = {key: self._recipes.get(key) or cache.read(key) or b"" for key in keys}
        if not all(texts.values()):
            return None
        recipes = {key: json.loads(text) for key, text in texts.items()}
        cubins = nvrtc.cubins([x["source"] for x in recipes.values() if "source" in x], self._target.capability)
        return {
            key: DeviceKernel(**x, cubin=cubins[x["source"]]) if "source" in x else LibraryMatmul(**x)
            for key, x in recipes.items()
        }
