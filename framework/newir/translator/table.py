"""Table rows, for ops that differ from another only in names. Each family keeps its rows beside its transcribers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, OpTranscriber, Outputs, by_slot
from newir.translator.settings import dtype_of
from newir_core.dispatch.op import OPS, Role


@dataclass(frozen=True)
class Renaming:
    """A legacy op as one of ours. `inputs` are the slots of our op's operands, and `outputs` those of its results.

    An attribute keeps its name unless `attrs` gives the legacy one. Where a file lacks it, `defaults` applies, or
    else our op's default.
    """

    op: str
    inputs: str = "X"
    attrs: dict[str, str] = field(default_factory=dict)
    outputs: str = ""
    defaults: dict[str, Any] = field(default_factory=dict)

    def __call__(self, legacy: LegacyOp) -> Outputs:
        record, slots = OPS[self.op], iter(self.inputs.split())
        read = {
            Role.OPERAND: legacy.input,
            Role.OPTIONAL_OPERAND: legacy.optional_input,
            Role.OPERAND_LIST: legacy.inputs,
        }
        arguments: dict[str, Any] = {}
        for name, role in record.parameters:
            if role in read:
                arguments[name] = read[role](next(slots))
            elif name == "data_format":
                arguments[name] = legacy.data_format(self.attrs.get(name, name))
            elif (setting := legacy.attr(self.attrs.get(name, name), self.defaults.get(name))) is not None:
                arguments[name] = dtype_of(setting) if role is Role.DTYPE_ATTRIBUTE else setting
        results: Any = record(**arguments)
        return dict(zip(self.outputs.split(), results, strict=True)) if self.outputs else results


@dataclass(frozen=True)
class Calling:
    """A legacy op as a function of several ops. It gets one value from each of `inputs`, and `attrs` by keyword."""

    function: Callable[..., Any]
    inputs: str = "X"
    attrs: str = ""

    def __call__(self, legacy: LegacyOp) -> Any:
        return self.function(*map(legacy.input, self.inputs.split()), **legacy.given(self.attrs))


@dataclass(frozen=True)
class Respelling:
    """An op of Paddle 3 as an older one, which has names for its slots and other names for its attributes.

    `inputs` and `outputs` are the older op's slots by position, and `attrs` maps new names to older ones.
    Where the meaning has changed too, `transcriber` stands in for the older op's.
    """

    type: str
    inputs: str = "X"
    attrs: dict[str, str] = field(default_factory=dict)
    outputs: str = "Out"
    transcriber: OpTranscriber | None = None

    def __call__(self, op: LegacyOp) -> Outputs:
        slots = {str(position): slot for position, slot in enumerate(self.inputs.split())}
        outputs = self.outputs.split()
        transcriber = self.transcriber or TRANSCRIBERS[self.type]
        results = by_slot(op._transcribe_as(self.type, transcriber, slots, self.attrs), outputs)
        added = {slot: values for slot, values in results.items() if slot in op._outputs}  # such as a ring's turn
        return added | {str(outputs.index(slot)): values for slot, values in results.items() if slot in outputs}


def renames(rows: Mapping[str, OpTranscriber]) -> None:
    """Register rows by legacy op type."""
    TRANSCRIBERS.update(rows)


def respells(rows: Mapping[str, OpTranscriber]) -> None:
    """Register rows by Paddle 3's name, without `pd_op.`. The IR is pure, so a row serves the in-place form too."""
    TRANSCRIBERS.update({f"pd_op.{name}{suffix}": row for name, row in rows.items() for suffix in ("", "_")})


def in_both_spellings(rows: Mapping[str, Renaming | Calling]) -> None:
    """Register rows for ops whose name and attributes Paddle 3 kept, and whose operands are in the row's order."""
    renames(rows)
    respells(
        {name: Respelling(name, row.inputs, outputs=getattr(row, "outputs", "") or "Out") for name, row in rows.items()}
    )
