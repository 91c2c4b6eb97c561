"""Makes the stand-in for a pretrained model that fine_tuning.ipynb opens: Paddle 1 files that tell 0 to 4 apart."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import newir
from legacy_writer import LegacyWriter
from newir import nn


def digits(first: int, last: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """scikit-learn's 8 by 8 images of these digits, shuffled, with labels that count from `first`."""
    data = load_digits()
    chosen = np.random.default_rng(0).permutation(np.flatnonzero((data.target >= first) & (data.target <= last)))
    return (data.images[chosen, None] / 16).astype("float32"), data.target[chosen].astype("int64") - first


def write_old_model(folder: Path) -> None:
    newir.seed(0)
    first, second, dense = nn.Conv2D(1, 16, 3, padding=1), nn.Conv2D(16, 32, 3, padding=1), nn.Linear(32 * 4 * 4, 5)
    network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.MaxPool2D(2), nn.Flatten(), dense)
    optimizer = newir.optimizer.Adam(3e-3, parameters=network.parameters())
    images, labels = map(newir.to_tensor, digits(0, 4))
    for _ in range(40):
        nn.functional.cross_entropy(network(images), labels).backward()
        optimizer.step()
        optimizer.clear_grad()

    model = LegacyWriter()

    def add_bias(x: str, name: str, layer: nn.Layer) -> str:
        bias = model.weight(f"{name}.b", layer.bias.numpy())
        return model.op("elementwise_add", {"X": x, "Y": bias}, f"{name}.biased", axis=1)

    x = model.feed("image", [-1, 1, 8, 8])
    for name, layer in [("conv1", first), ("conv2", second)]:
        inputs = {"Input": x, "Filter": model.weight(f"{name}.w", layer.weight.numpy())}
        x = add_bias(model.op("conv2d", inputs, {"Output": name}, paddings=[1, 1]), name, layer)
        x = model.op("relu", {"X": x}, f"{name}.relu")
    x = model.op("pool2d", {"X": x}, "features", pooling_type="max", ksize=[2, 2], strides=[2, 2])
    x = add_bias(model.op("mul", {"X": x, "Y": model.weight("fc.w", dense.weight.numpy())}, "fc"), "fc", dense)
    model.fetch(model.op("softmax", {"X": x}, "probabilities"))
    model.save_as_paddle_1(folder)
