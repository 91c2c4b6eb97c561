"""Gradients of variables that are overwritten. The gradient ops are wired as Paddle 2.6.2 saves them, wrongly."""

from contextlib import contextmanager

import numpy as np
import pytest

import newir
from effect_cases import is_below
from legacy_programs import declare, deserialized, translated
from legacy_writer import LegacyWriter

FEED = {"x": np.float32([1]), "seed": np.float32([1])}
LATE, EARLY = "t@GRAD@RENAME@block0@0", "t@GRAD@RENAME@block0@1"
SCALAR = {"is_scalar_condition": True}


def started():
    writer = LegacyWriter()
    declare(writer, FEED)
    return writer


def mark(writer, stopped=()):
    for variable in (x for block in writer.message.blocks for x in block.vars):
        variable.stop_gradient = variable.name.decode() in stopped


def scale(writer, x, result, factor):
    return writer.op("scale", {"X": x}, result, scale=float(factor))


def fetched(writer, *names):
    return [x.item() for x in newir.static.Executor().run(deserialized(writer), {"x": FEED["x"]}, list(names))]


def gradient(writer, x=1):
    return newir.static.Executor().run(translated(writer), FEED | {"x": np.float32([x])}, ["x@GRAD"])[0].item()


@contextmanager
def block(writer, kind, reads):
    """It runs while, or if, t is below 8."""
    slots = {"Condition" if kind == "while" else "Cond": is_below(writer, "t", 8), source_slot(kind): reads}
    with writer.block(kind, slots, {"Out": "t"}, **({} if kind == "while" else SCALAR)):
        yield
        is_below(writer, "t", 8)


def source_slot(kind):
    return "X" if kind == "while" else "Input"


def gradient_block(writer, kind, grad, reads, grads):
    slot, attrs = source_slot(kind), {"original_output_grad": ["t@GRAD"]} if kind == "while" else SCALAR
    return writer.block(f"{kind}_grad", {slot: reads, "Out": "t", "Out@GRAD": grad}, {f"{slot}@GRAD": grads}, **attrs)


def read_and_tripled(writer, kind):
    """y = 5t + t', where t = 2x, and the block triples t to t'."""
    scale(writer, scale(writer, "x", writer.variable("t", [1]), 2), "early", 5)
    with block(writer, kind, "t"):
        writer.op("assign", {"X": scale(writer, "t", writer.variable("u", [1]), 3)}, "t")
    writer.op("elementwise_add", {"X": "early", "Y": "t"}, "y")


def back_through(writer, kind, has_gradient_op=True):
    slots = {"X": "early", "Y": "t", "Out@GRAD": "y@GRAD"}
    writer.op("elementwise_add_grad", slots, {"X@GRAD": "early@GRAD", "Y@GRAD": LATE})
    if has_gradient_op:
        with gradient_block(writer, kind, LATE, "t", LATE):
            pass
    writer.op("sum", {"X": [LATE, scale(writer, "early@GRAD", EARLY, 5)]}, "t@GRAD")
    scale(writer, "t@GRAD", "x@GRAD", 2)


@pytest.mark.parametrize("is_marked", [True, False])
@pytest.mark.parametrize("is_nested", [True, False])
@pytest.mark.parametrize(("kind", "want"), [("while", 10 + 18), ("conditional_block", 10 + 6)])
def test_an_empty_gradient_block_keeps_its_share(kind, want, is_nested, is_marked):
    writer = started()
    if is_nested:
        slots = {"Cond": writer.op("fill_constant", {}, "yes", shape=[1], value=1.0, dtype=0), "Input": "x"}
        with writer.block("conditional_block", slots, {"Out": "y"}, **SCALAR):
            read_and_tripled(writer, kind)
        slots = {"Input": "x", "Out": "y", "Out@GRAD": writer.op("assign", {"X": "seed"}, "y@GRAD")}
        with writer.block("conditional_block_grad", slots, {"Input@GRAD": "x@GRAD"}, **SCALAR):
            back_through(writer, kind)
    else:
        read_and_tripled(writer, kind)
        writer.op("assign", {"X": "seed"}, "y@GRAD")
        back_through(writer, kind)
    if is_marked:
        mark(writer)
    assert gradient(writer) == want


def test_a_variable_that_stops_gradients_does_so_under_an_empty_gradient_block():
    read_and_tripled(writer := started(), "while")
    writer.op("assign", {"X": "seed"}, "y@GRAD")
    back_through(writer, "while")
    mark(writer, ["u"])
    assert gradient(writer) == 10


def test_a_loop_whose_gradient_op_is_missing_is_reported():
    read_and_tripled(writer := started(), "while")
    writer.op("assign", {"X": "seed"}, "y@GRAD")
    back_through(writer, "while", has_gradient_op=False)
    with pytest.raises(newir.UnsupportedError, match=r"while_grad \(1, at \d+\): Paddle left the gradient of 't' out"):
        translated(writer)


