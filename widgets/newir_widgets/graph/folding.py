"""Gathers nodes into nested boxes: by scope, then by repetition, then into sections.

A box is always a run of consecutive nodes, so folding one can never make a cycle.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import TypeAlias

from newir_widgets.graph.nodes import Node, Scope

SMALL = 20  # a program with no more nodes is drawn whole
_MOST_SIBLINGS, _SECTIONS = 36, 12
_PERIODS_TRIED, _FEWEST_REPEATED = 24, 4


@dataclass(eq=False)
class Box:
    scope: Scope
    children: list["Item"]
    start: int
    end: int
    number: int = 0
    repeats: int = 0


Item: TypeAlias = Node | Box


def span(item: Item) -> tuple[int, int]:
    return (item.start, item.end) if isinstance(item, Box) else (item.position, item.position + 1)


def boxes_in(items: Sequence[Item]) -> Iterator[Box]:
    for item in items:
        if isinstance(item, Box):
            yield item
            yield from boxes_in(item.children)


def _box(scope: Scope, children: list[Item], repeats: int = 0) -> Box:
    return Box(scope, children, span(children[0])[0], span(children[-1])[1], repeats=repeats)


class Folder:
    def __init__(self, nodes: list[Node]) -> None:
        self._nodes, self._names = nodes, [node.op.name for node in nodes]
        last_use = {source.position: node.position for node in nodes for source, _ in node.inputs}
        changes = [0] * (len(nodes) + 1)
        for made, used in last_use.items():
            changes[made + 1] += 1
            changes[used + 1] -= 1
        self._crossing = list(accumulate(changes))  # how many results pass from before each node to it or beyond

    def fold(self) -> list[Item]:
        items = self._by_scope(self._nodes, 0)
        for number, box in enumerate(boxes_in(items)):
            box.number = number
        return items

    def _by_scope(self, nodes: list[Node], depth: int) -> list[Item]:
        items: list[Item] = []
        for scope, run in groupby(nodes, lambda node: node.scope[depth] if depth < len(node.scope) else None):
            members = list(run)
            children: list[Item] = [*members] if scope is None else self._by_scope(members, depth + 1)
            is_plain = scope is None or (scope.kind == "layer" and len(children) == 1)
            items += children if is_plain or scope is None else [_box(scope, children)]
        return items if len(self._nodes) <= SMALL else self._in_sections(self._rolled_up(items))

    def _signature(self, item: Item) -> Hashable:
        return hash(tuple(self._names[slice(*span(item))]))

    def _width_before(self, item: Item) -> int:
        return self._crossing[span(item)[0]]

    def _rolled_up(self, items: list[Item]) -> list[Item]:
        if len(items) < 2:
            return items
        signatures, places = list(map(self._signature, items)), defaultdict(list)
        for place, signature in enumerate(signatures):
            places[signature].append(place)
        rolled: list[Item] = []
        start = 0
        while start < len(items):
            period, length = _longest_repetition(signatures, start, places[signatures[start]])
            count = length // period
            if count < 2 or span(items[start + count * period - 1])[1] - span(items[start])[0] < _FEWEST_REPEATED:
                rolled.append(items[start])
                start += 1
                continue
            # What is left over lets the blocks slide, to where the fewest edges are cut.
            first = min(range(start, start + length % period + 1), key=lambda x: self._width_before(items[x]))
            blocks = [items[first + n * period : first + (n + 1) * period] for n in range(count)]
            children = [self._as_block(block, number) for number, block in enumerate(blocks, 1)]
            rolled += [*items[start:first], _box(Scope("repeat", ""), self._in_sections(children), count)]
            start = first + count * period
        return rolled

    def _as_block(self, items: list[Item], number: int) -> Item:
        inner = self._in_sections(self._rolled_up(items))
        return inner[0] if len(inner) == 1 else _box(Scope("section", f"block {number}"), inner)

    def _in_sections(self, items: list[Item]) -> list[Item]:
        """Cut a long list where the fewest edges cross."""
        if len(items) <= _MOST_SIBLINGS:
            return items
        size = max(len(items) // _SECTIONS, 9)
        near = (range(aim - size // 3, aim + size // 3 + 1) for aim in range(size, len(items) - size // 2, size))
        cuts = [0, *(min(places, key=lambda x: self._width_before(items[x])) for places in near), len(items)]
        return [_box(Scope("section", ""), self._in_sections(items[start:end])) for start, end in pairwise(cuts)]


def _longest_repetition(signatures: list[Hashable], start: int, recurrences: list[int]) -> tuple[int, int]:
    """The period, and the length of the run from `start` that has it. The shortest period wins a tie."""
    best, covered, total = (1, 1), 0, len(signatures)
    first = bisect_right(recurrences, start)
    for again in recurrences[first : first + _PERIODS_TRIED]:
        period, end = again - start, again
        if period % best[0] == 0 and period < covered:
            continue
        while end < total and signatures[end] == signatures[end - period]:
            end += 1
        whole = (end - start) // period * period
        if whole >= 2 * period and whole > covered:
            best, covered = (period, end - start), whole
    return best


def open_at_first(items: Sequence[Item], node_count: int, budget: int) -> set[Box]:
    """Open level after level while the budget lasts. Repeats stay rolled up, unless little else would show."""
    if node_count <= SMALL:
        return set(boxes_in(items))
    opened, visible = set[Box](), list(items)
    while closed := [item for item in visible if isinstance(item, Box)]:
        level = [box for box in closed if not box.repeats or node_count <= budget // 2]
        if not level or len(visible) + sum(len(box.children) - 1 for box in level) > budget:
            largest = max(closed, key=lambda box: box.end - box.start)
            if len(visible) > 3 or largest.repeats:
                break
            level = [largest]
        opened.update(level)
        visible = [x for item in visible for x in (item.children if item in opened else [item])]
    return opened
