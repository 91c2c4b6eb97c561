"""Small trainings that run alike on newir and on Paddle. Run with Paddle's Python, it records Paddle's numbers."""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).parent / "recorded" / "training.json"
STEPS = 7  # RAdam starts to adapt at the sixth
START = {"w": [0.5, -1.5, 2.0], "b": [0.25, -0.75]}

# `w` and `b` are the parameters, and `both` is the list of them.
OPTIMIZERS = [
    "SGD(0.05, both)",
    "SGD(0.05, both, weight_decay=L1Decay(0.3), grad_clip=ClipGradByValue(1.0, -2.0))",
    "SGD(lr.StepDecay(0.05, 2, 0.5), both, weight_decay=0.1, grad_clip=ClipGradByNorm(3.0))",
    "SGD(0.05, [{'params': [w], 'learning_rate': 0.1, 'weight_decay': 0.5}, {'params': [b]}], weight_decay=0.1)",
    "SGD(0.05, [{'params': [w]}, {'params': [b]}], grad_clip=ClipGradByGlobalNorm(2.0))",
    "SGD(0.05, [{'params': [w], 'grad_clip': ClipGradByValue(0.5)}, {'params': [b]}])",
    "SGD(0.05, [having(w, regularizer=L1Decay(0.5)), having(b, optimize_attr={'learning_rate': 0.5})], 0.1)",
    "SGD(0.05, [having(w, need_clip=False), b], grad_clip=ClipGradByGlobalNorm(0.5))",
    "SGD(0.05, [{'params': [having(w, regularizer=L1Decay(0.5), optimize_attr={'learning_rate': 0.5}), b]}])",
    "SGD(0.05, [{'params': [w], 'weight_decay': None}, {'params': [b], 'weight_decay': 0.0}], weight_decay=0.5)",
    "Momentum(0.02, 0.8, both)",
    "Momentum(0.02, 0.8, both, use_nesterov=True, weight_decay=L2Decay(0.2))",
    "Momentum(0.02, 0.8, [{'params': [w], 'momentum': 0.3}, {'params': [b]}], weight_decay=0.2)",
    "Adam(0.1, parameters=both)",
    "Adam(0.1, 0.7, 0.8, 1e-2, both, 0.1, ClipGradByGlobalNorm(2.0), amsgrad=True)",
    "Adam(0.1, to_tensor([0.9]), to_tensor([0.999]), parameters=both)",
    "Adam(0.1, parameters=[{'params': [w], 'beta1': 0.5, 'learning_rate': 0.3}, {'params': [b]}])",
    "AdamW(lr.CosineAnnealingDecay(0.1, 5), parameters=both, weight_decay=0.3)",
    "AdamW(0.1, parameters=both, weight_decay=0.3, apply_decay_param_fun=lambda name: name == 'w')",
    "AdamW(0.1, parameters=[{'params': [w], 'weight_decay': 0.5, 'learning_rate': 0.3}, {'params': [b]}])",
    "AdamW(0.1, parameters=[having(w, regularizer=L2Decay(2.0)), having(b, optimize_attr={'learning_rate': 0.5})])",
    "Adamax(0.1, 0.7, 0.8, 1e-2, both, 0.1)",
    "NAdam(0.1, 0.7, 0.8, 1e-2, 0.5, both, 0.1)",
    "RAdam(0.1, 0.7, 0.95, 1e-2, both, 0.1)",
    "Lamb(0.1, 0.2, 0.7, 0.8, 1e-2, both, exclude_from_weight_decay_fn=lambda p: p.name == 'b')",
    "Lamb(0.1, 0.0, parameters=both, always_adapt=True)",
    "Adagrad(0.1, 1e-2, both, 0.1, initial_accumulator_value=0.5)",
    "Adadelta(0.5, 1e-2, 0.8, both, 0.1)",
    "RMSProp(0.05, parameters=both)",
    "RMSProp(0.05, 0.8, 1e-2, 0.5, True, both, 0.1)",
    "Rprop(0.2, (0.05, 0.3), both, (0.4, 1.3))",
    "ASGD(0.05, 3, both, 0.1)",
]
LINE_SEARCHES = [
    "LBFGS(0.3, 2, parameters=both, history_size=3)",
    "LBFGS(1.0, 2, parameters=both, line_search_fn='strong_wolfe')",
]
SCHEDULERS = [
    "NoamDecay(16, 4, 2.0)",
    "PiecewiseDecay([2, 5], [0.5, 0.2, 0.1])",
    "NaturalExpDecay(0.5, 0.1)",
    "InverseTimeDecay(0.5, 0.1)",
    "ExponentialDecay(0.5, 0.9, last_epoch=2)",
    "PolynomialDecay(0.5, 4, 0.1, 2.0)",
    "PolynomialDecay(0.5, 4, 0.1, 0.5, cycle=True)",
    "MultiStepDecay(0.5, [2, 5], 0.3)",
    "StepDecay(0.5, 3, 0.3)",
    "LambdaDecay(0.5, lambda epoch: 1 / (epoch + 2))",
    "MultiplicativeDecay(0.5, lambda epoch: 1 - epoch / 30)",
    "LinearLR(0.5, 5, 0.25, 0.75)",
    "LinearWarmup(0.3, 3, 0.0, 0.5)",
    "LinearWarmup(CosineAnnealingDecay(0.5, 4), 3, 0.1, 0.5)",
    "CosineAnnealingDecay(0.5, 3, 0.1)",
    "CosineAnnealingDecay(0.5, 5, last_epoch=1)",
    "CosineAnnealingWarmRestarts(0.5, 3, eta_min=0.1)",
    "CosineAnnealingWarmRestarts(0.5, 2, 2)",
    "OneCycleLR(0.5, 16)",
    "OneCycleLR(0.5, 16, 5.0, 0.01, 0.25, 'linear', True)",
    "CyclicLR(0.1, 0.5, 2, 3)",
    "CyclicLR(0.1, 0.5, 2, mode='triangular2')",
    "CyclicLR(0.1, 0.5, 2, mode='exp_range', exp_gamma=0.9)",
    "CyclicLR(0.1, 0.5, 3, scale_fn=lambda cycle: 1 / cycle)",
    "ReduceOnPlateau(0.5, patience=1, cooldown=1, min_lr=0.01)",
    "ReduceOnPlateau(0.5, 'max', 0.5, 0, 0.5, 'abs')",
]


