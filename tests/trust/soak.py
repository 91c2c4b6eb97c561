"""The long runs, which `make soak` starts. They print what they measure."""

import pytest

from trust.damage import KINDS, try_damaged
from trust.models import chain
from trust.processes import run
from trust.workloads import growth

DAMAGED_COPIES = 1000


@pytest.mark.parametrize(("name", "turns"), [("widths", 2000), ("steps", 100_000), ("loads", 1000), ("cells", 1000)])
def test_memory_levels_off(tmp_path, name, turns):
    resident, added_bytes, added_objects = growth(name, turns, tmp_path)
    print(f"\n{turns} {name}: {resident >> 20} MiB; second half: {added_bytes >> 10:+} KiB, {added_objects:+} objects")
    assert added_bytes < 4 << 20


def test_ten_times_the_size_takes_about_ten_times_as_much(tmp_path):
    script = """
        def used(memory):  # getrusage's peak would start at that of the process that has started this one
            line = next(line for line in open("/proc/self/status") if line.startswith(memory))
            return np.array([time.process_time(), int(line.split()[1]) / 1024])
        newir.load_model(sys.argv[1])([[0.0, 0.0]])
        before, model = used("VmRSS"), newir.load_model(sys.argv[2])  # the peak so far would hide some of the growth
        newir.pir.parse(str(model.program))
        print(model([[0.0, 0.0]])[0][0, 0], *(used("VmHWM") - before))
    """
    costs = []
    chain(20).save_as_paddle_2(tmp_path / "first")
    for length in (1000, 10_000):
        chain(length).save_as_paddle_2(tmp_path / str(length))
        (line,) = run(script, tmp_path / "first", tmp_path / str(length), NEWIR_CACHE_DIR=tmp_path / f"cache{length}")
        result, seconds, megabytes = map(float, line.split())
        print(f"\n{length} steps: {seconds:.1f} s of CPU time, {megabytes:.0f} MiB")
        assert result == length
        costs.append((seconds, megabytes))
    assert all(large < 20 * small for small, large in zip(*costs, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_opens_or_is_named(tmp_path, kind):
    opened, faults = try_damaged(kind, range(DAMAGED_COPIES), tmp_path)
    print(f"\n{kind}: {opened} of {DAMAGED_COPIES} opened")
    assert faults == {}
