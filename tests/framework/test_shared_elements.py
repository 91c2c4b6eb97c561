"""Random programs of views, detach() and writes give eager's values and gradients, also if the caller writes next."""

import random

import numpy as np
import pytest

import newir
from newir import static
from newir.jit import to_static
from newir.static.nn import cond, while_loop
from support import assert_close

X, W = np.random.default_rng(0).normal(size=(3, 3, 3)), np.array(0.3)


class Writer:
    """Writes `function` and `caller`. Every axis has three elements."""

    def __init__(self, seed):
        self.pick, self.ranks = (generator := random.Random(seed)).choice, {"y": 3}
        lines = [f"y, t = {self.pick(['x', 'x.detach()'])} * 1, w * 1"]
        lines += [self.statement() for _ in range(generator.randint(2, 7))]
        self.ranks = dict(generator.sample(list(self.ranks.items()), generator.randint(1, len(self.ranks))))
        results = ", ".join(["t", *self.ranks])
        self.text = "\n    ".join(["def function(x, w, i, j):", *lines, f"return {results}"])
        self.text += "\n    ".join([f"\ndef caller(w, i, j, {results}):", self.write("ij"), self.write("ij")])

    def tensor(self):
        return self.pick(list(self.ranks))

    def view(self):
        rank, i = self.ranks[x := self.tensor()], self.pick("ij")
        kinds = [(" * 1.5", 0), (".detach() * 1", 0), (".detach()", 0)]
        kinds += [(f"[{i}]", 1), (f"[..., {i}]", 1), ("[1]", 1), ("[::-1]", 0)] * (rank > 0)
        suffix, lost = self.pick(kinds + [(".T", 0), (f"[{i}, j]", 2)] * (rank > 1))
        self.ranks[name := f"v{len(self.ranks)}"] = rank - lost
        return self.pick(["with newir.no_grad(): ", *[""] * 7]) + f"{name} = {x}{suffix}"

    def write(self, indices):
        x, other, i = self.tensor(), self.tensor(), self.pick(indices)
        indexed = [f".__setitem__({i}, {other}.mean())", f"[{i}].scale_(2.0)"] * (self.ranks[x] > 0)
        return x + self.pick([".scale_(0.5, 1.0)", f".add_({other}.sum() * 0.1)", ".add_(w)", *indexed])

    def statement(self):
        read = f"({self.tensor()} * 0.7).sum()"
        branch = f"t = t + cond(i > 1, lambda: ({self.write('ij')}, {read})[1], lambda: {self.tensor()}.sum())"
        body = f"lambda k, t: [k + 1, ({self.write('ijk')}, t + {read})[1]]"
        loop = f"t = while_loop(lambda k, t: k < j, {body}, [i * 0, t])[1]"
        others = [self.write("ij"), self.write("ij"), f"with newir.no_grad(): {self.write('ij')}", branch, loop]
        return self.view() if self.pick([True, False]) else self.pick(others)


def weighted_sum(tensors):
    return sum((x * newir.to_tensor(X[(n % 3,) * (3 - x.ndim)] + n)).sum() for n, x in enumerate(tensors))


def outcome(function, caller, x, w, i, j):
    x.stop_gradient = w.stop_gradient = False
    results = function(x, w, i, j)
    caller(w, i, j, *results)
    loss = weighted_sum([*results, x, w])
    return [*results, *(newir.grad if newir.in_dynamic_mode() else static.gradients)(loss, [x, w])]


def check(function, caller=lambda *_: None, i=2, j=1):
    feed = {"x": X, "w": W, "i": np.array(i), "j": np.array(j)}
    want, compiled = (outcome(f, caller, *map(newir.to_tensor, feed.values())) for f in (function, to_static(function)))
    with static.program_guard(program := static.Program()):
        fetches = outcome(function, caller, *(static.data(name, x.shape, x.dtype) for name, x in feed.items()))
    for found in compiled, static.Executor().run(program, feed, fetches):
        for got, expected in zip(found, want, strict=True):
            assert_close(got, expected)


