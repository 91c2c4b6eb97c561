"""Sample arguments for ops. Each file in ops/samples has them for one family, as `SAMPLES`."""

import runpy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from newir_core.dispatch.op import Role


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


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def with_arrays(op, arguments, convert):
    """`convert` gets each array among the operands, and the position of its argument."""

    def visit(argument, position):
        if isinstance(argument, list):
            return [visit(item, position) for item in argument]
        return convert(argument, position) if isinstance(argument, np.ndarray | np.generic) else argument

    return [visit(x, n) if op.parameters[n][1] <= Role.OPERAND_LIST else x for n, x in enumerate(arguments)]


def as_function(op, arguments):
    """The op as a function of its arrays, those arrays, and the positions of their arguments."""
    found = []
    with_arrays(op, arguments, lambda array, position: found.append((np.asarray(array), position)))

    def function(*operands):
        remaining = iter(operands)
        return listed(op(*with_arrays(op, arguments, lambda *_: next(remaining))))

    return function, [array for array, _ in found], [position for _, position in found]
