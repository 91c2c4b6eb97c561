"""Translates one block of legacy ops: the driver offers each opaque op to its transcriber."""

import reprlib
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import Any

from newir import _C_ops as ops
from newir.formats.legacy import LegacyProgram, OpDesc, names_in, walk
from newir.ops.effects import is_effect_state
from newir.ops.io import FETCH
from newir.translator.arrays import is_array
from newir.translator.flow import flowing_variables
from newir.translator.gradient import Forward, distinct, find_transcriber
from newir.translator.harmless import is_harmless
from newir.translator.importer import Importer
from newir.translator.known_values import Sources, known_numbers, numbers_or_sizes
from newir.translator.legacy_op import LegacyOp
from newir.translator.lost_gradients import WHY_LOST
from newir.translator.outside_state import why_untranslated
from newir.translator.registry import ARRAY_TRANSCRIBERS, OpTranscriber, by_slot
from newir.translator.report import Gap, Transcription
from newir.translator.sparse import is_sparse
from newir.translator.variables import CONTROL_SLOTS
from newir_core.ir import Operation, Outcome, Rewriter, Value, apply_rules, rewrites
from newir_core.ir.rewrite import is_dead
from newir_core.utils.errors import Error, UnsupportedError, enforce

_MAX_LISTED = 40
# What an op with slots or settings that Paddle never saves makes a transcriber raise.
_TRANSCRIBER_ERRORS = Error, TypeError, ValueError, LookupError, ArithmeticError, AttributeError, StopIteration


class NestedGapsError(UnsupportedError):
    """An op's block has gaps. They are reported in its place."""

    def __init__(self, gaps: Sequence[Gap]) -> None:
        super().__init__("its block has ops that were not translated")
        self.gaps = gaps


class BlockTranslator:
    """`sources` gives the numbers in an input or a weight, if they may be built in. `first_key` makes the random state.

    In a block that has a gradient block, only the variables in `flowing` pass a gradient on.
    """

    def __init__(
        self,
        legacy: LegacyProgram,
        importer: Importer,
        sources: Sources,
        first_key: Callable[[], Value],
        flowing: Set[str] | None = None,
    ) -> None:
        self.legacy, self.importer, self.sources = legacy, importer, sources
        self.gaps: list[Gap] = []
        self.key: Value | None = None
        self.final: dict[str, Value | None] = {}  # what the ops have last written to each variable
        self.writes: dict[int, dict[str, Value | None]] = {}  # what the op at each position wrote
        self._first_key, self._flowing = first_key, flowing
        self._gradient_ops: dict[OpDesc, list[OpDesc]] = {}
        self._forwards: dict[OpDesc, Forward] = {}

    def run(self) -> None:
        for gradient, forward in self.importer.forward_ops.items():
            self._gradient_ops.setdefault(forward, []).append(gradient)

        @rewrites()
        def transcribe(op: Operation, rewriter: Rewriter) -> Outcome:
            described, key = self.importer.described.get(op), self.key
            if described is None:
                return rewriter.decline()
            rewriter.note = Transcription(described)
            try:
                results = self._transcribe(op, described, rewriter)
            except _TRANSCRIBER_ERRORS as error:
                reason = str(error).split("\n")[0] if isinstance(error, Error) else _misfit(error, op, described)
                self.key = key
                self.gaps += error.gaps if isinstance(error, NestedGapsError) else _gaps_of(described, reason)
                self.final.update(zip(names_in(described.outputs), op.results, strict=True))
                return rewriter.decline(reason)
            self.final |= (written := dict(zip(names_in(described.outputs), results, strict=True)))
            self.writes.setdefault(described.position, {}).update(written)
            return rewriter.replace(*results)

        apply_rules(self.importer.program, "translate", [transcribe], repeat=False)

    def numbers_of(self, x: Value, as_sizes: bool) -> list[Any] | None:
        known = known_numbers(x, self.sources)
        return numbers_or_sizes(x) if known is None and as_sizes else known

    def current_key(self) -> Value:
        self.key = self._first_key() if self.key is None else self.key
        return self.key

    def random_key(self) -> Value:
        key: Value = ops.advance_key(self.current_key())
        self.key = key
        return key

    def forward_of(self, op: OpDesc) -> Forward | None:
        """What the forward op of a gradient op became, or None if the program has none."""
        if (forward := self.importer.forward_ops.get(op)) is None:
            return None
        enforce(forward in self._forwards, UnsupportedError, "its forward op was not translated")
        return self._forwards[forward]

    def flowing_in(self, op: OpDesc) -> Set[str] | None:
        """The variables in the op's blocks that pass a gradient on, in any backward pass."""
        if op not in self._gradient_ops:
            return self._flowing
        return {name for x in self._gradient_ops[op] for name in flowing_variables(op, x, self.legacy.variables)}

    def _transcribe(self, op: Operation, described: OpDesc, rewriter: Rewriter) -> list[Value | None]:
        """A value for each of the op's results, or None for one that is not computed and not used."""
        if reason := described.attrs.get(WHY_LOST):
            raise UnsupportedError(str(reason))
        transcriber = _transcriber_for(described.type, any(map(is_array, op.operands)))
        rewriter.rule_name = getattr(transcriber, "__name__", "table")
        operands, old_results = iter(op.operands), iter(op.results)
        inputs = {slot: list(islice(operands, len(names_in({slot: x})))) for slot, x in described.inputs.items()}
        inputs = distinct(inputs) if described in self._gradient_ops else inputs
        legacy = LegacyOp(described, inputs, self)
        legacy._used = {name for name, x in zip(names_in(described.outputs), op.results, strict=True) if x.use_count}
        if forward := self.forward_of(described):
            legacy._inputs = {**forward.outputs, **forward.inputs, **inputs}
            legacy._attrs = forward.described.attrs | described.attrs
            legacy.ignore(*forward.outputs, *forward.inputs, *forward.described.attrs)
        outputs = by_slot(transcriber(legacy), list(described.outputs))
        rewriter.note = Transcription(described, legacy._consulted)
        unread = legacy._unread()
        enforce(not unread, UnsupportedError, "its transcriber does not handle {}", ", ".join(unread))

        results: list[Value | None] = []
        for slot in described.outputs:
            names, values = names_in({slot: described.outputs[slot]}), outputs.get(slot)
            fits = values is None or not names or len(values) == len(names)
            enforce(fits, UnsupportedError, "its output {} has {} tensors", slot, len(names))
            for number, (name, old) in enumerate(zip(names, old_results, strict=False)):
                new = values[number] if values else _unchanged_input(described, inputs, name)
                enforce(new is not None or not old.use_count, UnsupportedError, "its output {} is used", slot)
                if new is not None and is_sparse(new):
                    leaves = self.importer.variable(name).is_weight or any(user.name == FETCH for user in old.users)
                    enforce(not leaves, UnsupportedError, "its result is sparse, and cannot be fetched or stored")
                if new is not None and self._flowing is not None and name not in self._flowing:
                    is_stopped = new.dtype.kind == "f" and not described.blocks and not is_effect_state(name)
                    new = ops.stop_gradient(new) if is_stopped else new
                results.append(None if new is None else _own_value(new, old, results))
        created, kept = rewriter.builder.created or [], {*results, self.key}
        if described in self._gradient_ops:
            self._forwards[described] = Forward(described, inputs, outputs, [x for x in created if not x.erased])
        else:
            for added in reversed(created):
                if not added.erased and is_dead(added) and kept.isdisjoint(added.results):
                    added.erase()
        return results


