import re

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir_widgets.progress import Meter
from viewing import act, answers_in, built, find, parse, still_picture, text_of, texts

VIEWS = "program", "translation", "passes", "kernels", "profile", "values"
NAMES = "<script>alert(1)</script>", "a\"b'", "back\\Nslash\\", "权重 & 偏置", "{a|b}"


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_saves_as_a_picture_and_as_text(model, feed, name, tmp_path):
    view = newir.show(model, name, feed=feed)
    for file in ("view.svg", "view.txt"):
        view.save(tmp_path / file)
        assert "conv" in (tmp_path / file).read_text()
    assert texts(still_picture(view._repr_mimebundle_())) == texts((tmp_path / "view.svg").read_text())
    with pytest.raises(newir.ArgumentError, match=r"\.svg, \.html"):
        view.save(tmp_path / "view.png")


def test_a_page_holds_every_view_and_fetches_nothing(model, feed):
    page = newir.show(model, feed=feed).html()
    assert {f'["{name}","show"]' for name in VIEWS} | {'["kernels","language",1,"LLVM"]'} <= answers_in(page).keys()
    assert not re.search(r"https?://|@import", page)


def test_the_badge_has_every_form():
    newir.enable_static()
    badge = newir.show_mode()
    assert re.match(r"static mode \(device: cpu; thread: MainThread; set by: test_exports.py, line \d+", str(badge))
    assert "static mode" in texts(badge.svg())
    assert "MainThread" in badge.html()


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(tmp_path, name):
    writer = LegacyWriter()
    writer.fetch(writer.op(name, {"X": writer.feed(name, [1])}, "y", **{name: name}))
    writer.save_as_paddle_1(tmp_path)
    untranslated = newir.show(newir.load_model(tmp_path))
    assert {name, f"legacy.{name}"} <= set(texts(untranslated.svg()))

    def scoped(x):
        with newir.static.name_scope(name):
            newir.tanh(newir.exp(x, name=f"{name}!"))

    runnable = newir.show(built(scoped, **{name: [2]}), feed={name: np.float32([1, 2])})
    for view in (untranslated, runnable):
        page = view.html()
        assert page.count("<script") == 2
        slots = [x for patch in answers_in(page).values() for slot, x in patch.items() if isinstance(x, str)]
        assert not any(node.tag == "script" for markup in slots for node in parse(markup).iter())
        assert any(name in words for *_, words in act(view, "search", "index")["index"])
        assert name in text_of(act(view, "program", "show")["program.side"])


def test_letters_that_xml_forbids_are_spelled_out():
    assert "\\x00\\ud800" in texts(newir.show(built(newir.exp, **{"\0\ud800": [1]})).svg())


@pytest.mark.parametrize("name", VIEWS)
def test_an_empty_program(name):
    view = newir.show(newir.static.Program(), name)
    assert texts(view.svg())
    assert act(view, "workbench", "hello")["show"] == name


def test_progress_is_shown_only_when_work_takes_long_and_for_the_outermost_loop():
    shown = []
    assert list(Meter(lambda *state: shown.append(state), 60)(range(3), "quick", 3)) == [0, 1, 2]
    assert shown == []
    meter = Meter(lambda *state: shown.append(state), 0)
    assert [list(meter(range(2), "inner", 2)) for _ in meter(range(1), "outer", 1)] == [[0, 1]]
    assert shown == [("outer", 0, 1), ()]


def test_short_loops_in_a_row_are_one_piece_of_work(monkeypatch):
    now, shown = [0.0], []
    monkeypatch.setattr("newir_widgets.progress.monotonic", lambda: now[0])
    meter = Meter(lambda *state: shown.extend(state[:1]), 0.4)
    for title in "abc":
        for _ in meter(range(1), title, 1):
            now[0] += 0.25
    assert shown == ["c"]


def test_a_page_unfolds_down_to_every_op_and_folds_back():
    net = newir.nn.Sequential(*(newir.nn.TransformerEncoderLayer(4, 1, 4, dropout=0) for _ in range(3)))
    view = newir.show(built(net, x=[1, 2, 4]))
    answers = answers_in(view.html())
    first = answers['["workbench","hello"]']["program.main"]
    pictures, drawn = [first], set()
    for picture in pictures:
        for shape in find(picture, "card") + find(picture, "frame"):
            if shape.get("data-fold") is None:
                drawn.add(int(shape.get("data-ops")))
            elif (after := answers[shape.get("data-fold")]["program.main"]) not in pictures:
                pictures.append(after)
    assert len(find(first, "card")) < 10 < len(pictures)
    assert drawn == {number for number, op in enumerate(view.program.ops) if op.operands or not number}
    deep = max(drawn) // 2
    found = answers[f'["program","reveal",{min(x for x in drawn if x >= deep)}]']
    assert f'data-key="{found["focus"]}"' in found["program.main"]
    assert answers[find(found["program.main"], "path")[0][0].get("data-do")]["program.main"] == first
