"""Paddle's dtypes that hold no numbers. Code compares with them, but no tensor has one, and asking for one raises."""

from enum import StrEnum, auto


class _Numberless(StrEnum):
    pstring = auto()
    raw = auto()

    def __repr__(self) -> str:
        return f"newir.{self.name}"


pstring, raw = _Numberless.pstring, _Numberless.raw
