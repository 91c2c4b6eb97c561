"""Uses the views as a reader does, in JupyterLab. The tests share one notebook, and each adds its own cells."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from demo import write_small_model
from jupyter_lab import Notebook, chromium, open_tab, serve, write_empty_notebook
from legacy_writer import LegacyWriter

SETUP = """import numpy as np
import newir
from newir import nn
%load_ext newir
model = newir.load_model("digits")
feed = newir.explain.random_feed(model.program)"""
WEB = """%%newir
values = [newir.static.data("x", [1])]
for left, right in np.random.default_rng(0).random((3000, 2)):
    with newir.static.name_scope("web"), newir.static.name_scope(f"step{len(values)}"):
        values.append(values[-1 - int(left * min(len(values), 300))] + values[-1 - int(right * len(values))])"""

ENDLESS = """import threading
may_end = threading.Event()
def endless(program):
    for _ in newir.explain.tracked(iter(lambda: may_end.wait(0.01), True), "my pass", 0): pass
with newir.static.program_guard(program := newir.static.Program()):
    newir.static.data("x", [2]).exp()
view = newir.show(program, "program", passes=[endless])
view"""
LOOP = """%%newir --feed x=[9.0]
def turn(x):
    return [newir.log(x) - 1]
newir.static.nn.while_loop(lambda x: x > -5, turn, [newir.static.data("x", [1]).abs()])"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write_small_model(folder / "digits")
    with serve(folder) as address:
        yield folder, address


def new_notebook(browser, server, name):
    folder, address = server
    notebook = Notebook(browser, address, write_empty_notebook(folder / name))
    assert notebook.output_of(SETUP) == ""
    return notebook


@pytest.fixture(scope="module")
def shared(browser, server):
    return new_notebook(browser, server, "shared.ipynb")


@pytest.fixture
def lab(shared):
    yield shared
    assert shared.errors == []
    assert [url for url in shared.requests if not url.startswith((shared.url, "data:", "blob:"))] == []


def card(within, title):
    return within.locator(".card").filter(has=within.page.locator("text.title", has_text=re.compile(f"^{title}$")))


def viewport(view):
    return view.locator(".panel.shown .world").first.get_attribute("transform")


def downloaded(button):
    with button.page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_text()


def follow_mul(view):
    open_tab(view, "translation").locator(".row.legacy", has_text="Y=fc.w").click()
    trail = view.locator(".trail .chip")
    expect(trail.nth(0)).to_have_text("legacy mul #5")
    trail.nth(1).click()
    expect(view.locator(".panel.shown .card.selected .title")).to_have_text(["reshape", "matmul"])
    trail.nth(2).click()
    expect(view.locator(".kernel .subject")).to_contain_text("matmul")
    view.get_by_role("button", name="LLVM").click()
    expect(view.locator(".kernel pre")).to_contain_text("define")


def test_a_selection_goes_from_a_legacy_mul_to_its_kernel_and_back(lab):
    view = lab.show("view = newir.show(model)\nview")
    follow_mul(view)
    assert lab.printed("view.selected.name") == "pd_op.matmul"
    view.locator(".listing .row", has_text="softmax").click()
    expect(open_tab(view, "translation").locator(".row.selected")).to_contain_text("softmax")
    lab.run("view.selected = next(op for op in model.program.ops if op.name == 'pd_op.relu')")
    expect(view.locator(".row.legacy.selected")).to_contain_text("relu")


def test_a_cell_its_lines_its_shapes_and_search(lab):
    view = lab.show("%%newir\nx = newir.static.data('x', [None, 4])\nh = x @ newir.ones([4, 3])\ny = newir.tanh(h)")
    expect(lab.page.locator(".nw-still:visible")).to_have_count(0)
    view.locator(".row.line", has_text="tanh").click()
    expect(view.locator(".card.selected .title")).to_have_text("tanh")
    card(view, "matmul").click()
    expect(view.locator(".row.line.selected")).to_contain_text("h = x @")
    expect(view.locator(".details")).to_contain_text("transpose_x")

    for shape, where, text in [("7x4", ".link", "7×3 f32"), ("7x5", ".card.bad", "matmul")]:
        view.locator("input.shape").select_text()
        lab.page.keyboard.type(shape)
        expect(view.locator(where).last).to_contain_text(text)
    for query, titles in [("TANH", ["tanh"]), ("?x3 transpose_x=false", ["matmul"]), ("[4, 3]", ["matmul"]), ("", [])]:
        view.locator(".search").fill(query)
        expect(view.locator(".card.hit .title")).to_have_text(titles)


