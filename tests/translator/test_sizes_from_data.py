"""Detectors go through a batch with sizes that only the data decide."""

import numpy as np

import newir
from legacy_programs import translated
from legacy_writer import LegacyWriter
from support import assert_close, random


def test_one_row_at_a_place_that_is_data_serves_as_a_size_and_broadcasts():
    writer = LegacyWriter()
    counts, x = writer.variable("counts", [-1], "int32"), writer.variable("x", [-1, 2])
    start = writer.variable("i", [1], "int32")
    bounds = {"StartsTensorList": start, "EndsTensorList": writer.op("scale", {"X": start}, "next", bias=1.0)}
    count, row = (writer.op("slice", {"Input": y, **bounds}, f"{y}[i]", axes=[0]) for y in (counts, x))
    two = writer.op("fill_constant", {}, "two", shape=[1], value=2.0, dtype=2)
    writer.op("expand_v2", {"X": row, "expand_shapes_tensor": [count, two]}, "repeated")
    head = writer.op("slice", {"Input": x, "EndsTensorList": count}, "head", axes=[0], starts=[0])
    writer.op("elementwise_sub", {"X": head, "Y": row}, "shifted")
    rows, program, executor = random(4, 2), translated(writer), newir.static.Executor()
    for place, size in enumerate([3, 1]):
        feed = {"counts": np.int32([3, 1]), "x": rows, "i": np.int32([place])}
        repeated, shifted = executor.run(program, feed, ["repeated", "shifted"])
        assert_close(repeated, rows[[place] * size])
        assert_close(shifted, rows[:size] - rows[place])


def test_a_convolution_with_any_number_of_filters():
    writer, x = LegacyWriter(), random(2, 3, 4, 5)
    inputs = {"Input": writer.variable("x", x.shape), "Filter": writer.variable("w", [-1, 3, 1, 1])}
    writer.op("conv2d", inputs, {"Output": "y"})
    program, executor = translated(writer), newir.static.Executor()
    for w in (random(6, 3, 1, 1), random(0, 3, 1, 1)):
        assert_close(executor.run(program, {"x": x, "w": w}, ["y"])[0], np.einsum("nchw,ocij->nohw", x, w))
