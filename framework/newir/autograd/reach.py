"""Appends the ops that tell which operands of a branch or a loop a gradient reaches, in the run at hand."""

from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

from newir.autograd.regions import copy_block
from newir.ops.comparison import where
from newir.ops.creation import full
from newir.ops.logic import logical_or
from newir.ops.regions import IF, WHILE, WHILE_GRAD, blocks_of, create_with_regions
from newir.ops.views import stop_gradient
from newir_core.ir import YIELD, Block, Builder, Operation, Scope, Value, current_builder, tensor_type
from newir_core.ir.types import bool_

# A gradient arrives if any of these 0-d bools holds. Most need no op, which keeps such a gradient as cheap as any.
Reach: TypeAlias = tuple[Value | None, ...]
ALWAYS: Reach = (None,)
NEVER: Reach = ()
_MAX_TURNS_TRIED = 8
_FLAG = tensor_type((), bool_)


def _either(a: Reach, b: Reach) -> Reach:
    return ALWAYS if None in a + b else tuple(dict.fromkeys(a + b))


def _is_same(a: Reach, b: Reach) -> bool:
    return set(a) == set(b)


def as_flag(reach: Reach) -> Value:
    flags = [flag for flag in reach if flag is not None]
    return reduce(logical_or, flags) if flags else full((), reach == ALWAYS, bool_)


def _chosen(condition: Value, a: Reach, b: Reach) -> Reach:
    return a if _is_same(a, b) else (where(condition, as_flag(a), as_flag(b)),)


class _BlockReach:
    """A copy of the block that also takes a flag for each of the `given`, and how its own `arguments` are reached.

    The `seeds` are for what it yields.
    """

    def __init__(self, forward: Block, seeds: Sequence[Reach], given: Sequence[Value]) -> None:
        self._block, results = copy_block(forward)
        ops, arguments = self._block.ops, self._block.arguments
        inner: dict[Value | None, Value | None] = {None: None}
        inner |= {flag: self._block.add_argument(_FLAG) for flag in given}
        self._outer = {inside: outside for outside, inside in inner.items()}
        found: dict[Value, Reach] = {}
        with Scope(Builder(self._block)):
            _spread(found, results, [tuple(inner[flag] for flag in seed) for seed in seeds])
            for op in reversed(ops):
                _spread(found, op.operands, operand_reaches(op, [found.get(x, NEVER) for x in op.results]))
        self.arguments = [found.get(argument, NEVER) for argument in arguments]

    def outside(self, position: int) -> Reach | None:
        """An argument's reach in terms of the given flags. None if the block must run to tell."""
        reach = self.arguments[position]
        return tuple(self._outer[flag] for flag in reach) if self._outer.keys() >= set(reach) else None

    def yielding(self, reaches: Sequence[Reach]) -> Block:
        with Scope(builder := Builder(self._block)):
            builder.create(YIELD, list(map(as_flag, reaches)))
        return self._block

    def given(self, position: int) -> Reach:
        """One of the given flags as the block sees it."""
        return (self._block.arguments[len(self.arguments) + position],)


def _spread(found: dict[Value, Reach], values: Sequence[Value], reaches: Sequence[Reach]) -> None:
    for value, reach in zip(values, reaches, strict=True):
        if reach and value.dtype.kind in "fc":
            found[value] = _either(found.get(value, NEVER), reach)


def _flags_in(reaches: Sequence[Reach]) -> list[Value]:
    return list(dict.fromkeys(flag for reach in reaches for flag in reach if flag is not None))


def _through_branch(op: Operation, seeds: Sequence[Reach]) -> list[Reach]:
    given = _flags_in(seeds)
    sides = [_BlockReach(block, seeds, given) for block in blocks_of(op)]
    found: dict[int, Reach] = {}
    for position in (positions := range(len(op.operands) - 1)):
        a, b = (side.outside(position) for side in sides)
        if a is not None and b is not None:
            found[position] = _chosen(op.operand(0), a, b)
    if inner := [position for position in positions if position not in found]:
        blocks = [side.yielding([side.arguments[position] for position in inner]) for side in sides]
        flags = create_with_regions(current_builder(), IF, [*op.operands, *given], blocks, [_FLAG] * len(inner))
        found |= {position: (flag,) for position, flag in zip(inner, flags.results, strict=True)}
    return [found[position] for position in positions]


def _one_turn_back(body: Block, count: int, reaches: Sequence[Reach]) -> list[Reach] | None:
    """For a loop of `count` variables. None if the turn must run to tell."""
    turn = _BlockReach(body, [NEVER, *reaches[:count]], _flags_in(reaches))
    earlier = []
    for position, reach in enumerate(reaches):
        if (found := turn.outside(position)) is None:
            return None
        earlier.append(found if position < count else _either(reach, found))
    return earlier


def _after_any_turns(body: Block, count: int, last: Sequence[Reach]) -> dict[int, Reach]:
    """The reaches that are the same after one turn as after any greater number."""
    history: list[list[Reach]] = []
    while len(history) < _MAX_TURNS_TRIED:
        if (earlier := _one_turn_back(body, count, history[-1] if history else last)) is None:
            break
        if any(all(map(_is_same, earlier, known)) for known in history):
            return {n: reach for n, reach in enumerate(earlier) if all(_is_same(reach, x[n]) for x in history)}
        history.append(earlier)
    return {}


def _through_loop(op: Operation, seeds: Sequence[Reach]) -> list[Reach]:
    last = [*seeds, *[NEVER] * (len(op.operands) - 1 - len(seeds))]
    steady = _after_any_turns(blocks_of(op)[0], len(seeds), last)
    # Running the loop again is costly. It is dead code unless one of the other reaches is used.
    found = {} if len(steady) == len(last) else _by_running_again(op, last)
    found |= {position: _chosen(op.operand(0), reach, last[position]) for position, reach in steady.items()}
    return [found.get(position, NEVER) for position in range(len(last))]


def _by_running_again(op: Operation, last: Sequence[Reach]) -> dict[int, Reach]:
    (body,), count, operands = blocks_of(op), len(op.results), op.operands[1:]
    floating = [position for position, x in enumerate(operands) if x.dtype.kind in "fc"]
    # Two that start out alike may part ways, so each has a value of its own.
    given = {position: logical_or(flag := as_flag(last[position]), flag) for position in floating}
    carried = [(given[position],) if position in given else NEVER for position in range(count)]
    turn = _BlockReach(body, [NEVER, *carried], list(given.values()))
    yields = [_either(turn.arguments[x], NEVER if x < count else turn.given(n)) for n, x in enumerate(floating)]
    blocks = [copy_block(body, with_yield=True)[0], turn.yielding(yields)]
    inputs, types = [*op.operands, *given.values()], [_FLAG] * len(given)
    flags = create_with_regions(current_builder(), WHILE_GRAD, inputs, blocks, types)
    return {position: (flag,) for position, flag in zip(floating, flags.results, strict=True)}


def operand_reaches(op: Operation, seeds: Sequence[Reach]) -> list[Reach]:
    """From those of its results."""
    if not any(seeds) or op.name == stop_gradient.ir_name:
        return [NEVER] * len(op.operands)
    if op.name in (IF, WHILE):
        return [NEVER, *(_through_branch if op.name == IF else _through_loop)(op, seeds)]
    return [reduce(_either, seeds)] * len(op.operands)
