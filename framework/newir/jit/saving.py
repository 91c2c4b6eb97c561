"""Saves a layer or a function as a program, and loads one as a layer."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from newir._nest import Outline, flatten
from newir.device import get_device
from newir.formats.program_file import SavedProgram, write_program_file
from newir.inference.model import load_model
from newir.jit.static_function import StaticFunction
from newir.jit.tracing import TracedCall
from newir.jit.translated_layer import TranslatedLayer
from newir.nn.layer.layers import Layer
from newir.ops.io import declared_type
from newir.static.input_spec import InputSpec
from newir.static.saving import file_for
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, eagerly
from newir_core.utils.errors import ArgumentError, DTypeError, UnsupportedError, enforce


@contextmanager
def _evaluating(layers: Iterable[Layer]) -> Iterator[None]:
    modes = {layer: layer.training for layer in layers}
    try:
        for layer in modes:
            layer.training = False
        yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def _described(outline: Outline, leaves: Iterator[Any], outputs: list[Tensor]) -> Any:
    """The results as the file describes them. Their tensors are appended to `outputs`."""
    if outline is None:
        leaf = next(leaves)
        if isinstance(leaf, Tensor):
            outputs.append(leaf)
            return len(outputs) - 1
        is_plain = leaf is None or type(leaf) in (bool, int, float, str)
        enforce(is_plain, DTypeError, "a saved function cannot return a {}", type(leaf).__name__)
        return {"constant": leaf}
    kind, keys, outlines = outline
    items = [_described(inner, leaves, outputs) for inner in outlines]
    if not isinstance(keys, tuple):
        return {"list" if kind is list else "tuple": items}
    enforce(all(type(key) in (str, int) for key in keys), DTypeError, "a saved result's keys are strings: {}", keys)
    return {"dict": list(zip(keys, items, strict=True))}


def _trace_for_saving(subject: Callable[..., Any], input_spec: Sequence[Any] | None, caller: str) -> TracedCall:
    compiled = subject.forward if isinstance(subject, Layer) else subject
    if input_spec is None and isinstance(subject, TranslatedLayer):
        input_spec = subject._specs
    if input_spec is None and isinstance(compiled, StaticFunction):
        args, kwargs = compiled.example_arguments()
    else:
        advice = f"{caller} needs input_spec: a list with an InputSpec or a tensor for each argument"
        enforce(isinstance(input_spec, list | tuple), ArgumentError, advice)
        args, kwargs = tuple(input_spec or ()), {}
    leaves, outline = flatten((args, kwargs))
    types, names = {}, {}
    for position, x in enumerate(leaves):
        if isinstance(x, InputSpec | Tensor | np.ndarray):
            types[position] = declared_type(x.shape, x.dtype)
            names[position] = x.name if isinstance(x, InputSpec) else None
            leaves[position] = stand_in = Tensor(np.empty(0, types[position].dtype.dtype))
            stand_in.stop_gradient = stand_in.dtype.kind not in "fc"
    named = [name for name in names.values() if name]
    enforce(len(set(named)) == len(named), ArgumentError, "two inputs have one name: {}", named)
    owner = getattr(getattr(subject, "dygraph_function", subject), "__self__", subject)
    layers = owner.sublayers(include_self=True) if isinstance(owner, Layer) else []
    with _evaluating(layers), GradMode(True):
        traced = TracedCall(subject, leaves, outline, types, names, shows_cuts=True)
        # Only a trace shows the layers that a function calls, or that a layer keeps in a plain list.
        if others := [layer for layer, name, mode in traced.watched if name == "_training" and mode]:
            with _evaluating(layer for layer in others if isinstance(layer, Layer)):
                traced = TracedCall(subject, leaves, outline, types, names, shows_cuts=True)
    return traced


def saved_program(layer: Callable[..., Any], input_spec: Sequence[Any] | None, caller: str) -> SavedProgram:
    with eagerly():
        if type(layer) is TranslatedLayer and input_spec is None and not layer._has_hooks():
            return layer._saved()
        traced = _trace_for_saving(layer, input_spec, caller)
        is_pure = not any(source.is_written for source in traced.arguments)
        enforce(is_pure, UnsupportedError, "a saved function cannot change an argument in place; change a clone()")
        for old, new in traced.carried().items():
            advice = "a saved function cannot replace its {} with a {}; pass that state in, and return it"
            enforce(old.type is new.type, UnsupportedError, advice, old.type, new.type)
        outputs: list[Tensor] = []
        results = _described(traced.result_outline, iter(traced.results), outputs)
        return SavedProgram(traced.program(outputs), results)


def save(layer: Callable[..., Any], path: str | os.PathLike[str], input_spec: Sequence[Any] | None = None) -> None:
    """Write a layer or a function, in inference mode, to `path` + ".newir", with its weights.

    One that `to_static` has compiled needs no `input_spec`: it has its own, or else its latest call's shapes.
    """
    enforce(callable(layer), DTypeError, "it saves a Layer or a function, not a {}", type(layer).__name__)
    with eagerly():
        saved = saved_program(layer, input_spec, "jit.save")
        write_program_file(file_for(path), saved)


def load(path: str | os.PathLike[str]) -> TranslatedLayer:
    """A layer for a model that newir or Paddle saved. `path` is whatever `load_model` takes."""
    model = load_model(path)
    model._check_complete()
    return TranslatedLayer(model.program, model._results).to(get_device())
