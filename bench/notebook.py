"""Times the views of programs of 10,000 ops, in JupyterLab in Chromium: `make bench-lab`.

An argument gives another number of ops.
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from jupyter_lab import Notebook, chromium, serve, write_empty_notebook
from legacy_writer import LegacyWriter

OPS, CLICKS = int(sys.argv[1]) if sys.argv[1:] else 10_000, 20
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
# The milliseconds from a click until the next paint, which has the new tab, the highlight or a progress bar, and until
# the paint after `until` matches the view. Text is typed instead, with no pause after it.
TIME_CLICK = """async (element, { until, text }) => {
  const view = element.closest(".nw");
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const start = performance.now();
  if (text) Object.assign(element, { value: text }).dataset.pause = 0;
  element.dispatchEvent(text ? new Event("input", { bubbles: true }) : new MouseEvent("click", { bubbles: true }));
  await painted();
  const first = performance.now() - start;
  if (!view.matches(until)) {
    await new Promise((done) => new MutationObserver((_, observer) => {
      if (view.matches(until)) done(observer.disconnect());
    }).observe(view, { attributes: true, childList: true, subtree: true }));
    await painted();
  }
  return [first, performance.now() - start];
}"""
IDLE, AT_ONCE = "[aria-busy=false]", "*"


def write_legacy_model(folder: Path) -> None:
    writer = LegacyWriter()
    x = writer.feed("x", [-1, 8])
    for number in range(OPS):
        x = writer.op(("relu", "tanh", "sigmoid")[number.bit_count() % 3], {"X": x}, f"x{number}")
    writer.fetch(x)
    writer.save_as_paddle_1(folder)


class Clicks:
    def __init__(self) -> None:
        self.times: defaultdict[str, list[list[float]]] = defaultdict(list)

    def one(self, kind: str | None, element: Any, until: str = IDLE, text: str = "") -> None:
        times = element.evaluate(TIME_CLICK, {"until": until, "text": text})
        self.times[kind or ""].append(times)

    def many(self, kind: str, elements: Any, most: int = CLICKS) -> None:
        for number in range(most):
            self.one(kind, elements.nth(number % elements.count()))

    def print(self) -> None:
        for kind, times in self.times.items():
            first, whole = zip(*times, strict=True)
            if kind:
                print(f"  {kind:36} {max(first):9.0f} ms {statistics.median(whole):11.0f} ms {max(whole):11.0f} ms")


def click_on_the_program(clicks: Clicks, view: Any) -> None:
    clicks.many("select on the graph", view.locator(".card"))
    for _ in range(3):
        clicks.one("unfold or fold", view.locator(".card.folded .button").first)
        clicks.one("unfold or fold", view.locator(".frame .button").last)
    for query in ("a", "add", "8 f32"):
        clicks.one("search", view.locator("[data-search]"), text=query)
    shape = view.locator("input.shape")
    clicks.one("type a shape", shape, text=shape.input_value().replace("?", "2"))
    clicks.one("save as SVG", view.get_by_role("button", name="SVG"))


def click_while_it_works(clicks: Clicks, view: Any) -> None:
    """The trail has no op after a click on the background, so its next change is the kernel's answer."""
    clicks.one("open Kernels, and leave", view.locator("[data-tab=kernels]"), AT_ONCE)
    clicks.one("return to a tab", view.locator("[data-tab=program]"), AT_ONCE)
    cards = view.locator(".panel.shown .card")
    for number in range(CLICKS):
        clicks.one(None, view.locator(".panel.shown .canvas"), ":not(:has(.trail .chip))")
        if view.locator("[data-panel=kernels].busy").count():
            clicks.one("select while Kernels works", cards.nth(number % cards.count()), ":has(.trail .chip)")
    clicks.one("Stop", view.locator("[data-stop]"))


def click_on_the_other_views(clicks: Clicks, view: Any) -> None:
    panel = view.locator(".panel.shown")
    if view.locator("[data-tab=translation]").count():
        clicks.one("open Translation", view.locator("[data-tab=translation]"))
        clicks.many("select a legacy op", panel.locator(".row"))
    clicks.one("open Kernels", view.locator("[data-tab=kernels]"))
    clicks.many("choose a kernel", panel.locator(".listing .row"), 5)
    clicks.many("choose a language", panel.locator(".kernel .bar button"), 3)
    clicks.one("open Passes", view.locator("[data-tab=passes]"))
    clicks.many("choose a pass", panel.locator(".stage:enabled:not(.idle)"), 3)
    for name in ("program", "kernels", "passes", "values"):
        clicks.one("return to a tab" if name != "values" else None, view.locator(f"[data-tab={name}]"))
    clicks.one("open Values", panel.get_by_role("button", name="Use random input"))
    clicks.many("show an edge's value", panel.locator(".link"), 5)
    clicks.one("open Profile", view.locator("[data-tab=profile]"))
    clicks.many("select in the profile", panel.locator(".row"), 5)


def measure(lab: Notebook, title: str, source: str) -> None:
    """In a new kernel, so the time includes importing the widgets and starting Graphviz."""
    assert not lab.output_of(source)
    start, clicks = time.perf_counter(), Clicks()
    view = lab.show("program")
    view.locator(".card").first.wait_for()
    print(
        f"{title}, {view.locator('.caption').inner_text().strip()}: first view in {time.perf_counter() - start:.2f} s"
    )
    print(f"{'':38} slowest paint  median result slowest result", flush=True)
    for steps in (click_on_the_program, click_while_it_works, click_on_the_other_views):
        steps(clicks, view)
    clicks.print()


def main() -> None:
    with tempfile.TemporaryDirectory() as name, serve(folder := Path(name)) as address, chromium() as browser:
        write_legacy_model(folder / "legacy")
        for number, (title, source) in enumerate(PROGRAMS.items()):
            lab = Notebook(browser, address, write_empty_notebook(folder / f"{number}.ipynb"))
            measure(lab, title, source)
            lab.shut_down()
            lab.page.close()


if __name__ == "__main__":
    main()
