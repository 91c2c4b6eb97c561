"""Takes the screenshots in docs/images, in JupyterLab: `make screenshots`. It needs the conformance suite's models."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import expect

from demo import write_small_model
from jupyter_lab import Notebook, chromium, open_tab, serve, write_empty_notebook

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SETUP = """import numpy as np
import newir
from newir import nn
from newir.explain import random_feed
%load_ext newir
net = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
digits, recognizer = newir.load_model("digits"), newir.load_model("PP-OCRv4")"""
PROGRAM = """%%newir p
x = newir.static.data("x", [None, 784])
logits = net(x)
y = nn.functional.softmax(logits / 2)"""
NAN = """%%newir --view values --feed x=np.random.default_rng(0).normal(size=(32, 96)).astype("float32")
x = newir.static.data("x", [None, 96])
y = newir.log(newir.tanh(x) + 0.9).mean(1)"""


def save(view: Any, name: str) -> None:
    """With the cell above it."""
    expect(view).to_have_attribute("aria-busy", "false")
    cell = view.page.locator(".jp-Cell").filter(has=view.page.locator(".nw")).last
    cell.evaluate("cell => cell.scrollIntoView({ block: 'center' })")
    view.page.mouse.move(0, 0)
    top, bottom = cell.locator(".jp-InputArea-editor").bounding_box(), view.bounding_box()
    clip = top | {"height": bottom["y"] + bottom["height"] - top["y"] + 1}
    view.page.screenshot(path=IMAGES / f"{name}.png", clip=clip, style=".jp-cell-toolbar { display: none !important }")


def take_light(lab: Notebook) -> None:
    view = lab.show(PROGRAM)
    view.locator(".card", has_text="784×128").click()
    save(view, "program")

    view = lab.show("%newir load digits")
    open_tab(view, "kernels")
    open_tab(view, "translation").locator(".row", has_text="Y=fc.w").click()
    save(view, "translation")

    save(lab.show('newir.show(digits, "passes", feed=random_feed(digits.program))'), "passes")
    view = lab.show(NAN)
    view.get_by_role("button", name="Go to the first NaN").click()
    save(view, "values")


def take_dark(lab: Notebook) -> None:
    lab.set_theme("JupyterLab Dark")
    view = lab.show("digits")
    open_tab(view, "translation").locator(".row", has_text="Y=fc.w").click()
    open_tab(view, "kernels")
    save(view, "kernels")

    lab.run('feed = random_feed(recognizer.program, {"x": [1, 3, 48, 320]})\nrecognizer.run(feed);')
    view = lab.show('newir.show(recognizer, "profile", feed=feed)')
    save(view, "profile")

    view = lab.show("%newir load PP-OCRv5-server")
    view.locator(".card", has_text="HGV2_Stage_2").click()
    save(view, "large")


def main(models: Path) -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name, serve(folder := Path(name)) as address, chromium() as browser:
        write_small_model(folder / "digits")
        for model, title in {"ppocr_v4_rec": "PP-OCRv4", "ppocr_v5_server_det_pir": "PP-OCRv5-server"}.items():
            shutil.copytree(models / model / "model", folder / title, copy_function=shutil.copyfile)
        screen = {"viewport": {"width": 1180, "height": 960}, "device_scale_factor": 1.5}
        lab = Notebook(browser, address, write_empty_notebook(folder / "views.ipynb"), **screen)
        lab.run(SETUP)
        take_light(lab)
        take_dark(lab)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
