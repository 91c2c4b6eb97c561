"""Legacy models that print and assert."""

import re

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter

f32 = np.float32


def printed(capsys):
    """The message and the data of each print since the last look."""
    return re.findall(r"message: (.*)\n(?:  - .*\n)*?  - data: \[(.*)\]", capsys.readouterr().out)


def show(writer, x, message, **attrs):
    return writer.op("print", {"In": x}, f"{x} as {message}", message=message, **attrs)


def is_below(writer, x, limit):
    bound = writer.op("fill_constant", {}, f"bound {limit}", shape=[1], value=float(limit))
    return writer.op("less_than", {"X": x, "Y": bound}, f"{x} < {limit}")


def assert_below(writer, x, limit):
    writer.op("assert", {"Cond": is_below(writer, x, limit), "Data": x}, {})


def doubling(folder):
    """x doubles until it reaches 8. It must start below 100, and a turn from 4 up asserts that it is below 7."""
    writer = LegacyWriter()
    x = writer.op("assign", {"X": show(writer, writer.feed("x", [1]), "start")}, "y")
    assert_below(writer, "x", 100)
    with writer.block("while", {"Condition": is_below(writer, x, 8)}, {}):
        writer.op("logical_not", {"X": is_below(writer, x, 4)}, "is large")
        with writer.block("conditional_block", {"Cond": "is large"}, {}, is_scalar_condition=True):
            assert_below(writer, x, 7)
        writer.op("scale", {"X": show(writer, x, "turn")}, x, scale=2.0)
        is_below(writer, x, 8)
    writer.fetch(show(writer, x, "end", first_n=2))
    writer.save_as_paddle_2(folder / "doubling")
    return folder / "doubling"


def restarting(folder):
    """It adds the first `count` numbers to all. A count of 1 fails a guard in the middle of the run."""
    writer = LegacyWriter()
    x, count = show(writer, writer.feed("x", [-1]), "before"), writer.feed("count", [1], "int32", col=1)
    head = writer.op("slice", {"Input": x, "EndsTensorList": count}, "head", axes=[0], starts=[0])
    writer.fetch(show(writer, writer.op("elementwise_add", {"X": x, "Y": head}, "sum"), "after"))
    writer.save_as_paddle_2(folder / "restarting")
    return folder / "restarting"


def check_doubling(run, capsys):
    assert np.asarray(run(f32([1.5]))).item() == 12
    assert printed(capsys) == [("start", "1.5"), ("turn", "1.5"), ("turn", "3"), ("turn", "6"), ("end", "12")]
    assert np.asarray(run(f32([50]))).item() == 50
    assert printed(capsys) == [("start", "50"), ("end", "50")]
    run(f32([50]))
    assert printed(capsys) == [("start", "50")]
    with pytest.raises(newir.ArgumentError, match=r"(?s)'y < 7' is true.*Variable: y.*data: \[7.5\]"):
        run(f32([3.75]))
    assert printed(capsys) == [("start", "3.75"), ("turn", "3.75")]
    with pytest.raises(newir.ArgumentError, match="'x < 100'"):
        run(f32([100]))
    assert printed(capsys) == [("start", "100")]


def check_restarting(run, capsys):
    for x, count, want in ([1, 2], 2, "2 4"), ([1, 2], 1, "2 3"), ([1, 2], 1, "2 3"), ([3], 1, "6"):
        run(f32(x), np.int32([count]))
        assert printed(capsys) == [("before", " ".join(map(str, x))), ("after", want)]
