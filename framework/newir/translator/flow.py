"""Which variables in a branch or a loop pass a gradient on."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping

from newir.formats.legacy import GRAD, OpDesc, VarDesc, names_in, walk
from newir.translator.pairing import without_grad
from newir.translator.variables import is_idle


def _nested(op: OpDesc) -> list[OpDesc]:
    return [x for block in op.blocks for x in walk(block.ops)]


def _owners(names: Iterable[str]) -> set[str]:
    return {without_grad(name) for name in names if GRAD in name}


def _unread_seeds(op: OpDesc) -> set[str]:
    """The overwritten variables whose gradient the op is given, while its block does not look at it."""
    seeds = names_in(op.inputs)
    overwritten = _owners(name for name in seeds if "@RENAME" in name) | _owners(seeds) & _owners(names_in(op.outputs))
    return overwritten - _owners(name for x in _nested(op) for name in names_in(x.inputs))


def upstream_of(
    names: Iterable[str],
    ops: Iterable[OpDesc],
    variables: Mapping[str, VarDesc],
    known: Container[str] = (),
    needs_marks: bool = True,
) -> set[str]:
    """These and what the ops make them from, short of a variable that is `known` or that stops gradients."""
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for op in ops:
        for name in () if op.blocks else names_in(op.outputs):
            sources[name] += names_in(op.inputs)
    waiting, found = list(names), set[str]()
    while waiting:
        name = waiting.pop()
        stops = variables.get(name, VarDesc(name)).stops_gradient
        if name not in found and not (needs_marks if stops is None else stops):
            found.add(name)
            waiting += [x for x in sources[name] if x not in known]
    return found


def flowing_variables(forward: OpDesc, backward: OpDesc, variables: Mapping[str, VarDesc]) -> set[str]:
    """Those that the gradient block has gradients for, and those that Paddle lost on the way to an overwritten one.

    It drops the ops whose gradient it does not find by name, which can be all of them. The file's `stop_gradient` marks
    then tell what is left out on purpose. Without marks, only a gradient that goes unread shows the loss.
    """
    flowing = _owners(name for op in _nested(backward) for name in names_in(op.inputs) + names_in(op.outputs))
    # An inner block's gradient op lists all its results, whether or not a gradient reaches them.
    handled = _owners(name for op in _nested(backward) if not op.blocks for name in names_in(op.inputs | op.outputs))
    plain = [op for op in _nested(forward) if not (op.blocks or is_idle(op))]
    writes = Counter(name for op in plain for name in names_in(op.outputs))
    local = {name for op in walk([forward]) for block in op.blocks for name in block.local}
    overwritten = [name for name, count in writes.items() if count > 1 or name not in local]
    unread = [name for op in walk([backward]) if op.blocks for name in _unread_seeds(op)]
    flowing |= upstream_of(unread, plain, variables, flowing, needs_marks=False)
    return flowing | upstream_of(overwritten, plain, variables, handled)
