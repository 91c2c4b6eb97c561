"""Paddle 2's `static_pylayer`, whose two functions are saved as blocks."""

from contextlib import contextmanager

import numpy as np
import pytest

import newir
from effect_cases import is_below, printed
from legacy_programs import declare, translated
from legacy_writer import LegacyWriter


@contextmanager
def block_of(writer, type, inputs, outputs, **attrs):
    """These ops name their blocks by other attributes than `sub_block`."""
    outer = writer._block
    with writer.block(type, inputs, outputs, **attrs):
        yield
    del outer.ops[-1].attrs[-1]


def doubled(writer):
    with block_of(writer, "pylayer", {"Input": "x"}, "y", blocks=[1, 2]):
        writer.op("scale", {"X": "x"}, "y", scale=2.0)


def test_a_saved_model_runs_the_forward_block(tmp_path):
    writer = LegacyWriter()
    writer.feed("x", [1])
    doubled(writer)
    writer.fetch("y")
    writer.save_as_paddle_2(tmp_path / "m")
    assert newir.load_model(tmp_path)([3.0])[0].item() == 6


def test_a_training_program_runs_the_backward_block():
    writer = LegacyWriter()
    declare(writer, feed := {"x": np.float32([3]), "y@GRAD": np.float32([5]), "x@GRAD": np.float32([1])})
    doubled(writer)
    inputs, part = {"Input": "x", "Out@GRAD": "y@GRAD"}, "x@GRAD@RENAME@0"
    with block_of(writer, "pylayer_grad", inputs, {"Input@GRAD": part}, backward_block=2):
        writer.op("scale", {"X": "y@GRAD"}, writer.variable("x@GRAD", [1]), scale=7.0)
    writer.op("sum", {"X": ["x@GRAD", part]}, "total")
    assert [x.item() for x in newir.static.Executor().run(translated(writer), feed, ["y", "total"])] == [6, 36]


def test_a_repeated_input_gets_its_gradient_twice_and_an_omitted_one_zeros():
    writer = LegacyWriter()
    declare(writer, feed := {"x": np.float32([3]), "w": np.float32([2]), "y@GRAD": np.float32([5])})
    doubled(writer)
    inputs, grads = {"Input": ["x", "x", "w"], "Out@GRAD": "y@GRAD"}, ["x@GRAD@RENAME@0", "x@GRAD@RENAME@1", "w@GRAD"]
    with block_of(writer, "pylayer_grad", inputs, {"Input@GRAD": grads}, backward_block=2):
        writer.op("scale", {"X": "y@GRAD"}, writer.variable("x@GRAD", [1]), scale=7.0)
    assert [x.item() for x in newir.static.Executor().run(translated(writer), feed, grads)] == [35, 35, 0]


@contextmanager
def tripling(kind):
    """A pylayer triples y: once in a branch, or until it passes 20. It yields inside the backward function."""
    writer = LegacyWriter()
    declare(writer, {"x": np.float32([1]), "seed": np.float32([1])})
    y, slot = writer.op("assign", {"X": "x"}, "y"), "X" if kind == "while" else "Input"
    condition = {"Condition" if kind == "while" else "Cond": is_below(writer, y, 20)}
    attrs = {} if kind == "while" else {"is_scalar_condition": True}
    with writer.block(kind, condition | {slot: y}, {"Out": y}, **attrs):
        with block_of(writer, "pylayer", {"Input": y}, "out", blocks=[2, 4]):
            writer.op("assign", {"X": writer.op("scale", {"X": y}, writer.variable("saved", [1]), scale=3.0)}, "out")
        writer.op("assign", {"X": "out"}, y)
        is_below(writer, y, 20)
    inputs = {slot: y, "Out": y, "Out@GRAD": writer.op("assign", {"X": "seed"}, "y@GRAD")}
    with writer.block(
        f"{kind}_grad", inputs, {f"{slot}@GRAD": "y@GRAD"}, **attrs or {"original_output_grad": ["y@GRAD"]}
    ):
        inputs = {"Input": y, "Out@GRAD": writer.op("assign", {"X": "y@GRAD"}, "out@GRAD")}
        with block_of(writer, "pylayer_grad", inputs, {"Input@GRAD": "y@GRAD"}, backward_block=4):
            writer.variable("y@GRAD", [1])
            yield writer


def results_of(writer, x=1, fetches=("y", "y@GRAD")):
    feed = {"x": np.float32([x]), "seed": np.float32([2])}
    return [result.item() for result in newir.static.Executor().run(translated(writer), feed, list(fetches))]


@pytest.mark.parametrize(
    ("kind", "x", "want"),
    [
        ("conditional_block", 1, [3, 2**2 + 3]),
        ("conditional_block", 50, [50, 2]),
        ("while", 1, [27, ((2**2 + 27) ** 2 + 9) ** 2 + 3]),
        ("while", 50, [50, 2]),
    ],
)
def test_in_a_block_the_backward_function_runs_on_what_its_own_turn_saved(kind, x, want):
    with tripling(kind) as writer:
        square = writer.op("square", {"X": "out@GRAD"}, writer.variable("square", [1]))
        writer.op("elementwise_add", {"X": square, "Y": "saved"}, "y@GRAD")
    assert results_of(writer, x) == want


def test_a_backward_function_in_a_loop_prints(capsys):
    with tripling("while") as writer:
        shown = writer.op("print", {"In": "out@GRAD"}, writer.variable("shown", [1]), message="m", first_n=2)
        writer.op("scale", {"X": shown}, "y@GRAD", scale=5.0)
    assert results_of(writer) == [27, 250]
    assert printed(capsys) == [("m", "2"), ("m", "10")]


def test_a_backward_function_and_a_later_op_draw_different_numbers():
    with tripling("conditional_block") as writer:
        writer.op("uniform_random", {}, "y@GRAD", shape=[1], min=1.0, max=2.0)
    writer.op("uniform_random", {}, "later", shape=[1], min=1.0, max=2.0)
    drawn, later = results_of(writer, fetches=["y@GRAD", "later"])
    assert 1 <= drawn <= 2
    assert drawn != later


@pytest.mark.parametrize(
    ("type", "result", "reason"), [("assign", "x", "function writes to x"), ("shape", "y@GRAD", "as the gradient of")]
)
def test_a_backward_function_that_does_something_else_is_reported(type, result, reason):
    with tripling("while") as writer:
        writer.op(type, {"X" if type == "assign" else "Input": "out@GRAD"}, result)
    with pytest.raises(newir.UnsupportedError, match=reason):
        translated(writer)
