"""The state of a nest: its loops in their order, and how their indices add up to the axes' coordinates."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from newir_core.ir import Dim, Expr


@dataclass(frozen=True)
class Loop:
    """Each of its steps moves `stride` along its axis. It `sums` if that axis is summed over."""

    index: Expr
    extent: Dim
    axis: str
    sums: bool
    stride: int = 1
    kind: Literal["serial", "parallel", "unrolled", "vector"] = "serial"

    @property
    def name(self) -> str:
        return str(self.index.name)

    @property
    def is_written_out(self) -> bool:
        return self.kind in ("unrolled", "vector")


class Order(NamedTuple):
    """A split that may overshoot leaves a margin: a sum of indices and sizes that must not become negative."""

    loops: tuple[Loop, ...]
    margins: tuple[Dim, ...] = ()
