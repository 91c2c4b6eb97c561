"""`print` and `assert`. `hidden_state` has given each the turn, and a print that stops after a while its count."""

from newir import _C_ops as ops
from newir.formats.legacy import names_in
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of
from newir.translator.registry import Outputs, transcribes
from newir.translator.report import Gap
from newir_core.ir.types import bool_
from newir_core.utils.errors import UnsupportedError, enforce

_SWITCHES = {"lod": "lod", "shape": "shape", "layout": "layout", "dtype": "type"}


@transcribes("print", "pd_op.print", "print_grad")
def print_tensor(op: LegacyOp) -> Outputs:
    """A backward pass has prints of its own. Paddle 3.3.1 marks those as forward ones too."""
    x, turn, (name, *_) = op.input("In"), op.input("Turn"), op._described.inputs["In"]
    details = [detail for detail, switch in _SWITCHES.items() if op.attr(f"print_tensor_{switch}", True)]
    settings = name if op.attr("print_tensor_name", True) else "", op.attr("message", ""), details
    limit, summarize, phase = op.attr("first_n", -1), op.attr("summarize", -1), op.attr("print_phase", "BOTH")
    enforce(phase in ("FORWARD", "BACKWARD", "BOTH"), UnsupportedError, "its print_phase is {!r}", phase)
    is_forward, count = op.attr("is_forward", op.type != "print_grad"), op.optional_input("Count")
    if phase == ("BACKWARD" if is_forward else "FORWARD"):
        return {}
    is_due = ops.full([], 1, bool_) if count is None else count < limit
    turn = ops.print_tensor(turn, is_due, x, lod_of(x) if "lod" in details else [], *settings, summarize)
    return {"Turn": turn, "Count": [] if count is None else count + 1}


@transcribes("assert", "pd_op.assert")
def assertion(op: LegacyOp) -> Outputs:
    slots = ("Cond", "Data") if op.type == "assert" else ("0", "1")
    condition, *names = names_in({slot: op._described.inputs.get(slot, []) for slot in slots})
    source, summarize = Gap.of(op._described, ""), op.attr("summarize", -1)
    message = f"the model asserts at op {source.position} that {condition!r} is true, but it is false"
    message += f"\n  made at {source.made_at}" if source.made_at else ""
    holds = ops.cast(with_shape(op.input(slots[0]), ()), bool_)
    return {"Turn": ops.assertion(op.input("Turn"), holds, op.inputs(slots[1]), names, message, summarize)}
