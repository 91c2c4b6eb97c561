"""Where an op came from. Rewrites hand it on, so a kernel can be traced back to a line or a legacy op."""

import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple, TypeAlias

from newir_core.utils.errors import DTypeError, enforce

OUR_PACKAGES = frozenset({"newir", "newir_core", "newir_cinn"})
# Methods whose calls are scopes, each with what names one after its `self`. They are read off the stack.
SCOPE_METHODS: dict[CodeType, Callable[[Any], str]] = {}

# The path that the innermost `name_scope` began, and how many scope methods were running then.
_named: ContextVar[tuple[tuple[str, ...], int]] = ContextVar("newir_name_scope", default=((), 0))


class PythonOrigin(NamedTuple):
    """`scope` names the layers and name scopes around it, outermost first. `callers` are the lines that led to it."""

    file: str
    line: int
    scope: tuple[str, ...] = ()
    callers: tuple[tuple[str, int], ...] = ()

    @property
    def kind(self) -> Literal["python"]:
        return "python"

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f"{self.file}, line {self.line}" + (f": {source}" if source else "")


class LegacyOrigin(NamedTuple):
    type: str
    position: int

    @property
    def kind(self) -> Literal["legacy"]:
        return "legacy"

    def __str__(self) -> str:
        return f"op {self.position} of the Paddle program ({self.type})"


class TextOrigin(NamedTuple):
    line: int
    column: int

    @property
    def kind(self) -> Literal["text"]:
        return "text"

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column} of the IR text"


Origin: TypeAlias = PythonOrigin | LegacyOrigin | TextOrigin


def _read_stack() -> tuple[list[tuple[str, int]], list[str]]:
    """The user's lines, innermost first, and the running scope methods, outermost first. It ends at a module."""
    lines, scopes = [], []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        code = frame.f_code
        if frame.f_globals.get("__name__", "").partition(".")[0] not in OUR_PACKAGES or frame.f_back is None:
            lines.append((code.co_filename, frame.f_lineno))
            if code.co_name == "<module>":
                break
        elif code.co_name == "__call__" and code in SCOPE_METHODS:
            scopes.append(SCOPE_METHODS[code](frame.f_locals["self"]))
        frame = frame.f_back
    return lines, scopes[::-1]


def caller_origin() -> PythonOrigin:
    """The innermost line of Python that is not newir's own."""
    (innermost, *callers), scopes = _read_stack()
    path, depth = _named.get()
    return PythonOrigin(*innermost, (*path, *scopes[depth:]), tuple(callers))


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Ops that are built inside the block belong together under this name, and are drawn as one box."""
    enforce(
        prefix is None or isinstance(prefix, str), DTypeError, "a name scope's prefix is a string, not {!r}", prefix
    )
    (path, depth), scopes = _named.get(), _read_stack()[1]
    token = _named.set(((*path, *scopes[depth:], *([prefix] if prefix else [])), len(scopes)))
    try:
        yield
    finally:
        _named.reset(token)
