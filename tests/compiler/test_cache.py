import os
import subprocess
import sys

from newir_cinn import cache

SCRIPT = """
import newir, numpy
with newir.profile() as profile:
    program = newir.static.Program()
    with newir.static.program_guard(program):
        x = newir.static.data("x", [None, 2])
        y = newir.sum(x @ newir.Tensor(numpy.float32([[WEIGHT, 0], [0, 1]])), 1)
    print(newir.static.Executor().run(program, {"x": [[1.0, 2.0]]}, [y])[0][0])
names = {event.name for event in profile.events}
print("fusion" in names, "machine code" in names)
"""


def run(folder, weight=3.0):
    """The result, whether it planned, and whether it generated code, in a new process."""
    command, environment = (
        [sys.executable, "-c", SCRIPT.replace("WEIGHT", str(weight))],
        {"NEWIR_CACHE_DIR": str(folder)},
    )
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout.split()


def test_a_second_process_compiles_nothing_even_with_other_weights(tmp_path):
    assert run(tmp_path) == ["5.0", "True", "True"]
    assert run(tmp_path, 10.0) == ["12.0", "False", "False"]


def test_damaged_entries_are_compiled_again(tmp_path):
    run(tmp_path)
    for entry in tmp_path.glob("*/*/*"):
        entry.write_bytes(entry.read_bytes()[:-9])
    assert run(tmp_path) == ["5.0", "True", "True"]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path / "file" / "cache") == ["5.0", "True", "True"]


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 256 * 5000)
    for number in range(40):
        cache.write(f"00{number}", bytes(1000))
    assert sum(entry.stat().st_size for entry in tmp_path.glob("*/*/*")) < 7000
    assert len(list(tmp_path.glob("*/*/*"))) >= 4
