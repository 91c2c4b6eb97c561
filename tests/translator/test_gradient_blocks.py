"""Ops in the gradient block of a legacy branch or loop that clip or print a gradient."""

from contextlib import contextmanager

import numpy as np
import pytest

import newir
from effect_cases import is_below, printed
from legacy_programs import declare, deserialized, translated
from legacy_writer import LegacyWriter

FEED = {"x": np.float32([1]), "seed": np.float32([1])}


def clip(writer, grad):
    writer.op("clip", {"X": grad}, grad, min=-4.0, max=4.0)


def show(writer, grad, message="m", **attrs):
    writer.op("print", {"In": grad}, grad, message=message, is_forward=False, **attrs)


@contextmanager
def tripling(kind):
    """y triples by way of t: once in a branch, or until it passes 20. It yields inside the gradient block."""
    writer = LegacyWriter()
    declare(writer, FEED)
    y, slot = writer.op("assign", {"X": "x"}, "y"), "X" if kind == "while" else "Input"
    condition = {"Condition" if kind == "while" else "Cond": is_below(writer, y, 20)}
    attrs = {} if kind == "while" else {"is_scalar_condition": True}
    with writer.block(kind, condition | {slot: y}, {"Out": y}, **attrs):
        writer.op("assign", {"X": writer.op("scale", {"X": y}, "t", scale=3.0)}, y)
        is_below(writer, y, 20)
    writer.op("assign", {"X": "seed"}, "y@GRAD")
    attrs = attrs or {"original_output_grad": ["y@GRAD"]}
    with writer.block(f"{kind}_grad", {slot: y, "Out": y, "Out@GRAD": "y@GRAD"}, {f"{slot}@GRAD": "y@GRAD"}, **attrs):
        writer.op("assign", {"X": "y@GRAD"}, "t@GRAD")
        yield writer
        writer.op("scale", {"X": "t@GRAD"}, "y@GRAD", scale=3.0)


@pytest.mark.parametrize(
    ("kind", "seed", "want"), [("while", 1, 12), ("while", 0.25, 6.75), ("conditional_block", -9, -12)]
)
def test_an_error_clip_acts_in_each_turn(kind, seed, want):
    with tripling(kind) as writer:
        clip(writer, "t@GRAD")
    feed = FEED | {"seed": np.float32([seed])}
    assert newir.static.Executor().run(translated(writer), feed, ["y@GRAD"])[0].item() == want


def test_prints_keep_their_order_and_their_counts(capsys):
    with tripling("while") as writer:
        show(writer, "t@GRAD", "all")
        show(writer, "t@GRAD", "never", print_phase="FORWARD")
        show(writer, "t@GRAD", "four", first_n=4)
    show(writer, "y@GRAD", "end")
    program, executor = translated(writer), newir.static.Executor()
    assert executor.run(program, FEED, ["y@GRAD"])[0].item() == 27
    assert printed(capsys) == [*((message, x) for x in "139" for message in ("all", "four")), ("end", "27")]
    executor.run(program, FEED, ["y"])
    assert printed(capsys) == [("all", "1"), ("four", "1"), ("all", "3"), ("all", "9"), ("end", "27")]


@pytest.mark.parametrize(("x", "want"), [(1, [("m", "1")]), (50, [])])
def test_only_an_arm_that_ran_prints_its_gradient(capsys, x, want):
    with tripling("conditional_block") as writer:
        show(writer, "t@GRAD")
    newir.static.Executor().run(deserialized(writer), FEED | {"x": np.float32([x])}, ["y@GRAD"])
    assert printed(capsys) == want


