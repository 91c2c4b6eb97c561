"""`newir inspect`."""

import json
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import click
import numpy as np

from newir.cli import options
from newir.cli.arrays import made_up_feed
from newir.cli.mistakes import one_line
from newir.cli.options import Numbers
from newir.formats.program_file import SUFFIX
from newir.inference.model import LoadedModel, TensorSpec, load_model
from newir.static.call import Call
from newir.static.executable import to_primitives
from newir.static.feeds import find_fetches
from newir_cinn.targets.cpu.target import find_target
from newir_core.ir import PARAMETER, Dim, Operation
from newir_core.ir.rewrite import walk
from newir_core.ir.shapes import product
from newir_core.utils.errors import Error

_FORMATS = {SUFFIX: "newir", ".json": "Paddle 3 (JSON)", ".pdmodel": "Paddle 2 (protobuf)"}
_PLUMBING = "pd_op.data", "pd_op.fetch", "builtin."
# Their products are inside a step whose length depends on data.
_UNCOUNTED = "prim.branch", "prim.loop", "prim.recurrence", "prim.gru", "prim.lstm"


def _flops(op: Operation) -> Dim:
    if op.name == "prim.matmul":
        return 2 * product(op.result().dims) * op.operand(0).dims[-1]
    return 2 * product(op.result().dims) * product(op.operand(1).dims[:3]) if op.name == "prim.conv" else 0


def _count_flops(model: LoadedModel, shapes: Mapping[str, Sequence[int]]) -> tuple[int, bool]:
    """Those of matrix products and convolutions, and whether that is all of them. It needs no weights."""
    call = Call(model.program, shapes, find_fetches(model.program, ()), find_target(), allows_arrays=True)
    fed = [type.with_dims(shape) for type, shape in zip(call.types, shapes.values(), strict=False)]
    ops = to_primitives(call.trace, [*fed, *call.types[len(fed) :]]).ops
    known = [count for count in map(_flops, ops) if isinstance(count, int)]
    return sum(known), len(known) == len(ops) and not any(op.name in _UNCOUNTED for op in ops)


def _flops_entry(model: LoadedModel, given: Sequence[Numbers]) -> dict[str, Any]:
    shapes = {name: list(np.shape(array)) for name, array in made_up_feed(model, given).arrays.items()}
    try:
        count, is_complete = _count_flops(model, shapes)
    except Error as error:
        if given and not model.report.gaps:
            raise
        return {"count": None, "complete": False, "shapes": shapes, "reason": one_line(error)}
    return {"count": count, "complete": is_complete, "shapes": shapes}


def _specs(specs: Sequence[TensorSpec]) -> list[dict[str, Any]]:
    return [{"name": name, "dtype": dtype.name, "shape": shape} for name, dtype, shape in specs]


def _facts(model: LoadedModel, shapes: Sequence[Numbers]) -> dict[str, Any]:
    ops = list(walk(model.program.body))
    weights = {op.attr("name"): op.result() for op in ops if op.name == PARAMETER}.values()
    names = Counter(op.name.removeprefix("pd_op.") for op in ops if not op.name.startswith(_PLUMBING))
    return {
        "file": str(model._path),
        "format": _FORMATS.get(model._path.suffix.lower(), "Paddle 1 (protobuf)"),
        "inputs": _specs(model.inputs),
        "outputs": _specs(model.outputs),
        "ops": dict(names.most_common()),
        "weights": {
            "tensors": len(weights),
            "elements": sum(prod(x.shape) for x in weights),
            "bytes": sum(prod(x.shape) * x.dtype.itemsize for x in weights),
            "missing": model._no_weights,
        },
        "flops": _flops_entry(model, shapes),
        "gaps": [{"type": x.type, "position": x.position, "reason": x.reason} for x in model.report.gaps],
    }


def _rows(facts: Mapping[str, Any], model: LoadedModel) -> list[tuple[str, str]]:
    weights, flops, ops = facts["weights"], facts["flops"], facts["ops"]
    shapes = ", ".join(f"{name} {shape}" for name, shape in flops["shapes"].items())
    if flops["count"] is None:
        cost = f"unknown: {flops['reason']}"
    else:
        cost = f"{'' if flops['complete'] else 'at least '}{flops['count']:,}{f', for {shapes}' if shapes else ''}"
    sizes = f"{weights['elements']:,} numbers in {weights['tensors']} tensors, {weights['bytes'] / 1e6:.2f} MB"
    kinds = textwrap.fill(", ".join(f"{name}:{count}" for name, count in ops.items()), 100)
    return [
        ("file", facts["file"]),
        ("format", facts["format"]),
        *((side, f"{x['name']}: {x['dtype']}{x['shape']}") for side in ("input", "output") for x in facts[f"{side}s"]),
        ("ops", f"{sum(ops.values())}\n{kinds}"),
        ("weights", "\n".join(filter(None, [sizes, weights["missing"]]))),
        ("FLOPs", cost),
        ("gaps", str(model.report) if facts["gaps"] else "none"),
    ]


@click.command(short_help="Describe a model.")
@options.model
@options.shapes
@options.as_json
def inspect(path: str, shapes: Sequence[Numbers], as_json: bool) -> None:
    """Print a model's format, inputs, outputs, ops, weights, FLOPs and gaps."""
    model = load_model(path)
    facts = _facts(model, shapes)
    rows = (f"{title:8}" + text.strip().replace("\n", "\n" + 8 * " ") for title, text in _rows(facts, model))
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(rows))
