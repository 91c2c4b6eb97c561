"""Host primitives that print and assert.

Each hands a `turn` on, which the program stores. So the passes cannot merge, fold, drop or reorder them.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import inf
from threading import local

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


class _PrintCounts(local):
    """How many prints this thread has `reached` and `shown`, and had reached when its innermost run began."""

    reached: float = 0
    shown: float = 0
    at_start: float = 0


PRINTS = _PrintCounts()


@contextmanager
def repeating_from(start: float) -> Iterator[None]:
    """For work that is done again, which must not show a second time what it has printed since `start`."""
    end, PRINTS.reached = PRINTS.reached, start
    try:
        yield
    finally:
        PRINTS.reached = max(PRINTS.reached, end)


def silently() -> AbstractContextManager[None]:
    """For work that only repeats or inspects a run, and so prints nothing."""
    return repeating_from(-inf)


def _next_turn(turn: TensorType, condition: TensorType) -> TensorType:
    enforce(turn.dtype is int64 and not turn.ndim, DTypeError, "a turn is a 0-d int64, not {}", turn)
    enforce(condition.dtype is bool_ and not condition.ndim, DTypeError, "a condition is one bool, not {}", condition)
    return turn


def _described(x: Array, lod: Sequence[Array], name: str, message: str, details: Sequence[str], summarize: int) -> str:
    numbers = x.ravel()[: None if summarize == -1 else max(summarize, 0)].tolist()
    facts = {
        "lod": [offsets.tolist() for offsets in lod if offsets.size],
        "shape": list(x.shape),
        "layout": "NCHW",
        "dtype": x.dtype.name,
    }
    lines = [f"Variable: {name}"] * bool(name) + [f"  - message: {message}"] * bool(message)
    lines += [f"  - {detail}: {facts[detail]}" for detail in details]
    data = " ".join(format(number, "d" if isinstance(number, int) else "g") for number in numbers)
    return "\n".join([*lines, f"  - data: [{data}]"])


@primitive(Kind.HOST)
def print_tensor(
    turn: TensorType,
    condition: TensorType,
    x: TensorType,
    *lod: TensorType,
    name: str,
    message: str,
    details: tuple[str, ...],
    summarize: int,
) -> TensorType:
    """The turn. If the condition holds, it describes x on the standard output."""
    return _next_turn(turn, condition)


@print_tensor.define_reference
def _print_tensor(
    turn: Array,
    condition: Array,
    x: Array,
    *lod: Array,
    name: str,
    message: str,
    details: Sequence[str],
    summarize: int,
) -> Array:
    PRINTS.reached += 1
    if PRINTS.reached > PRINTS.shown:
        PRINTS.shown = PRINTS.reached
        if condition:  # in one write, so that threads do not mix their lines
            print(_described(x, lod, name, message, details, summarize) + "\n", end="", flush=True)
    return turn


@primitive(Kind.HOST)
def assertion(
    turn: TensorType, condition: TensorType, *data: TensorType, names: tuple[str, ...], message: str, summarize: int
) -> TensorType:
    """The turn, or an error that describes the data if the condition does not hold."""
    enforce(len(names) == len(data), ArgumentError, "it has {} names for {} tensors", len(names), len(data))
    return _next_turn(turn, condition)


@assertion.define_reference
def _assertion(
    turn: Array, condition: Array, *data: Array, names: Sequence[str], message: str, summarize: int
) -> Array:
    if not condition:
        shown = (
            _described(x, (), name, "", ("shape", "dtype"), summarize) for name, x in zip(names, data, strict=True)
        )
        raise ArgumentError("\n".join([message, *shown]))
    return turn