@pytest.mark.parametrize(
    ("kind", "clipped", "want"),
    [("while", "w", [27, 4 + 4 + 4]), ("while", "y", [4, 9 + 3 * 3 + 4]), ("conditional_block", "y", [4, 2])],
)
def test_an_error_clip_on_an_outer_variable_acts_on_each_turn_alone(kind, clipped, want):
    writer = LegacyWriter()
    declare(writer, feed := FEED | {"w": np.float32([3]), "seed": np.float32([1 if kind == "while" else 2])})
    y, slot = writer.op("assign", {"X": "x"}, "y"), "X" if kind == "while" else "Input"
    condition = {"Condition" if kind == "while" else "Cond": is_below(writer, y, 20)}
    attrs = {} if kind == "while" else {"is_scalar_condition": True}
    with writer.block(kind, condition | {slot: [y, "w"]}, {"Out": y}, **attrs):
        writer.op("assign", {"X": writer.op("elementwise_mul", {"X": y, "Y": "w"}, "t")}, y)
        is_below(writer, y, 20)
    inputs = {slot: [y, "w"], "Out": y, "Out@GRAD": writer.op("assign", {"X": "seed"}, "y@GRAD")}
    grads, attrs = ["y@GRAD", "w@GRAD"], attrs or {"original_output_grad": ["y@GRAD"]}
    with writer.block(f"{kind}_grad", inputs, {f"{slot}@GRAD": grads}, **attrs):
        inputs = {"X": y, "Y": "w", "Out@GRAD": writer.op("assign", {"X": "y@GRAD"}, "t@GRAD")}
        writer.op("elementwise_mul_grad", inputs, {"X@GRAD": "y@GRAD", "Y@GRAD": "w@GRAD"})
        clip(writer, f"{clipped}@GRAD")
    assert [x.item() for x in newir.static.Executor().run(translated(writer), feed, grads)] == want


@pytest.mark.parametrize(("hook", "type"), [(clip, "clip"), (show, "print")])
def test_one_on_an_unfinished_gradient_of_an_outer_variable_is_reported(hook, type):
    with tripling("while") as writer:
        hook(writer, "y@GRAD")
    with pytest.raises(newir.UnsupportedError, match=rf"{type} \(1, at \d+\): in a gradient block"):
        translated(writer)


def test_each_step_of_a_recurrent_block_clips_and_prints(capsys):
    writer = LegacyWriter()
    declare(writer, feed := {"x": np.ones((3, 1), "f"), "zero": np.zeros(1, "f"), "seed": np.full((3, 1), 3, "f")})
    inputs, attrs = {"inputs": "x", "initial_states": "zero"}, {"ex_states": ["before"], "states": ["sum"]}
    with writer.block("recurrent", inputs, {"outputs": "sum"}, **attrs):
        writer.variable("before", [1])
        writer.op("assign", {"X": writer.op("elementwise_add", {"X": "x", "Y": "before"}, "t")}, "sum")
    inputs |= {"outputs": "sum", "outputs@GRAD": writer.op("assign", {"X": "seed"}, "sum@GRAD")}
    with writer.block("recurrent_grad", inputs, {"inputs@GRAD": "x@GRAD"}, **attrs):
        writer.op("assign", {"X": "sum@GRAD"}, "t@GRAD")
        show(writer, "t@GRAD")
        clip(writer, "t@GRAD")
        writer.op("assign", {"X": "t@GRAD"}, "x@GRAD")
    assert newir.static.Executor().run(translated(writer), feed, ["x@GRAD"])[0].tolist() == [[4], [4], [3]]
    assert printed(capsys) == [("m", "3"), ("m", "6"), ("m", "7")]


@pytest.mark.parametrize(("places", "want"), [("end", 4 * 27 * 0.125), ("start", 4 * 0.125), ("end start", 4 * 0.125)])
def test_hooks_on_a_variable_that_an_inner_loop_overwrites(capsys, places, want):
    """In a branch, t starts as x / 8 and triples until it passes 3."""
    writer = LegacyWriter()
    declare(writer, feed := FEED | {"seed": np.float32([9])})
    slots = {"Cond": is_below(writer, "x", 20), "Input": "x"}
    with writer.block("conditional_block", slots, {"Out": "y"}, is_scalar_condition=True):
        t = writer.op("scale", {"X": "x"}, writer.variable("t", [1]), scale=0.125)
        with writer.block("while", {"Condition": is_below(writer, t, 3), "X": t}, {"Out": t}):
            writer.op("assign", {"X": writer.op("scale", {"X": t}, "u", scale=3.0)}, t)
            is_below(writer, t, 3)
        writer.op("assign", {"X": t}, "y")
    slots = {"Input": "x", "Out": "y", "Out@GRAD": writer.op("assign", {"X": "seed"}, "y@GRAD")}
    with writer.block("conditional_block_grad", slots, {"Input@GRAD": "x@GRAD"}, is_scalar_condition=True):
        slots = {"X": t, "Out": t, "Out@GRAD": writer.op("assign", {"X": "y@GRAD"}, "t@GRAD")}
        if "end" in places:
            clip(writer, "t@GRAD")
        with writer.block("while_grad", slots, {"X@GRAD": "t@GRAD"}, original_output_grad=["t@GRAD"]):
            writer.op("scale", {"X": writer.op("assign", {"X": "t@GRAD"}, "u@GRAD")}, "t@GRAD", scale=3.0)
        show(writer, "t@GRAD")
        if "start" in places:
            clip(writer, "t@GRAD")
        writer.op("scale", {"X": "t@GRAD"}, "x@GRAD", scale=0.125)
    assert newir.static.Executor().run(translated(writer), feed, ["x@GRAD"])[0].item() == want
    assert printed(capsys) == [("m", "108" if "end" in places else "243")]


