"""The one door to the widgets. They import IPython and Graphviz, so it opens on first use."""

from typing import Any

from newir_core.ir import Program


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext newir` calls."""
    import newir_widgets

    newir_widgets.register_magics(shell)


def display_bundle(program: Program, caption: str = "") -> dict[str, str]:
    import newir_widgets

    return newir_widgets.program_bundle(program, caption)
