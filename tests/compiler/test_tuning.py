"""A tuning run, and the file that makes its choices repeatable."""

import json

import numpy as np
import pytest

import newir
from newir_cinn import tuning
from support import assert_close, random


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    nn, path = newir.nn, tmp_path_factory.mktemp("tuning") / "model"
    layers = nn.Conv2D(3, 16, 3, padding=1), nn.Conv2D(16, 16, 3, padding="SAME"), nn.AdaptiveAvgPool2D(1)
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 9))
    newir.jit.save(net, path, [newir.static.InputSpec([None, 3, None, None], name="x")])
    return path


def kernels(model, feed):
    with newir.profile() as profile:
        model.run(feed)
    return [event.name for event in profile.events if event.category == "kernel"]


def test_stored_choices_give_the_same_kernels_and_bits(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "_LEAST_GAIN", 0)  # every rival wins, whatever the clock says
    monkeypatch.setattr(tuning, "_candidates", lambda product, _: [tuning.Choice(1, product.sides[:2][-1])])
    model, feed, file = newir.load_model(saved), {"x": random(2, 3, 9, 11)}, tmp_path / "choices.json"
    before, want = kernels(model, feed), model.run(feed)[0]
    model.tune(feed, file)
    assert len(json.loads(file.read_text())["choices"]) == 3
    again = newir.load_model(saved, tuning=file)
    assert kernels(again, feed) == kernels(model, feed) != before
    assert any(name.startswith("winograd_conv") and "(tensor<16x" in name for name in kernels(again, feed))
    np.testing.assert_array_equal(again.run(feed)[0], model.run(feed)[0])
    assert_close(again.run(feed)[0], want)


def test_a_real_run_keeps_the_answer(saved, tmp_path):
    model, feed = newir.load_model(saved), {"x": random(1, 3, 8, 8)}
    model.tune(feed, tmp_path / "choices.json")
    assert_close(newir.load_model(saved, tuning=tmp_path / "choices.json").run(feed)[0], model.run_reference(feed)[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a file that"),
        ({"version": 2}, "version 2, from a newer"),
        ({"cpu": "8 registers of 64 bits"}, "tune again"),
        ({"choices": []}, "not a file that"),
        ({"choices": {"a": {"vectors": 99}}}, "impossible choice for a"),
        ({"choices": {"a": {"vectors": 1, "side": 3}}}, "impossible choice for a"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(saved, tmp_path, monkeypatch, change, message):
    monkeypatch.setenv("NEWIR_CPU_TARGET", "sse2")
    content = {"format": "newir tuning", "version": 1, "cpu": "16 registers of 128 bits", "choices": {}}
    (file := tmp_path / "choices.json").write_text(json.dumps(content), "utf-8-sig")
    newir.load_model(saved, tuning=file)
    file.write_text(json.dumps(content | change))
    with pytest.raises(newir.Error, match=message):
        newir.load_model(saved, tuning=file)


def test_the_largest_of_like_products_is_timed(tmp_path, monkeypatch):
    nn, timed = newir.nn, []
    net = nn.Sequential(nn.Conv2D(16, 16, 3, padding=1), nn.MaxPool2D(16), nn.Conv2D(16, 16, 3, padding=1))
    newir.jit.save(net, tmp_path / "net", [newir.static.InputSpec([1, 16, None, None], name="x")])
    monkeypatch.setattr(tuning, "_fastest", lambda x, sizes, *_: timed.append(x.types[0].substitute(sizes).shape))
    newir.load_model(tmp_path / "net").tune({"x": random(1, 16, 64, 64)}, tmp_path / "choices.json")
    assert timed == [[1, 64, 64, 16]]


def test_a_bad_path_is_refused_before_any_timing(saved, tmp_path, monkeypatch):
    monkeypatch.delattr(tuning, "_fastest")
    for path, message in [(None, "needs a path"), (tmp_path, "is a folder")]:
        with pytest.raises(newir.Error, match=message):
            newir.load_model(saved).tune({"x": random(1, 3, 8, 8)}, path)
