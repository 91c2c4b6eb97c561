import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import digits
from demo import write_small_model

ROOT = Path(__file__).parents[1]


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize(
    "page",
    [
        "amp.md",
        "deploying.md",
        "extending.md",
        "gradients.md",
        "models.md",
        "notebooks.md",
        "programs.md",
        "to_static.md",
        "training.md",
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=os.pathsep)
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert samples
    assert python("-c", "\n".join(samples)).stderr == ""


def test_the_demo(tmp_path):
    write_small_model(tmp_path / "a model")
    for arguments in ([], [tmp_path / "a model", "--page", tmp_path / "page.html"]):
        result = python(ROOT / "examples/demo.py", *arguments)
        assert result.returncode == 0
        assert "legacy.mul -> pd_op.reshape, pd_op.matmul" in result.stdout
        assert "agrees with the reference" in result.stdout
    assert "packed_matmul" in (tmp_path / "page.html").read_text()
    result = python(ROOT / "examples/demo.py", tmp_path / "nothing")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)


def test_the_digits_example_learns_alike_in_every_mode():
    (eager, accuracy), *others = (digits.train(way) for way in digits.WAYS.values())
    assert accuracy > 0.97
    for losses, accuracy in others:
        np.testing.assert_allclose(losses, eager, rtol=1e-3)
        assert accuracy > 0.97
