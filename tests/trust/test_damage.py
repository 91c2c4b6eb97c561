import pytest

from trust.damage import KINDS, try_damaged

SEEDS = range(100)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_opens_or_is_named(tmp_path, kind):
    opened, faults = try_damaged(kind, SEEDS, tmp_path)
    assert faults == {}
    assert 0 < opened < len(SEEDS)
