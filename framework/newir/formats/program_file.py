"""newir's own model file: safetensors that hold the parameters, with the program's IR text in their metadata.

It is one file so that a save replaces the program and its weights together, or not at all.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from newir._generator import STATE, STATE_NAME
from newir.formats.safetensors_file import read_safetensors, write_safetensors
from newir.ops.io import FETCH
from newir_core.dispatch.tensor import Parameter
from newir_core.dispatch.tracer import eagerly
from newir_core.ir import PARAMETER, STORE, Program, parse
from newir_core.ir.parser import parse_unverified
from newir_core.ir.types import complex128
from newir_core.utils.errors import Error, FormatError, ParseError, enforce

SUFFIX = ".newir"
VERSION = 1


class SavedProgram(NamedTuple):
    """`results` is JSON that nests the outputs as the function did: a number is an output's position, and a container
    is {"list": [...]}, {"tuple": [...]} or {"dict": [[key, item], ...]}. {"constant": x} is no output.
    """

    program: Program
    results: Any


def write_program_file(path: Path, saved: SavedProgram) -> None:
    program, arrays = saved.program, {}
    for op in program.ops:
        if op.name == PARAMETER:
            name = op.attr("name")
            enforce(name in program.parameters, FormatError, "the parameter {!r} has no value to save", name)
            array = program.parameters[name]
            # safetensors has no complex128, so that goes as pairs of float64.
            arrays[name] = np.stack([array.real, array.imag], -1) if op.result().dtype is complex128 else array
    with eagerly():
        tensors = program.parameters.tensors
        trainable = [name for name in arrays if isinstance(tensors.get(name), Parameter) and tensors[name].trainable]
    text = str(program)
    try:
        parse_unverified(text)
    except ParseError as error:
        raise FormatError(f"cannot save {path}, since it would not open again: {error}") from None
    description = {"format": "newir", "version": str(VERSION), "program": text}
    write_safetensors(
        path, arrays, description | {"trainable": json.dumps(trainable), "results": json.dumps(saved.results)}
    )


def _nests(results: Any, outputs: int) -> bool:
    """Whether the JSON is what `SavedProgram` describes, for a program with that many outputs."""
    match results:
        case {"constant": _}:
            return True
        case {"list": list(items)} | {"tuple": list(items)}:
            return all(_nests(item, outputs) for item in items)
        case {"dict": list(pairs)}:
            return all(isinstance(key, str | int) and _nests(item, outputs) for key, item in pairs)
    return isinstance(results, int) and 0 <= results < outputs


def read_program_file(path: Path) -> SavedProgram:
    arrays, metadata = read_safetensors(path)
    enforce(metadata.get("format") == "newir", FormatError, "cannot read {}: it holds weights, but no program", path)
    version = metadata.get("version")
    advice = f"this newir reads version {VERSION}, so upgrade it"
    enforce(version == str(VERSION), FormatError, "cannot read {}: it has format version {}; {}", path, version, advice)
    try:
        program, trainable = parse(metadata["program"]), set(json.loads(metadata["trainable"]))
        for op in program.ops:
            if op.name == PARAMETER:
                name = op.attr("name")
                array = arrays[name].view(np.complex128)[..., 0] if op.result().dtype is complex128 else arrays[name]
                program.parameters.follow(name, Parameter(array, name in trainable, name=name))
            elif op.name == STORE and op.attr("name") == STATE_NAME and op.operand(0).type is STATE.type:
                program.parameters.follow(STATE_NAME, STATE)
        program.verify()
        results, count = json.loads(metadata["results"]), sum(op.name == FETCH for op in program.ops)
        enforce(results is None or _nests(results, count), FormatError, "the description of its results is damaged")
        return SavedProgram(program, results)
    except KeyError as error:
        raise FormatError(f"cannot read {path}: it lacks {error}") from None
    except (Error, ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"cannot read {path}: {error}") from None
