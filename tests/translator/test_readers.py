"""Training programs that take their batches from a reader."""

import numpy as np
import pytest

import newir
from legacy_programs import deserialized, translated
from legacy_writer import LegacyWriter


def with_reader():
    writer = LegacyWriter()
    writer.op("create_py_reader", {"blocking_queue": "queue"}, "reader", ranks=[2, 1, 1], lod_levels=[1, 0, 0])
    writer.op("create_double_buffer_reader", {"UnderlyingReader": "reader"}, "buffered", place="AUTO")
    writer.variable("buffered")
    writer.weight("total", np.zeros(1, "float32"))
    return writer


def read(writer):
    names = [writer.variable("words", [-1, 1], lod_level=1), writer.variable("y", [1]), writer.variable("unused", [1])]
    writer.op("read", {"Reader": "buffered"}, {"Out": names}, throw_eof_exp=True, drop_last=True)


def test_what_is_read_is_fed_beside_the_other_feeds():
    startup, main = with_reader(), with_reader()
    startup.op("fill_constant", {}, "total", shape=[1], value=1.0)
    read(main)
    main.op("sequence_pool", {"X": "words"}, "sums", pooltype="SUM")
    main.op("sum", {"X": ["total", "y", main.op("assign", {"X": main.variable("other", [1])}, "copy")]}, "total")
    executor, step = newir.static.Executor(), deserialized(main)
    executor.run(deserialized(startup))
    for lod, sums, total in [([0, 1, 3], [1, 5], 13), ([0, 3], [6], 25)]:
        feed = {"words": newir.LoDTensor(np.float32([[1], [2], [3]]), [lod]), "y": [2], "unused": [0], "other": [10]}
        assert [np.ravel(x).tolist() for x in executor.run(step, feed, ["sums", "total"])] == [sums, [total]]


def test_a_second_batch_in_the_same_variables_is_reported():
    writer = with_reader()
    read(writer)
    read(writer)
    with pytest.raises(newir.UnsupportedError, match=r"read \(1, at 3\): it is in a block or overwrites"):
        translated(writer)
