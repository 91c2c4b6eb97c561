"""Times the views of programs of 10,000 ops, in JupyterLab in Chromium: `make bench-lab`."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from jupyter_lab import Notebook, chromium, open_tab, serve, write_empty_notebook
from legacy_writer import LegacyWriter

OPS, CLICKS = 10_000, 20
BUILD = "import numpy as np, newir\nprogram = newir.static.Program()\nwith newir.static.program_guard(program):\n"
PROGRAMS = {
    "Transformer layers": f"""{BUILD}
    x = newir.static.data("x", [None, 16, 8])
    while len(program.body) - len(program.parameters) < {OPS}:
        x = newir.nn.TransformerEncoderLayer(8, 2, 16)(x)""",
    "random ops, with no scopes or repeats": f"""{BUILD}
    values, random = [newir.static.data("x", [None, 8])], np.random.default_rng(0)
    for op in random.choice([newir.add, newir.subtract, newir.multiply, newir.maximum], {OPS}):
        values.append(op(values[-1], values[-random.integers(min(len(values), 50)) - 1]))""",
    "a translated model": "import newir\nprogram = newir.load_model('legacy').program",
}
# From a click until the kernel's answer has been painted.
TIME_CLICK = """async (element) => {
  const view = element.closest(".nw");
  const answered = new Promise((done) => new MutationObserver(() => view.ariaBusy === "false" && done()).observe(
    view, { attributeFilter: ["aria-busy"] }));
  const start = performance.now();
  element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  await answered;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def write_legacy_model(folder: Path) -> None:
    writer = LegacyWriter()
    x = writer.feed("x", [-1, 8])
    for number in range(OPS):
        x = writer.op(("relu", "tanh", "sigmoid")[number.bit_count() % 3], {"X": x}, f"x{number}")
    writer.fetch(x)
    writer.save_as_paddle_1(folder)


def click_times(elements: Any) -> list[float]:
    count = min(elements.count(), CLICKS)
    return [elements.nth(number % count).evaluate(TIME_CLICK) for number in range(CLICKS)]


def measure(lab: Notebook, title: str, source: str) -> None:
    """In a new kernel, so the time includes importing the widgets and starting Graphviz."""
    assert not lab.run(source).inner_text()
    start = time.perf_counter()
    view = lab.show("program")
    view.locator(".card").first.wait_for()
    seconds, times = time.perf_counter() - start, click_times(view.locator(".card"))
    if view.locator("[data-tab=translation]").count():
        times += click_times(open_tab(view, "translation").locator(".row"))
    ops = view.locator(".caption").inner_text().strip()
    print(f"{title:40} {ops:>11} {seconds:8.2f} s {statistics.median(times):9.0f} ms {max(times):9.0f} ms", flush=True)


def main() -> None:
    print(f"{'':52} first view median click slowest click")
    with tempfile.TemporaryDirectory() as name, serve(folder := Path(name)) as address, chromium() as browser:
        write_legacy_model(folder / "legacy")
        for number, (title, source) in enumerate(PROGRAMS.items()):
            lab = Notebook(browser, address, write_empty_notebook(folder / f"{number}.ipynb"))
            measure(lab, title, source)
            lab.shut_down()
            lab.page.close()


if __name__ == "__main__":
    main()
