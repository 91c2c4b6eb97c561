"""A size that only the run reveals broadcasts when it is 1, in every mode."""

import numpy as np
import pytest

import newir
from newir import static
from newir.static.nn import cond, while_loop
from newir_cinn.prim.job import TRANSPORT
from support import assert_close, compile_events, prepare, random

ROWS = random(3, 4)
# These keep one row, all three, and two.
ONE, ALL, TWO = (np.array(keep, "float32") for keep in ([-1, 1, -2], [1, 2, 3], [1, -3, 1]))


def from_a_branch(keep, x):
    return cond(keep.sum() < 0, lambda: x[:1] * 2, lambda: x.tanh()) * x


def from_a_loop(keep, x):
    def grow(count, y):
        return count - 2, y * x

    return while_loop(lambda count, y: count > 0, grow, [keep.sum(), x[1:2]])[1] + x.sin()


def from_a_mask(keep, x):
    return x[keep > 0] * x


def inside_a_branch(keep, x):
    return cond(keep[1] > 0, lambda: from_a_mask(keep, x), lambda: x)


def against_another(keep, x):
    return x[keep > 0].exp() * x[keep.abs() > 0] + x[keep > 0].sum(1, keepdim=True)


def expanded(keep, x):
    return x[keep > 0].expand([3, 4]) * x


def at_most_one(keep, x):
    first = x[keep > 0][:1]
    return newir.maximum(first * x, first) + first.expand([3, 4])


def in_a_batched_product(keep, x):
    kept, matrices = x[keep > 0].reshape([-1, 2, 2]), x.reshape([-1, 2, 2])
    return kept @ matrices @ kept[:1]


def read_as_a_size_later(keep, x):
    kept = x[keep > 0]
    return (kept + x).reshape([-1]).tile([newir.shape(kept)[0]]).mean() * x


FUNCTIONS = [
    from_a_branch,
    from_a_loop,
    from_a_mask,
    inside_a_branch,
    against_another,
    expanded,
    at_most_one,
    in_a_batched_product,
    read_as_a_size_later,
]


def on_tape(function, keep):
    x = newir.to_tensor(ROWS, stop_gradient=False)
    y = function(newir.to_tensor(keep), x)
    return y, newir.grad((y * y).sum(), x)[0]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("unknown", [(), (0,)])
def test_a_static_program_gives_what_eager_code_does(function, unknown):
    def with_gradient(keep, x):
        x.stop_gradient = False
        y = function(keep, x)
        return y, *static.gradients((y * y).sum(), x)

    call, _ = prepare(with_gradient, [ALL, ROWS], unknown)
    for keep in ONE, ALL:
        feed = {"x0": keep, "x1": ROWS}
        for *results, want in zip(call.run(feed, 1), call.run_reference(feed), on_tape(function, keep), strict=True):
            for got in results:
                assert_close(got, want)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_compiled_function_gives_what_eager_code_does(function):
    compiled = newir.jit.to_static(function)
    for keep in ONE, ALL:
        for got, want in zip(on_tape(compiled, keep), on_tape(function, keep), strict=True):
            assert_close(got, want)


def test_a_result_may_stay_channels_last():
    conv = newir.nn.Conv2D(4, 8, 3)

    def features(keep, images):
        return conv(images) * images[keep > 0].mean([1, 2, 3], keepdim=True), conv(images)

    arguments = newir.to_tensor(ONE), newir.to_tensor(random(3, 4, 6, 5))
    with newir.no_grad():
        for got, want in zip(newir.jit.to_static(features)(*arguments), features(*arguments), strict=True):
            assert_close(got, want)


def test_starting_again_writes_and_draws_once():
    def step(keep, x):
        x.add_(newir.rand([3, 4]))
        return from_a_mask(keep, x)

    found = []
    for function in step, newir.jit.to_static(step):
        newir.seed(3)
        x = newir.to_tensor(ROWS)
        found.append([function(newir.to_tensor(ONE), x), x, newir.rand([2])])
    for got, want in zip(*found, strict=True):
        assert_close(got, want)


def test_the_parts_are_compiled_once():
    call, feed = prepare(from_a_mask, [ONE, ROWS], unknown=[0])
    call.run(feed, 1)
    with newir.profile() as profile:
        (found,) = call.run({"x0": np.float32([-1, -1, 1, -1, -1]), "x1": (x := random(5, 4))}, 1)
    assert_close(found, x[2] * x)
    assert not compile_events(profile)


def test_other_sizes_raise_with_the_op_and_the_real_shapes():
    call, feed = prepare(from_a_mask, [TWO, ROWS])
    with pytest.raises(newir.ShapeError, match=r"(?s)multiply: .*tensor<2x4xf32> and tensor<3x4xf32>.*x\[keep > 0\]"):
        call.run(feed, 1)


def test_a_program_with_collectives_does_not_repeat_an_exchange(monkeypatch):
    exchanges = []
    monkeypatch.setitem(TRANSPORT, "all_reduce", lambda ranks, *xs, combine: exchanges.append(ranks) or xs)

    def shared(keep, x):
        _, total = newir._C_ops.all_reduce(newir.zeros([], "int64"), [keep], [0, 1])
        return from_a_mask(total, x)

    call, feed = prepare(shared, [ONE, ROWS], unknown=[0])
    with pytest.raises(newir.UnsupportedError, match="collectives cannot start again"):
        call.run(feed, 1)
    assert len(exchanges) == 1
