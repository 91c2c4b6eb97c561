import re
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

from newir_widgets.loss_curve import LossCurve

CELL = """
import newir as paddle
paddle.seed(0)
x = paddle.randn([64, 4])
data, model = paddle.io.TensorDataset([x, x.sum(1, keepdim=True)]), paddle.Model(paddle.nn.Linear(4, 1))
model.prepare(paddle.optimizer.SGD(0.1, model.parameters()), paddle.nn.MSELoss())
model.fit(data, data, batch_size=16, epochs=3, verbose=1)
"""


def test_fit_leaves_one_plot_in_a_notebook():
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])).execute()
    pages = (output.get("data", {}).get("text/html", "") for output in notebook.cells[0].outputs)
    (picture,) = (ElementTree.fromstring(page) for page in pages if page.startswith("<svg"))
    heights = [float(point.split(",")[1]) for point in picture.find("polyline").get("points").split()]
    assert (len(heights), len(picture.findall("circle"))) == (12, 3)
    assert heights[-1] > heights[0]


@pytest.mark.parametrize("losses", [[0], [2, 2], [-1, 3], [1e9, 1e-9], [float("nan")], [1, float("inf")], range(9999)])
def test_any_losses_stay_inside_a_small_picture(losses):
    curve = LossCurve()
    for loss in losses:
        curve.add_step(loss)
    picture = curve._picture()
    points = ElementTree.fromstring(picture).find("polyline").get("points")
    assert all(0 < float(x) < 640 and 0 < float(y) < 240 for x, y in re.findall(r"(\S+),(\S+)", points))
    assert len(picture) < 9000


@pytest.mark.parametrize("power", range(2, 12))
def test_a_logarithmic_axis_goes_below_1(power):
    curve = LossCurve()
    curve.add_step(5)
    curve.add_step(0.5 / 10**power)
    ticks = [float(text) for text in re.findall(r">([\d.e-]+)<", curve._picture())]
    assert any(0 < tick < 1 for tick in ticks)
