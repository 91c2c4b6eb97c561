"""Runs one primitive on its NumPy reference."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from newir_cinn.prim.elementwise import bitcast
from newir_cinn.prim.primitive import PRIMITIVES, Array, Kind
from newir_core.ir import Dim, Operation, as_dtype
from newir_core.ir.shapes import product
from newir_core.ir.types import bfloat16, float8_e4m3fn, float8_e5m2, float16
from newir_core.runtime.spec import OwnResults
from newir_core.utils.aside import call_aside
from newir_core.utils.errors import ArgumentError, Error

# They are computed in float32, and rounded once.
_HALVES = float16.dtype, bfloat16.dtype, float8_e4m3fn.dtype, float8_e5m2.dtype


def run_reference(name: str, operands: Sequence[Array], attrs: Mapping[str, Any]) -> tuple[Array, ...]:
    definition = PRIMITIVES[name]
    if definition.kind not in (Kind.VIEW, Kind.MOVEMENT, Kind.HOST) and definition is not bitcast:
        operands = [x.astype(np.float32) if x.dtype in _HALVES else x for x in operands]
    try:
        with np.errstate(all="ignore"):
            results = definition.reference(*operands, **attrs)
    except (ValueError, LookupError, OverflowError, TypeError) as error:  # NumPy's checks, behind the type rule's
        if isinstance(error, Error):
            raise
        raise ArgumentError(f"{name} cannot work on what it was given: {error}") from error
    return results if isinstance(results, tuple) else (results,)


def elements_touched(op: Operation) -> Dim:
    """As far as that is known beforehand. It is 0 for a primitive that is never long."""
    definition = PRIMITIVES[op.name]
    if definition.long_from is None:
        return 0
    read = () if definition.kind in (Kind.VIEW, Kind.MOVEMENT) else op.operands
    written = () if op.symbols_bound else op.results
    return sum((product(value.dims) for value in (*read, *written)), 0)


def is_long(name: str, elements: int) -> bool:
    least = PRIMITIVES[name].long_from
    return least is not None and elements >= least


def run_long(
    name: str, operands: Sequence[Array], attrs: Mapping[str, Any], dtypes: Sequence[str], order: Literal["C", "K"]
) -> list[Array]:
    """`run_reference`, such that Ctrl-C waits neither for NumPy's call nor for giving its results a dtype and order."""
    is_host = PRIMITIVES[name].kind is Kind.HOST

    def run() -> list[Array]:
        # A call that was left behind would leave its bounds if what it sorts or indexes by changed under it.
        own = [x.copy() if is_host or x.dtype.kind in "iu" else x for x in operands]
        results = zip(run_reference(name, own, attrs), dtypes, strict=True)
        with np.errstate(all="ignore"):
            made = [np.asarray(x, as_dtype(dtype).dtype, order) for x, dtype in results]
        if order == "K":
            return made
        return OwnResults(
            x.copy() if any(np.may_share_memory(x, y) for y in [*operands, *made[:n]]) or not x.flags.writeable else x
            for n, x in enumerate(made)
        )

    return call_aside(run, may_stop=True)
