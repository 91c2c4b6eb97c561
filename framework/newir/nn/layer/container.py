"""Layers that hold lists and dictionaries of layers or parameters."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from newir.nn.layer.layers import Layer
from newir.nn.layer.spelling import spelled
from newir_core.dispatch.state import watch
from newir_core.dispatch.tensor import Parameter
from newir_core.utils.errors import DTypeError, OutOfRangeError, enforce

__all__ = ["LayerDict", "LayerList", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]

Pairs = Mapping[str, Any] | Iterable[tuple[str, Any]]


class _Container(Layer):
    _table = "_sub_layers"

    def _members(self) -> dict[str, Any]:
        """A container is read without being called, so reading is what a compiled function must notice."""
        watch(self, "_revision")
        return getattr(self, self._table).data

    def _put(self, name: str, member: Any) -> None:
        (self.add_sublayer if self._table == "_sub_layers" else self.add_parameter)(name, member)

    def __len__(self) -> int:
        return len(self._members())


class _List(_Container):
    def __iter__(self) -> Iterator[Any]:
        return iter(self._members().values())

    def _name_at(self, index: int | str) -> str:
        if isinstance(index, str):
            return index
        names = list(self._members())
        enforce(-len(names) <= index < len(names), OutOfRangeError, "there is no index {} among {}", index, len(names))
        return names[index]

    def _like(self, members: Iterable[Any]) -> Layer:
        raise NotImplementedError

    def __getitem__(self, index: int | str | slice) -> Any:
        return self._like(list(self)[index]) if isinstance(index, slice) else self._members()[self._name_at(index)]

    def __setitem__(self, index: int | str, member: Any) -> None:
        self._put(self._name_at(index), member)

    def _renumber(self, members: list[Any]) -> None:
        getattr(self, self._table).clear()
        self.extend(members)

    def __delitem__(self, index: int | str | slice) -> None:
        names = list(self._members())[index] if isinstance(index, slice) else [self._name_at(index)]
        for name in names:
            del getattr(self, self._table)[name]

    @spelled("member", "sublayer", "module", "parameter")
    def append(self, member: Any) -> Self:
        """Add one at the end."""
        number = len(self)
        while str(number) in self._members():
            number += 1
        self._put(str(number), member)
        return self

    @spelled("members", "sublayers", "modules", "sequential")
    def extend(self, members: Iterable[Any]) -> Self:
        """Add several at the end."""
        for member in list(members):
            self.append(member)
        return self


class _Layers(_List):
    @spelled("sublayer", "module")
    def insert(self, index: int, sublayer: Layer) -> Self:
        """Add a layer before a position. All the layers are then named by their positions."""
        enforce(isinstance(sublayer, Layer), DTypeError, "it takes a Layer, not a {}", type(sublayer).__name__)
        layers = list(self)
        enforce(abs(index) <= len(layers), OutOfRangeError, "there is no index {} among {}", index, len(layers))
        self._renumber([*layers[:index], sublayer, *layers[index:]])
        return self

    def pop(self, key: int | slice = -1) -> Any:
        """Remove a layer, and return it."""
        layer = self[key]
        del self[key]
        return layer


class Sequential(_Layers):
    """Layers that run one after the other. It takes layers, pairs of a name and a layer, or one dictionary."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        entries = layers[0].items() if len(layers) == 1 and isinstance(layers[0], Mapping) else layers
        for entry in entries:
            if isinstance(entry, list | tuple):
                is_pair = len(entry) == 2 and isinstance(entry[0], str)
                enforce(is_pair, DTypeError, "Sequential takes layers or (name, layer) pairs; unpack a list with *")
                self._put(*entry)
            else:
                self.append(entry)

    def _like(self, members: Iterable[Any]) -> Layer:
        return Sequential(*members)

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.data.values():
            input = layer(input)
        return input


class LayerList(_Layers):
    """A list whose layers count as sublayers."""

    @spelled("sublayers", "modules")
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def _like(self, members: Iterable[Any]) -> Layer:
        return LayerList(members)

    def __delitem__(self, index: int | str | slice) -> None:
        super().__delitem__(index)
        self._renumber(list(self))

    def __add__(self, other: Iterable[Layer]) -> "LayerList":
        return LayerList([*self, *other])

    def __iadd__(self, other: Iterable[Layer]) -> Self:
        return self.extend(other)


class ParameterList(_List):
    """A list whose parameters count as the layer's."""

    _table = "_parameters"

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        self.extend(() if parameters is None else parameters)

    def _like(self, members: Iterable[Any]) -> Layer:
        return ParameterList(members)


class _Dict(_Container):
    def __iter__(self) -> Iterator[str]:
        return iter(self._members())

    def __contains__(self, key: object) -> bool:
        return key in self._members()

    def __getitem__(self, key: str) -> Any:
        return self._members()[key]

    def __setitem__(self, key: str, member: Any) -> None:
        self._put(key, member)

    def __delitem__(self, key: str) -> None:
        del getattr(self, self._table)[key]

    def keys(self) -> Iterable[str]:
        return self._members().keys()

    def values(self) -> Iterable[Any]:
        return self._members().values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._members().items()

    def pop(self, key: str) -> Any:
        return getattr(self, self._table).pop(key)

    def clear(self) -> None:
        getattr(self, self._table).clear()

    @spelled("members", "sublayers", "modules", "parameters")
    def update(self, members: Pairs) -> None:
        """Add or replace those of a dictionary, or of a list of pairs."""
        for key, member in dict(members).items():
            self[key] = member


class LayerDict(_Dict):
    """An ordered dictionary whose layers count as sublayers."""

    @spelled("sublayers", "modules")
    def __init__(self, sublayers: Pairs | None = None) -> None:
        super().__init__()
        self.update(sublayers or {})


class ParameterDict(_Dict):
    """An ordered dictionary whose parameters count as the layer's."""

    _table = "_parameters"

    def __init__(self, parameters: Pairs | None = None) -> None:
        super().__init__()
        self.update(parameters or {})


ModuleDict, ModuleList = LayerDict, LayerList
