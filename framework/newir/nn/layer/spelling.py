"""Paddle's layers take some keywords under PyTorch's names too."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from newir_core.utils.errors import DTypeError, enforce

Method = TypeVar("Method", bound=Callable[..., Any])


def spelled(keyword: str, *others: str) -> Callable[[Method], Method]:
    """Let a method take `keyword` under other names."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            for other in kwargs.keys() & others:
                enforce(keyword not in kwargs, DTypeError, "give either {} or {}, not both", keyword, other)
                kwargs[keyword] = kwargs.pop(other)
            return method(*args, **kwargs)

        return cast(Method, call)

    return decorate
