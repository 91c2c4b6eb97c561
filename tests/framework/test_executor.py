import os
import subprocess
import sys

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir import static
from support import assert_close, compile_events, random

FLAG = "FLAGS_enable_new_ir_in_executor"
TEXT = """program {
  %x = pd_op.data() {name = "x"} : tensor<?x2xf32>
  %y = pd_op.data() {name = "y"} : tensor<?x2xf32>
  %w = builtin.parameter() {name = "w"} : tensor<2xf32>
  %scaled = pd_op.multiply(%x, %w)
  %total = pd_op.add(%scaled, %y)
}"""
ONES = np.ones((3, 2), "float32")


@pytest.fixture
def program():
    program = newir.pir.parse(TEXT)
    program.parameters["w"] = np.float32([2, 3])
    return program


def run(program, feed, fetch="total"):
    return static.Executor().run(program, feed, [fetch])[0]


def test_only_what_is_fetched_needs_feeding(program):
    assert run(program, {"x": ONES[:1]}, "scaled").tolist() == [[2, 3]]


def test_parameters_and_intermediate_values_can_be_fed(program):
    assert run(program, {"x": ONES[:1], "w": [5, 6]}, "scaled").tolist() == [[5, 6]]
    assert run(program, {"scaled": ONES[:1], "y": ONES[:1]}).tolist() == [[2, 2]]


def test_new_parameter_values_and_edits_take_effect(program):
    executor, feed = static.Executor(), {"x": ONES[:1], "y": ONES[:1]}
    assert executor.run(program, feed, ["total"])[0].tolist() == [[3, 4]]
    program.parameters["w"] = np.float32([7, 8])
    with newir.profile() as profile:
        assert executor.run(program, feed, ["total"])[0].tolist() == [[8, 9]]
    assert compile_events(profile) == ["fold and pack weights"]
    program.ops[-1].set_operand(0, program.ops[0].result())
    assert executor.run(program, feed, ["total"])[0].tolist() == [[2, 2]]
    with pytest.raises(ValueError, match="read-only"):
        program.parameters["w"][0] = 1


def test_an_unknown_size_of_one_broadcasts(program):
    executor = static.Executor()
    for x, y in [(3, 3), (1, 4), (4, 1), (1, 1), (5, 5), (1, 0)]:
        feed = {"x": random(x, 2), "y": random(y, 2, seed=1)}
        assert_close(executor.run(program, feed, ["total"])[0], feed["x"] * np.float32([2, 3]) + feed["y"])
    with newir.profile() as profile:
        executor.run(program, {"x": random(1, 2), "y": random(9, 2)}, ["total"])
    assert compile_events(profile) == []


@pytest.mark.parametrize(
    "given",
    [
        ONES.tolist(),
        np.ones((2, 3), "float32").T,
        np.broadcast_to(np.float32(1), (3, 2)),
        ONES.astype(">f4"),
        newir.to_tensor(ONES),
    ],
)
def test_any_form_of_array_can_be_fed(program, given):
    assert run(program, {"x": given}, "scaled").tolist() == [[2, 3]] * 3


@pytest.mark.parametrize(
    ("feed", "fetch", "error", "message"),
    [
        ({"x": ONES}, "total", newir.ArgumentError, "the feed lacks 'y'"),
        ({"z": ONES}, "total", newir.ArgumentError, "cannot feed 'z': the inputs are 'x', 'y'"),
        ({"x": ONES}, "sum", newir.ArgumentError, "cannot fetch 'sum'"),
        ({"x": np.ones((3, 2))}, "scaled", newir.DTypeError, "'x' must be float32, not float64"),
        ({"x": ONES[0]}, "scaled", newir.ShapeError, r"'x' must have shape \[-1, 2\], not \[2\]"),
        ({"x": [[1, 2], [3]]}, "scaled", newir.ShapeError, "not a rectangular array"),
        ({"x": ONES, "y": ONES[:2]}, "total", newir.ShapeError, r"(?s)add: .*<3x2xf32> and tensor<2x2xf32>.*line 6"),
        ([ONES], "total", newir.DTypeError, "a dict by name"),
    ],
)
def test_a_wrong_feed_names_the_cause(program, feed, fetch, error, message):
    with pytest.raises(error, match=message):
        run(program, feed, fetch)


def test_a_fed_value_need_not_have_the_size_that_its_inputs_would_give():
    program = static.Program()
    with static.program_guard(program):
        inner = newir._C_ops.slice(static.data("x", [None]), [0], [1], [-1])
        inner.name = "inner"
        doubled, filled = inner * 2, newir._C_ops.full(inner.dims, 1.0)
    assert run(program, {"inner": [1.0, 2.0]}, doubled).tolist() == [2, 4]
    feed = {"inner": [1.0, 2.0], "x": np.zeros(4, "float32")}
    assert run(program, feed, filled).tolist() == [1, 1]
    with pytest.raises(newir.ShapeError, match="has built in"):
        run(program, feed | {"x": np.zeros(9, "float32")}, filled)


