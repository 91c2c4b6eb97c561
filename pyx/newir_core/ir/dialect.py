"""Dialects: named families of ops, each op with its type rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from newir_core.ir.types import TensorType
from newir_core.utils.errors import IRError

TypeRule: TypeAlias = Callable[[Sequence[TensorType], Mapping[str, Any]], Sequence[TensorType]]


@dataclass(frozen=True)
class OpDefinition:
    """An op without a type rule states its result types. One that is not pure is never merged or dropped."""

    doc: str
    type_rule: TypeRule | None = None
    pure: bool = True
    # What the verifier asks of an op without a type rule; None allows any number.
    operand_count: int | None = None
    result_count: int | None = None
    text_attrs: tuple[str, ...] = ()
    runs_one_region: bool = False  # and gives what that yields


OPAQUE = OpDefinition("An op that newir carries along but does not understand.", pure=False)
_dialects: dict[str, "Dialect"] = {}


class Dialect:
    """Making one registers it. An open dialect accepts any name, as an opaque op."""

    def __init__(self, name: str, open: bool = False) -> None:
        self.name, self.open = name, open
        # Asked for a name that is missing. It may define that op, and says whether it did.
        self.derive: Callable[[str], object] = lambda name: False
        self.ops: dict[str, OpDefinition] = {}
        _dialects[name] = self

    def define(self, name: str, definition: OpDefinition) -> str:
        """Add an op, and return its full name."""
        self.ops[name] = definition
        return f"{self.name}.{name}"


def definition_of(full_name: str) -> OpDefinition:
    prefix, _, name = full_name.partition(".")
    dialect = _dialects.get(prefix)
    if dialect is None or not (dialect.open or name in dialect.ops or dialect.derive(name)):
        raise IRError(f"there is no op named {full_name!r}")
    return dialect.ops.get(name, OPAQUE)


def source_definition(doc: str, pure: bool) -> OpDefinition:
    """For an op that brings one named value into a program."""
    return OpDefinition(doc, pure=pure, operand_count=0, result_count=1, text_attrs=("name",))


builtin = Dialect("builtin")
PARAMETER = builtin.define("parameter", source_definition("A weight, whose value the program holds by name.", True))
STORE = builtin.define(
    "store",
    OpDefinition("A parameter's value after the run.", lambda types, attrs: (), False, 1, text_attrs=("name",)),
)
YIELD = builtin.define("yield", OpDefinition("Ends a block with its results.", lambda types, attrs: (), pure=False))
