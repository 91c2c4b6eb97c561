"""`print` and `assert` act once each time that a run comes to them."""

import copy
import pickle

import numpy as np
import pytest

import newir
from effect_cases import (
    assert_below,
    check_doubling,
    check_restarting,
    doubling,
    is_below,
    printed,
    restarting,
    show,
)
from json_writer import JsonWriter, tensor
from legacy_programs import declare, deserialized, run_op, translated
from legacy_writer import LegacyWriter

f32 = np.float32
X = f32([[1, 2.5], [-3, 1e-7], [5, 6]])


def on_reference(path):
    model = newir.load_model(path)
    return lambda *arrays: model.run_reference({x.name: y for x, y in zip(model.inputs, arrays, strict=True)})


def resaved(path):
    newir.jit.save(newir.jit.load(path), path.with_name("again"))
    return newir.load_model(path.with_name("again.newir"))


def traced_and_saved(path):
    layer = newir.jit.load(path)
    specs = [newir.static.InputSpec(x.shape, x.dtype) for x in newir.load_model(path).inputs]
    newir.jit.save(lambda *inputs: layer(*inputs) * 1, path.with_name("again"), specs)
    return newir.jit.load(path.with_name("again.newir"))


def saved_for_inference(path):
    program, _, outputs = newir.static.load_inference_model(path)
    inputs = [op.result() for op in program.ops if op.name == "pd_op.data"]
    newir.static.save_inference_model(path.with_name("again"), inputs, outputs, program=program)
    return newir.load_model(path.with_name("again.newir"))


WAYS = {
    "model": newir.load_model,
    "reference": on_reference,
    "layer": newir.jit.load,
    "copied": lambda path: copy.deepcopy(newir.jit.load(path)),
    "pickled": lambda path: pickle.loads(pickle.dumps(newir.jit.load(path))),
    "saved": resaved,
    "traced": traced_and_saved,
    "for inference": saved_for_inference,
}


@pytest.mark.parametrize("way", WAYS)
def test_in_loops_and_branches(tmp_path, capsys, way):
    check_doubling(WAYS[way](doubling(tmp_path)), capsys)


@pytest.mark.parametrize("way", ["model", "reference", "layer"])
def test_a_run_that_starts_again_prints_nothing_twice(tmp_path, capsys, way):
    check_restarting(WAYS[way](restarting(tmp_path)), capsys)


def test_a_saved_model_counts_its_prints_from_the_start(tmp_path, capsys):
    check_doubling(layer := newir.jit.load(doubling(tmp_path)), capsys)
    newir.jit.save(layer, tmp_path / "again")
    check_doubling(newir.load_model(tmp_path / "again.newir"), capsys)


def test_the_bookkeeping_is_no_part_of_the_state(tmp_path):
    layer = newir.jit.load(doubling(tmp_path))
    assert (layer.parameters(), dict(layer.state_dict()), layer.program().state_dict()) == ([], {}, {})


def test_a_print_shows_what_its_switches_ask_for(capsys):
    x = newir.LoDTensor(X, [[0, 1, 3]])
    got = run_op("print", {"In": x}, message="a {b}\\", summarize=4)
    assert (np.asarray(got).tolist(), got.lod) == (X.tolist(), x.lod)
    facts = "message: a {b}\\", "lod: [[0, 1, 3]]", "shape: [3, 2]", "layout: NCHW", "dtype: float32"
    assert capsys.readouterr().out == "\n  - ".join(["Variable: In.0", *facts, "data: [1 2.5 -3 1e-07]\n"])
    switches = {f"print_tensor_{name}": False for name in ("name", "lod", "shape", "layout", "type")}
    for x, summarize, want in [
        (np.int64([2**60, 1]), -1, f"{2**60} 1"),
        (X > 0, 3, "1 1 0"),
        (X, 0, ""),
        (X[0, 1], 9, "2.5"),
    ]:
        run_op("print", {"In": np.asarray(x)}, summarize=summarize, **switches)
        assert capsys.readouterr().out == f"  - data: [{want}]\n"


