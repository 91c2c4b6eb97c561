"""Moves arrays and objects between ranks. It is the only module that knows MPI, and importing it starts MPI.

MPI waits for ever for a rank that has left. So a collective begins with a handshake that does not block, and a rank
that exits says goodbye to all, with its progress: how many handshakes it has made, and how many tensors it has sent.
A rank that has waited long tells them the same, and what it waits for. That shows when ranks wait for each other.
"""

import atexit
import os
import sys
import time
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from mpi4py import MPI

from newir.distributed.job import DistributedError
from newir_cinn.prim import Array
from newir_cinn.prim.job import Membership
from newir_core.ir.types import bfloat16, float16
from newir_core.utils.errors import ShapeError, enforce

Ranks: TypeAlias = tuple[int, ...]

_DATA, _NOTICE = 0, 1
_SPIN_SECONDS, _NAP_SECONDS, _LONG_SECONDS = 0.002, 0.0001, 1
_COMBINES = {"sum": MPI.SUM, "avg": MPI.SUM, "prod": MPI.PROD, "max": MPI.MAX, "min": MPI.MIN}
# MPI has no arithmetic on these.
_WIDER: dict[Any, Any] = {float16.dtype: np.float32, bfloat16.dtype: np.float32, np.dtype(bool): np.int32}


class _Wait(NamedTuple):
    """It ends when the progress of all the `ranks` in the `channel` has reached the `count_needed`."""

    ranks: Ranks
    channel: Hashable
    count_needed: int
    call: str

    def is_held_by(self, rank: int, progress: Counter[Hashable]) -> bool:
        return rank in self.ranks and progress[self.channel] < self.count_needed


def _described(*arrays: Array) -> str:
    return ", ".join(f"{x.dtype}{list(x.shape)}" for x in arrays)


def _bytes_of(x: Array) -> Array:
    return x.reshape(-1).view(np.uint8)


def _addends(arrays: Sequence[Array], combine: str, count: int) -> Array:
    """All elements in a row. Those of an average are divided on the way, which saves a pass and cannot overflow."""
    dtype, ends = _WIDER.get(arrays[0].dtype, arrays[0].dtype), np.cumsum([x.size for x in arrays])
    row = np.empty(ends[-1], dtype)
    for x, part in zip(arrays, np.split(row, ends[:-1]), strict=True):
        np.multiply(x.reshape(-1), 1 / count if combine == "avg" else 1, out=part, dtype=dtype)
    return row


