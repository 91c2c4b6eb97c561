"""What a server or a notebook does again and again. Each function sets up, and returns what to do in turn `n`."""

import gc
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

import newir
from demo import write_small_model
from newir import nn
from trust.caps import resident_bytes
from trust.processes import run

CELL = "%%newir p\nx = newir.static.data('x', [None, 64])\ny = newir.nn.Linear(64, 256)(x).mean(1)"


def widths(folder):
    net = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2D(2), nn.Softmax(1))
    newir.jit.save(net, folder / "net", [newir.static.InputSpec([1, 3, 8, None])])
    model = newir.load_model(folder / "net")

    def turn(n):
        image = np.ones((1, 3, 8, 8 + n * 1237 % 2000), "float32")
        model(image)
        net(newir.to_tensor(image))

    return turn


def steps(folder):
    net, x = nn.Sequential(nn.Linear(8, 16), nn.Dropout(0.1), nn.Linear(16, 1)), newir.ones([4, 8])
    schedule = newir.optimizer.lr.ExponentialDecay(0.01, 0.9999)
    optimizer = newir.optimizer.Adam(schedule, parameters=net.parameters())

    def step(scale):
        (net(x) ** 2 * scale).mean().backward()
        optimizer.step()
        optimizer.clear_grad()

    compiled = newir.jit.to_static(step)

    def turn(n):
        compiled(1.0) if n % 2 else step(1 + n * 1e-6)
        schedule.step()

    return turn


def loads(folder):
    write_small_model(folder / "model")
    feed = newir.explain.random_feed(newir.load_model(folder / "model").program)
    return lambda n: newir.load_model(folder / "model").run(feed)


def cells(folder):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell.instance(ipython_dir=str(folder), config=Config(HistoryManager={"enabled": False}))
    shell.run_cell("%load_ext newir").raise_error()

    def turn(n):
        with redirect_stdout(io.StringIO()):
            shell.run_cell(CELL, store_history=True, cell_id="the cell").raise_error()

    return turn


def print_growth(name, turns, folder):
    turn, marks = globals()[name](Path(folder)), []
    for half in (range(turns // 2), range(turns // 2, turns)):
        for n in half:
            turn(n)
        gc.collect()
        marks.append((resident_bytes(), sys.getallocatedblocks()))
    print(marks[1][0], marks[1][0] - marks[0][0], marks[1][1] - marks[0][1])


def growth(name, turns, folder):
    """In a new process: the resident bytes at the end, and the bytes and Python objects that the second half added."""
    script = f"from trust.workloads import print_growth\nprint_growth({name!r}, {turns}, sys.argv[1])"
    return tuple(map(int, run(script, folder, NEWIR_NUM_THREADS=1)[0].split()))
