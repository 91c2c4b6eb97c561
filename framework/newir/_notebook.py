"""The one door to the widgets. They import IPython and Graphviz, so it opens on first use."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from newir_core.dispatch.tensor import Tensor
from newir_core.ir import HOOKS
from newir_core.ir.graph import PROGRAM_METHODS
from newir_core.utils.profiler import Profile
from newir_core.utils.progress import set_tracker


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def in_notebook() -> bool:
    return hasattr(_shell(), "kernel")


def _widgets() -> Any:
    import newir_widgets

    if (shell := _shell()) is not None:
        newir_widgets.follow_cells(shell)
    return newir_widgets


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext newir` calls."""
    _widgets().register_magics(shell)


def show(
    subject: Any,
    view: str | None = None,
    *,
    stage: str | None = None,
    feed: Mapping[str, Any] | None = None,
    fetch_list: Sequence[Any] | None = None,
    device: Any = None,
    passes: Sequence[Any] = (),
) -> Any:
    """The views of a program, a model, a compiled function or a profile, which show as a cell's result.

    `view` is the one to open with: "program", "translation", "passes", "kernels", "profile" or "values".
    `stage` names a pass. With a `feed` the program is run, which changes no parameter. `passes` are rules, or functions
    of a program, that run on a copy before the built-in ones.
    """
    return _widgets().show(subject, view, stage, feed, fetch_list, device, passes)


def show_mode() -> Any:
    """A live badge that says whether ops compute or build a program, and can switch."""
    return _widgets().ModeBadge()


def loss_plot() -> Any:
    return _widgets().LossCurve()


def display(subject: Any) -> None:
    show(subject)._ipython_display_()


def display_bundle(subject: Any) -> dict[str, str]:
    """For notebooks that have no widgets."""
    return show(subject)._repr_mimebundle_()


def _tensor_html(x: Tensor) -> str | None:
    return None if x._storage.trace is not None else _widgets().tensor_card(x._read(), repr(x))


def install_displays() -> None:
    HOOKS["display"], PROGRAM_METHODS["_ipython_display_"] = display_bundle, display
    Tensor._repr_html_ = _tensor_html  # type: ignore[attr-defined]
    Profile._ipython_display_ = display  # type: ignore[attr-defined]
    if _shell() is not None:
        set_tracker(lambda *work: _widgets().track_in_cell(*work))
