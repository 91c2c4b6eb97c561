"""The ops at a program's edges. They have no body: the executor gives them their meaning."""

from collections.abc import Mapping, Sequence
from typing import Any

from newir.ops.record import PD_OP
from newir_core.dispatch.tracer import active_builder, current_tracer
from newir_core.ir import Dim, Expr, OpDefinition, TensorType, Value, as_dtype, symbol, tensor_type
from newir_core.ir.dialect import source_definition
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, ModeError, enforce


def _offsets_type(types: Sequence[TensorType], attrs: Mapping[str, Any]) -> list[TensorType]:
    return [tensor_type([symbol()], int64)]


DATA = PD_OP.define("data", source_definition("An input, fed by name.", pure=False))
FETCH = PD_OP.define(
    "fetch", OpDefinition("A named output.", lambda types, attrs: (), pure=False, operand_count=1, text_attrs=("name",))
)
SEQUENCE_OFFSETS = PD_OP.define(
    "sequence_offsets", OpDefinition("A level of an input's LoD.", _offsets_type, operand_count=1)
)


def _create(name: str, *arguments: Any) -> tuple[Value, ...]:
    if current_tracer() is not None:
        raise ModeError(
            f"{name.partition('.')[2]}: it exists only in static mode; call newir.enable_static() first, "
            "or build it inside newir.static.program_guard(...) or a %%newir cell"
        )
    return active_builder().create(name, *arguments).results


def declared_type(shape: Sequence[Dim | None], dtype: object) -> TensorType:
    """Each None or -1 becomes a size of its own."""
    dims = [symbol() if dim is None or dim == -1 else dim for dim in shape]
    return tensor_type([dim if isinstance(dim, Expr) else int(dim.__index__()) for dim in dims], as_dtype(dtype))


def data(name: str, shape: Sequence[Dim | None], dtype: object = "float32") -> Value:
    """An input of the current program. A size of None or -1 may differ in each call."""
    enforce(isinstance(name, str), ArgumentError, "an input's name must be a string, not {!r}", name)
    (value,) = _create(DATA, (), {"name": name}, [declared_type(shape, dtype)])
    value.name = name
    return value


def fetch(x: Value, name: str) -> None:
    """Make `x` an output of the current program."""
    _create(FETCH, [x], {"name": name})


def sequence_offsets(x: Value, level: int = -1) -> Value:
    """Where each sequence starts in the input `x`, and where the last one ends. Levels count back from the finest."""
    enforce(level < 0, ArgumentError, "the finest level is -1 and the others go down from there, not {}", level)
    return _create(SEQUENCE_OFFSETS, [x], {"level": level})[0]
