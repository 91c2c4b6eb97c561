"""A Paddle program as it was saved, whichever format it came in."""

from dataclasses import dataclass, field
from typing import Any

# Paddle's numbers for element types.
DTYPE_NAMES = {
    **{0: "bool", 1: "int16", 2: "int32", 3: "int64", 4: "float16", 5: "float32", 6: "float64"},
    **{20: "uint8", 21: "int8", 22: "bfloat16", 23: "complex64", 24: "complex128"},
}


@dataclass
class VarDesc:
    """Only a weight's or a feed's shape can be trusted. `is_weight` means that the parameter files hold it."""

    name: str
    dtype: str = "float32"
    shape: tuple[int, ...] = ()
    lod_level: int = 0
    is_weight: bool = False


@dataclass
class OpDesc:
    """`inputs` and `outputs` list the variables in each slot."""

    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attrs: dict[str, Any]


@dataclass(eq=False, repr=False)
class LegacyProgram:
    """A program in one of Paddle's formats. `newir.pir.translate_to_pir` turns it into one that newir can run."""

    variables: dict[str, VarDesc]
    ops: list[OpDesc]
    nested_ops: list[OpDesc] = field(default_factory=list)  # those in the blocks of control flow

    @property
    def weights(self) -> list[VarDesc]:
        """In the order of a combined parameter file."""
        return sorted((variable for variable in self.variables.values() if variable.is_weight), key=lambda x: x.name)

    def __repr__(self) -> str:
        def slots(names: dict[str, list[str]]) -> str:
            return ", ".join(f"{slot}={' '.join(variables)}" for slot, variables in names.items() if variables)

        return "\n".join(f"{slots(op.outputs)} <- {op.type}({slots(op.inputs)})" for op in self.ops)
