"""From a model, a layer or a function to an ONNX file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import onnx

from newir.formats.atomic import replacing
from newir.inference.model import LoadedModel
from newir.jit.saving import saved_program
from newir.onnx.conversion import convert_ops, standing_for
from newir.onnx.graph import Gap, Graph, Model, Wire
from newir.onnx.protos import gaps_in, model_proto, prune
from newir.ops.effects import is_effect_state
from newir.ops.io import DATA, FETCH, declared_type
from newir.static.call import Call
from newir.static.feeds import find_fetches, listed
from newir.static.input_spec import InputSpec
from newir.static.saving import file_for
from newir_cinn.prim.interpreter import parameter_value
from newir_cinn.targets.cpu.target import find_target
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import eagerly
from newir_core.ir import PARAMETER, STORE, Operation, Program, TensorType, Value
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError, enforce

import_module("newir.onnx.converters")

_OLDEST_OPSET = 11
_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less some room for the nodes


def _chosen_types(inputs: dict[str, TensorType], input_spec: Sequence[Any]) -> dict[str, TensorType]:
    """A spec is for the input that it names, or else for the one in its place. It cannot free a known size."""
    are_specs = isinstance(input_spec, list | tuple)
    are_specs = are_specs and all(isinstance(x, InputSpec | Tensor | np.ndarray) for x in input_spec)
    enforce(are_specs, DTypeError, "input_spec is a list of InputSpecs or tensors, not {!r}", input_spec)
    enforce(len(input_spec) <= len(inputs), ArgumentError, "input_spec has too much for the inputs {}", listed(inputs))
    chosen = {}
    for place, spec in zip(inputs, input_spec, strict=False):
        name = (isinstance(spec, InputSpec) and spec.name) or place
        enforce(name in inputs, ArgumentError, "there is no input {!r}; the inputs are {}", name, listed(inputs))
        enforce(name not in chosen, ArgumentError, "input_spec has two entries for {!r}", name)
        old, new = inputs[name], declared_type(spec.shape, spec.dtype)
        enforce(
            old.dtype is new.dtype, DTypeError, "the input {!r} is {}, not {}", name, old.dtype.name, new.dtype.name
        )
        fits = old.ndim == new.ndim and all(a == b or -1 in (a, b) for a, b in zip(old.shape, new.shape, strict=True))
        enforce(fits, ShapeError, "the input {!r} must have shape {}, not {}", name, old.shape, new.shape)
        chosen[name] = old.with_dims(b if isinstance(b, int) else a for a, b in zip(old.dims, new.dims, strict=True))
    return inputs | chosen


def _weight(graph: Graph, op: Operation, program: Program) -> Wire:
    wire = graph.wire(op.attr("name"), op.result().dtype.dtype, op.result().dims)
    graph.model.constants[wire.name] = parameter_value(op, program.parameters)
    return wire


def _build(program: Program, input_spec: Sequence[Any], opset: int) -> tuple[Graph, list[Gap]]:
    """The graph, and the gaps at the program's edges."""
    declared = {op.attr("name"): op.result().type for op in program.ops if op.name == DATA}
    types, fetches = _chosen_types(declared, input_spec), find_fetches(program, ())
    enforce(fetches, ArgumentError, "there is nothing to export, since it has no outputs")
    call, graph = Call(program, types, fetches, find_target()), Graph(Model(opset))
    ops = call.trace([*types.values(), *call.types[len(types) :]]).ops
    given = [op.result() for op in ops if op.name == DATA]
    results = [op.operand(0) for op in ops if op.name == FETCH][: len(fetches)]

    graph.inputs = [graph.wire(name, type.dtype.dtype, type.dims) for name, type in types.items()]
    names = [op.attr("name") for op in program.ops if op.name == FETCH]
    outputs = [graph.wire(name, x.dtype.dtype, x.dims) for name, x in zip(names, results, strict=True)]
    offsets = [graph.wire("offsets", np.int64) for _ in call._lod.fed]
    state = [_weight(graph, x.defining_op, program) for x in call._state if x.defining_op]
    wires: dict[Value, Wire] = {op.result(): _weight(graph, op, program) for op in ops if op.name == PARAMETER}
    with graph.building():
        wires |= {x: standing_for(x, wire) for x, wire in zip(given, [*graph.inputs, *offsets, *state], strict=True)}
        convert_ops([op for op in ops if op.name not in (DATA, FETCH, PARAMETER)], wires)
    for result, output in zip(results, outputs, strict=True):
        graph.add_output(wires[result], output)

    needed = prune(graph)
    graph.model.constants = {name: array for name, array in graph.model.constants.items() if name in needed}
    sequences = [name for wire, (name, _) in zip(offsets, call._lod.fed.values(), strict=True) if wire.name in needed]
    gaps = [Gap(f"the input {name!r}", "ONNX has no LoD", None) for name in dict.fromkeys(sequences)]
    stateless = "it changes in each run, and an ONNX model keeps no state"
    stores = [op for op in program.ops if op.name == STORE and not is_effect_state(op.attr("name"))]
    return graph, gaps + [Gap(repr(op.attr("name")), stateless, op.origin) for op in stores]


def _report(gaps: Iterable[Gap]) -> str:
    by_op: defaultdict[str, list[Gap]] = defaultdict(list)
    for gap in gaps:
        by_op[gap.op].append(gap)
    lines = ["these cannot be exported to ONNX:"]
    for op, found in by_op.items():
        place = f" (at {found[0].origin})" if found[0].origin else ""
        lines.append(f"  {op}{place}: {', and '.join(dict.fromkeys(gap.reason for gap in found))}")
    return "\n".join(lines)


def _program_of(subject: Any, input_spec: Sequence[Any] | None) -> tuple[Program, Sequence[Any]]:
    """The program, and the specs that it has yet to be typed for."""
    if isinstance(subject, LoadedModel):
        subject._check_complete()
        return subject.program, () if input_spec is None else input_spec
    kind = type(subject).__name__
    enforce(callable(subject), DTypeError, "it exports a loaded model, a Layer or a function, not a {}", kind)
    return saved_program(subject, input_spec, "onnx.export").program, ()


def write_model(
    subject: Any, path: str | os.PathLike[str], input_spec: Sequence[Any] | None, opset: int, checks: bool
) -> None:
    newest = onnx.defs.onnx_opset_version()
    is_known = isinstance(opset, int) and _OLDEST_OPSET <= opset <= newest
    enforce(is_known, ArgumentError, "the opset version is from {} to {}, not {!r}", _OLDEST_OPSET, newest, opset)
    with eagerly():
        graph, gaps = _build(*_program_of(subject, input_spec), opset)
    if gaps := [*gaps, *gaps_in(graph)]:
        raise UnsupportedError(_report(gaps))
    size = sum(array.nbytes for array in graph.model.constants.values())
    enforce(
        size <= _MOST_BYTES, UnsupportedError, "an ONNX file holds under 2 GiB, and the weights are {:,} bytes", size
    )
    data = model_proto(graph, "main").SerializeToString()
    if checks:
        onnx.checker.check_model(data)
    with replacing(file_for(path, ".onnx")) as file:
        file.write(data)