def test_the_compilers_own_ops_are_refused():
    text = TEXT.replace("pd_op.add(%scaled, %y)", "prim.update(%x, %y) {axis = 0, start = 0}")
    with pytest.raises(newir.IRError, match="the compiler's own"):
        run(newir.pir.parse(text), {"x": ONES[:1], "y": ONES})


def test_an_ambiguous_name_is_refused(program):
    program.ops[-1].result().name = "scaled"
    with pytest.raises(newir.ArgumentError, match=r"'scaled' names several values: line 5.*line 6"):
        run(program, {"x": ONES}, "scaled")


def test_a_parameter_needs_a_value_of_its_type(program):
    program.parameters["w"] = np.float32([1, 2, 3])
    with pytest.raises(newir.Error, match="'w' should be a tensor<2xf32>"):
        run(program, {"x": ONES}, "scaled")
    with pytest.raises(newir.ArgumentError, match="'w' has no value"):
        run(newir.pir.parse(TEXT), {"x": ONES}, "scaled")


def test_ops_can_follow_a_size_that_depends_on_data():
    program = static.Program()
    with static.program_guard(program):
        boxes, scores = static.data("boxes", [1, None, 4]), static.data("scores", [1, 1, None])
        found = newir._C_ops.multiclass_nms3(boxes, scores, None, 0.5, -1, -1, background_label=-1)[0]
        fetches = [newir.sum(newir.exp(found * 0), 0), newir._C_ops.shape(found)]
    executor, corners = static.Executor(), np.float32([[[n, n, n + 1, n + 1] for n in range(0, 200, 2)]])
    for count in (3, 0, 100):
        feed = {"boxes": corners, "scores": np.float32([[np.arange(100) < count]])}
        assert [x.tolist() for x in executor.run(program, feed, fetches)] == [[count] * 6, [count, 6]]


def test_the_flag_decides_whether_legacy_programs_run():
    writer = LegacyWriter()
    writer.op("relu", {"X": writer.variable("x", [2])}, "y")
    legacy, feed = static.deserialize_program(writer.program_bytes()), {"x": [-1.0, 2.0]}
    assert newir.get_flags(FLAG) == {FLAG: True}
    assert run(legacy, feed, "y").tolist() == [0, 2]
    newir.set_flags({FLAG: False})
    try:
        with pytest.raises(newir.ModeError, match="translate_to_pir"):
            run(legacy, feed, "y")
        assert run(newir.pir.translate_to_pir(legacy), feed, "y").tolist() == [0, 2]
    finally:
        newir.set_flags({FLAG: True})
    with pytest.raises(newir.ArgumentError, match="true or false"):
        newir.set_flags({FLAG: "maybe"})
    with pytest.raises(newir.ArgumentError, match="no flag 'FLAGS_x'"):
        newir.set_flags({"FLAGS_x": 1})


def test_the_environment_sets_the_flag_and_importing_loads_no_widgets():
    script = f"import newir, sys; print(newir.get_flags('{FLAG}')['{FLAG}'], 'IPython' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {FLAG: "0"}, text=True)
    assert output.split() == ["False", "False"]


@pytest.mark.parametrize("lod", [[[0, 2]], [[1, 3]], [[0, 2, 1, 3]], [0, 3], [[0, 3], [0, 1, 3]], [[]]])
def test_a_wrong_lod_is_refused(lod):
    with pytest.raises(newir.ArgumentError, match="LoD"):
        newir.LoDTensor(ONES, lod)


def test_the_bits_that_numpy_gives_for_bfloat16_go_back_in_as_the_same_numbers():
    x, program = newir.to_tensor([1.5, -2.0], "bfloat16"), newir.static.Program()
    with newir.static.program_guard(program):
        y = newir.static.data("x", [2], "bfloat16").astype("float32")
    assert newir.static.Executor().run(program, {"x": x.numpy()}, [y])[0].tolist() == [1.5, -2.0]
    other = newir.zeros([2], "bfloat16")
    other.set_value(x.numpy())
    assert other.tolist() == newir.to_tensor(x.numpy()).tolist() == [1.5, -2.0]


@pytest.mark.parametrize(("rows", "want"), [((1, 0), 0), ((0, 1), 0), ((1, 4), 4), ((2, 2), 2)])
def test_a_size_that_is_only_read_follows_broadcasting(tmp_path, rows, want):
    specs = [newir.static.InputSpec([None, 3], name=name) for name in "ab"]
    newir.jit.save(lambda a, b: newir.ones([(a + b).shape[0] + 1]), tmp_path / "net", specs)
    (got,) = newir.load_model(tmp_path / "net")(*(np.ones((n, 3), "float32") for n in rows))
    assert got.shape == (want + 1,)
