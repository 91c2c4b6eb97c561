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
PAGES = sorted(ROOT.glob("docs/*.md"))
RUN_ELSEWHERE = {"gpu.md", "onnx.md"}  # tests/cuda and tests/ecosystem have what they need


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def samples_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [x.name for x in PAGES if samples_of(x) and x.name not in RUN_ELSEWHERE])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=os.pathsep)
    assert python("-c", "\n".join(samples_of(ROOT / "docs" / page))).stderr == ""


def test_the_readmes_examples_run(tmp_path, monkeypatch):
    given = """
import numpy as np, newir as paddle
net, images = paddle.nn.Linear(4, 2), np.ones((3, 4), "float32")
optimizer = paddle.optimizer.SGD(0.1, net.parameters())
paddle.jit.save(net, "path/to/model", [paddle.static.InputSpec([None, 4], name="x")])
%load_ext newir
"""
    use = """
step(paddle.to_tensor(images), paddle.to_tensor([0, 1, 1]))
assert newir.static.Executor().run(p, {"x": np.ones((2, 784), "float32")}, [y])[0].tolist() == [784, 784]
"""
    monkeypatch.chdir(tmp_path)
    shell = "import sys, IPython\nfor x in sys.argv[1:]: IPython.InteractiveShell.instance().run_cell(x).raise_error()"
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    result = python("-c", shell, given, *samples_of(ROOT / "README.md"), use)
    assert result.returncode == 0, result.stdout


def test_the_readme_leads_to_every_page_and_every_link_somewhere():
    for page in [*ROOT.glob("*.md"), *PAGES]:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
    assert [x.name for x in PAGES if f"(docs/{x.name})" not in (ROOT / "README.md").read_text()] == []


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
