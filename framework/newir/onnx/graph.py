"""Builds an ONNX graph, as plain data. Nodes go into the current one, and equal nodes are made once."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnx

from newir_cinn.prim import Array
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import lower_bound, spelled_out, terms_of

BOOL, INT64 = np.dtype(bool), np.dtype(np.int64)
_RESULT_DTYPES = {
    **dict.fromkeys(("Equal", "Less", "LessOrEqual", "IsNaN"), BOOL),
    **dict.fromkeys(("Shape", "ArgMax", "ArgMin", "NonZero", "NonMaxSuppression"), INT64),
}
_CURRENT: ContextVar["Graph"] = ContextVar("newir_onnx_graph")


class Inexpressible(Exception):
    """A converter cannot say this in ONNX. An op is then decomposed, and a primitive is a gap."""


def need(condition: object, reason: str = "") -> None:
    if not condition:
        raise Inexpressible(reason)


@dataclass(frozen=True, eq=False)
class Wire:
    """A tensor in the graph. It has `dims` only if it stands for a value of the program. `/` cuts integers off."""

    name: str
    dtype: np.dtype[Any]
    dims: Dims = ()
    # The name and the arguments of the op that made it, for a converter that takes in several ops.
    maker: tuple[str, dict[str, Any]] = ("", {})

    @property
    def ndim(self) -> int:
        return len(self.dims)

    def __add__(self, other: Any) -> "Wire":
        return node("Add", self, other)

    def __sub__(self, other: Any) -> "Wire":
        return node("Sub", self, other)

    def __rsub__(self, other: Any) -> "Wire":
        return node("Sub", other, self)

    def __mul__(self, other: Any) -> "Wire":
        return node("Mul", self, other)

    def __truediv__(self, other: Any) -> "Wire":
        if self.dtype.kind != "f" and known_number(self) == 1:
            # ONNX Runtime would turn a later 1 / y * z into z / y, even for integers.
            return where(node("Abs", divisor := scalar(other, self.dtype)).equals(1), divisor, 0)
        return node("Div", self, other)

    def __rtruediv__(self, other: Any) -> "Wire":
        return node("Div", other, self)

    def __neg__(self) -> "Wire":
        return node("Neg", self)

    def __lt__(self, other: Any) -> "Wire":
        return node("Less", self, other)

    def __gt__(self, other: Any) -> "Wire":
        return node("Less", other, self)

    def __and__(self, other: "Wire") -> "Wire":
        return node("And", self, other)

    def __or__(self, other: "Wire") -> "Wire":
        return node("Or", self, other)

    def __invert__(self) -> "Wire":
        return node("Not", self)

    def equals(self, other: Any) -> "Wire":
        return node("Equal", self, other)

    def to(self, dtype: Any) -> "Wire":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        return Wire(node("Cast", self, to=element_type(dtype)).name, dtype, self.dims)


class Gap(NamedTuple):
    op: str
    reason: str
    origin: object


class Node(NamedTuple):
    """One with a `gap` stands for what could not be converted, which matters only if an output needs it."""

    op_type: str
    inputs: list[str]
    outputs: list[str]
    attrs: dict[str, Any]
    gap: Gap | None = None


@dataclass(eq=False)
class Model:
    """What a graph shares with those inside it."""

    opset: int
    constants: dict[str, Array] = field(default_factory=dict)
    literals: dict[Hashable, Wire] = field(default_factory=dict)
    _names: set[str] = field(default_factory=set)
    _numbers: Iterator[int] = field(default_factory=count)

    def unused_name(self, hint: str) -> str:
        name = hint = hint.encode(errors="backslashreplace").decode()
        while not name or name in self._names:
            name = f"{hint}_{next(self._numbers)}"
        self._names.add(name)
        return name


class Graph:
    """`sizes` says for each unknown size which axis of which wire has it."""

    def __init__(self, model: Model, outer: "Graph | None" = None) -> None:
        self.model = model
        self.inputs: list[Wire] = []
        self.outputs: list[Wire] = []
        self.nodes: list[Node] = []
        self.made: ChainMap[Hashable, list[Wire]] = outer.made.new_child() if outer else ChainMap()
        self.sizes: ChainMap[Expr, tuple[Wire, int]] = outer.sizes.new_child() if outer else ChainMap()

    @contextmanager
    def building(self) -> Iterator[None]:
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def wire(self, hint: str, dtype: Any, dims: Dims = ()) -> Wire:
        return Wire(self.model.unused_name(hint), np.dtype(dtype), dims)

    def add_output(self, x: Wire, output: Wire) -> None:
        """An output must be a node's own, and not an input, a constant or another output."""
        self.nodes.append(Node("Identity", [x.name], [output.name], {}))
        self.outputs.append(output)


