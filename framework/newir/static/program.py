"""Building static programs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from newir.ops import io
from newir_core.dispatch.trace import trace_of
from newir_core.dispatch.tracer import active_builder
from newir_core.ir import Program, Scope, Value
from newir_core.utils.errors import DTypeError, enforce

_STARTUP = Program()
INPUTS_WANT_GRADIENTS = ContextVar("newir_inputs_want_gradients", default=False)


def data(name: str, shape: Sequence[int | None], dtype: object = None, lod_level: int = 0) -> Value:
    """An input of the current program, float32 by default. A size of None or -1 may differ in each call.

    With a `lod_level`, the first size is always unknown, and results with the same rows get the feed's LoD.
    """
    value = io.data(name, [None, *shape[1:]] if lod_level else shape, "float32" if dtype is None else dtype)
    if INPUTS_WANT_GRADIENTS.get() and value.dtype.kind in "fc":
        value.stop_gradient = False
    return value


def default_main_program() -> Program:
    """The program that static ops are appended to."""
    program = active_builder().block.program
    assert program is not None
    return program


def default_startup_program() -> Program:
    """An empty program, for code that runs one. A parameter has its value from the moment it is made."""
    return _STARTUP


@contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Inside the block, this thread or task is in static mode and appends to `main_program`."""
    for program in (main_program, startup_program or _STARTUP):
        enforce(isinstance(program, Program), DTypeError, "it needs a Program, not {}", type(program).__name__)
    with Scope(trace_of(main_program).builder):
        yield
