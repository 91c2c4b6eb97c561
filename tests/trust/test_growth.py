"""A small program cannot make the translator do much work."""

import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import deserialized
from legacy_writer import LegacyWriter
from trust.caps import capped


def translate(writer):
    program = deserialized(writer)
    with capped(seconds=5):
        return newir.pir.translate_to_pir(program)


def buffer_in_use(pieces, uses):
    writer = LegacyWriter()
    inputs, outputs = ([writer.variable(f"{kind}{n}", [2]) for n in range(pieces)] for kind in "xy")
    writer.op("coalesce_tensor", {"Input": inputs}, {"Output": outputs, "FusedOutput": "all"}, copy_data=True)
    for _ in range(uses):
        writer.op("relu", {"X": "all"}, "all")
    return writer


def test_a_buffer_has_many_pieces_or_many_uses_but_not_both():
    translate(buffer_in_use(300, 3))
    translate(buffer_in_use(3, 300))
    with pytest.raises(newir.UnsupportedError, match=r"its buffers .* the limit for a program of its size"):
        translate(buffer_in_use(300, 300))


def branch(writer, condition, arm, other):
    with writer.block() as (first,):
        writer.give(arm())
    with writer.block() as (second,):
        writer.give(other)
    writer.op("if", condition, blocks=[first, second])


def test_a_long_arm_is_not_repeated_in_many_gradients():
    writer = JsonWriter()
    x, index, condition = writer.data("x", 2), writer.data("i", 2, 1, dtype="i64"), writer.data("c", 1, dtype="bool")

    def forward():
        y = x
        for _ in range(400):
            y = writer.op("sin", y)
        return writer.op("scatter_nd_add", y, index, x)

    def backward():
        return writer.op("scatter_nd_add_grad", index, x, x, results=[tensor(2)] * 2)[0]

    for arm in [forward, *[backward] * 400]:
        branch(writer, condition, arm, x)
    with pytest.raises(newir.UnsupportedError, match=r"its branches .* the limit for a program of its size"):
        translate(writer)


def test_many_gradients_of_one_operand_find_their_forward_ops():
    writer = JsonWriter()
    x, grad = writer.data("x", 2), writer.data("grad", 2)
    for name, *operands in [("sin", x)] * 2000 + [("sin_grad", x, grad)] * 2000:
        writer.op(name, *operands)
    translate(writer)


@pytest.mark.parametrize("type", ["lod_rank_table", "unpack_lod"])
def test_a_lod_has_few_levels(type):
    writer = LegacyWriter()
    inputs = {"X": writer.variable("x", [-1, 1], "float32", 10**9 if type == "lod_rank_table" else 0)}
    writer.op(
        type, inputs | ({"LoD": writer.variable("lod", [10**9, 1], "int64")} if type == "unpack_lod" else {}), "y"
    )
    with pytest.raises(newir.UnsupportedError, match="1000000000 levels, and the limit is 64"):
        translate(writer)
