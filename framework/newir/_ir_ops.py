"""Every op, also those that exist only in static mode."""

from newir.ops.io import data, fetch, sequence_offsets
from newir_core.dispatch.op import OPS, Op

__all__ = ["data", "fetch", "sequence_offsets"]


def __getattr__(name: str) -> Op:
    if name not in OPS:
        raise AttributeError(f"there is no op named {name!r}")
    return OPS[name]


def __dir__() -> list[str]:
    return [*OPS, *__all__]
