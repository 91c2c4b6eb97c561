"""The ways of running a program, and the check of one against the reference kernels."""

import os
import re
import traceback
import warnings
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import newir
from fuzz import differences
from fuzz.language import Run, target_of
from fuzz.oracle import Oracle
from guard_pages import guarding
from newir.device.places import device_for, target_for
from newir.static.call import Call
from newir.static.feeds import find_fetches, latest
from newir_cinn import cache
from newir_cinn.loops.machine import Machine
from newir_cinn.targets.cpu import target
from newir_core.utils import flags

# LLVM splits vectors that are too wide, so AVX2 can run the schedules of AVX-512.
target._NAMED["wide"] = (*target._NAMED["avx2"][:3], Machine(64, 32))
TARGETS = [name for name in ("avx512", "avx2", "wide", "sse2", "neon") if target.find_target(name).runs_here]
ENGINES = [*TARGETS, "eager", "differences", "cuda"]
REFUSALS = newir.Error, MemoryError


class Failure(NamedTuple):
    """`kind` is what must stay the same while the program shrinks."""

    engine: str
    kind: str
    detail: str


def engines_for(seed, mistakes=False):
    """Compiling takes most of the time, so the engines take turns."""
    return [
        TARGETS[seed % len(TARGETS)],
        *["eager"] * (seed % 5 == 0 and not mistakes),
        *["differences"] * (not mistakes),
    ]


def static_call(lines, unknown_sizes=False, device=None, shifts=None):
    run = Run(newir.static.Program(), unknown_sizes, shifts).lines(*lines)
    fetches = find_fetches(run.program, [latest(run.program, x) for x in run.results])
    return Call(run.program, run.feeds, fetches, target_for(device), device), run.feeds


def on_reference(lines, shifts=None):
    try:
        call, feeds = static_call(lines, shifts=shifts)
    except newir.Error:  # unknown sizes are only checked in the ops that the results need
        call, feeds = static_call(lines, True, shifts=shifts)
    return partial(call.run_reference, feeds)


def compiled(lines, device=None):
    try:
        call, feeds = static_call(lines, True, device)
    except newir.Error:  # some ops need a size as a number
        call, feeds = static_call(lines, False, device)
    return call.run(feeds, 2)


def run_on(engine, lines):
    if engine == "eager":
        return [np.asarray(x) for x in Run().lines(*lines).results]
    if engine == "cuda":
        return compiled(lines, device_for("gpu"))
    with patch.dict(os.environ, NEWIR_CPU_TARGET=engine):
        return compiled(lines)


@contextmanager
def _settings(lines):
    """Yields whether Winograd's method is on. It spreads an infinity, so it is off where one is likely."""
    is_tame = not re.search(
        r"odd|prim\.(divide|pow|fmod|log|exp|sqrt|a?tan|asin|acos|bitcast)|[/%]|\*\*|'m", str(lines)
    )
    with ExitStack() as stack:
        stack.enter_context(guarding())
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        # The disk would cost time, and could hide a planted fault.
        stack.enter_context(patch.multiple(cache, read=lambda key: None, write=lambda key, content: None))
        stack.enter_context(patch.object(flags._flags["FLAGS_use_system_allocator"], "value", True))
        stack.enter_context(patch.object(target.USE_WINOGRAD, "value", is_tame))
        yield is_tame


def raised(engine, error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Failure(
        engine, f"{type(error).__name__} in {place.name}", "".join(traceback.format_exception(error, limit=-3))
    )


def _refuses(engine, lines):
    with suppress(*REFUSALS):
        run_on(engine, lines)
        return False
    return True


def _objection(oracle, engine, lines, uses_winograd):
    results = run_on(engine, lines)
    objection = oracle.objection(results)
    if objection:  # fetching every value changes what is fused, so it is still the first results that are judged
        names = filter(None, map(target_of, lines[:-1]))
        with suppress(*REFUSALS):
            values = [*map(np.asarray, run_on(engine, [*lines[:-1], f"results = [{', '.join(names)}]"]))]
            return Oracle(on_reference(lines), uses_winograd, values).objection(results) and objection
    return objection


def check(lines, engines):
    """What ran, and the first failure or None. What the reference refuses, each engine must refuse too."""
    ran, engine = [], "reference"
    with _settings(lines) as uses_winograd:
        try:
            try:
                oracle, refusal = Oracle(on_reference(lines), uses_winograd), None
            except REFUSALS as error:
                refusal = str(error)
            ran.append("reference" if refusal is None else "refused")
            for engine in engines:
                if engine == "differences":
                    checked, objection = differences.check(lines, on_reference) if refusal is None else (False, None)
                elif refusal is None:
                    checked, objection = True, _objection(oracle, engine, lines, uses_winograd)
                else:
                    checked, objection = True, None if _refuses(engine, lines) else f"it was not refused: {refusal}"
                ran += [engine] * checked
                if objection:
                    return ran, Failure(engine, "wrong" if refusal is None else "accepted", objection)
        except Exception as error:
            return ran, raised(engine, error)
    return ran, None
