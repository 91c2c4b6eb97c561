"""One way of calling a program, cut loose from it: running a case changes no parameter."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from newir.device.places import device_for, gpu_count
from newir.explain.subjects import find_program
from newir.ops.io import DATA, FETCH, SEQUENCE_OFFSETS
from newir.ops.record import remembering_types
from newir.static.call import Call
from newir.static.executor import Executor
from newir.static.feeds import find_fetches, latest
from newir.static.fetched_arrays import tensors_in
from newir.static.lod import LoDTensor
from newir_cinn.prim import Array
from newir_cinn.prim.effects import silently
from newir_cinn.targets.cpu.target import find_target
from newir_core.ir import PARAMETER, Operation, Program, Rule, TensorType, Value, apply_rules
from newir_core.ir.rewrite import walk
from newir_core.runtime.cuda.array import on_host
from newir_core.utils.errors import ArgumentError, DeviceError, DTypeError, enforce

# A rule, or a function that edits a program with `apply_rules`.
Pass: TypeAlias = Rule | Callable[[Program], object]
Sources: TypeAlias = frozenset[Operation]

_UNKNOWN_SIZE = 64


class Case:
    """Without a `fetch_list` it computes the program's outputs, or if it has none, every result that nothing uses.

    `program` may also be a model, a legacy program, a `to_static` function or layer, or recorded dispatches. `kind`
    says which, and `remarks` what the program lacks. `passes` run before the built-in ones, on a copy.
    """

    def __init__(
        self,
        program: Any,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Sequence[Any] | None = None,
        device: Any = None,
        passes: Sequence[Pass] = (),
    ) -> None:
        enforce(isinstance(feed, Mapping | None), DTypeError, "the feed must be a dict, not {}", type(feed).__name__)
        fetch_list, passes = _flat(fetch_list), _flat(passes)
        enforce(all(callable(x) or isinstance(x, Rule) for x in passes), DTypeError, "a pass is a rule or a function")
        found = find_program(program, feed)
        program, feed = found.program, found.feed if feed is None else feed
        self.kind, self.title, self.remarks = found.kind, found.title, found.remarks
        self.program: Program = program
        self.device, self.passes = _device_name(device or found.device), tuple(passes)
        self.input_names = list(dict.fromkeys(op.attr("name") for op in program.ops if op.name == DATA))
        self.feed: Mapping[str, Any] | None = {} if feed is None and not self.input_names else feed
        wanted = find_fetches(program, [latest(program, x) for x in fetch_list]) or _loose_ends(program)
        self.fetches = [tensor for fetch in wanted for tensor in tensors_in(fetch)]

    @cached_property
    def _call(self) -> Call:
        names = self.input_names if self.feed is None else self.feed
        with remembering_types():
            return Call(self.program, sorted(names), self.fetches, find_target())

    @property
    def types(self) -> list[TensorType]:
        """Of the feeds, and of the parameters that change with each run."""
        return self._call.types

    @cached_property
    def arrays(self) -> list[Array]:
        """One for each of `types`."""
        enforce(self.feed is not None, ArgumentError, "this needs a feed for {}", ", ".join(self.input_names))
        return [np.array(on_host(array)) for array in self._call._arrays(self.feed or {})]

    @property
    def exact_types(self) -> list[TensorType]:
        return [type.with_dims(array.shape) for type, array in zip(self.types, self.arrays, strict=True)]

    def copy(self, types: Sequence[TensorType]) -> tuple[Program, dict[Operation, Sources]]:
        """The ops that the case needs, typed for these inputs, and which of the program's ops each stands for."""
        call = self._call
        with remembering_types():  # an equal op has equal guards, which the first has given
            copy = call.trace(types)
        ops, start, end = copy.ops, len(types), len(types) + len(call._ops)
        sources: dict[Operation, Sources] = {}
        for op, value in zip(ops[:start], call._inputs, strict=True):
            sources[op], op.result().name = frozenset(filter(None, [value.defining_op])), value.name
        for op, original in zip(ops[start:end], call._ops, strict=True):
            sources[op] = frozenset([original, *inside(original)])
            sources |= {inner: frozenset([x]) for inner, x in zip(inside(op), inside(original), strict=True)}
            for result, named in zip(op.results, original.results, strict=True):
                result.name = named.name
        for op, value in zip(ops[end:], call._fetches, strict=True):
            sources[op] = frozenset(user for user in value.users if not user.results)
        share_parameters(self.program.parameters, copy)
        return copy, sources

    def apply_passes(self, copy: Program) -> Program:
        for step in self.passes:
            if isinstance(step, Rule):
                apply_rules(copy, step.name, [step], sweep=True)
            else:
                step(copy)
        return copy

    def runner(self, prints: bool = False) -> Callable[[], list[Array]]:
        """Its first call compiles. It gives the fetches, and then what the program would store."""
        program, executor = self.apply_passes(self.copy(self.types)[0]), Executor(self.device)
        feed = {str(number): array for number, array in enumerate(self.arrays)}

        def run() -> list[Array]:
            with nullcontext() if prints else silently():
                return [np.asarray(result) for result in executor.run(program, feed)]

        return run

    def outputs(self) -> list[Any]:
        """The fetches as the executor gives them, with their LoDs."""
        results, call = self.runner(prints=True)(), self._call
        return call._lod.attach(results[: len(results) - len(call._stored)], self.feed or {})


def _flat(given: Any) -> list[Any]:
    """One may be given without a list, and a list in the place of one."""
    if not isinstance(given, list | tuple):
        return [] if given is None else [given]
    return [x for item in given for x in (item if isinstance(item, list | tuple) else [item])]


def _device_name(device: Any) -> str:
    """On a machine without a GPU, each name for one is "gpu", whose code can still be read."""
    try:
        return str(device_for(device) or "cpu")
    except DeviceError:
        if gpu_count():
            raise
        return "gpu"


def inside(op: Operation) -> list[Operation]:
    return [inner for region in op.regions for block in region.blocks for inner in walk(block)]


def _loose_ends(program: Program) -> list[Value]:
    unused = (
        op for op in program.ops if op.name not in (FETCH, PARAMETER) and not any(x.use_count for x in op.results)
    )
    return [result for op in unused for result in op.results]


def share_parameters(parameters: Any, program: Program) -> None:
    for name in parameters:
        if name in parameters.tensors:
            program.parameters.follow(name, parameters.tensors[name])
        else:
            program.parameters.adopt(name, parameters[name])


def random_feed(program: Program, shapes: Mapping[str, Sequence[int]] | None = None) -> dict[str, Any]:
    """Floats between 0 and 1, and integers that are 0 or 1. An unknown size is 1 for a batch, and else 64."""
    random, feed = np.random.default_rng(0), dict[str, Any]()
    has_sequences = any(op.name == SEQUENCE_OFFSETS for op in program.ops)
    for op in (op for op in program.ops if op.name == DATA):
        name, value = op.attr("name"), op.result()
        sizes = enumerate((shapes or {}).get(name, value.shape))
        shape = [size if size >= 0 else _UNKNOWN_SIZE if axis or has_sequences else 1 for axis, size in sizes]
        numbers = random.integers(0, 2, shape) if value.dtype.kind in "biu" else random.uniform(0, 1, shape)
        array = np.asarray(numbers).astype(value.dtype.dtype)
        feed[name] = LoDTensor(array, [[0, len(array)]]) if has_sequences and shape else array
    return feed
