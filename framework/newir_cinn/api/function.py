"""Runs a program on NumPy arrays: compiled, or on the primitives' references."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from newir_cinn import prim
from newir_cinn.api.kernels import Kernel, check_target, kernels_of, snapshot
from newir_cinn.api.targets import resolve
from newir_cinn.compiler import check_primitives, checked_copy, compile_program
from newir_cinn.manual.schedule import Schedule
from newir_cinn.prim import interpreter
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import Dim, Expr, Program
from newir_core.ir.clone import Cloner
from newir_core.ir.dims import substitute
from newir_core.runtime.cuda.array import on_host
from newir_core.runtime.pool import thread_count
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


class Function:
    """What `compile` returns. It takes an array for each input, and gives a new array, or a tuple if there are more."""

    def __init__(self, program: Program | Schedule, target: str, threads: int | None) -> None:
        check_target(program, target)
        self._threads, self._source = thread_count(threads), snapshot(program)
        self._target, device = resolve(target)
        if isinstance(self._source, Schedule):
            assert isinstance(self._target, Target)
            self._program, compiled = self._source._program, self._source._compile(self._target)
        else:
            has_place = device is not None or isinstance(self._target, Target)
            enforce(has_place, ArgumentError, "{!r} is only for `lower`; to run on a GPU, compile for 'cuda'", target)
            self._program, compiled = self._source, compile_program(checked_copy(self._source), self._target)
        parameters = program._parameters if isinstance(program, Schedule) else self._program.parameters
        self._plan = compiled.bind(parameters, device)

    def __call__(self, *inputs: ArrayLike) -> Any:
        arrays = [np.asarray(x) for x in inputs]
        results = self._plan.run(arrays, self._threads)
        if results is None:
            _check_inputs(self._program, arrays)
            raise ShapeError(f"the shapes {[x.shape for x in arrays]} do not fit the program")
        return _one_or_all([on_host(result) for result in results])

    @cached_property
    def kernels(self) -> list[Kernel]:
        return kernels_of(self._source, self._target)


def compile(program: Program | Schedule, target: str = "cpu", threads: int | None = None) -> Function:
    """Machine code for every size that the program leaves unknown, with its parameters as they are now."""
    return Function(program, target, threads)


def interpret(program: Program, *inputs: ArrayLike) -> Any:
    """What compiled code should give, computed by NumPy one primitive at a time."""
    check_primitives(program)
    _check_inputs(program, arrays := [np.asarray(x) for x in inputs])
    return _one_or_all([np.array(x) for x in interpreter.interpret(program, arrays, program.parameters)])


def _one_or_all(results: list[prim.Array]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _check_inputs(program: Program, arrays: Sequence[prim.Array]) -> None:
    types = [op.result().type for op in program.ops if op.name == prim.INPUT]
    enforce(len(arrays) == len(types), ArgumentError, "the program takes {} arrays, not {}", len(types), len(arrays))
    sizes: dict[Expr, Dim] = {}
    for number, (type, array) in enumerate(zip(types, arrays, strict=True)):
        is_typed = array.dtype == type.dtype.dtype
        enforce(is_typed, DTypeError, "input {} must be {}, not {}", number, type.dtype.name, array.dtype)
        for dim, size in zip(type.dims, array.shape, strict=False):
            if isinstance(dim, Expr) and dim.kind == "symbol":
                sizes.setdefault(dim, size)
        wanted = [substitute(dim, sizes) for dim in type.dims]
        fits = wanted == list(array.shape)
        enforce(fits, ShapeError, "input {} must have the shape {}, not {}", number, wanted, list(array.shape))
    cloner = Cloner(Program().body, sizes, infer=True)
    for op in program.ops:  # with real sizes, a type rule names the op at fault
        cloner.copy(op)
    for guard in check_primitives(program):
        left, right = substitute(guard.left, sizes), substitute(guard.right, sizes)
        if guard.relation == "==" and isinstance(left, int) and isinstance(right, int) and left != right:
            raise ShapeError(f"two sizes must be equal, not {left} and {right}: only a 1 in a type broadcasts")
