"""Paddle's switches for the whole process."""


def disable_signal_handler() -> None:
    """Afterwards no signal is handled by newir. That holds before too, since it installs no handler."""
