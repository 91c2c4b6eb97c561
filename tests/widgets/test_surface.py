"""What `explain` and `profiler` promise, and that the widgets use nothing else."""

import ast
import re
from importlib import import_module
from pathlib import Path

import newir
import newir_widgets

MANUAL = (Path(__file__).parents[2] / "docs/notebooks.md").read_text()
DATA = MANUAL.partition("## The data behind the views")[2].partition("\n## ")[0]
PUBLIC = "newir", "newir.explain", "newir.pir", "newir.profiler", "newir.static"


def nodes_in(folder):
    return [node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]


WIDGETS = nodes_in(Path(newir_widgets.__file__).parent)
ARGPARSE = "arguments", "parser or LINE"
USED = {x.attr for x in WIDGETS if isinstance(x, ast.Attribute) and ast.unparse(x.value) not in ARGPARSE}


def members(nodes):
    """The methods and fields of the classes."""
    found = {x.attr for x in nodes if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store)}
    for member in (member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body):
        if isinstance(member, ast.FunctionDef):
            found.add(member.name)
        elif isinstance(member, ast.Assign | ast.AnnAssign):
            found |= {x.id for x in ast.walk(member) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
    return found


def test_explain_exports_just_what_the_manual_lists():
    names = [
        name for row in DATA.splitlines() if row.startswith("|") for name in re.findall(r"`(\w+)", row.split("|")[1])
    ]
    assert sorted(newir.explain.__all__) == sorted(names)


def test_the_profiler_adds_only_its_report_to_paddles_names():
    paddles = "Profiler ProfilerState ProfilerTarget RecordEvent SortedKeys export_chrome_tracing make_scheduler"
    assert set(newir.profiler.__all__) == {*paddles.split(), "Report"}


def test_the_widgets_import_only_public_names():
    taken = {(x.module, alias.name) for x in WIDGETS if isinstance(x, ast.ImportFrom) for alias in x.names}
    taken |= {(alias.name, None) for x in WIDGETS if isinstance(x, ast.Import) for alias in x.names}
    for node in (x for x in WIDGETS if isinstance(x, ast.Attribute)):
        if re.fullmatch(r"(newir|explain)(\.\w+)*", owner := ast.unparse(node.value)):
            taken.add((owner if owner.startswith("newir") else f"newir.{owner}", node.attr))
    ours = {(module, name) for module, name in taken if re.match(r"newir(?!_widgets)", module)}
    assert {module for module, _ in ours} <= set(PUBLIC)
    assert [x for x in ours if x[1] and x[1] not in import_module(x[0]).__all__ and ".".join(x) not in PUBLIC] == []


def test_the_widgets_read_no_private_member():
    assert {name for name in USED if re.match(r"_[a-z]", name)} <= members(WIDGETS)


def test_the_widgets_read_only_the_fields_that_the_manual_names():
    theirs = members(nodes_in(Path(newir.explain.__file__).parent) + nodes_in(Path(newir.profiler.__file__).parent))
    others = {name for kind in (str, list, dict, set, newir.pir.Operation, newir.pir.Block) for name in dir(kind)}
    assert (USED & theirs) - set(re.findall(r"`\.(\w+)", MANUAL)) - others - members(WIDGETS) == set()
