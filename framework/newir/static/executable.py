"""Compiles a program once for all shapes, and again only for shapes that break one of its guards."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextvars import ContextVar
from functools import cached_property, partial
from math import inf
from typing import Any, TypeAlias, TypeVar

from newir.ops.io import FETCH
from newir.ops.manipulation import transpose
from newir.ops.record import remembering_types
from newir.passes import optimize
from newir.passes.decompose import decompose
from newir.passes.output_layout import Orders, leave_channels_last
from newir.passes.regions import outline_regions
from newir.static.parts import Parts
from newir_cinn.compiler import Compiled, compile_program, find_compiled
from newir_cinn.prim import Array
from newir_cinn.prim.effects import PRINTS, repeating_from
from newir_cinn.prim.interpreter import interpret
from newir_cinn.prim.job import TRANSPORT
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import PARAMETER, Builder, Dim, Expr, Program, TensorType
from newir_core.ir.dims import substitute, symbols_of
from newir_core.ir.parameters import Parameters
from newir_core.ir.rewrite import walk
from newir_core.ir.shapes import Guard, collect_guards
from newir_core.runtime.cuda.array import on_host
from newir_core.runtime.cuda.device import Device
from newir_core.runtime.cuda.plan import DevicePlan
from newir_core.runtime.plan import Plan
from newir_core.utils.collector import collector_paused
from newir_core.utils.errors import Error, OutOfMemoryError, ShapeError, UnsupportedError, enforce
from newir_core.utils.interrupts import WeakValues
from newir_core.utils.lru import LruCache

_MAX_SPECIAL_CASES, _MAX_PARTS = 16, 1024
# Tells the branches and loops of a program that they too must run on the reference kernels.
ON_REFERENCE = ContextVar("newir_on_reference", default=False)

T = TypeVar("T")

# Builds a new pd_op program whose inputs, in order, have the given types.
Tracer: TypeAlias = Callable[[Sequence[TensorType]], Program]
Source: TypeAlias = Callable[[], Program]
# By the id of their specs, so that a profile can show the program behind a plan.
VARIANTS: WeakValues[int, "_Variant"] = WeakValues()


def _solve(guards: Iterable[Guard], types: Sequence[TensorType]) -> dict[Expr, Dim]:
    """Input sizes that must equal a number, or follow from earlier sizes. Merging them gives simpler loops."""
    sizes = dict.fromkeys(dim for type in types for dim in type.dims if isinstance(dim, Expr) and dim.kind == "symbol")
    places: dict[Dim, float] = {size: place for place, size in enumerate(sizes)}
    solved: dict[Expr, Dim] = {}
    for guard in guards:
        sides = substitute(guard.left, solved), substitute(guard.right, solved)
        for unknown, other in (sides[::-1], sides):
            latest = max((places.get(size, inf) for size in symbols_of(other)), default=-1)
            if guard.relation == "==" and latest < places.get(unknown, -1):
                assert isinstance(unknown, Expr)
                solved = {old: substitute(new, {unknown: other}) for old, new in solved.items()} | {unknown: other}
                break
    return solved


def _traced(trace: Tracer, types: Sequence[TensorType]) -> tuple[Program, Iterable[Guard]]:
    with collect_guards() as guards, remembering_types():
        program = trace(types)
    if solved := _solve(guards, types):
        with collect_guards() as guards, remembering_types():
            program = trace([type.substitute(solved) for type in types])
    return program, guards


def to_primitives(trace: Tracer, types: Sequence[TensorType]) -> Program:
    program, guards = _traced(trace, types)
    outline_regions(program)
    optimize(program)
    decompose(program, guards)
    return program


def _in_parts(source: Source) -> tuple[Program, Parts]:
    with collect_guards() as guards, remembering_types():
        program = source()
    return program, Parts(program, guards)


class _Rerun:
    """Runs a program again, in parts, after a size that it has revealed failed a guard."""

    def __init__(self, source: Source, orders: Orders, compile_part: Callable[..., "Executable"]) -> None:
        self._source, self._orders, self._compile_part = source, orders, compile_part
        self._executables: LruCache[Executable] = LruCache(_MAX_PARTS)

    @cached_property
    def _parts(self) -> Parts:
        program, parts = _in_parts(partial(_laid_out, self._source, self._orders))
        exchanges = any(op.name.partition(".")[2] in TRANSPORT for op in walk(program.body))
        advice = "a size that depends on data differs from another, and a program with collectives cannot start again"
        enforce(not exchanges, UnsupportedError, "{} to broadcast it", advice)
        return parts

    def __call__(self, arrays: list[Array], threads: int) -> list[Array] | None:
        def run_part(key: Hashable, trace: Tracer, types: Sequence[TensorType], given: list[Array]) -> list[Array]:
            return self._executables.get(key, lambda: self._compile_part(trace, types)).run(given, threads)

        with repeating_from(PRINTS.at_start):
            return self._parts.run(arrays, run_part) if len(self._parts) > 1 else None


def _laid_out(source: Source, orders: Orders) -> Program:
    """The program, with its outputs' axes in the orders that they have in memory."""
    program = source()
    for fetch, order in zip([op for op in program.ops if op.name == FETCH], orders, strict=False):
        if order is not None:
            moved = Builder(program.body, fetch).create(transpose.ir_name, fetch.operands, {"perm": order})
            fetch.set_operand(0, moved.result())
    return program


