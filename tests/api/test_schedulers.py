import json

import pytest

import newir
from newir.optimizer import lr
from training_cases import RECORD, SCHEDULERS, rates

PADDLE = json.loads(RECORD.read_text())


@pytest.mark.parametrize("case", SCHEDULERS)
def test_it_follows_paddle(case):
    assert rates(newir, case) == pytest.approx(PADDLE[case], rel=1e-6)


@pytest.mark.parametrize("case", SCHEDULERS)
def test_it_goes_on_from_its_state(case):
    first, second = (eval(case, dict(vars(lr))) for _ in range(2))
    metric = [newir.to_tensor(1.0)] * case.startswith("Reduce")
    for _ in range(5):
        first.step(*metric)
    second.set_state_dict(first.state_dict())
    for _ in range(6):
        assert second() == pytest.approx(first())
        first.step(*metric)
        second.step(*metric)


def test_a_scheduler_of_ones_own(capsys):
    class Halving(lr.LRScheduler):
        def get_lr(self):
            return self.base_lr / 2**self.last_epoch

    scheduler = Halving(1.0, verbose=True)
    optimizer = newir.optimizer.SGD(0.1, [newir.to_tensor(1.0)])
    optimizer.set_lr_scheduler(scheduler)
    scheduler.step()
    assert optimizer.get_lr() == 0.5
    assert "0.5 from epoch 1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("StepDecay(0.1, 0)", "step_size must be at least 1"),
        ("StepDecay('0.1', 1)", "learning_rate must be a number"),
        ("MultiStepDecay(0.1, [3, 2])", "must increase"),
        ("PiecewiseDecay([1, 2], [0.1, 0.2])", "more values than boundaries"),
        ("OneCycleLR(0.1, 4).step(5)", "past total_steps"),
        ("CyclicLR(0.1, 0.2, 2, mode='saw')", "mode must be 'triangular' or"),
    ],
)
def test_mistakes_are_explained(case, message):
    with pytest.raises(newir.Error, match=message):
        eval(case, dict(vars(lr)))
