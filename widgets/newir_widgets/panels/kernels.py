"""The fusion groups on the graph, each with its code."""

from collections.abc import Sequence
from textwrap import wrap

from newir.explain import Kernel, tracked
from newir.pir import Operation, Value
from newir_widgets.code import highlighted, in_chunks
from newir_widgets.graph.diagram import Diagram
from newir_widgets.graph.folding import Box
from newir_widgets.graph.nodes import Node
from newir_widgets.graph.outline import Budget
from newir_widgets.graph.painting import Card, Link, Picture
from newir_widgets.markup import Html, empty, join, tag
from newir_widgets.panels.panel import Panel, Patch
from newir_widgets.subject import Subject
from newir_widgets.wording import counted, op_name, shortened

_REMARK_WIDTH = 40


def _title(kernel: Kernel) -> str:
    return f"#{kernel.number} {kernel.name}"


class _KernelDiagram(Diagram):
    def __init__(self, subject: Subject, name: str, budget: Budget) -> None:
        kernels, fused = subject.kernels, subject.compilation.fused
        self._kernel_of = {op: kernel for kernel in kernels for op in (kernel.op, *kernel.members)}
        super().__init__(subject, name, budget, fused)
        self._box_of = {box.scope.op: box for box in self.outline.boxes}
        self._cards_of_kernels: set[Card] = set()
        self._explained: set[tuple[Kernel, Kernel]] = set()

    def is_transparent(self, op: Operation) -> bool:
        return op.name in ("prim.reshape", "prim.assume") and op not in self._kernel_of

    def names_in(self, nodes: Sequence[Node]) -> list[str]:
        """The op that each kernel is about says more than the primitives, which are mostly sums and products."""
        kernels = dict.fromkeys(self._kernel_of.get(node.op) for node in nodes)
        return [op_name(x.sources[0].name) for x in kernels if x and x.sources] or super().names_in(nodes)

    def _tie(self, card: Card, kernel: Kernel) -> None:
        card.data["do"] = ["kernels", "open", kernel.number]
        self._cards_of_kernels.add(card)

    def card_for_node(self, node: Node) -> Card:
        card = super().card_for_node(node)
        if kernel := self._kernel_of.get(node.op):
            self._tie(card, kernel)
            if kernel.is_host:
                card.title, card.lines = _title(kernel), ["on the host", *card.lines]
        return card

    def card_for_box(self, box: Box) -> Card:
        card, is_open = super().card_for_box(box), box in self.outline.opened
        if box.scope.kind == "group" and box.scope.op and (kernel := self._kernel_of.get(box.scope.op)):
            self._tie(card, kernel)
            card.title = f"kernel #{kernel.number}" if is_open else _title(kernel)
            card.lines = [] if is_open else [", ".join(dict.fromkeys(op_name(op.name) for op in kernel.sources))]
            card.data["ops"] = self.subject.numbers_of(kernel.sources)
        elif not is_open:
            kernels = {self._kernel_of.get(node.op) for node in self.nodes_in(box)} - {None}
            card.lines[0] = counted(len(kernels), "kernel")
        return card

    def link_for(self, tail: Card, head: Card, source: Node, value: Value, user: Node) -> Link:
        link = super().link_for(tail, head, source, value, user)
        before, after = self._kernel_of.get(source.op), self._kernel_of.get(user.op)
        if before and after and before in after.apart_from:
            link.data["do"] = ["kernels", "open", after.number]
            if self._cards_of_kernels.issuperset((tail, head)) and (before, after) not in self._explained:
                self._explained.add((before, after))
                link.remark = wrap(f"not fused: {after.apart_from[before]}", _REMARK_WIDTH)
        return link

    def picture(self) -> Picture:
        self._cards_of_kernels.clear()
        self._explained.clear()
        return super().picture()

    def reveal_kernel(self, kernel: Kernel) -> str | None:
        """Open the boxes around it, but not its own."""
        if kernel.is_host:
            return self.reveal(kernel.members)
        self.outline.reveal(box := self._box_of[kernel.op])
        return self.key(box)


