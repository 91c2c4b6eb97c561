"""Where a call's offsets come from, and which LoD each of its results gets."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from newir.ops.effects import print_tensor
from newir.ops.io import DATA, SEQUENCE_OFFSETS
from newir.static.lod import LoDTensor
from newir.translator.lod import carriers, stated_levels
from newir_cinn.prim import Array
from newir_core.ir import Operation, Value
from newir_core.runtime.cuda.array import on_host
from newir_core.utils.errors import ArgumentError


class LodRoutes:
    """`fed` maps offsets to the feed and level that give them. `computed` are the offsets that results need."""

    def __init__(self, feeds: Mapping[Value, str], fetches: Sequence[Value]) -> None:
        self.fed: dict[Value, tuple[str, int]] = {}
        # A value that is fed in the middle of the program brings the offsets of what it would have come from.
        inputs_last = sorted(feeds, key=lambda x: x.defining_op is not None and x.defining_op.name == DATA)
        for value in inputs_last:
            for carrier in carriers(value):
                levels = {user.result(): user.attr("level") for user in carrier.users if user.name == SEQUENCE_OFFSETS}
                levels |= {offsets: -1 - number for number, offsets in enumerate(reversed(stated_levels(carrier)))}
                self.fed |= {offsets: (feeds[value], level) for offsets, level in levels.items()}
        self.computed: list[Value] = []
        self._sources = [self._sources_of(value, feeds) for value in fetches]

    def _sources_of(self, result: Value, feeds: Mapping[Value, str]) -> tuple[list[str], slice]:
        """The feeds whose LoD it gets if they have one, and else its levels among those computed."""
        names, first = [], len(self.computed)
        for carrier in carriers(result, feeds):
            if carrier in feeds:
                names.append(feeds[carrier])
            elif levels := stated_levels(carrier):
                self.computed += levels
                break
        return names, slice(first, len(self.computed))

    def keep_needed(self, used: Container[Value], ops: Iterable[Operation]) -> None:
        """Offsets also count if an attribute holds their number."""
        sizes = {size for op in (ops if self.fed else ()) for x in op.attributes.values() for size in x.symbols}
        self.fed = {x: source for x, source in self.fed.items() if x in used or not sizes.isdisjoint(x.type.symbols)}

    def arrays(self, feed: Mapping[str, Any]) -> list[Array]:
        """Offsets that are only printed may be missing, and are then empty."""
        arrays = []
        for offsets, (name, level) in self.fed.items():
            is_given = isinstance(feed[name], LoDTensor) and len(feed[name].lod) >= -level
            if not is_given and {user.name for user in offsets.users} != {print_tensor.ir_name}:
                levels = ", ".join(["offsets"] * -level)
                raise ArgumentError(f"the feed {name!r} holds sequences; pass newir.LoDTensor(array, lod=[{levels}])")
            arrays.append(np.array(feed[name].lod[level] if is_given else [], np.int64))
        return arrays

    def attach(self, outputs: list[Any], feed: Mapping[str, Any]) -> list[Any]:
        """The results with their LoDs. In `outputs`, the computed offsets come after them."""
        results, computed = outputs[: len(self._sources)], outputs[len(self._sources) :]
        for number, (names, levels) in enumerate(self._sources):
            given = (feed[name].lod for name in names if isinstance(feed[name], LoDTensor))
            lod = next((lod for lod in given if lod and lod[-1][-1] == results[number].shape[0]), None)
            if lod := lod or [on_host(offsets).tolist() for offsets in computed[levels]]:
                results[number] = LoDTensor._unchecked(on_host(results[number]), lod)
        return results
