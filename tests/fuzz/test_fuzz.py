"""The programs that once failed, a minute of random ones, and faults planted for the fuzzer to find."""

from pathlib import Path

import pytest

from fuzz.campaign import Campaign, checked
from fuzz.engines import TARGETS
from fuzz.generator import generate
from fuzz.worker import Worker
from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.passes import simplify
from newir_core.ir import rewrites

KEPT = sorted((Path(__file__).parent / "kept").glob("*.txt"))
BATCHES = [(mistakes, first) for mistakes, end in [(False, 200), (True, 350)] for first in range(0, end, 50)]


@pytest.fixture(scope="module")
def worker():
    with Worker() as worker:
        yield worker


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_program_that_once_failed(worker, path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    _, failure = checked(worker, lines, [*TARGETS, "eager", "differences"])
    assert failure is None, failure.detail


@pytest.mark.parametrize(("mistakes", "first"), BATCHES)
def test_random_programs(worker, mistakes, first):
    campaign = Campaign(worker, mistakes=mistakes)
    for seed in range(first, first + 50):
        finding = campaign.run(seed)
        assert finding is None, str(campaign.shrunk(finding))
    assert mistakes or campaign.counts["reference"] >= 0.9 * campaign.counts["programs"]


def test_a_seed_always_gives_the_same_program():
    assert [*map(generate, range(20))] == [*map(generate, range(20))]


def plant_in_vector_loops(monkeypatch, change):
    vector = LoopBuilder.vector

    def faulty(self, name, extent, lanes):
        has_tail = name == "j" and isinstance(extent, int) and extent > lanes and extent % lanes
        return vector(self, name, extent + change if has_tail else extent, lanes)

    monkeypatch.setattr(LoopBuilder, "vector", faulty)


def schedule_that_skips_an_element(monkeypatch):
    plant_in_vector_loops(monkeypatch, -1)


def schedule_that_overruns(monkeypatch):
    plant_in_vector_loops(monkeypatch, 1)


def pass_that_takes_a_flip_for_idle(monkeypatch):
    @rewrites(prim.slice.ir_name)
    def drop_whole_slice(op, rewriter):
        return rewriter.replace(op.operand(0)) if op.operand(0).type is op.result().type else rewriter.decline()

    monkeypatch.setattr(simplify, "RULES", [*simplify.RULES, drop_whole_slice])


def gradient_that_is_a_hundredth_off(monkeypatch):
    rule = prim.matmul.gradient
    monkeypatch.setattr(prim.matmul, "gradient", lambda *arguments: prim.multiply(rule(*arguments), 1.01))


@pytest.mark.parametrize(
    ("plant", "engine", "kind"),
    [
        (schedule_that_skips_an_element, TARGETS[0], "wrong"),
        (schedule_that_overruns, TARGETS[0], "crash"),
        (pass_that_takes_a_flip_for_idle, TARGETS[0], "wrong"),
        (gradient_that_is_a_hundredth_off, "differences", "wrong"),
    ],
)
def test_a_planted_fault_is_found_and_shrunk(monkeypatch, plant, engine, kind):
    plant(monkeypatch)
    with Worker() as worker:
        campaign = Campaign(worker, [engine])
        finding = next(x for x in map(campaign.run, range(300)) if x and x.failure.kind == kind)
        small = campaign.shrunk(finding, most_trials=40)
    assert small.failure.kind == kind
    assert len(small.lines) <= 8
    monkeypatch.undo()
    with Worker() as worker:
        assert checked(worker, small.lines, [engine])[1] is None
