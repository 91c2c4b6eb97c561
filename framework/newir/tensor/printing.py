"""A tensor as text."""

from typing import Any

import numpy as np

from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.dispatch.tracer import eagerly
from newir_core.ir.operand import METHODS
from newir_core.utils.errors import DTypeError, enforce

__all__ = ["set_printoptions"]

_options: dict[str, Any] = {"precision": 8, "threshold": 1000, "edgeitems": 3, "sci_mode": False, "linewidth": 80}


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Choose how tensors print. One of more than `threshold` elements shows only `edgeitems` at each end."""
    given = zip(list(_options), (precision, threshold, edgeitems, sci_mode, linewidth), strict=True)
    for name, setting in given:
        enforce(setting is None or isinstance(setting, int), DTypeError, "{} must be a whole number", name)
        _options[name] = _options[name] if setting is None else setting


def _text(x: Tensor) -> str:
    if x._storage.trace is not None:
        return f"Tensor(shape={x.shape}, dtype={x.dtype.name}, traced)"
    array, precision = x._read(), _options["precision"]
    text = np.array2string(
        array.astype(np.float32) if x.dtype.name.startswith(("bfloat", "float8")) else array,
        _options["linewidth"],
        precision,
        suppress_small=not _options["sci_mode"],
        separator=", ",
        prefix=" " * 7,
        formatter={"float_kind": lambda number: f"{number:.{precision}e}"} if _options["sci_mode"] else None,
        threshold=_options["threshold"],
        edgeitems=_options["edgeitems"],
    )
    with eagerly():
        head = f"Tensor(shape={x.shape}, dtype={x.dtype.name}, place={x.place}, stop_gradient={x.stop_gradient},"
    return ("Parameter containing:\n" if isinstance(x, Parameter) else "") + f"{head}\n       {text})"


METHODS["_text"] = _text
