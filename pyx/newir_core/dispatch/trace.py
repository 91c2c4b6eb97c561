"""A trace follows users' code into a program. The program is pure, so the trace keeps what eager tensors would:
which value each stands for after a write, which are views of which, and the tape.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from newir_core.dispatch.picked import Picked
from newir_core.dispatch.presence import Edge, Presence
from newir_core.dispatch.refusal import refuse
from newir_core.dispatch.storage import Storage
from newir_core.dispatch.tape import Leaf
from newir_core.dispatch.tensor import Tensor, copy_of, traced
from newir_core.dispatch.tracer import GradMode, current_tracer, is_grad_enabled
from newir_core.dispatch.unknown_size import SizeNeededError, UnknownSize
from newir_core.ir import HOOKS, PARAMETER, STORE, Builder, Expr, Operation, Program, Scope, TensorType, Value
from newir_core.ir.operand import METHODS, Operand
from newir_core.utils.errors import DTypeError, Error, IRError, ModeError, UnsupportedError, enforce

_INDEXING = "pd_op.index_get", "pd_op.index_put"


class Input:
    """A tensor from outside a trace. Inside, its `shadow` takes its place and starts out as `value`.

    The shadow's gradient ends in a leaf of its own. Once the trace reads or clears that, it `owns_gradient`.
    """

    def __init__(self, trace: "Trace", tensor: Tensor, value: Value) -> None:
        self.tensor, self.value, self.shadow = tensor, value, traced(trace, value)
        self.end, self.owns_gradient, self.must_be_contiguous = Leaf(), False, False
        self.zeroes_old_gradient: bool | None = None  # None while the gradient stays the tensor that a caller may hold
        self._hooks: dict[object, Any] = {}
        edge = tensor._gradient_edge
        if edge is None or edge[0] is tensor._leaf:
            self.shadow._leaf = self.end
            self._hooks = dict(tensor._leaf.hooks[0]) if tensor._leaf and tensor._leaf.hooks else {}
            self.end.hooks = {0: dict(self._hooks)} if self._hooks else None
        if edge is not None:
            self.shadow._edge = self.end, 0
        self.wants_gradient, self.outer_edge = edge is not None, edge if trace.outer else None
        trace.inputs[self.shadow] = self
        trace.carry_gradients([self.shadow])

    @property
    def is_written(self) -> bool:
        return self.shadow._storage.value is not self.value

    def check_layout(self, tensor: Tensor) -> None:
        message = "a write shows through a reshape only if the tensor is contiguous, and this one is not; "
        fits = tensor._is_contiguous or not self.must_be_contiguous
        enforce(fits, UnsupportedError, message + "pass its contiguous(), or clone() the result of the reshape")

    @property
    def new_hooks(self) -> list[Callable[[Tensor], Any]]:
        """Those that were registered inside the trace."""
        return [hook for key, hook in self.end.hooks[0].items() if key not in self._hooks] if self.end.hooks else []

    @property
    def has_gradient(self) -> bool:
        return self.tensor._leaf is not None and self.tensor._leaf.grad is not None

    @property
    def has_zero_gradient(self) -> bool:
        return self.tensor._leaf is not None and self.tensor._leaf.is_zero


class Trace:
    """A trace that `gives_values` shows users the IR's values, as static mode does. Others show tensors.

    A trace for a region has an `outer` one, whose tensors it captures. One that `shows_cuts` marks with an op each
    place where a gradient stops, for a program that is differentiated without this tape.
    """

    def __init__(self, program: Program, gives_values: bool, outer: "Trace | None" = None) -> None:
        self.program, self.gives_values, self.outer = program, gives_values, outer
        self.builder = Builder(program.body)
        self.builder.trace = program._trace = self
        self.shows_cuts, self.has_run_backward = outer is not None, False
        self.presence: Presence = Presence(self.handle, outer.presence.doubts if outer else {})
        # What gradients were handed, and for each of them a function that raises if a write to it matters.
        self.restored: dict[Storage, list[Callable[[], None]]] = {}
        self._saved_from: dict[Storage, tuple[Storage, int]] = {}
        self.captures: dict[Tensor, Input] = {}
        self.inputs: dict[Tensor, Input] = {}  # by shadow
        self.preludes: list[Callable[[], object]] = []
        self.volatile: set[Tensor] = set()  # captures that are new for each run
        self.watched: dict[tuple[int, str], tuple[object, object]] = {}
        # Layers' attributes that were assigned in this trace: the layer, the name, and what it held if anything.
        self.rebound: dict[tuple[int, str], tuple[Any, str, tuple[Any, ...]]] = {}
        self.carriers: dict[tuple[int, str], Tensor] = {}  # in a region, the outer tensors that those go into
        self.rederived: set[Storage] = set()  # in a region, the outer roots whose views it makes again
        self.region_guard: Callable[[Any], AbstractContextManager[Any]] = outer.region_guard if outer else nullcontext
        self.refusals: list[Exception] = outer.refusals if outer else []
        self.copies: dict[Value, Value] = {}  # in a clone, by their originals
        self._handles: dict[Value, Tensor] = {}
        self._shown: dict[Tensor, Value] = {}
        self._stores: dict[Storage, tuple[str, Operation | None]] = {}
        self._by_storage: dict[Storage, Input] = {}
        self._stand_ins: dict[Tensor, Tensor] = {}
        self._differentiable: set[Value] = set()
        self._recorded: dict[Edge, Value] = {}
        self._maybe_shared: dict[Storage, set[Storage]] = {}
        self._picked: dict[Storage, Picked] = {}  # by the part's storage
        self._picking_again: Storage | None = None
        self.overlaps: dict[Storage, set[Storage]] = {}  # a loop's variables that a write may change eagerly
        self.in_doubt: set[Storage] = set()
        if len(program.body):
            HOOKS["follow_existing_ops"](self)

    def handle(self, x: Operand) -> Tensor:
        """The tensor of this trace that stands for x."""
        if not isinstance(x, Tensor | Value):
            raise DTypeError(f"it needs a tensor, not {type(x).__name__}")
        owner = x._storage.trace if isinstance(x, Tensor) else trace_of(x.program)
        if owner is not None and not self._is_inside(owner):
            raise leak_error(x)
        if isinstance(x, Value):
            assert owner is not None
            if x not in owner._handles:
                owner.show(traced(owner, x), x)
            x = owner._handles[x]
        if owner is self:
            return self._in_step(x) if self.in_doubt else x
        x = x if self.outer is None else self.outer.handle(x)
        if x in self._stand_ins:
            return self._in_step(self._stand_ins[x])
        if self.rederived and root_behind(x) in self.rederived and is_view(x):
            return self._stand_ins.setdefault(x, self._view_again(x))
        return (self.captures.get(x) or self._capture_of_twin(x) or self._capture(x)).shadow

    def _view_again(self, x: Tensor) -> Tensor:
        base, steps = x._derivation
        if not steps and (picked := picked_for(x._root)):
            with Scope(self.builder), GradMode(picked.follows_gradient):
                return self.handle(picked.source[picked.index])
        view = self.handle(base)
        with Scope(self.builder), GradMode(not was_cut_off(x)):
            for step in steps:
                (view,) = step.apply([view])
        return view

    def _capture_of_twin(self, x: Tensor) -> Input | None:
        """In a static program, tensors with the same elements are one parameter, unless their gradients differ."""
        source = self._by_storage.get(x._storage)
        is_twin = source and source.tensor._gradient_edge == x._gradient_edge and not x._derivation[1]
        return source if is_twin else None

    def _is_inside(self, other: "Trace") -> bool:
        return self is other or (self.outer is not None and self.outer._is_inside(other))

    def _capture(self, x: Tensor) -> Input:
        parameters = self.program.parameters
        name = f"outer_{len(self.captures)}" if self.outer else parameters.unused_name(x._name or "captured")
        value = self.builder.create(PARAMETER, (), {"name": name}, [x.type]).result()
        if self.outer is None:
            parameters.follow(name, x)
        return self.stand_for(x, value, name)

    def stand_for(self, x: Tensor, value: Value, name: str) -> Input:
        """Let `value`, a parameter of the program, be the tensor x."""
        capture = self.captures[x] = Input(self, x, value)
        capture.shadow._name = name
        if self.gives_values and self.outer is None:
            self._stores[capture.shadow._storage] = name, None
            if not x._derivation[1]:
                self._by_storage.setdefault(x._storage, capture)
        return capture

    def succeed(self, old: Tensor) -> Tensor:
        """A twin of a captured tensor takes over its parameter. To the ops that follow, the old one stays as it is."""
        shadow, twin = self.handle(old), old._detached()
        twin._name, twin._is_persistable = old._name, old._is_persistable
        twin._edge, twin._leaf = old._gradient_edge, old._leaf
        source, successor = self.inputs[shadow], copy_of(shadow)
        source.shadow, successor._name, self.inputs[successor] = successor, shadow._name, source
        self._stores[successor._storage] = self._stores.pop(shadow._storage)
        self._stand_ins |= {old: shadow, twin: successor}
        return twin

    def constant(self, x: Tensor) -> Tensor:
        """A tensor that starts each run with the elements that x has now."""
        if self.outer is not None:
            return copy_of(self.handle(self.outer.constant(x)))
        name = self.program.parameters.unused_name("constant")
        self.program.parameters[name] = x._read()
        return traced(self, self.builder.create(PARAMETER, (), {"name": name}, [x.type]).result(), x)

    def value_of(self, x: Tensor) -> Value:
        """x as an operand."""
        value = x._value
        if not self.shows_cuts:
            return value
        edge = x._gradient_edge if is_grad_enabled() else None
        if edge is None or (edge[0] is x._leaf and x not in self.inputs):
            return self._cut(value)
        recorded = self._recorded.get(edge, value)
        if recorded is value or recorded.type is not value.type or self.outer is None:
            return value
        # After a write under no_grad, the gradient still goes where the old elements' went. No bit changes.
        with Scope(Builder(self.program.body)):
            zero = self._cut(recorded) - recorded
            return self._cut(value) - METHODS["where"](METHODS["equal"](zero, zero), zero, 0)

    def _cut(self, value: Value) -> Value:
        return self.builder.create("pd_op.stop_gradient", [value]).result() if value in self._differentiable else value

    def note_saved(self, x: Tensor, copy: Tensor) -> tuple[Storage, int]:
        """The storage and version that a gradient's copy of x stands for. A second derivative saves the copy again."""
        if x.ndim == 0 and x.dtype.kind in "iu" and (uses := copy._value.uses) and uses[-1][0].name in _INDEXING:
            return copy._storage, copy._version  # eagerly such an index is read as a number, and nothing saves it
        root = root_behind(x)
        self._saved_from[copy._storage] = found = self._saved_from.get(root) or (root, root.version)
        return found

    def note_restored(self, root: Storage, version: int, refuse: Callable[[], None]) -> None:
        """A gradient takes what `root` held at that version. `refuse` raises if a write to it matters."""
        self.restored.setdefault(root, []).append(refuse)
        if root.version != version:
            refuse()

    def carry_gradients(self, tensors: Iterable[Tensor]) -> None:
        for x in tensors if self.shows_cuts else ():
            if x._edge:
                self._differentiable.add(x._value)
                self._recorded[x._edge] = x._value

    def present(self, x: Tensor) -> Operand:
        if not self.gives_values:
            return x
        if x not in self._shown:
            value = x._value
            if value in self._handles:
                value = self.builder.create("pd_op.assign" if x._edge else "pd_op.stop_gradient", [value]).result()
            self.show(x, value)
        return self._shown[x]

    def show(self, x: Tensor, value: Value) -> None:
        self._handles[value], self._shown[x] = x, value

    def latest(self, value: Value) -> Value:
        """What `value` has become through writes in place."""
        handle = self._handles.get(value)
        if handle is None or not (handle._version or handle._root in self.in_doubt):
            return value
        return self._in_step(handle)._value

    def may_share(self, source: Storage, copy: Storage) -> None:
        """A reshape has copied, but at other sizes, such as a 1 among swapped axes, it would give a view."""
        family = self._maybe_shared.setdefault(source, {source})
        family.add(copy)
        self._maybe_shared[copy] = family

    def needs_contiguous(self, root: Storage) -> None:
        """A write has passed a reshape that is a view because the shadows of inputs are contiguous."""
        for source in (x for x in self.inputs.values() if x.shadow._root is root):
            source.must_be_contiguous = True
            source.check_layout(source.tensor)
            if self.outer is not None:
                self.outer.needs_contiguous(source.tensor._root)

    def stands_for_view(self, picked: Picked) -> None:
        self.may_share(picked.source._root, picked.part._root)
        self._picked[picked.part._root] = picked

    def _in_step(self, x: Tensor) -> Tensor:
        """x, picked again if its source has been written."""
        if (root := x._root) in self.in_doubt and (picked := picked_for(root)):
            with Scope(self.builder):
                with GradMode(picked.has_gradient):
                    fresh = self.handle(picked.source[picked.index])
                self.in_doubt.remove(root)
                self._picking_again = root
                with GradMode(False):
                    METHODS["_update"](picked.part, fresh)
            picked.rewire(fresh)
        return x

    def check_certain(self, root: Storage) -> None:
        if root not in self.in_doubt:
            return
        if root in self._picked or any(root in roots for roots in self.overlaps.values()):
            message = "x[i] with a traced i is a copy here, so a write to it or to x shows in the other only eagerly"
            refuse(ModeError(f"{message}; write x[i] = y, or read x[i].clone()"))
        message = "unknown sizes decide whether a reshape is a view, and so whether a write shows in another tensor"
        refuse(SizeNeededError(f"{message}; clone() the result of the reshape"))

    def wrote(self, storage: Storage) -> None:
        if storage is self._picking_again:
            self._picking_again = None
        elif picked := picked_for(storage):
            picked.write_through()
        elif others := self._maybe_shared.get(storage):
            self.in_doubt |= others - {storage}
            for source in self.inputs:  # the caller will read it
                if source._root in others:
                    self.check_certain(source._root)
        for root in self.overlaps.get(storage, ()):
            self.in_doubt |= self._maybe_shared.get(root, {root})
        if storage in self._stores:
            name, earlier = self._stores[storage]
            if earlier is not None and not earlier.erased:
                earlier.erase()
            self._stores[storage] = name, self.builder.create(STORE, [storage.value], {"name": name})

    def shape_of(self, type: TensorType) -> list[Any]:
        return [UnknownSize(dim) if isinstance(dim, Expr) else dim for dim in type.dims]

    def live(self, getter: Callable[[], Tensor]) -> Tensor:
        """What the getter gives before each run. Its type must stay the same."""
        if self.outer is not None:
            return self.handle(self.outer.live(getter))
        holder = Tensor(getter())
        self.volatile.add(holder)
        self.preludes.append(lambda: holder._become(copy_of(getter())))
        return self.handle(holder)

    @contextmanager
    def capturing_anew(self) -> Iterator[None]:
        """For code that runs later than the rest, and so finds outer tensors as they are then."""
        earlier = self.captures, self.preludes, self.watched
        self.captures, self.preludes, self.watched = {}, [], {}
        try:
            yield
        finally:
            self.captures, self.preludes, self.watched = earlier

    def add_effect(self, callback: Callable[[], object]) -> None:
        if self.outer is not None:
            raise ModeError("Python state cannot change inside a branch or a loop of a program; change it outside")
        if self.gives_values:
            callback()
        else:
            self.preludes.append(callback)

    def watch(self, owner: object, attribute: str) -> None:
        if self.outer is not None:
            self.outer.watch(owner, attribute)
        elif (id(owner), attribute) not in self.watched:
            self.watched[id(owner), attribute] = owner, getattr(owner, attribute)


