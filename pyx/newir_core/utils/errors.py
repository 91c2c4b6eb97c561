"""Every error that newir raises on purpose. Each is also the builtin that Python users expect."""


class Error(Exception):
    """The base of newir's errors. Whoever knows the op at fault, or where it came from, adds that on the way up."""

    op_name: str | None = None
    origin: object = None

    def __str__(self) -> str:
        prefix = f"{self.op_name}: " if self.op_name else ""
        suffix = f"\n  at {self.origin}" if self.origin else ""
        return prefix + super().__str__() + suffix


class ArgumentError(Error, ValueError):
    """An argument, attribute, feed or flag has a value that makes no sense."""


class ShapeError(Error, ValueError):
    """Shapes do not fit together."""


class DTypeError(Error, TypeError):
    """A value has the wrong type or element type."""


class OutOfRangeError(Error, IndexError):
    """An index points outside its tensor."""


class ModeError(Error, RuntimeError):
    """Something was asked for in a mode that lacks it."""


class GradientError(Error, RuntimeError):
    """A gradient cannot be computed, or would be wrong."""


class UnsupportedError(Error, NotImplementedError):
    """The request is valid in Paddle, but newir does not cover it."""


class DeviceError(Error, RuntimeError):
    """A GPU cannot be used, or tensors lie on different devices."""


class OutOfMemoryError(DeviceError, MemoryError):
    """A GPU, or the host, has no room for a tensor."""


class IRError(Error, ValueError):
    """A program breaks a rule of the IR."""


class ParseError(IRError):
    """IR text cannot be read."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.line, self.column = line, column

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {super().__str__()}"


class ScheduleError(Error, ValueError):
    """A step of a schedule by hand is not legal."""


class FormatError(Error, ValueError):
    """A model's file is damaged, or is not what it should be."""


class MissingFileError(Error, FileNotFoundError):
    """A model's file is not there."""


def enforce(condition: object, error: type[Error], message: str, *details: object) -> None:
    """Raise `error` unless `condition` holds. The details fill the message's `{}` only then."""
    if not condition:
        raise error(message.format(*details))
