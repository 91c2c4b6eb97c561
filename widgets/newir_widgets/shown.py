"""What every view can do: show itself in a notebook, and save itself."""

import base64
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from IPython.display import display

from newir import ArgumentError
from newir.explain import write_text
from newir_widgets.markup import Html, join, printable, tag
from newir_widgets.panels.panel import Patch
from newir_widgets.progress import in_notebook

if TYPE_CHECKING:
    from newir_widgets.widget import Window

_MOST_LINES = 80
# Under a new kernel JupyterLab says "model not found" where the widget was. The picture above it says more.
_QUIET = (
    ".jp-OutputArea-child:has(.nw-still) + .jp-OutputArea-child"
    " :is(.jupyter-widgets:not(:has(> *)), .jupyter-widgets-error-widget){display:none}"
)


_by_cell: dict[str | None, list["Window"]] = {}


def begin_cell(cell_id: str | None) -> None:
    """A cell that runs again has lost its outputs, so their widgets are closed. The running cell's list comes last."""
    windows = _by_cell.pop(cell_id, [])
    for window in windows if cell_id else ():
        window.close()
    _by_cell[cell_id] = []


class Shown(ABC):
    def __init__(self) -> None:
        self._windows: WeakSet[Window] = WeakSet()
        self._still_class = f"nw-still-{uuid.uuid4().hex[:12]}"

    @abstractmethod
    def svg(self) -> str:
        """The view as a picture."""

    @abstractmethod
    def html(self) -> str:
        """The view as one page that needs no kernel and no network."""

    @abstractmethod
    def _respond(self, action: Sequence[Any]) -> Patch: ...

    def _formats(self) -> dict[str, Any]:
        return {".svg": self.svg, ".html": self.html, ".txt": lambda: printable(str(self))}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the view in the format that the name's suffix says."""
        path, formats = Path(path), self._formats()
        if path.suffix.lower() not in formats:
            raise ArgumentError(f"a view is saved as {', '.join(formats)}, not as {path.name!r}")
        write_text(path, formats[path.suffix.lower()]())

    def close(self) -> None:
        """Let go of the widgets, which otherwise keep the view and its program alive."""
        while self._windows:
            self._windows.pop().close()

    def _send(self, patch: Patch) -> None:
        for window in list(self._windows):
            window.send(patch)

    def _answer(self, action: Sequence[Any]) -> Patch:
        patch = self._respond(action)
        return patch | {"still": self._still_class} if "frame" in patch else patch

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """An image inside HTML needs no live kernel and no trust."""
        lines = str(self).split("\n")
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"… and {len(lines) - _MOST_LINES:,} more lines"]
        text = printable("\n".join(lines))
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.svg().encode()).decode()}"
        image = tag("img", src=source, alt=lines[0], style="max-width:none")
        still = tag(f"div.nw-still.{self._still_class}", image, style="max-height:36em;overflow:auto")
        return {"text/html": join(still, tag("style", Html(_QUIET))), "text/plain": text}

    def _ipython_display_(self) -> None:
        """Two outputs, since one that holds a dead widget shows nothing else. The widget hides the picture."""
        if not in_notebook():
            print(printable(str(self)))
            return
        from newir_widgets.widget import Window

        display(self._repr_mimebundle_(), raw=True)
        self._windows.add(window := Window(self._answer))
        next(reversed(_by_cell.values()), []).append(window)
        reference = {"model_id": window.model_id, "version_major": 2, "version_minor": 1}
        display({"application/vnd.jupyter.widget-view+json": reference, "text/plain": ""}, raw=True)
