"""A Paddle program as it was saved, whichever format it came in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

# Paddle's numbers for element types.
DTYPE_NAMES = {
    **{0: "bool", 1: "int16", 2: "int32", 3: "int64", 4: "float16", 5: "float32", 6: "float64"},
    **{20: "uint8", 21: "int8", 22: "bfloat16", 23: "complex64", 24: "complex128"},
    **{32: "float8_e4m3fn", 33: "float8_e5m2"},
}
# Holds the place of a gradient that is not wanted, or not there.
NO_VARIABLE = "@EMPTY@"
GRAD = "@GRAD"


@dataclass
class VarDesc:
    """Only a weight's or a feed's shape can be trusted. `is_weight` means that the parameter files hold it.

    Texts are sequences of UTF-8 bytes, and a vocabulary is the bytes that a parameter file has for it.
    """

    name: str
    dtype: str = "float32"
    shape: tuple[int, ...] = ()
    lod_level: int = 0
    is_weight: bool = False
    is_feed: bool = False
    is_array: bool = False
    is_sparse: bool = False
    is_vocabulary: bool = False
    stops_gradient: bool | None = None  # older files do not say


@dataclass(eq=False)
class BlockDesc:
    """The ops under a branch or a loop. They see the variables outside, except for those named `local`."""

    ops: list["OpDesc"]
    local: frozenset[str]


@dataclass(eq=False)
class OpDesc:
    """`inputs` and `outputs` list the variables in each slot."""

    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attrs: dict[str, Any]
    blocks: list[BlockDesc] = field(default_factory=list)
    position: int = 0


def names_in(slots: dict[str, list[str]]) -> list[str]:
    return [name for names in slots.values() for name in names if name != NO_VARIABLE]


def walk(ops: Iterable[OpDesc]) -> Iterator[OpDesc]:
    """Each op, followed by those in its blocks."""
    for op in ops:
        yield op
        for block in op.blocks:
            yield from walk(block.ops)


@dataclass(eq=False, repr=False)
class LegacyProgram:
    """A program in one of Paddle's formats. `newir.pir.translate_to_pir` turns it into one that newir can run."""

    variables: dict[str, VarDesc]
    ops: list[OpDesc]

    def __post_init__(self) -> None:
        for position, op in enumerate([*self.ops, *self.nested_ops]):
            op.position = position

    @property
    def nested_ops(self) -> list[OpDesc]:
        """Those in the blocks of control flow."""
        return [nested for op in self.ops for block in op.blocks for nested in walk(block.ops)]

    @property
    def weights(self) -> list[VarDesc]:
        """In the order of a combined parameter file."""
        return sorted((variable for variable in self.variables.values() if variable.is_weight), key=lambda x: x.name)

    def _arrays_among(self, names: Iterable[object]) -> frozenset[str]:
        return frozenset(x for x in names if isinstance(x, str) and x in self.variables and self.variables[x].is_array)

    def __repr__(self) -> str:
        def slots(names: dict[str, list[str]]) -> str:
            return ", ".join(f"{slot}={' '.join(variables)}" for slot, variables in names.items() if variables)

        def lines(ops: list[OpDesc], indent: str) -> Iterator[str]:
            for op in ops:
                yield f"{indent}{slots(op.outputs)} <- {op.type}({slots(op.inputs)})"
                for block in op.blocks:
                    yield from lines(block.ops, indent + "    ")

        return "\n".join(lines(self.ops, ""))
