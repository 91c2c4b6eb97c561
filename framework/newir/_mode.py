"""Which mode the caller is in."""

from newir_core.dispatch.tracer import current_tracer


def in_dynamic_mode() -> bool:
    """Whether ops compute at once."""
    return current_tracer() is not None


def in_new_ir_mode() -> bool:
    """Whether ops append to a program. Every static program is in the new IR."""
    return current_tracer() is None


def in_dynamic_or_new_ir_mode() -> bool:
    """Always true: legacy programs are read and translated, but there is no mode that builds them."""
    return in_dynamic_mode() or in_new_ir_mode()
