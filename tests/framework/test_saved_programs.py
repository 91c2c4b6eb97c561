"""newir's own model files."""

import array
import copy
import ctypes
import os
from pathlib import Path

import numpy as np
import pytest

import newir
from newir import jit, nn
from newir.formats.program_file import VERSION
from newir.formats.safetensors_file import read_safetensors, write_safetensors
from newir.static import InputSpec
from support import assert_close, random

FROZEN = Path(__file__).parent / "frozen"
SPEC = [InputSpec([None, 4], name="x")]


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.Dropout(0.5))
        self.gate = nn.Linear(4, 1)

    def forward(self, x):
        y = self.body(x)
        y = newir.static.nn.cond(x.sum() > 0, lambda: y * self.gate(y.detach()), lambda: y.tanh())
        return {"y": y, "rest": (y.reshape([x.shape[0] * 2, 2]), None)}


@pytest.fixture
def saved(tmp_path):
    newir.seed(0)
    net = Network()
    net(newir.to_tensor(random(8, 4)))
    jit.save(net, tmp_path / "folder" / "net", SPEC)
    assert net.training
    return net.eval(), tmp_path / "folder" / "net.newir"


def test_a_loaded_layer_computes_and_learns_as_the_original(saved):
    net, path = saved
    loaded = jit.load(path.with_suffix(""))
    for x in (newir.to_tensor(abs(random(3, 4))), newir.to_tensor(-abs(random(1, 4)))):
        got, want = loaded(x), net(x)
        assert_close(got["rest"][0], want["rest"][0])
        assert (type(got["rest"]), got["rest"][1]) == (tuple, None)
        got["y"].sum().backward()
        want["y"].sum().backward()
    twins = {parameter.name: parameter for parameter in loaded.parameters()}
    for parameter in net.parameters():
        assert twins[parameter.name].trainable == parameter.trainable
        if parameter.trainable:
            assert_close(twins[parameter.name].grad, parameter.grad)
    with pytest.raises(newir.ShapeError, match="the input 'x' must be"):
        loaded(newir.zeros([2, 5]))


def test_load_model_opens_it_by_folder_prefix_or_file_and_a_loaded_layer_saves_again(saved, tmp_path):
    net, path = saved
    jit.save(jit.load(path), tmp_path / "again")
    for place in (path.parent, path.with_suffix(""), str(path), tmp_path / "again"):
        model = newir.load_model(place)
        assert [(spec.name, spec.shape) for spec in model.inputs] == [("x", [-1, 4])]
        assert_close(model(random(2, 4))[0], net(newir.to_tensor(random(2, 4)))["y"])


def test_a_compiled_function_is_saved_as_it_was_last_called(tmp_path):
    table = newir.to_tensor(np.array([1 + 2j, 3j]))
    f = jit.to_static(lambda x, power: x**power * table)
    with pytest.raises(newir.ArgumentError, match="input_spec"):
        jit.save(f, tmp_path / "f")
    want = f(x := newir.to_tensor(random(2, dtype="float64")), 2)
    jit.save(f, tmp_path / "f")
    assert_close(jit.load(tmp_path / "f")(x), want)


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    net, path = saved
    before = path.read_bytes()

    def fail(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        jit.save(net.body, path, SPEC)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda arrays, text: text.update(version="99"), "version 99.*upgrade"),
        (lambda arrays, text: text.pop("format"), "no program"),
        (lambda arrays, text: text.update(program="program { nonsense }"), "line 1"),
        (lambda arrays, text: arrays.popitem(), "lacks"),
        (lambda arrays, text: arrays.update(dict.fromkeys(arrays, np.zeros(9))), "should be"),
    ],
)
def test_a_damaged_file_is_explained(saved, damage, message):
    arrays, text = read_safetensors(path := saved[1])
    damage(arrays, text)
    write_safetensors(path, arrays, text)
    with pytest.raises(newir.FormatError, match=message):
        newir.load_model(path)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_every_version_still_opens(version):
    """The samples are never written again. Each has its inputs, outputs and gradients beside it."""
    known, _ = read_safetensors(FROZEN / f"version_{version}.safetensors")
    path, x = FROZEN / f"version_{version}.newir", newir.to_tensor(known["image"], stop_gradient=False)
    assert_close(newir.load_model(path)(known["image"], known["words"])[0], known["result"])
    jit.load(path)(x, known["words"]).sum().backward()
    assert_close(x.grad, known["image_grad"])


def test_a_file_from_before_exchanges_had_rings_still_opens():
    """It is for a job of one, and gives the square of x, and y."""
    path, x, y = FROZEN / "exchanges_without_rings.newir", random(2, 4), random(3, 4, seed=1)
    for got, want in zip(newir.load_model(path)(x, y), (x * x, y), strict=True):
        assert_close(got, want)
    trained = newir.to_tensor(x, stop_gradient=False)
    jit.load(path)(trained, y)[0].sum().backward()
    assert_close(trained.grad, 2 * x)


def test_the_layers_that_a_function_calls_are_saved_in_inference_mode(tmp_path):
    dropout = nn.Dropout(0.5)
    jit.save(lambda x: dropout(x), tmp_path / "f", SPEC)
    assert_close(jit.load(tmp_path / "f")(random(8, 4)), random(8, 4))
    assert dropout.training


def test_a_saved_program_draws_what_eager_code_draws(tmp_path):
    def noisy(x):
        return x + newir.rand([2])

    x = newir.zeros([2])
    newir.jit.save(noisy, tmp_path / "noisy", [x])
    layer, model = newir.jit.load(tmp_path / "noisy"), newir.load_model(tmp_path / "noisy")
    draws = []
    for function in (noisy, layer, copy.deepcopy(layer), lambda x: model(x.numpy())[0]):
        newir.seed(3)
        draws.append([y.tolist() for y in (function(x), newir.rand([2]), function(x))])
    assert draws[1:] == draws[:1] * 3
    assert not layer.state_dict()


class Wrapped:
    def __init__(self, x):
        self.x = x

    def __array__(self, dtype=None, copy=None):
        return self.x


def test_a_loaded_layer_reads_buffers_and_array_likes_as_arrays(tmp_path):
    jit.save(lambda x: x + 1, tmp_path / "m", [InputSpec([None], name="x")])
    layer, x = jit.load(tmp_path / "m"), np.float32([1, 2])
    views = [memoryview(x), (ctypes.c_float * 2).from_buffer(x), Wrapped(x)]
    assert [layer(given).tolist() for given in [*views, array.array("f", x)]] == [[2, 3]] * 4
    x[0] = 5
    assert [layer(given).tolist() for given in views] == [[6, 3]] * 3
    with pytest.raises(newir.DTypeError, match="'x' must be float32, not float64"):
        layer(memoryview(np.zeros(2)))


def test_a_compiled_function_takes_a_buffer_that_cannot_be_hashed():
    function, view = jit.to_static(lambda x, y: x + newir.to_tensor(y)), memoryview(np.float32([1, 2]))
    assert function(newir.ones([2]), view).tolist() == [2, 3]
    view[0] = 5
    assert function(newir.ones([2]), view).tolist() == [6, 3]
