"""Branches and loops on tensors. Eagerly they are Python's own; in a program they become ops with regions."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from newir._nest import flatten, rebuild
from newir._public import Operand, public
from newir._trace_warning import warn
from newir.autograd.overwritten import RegionGuard
from newir.ops.elementwise import cast
from newir.ops.regions import IF, WHILE
from newir.ops.views import with_shape
from newir.static.region_trace import RegionTrace, Shared, append_with_regions
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.state import handle, present, update
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.trace import Input, Trace, root_behind
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir import Scope, TensorType, Value, symbol
from newir_core.ir.dims import symbols_of
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import bool_
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError, enforce

Branch: TypeAlias = Callable[[], Any]
_Overlap: TypeAlias = tuple[int | Tensor, int]
_FILL = "pd_op.index_put"
_NUMBERS = bool | int | float | np.generic | np.ndarray | UnknownSize


def _condition(x: Any) -> Any:
    """A 0-d bool."""
    x = x if isinstance(x, Operand) else to_tensor(x)
    enforce(assume_equal(product(x.dims), 1), ShapeError, "a condition is one element, not a {}", x.type)
    x = x if x.dtype is bool_ else cast(x, bool_)
    return with_shape(x, ()) if x.ndim else x


def _check_callable(*functions: object) -> None:
    for function in functions:
        advice = "write lambda: ... so that it runs only when it is chosen"
        enforce(callable(function), DTypeError, "it needs a function, not a {}; {}", type(function).__name__, advice)


def _covering(a: TensorType, b: TensorType, what: str) -> TensorType:
    """A type that has a new unknown size wherever the two differ."""
    error = DTypeError if a.ndim == b.ndim else ShapeError
    enforce(a.dtype is b.dtype and a.ndim == b.ndim, error, "{} in dtype or rank: {} and {}", what, a, b)
    return a.with_dims(x if x == y else symbol() for x, y in zip(a.dims, b.dims, strict=True))


def _as_value(region: RegionTrace, leaf: Any, like: Any) -> Value:
    """A number takes the dtype of its counterpart."""
    if isinstance(leaf, Operand):
        return region.value_of(leaf)
    enforce(isinstance(leaf, _NUMBERS), DTypeError, "{!r} stands where a tensor or a number must", leaf)
    keeps_value = isinstance(like, Operand) and (like.dtype.kind in "fc" or not isinstance(leaf, float))
    with Scope(region.trace.builder):
        tensor = to_tensor(float(leaf) if type(like) is float else leaf, like.dtype if keeps_value else None)
    is_rounded = isinstance(leaf, float) and abs(tensor.dtype.dtype.type(leaf).item() - leaf) > 0
    if is_rounded and not region.trace.gives_values:
        warn(f"a branch or a loop returns {leaf!r}, which is rounded into a tensor, unlike eagerly; return a tensor")
    return region.value_of(tensor)


def _write_back(targets: Iterable[Tensor], results: Iterable[Tensor], rewired: Iterable[bool]) -> None:
    for target, result, is_rewired in zip(targets, results, rewired, strict=True):
        with GradMode(is_rewired):
            update(target, result)


def _is_rewired(region: RegionTrace, x: Tensor) -> bool:
    """Whether a write to a captured tensor was recorded for backward."""
    source = region.trace.captures[x]
    edge = source.shadow._gradient_edge
    if edge is None:
        return source.wants_gradient and source.shadow._edge is None  # it was given elements that want none
    return edge[0] is not source.end


def _copied(results: Any) -> Any:
    """A region's results share nothing with the tensors around it, so a later write must not reach those."""
    leaves, outline = flatten(results)
    return rebuild(outline, (x.clone() if isinstance(x, Tensor) else x for x in leaves))


