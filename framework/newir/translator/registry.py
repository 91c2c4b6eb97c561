"""Which transcriber handles each type of legacy op."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeAlias, TypeVar

from newir.translator.legacy_op import LegacyOp
from newir_core.ir import Value

Outputs: TypeAlias = Value | Sequence[Value] | Mapping[str, Value | Sequence[Value]]


class OpTranscriber(Protocol):
    """Builds what a legacy op means by calling newir's ops.

    It returns the value or values of the op's main output, or a dictionary by output slot.
    """

    def __call__(self, op: LegacyOp, /) -> Outputs: ...


T = TypeVar("T", bound=OpTranscriber)

TRANSCRIBERS: dict[str, OpTranscriber] = {}
# For ops that are given a tensor array. Some types, such as `assign`, have a transcriber in each table.
ARRAY_TRANSCRIBERS: dict[str, OpTranscriber] = {}
_MAIN_SLOTS = ("Out", "Y", "Output", "0")


def transcribes(*types: str) -> Callable[[T], T]:
    """Register a transcriber for these op types, in place of any that they have."""

    def register(transcriber: T) -> T:
        TRANSCRIBERS.update(dict.fromkeys(types, transcriber))
        return transcriber

    return register


def by_slot(outputs: Outputs, slots: Sequence[str]) -> dict[str, list[Value]]:
    """What a transcriber returned, for an op with these output slots."""
    if not isinstance(outputs, Mapping):
        outputs = {next((slot for slot in _MAIN_SLOTS if slot in slots), slots[0] if slots else "Out"): outputs}
    return {slot: [values] if isinstance(values, Value) else list(values) for slot, values in outputs.items()}
