"""Branches and loops. The variables that a block writes become the results of an op with regions."""

from collections.abc import Callable, Container
from typing import Any

from newir import _C_ops as ops
from newir.formats.legacy import GRAD, NO_VARIABLE, BlockDesc
from newir.ops.effects import is_effect_state
from newir.ops.regions import WHILE, create_with_regions
from newir.ops.views import with_shape
from newir.translator import arrays
from newir.translator.block_translator import NestedGapsError
from newir.translator.branches import Variables, choose, covering_if_needed
from newir.translator.forms import blank_like, form_of, is_blank, undefined
from newir.translator.gradient import gradients_of
from newir.translator.gradient_blocks import STAND_INS, lost_ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.pairing import without_grad
from newir.translator.region_draft import RegionDraft
from newir.translator.registry import ARRAY_TRANSCRIBERS, Outputs, transcribes
from newir.translator.report import Gap
from newir.translator.table import Renaming, renames
from newir.translator.variables import access_of
from newir_core.ir import Value, current_builder
from newir_core.ir.dims import minimum
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import UnsupportedError, enforce


def _as_condition(x: Value | None) -> Value:
    if x is None:
        raise UnsupportedError("its condition is not computed")
    flag: Value = with_shape(x, ()) if x.ndim else x
    return flag if flag.dtype is bool_ else ops.cast(flag, bool_)


def _outer_variables(op: LegacyOp) -> dict[str, Value]:
    return dict(zip(op._described.inputs["Outer"], op._any_inputs("Outer"), strict=True))


def _runs(op: LegacyOp) -> Value:
    """A condition that is no scalar holds unless one of its tensors is empty."""
    if op.attr("is_scalar_condition", False):
        return _as_condition(op.input("Cond"))
    return _as_condition(ops.full((), minimum(1, *(size for x in op.inputs("Cond") for size in x.dims)), int64))


@transcribes("conditional_block", "conditional_block_infer")
def conditional_block(op: LegacyOp) -> Any:
    """Paddle 3's has a second block, for when the condition fails."""
    enforce(op._described.blocks, UnsupportedError, "it has no block")
    op.ignore("skip_eager_deletion_vars")
    outer, names, arms, gaps = _outer_variables(op), op._outputs["Out"], {}, list[Gap]()
    for block in [*op._described.blocks, BlockDesc([], frozenset())][:2]:
        arm = RegionDraft(op)
        try:
            arms[arm] = arm.translate(block, {name: arm.capture(x) for name, x in outer.items()})
        except NestedGapsError as error:
            gaps += error.gaps
    if gaps:
        raise NestedGapsError(gaps)
    results = choose(op, _runs(op), arms, names, op._used)
    return [results[name] for name in names]


def _choices(op: LegacyOp, count: int) -> list[Value]:
    """Whether the mask is 0, 1 and so on. Unless it is a bool, it is checked."""
    mask, made = with_shape(op.input("Mask"), ()), op.input("Mask").defining_op
    if not (count == 2 and made and made.name == ops.cast.ir_name and made.operand(0).dtype is bool_):
        mask = with_shape(ops.gather(ops.assign_value([count], int64, range(count)), with_shape(mask, (1,))), ())
    return [ops.equal(mask, ops.full([], number, mask.dtype)) for number in range(count)]


@transcribes("select_input")
def select_input(op: LegacyOp) -> Any:
    (*others, chosen), (name,) = op.inputs("X"), op._outputs["Out"]
    for x, is_chosen in zip(others, _choices(op, len(others) + 1), strict=False):
        if x.type is chosen.type and not (arrays.is_array(x) or is_blank(x) or is_blank(chosen)):
            chosen = ops.where(is_chosen, x, chosen)
            continue
        drafts = [(RegionDraft(op), value) for value in (x, chosen)]
        arms: dict[RegionDraft, Variables] = {arm: {name: arm.capture(value)} for arm, value in drafts}
        merged = choose(op, is_chosen, arms, [name], op._used)[name]
        if merged is None:
            return {}
        chosen = merged
    return chosen


