"""Times the forms that each of a program's products can take, for a choice that may beat the cost model's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from newir_cinn import prim
from newir_cinn.compiler import compile_program, lower
from newir_cinn.loops.machine import Choice, Machine, signature
from newir_cinn.passes.winograd import possible_sides
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import PARAMETER, Builder, Dim, Expr, Operation, Program, TensorType, symbol
from newir_core.ir.attributes import substitute_in
from newir_core.ir.verifier import match_symbols
from newir_core.utils.progress import tracked

_ROUNDS = 7
# A smaller gain may be noise.
_LEAST_GAIN = 1.03
# A large model's weights come from memory, so a product is timed on copies of its weights that exceed the cache too.
_COLD_BYTES, _MOST_COPIES = 64 << 20, 16


class _Product(NamedTuple):
    name: str
    types: list[TensorType]
    attrs: Mapping[str, Any]
    sides: list[int | None]


@dataclass(frozen=True)
class _Listener(Machine):
    """Notes the products that the passes ask about."""

    products: list[tuple[str, _Product]] = field(default_factory=list, compare=False, repr=False)

    def choice_for(self, op: Operation) -> None:
        if op.name != prim.conv_filter.ir_name:
            sides = [None, *(possible_sides(op) if self.winograd else ())]
            self.products.append((signature(op), _Product(op.name, [x.type for x in op.operands], op.attrs, sides)))


def tune(program: Program, arrays: Sequence[prim.Array], target: Target, threads: int) -> dict[str, Choice]:
    """The choices that beat the cost model's on inputs like these, by signature. `program` is used up."""
    types = [op.result().type for op in program.ops if op.name == prim.INPUT]
    sizes = match_symbols(types, [type.with_dims(x.shape) for type, x in zip(types, arrays, strict=True)], set())
    listener = _Listener(**vars(target.machine))
    lower(program, replace(target, machine=listener))
    # A size that depends on data has no value to time with.
    sized = [x for x in listener.products if not any(type.substitute(sizes).symbols for type in x[1].types)]
    # Products that differ only in unknown sizes share a choice, so the largest decides it.
    products = dict(sorted(sized, key=lambda x: prod(x[1].types[0].substitute(sizes).shape)))
    weight_bytes = sum(np.prod(x.types[1].shape) * x.types[1].dtype.itemsize for x in products.values())
    fastest = {
        key: _fastest(product, sizes, target, threads, min(int(weight_bytes), _COLD_BYTES))
        for key, product in tracked(list(products.items()), "tune kernels", len(products))
    }
    return {key: choice for key, choice in fastest.items() if choice}


def _alone(product: _Product, sizes: Mapping[Expr, Dim]) -> tuple[Program, str]:
    """The product as a program, and its signature there. What was unknown stays so, for the kernel to be the same."""
    program, (x, weights) = Program(), product.types
    create = Builder(program.body).create
    x = x.with_dims(dim if isinstance(dim, int) else symbol() for dim in x.dims)
    operands = create(prim.INPUT, (), {"name": "x"}, [x]), create(PARAMETER, (), {"name": "weights"}, [weights])
    attrs = {name: substitute_in(setting, dict(sizes)) for name, setting in product.attrs.items()}
    op = create(product.name, [operand.result() for operand in operands], attrs)
    create(prim.OUTPUT, op.results)
    return program, signature(op)


def _fastest(product: _Product, sizes: dict[Expr, Dim], target: Target, threads: int, cold_bytes: int) -> Choice | None:
    x, weights = (np.ones(type.substitute(sizes).shape, type.dtype.dtype) for type in product.types)
    copies = min(max(cold_bytes // max(weights.nbytes, 1), 1), _MOST_COPIES)

    def plans(choice: Choice | None) -> list[Any]:
        program, key = _alone(product, sizes)
        compiled = compile_program(program, target.having(choices=((key, choice),) if choice else ()))
        return [compiled.bind({"weights": weights}) for _ in range(copies)]

    def seconds(plans: list[Any]) -> float:
        start = perf_counter()
        for plan in plans:
            plan.run([x], threads)
        return perf_counter() - start

    best, best_plans = None, plans(None)
    for choice in _candidates(product, target.machine):
        rival = plans(choice)
        # In turns, since a machine's speed drifts.
        if median(seconds(best_plans) / seconds(rival) for _ in range(_ROUNDS)) > _LEAST_GAIN:
            best, best_plans = choice, rival
    return best


def _candidates(product: _Product, machine: Machine) -> Iterator[Choice]:
    weights = product.types[1]
    columns = weights.shape[-1] // product.attrs.get("groups", 1)
    needed = -(-columns // machine.lanes(weights.dtype, columns))
    return (Choice(vectors, side) for side in product.sides for vectors in machine.tile_widths if vectors <= needed)
