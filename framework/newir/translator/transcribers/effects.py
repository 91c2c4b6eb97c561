"""`print` and `assert`. `hidden_state` has given each the turn, and a print that stops after a while its count."""

from newir import _C_ops as ops
from newir.formats.legacy import names_in
from newir.ops import effects
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of
from newir.translator.registry import Outputs, transcribes
from newir.translator.report import Gap
from newir_core.ir.types import bool_
from newir_core.utils.errors import UnsupportedError, enforce

_SWITCHES = {"lod": "lod", "shape": "shape", "layout": "layout", "dtype": "type"}


def _settings(op: LegacyOp, name: str) -> tuple[str, str, list[str], int]:
    details = [detail for detail, switch in _SWITCHES.items() if op.attr(f"print_tensor_{switch}", True)]
    return name if op.attr("print_tensor_name", True) else "", op.attr("message", ""), details, op.attr("summarize", -1)


def _is_in_phase(op: LegacyOp) -> bool:
    """A backward pass has prints of its own. Paddle 3.3.1 marks those as forward ones too."""
    phase = op.attr("print_phase", "BOTH")
    enforce(phase in ("FORWARD", "BACKWARD", "BOTH"), UnsupportedError, "its print_phase is {!r}", phase)
    return bool(phase != ("BACKWARD" if op.attr("is_forward", op.type != "print_grad") else "FORWARD"))


@transcribes("print", "pd_op.print", "print_grad")
def print_tensor(op: LegacyOp) -> Outputs:
    x, turn, count, limit = op.input("In"), op.input("Turn"), op.optional_input("Count"), op.attr("first_n", -1)
    name, message, details, summarize = _settings(op, op._described.inputs["In"][0])
    if not _is_in_phase(op):
        return {}
    is_due = ops.full([], 1, bool_) if count is None else count < limit
    turn = ops.print_tensor(turn, is_due, x, lod_of(x) if "lod" in details else [], name, message, details, summarize)
    return {"Turn": turn, "Count": [] if count is None else count + 1}


@transcribes("print_gradient")
def print_gradient(op: LegacyOp) -> Outputs:
    """`gradient_blocks` makes it of a backward print."""
    x, turn, counts, limit = op.input("X"), op.input("Turn"), op.inputs("Count"), op.attr("first_n", -1)
    settings = _settings(op, op.attr("gradient_name"))
    if not _is_in_phase(op):
        return {}
    levels = lod_of(x) if "lod" in settings[2] else []
    x, turn, *counts = effects.print_gradient(x, turn, counts, levels, limit, *settings)
    return {"X": x, "Turn": turn, "Count": counts}


@transcribes("clip_gradient")
def clip_gradient(op: LegacyOp) -> Outputs:
    """`gradient_blocks` makes it of an error clip."""
    return {"X": effects.clip_gradient(op.input("X"), op.attr("min"), op.attr("max"))}


@transcribes("assert", "pd_op.assert")
def assertion(op: LegacyOp) -> Outputs:
    slots = ("Cond", "Data") if op.type == "assert" else ("0", "1")
    condition, *names = names_in({slot: op._described.inputs.get(slot, []) for slot in slots})
    source, summarize = Gap.of(op._described, ""), op.attr("summarize", -1)
    message = f"the model asserts at op {source.position} that {condition!r} is true, but it is false"
    message += f"\n  made at {source.made_at}" if source.made_at else ""
    holds = ops.cast(with_shape(op.input(slots[0]), ()), bool_)
    return {"Turn": ops.assertion(op.input("Turn"), holds, op.inputs(slots[1]), names, message, summarize)}
