"""`newir.utils` and `newir.version`."""

from configparser import ConfigParser
from pathlib import Path

import numpy as np
import pytest

import newir
from newir import utils


def test_the_version_is_the_distributions():
    setup = ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    assert newir.__version__ == setup["metadata"]["version"]


def test_versions_are_required_of_paddles_api():
    utils.require_version("2.5", "3.3.1")
    with pytest.raises(newir.UnsupportedError, match=r"needs Paddle 3\.10"):
        utils.require_version("3.10")


def test_run_check(capsys):
    with newir.no_grad():
        utils.run_check()
    assert "works on cpu" in capsys.readouterr().out


def test_try_import():
    assert utils.try_import("numpy") is np
    with pytest.raises(ImportError, match="get it"):
        utils.try_import("no_such_module", "get it")


def test_names_count_anew_within_a_guard():
    before = utils.unique_name.generate("fc")
    with utils.unique_name.guard():
        assert newir.nn.Linear(1, 1).weight.name == "linear_0.w_0"
    with utils.unique_name.guard("A"):
        assert utils.unique_name.generate("fc") == "Afc_0"
    assert utils.unique_name.generate("fc") == f"fc_{int(before[3:]) + 1}"


def test_deprecated():
    with pytest.warns(DeprecationWarning, match="since 2.0; use g"):
        assert utils.deprecated("g", "2.0", level=1)(lambda x: x + 1)(1) == 2
    with pytest.raises(RuntimeError, match="deprecated"):
        utils.deprecated(level=2)(lambda: None)()


def test_dlpack():
    assert utils.dlpack.from_dlpack(utils.dlpack.to_dlpack(newir.ones([2]))).tolist() == [1, 1]
