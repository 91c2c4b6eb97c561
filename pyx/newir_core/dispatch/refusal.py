"""Errors that tracing meets and eager code would not."""

from typing import NoReturn

from newir_core.dispatch.tracer import current_trace


def refuse(error: Exception) -> NoReturn:
    """Raise the error, and note it in the trace, so that an `except` cannot build its other way into a program."""
    if trace := current_trace():
        trace.refusals.append(error)
    raise error from None
