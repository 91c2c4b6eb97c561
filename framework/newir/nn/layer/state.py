"""Loading a state dict into a layer's tensors."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from newir.autograd import no_grad
from newir_core.dispatch.tensor import Tensor
from newir_core.ir.types import bfloat16
from newir_core.utils.errors import DTypeError, Error


class StateDictError(Error, RuntimeError):
    """A state dict does not fit the layer that it is loaded into."""


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _as_array(value: Any, key: str, target: Tensor) -> np.ndarray:
    array = np.asarray(value)
    if target.dtype is bfloat16 and array.dtype == np.uint16:  # how Paddle's files hold it
        array = array.view(bfloat16.dtype)
    if array.dtype != target.dtype.dtype:
        raise DTypeError(f"{key} is {target.dtype.name} in the layer but {array.dtype} in the state dict; cast one")
    return array


def match(own: Mapping[str, Tensor], state: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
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


def load(own: Mapping[str, Tensor], state: Mapping[str, Any]) -> IncompatibleKeys:
    """Copy what fits, and warn of the rest."""
    arrays, misfits = match(own, state)
    missing = [key for key in own if key not in arrays]
    for key in missing:
        warnings.warn(f"not loaded: {misfits.get(key, f'{key} is not in the state dict')}", stacklevel=3)
    write(own, arrays)
    return IncompatibleKeys(missing, [key for key in state if key not in arrays])


def write(own: Mapping[str, Tensor], arrays: Mapping[str, np.ndarray]) -> None:
    copies = {key: array.copy() for key, array in arrays.items()}  # they may be views of the targets, under other keys
    with no_grad():
        for key, array in copies.items():
            own[key].set_value(array)
