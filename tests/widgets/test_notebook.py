from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

import newir
from legacy_writer import LegacyWriter
from newir_widgets import drawing

EXAMPLES = Path(__file__).parents[2] / "examples"
CELLS = {
    "load": "%load_ext newir\n%reload_ext newir",
    "build": "%%newir p\nx = newir.static.data('pixels', [None, 3])\ny = newir.mean(x, 1)",
    "run": "print(newir.static.Executor().run(p, {'pixels': [[1, 2, 6]]}, [y])[0], newir.in_dynamic_mode())",
    "again": "%%newir q\nnewir.static.data('pixels', [1])",
    "fail": "%%newir p\n\nx = newir.static.data('a', [2, 3])\nx @ x",
    "after": "print(len(p.ops), len(q.ops), newir.in_dynamic_mode())",
    "show": "p",
    "misuse": "%%newir two names\npass",
    "switch": "newir.enable_static()",
    "switched": "print(newir.in_dynamic_mode())",
}


def texts(svg):
    return [node.text.strip() for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text") and node.text]


def execute(notebook, **options):
    return NotebookClient(notebook, timeout=120, resources={"metadata": {"path": EXAMPLES}}, **options).execute()


@pytest.fixture(scope="module")
def outputs():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS.values()])
    return {name: cell.outputs for name, cell in zip(CELLS, execute(notebook, allow_errors=True).cells, strict=True)}


def test_a_cell_becomes_a_program_and_is_drawn(outputs):
    assert outputs["load"] == []
    for name in ("build", "show"):
        (output,) = outputs[name]
        assert {"data", "pixels", "?x3xf32", "mean"} <= set(texts(output.data["image/svg+xml"]))
        assert "data:image/svg+xml;base64," in output.data["text/html"]
        assert "pd_op.mean" in output.data["text/plain"]
    assert outputs["run"][0].text == "[3.] True\n"


def test_an_error_points_at_its_line_and_restores_the_mode(outputs):
    (error,) = outputs["fail"]
    assert error.ename == "ShapeError"
    assert error.evalue.endswith("at <cell 5>, line 4: x @ x")
    assert outputs["after"][0].text == "2 1 True\n"
    assert "at most the name of a variable" in outputs["misuse"][0].text


def test_a_switch_lasts_from_cell_to_cell(outputs):
    assert outputs["switched"][0].text == "False\n"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.name)
def test_the_example_notebooks_run(path):
    cells = execute(nbformat.read(path, 4)).cells
    assert any("image/svg+xml" in output.get("data", {}) for cell in cells for output in cell.get("outputs", []))


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", 'a"b', "back\\Nslash\\", "权重 & 偏置", "{a|b}"])
def test_names_stay_text(tmp_path, name):
    writer = LegacyWriter()
    writer.fetch(writer.op(name, {"X": writer.feed(name, [1])}, "y"))
    writer.save_as_paddle_1(tmp_path)
    bundle = newir.load_model(tmp_path)._repr_mimebundle_()
    assert {name, f"legacy.{name}"} <= set(texts(bundle["image/svg+xml"]))
    assert "<script" not in bundle["text/html"] + bundle["image/svg+xml"]


def test_a_large_program_says_how_much_is_drawn(monkeypatch):
    monkeypatch.setattr(drawing, "MAX_DRAWN_OPS", 5)
    program = newir.static.Program()
    assert "An empty program" in texts(drawing.to_svg(program))
    with newir.static.program_guard(program):
        x = newir.static.data("\0\ud800", [1])
        for _ in range(9):
            x = x + 1
    assert any(text.startswith("The first 5 of 10 ops") for text in texts(drawing.to_svg(program)))