@transcribes("select_output")
def select_output(op: LegacyOp) -> list[Value]:
    """Paddle leaves the outputs that are not chosen unset. Here they are zeros."""
    x = op.input("X")
    return [ops.where(choice, x, ops.full([], 0, x.dtype)) for choice in _choices(op, op.output_count("Out"))]


def repeat_while(
    op: LegacyOp,
    initial: Variables,
    condition: str,
    turn: Callable[[RegionDraft, dict[str, Value]], Variables],
    needed: Container[str],
) -> Variables:
    """The variables after turns that go on while the one named `condition` holds.

    A turn is translated again until each size that it changes is an unknown one.
    """
    forms = {name: form_of(x) for name, x in initial.items()}
    while True:
        draft = RegionDraft(op)
        carried = {name: draft.carry(form) for name, form in forms.items() if form}
        with draft.scope():
            given = {name: form.join(iter(carried[name])) for name, form in forms.items() if form}
            blanks = {name: blank_like(initial[name]) for name in forms if name not in given}
            following = turn(draft, given | blanks)
        sizes, wider = draft.inner_sizes, {}
        for name, form in forms.items():
            after = form_of(following.get(name), sizes)
            if (both := covering_if_needed(name, [form, after], needed)) or not (form or after):
                wider[name] = both
        if wider == forms:
            break
        forms = wider

    kept = {name: form for name, form in forms.items() if form}
    with draft.scope():
        yields = [_as_condition(following[condition])]
        yields += [part for name, form in kept.items() for part in form.split(following.get(name))]
    inputs = [part for parts in carried.values() for part in parts]
    operands = [part for name, form in kept.items() for part in form.split(initial[name])]
    types = [type for form in kept.values() for type in form.new_types()]
    if draft.last_key is not None:
        inputs.append(draft.first_key())
        operands.append(op._translator.current_key())
        yields.append(draft.last_key)
        types.append(draft.last_key.type)
    outer = [x for x in draft.needed(yields) if draft.captured[x] not in set(inputs)]
    operands = [_as_condition(initial[condition]), *operands, *outer]
    loop = create_with_regions(current_builder(), WHILE, operands, [draft.block(inputs, outer, yields)], types)
    parts = iter(loop.results)
    results: Variables = {name: form.join(parts) if form else blank_like(initial[name]) for name, form in forms.items()}
    if draft.last_key is not None:
        op._translator.key = next(parts)
    return results


@transcribes("while")
def while_loop(op: LegacyOp) -> Any:
    op.ignore("Condition", "skip_eager_deletion_vars")
    (block,), (condition,) = op._described.blocks, op._described.inputs["Condition"]
    outer, names = _outer_variables(op), op._outputs["Out"]
    initial = {name: outer.get(name) for name in [*names, condition]}

    def turn(draft: RegionDraft, carried: dict[str, Value]) -> Variables:
        return draft.translate(
            block, {name: draft.capture(x) for name, x in outer.items() if name not in initial} | carried
        )

    results = repeat_while(op, initial, condition, turn, {*op._used, *access_of(block).read, condition})
    return [results.get(name) for name in names]


