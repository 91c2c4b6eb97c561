import copy
import pickle

import numpy as np
import pytest

import newir
from demo import write_small_model
from legacy_writer import LegacyWriter
from newir.static import InputSpec
from support import assert_close, random

IMAGES = random(6, 1, 28, 28)


@pytest.fixture
def loaded(tmp_path):
    write_small_model(tmp_path / "old")
    return newir.jit.load(tmp_path / "old")


def test_the_two_sides_of_a_cut_make_the_whole(loaded):
    assert list(loaded.variables()) == ["image", "conv", "norm", "relu", "pool", "fc", "logits", "probabilities"]
    body, head = loaded.cut("pool"), loaded.cut(inputs="pool")
    assert sorted(head.state_dict()) == ["fc.b", "fc.w"]
    assert head.state_dict()["fc.w"] is loaded.state_dict()["fc.w"]
    assert_close(head(body(IMAGES)).numpy(), loaded(IMAGES).numpy())
    relu, pool = body.cut(["relu", "pool"], "conv")(body.cut("conv")(image=IMAGES))
    assert (relu.shape, pool.shape) == ([6, 16, 28, 28], [6, 16, 14, 14])


def test_a_cut_that_cannot_be_made(loaded):
    with pytest.raises(newir.ArgumentError, match="'nowhere'"):
        loaded.cut("nowhere")
    with pytest.raises(newir.ArgumentError, match="also need the inputs 'image'"):
        loaded.cut("conv", "pool")


def test_a_new_head_is_trained_and_saved_with_its_body(loaded, tmp_path):
    body, labels = loaded.cut("pool"), newir.arange(6) % 3
    network = newir.nn.Sequential(body, newir.nn.Flatten(), newir.nn.Linear(16 * 14 * 14, 3))
    body.state_dict()["conv.w"].stop_gradient = True
    before = {name: x.numpy() for name, x in body.state_dict().items()}
    optimizer = newir.optimizer.Adam(1e-3, parameters=network.parameters())
    for _ in range(60):
        newir.nn.functional.cross_entropy(network(IMAGES), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
    changed = [name for name, x in body.state_dict().items() if not np.array_equal(x.numpy(), before[name])]
    assert sorted(changed) == ["norm.bias", "norm.scale"]
    newir.jit.save(network, tmp_path / "new", [InputSpec([None, 1, 28, 28])])
    assert newir.load_model(tmp_path / "new")(IMAGES)[0].argmax(1).tolist() == labels.tolist()


def test_a_model_of_sequences_is_trained_and_keeps_its_names(tmp_path):
    writer = LegacyWriter()
    writer.op("mul", {"X": writer.feed("x", [-1, 2], lod_level=1), "Y": writer.weight("w", random(2, 1))}, "scores")
    writer.fetch(writer.op("sequence_pool", {"X": "scores"}, "sums", pooltype="AVERAGE"))
    writer.save_as_paddle_1(tmp_path / "old")
    layer, x = newir.jit.load(tmp_path / "old"), random(5, 2)
    for offsets in ([0, 1, 5], [0, 2, 3, 5]):
        means = np.stack([part.mean(0) for part in np.split(x, offsets[1:-1])])
        layer.clear_gradients()
        layer(sequences := newir.LoDTensor(x, [offsets])).sum().backward()
        assert_close(layer.parameters()[0].grad.numpy(), means.sum(0)[:, None])
    layer.set_state_dict({"w": np.ones((2, 1), "float32")})
    newir.jit.save(layer, tmp_path / "new")
    model = newir.load_model(tmp_path / "new")
    assert [x.name for x in model.outputs] == ["sums"]
    assert_close(model.run({"x": sequences})[0], means.sum(1, keepdims=True))
    assert list(newir.jit.load(tmp_path / "new").variables()) == ["x", "scores", "sums"]
    with pytest.raises(newir.ArgumentError, match="holds sequences"):
        layer(x)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_and_a_replaced_parameter_hold_in_calls_cuts_and_files(loaded, tmp_path, duplicate):
    before = loaded(IMAGES).numpy()
    twin = duplicate(loaded)
    assert list(twin.variables()) == list(loaded.variables())
    assert_close(twin(IMAGES), before)
    twin.state_dict()["fc.w"].set_value(newir.zeros_like(twin.state_dict()["fc.w"]))
    setattr(twin, "fc.b", newir.nn.Parameter(newir.zeros_like(twin.state_dict()["fc.b"])))
    newir.jit.save(twin, tmp_path / "twin")
    for layer in (twin, twin.cut(), newir.jit.load(tmp_path / "twin")):
        assert_close(layer(IMAGES), np.full_like(before, 1 / before.shape[1]))
    assert_close(loaded(IMAGES), before)
