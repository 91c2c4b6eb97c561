"""A save that fails leaves the last good file, and training goes on from a checkpoint as if it had never stopped."""

import os
import shutil
import signal
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import newir
from newir.formats.atomic import saved_with
from newir.formats.checkpoint import save_together
from trust.disks import disk_full_after
from trust.processes import finish, run, start
from trust.training import OPTIMIZERS, SAVES, Training


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", SAVES)
def test_a_full_disk_leaves_the_old_files(tmp_path, kind):
    SAVES[kind](tmp_path, 1)
    old = contents(tmp_path)
    for room in (0, max(map(len, old.values())) * 3 // 4):  # the second is enough for the first file of a pair
        with pytest.raises(OSError, match="too large"), disk_full_after(room):
            SAVES[kind](tmp_path, 2)
        assert contents(tmp_path) == old
    SAVES[kind](tmp_path, 2)
    assert contents(tmp_path).keys() == old.keys()
    assert contents(tmp_path) != old


def test_a_kill_leaves_the_old_files(tmp_path):
    script = """
        from pathlib import Path
        from trust.disks import killed_after
        from trust.training import SAVES
        for kind, save in SAVES.items():
            folder = Path(sys.argv[1], kind)
            save(folder, 1)
            old = {path: path.read_bytes() for path in folder.iterdir()}
            if not os.fork():
                with killed_after(max(map(len, old.values())) * 3 // 4):
                    save(folder, 2)
                os._exit(0)
            print(os.waitstatus_to_exitcode(os.wait()[1]), all(path.read_bytes() == old[path] for path in old))
    """
    assert run(script, tmp_path, PYTHONWARNINGS="ignore") == [f"{-signal.SIGXFSZ} True"] * len(SAVES)


def test_a_new_process_resumes_bit_for_bit(tmp_path):
    cases = [(name, False) for name in OPTIMIZERS] + [("AdamW", True)]
    for name, is_compiled in cases:
        training = Training(name, is_compiled, seed=1)
        training.epoch()
        newir.save(training.state(), tmp_path / f"{name} {is_compiled}.start")
        training.epoch()
        newir.save(training.net.state_dict(), tmp_path / f"{name} {is_compiled}.end")
    script = """
        from pathlib import Path
        from trust.training import Training
        for path in Path(sys.argv[1]).glob("*.start"):
            name, is_compiled = path.stem.split()
            training = Training(name, is_compiled == "True", seed=2)
            training.restore(newir.load(path))
            training.epoch()
            newir.save(training.net.state_dict(), path.with_suffix(".resumed"))
    """
    finish(start(script, tmp_path, NEWIR_NUM_THREADS=3))
    for name, is_compiled in cases:
        end, resumed = (
            newir.load(tmp_path / f"{name} {is_compiled}.{x}", return_numpy=True) for x in ("end", "resumed")
        )
        assert all(np.isfinite(x).all() for x in end.values())
        assert [key for key in end if end[key].tobytes() != resumed[key].tobytes()] == [], name


@pytest.mark.parametrize("renames", range(4))
def test_a_kill_between_renames_mixes_no_two_saves(tmp_path, renames):
    def trained(steps):
        newir.seed(0)
        model = newir.Model(net := newir.nn.Linear(2, 1, *(newir.ParamAttr(name) for name in "wb")))
        model.prepare(optimizer := newir.optimizer.Adam(parameters=net.parameters()), newir.nn.MSELoss())
        for _ in range(steps):
            model.train_batch([np.ones((1, 2), "float32")], [np.ones((1, 1), "float32")])
        return model, lambda: [np.asarray(x).tolist() for part in (net, optimizer) for x in part.state_dict().values()]

    (old, old_state), (new, new_state), (resumed, resumed_state) = trained(1), trained(2), trained(3)
    old.save((folder := tmp_path / "first") / "net[1]")
    if not (child := os.fork()):
        done, replace = count(), Path.replace
        Path.replace = lambda *paths: os._exit(0) if next(done) == renames else replace(*paths)
        try:
            new.save(folder / "net[1]")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert new_state() != old_state()
    for place in (folder, shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)):
        resumed.load(place / "net[1]")
        assert resumed_state() == (new_state() if renames >= 2 else old_state())

    later = trained(3)[0]._optimizer.state_dict()
    newir.save(later, folder / "net[1].pdopt")
    resumed.load(folder / "net[1]")
    assert resumed_state()[2:] == [np.asarray(x).tolist() for x in later.values()]


def test_a_later_state_that_starts_with_the_same_zeros_wins_over_a_waiting_one(tmp_path, monkeypatch):
    weights, optimizer = (str(tmp_path / name) for name in ("net.pdparams", "net.pdopt"))

    def save(step, rate):
        save_together({weights: step, optimizer: {"unused rows": np.zeros(3 << 20, "uint8"), "rate": rate}})

    save(1, 0.1)
    with monkeypatch.context() as patch:
        replace = Path.replace
        patch.setattr(Path, "replace", lambda file, target: file.suffix == ".next" or replace(file, target))
        save(2, 0.2)
    assert newir.load(saved_with(weights, optimizer))["rate"] == 0.2 != newir.load(optimizer)["rate"]
    save(2, 0.3)
    assert newir.load(saved_with(weights, optimizer))["rate"] == 0.3