def having(param, **attributes):
    for name, value in attributes.items():
        setattr(param, name, value)
    return param


def make_parameters(paddle, dtype="float32"):
    params = [paddle.create_parameter([len(start)], dtype) for start in START.values()]
    for param, (name, start) in zip(params, START.items(), strict=True):
        param.set_value(paddle.to_tensor(start).astype(dtype))
        param.name = name
    return params


def make_optimizer(paddle, case, both):
    names = vars(paddle.nn) | vars(paddle.regularizer) | vars(paddle.optimizer)
    w, b = both
    return eval(case, names | {"w": w, "b": b, "both": both, "having": having, "to_tensor": paddle.to_tensor})


def loss_of(w, b, x):
    miss = w * w * x - b.sum()
    return (miss * miss).sum() / 4 + (b * b).sum()


def batch(step):
    return np.cos(np.arange(3, dtype="float32") + step) / 4 + 1


def step_scheduler(optimizer):
    if hasattr(optimizer._learning_rate, "step"):
        optimizer._learning_rate.step()


def train(paddle, optimizer, both, steps):
    def measure(step=0):
        optimizer.clear_grad()
        loss = loss_of(*both, paddle.to_tensor(batch(step)))
        loss.backward()
        return loss

    for step in steps:
        if isinstance(optimizer, paddle.optimizer.LBFGS):
            optimizer.step(measure)
        else:
            measure(step)
            optimizer.step()
        step_scheduler(optimizer)


def outcome(optimizer, both):
    """The weights and the accumulators. Paddle's keys end in a number that counts the optimizers of a process."""
    tensors = {key.rpartition("_")[0]: x for key, x in optimizer.state_dict().items() if hasattr(x, "shape")}
    return {key: x.numpy().tolist() for key, x in (dict(zip(START, both, strict=True)) | tensors).items()}


def rates(paddle, case):
    """Twelve steps, a jump back, and two more steps."""
    scheduler, found = eval(case, dict(vars(paddle.optimizer.lr))), []
    for step, epoch in enumerate([None] * 12 + [4, None, None]):
        found.append(scheduler())
        scheduler.step(*[3 - step % 4 * 0.4 - (step == 7)] * case.startswith("Reduce"), epoch=epoch)
    return [*found, scheduler()]


def record(paddle):
    found = {case: rates(paddle, case) for case in SCHEDULERS}
    for case in OPTIMIZERS + LINE_SEARCHES:
        both = make_parameters(paddle)
        optimizer = make_optimizer(paddle, case, both)
        train(paddle, optimizer, both, range(STEPS if case in OPTIMIZERS else 3))
        found[case] = outcome(optimizer, both)
    rounded = json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.8g}"))
    RECORD.write_text("{\n" + ",\n".join(json.dumps({key: x})[1:-1] for key, x in rounded.items()) + "\n}\n")


if __name__ == "__main__":
    record(__import__("paddle"))
