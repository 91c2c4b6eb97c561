"""The one driver that runs translation, passes and fusion, and journals what each rule did."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from typing import Protocol, TypeAlias

from newir_core.ir.builder import Builder, Scope
from newir_core.ir.clone import Cloner
from newir_core.ir.dialect import OPAQUE, definition_of
from newir_core.ir.graph import Block, Operation, Program, Value
from newir_core.ir.journal import Entry, OpRef, Stage
from newir_core.ir.printer import Printer
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, IRError, enforce
from newir_core.utils.profiler import span
from newir_core.utils.progress import tracked

_MAX_REWRITES_PER_OP = 1000


class Outcome(Enum):
    """What a rule returns. It gets one from the rewriter."""

    REWROTE = "rewrote"
    DECLINED = "declined"


RuleBody: TypeAlias = Callable[[Operation, "Rewriter"], Outcome]


class Observer(Protocol):
    """Sees a program between rewrites, which the journal alone cannot show."""

    def after_rewrite(self, program: Program, stage: Stage) -> None: ...

    def after_stage(self, program: Program, stage: Stage) -> None: ...


OBSERVER: ContextVar[Observer | None] = ContextVar("newir_observer", default=None)


@dataclass(frozen=True)
class Rule:
    name: str
    op_names: frozenset[str]
    body: RuleBody


def rewrites(*op_names: str) -> Callable[[RuleBody], Rule]:
    """Make a function a rule for the named ops, or for every op if none is named."""
    enforce(all(isinstance(x, str) for x in op_names), ArgumentError, 'write @rewrites("dialect.op") or @rewrites()')
    return lambda body: Rule(body.__name__, frozenset(op_names), body)


def _refer(op: Operation) -> OpRef:
    return OpRef(op.id, op.name)


def is_dead(op: Operation) -> bool:
    unused = not any(result.use_count for result in op.results)
    return unused and definition_of(op.name).pure and not op.symbols_bound


class Rewriter:
    """One rule's access to one op. Ops that the rule calls are inserted before that op, with its origin."""

    def __init__(self, op: Operation, rule_name: str, stage: Stage, sweep: bool) -> None:
        self.rule_name = rule_name
        self.note: object = None  # goes into the journal
        self._heir: Operation | None = None
        self._op, self._subject, self._stage, self._sweep = op, _refer(op), stage, sweep
        self._created: list[Operation] = []
        self._affected: list[Operation] = []
        self.builder = Builder(op.block, op, op.origin, self._created)

    def inlining(self) -> Scope:
        """A scope in which calling a composite op inserts its body."""
        return Scope(Builder(self._op.block, self._op, self._op.origin, self._created, inline_ops=True))

    def replace(self, *values: Value | None) -> Outcome:
        """Use `values` in place of the op's results, and erase it. None stands for a result that is unused."""
        op = self._op
        wanted = len(op.results)
        enforce(len(values) == wanted, IRError, "{} gave {} values for {} results", self.rule_name, len(values), wanted)
        for old, new in zip(op.results, values, strict=True):
            is_valid = not old.use_count if new is None else isinstance(new, Value) and new.program is old.program
            enforce(is_valid, IRError, "{} gave {!r} for {}, not a value of the program", self.rule_name, new, old)
            is_needed = new is old or not set(self._created).isdisjoint(old.users)
            enforce(not is_needed, IRError, "{} built its replacement from the op that it replaces", self.rule_name)
        pairs = [(old, new) for old, new in zip(op.results, values, strict=True) if new is not None]
        is_opaque = definition_of(op.name) is OPAQUE
        pairs = self._keep_symbols(pairs) if op.symbols_bound and not is_opaque else pairs
        for old, new in pairs:
            # An opaque op's types are only a claim. They may change, unless other types were inferred from them.
            binds = not is_opaque or any(x.results and definition_of(x.name) is not OPAQUE for x in old.users)
            if binds and old.type is not new.type:
                before, after = map(Printer().type, (old.type, new.type))
                raise IRError(f"{self.rule_name} replaced a {before} by a {after}")
        for old, new in pairs:
            self._affected += old.users
            old.replace_all_uses_with(new)
            if old.name is not None and new.name is None:
                new.name = old.name
            self._heir = new.defining_op
        return self.erase()

    def _keep_symbols(self, pairs: list[tuple[Value, Value]]) -> list[tuple[Value, Value]]:
        """Later ops know a size that depends on data by the old op's symbol, so the new ops must use that one."""
        op = self._op
        sizes = match_symbols([new.type for _, new in pairs], [old.type for old, _ in pairs], op.symbols_read)
        cloner = Cloner(op.block, sizes)
        originals = self._created[:]
        cloner.values = {operand: operand for created in originals for operand in created.operands}
        copies = [cloner.copy(created) for created in originals]
        self._undo()
        for copy in copies:
            op.block.insert(copy, op)
        self._created += copies
        return [(old, cloner.values.get(new, new)) for old, new in pairs]

    def erase(self) -> Outcome:
        """Erase the op, whose results must be unused."""
        removed, created = [self._subject], set(self._created)
        candidates = [*self._created, *(operand.defining_op for operand in self._op.operands)]
        self._op.erase()
        while self._sweep and candidates:
            op = candidates.pop()
            if op is not None and not op.erased and is_dead(op):
                if op not in created:
                    removed.append(_refer(op))
                candidates += [operand.defining_op for operand in op.operands]
                op.erase()
        added = [op for op in self._created if not op.erased]
        self._affected[:0] = added
        heir = _refer(self._heir) if self._heir and not (added or self._heir.erased) else None
        changes = tuple(removed), tuple(map(_refer, added))
        self._stage.entries.append(
            Entry(self.rule_name, self._op.origin, self._subject, *changes, merged_into=heir, note=self.note)
        )
        return Outcome.REWROTE

    def decline(self, reason: str | None = None) -> Outcome:
        """Leave the op alone, and take back what the rule inserted. A reason goes into the journal."""
        self._undo()
        if reason:
            self.explain(self._op, reason)
        return Outcome.DECLINED

    def explain(self, op: Operation, reason: str) -> None:
        """Journal why the rule left `op` alone."""
        self._stage.entries.append(Entry(self.rule_name, op.origin, _refer(op), declined=reason, note=self.note))

    def _undo(self) -> None:
        while self._created:
            if not (op := self._created.pop()).erased:
                op.erase()

    def _abandon(self) -> None:
        """After an error or Ctrl-C, which may have come when the program already uses some of the new ops."""
        for op in reversed(self._created):
            if not (op.erased or any(result.use_count for result in op.results)):
                op.erase()


