"""How a layer holds its parameters, buffers and sublayers, and walks through those of its descendants."""

from collections import UserDict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self
from weakref import ref

from newir._nest import flatten
from newir.nn.layer.spelling import spelled
from newir_core.dispatch.state import handle, present, update
from newir_core.dispatch.tensor import Parameter, Tensor, copy_of
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import current_trace
from newir_core.ir import Scope, Value
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

_TABLES = {"_parameters": "Parameter", "_buffers": "Tensor", "_sub_layers": "Layer"}
_ABSENT = object()


def _is_traced(x: object) -> bool:
    return isinstance(x, Value) or (isinstance(x, Tensor) and x._storage.trace is not None)


class _Table(UserDict[str, Any]):
    """Members of one kind, in order. Each is also a plain attribute of its owner, so that reading it costs nothing."""

    def __init__(self, owner: "Members", members: dict[str, Any]) -> None:
        self.data, self._owner = members, ref(owner)

    def __setitem__(self, name: str, member: Any) -> None:
        self.data[name] = member
        if (owner := self._owner()) is not None:
            owner._changed()
            if not hasattr(type(owner), name):  # a key such as "items" must not hide a method
                vars(owner)[name] = member

    def __delitem__(self, name: str) -> None:
        member = self.data.pop(name)
        if (owner := self._owner()) is not None:
            owner._changed()
            if vars(owner).get(name, self) is member:
                del vars(owner)[name]

    def copy(self) -> Any:
        return self.data.copy()


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Members:
    """The part of `Layer` that sorts its attributes into parameters, buffers and sublayers."""

    _revision = 0
    _parameters: _Table
    _buffers: _Table
    _sub_layers: _Table
    _non_persistable_buffer_names_set: set[str]

    def __init__(self) -> None:
        vars(self).update({table: _Table(self, {}) for table in _TABLES}, _non_persistable_buffer_names_set=set())

    def _changed(self) -> None:
        """Tell the functions that were compiled with this layer to trace it again."""
        vars(self)["_revision"] = self._revision + 1

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {table: vars(self)[table].copy() for table in _TABLES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {table: _Table(self, state[table]) for table in _TABLES})

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _table_of(self, name: str) -> str | None:
        return next((table for table in _TABLES if name in vars(self).get(table, ())), None)

    def _add(self, table: str, name: str, member: Any) -> None:
        ready = table in vars(self)
        enforce(ready, ArgumentError, "{} must call super().__init__() before it sets {}", type(self).__name__, name)
        if (held := self._table_of(name)) not in (None, table):
            del vars(self)[held][name]
        vars(self)[table][name] = member

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), property):
            return object.__setattr__(self, name, value)
        held, old = self._table_of(name), vars(self).get(name, _ABSENT)
        if value is old:
            return None
        if (trace := current_trace()) and held in (None, "_buffers") and not isinstance(value, Parameter):
            is_state = isinstance(value, Tensor | Value) or (held is None and any(map(_is_traced, flatten(value)[0])))
            if is_state and self._rebind(name, value, trace):
                return None
        if _is_traced(value) and held in (None, "_buffers"):
            self._buffers.data.pop(name, None)
            return object.__setattr__(self, name, value)
        if isinstance(value, Parameter):
            table: str | None = "_parameters"
        elif isinstance(value, Members):
            table = "_sub_layers"
        else:
            table = held if value is None else "_buffers" if isinstance(value, Tensor) else None
        if held not in (None, table) and table != "_parameters" and (held, table) != ("_buffers", "_sub_layers"):
            raise DTypeError(f"{name} takes a {_TABLES[held]} or None, not a {type(value).__name__}; delete it first")
        if table is not None:
            self._add(table, name, value)
        if table == "_buffers" and held is None:
            self._non_persistable_buffer_names_set.add(name)
        self._changed()
        return object.__setattr__(self, name, value)

    def _rebind(self, name: str, value: Any, trace: Trace) -> bool:
        """Assign under a trace, if that needs more than Python does. Other names for the old tensor keep its value."""
        old, key = vars(self).get(name), (id(self), name)
        fits = isinstance(old, Tensor | Value) and isinstance(value, Tensor | Value) and old.type is value.type
        if trace.outer is None and trace.gives_values:
            if not (fits and _is_traced(value) and isinstance(old, Tensor) and not _is_traced(old)):
                return False
            self._swap(name, twin := trace.succeed(old))
            update(twin, value)
            return True
        if trace.outer is not None and not fits:
            return False
        if trace.outer is not None and key not in trace.carriers:
            with Scope(trace.outer.builder):
                carrier = present(copy_of(handle(vars(self)[name])))
                if not self._rebind(name, carrier, trace.outer):
                    self._swap(name, carrier)
            trace.carriers[key] = vars(self)[name]
        trace.rebound.setdefault(key, (self, name, (old,) if name in vars(self) else ()))
        self._swap(name, value)
        return True

    def _swap(self, name: str, new: Any) -> None:
        vars(self)[name] = new
        if name in self._buffers:
            self._buffers.data[name] = new

    def __delattr__(self, name: str) -> None:
        if (table := self._table_of(name)) is None:
            object.__delattr__(self, name)
        else:
            del vars(self)[table][name]
        self._changed()

    def _register(self, table: str, name: str, member: Any, kind: type) -> None:
        enforce(isinstance(name, str), DTypeError, "a member's name must be a string, not {!r}", name)
        fits = member is None or isinstance(member, kind)
        enforce(fits, DTypeError, "{} must be a {} or None, not a {}", name, _TABLES[table], type(member).__name__)
        if table != "_sub_layers":
            enforce(name and "." not in name, ArgumentError, "a name must not be empty or hold a dot: {!r}", name)
            is_free = name not in vars(self) or self._table_of(name) == table
            enforce(is_free, ArgumentError, "this layer already has an attribute {!r}", name)
        self._add(table, name, member)

    def add_parameter(self, name: str, parameter: Any) -> Any:
        """Hold a parameter under a name, and return it."""
        self._register("_parameters", name, parameter, Parameter)
        return parameter

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """`add_parameter`, as PyTorch spells it."""
        self.add_parameter(name, param)

    @spelled("persistable", "persistent")
    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Hold a tensor that is not trained. A persistable one is part of the state dict."""
        self._register("_buffers", name, tensor, Tensor)
        transient = self._non_persistable_buffer_names_set
        (transient.discard if persistable else transient.add)(name)

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        """Hold a layer under a name, and return it."""
        self._register("_sub_layers", name, sublayer, Members)
        return sublayer

    def add_module(self, name: str, module: Any) -> None:
        """`add_sublayer`, as PyTorch spells it."""
        self.add_sublayer(name, module)

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """The layers that this one holds itself, each once."""
        seen = {id(None)}
        for name, layer in list(self._sub_layers.items()):
            if id(layer) not in seen:
                seen.add(id(layer))
                yield name, layer

    def children(self) -> Iterator[Any]:
        """`named_children`, without the names."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        """All descendants with their dotted paths, parents first. Those in `layers_set` are left out."""
        seen = set() if layers_set is None else layers_set
        if include_self:
            if self in seen:
                return
            yield prefix, self
        if remove_duplicate:
            seen.add(self)
        for name, layer in list(self._sub_layers.data.items()):
            if layer is not None:
                yield from layer.named_sublayers(_joined(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Any]:
        """All descendants, parents first."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """This layer and its descendants, with their dotted paths."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Any]:
        """This layer and its descendants."""
        return iter(self.sublayers(include_self=True))

    def apply(self, fn: Callable[[Any], object]) -> Self:
        """Call `fn` on every descendant, children first, and then on this layer."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def _named_tensors(self, table: str, prefix: str, deep: bool, once: bool) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, layer in self.named_sublayers(prefix, True, None, once) if deep else [(prefix, self)]:
            for name, tensor in list(getattr(layer, table).data.items()):
                if tensor is not None and not (once and id(tensor) in seen):
                    seen.add(id(tensor))
                    yield _joined(path, name), tensor

    @spelled("include_sublayers", "recurse")
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters, with their dotted paths."""
        return self._named_tensors("_parameters", prefix, include_sublayers, remove_duplicate)

    @spelled("include_sublayers", "recurse")
    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """The parameters, each once."""
        return [parameter for _, parameter in self.named_parameters(include_sublayers=include_sublayers)]

    @spelled("include_sublayers", "recurse")
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers, with their dotted paths."""
        return self._named_tensors("_buffers", prefix, include_sublayers, remove_duplicate)

    @spelled("include_sublayers", "recurse")
    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """The buffers, each once."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def _find(self, table: str, target: str) -> Any:
        path, _, name = target.rpartition(".")
        member = getattr(self.get_sublayer(path), table).get(name)
        if member is None:
            raise AttributeError(f"{type(self).__name__} has no {_TABLES[table]} at {target!r}")
        return member

    def get_sublayer(self, target: str) -> Any:
        """The descendant at a dotted path."""
        return self._find("_sub_layers", target) if target else self

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        return self._find("_parameters", target)

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        return self._find("_buffers", target)

    @spelled("layer", "module")
    def set_sublayer(self, target: str, layer: Any, strict: bool = False) -> None:
        """Put a layer at a dotted path. With `strict` it must replace one."""
        enforce(target, ArgumentError, "the path of a sublayer cannot be empty")
        if strict:
            self.get_sublayer(target)
        path, _, name = target.rpartition(".")
        self.get_sublayer(path).add_sublayer(name, layer)

    register_module, get_submodule, set_submodule = add_module, get_sublayer, set_sublayer