def test_pan_zoom_unfold_and_keys(lab):
    layers = "nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), nn.ReLU()) for _ in range(15)))"
    view = lab.show(f"%%newir\n{layers}(newir.static.data('x', [1, 4]))")
    canvas, mouse = view.locator(".canvas"), lab.page.mouse
    canvas.hover(position={"x": 30, "y": 30})
    seen, box = {viewport(view)}, canvas.bounding_box()
    mouse.down()
    mouse.move(box["x"] + 60, box["y"] + 10)
    mouse.up()
    seen.add(viewport(view))
    canvas.press("+")
    assert len(seen | {viewport(view)}) == 3
    canvas.press("0")

    view.locator(".card.repeat").dblclick()
    expect(view.locator(".card.folded")).to_have_count(15)
    canvas.press("Escape")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        lab.page.keyboard.press(key)
    expect(view.locator(".card.folded")).to_have_count(14)
    lab.page.keyboard.press("2")
    expect(view.locator("[data-panel=passes]")).to_be_visible()


def test_translation_steps_and_filters(lab):
    panel = open_tab(lab.show("%newir load digits"), "translation")
    panel.locator(".search").fill("elementwise")
    expect(panel.locator(".row:visible")).to_have_count(1)
    panel.get_by_role("button", name="Next").click()
    expect(panel.locator(".row.selected")).to_contain_text("elementwise_add")


def test_a_long_translation_comes_in_pages_and_follows_the_selection(lab):
    writer = LegacyWriter()
    x = writer.feed("x", [2])
    for number in range(1, 251):
        x = writer.op("tanh", {"X": x}, f"step{number}!")
    writer.save_as_paddle_1(lab.path.with_name("long"))
    view = lab.show("view = newir.show(newir.load_model('long'), 'translation')\nview")
    view.get_by_role("button", name="151 more").click()
    expect(view.locator(".row .number").first).to_have_text("100")
    lab.run("view.selected = view.program.ops[200]")
    expect(view.locator(".row.legacy.selected .number")).to_have_text("200")
    view.get_by_role("button", name="Previous").click()
    expect(view.locator(".row.legacy.selected .number")).to_have_text("199")
    view.locator(".search").fill("Out=step7!")
    expect(view.locator(".row.legacy .number")).to_have_text("7")


def test_passes(lab):
    view = lab.show("newir.show(model, 'passes', feed=feed)")
    expect(view.locator(".verdict")).to_contain_text("No pass changes the answer")
    expect(view.locator(".card.removed .title")).to_have_text(["− conv2d", "− batch_norm_infer"])
    expect(view.locator(".stage.idle:visible")).to_have_count(0)
    view.locator(".with-idle").click()
    expect(view.locator(".stage.idle").first).to_be_visible()
    view.get_by_role("button", name="Text", exact=True).click()
    view.locator(".stage", has_text="fusion").last.click()
    expect(view.locator(".diff .added").first).to_contain_text("cinn.group")


def test_a_profile_and_its_trace(lab):
    view = lab.show("%newir profile model.run(feed)")
    view.locator(".row.rates", has_text="conv").click()
    expect(view.locator(".card.selected", has_text="of the time")).to_contain_text("conv2d")
    expect(view.locator(".span.selected").last).to_contain_text("conv")
    events = json.loads(downloaded(view.get_by_role("button", name="Chrome trace")))["traceEvents"]
    assert any("matmul" in event["name"] for event in events)


def test_values(lab):
    view = lab.show("%%newir --feed x=[1, -4]\nnewir.static.data('x', [2]).neg().sqrt().exp()")
    panel = open_tab(view, "values")
    panel.locator(".link text").nth(1).click()
    expect(panel.locator(".tensor")).to_contain_text("max 4")
    panel.get_by_role("button", name="Go to the first NaN").click()
    expect(panel.locator(".card.selected .title")).to_have_text("sqrt")
    expect(panel.locator(".tensor")).to_contain_text("NaN 1")
    expect(lab.run("newir.eye(5)").locator("img")).to_be_visible()


def test_the_badge_follows_and_switches(lab):
    badge = lab.show("%newir mode")
    pressed = badge.locator("[aria-pressed=true]")
    expect(pressed).to_have_text("eager")
    lab.run("newir.enable_static()")
    expect(pressed).to_have_text("static")
    expect(badge).to_contain_text(re.compile(r"set by cell \d+, line 1"))
    badge.get_by_role("button", name="eager").click()
    expect(pressed).to_have_text("eager")
    assert lab.printed("newir.in_dynamic_mode()") == "True"


def test_a_long_layout_shows_progress_and_stops(lab):
    view = lab.show(WEB)
    for _ in range(4):
        view.get_by_role("button", name="Unfold").click()
    expect(view.locator(".working progress")).to_be_visible()
    view.get_by_role("button", name="Stop").dispatch_event("click")
    expect(view.locator(".status")).to_have_text("Stopped.")
    view.locator(".search").fill("step2999")
    expect(view.locator(".details")).to_contain_text("1 op found")


