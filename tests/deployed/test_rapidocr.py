import json
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_rapidocr_reads_what_it_reads_on_paddle():
    assert not [x.name for x in distributions() if x.name.startswith("paddlepaddle")]
    printed = subprocess.run([sys.executable, HERE / "read_text.py"], stdout=subprocess.PIPE, check=True).stdout
    for got, want in zip(json.loads(printed), json.loads((HERE / "recorded.json").read_text()), strict=True):
        assert got == [[text, pytest.approx(score, abs=2e-3)] for text, score in want]
