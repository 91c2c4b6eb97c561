"""State dicts: gathering a layer's tensors into one, and loading one into them."""

import warnings
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from newir.autograd import no_grad
from newir.nn.layer.members import Members
from newir.tensor.conversion import elements
from newir_core.dispatch.tensor import Tensor
from newir_core.ir.types import bfloat16
from newir_core.runtime.copying import copied
from newir_core.utils.errors import DTypeError, Error, UnsupportedError, enforce


class StateDictError(Error, RuntimeError):
    """A state dict does not fit the layer that it is loaded into."""


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _as_array(value: Any, key: str, target: Tensor) -> np.ndarray:
    array = elements(value) if isinstance(value, Tensor) else np.asarray(value)
    if target.dtype is bfloat16 and array.dtype == np.uint16:  # how Paddle's files hold it
        array = array.view(bfloat16.dtype)
    if array.dtype != target.dtype.dtype:
        raise DTypeError(f"{key} is {target.dtype.name} in the layer but {array.dtype} in the state dict; cast one")
    return array


def _match(own: Mapping[str, Tensor], state: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays that fit, and why others under a known key do not. It changes nothing, so no load stops halfway."""
    arrays, misfits = {}, {}
    for key, target in own.items():
        if key in state:
            shape = list(np.shape(state[key]))
            if shape == list(target.shape):
                arrays[key] = _as_array(state[key], key, target)
            else:
                misfits[key] = f"{key} has shape {list(target.shape)} in the layer but {shape} in the state dict"
    return arrays, misfits


def _load(own: Mapping[str, Tensor], state: Mapping[str, Any]) -> IncompatibleKeys:
    """Copy what fits, and warn of the rest."""
    arrays, misfits = _match(own, state)
    missing = [key for key in own if key not in arrays]
    for key in missing:
        warnings.warn(f"not loaded: {misfits.get(key, f'{key} is not in the state dict')}", stacklevel=3)
    _write(own, arrays)
    return IncompatibleKeys(missing, [key for key in state if key not in arrays])


def _write(own: Mapping[str, Tensor], arrays: Mapping[str, np.ndarray]) -> None:
    copies = {key: copied(array) for key, array in arrays.items()}  # they may be views of the targets, under other keys
    with no_grad():
        for key, array in copies.items():
            own[key].set_value(array)


class Stateful(Members):
    """The part of `Layer` that saves and loads it."""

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

    def set_state_dict(self, state_dict: Mapping[str, Any], use_structured_name: bool = True) -> IncompatibleKeys:
        """Copy tensors or arrays in, by path or else by the tensors' names. It returns the keys missed and unused."""
        own = self._collect(None, "", True, False, True, False)
        return _load(own if use_structured_name else {tensor.name: tensor for tensor in own.values()}, state_dict)

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """`set_state_dict` as in PyTorch: it refuses a wrong shape, and with `strict` a missing or an unknown key."""
        enforce(not assign, UnsupportedError, "assign=True is not supported; the values are always copied")
        own = self._collect(None, "", True, False, True, False)
        arrays, misfits = _match(own, state_dict)
        missing, unknown = [key for key in own if key not in state_dict], [key for key in state_dict if key not in own]
        enforce(not misfits, StateDictError, "{}", "; ".join(misfits.values()))
        fits = not (strict and (missing or unknown))
        enforce(fits, StateDictError, "the state dict lacks {} and has the unknown keys {}", missing, unknown)
        _write(own, arrays)
        return IncompatibleKeys(missing, unknown)
