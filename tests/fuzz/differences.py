"""Checks gradients against finite differences. The engines share the gradient rules, and so their faults."""

import re

import numpy as np

from fuzz import oracle
from fuzz.language import contents

GRADIENT = re.compile(r"(\w+) = gradient\((\w+), (\w+), (\w+)\)")
# These cut the gradient off, or leave the finite numbers.
NOT_DIFFERENTIABLE = re.compile(r"stop_gradient|bitcast|odd|unique|batch_norm|whole")
STEPS = 1e-5, 1e-7
FINEST_STEP = 1e-9  # too noisy to confirm a slope, but it shows teeth that the others step over
TOLERANCE = 1e-4


class Ties:
    """A reference that notes whether two elements tie for an extreme, for then each gets the whole gradient."""

    seen = False

    def __call__(self, name, operands, attrs):
        results = oracle.exact_reference(name, operands, attrs)
        if name == "prim.reduce" and attrs["combine"] in ("maximum", "minimum") and operands[0].dtype.kind == "f":
            self.seen |= bool(((operands[0] == results[0]).sum(attrs["axes"]) > 1).any())
        return results


def _widened(line):
    line = re.sub(r"b?float(16|32)", "float64", line).replace("complex64", "complex128")
    return re.sub(r"= (\S+ / \S+)$", r"= widened(\1)", line)  # a quotient of integers is float32


def check(lines, on_reference):
    """Whether the program's last gradient could be checked, and any objection to it."""
    found = [(n, match) for n, line in enumerate(lines) if (match := GRADIENT.fullmatch(line))]
    if not found or NOT_DIFFERENTIABLE.search(str(lines[: found[-1][0]])):
        return False, None
    position, (gradient, y, x, weights) = found[-1][0], found[-1][1].groups()
    lines = [*map(_widened, lines)]
    with oracle.using(ties := Ties()):
        slopes, at, factors = on_reference([*lines[: position + 1], f"results = [{gradient}, {y}, {weights}]"])()
    direction = contents("direction", "float64", slopes.shape, "normal")
    if ties.seen or not (np.isfinite(slopes).all() and np.isfinite(at).all()):
        return False, None

    def quotient(step):
        (moved,) = on_reference([*lines[:position], f"results = [{y}]"], {x: step * direction})()
        return np.sum((moved - at) * factors) / step

    claimed, size = np.sum(slopes * direction), np.sqrt(np.sum((slopes * direction) ** 2))
    noise = 1e-14 * (np.abs(at * factors).sum() + 1)
    quotients = []
    for step in STEPS:
        quotients += [quotient(step), quotient(-step)]
        if abs(np.mean(quotients[-2:]) - claimed) <= TOLERANCE * size + noise / step:
            return True, None
    quotients += [quotient(FINEST_STEP), quotient(-FINEST_STEP)]
    if not np.ptp(quotients) < abs(np.mean(quotients) - claimed) / 10:  # near a kink or a pole, they tell nothing
        return False, None
    coarse, fine = np.abs(quotients[:2]).max() * STEPS[0], np.abs(quotients[-2:]).max() * FINEST_STEP
    if fine > coarse / 10 + noise:  # even the finest step spans many periods, as of a huge number's tangent
        return False, None
    return True, f"{gradient} has a slope of {claimed}, but differences give {np.mean(quotients)}"
