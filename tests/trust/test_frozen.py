"""Files that newir 0.1 wrote. They are never written again. tests/framework has the frozen .newir files."""

from pathlib import Path

import numpy as np
import pytest

import newir
from newir import nn
from newir.formats.tuning_file import read_tuning
from newir_cinn.loops.machine import Choice, Machine
from support import assert_close

FROZEN = Path(__file__).with_name("frozen")
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()
PLAIN = {"epoch": 3, "loss": 0.25, "notes": ["é", None, (1, b"2")], "seen": {4}}
X = np.sin(np.arange(12, dtype="float32")).reshape(4, 3)


def tensors():
    return {dtype: newir.to_tensor([[0, 1, 2], [3, 4, 5]]).astype(dtype) for dtype in DTYPES}


def new_model(start):
    net = nn.Sequential(nn.Linear(3, 3, nn.initializer.Constant(start), bias_attr=False), nn.BatchNorm1D(3))
    optimizer = newir.optimizer.AdamW(newir.optimizer.lr.StepDecay(0.1, 1, 0.5), parameters=net.parameters())
    model = newir.Model(net)
    model.prepare(optimizer, nn.MSELoss())
    return model, optimizer


def train(model, optimizer):
    for _ in range(2):
        model.train_batch([X], [X])
        optimizer._learning_rate.step()


@pytest.mark.parametrize("name", ["flat.pdparams", "flat.safetensors", "nested.pdparams"])
def test_every_dtype_and_plain_value_opens(name):
    loaded = newir.load(FROZEN / name)
    if name == "nested.pdparams":
        assert loaded["plain"] == PLAIN
        (loaded,) = loaded["tensors"]
    assert {key: (x.dtype, x.tolist()) for key, x in loaded.items()} == {
        key: (x.dtype, x.tolist()) for key, x in tensors().items()
    }


def test_a_tuning_file_opens():
    assert read_tuning(FROZEN / "tuning.json", Machine(32, 16)) == {"product": Choice(2), "convolution": Choice(3, 4)}


def test_training_goes_on_from_a_frozen_checkpoint():
    whole, resumed = new_model(0.5), new_model(9.0)
    train(*whole)
    resumed[0].load(FROZEN / "training")
    for model, optimizer in (whole, resumed):
        train(model, optimizer)
    for name, x in whole[0].network.state_dict().items():
        assert_close(resumed[0].network.state_dict()[name], x)
