"""Sample arguments for ops. Each file in ops/samples has them for one family, as `SAMPLES`."""

import runpy
from pathlib import Path
from typing import Any, NamedTuple


class Sample(NamedTuple):
    arguments: tuple[Any, ...]
    want: Any
    constant: list[int]


def sample(*arguments, want=None, constant=()):
    """`want` is the answer, worked out another way. `constant` lists the arguments that have no gradient."""
    return Sample(arguments, want, list(constant))


def same(function, *arguments, constant=()):
    return sample(*arguments, want=function(*arguments), constant=constant)


def all_samples():
    samples = {}
    for file in sorted((Path(__file__).parent / "ops" / "samples").glob("*.py")):
        for name, more in runpy.run_path(str(file))["SAMPLES"].items():
            samples.setdefault(name, []).extend(more)
    return samples