class Transport:
    def __init__(self) -> None:
        self._world = MPI.COMM_WORLD.Dup()  # users' own messages must not meet these
        self._machine = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        self.rank, self.place_on_machine = self._world.rank, self._machine.rank
        self.everyone: Ranks = tuple(range(self._world.size))
        self._groups: dict[Ranks, Any] = {self.everyone: self._world}
        self._progress: Counter[Hashable] = Counter()  # by group, and by a tensor's sender, receiver and ring
        self._departed: dict[int, Counter[Hashable]] = {}
        self._waiting: dict[int, tuple[Counter[Hashable], _Wait]] = {}
        self._arrived: defaultdict[Hashable, deque[tuple[str, bytes]]] = defaultdict(deque)
        self._handshakes: list[MPI.Request] = []  # MPI may still write for one that an error has left unfinished
        self._sending: list[MPI.Request] = []
        self._process, self._is_stuck = os.getpid(), False
        self._report, sys.excepthook = sys.excepthook, self._end_with_exception
        atexit.register(self._leave)

    def on_this_machine(self, item: Any) -> list[Any]:
        return self._machine.allgather(item)

    def add_group(self, ranks: Ranks) -> None:
        self._meet(self.everyone, f"new_group({list(ranks)})")
        self._split_off(ranks)

    def _split_off(self, ranks: Ranks) -> None:
        if ranks not in self._groups:
            place = (0, ranks.index(self.rank)) if self.rank in ranks else (MPI.UNDEFINED, 0)
            self._groups[ranks] = self._world.Split(*place)

    def join_rings(self, own: Sequence[Membership]) -> dict[int, Ranks]:
        """All ranks see all that is said, so they raise together."""
        claims: defaultdict[tuple[int, int, int], list[tuple[int, int]]] = defaultdict(list)
        for rank, memberships in enumerate(self._meet(self.everyone, "the set-up of rings").allgather(list(own))):
            for x in set(memberships):
                claims[x.ring, x.size, x.key].append((x.place, rank))
        rings: dict[int, Ranks] = {}
        for (ring, size, _), claimed in sorted(claims.items()):
            places, ranks = zip(*sorted(claimed), strict=True)
            fits = size == len(set(ranks)) and places == tuple(range(size))
            message = "the ring {} has {} places, but of the job's {} ranks, {} take the places {}"
            enforce(fits, DistributedError, message, ring, size, len(self.everyone), list(ranks), list(places))
            self._split_off(ranks)
            rings |= {ring: ranks} if self.rank in ranks else {}
        return rings

    def primitives(self) -> dict[str, Callable[..., Any]]:
        collectives = self.all_reduce, self.broadcast_from, self.all_gather, self.all_to_all, self.reduce_scatter
        others = self.reduce_to, self.transfer, self.route_rows, self.join_rings
        return {method.__name__: method for method in (*collectives, *others)}

    def all_reduce(self, ranks: Ranks, *xs: Array, combine: str) -> list[Array]:
        if not xs:
            self._meet(ranks, "barrier")
            return []
        row = _addends(xs, combine, len(ranks))
        self._meet(ranks, f"all_reduce ({combine}) of {_described(*xs)}").Allreduce(
            MPI.IN_PLACE, row, _COMBINES[combine]
        )
        parts = np.split(row, np.cumsum([x.size for x in xs[:-1]], dtype=int))
        return [part.reshape(x.shape) for part, x in zip(parts, xs, strict=True)]

    def reduce_to(self, ranks: Ranks, x: Array, destination: int, combine: str) -> list[Array]:
        enforce(destination in ranks, DistributedError, "rank {} is not among the ranks {}", destination, list(ranks))
        group = self._meet(ranks, f"reduce ({combine}) of {_described(x)} to {destination}")
        addends = _addends([x], combine, len(ranks))
        result = np.empty_like(addends) if self.rank == destination else None
        group.Reduce(addends, result, _COMBINES[combine], ranks.index(destination))
        return [x if result is None else result.reshape(x.shape)]

    def broadcast_from(self, ranks: Ranks, x: Array, source: int) -> list[Array]:
        enforce(source in ranks, DistributedError, "the source {} is not among the ranks {}", source, list(ranks))
        group, result = self._meet(ranks, f"broadcast of {_described(x)} from {source}"), x.copy()
        group.Bcast(_bytes_of(result), ranks.index(source))
        return [result]

    def all_gather(self, ranks: Ranks, x: Array) -> list[Array]:
        rows = np.empty((len(ranks), *x.shape[1:]), x.dtype)
        self._meet(ranks, f"all_gather of {_described(x[0])}").Allgather(_bytes_of(x.copy()), _bytes_of(rows))
        return [rows]

    def all_to_all(self, ranks: Ranks, x: Array) -> list[Array]:
        group, rows = self._meet(ranks, f"alltoall of {_described(x)}"), x.copy()
        enforce(len(x) % len(ranks) == 0, ShapeError, "{} rows cannot be divided among {} ranks", len(x), len(ranks))
        group.Alltoall(MPI.IN_PLACE, _bytes_of(rows))
        return [rows]

    def reduce_scatter(self, ranks: Ranks, x: Array, combine: str) -> list[Array]:
        group = self._meet(ranks, f"reduce_scatter ({combine}) of {_described(x)}")
        addends = _addends([x], combine, len(ranks))
        row = np.empty((1, *x.shape[1:]), addends.dtype)
        group.Reduce_scatter_block(addends, row, _COMBINES[combine])
        return [row]

    def transfer(self, ranks: Ranks, x: Array, ring: int = -1) -> list[Array]:
        """Each ring keeps its own order."""
        (source, destination), channel = ranks, (ranks, ring)
        self._progress[channel] += 1
        if self.rank == source:
            self._send((channel, _described(x), x.tobytes()), [destination], _DATA)
            return [x]

        def has_arrived() -> bool:
            while not self._arrived[channel] and self._world.iprobe(source, _DATA):
                own, described, data = self._world.recv(None, source, _DATA)
                self._arrived[own].append((described, data))
            return bool(self._arrived[channel])

        self._wait(has_arrived, _Wait((source,), channel, self._progress[channel], "recv"))
        sent, data = self._arrived[channel].popleft()
        enforce(sent == _described(x), DistributedError, "rank {} sent a {}, not a {}", source, sent, _described(x))
        return [np.frombuffer(data, x.dtype).reshape(x.shape)]

    def route_rows(self, ranks: Ranks, *items: Any, call: str) -> list[Any]:
        return self._meet(ranks, call).alltoall(items)

    def all_gather_objects(self, ranks: Ranks, item: Any) -> list[Any]:
        return self._meet(ranks, "all_gather_object").allgather(item)

    def broadcast_object(self, ranks: Ranks, item: Any, source: int) -> Any:
        return self._meet(ranks, f"broadcast of an object from {source}").bcast(item, ranks.index(source))

    def _meet(self, ranks: Ranks, call: str) -> Any:
        """The group's communicator, once all its ranks have come with the same call."""
        is_member = ranks in self._groups and self.rank in ranks
        enforce(is_member, DistributedError, "rank {} is in no group of the ranks {}", self.rank, list(ranks))
        group, checksum = self._groups[ranks], zlib.crc32(call.encode())
        self._progress[ranks] += 1
        extremes = np.array([checksum, -checksum])
        self._handshakes.append(group.Iallreduce(MPI.IN_PLACE, extremes, MPI.MAX))
        self._wait(self._handshakes[-1].Test, _Wait(ranks, ranks, self._progress[ranks], call[:200]))
        self._handshakes.pop()
        if extremes[0] != -extremes[1]:
            calls = (f"\n  rank {rank}: {own:.200}" for rank, own in zip(ranks, group.allgather(call), strict=True))
            raise DistributedError(f"the ranks make different calls:{''.join(calls)}")
        return group

    def _send(self, message: Any, ranks: Sequence[int], tag: int) -> None:
        self._sending = [request for request in self._sending if not request.Test()]
        self._sending += [self._world.isend(message, rank, tag) for rank in ranks]

    def _wait(self, is_done: Callable[[], object], wait: _Wait) -> None:
        self._is_stuck, start, has_told = True, time.monotonic(), False
        while not is_done():
            self._hear_notices()
            gone = next((rank for rank, progress in self._departed.items() if wait.is_held_by(rank, progress)), None)
            enforce(
                gone is None, DistributedError, "rank {} has exited, while {} waits in {}", gone, self.rank, wait.call
            )
            if (waited := time.monotonic() - start) > _LONG_SECONDS and wait.ranks:
                if not has_told:
                    self._send((self.rank, self._progress, wait), self.everyone, _NOTICE)
                has_told = True
                self._refuse_circle(wait)
            if waited > _SPIN_SECONDS:
                time.sleep(_NAP_SECONDS if waited < _LONG_SECONDS else 50 * _NAP_SECONDS)
        self._is_stuck = False

    def _refuse_circle(self, wait: _Wait) -> None:
        """A notice may be old. Still, its rank made no further progress before that wait ended, so a circle is real."""
        waiting = self._waiting | {self.rank: (self._progress, wait)}
        paths, seen = [[self.rank]], set()
        for path in paths:
            last = waiting[path[-1]][1]
            holders = [x for x in last.ranks if x in waiting and x not in seen and last.is_held_by(x, waiting[x][0])]
            if self.rank in holders:
                calls = "".join(f"\n  rank {rank}: {waiting[rank][1].call}" for rank in path)
                raise DistributedError(f"the ranks wait for each other:{calls}")
            seen.update(holders)
            paths += [[*path, rank] for rank in holders]

    def _hear_notices(self) -> None:
        while self._world.iprobe(MPI.ANY_SOURCE, _NOTICE):
            rank, progress, wait = self._world.recv(None, MPI.ANY_SOURCE, _NOTICE)
            if wait is None:
                self._departed[rank] = progress
            else:
                self._waiting[rank] = progress, wait

    def _leave(self) -> None:
        if os.getpid() != self._process or MPI.Is_finalized():
            return
        if self._is_stuck:
            self._abort("it gave up waiting for another rank")
        self._send((self.rank, self._progress, None), self.everyone, _NOTICE)
        self._wait(lambda: len(self._departed) == len(self.everyone), _Wait((), None, 0, "exit"))
        if any(self._arrived.values()) or self._world.iprobe(MPI.ANY_SOURCE, _DATA):
            self._abort("it was sent a tensor that it never received")
        MPI.Request.Waitall(self._sending)

    def _end_with_exception(self, *exception: Any) -> None:
        self._report(*exception)
        if os.getpid() == self._process and not MPI.Is_finalized():
            self._abort(f"it raised {exception[0].__name__}")

    def _abort(self, reason: str) -> NoReturn:
        try:
            sys.stdout.flush()
            print(f"newir: rank {self.rank} ends the job, since {reason}", file=sys.stderr, flush=True)
        finally:
            MPI.COMM_WORLD.Abort(1)
