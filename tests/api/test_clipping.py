import math

import numpy as np
import pytest

import newir
from newir.nn.utils import clip_grad_norm_, clip_grad_value_

GRADIENTS = [[3.0, -4.0], [0.0, 12.0], [0.0, 0.0]]


def parameters(gradients=GRADIENTS, dtype="float32"):
    params = [newir.to_tensor([1.0, 1.0], dtype, stop_gradient=False) for _ in range(len(gradients) + 1)]
    for param, gradient in zip(params, gradients, strict=False):
        param.grad = newir.to_tensor(gradient, dtype)
    return params


@pytest.mark.parametrize(("order", "norm"), [(2, 13), (1, 19), (math.inf, 12), (3, 1819 ** (1 / 3)), (0, 2)])
def test_the_joint_norm_is_limited_in_place(order, norm):
    params = parameters()
    assert clip_grad_norm_(params, 100, order).item() == pytest.approx(norm)
    assert [param.grad.tolist() for param in params[:-1]] == GRADIENTS
    clip_grad_norm_(params, 1, order)
    np.testing.assert_allclose([param.grad.numpy() for param in params[:-1]], np.divide(GRADIENTS, norm), rtol=1e-5)


def test_values_are_limited_in_place():
    params = parameters()
    clip_grad_value_(iter(params), 3.5)
    assert [param.grad.tolist() for param in params[:-1]] == [[3, -3.5], [0, 3.5], [0, 0]]


def test_an_infinite_norm_can_be_refused():
    with pytest.raises(newir.GradientError, match="norm is inf"):
        clip_grad_norm_(parameters([[math.inf, 1.0]]), 1, error_if_nonfinite=True)


def test_an_optimizers_clipping_leaves_the_gradients_and_does_not_overflow():
    x, _ = params = parameters([[3000.0, 4000.0]], "float16")
    newir.optimizer.SGD(1.0, params, grad_clip=newir.nn.ClipGradByGlobalNorm(5)).step()
    assert (x.tolist(), x.grad.tolist()) == ([-2, -3], [3000, 4000])
