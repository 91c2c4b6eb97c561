"""Second and third gradients, and the gradient of a branch, in the programs that Paddle writes."""

import numpy as np
import pytest

import newir
from gradient_programs import FEEDS, RECORDS, SECOND
from legacy_programs import run_op
from support import assert_close, random

X, GRAD, SEED = (random(3, 4, seed=seed) for seed in range(3))
CASES = [(version, name) for version in ("2.6.2", "3.3.1") for name in (*SECOND, "third")]


@pytest.mark.parametrize(("version", "name"), [*CASES, ("3.3.1", "branches")])
def test_the_weights_after_three_steps_are_paddles(version, name):
    with np.load(RECORDS / f"gradients-{version}.npz") as file:
        startup, main = (newir.static.deserialize_program(file[f"{name}/{x}"].tobytes()) for x in ("startup", "main"))
        want = {key.rpartition("/")[2]: file[key] for key in file if key.startswith(f"{name}/weights/")}
    executor = newir.static.Executor()
    executor.run(startup)
    *_, got = [executor.run(main, feed, list(want)) for feed in FEEDS]
    for pair in zip(got, want.values(), strict=True):
        assert_close(*pair)


def test_the_slots_have_other_names_in_paddle_1():
    y = np.tanh(X)
    by_result, by_grad = run_op("tanh_grad_grad", {"Out": y, "DOut": GRAD, "DDX": SEED}, "DOutNew DDOut")
    assert_close(by_result, -2 * y * GRAD * SEED)
    assert_close(by_grad, SEED * (1 - y * y))
    w, grad = random(4, 2), random(3, 2)
    by_x, by_w, by_grad = run_op("mul_grad_grad", {"X": X, "Y": w, "DOut": grad, "DDX": SEED}, "DX DY DDOut")
    assert_close(by_x, np.zeros_like(X))
    assert_close(by_w, SEED.T @ grad)
    assert_close(by_grad, SEED @ w)


@pytest.mark.parametrize(("name", "groups"), [("depthwise_conv2d", 2), ("conv2d_transpose", 1)])
def test_a_convolution_that_paddle_differentiates_twice_only_on_a_gpu(name, groups):
    x, change, w, nudge = (random(*shape, seed=n) for n, shape in enumerate([(1, 2, 3, 3)] * 2 + [(2, 1, 2, 2)] * 2))

    def convolved(x, w):
        return run_op(name, {"Input": x, "Filter": w}, "Output", groups=groups)

    tangent = convolved(change, w) + convolved(x, nudge)
    grad = random(*tangent.shape, seed=5)
    inputs = {"Input": x, "Filter": w, "DOutput": grad, "DDInput": change, "DDFilter": nudge}
    got = run_op(f"{name}_grad_grad", inputs, "DInput DFilter DDOutput", groups=groups)
    crossed = {"Input": change, "Filter": nudge, "Output@GRAD": grad}
    want = run_op(f"{name}_grad", crossed, "Input@GRAD Filter@GRAD", groups=groups)
    for pair in zip(got, [*want, tangent], strict=True):
        assert_close(*pair)


def test_a_difference_keeps_its_sign_if_its_first_operand_is_broadcast():
    got = run_op("elementwise_sub_grad_grad", {"Y": X, "DOut": GRAD, "DDX": SEED[0], "DDY": X}, "DDOut", axis=-1)
    assert_close(got, SEED[0] - X)


def test_a_divisor_is_broadcast_along_its_axis():
    divisor, nudge = np.float32([[2], [3], [4]]), random(3, 1)
    inputs = {"Y": divisor[:, 0], "Out": X, "DX": GRAD / divisor, "DDX": SEED, "DDY": nudge[:, 0]}
    got, change = run_op("elementwise_div_grad_grad", inputs, "Y@GRAD DOut DDOut", axis=0), SEED - X * nudge
    for pair in zip(
        got, [-(GRAD * change / divisor**2).sum(1), -GRAD * nudge / divisor, change / divisor], strict=True
    ):
        assert_close(*pair)


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "reason"),
    [
        ("elementwise_div_grad_grad", {"Y": X, "Out": X, "DX": X[0], "DDX": X[0]}, {}, "dividend is broadcast"),
        ("pool2d_double_grad", {"DDX": X[None, None]}, {"pooling_type": "max", "ksize": [2, 2]}, "average pooling"),
        ("tanh_grad_grad", {"Out": X, "DOut": X, "DDX": X}, {"slope": 2.0}, "slope=2.0"),
        ("sin_double_grad", {"X": X, "DOut": X, "DDX": X, "Phase": X}, {}, "the input Phase"),
    ],
)
def test_what_a_second_gradient_cannot_account_for_is_a_gap(type, inputs, attrs, reason):
    with pytest.raises(newir.UnsupportedError, match=reason):
        run_op(type, inputs, "DDOut", **attrs)