class _Variant:
    """Compiled code, and its plan for the parameters as they were last seen."""

    def __init__(
        self,
        compiled: Compiled,
        parameters: Parameters,
        device: Device | None,
        orders: Orders,
        source: Source,
        types: Sequence[TensorType],
        rerun: _Rerun,
    ) -> None:
        self.source, self.types, VARIANTS[id(compiled.spec)] = source, types, self
        self._compiled, self._parameters, self._device, self.orders = compiled, parameters, device, orders
        self._folded = [op.attr("name") for op in compiled.setup.ops if op.name == PARAMETER]
        self._bound: LruCache[Plan | DevicePlan] = LruCache(1)
        self._rerun = rerun

    @property
    def plan(self) -> Any:
        version = self._parameters.version_of(self._folded)
        return self._bound.get(version, self._bind)

    def _bind(self) -> Plan | DevicePlan:
        plan = self._compiled.bind(self._parameters, self._device)
        plan.rerun = self._rerun
        return plan

    def launcher(self, arrays: list[Array]) -> tuple[Any, Orders] | None:
        launcher = self.plan.launcher(arrays)
        return launcher and (launcher, self.orders)


class Executable:
    """With `any_layout`, an image may come out channels-last, which saves the next plan from making it so again.

    `name_for` may name the program that `trace` builds, for the disk cache.
    """

    def __init__(
        self,
        trace: Tracer,
        types: Sequence[TensorType],
        parameters: Parameters,
        target: Target,
        device: Device | None = None,
        any_layout: bool = False,
        name_for: Callable[[Sequence[TensorType]], str | None] = lambda types: None,
    ) -> None:
        self._trace, self._types, self._parameters, self._target = trace, types, parameters, target
        self._device, self._any_layout, self._name_for = device, any_layout, name_for
        self._variants: LruCache[_Variant | None] = LruCache(_MAX_SPECIAL_CASES)

    def run(self, arrays: list[Array], threads: int) -> list[Array]:
        """The arrays must have the inputs' dtypes and ranks. A GPU also takes its own arrays, and gives those."""
        arrays = arrays if self._device else [on_host(array) for array in arrays]
        outer, PRINTS.at_start = PRINTS.at_start, (start := PRINTS.reached)

        def attempt(variant: _Variant) -> Any:
            if PRINTS.reached == start:
                return variant.plan.run(arrays, threads)
            with repeating_from(start):
                return variant.plan.run(arrays, threads)

        try:
            return self._first_fit(arrays, attempt)
        except MemoryError as error:  # NumPy's, from a host step or a folded constant
            raise error if isinstance(error, Error) else OutOfMemoryError(str(error)) from None
        finally:
            PRINTS.at_start = outer

    def launcher(self, arrays: list[Array]) -> tuple[Any, Orders]:
        """For inputs with the shapes of these. The orders say how each output's axes lie in memory."""
        return self._first_fit(arrays, lambda variant: variant.launcher(arrays))

    def _first_fit(self, arrays: list[Array], use: Callable[[_Variant], T | None]) -> T:
        """A guard fails when an unknown size turns out to be a 1 that broadcasts, or when the shapes are wrong. So the
        second try fixes the sizes that are 1, and the last fixes all, which also words any error with real sizes.
        """
        results = self._try_in_general(None, arrays, use, lambda: {})
        if results is None:
            sizes = self._sizes_of(arrays)
            ones: dict[Expr, Dim] = {symbol: 1 for symbol, size in sizes.items() if size == 1}
            results = self._try_in_general(frozenset(ones), arrays, use, lambda: ones) if ones else None
            if results is None:
                results = self._try(tuple(sizes.values()), arrays, use, lambda: sizes)
        if results is None:
            raise ShapeError(f"the shapes {[x.shape for x in arrays]} do not fit the program")
        return results

    def run_reference(self, arrays: list[Array]) -> list[Array]:
        """Run on the primitives' NumPy references, with no pass applied."""
        program, parts = _in_parts(partial(self._trace, self._types_with(self._sizes_of(arrays))))
        if len(parts) > 1:
            return parts.run(
                arrays,
                lambda _, trace, types, x: Executable(trace, types, self._parameters, self._target).run_reference(x),
            )
        outline_regions(program)
        decompose(program)
        token = ON_REFERENCE.set(True)
        try:
            return [array.copy() for array in interpret(program, list(map(on_host, arrays)), self._parameters)]
        finally:
            ON_REFERENCE.reset(token)

    def primitives_for(self, arrays: list[Array]) -> Program:
        """The program that runs these inputs, before the compiler's passes."""
        types = self._first_fit(arrays, lambda variant: variant.types if variant.launcher(arrays) else None)
        return to_primitives(self._trace, types)

    def _try_in_general(
        self,
        key: frozenset[Expr] | None,
        arrays: list[Array],
        use: Callable[[_Variant], T | None],
        fixed: Callable[[], dict[Expr, Dim]],
    ) -> T | None:
        """A guard on a size that a host step reveals fails in the middle of a run. Fixing a 0 or a 1 may mend that."""
        try:
            return self._try(key, arrays, use, fixed)
        except ShapeError:
            if {0, 1}.isdisjoint(size for symbol, size in self._sizes_of(arrays).items() if symbol not in (key or ())):
                raise
            return None

    def _try(
        self,
        key: Hashable,
        arrays: list[Array],
        use: Callable[[_Variant], T | None],
        fixed: Callable[[], dict[Expr, Dim]],
    ) -> T | None:
        variant = self._variants.get(key, lambda: self._compile(fixed(), arrays))
        return use(variant) if variant else None

    @collector_paused()
    def _compile(self, fixed: dict[Expr, Dim], arrays: list[Array]) -> _Variant | None:
        types, exact = self._types_with(fixed), self._types_with(self._sizes_of(arrays))
        if fixed:
            self._trace(exact)  # wrong shapes fail here, before any time goes into compiling
        name, orders = self._name_for(types), []
        if not (compiled := name and find_compiled(name, self._target)):
            try:
                program = to_primitives(self._trace, types)
            except Error:
                if types == exact:
                    raise
                return None
            orders = leave_channels_last(program) if self._any_layout else []
            compiled = compile_program(program, self._target, name)
        source = partial(self._trace, types)
        compile_part = partial(Executable, parameters=self._parameters, target=self._target, device=self._device)
        rerun = _Rerun(source, orders, compile_part)
        return _Variant(compiled, self._parameters, self._device, orders, source, types, rerun)

    def _types_with(self, sizes: dict[Expr, Dim]) -> list[TensorType]:
        return [type.substitute(sizes) for type in self._types]

    def _sizes_of(self, arrays: list[Array]) -> dict[Expr, Dim]:
        sizes: dict[Expr, Dim] = {}
        for type, array in zip(self._types, arrays, strict=True):
            for dim, size in zip(type.dims, array.shape, strict=True):
                if isinstance(dim, Expr) and dim.kind == "symbol" and sizes.setdefault(dim, size) != size:
                    raise ShapeError(f"two inputs share a size, but were given {sizes[dim]} and {size} for it")
        return sizes
