"""Values, kernels, times and the selection inside branches and loops."""

import numpy as np
import pytest

import newir
from newir.explain import Case, Compilation, add_gradients, check_passes, first_nan, retype, time_kernels, values_of
from newir.static.nn import cond, while_loop
from viewing import act, built, click, find, text_of, titles


def countdown(x):
    def body(x, total):
        return x - 1, total + cond(x.sum() > 3, x.tanh, lambda: newir.sqrt(x - 1.5))

    return while_loop(lambda x, total: x.sum() > 0, body, [x, x.exp()])[1].sin()


def named(program, name):
    return next(op for op in program.all_ops() if op.name == f"pd_op.{name}")


@pytest.fixture(scope="module")
def program():
    return built(countdown, x=[None])


def test_a_loop_keeps_its_last_turn(program):
    values = values_of(Case(program, {"x": [4.0, -3.5]}))
    np.testing.assert_allclose(values[named(program, "subtract").result()], [3, -4.5])
    assert list(values.turns.values()) == [(1, 1)]
    assert named(program, "tanh").result() not in values

    doubling = built(lambda x: while_loop(lambda x: x < 9, lambda x: [x * 2], [x]), x=[1])
    values = values_of(Case(doubling, {"x": [1.0]}))
    assert (values[named(doubling, "multiply").result()], *values.turns.values()) == ([16], (4, 4))
    assert first_nan(values) is None


def test_the_first_nan_is_found_in_its_turn_and_branch(program):
    view = newir.show(program, "values", feed={"x": [5.25]})
    patch = act(view, "values", "show")
    assert "The first NaN comes from sqrt in turn 5 of 6" in text_of(patch["values.tools"])
    assert titles(patch["values.main"], "card", "bad")[0] == "sqrt"
    assert (
        "Its region did not run"
        in act(view, "values", "open", program.all_ops().index(named(program, "tanh")))["values.card"]
    )
    cards = [text_of(click(view, link)["values.card"]) for link in find(patch["values.main"], "link")]
    assert any("In turn 5 of 6" in card and "[-0.25]" in card for card in cards)
    assert any(card.startswith("argument for subtract") and "[1.25]" in card for card in cards)


def test_the_values_of_a_loops_gradient():
    def cube(x):
        x.stop_gradient = False
        add_gradients(while_loop(lambda y: y.sum() < 20, lambda y: [y * x], [x])[0])

    program = built(cube, x=[None])
    case = Case(program, {"x": [3.0]})
    values, gradient = values_of(case), named(program, "while_grad")
    inner = [x for region in gradient.regions for op in region.blocks[0].ops for x in op.results]
    assert all(value in values for value in inner)
    np.testing.assert_allclose(values[case.fetches[-1]], [27])
    assert any(kernel.within and kernel.region == 1 for kernel in Compilation(case).kernels)
    assert check_passes(Compilation(case)).guilty is None


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_an_op_inside_has_a_kernel_with_code(program, device):
    kernels = Compilation(Case(program, device=device)).kernels
    for name, region in [("tanh", 0), ("sqrt", 1)]:
        (kernel,) = (x for x in kernels if named(program, name) in x.sources)
        assert (kernel.within.name, kernel.region, kernel.within.within.name) == ("branch", region, "loop")
        assert name in kernel.code("loops")
    assert [x.sources for x in kernels if x.name == "loop"] == [[named(program, "while")]]


def test_the_selection_goes_into_a_region_and_back(program):
    view = newir.show(program, "kernels")
    patch = act(view, "kernels", "show")
    (row,) = (row for row in find(patch["kernels.side"], "row") if "tanh" in text_of(row))
    answer = click(view, row)
    assert view.selected is named(program, "tanh")
    assert text_of(find(answer["trail"], "chip")[-1]) == f"#{row[0].text} tanh"
    drawn = answer.get("kernels.main", patch["kernels.main"])
    assert {"while", "if", "then"} <= set(titles(drawn, "frame", "region"))
    assert "what lies inside a loop is compiled on its own" in str(view)


def test_time_goes_to_the_ops_inside(program):
    timing = time_kernels(Compilation(Case(program, {"x": [5.25]})))
    assert {named(program, name) for name in ("while", "if", "tanh", "exp")} <= timing.heat.keys()
    outermost = sum(x.seconds for x in timing.profile.events if x.name.startswith("loop "))
    assert timing.heat[named(program, "while")] < outermost <= sum(timing.heat.values())


def test_branches_with_alike_kernels_are_told_apart():
    program = built(lambda x: cond(x > 0, lambda: x * 2, lambda: x * 3), x=[1])
    taken = named(program, "if").regions[1].blocks[0].ops
    hot = time_kernels(Compilation(Case(program, {"x": [-1.0]}))).heat.keys() - set(program.ops)
    assert hot
    assert hot <= set(taken)


def test_a_typed_shape_reaches_inside():
    program = built(countdown, x=[3])
    retyping = retype(program, {"x": [5]})
    assert retyping.conflict is None
    assert [retyping.types[named(program, name).result()].shape for name in ("sqrt", "if", "sin")] == [[5]] * 3

    program = built(lambda x: cond(x.sum() > 0, lambda: x @ newir.ones([4, 4]), x.exp), x=[None, 4])
    assert retype(program, {"x": [2, 5]}).conflict is named(program, "matmul")
