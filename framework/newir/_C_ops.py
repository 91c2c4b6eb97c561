"""Every op that has both modes. A call computes in eager mode, and appends to the current program in static mode."""

from newir import _ir_ops
from newir_core.dispatch.op import OPS, Op
from newir_core.utils.errors import ModeError


class _StaticOnlyError(ModeError, AttributeError):
    pass


def __getattr__(name: str) -> Op:
    if name in OPS and OPS[name].has_eager:
        return OPS[name]
    if not name.startswith("_") and name in dir(_ir_ops):
        raise _StaticOnlyError(f"{name} exists only in static mode; call newir._ir_ops.{name} after enable_static()")
    raise AttributeError(f"there is no op named {name!r}")


def __dir__() -> list[str]:
    return [name for name, record in OPS.items() if record.has_eager]
