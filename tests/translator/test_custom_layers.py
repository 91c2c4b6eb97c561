"""The suites' custom layers, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from support import assert_close, random


@pytest.mark.parametrize(("side", "axis", "step"), [("bottom", 2, 1), ("top", 2, -1), ("right", 3, 1), ("left", 3, -1)])
def test_a_corner_pool_carries_the_maximum_to_its_side(side, axis, step):
    x, order = random(2, 2, 4, 5), (*[slice(None)] * axis, slice(None, None, step))
    assert_close(run_op(f"{side}_pool", {"X": x}, "Output"), np.maximum.accumulate(x[order], axis)[order])


def test_deformable_attention_samples_each_level(tmp_path):
    sizes, starts, values = np.int64([[3, 4], [2, 1]]), np.int64([0, 12]), random(2, 14, 2, 3)
    places, weights = random(2, 5, 2, 2, 3, 2, seed=1) * 0.7 + 0.5, random(2, 5, 2, 2, 3, seed=2)
    want = np.zeros((2, 5, 2, 3), "f")
    for image, head, level, feature in np.ndindex(2, 2, 2, 3):
        plane = values[image, starts[level] :, head, feature][: sizes[level].prod()].reshape(sizes[level])
        points = np.moveaxis(places[image, :, head, level, :, ::-1] * sizes[level] - 0.5, -1, 0)
        samples = map_coordinates(plane, points, order=1, mode="grid-constant")
        want[image, :, head, feature] += (samples * weights[image, :, head, level]).sum(1)
    writer = JsonWriter()
    operands = writer.data("values", -1, -1, 2, 3), writer.data("sizes", 2, 2, dtype="i64")
    operands += writer.data("starts", 2, dtype="i64"), writer.data("places", -1, -1, 2, 2, 3, 2)
    result = writer.op("3.ms_deformable_attn", *operands, writer.data("weights", -1, -1, 2, 2, 3))
    assert_close(writer.load(tmp_path, result)(values, sizes, starts, places, weights)[0], want.reshape(2, 5, 6))


def test_the_norms_are_over_the_last_axis(tmp_path):
    x, scale, bias, writer = random(2, 3, 4), random(4, seed=1), random(4, seed=2), JsonWriter()
    got = run_op("fast_ln", {"x": x, "scale": scale, "bias": bias}, "y", epsilon=0.25)
    assert_close(got, (x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 0.25) * scale + bias)
    operands = writer.data("x", -1, -1, 4), writer.parameter("scale", scale)
    y, _ = writer.op("3.fused_rms_norm", *operands, results=[tensor()] * 2, epsilon=0.25)
    assert_close(writer.load(tmp_path, y)(x)[0], x / np.sqrt((x * x).mean(2, keepdims=True) + 0.25) * scale)
