"""Translates a legacy program: import it, then let the driver offer each op to its transcriber."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

from numpy.typing import NDArray

from newir import _C_ops as ops
from newir.formats.legacy import LegacyProgram, OpDesc
from newir.ops.io import DATA, SEQUENCE_OFFSETS, feeds_with_rows_of, sequence_offsets
from newir.translator.gradient import find_transcriber
from newir.translator.importer import Importer
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import OpTranscriber, by_slot
from newir.translator.report import Gap, Report, Transcription
from newir_core.ir import Operation, Outcome, Program, Rewriter, Value, apply_rules, rewrites
from newir_core.ir.origin import LegacyOrigin
from newir_core.ir.rewrite import is_dead
from newir_core.utils.errors import DTypeError, Error, UnsupportedError, enforce
from newir_core.utils.profiler import span

_NO_TRANSCRIBER = "there is no transcriber for it"


class Translation(NamedTuple):
    program: Program
    report: Report


def translate(legacy: LegacyProgram, weights: Mapping[str, NDArray[Any]] | None = None) -> Translation:
    """Ops that cannot be translated stay in the program as `legacy.*` ops, and the report lists them."""
    importer, report = Importer(legacy, weights or {}), Report()
    with span("load", "import"):
        importer.run()
    translator = _Translator(importer.program)

    @rewrites()
    def transcribe(op: Operation, rewriter: Rewriter) -> Outcome:
        described = importer.described.get(op)
        if described is None or not isinstance(op.origin, LegacyOrigin):
            return rewriter.decline()
        transcriber, rewriter.note = find_transcriber(described.type), Transcription(described)
        try:
            if transcriber is None:
                raise UnsupportedError(_NO_TRANSCRIBER)
            rewriter.rule_name = getattr(transcriber, "__name__", "table")
            results = translator.transcribe(op, described, transcriber, rewriter)
        except (Error, TypeError, ValueError, LookupError, ArithmeticError) as error:
            reason = str(error).partition("\n")[0] if isinstance(error, Error) else f"its transcriber raised {error!r}"
            report.gaps.append(Gap(described.type, op.origin.position, reason))
            return rewriter.decline(reason)
        return rewriter.replace(*results)

    apply_rules(importer.program, "translate", [transcribe], repeat=False)
    for position, nested in enumerate(legacy.nested_ops, len(legacy.ops)):
        if find_transcriber(nested.type) is None:
            report.gaps.append(Gap(nested.type, position, _NO_TRANSCRIBER))
    return Translation(importer.program, report)


def translate_to_pir(program: LegacyProgram) -> Program:
    """The pd_op form of a legacy program. If some ops cannot be translated, the error lists them all."""
    enforce(isinstance(program, LegacyProgram), DTypeError, "it needs a legacy program, not {}", type(program).__name__)
    translation = translate(program)
    translation.report.raise_if_incomplete()
    return translation.program


class _Translator:
    def __init__(self, program: Program) -> None:
        self._feeds = [op.result() for op in program.ops if op.name == DATA]

    def _offsets_of(self, x: Value) -> Value:
        feeds = feeds_with_rows_of(x, self._feeds)
        enforce(feeds, UnsupportedError, "its input's LoD is not that of a feed")
        feed = feeds[0]
        existing = [user.result() for user in feed.users if user.name == SEQUENCE_OFFSETS]
        return existing[0] if existing else sequence_offsets(feed)

    def transcribe(
        self, op: Operation, described: OpDesc, transcriber: OpTranscriber, rewriter: Rewriter
    ) -> list[Value | None]:
        """A value for each of the op's results, or None for one that is not computed and not used."""
        operands, old_results = iter(op.operands), iter(op.results)
        inputs = {slot: list(islice(operands, len(names))) for slot, names in described.inputs.items()}
        legacy = LegacyOp(described.type, inputs, described.outputs, described.attrs, self._offsets_of)
        outputs = by_slot(transcriber(legacy), list(described.outputs))
        rewriter.note = Transcription(described, legacy._consulted)
        unread = legacy._unread()
        enforce(not unread, UnsupportedError, "its transcriber does not handle {}", ", ".join(unread))

        results: list[Value | None] = []
        for slot, names in described.outputs.items():
            values = outputs.get(slot)
            fits = values is None or not names or len(values) == len(names)
            enforce(fits, UnsupportedError, "its output {} has {} tensors", slot, len(names))
            for number, old in enumerate(islice(old_results, len(names))):
                new = values[number] if values else _unchanged_input(described, inputs, names[number])
                enforce(new is not None or not old.use_count, UnsupportedError, "its output {} is used", slot)
                results.append(None if new is None else _own_value(new, old, results))
        for created in reversed(rewriter.builder.created or ()):
            if is_dead(created) and set(results).isdisjoint(created.results):
                created.erase()
        return results


def _unchanged_input(described: OpDesc, inputs: Mapping[str, list[Value]], name: str) -> Value | None:
    """An output that the transcriber leaves out and that is also an input, such as a running mean, keeps its value."""
    pairs = (pair for slot, names in described.inputs.items() for pair in zip(names, inputs[slot], strict=True))
    return next((value for input_name, value in pairs if input_name == name), None)


def _own_value(new: Value, old: Value, taken: list[Value | None]) -> Value:
    """`new`, in a form that can carry the old variable's name."""
    if new.ndim == 0 and old.dims == (1,):
        new = ops.reshape(new, [1])  # before Paddle 2.5 there were no 0-d tensors, and later ops count on that
    is_free = new.name in (None, old.name) and new not in set(taken)
    return new if is_free or old.name is None else ops.assign(new)
