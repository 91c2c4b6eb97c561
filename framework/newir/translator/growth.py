"""Passes that add ops to a legacy program keep them in proportion to it, and with them the time that loading takes."""

from collections.abc import Sequence

from newir.formats.legacy import OpDesc, names_in, walk
from newir_core.utils.errors import UnsupportedError, enforce
from newir_core.utils.limits import MAX_UNROLLED

_OPS_PER_OPERAND = 16


class Growth:
    """Counts the ops that are added for one `purpose`."""

    def __init__(self, ops: Sequence[OpDesc], purpose: str) -> None:
        size = sum(len(names_in(op.inputs)) + len(names_in(op.outputs)) for op in walk(ops))
        self._purpose, self._count, self._limit = purpose, 0, max(MAX_UNROLLED, _OPS_PER_OPERAND * size)

    def add(self, count: int) -> None:
        self._count += count
        message = "{} takes more than {:,} ops, the limit for a program of its size"
        enforce(self._count <= self._limit, UnsupportedError, message, self._purpose, self._limit)
