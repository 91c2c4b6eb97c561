"""The Python values that a function can read: a trace has built them in, so it holds only while they stay.

They are found from the names in the function's code: its globals and closure, and from there, attributes with those
names, items of containers, and further functions. An installed library's code counts once it has run.
"""

import random
import re
import sys
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import is_dataclass
from io import IOBase
from operator import attrgetter, methodcaller
from queue import SimpleQueue
from types import (
    CodeType,
    FunctionType,
    ModuleType,
)
from typing import Any, TypeAlias

import numpy as np

from newir._nest import flatten
from newir.jit.authors import is_extension_class, is_library, is_steady
from newir.jit.caches import CACHE, CacheState
from newir.jit.code_names import imported_by, names_called_in, names_in
from newir.jit.holders import (
    BUFFERS,
    MAX_ITEMS,
    PLAIN,
    contents,
    hooks_of,
    is_constant,
    is_ours,
    is_standard_mapping,
    is_unseen_when_called,
    key_mark,
    random_state,
    slot_names,
    wrapped_by,
)
from newir.jit.slots import MISSING, Slot, was_assigned
from newir.nn.layer.layers import Layer
from newir_core.dispatch.tensor import Parameter, Tensor

MAX_OBJECTS = 20_000
_MAX_ARRAY_BYTES = 1 << 20
_CALLED = {"forward", "backward"}  # and special methods
_SETTING_UP = {"__init__", "__post_init__", "__repr__", "__str__"}

# What only a run shows: an attribute's name, one object's attribute, or code that has run, with its globals.
Lead: TypeAlias = str | Slot | tuple[CodeType, dict[str, Any]]


def is_same(old: Any, new: Any) -> bool:
    is_equal = old is not new and type(old) is type(new) and type(old) in PLAIN and old == new
    return old is new or (is_equal and (old != 0 or repr(old) == repr(new)))  # 0.0 is not -0.0


def is_traced(item: object) -> bool:
    return isinstance(item, Tensor) and item._storage.trace is not None


def traced_among(value: object) -> list[Tensor]:
    """Unlike `flatten`, it copes with a nest that holds itself."""
    pending, seen = [value], {}
    while pending:
        if id(item := pending.pop()) not in seen:
            seen[id(item)] = item
            parts = getattr(item, "__dict__", ()) if is_dataclass(type(item)) else item
            if isinstance(parts, list | tuple | dict) and len(parts) <= MAX_ITEMS:
                pending += parts.values() if isinstance(parts, dict) else parts
    return [x for x in seen.values() if isinstance(x, Tensor) and is_traced(x)]


def holds_tensors(value: object, trace: object = None) -> bool:
    """Whether it is a nest of tensors, eager or of that trace, and otherwise only of plain values."""
    if isinstance(value, Parameter) or (isinstance(value, list | tuple | dict) and len(value) > MAX_ITEMS):
        return False
    others = [x for x in flatten(value)[0] if x is not None and type(x) not in PLAIN]
    return bool(others) and all(isinstance(x, Tensor) and x._storage.trace in (None, trace) for x in others)


