"""PyTorch's ways to write a call, where Paddle takes them too and `public` does not reach."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def with_aliases(**aliases: str) -> Callable[[F], F]:
    """Let a method take other names for its keywords."""

    def decorate(function: F) -> F:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            for alias in kwargs and [key for key in kwargs if key in aliases and aliases[key] not in kwargs]:
                kwargs[aliases[alias]] = kwargs.pop(alias)
            return function(*args, **kwargs)

        return cast(F, call)

    return decorate


def with_other_order(start: int, is_other: Callable[[Any], bool], *names: str) -> Callable[[F], F]:
    """If the argument at position `start` passes the test, it and those after it stand for `names`."""

    def decorate(function: F) -> F:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if start < len(args) <= start + len(names) and is_other(args[start]):
                return function(*args[:start], **dict(zip(names, args[start:], strict=False)), **kwargs)
            return function(*args, **kwargs)

        return cast(F, call)

    return decorate


def alias_of(name: str) -> property:
    """Another name for an attribute."""
    return property(lambda owner: getattr(owner, name), lambda owner, value: setattr(owner, name, value))
