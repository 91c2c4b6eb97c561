"""An eager op is a program of one op, compiled like any other."""

from collections.abc import Mapping, Sequence
from typing import Any

from newir.ops.io import DATA, FETCH, declared_type
from newir.static.executable import Executable
from newir_cinn.targets.cpu.target import find_target
from newir_core.dispatch.op import Op
from newir_core.ir import Builder, Program, TensorType
from newir_core.ir.parameters import Parameters


def compile_op(op: Op, layouts: Sequence[tuple[str, Sequence[int | None]]], attrs: Mapping[str, Any]) -> Executable:
    def trace(types: Sequence[TensorType]) -> Program:
        program = Program()
        create = Builder(program.body).create
        operands = [create(DATA, (), {"name": str(number)}, [type]).result() for number, type in enumerate(types)]
        for number, result in enumerate(create(op.ir_name, operands, attrs).results):
            create(FETCH, [result], {"name": str(number)})
        return program

    return Executable(trace, [declared_type(shape, dtype) for dtype, shape in layouts], Parameters(), find_target())
