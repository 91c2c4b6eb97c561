import numpy as np
import pytest
from scipy import stats

import newir as paddle
from support import assert_close

COUNT = 20_000


@pytest.fixture(autouse=True)
def seeded():
    paddle.seed(0)


def full(value, dtype="float32"):
    return paddle.full([COUNT], value, dtype)


def draws():
    return [paddle.rand([5]), paddle.randn([5]), paddle.randint(0, 1000, [5]), paddle.randperm(9)]


def listed(tensors):
    return [np.asarray(x).tolist() for x in tensors]


def test_a_seed_gives_the_same_draws_in_every_mode_and_each_run_draws_anew():
    want = [listed(draws()) for _ in range(2)]
    assert all(a != b for a, b in zip(*want, strict=True))
    paddle.seed(0)
    compiled = paddle.jit.to_static(draws)
    assert [listed(compiled()) for _ in range(2)] == want
    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        fetched = draws()
        paddle.seed(0)
    assert [listed(paddle.static.Executor().run(program, fetch_list=fetched)) for _ in range(2)] == want


def test_a_seed_inside_to_static_acts_on_each_call():
    compiled = paddle.jit.to_static(lambda: (paddle.rand([5]), paddle.seed(3) and paddle.rand([5])))
    first, second = listed(compiled()), listed(compiled())
    paddle.seed(3)
    assert [first[1], second[0]] == listed([paddle.rand([5]), paddle.rand([5])])
    assert first[1] == second[1]


def test_the_state_can_be_restored_and_other_streams_leave_it_alone():
    state, want = paddle.get_rng_state(), listed(draws())
    paddle.set_rng_state(state)
    assert paddle.uniform([5], seed=7).tolist() == paddle.uniform([5], seed=7).tolist()
    own = [paddle.zeros([5]).random_(generator=paddle.Generator().manual_seed(2**64 - 1)) for _ in range(2)]
    assert own[0].equal_all(own[1])
    assert listed(draws()) == want


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: paddle.uniform([COUNT], min=-1, max=3), stats.uniform(-1, 4)),
        (lambda: paddle.rand([COUNT], "float64"), stats.uniform()),
        (lambda: paddle.randn(COUNT), stats.norm()),
        (lambda: paddle.randn([COUNT], "complex128").imag(), stats.norm(0, 0.5**0.5)),
        (lambda: paddle.normal(full(2), 3), stats.norm(2, 3)),
        (lambda: paddle.log_normal(0, 0.5, [COUNT]), stats.lognorm(0.5)),
        (lambda: full(0).exponential_(4), stats.expon(0, 0.25)),
        (lambda: full(0).geometric_(0.5), stats.expon(0, 1 / np.log(2))),
        (lambda: full(0).cauchy_(1, 2), stats.cauchy(1, 2)),
        (lambda: paddle.standard_gamma(full(0.7)), stats.gamma(0.7)),
    ],
)
def test_continuous_distributions(draw, distribution):
    assert stats.kstest(draw().numpy(), distribution.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("draw", "chances"),
    [
        (lambda: paddle.randint(-2, 3, [COUNT]) + 2, [0.2] * 5),
        (lambda: paddle.bernoulli(full(0.3)), [0.7, 0.3]),
        (lambda: full(0).bernoulli_(0.9), [0.1, 0.9]),
        (lambda: paddle.binomial(full(2, "int64"), full(0.5)), [0.25, 0.5, 0.25]),
        (lambda: paddle.poisson(full(1)).clip(max=2), [1 / np.e, 1 / np.e, 1 - 2 / np.e]),
        (lambda: paddle.to_tensor([1.0, 3, 6]).multinomial(COUNT, True), [0.1, 0.3, 0.6]),
        (lambda: paddle.to_tensor([1.0, 1, 2]).expand([COUNT, 3]).multinomial(2)[:, 1], [1 / 3] * 3),
    ],
)
def test_discrete_distributions(draw, chances):
    counts = np.bincount(draw().numpy().astype("int64"))
    assert stats.chisquare(counts, np.multiply(chances, COUNT)).pvalue > 1e-3


def test_draws_are_independent_between_calls_seeds_and_neighbours():
    rows = [paddle.randn([COUNT]).numpy() for _ in range(2)]
    paddle.seed(1)
    rows += [paddle.randn([COUNT]).numpy(), np.roll(rows[0], 1), np.roll(rows[1], 1)]
    assert np.abs(np.corrcoef(rows) - np.eye(5)).max() < 4 / COUNT**0.5


def test_ranges_are_kept():
    assert paddle.uniform([COUNT], "float16", 1, 2).max() < 2
    assert paddle.uniform([9], "float64", 1 + 1e-12, 1 + 2e-12).min() > 1
    assert paddle.randint(2**63 - 2, 2**63, [99]).unique().tolist() == [2**63 - 2, 2**63 - 1]
    assert paddle.to_tensor([0.0, 1, 0, 1, 0]).multinomial(99, True).unique().tolist() == [1, 3]
    assert paddle.randperm(50).sort().tolist() == list(range(50))


def test_normal_passes_gradients_to_its_parameters():
    mean, std = (paddle.full([3], value, requires_grad=True) for value in (1.0, 2.0))
    drawn = paddle.normal(mean, std)
    drawn.sum().backward()
    assert mean.grad.tolist() == [1, 1, 1]
    assert_close(std.grad, (drawn - 1) / 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paddle.rand([2], "int32"), "floating-point"),
        (lambda: paddle.randint(3, 3), "must hold"),
        (lambda: paddle.randint(0, 300, [2], "uint8"), "does not fit"),
        (lambda: paddle.normal(0, -1, [2]), "cannot be negative"),
        (lambda: paddle.bernoulli(full(1.5)), "but it got 1.5"),
        (lambda: paddle.poisson(full(-1)), "a mean must be"),
        (lambda: paddle.to_tensor([0.0, 1.0]).multinomial(2), "too few weights"),
        (lambda: full(0).geometric_(2), "probability"),
        (lambda: paddle.seed(0.5), "is an integer"),
        (lambda: paddle.set_rng_state(3), "get_rng_state"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(paddle.Error, match=message):
        call()
