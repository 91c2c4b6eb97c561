import os
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest

import newir
import newir_cinn
from newir_cinn import cache
from support import TARGETS
from trust.disks import disk_full_after
from trust.processes import finish, run, start

WORK = """
from contextlib import nullcontext
from trust import disks
with eval(sys.argv[1]) if sys.argv[1:] else nullcontext(), newir.profile() as profile:
    x = newir.to_tensor([[1.0, 2.0], [3.0, 4.0]])
    result = float((x @ x + 1).sum())
names = {event.name for event in profile.events}
print(result, "planned" * ("fusion" in names), "generated" * ("machine code" in names))
"""
COLD, PLANNED, WARM = ["58.0 planned generated"], ["58.0 planned "], ["58.0  "]
KEY = cache.key_for("entry")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return tmp_path / "cache"


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_it_is_private_whatever_the_umask(folder):
    before = os.umask(0)
    try:
        cache.write(KEY, b"code")
    finally:
        os.umask(before)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache.entries_directory(), *files_in(folder))]
    assert modes == [0o700, 0o600]


def test_an_entry_that_others_can_write_is_not_used(folder):
    cache.write(KEY, b"code")
    files_in(folder)[0].chmod(0o666)
    assert cache.read(KEY) is None
    cache.write(KEY, b"code")
    assert cache.read(KEY) == b"code"


def test_another_users_entries_are_not_used(monkeypatch):
    cache.write(KEY, b"code")
    theirs, me = cache.entries_directory(), os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: me)
    assert cache.entries_directory() != theirs
    theirs.rename(cache.entries_directory())
    assert cache.read(KEY) is None


def test_processes_fill_it_at_once():
    assert [finish(process)[0].split()[0] for process in [start(WORK) for _ in range(4)]] == ["58.0"] * 4
    assert run(WORK) == WARM


def test_writers_that_trim_each_others_entries_keep_it_bounded_and_never_read_a_wrong_one(folder):
    script = """
        from newir_cinn import cache
        cache.MAX_BYTES = 256 * 5000
        for turn in range(600):
            key = f"00{turn % 20}"
            cache.write(key, key.encode() * 250)
            assert cache.read(key) in (None, key.encode() * 250)
    """
    for process in [start(script) for _ in range(3)]:
        finish(process)
    assert 0 < sum(path.stat().st_size for path in files_in(folder)) < 7000


def test_a_kill_during_a_write_does_no_harm(folder):
    finish(start(WORK, "disks.killed_after(100)"), -signal.SIGXFSZ)
    assert [path.stat().st_size for path in files_in(folder)] == [100]
    assert [run(WORK), run(WORK)] == [COLD, WARM]


def test_a_full_disk_costs_only_time_and_keeps_no_drafts(folder):
    with disk_full_after(100):
        cache.write(KEY, bytes(1000))
        cache.write(KEY, bytes(100_000))
    assert run(WORK, "disks.disk_full_after(100)") == COLD
    assert files_in(folder) == []


def test_a_read_only_cache_still_serves(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(30, "Read-only file system")

    cache.write(KEY, b"code")
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(tempfile, "NamedTemporaryFile", refuse)
    cache.write(KEY, b"other")
    assert cache.read(KEY) == b"code"


def test_a_user_without_a_home_works_without_it():
    script = """
        import pwd
        pwd.getpwuid = {}.__getitem__
        del os.environ["HOME"]
        print(newir.ones([3]).sum().item())
    """
    assert run(script, NEWIR_CACHE_DIR="", XDG_CACHE_HOME="", HOME="/") == ["3.0"]


def test_every_kind_of_damage_is_mended(folder):
    run(WORK)
    files = files_in(folder)
    contents = [path.read_bytes() for path in files]
    damages = [lambda x: b"", lambda x: bytes(len(x)), lambda x: x[:-1] + bytes([x[-1] ^ 1]), lambda x: contents[0]]
    assert len(files) > len(damages)
    for number, path in enumerate(files):
        path.write_bytes(damages[number % len(damages)](contents[number]))
    assert [run(WORK), run(WORK)] == [COLD, WARM]


def test_different_cpus_share_it_but_not_its_code():
    baseline = "sse2" if "sse2" in TARGETS else "neon"
    other_cpu = "import llvmlite.binding as llvm\nllvm.get_host_cpu_name = lambda: 'generic'\n"
    assert [run(WORK), run(other_cpu + WORK), run(WORK, NEWIR_CPU_TARGET=baseline)] == [COLD] * 3
    assert run(WORK) == WARM


def test_an_upgrade_plans_again(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(Path(newir_cinn.__file__).parent, site / "newir_cinn")
    assert [run(WORK, first_on_path=[site]), run(WORK, first_on_path=[site])] == [COLD, WARM]
    with (site / "newir_cinn/planner.py").open("a") as file:
        file.write("# the next release\n")
    assert run(WORK, first_on_path=[site]) == PLANNED


LONG = """
from newir.static import executable
{define}
newir.enable_static()
x = newir.static.data("x", [], "float32")
for _ in range(60):
    x = step(x) + 1
decomposed, decompose = [], executable.decompose
executable.decompose = lambda program, guards: (decomposed.append(len(program.body) > 100), decompose(program, guards))
print(*newir.static.Executor().run(feed=dict(x=0.0), fetch_list=[x]), any(decomposed))
"""


def test_a_long_program_is_decomposed_once_for_all_processes():
    scripts = [LONG.format(define=f"step = lambda x: x + {n}") for n in (1, 1, 2)]
    assert [*map(run, scripts)] == [["120.0 True"], ["120.0 False"], ["180.0 True"]]


def test_a_long_program_has_a_plan_for_each_way_of_calling_it():
    newir.enable_static()
    try:
        with newir.static.program_guard(program := newir.static.Program()):
            x, y = (newir.static.data(name, [], "float32") for name in "xy")
            for _ in range(60):
                x, y = x + 1, y - 1
        feed, execute = {"x": 0.0, "y": 1.0}, newir.static.Executor().run
        found = [execute(program, feed, fetches) for fetches in ([x, y], [y, x], [x], [y])]
    finally:
        newir.disable_static()
    assert found == [[60, -59], [-59, 60], [60], [-59]]


def test_an_edited_op_of_a_user_meets_no_stale_plan():
    define = "from newir.pir import Value, op\n@op()\ndef step(x: Value) -> Value:\n    return x + {}"
    assert [run(LONG.format(define=define.format(n))) for n in (1, 2)] == [["120.0 True"], ["180.0 True"]]
