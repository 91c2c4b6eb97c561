"""Finds the program in whatever has one, and the doc of an op."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from newir.explain.dispatches import Dispatches
from newir.formats.legacy import LegacyProgram
from newir.inference.model import LoadedModel
from newir.jit.static_function import StaticFunction
from newir.nn.layer.layers import Layer
from newir.translator.translate import translate
from newir_core.ir import Operation, Program
from newir_core.ir.dialect import definition_of
from newir_core.utils.errors import DTypeError


class Found(NamedTuple):
    """`remarks` say what the program lacks."""

    program: Program
    kind: str
    title: str = ""
    remarks: tuple[str, ...] = ()
    device: str | None = None
    feed: Mapping[str, Any] | None = None


def find_program(subject: object, feed: object = None) -> Found:
    """A legacy op's axes or sizes may come from the feed."""
    if isinstance(subject, Layer) and isinstance(subject.forward, StaticFunction):
        subject = subject.forward
    match subject:
        case Program():
            return Found(subject, "program")
        case LoadedModel():
            remarks = [str(subject.report) if subject.report.gaps else None, subject._no_weights]
            title = "/".join(subject._path.resolve().parts[-2:])
            return Found(subject.program, "model", title, tuple(filter(None, remarks)), str(subject._device or "cpu"))
        case LegacyProgram():
            given = feed if isinstance(feed, Mapping) else None
            return Found(translate(subject, given=given).program, "legacy program")
        case StaticFunction():
            return Found(subject.main_program, "function", getattr(subject, "__name__", ""))
        case Dispatches():
            remark = f"The recording was full, so it lacks the last {subject.left_out:,} ops."
            return Found(
                subject.program, "recording", "eager", (remark,) if subject.left_out else (), feed=subject.feed
            )
    kinds = "a program, a model, a to_static function or layer, a profile, or recorded dispatches"
    raise DTypeError(f"it needs {kinds}, not {type(subject).__name__}")


def doc_of(op: Operation) -> str:
    """What ops of its name do."""
    return definition_of(op.name).doc