def walk(block: Block) -> list[Operation]:
    """The block's ops, each followed by those in its regions."""
    ops = []
    for op in block.ops:
        ops.append(op)
        ops += [inner for region in op.regions for nested in region.blocks for inner in walk(nested)]
    return ops


def apply_rules(
    program: Program,
    name: str,
    rules: Sequence[Rule],
    *,
    backward: bool = False,
    repeat: bool = True,
    sweep: bool = False,
) -> Stage:
    """Offer each op to the rules, in place, and add a stage called `name` to the program's journal.

    With `repeat`, new ops and the users of replaced values are offered too, until nothing changes.
    With `sweep`, a rewrite also erases the ops that it leaves unused.
    """
    enforce(
        all(isinstance(rule, Rule) for rule in rules), ArgumentError, "each rule needs the decorator @rewrites(...)"
    )
    stage = Stage(name, len(program.body))
    program.journal.stages.append(stage)
    ops = walk(program.body)
    queue, queued = deque(ops[::-1] if backward else ops), set(ops)
    budget = _MAX_REWRITES_PER_OP * len(ops)
    observer = OBSERVER.get()
    with span("pass", name):
        for op in tracked(_drain(queue), name, len(ops)):
            queued.remove(op)
            rewriter = None if op.erased else _offer(op, rules, stage, sweep)
            if rewriter is not None and observer is not None:
                observer.after_rewrite(program, stage)
            if rewriter is not None and repeat:
                budget -= 1
                enforce(budget > 0, IRError, "{} does not settle: {} keeps rewriting", name, rewriter.rule_name)
                fresh = [op for op in dict.fromkeys(rewriter._affected) if op not in queued]
                queue.extendleft(reversed(fresh))
                queued.update(fresh)
    stage.ops_after = len(program.body)
    if observer is not None:
        observer.after_stage(program, stage)
    return stage


def _drain(queue: deque[Operation]) -> Iterator[Operation]:
    while queue:
        yield queue.popleft()


def _offer(op: Operation, rules: Sequence[Rule], stage: Stage, sweep: bool) -> Rewriter | None:
    """The rewriter of the first rule that changes `op`."""
    name = op.name
    for rule in rules:
        if rule.op_names and name not in rule.op_names:
            continue
        rewriter = Rewriter(op, rule.name, stage, sweep)
        try:
            with Scope(rewriter.builder):
                outcome = rule.body(op, rewriter)
            enforce(isinstance(outcome, Outcome), IRError, "{} must return replace(), erase() or decline()", rule.name)
        except BaseException:
            if not op.erased:
                rewriter._abandon()
            raise
        if op.erased:
            return rewriter
        rewriter._undo()
    return None
