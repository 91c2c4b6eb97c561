"""Trains one network on scikit-learn's digits in three ways: eagerly, under to_static, and as a static program."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import newir as paddle
from newir import nn
from newir.optimizer import Optimizer
from newir.static import InputSpec

EPOCHS, BATCH_SIZE = 15, 32

Step = Callable[[Any, Any], Any]


def eager(net: nn.Layer, optimizer: Optimizer) -> Step:
    def step(images: paddle.Tensor, labels: paddle.Tensor) -> paddle.Tensor:
        loss = nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def compiled(net: nn.Layer, optimizer: Optimizer) -> Step:
    return paddle.jit.to_static(eager(net, optimizer), [InputSpec([None, 1, 8, 8]), InputSpec([None], "int64")])


def static(net: nn.Layer, optimizer: Optimizer) -> Step:
    program, executor = paddle.static.Program(), paddle.static.Executor()
    with paddle.static.program_guard(program):
        logits = net(paddle.static.data("images", [None, 1, 8, 8]))
        loss = nn.functional.cross_entropy(logits, paddle.static.data("labels", [None], "int64"))
        optimizer.minimize(loss)
    return lambda images, labels: executor.run(program, {"images": images, "labels": labels}, [loss])[0]


WAYS = {"eager": eager, "to_static": compiled, "static": static}


def train(way: Callable[[nn.Layer, Optimizer], Step], seed: int = 0) -> tuple[list[float], float]:
    """Each epoch's mean loss, and the accuracy on the digits that were held out."""
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype("float32")
    parts = train_test_split(images, digits.target, test_size=0.2, random_state=seed, stratify=digits.target)
    train_images, test_images, train_labels, test_labels = map(paddle.to_tensor, parts)

    paddle.seed(seed)
    np.random.seed(seed)
    net = nn.Sequential(
        nn.Conv2D(1, 32, 3, padding=1, bias_attr=False),
        nn.BatchNorm2D(32),
        nn.Silu(),
        nn.AvgPool2D(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 64),
        nn.Tanh(),
        nn.Dropout(0.1),
        nn.Linear(64, 10),
    )
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.05, EPOCHS)
    step = way(net, paddle.optimizer.Momentum(rate, parameters=net.parameters(), weight_decay=1e-4))
    loader = paddle.io.DataLoader(
        paddle.io.TensorDataset([train_images, train_labels]), batch_size=BATCH_SIZE, shuffle=True
    )
    losses = []
    for _ in range(EPOCHS):
        losses.append(float(np.mean([step(*batch).item() for batch in loader])))
        rate.step()

    net.eval()
    return losses, (net(test_images).argmax(1) == test_labels).astype("float32").mean().item()


if __name__ == "__main__":
    for name, way in WAYS.items():
        start = perf_counter()
        losses, accuracy = train(way)
        shown = " ".join(f"{loss:.4f}" for loss in losses)
        print(f"{name:9}  losses {shown}  held out {accuracy:.1%}  {perf_counter() - start:.1f} s")
