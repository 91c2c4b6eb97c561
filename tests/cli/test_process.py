"""The command as a process: its pipes and signals."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from legacy_writer import LegacyWriter


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer = LegacyWriter()
    writer.fetch(writer.op("relu", {"X": writer.feed("图", [-1])}, "y"))
    writer.save_as_paddle_1(tmp_path / "relu")
    writer = LegacyWriter()
    x = writer.feed("x", [1])
    is_positive = writer.op("greater_equal", {"X": x, "Y": x}, writer.variable("goes_on", [1], "bool"))
    with writer.block("while", {"Condition": is_positive, "X": [x]}, {"Out": [x]}):
        writer.op("scale", {"X": x}, x, scale=1.0)
        writer.op("greater_equal", {"X": x, "Y": x}, is_positive)
    writer.fetch(x)
    writer.save_as_paddle_1(tmp_path / "endless")
    np.save("x.npy", np.float32([1]))
    return tmp_path


def start(*arguments, stdout=subprocess.PIPE, **options):
    command = [sys.executable, "-m", "newir", *arguments]
    return subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True, **options)


def test_a_name_that_the_terminal_cannot_show():
    out, err = start("inspect", "relu", env=os.environ | {"PYTHONIOENCODING": "latin-1"}).communicate()
    assert (err, "\\u56fe: float32[-1]" in out) == ("", True)


def test_a_closed_pipe_ends_it_quietly():
    process = start("translate", "relu")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is always full")
def test_a_full_disk():
    with open("/dev/full", "w") as full:
        process = start("translate", "relu", stdout=full)
    assert (process.communicate()[1], process.returncode) == ("newir: No space left on device\n", 1)


@pytest.mark.parametrize(("number", "message"), [(signal.SIGINT, "newir: interrupted\n"), (signal.SIGTERM, "")])
def test_an_interrupt_leaves_the_old_output(folder, number, message):
    (folder / "out.npz").write_text("old")
    # A test that runs in the background has inherited an order to ignore Ctrl-C.
    process = start(
        "run", "endless", "x.npy", "-o", "out.npz", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while not list(folder.glob(".out*")) and process.poll() is None:
        time.sleep(0.01)
    time.sleep(0.2)
    process.send_signal(number)
    assert (process.communicate(timeout=60)[1], process.returncode) == (message, 128 + number)
    assert ((folder / "out.npz").read_text(), list(folder.glob(".out*"))) == ("old", [])
