"""`convert_to_mixed_precision` writes Paddle's files, which a predictor then opens."""

from pathlib import Path

import numpy as np
import pytest

import newir
from effect_cases import is_below
from legacy_writer import LegacyWriter
from newir import inference
from newir.formats.locate import read_program
from newir.inference import PlaceType, PrecisionType
from newir_core.ir import as_dtype
from trust.disks import disk_full_after

THIRD = np.float32(1 / 3)


def converted(writer, folder, precision=PrecisionType.Half, *settings, **named):
    """A predictor of the new files, and their weights' dtypes."""
    writer.save_as_paddle_2(folder / "m")
    old, new = [folder / "m.pdmodel", folder / "m.pdiparams"], [folder / "new" / "a.pdmodel", folder / "b.bin"]
    inference.convert_to_mixed_precision(*old, *new, precision, PlaceType.GPU, *settings, **named)
    return inference.create_predictor(inference.Config(*new)), {x.name: x.dtype for x in read_program(new[0]).weights}


def line():
    writer = LegacyWriter()
    product = writer.variable("product", [-1, 1])
    writer.op("matmul_v2", {"X": writer.feed("x", [-1, 1]), "Y": writer.weight("w", np.full((1, 1), THIRD))}, product)
    slots = {"X": product, "Y": writer.weight("b", np.float32([1000.1]))}
    writer.fetch(writer.op("elementwise_add", slots, writer.variable("y", [-1, 1])))
    return writer


@pytest.mark.parametrize(
    ("precision", "dtype"), [(PrecisionType.Half, "float16"), (PrecisionType.Bfloat16, "bfloat16")]
)
@pytest.mark.parametrize("keeps_io", [True, False])
def test_weights_and_products_are_narrow(tmp_path, precision, dtype, keeps_io):
    predictor, dtypes = converted(line(), tmp_path, precision, keeps_io)
    assert dtypes == {"w": dtype, "b": dtype}
    assert (predictor.get_input_names(), predictor.get_output_names()) == (["x"], ["y"])
    narrow = as_dtype(dtype).dtype.type
    ends = np.float32 if keeps_io else narrow
    predictor.run([np.full((1, 1), 7.1, ends)])
    y = predictor.get_output_handle("y").copy_to_cpu()
    assert (y.dtype, y.item()) == (ends, ends(np.float32(narrow(7.1) * narrow(THIRD)) + np.float32(narrow(1000.1))))


def test_the_lists_choose_each_ops_type(tmp_path):
    x = np.float32([[7.1]])
    predictor, dtypes = converted(line(), tmp_path, black_list={"matmul_v2"})
    assert (dtypes, predictor.run([x])[0].item()) == ({"w": "float32", "b": "float16"}, x.item() * THIRD + 1000)
    predictor, dtypes = converted(line(), tmp_path, black_list={"elementwise_add"}, white_list={"elementwise_add"})
    assert (dtypes, predictor.run([x])[0].item()) == ({"w": "float16", "b": "float16"}, 1002.5)


def test_a_loop_casts_for_itself(tmp_path):
    writer = LegacyWriter()
    x, w = writer.feed("x", [1]), writer.weight("w", np.float32([[3.001]]))
    with writer.block("while", {"Condition": is_below(writer, x, 20), "X": [x, w]}, x):
        writer.op("matmul_v2", {"X": x, "Y": w}, x)
        is_below(writer, x, 20)
    writer.fetch(x)
    predictor, dtypes = converted(writer, tmp_path, PrecisionType.Half, False)
    y = predictor.run([np.float16([1])])[0].numpy()
    step = np.float16(3.001)
    assert (dtypes, y.dtype, y.item()) == ({"w": "float16"}, np.float16, step * step * step)


def test_state_statistics_and_large_numbers_stay_in_float32(tmp_path):
    writer = LegacyWriter()
    count, large, gain = (
        writer.weight(*x) for x in [("n", np.float32([0])), ("l", np.float32([1e9])), ("g", np.ones(2, "f"))]
    )
    writer.op("layer_norm", {"X": writer.feed("x", [1, 2]), "Scale": gain}, {"Y": "y"}, epsilon=0.0)
    writer.op("elementwise_add", {"X": count, "Y": large}, count)
    writer.fetch(writer.op("elementwise_mul", {"X": "y", "Y": count}, "z"))
    predictor, dtypes = converted(writer, tmp_path)
    assert set(dtypes.values()) == {"float32"}
    assert predictor.run([np.float32([[1, 3]])])[0].tolist() == [[-1e9, 1e9]]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mixed_precision": PrecisionType.Int8}, newir.ArgumentError, "Half or Bfloat16"),
        ({"backend": PlaceType.CPU}, newir.ArgumentError, "PlaceType.GPU"),
        ({"black_list": "matmul_v2"}, newir.DTypeError, "a set of op types"),
        ({"grey_list": set()}, newir.ArgumentError, "not grey_list"),
        ({"mixed_params_file": "new.pdmodel"}, newir.ArgumentError, "a file each"),
        ({"mixed_params_file": "m.pdiparams"}, newir.ArgumentError, "write over m.pdiparams"),
        ({"mixed_params_file": "m.pdmodel"}, newir.ArgumentError, "write over m.pdmodel"),
        ({"mixed_model_file": "m.half"}, newir.ArgumentError, "write over m.pdiparams"),
        ({"model_file": "ours.pdmodel"}, newir.UnsupportedError, "precision='bfloat16'"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, monkeypatch, change, error, message):
    monkeypatch.chdir(tmp_path)
    line().save_as_paddle_2(tmp_path / "m")
    newir.jit.save(lambda x: x + 1, "ours", [newir.static.InputSpec([1])])
    files = {"model_file": "m.pdmodel", "params_file": "", "mixed_model_file": "new.pdmodel", "mixed_params_file": ""}
    with pytest.raises(error, match=message):
        inference.convert_to_mixed_precision(
            **files | {"mixed_precision": PrecisionType.Half, "backend": PlaceType.GPU} | change
        )
    assert not list(tmp_path.glob("new*"))


def test_a_conversion_in_place_that_stops_leaves_a_whole_model(tmp_path, monkeypatch):
    line().save_as_paddle_2(tmp_path / "m")
    files = [tmp_path / "m.pdmodel", tmp_path / "m.pdiparams"]
    old = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(OSError, match="too large"), disk_full_after(100):
        inference.convert_to_mixed_precision(*files, *files, PrecisionType.Half, PlaceType.GPU)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == old

    replace = Path.replace  # as after a kill between the two renames
    monkeypatch.setattr(Path, "replace", lambda file, target: file.suffix == ".next" or replace(file, target))
    inference.convert_to_mixed_precision(*files, *files, PrecisionType.Half, PlaceType.GPU)
    assert files[1].read_bytes() == old[files[1]]
    x = np.float32([[0]])
    assert newir.load_model(files[0])(x)[0].item() == 1000
    assert inference.create_predictor(inference.Config(*files)).run([x])[0].item() == 1000
