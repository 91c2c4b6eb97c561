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


def hooked(writer, folder):
    """A function that gives the calls of both hooks in one run."""
    writer.save_as_paddle_2(folder / "m")
    predictor, seen = inference.create_predictor(inference.Config(folder)), []
    predictor.register_input_hook(lambda type, name, x: seen.append(f"{type} reads {name}={x.item():g}"))
    predictor.register_output_hook(lambda type, name, x: seen.append(f"{type} writes {name}={x.item():g}"))

    def run(x):
        seen.clear()
        predictor.run([np.float32([x])])
        return seen

    return run


def test_hooks_see_each_value_of_a_variable_in_turn(tmp_path):
    writer = LegacyWriter()
    x, w = writer.feed("x", [1]), writer.weight("w", np.float32([1]))
    writer.op("elementwise_mul", {"X": x, "Y": x}, x)
    writer.fetch(writer.op("scale", {"X": writer.op("elementwise_add", {"X": x, "Y": w}, w)}, x, scale=2.0))
    run = hooked(writer, tmp_path)
    assert run(3) == [
        *("elementwise_mul reads x=3", "elementwise_mul reads x=3", "elementwise_mul writes x=9"),
        *("elementwise_add reads x=9", "elementwise_add reads w=1", "elementwise_add writes w=10"),
        *("scale reads w=10", "scale writes x=20"),
    ]
    assert run(2)[4:6] == ["elementwise_add reads w=10", "elementwise_add writes w=14"]


def test_hooks_see_a_branch_as_one_op_and_skip_what_it_left_unset(tmp_path):
    writer = LegacyWriter()
    x = writer.feed("x", [1])
    slots = {"Cond": writer.op("cast", {"X": x}, "c", out_dtype=0), "Input": x}
    with writer.block("conditional_block", slots, "y", is_scalar_condition=True):
        writer.op("square", {"X": x}, "y")
    mask = writer.op("cast", {"X": "c"}, "m", out_dtype=2)
    writer.fetch(writer.op("select_input", {"Mask": mask, "X": [x, "y"]}, "z"))
    run = hooked(writer, tmp_path)
    assert " ".join(call.split()[-1] for call in run(3)[2:]) == "c=1 x=3 y=9 c=1 m=1 m=1 x=3 y=9 z=9"
    assert " ".join(call.split()[-1] for call in run(0)[2:]) == "c=0 x=0 c=0 m=0 m=0 x=0 z=0"


def test_hooks_leave_out_sparse_tensors_and_tensor_arrays(tmp_path):
    writer = LegacyWriter()
    writer.op("sparse_to_sparse_coo", {"x": writer.feed("x", [1])}, {"out": "s"}, sparse_dim=1)
    writer.op("sparse_to_dense", {"x": "s"}, {"out": "y"})
    writer.op("fill_constant", {}, "i", shape=[1], value=0.0, dtype=3)
    writer.op("write_to_array", {"X": "y", "I": "i"}, writer.tensor_array("array"))
    writer.fetch(writer.op("read_from_array", {"X": "array", "I": "i"}, "z"))
    assert " ".join(sorted(call.split()[-1] for call in hooked(writer, tmp_path)(3))) == "i=0 i=0 i=0 x=3 y=3 y=3 z=3"


def test_there_is_no_tensorrt():
    assert inference.get_trt_compile_version() == inference.get_trt_runtime_version() == (0, 0, 0)