def test_an_outer_variable_that_only_an_overlooked_inner_loop_reads_is_reported():
    writer = started()
    scale(writer, "x", writer.variable("t", [1]), 2)
    with block(writer, "conditional_block", ["t", "x"]), block(writer, "while", ["t", "x"]):
        writer.op("elementwise_add", {"X": "t", "Y": "x"}, "t")
    writer.op("assign", {"X": "seed"}, "t@GRAD")
    with gradient_block(writer, "conditional_block", "t@GRAD", ["t", "x"], ["t@GRAD", "@EMPTY@"]):
        pass
    scale(writer, "t@GRAD", "x@GRAD", 2)
    mark(writer)
    with pytest.raises(newir.UnsupportedError, match="Paddle left the gradient of 'x' out"):
        translated(writer)


@pytest.mark.parametrize(("x", "want"), [(1, 7), (5, 2)])
def test_the_earlier_value_has_a_gradient_only_if_the_branch_keeps_it(x, want):
    writer = started()
    scale(writer, "x", "t", 2)
    with block(writer, "conditional_block", "x"):
        writer.op("assign", {"X": scale(writer, "x", "u", 7)}, "t")
    writer.op("assign", {"X": "seed"}, "t@GRAD")
    with gradient_block(writer, "conditional_block", "t@GRAD", "x", "x@GRAD@RENAME@0"):
        scale(writer, writer.op("assign", {"X": "t@GRAD"}, "u@GRAD"), "x@GRAD", 7)
    writer.op("sum", {"X": ["x@GRAD@RENAME@0", scale(writer, "t@GRAD", "x@GRAD@RENAME@1", 2)]}, "x@GRAD")
    assert gradient(writer, x) == want


def test_the_loss_may_be_what_a_loop_overwrites():
    read_and_tripled(writer := started(), "while")
    writer.op("fill_constant", {}, "t@GRAD", shape=[1], value=1.0)
    with gradient_block(writer, "while", "t@GRAD", "t", "t@GRAD"):
        scale(writer, writer.op("assign", {"X": "t@GRAD"}, "u@GRAD"), "t@GRAD", 3)
    scale(writer, "t@GRAD", "x@GRAD", 2)
    assert newir.static.Executor().run(translated(writer), {"x": FEED["x"]}, ["x@GRAD"])[0].item() == 18


@pytest.mark.parametrize("name", ["t", "x"])
def test_a_plain_op_ends_the_gradient_of_the_earlier_value(name):
    """The variable becomes 3 times itself, and y is 5 times that. It is the feed, or else twice the feed."""
    writer, late, early = started(), f"{name}@GRAD@RENAME@0", f"{name}@GRAD@RENAME@1"
    if name == "t":
        scale(writer, "x", "t", 2)
    scale(writer, writer.op("assign", {"X": scale(writer, name, "u", 3)}, name), "y", 5)
    scale(writer, writer.op("assign", {"X": "seed"}, "y@GRAD"), late, 5)
    scale(writer, writer.op("assign", {"X": late}, "u@GRAD"), early, 3)
    writer.op("sum", {"X": [late, early]}, f"{name}@GRAD")
    if name == "t":
        scale(writer, "t@GRAD", "x@GRAD", 2)
    assert newir.static.Executor().run(deserialized(writer), FEED, ["x@GRAD"])[0].item() == (30 if name == "t" else 15)


def seed(writer, name):
    return writer.op("fill_any_like", {"X": name}, f"{name}@GRAD", value=1.0)


def branch_on_x(writer, results):
    slots = {"Cond": is_below(writer, "x", 2), "Input": "x"}
    return writer.block("conditional_block", slots, {"Out": results}, **SCALAR)


def tripled(writer):
    """t is 2x, and then 3 times that."""
    writer.op("assign", {"X": scale(writer, scale(writer, "x", "t", 2), "u", 3)}, "t")


def test_a_result_that_an_inner_gradient_op_only_lists_still_passes_its_gradient_on():
    """The loop adds 3x to t through a branch, and its gradient block has only that branch's gradient op, empty."""
    writer = started()
    scale(writer, "x", writer.variable("t", [1]), 2)
    for name in ("u", "v", "next"):
        writer.variable(name, [1])
    with block(writer, "while", ["t", "x"]):
        with branch_on_x(writer, "v"):
            writer.op("assign", {"X": scale(writer, "x", "u", 3)}, "v")
        writer.op("assign", {"X": writer.op("elementwise_add", {"X": "t", "Y": "v"}, "next")}, "t")
    with gradient_block(writer, "while", seed(writer, "t"), ["t", "x"], ["t@GRAD", "x@GRAD@RENAME@0"]):
        slots = {"Input": "x", "Out": "v", "Out@GRAD": "v@GRAD"}
        with writer.block("conditional_block_grad", slots, {"Input@GRAD": "x@GRAD"}, **SCALAR):
            pass
    writer.op("sum", {"X": ["x@GRAD@RENAME@0", scale(writer, "t@GRAD", "x@GRAD@RENAME@1", 2)]}, "x@GRAD")
    mark(writer)
    assert fetched(writer, "x@GRAD") == [2 + 3 + 3]


