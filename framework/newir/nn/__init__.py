"""Neural networks."""

from newir.nn import functional

__all__ = ["functional"]
