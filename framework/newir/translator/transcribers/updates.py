"""The optimizers of Paddle 3's programs. The reader makes them assign to their state."""

from dataclasses import dataclass, replace

from newir.formats.optimizer_slots import OPTIMIZER_SLOTS
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, Outputs, by_slot
from newir.translator.table import respells
from newir.translator.transcribers.optimizers import output_slot


@dataclass(frozen=True)
class Update:
    """An update as the older op of its name. That one also looks at its variables, so their slots are renamed too."""

    type: str

    def __call__(self, op: LegacyOp) -> Outputs:
        operands, updated = (names.split() for names in OPTIMIZER_SLOTS[self.type])
        slots = {str(position): slot for position, slot in enumerate(operands)}
        results = {str(position): output_slot(slot) for position, slot in enumerate(updated)}
        described = replace(
            op._described,
            type=self.type,
            inputs={slots.get(slot, slot): names for slot, names in op._described.inputs.items()},
            outputs={results.get(slot, slot): names for slot, names in op._outputs.items()},
        )
        older = LegacyOp(described, {slots.get(slot, slot): xs for slot, xs in op._inputs.items()}, op._translator)
        new = by_slot(TRANSCRIBERS[self.type](older), [])
        op.ignore(*older._read, *(position for position, slot in slots.items() if slot in older._read))
        return {position: new[slot] for position, slot in results.items() if slot in new}


respells({type: Update(type) for type in OPTIMIZER_SLOTS})
