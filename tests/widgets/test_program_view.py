import json

import numpy as np
import pytest

import newir
from newir import nn
from newir.explain import set_tracker
from viewing import act, built, click, find, text_of, texts, titles


def graph(view):
    return act(view, "program", "show")["program.main"]


def test_weights_lie_inside_their_op_and_shapes_on_the_edges(model):
    drawn = graph(newir.show(model))
    assert titles(drawn, "card")[:4] == ["data", "conv2d", "batch_norm_infer", "relu"]
    assert "conv.w 16×1×3×3 f32" in text_of(find(drawn, "card")[1])
    assert text_of(find(drawn, "link")[1]) == "?×16×28×28 f32"


def test_a_click_selects_an_op_in_python_and_describes_it(model):
    view = newir.show(model)
    patch = click(view, find(graph(view), "card")[1])
    assert view.selected is next(op for op in model.program.ops if op.name == "pd_op.conv2d")
    assert all(part in text_of(patch["inspector"]) for part in ("paddings [1, 1]", "legacy conv2d #1"))
    assert text_of(find(patch["inspector"], "doc")[0])
    view.selected = None
    assert view.selection == []
    with pytest.raises(newir.ArgumentError, match="own program"):
        view.selected = built(newir.exp, x=[1]).ops[0]


def test_a_line_selects_its_ops():
    def two_lines(x):
        y = newir.exp(x) + 1
        return newir.tanh(y)

    view = newir.show(built(two_lines, x=[2]))
    lines = {text_of(row[1]): row for row in find(act(view, "program", "show")["program.side"], "line")}
    click(view, next(row for text, row in lines.items() if "exp" in text))
    assert [op.name for op in view.selection if op.operands] == ["pd_op.exp", "pd_op.add"]


def test_repeated_layers_are_rolled_up_and_unfold():
    net = nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.LayerNorm(4)) for _ in range(30)))
    view = newir.show(built(net, x=[None, 4]))
    (box,) = find(graph(view), "card", "repeat")
    assert text_of(box).startswith("30 × ")
    assert len(find(act(view, *json.loads(box.get("data-fold")))["program.main"], "card", "folded")) == 30


def test_a_large_program_is_folded_and_loses_no_op():
    def tangle(x):
        for choice in np.random.default_rng(0).integers(0, 4, 2000):
            x = (newir.exp, newir.tanh, newir.sin, newir.abs)[choice](x)

    view = newir.show(built(tangle, x=[3]))
    cards, seen = find(graph(view), "card"), []
    for card in cards:
        click(view, card)
        seen += view.selection
    assert len(cards) <= 40
    assert seen == view.program.ops
    assert "focus" in act(view, "program", "reveal", 1234)
    assert any(card.get("data-ops") == "1234" for card in find(graph(view), "card"))


def test_regions_are_boxes():
    program = built(lambda x: newir.static.nn.cond(x.sum() > 0, lambda: newir.exp(x), lambda: -x), x=[2])
    assert titles(graph(newir.show(program)), "frame", "region") == ["if", "then", "else"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("relu", ["relu"]),
        ("16×14×14", ["pool2d"]),
        ("pooling_type=max", ["pool2d"]),
        ("logits", ["add"]),
        ("conv2d paddings=[1,1]", ["conv2d"]),
        ("no such thing", []),
    ],
)
def test_what_search_looks_through(model, query, names):
    index = act(newir.show(model), "search", "index")["index"]
    assert [entry[0] for entry in index if all(word in " ".join(entry) for word in query.split())] == names


def test_a_typed_shape_updates_the_edges_and_marks_the_first_conflict(model):
    view = newir.show(model)
    assert "8×3136 f32" in text_of(act(view, "program", "shape", 0, "8, 1, 28, 28")["program.main"])
    drawn = act(view, "program", "shape", 0, "8x3x28x28")["program.main"]
    assert titles(drawn, "card", "bad") == ["conv2d"]
    assert "legacy conv2d #1" in text_of(find(drawn, "banner")[0])
    with pytest.raises(newir.ArgumentError, match="a shape is sizes"):
        act(view, "program", "shape", 0, "big")
    assert not find(act(view, "program", "shape", 0, "")["program.main"], "bad")


def test_a_stage(model):
    assert "batch_norm_infer" not in texts(newir.show(model, stage="batch norm into convolution").svg())
    with pytest.raises(newir.ArgumentError, match="'fusion'"):
        newir.show(model, stage="fuse")


def test_a_view_follows_edits():
    program = built(newir.exp, x=[2])
    view = newir.show(program)
    with newir.static.program_guard(program):
        newir.tanh(program.ops[-1].result())
    assert "tanh" in texts(view.svg())


def test_layout_can_be_interrupted():
    def web(x):
        values = [x]
        for left, right in np.random.default_rng(0).random((600, 2)):
            values.append(values[int(left * len(values))] + values[int(right * len(values))])

    def interrupt(items, title, total):
        for _ in items:
            raise KeyboardInterrupt
        return ()

    view = newir.show(built(web, x=[1]))
    before, tracker = graph(view), set_tracker(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            act(view, "program", "open_level")
    finally:
        set_tracker(tracker)
    assert graph(view) == before
    assert "cos" in texts(newir.show(built(newir.cos, x=[7, 7])).svg())
