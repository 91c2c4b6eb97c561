from collections.abc import Callable, Mapping
from typing import Any

class Function:
    __name__: str
    __wrapped__: Callable[..., Any]
    __qualname__: str
    is_method: bool
    own_aliases: Mapping[str, str]
    def __init__(
        self, function: Callable[..., Any], names: tuple[str, ...], positional: int, aliases: Mapping[str, str]
    ) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __get__(self, instance: object, owner: object = None) -> Callable[..., Any]: ...
