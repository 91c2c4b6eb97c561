"""Moves arrays and objects between ranks. It is the only module that knows MPI, and importing it starts MPI.

MPI waits for ever for a rank that has left. So a collective begins with a handshake that does not block, and a rank
that exits says goodbye to all, with the number of handshakes that it has made.
"""

import atexit
import os
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from mpi4py import MPI

from newir.distributed.job import DistributedError
from newir_cinn.prim import Array
from newir_core.ir.types import bfloat16, float16
from newir_core.utils.errors import enforce

Ranks: TypeAlias = tuple[int, ...]

_DATA, _GOODBYE = 0, 1
_SPIN_SECONDS, _NAP_SECONDS = 0.002, 0.0001
_COMBINES = {"sum": MPI.SUM, "avg": MPI.SUM, "prod": MPI.PROD, "max": MPI.MAX, "min": MPI.MIN}
# MPI has no arithmetic on these.
_WIDER: dict[Any, Any] = {float16.dtype: np.float32, bfloat16.dtype: np.float32, np.dtype(bool): np.int32}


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
        self._handshakes: Counter[Ranks] = Counter()
        self._departed: dict[int, Counter[Ranks]] = {}
        self._sending: list[MPI.Request] = []
        self._process, self._is_stuck = os.getpid(), False
        self._report, sys.excepthook = sys.excepthook, self._end_with_exception
        atexit.register(self._leave)

    def on_this_machine(self, item: Any) -> list[Any]:
        return self._machine.allgather(item)

    def add_group(self, ranks: Ranks) -> None:
        self._meet(self.everyone, f"new_group({list(ranks)})")
        if ranks not in self._groups:
            self._groups[ranks] = self._world.Split(0 if self.rank in ranks else MPI.UNDEFINED, self.rank)

    def primitives(self) -> dict[str, Callable[..., Sequence[Array]]]:
        collectives = self.all_reduce, self.broadcast_from, self.all_gather, self.all_to_all, self.reduce_scatter
        return {method.__name__: method for method in (*collectives, self.transfer)}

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
        group.Alltoall(MPI.IN_PLACE, _bytes_of(rows))
        return [rows]

    def reduce_scatter(self, ranks: Ranks, x: Array, combine: str) -> list[Array]:
        group = self._meet(ranks, f"reduce_scatter ({combine}) of {_described(x)}")
        addends = _addends([x], combine, len(ranks))
        row = np.empty((1, *x.shape[1:]), addends.dtype)
        group.Reduce_scatter_block(addends, row, _COMBINES[combine])
        return [row]

    def transfer(self, ranks: Ranks, x: Array) -> list[Array]:
        source, destination = ranks
        if self.rank == source:
            self._sending = [request for request in self._sending if not request.Test()]
            self._sending.append(self._world.isend((_described(x), x.tobytes()), destination, _DATA))
            return [x]
        # A rank's messages keep their order, so once its goodbye is here, all that it has sent is too.
        self._wait(lambda: self._world.iprobe(source, _DATA), lambda rank: rank == source, "recv")
        sent, data = self._world.recv(None, source, _DATA)
        enforce(sent == _described(x), DistributedError, "rank {} sent a {}, not a {}", source, sent, _described(x))
        return [np.frombuffer(data, x.dtype).reshape(x.shape)]

    def all_gather_objects(self, ranks: Ranks, item: Any) -> list[Any]:
        return self._meet(ranks, "all_gather_object").allgather(item)

    def broadcast_object(self, ranks: Ranks, item: Any, source: int) -> Any:
        return self._meet(ranks, f"broadcast of an object from {source}").bcast(item, ranks.index(source))

    def _meet(self, ranks: Ranks, call: str) -> Any:
        """The group's communicator, once all its ranks have come with the same call."""
        is_member = ranks in self._groups and self.rank in ranks
        enforce(is_member, DistributedError, "rank {} is in no group of the ranks {}", self.rank, list(ranks))
        group, checksum = self._groups[ranks], zlib.crc32(call.encode())
        self._handshakes[ranks] += 1
        extremes = np.array([checksum, -checksum])
        handshake = group.Iallreduce(MPI.IN_PLACE, extremes, MPI.MAX)
        self._wait(handshake.Test, lambda x: x in ranks and self._departed[x][ranks] < self._handshakes[ranks], call)
        if extremes[0] != -extremes[1]:
            calls = (f"\n  rank {rank}: {own:.200}" for rank, own in zip(ranks, group.allgather(call), strict=True))
            raise DistributedError(f"the ranks make different calls:{''.join(calls)}")
        return group

    def _wait(self, is_done: Callable[[], object], is_awaited: Callable[[int], bool], call: str) -> None:
        """`is_awaited` says whether a rank that has left was still needed."""
        self._is_stuck, start = True, time.monotonic()
        while True:
            gone = next(filter(is_awaited, self._departed), None)
            if is_done():
                self._is_stuck = False
                return
            enforce(
                gone is None, DistributedError, "rank {} has exited, while {} waits in {:.200}", gone, self.rank, call
            )
            self._hear_goodbyes()
            if (waited := time.monotonic() - start) > _SPIN_SECONDS:
                time.sleep(_NAP_SECONDS if waited < 1 else 50 * _NAP_SECONDS)

    def _hear_goodbyes(self) -> None:
        while self._world.iprobe(MPI.ANY_SOURCE, _GOODBYE):
            rank, self._departed[rank] = self._world.recv(None, MPI.ANY_SOURCE, _GOODBYE)

    def _leave(self) -> None:
        if os.getpid() != self._process or MPI.Is_finalized():
            return
        if self._is_stuck:
            self._abort("it gave up waiting for another rank")
        self._sending += [self._world.isend((self.rank, self._handshakes), rank, _GOODBYE) for rank in self.everyone]
        self._wait(lambda: len(self._departed) == len(self.everyone), lambda rank: False, "exit")
        if self._world.iprobe(MPI.ANY_SOURCE, _DATA):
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
