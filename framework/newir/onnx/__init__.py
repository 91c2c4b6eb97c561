"""Exports models to ONNX."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from newir_core.utils.errors import UnsupportedError, enforce

__all__ = ["export"]

_DEFAULT_OPSET = 18


def export(
    layer: Any,
    path: str | os.PathLike[str],
    input_spec: Sequence[Any] | None = None,
    opset_version: int = _DEFAULT_OPSET,
    *,
    enable_onnx_checker: bool = True,
) -> None:
    """Write a loaded model, or a layer or a function in inference mode, to `path` + ".onnx".

    `input_spec` is as for `jit.save`. A loaded model needs none, but one can fix its unknown sizes.
    If some ops cannot be exported, `newir.UnsupportedError` lists them all.
    """
    advice = "install it with: pip install 'newir[onnx]'"
    enforce(find_spec("onnx"), UnsupportedError, "exporting needs the package onnx; {}", advice)
    from newir.onnx.exporter import write_model

    write_model(layer, path, input_spec, opset_version, enable_onnx_checker)
