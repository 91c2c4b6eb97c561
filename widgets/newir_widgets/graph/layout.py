"""Has Graphviz place boxes of known sizes. No name ever reaches it, and it needs no fonts.

It runs in a process of its own, since it holds the GIL and cannot be interrupted.
"""

import atexit
import json
import select
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, TypeAlias

import graphviz

from newir.explain import tracked

Point: TypeAlias = tuple[float, float]

_POINTS_PER_INCH = 72
_POLL_SECONDS = 0.05
_idle_workers: list[subprocess.Popen[bytes]] = []


@dataclass(eq=False)
class Shape:
    """A node, or with `children` a frame around others. A frame's size is at first that of its title."""

    width: float
    height: float
    children: list["Shape"] = field(default_factory=list)
    x: float = 0
    y: float = 0


@dataclass(eq=False)
class Arrow:
    """`points` are those of cubic curves, and `label_at` is the middle of the label."""

    tail: Shape
    head: Shape
    label_size: Point | None
    points: list[Point] = field(default_factory=list)
    tip: Point = 0, 0
    label_at: Point = 0, 0


def _space_for(width: float, height: float) -> str:
    return f'<<table border="0" fixedsize="true" width="{width:.0f}" height="{height:.0f}"><tr><td></td></tr></table>>'


def _add(graph: graphviz.Digraph, shapes: Sequence[Shape], names: dict[Shape, str]) -> None:
    for shape in shapes:
        names[shape] = name = f"{'cluster' if shape.children else 'node'}{len(names)}"
        if shape.children:
            frame = graphviz.Digraph(name, graph_attr={"label": _space_for(shape.width, shape.height), "margin": "10"})
            _add(frame, shape.children, names)
            graph.subgraph(frame)
        else:
            width, height = (f"{size / _POINTS_PER_INCH:.3f}" for size in (shape.width, shape.height))
            graph.node(name, width=width, height=height)


def place(shapes: Sequence[Shape], arrows: Sequence[Arrow]) -> Point:
    """Set each shape's top left corner and each arrow's path, and return the size of the whole."""
    if not shapes:
        return 0, 0
    effort = {"nslimit": "4", "nslimit1": "4", "mclimit": "0.3"} if len(arrows) > 150 else {}
    graph = graphviz.Digraph(
        graph_attr={"ranksep": "0.22", "nodesep": "0.3", **effort},
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"arrowsize": "0.6"},
    )
    names: dict[Shape, str] = {}
    _add(graph, shapes, names)
    for number, arrow in enumerate(arrows):
        label = _space_for(*arrow.label_size) if arrow.label_size else None
        graph.edge(names[arrow.tail], names[arrow.head], label, id=str(number))
    placed = _run_dot(graph.source)
    *_, width, height = map(float, placed["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return x, height - y

    objects = {found["name"]: found for found in placed["objects"]}
    for shape, name in names.items():
        if shape.children:
            shape.x, bottom, right, top = map(float, objects[name]["bb"].split(","))
            shape.y, shape.width, shape.height = height - top, right - shape.x, top - bottom
        else:
            x, y = point(objects[name]["pos"])
            shape.x, shape.y = x - shape.width / 2, y - shape.height / 2
    for found in (found for found in placed.get("edges", ()) if "pos" in found):
        arrow = arrows[int(found["id"])]
        arrow.tip, *arrow.points = map(point, found["pos"].split())
        arrow.label_at = point(found["lp"]) if "lp" in found else arrow.tip
    return width, height


def _start_worker() -> subprocess.Popen[bytes]:
    """In a session of its own, so that interrupting the kernel does not end one that is idle."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, start_new_session=True, **pipes)


def _end(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    worker.communicate()


def _waiting_for(answers: IO[bytes]) -> Iterator[None]:
    is_ready = False
    while not is_ready:
        yield
        is_ready = bool(select.select([answers], [], [], _POLL_SECONDS)[0])


@lru_cache(32)
def _run_dot(source: str) -> dict[str, Any]:
    try:
        worker = _idle_workers.pop()
    except IndexError:
        worker = _start_worker()
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(json.dumps(source).encode() + b"\n")
        worker.stdin.flush()
        for _ in tracked(_waiting_for(worker.stdout), "lay out the graph", 0):
            pass
        placed = json.loads(worker.stdout.readline() or '"its process ended"')
        if isinstance(placed, str):
            raise RuntimeError(f"Graphviz could not lay out the graph: {placed}")
    except BaseException:
        _end(worker)
        raise
    _idle_workers.append(worker)
    return placed


@atexit.register
def _end_idle_workers() -> None:
    while _idle_workers:
        _end(_idle_workers.pop())
