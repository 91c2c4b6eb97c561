"""Times several engines on one job, each in a process of its own, in alternating rounds."""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from typing import IO, Any, NamedTuple

import numpy as np

Run = Callable[[], Any]
Command = Sequence[object]
_FEWEST_RUNS = 5


class Timing(NamedTuple):
    seconds: float
    first_result: float
    peak_megabytes: float
    error: float | None = None


def _peak_megabytes() -> float:
    """`getrusage` would count the parent's peak too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def serve(
    prepare: Callable[[], Run],
    is_right: Callable[[np.ndarray], bool],
    error_of: Callable[[np.ndarray], float] | None = None,
) -> None:
    """In a worker: read a number of seconds from each line of input, and answer with the median run of that long."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what an engine prints is no reply
    start = perf_counter()
    run = prepare()
    answer = np.asarray(run())
    first_result = seconds = perf_counter() - start
    while is_right(answer):
        timing = Timing(seconds, first_result, _peak_megabytes(), error_of(answer) if error_of else None)
        print(json.dumps(timing), file=replies)
        if not (line := sys.stdin.readline()):
            return
        times, deadline = list[float](), perf_counter() + float(line)
        while len(times) < _FEWEST_RUNS or perf_counter() < deadline:
            start = perf_counter()
            run()
            times.append(perf_counter() - start)
        seconds, answer = statistics.median(times), np.asarray(run())
    sys.exit("its answer is wrong")


class _Worker:
    """It is stopped between its turns, so that an idle engine's spinning threads do not slow the next."""

    def __init__(self, command: Command, errors: IO[bytes]) -> None:
        pipe, self._errors = subprocess.PIPE, errors
        self._process = subprocess.Popen([*map(str, command)], bufsize=0, stdin=pipe, stdout=pipe, stderr=errors)
        self.rounds: list[Timing] = []
        self.failure: str | None = None

    def wait_for_reply(self) -> Timing | None:
        if line := self._process.stdout.readline():
            self._process.send_signal(signal.SIGSTOP)
            return Timing(*json.loads(line))
        status = self._process.wait()
        self._errors.seek(0)
        *_, self.failure = [f"exit status {status}", *self._errors.read().decode(errors="replace").strip().splitlines()]
        return None

    def take_turn(self, seconds: float) -> None:
        self._process.send_signal(signal.SIGCONT)
        self._process.stdin.write(f"{seconds}\n".encode())
        if reply := self.wait_for_reply():
            self.rounds.append(reply)

    def close(self) -> None:
        with self._process:
            self._process.kill()


def measure(commands: Mapping[str, Command], rounds: int, seconds: float) -> dict[str, Timing | str]:
    """Each engine's median round, or the last words of one that failed or answered wrongly."""
    workers: dict[str, _Worker] = {}
    with ExitStack() as stack:
        for engine, command in commands.items():
            workers[engine] = worker = _Worker(command, stack.enter_context(tempfile.TemporaryFile()))
            stack.callback(worker.close)
            worker.wait_for_reply()
        for _ in range(rounds):
            for worker in workers.values():
                if worker.failure is None:
                    worker.take_turn(seconds)
    return {
        engine: worker.failure
        or worker.rounds[-1]._replace(seconds=statistics.median(x.seconds for x in worker.rounds))
        for engine, worker in workers.items()
    }


def lead_of_newir(results: Mapping[str, Timing | str]) -> float | None:
    """The fastest correct peer's time over newir's. It is 0 if newir failed, and None if every peer did."""
    peers = [result.seconds for engine, result in results.items() if engine != "newir" and isinstance(result, Timing)]
    if not isinstance(ours := results["newir"], Timing):
        return 0
    return min(peers) / ours.seconds if peers else None


def python_of(venv: Path) -> Path:
    return venv / "bin/python"
