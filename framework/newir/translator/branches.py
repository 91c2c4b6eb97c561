"""Joins two translated arms into one `if`."""

from collections.abc import Container, Mapping, Sequence
from typing import TypeAlias

from newir.ops.regions import IF, create_with_regions
from newir.translator.forms import Form, blank_like, covering, form_of
from newir.translator.legacy_op import LegacyOp
from newir.translator.region_draft import RegionDraft
from newir_core.ir import Value, current_builder
from newir_core.utils.errors import UnsupportedError

Variables: TypeAlias = dict[str, Value | None]


def covering_if_needed(name: str, forms: Sequence[Form | None], needed: Container[str]) -> Form | None:
    """A variable that nothing needs may have any types."""
    try:
        return covering(name, *forms)
    except UnsupportedError:
        if name in needed:
            raise
        return None


def choose(
    op: LegacyOp, condition: Value, arms: Mapping[RegionDraft, Variables], names: Sequence[str], needed: Container[str]
) -> Variables:
    """The variables as the first arm leaves them if the condition holds, and else as the second does."""
    sizes = {arm: arm.inner_sizes for arm in arms}
    candidates = {name: [form_of(arms[arm].get(name), sizes[arm]) for arm in arms] for name in names}
    forms = {name: form for name in names if (form := covering_if_needed(name, candidates[name], needed))}
    draws, yields = any(arm.last_key is not None for arm in arms), {}
    for arm, variables in arms.items():
        with arm.scope():
            yields[arm] = [part for name, form in forms.items() for part in form.split(variables.get(name))]
        if draws:
            yields[arm].append(arm.first_key() if arm.last_key is None else arm.last_key)
    types = [type for form in forms.values() for type in form.new_types()]
    types += [op._translator.current_key().type] if draws else []
    outer = list(dict.fromkeys(x for arm in arms for x in arm.needed(yields[arm])))
    blocks = [arm.block([], outer, yields[arm]) for arm in arms]
    parts = iter(
        create_with_regions(current_builder(), IF, [condition, *outer], blocks, types).results if types else ()
    )
    results: Variables = {name: form.join(parts) for name, form in forms.items()}
    if draws:
        op._translator.key = next(parts)
    first = next(iter(arms.values()))
    return {name: None if any(candidates[name]) else blank_like(first.get(name)) for name in names} | results
