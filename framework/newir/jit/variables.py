"""Variables and attributes to which compiled functions assign tensors, as in `self.mean = 0.9 * self.mean + x`.

Each call assigns a new tensor, as eager code does. So a trace takes the tensor that it finds there as an input.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from newir._nest import flatten, rebuild
from newir.jit.python_state import PythonState, is_same
from newir.jit.slots import Slot
from newir_core.dispatch.tensor import Tensor

Successors = dict[Tensor, Tensor]


class Variables:
    """`tensors` are those that the trace reaches through variables alone, so that others may take their places."""

    def __init__(self, state: PythonState, measured: Iterable[Tensor], read: Iterable[Tensor]) -> None:
        """The trace has built in the sizes of the `measured` tensors, and the elements of those that it has `read`."""
        self._held = {slot: flatten(value) for slot, value in state.variables}
        found = {x for leaves, _ in self._held.values() for x in leaves if isinstance(x, Tensor)}
        self.tensors = {x for x in found - set(read) if not state.reaches(x)}
        self._measured = set(measured)
        self._traits = {x: self._traits_of(x, x) for x in self.tensors}

    def _traits_of(self, x: Tensor, original: Tensor) -> tuple[Any, ...]:
        sizes = x.type if original in self._measured else (x.dtype, x.ndim)
        return sizes, x._device, x._gradient_edge is None, x._storage.trace

    def successors(self) -> Successors | None:
        """What stands in each tensor's place now, or None if the trace does not suit that."""
        successors: Successors = {}
        for slot, (originals, outline) in self._held.items():
            leaves, now = flatten(slot.read())
            if now != outline:
                return None
            for original, x in zip(originals, leaves, strict=True):
                if isinstance(original, Tensor) and isinstance(x, Tensor) and original in self.tensors:
                    fits = self._traits_of(x, original) == self._traits[original]
                    if not fits or successors.setdefault(original, x) is not x:
                        return None
                elif not is_same(original, x):
                    return None
        return successors


class Assignments:
    """What a function has assigned, with the tensors among it as `leaves`."""

    def __init__(self, values: Mapping[Slot, Any]) -> None:
        self.values = values
        self.leaves, self._outline = flatten(list(values.values()))

    def repeat(self, leaves: Iterable[Any]) -> None:
        for slot, value in zip(self.values, rebuild(self._outline, leaves), strict=True):
            slot.assign(value)
