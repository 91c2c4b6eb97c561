"""Turns a graph into ONNX's protobuf, without the nodes that no output needs."""

from collections.abc import Iterator, Mapping
from typing import Any

import onnx
from onnx import helper, numpy_helper

from newir.onnx.graph import Gap, Graph, Node, Wire, element_type
from newir_core.ir import Dim


def _inner_graphs(node: Node) -> list[Graph]:
    return [x for x in node.attrs.values() if isinstance(x, Graph)]


def prune(graph: Graph) -> set[str]:
    """It returns the names that the rest reads."""
    needed, kept = {x.name for x in graph.outputs}, []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            kept.append(node)
            needed.update(node.inputs, *map(prune, _inner_graphs(node)))
    graph.nodes = kept[::-1]
    return needed


def gaps_in(graph: Graph) -> Iterator[Gap]:
    for node in graph.nodes:
        yield from filter(None, [node.gap])
        for inner in _inner_graphs(node):
            yield from gaps_in(inner)


def _declared(x: Wire, shape: list[int | str | None] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(x.name, element_type(x.dtype), shape)


def _node(node: Node) -> onnx.NodeProto:
    attrs: dict[str, Any] = {
        name: _inner_graph(x, name) if isinstance(x, Graph) else x for name, x in node.attrs.items()
    }
    return helper.make_node(node.op_type, node.inputs, node.outputs, node.outputs[0], **attrs)


def _inner_graph(graph: Graph, name: str) -> onnx.GraphProto:
    """A loop's turn and condition are scalars. What it carries may change its sizes."""
    inputs = [_declared(x, [] if position < 2 else None) for position, x in enumerate(graph.inputs)]
    return helper.make_graph(list(map(_node, graph.nodes)), name, inputs, [_declared(x, None) for x in graph.outputs])


def model_proto(graph: Graph, name: str) -> onnx.ModelProto:
    """An unknown size is named after the first input that has it."""
    labels: Mapping[Dim, str] = {
        dim: f"{x.name}_dim{axis}" for x in reversed(graph.inputs) for axis, dim in reversed(list(enumerate(x.dims)))
    }
    inputs, outputs = (
        [_declared(x, [dim if isinstance(dim, int) else labels.get(dim) for dim in x.dims]) for x in side]
        for side in (graph.inputs, graph.outputs)
    )
    constants = [numpy_helper.from_array(array, key) for key, array in graph.model.constants.items()]
    body = helper.make_graph(list(map(_node, graph.nodes)), name, inputs, outputs, constants)
    opsets = [helper.make_opsetid("", graph.model.opset)]
    return helper.make_model_gen_version(body, opset_imports=opsets, producer_name="newir")
