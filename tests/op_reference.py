"""Writes docs/ops.md from the ops' records. Their samples tell which of them leave compiled code."""

import inspect
from itertools import groupby
from pathlib import Path

import newir
from newir.ops.record import record_of
from newir_cinn.prim import PRIMITIVES, Kind
from newir_core.dispatch.op import OPS
from op_samples import all_samples, as_function

PAGE = Path(__file__).parents[1] / "docs" / "ops.md"
HEAD = """# Ops

`make docs` writes this page. Each op is `newir._ir_ops.NAME`, and one with both modes is also `newir._C_ops.NAME`.
The public functions are built on them. *Host* marks an op that, for some arguments, has a step in NumPy or SciPy
between its kernels, for which a GPU copies to the host and back.
Every op also has a gradient op, `pd_op.NAME_grad`, which only differentiation creates.

`data`, `fetch` and `sequence_offsets` exist only in static mode, since they are the edges of a program. So do `if`,
`while` and `while_grad`, for which eager mode has Python's own.
"""


def has_host_step(op, samples):
    program = newir.static.Program()
    with newir.static.program_guard(program):
        for arguments, _, _ in samples:
            function, arrays, _ = as_function(op, arguments)
            function(*(newir.static.data("x", x.shape, x.dtype) for x in arrays))
    calls = [call for call in program.ops if record_of(call.name) is op]
    steps = [step for call in calls for step in op.sketch([x.type for x in call.operands], call.attrs)[0].ops]
    return any(PRIMITIVES[step.name].kind is Kind.HOST for step in steps if step.name in PRIMITIVES)


def row(op, samples):
    parameters = inspect.signature(op.body).parameters.values()
    shown = [
        x.name if x.default is x.empty else f"{x.name}={getattr(x.default, 'name', x.default)!r}" for x in parameters
    ]
    summary = " ".join(inspect.getdoc(op.body).split("\n\n")[0].split())
    cells = [
        f"`{op.name}({', '.join(shown)})`",
        "eager, static" if op.has_eager else "static",
        "CPU, GPU; host" if has_host_step(op, samples) else "CPU, GPU",
        summary.replace("*", r"\*").replace("<", "&lt;"),
    ]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def page():
    samples, text = all_samples(), HEAD
    ops = sorted((OPS[name] for name in samples), key=lambda op: (op.body.__module__, op.name))
    for module, family in groupby(ops, lambda op: op.body.__module__):
        text += f"\n## {module.rpartition('.')[2].replace('_', ' ').capitalize()}\n\n"
        text += "| Op | Modes | Devices | What it gives |\n| --- | --- | --- | --- |\n"
        text += "".join(row(op, samples[op.name]) for op in family)
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
