"""What primitives know of the job: this process's place, the transport, and the rings of Paddle's programs.

A program knows a ring only by its number, and names its members by their places. The members are looked up in each run,
so a program can be opened and compiled before there is a job.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from newir_core.utils.errors import ModeError, enforce

# By the names of the primitives, what does their work. Joining a job fills it.
TRANSPORT: dict[str, Callable[..., Any]] = {}
# This process's place, which joining a job also sets.
JOB = {"rank": 0, "size": 1}
# The members of the rings that this process is in, in the order of their places.
RINGS: dict[int, tuple[int, ...]] = {}
# Each ring takes one of MPI's communicators, of which some libraries have only 2,048.
MAX_RINGS = 256

_LAUNCH = (
    "start it with `mpiexec -n {} python script.py`, call newir.distributed.init_parallel_env() first, "
    "and have each rank open its own file"
)


class Membership(NamedTuple):
    """What one rank says of a ring. Those that give the same number, size and `key` are in it together."""

    ring: int
    size: int
    place: int
    key: int


def members_of(ring: int) -> tuple[int, ...]:
    return RINGS.get(ring) or tuple(range(JOB["size"]))


def member_at(ring: int, place: int) -> int:
    members = members_of(ring)
    message = "the program needs a place {} in its ring {}, which has only the ranks {}"
    enforce(0 <= place < len(members), ModeError, message, place, ring, list(members))
    return members[place]


def _saved_for(size: int, place: int) -> str:
    return f"the program was saved for {f'rank {place}' if place >= 0 else 'one'} of {size or 'several'} processes"


def check_place(size: int, place: int, ring: int = -1, may_be_job: bool = True) -> None:
    """A ring that nobody has set up is the whole job, if the program allows that and the job has no smaller rings."""
    if size == 1:
        return
    members = members_of(ring)
    if ring >= 0 and ring not in RINGS and not (may_be_job and all(len(x) == JOB["size"] for x in RINGS.values())):
        advice = "run its startup program first, or call newir.distributed.set_rings"
        raise ModeError(f"the program does not say which processes are in its ring {ring}; on all ranks, {advice}")
    own = members.index(JOB["rank"])
    if (len(members) == size if size else len(members) > 1) and place in (-1, own):
        return
    if ring in RINGS:
        actual = f"its ring {ring} has the ranks {list(members)}, among which this one is number {own}"
        raise ModeError(f"{_saved_for(size, place)}, but {actual}; have each rank open its own file")
    actual = "is rank {rank} of {size}".format(**JOB) if JOB["size"] > 1 else "has joined no job"
    raise ModeError(f"{_saved_for(size, place)}, but this one {actual}; {_LAUNCH.format(size or 'N')}")


def join(memberships: Sequence[Membership]) -> dict[int, tuple[int, ...]]:
    """The members of each of this rank's rings. All ranks of the job must call it."""
    enforce(len(memberships) <= MAX_RINGS, ModeError, "a rank can be in {} rings, not {}", MAX_RINGS, len(memberships))
    if TRANSPORT:
        return dict(TRANSPORT["join_rings"](memberships))
    for x in sorted(memberships, key=lambda x: -x.size):
        enforce(
            x.size == 1,
            ModeError,
            "{}, but this one has joined no job; {}",
            _saved_for(x.size, x.place),
            _LAUNCH.format(x.size),
        )
    return {x.ring: (0,) for x in memberships}
