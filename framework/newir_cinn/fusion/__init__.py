"""Gathers primitives into groups. Each group becomes one kernel."""

from newir_cinn.fusion.groups import GROUP, fuse

__all__ = ["GROUP", "fuse"]
