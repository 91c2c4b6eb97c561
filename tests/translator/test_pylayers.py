"""Paddle 2's `static_pylayer`, whose two functions are saved as blocks."""

from contextlib import contextmanager

import numpy as np

import newir
from legacy_programs import declare, translated
from legacy_writer import LegacyWriter


@contextmanager
def block_of(writer, type, inputs, outputs, **attrs):
    """These ops name their blocks by other attributes than `sub_block`."""
    with writer.block(type, inputs, outputs, **attrs):
        yield
    del writer.message.blocks[0].ops[-1].attrs[-1]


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
