import json
import pickle

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter, tensor_bytes
from support import assert_close, random

W, B, X = random(4, 3), random(3), random(2, 4)


def linear(weight=W, bias_name="fc/b"):
    writer = LegacyWriter()
    writer.feed("unused", [1], col=1)
    writer.op("mul", {"X": writer.feed("x", [-1, 4]), "Y": writer.weight("w", weight)}, "product")
    writer.fetch(writer.op("elementwise_add", {"X": "product", "Y": writer.weight(bias_name, B)}, "y", axis=1), col=1)
    writer.fetch("product", col=0)
    return writer


def linear_json():
    def value(number, *shape):
        return {"%": number, "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape, "NCHW", [], 0]}}

    def op(kind, operands, result, **attrs):
        attributes = [{"N": name, "AT": {"#": "0.a_any", "D": setting}} for name, setting in attrs.items()]
        return {"#": f"1.{kind}", "A": attributes, "I": [{"%": number} for number in operands], "O": [result]}

    ops = [
        {"#": "p", "A": [0, 1, 1, "w"], "O": value(1, 4, 3)},
        {"#": "p", "A": [0, 1, 1, "fc/b"], "O": value(2, 3)},
        op("data", [], value(3, -1, 4), name="x"),
        op("data", [], value(4, 1), name="unused"),
        op("matmul", [3, 1], value(5, -1, 3), transpose_x=False, transpose_y=False),
        op("add", [5, 2], value(6, -1, 3)),
        op("fetch", [6], value(7, -1, 3), name="y", col=1),
        op("fetch", [5], value(8, -1, 3), name="product", col=0),
    ]
    return json.dumps({"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [{"ops": ops}]}]}})


def save(folder, layout):
    """Returns the program file."""
    writer = linear()
    if layout == "separate":
        writer.save_as_paddle_1(folder)
        return folder / "__model__"
    program, weights = layout.split()
    folder.mkdir(exist_ok=True)
    (folder / program).write_bytes(linear_json().encode() if program.endswith("json") else writer.program_bytes())
    (folder / weights).write_bytes(writer.combined_weights())
    return folder / program


LAYOUTS = ["separate", "__model__ __params__", "model params", "v1.2.pdmodel v1.2.pdiparams", "net.json net.pdiparams"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_opens_by_folder_prefix_or_file(tmp_path, layout):
    folder = tmp_path / "我的 模型 [1]"
    program = save(folder, layout)
    for other in ("README.md", "config.json", "net.pdiparams.info", "._net.pdmodel", ".DS_Store", "other.pdparams"):
        (folder / other).write_text("{}")
    paths = [folder, str(folder) + "/", program, program.with_suffix(""), *[folder / x for x in layout.split()[1:]]]
    for path in paths:
        model = newir.load_model(path)
        assert [(x.name, x.dtype, x.shape) for x in model.inputs] == [
            ("x", "float32", [-1, 4]),
            ("unused", "float32", [1]),
        ]
        assert [x.name for x in model.outputs] == ["product", "y"]
        for results in (model.run({"x": X}), model(X, [0.0]), model.run_reference({"x": X})):
            assert_close(results, [X @ W, X @ W + B])


def test_two_candidates_are_both_named(tmp_path):
    for layout in LAYOUTS[3:]:
        save(tmp_path, layout)
    with pytest.raises(newir.ArgumentError, match=r"net\.json and .*v1\.2\.pdmodel"):
        newir.load_model(tmp_path)
    assert_close(newir.load_model(tmp_path / "net").run({"x": X})[0], X @ W)


def test_a_weights_file_leads_to_its_own_program(tmp_path):
    for layout in LAYOUTS[2:4]:
        save(tmp_path, layout)
    (tmp_path / "v1.2.pdiparams.info").write_bytes(pickle.dumps({}))
    save(tmp_path / "old", "separate")
    for given, program in {"params": "model", "v1.2.pdiparams.info": "v1.2.pdmodel", "old/w": "old/__model__"}.items():
        assert repr(newir.load_model(tmp_path / given)).startswith(f"{tmp_path / program}:")
    with pytest.raises(newir.ArgumentError, match=r"model and .*v1\.2\.pdmodel"):
        newir.load_model(tmp_path)


def test_a_missing_model_names_the_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no model at .*nothing"):
        newir.load_model(tmp_path / "nothing")
    save(tmp_path / "inner", "separate")
    with pytest.raises(newir.MissingFileError, match=r"holds no .newir, __model__.*try .*inner"):
        newir.load_model(tmp_path)


def test_missing_weights_are_named(tmp_path):
    save(tmp_path / "old", "separate")
    (tmp_path / "old/w").unlink()
    with pytest.raises(FileNotFoundError, match=r"old/w is missing"):
        newir.load_model(tmp_path / "old")
    save(tmp_path, LAYOUTS[3]).with_suffix(".pdiparams").unlink()
    model = newir.load_model(tmp_path)
    assert "pd_op.matmul" in str(model.program)
    with pytest.raises(FileNotFoundError, match=r"v1\.2\.pdiparams"):
        model.run({"x": X})


@pytest.mark.parametrize("layout", LAYOUTS[3:])
@pytest.mark.parametrize("which", [0, 1])
def test_a_file_cut_off_anywhere_is_named(tmp_path, layout, which):
    save(tmp_path, layout)
    file = tmp_path / layout.split()[which]
    whole = file.read_bytes()
    for length in range(len(whole)):
        file.write_bytes(whole[:length])
        with pytest.raises(newir.FormatError, match=f"{file.name}: it is (cut off|empty)"):
            newir.load_model(tmp_path)


@pytest.mark.parametrize("file", ["v1.2.pdmodel", "v1.2.pdiparams"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "a Git LFS pointer"),
        (b"\n<!DOCTYPE html><html></html>", "a web page"),
        (b"PK\x03\x04" + bytes(99), "a zip archive"),
        (pickle.dumps({"w": 1}), "a pickle"),
    ],
)
def test_an_impostor_is_recognised(tmp_path, file, content, cause):
    save(tmp_path, LAYOUTS[3])
    (tmp_path / file).write_bytes(content)
    with pytest.raises(newir.FormatError, match=f"{file}: it is {cause}"):
        newir.load_model(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (linear(W.T).combined_weights(), r"wants 'w' as float32\[4, 3\], but the file has float32\[3, 4\]"),
        (linear(W.astype("float64")).combined_weights(), "the file has float64"),
        (linear().combined_weights() + tensor_bytes(B), "bytes follow the last weight"),
    ],
    ids=["shape", "dtype", "count"],
)
def test_weights_of_another_model_are_refused(tmp_path, content, cause):
    save(tmp_path, LAYOUTS[3]).with_suffix(".pdiparams").write_bytes(content)
    with pytest.raises(newir.FormatError, match=f"v1.2.pdiparams: .*{cause}.*another model"):
        newir.load_model(tmp_path)


def test_a_weight_cannot_name_a_file_outside_the_folder(tmp_path):
    linear(bias_name="../b").save_as_paddle_1(tmp_path / "model")
    with pytest.raises(newir.FormatError, match="outside"):
        newir.load_model(tmp_path / "model")


@pytest.mark.parametrize("layout", LAYOUTS[3:])
def test_a_damaged_program_opens_or_raises_our_error(tmp_path, layout):
    file, generator, opened = save(tmp_path, layout), np.random.default_rng(0), 0
    whole = file.read_bytes()
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[generator.integers(len(whole))] = generator.choice([*b"019-[", *generator.integers(256, size=5)])
        file.write_bytes(damaged)
        try:
            str(newir.load_model(file).program)
            opened += 1
        except newir.Error as error:
            assert str(tmp_path) in str(error)
    assert 0 < opened < 400


def test_another_device_is_refused(tmp_path):
    with pytest.raises(newir.UnsupportedError, match="a device is"):
        newir.load_model(save(tmp_path, "separate"), device="xpu")
