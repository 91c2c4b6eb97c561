"""`Layer`, the base of every network and of its parts."""

import re
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from textwrap import indent
from typing import Any, Self

import numpy as np

from newir.autograd import no_grad
from newir.device import check_device
from newir.nn.layer import state
from newir.nn.layer.hooks import Hook, HookRemoveHelper, Hooks, call_with_hooks
from newir.nn.layer.members import Members
from newir.nn.parameter import Attr, new_parameter, unique_name
from newir_core.dispatch.state import eagerly, effect, watch
from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.dispatch.tracer import current_trace
from newir_core.ir import DType, as_dtype
from newir_core.utils.errors import ArgumentError, UnsupportedError, enforce

__all__ = ["Layer", "Module"]

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")

Excluded = type | Sequence[type] | None


class Layer(Members):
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
        check_device(device)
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

    def _collect(self, found: Any, prefix: str, deep: bool, use_hook: bool, keep_vars: bool, everything: bool) -> Any:
        found = OrderedDict() if found is None else found
        transient = () if everything else self._non_persistable_buffer_names_set
        buffers = [(name, buffer) for name, buffer in self._buffers.items() if name not in transient]
        for name, tensor in (*self._parameters.items(), *buffers):
            if tensor is not None:
                found[prefix + name] = tensor if keep_vars else tensor.detach()
        for name, layer in self._sub_layers.items():
            if deep and layer is not None:
                found = layer._collect(found, f"{prefix}{name}.", deep, use_hook, keep_vars, everything)
        for hook in self._state_dict_hooks.values() if use_hook else ():
            found = found if (result := hook.function(found)) is None else result
        return found

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
        *,
        prefix: str = "",
    ) -> dict[str, Tensor]:
        """The parameters and the persistable buffers, by dotted path. They are the layer's own, not copies."""
        return self._collect(
            destination, prefix + structured_name_prefix, include_sublayers, use_hook, keep_vars, False
        )

    def to_static_state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """`state_dict`, with all the buffers."""
        return self._collect(destination, structured_name_prefix, include_sublayers, use_hook, keep_vars, True)

    def set_state_dict(self, state_dict: Mapping[str, Any], use_structured_name: bool = True) -> state.IncompatibleKeys:
        """Copy tensors or arrays in, by path or else by the tensors' names. It returns the keys missed and unused."""
        own = self._collect(None, "", True, False, True, False)
        return state.load(own if use_structured_name else {tensor.name: tensor for tensor in own.values()}, state_dict)

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> state.IncompatibleKeys:
        """`set_state_dict` as in PyTorch: it refuses a wrong shape, and with `strict` a missing or an unknown key."""
        enforce(not assign, UnsupportedError, "assign=True is not supported; the values are always copied")
        own = self._collect(None, "", True, False, True, False)
        arrays, misfits = state.match(own, state_dict)
        missing, unknown = [key for key in own if key not in state_dict], [key for key in state_dict if key not in own]
        enforce(not misfits, state.StateDictError, "{}", "; ".join(misfits.values()))
        fits = not (strict and (missing or unknown))
        enforce(fits, state.StateDictError, "the state dict lacks {} and has the unknown keys {}", missing, unknown)
        state.write(own, arrays)
        return state.IncompatibleKeys(missing, unknown)

    def _cast(self, dtype: object, kinds: str, excluded: Excluded = None) -> Self:
        """Tensors are changed in place, so that optimizers and tied weights still hold the right ones."""
        target = as_dtype(dtype)
        spared = (excluded,) if isinstance(excluded, type) else tuple(excluded or ())
        with eagerly(), no_grad():
            for layer in self.sublayers(include_self=True):
                if isinstance(layer, spared):
                    continue
                layer._dtype = target
                for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                    if tensor is not None and tensor.dtype.kind in kinds and tensor.dtype is not target:
                        _cast_in_place(tensor, target)
        return self

    def astype(self, dtype: object = None) -> Self:
        """Cast all parameters and buffers, in place."""
        return self._cast(dtype, "biufc")

    def to(
        self,
        device: object = None,
        dtype: object = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Self:
        """Move the layer to a device, and cast its floating-point tensors in place. Copies on the CPU always block."""
        check_device(device)
        return self if dtype is None else self._cast(dtype, "fc")

    def cpu(self) -> Self:
        """`to("cpu")`."""
        return self.to("cpu")

    def cuda(self, device: int | None = None) -> Self:
        """`to("gpu")`."""
        return self.to("gpu" if device is None else f"gpu:{device}")

    def half(self) -> Self:
        """Cast the floating-point tensors to float16."""
        return self._cast("float16", "f")

    def double(self) -> Self:
        """Cast the floating-point tensors to float64."""
        return self._cast("float64", "f")

    def float(self, excluded_layers: Excluded = None) -> Self:
        """Cast the floating-point tensors to float32, but for those in layers of the excluded classes."""
        return self._cast("float32", "f", excluded_layers)

    def float16(self, excluded_layers: Excluded = None) -> Self:
        """Cast the floating-point tensors to float16, but for those in layers of the excluded classes."""
        return self._cast("float16", "f", excluded_layers)

    def bfloat16(self, excluded_layers: Excluded = None) -> Self:
        """Cast the floating-point tensors to bfloat16, but for those in layers of the excluded classes."""
        return self._cast("bfloat16", "f", excluded_layers)

    def type(self, dst_type: object) -> Self:
        """`astype`, as PyTorch spells it."""
        return self.astype(dst_type)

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


def _cast_in_place(tensor: Tensor | Parameter, dtype: DType) -> None:
    grad = tensor.grad
    tensor.cast_(dtype)
    if grad is not None:
        tensor.grad = grad.astype(dtype)


Module = Layer
