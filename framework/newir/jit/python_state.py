"""The Python values that a function can read: a trace has built them in, so it holds only while they stay.

They are found from the names in the function's code: its globals and closure, and from there, attributes with those
names, items of containers, and further functions. Libraries' own code is not followed.
"""

import random
import sysconfig
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from io import IOBase
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from newir._nest import flatten
from newir.jit.slots import MISSING, Slot, was_assigned
from newir.nn.layer.layers import Layer
from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.ir.origin import OUR_PACKAGES

_MAX_OBJECTS = 20_000
_MAX_ITEMS = 1024  # of a longer container, only the length is watched
_MAX_ARRAY_BYTES = 1 << 20
_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_PLAIN = {bool, int, float, str, bytes, complex}
_CALLED = {"forward", "backward"}  # and special methods
_SETTING_UP = {"__init__", "__post_init__", "__repr__", "__str__"}


def is_same(old: Any, new: Any) -> bool:
    return old is new or (type(old) is type(new) and type(old) in _PLAIN and old == new)


def is_traced(item: object) -> bool:
    return isinstance(item, Tensor) and item._storage.trace is not None


def random_state(source: Any) -> object:
    """Of one of Python's or NumPy's generators, or of their modules."""
    if hasattr(source, "getstate"):
        return source.getstate()
    return repr(source.bit_generator.state if isinstance(source, np.random.Generator) else source.get_state())


def _is_ours(item: object) -> bool:
    return (item if isinstance(item, type) else type(item)).__module__.partition(".")[0] in OUR_PACKAGES


def _hooks_of(item: object) -> list[object]:
    if isinstance(item, Layer):
        on_weights = [hook for weight in item._parameters.values() for hook in _hooks_of(weight)]
        return [*item._forward_pre_hooks.values(), *item._forward_post_hooks.values(), *on_weights]
    leaf = item._leaf if isinstance(item, Tensor) else None
    return list(leaf.hooks[0].values()) if leaf and leaf.hooks else []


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


def is_library(file: str) -> bool:
    return file.startswith((*_LIBRARY_FOLDERS, "<frozen"))


def holds_tensors(value: object, trace: object = None) -> bool:
    """Whether it is a nest of tensors, eager or of that trace, and otherwise only of plain values."""
    if isinstance(value, Parameter) or (isinstance(value, list | tuple | dict) and len(value) > _MAX_ITEMS):
        return False
    others = [x for x in flatten(value)[0] if x is not None and type(x) not in _PLAIN]
    return bool(others) and all(isinstance(x, Tensor) and x._storage.trace in (None, trace) for x in others)


def _is_users(function: FunctionType) -> bool:
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return package not in OUR_PACKAGES and not is_library(function.__code__.co_filename)