class PythonState:
    """With `assigned` slots, these and all that other compiled functions assign to are `variables`, and not watched.

    The `leads` may grow, and `catch_up` follows the new ones.
    """

    def __init__(
        self, roots: Iterable[object], leads: Sequence[Lead], assigned: Collection[Slot] | None = None
    ) -> None:
        self._assigned, self._leads, self._lead_count = assigned, leads, 0
        self.variables = [(slot, slot.read()) for slot in assigned or ()]
        self.too_large: list[str] = []  # to be watched
        self._keys: dict[int, set[Any]] = {}  # the names of all slots, by their place
        self._slots: list[tuple[Slot, Any]] = []
        self._met: set[Slot] = set()
        self._containers: list[tuple[str, Any, list[Any]]] = []
        # A new attribute can hide a default. Of a class or a module, only one that some code names matters.
        self._marks: list[tuple[Mapping[str, Any], object, set[str] | None]] = []
        self._generators: list[tuple[str, Any, object]] = []
        self.iterators: list[str] = []
        self.caches: list[CacheState] = []
        self._compiled: list[str] = []  # functions and objects whose use no hook of Python's sees
        self._compiled_classes: list[str] = []
        self.leaks: set[str] = set()  # the names that lead to traced tensors
        self._names, self._pending = set(_CALLED), deque(("an argument", root) for root in roots)
        self._seen: dict[int, object] = {}
        self._unread: dict[Any, list[Slot]] = {}  # attributes that no code has named so far
        self._read_code: dict[tuple[int, int], CodeType] = {}
        self._idle: dict[int, list[FunctionType]] = {}  # libraries' functions that have not run, by their code
        self._has_run: set[int] = set()
        self.catch_up()

    def catch_up(self) -> None:
        for lead in self._leads[self._lead_count :]:
            self._lead_count += 1
            self._take(lead)
        seen = self._seen
        while len(seen) < MAX_OBJECTS:
            if not self._pending:
                for named in sorted(self._names & self._unread.keys()):
                    self._watch(self._unread.pop(named))
            if not self._pending:
                return
            name, item = self._pending.popleft()
            if id(item) not in seen and type(item) not in PLAIN:
                seen[id(item)] = item
                for slot in self._visit(name, item):
                    self._unread.setdefault(slot.name, []).append(slot)
        self.too_large.append(f"more than {MAX_OBJECTS:,} objects")

    def _take(self, lead: Lead) -> None:
        if not isinstance(lead, tuple):
            self._watch([lead]) if isinstance(lead, Slot) else self._names.add(lead)
            return
        code, variables = lead
        self._has_run.add(id(code))
        # Globals that are no module's may be the function's own scratch space, as for `exec`.
        is_module = getattr(sys.modules.get(variables.get("__name__", "")), "__dict__", None) is variables
        self._visit_code(code, variables) if is_module else self._names.update(names_in(code))
        for function in self._idle.pop(id(code), ()):
            self._visit_function(function)

    def _watch(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            if slot in self._met:  # by now it may hold what the function has put there
                continue
            self._met.add(slot)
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
            return [] if is_steady(item.__globals__) else [Slot(item, vars(item), key) for key in vars(item)]
        elif (parts := wrapped_by(item)) is not None:
            self._follow(name, parts)
        elif isinstance(item, ContextVar):
            self._containers.append((name, item, contents(item)))
            self._follow(name, contents(item))
        elif isinstance(item, attrgetter | methodcaller):
            self._names.update(re.findall(r"\w+", repr(item)))
        elif is_unseen_when_called(item):
            self._compiled.append(name)
        elif type(item) is CACHE:
            self._visit_cache(name, item)
        elif isinstance(item, BUFFERS):
            if (item if isinstance(item, np.ndarray) else memoryview(item)).nbytes <= _MAX_ARRAY_BYTES:
                self._containers.append((name, item, contents(item)))
                self._follow(name, item.flat if isinstance(item, np.ndarray) and item.dtype == object else ())
            elif not isinstance(item, np.ndarray) or item.flags.writeable:
                self.too_large.append(name)
        elif isinstance(item, np.random.Generator | np.random.RandomState | random.Random):
            if not isinstance(item, random.SystemRandom):
                self._generators.append((name, item, random_state(item)))
        elif isinstance(item, list | tuple | dict | set | frozenset | deque):
            is_frozen = isinstance(item, tuple | frozenset)
            if not is_frozen:
                self._containers.append((name, item, contents(item)))
                self.too_large += [name] * (len(item) > MAX_ITEMS)
            if len(item) <= MAX_ITEMS and isinstance(item, dict):
                self._keys[id(item)] = set(item)
                self._watch(Slot(item, item, key) for key in item)
            if len(item) <= MAX_ITEMS or is_frozen:
                self._follow(name, [x for x in item if not is_constant(x)])
            return self._attributes(name, item) if hasattr(item, "__dict__") else []
        else:
            self.iterators += [name] * (isinstance(item, Iterator | SimpleQueue) and not isinstance(item, IOBase))
            return self._attributes(name, item)
        return []

    def _visit_cache(self, name: str, cache: Any) -> None:
        if is_steady(getattr(cache.__wrapped__, "__globals__", {})):
            return
        self._follow(name, [cache.__wrapped__])
        if cache.cache_info().currsize > MAX_ITEMS:
            self.too_large.append(name)
        else:
            self.caches.append(state := CacheState(name, cache))
            self._follow(name, [x for _, x in state.entries if not (is_constant(x) or traced_among(x))])

    def _visit_function(self, function: FunctionType) -> None:
        self._follow(function.__name__, [getattr(function, "__wrapped__", None)])
        code = function.__code__
        if is_steady(function.__globals__):
            return
        if is_library(code.co_filename) and id(code) not in self._has_run:
            self._idle.setdefault(id(code), []).append(function)
            return
        self._visit_code(code, function.__globals__)
        self._watch(Slot(None, *pair) for pair in zip(function.__closure__ or (), code.co_freevars, strict=True))
        self._follow(function.__name__, [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()])

    def _visit_code(self, code: CodeType, variables: dict[str, Any]) -> None:
        if (key := (id(code), id(variables))) not in self._read_code:
            self._read_code[key] = code
            self._keys[id(variables)] = self._keys.get(id(variables)) or set(variables)
            self._names |= (names := set(names_in(code)))
            self._watch(Slot(variables, variables, name) for name in sorted(names & variables.keys()))
            self._follow(code.co_name, imported_by(code, variables.get("__package__")))

    def _attributes(self, name: str, item: Any) -> list[Slot]:
        attributes = getattr(item, "__dict__", None)
        attributes = attributes if isinstance(attributes, Mapping) else {}
        slots = [Slot(item, attributes, key) for key in attributes]
        if hasattr(item, "__dict__"):
            self._keys[Slot(item, attributes, None).place] = set(attributes)
        if isinstance(item, ModuleType):
            if is_steady(attributes):
                return [slot for slot in slots if item is sys and slot.name == "argv"]
            self._marks.append((attributes, key_mark(attributes), set(attributes)))
            return slots
        self._follow(name, hooks_of(item))
        if isinstance(item, Layer):
            self._follow(name, item.children())
            # A layer that is never called does not tell the trace when a new attribute hides its class's.
            kinds = [kind for kind in type(item).__mro__ if not is_ours(kind)]
            defaults = {key for kind in kinds for key, x in vars(kind).items() if is_constant(x) and key[:2] != "__"}
            slots += [Slot(item, attributes, key) for key in sorted(defaults - attributes.keys())]
            slots = [slot for slot in slots if slot.name not in ("training", "_training")]
        if is_ours(item):  # these tell the trace themselves which of their private attributes it depends on
            self._follow(name, [attributes.get("__wrapped__")])
            return [] if isinstance(item, type) else [slot for slot in slots if not slot.name.startswith("_")]
        if is_extension_class(item if isinstance(item, type) else type(item)):
            (self._compiled_classes if isinstance(item, type) else self._compiled).append(name)
        if isinstance(item, threading.local):
            self._containers.append((name, item, contents(item)))
        if isinstance(item, type):
            self._marks.append((attributes, key_mark(attributes), set(attributes)))
            special = [x for key, x in attributes.items() if key.startswith("__") and key not in _SETTING_UP]
            self._follow(name, [*item.__mro__[1:-1], *(x for x in special if isinstance(x, FunctionType))])
            return slots
        self._follow(name, [type(item)])
        if not isinstance(item, Layer):
            self._marks.append((attributes, key_mark(attributes), None))
        slots += [Slot(item, member, key) for key, member in slot_names(item).items()]
        if is_standard_mapping(item):  # the code that names where its items are is not followed
            self._watch(slots)
            return []
        return slots

    @property
    def compiled(self) -> list[str]:
        """An extension's class counts only if it is called, and not where `isinstance` names it, say."""
        codes = self._read_code.values() if self._compiled_classes else ()
        called = set().union(*map(names_called_in, codes))
        return self._compiled + [name for name in self._compiled_classes if name in called]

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
            if len(new := contents(container)) != len(old) or not all(map(is_same, old, new))
        ]

    def changes(self) -> list[str]:
        """The names of what has changed or was drawn from."""
        names = [slot.name for slot, _ in self.changed_slots()] + [name for name, _ in self.changed_containers()]
        names += [name for name, source, state in self._generators if random_state(source) != state]
        return names + self.iterators

    def holds(self) -> bool:
        has_grown = any(
            known is None or not self._names.isdisjoint(attributes.keys() - known)
            for attributes, mark, known in self._marks
            if key_mark(attributes) != mark
        )
        if self.caches and not all(cache.holds() for cache in self.caches):
            return False
        return not (has_grown or self.changed_slots() or self.changed_containers())