def current() -> Graph:
    return _CURRENT.get()


def opset() -> int:
    return current().model.opset


def element_type(dtype: np.dtype[Any]) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def constant(value: Any, dtype: Any = INT64) -> Wire:
    graph = current()
    with np.errstate(all="ignore"):
        array = np.array(value).astype(dtype)
    key = array.dtype, array.shape, array.tobytes()
    if key not in graph.model.literals:
        wire = graph.model.literals[key] = graph.wire("constant", dtype, array.shape)
        graph.model.constants[wire.name] = array
    return graph.model.literals[key]


def known_number(x: Wire) -> Any:
    """The number of a constant that has only one, and else None."""
    array = current().model.constants.get(x.name)
    return array.item() if array is not None and array.size == 1 else None


def scalar(value: Wire | Dim | float, dtype: Any = INT64) -> Wire:
    if isinstance(value, Wire):
        return value
    return _size(value).to(dtype) if isinstance(value, Expr) else constant(value, dtype)


def vector(sizes: Sequence[Wire | Dim]) -> Wire:
    if not any(isinstance(size, Wire | Expr) for size in sizes):
        return constant(sizes)
    pieces = [node("Reshape", scalar(x), [1]) if isinstance(x, Wire | Expr) else constant([x]) for x in sizes]
    return node("Concat", *pieces, axis=0) if len(pieces) > 1 else pieces[0]


def _term(atoms: Sequence[Expr], coefficient: int) -> Wire:
    factors: list[Dim] = [*atoms] if coefficient == 1 and atoms else [*atoms, coefficient]
    return reduce(Wire.__mul__, map(scalar, factors))


def _size(size: Expr) -> Wire:
    if size in current().sizes:
        wire, axis = current().sizes[size]
        return node("Gather", node("Shape", wire), axis)
    need(size.kind != "symbol", "it needs a size that no tensor has")
    if size.kind == "common":
        return scalar(spelled_out(size))
    if size.kind == "sum":
        return reduce(Wire.__add__, (_term(*term) for term in terms_of(size).items()))
    first, *others = map(scalar, size.args)
    if size.kind != "floordiv":
        return reduce(minimum if size.kind == "min" else maximum, others, first)
    divisor = others[0] if lower_bound(size.args[1]) > 0 else maximum(others[0], 1)
    return (first if lower_bound(size.args[0]) >= 0 else first - node("Mod", first, divisor)) / divisor


def where(condition: Wire, x: Any, y: Any) -> Wire:
    dtype = next((side.dtype for side in (x, y) if isinstance(side, Wire)), INT64)
    return node("Where", condition, scalar(x, dtype), scalar(y, dtype), dtype=dtype)


def maximum(x: Wire, y: Any) -> Wire:
    # ONNX Runtime's own Max and Min can misjudge integers beyond 32 bits.
    return node("Max", x, y) if x.dtype.kind == "f" else where(x < y, y, x)


def minimum(x: Wire, y: Any) -> Wire:
    return node("Min", x, y) if x.dtype.kind == "f" else where(x > y, y, x)


