"""The numbered names that layers and parameters get."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from newir import _names

__all__ = ["generate", "guard", "switch"]


def generate(key: str) -> str:
    """key_0, then key_1, and so on."""
    return _names.unique_name(key)


def switch(new_generator: Callable[[str], str] | str | None = None) -> Callable[[str], str]:
    """Count from 0 again, after a prefix if given one, or go back to a generator. It returns the one before."""
    old = _names.generator
    _names.generator = new_generator if callable(new_generator) else _names.NameGenerator(new_generator or "")
    return old


@contextmanager
def guard(new_generator: Callable[[str], str] | str | None = None) -> Iterator[None]:
    """`switch` for the length of a block."""
    old = switch(new_generator)
    try:
        yield
    finally:
        switch(old)
