"""What the views of one program share: the numbers of its ops, and whatever has been worked out about it so far."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from newir import explain
from newir.explain import Case, Compilation, Kernel, Timing, TranslatedOp, Values, Verdict
from newir.pir import Block, Operation
from newir.profiler import Report
from newir_widgets.progress import holding
from newir_widgets.yielding import yielding

T = TypeVar("T")


class Subject:
    """`remarks` are lines for the overview. `ir_text` is what the program was parsed from.

    Any thread may ask. Runs take turns, so that none disturbs the one that is timed.
    """

    def __init__(self, case: Case, title: str = "", remarks: Sequence[str] = (), ir_text: str = "") -> None:
        self.case, self.title, self.remarks, self.ir_text = case, title, remarks, ir_text
        self.program, self.version = case.program, case.program.version
        self.ops: list[Operation] = self.program.all_ops()
        self._numbers = {op: number for number, op in enumerate(self.ops)}
        self.known: dict[str, Any] = {}
        self._compiling, self._running = threading.RLock(), threading.RLock()

    def with_feed(self, feed: Mapping[str, Any] | None, is_edited: bool = False) -> "Subject":
        case = self.case
        fetches = None if is_edited else case.fetches
        return Subject(
            Case(case.program, feed, fetches, case.device, case.passes), self.title, self.remarks, self.ir_text
        )

    def numbers_of(self, ops: Iterable[Operation]) -> list[int]:
        return [self._numbers[op] for op in ops if op in self._numbers]

    def scope_of(self, op: Operation) -> tuple[str, ...]:
        origin = op.origin
        if origin.kind == "legacy":
            return self._legacy_scopes.get(origin.position, ())
        return origin.scope if origin.kind == "python" else ()

    def regions_around(self, op: Operation) -> list[Operation]:
        """The branches and loops that it is in, outermost first."""
        return [*self.regions_around(owner), owner] if (owner := self._owners.get(op.block)) else []

    @cached_property
    def _owners(self) -> dict[Block, Operation]:
        return {block: op for op in self.ops for region in op.regions for block in region.blocks}

    @cached_property
    def _legacy_scopes(self) -> dict[int, tuple[str, ...]]:
        return {row.position: row.scope for row in self.translation}

    @cached_property
    def weight_names(self) -> set[str]:
        return {op.attr("name") for op in self.ops if op.name == "builtin.parameter"}

    @cached_property
    def translation(self) -> list[TranslatedOp]:
        return explain.translated_ops(self.program)

    def _once(self, name: str, lock: "threading.RLock", work: Callable[[], T]) -> T:
        if name not in self.known:
            with holding(lock), yielding():
                if name not in self.known:
                    self.known[name] = work()
        return self.known[name]

    @property
    def compilation(self) -> Compilation:
        return self._once("compilation", self._compiling, lambda: Compilation(self.case))

    @property
    def kernels(self) -> list[Kernel]:
        return self._once("kernels", self._compiling, lambda: self.compilation.kernels)

    def kernels_of(self, ops: Iterable[Operation]) -> list[Kernel]:
        return sorted({kernel for op in ops for kernel in self._kernels_by_op[op]}, key=lambda x: x.number)

    @cached_property
    def _kernels_by_op(self) -> dict[Operation, list[Kernel]]:
        found = defaultdict(list)
        for kernel in self.kernels:
            for op in kernel.sources:
                found[op].append(kernel)
        return found

    @property
    def outputs(self) -> list[Any]:
        return self._once("outputs", self._running, self.case.outputs)

    @property
    def values(self) -> Values:
        return self._once("values", self._running, lambda: explain.values_of(self.case))

    @property
    def verdict(self) -> Verdict:
        return self._once("verdict", self._running, lambda: explain.check_passes(self.compilation))

    @property
    def timing(self) -> Timing:
        def measure() -> Timing:
            _ = self.kernels  # so that no other thread lists them meanwhile
            return explain.time_kernels(self.compilation)

        return self._once("timing", self._running, measure)

    @property
    def report(self) -> Report:
        return self._once("report", self._running, lambda: Report(self.timing.profile))

    def has(self, name: str) -> bool:
        """Whether one of the above has been worked out."""
        return name in self.known
