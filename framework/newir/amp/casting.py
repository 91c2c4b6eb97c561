"""`auto_cast`: the dtype that each op's operands are given on their way in."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from newir._checks import choice
from newir.amp.lists import NORMS, UNTOUCHED, Names, lists_for
from newir.ops.elementwise import cast
from newir_core.dispatch.tracer import CASTING
from newir_core.ir import DType, as_dtype
from newir_core.ir.operand import Operand
from newir_core.ir.types import bfloat16, float16, float32
from newir_core.utils.errors import ArgumentError, enforce

_CASTABLE = (float32, float16, bfloat16)


@dataclass(frozen=True)
class Policy:
    """Ops on neither list run in `otherwise`, or if that is None, in the widest dtype among their operands."""

    half: DType
    white: Names
    black: Names
    otherwise: DType | None

    def __call__(self, name: str, operands: list[Any]) -> list[Any]:
        if name in UNTOUCHED:
            return operands
        candidates = enumerate(operands[:1] if name in NORMS else operands)
        floats = {n: x for n, x in candidates if isinstance(x, Operand) and x.dtype in _CASTABLE}
        dtype = self.half if name in self.white else float32 if name in self.black else self.otherwise
        if name not in self.white and name not in self.black:
            # Beside larger operands, a 0-d one is a setting, such as a bound or a rate. Ops take those in any dtype.
            floats = {n: x for n, x in floats.items() if x.ndim} or floats
        if dtype is None:
            if len({x.dtype for x in floats.values()}) < 2:
                return operands
            dtype = float32
        return [cast(x, dtype) if n in floats and x.dtype is not dtype else x for n, x in enumerate(operands)]


def half_dtype(dtype: object) -> DType:
    half = as_dtype(dtype.lower() if isinstance(dtype, str) else dtype)
    enforce(half in (float16, bfloat16), ArgumentError, "dtype must be float16 or bfloat16, not {}", half.name)
    return half


@contextmanager
def casting(policy: Policy | None) -> Iterator[None]:
    token = CASTING.set(policy)
    try:
        yield
    finally:
        CASTING.reset(token)


def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: object = "float16",
    use_promote: bool = True,
) -> AbstractContextManager[None]:
    """A block, or a decorator, in which products and convolutions run in `dtype`.

    At O1, ops that need the range run in float32, and the rest in their widest operand's dtype. O2 keeps fewer in
    float32, and without `use_promote` runs the rest in `dtype`. OD runs all the rest in float32, and O0 casts nothing.
    """
    level, half = choice("level", str(level).upper(), "O0", "OD", "O1", "O2"), half_dtype(dtype)
    white, black = lists_for(level, custom_white_list, custom_black_list)
    otherwise = float32 if level == "OD" else half if level == "O2" and not use_promote else None
    return casting(Policy(half, white, black, otherwise) if enable and level != "O0" else None)


def autocast(
    device_type: str | None, dtype: object = "float16", enabled: bool = True, cache_enabled: bool = True
) -> AbstractContextManager[None]:
    """`auto_cast`, as PyTorch spells it. As in Paddle it holds for all devices alike, and keeps no casts."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: object = None) -> bool:
    """Whether this code runs inside `auto_cast`, which holds for all devices alike."""
    return CASTING.get() is not None


def get_autocast_dtype(device_type: object = None) -> str:
    """The name of `auto_cast`'s dtype; outside one, the usual choice for the device."""
    if isinstance(policy := CASTING.get(), Policy):
        return policy.half.name
    return "bfloat16" if "cpu" in str(device_type) else "float16"


def get_autocast_cpu_dtype() -> str:
    """`get_autocast_dtype("cpu")`."""
    return get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> str:
    """`get_autocast_dtype("gpu")`."""
    return get_autocast_dtype("gpu")


def is_float16_supported(device: object = None) -> bool:
    """True: every device that newir runs on has float16."""
    return True


def is_bfloat16_supported(device: object = None) -> bool:
    """True: every device that newir runs on has bfloat16."""
    return True
