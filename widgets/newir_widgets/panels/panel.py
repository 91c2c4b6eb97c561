"""What every panel has: a toolbar, a main area and a side, which it fills with HTML in answer to actions."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypeVar

from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Picture, captioned
from newir_widgets.markup import Html, empty, tag
from newir_widgets.subject import Subject

# HTML by the name of its slot, and a few orders such as "show" and "focus". See static/workbench.js.
Patch: TypeAlias = dict[str, Any]

D = TypeVar("D", bound=Diagram)


class Panel(ABC):
    """The action [name, verb, *arguments] calls its method `on_<verb>`. Whoever uses it holds its `lock`."""

    name: ClassVar[str]

    def __init__(self, subject: Subject, budget: Budget) -> None:
        self.subject, self.budget = subject, budget
        self.lock = threading.RLock()
        self.diagrams: dict[str, Diagram] = {}

    @abstractmethod
    def main(self) -> Html: ...

    @abstractmethod
    def picture(self) -> Picture: ...

    @abstractmethod
    def text(self) -> str: ...

    def tools(self) -> Html:
        return Html()

    def side(self) -> Html:
        return Html()

    def on_show(self) -> Patch:
        return {f"{self.name}.tools": self.tools(), f"{self.name}.side": self.side(), **self.redrawn()}

    def redrawn(self) -> Patch:
        return {f"{self.name}.main": self.main()}

    def diagram(self, own_name: str, make: Callable[[str], D]) -> D:
        name = f"{self.name}.{own_name}"
        if name not in self.diagrams:
            self.diagrams[name] = make(name)
        return self.diagrams[name]  # type: ignore[return-value]

    def refolded(self, diagram: Diagram, change: Callable[[], object]) -> Patch:
        """If the layout is stopped, the boxes stay as they were."""
        before = diagram.outline.opened
        try:
            focus = change()
            is_stale = self.budget.is_saved or diagram.outline.opened != before
            return (self.redrawn() if is_stale else {}) | ({"focus": focus} if focus else {})
        except BaseException:
            diagram.outline.opened = before
            raise

    def on_fold(self, name: str, number: int) -> Patch:
        return self.refolded(self.diagrams[name], lambda: self.diagrams[name].outline.switch(number))


def random_feed_button(panel: str) -> Html:
    return tag("button.needs-kernel", "Use random input", live=["workbench", "random_feed", panel])


NEEDS_FEED = "This view needs input. Pass feed={…}, or --feed to a magic."
NEEDS_FEED_PICTURE = captioned(Picture(Html(), 0, 0), NEEDS_FEED)


def needs_feed(panel: str, what: str) -> Html:
    return empty(tag("p", f"{what} needs input. Pass ", tag("code", "feed={…}"), "."), random_feed_button(panel))
