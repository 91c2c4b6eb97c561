"""A short form of the runs in soak.py."""

import sys

import pytest

from trust.processes import run
from trust.workloads import growth


def test_a_cell_that_runs_again_lets_go_of_its_old_program(tmp_path):
    script = """
        import gc
        from newir_widgets.view import View
        from trust.workloads import cells
        turn = cells(sys.argv[1])
        for n in range(12):
            turn(n)
        gc.collect()
        print(sum(type(x) is View for x in gc.get_objects()))
    """
    assert 1 <= int(run(script, tmp_path)[0]) <= 3  # IPython's _, __ and ___


@pytest.mark.parametrize(
    ("name", "turns", "most_objects"), [("widths", 2000, 500), ("steps", 3000, 500), ("loads", 60, 1500)]
)
def test_memory_levels_off(tmp_path, name, turns, most_objects):
    """Bounded caches take hundreds of widths or loads to fill. Thirty models that stayed would be far more objects."""
    _, added_bytes, added_objects = growth(name, turns, tmp_path)
    assert added_bytes < 4 << 20
    assert added_objects < most_objects


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists its mappings")
def test_a_long_compile_leaves_little_of_llvm_resident():
    script = """
        from pathlib import Path
        def mapped():
            return int(Path("/proc/self/status").read_text().split("RssFile:")[1].split()[0]) >> 10
        def sums(count):
            function = newir.jit.to_static(lambda x: [x[: n + 2].sum() for n in range(count)])
            return int(function(newir.ones([64]))[-1]), mapped()
        print(*sums(1), *sums(20), *sums(21))
    """
    _, after_short, total, after_long, later_total, _ = map(int, run(script)[0].split())
    assert (total, later_total) == (21, 22)
    assert after_long < after_short - 10
