"""Writes down the ops that eager code dispatches, as a program."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from math import prod
from typing import Any

from newir.ops.creation import full
from newir.ops.io import DATA
from newir_core.dispatch.bound import BoundOp, observe
from newir_core.dispatch.layout import Layout
from newir_core.dispatch.tensor import Parameter, Tensor, copy_of
from newir_core.ir import PARAMETER, Builder, Operation, Program, Scope, Value
from newir_core.ir.origin import caller_origin
from newir_core.runtime.cuda.array import DeviceArray
from newir_core.utils.profiler import Event, active_profile

MAX_OPS, MAX_BYTES = 10_000, 1 << 30

_current: ContextVar["Dispatches | None"] = ContextVar("newir_dispatches", default=None)
_lock = threading.Lock()
_open: set["Dispatches"] = set()


class Dispatches:
    """Tensors from outside are the `program`'s inputs and parameters, and `feed` has the inputs' elements.

    It stops at 10,000 ops, or when the tensors that it holds pass 1 GiB, and then counts the rest in `left_out`.
    Inside a `profile`, which it then keeps, `events` has each op's kernels.
    """

    def __init__(self) -> None:
        self.program, self.left_out = Program(), 0
        self.profile = active_profile()
        self.feed: dict[str, Any] = {}
        self.events: dict[Operation, list[Event]] = {}
        self._values: dict[Hashable, Value] = {}
        self._held: list[Tensor] = []  # so that no other tensor comes to lie at the same address
        self._bytes = self._seen_events = 0

    def _add(self, bound: BoundOp, operands: list[Any], results: list[Tensor]) -> None:
        if len(self.program.body) >= MAX_OPS or self._bytes > MAX_BYTES:
            self.left_out += 1
            return
        builder = Builder(self.program.body, origin=caller_origin())
        with Scope(builder):
            values = bound.apply([self._operand(builder, operand) for operand in operands])
        for tensor, value in zip(results, values, strict=True):
            self._remember(tensor, value)
        if (profile := self.profile) and values and values[0].defining_op:
            fresh = [event for event in profile.events[self._seen_events :] if event.site]
            same_plan = takewhile(lambda event: _plan(event) is _plan(fresh[-1]), reversed(fresh))
            self.events[values[0].defining_op], self._seen_events = list(same_plan), len(profile.events)

    def _operand(self, builder: Builder, x: Any) -> Any:
        if isinstance(x, Layout):  # a gradient reads only its shape
            return full(x.type.dims, 0, x.type.dtype)
        if not isinstance(x, Tensor):
            return x
        if _place(x) not in self._values:
            is_weight = isinstance(x, Parameter) or x._is_persistable
            name = self.program.parameters.unused_name(x._name or "weight") if is_weight else f"x{len(self.feed)}"
            (self.program.parameters if is_weight else self.feed)[name] = x._read().copy()
            self._remember(x, builder.create(PARAMETER if is_weight else DATA, (), {"name": name}, [x.type]).result())
        return self._values[_place(x)]

    def _remember(self, x: Tensor, value: Value) -> None:
        self._values[_place(x)] = value
        self._held.append(copy_of(x))
        self._bytes += prod(x.shape) * x.dtype.itemsize


def _plan(event: Event) -> object:
    return event.site and event.site[0]


def _place(x: Tensor) -> Hashable:
    """Saved tensors, and those written in place, are other objects over the same elements."""
    elements = x._elements()
    return elements.address if isinstance(elements, DeviceArray) else elements.ctypes.data, x._layout


def _observe(bound: BoundOp, operands: list[Any], results: list[Tensor]) -> None:
    if (dispatches := _current.get()) in _open:
        assert dispatches is not None
        token = _current.set(None)  # reading a view may dispatch
        try:
            dispatches._add(bound, operands, results)
        finally:
            _current.reset(token)


@contextmanager
def record_dispatches() -> Iterator[Dispatches]:
    """Record the eager ops of this thread or task, those of `backward` too."""
    dispatches = Dispatches()
    token = _current.set(dispatches)
    with _lock:
        _open.add(dispatches)
        observe(_observe)
    try:
        yield dispatches
    finally:
        _current.reset(token)
        dispatches._held.clear()
        with _lock:
            _open.remove(dispatches)
            observe(_observe if _open else None)
