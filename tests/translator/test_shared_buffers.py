"""Tensors that `coalesce_tensor` makes pieces of one buffer."""

import numpy as np
import pytest

import newir
from legacy_programs import declare, translated
from legacy_writer import LegacyWriter
from support import assert_close, random

FEED = {"a": random(2, 3), "b": random(5, seed=1), "x": random(2, 3, seed=2), "rate": np.float32([0.25])}


@pytest.mark.parametrize(
    ("attrs", "start", "size"), [({}, 1024, 2048), ({"use_align": False}, 6, 11), ({"align_size": 32}, 8, 16)]
)
def test_one_step_on_the_buffer_moves_every_piece(attrs, start, size):
    writer = LegacyWriter()
    declare(writer, FEED)
    weights, grads = ([writer.variable(f"{kind} {x}", FEED[x].shape) for x in "ab"] for kind in ("weight", "grad"))
    writer.op(
        "coalesce_tensor", {"Input": ["a", "b"]}, {"Output": weights, "FusedOutput": "all"}, copy_data=True, **attrs
    )
    filled = attrs | {"set_constant": True, "constant": 0.5}
    writer.op("coalesce_tensor", {"Input": grads}, {"Output": grads, "FusedOutput": "grads"}, **filled)
    writer.op("elementwise_mul", {"X": "x", "Y": weights[0]}, grads[0])
    writer.op("sgd", {"Param": "all", "Grad": "grads", "LearningRate": "rate"}, {"ParamOut": "all"})
    a, b, whole = newir.static.Executor().run(translated(writer), FEED, [*weights, "all"])
    assert_close(a, FEED["a"] * (1 - FEED["x"] / 4))
    assert_close(b, FEED["b"] - 0.125)
    assert (whole.shape, whole[start : start + 5].tolist()) == ((size,), b.tolist())
