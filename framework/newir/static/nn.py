"""Branches and loops for static programs and `to_static`."""

from newir.static.control_flow import case, cond, switch_case, while_loop

__all__ = ["case", "cond", "switch_case", "while_loop"]
