"""The gradients of branches and loops. Each runs its region again, so the forward op keeps nothing."""

from collections.abc import Sequence
from typing import Any

from newir.autograd.transform import REGION_RULES, Gradients, backpropagate
from newir.ops.creation import full
from newir.ops.effects import assertion, print_tensor
from newir.ops.elementwise import add
from newir.ops.regions import IF, REGION_COUNTS, WHILE, WHILE_GRAD, blocks_of, create_with_regions, yielded
from newir.ops.views import with_shape
from newir_core.ir import YIELD, Block, Builder, Operation, Scope, Value, current_builder
from newir_core.ir.clone import Cloner
from newir_core.utils.errors import UnsupportedError


def _zeros(x: Value) -> Value:
    return full(x.dims, 0, x.dtype)


def _reshaped(grad: Value, x: Value) -> Value:
    """A size that a region decides has one symbol inside it, and another outside."""
    return grad if grad.type is x.type else with_shape(grad, x.dims)


class _QuietCloner(Cloner):
    def copy(self, op: Operation) -> Any:
        if op.name in (print_tensor.ir_name, assertion.ir_name):
            self.values[op.result()] = self.values[op.operand(0)]
        elif op.regions and op.name not in REGION_COUNTS:  # a backward function, which the original does not run
            plain = Cloner(self.block)
            plain.values = self.values
            plain.copy(op)
        else:
            super().copy(op)


def copy_block(block: Block, with_yield: bool = False) -> tuple[Block, list[Value]]:
    """The copy, and what it would yield. It leaves printing and asserting to the original."""
    cloner = _QuietCloner(Block())
    cloner.values = {argument: cloner.block.add_argument(argument.type) for argument in block.arguments}
    for op in block.ops if with_yield else block.ops[:-1]:
        cloner.copy(op)
    return cloner.block, [cloner.values[value] for value in yielded(block)]


def _backward_block(forward: Block, seeded: Sequence[int], wanted: Sequence[int], summed: Sequence[int] = ()) -> Block:
    """Its arguments are those of `forward`, the gradients of the `seeded` yields, and a running sum for each of the
    arguments in `summed`. It yields the gradients of the `wanted` arguments, and then those sums.
    """
    block, results = copy_block(forward)
    ops, arguments = block.ops, block.arguments
    grads = [block.add_argument(results[position].type) for position in seeded]
    sums = [block.add_argument(arguments[position].type) for position in summed]
    builder = Builder(block)
    with Scope(builder):
        seeds: dict[Value, Value] = {}
        for result, grad in zip((results[position] for position in seeded), grads, strict=True):
            seeds[result] = add(seeds[result], grad) if result in seeds else grad
        sources = [arguments[position] for position in (*wanted, *summed)]
        found = backpropagate(ops, seeds, sources)
        outputs = [_zeros(x) if grad is None else _reshaped(grad, x) for grad, x in zip(found, sources, strict=True)]
        outputs[len(wanted) :] = map(add, sums, outputs[len(wanted) :])
    builder.create(YIELD, outputs)
    return block


def _by_operand(positions: Sequence[int], grads: Sequence[Value], needs: Sequence[bool]) -> Gradients:
    found = {position + 1: grad for position, grad in zip(positions, grads, strict=True)}
    return [found[position] if need else None for position, need in enumerate(needs)]


def _if_gradients(op: Operation, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
    given = {position: grad for position, grad in enumerate(grads) if grad is not None}
    wanted = [position for position, need in enumerate(needs[1:]) if need]
    blocks = [_backward_block(block, list(given), wanted) for block in blocks_of(op)]
    types = [op.operand(position + 1).type for position in wanted]
    backward = create_with_regions(current_builder(), IF, [*op.operands, *given.values()], blocks, types)
    return _by_operand(wanted, backward.results, needs)


def _while_gradients(op: Operation, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
    (body,), operands = blocks_of(op), op.operands[1:]
    carried = [position for position, result in enumerate(op.results) if result.dtype.kind in "fc"]
    shared = [position for position, need in enumerate(needs[1:]) if need and position >= len(op.results)]
    seeds = [_zeros(op.result(position)) if (grad := grads[position]) is None else grad for position in carried]
    blocks = [copy_block(body, with_yield=True)[0], _backward_block(body, [n + 1 for n in carried], carried, shared)]
    inputs = [*op.operands, *seeds, *(_zeros(operands[position]) for position in shared)]
    types = [operands[position].type for position in (*carried, *shared)]
    backward = create_with_regions(current_builder(), WHILE_GRAD, inputs, blocks, types)
    return _by_operand([*carried, *shared], backward.results, needs)


def _no_second_derivative(op: Operation, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
    raise UnsupportedError("a while_loop in a program has no second derivative; unroll it with a Python loop")


REGION_RULES.update({IF: _if_gradients, WHILE: _while_gradients, WHILE_GRAD: _no_second_derivative})
