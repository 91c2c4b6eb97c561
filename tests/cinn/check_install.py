"""Only `make test-cinn` collects this: it holds where nothing but the compiler is installed."""

import sys
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import newir_cinn


def test_the_compiler_is_installed_and_nothing_else():
    assert Path(newir_cinn.__file__).is_relative_to(sys.prefix)
    absent = ["newir", "newir_widgets", "newir_core.dispatch", "IPython", "safetensors", "google", "graphviz"]
    assert [name for name in absent if find_spec(name)] == []
    assert [point for point in entry_points(group="console_scripts") if point.module.startswith("newir")] == []