@pytest.mark.parametrize("is_training", [1, 0])
@pytest.mark.parametrize(
    ("kind", "x", "turns"), [("while", 1, 3), ("conditional_block", 1, 1), ("conditional_block", 50, 0)]
)
def test_pyramid_hash_takes_a_step_for_each_turn(kind, x, turns, is_training):
    """Its one row is the table's first two numbers. Outside training, a share of 0 makes it zero but keeps its step."""
    writer = LegacyWriter()
    declare(writer, feed := {"x": np.float32([x]), "ids": newir.LoDTensor(np.int32([[5], [9]]), [[0, 2]])})
    hashed = {"X": "ids", "W": writer.weight("w", table := np.float32([[1], [2], [3]]))}
    sizes = {"num_emb": 2, "rand_len": 2, "space_len": 1, "pyramid_layer": 2, "lr": 0.25, "is_training": is_training}
    y, slot = writer.op("assign", {"X": "x"}, "y"), "X" if kind == "while" else "Input"
    total = writer.op("fill_constant", {}, "total", shape=[1, 2], value=0.0)
    condition = {"Condition" if kind == "while" else "Cond": is_below(writer, y, 20)}
    attrs = {} if kind == "while" else {"is_scalar_condition": True}
    with writer.block(kind, condition | {slot: [y, total]}, {"Out": [y, total]}, **attrs):
        rows = writer.op("pyramid_hash", hashed, writer.variable("rows", [-1, 2]), **sizes)
        pooled = writer.op("sequence_pool", {"X": rows}, writer.variable("pooled", [-1, 2]), pooltype="SUM")
        writer.op("assign", {"X": writer.op("elementwise_add", {"X": total, "Y": pooled}, "t")}, total)
        is_below(writer, writer.op("scale", {"X": y}, y, scale=3.0), 20)
    inputs = {
        slot: total,
        "Out": total,
        "Out@GRAD": writer.op("fill_constant", {}, "total@GRAD", shape=[1, 2], value=2.0),
    }
    attrs = attrs or {"original_output_grad": ["total@GRAD"]}
    with writer.block(f"{kind}_grad", inputs, {f"{slot}@GRAD": "total@GRAD"}, **attrs):
        inputs = {"X": total, "Y": pooled, "Out@GRAD": writer.op("assign", {"X": "total@GRAD"}, "t@GRAD")}
        writer.op("elementwise_add_grad", inputs, {"X@GRAD": "total@GRAD", "Y@GRAD": "pooled@GRAD"})
        writer.op("sequence_pool_grad", {"X": rows, "Out@GRAD": "pooled@GRAD"}, {"X@GRAD": "rows@GRAD"})
        writer.op("pyramid_hash_grad", hashed | {"Out@GRAD": "rows@GRAD"}, {"X@GRAD": "ids@GRAD"}, **sizes)
    program, executor = deserialized(writer), newir.static.Executor()
    assert executor.run(program, feed | {"w": table}, [total])[0].tolist() == [
        [n * turns * is_training for n in (1, 2)]
    ]
    assert executor.run(program, feed, ["w"])[0].ravel().tolist() == [1 - turns, 2 - turns, 3]
