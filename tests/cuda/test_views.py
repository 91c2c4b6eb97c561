"""What the notebook's views show of a program that runs on the GPU."""

from collections import Counter

import numpy as np

import newir
from newir.explain import Case, Compilation, check_passes, time_kernels, values_of
from viewing import built

FEED = {"x": np.ones((2, 4), "float32")}


def on_gpu(function):
    return Compilation(Case(built(function, x=[None, 4]), FEED, device="gpu"))


def test_each_kernels_time_goes_to_its_op_and_the_warm_up_is_left_out():
    timing = time_kernels(on_gpu(lambda x: newir.nn.functional.softmax(x @ x.T)))
    assert {op.name for op in timing.heat} == {"pd_op.matmul", "pd_op.softmax"}
    calls = Counter(event.name for event in timing.profile.events if event.category in ("kernel", "copy"))
    assert len(set(calls.values())) == 1, calls


def test_steps_on_the_host_get_their_time():
    timing = time_kernels(on_gpu(lambda x: newir.static.nn.cond(x.sum() > 0, x.exp, x.tanh).nonzero()))
    assert {op.name for op in timing.heat} >= {"pd_op.sum", "pd_op.if", "pd_op.nonzero"}


def test_passes_and_values():
    compilation = on_gpu(lambda x: x.exp().sum(1))
    assert check_passes(compilation).guilty is None
    np.testing.assert_allclose(values_of(compilation.case)[compilation.case.fetches[0]], [4 * np.e] * 2, rtol=1e-6)
