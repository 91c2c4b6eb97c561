import re
import subprocess
import sys
from pathlib import Path

import pytest

from demo import write_small_model

ROOT = Path(__file__).parents[1]


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("page", ["extending.md", "programs.md", "training.md"])
def test_the_examples_run(page):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert samples
    assert python("-c", "\n".join(samples)).stderr == ""


def test_the_demo(tmp_path):
    write_small_model(tmp_path / "a model")
    for arguments in ([], [tmp_path / "a model"]):
        result = python(ROOT / "examples/demo.py", *arguments)
        assert result.returncode == 0
        assert "legacy.mul -> pd_op.reshape, pd_op.matmul" in result.stdout
        assert "agrees with the reference" in result.stdout
    result = python(ROOT / "examples/demo.py", tmp_path / "nothing")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