@cache
def _schema(op_type: str, version: int) -> Any:
    return onnx.defs.get_schema(op_type, version) if onnx.defs.has(op_type, version) else None


@cache
def _objection(op_type: str, version: int, dtypes: tuple[np.dtype[Any] | None, ...], attrs: tuple[str, ...]) -> str:
    if (schema := _schema(op_type, version)) is None:
        return f"ONNX has no {op_type}"
    if unknown := sorted(set(attrs) - set(schema.attributes)):
        return f"ONNX's {op_type} has no {unknown[0]}"
    for position, dtype in enumerate(dtypes):
        allowed = schema.inputs[min(position, len(schema.inputs) - 1)].types
        if (
            dtype is not None
            and f"tensor({onnx.TensorProto.DataType.Name(element_type(dtype)).lower()})" not in allowed
        ):
            return f"ONNX's {op_type} takes no {dtype.name}"
    return ""


def _check(op_type: str, inputs: Sequence[Wire | None], attrs: Sequence[str]) -> None:
    usage = tuple(x and x.dtype for x in inputs), tuple(attrs)
    if objection := _objection(op_type, opset(), *usage):
        later = range(opset() + 1, onnx.defs.onnx_opset_version() + 1)
        enough = next((version for version in later if not _objection(op_type, version, *usage)), None)
        raise Inexpressible(f"{objection} before opset {enough}" if enough else objection)


def nodes(op_type: str, *inputs: Any, dtypes: Sequence[Any], **attrs: Any) -> list[Wire]:
    """A node's results. A list of sizes becomes an int64 vector, and a number a scalar like the first wire."""
    graph, like = current(), next((x.dtype for x in inputs if isinstance(x, Wire)), INT64)
    if "axes" in attrs and "axes" not in _schema(op_type, opset()).attributes:  # later opsets make it an input
        inputs = (*inputs, attrs.pop("axes"))
    wires = [None if x is None else vector(x) if isinstance(x, list | tuple) else scalar(x, like) for x in inputs]
    _check(op_type, wires, list(attrs))
    names = [x.name if x else "" for x in wires]
    key = op_type, *names, len(dtypes), *((name, x if isinstance(x, Graph) else repr(x)) for name, x in attrs.items())
    if key not in graph.made:
        graph.made[key] = [graph.wire(op_type.lower(), like if dtype is None else dtype) for dtype in dtypes]
        graph.nodes.append(Node(op_type, names, [x.name for x in graph.made[key]], attrs))
    return graph.made[key]


def node(op_type: str, *inputs: Any, dtype: Any = None, **attrs: Any) -> Wire:
    """For a node with one result."""
    return nodes(op_type, *inputs, dtypes=[_RESULT_DTYPES.get(op_type) if dtype is None else dtype], **attrs)[0]


def subgraph(dtypes: Sequence[Any], body: Callable[..., Sequence[Wire]]) -> Graph:
    """What `body` builds from inputs of these dtypes. It may use the wires outside."""
    graph = Graph(current().model, current())
    graph.inputs = [graph.wire("carried", dtype) for dtype in dtypes]
    with graph.building():
        for result in body(*graph.inputs):
            graph.add_output(result, graph.wire("yielded", result.dtype))
    return graph


def repeat(turns: Wire | Dim, state: Sequence[Wire], body: Callable[..., Sequence[Wire]]) -> list[Wire]:
    """`body(turn, *state)` gives the next state, and then anything to stack. The results are in the same order."""
    dtypes = [INT64, BOOL, *(x.dtype for x in state)]
    graph = subgraph(dtypes, lambda turn, goes_on, *carried: [goes_on, *body(turn, *carried)])
    results = [x.dtype for x in graph.outputs[1:]]
    return nodes("Loop", scalar(turns), constant(True, BOOL), *state, dtypes=results, body=graph)
