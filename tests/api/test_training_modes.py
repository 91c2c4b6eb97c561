"""An optimizer gives the same numbers eagerly, in a static program and in a compiled step."""

import json

import numpy as np
import pytest

import newir
from newir import static
from newir.optimizer import SGD, Adam, lr
from training_cases import (
    OPTIMIZERS,
    RECORD,
    STEPS,
    batch,
    loss_of,
    make_optimizer,
    make_parameters,
    outcome,
    step_scheduler,
)

PADDLE = json.loads(RECORD.read_text())


def eager_step(optimizer, both):
    def step(x):
        loss = loss_of(*both, x)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def compiled_step(optimizer, both):
    return newir.jit.to_static(eager_step(optimizer, both))


def static_step(optimizer, both):
    with static.program_guard(program := static.Program()):
        loss = loss_of(*both, static.data("x", [3], "float32"))
        optimizer.minimize(loss)
    executor = static.Executor()
    return lambda x: executor.run(program, {"x": x}, [loss])[0]


def x(step=0):
    return newir.to_tensor(batch(step))


in_programs = pytest.mark.parametrize("make_step", [compiled_step, static_step])


@in_programs
@pytest.mark.parametrize("case", OPTIMIZERS)
def test_it_follows_paddle(case, make_step):
    both = make_parameters(newir)
    optimizer = make_optimizer(newir, case, both)
    step = make_step(optimizer, both)
    for number in range(STEPS):
        step(x(number))
        step_scheduler(optimizer)
    got = outcome(optimizer, both)
    assert got.keys() == PADDLE[case].keys()
    for key, want in PADDLE[case].items():
        np.testing.assert_allclose(got[key], want, rtol=2e-5, atol=2e-5, err_msg=key)


@in_programs
def test_changes_between_steps_take_effect(make_step):
    def losses(make_step):
        both = make_parameters(newir)
        optimizer, scheduler = Adam(0.1, parameters=both), lr.ExponentialDecay(0.2, 0.5)
        step = make_step(optimizer, both)
        found = [step(x())]
        early = {key: tensor.clone() for key, tensor in optimizer.state_dict().items()}
        for change in [
            lambda: optimizer.set_lr(0.01),
            lambda: optimizer.set_state_dict(early),
            lambda: both[1].set_value(newir.to_tensor([1.0, 2.0])),
            lambda: optimizer.set_lr_scheduler(scheduler),
            scheduler.step,
        ]:
            change()
            found += [step(x()), step(x())]
        return [loss.item() for loss in found]

    assert losses(make_step) == pytest.approx(losses(eager_step), rel=1e-5)


def test_a_compiled_step_can_step_its_scheduler_and_clip_in_place():
    def weights(compile):
        both = make_parameters(newir)
        scheduler = lr.LinearWarmup(lr.ExponentialDecay(0.2, 0.5), 2, 0.05, 0.2)
        optimizer = SGD(scheduler, both)

        @compile
        def step(x):
            loss_of(*both, x).backward()
            newir.nn.utils.clip_grad_norm_(both, 1.0)
            optimizer.step()
            scheduler.step()
            optimizer.clear_grad(False)

        for number in range(5):
            step(x(number))
        assert scheduler.last_epoch == 5
        return both[0].tolist(), getattr(step, "_trace_count", None)

    assert weights(newir.jit.to_static) == (pytest.approx(weights(lambda step: step)[0], rel=1e-5), 1)


def test_a_rate_that_is_read_as_a_number_is_never_stale():
    scheduler = lr.ExponentialDecay(1.0, 0.5)
    optimizer = SGD(scheduler, [x()])
    scaled = newir.jit.to_static(lambda x: x * optimizer.get_lr())
    for want in (1, 0.5):
        assert scaled(newir.to_tensor(1.0)).item() == want
        scheduler.step()
    with pytest.raises(newir.ModeError, match="after changing one"):
        newir.jit.to_static(lambda x: scheduler.step() or x * scheduler())(x())


@pytest.mark.parametrize("case", ["SGD(0.1, both)", "lr.StepDecay(0.1, 1)", "w.owner.set_state_dict({})"])
def test_what_a_compiled_function_cannot_repeat_is_refused(case):
    both = make_parameters(newir)
    both[0].owner = SGD(0.1, both)
    with pytest.raises(newir.ModeError, match="would happen only once"):
        newir.jit.to_static(lambda: make_optimizer(newir, case, both))()


def test_minimize_finds_the_program_and_stops_at_a_value():
    w, b = both = make_parameters(newir)
    with static.program_guard(program := static.Program()):
        blocked = w * 5
        loss = (blocked + w).sum() + b.sum()
    newir.optimizer.Momentum(0.5, parameters=both).minimize(loss, no_grad_set=[blocked])
    static.Executor().run(program)
    assert (w.tolist(), program.state_dict()["w_velocity_0"].tolist()) == ([0, -2, 1.5], [1, 1, 1])


def test_a_static_program_brings_its_own_parameters():
    newir.enable_static()
    with static.program_guard(main := static.Program(), startup := static.Program()):
        layer, scheduler = newir.nn.Linear(3, 1, newir.nn.initializer.Constant(1)), lr.ExponentialDecay(1.0, 0.5)
        loss = layer(static.data("x", [None, 3], "float32")).sum()
        _, pairs = SGD(scheduler).minimize(loss, no_grad_set={layer.bias.name})
    executor, found = static.Executor(), []
    executor.run(startup)
    for _ in range(3):
        found.append(executor.run(main, {"x": np.ones((1, 3), "float32")}, [loss, pairs[0][1]]))
        scheduler.step()
    assert [(loss.item(), grad.sum()) for loss, grad in found] == [(3, 3), (0, 3), (-1.5, 3)]