def test_a_tab_opens_at_once_and_the_others_stay_usable(lab):
    view = lab.show(ENDLESS)
    view.locator("[data-tab=kernels]").click()
    expect(view.locator(".panel.shown .waiting")).to_contain_text("my pass")
    view.locator("[data-tab=program]").click()
    card(view, "exp").click()
    expect(view.locator(".details")).to_contain_text("pd_op.exp")
    view.locator("[data-tab=kernels]").click()
    view.get_by_role("button", name="Stop").click()
    expect(view.get_by_role("button", name="Show this view")).to_be_visible()
    assert lab.printed("view.view, may_end.set()") == "kernels None"
    view.get_by_role("button", name="Show this view").click()
    expect(view.locator(".kernel .subject")).to_have_text("#0 exp")


def test_a_nan_inside_a_loop_leads_to_its_line_and_kernel(lab):
    view = lab.show(LOOP)
    panel = open_tab(view, "values")
    panel.get_by_role("button", name="Go to the first NaN").click()
    expect(panel.locator(".details")).to_contain_text("In turn 3 of 3")
    expect(open_tab(view, "kernels").locator(".kernel .subject")).to_contain_text("log")
    expect(open_tab(view, "program").locator(".row.line.selected").first).to_contain_text("newir.log")


def test_a_saved_page_folds_and_searches(lab, browser, tmp_path):
    layers = "nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), nn.ReLU()) for _ in range(15)))"
    view = lab.show(f"%%newir\n{layers}(newir.static.data('x', [1, 4]))")
    (tmp_path / "page.html").write_text(downloaded(view.get_by_role("button", name="HTML")))
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "page.html").as_uri())
    page.locator(".card.repeat").dblclick()
    expect(page.locator(".card.folded")).to_have_count(15)
    page.locator(".frame.repeat .button").click()
    expect(page.locator(".card.repeat")).to_be_visible()
    page.locator(".search").fill("relu")
    expect(page.locator(".details")).to_contain_text("15 ops found")
    page.locator(".details .row").nth(7).click()
    expect(page.locator(".card.selected .title")).to_have_text("relu")
    page.get_by_role("button", name="Whole program").click()
    expect(page.locator(".card.repeat.selected")).to_be_visible()
    expect(page.locator(".status")).to_be_empty()
    page.close()


def test_a_cell_that_runs_again_closes_its_old_widget(lab):
    lab.show("view = newir.show(model)\nold, new = globals().get('new'), view\nview")
    lab.command("notebook:run-cell")
    assert lab.printed("[sum(bool(x.comm) for x in each._windows) for each in (old, new)]") == "[0, 1]"


def test_names_stay_text(lab):
    name = '<script>window.hit=1</script>"\\权重'
    view = lab.show(f"%%newir\nnewir.static.data({name!r}, [1]).exp()  # <img src=x onerror='window.hit=1'>")
    card(view, "data").click()
    expect(view.locator(".details")).to_contain_text(name)
    assert lab.page.evaluate("window.hit") is None


def test_the_dark_theme(lab):
    view = lab.show("model")
    expect(view).to_have_css("background-color", "rgb(255, 255, 255)")
    lab.set_theme("JupyterLab Dark")
    expect(view).to_have_css("background-color", "rgb(22, 24, 28)")
    lab.set_theme("JupyterLab Light")


def test_a_saved_page_works_with_no_kernel(lab, browser, tmp_path):
    view = lab.show("newir.show(model, feed=feed)")
    assert "conv2d" in downloaded(view.get_by_role("button", name="SVG"))
    (tmp_path / "page.html").write_text(downloaded(view.get_by_role("button", name="HTML")))
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "page.html").as_uri())
    follow_mul(page.locator(".nw"))
    for name in ("passes", "profile", "values"):
        expect(open_tab(page.locator(".nw"), name).locator(".card").first).to_be_visible()
    page.close()


def test_the_picture_survives_a_new_kernel_and_distrust(browser, server):
    lab = new_notebook(browser, server, "saved.ipynb")
    lab.show("model")
    lab.save()
    lab.shut_down()
    saved = nbformat.read(lab.path, 4)
    saved.metadata["edited"] = True  # which breaks its signature
    nbformat.write(saved, lab.path.with_name("untrusted.ipynb"))

    for name, is_trusted in [("saved.ipynb", True), ("untrusted.ipynb", False)]:
        lab.open(lab.path.with_name(name))
        assert lab.is_trusted(2) == is_trusted
        assert lab.printed("'model' in globals()") == "False"
        expect(lab.cell(2).get_by_text("model not found")).to_have_count(int(is_trusted))
        picture = lab.cell(2).locator("img")
        expect(picture).to_be_visible()
        assert picture.evaluate("image => image.naturalHeight") > 300
        expect(lab.cell(2).get_by_text("model not found")).to_be_hidden()
    lab.run(SETUP)
    follow_mul(lab.show("model"))
