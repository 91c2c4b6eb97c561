"""Works out the calls that a predictor's hooks get: what each op of Paddle's file reads and writes, in order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from newir.formats.legacy import OpDesc, names_in, walk
from newir.inference.model import LoadedModel
from newir.ops.io import DATA
from newir.translator.arrays import is_array
from newir.translator.forms import is_blank
from newir.translator.sparse import is_sparse
from newir_core.ir import PARAMETER, Value

Hook: TypeAlias = Callable[[str, str, Any], object]


class HookCall(NamedTuple):
    """A variable that only branches have written has a value only if one of their `conditions` holds."""

    side: str
    op_type: str
    name: str
    value: Value
    conditions: tuple[Value, ...]

    def is_due(self, results: Mapping[Value, Any]) -> bool:
        return not self.conditions or any(results[x].item() for x in self.conditions)


def _is_dense(x: Value) -> bool:
    return not (is_array(x) or is_sparse(x) or is_blank(x))


def hook_calls(ops: Sequence[OpDesc], model: LoadedModel) -> Iterator[HookCall]:
    """`model` is a translation of the ops. A branch or a loop counts as one op."""
    sources = (op for op in model.program.ops if op.name in (DATA, PARAMETER))
    values: dict[str, Value | None] = {op.attr("name"): op.result() for op in sources}
    conditions: dict[str, tuple[Value, ...]] = {}

    def calls(side: str, op: OpDesc, slots: dict[str, list[str]]) -> Iterator[HookCall]:
        for name in names_in(slots):
            if (x := values.get(name)) is not None and _is_dense(x):
                yield HookCall(side, op.type, name, x, conditions.get(name, ()))

    for op in (op for op in ops if op.type not in ("feed", "fetch")):
        yield from calls("input", op, op.inputs)
        is_one_arm = len(op.blocks) == 1 and op.attrs.get("is_scalar_condition")
        condition = values.get(op.inputs["Cond"][0]) if is_one_arm and op.inputs.get("Cond") else None
        for name, x in (pair for part in walk([op]) for pair in model._writes.get(part.position, {}).items()):
            if condition is None:
                conditions.pop(name, None)
            elif name in conditions or name not in values:
                conditions[name] = (*conditions.get(name, ()), condition)
            values[name] = x
        yield from calls("output", op, op.outputs)
