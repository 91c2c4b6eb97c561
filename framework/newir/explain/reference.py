"""Runs a program at any stage on the reference kernels."""

from collections.abc import Mapping, Sequence

from newir.passes.decompose import decompose
from newir.passes.regions import outline_regions
from newir.static.executable import ON_REFERENCE
from newir_cinn.fusion import GROUP
from newir_cinn.prim import ALARM, Array
from newir_cinn.prim.effects import silently
from newir_cinn.prim.interpreter import interpret
from newir_core.ir import Program
from newir_core.ir.clone import Cloner


def as_primitives(program: Program) -> Program:
    flat = Program()
    cloner = Cloner(flat.body)
    for op in program.ops:
        if op.name == GROUP:
            block = op.regions[0].blocks[0]
            *members, end = block.ops
            cloner.values |= {inner: cloner.values[x] for inner, x in zip(block.arguments, op.operands, strict=True)}
            for member in members:
                cloner.copy(member)
            cloner.values |= {x: cloner.values[inner] for x, inner in zip(op.results, end.operands, strict=True)}
        elif op.name != ALARM:  # it has no reference, and the program as written has checked these indices
            cloner.copy(op)
    outline_regions(flat)
    decompose(flat)
    return flat


def run_primitives(flat: Program, arrays: Sequence[Array], parameters: Mapping[str, Array]) -> list[Array]:
    token = ON_REFERENCE.set(True)
    try:
        with silently():
            return interpret(flat, arrays, parameters)
    finally:
        ON_REFERENCE.reset(token)


def evaluate(program: Program, arrays: Sequence[Array], parameters: Mapping[str, Array]) -> list[Array]:
    return run_primitives(as_primitives(program), arrays, parameters)
