"""A place where Python keeps a value under a name."""

from collections.abc import MutableMapping
from functools import cached_property
from types import CellType, MemberDescriptorType
from typing import Any

from newir._nest import flatten
from newir.nn.layer.layers import Layer
from newir_core.dispatch.tensor import Tensor
from newir_core.utils.interrupts import WeakValues

MISSING = object()
# By identity, since `==` on tensors compares elements.
_assigned: WeakValues[int, Tensor] = WeakValues()


def was_assigned(value: Any) -> bool:
    """Whether it is a tensor that a compiled function has assigned, or a tuple or a list that starts with one."""
    while isinstance(value, tuple | list) and value and value[0] is not value:
        value = value[0]
    return isinstance(value, Tensor) and _assigned.get(id(value)) is value


class Slot:
    """A variable or an attribute. `holder` is a closure's cell, one of `__slots__`, or the dictionary of `owner`."""

    __slots__ = ("holder", "name", "owner", "place")

    def __init__(self, owner: Any, holder: Any, name: Any) -> None:
        self.owner, self.holder, self.name = owner, holder, name
        self.place = id(holder if type(holder) in (CellType, dict) else owner)

    def __hash__(self) -> int:
        return hash((self.place, self.name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Slot) and (self.place, self.name) == (other.place, other.name)

    @property
    def is_cached_property(self) -> bool:
        return isinstance(getattr(type(self.owner), str(self.name), None), cached_property)

    def read(self) -> Any:
        if type(self.holder) is MemberDescriptorType:
            return getattr(self.owner, self.name, MISSING)
        if type(self.holder) is not CellType:
            return self.holder.get(self.name, MISSING)
        try:
            return self.holder.cell_contents
        except ValueError:
            return MISSING

    def write(self, value: Any) -> None:
        """Unseen by its owner. MISSING deletes it."""
        if isinstance(self.owner, Layer) and value is not MISSING:
            self.owner._swap(self.name, value)
        elif isinstance(self.holder, MutableMapping) and value is MISSING:
            del self.holder[self.name]
        elif isinstance(self.holder, MutableMapping):
            self.holder[self.name] = value
        else:
            owner, name = (self.holder, "cell_contents") if type(self.holder) is CellType else (self.owner, self.name)
            delattr(owner, name) if value is MISSING else setattr(owner, name, value)

    def assign(self, value: Any) -> None:
        """As a compiled function does. A layer is told only the first time, since later traces expect such changes."""
        old = self.read()
        is_expected = was_assigned(old) and isinstance(old, Tensor) == isinstance(value, Tensor)
        if isinstance(self.owner, Layer) and not (is_expected or self.is_cached_property):
            setattr(self.owner, self.name, value)
        else:
            self.write(value)
        for x in flatten(value)[0]:
            if isinstance(x, Tensor):
                _assigned[id(x)] = x