def _traced_cond(trace: Trace, pred: Operand, functions: Sequence[Branch]) -> Any:
    condition, shared = handle(_condition(pred)), Shared()
    while True:
        regions = [RegionTrace(trace, shared) for _ in functions]
        (first, outline), (second, other) = (x.call(function) for x, function in zip(regions, functions, strict=True))
        if not shared.finds_new_aliases(regions):
            break
    enforce(outline == other, ArgumentError, "the branches return different structures of tensors")
    are_same = [
        not isinstance(a, Operand | np.ndarray | UnknownSize) and type(a) is type(b) and a == b
        for a, b in zip(first, second, strict=True)
    ]
    pairs = [pair for *pair, is_same in zip(first, second, are_same, strict=True) if not is_same]
    written = list(dict.fromkeys(x for region in regions for x in region.written))
    yields = [
        [*(_as_value(region, pair[side], pair[1 - side]) for pair in pairs), *map(region.value_of, written)]
        for side, region in enumerate(regions)
    ]
    captured = list(dict.fromkeys(x for region in regions for x in region.trace.captures))
    types = [_covering(a.type, b.type, "the branches' results differ") for a, b in zip(*yields, strict=True)]
    blocks = [region.block(captured, values) for region, values in zip(regions, yields, strict=True)]
    guard = RegionGuard()
    results = append_with_regions(trace, IF, [condition, *captured], blocks, types, guard) if types else []
    _write_back(written, results[len(pairs) :], (any(_is_rewired(region, x) for region in regions) for x in written))
    guard.tapes += [region.finish(captured, values) for region, values in zip(regions, yields, strict=True)]
    remaining = map(present, results)
    return rebuild(
        outline, (leaf if is_same else next(remaining) for leaf, is_same in zip(first, are_same, strict=True))
    )


@public
def cond(pred: Operand | bool, true_fn: Branch | None = None, false_fn: Branch | None = None) -> Any:
    """`true_fn() if pred else false_fn()`. In a program, both must return the same dtypes and ranks."""
    functions = [(lambda: None) if function is None else function for function in (true_fn, false_fn)]
    _check_callable(*functions)
    trace = current_trace()
    if not isinstance(pred, Operand):
        return functions[0 if pred else 1]()
    if trace is None:
        return _copied(functions[0 if pred else 1]())
    return _traced_cond(trace, pred, functions)


@public
def case(pred_fn_pairs: Sequence[tuple[Operand, Branch]], default: Branch | None = None) -> Any:
    """Call the first function whose condition holds. If none does, call `default`, or without one the last."""
    enforce(len(pred_fn_pairs), ArgumentError, "it needs at least one (condition, function) pair")
    *earlier, (_, last) = pred_fn_pairs
    chosen = last if default is None else default
    _check_callable(chosen, *(function for _, function in pred_fn_pairs))
    for pred, function in reversed(earlier if default is None else pred_fn_pairs):
        chosen = partial(cond, pred, function, chosen)
    return chosen()


@public
def switch_case(
    branch_index: Operand,
    branch_fns: Mapping[int, Branch] | Sequence[Branch] | Sequence[tuple[int, Branch]],
    default: Branch | None = None,
) -> Any:
    """Call the function with that index. If there is none, call `default`, or else the one with the highest."""
    items: Any = branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns
    pairs = list(enumerate(items)) if all(map(callable, items)) else list(items)
    indices = [index for index, _ in pairs]
    are_valid = all(isinstance(index, int) for index in indices) and len(set(indices)) == len(indices)
    enforce(are_valid, ArgumentError, "the indices must be distinct integers, not {}", indices)
    is_whole = isinstance(branch_index, int) or (isinstance(branch_index, Operand) and branch_index.dtype.kind in "iu")
    enforce(is_whole, DTypeError, "the branch index must be an integer tensor, not {!r}", branch_index)
    return case([(branch_index == index, dict(pairs)[index]) for index in sorted(indices)], default)


def _next_variables(body: Callable[..., Any], variables: Sequence[Any]) -> list[Any]:
    returned = body(*variables)
    following = list(returned) if isinstance(returned, list | tuple) else [returned]
    if len(variables) == 1 and len(following) != 1:
        following = [returned]
    count = len(variables)
    enforce(len(following) == count, ArgumentError, "the body returns {} variables, not {}", len(following), count)
    return following


