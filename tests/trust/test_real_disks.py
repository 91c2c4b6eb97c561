"""Saves and the cache, on a small disk that is mounted for one process alone."""

import shutil
import subprocess

import pytest

from trust.processes import run

UNSHARE = "unshare", "--map-root-user", "--mount"
MOUNT = """
import errno, subprocess
from contextlib import suppress
from pathlib import Path
disk = Path(sys.argv[1])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=True)
def spoil():
    if sys.argv[2] == "EROFS":
        return subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(9 << 20))
def contents():
    return {path: path.read_bytes() for path in disk.rglob("*") if path.is_file()}
"""
SAVES = """
from trust.training import SAVES
for kind, save in SAVES.items():
    save(disk / kind, 1)
spoil()
old = contents()
for kind, save in SAVES.items():
    try:
        save(disk / kind, 2)
        print(kind, "was saved")
    except OSError as error:
        print(errno.errorcode[error.errno], contents() == old)
"""
CACHE = """
def generates(function):
    with newir.profile() as profile:
        print(float(function(newir.to_tensor([1.0, 2.0])).sum()), end=" ")
    print("machine code" in {event.name for event in profile.events})
if not os.fork():
    generates(newir.square)
    os._exit(0)
os.wait()
spoil()
old = contents()
generates(newir.square)
generates(newir.neg)
print(contents() == old)
"""


@pytest.fixture(params=["ENOSPC", "EROFS"])
def on_disk(request, tmp_path):
    trial = [*UNSHARE, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this system lets no user mount a disk")
    return request.param, lambda script, **settings: run(
        MOUNT + script, tmp_path, request.param, under=UNSHARE, **settings
    )


def test_a_save_fails_and_leaves_the_old_files(on_disk):
    error, run_there = on_disk
    assert set(run_there(SAVES)) == {f"{error} True"}


def test_the_cache_serves_what_it_has_and_adds_nothing(on_disk, tmp_path):
    _, run_there = on_disk
    assert run_there(CACHE, NEWIR_CACHE_DIR=tmp_path / "cache") == ["5.0 True", "5.0 False", "-3.0 True", "True"]
