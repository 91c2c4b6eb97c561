"""Where an op came from. Rewrites hand it on, so a kernel can be traced back to a line or a legacy op."""

import linecache
import sys
from typing import NamedTuple, TypeAlias

OUR_PACKAGES = frozenset({"newir", "newir_core", "newir_cinn"})


class PythonOrigin(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f"{self.file}, line {self.line}" + (f": {source}" if source else "")


class LegacyOrigin(NamedTuple):
    type: str
    position: int

    def __str__(self) -> str:
        return f"op {self.position} of the Paddle program ({self.type})"


class TextOrigin(NamedTuple):
    line: int
    column: int

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column} of the IR text"


Origin: TypeAlias = PythonOrigin | LegacyOrigin | TextOrigin


def caller_origin() -> PythonOrigin:
    """The innermost line of Python that is not newir's own."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in OUR_PACKAGES:
        frame = frame.f_back
    return PythonOrigin(frame.f_code.co_filename, frame.f_lineno)
