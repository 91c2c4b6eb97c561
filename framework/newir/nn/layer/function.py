"""The base of the layers that only hold the settings of a function."""

from collections.abc import Callable
from typing import Any, ClassVar

from newir.nn.layer.layers import Layer
from newir_core.dispatch.tensor import Tensor


class FunctionLayer(Layer):
    """`class ELU(FunctionLayer, function=elu)`. Each setting is an attribute, and is passed to the function by name.

    With `heeds_mode` the function also gets `training`.
    """

    _function: ClassVar[Callable[..., Any]]
    _heeds_mode: ClassVar[bool]

    def __init_subclass__(cls, function: Callable[..., Any] | None = None, heeds_mode: bool = False) -> None:
        super().__init_subclass__()
        if function is not None:
            cls._function, cls._heeds_mode = function, heeds_mode

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._settings = [name for name, value in settings.items() if name != "name" or value is not None]
        for name, value in settings.items():
            setattr(self, name, value)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        for name in self._settings:
            kwargs[name] = getattr(self, name)
        if self._heeds_mode:
            kwargs["training"] = self.training
        return type(self)._function(*inputs, **kwargs)

    def extra_repr(self) -> str:
        settings = {name: getattr(self, name) for name in self._settings}
        return ", ".join(f"{name}={value}" for name, value in settings.items() if not isinstance(value, Tensor))
