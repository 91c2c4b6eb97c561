"""Which of a graph's boxes are open: any of them in a notebook, and one at a time in a saved page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from newir_widgets.graph.folding import Box, Folder, Item, boxes_in, open_at_first
from newir_widgets.graph.nodes import Node

AT_FIRST = -1
_MOST_NEIGHBOURS = 6


class Budget(NamedTuple):
    """A graph opens up to `cards` at first."""

    cards: int = 36
    is_saved: bool = False


class Outline:
    """The reader sees the `drawn` items, with the `opened` boxes open. `alone` is a box that is drawn by itself."""

    def __init__(self, nodes: list[Node], cards: int) -> None:
        self._nodes, self._items = nodes, Folder(nodes).fold()
        self.boxes = list(boxes_in(self._items))
        self._parents = {child: box for box in self.boxes for child in box.children}
        self.opened = self._at_first = frozenset(open_at_first(self._items, len(nodes), cards))
        self.alone: Box | None = None

    def drawn(self) -> Sequence[Item]:
        return self._items

    def around(self, item: Item) -> list[Box]:
        """Outermost first."""
        return [*self.around(box), box] if (box := self._parents.get(item)) else []

    def switch_of(self, box: Box) -> int:
        """What `switch` takes to fold or unfold it."""
        return box.number

    def switch(self, number: int) -> None:
        self.opened ^= {self.boxes[number]}

    def reveal(self, item: Item) -> None:
        self.opened |= set(self.around(item))

    def open_level(self) -> None:
        self.opened |= {item for item in self._visible(self._items) if isinstance(item, Box)}

    def close_level(self) -> None:
        self.opened -= {box for box in self.opened if self.opened.isdisjoint(boxes_in(box.children))}

    def _visible(self, items: Sequence[Item]) -> Iterator[Item]:
        for item in items:
            yield from self._visible(item.children) if isinstance(item, Box) and item in self.opened else [item]


class SavedOutline(Outline):
    """A page holds a picture for each box, so it grows only as the program does, and no switch depends on another.

    A box that is open at first folds in place. Any other unfolds alone, between the ops that it is linked to.
    """

    def drawn(self) -> Sequence[Item]:
        if (box := self.alone) is None:
            return self._items
        inside = self._nodes[box.start : box.end]
        before = dict.fromkeys(x for node in inside for x, _ in node.inputs if x.position < box.start)
        after = dict.fromkeys(x for node in inside for x in self._users[node] if x.position >= box.end)
        return [*list(before)[:_MOST_NEIGHBOURS], box, *list(after)[:_MOST_NEIGHBOURS]]

    @cached_property
    def _users(self) -> dict[Node, list[Node]]:
        users = defaultdict(list)
        for node in self._nodes:
            for source, _ in node.inputs:
                users[source].append(node)
        return users

    def switch_to(self, item: Item) -> int:
        """That of the picture in which it is a card."""
        box = self._parents.get(item)
        return AT_FIRST if box is None or box in self._at_first else box.number

    def switch_of(self, box: Box) -> int:
        return box.number if (box in self.opened) == (box in self._at_first) else self.switch_to(box)

    def switch(self, number: int) -> None:
        box = None if number == AT_FIRST else self.boxes[number]
        if box is None or box in self._at_first:
            self.alone, self.opened = None, self._at_first - {box}
        else:
            self.alone, self.opened = box, frozenset([box])

    def reveal(self, item: Item) -> None:
        self.switch(self.switch_to(item))
