"""The warning that `jit` shows as its own. Gradients, which lie beneath it, give it too."""

import warnings

from newir_core.ir.origin import caller_origin


class TraceWarning(UserWarning):
    """A compiled function may not do what the eager one does."""


def warn(message: str, place: tuple[str, int] | None = None) -> None:
    warnings.warn_explicit(message, TraceWarning, *(place or caller_origin()[:2]))
