"""Flattens a program, regions and all, into a list of nodes that know their inputs and the boxes around them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from newir.pir import Block, Operation, Program, Value
from newir_widgets.wording import op_name

INPUTS = "pd_op.data", "prim.input"
OUTPUTS = "pd_op.fetch", "prim.output", "builtin.store"
GROUP, WEIGHT, _YIELD = "cinn.group", "builtin.parameter", "builtin.yield"
_REGION_NAMES = {"pd_op.if": ("then", "else"), "pd_op.while_grad": ("forward", "backward")}


class Scope(NamedTuple):
    """The kind is "layer", "legacy", "region" or "group", and for boxes that folding adds, "repeat" or "section"."""

    kind: str
    title: str
    op: Operation | None = None


@dataclass(eq=False)
class Node:
    """`inside` are the weights and constants that it uses. `passed_in` has the inputs that reach it as arguments of
    its region, each with its place among the operands.
    """

    op: Operation
    position: int
    scope: tuple[Scope, ...]
    inputs: list[tuple["Node", Value]] = field(default_factory=list)
    inside: list[Value] = field(default_factory=list)
    passed_in: dict[Value, int] = field(default_factory=dict)


def _is_drawn_inside(op: Operation) -> bool:
    """Weights and constants have no operands, so they read best as a line in the op that uses them."""
    if op.operands or op.regions or op.name in INPUTS or op.name.startswith("legacy."):
        return False
    return any(user.name != _YIELD for result in op.results for user in result.users)


def _is_left_over(op: Operation) -> bool:
    """A file's constant that nothing uses, mostly because it became an attribute."""
    is_constant = op.name in (WEIGHT, "pd_op.full", "pd_op.assign_value") and not op.result().use_count
    return is_constant and op.origin.kind == "legacy"


class Flattener:
    """An op that `is_transparent` is not drawn, and its result counts as its operand."""

    def __init__(
        self, scope_of: Callable[[Operation], Sequence[Scope]], is_transparent: Callable[[Operation], bool]
    ) -> None:
        self._scope_of, self._is_transparent = scope_of, is_transparent
        self._nodes: list[Node] = []
        self._makers: dict[Value, Node] = {}
        self._aliases: dict[Value, Value] = {}
        self._has_outputs = False

    def flatten(self, program: Program) -> list[Node]:
        self._has_outputs = any(op.name in OUTPUTS for op in program.ops)
        self._add_block(program.body, (), 0)
        return self._nodes

    def _add_block(self, block: Block, outer: tuple[Scope, ...], depth: int | None) -> None:
        """The first `depth` of an op's own scopes are already in `outer`. None ignores them all."""
        for op in block.ops:
            if op.name == _YIELD or _is_drawn_inside(op) or (self._has_outputs and _is_left_over(op)):
                continue
            own = () if depth is None else self._scope_of(op)
            scope = (*outer, *own[depth:])
            if op.regions:
                self._add_regions(op, scope, len(own))
            elif self._is_transparent(op):
                self._aliases.update(zip(op.results, op.operands, strict=False))
            else:
                self._add(op, op.operands, scope)

    def _add_regions(self, op: Operation, scope: tuple[Scope, ...], depth: int) -> None:
        is_group, yielded = op.name == GROUP, list[Value]()
        scope = (*scope, Scope("group" if is_group else "region", op_name(op.name), op))
        blocks = [block for region in op.regions for block in region.blocks]
        for number, block in enumerate(blocks):
            names = _REGION_NAMES.get(op.name, ())
            inner = Scope("region", names[number] if number < len(names) else f"region {number}")
            self._aliases.update(zip(block.arguments, op.operands[0 if is_group else 1 :], strict=False))
            self._add_block(block, (*scope, inner) if len(blocks) > 1 else scope, None if is_group else depth)
            yielded += [value for end in block.ops[-1:] if end.name == _YIELD for value in end.operands]
        if is_group:
            self._aliases.update(zip(op.results, yielded, strict=False))
        else:
            self._add(op, [*op.operands[:1], *yielded], scope)

    def _add(self, op: Operation, operands: Sequence[Value], scope: tuple[Scope, ...]) -> None:
        node = Node(op, len(self._nodes), scope)
        for place, operand in enumerate(operands):
            value = operand
            while value in self._aliases:
                value = self._aliases[value]
            if operand.defining_op is None and not op.regions:
                node.passed_in.setdefault(value, place)
            if value in self._makers:
                node.inputs.append((self._makers[value], value))
            elif value.defining_op is not None:
                node.inside.append(value)
        self._nodes.append(node)
        self._makers.update(dict.fromkeys(op.results, node))
