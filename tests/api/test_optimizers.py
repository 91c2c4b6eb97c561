import json
import pickle
from copy import deepcopy

import numpy as np
import pytest

import newir
from newir.optimizer import LBFGS, SGD, Adam, AdamW, Momentum, Rprop, lr
from training_cases import (
    LINE_SEARCHES,
    OPTIMIZERS,
    RECORD,
    START,
    STEPS,
    batch,
    loss_of,
    make_optimizer,
    make_parameters,
    outcome,
    train,
)

PADDLE = json.loads(RECORD.read_text())
ONE_OF_EACH = list({case.partition("(")[0]: case for case in OPTIMIZERS}.values())


def prepared(case, dtype="float32"):
    both = make_parameters(newir, dtype)
    return make_optimizer(newir, case, both), both


def assert_same_outcome(got, want, tolerance=2e-5):
    assert got.keys() == want.keys()
    for key in want:
        assert np.shape(got[key]) == np.shape(want[key]), key
        np.testing.assert_allclose(got[key], want[key], rtol=tolerance, atol=tolerance, err_msg=key)


def with_gradient(values, gradient, dtype="float32"):
    param = newir.to_tensor(values, dtype, stop_gradient=False)
    param.grad = newir.to_tensor(gradient, dtype)
    return param


@pytest.mark.parametrize("case", OPTIMIZERS + LINE_SEARCHES)
def test_it_follows_paddle(case):
    optimizer, both = prepared(case)
    train(newir, optimizer, both, range(STEPS if case in OPTIMIZERS else 3))
    assert_same_outcome(outcome(optimizer, both), PADDLE[case])


@pytest.mark.parametrize("case", ONE_OF_EACH + LINE_SEARCHES)
def test_it_goes_on_from_its_state(case):
    (first, both), (second, copies) = prepared(case), prepared(case)
    train(newir, first, both, range(2))
    second.set_state_dict(first.state_dict())
    for copy, param in zip(copies, both, strict=True):
        copy.set_value(param)
    train(newir, first, both, range(2, 4))
    train(newir, second, copies, range(2, 4))
    assert outcome(first, both) == outcome(second, copies)


