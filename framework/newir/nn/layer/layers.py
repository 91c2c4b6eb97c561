"""`Layer`, the base of every network and of its parts."""

import re
from collections.abc import Callable, Sequence
from textwrap import indent
from typing import Any, Self

import numpy as np

from newir._names import unique_name
from newir.device.places import device_for
from newir.nn.layer.casting import Casting
from newir.nn.layer.hooks import Hook, HookRemoveHelper, Hooks, call_with_hooks
from newir.nn.layer.state import Stateful
from newir.nn.parameter import Attr, new_parameter
from newir_core.dispatch.placement import OnDevice
from newir_core.dispatch.state import effect, watch
from newir_core.dispatch.tensor import Tensor, beside
from newir_core.dispatch.tracer import current_trace
from newir_core.ir import as_dtype
from newir_core.ir.origin import SCOPE_METHODS
from newir_core.utils.errors import ArgumentError, UnsupportedError, enforce

__all__ = ["Layer", "Module"]

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


class Layer(Stateful, Casting):
    """Parameters, buffers and sublayers, held as attributes, and a `forward` that calling the layer runs."""

    _training = True

    def __init__(self, name_scope: str | None = None, dtype: object = "float32") -> None:
        super().__init__()
        vars(self).update(
            _full_name=unique_name(name_scope or _WORD_BREAK.sub("_", type(self).__name__).lower()),
            _dtype=dtype,
            _forward_pre_hooks=Hooks(),
            _forward_post_hooks=Hooks(),
            _state_dict_hooks=Hooks(),
        )

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        watch(self, "_revision")
        with beside(*inputs):  # the states and masks that it makes go where its input is
            if self._forward_pre_hooks or self._forward_post_hooks:
                return call_with_hooks(self, inputs, kwargs)
            return self.forward(*inputs, **kwargs)

    def _forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """What the layer computes. Subclasses define it."""
        raise UnsupportedError(f"{type(self).__name__} cannot be called, since it defines no forward()")

    forward: Callable[..., Any] = _forward  # a subclass may choose any signature

    def full_name(self) -> str:
        """A name such as linear_0, with which the names of its parameters begin."""
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Attr = None,
        dtype: object = None,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
        device: object = None,
    ) -> Any:
        """A new parameter, or None if `attr` is False. Assign it to an attribute to make it part of the layer."""
        with OnDevice(device_for(device)):
            return new_parameter(self._full_name, shape, attr, dtype, is_bias, default_initializer)

    def create_tensor(self, name: str | None = None, persistable: bool | None = None, dtype: object = None) -> Tensor:
        """An empty tensor that is named after this layer."""
        tensor = Tensor(np.empty(0, as_dtype(dtype or self._dtype).dtype))
        tensor.name = f"{self._full_name}.{name}" if name else unique_name(f"{self._full_name}._generated_var")
        tensor.persistable = bool(persistable)
        return tensor

    create_variable = create_tensor

    @property
    def training(self) -> bool:
        """Whether the layer is in training mode. A compiled function that reads this follows its changes."""
        watch(self, "_training")
        return self._training

    @training.setter
    def training(self, mode: bool) -> None:
        watch(self, "_training")  # what counts is the mode in which a compiled function is entered
        vars(self)["_training"] = mode
        if (trace := current_trace()) is not None and not trace.gives_values:
            effect(lambda: vars(self).update(_training=mode))

    def train(self, mode: bool = True) -> Self:
        """Put this layer and its descendants in training mode, which dropout and the batch norms heed."""
        enforce(isinstance(mode, bool), ArgumentError, "the mode is True or False, not {!r}", mode)
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def eval(self) -> Self:
        """Put this layer and its descendants in inference mode. Gradients are still recorded."""
        return Layer.train(self, False)

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Set the trainable parameters' gradients to zero, or else drop them."""
        for parameter in self.parameters():
            if parameter.trainable:
                parameter.clear_grad(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """`clear_gradients`, as PyTorch spells it."""
        self.clear_gradients(not set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze all parameters, or thaw them."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """Call `hook(layer, inputs)` before `forward`. It may return new inputs."""
        return HookRemoveHelper(self, self._forward_pre_hooks, Hook(hook, with_kwargs), prepend)

    def register_forward_post_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> HookRemoveHelper:
        """Call `hook(layer, inputs, outputs)` after `forward`. It may return new outputs."""
        return HookRemoveHelper(self, self._forward_post_hooks, Hook(hook, with_kwargs, always_call), prepend)

    register_forward_hook = register_forward_post_hook

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> HookRemoveHelper:
        """Call `hook(state)` when this layer has added to a state dict. It may return another."""
        return HookRemoveHelper(self, self._state_dict_hooks, Hook(hook))

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        settings = self.extra_repr()
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        if "\n" in settings:
            settings, lines = "", [settings, *lines]
        body = "\n" + indent("\n".join(lines), "  ") + "\n" if lines else ""
        return f"{type(self).__name__}({settings}{body})"


Module = Layer
SCOPE_METHODS[Layer.__call__.__code__] = Layer.full_name
