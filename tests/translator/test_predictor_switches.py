"""Calls on a Config that deployed code makes for Paddle's passes and engines."""

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir import inference


def test_passes_and_settings_of_other_engines_change_no_result(tmp_path):
    writer = LegacyWriter()
    writer.fetch(writer.op("square", {"X": writer.feed("x", [1])}, "y"))
    writer.save_as_paddle_2(tmp_path / "m")
    config = inference.Config(tmp_path)
    config.pass_builder().set_passes(["a", "b"])
    config.pass_builder().append_pass("c")
    config.pass_builder().insert_pass(0, "d")
    config.pass_builder().delete_pass("a")
    inference.Config(config).pass_builder().delete_pass("b")
    assert config.pass_builder().all_passes() == ["d", "b", "c"]
    config.set_trt_dynamic_shape_info({"x": [1]}, {"x": [1]}, {"x": [1]})
    config.enable_low_precision_io(True)
    assert (config.tensorrt_engine_enabled(), config.use_xpu()) == (False, False)
    with pytest.raises(newir.UnsupportedError, match="TensorRT"):
        config.collect_shape_range_info("shapes.pbtxt")
    assert inference.create_predictor(config).run([np.float32([3])])[0].item() == 9


def test_an_output_hook_sees_each_op_of_its_own_predictor(tmp_path):
    writer = LegacyWriter()
    square = writer.op("square", {"X": writer.feed("x", [1])}, "square")
    writer.fetch(writer.op("elementwise_add", {"X": square, "Y": writer.weight("w", np.float32([1]))}, "y"))
    writer.save_as_paddle_2(tmp_path / "m")
    predictor, seen = inference.create_predictor(inference.Config(tmp_path)), []
    predictor.register_output_hook(lambda type, name, x: seen.append((type, name, x.item())))
    assert [x.run([np.float32([3])])[0].item() for x in (predictor, predictor.clone())] == [10, 10]
    assert seen == [("square", "square", 9), ("elementwise_add", "y", 10)]
    with pytest.raises(newir.UnsupportedError, match="register_output_hook"):
        predictor.register_input_hook(print)


def test_there_is_no_tensorrt_and_no_conversion_of_files():
    assert inference.get_trt_compile_version() == inference.get_trt_runtime_version() == (0, 0, 0)
    with pytest.raises(newir.UnsupportedError, match="precision='bfloat16'"):
        inference.convert_to_mixed_precision("a", "b", "c", "d", inference.PrecisionType.Half, inference.PlaceType.GPU)
