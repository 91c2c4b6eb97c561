"""One engine on one job, in that engine's own Python. compare.py starts it with the arguments of `work` as JSON."""

import json
import sys
from pathlib import Path

import inference
import programs
from side_by_side import serve


def work(
    engine: str, job: str, threads: int, batch: int | None, precision: str, limits: list[object] | None = None
) -> None:
    """`job` is a program's name, or a model's folder. With `limits`, it prints newir's kernels instead."""
    if job in programs.PEERS:
        prepare, *judges = programs.job(engine, job, threads, batch)
    else:
        prepare, *judges = inference.job(engine, Path(job), threads, precision)
    if limits is None:
        serve(prepare, *judges)
    else:
        from limits import Limits, kernel_table

        print(kernel_table(prepare(), Limits(*limits)))


if __name__ == "__main__":
    work(*json.loads(sys.argv[1]))
