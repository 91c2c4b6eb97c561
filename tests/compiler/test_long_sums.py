"""A float32 sum errs no more than NumPy's pairwise one, whatever its length and the order of its axes."""

import numpy as np
import pytest

from support import TARGETS, prepare

LENGTH = 3_000_017
EPS = np.finfo("float32").eps
# Equal terms are the hard case, since each addition rounds the same way.
TERMS = [np.broadcast_to(np.float32(term), (2, LENGTH)) for term in (0.1, 0.11, 1 / 3, 0.7, 0.93)]
TERMS.append(np.random.default_rng(0).random((2, LENGTH), "float32"))
SUMS = {
    "all": lambda x: x.sum(),
    "rows": lambda x: x.sum(1),
    "means": lambda x: x.mean(1),
    "strided": lambda x: x[:, ::3].sum(1),
    "transposed": lambda x: x.T.sum(0),
    "planes": lambda x: x[:, :3_000_000].reshape([2, 30, 100_000])[:, :, 1:].sum((1, 2)),
    "squares": lambda x: (x * x).sum(1),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("unknown", [(), (1,)])
@pytest.mark.parametrize("name", SUMS)
def test_a_long_sum_is_as_accurate_as_numpys(name, unknown, target):
    call, _ = prepare(SUMS[name], [TERMS[-1]], unknown, target)
    for x in map(np.ascontiguousarray, TERMS):
        (got,), exact = call.run({"x0": x}, 2), SUMS[name](x.astype("float64"))
        ours, numpys = (np.abs(total / exact - 1).max() for total in (got, SUMS[name](x)))
        assert ours <= max(numpys, 2 * EPS)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("unknown", [(), (0, 1, 2)])
@pytest.mark.parametrize(("shape", "axes"), [((16, 27, 24), (0, 1)), ((3, 900, 5), (0, 1)), ((2000, 3, 7), (0, 2))])
def test_a_sum_over_axes_that_do_not_merge_is_in_blocks_too(shape, axes, unknown, target):
    x = np.full(shape, 0.1, "float32")
    call, _ = prepare(lambda x: x[:, 1:].sum(axes), [x], unknown, target)
    (got,) = call.run({"x0": x}, 2)
    assert np.abs(got / x[:, 1:].astype("float64").sum(axes) - 1).max() <= 2 * EPS
