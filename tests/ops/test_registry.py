"""Every op: eager against static against the reference kernels, and its gradient against finite differences."""

import numpy as np
import pytest

import newir
from newir_core.dispatch.op import OPS
from op_reference import PAGE, page
from op_samples import all_samples, as_function, listed
from support import assert_close, check, random

SAMPLES = all_samples()
CASES = [(name, number) for name, samples in SAMPLES.items() for number in range(len(samples))]


def test_every_op_has_samples():
    assert {name for name, op in OPS.items() if op.body.__module__.startswith("newir.")} == set(SAMPLES)


def test_the_reference_page_is_current():
    assert PAGE.read_text() == page(), "run make docs"


@pytest.mark.parametrize(("name", "number"), CASES)
def test_the_modes_agree(name, number):
    op, (arguments, want, _) = OPS[name], SAMPLES[name][number]
    function, arrays, _ = as_function(op, arguments)
    static = check(function, *arrays)
    if op.has_eager:
        for got, expected in zip(function(*map(newir.Tensor, arrays)), static, strict=True):
            assert_close(got, expected)
    if want is not None:
        for got, expected in zip(static, listed(want), strict=True):
            assert_close(got, expected)


def noise(like, seed):
    real, imaginary = (random(*like.shape, dtype="float64", seed=2 * seed + part) for part in (0, 1))
    return np.asarray(real + 1j * imaginary if like.dtype.kind == "c" else real)


def has_gradient(name, number):
    op, (arguments, _, constant) = OPS[name], SAMPLES[name][number]
    _, arrays, positions = as_function(op, arguments)
    return op.has_eager and any(
        x.dtype.kind in "fc" and n not in constant for x, n in zip(arrays, positions, strict=True)
    )


@pytest.mark.parametrize(("name", "number"), [case for case in CASES if has_gradient(*case)])
def test_the_gradient_matches_differences(name, number):
    op, (arguments, _, constant) = OPS[name], SAMPLES[name][number]
    function, arrays, positions = as_function(op, arguments)
    arrays = [x.astype({"f": "float64", "c": "complex128"}.get(x.dtype.kind, x.dtype)) for x in arrays]
    varied = [n for n, x in enumerate(arrays) if x.dtype.kind in "fc" and positions[n] not in constant]

    def projected(arrays):
        outputs = [np.asarray(y) for y in function(*map(newir.Tensor, arrays)) if y.dtype.kind in "fc"]
        return sum(np.vdot(noise(y, 9 + n), np.where(np.abs(y) < 1e30, y, 0)).real for n, y in enumerate(outputs))

    inputs = [newir.to_tensor(x, stop_gradient=n not in varied) for n, x in enumerate(arrays)]
    outputs = [y for y in function(*inputs) if y.dtype.kind in "fc"]
    seeds = [newir.to_tensor(noise(y, 9 + n), y.dtype) for n, y in enumerate(outputs)]
    gradients = newir.grad(outputs, [inputs[n] for n in varied], seeds, allow_unused=True)
    # An op that is told to give a narrower type needs a longer step.
    size, tolerance = (1e-6, 1e-5) if all(np.finfo(y.dtype.dtype).bits == 64 for y in outputs) else (1e-2, 1e-2)
    for n, gradient in zip(varied, gradients, strict=True):
        step = noise(arrays[n], n + 1)
        ahead, behind = (
            projected([*arrays[:n], np.asarray(arrays[n] + s * step), *arrays[n + 1 :]]) for s in (size, -size)
        )
        slope = 0 if gradient is None else np.vdot(np.asarray(gradient), step).real
        assert slope == pytest.approx((ahead - behind) / (2 * size), rel=tolerance, abs=tolerance), f"operand {n}"