class KernelsPanel(Panel):
    name = "kernels"
    language, _chosen = "loops", 0

    @property
    def _kernels(self) -> Sequence[Kernel]:
        return self.subject.kernels

    @property
    def _diagram(self) -> _KernelDiagram:
        return self.diagram("graph", lambda name: _KernelDiagram(self.subject, name, self.budget))

    def tools(self) -> Html:
        compilation = self.subject.compilation
        remark = (
            f"There is no GPU here, so this code is for {compilation.target_name} and cannot run."
            if compilation.lacks_gpu
            else ""
        )
        return tag("div.bar.faint", remark) if remark else Html()

    def main(self) -> Html:
        return self._diagram.canvas("The fusion groups")

    def side(self) -> Html:
        if not self._kernels:
            return empty("The program needs no kernel: it only passes on its inputs and constants.")
        rows = [
            tag(
                "div.row",
                tag("span.number", kernel.number),
                tag("span.name", kernel.name),
                kernel.within and tag("span.place", f"in {_title(kernel.within)}"),
                tag("span.faint", ", ".join(dict.fromkeys(op_name(op.name) for op in kernel.sources))),
                ops=self.subject.numbers_of(kernel.sources),
                do=["kernels", "find", kernel.number],
                data_step="",
                data_follow="",
            )
            for kernel in tracked(self._kernels, "list the kernels", len(self._kernels))
        ]
        listing = tag("div.rows.listing.paged", tag("template", rows), tabindex=0, aria_label="Kernels")
        return join(listing, tag("div.kernel", self._code(), data_slot="kernels.code"))

    def _code(self) -> Html:
        kernel = self._kernels[self._chosen]
        language = self.language if self.language in kernel.languages else next(iter(kernel.languages), None)
        tabs = [
            tag("button.chosen" if x == language else "button", x, do=["kernels", "language", kernel.number, x])
            for x in kernel.languages
        ]
        reasons = [
            tag("div.why", tag("b", f"Not fused with #{x.number}: "), why) for x, why in kernel.apart_from.items()
        ]
        if kernel.op.regions and kernel.is_host:
            inner = [x for x in self._kernels if x.within is kernel]
            names = shortened(", ".join(map(_title, inner)), 400) or "no kernel"
            code = empty(f"The host decides here, and runs what is inside: {names}.")
        elif language is None and any(op.regions for op in kernel.sources):
            code = empty("What is inside this step can be compiled only as it runs, when its sizes are known.")
        elif language is None:
            code = empty("This step runs on its NumPy reference, so it has no generated code.")
        else:
            code = tag("pre.code.scrolls", in_chunks(highlighted(kernel.code(language), language)), tabindex=0)
        heading = tag("div.bar", tag("span.subject", _title(kernel), title=kernel.label), tag("span.spacer"), tabs)
        return join(heading, tag("div.reasons", reasons), code)

    def on_open(self, number: int) -> Patch:
        self._chosen = number
        return {"kernels.code": self._code()}

    def on_find(self, number: int) -> Patch:
        found = self.refolded(self._diagram, lambda: self._diagram.reveal_kernel(self._kernels[number]))
        return self.on_open(number) | found

    def on_language(self, number: int, language: str) -> Patch:
        self.language = language
        patch = self.on_open(number)
        if self.budget.is_saved:  # where no answer can depend on another
            del self.language
        return patch

    def picture(self) -> Picture:
        return self._diagram.picture()

    def text(self) -> str:
        lines = [counted(len(self._kernels), "kernel")]
        for kernel in self._kernels:
            lines.append(f"#{kernel.number} {kernel.label}" + (" (on the host)" if kernel.is_host else ""))
            lines += [f"    inside {_title(kernel.within)}"] if kernel.within else []
            lines.append(f"    from {', '.join(op_name(op.name) for op in kernel.sources)}")
            lines += [f"    not fused with #{x.number}: {why}" for x, why in kernel.apart_from.items()]
        return "\n".join(lines)
