"""A fetched tensor array leaves a run as the tensors that hold it, and becomes a list on the host."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from newir.static.lod import LoDTensor
from newir.translator.arrays import Packed, contents, is_array, parts_with_lods
from newir_core.ir import Value
from newir_core.runtime.cuda.array import on_host
from newir_core.utils.errors import OutOfRangeError, enforce


def tensors_in(fetch: Value) -> list[Value]:
    op = fetch.defining_op
    return [x for part in op.operands for x in tensors_in(part)] if op and is_array(fetch) else [fetch]


def _unpacked(data: Any, table: Any) -> Iterator[Any]:
    data = np.asarray(on_host(data))
    for number, (start, *sizes) in enumerate(np.asarray(on_host(table)).tolist()):
        enforce(start >= 0, OutOfRangeError, "nothing was written at {} of a tensor array that is fetched", number)
        yield data[start : start + prod(sizes)].reshape(sizes).copy()


def _with_lod(element: Any, packed_lod: Any) -> Any:
    lod = [level[level >= 0].tolist() for level in np.asarray(packed_lod)]
    return LoDTensor._unchecked(np.asarray(element), lod) if lod else element


def assembled(fetch: Value, results: Iterator[Any]) -> Any:
    """`results` goes on with those for `tensors_in(fetch)`."""
    if not is_array(fetch):
        return next(results)
    if parts := parts_with_lods(fetch):
        return list(map(_with_lod, *(assembled(part, results) for part in parts)))
    if isinstance(array := contents(fetch), Packed):
        return list(_unpacked(next(results), next(results)))
    return [on_host(next(results)) for _ in array]