def test_a_lod_that_is_only_printed_need_not_be_fed(capsys):
    writer = LegacyWriter()
    y = show(writer, writer.variable("x", [-1, 2], lod_level=1), "x")
    newir.static.Executor().run(translated(writer), {"x": X}, [y])
    assert "lod: []\n" in capsys.readouterr().out


def test_equal_constant_and_unused_ones_all_act(capsys):
    writer, executor = LegacyWriter(), newir.static.Executor()
    one = writer.op("fill_constant", {}, "one", shape=[1], value=1.0)
    for message in "aab":
        show(writer, one, message)
    program = deserialized(writer)
    for _ in range(2):
        executor.run(program, {}, [one])
        assert printed(capsys) == [("a", "1"), ("a", "1"), ("b", "1")]
    assert_below(writer, one, 1)
    with pytest.raises(newir.ArgumentError, match="'one < 1'"):
        executor.run(deserialized(writer), {}, [one])


def test_a_layer_that_is_called_twice_in_one_function_prints_twice(tmp_path, capsys):
    layer = newir.jit.load(restarting(tmp_path))
    twice = newir.jit.to_static(lambda x, count: layer(x, count) + layer(x, count))
    twice(newir.to_tensor([1.0, 2.0]), newir.to_tensor([1], "int32"))
    assert printed(capsys) == [("before", "1 2"), ("after", "2 3")] * 2


@pytest.mark.parametrize(("phase", "want"), [("FORWARD", ["3"]), ("BACKWARD", ["5"]), ("BOTH", ["3", "5"])])
@pytest.mark.parametrize("is_old", [False, True])
def test_the_phase_chooses_between_a_value_and_its_gradient(capsys, phase, want, is_old):
    writer, attrs = LegacyWriter(), {"message": "m", "print_phase": phase}
    declare(writer, feed := {"x": f32([3]), "y@GRAD": f32([5])})
    writer.op("print", {"In": "x"}, "y", **attrs)
    if is_old:
        writer.op("print_grad", {"In@GRAD": "y@GRAD"}, "x@GRAD", **attrs)
    else:
        writer.op("print", {"In": "y@GRAD"}, "x@GRAD", is_forward=False, **attrs)
    assert [x.item() for x in newir.static.Executor().run(translated(writer), feed, ["y", "x@GRAD"])] == [3, 5]
    assert [data for _, data in printed(capsys)] == want


def test_a_gradient_through_a_loop_prints_nothing_again(tmp_path, capsys):
    x = newir.to_tensor([3.0], stop_gradient=False)
    y = newir.jit.load(doubling(tmp_path))(x)
    assert newir.grad(y, x)[0].item() == 4
    assert printed(capsys) == [("start", "3"), ("turn", "3"), ("turn", "6"), ("end", "12")]


def test_a_step_that_holds_its_own_gradient_prints_once(tmp_path, capsys):
    layer = newir.jit.load(doubling(tmp_path))
    step = newir.jit.to_static(lambda x: newir.grad(layer(x), x)[0])
    assert step(newir.to_tensor([3.0], stop_gradient=False)).item() == 4
    assert printed(capsys) == [("start", "3"), ("turn", "3"), ("turn", "6"), ("end", "12")]


def test_a_second_gradient_through_a_branch_prints_nothing_again(tmp_path, capsys):
    writer = LegacyWriter()
    y = writer.op("assign", {"X": writer.feed("x", [1])}, "y")
    with writer.block("conditional_block", {"Cond": is_below(writer, y, 9)}, {}, is_scalar_condition=True):
        writer.op("square", {"X": show(writer, y, "arm")}, y)
    writer.fetch(writer.op("square", {"X": y}, "z"))
    writer.save_as_paddle_2(tmp_path / "m")
    x = newir.to_tensor([2.0], stop_gradient=False)
    (slope,) = newir.grad(newir.jit.load(tmp_path)(x), x, create_graph=True)
    assert (slope.item(), newir.grad(slope, x)[0].item(), printed(capsys)) == (32, 48, [("arm", "2")])


