"""What the views of one program share: the numbers of its ops, and whatever has been worked out about it so far."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from newir import explain
from newir.explain import Case
from newir.explain._internals import LegacyOrigin, PythonOrigin, Timing, TranslatedOp, Verdict, walk
from newir.pir import Operation, Value


class Subject:
    """`remarks` are lines for the overview. `ir_text` is what the program was parsed from."""

    def __init__(self, case: Case, title: str = "", remarks: Sequence[str] = (), ir_text: str = "") -> None:
        self.case, self.title, self.remarks, self.ir_text = case, title, remarks, ir_text
        self.program, self.version = case.program, case.program.version
        self.ops = walk(self.program.body)
        self._numbers = {op: number for number, op in enumerate(self.ops)}

    def with_feed(self, feed: Mapping[str, Any] | None, is_edited: bool = False) -> "Subject":
        case = self.case
        fetches = None if is_edited else case.fetches
        return Subject(
            Case(case.program, feed, fetches, case.device, case.passes), self.title, self.remarks, self.ir_text
        )

    def numbers_of(self, ops: Iterable[Operation]) -> list[int]:
        return [self._numbers[op] for op in ops if op in self._numbers]

    def scope_of(self, origin: object) -> tuple[str, ...]:
        if isinstance(origin, LegacyOrigin):
            return self._legacy_scopes.get(origin.position, ())
        return origin.scope if isinstance(origin, PythonOrigin) else ()

    @cached_property
    def _legacy_scopes(self) -> dict[int, tuple[str, ...]]:
        return {row.position: row.scope for row in self.translation}

    @cached_property
    def weight_names(self) -> set[str]:
        return {op.attr("name") for op in self.ops if op.name == "builtin.parameter"}

    @cached_property
    def translation(self) -> list[TranslatedOp]:
        return explain.translated_ops(self.program)

    @cached_property
    def compilation(self) -> explain.Compilation:
        return explain.Compilation(self.case)

    @cached_property
    def outputs(self) -> list[Any]:
        return self.case.outputs()

    @cached_property
    def values(self) -> dict[Value, Any]:
        return explain.values_of(self.case)

    @cached_property
    def verdict(self) -> Verdict:
        return explain.check_passes(self.compilation)

    @cached_property
    def timing(self) -> Timing:
        return explain.time_kernels(self.compilation)

    def has(self, name: str) -> bool:
        """Whether one of the above has been worked out."""
        return name in vars(self)
