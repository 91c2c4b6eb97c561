import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mpi_jobs import mpiexec

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
START = """
import os, signal, sys, time
import newir as paddle, newir.distributed as dist
dist.init_parallel_env()
rank, x = dist.get_rank(), paddle.ones([2])
dist.all_reduce(x)
"""


@pytest.fixture(autouse=True)
def helpers_on_the_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE.parent), prepend=os.pathsep)


def output_of(job):
    assert job.returncode == 0, job.stdout + job.stderr
    return job.stdout


def test_every_collective_in_every_mode(tmp_path):
    output_of(mpiexec(3, HERE / "ranks/collectives.py", tmp_path))
    assert [file.name for file in tmp_path.iterdir()] == ["0.pdparams"]


def test_two_ranks_train_as_one_process_does(tmp_path):
    assert output_of(mpiexec(2, HERE / "ranks/training.py", tmp_path)).count("epoch 1/1, step 4") == 1


def test_shards_of_legacy_programs_give_what_the_whole_gives(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=os.pathsep)
    output_of(mpiexec(2, HERE / "ranks/shard_checks.py", tmp_path))


def test_pipelines_and_hybrids_give_what_the_whole_gives(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=os.pathsep)
    output_of(mpiexec(4, HERE / "ranks/pipeline_checks.py", tmp_path))


def test_ranks_that_wait_for_each_other_raise():
    job = mpiexec(3, "-c", START + "dist.recv(x, rank + 1) if rank < 2 else dist.barrier()", timeout=90)
    assert job.returncode != 0
    assert "the ranks wait for each other" in job.stderr


def test_ranks_that_take_turns_at_waiting_long_go_on():
    code = """
for slow in 0, 1:
    time.sleep(1.3 * (rank == slow))
    dist.send(x, 1 - slow) if rank == slow else dist.recv(x, slow)
"""
    output_of(mpiexec(2, "-c", START + code))


def test_the_example_gives_the_same_losses_alone_and_in_two(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = ROOT / "examples/train_parallel.py"
    jobs = subprocess.run([sys.executable, example], capture_output=True, text=True), mpiexec(2, example)
    alone, in_two = (np.array(re.findall(r"loss (\S+)", output_of(job)), float) for job in jobs)
    np.testing.assert_allclose(in_two, alone, rtol=1e-3)
    assert alone[-1] < alone[0] / 3


def test_the_manual_runs_on_two_ranks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/distributed.md").read_text(), re.DOTALL)
    output_of(mpiexec(2, "-c", "\n".join(samples)))


@pytest.mark.parametrize(
    ("death", "wait", "message"),
    [
        ("raise KeyError('oops')", "time.sleep(600)", "rank 1 ends the job, since it raised KeyError"),
        ("sys.exit(3)", "dist.barrier()", "rank 1 has exited, while 0 waits in barrier"),
        ("sys.exit(0)", "paddle.jit.to_static(lambda: dist.all_reduce(x) and None)()", "rank 1 has exited"),
        ("sys.exit(0)", "dist.recv(x, 1)", "rank 1 has exited, while 0 waits in recv"),
        ("sys.exit(0)", "dist.send(paddle.ones([10**6]), 1)", "a tensor that it never received"),
        ("sys.exit(3)", "pass", ""),
        ("os._exit(0)", "dist.barrier()", ""),
        ("os.kill(os.getpid(), signal.SIGKILL)", "dist.barrier()", ""),
    ],
)
def test_a_rank_that_dies_ends_the_job(death, wait, message):
    job = mpiexec(2, "-c", f"{START}\nif rank == 1: {death}\n{wait}", timeout=90)
    assert job.returncode != 0
    assert message in job.stderr


def test_a_rank_may_finish_early_and_fork_loaders():
    code = """
dist.broadcast(x, 0)
if rank == 1:
    print(len(list(paddle.io.DataLoader(paddle.io.TensorDataset([x]), num_workers=2))))
    time.sleep(1)
"""
    assert output_of(mpiexec(2, "-c", START + code)) == "2\n"


def test_ranks_share_the_cores(monkeypatch):
    monkeypatch.delenv("NEWIR_NUM_THREADS", raising=False)
    code = START + "if rank == 0: print(paddle.inference.Config().cpu_math_library_num_threads())"
    unbound = {"OMPI_MCA_hwloc_base_binding_policy": "none", "PRTE_MCA_hwloc_default_binding_policy": "none"}
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    assert int(output_of(mpiexec(2, "-c", code, **unbound))) == max(cores // 2, 1)
    assert int(output_of(mpiexec(2, "-c", code, NEWIR_NUM_THREADS="3"))) == 3
