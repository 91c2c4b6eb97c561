"""What `explain` and `profiler` promise, and that the widgets reach nothing else but through one module."""

import re
from pathlib import Path

import newir
import newir_widgets

MANUAL = Path(__file__).parents[2] / "docs/notebooks.md"


def test_explain_exports_just_what_the_manual_lists():
    rows = MANUAL.read_text().partition("## The data behind the views")[2].partition("##")[0].splitlines()
    calls = [name for row in rows if row.startswith("|") for name in re.findall(r"`(\w+)\(", row.split("|")[1])]
    assert sorted(newir.explain.__all__) == sorted(calls)


def test_the_profiler_adds_only_its_report_to_paddles_names():
    paddles = "Profiler ProfilerState ProfilerTarget RecordEvent SortedKeys export_chrome_tracing make_scheduler"
    assert set(newir.profiler.__all__) == {*paddles.split(), "Report"}


def test_the_widgets_import_public_modules_and_one_private_one():
    source = "\n".join(path.read_text() for path in Path(newir_widgets.__file__).parent.rglob("*.py"))
    modules = set(re.findall(r"(?m)^\s*(?:from|import) (newir(?!_widgets)[\w.]*)", source))
    public = {"newir", "newir.explain", "newir.pir", "newir.profiler", "newir.static"}
    assert modules - public == {"newir.explain._internals"}