class _Turn:
    """The body and then the condition, traced for variables of these types.

    A variable at one of the `ties` is its initial tensor in every turn, and the body also uses that by another name.
    The tensors from outside that are `gaining` want no gradient until a turn has written to them.
    `overlaps` pairs what is written, by position if it is a variable, with each variable that `x[i]` ties to it.
    """

    def __init__(
        self,
        region: RegionTrace,
        functions: Sequence[Callable[..., Any]],
        initial: Sequence[Tensor],
        outline: Any,
        types: Sequence[TensorType],
        ties: Collection[int],
        gaining: Iterable[Tensor],
        overlaps: Iterable[_Overlap],
    ) -> None:
        condition, body = functions
        self.region = region
        variables = [region.add_argument(x, type) for x, type in zip(initial, types, strict=True)]
        for position in ties:
            variables[position] = region.trace.present(region.trace.handle(initial[position]))
        self._free = [position for position in range(len(initial)) if position not in ties]
        for source in [*region.arguments, *(region.trace.inputs[region.trace.handle(x)] for x in gaining)]:
            # What the first turn gets without a gradient, a later one may get with one.
            if source.value.dtype.kind in "fc":
                source.shadow._edge, source.shadow._leaf = (source.end, 0), None
                region.trace.carry_gradients([source.shadow])
                region.trace.presence.doubts[source.end, 0] = None
        for written, position in overlaps:
            target = region.trace.handle(variables[written] if isinstance(written, int) else written)
            region.trace.overlaps.setdefault(target._root, set()).add(region.arguments[position].shadow._root)
        leaves, following = region.call(_next_variables, body, rebuild(outline, variables))
        count = len(variables)
        enforce(len(leaves) == count, ArgumentError, "the body returns {} tensors, not {}", len(leaves), count)
        self.values = [_as_value(region, leaf, x) for leaf, x in zip(leaves, variables, strict=True)]
        leaves = [x if isinstance(x, Operand) else v for x, v in zip(leaves, self.values, strict=True)]
        self.returned = list(map(region.trace.handle, leaves))
        shown = list(map(region.trace.present, self.returned))
        (again,), _ = region.call(lambda: _condition(condition(*rebuild(following, shown))))
        self.again = region.value_of(again)

    def new_ties(self) -> list[int]:
        found = []
        for position in self._free:
            variable = self.region.arguments[position]
            names = [variable, *filter(None, [self.region.trace.captures.get(variable.tensor)])]
            is_kept = any(self.returned[position] is x.shadow for x in names)
            found += [position] * (len(names) == 2 and is_kept and any(x.is_written for x in names))
        return found

    def new_gainers(self) -> list[Tensor]:
        """Those that the next turn would read with a gradient. One that is only filled in is not read."""
        sources, region = self.region.trace.inputs.values(), self.region
        if not any(source.wants_gradient for source in sources):
            return []
        found = [region.trace.captures[x] for x in region.written if _is_rewired(region, x)]
        read = [x for x in found if any(op.name != _FILL or position for op, position in x.value.uses)]
        return [x.tensor for x in read if not x.wants_gradient]

    def overlaps(self) -> Iterator[_Overlap]:
        region = self.region
        sources: list[tuple[int | Tensor, Input]] = [*enumerate(region.arguments), *region.trace.captures.items()]
        for written, source in sources:
            for position in self._free if source.is_written else ():
                variable, following = region.arguments[position], self.returned[position]
                pairs = (variable.tensor, source.tensor), (following, source.shadow)
                is_tied = any(a._root is not b._root and root_behind(a) is root_behind(b) for a, b in pairs)
                if is_tied and source is not variable:
                    yield written, position

    def writes_to_a_shared_variable(self) -> bool:
        """Eagerly such a write would show under the other name, in this turn or the next."""
        pairs = [(self.region.arguments[position], self.returned[position]) for position in self._free]
        captures = list(self.region.trace.captures.values())
        for source in (x for x in (*self.region.arguments, *captures) if x.is_written):
            if source not in captures and any(root_behind(x.tensor) is root_behind(source.tensor) for x in captures):
                return True
            for variable, following in pairs:
                if variable is source:
                    clashes = following is not source.shadow
                else:
                    shares = variable.tensor._root is source.tensor._root or following._root is source.shadow._root
                    clashes = shares and bool(variable.value.uses or following is variable.shadow)
                if clashes:
                    return True
        return False