def back_through_tripled(writer, grad, prefix=""):
    writer.op("assign", {"X": grad}, f"{prefix}u@GRAD")
    scale(writer, scale(writer, f"{prefix}u@GRAD", f"{prefix}t@GRAD", 3), f"{prefix}x@GRAD", 2)


def test_a_target_keeps_its_seed_when_another_target_is_computed_from_it():
    tripled(writer := started())
    scale(writer, "t", "y", 5)
    seed(writer, "t"), seed(writer, "y")
    back_through_tripled(writer, scale(writer, "y@GRAD", "t@GRAD", 5))
    assert fetched(writer, "x@GRAD") == [6 + 30]


def test_a_second_pass_takes_no_share_from_the_first():
    tripled(writer := started())
    scale(writer, "t", "y", 5)
    back_through_tripled(writer, scale(writer, seed(writer, "y"), "t@GRAD", 5))
    back_through_tripled(writer, seed(writer, "t"), "grad/")
    assert fetched(writer, "x@GRAD", "grad/x@GRAD") == [30, 6]


def test_a_block_takes_no_gradient_that_an_earlier_pass_left():
    writer, slots = started(), {"Input": "x", "Out": ["a", "b"], "Out@GRAD": ["a@GRAD", "b@GRAD"]}
    with branch_on_x(writer, ["a", "b"]):
        scale(writer, "x", "a", 2), scale(writer, "x", "b", 3)
    for target, factor, result in [("a", 2, "x@GRAD"), ("b", 3, "grad/x@GRAD")]:
        seed(writer, target)
        with writer.block("conditional_block_grad", slots, {"Input@GRAD": result}, **SCALAR):
            scale(writer, f"{target}@GRAD", "x@GRAD", factor)
    mark(writer)
    assert fetched(writer, "x@GRAD", "grad/x@GRAD") == [2, 3]


@pytest.mark.parametrize("first", ["scale", "sin", "sin with a twin"])
def test_a_given_gradient_that_reaches_an_earlier_value_of_its_target_is_reported(first):
    writer = started()
    writer.op(first.split()[0], {"X": "x"}, "t")
    writer.op("assign", {"X": writer.op("sin" if "twin" in first else "cos", {"X": "x"}, "u")}, "t")
    if first == "scale":
        writer.op("scale", {"X": "seed"}, "x@GRAD")
    else:
        writer.op("sin_grad", {"X": "x", "Out@GRAD": "seed"}, {"X@GRAD": "x@GRAD"})
    with pytest.raises(newir.UnsupportedError, match="the gradient of the target 't', which a later op overwrites"):
        translated(writer)


def twice_differentiated(writer, steps):
    """Of x squared, which is t before these steps."""
    writer.op("square", {"X": "x"}, "t")
    steps()
    writer.op(
        "square_grad", {"X": "x", "Out@GRAD": scale(writer, seed(writer, "t"), "t@GRAD", 3)}, {"X@GRAD": "x@GRAD"}
    )
    slots = {"X": "x", "DOut": "t@GRAD", "DDX": seed(writer, "x@GRAD")}
    writer.op("square_grad_grad", slots, {"DX": "grad/x@GRAD"})
    return fetched(writer, "grad/x@GRAD")


def test_a_second_gradient_passes_through_an_op_in_place():
    assert twice_differentiated(writer := started(), lambda: scale(writer, "t", "t", 3)) == [6]


def test_a_second_gradient_through_an_overwritten_variable_is_reported():
    writer = started()
    with pytest.raises(newir.UnsupportedError, match="second gradients, Paddle mixes up the values of 't'"):
        twice_differentiated(writer, lambda: writer.op("assign", {"X": scale(writer, "t", "u", 3)}, "t"))


def test_an_overwrite_between_a_first_gradient_and_its_second_is_reported():
    writer = started()
    writer.op("square", {"X": scale(writer, "x", "t", 2)}, "y")
    writer.op("square_grad", {"X": "t", "Out@GRAD": seed(writer, "y")}, {"X@GRAD": "t@GRAD"})
    writer.op("assign", {"X": scale(writer, "x", "u", 3)}, "t")
    writer.op("square_grad_grad", {"X": "t", "DOut": "y@GRAD", "DDX": seed(writer, "t@GRAD")}, {"DX": "grad/t@GRAD"})
    with pytest.raises(newir.UnsupportedError, match="second gradients, Paddle mixes up the values of 't'"):
        translated(writer)


