"""Runs a case on the reference kernels after every pass, and finds the first that changes the answer."""

from collections import ChainMap
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from newir.explain.compilation import Compilation
from newir.explain.reference import evaluate
from newir_cinn.prim import Array
from newir_cinn.prim.interpreter import interpret
from newir_core.ir import Program
from newir_core.ir.journal import Entry
from newir_core.utils.errors import Error
from newir_core.utils.progress import tracked

COMPILED = "compiled kernels"
_FOLDING = "fold constants"
_NOISE_MARGIN, _NOISE_TRIALS = 30, 4
_TOLERANCES = {"float16": 2e-2, "bfloat16": 1e-1}


class Comparison(NamedTuple):
    """How far the answer after a pass is from that of the program as written, relative to its largest value."""

    name: str
    difference: float
    is_same: bool
    error: str | None = None


class Verdict(NamedTuple):
    """One comparison for each snapshot, and a last one for the compiled kernels.

    `guilty` is the number of the first that differs, and `rewrite` is what did it within that pass. `noisy` outputs
    are left out, since they differ by no more than rounding moves them.
    """

    comparisons: list[Comparison]
    guilty: int | None = None
    rewrite: Entry | None = None
    noisy: int = 0

    def __str__(self) -> str:
        if self.guilty is None:
            worst = max(comparison.difference for comparison in self.comparisons)
            aside = f" Outputs too sensitive to rounding to be compared: {self.noisy}." if self.noisy else ""
            return f"No pass changes the answer: the largest relative difference is {worst:.1e}.{aside}"
        name, difference, _, error = self.comparisons[self.guilty]
        effect = f"breaks the program ({error})" if error else f"changes the answer by {difference:.2g}"
        culprit = (
            f": the first rewrite to do so is {self.rewrite.rule}, of {self.rewrite.subject.name}"
            if self.rewrite
            else ""
        )
        return f"“{name}” {effect}{culprit}" + (f" at {self.rewrite.origin}" if self.rewrite else ".")


def _difference(got: Array, want: Array) -> float:
    if got.shape != want.shape:
        return np.inf
    got, want = (x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) for x in (got, want))
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    scale = np.abs(want[np.isfinite(want)]).max(initial=0) or 1
    errors = np.abs(got[differs] - want[differs])
    return float(np.where(np.isnan(errors), np.inf, errors).max(initial=0) / scale)


def _nudged(array: Array, random: np.random.Generator) -> Array:
    """With the last bit of each float changed. Whole numbers stay, since comparisons and rounding ops hinge on them."""
    if array.dtype.kind != "f":
        return array
    towards = random.choice([-np.inf, np.inf], array.shape).astype(array.dtype)
    return np.where(array == np.round(array), array, np.nextafter(array, towards))


def check_passes(compilation: Compilation, tolerance: float = 1e-3) -> Verdict:
    """Compare the answer after each pass, and then the compiled one, with that of the program as written."""
    case, snapshots = compilation.case, compilation.snapshots
    parameters = case.program.parameters
    expected = evaluate(snapshots[0].program, case.arrays, parameters)
    folded = {str(number): x for number, x in enumerate(interpret(compilation.setup, [], parameters))}
    dtypes = {value.dtype.name for op in snapshots[0].program.ops for value in op.results}
    tolerance = max([tolerance, *(_TOLERANCES[name] for name in dtypes & _TOLERANCES.keys())])

    noisy: set[int] = set()

    @cache
    def noise() -> list[float]:
        """A gradient that should be zero, as that of a bias before a batch norm, is nothing but rounding."""
        random = np.random.default_rng(0)
        feeds = ([_nudged(array, random) for array in case.arrays] for _ in range(_NOISE_TRIALS))
        answers = (evaluate(snapshots[0].program, arrays, parameters) for arrays in feeds)
        return np.max([list(map(_difference, answer, expected)) for answer in answers], axis=0).tolist()

    def compare(name: str, compute: Callable[[], list[Array]]) -> Comparison:
        try:
            differences = list(map(_difference, compute(), expected))
        except Error as error:
            return Comparison(name, np.inf, False, str(error))
        within = {n for n, x in enumerate(differences) if tolerance < x < np.inf and x <= _NOISE_MARGIN * noise()[n]}
        noisy.update(within)
        difference = max((x for number, x in enumerate(differences) if number not in within), default=0.0)
        return Comparison(name, difference, difference <= tolerance)

    def compare_at(stage: int, program: Program) -> Comparison:
        has_folded = any(snapshot.name == _FOLDING for snapshot in snapshots[: stage + 1])
        known = ChainMap(folded, parameters) if has_folded else parameters
        return compare(snapshots[stage].name, lambda: evaluate(program, case.arrays, known))

    comparisons = [Comparison(snapshots[0].name, 0.0, True)]
    for stage in tracked(range(1, len(snapshots)), "check the passes", len(snapshots) - 1):
        snapshot = snapshots[stage]
        is_idle = not snapshot.rewrites
        comparisons.append(
            comparisons[-1]._replace(name=snapshot.name) if is_idle else compare_at(stage, snapshot.program)
        )
    comparisons.append(compare(COMPILED, lambda: case.runner()()))
    guilty = next((number for number, comparison in enumerate(comparisons) if not comparison.is_same), None)
    if guilty is None or guilty == len(snapshots):
        return Verdict(comparisons, guilty, noisy=len(noisy))
    rewrites = snapshots[guilty].rewrites
    count = _first_failing(len(rewrites), lambda count: compare_at(guilty, compilation.midway(guilty, count)).is_same)
    return Verdict(comparisons, guilty, rewrites[count - 1])


def _first_failing(last: int, passes: Callable[[int], bool]) -> int:
    """`last` fails. The search gallops from the start, so that later faults which cancel do not hide an early one."""
    good, bad = 0, last
    while bad - good > 1:
        probe = min(2 * good or 1, (good + bad) // 2)
        good, bad = (probe, bad) if passes(probe) else (good, probe)
    return bad
