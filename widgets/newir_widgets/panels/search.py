"""What the page's script searches. It is sent once, so a saved page can search too."""

from newir.explain import tracked
from newir.pir import Operation
from newir_widgets.markup import printable
from newir_widgets.panels.inspector import value_name
from newir_widgets.subject import Subject
from newir_widgets.wording import op_name, setting_text, type_text


def search_index(subject: Subject) -> list[list[str]]:
    """For each op: its name, its results' types, and the other words that find it."""

    def entry(op: Operation) -> list[str]:
        attrs = [f"{name}={setting_text(value).replace(' ', '').strip(chr(34))}" for name, value in op.attrs.items()]
        legacy = [op.origin.type] if op.origin.kind == "legacy" else []
        words = [*map(value_name, op.results), *attrs, *subject.scope_of(op), *legacy]
        types = ", ".join(type_text(result.type) for result in op.results)
        return [printable(op_name(op.name)), types, printable(" ".join(words))]

    return [entry(op) for op in tracked(subject.ops, "index the ops", len(subject.ops))]