def _traced_loop(trace: Trace, functions: Sequence[Callable[..., Any]], variables: list[Any]) -> list[Any]:
    leaves, outline = flatten(variables)
    initial = [handle(x if isinstance(x, Operand) else to_tensor(x)) for x in leaves]
    condition = handle(_condition(functions[0](*rebuild(outline, map(present, initial)))))
    types = [x.type for x in initial]
    shared = Shared()
    ties: list[int] = []
    gaining: dict[Tensor, None] = {}
    overlaps: dict[_Overlap, None] = {}
    while True:  # until every size that a turn changes is an unknown one, and every attribute has its carrier
        count = len(shared.carriers) + len(gaining) + len(overlaps)
        turn = _Turn(RegionTrace(trace, shared), functions, initial, outline, types, ties, gaining, overlaps)
        gaining |= dict.fromkeys(turn.new_gainers())
        overlaps |= dict.fromkeys(turn.overlaps())
        own = set().union(*(type.symbols - x.type.symbols for type, x in zip(types, initial, strict=True)))
        wider = [_covering(a, b.type, "a turn changes a variable") for a, b in zip(types, turn.values, strict=True)]
        wider = [
            a.with_dims(x if symbols_of(x) & own else y for x, y in zip(a.dims, b.dims, strict=True))
            for a, b in zip(types, wider, strict=True)
        ]
        if has_views := shared.finds_new_aliases([turn.region]):  # the next trace captures other tensors
            gaining, overlaps = {}, {}
        has_aliases = has_views | bool(new_ties := turn.new_ties())
        if wider == types and count == len(shared.carriers) + len(gaining) + len(overlaps) and not has_aliases:
            break
        types, ties = wider, ties + new_ties
    region, written = turn.region, turn.region.written
    changed = [position for position, source in enumerate(region.arguments) if source.is_written]
    enforce(
        not turn.writes_to_a_shared_variable(),
        UnsupportedError,
        "a loop variable that is changed in place, itself or through a tensor that it is a view of, must be returned "
        "as it is and reached by no other name; hand on or change a clone() instead",
    )
    yields = [turn.again, *turn.values, *map(region.value_of, written)]
    captured = list(dict.fromkeys([*written, *region.trace.captures]))
    renamed = {size: symbol() for size in own}
    result_types = [*(type.substitute(renamed) for type in types), *(x.type for x in written)]
    block, guard = region.block(captured, yields), RegionGuard()
    results = append_with_regions(trace, WHILE, [condition, *initial, *captured], [block], result_types, guard)
    for source, result in zip(region.arguments, results, strict=False):
        if result._edge and result._edge not in trace.presence.doubts:  # it wants a gradient in every turn
            del trace.presence.doubts[source.end, 0]
    _write_back(written, results[len(initial) :], (_is_rewired(region, x) for x in written))
    for position in changed:
        update(initial[position], results[position])
    guard.tapes.append(region.finish(captured, yields[1:], turn.returned))
    return rebuild(outline, map(present, results))


@public
def while_loop(
    cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Sequence[Any], is_test: bool = False
) -> list[Any]:
    """While `cond(*variables)` holds, the variables become `body(*variables)`. With `is_test`, no gradient passes."""
    _check_callable(cond, body)
    is_list = isinstance(loop_vars, list | tuple) and len(loop_vars)
    enforce(is_list, ArgumentError, "loop_vars must be a list or a tuple with at least one variable")
    if is_test:
        with GradMode(False):
            return while_loop(cond, body, loop_vars)
    trace, variables = current_trace(), list(loop_vars)
    if trace is not None:
        return _traced_loop(trace, (cond, body), variables)
    leaves, outline = flatten(variables)
    variables = rebuild(outline, (to_tensor(x) if isinstance(x, int | float) else x for x in leaves))  # as in a program
    while cond(*variables):
        variables = _next_variables(body, variables)
    return _copied(variables)