@transcribes("recurrent")
def recurrent(op: LegacyOp) -> Any:
    """The block sees one step of each input, and its outputs, under the names that they have outside."""
    op.ignore("has_states", "is_train", "skip_eager_deletion_vars")
    (block,), outer = op._described.blocks, _outer_variables(op)
    effects = {name: outer[name] for name in op._outputs["Out"] if is_effect_state(name)}
    names = [name for name in op._outputs["Out"] if name not in effects]
    sequences = dict(zip(op._described.inputs["inputs"], op.inputs("inputs"), strict=True))
    states = dict(zip(op.attr("ex_states", []), op.attr("states", []), strict=True)) | {x: x for x in effects}
    steps, is_reversed = next(iter(sequences.values())).dims[0], op.attr("reverse", False)

    def turn(draft: RegionDraft, carried: dict[str, Value]) -> Variables:
        step = carried["@step"]
        place = ops.full([1], steps - 1, int64) - step if is_reversed else step
        variables = {name: draft.capture(x) for name, x in outer.items()} | {name: carried[name] for name in states}
        variables |= {
            name: with_shape(ops.gather(draft.capture(x), place), x.dims[1:]) for name, x in sequences.items()
        }
        after = draft.translate(block, variables)
        following = {before: after[state] for before, state in states.items()}
        for name in names:
            if (x := after[name]) is not None:
                array = arrays.packed(arrays.contents(carried[f"@all {name}"]), x.dtype, x.dims)
                following[f"@all {name}"] = arrays.as_handle(arrays.written(array, place, x))
        return following | {"@step": step + 1, "@goes on": step + 1 < ops.full([1], steps, int64)}

    initial: Variables = dict(zip(states, [*op.inputs("initial_states"), *effects.values()], strict=True))
    initial |= {f"@all {name}": arrays.as_handle([]) for name in names}
    initial |= {"@step": ops.full([1], 0, int64), "@goes on": ops.full([1], 1, bool_)}
    results = repeat_while(op, initial, "@goes on", turn, initial)
    joined = [arrays.joined(x, 0, stack=True) for name in names if (x := results[f"@all {name}"]) is not None]
    return [*(with_shape(x, (steps, *x.dims[1:])) for x in joined), *map(results.get, effects)]


@transcribes("while_grad", "conditional_block_grad", "recurrent_grad")
def differentiate_block(op: LegacyOp) -> Outputs:
    """The forward op's regions are differentiated. The saved block only tells which variables have a gradient."""
    forward, described = op._translator.forward_of(op._described), op._described
    if forward is None:
        raise UnsupportedError("the program lacks its forward op")
    op.ignore(*op._attrs)
    if lost := lost_ops(described):
        raise NestedGapsError([Gap.of(x, "in a gradient block, it would have no effect") for x in lost])
    before = {
        name: x
        for slot in ("Outer", "inputs", "initial_states")
        for name, x in zip(forward.described.inputs.get(slot, ()), forward.inputs.get(slot, ()), strict=True)
    }
    after = dict(zip(forward.described.outputs["Out"], forward.outputs["Out"], strict=True))
    seeds = []
    for slot, names in described.inputs.items():
        is_listed = op.type == "while_grad" and slot != STAND_INS + GRAD
        listed = map(without_grad, op.attr("original_output_grad", [])) if is_listed else None
        owners = zip(listed or op.attr(f"{without_grad(slot)} names"), names, strict=True)
        results = [after.get(owner) for owner, name in owners if name != NO_VARIABLE]
        seeds += [(x, grad) for x, grad in zip(results, op.inputs(slot), strict=True) if x is not None]
    wanted = {
        slot: [x for x, name in zip(op.attr(f"{without_grad(slot)} names"), names, strict=True) if name != NO_VARIABLE]
        for slot, names in described.outputs.items()
        if names and slot.endswith(GRAD)
    }
    sources = list(dict.fromkeys(name for names in wanted.values() for name in names if name in before))
    found = dict(zip(sources, gradients_of(forward, seeds, [before[name] for name in sources]), strict=True))
    return {
        slot: [found[x] if x in found else _zeros_like(after.get(x)) for x in names] for slot, names in wanted.items()
    }


def _zeros_like(x: Value | None) -> Value:
    """The gradient of a variable that the block overwrites without reading it."""
    return blank_like(x) if x is None or arrays.is_array(x) else ops.full(x.dims, 0, x.dtype)


@transcribes("undefined_variable")
def undefined_variable(op: LegacyOp) -> Value:
    return undefined()


renames({"rnn_memory_helper": Renaming("assign")})
ARRAY_TRANSCRIBERS["select_input"] = select_input
