"""Registers transcribers for custom C++ ops, in both of Paddle's formats."""

from collections.abc import Callable
from typing import TypeVar

from newir.formats.custom_ops import GENERATION_OPS
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import OpTranscriber, Outputs
from newir.translator.table import Respelling, renames

T = TypeVar("T", bound=OpTranscriber)


def _by_plain_slots(transcriber: OpTranscriber) -> OpTranscriber:
    """In protobuf, the slot of an input that may be absent has a suffix."""

    def transcribe(op: LegacyOp) -> Outputs:
        slots = {slot: slot.removesuffix("@OPTIONAL") for slot in op._inputs}
        return op._transcribe_as(op.type, transcriber, slots, {})

    transcribe.__name__ = getattr(transcriber, "__name__", "table")
    return transcribe


def custom_op(type: str, inputs: str, outputs: str, is_in_place: bool = False) -> Callable[[T], T]:
    """The slots are in the order in which Paddle 3 saves them."""

    def register(transcriber: T) -> T:
        row = Respelling(type, inputs, outputs=outputs, transcriber=transcriber)
        renames({type: _by_plain_slots(transcriber), f"custom_op.{type}{'_' * is_in_place}": row})
        return transcriber

    return register


def generation_op(*types: str) -> Callable[[T], T]:
    """For the ops whose slots the readers know too."""

    def register(transcriber: T) -> T:
        for type in types:
            slots = GENERATION_OPS[type]
            custom_op(type, slots.inputs, " ".join(slots.all_outputs), bool(slots.written))(transcriber)
        return transcriber

    return register
