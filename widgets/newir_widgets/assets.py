"""The scripts and styles under static/, joined in order. There is no build step."""

import re
from functools import cache
from importlib.resources import files

_SCRIPTS = "selection.js", "canvas.js", "list.js", "search.js", "requests.js", "keyboard.js", "workbench.js"
_STYLES = "palette.css", "frame.css", "graph.css", "panels.css", "code.css"


def _read(*names: str) -> str:
    return "\n".join((files("newir_widgets") / "static" / name).read_text("utf-8") for name in names)


def script(entry: str) -> str:
    return _read(*_SCRIPTS, entry)


def styles() -> str:
    return _read(*_STYLES)


@cache
def palette() -> dict[str, str]:
    """The light theme's colours and the fonts, by name."""
    settings = dict(re.findall(r"--([\w-]+): (.+);", _read("palette.css")))
    return {name: re.sub(r"light-dark\((#\w+), #\w+\)", r"\1", value) for name, value in settings.items()}


@cache
def picture_styles() -> str:
    """For an SVG file, with no variables, which drawing programs do not know."""
    rules = re.sub(r"var\(--([\w-]+)\)", lambda found: palette()[found[1]], _read("graph.css"))
    return re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/", "", rules, flags=re.DOTALL)).replace(".nw ", "")