@pytest.mark.parametrize("suffix", ["", "_deepcopy_3"])
def test_a_state_fits_a_model_that_was_built_again_or_copied(suffix):
    (first, both), (second, copies) = prepared("Adam(0.1, parameters=both)"), prepared("Adam(0.1, parameters=both)")
    for param, number in zip(both + copies, [9, 10, 11, 12], strict=True):
        param.name = f"linear_{number}.w_0" + suffix * (number > 10)
    train(newir, first, both, range(1))
    second.set_state_dict(first.state_dict())
    assert [x.tolist() for x in second.state_dict().values()] == [x.tolist() for x in first.state_dict().values()]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda state: state | {"b_moment2_0": np.zeros(5)}, r"must have the shape \[2\], not \[5\]"),
        (lambda state: {key: x for key, x in state.items() if key != "b_moment2_0"}, "lacks moment2 for b"),
        (lambda state: state | {"w_velocity_0": np.zeros(3)}, "Adam has no use for 'w_velocity_0'"),
        (lambda state: {key.replace("b_", "c_"): x for key, x in state.items()}, "for other parameters"),
        (lambda state: state | {"LR_Scheduler": {"last_epoch": 0}}, "lacks .'last_lr'"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(damage, message):
    optimizer, both = prepared("Adam(lr.StepDecay(0.1, 1), parameters=both)")
    train(newir, optimizer, both, range(1))
    early = {key: x.clone() if newir.is_tensor(x) else x for key, x in optimizer.state_dict().items()}
    train(newir, optimizer, both, range(1))
    before = outcome(optimizer, both), optimizer.get_lr()
    with pytest.raises(ValueError, match=message):
        optimizer.set_state_dict(damage(early))
    assert (outcome(optimizer, both), optimizer.get_lr()) == before


@pytest.mark.parametrize("copied", [deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_an_optimizer_trains_its_own_parameters(copied):
    optimizer, both = prepared("Adam(0.1, parameters=both)")
    train(newir, optimizer, both, range(1))
    twin, copies = copied((optimizer, both))
    train(newir, twin, copies, range(2))
    train(newir, optimizer, both, range(2))
    assert [x.tolist() for x in copies] == [x.tolist() for x in both]


def test_cleared_gradients_are_zero_or_gone():
    for set_to_zero, want in [(True, -1.5), (False, -1.0)]:
        x = with_gradient([0.0, 0.0], [1.0, 1.0])
        optimizer = Momentum(1.0, 0.5, [x])
        optimizer.step()
        optimizer.clear_grad(set_to_zero)
        optimizer.step()
        assert x.tolist() == [want, want]


def test_a_frozen_parameter_stays():
    optimizer, (w, b) = prepared("AdamW(0.1, parameters=both)")
    loss_of(w, b, newir.to_tensor(batch(0))).backward()
    w.trainable = False
    optimizer.step()
    assert w.tolist() == START["w"]
    assert b.tolist() != START["b"]


def test_minimize_uses_the_gradients_that_are_there_or_finds_them():
    for calls_backward in (True, False):
        x, y = (newir.to_tensor([1.0, 2.0], stop_gradient=False) for _ in range(2))
        loss = (x * x + y).sum()
        if calls_backward:
            loss.backward()
        _, pairs = SGD(0.25, [x, y]).minimize(loss, no_grad_set={y})
        assert [(param is x, grad.tolist()) for param, grad in pairs] == [(True, [2, 4])]
        assert (x.tolist(), y.tolist()) == ([0.5, 1], [1, 2])


def test_a_ratio_scales_a_parameters_rate():
    x, y = with_gradient([0.0, 0.0], [1.0, 1.0]), with_gradient([0.0, 0.0], [1.0, 1.0])
    AdamW(0.1, parameters=[x, y], lr_ratio=lambda param: 0.5 if param is x else 1).step()
    np.testing.assert_allclose([x.numpy(), y.numpy()], [[-0.05] * 2, [-0.1] * 2], rtol=1e-5)


def test_gradients_are_rescaled_before_the_penalty_is_added():
    x = with_gradient([2.0, 4.0], [8.0, 8.0])
    Momentum(1.0, 0.5, [x], weight_decay=0.5, rescale_grad=0.25).step()
    assert x.tolist() == [-1, 0]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_master_weights_keep_small_steps(dtype):
    for multi_precision, want in [(False, 1.0), (True, 0.9921875)]:
        x = with_gradient([1.0, 1.0], [1.0, 1.0], dtype)
        optimizer = SGD(2**-13, [x], multi_precision=multi_precision)
        for _ in range(64):
            optimizer.step()
        assert (x.dtype.name, x.tolist()) == (dtype, [want, want])
        assert ("master_weights" in optimizer.state_dict()) == multi_precision


@pytest.mark.parametrize("shape", [(), (0, 2)])
@pytest.mark.parametrize("case", ["Adam(0.5, parameters=both)", "ASGD(0.5, 2, both)", "Lamb(0.5, 0, parameters=both)"])
def test_a_number_or_an_empty_tensor_is_a_parameter_too(case, shape):
    both = [with_gradient(np.ones(shape), np.ones(shape), "float64") for _ in range(2)]
    make_optimizer(newir, case, both).step()
    np.testing.assert_allclose(both[0].numpy(), np.full(shape, 0.5), rtol=1e-5, strict=True)


def test_lbfgs_finds_the_bottom_of_rosenbrocks_valley():
    x = newir.to_tensor([-1.2, 1.0], "float64", stop_gradient=False)
    optimizer = LBFGS(max_iter=100, line_search_fn="strong_wolfe", parameters=[x])

    def closure():
        optimizer.clear_grad()
        loss = (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == pytest.approx(24.2)
    np.testing.assert_allclose(x.numpy(), [1, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: SGD(0.1), "needs its parameters"),
        (lambda x: SGD(0.1, []), "nothing to optimize"),
        (lambda x: SGD(0.1, x), "must be a list of tensors"),
        (lambda x: SGD([x]), "learning_rate must be a number"),
        (lambda x: SGD(0.1, [{"params": [x]}, {"params": [x]}]), "more than one group"),
        (lambda x: SGD(0.1, [x], grad_clip=1.0), "grad_clip must be"),
        (lambda x: SGD(lr.StepDecay(0.1, 1), [x]).set_lr(0.2), "a scheduler controls"),
        (lambda x: Adam(beta1=1.0, parameters=[x]), r"beta1 must be in \[0, 1\)"),
        (lambda x: Rprop(100, parameters=[x]), "learning_rate must be in"),
        (lambda x: newir.optimizer.Optimizer(0.1, [x]).step(), "must define step"),
        (lambda x: LBFGS(parameters=[x]).step(), "needs a closure"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(newir.Error, match=message):
        mistake(with_gradient([1.0], [1.0]))
