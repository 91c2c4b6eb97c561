"""`to_static`: a function that is traced and compiled once for each kind of call."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from newir._nest import Outline, flatten, rebuild
from newir._public import default_dtype
from newir._trace_warning import warn
from newir.jit.compiled_call import CompiledCall
from newir.jit.tracing import TracedCall, gradient_role
from newir.nn.layer.layers import Layer
from newir.ops.io import declared_type
from newir.static.input_spec import InputSpec
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.placement import OnDevice, current_device
from newir_core.dispatch.tensor import Tensor, beside, device_among
from newir_core.dispatch.trace import leak_error
from newir_core.dispatch.tracer import CASTING, current_tracer, is_grad_enabled
from newir_core.ir import Program, TensorType, Value
from newir_core.ir.attributes import key_of
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, UnsupportedError, enforce
from newir_core.utils.locks import Lock
from newir_core.utils.lru import LruCache

_MAX_SIGNATURES = 64
_MAX_TRACES = 8  # for one signature
_MANY_TRACES = 32
_BOUND = "_static_functions"
_is_enabled = True


class _Identity:
    """As a key, it stands for one object, and keeps that alive."""

    def __init__(self, item: object) -> None:
        self._item = item

    def __hash__(self) -> int:
        return id(self._item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._item is self._item


def _key_for(item: Any) -> Hashable:
    if type(item) is float:
        return key_of(item)  # tells 0.0 from -0.0, and finds a NaN again
    if isinstance(item, slice):
        return slice, *map(_key_for, (item.start, item.stop, item.step))
    try:
        hash(item)  # a buffer's type may have the method, and still refuse
    except (TypeError, ValueError):
        return _Identity(item)
    return (type(item), item) if isinstance(item, Hashable) and not isinstance(item, Tensor) else _Identity(item)


class _Arguments(NamedTuple):
    """The leaves and outline of (args, kwargs), and the first position of each tensor that is an input."""

    leaves: list[Any]
    outline: Outline
    positions: dict[Tensor, int]
    specs: dict[int, InputSpec]
    arrays: list[tuple[Any, Tensor, int]]  # NumPy's, each with the tensor that stands for it and that one's version


def _fits(spec: InputSpec, x: Tensor) -> bool:
    sizes = zip(spec.shape, x.dims, strict=False)
    return spec.dtype is x.dtype and len(spec.shape) == x.ndim and all(want in (-1, size) for want, size in sizes)


def _pair_specs(spec: Any, argument: Any, found: dict[Tensor, InputSpec]) -> None:
    if isinstance(spec, InputSpec) and isinstance(argument, Tensor):
        found.setdefault(argument, spec)
    elif isinstance(spec, dict) and isinstance(argument, dict):
        for key in spec.keys() & argument.keys():
            _pair_specs(spec[key], argument[key], found)
    elif isinstance(spec, list | tuple) and isinstance(argument, list | tuple):
        for pair in zip(spec, argument, strict=False):
            _pair_specs(*pair, found)


class StaticFunction:
    """What `to_static` makes of a function. Inside another trace or a static program, it just calls that function."""

    def __init__(self, function: Callable[..., Any], input_spec: Sequence[Any] | None = None) -> None:
        update_wrapper(self, function, updated=())
        is_list = input_spec is None or isinstance(input_spec, list | tuple)
        enforce(is_list, DTypeError, "input_spec is a list with an entry for each argument, not {!r}", input_spec)
        self.dygraph_function, self.input_spec = function, input_spec
        self._signature = inspect.signature(function) if input_spec else None
        self._traces: LruCache[list[CompiledCall]] = LruCache(_MAX_SIGNATURES)
        self._needs_sizes, self._trace_count = False, 0
        self._latest: CompiledCall | None = None
        self._example: Any = None
        self._lock = Lock()

    def __get__(self, instance: Any, owner: type | None = None) -> "StaticFunction":
        """Each instance has traces of its own, which go when it does."""
        if instance is None:
            return self
        bound, key = vars(instance).setdefault(_BOUND, _BoundFunctions()), id(self)
        if key not in bound or bound[key].dygraph_function.__self__ is not instance:
            bound[key] = StaticFunction(MethodType(self.dygraph_function, instance), self.input_spec)
        return bound[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return StaticFunction, (self.dygraph_function, self.input_spec)

    @property
    def main_program(self) -> Program:
        """The program of the latest call."""
        if self._latest is None:
            raise ModeError("the function has no program until it has been called")
        return self._latest.program

    def example_arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Its own specs, or else the arguments of its latest trace, with a spec for each tensor."""
        enforce(self.input_spec or self._example, ArgumentError, "pass an input_spec, or call the function once first")
        return (tuple(self.input_spec), {}) if self.input_spec else self._example

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not _is_enabled or current_tracer() is None:
            return self.dygraph_function(*args, **kwargs)
        arguments = self._sorted(args, kwargs)
        call = self._find(arguments)
        while pinned := [x for x in arguments.positions if x in call.captures]:
            # The function also reaches these by other names, and both must lead to one tensor.
            for x in pinned:
                del arguments.positions[x]
            call = self._find(arguments)
        self._latest = call
        results = call.run(list(arguments.positions))
        for array, x, version in arguments.arrays:
            if x._version != version:
                array[...] = x.numpy()
        return results

    def _sorted(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Arguments:
        if self._signature and kwargs:
            bound = self._signature.bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs
        leaves, outline = flatten((args, kwargs))
        positions: dict[Tensor, int] = {}
        arrays = []
        for position, x in enumerate(leaves):
            if isinstance(x, np.ndarray):
                with beside(*leaves):
                    array, x = x, to_tensor(x)
                leaves[position] = x
                arrays.append((array, x, x._version))
            if isinstance(x, Value) or (isinstance(x, Tensor) and x._storage.trace is not None):
                raise leak_error(x)
            if isinstance(x, Tensor):
                positions.setdefault(x, position)
        specs: dict[Tensor, InputSpec] = {}
        if self.input_spec:
            _pair_specs(self.input_spec, rebuild(outline, leaves)[0], specs)
        return _Arguments(leaves, outline, positions, {positions[x]: spec for x, spec in specs.items()}, arrays)

    def _find(self, arguments: _Arguments) -> CompiledCall:
        leaves, outline, positions, specs, _ = arguments
        general = {} if self._needs_sizes else {n: spec for n, spec in specs.items() if _fits(spec, leaves[n])}
        device = device_among(positions, current_device())
        key: list[Hashable] = [outline, is_grad_enabled(), default_dtype(), CASTING.get(), device]
        for position, x in enumerate(leaves):
            first = positions.get(x) if isinstance(x, Tensor) else None
            if first == position:
                key.append((position in general or x.type, gradient_role(x)))
            else:
                key.append(_key_for(x) if first is None else first)
        tensors, traces = list(positions), self._traces.get(tuple(key), list)
        with self._lock.held:
            for call in traces:
                if call.holds(tensors):
                    return call
            types = {
                n: declared_type(general[n].shape, x.dtype) if n in general else x.type for x, n in positions.items()
            }
            try:
                with OnDevice(device):
                    call = self._trace(arguments, types, bool(traces) and not traces[0].is_settled)
            except Exception:
                if not any(type.symbols for type in types.values()):
                    raise
                # Python or an op may have needed a size as a number. Any other error comes again, with real sizes.
                self._needs_sizes = True
            else:
                traces[:] = [call, *traces[: _MAX_TRACES - 1]]
                return call
            try:
                return self._find(arguments)
            except Exception:
                self._needs_sizes = False
                raise

    def _trace(self, arguments: _Arguments, types: dict[int, TensorType], is_repeat: bool) -> CompiledCall:
        leaves, outline, _, specs, _ = arguments
        names = {position: spec.name for position, spec in specs.items()}
        call = CompiledCall(TracedCall(self.dygraph_function, leaves, outline, types, names, is_repeat=is_repeat))
        for position, spec in specs.items():
            if not _fits(spec, leaves[position]):
                warn(f"a {leaves[position].type} does not fit its {spec}, so it gets a program of its own")
        self._trace_count += 1
        if self._trace_count == _MANY_TRACES:
            warn(
                f"this function has been traced {_MANY_TRACES} times; pass numbers that change as tensors, "
                "and mark sizes that change with None in an InputSpec"
            )
        self._example = rebuild(outline, [InputSpec(x.shape, x.dtype) if isinstance(x, Tensor) else x for x in leaves])
        return call


class _BoundFunctions(dict[int, Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return _BoundFunctions, ()  # a copy of the instance starts without traces


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: object = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = None,
) -> Any:
    """Compile a function, or a layer's `forward`. It may hold a whole training step.

    It is always traced whole, by newir's own compiler, so `backend` and `full_graph` choose nothing.
    """
    enforce(build_strategy is None, UnsupportedError, "to_static takes no build_strategy")
    enforce(backend in (None, "CINN"), ArgumentError, "the backend is 'CINN' or None, not {!r}", backend)
    if function is None:
        return partial(to_static, input_spec=input_spec)
    if isinstance(function, Layer):
        function.forward = to_static(function.forward, input_spec)
        return function
    if isinstance(function, StaticFunction):
        function, input_spec = function.dygraph_function, input_spec or function.input_spec
    enforce(callable(function), DTypeError, "to_static needs a function or a Layer, not {}", type(function).__name__)
    return StaticFunction(function, input_spec)


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Paddle's mark for code that it must not rewrite. newir rewrites none, and traces all."""
    return not_to_static if func is None else func


def enable_to_static(enable_to_static_bool: bool) -> None:
    """With False, every compiled function runs eagerly, where a debugger can follow it."""
    global _is_enabled
    _is_enabled = bool(enable_to_static_bool)
