"""One real kernel runs all the cells, in order."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from demo import write_small_model
from viewing import still_picture, texts

IR = """program {
  %x = pd_op.data() {name = "x"} : tensor<?xf32>
  %y = pd_op.exp(%x)
}"""
CELLS = {
    "load": "%load_ext newir\n%reload_ext newir",
    "build": "%%newir p\nx = newir.static.data('pixels', [None, 3])\ny = newir.mean(x, 1)",
    "run": "print(newir.static.Executor().run(p, {'pixels': [[1, 2, 6]]}, [y])[0], newir.in_dynamic_mode())",
    "again": "%%newir q\nnewir.static.data('pixels', [1])",
    "fail": "%%newir p\n\nx = newir.static.data('a', [2, 3])\nx @ x",
    "interrupt": "%%newir p\nnewir.static.data('a', [2])\nraise KeyboardInterrupt",
    "after": "print(len(p.ops), len(q.ops), newir.in_dynamic_mode())",
    "show": "p",
    "misuse": "%%newir two names\npass",
    "gradients": "%%newir --grad y --feed x=[3.] --as view\nx = newir.static.data('x', [1])\ny = x * x",
    "outputs": "print(*view.outputs)",
    "feed": "%%newir --view values --feed {'x': [1., 3.]}\nnewir.static.data('x', [2]).sum()",
    "eager": "%%newir e --eager\nz = newir.tanh(newir.to_tensor([0.0]))\nprint(z.item())",
    "ir": f"%%newir --ir --feed x=[0.]\n{IR}",
    "bad ir": f"%%newir --ir\n{IR.replace('exp', 'expo')}",
    "model": "%newir load 'my model'",
    "profile": "%newir profile newir.ones([8, 8]) @ newir.ones([8, 8])",
    "cell help": "%%newir --help",
    "help": "%newir load --help",
    "complete": """from IPython.core.completer import provisionalcompleter
with provisionalcompleter():
    for line in ("%newir lo", "%newir mode s", "%%newir --view k", "%%newir --ea", "%newir load my"):
        print(*(x.text for x in get_ipython().Completer.completions(line, len(line))))""",
    "switch": "%newir mode static",
    "switched": "print(newir.in_dynamic_mode())\nnewir.disable_static()\nprint(newir.show_mode())",
    "wrong feed": "%%newir --feed z=[1.]\nnewir.static.data('x', [1])",
    "half a feed": "%%newir --feed x=\nnewir.static.data('x', [1])",
    "one name twice": "%%newir same --as same\npass",
    "no gradient": "%%newir --eager --grad x\nx = newir.ones([1])",
    "tab": "%newir profile\tnewir.exp(newir.ones([2]))",
    "lists": "%%newir --fetch x,y --feed x=[2.]\r\nx = newir.static.data('x', [1])\r\nif x.ndim:\r\n\ty = -x\r\n",
    "progress": "import newir_widgets\nnewir_widgets.progress.DELAY = 0\nmodel = newir.load_model('my model')",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    write_small_model(folder / "my model")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS.values()])
    resources = {"metadata": {"path": folder}}
    NotebookClient(notebook, timeout=120, resources=resources, allow_errors=True, coalesce_streams=True).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def still(outputs):
    *_, picture, widget = outputs
    assert "application/vnd.jupyter.widget-view+json" in widget.data
    return picture.data


def test_a_cell_becomes_a_program_and_is_drawn(outputs):
    assert outputs["load"] == []
    for name in ("build", "show"):
        assert {"data", "pixels", "?×3 f32", "mean"} <= set(texts(still_picture(still(outputs[name]))))
        assert "pd_op.mean" in still(outputs[name])["text/plain"]
    assert outputs["run"][0].text == "[3.] True\n"


def test_an_error_points_at_its_line_and_restores_the_mode(outputs):
    (error,) = outputs["fail"]
    assert error.ename == "ShapeError"
    assert error.evalue.endswith("at <cell 5>, line 4: x @ x")
    assert re.search(r"-> 4 x @ x", re.sub(r"\x1b\[[\d;]*m", "", "".join(error.traceback)))
    assert outputs["interrupt"][0].ename == "KeyboardInterrupt"
    assert outputs["after"][0].text == "2 1 True\n"
    assert "unrecognized arguments: names" in outputs["misuse"][0].text


def test_a_mistake_in_an_option_is_not_buried_in_our_frames(outputs):
    (error,) = outputs["wrong feed"]
    assert error.evalue == "cannot feed 'z': the inputs are 'x'"
    assert not re.search(r"newir_widgets|explain|static/", "".join(error.traceback))
    assert "cannot read the expression ''" in outputs["half a feed"][0].text
    assert "both the program and its view" in outputs["one name twice"][0].text
    assert "stop_gradient is off" in outputs["no gradient"][0].text


def test_tabs_crlf_and_lists(outputs):
    assert "exp" in still(outputs["tab"])["text/plain"]
    assert re.findall(r"min (\S+),", still(outputs["lists"])["text/plain"]) == ["2", "-2"]


def test_feeds_and_gradients(outputs):
    assert outputs["outputs"][0].text == "[9.] [6.]\n"
    assert "sum = scalar float32: min 4" in still(outputs["feed"])["text/plain"]


def test_an_eager_cell_shows_what_it_dispatched(outputs):
    assert outputs["eager"][0].text == "0.0\n"
    assert "pd_op.tanh" in still(outputs["eager"])["text/plain"]


def test_a_cell_of_ir(outputs):
    assert "y = 1 float32: min 1" in still(outputs["ir"])["text/plain"]
    assert "line 4" in outputs["bad ir"][0].evalue


def test_line_magics(outputs):
    assert "conv2d" in texts(still_picture(still(outputs["model"])))
    assert "matmul" in still(outputs["profile"])["text/plain"]
    assert outputs["cell help"][0].text.startswith("usage: %%newir")
    assert outputs["help"][0].text.startswith("usage: %newir load")
    assert outputs["complete"][0].text.splitlines() == ["load", "static", "kernels", "--eager", r"my\ model/"]


def test_the_badge_names_the_cell_that_switched(outputs):
    number = list(CELLS).index("switch") + 1
    assert re.match(f"static mode .* set by: cell {number}, line 1", still(outputs["switch"])["text/plain"])
    assert re.match(f"False\neager mode .* set by: cell {number + 1}, line 2", outputs["switched"][0].text)


def test_a_progress_bar_leaves_no_trace(outputs):
    assert outputs["progress"]
    assert all(output.data == {"text/html": ""} for output in outputs["progress"])
