"""Draws a program with Graphviz: ops as boxes with their weights inside, and types on the edges."""

import base64
import html
import subprocess
import sys
from collections.abc import Iterator

import graphviz

from newir.pir import Operation, Program, Value

# Layout takes a quarter of a second for this many ops, and grows much faster than their number.
MAX_DRAWN_OPS = 600
_MAX_LINE, _MAX_LINES = 48, 7
_LAYOUT = """
import sys, pygraphviz
sys.stdout.buffer.write(pygraphviz.AGraph(string=sys.stdin.buffer.read().decode()).draw(format="svg", prog="dot"))
"""
_WEIGHT = "builtin.parameter"

# (fill, border), tinted from Okabe and Ito's palette, which colour-blind readers can tell apart.
_BOUNDARY, _DENSE, _PLAIN = ("#fdf0d5", "#e69f00"), ("#dcecf7", "#0072b2"), ("#f5f5f5", "#999999")
_UNTRANSLATED = "#fbe0d0", "#d55e00"


def program_bundle(program: Program, caption: str = "") -> dict[str, str]:
    """What a notebook shows. An image inside HTML needs no live kernel and no trust, and can scroll."""
    svg = to_svg(program)
    image = f'<img alt="The program as a graph" style="max-width:none" src="data:image/svg+xml;base64,{_base64(svg)}">'
    heading = f"<pre>{html.escape(_printable(caption))}</pre>" if caption else ""
    return {"text/html": f'{heading}<div style="max-height:40em;overflow:auto">{image}</div>', "image/svg+xml": svg}


def to_svg(program: Program) -> str:
    """Layout runs in a process of its own, where it can be interrupted and its font warnings reach no cell."""
    layout = subprocess.run([sys.executable, "-P", "-c", _LAYOUT], input=to_dot(program).encode(), capture_output=True)
    if layout.returncode:
        raise RuntimeError(f"Graphviz could not draw the program: {layout.stderr.decode(errors='replace')}")
    drawn = layout.stdout.decode()
    return drawn[drawn.index("<svg") :]


def to_dot(program: Program) -> str:
    graph = graphviz.Digraph(
        "program",
        graph_attr={"bgcolor": "white", "ranksep": "0.25", "nodesep": "0.3", "fontname": "Helvetica", "pad": "0.15"},
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "fontname": "Helvetica",
            "fontsize": "11",
            "height": "0.3",
        },
        edge_attr={
            "fontname": "Helvetica",
            "fontsize": "9",
            "color": "#777777",
            "fontcolor": "#555555",
            "arrowsize": "0.6",
        },
    )
    ops = [op for op in program.ops if not _is_drawn_inside(op)]
    nodes = {op: str(number) for number, op in enumerate(ops[:MAX_DRAWN_OPS])}
    for op, node in nodes.items():
        fill, border = _colours(op)
        graph.node(node, _label(op), fillcolor=fill, color=border)
        for operand in op.operands:
            if operand.defining_op in nodes:
                graph.edge(nodes[operand.defining_op], node, f"  {_short_type(operand)}")
        for number, result in enumerate(op.results):
            if not result.use_count and not op.name.startswith("legacy."):
                graph.node(f"{node}_{number}", _short_type(result), shape="plain", style="", fontsize="9")
                graph.edge(node, f"{node}_{number}")
    if len(ops) > len(nodes):
        graph.attr(label=f"The first {len(nodes)} of {len(ops)} ops. Print the program to see them all.", labelloc="t")
    elif not ops:
        graph.attr(label="An empty program")
    return str(graph.source)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _is_drawn_inside(op: Operation) -> bool:
    """Weights and constants have no operands, so they read best as a line in the op that uses them."""
    return not op.operands and op.name != "pd_op.data" and any(result.use_count for result in op.results)


def _colours(op: Operation) -> tuple[str, str]:
    if op.name.startswith("legacy."):
        return _UNTRANSLATED
    if op.name in ("pd_op.data", "pd_op.fetch"):
        return _BOUNDARY
    return _DENSE if any(x.defining_op and x.defining_op.name == _WEIGHT for x in op.operands) else _PLAIN


def _short_type(value: Value) -> str:
    return str(value.type).removeprefix("tensor<").removesuffix(">")


def _details(op: Operation) -> Iterator[str]:
    if isinstance(name := op.attrs.get("name"), str):
        yield name
    for operand in op.operands:
        if (source := operand.defining_op) and _is_drawn_inside(source):
            shown = source.attrs.get("name", source.attrs.get("value", source.name.partition(".")[2]))
            yield f"{_shortened(str(shown))}: {_short_type(operand)}"


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_LINE else text[: _MAX_LINE - 1] + "…"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def _as_text(text: str) -> str:
    """Graphviz reads both markup and backslash escapes in a label."""
    return html.escape(_printable(text.replace("\n", " "))).replace("\\", "\\\\") or " "


def _label(op: Operation) -> str:
    details = [_shortened(op.attr("name"))] if op.name in ("pd_op.data", "pd_op.fetch") else list(_details(op))
    lines = details if len(details) <= _MAX_LINES else [*details[: _MAX_LINES - 1], "…"]
    small = "".join(f'<br/><font point-size="9" color="#444444">{_as_text(line)}</font>' for line in lines)
    return f"<<b>{_as_text(_shortened(op.name.removeprefix('pd_op.')))}</b>{small}>"