@pytest.mark.parametrize("seed", [*range(30), 72, 96, 292, 346])
def test_a_random_program(seed):
    names = {"newir": newir, "cond": cond, "while_loop": while_loop}
    exec(text := Writer(seed).text, names)
    print(text)
    try:
        check(names["function"], names["caller"], seed % 3, seed // 3 % 3)
    except newir.UnsupportedError as error:
        assert any(cause in text and cause in str(error) for cause in ("detach()", "no_grad"))


def test_a_result_after_its_own_detach_has_its_gradient():
    check(lambda x, w, i, j: ((y := x * w).detach(), y))


def test_a_detach_that_gains_a_gradient():
    check(lambda x, w, i, j: (y := x * 1, y.detach().add_(w)))


def test_views_of_a_tensor_that_is_not_returned_still_overlap():
    check(lambda x, w, i, j: ((y := x * w)[0], y[:, i]), lambda w, i, j, row, column: row.scale_(3))


def test_a_loop_gives_a_gradient_to_a_view_and_reads_its_base():
    def function(x, w, i, j):
        row = (zeros := newir.zeros_like(x))[0]
        return while_loop(lambda k, t: k < i, lambda k, t: [k + 1, row.add_(w).sum() + zeros.sum()], [i * 0, w])[1:]

    check(function)


@pytest.mark.parametrize("wrap", [lambda function: function, to_static])
def test_the_detach_of_a_view_gains_a_gradient(wrap):
    x, w = (newir.to_tensor(x, stop_gradient=False) for x in (X, W))
    (wrap(lambda x, w: (x * 1)[0].detach().add_(w))(x, w)).sum().backward()
    assert x.grad is None
    assert w.grad.item() == 9


@pytest.mark.parametrize("wrap", [lambda function: function, to_static])
def test_a_view_made_under_no_grad_gains_a_gradient_that_its_base_does_not(wrap):
    x, w = (newir.to_tensor(x, stop_gradient=False) for x in (X, W))
    y, row = wrap(lambda x, w: (y := x * 1, newir.no_grad()(lambda: y[0])().add_(w)))(x, w)
    (y.sum() + row.sum()).backward()
    assert_close(x.grad, np.ones_like(X))
    assert w.grad.item() == 9


def test_a_returned_detach_that_is_made_a_leaf_is_not_its_argument():
    x = newir.to_tensor(X, stop_gradient=False)
    (leaf := to_static(lambda x: x.detach().requires_grad_())(x)).sum().backward()
    assert x.grad is None
    assert_close(leaf.grad, np.ones_like(X))


def in_both_modes(scenario):
    for got, want in zip(scenario(to_static), scenario(lambda function, **_: function), strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("change", [newir.Tensor.flatten_, lambda x: x.unsqueeze_(0)])
def test_a_views_sizes_are_those_from_before_an_argument_changed_its_shape(change):
    def function(x):
        y = x * 2
        change(x)
        return y[1:], y[:, 0]

    in_both_modes(
        lambda wrap: wrap(function, input_spec=[static.InputSpec([None, 3], "float64")])(newir.to_tensor(X[0]))
    )


@pytest.mark.parametrize(
    "change", [lambda y, row: row.register_hook(lambda grad: -grad), lambda y, row: y.requires_grad_(False)]
)
@pytest.mark.parametrize("index", [1, newir.to_tensor(1)])
def test_a_view_keeps_its_own_place_on_the_tape(change, index):
    def function(x):
        row = (y := x * 2)[index]
        change(y, row)
        return y[0], row

    def scenario(wrap):
        x = newir.to_tensor(X, stop_gradient=False)
        weighted_sum(wrap(function)(x)).backward()
        return [x.grad]

    in_both_modes(scenario)


@pytest.mark.parametrize("axis", [0, 1])
def test_parts_of_one_tensor_may_be_written_unless_they_overlap(axis):
    def function(keys, values):
        return keys.scale_(2) + values.scale_(3)

    in_both_modes(lambda wrap: [x := newir.to_tensor(X[0, :2, :2]), wrap(function)(*x.unbind(axis))])
    with pytest.raises(newir.UnsupportedError, match="shares its elements"):
        to_static(function)((x := newir.to_tensor(X))[2], x[::-1, axis])


def test_a_view_of_a_gradient_follows_it():
    def scenario(wrap):
        w = newir.to_tensor(X, stop_gradient=False)
        step = wrap(lambda: ((w * w).sum().backward(), w.grad.flatten())[1])
        return step(), step().scale_(3), w.grad

    in_both_modes(scenario)


@pytest.mark.parametrize("shown", [lambda grad: grad, newir.Tensor.detach, newir.Tensor.flatten])
@pytest.mark.parametrize(
    "clear", [newir.Tensor.clear_gradient, lambda w: w.clear_gradient(False), lambda w: setattr(w, "grad", None)]
)
def test_a_gradient_that_was_cleared_is_not_the_next_one(shown, clear):
    def scenario(wrap):
        w = newir.to_tensor(X, stop_gradient=False)
        step = wrap(lambda x: (clear(w), (w * x).sum().backward(), shown(w.grad))[-1])
        return [step(newir.to_tensor(X * n)) for n in (1, 2, 3)]

    in_both_modes(scenario)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.reshape([-1]).scale_(2).sum(),
        lambda x: (flat := x.flatten(), x.scale_(2), flat.sum())[-1],
        lambda x: cond(x.sum() < 99, lambda: x.flatten().scale_(2).sum(), x.sum),
    ],
)
def test_a_write_through_a_reshape_needs_a_contiguous_argument(function):
    in_both_modes(lambda wrap: [x := newir.to_tensor(X), wrap(function)(x)])
    (compiled := to_static(function))(newir.to_tensor(X))
    for call in compiled, to_static(function):
        with pytest.raises(newir.UnsupportedError, match="contiguous"):
            call(newir.to_tensor(X).T)


def test_a_strided_argument_may_be_written_and_reshaped_in_turn():
    def function(x):
        return x.flatten().sum() + x.unsqueeze(0).scale_(2).sum() + x.flatten().sum()

    in_both_modes(lambda wrap: [x := newir.to_tensor(X).T, wrap(function)(x)])
