"""The CPUs that code can be generated for."""

import os
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from newir_cinn.loops.machine import Machine
from newir_core.utils.errors import ArgumentError, UnsupportedError, enforce
from newir_core.utils.flags import Flag

USE_WINOGRAD = Flag("FLAGS_use_winograd", True)

# Name: (architecture, LLVM's CPU, the features that a host needs to run it, what schedules see).
_NAMED = {
    "avx512": ("x86_64", "x86-64-v4", ("avx512f", "avx512bw", "avx512dq", "avx512vl"), Machine(64, 32)),
    "avx2": ("x86_64", "x86-64-v3", ("avx2", "fma", "bmi2"), Machine(32, 16)),
    "sse2": ("x86_64", "x86-64", (), Machine(16, 16)),
    "neon": ("aarch64", "generic", (), Machine(16, 32)),
}


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    cpu: str
    features: str
    machine: Machine
    runs_here: bool

    def having(self, **settings: Any) -> "Target":
        """The same CPU, with these settings of its `Machine`."""
        return replace(self, machine=replace(self.machine, **settings))

    def in_bfloat16(self) -> "Target":
        has_instruction = "+avx512bf16" in self.features.split(",")
        enforce(has_instruction, UnsupportedError, "bfloat16 needs a CPU with AVX512-BF16, which {} lacks", self.cpu)
        return self.having(bfloat16=True)

    def check_runs_here(self) -> None:
        enforce(self.runs_here, UnsupportedError, "this CPU cannot run code for the target {!r}", self.name)


def find_target(name: str | None = None) -> Target:
    """The named target, or the one in NEWIR_CPU_TARGET, or the host."""
    target = _target(name or os.environ.get("NEWIR_CPU_TARGET", "").strip().lower() or "host")
    return target if USE_WINOGRAD.value else target.having(winograd=False)


@cache
def _target(name: str) -> Target:
    enforce(name in ("host", *_NAMED), ArgumentError, "the CPU target is host, {}; not {!r}", ", ".join(_NAMED), name)
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features()
    host_architecture = triple.partition("-")[0].replace("arm64", "aarch64")
    runnable = [
        known
        for known, (architecture, _, needed, _) in _NAMED.items()
        if architecture == host_architecture and all(features.get(feature) for feature in needed)
    ]
    if name == "host":
        enforce(runnable, UnsupportedError, "there is no code generator for {}", host_architecture)
        return Target(name, triple, llvm.get_host_cpu_name(), features.flatten(), _NAMED[runnable[0]][3], True)
    architecture, cpu, _, machine = _NAMED[name]
    triple = triple if architecture == host_architecture else f"{architecture}-unknown-linux-gnu"
    return Target(name, triple, cpu, "", machine, name in runnable)
