"""The benchmarks' harness. It needs no peer, and asserts nothing about speed."""

import sys
from pathlib import Path

import numpy as np
import pytest

BENCH = Path(__file__).parents[1] / "bench"
WORKER = """
import itertools, sys
sys.path.insert(0, sys.argv[1])
from side_by_side import serve
calls = itertools.count()
serve(lambda: print("chatter", flush=True) or (lambda: {answer}), lambda got: got == 1)
"""


@pytest.fixture(autouse=True)
def bench_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)


def test_only_an_engine_that_stays_right_gets_a_time():
    from side_by_side import Timing, lead_of_newir, measure

    answers = {"newir": "1", "right": "1", "wrong": "2", "wrong later": "next(calls) + 1", "broken": "1 / 0"}
    commands = {name: [sys.executable, "-c", WORKER.format(answer=answer), BENCH] for name, answer in answers.items()}
    results = measure(commands, rounds=2, seconds=0.001)
    assert [name for name, result in results.items() if isinstance(result, Timing)] == ["newir", "right"]
    assert "its answer is wrong" in results["wrong"]
    assert "its answer is wrong" in results["wrong later"]
    assert "ZeroDivisionError" in results["broken"]
    assert lead_of_newir(results) == results["right"].seconds / results["newir"].seconds
    assert lead_of_newir(results | {"newir": "it failed"}) == 0
    assert lead_of_newir(results | {"right": "it failed"}) is None


def test_a_job_and_its_kernels_beside_their_limits():
    import limits
    import programs

    prepare, is_right = programs.job("newir", "fused_rms_norm", 1, None)
    answer = np.asarray((run := prepare())())
    assert is_right(answer)
    assert not is_right(answer * 1.01)
    assert len(limits.measure_limits(2, [1 << 14]).bandwidths) == 1
    _, row, total = limits.kernel_table(run, limits.Limits(1e15, [(1, 2e9), (1 << 20, 1e9)]), runs=1).splitlines()
    assert float(row.split()[1]) == float(total.split()[1]) == pytest.approx(2 * answer.nbytes / 1e6, rel=1e-3)


def test_the_programs_for_compile_time_have_about_that_many_ops():
    import compile_time

    for name in compile_time.SHAPES:
        assert compile_time.count_ops(compile_time.build_with_ops(name, 120)[0]) == pytest.approx(120, abs=4)


def test_detections_are_compared_box_by_box():
    from inference import error_of

    boxes = np.array([[0, 0.9, 0, 0, 416, 416], [1, 0.5, 9, 9, 99, 99]])
    assert error_of(boxes, boxes[::-1]) == 0
    assert error_of(boxes, boxes * [1, 0.5, 1, 1, 1, 1]) == pytest.approx(0.45)
    assert error_of(boxes, np.c_[boxes[::-1, :1], boxes[:, 1:]]) == 1
