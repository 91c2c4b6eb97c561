import itertools
import json
import time

import numpy as np
import pytest

import newir
from newir.explain import record_dispatches
from newir.profiler import Profiler, RecordEvent, Report, export_chrome_tracing
from newir_core.utils import profiler as timing
from viewing import act, built, click, find, text_of, titles


def test_a_feed_runs_the_program(model, feed):
    np.testing.assert_array_equal(newir.show(model, feed=feed).outputs[0], model.run(feed)[0])


def test_running_a_view_trains_nothing():
    net = newir.nn.Linear(2, 1)
    program = built(lambda x: newir.optimizer.SGD(0.1).minimize(net(x).mean()), x=[None, 2])
    before = net.weight.numpy().copy()
    for name in ("program", "passes", "profile", "values"):
        newir.show(program, name, feed={"x": np.ones((3, 2), "float32")})
    np.testing.assert_array_equal(net.weight.numpy(), before)


def test_an_edge_shows_its_value_and_the_first_nan_is_found():
    program = built(lambda x: newir.exp(newir.log(newir.neg(x))), x=[None])
    view = newir.show(program, "values", feed={"x": np.float32([1, -2, -4])})
    patch = act(view, "values", "show")
    assert "The first NaN comes from log" in text_of(patch["values.tools"])
    assert titles(patch["values.main"], "card", "bad") == ["log", "exp"]
    card = text_of(click(view, find(patch["values.main"], "link")[1])["values.card"])
    assert all(fact in card for fact in ("3 float32", "min -1", "max 4", "NaN 0"))


def test_views_that_need_input_offer_random_input(model):
    view = newir.show(model)
    for name in ("values", "profile"):
        assert "needs input" in text_of(act(view, name, "show")[f"{name}.main"])
    assert act(view, "workbench", "random_feed", "values")["show"] == "values"
    assert find(act(view, "values", "show")["values.main"], "card")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64", "bool", "complex64"])
@pytest.mark.parametrize("shape", [[], [0, 3], [5], [2, 3, 200, 400]])
def test_a_tensor_shows_itself(shape, dtype):
    card = newir.to_tensor(np.ones(shape)).astype(dtype)._repr_html_()
    assert f"{'×'.join(map(str, shape)) or 'scalar'} {dtype}" in text_of(card)
    assert ("image/png" in card) == (np.prod(shape) > 1)


def test_a_tensor_counts_what_is_not_finite():
    card = text_of(newir.to_tensor([1, 3, np.nan, np.nan, np.inf])._repr_html_())
    assert "min 1 mean 2 max 3 std 1 NaN 2 inf 1" in card


def test_a_report_counts_arithmetic_and_memory():
    x, y = newir.ones([16, 32]), newir.ones([32, 8])
    with newir.profile() as profile:
        x @ y
    (kernel,) = Report(profile).kernels
    assert (kernel.flops, kernel.bytes) == (2 * 16 * 32 * 8, 4 * (16 * 32 + 32 * 8 + 16 * 8))
    assert Report(profile).peak_bytes == kernel.bytes


def test_a_recorded_profile_finds_its_program(model, feed, tmp_path):
    model.run(feed)
    with newir.profile() as profile:
        model.run(feed)
    view = newir.show(profile)
    assert view.program is model.program
    patch = act(view, "profile", "show")
    shares = [
        float(text_of(card).split()[-4][:-1]) for card in find(patch["profile.main"], "card") if "%" in text_of(card)
    ]
    assert sum(shares) == pytest.approx(100, abs=1)
    click(view, next(row for row in find(patch["profile.side"], "row") if "matmul" in text_of(row)))
    assert view.selected.name == "pd_op.matmul"
    view.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == [event.name for event in profile.events]
    assert len(find(patch["profile.tools"], "span")) == len(events)


def test_eager_ops_are_recorded_as_a_program_that_gives_their_answer():
    x, net = newir.to_tensor([[1.0, -2.0]]), newir.nn.Linear(2, 3)
    with record_dispatches() as dispatches:
        y = newir.tanh(net(x).transpose([1, 0])[::2] * 2)
    newir.exp(x)
    assert dispatches.program.ops[-1].name == "pd_op.tanh"
    np.testing.assert_allclose(newir.show(dispatches).outputs[0], y.numpy(), rtol=1e-6)


def test_paddles_profiler_records_the_scheduled_steps(tmp_path, capsys):
    x = newir.ones([4])
    newir.exp(x)
    with Profiler(scheduler=(1, 3), on_trace_ready=export_chrome_tracing(tmp_path)) as profiler:
        for _ in range(5):
            with RecordEvent("mine"):
                newir.exp(x)
            profiler.step()
    (trace,) = tmp_path.iterdir()
    names = [event["name"].partition("(")[0] for event in json.loads(trace.read_text())["traceEvents"]]
    assert names == ["ProfileStep", "mine", "exp"] * 2
    profiler.summary()
    assert "mine" in capsys.readouterr().out
    assert "exp" in str(newir.show(profiler))


def test_an_event_starts_when_it_began_however_slow_the_clock(monkeypatch):
    clock = (4**n for n in itertools.count()).__next__
    monkeypatch.setattr(time, "perf_counter", clock)
    monkeypatch.setattr(timing, "perf_counter", clock)
    with Profiler() as profiler:
        with RecordEvent("outer"), timing.span("user", "inner"):
            pass
        profiler.step()
    monkeypatch.undo()
    starts = {event.name: event.start for event in profiler.profile.events}
    assert starts == {"ProfileStep": 1, "outer": 4, "inner": 16}


@pytest.mark.parametrize("name", ["profile", "values"])
def test_a_view_that_lacks_input_opens_and_asks_for_it(name):
    view = newir.show(built(newir.exp, x=[2]), name)
    assert "needs input" in str(view)
    assert "needs input" in text_of(view.svg())
    act(view, "workbench", "random_feed", name)
    assert "exp" in str(view)


def test_one_fetch_needs_no_list():
    program = built(lambda x: newir.exp(-x), x=[1])
    fetch = program.ops[-1].operand(0)
    np.testing.assert_array_equal(newir.show(program, feed={"x": [2.0]}, fetch_list=fetch).outputs, [[-2]])


def test_the_result_that_has_the_nan_is_the_one_shown():
    program = built(lambda x: newir.static.nn.cond(x > 0, lambda: (x, newir.log(-x)), lambda: (x, x)), x=[1])
    view = newir.show(program, "values", feed={"x": [2.0]})
    patch = act(view, "values", "show")
    (button,) = (node for node in find(patch["values.tools"]) if node.tag == "button")
    assert "[nan]" in text_of(patch["values.side"])
    assert "[nan]" in text_of(click(view, button)["values.card"])


def test_a_name_sends_no_control_codes_to_a_terminal(capsys):
    program = built(lambda x: None, **{"\x1b[2J": [1]})
    newir.show(program, "values", feed={"\x1b[2J": [1.0]})._ipython_display_()
    assert "\\x1b[2J = 1 float32" in capsys.readouterr().out


def test_an_edge_that_no_output_needs_shows_its_value():
    program = built(lambda x: (newir.exp(-x), x + 1), x=[1])
    view = newir.show(program, "values", feed={"x": [2.0]}, fetch_list=program.ops[-1].result())
    assert "[-2.]" in text_of(act(view, "values", "open", 1)["values.card"])