def trace_of(program: Program | None) -> Trace:
    """The trace of a program that users build on in static mode."""
    if program is None:
        raise ModeError("an op's body works on values alone, which have no views, gradients or other state")
    return program._trace or Trace(program, gives_values=True)


def picked_for(root: Storage) -> Picked | None:
    picked = root.trace and root.trace._picked.get(root)
    return picked if picked and picked.is_attached else None


def is_view(x: Tensor) -> bool:
    """Whether its base determines it. That of a detach() does not, though they share their elements."""
    if x._last_step or (picked := picked_for(x._root)) is None:
        return bool(x._last_step)
    return picked.part is x and (picked.has_gradient or x._gradient_edge is None)


def was_cut_off(x: Tensor) -> bool:
    """Whether it, or a view that it comes from, was made under no_grad and still has no gradient."""
    while x._gradient_edge is None:
        if x._last_step:
            x, _, follows = x._last_step
        elif picked := picked_for(x._root):
            x, follows = picked.source, picked.follows_gradient
        else:
            break
        if not follows:
            return True
    return False


def root_behind(x: Tensor) -> Storage:
    """The root that x would have eagerly."""
    while picked := picked_for(x._root):
        x = picked.source
    return x._root


def leak_error(x: Operand | Expr) -> Error:
    if isinstance(x, Expr):
        return ModeError("it was given an unknown size outside the program that has it")
    value = x if isinstance(x, Value) else x._storage.value
    where = f"\n  the value was made at {value.defining_op.origin}" if value.defining_op else ""
    if isinstance(x, Tensor):
        return ModeError(
            "it was given a tensor that has leaked from its trace, which ends with the function and follows no other "
            f"thread; return the tensor from the function, or write it into one that was made outside{where}"
        )
    if current_tracer() is None:
        return IRError(f"an operand belongs to another program{where}")
    return ModeError(
        f"it was given a static value in eager mode; call it inside program_guard, or fetch it with Executor.run{where}"
    )