class PythonState:
    """With `assigned` slots, these and all that other compiled functions assign to are `variables`, and not watched."""

    def __init__(self, roots: Iterable[object], assigned: Collection[Slot] | None = None) -> None:
        self._assigned = assigned
        self.variables = [(slot, slot.read()) for slot in assigned or ()]
        self.too_large: list[str] = []  # to be watched
        self._keys: dict[int, set[Any]] = {}  # the names of all slots, by their place
        self._slots: list[tuple[Slot, Any]] = []
        self._containers: list[tuple[str, Any, list[Any]]] = []
        self._counts: list[tuple[Mapping[str, Any], int]] = []  # of attributes, since a new one can hide a default
        self._generators: list[tuple[str, Any, object]] = []
        self.iterators: list[str] = []
        self.leaks: set[str] = set()  # the names that lead to traced tensors
        self._names, self._pending = set(_CALLED), deque(("an argument", root) for root in roots)
        self._seen: dict[int, object] = {}
        seen = self._seen
        unread: list[Slot] = []  # attributes that no code has named so far
        while self._pending and len(seen) < _MAX_OBJECTS:
            name, item = self._pending.popleft()
            if id(item) not in seen and type(item) not in _PLAIN:
                seen[id(item)] = item
                unread += self._visit(name, item)
            if not self._pending:
                self._watch(slot for slot in unread if slot.name in self._names)
                unread = [slot for slot in unread if slot.name not in self._names]
        self.too_large += [f"more than {_MAX_OBJECTS:,} objects"] * (len(seen) == _MAX_OBJECTS)

    def _watch(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            value = slot.read()
            if self._assigned is None or not (slot in self._assigned or (was_assigned(value) and holds_tensors(value))):
                self._slots.append((slot, value))
                self._pending.append((slot.name, value))
            elif slot not in self._assigned:
                self.variables.append((slot, value))

    def _follow(self, name: str, items: Iterable[object]) -> None:
        self._pending.extend((name, item) for item in items)

    def _visit(self, name: str, item: Any) -> list[Slot]:
        """Returns the item's attributes, which matter only if some code names them."""
        if is_traced(item):
            self.leaks.add(name)
        elif isinstance(item, FunctionType):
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
            elif item.flags.writeable:
                self.too_large.append(name)
        elif isinstance(item, np.random.Generator | np.random.RandomState | random.Random):
            if not isinstance(item, random.SystemRandom):
                self._generators.append((name, item, random_state(item)))
        elif isinstance(item, list | tuple | dict | set | deque):
            if not isinstance(item, tuple):
                self._containers.append((name, item, _contents(item)))
                self.too_large += [name] * (len(item) > _MAX_ITEMS)
            if len(item) <= _MAX_ITEMS and isinstance(item, dict):
                self._keys[id(item)] = set(item)
                self._watch(Slot(item, item, key) for key in item)
            elif len(item) <= _MAX_ITEMS:
                self._follow(name, item)
            return self._attributes(name, item) if hasattr(item, "__dict__") else []
        else:
            self.iterators += [name] * (isinstance(item, Iterator) and not isinstance(item, IOBase))
            return self._attributes(name, item)
        return []

    def _visit_function(self, function: FunctionType) -> None:
        self._follow(function.__name__, [getattr(function, "__wrapped__", None)])
        if _is_users(function):
            code, variables = function.__code__, function.__globals__
            self._keys[id(variables)] = self._keys.get(id(variables)) or set(variables)
            self._names |= (names := set(_names_in(code)))
            self._watch(Slot(variables, variables, name) for name in sorted(names & variables.keys()))
            self._watch(Slot(None, *pair) for pair in zip(function.__closure__ or (), code.co_freevars, strict=True))
            self._follow(function.__name__, [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()])

    def _attributes(self, name: str, item: Any) -> list[Slot]:
        attributes = getattr(item, "__dict__", None)
        attributes = attributes if isinstance(attributes, Mapping) else {}
        slots = [Slot(item, attributes, key) for key in attributes]
        if hasattr(item, "__dict__"):
            self._keys[Slot(item, attributes, None).place] = set(attributes)
        if isinstance(item, ModuleType):
            file = attributes.get("__file__") or ""
            return [] if not file or is_library(file) or item.__name__.partition(".")[0] in OUR_PACKAGES else slots
        self._follow(name, _hooks_of(item))
        if isinstance(item, Layer):
            self._follow(name, item.children())
            slots = [slot for slot in slots if slot.name not in ("training", "_training")]
        if _is_ours(item):  # these tell the trace themselves which of their private attributes it depends on
            self._follow(name, [attributes.get("__wrapped__")])
            return [] if isinstance(item, type) else [slot for slot in slots if not slot.name.startswith("_")]
        if isinstance(item, type):
            special = [x for key, x in attributes.items() if key.startswith("__") and key not in _SETTING_UP]
            self._follow(name, [*item.__mro__[1:-1], *(x for x in special if isinstance(x, FunctionType))])
            return slots
        self._follow(name, [type(item)])
        if not isinstance(item, Layer):
            self._counts.append((attributes, len(attributes)))
        for kind in type(item).__mro__:
            members = vars(kind).items() if "__slots__" in vars(kind) else ()
            slots += [Slot(item, member, key) for key, member in members if type(member) is MemberDescriptorType]
        if isinstance(item, Mapping) and not isinstance(item, dict):  # a library's code may name where its items are
            self._watch(slots)
            return []
        return slots

    def reaches(self, item: object) -> bool:
        return id(item) in self._seen

    def changed_since(self, before: "PythonState") -> dict[Slot, Any]:
        """The slots, old and new, of what was there before that hold something else now, each with its old value."""
        known = before._keys
        added = [slot for slot, _ in self._slots if slot.name not in known.get(slot.place, [slot.name])]
        return dict.fromkeys((slot for slot in added if slot.read() is not MISSING), MISSING) | dict(
            before.changed_slots()
        )

    def changed_slots(self) -> list[tuple[Slot, Any]]:
        """Each with its earlier value."""
        return [(slot, old) for slot, old in self._slots if (new := slot.read()) is not old and not is_same(old, new)]

    def changed_containers(self) -> list[tuple[str, Any]]:
        return [
            (name, container)
            for name, container, old in self._containers
            if len(new := _contents(container)) != len(old) or not all(map(is_same, old, new))
        ]

    def changes(self) -> list[str]:
        """The names of what has changed or was drawn from."""
        names = [slot.name for slot, _ in self.changed_slots()] + [name for name, _ in self.changed_containers()]
        names += [name for name, source, state in self._generators if random_state(source) != state]
        return names + self.iterators

    def holds(self) -> bool:
        has_grown = any(len(attributes) != count for attributes, count in self._counts)
        return not (has_grown or self.changed_slots() or self.changed_containers())