def test_each_step_of_a_recurrent_block_acts(capsys):
    writer = LegacyWriter()
    declare(writer, feed := {"x": f32([[1], [2], [3]]), "zero": f32([0])})
    inputs = {"inputs": "x", "initial_states": "zero"}
    with writer.block("recurrent", inputs, {"outputs": "sum"}, ex_states=["before"], states=["sum"]):
        writer.variable("before", [1])
        assert_below(writer, writer.op("elementwise_add", {"X": "x", "Y": "before"}, "sum"), 7)
        show(writer, "sum", "sum", first_n=2)
    program, executor = translated(writer), newir.static.Executor()
    assert executor.run(program, feed, ["sum"])[0].tolist() == [[1], [3], [6]]
    assert printed(capsys) == [("sum", "1"), ("sum", "3")]
    with pytest.raises(newir.ArgumentError, match=r"data: \[7\]"):
        executor.run(program, feed | {"zero": f32([1])}, ["sum"])


@pytest.mark.parametrize(("summarize", "want"), [(2, "1 2.5"), (-1, "1 2.5 -3 1e-07 5 6")])
def test_in_json(tmp_path, capsys, summarize, want):
    writer = JsonWriter()
    x, checks, holds = (
        writer.data("x", -1, 2),
        writer.data("checks", dtype="bool"),
        writer.data("holds", 1, dtype="bool"),
    )
    with writer.block() as (then,):
        writer.op("assert", holds, writer.op("0.combine", x, holds), results=[], summarize=summarize)
        writer.give(writer.op("print", x, message="m", summarize=summarize, is_forward=True, print_phase="BOTH"))
    with writer.block() as (otherwise,):
        writer.give(x)
    model = writer.load(tmp_path, writer.op("if", checks, blocks=[then, otherwise], results=[tensor()]))
    for checks, holds in (False, False), (True, True):
        np.testing.assert_equal(model(X, np.array(checks), np.array([holds]))[0], X)
    assert printed(capsys) == [("m", want)]
    with pytest.raises(newir.ArgumentError) as error:
        model(X, np.array(True), np.array([False]))
    assert f"float32\n  - data: [{want}]\n" in str(error.value)
    assert "dtype: bool\n  - data: [0]" in str(error.value)


def test_a_cut_does_not_run_the_rest_for_its_assertions(tmp_path):
    writer = LegacyWriter()
    y = writer.op("square", {"X": writer.op("scale", {"X": writer.feed("x", [1])}, "twice", scale=2.0)}, "y")
    assert_below(writer, y, 1)
    writer.fetch(writer.op("scale", {"X": y}, "z", bias=1.0))
    writer.save_as_paddle_2(tmp_path / "m")
    layer = newir.jit.load(tmp_path)
    assert layer.cut("twice")(f32([3])).item() == 6
    with pytest.raises(newir.ArgumentError, match="36"):
        layer.cut(inputs="twice")(f32([6]))


def test_an_assertion_on_an_input_that_is_not_fed_is_left_out(tmp_path):
    writer = LegacyWriter()
    assert_below(writer, x := writer.feed("x", [1]), 1)
    writer.fetch(writer.op("square", {"X": writer.op("scale", {"X": x}, "twice", scale=2.0)}, "y"))
    writer.save_as_paddle_2(tmp_path / "m")
    assert newir.load_model(tmp_path).run({"twice": f32([6])})[0].item() == 36
    assert newir.jit.load(tmp_path).cut(inputs="twice")(f32([6])).item() == 36


def test_the_bookkeeping_is_no_place_for_a_cut(tmp_path):
    names = newir.jit.load(doubling(tmp_path)).variables()
    assert "y" in names
    assert not [name for name in names if name.startswith("@")]


@pytest.mark.parametrize("view", ["passes", "values", "profile"])
def test_a_view_that_runs_the_model_again_prints_nothing_again(tmp_path, capsys, view):
    shown = newir.show(newir.load_model(doubling(tmp_path)), view, feed={"x": f32([3])})
    assert str(shown)
    assert shown.outputs[0].item() == 12
    assert printed(capsys) == [("start", "3"), ("turn", "3"), ("turn", "6"), ("end", "12")]