def test_an_overwrite_after_a_first_pass_ends_the_earlier_value_s_gradient_in_the_second():
    writer = started()
    scale(writer, scale(writer, "x", "t", 2), "first", 7)
    scale(writer, seed(writer, "first"), "t@GRAD", 7)
    scale(writer, writer.op("assign", {"X": scale(writer, "t", "u", 3)}, "t"), "y", 5)
    writer.op("assign", {"X": scale(writer, seed(writer, "y"), f"grad/{LATE}", 5)}, "u@GRAD")
    writer.op("sum", {"X": [f"grad/{LATE}", scale(writer, "u@GRAD", f"grad/{EARLY}", 3)]}, "grad/t@GRAD")
    scale(writer, "grad/t@GRAD", "x@GRAD", 2)
    assert fetched(writer, "t@GRAD", "x@GRAD") == [7, 30]


def test_a_second_gradient_beside_a_loop_leaves_the_loop_s_gradient_exact():
    read_and_tripled(writer := started(), "while")
    writer.op("square", {"X": "seed"}, "s")
    writer.op("square_grad", {"X": "seed", "Out@GRAD": seed(writer, "s")}, {"X@GRAD": "seed@GRAD"})
    slots = {"X": "seed", "DOut": "s@GRAD", "DDX": seed(writer, "seed@GRAD")}
    seed(writer, "y")
    writer.op("square_grad_grad", slots, {"DX": "grad/seed@GRAD"})
    back_through(writer, "while")
    results = newir.static.Executor().run(deserialized(writer), FEED, ["x@GRAD", "grad/seed@GRAD"])
    assert [x.item() for x in results] == [10 + 18, 2]


def test_a_second_pass_that_trains_only_a_head_needs_no_gradient_op_for_the_loop():
    read_and_tripled(writer := started(), "while")
    writer.op("elementwise_mul", {"X": "t", "Y": "seed"}, "head")
    seed(writer, "y")
    back_through(writer, "while")
    slots = {"X": "t", "Y": "seed", "Out@GRAD": seed(writer, "head")}
    writer.op("elementwise_mul_grad", slots, {"X@GRAD": "grad/t@GRAD", "Y@GRAD": "seed@GRAD"})
    mark(writer)
    results = newir.static.Executor().run(deserialized(writer), FEED, ["x@GRAD", "seed@GRAD"])
    assert [x.item() for x in results] == [10 + 18, 18]


@pytest.mark.parametrize(("x", "want"), [(4, 2), (1, 2 * 3)])
def test_a_variable_that_a_loop_also_reads_from_an_array_has_each_share_once(x, want):
    """The array starts with h = 2x, and each turn appends 3h. The result is its last element."""
    writer, slots = started(), {"X": "all@GRAD", "I": "i"}
    scale(writer, "x", "h", 2), scale(writer, "x", "t", 2)
    writer.op("fill_constant", {}, "i", shape=[1], value=0.0, dtype=3)
    writer.op("write_to_array", {"X": "h", "I": "i"}, writer.tensor_array("all"))
    with writer.block("while", {"Condition": is_below(writer, "t", 8), "X": ["h", "all"]}, {"Out": "all"}):
        writer.op(
            "write_to_array", {"X": scale(writer, "h", "u", 3), "I": writer.op("increment", {"X": "i"}, "i")}, "all"
        )
        is_below(writer, scale(writer, "t", "t", 2), 8)
    writer.op("read_from_array", {"X": "all", "I": "i"}, "y")
    writer.op("write_to_array", {"X": seed(writer, "y"), "I": "i"}, writer.tensor_array("all@GRAD"))
    inputs = {"X": ["h", "all"], "Out": "all", "Out@GRAD": "all@GRAD"}
    with writer.block(
        "while_grad", inputs, {"X@GRAD": ["h@GRAD@RENAME@0", "all@GRAD"]}, original_output_grad=["all@GRAD"]
    ):
        scale(writer, writer.op("read_from_array", slots | {"X_W": "u"}, "u@GRAD"), "h@GRAD", 3)
    writer.op("read_from_array", slots | {"X_W": "h"}, "h@GRAD@RENAME@1")
    scale(writer, writer.op("sum", {"X": ["h@GRAD@RENAME@0", "h@GRAD@RENAME@1"]}, "h@GRAD"), "x@GRAD", 2)
    assert newir.static.Executor().run(translated(writer), {"x": np.float32([x])}, ["x@GRAD"])[0].item() == want
