"""Compiles LLVM text to object code, and loads object code into this process.

Ctrl-C is kept out of llvmlite, which would free an object twice if it were stopped while it frees one.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from itertools import count
from typing import Any
from weakref import ref

import llvmlite.binding as llvm

from newir_cinn.targets.cpu.residency import release_llvm
from newir_cinn.targets.cpu.target import Target
from newir_core.utils.aside import call_aside
from newir_core.utils.interrupts import WeakValues, deferring_interrupts
from newir_core.utils.profiler import span

LLVM_VERSION = ".".join(map(str, llvm.llvm_version_info))
ENTRY = "kernel"
# LLVM's scheduler would save registers by putting a wide polynomial's chains one after another, where each waits.
KEEP_ORDER = "; The instructions stay in this order."
_LONG_TEXT = 100_000  # LLVM takes about a second for 500,000 characters

_lock = llvm.ffi.lib._lock._lock  # llvmlite takes it around every call, so a fork must wait for it
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
_library_numbers = count()  # a library's name can never be used again
_loaded: WeakValues[str, "NativeKernel"] = WeakValues()
_libraries: dict[ref["NativeKernel"], Any] = {}
_unused: list[ref["NativeKernel"]] = []


@cache
def _machine(triple: str, cpu: str, features: str) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    release_llvm()  # much of it was only needed to start
    # The large code model would spend an instruction and a register on every constant.
    options = {"cpu": cpu, "features": features, "opt": 2, "reloc": "pic", "codemodel": "small"}
    return llvm.Target.from_triple(triple).create_target_machine(**options)


@cache
def _jit() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # JITLink keeps an object's sections together, as the small code model needs.
    return llvm.create_lljit_compiler(use_jit_link=True)


@contextmanager
def _without_scheduler() -> Iterator[None]:
    """The option is the whole process's, and Numba may share it."""
    llvm.set_option("newir", "-enable-misched=false")
    try:
        yield
    finally:
        llvm.set_option("newir", "-enable-misched=true")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C may still end the wait for a call that was left behind."""
    with _lock:
        pass
    with deferring_interrupts():
        yield


def _generate(text: str, target: Target, method: str) -> Any:
    if len(text) >= _LONG_TEXT:
        return call_aside(partial(_run_llvm, text, target, method), may_stop=False)
    with _uninterrupted():
        return _run_llvm(text, target, method)


def _run_llvm(text: str, target: Target, method: str) -> Any:
    order = _without_scheduler() if KEEP_ORDER in text else nullcontext()
    with _lock, order, llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple = target.triple
        module.verify()
        return getattr(_machine(target.triple, target.cpu, target.features), method)(module)


def object_code(text: str, target: Target) -> bytes:
    with span("compile", "machine code"):
        return bytes(_generate(text, target, "emit_object"))


def assembly(text: str, target: Target) -> str:
    return str(_generate(text, target, "emit_assembly"))


class NativeKernel:
    """A function in memory. When the last plan that holds it has gone, the next load unloads it."""

    @_uninterrupted()
    def __init__(self, code: bytes) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol(ENTRY)
        with _lock:
            while _unused:
                _libraries.pop(_unused.pop()).close()
            library = _libraries[ref(self, _unused.append)] = builder.link(_jit(), f"kernel{next(_library_numbers)}")
        self.address: int = library[ENTRY]


def find_loaded(key: str) -> NativeKernel | None:
    return _loaded.get(key)


def load(key: str, code: bytes) -> NativeKernel:
    kernel = _loaded[key] = NativeKernel(code)
    return kernel
