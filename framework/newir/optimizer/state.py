"""What an optimizer remembers of each parameter, and the keys under which Paddle saves that."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from newir_core.dispatch.state import eagerly, update
from newir_core.dispatch.tensor import Tensor, adopt
from newir_core.ir import DType
from newir_core.ir.types import float32
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

MASTER_WEIGHTS = "master_weights"
_LAYER_NAME = re.compile(r"(.*?)_(\d+)(\..*)?", re.DOTALL)
_COPY_MARK = re.compile(r"_deepcopy_\d+")

Label = tuple[str, int]  # a parameter's name, and how many before it have the same


class Slot(NamedTuple):
    """One accumulator. Its shape and dtype follow the parameter's, unless they are given.

    One that `is_spread` is a single number, which Paddle's files repeat for each element of the parameter.
    """

    name: str
    start: float = 0.0
    shape: Sequence[int] | None = None
    dtype: DType | None = None
    is_spread: bool = False


def working_dtype(param: Tensor) -> DType:
    return float32 if param.dtype.itemsize < 4 else param.dtype


@dataclass(slots=True)
class Memory:
    """`master` is a float32 copy of a half-precision parameter, in which small steps are not lost."""

    param: Tensor
    slots: Sequence[Slot]
    dtype: DType
    master: Tensor | None
    accumulators: list[Tensor]

    @staticmethod
    def fresh(param: Tensor, slots: Sequence[Slot], multi_precision: bool) -> "Memory":
        dtype = working_dtype(param)
        shapes = [[1] if slot.is_spread else slot.shape or param.shape for slot in slots]
        arrays = [np.full(shape, x.start, x.dtype or dtype) for x, shape in zip(slots, shapes, strict=True)]
        with eagerly():
            master = adopt(np.array(param, dtype)) if multi_precision and dtype is not param.dtype else None
        memory = Memory(param, slots, dtype, master, [adopt(array) for array in arrays])
        for tensor in [*memory.accumulators, *([] if master is None else [master])]:
            tensor._move(param._device)
        for slot, accumulator in zip(slots, memory.accumulators, strict=True):
            accumulator.name = f"{param.name}_{slot.name}_0"  # as programs show it
        return memory

    @property
    def weight(self) -> Tensor:
        return self.param if self.master is None else self.master

    def saved(self, label: Label) -> dict[str, Tensor]:
        (name, repeat), found = label, {}
        if self.master is not None:
            name = self.master.name = f"{name}_fp32_master_{repeat}"
        for slot, tensor in zip(self.slots, self.accumulators, strict=True):
            tensor = adopt(np.full(self.param.shape, tensor.item(), tensor.dtype)) if slot.is_spread else tensor
            tensor.name = f"{name}_{slot.name}_{repeat}"
            found[tensor.name] = tensor
        return found

    def writes_for(self, saved: Mapping[str, Any], multi_precision: bool) -> list[tuple[Tensor, Tensor]]:
        """Each tensor with what it must become to match `saved`. With nothing saved, that is its start."""
        start = Memory.fresh(self.param, self.slots, multi_precision)
        writes = []
        for slot, tensor, new in zip(self.slots, self.accumulators, start.accumulators, strict=True):
            if saved:
                enforce(slot.name in saved, ArgumentError, "the state lacks {} for {}", slot.name, self.param.name)
                array = self._array(saved[slot.name], slot.name, self.param if slot.is_spread else tensor)
                if array.size:
                    new = adopt(np.array(array.flat[:1] if slot.is_spread else array, tensor.dtype).reshape(new.shape))
            writes.append((tensor, new))
        if self.master is not None and start.master is not None:
            master = self._array(saved.get(MASTER_WEIGHTS, start.master), MASTER_WEIGHTS, self.master)
            writes.append((self.master, adopt(np.array(master, self.dtype))))
        return writes

    def _array(self, value: Any, what: str, like: Tensor) -> NDArray[Any]:
        array = np.asarray(value)
        fits = list(array.shape) == like.shape or array.size == like.size == 1
        message = "{} of {} must have the shape {}, not {}; does the state belong to another model?"
        enforce(fits, ShapeError, message, what, self.param.name, like.shape, list(array.shape))
        return array.view(ml_dtypes.bfloat16) if array.dtype == np.uint16 else array


def write_all(writes: Iterable[tuple[Tensor, Tensor]]) -> None:
    with eagerly():
        for tensor, new in writes:
            update(tensor, new)


def labels_of(params: Iterable[Tensor]) -> dict[Tensor, Label]:
    seen, labels = Counter[str](), {}
    for param in params:
        labels[param] = param.name, seen[param.name]
        seen[param.name] += 1
    return labels


def sort_by_parameter(state: Mapping[str, Any], slot_names: Iterable[str], who: str) -> dict[Label, dict[str, Any]]:
    """Keys are `{parameter}_{slot}_{number}`. Paddle's number counts the optimizers that a process has made."""
    slots = "|".join(map(re.escape, slot_names))
    key_form = re.compile(rf"(.+?)(?:_fp32_master_\d+)?_({slots})_(\d+)", re.DOTALL)
    entries = []
    for key, value in state.items():
        if match := key_form.fullmatch(key):
            entries.append((int(match[3]), match[1], match[2], value))
        elif key == MASTER_WEIGHTS:
            entries += [(0, name, MASTER_WEIGHTS, master) for name, master in value.items()]
        elif not re.fullmatch(r"learning_rate_\d+|LR_Scheduler|StructuredToParameterName@@", key):
            raise ArgumentError(f"{who} has no use for {key!r}; was the state saved from this kind of optimizer?")
    seen = Counter[tuple[str, str]]()
    found: dict[Label, dict[str, Any]] = {}
    for _, name, slot, value in sorted(entries, key=lambda entry: entry[0]):
        found.setdefault((name, seen[name, slot]), {})[slot] = value
        seen[name, slot] += 1
    return found


def _counted_from_zero(labels: Iterable[Label]) -> dict[object, Label]:
    """linear_7.w_0 and linear_8.w_0 are the first and second of their kind. A copy counts as its original."""
    parts = {label: _LAYER_NAME.fullmatch(_COPY_MARK.sub("", label[0])) for label in labels}
    kinds, ranks = Counter[str](), {}
    for kind, serial in sorted({(match[1], int(match[2])) for match in parts.values() if match}):
        ranks[kind, serial] = kinds[kind]
        kinds[kind] += 1
    return {(x[1], ranks[x[1], int(x[2])], x[3], label[1]) if x else label: label for label, x in parts.items()}


def match_parameters(params: Sequence[Tensor], saved: Mapping[Label, Any]) -> dict[Tensor, Any]:
    """By name. A model that is built again in one process gets higher numbers in its names, so that is allowed for."""
    own = {label: param for param, label in labels_of(params).items()}
    trained = [label for label, param in own.items() if not param.stop_gradient]
    if saved.keys() <= own.keys() or saved.keys() >= set(trained):
        return {param: saved[label] for label, param in own.items() if label in saved}
    theirs = _counted_from_zero(saved)
    for labels in (trained, own):
        ours = _counted_from_zero(labels)
        if ours.keys() == theirs.keys() and len(ours) == len(labels) == len(saved):
            return {own[label]: saved[theirs[key]] for key, label in ours.items()}
    unknown, missing = ([name for name, _ in sorted(x)[:3]] for x in (saved.keys() - own, trained - saved.keys()))
    raise ArgumentError(f"the state is for other parameters: it has {unknown}, and lacks {missing}")
