"""This process's place among the ranks of a job. A process that no launcher started is a job of one, without MPI."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from newir._checks import count
from newir_cinn.prim.job import JOB, TRANSPORT
from newir_core.dispatch import tracer
from newir_core.runtime.pool import thread_count
from newir_core.utils.errors import ArgumentError, Error, UnsupportedError, enforce

if TYPE_CHECKING:
    from newir.distributed.transport import Transport

_is_initialized = False


class DistributedError(Error, RuntimeError):
    """A job cannot start, a rank has left it, or its ranks do not make the same calls."""


@dataclass(frozen=True)
class Group:
    """Some of a job's ranks. `rank` is this process's place among them, or -1."""

    rank: int
    ranks: tuple[int, ...]

    @property
    def world_size(self) -> int:
        return len(self.ranks)

    nranks = world_size

    def is_member(self) -> bool:
        """Whether this process is in the group."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The place in the group of one of the job's ranks, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1


@cache
def transport() -> "Transport | None":
    """Joins the job on first use. None if this process is alone."""
    announced = int(os.environ.get("OMPI_COMM_WORLD_SIZE") or os.environ.get("PMI_SIZE") or 0)
    if announced == 1 or not (announced or "PMIX_RANK" in os.environ):
        return None
    enforce(find_spec("mpi4py"), DistributedError, 'a job of several ranks needs mpi4py: install newir\'s "mpi" extra')
    from newir.distributed.transport import Transport

    joined = Transport()
    message = "the launcher started {} ranks, but MPI sees {}; mpiexec and mpi4py must use the same MPI"
    enforce(announced in (0, len(joined.everyone)), DistributedError, message, announced, len(joined.everyone))
    TRANSPORT.update(joined.primitives())
    JOB.update(rank=joined.rank, size=len(joined.everyone))
    _share_cores(joined.on_this_machine(_cores_of(0)))
    return joined


def _cores_of(process: int) -> set[int]:
    return os.sched_getaffinity(process) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def _share_cores(neighbours: Sequence[set[int]]) -> None:
    """`neighbours` has the cores on which each rank of this machine may run."""
    if os.environ.get("NEWIR_NUM_THREADS", "").strip():
        return
    own, used, available = _cores_of(0), set().union(*neighbours), _cores_of(os.getppid())
    rivals = sum(not own.isdisjoint(cores) for cores in neighbours)
    os.environ["NEWIR_NUM_THREADS"] = str(max(thread_count() // rivals, 1))
    tracer.forget_thread_count()
    if 2 * len(used) <= len(available) and min(own) == min(used):
        advice = "to use them all, pass --bind-to none to mpiexec"
        warnings.warn(f"the ranks are bound to {len(used)} of {len(available)} cores; {advice}", stacklevel=4)


@cache
def _world() -> Group:
    joined = transport()
    return Group(0, (0,)) if joined is None else Group(joined.rank, joined.everyone)


def group_or_world(group: Group | None) -> Group:
    enforce(isinstance(group, Group | None), ArgumentError, "the group must come from new_group, not be {!r}", group)
    return group or _world()


def init_parallel_env() -> Group:
    """Join the job, and take a share of this machine's cores. From now on, an uncaught exception ends all ranks."""
    global _is_initialized
    world, _is_initialized = _world(), True
    return world


def is_initialized() -> bool:
    """Whether `init_parallel_env` has been called."""
    return _is_initialized


def get_rank(group: Group | None = None) -> int:
    """This process's number, from 0, in the job or in a group."""
    return group_or_world(group).rank


def get_world_size(group: Group | None = None) -> int:
    """The number of ranks in the job or in a group."""
    return group_or_world(group).world_size


def new_group(ranks: Sequence[int] | None = None, backend: str | None = None) -> Group:
    """A group of these ranks, in rising order. Every rank of the job must call it, members or not."""
    enforce(backend in (None, "mpi"), UnsupportedError, 'the only backend is "mpi", not {!r}', backend)
    world = _world()
    members = world.ranks if ranks is None else tuple(sorted({count("a rank", rank, least=0) for rank in ranks}))
    is_valid = members and members[-1] < world.world_size
    enforce(is_valid, ArgumentError, "the ranks are 0 to {}, not {}", world.world_size - 1, list(members))
    if (joined := transport()) is not None:
        joined.add_group(members)
    return Group(members.index(world.rank) if world.rank in members else -1, members)


class ParallelEnv:
    """`rank` and `world_size`, also under Paddle's older names, and `device_id`: the rank's number on its machine."""

    def __init__(self) -> None:
        joined = transport()
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.device_id = self.dev_id = 0 if joined is None else joined.place_on_machine
