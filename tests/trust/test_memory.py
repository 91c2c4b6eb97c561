"""A short form of the runs in soak.py."""

import pytest

from trust.workloads import growth


@pytest.mark.parametrize(("name", "turns"), [("widths", 1000), ("steps", 4000), ("loads", 60)])
def test_memory_levels_off(tmp_path, name, turns):
    _, added_bytes, added_objects = growth(name, turns, tmp_path)
    assert added_bytes < 4 << 20
    assert added_objects < 500