def _transcriber_for(type: str, has_array: bool) -> OpTranscriber:
    transcriber = (has_array and ARRAY_TRANSCRIBERS.get(type)) or find_transcriber(type)
    if transcriber is None:
        raise UnsupportedError(why_untranslated(type))
    takes_arrays = type in ARRAY_TRANSCRIBERS or type.removesuffix("_grad") in CONTROL_SLOTS
    enforce(takes_arrays or not has_array, UnsupportedError, "it is given a tensor array")
    return transcriber


def _misfit(error: Exception, op: Operation, described: OpDesc) -> str:
    """Python's error names no input or attribute, so they are listed with it."""
    slots = (slot for slot, names in described.inputs.items() for _ in names_in({slot: names}))
    given = [f"{slot}: {x.type}" for slot, x in zip(slots, op.operands, strict=True)]
    given += [f"{name}={reprlib.repr(x)}" for name, x in described.attrs.items() if not is_harmless(name, x)]
    listed = ", ".join(given[:_MAX_LISTED]) + (", ..." if len(given) > _MAX_LISTED else "")
    return f"its transcriber raised {error!r} for {listed or 'an op without inputs'}"


def _gaps_of(op: OpDesc, reason: str) -> list[Gap]:
    """With those of its nested ops that can be told without translating them."""
    unknown = [x for x in islice(walk([op]), 1, None) if find_transcriber(x.type) is None]
    saved = replace(op, type="select_output") if op.type == "select_input_grad" else op
    return [Gap.of(saved, reason), *(Gap.of(x, why_untranslated(x.type)) for x in unknown)]


def _unchanged_input(described: OpDesc, inputs: Mapping[str, list[Value]], name: str) -> Value | None:
    """An output that the transcriber leaves out and that is also an input, such as a running mean, keeps its value."""
    values = (value for values in inputs.values() for value in values)
    return next((x for own, x in zip(names_in(described.inputs), values, strict=True) if own == name), None)


def _own_value(new: Value, old: Value, taken: list[Value | None]) -> Value:
    """`new`, in a form that can carry the old variable's name."""
    if is_array(new) or is_sparse(new):
        return new
    if new.ndim == 0 and old.dims == (1,):
        new = ops.reshape(new, [1])  # before Paddle 2.5 there were no 0-d tensors, and later ops count on that
    is_free = new.name in (None, old.name) and new not in set(taken)
    return new if is_free or old.name is None else ops.assign(new)
