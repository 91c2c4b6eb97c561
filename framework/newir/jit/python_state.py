"""The Python values that a function can read: a trace has built them in, so it holds only while they stay.

They are found from the names in the function's code: its globals and closure, and from there, attributes with those
names, items of containers, and further functions. Libraries' own code is not followed.
"""

import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from newir.nn.layer.layers import Layer
from newir_core.ir.origin import OUR_PACKAGES

_MAX_OBJECTS = 20_000
_MAX_ITEMS = 1024  # of a longer container, only the length is watched
_MAX_ARRAY_BYTES = 1 << 20
_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_PLAIN = {bool, int, float, str, bytes, complex}
_CALLED = {"__call__", "forward", "backward", "__getitem__", "__iter__"}
_MISSING = object()


class Slot(NamedTuple):
    """A variable or an attribute. `holder` is a closure's cell, or else the dictionary of `owner`."""

    owner: Any
    holder: Any
    name: str

    def read(self) -> Any:
        if type(self.holder) is not CellType:
            return self.holder.get(self.name, _MISSING)
        try:
            return self.holder.cell_contents
        except ValueError:
            return _MISSING

    def write(self, value: object) -> None:
        if type(self.holder) is CellType:
            self.holder.cell_contents = value
        elif self.owner is self.holder:
            self.holder[self.name] = value
        else:
            setattr(self.owner, self.name, value)


def _is_same(old: Any, new: Any) -> bool:
    return old is new or (type(old) is type(new) and type(old) in _PLAIN and old == new)


def _contents(container: Any) -> Any:
    if isinstance(container, np.ndarray):
        return [container.tobytes()]
    return [len(container)] if len(container) > _MAX_ITEMS else list(container)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str):  # for getattr
            yield constant


def _is_users(function: FunctionType) -> bool:
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return package not in OUR_PACKAGES and not function.__code__.co_filename.startswith((*_LIBRARY_FOLDERS, "<frozen"))


class PythonState:
    def __init__(self, roots: Iterable[object]) -> None:
        self._slots: list[tuple[Slot, Any]] = []
        self._containers: list[tuple[str, Any, list[Any]]] = []
        self._names, self._pending = set(_CALLED), deque(("an argument", root) for root in roots)
        seen: dict[int, object] = {}
        unread: list[Slot] = []  # attributes that no code has named so far
        while self._pending and len(seen) < _MAX_OBJECTS:
            name, item = self._pending.popleft()
            if id(item) not in seen and type(item) not in _PLAIN:
                seen[id(item)] = item
                unread += self._visit(name, item)
            if not self._pending:
                self._watch(slot for slot in unread if slot.name in self._names)
                unread = [slot for slot in unread if slot.name not in self._names]

    def _watch(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            self._slots.append((slot, value := slot.read()))
            self._pending.append((slot.name, value))

    def _follow(self, name: str, items: Iterable[object]) -> None:
        self._pending.extend((name, item) for item in items)

    def _visit(self, name: str, item: Any) -> list[Slot]:
        """Returns the item's attributes, which matter only if some code names them."""
        if isinstance(item, FunctionType):
            self._visit_function(item)
        elif isinstance(item, MethodType):
            self._follow(name, [item.__func__, item.__self__])
        elif isinstance(item, partial):
            self._follow(name, [item.func, *item.args, *item.keywords.values()])
        elif isinstance(item, staticmethod | classmethod | property):
            self._follow(name, [item.fget if isinstance(item, property) else item.__func__])
        elif isinstance(item, np.ndarray):
            if item.nbytes <= _MAX_ARRAY_BYTES:
                self._containers.append((name, item, _contents(item)))
        elif isinstance(item, list | tuple | dict | set | deque):
            if not isinstance(item, tuple):
                self._containers.append((name, item, _contents(item)))
            if len(item) <= _MAX_ITEMS and isinstance(item, dict):
                self._watch(Slot(item, item, key) for key in item)
            elif len(item) <= _MAX_ITEMS:
                self._follow(name, item)
        else:
            return self._attributes(name, item)
        return []

    def _visit_function(self, function: FunctionType) -> None:
        self._follow(function.__name__, [getattr(function, "__wrapped__", None)])
        if _is_users(function):
            code, variables = function.__code__, function.__globals__
            self._names |= (names := set(_names_in(code)))
            self._watch(Slot(variables, variables, name) for name in sorted(names & variables.keys()))
            self._watch(Slot(None, *pair) for pair in zip(function.__closure__ or (), code.co_freevars, strict=True))
            self._follow(function.__name__, function.__defaults__ or ())

    def _attributes(self, name: str, item: Any) -> list[Slot]:
        attributes = getattr(item, "__dict__", None)
        if not isinstance(attributes, Mapping):
            return []
        if isinstance(item, ModuleType):
            file = attributes.get("__file__") or ""
            if not file or file.startswith(_LIBRARY_FOLDERS) or item.__name__.partition(".")[0] in OUR_PACKAGES:
                return []
        elif (item if isinstance(item, type) else type(item)).__module__.partition(".")[0] in OUR_PACKAGES:
            # They tell the trace themselves what it depends on, but may hold users' layers and functions.
            self._follow(name, [*(item.children() if isinstance(item, Layer) else ()), attributes.get("__wrapped__")])
            return []
        elif isinstance(item, type):
            self._follow(name, item.__mro__[1:-1])
        else:
            self._follow(name, [type(item), *(item.children() if isinstance(item, Layer) else ())])
        return [
            Slot(item, attributes, key)
            for key in attributes
            if not (key in ("training", "_training") and isinstance(item, Layer))
        ]

    def changed_slots(self) -> list[tuple[Slot, Any]]:
        """Each with its earlier value."""
        return [(slot, old) for slot, old in self._slots if (new := slot.read()) is not old and not _is_same(old, new)]

    def changed_containers(self) -> list[tuple[str, Any]]:
        return [
            (name, container)
            for name, container, old in self._containers
            if len(new := _contents(container)) != len(old) or not all(map(_is_same, old, new))
        ]

    def holds(self) -> bool:
        return not (self.changed_slots() or self.changed_containers())
