"""Runs a range of seeds, and shrinks what fails."""

import re
from collections import Counter
from typing import NamedTuple

from fuzz.engines import ENGINES, TARGETS, Failure, check, engines_for
from fuzz.generator import generate
from fuzz.mistakes import generate_mistake
from fuzz.shrinking import shrink
from fuzz.worker import Crash


class Finding(NamedTuple):
    seed: int
    failure: Failure
    lines: list[str]

    def __str__(self):
        """The text of a file in `kept`."""
        remarks = [f"{self.failure.engine}: {self.failure.kind}", *self.failure.detail.splitlines()]
        return "\n".join([*(f"# {remark}" for remark in remarks), *self.lines, ""])


def checked(worker, lines, engines):
    try:
        return worker.call(check, lines, engines)
    except Crash as crash:
        if len(engines) > 1:
            outcomes = (checked(worker, lines, [engine]) for engine in engines)
            return next((outcome for outcome in outcomes if outcome[1]), ([], Failure("all", "crash", str(crash))))
        return [], Failure(engines[0], "crash", str(crash))


class Campaign:
    """`counts` says how many programs each engine has run. Without `engines`, those of the CPU take turns."""

    def __init__(self, worker, engines=None, mistakes=False, pattern=""):
        self._pattern = re.compile(pattern)
        self._worker, self._engines, self._mistakes, self.counts = worker, engines, mistakes, Counter()

    def run(self, seed):
        lines = (generate_mistake if self._mistakes else generate)(seed)
        if not self._pattern.search("\n".join(lines)):
            return None
        ran, failure = checked(self._worker, lines, self._engines or engines_for(seed, self._mistakes))
        self.counts.update(["programs", *ran, *["failed"] * bool(failure)])
        return failure and Finding(seed, failure, lines)

    def shrunk(self, finding, most_trials=250):
        seed, failure, lines = finding
        engines = [failure.engine] if failure.engine in ENGINES else TARGETS[:1]

        def outcome(lines):
            return checked(self._worker, lines, engines)[1]

        if not self._mistakes:  # shrinking would run them in this process
            lines = shrink(lines, lambda lines: (other := outcome(lines)) and other[:2] == failure[:2], most_trials)
        return Finding(seed, outcome(lines) or failure, lines)
