"""`decorate`: half-precision weights, with float32 masters in the optimizer."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from newir._checks import choice
from newir.amp.casting import half_dtype
from newir.nn.layer.batch_norm import BatchNorm, _BatchNormBase
from newir.nn.layer.casting import cast_in_place
from newir.nn.layer.layers import Layer
from newir.nn.layer.norm import LayerNorm, _InstanceNormBase
from newir.optimizer import Optimizer
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tracer import GradMode
from newir_core.ir import DType, as_dtype
from newir_core.ir.types import float16, float32
from newir_core.utils.errors import DTypeError, UnsupportedError, enforce


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: object = "float16",
    master_weight: bool | None = None,
    save_dtype: object = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At O2, cast the models' weights to `dtype` in place, but for norms and `excluded_layers`. O1 changes nothing.

    The optimizers keep float32 masters unless `master_weight` is False, and `state_dict` gives `save_dtype`.
    It returns the models, paired with any optimizers.
    """
    half, saved = half_dtype(dtype), None if save_dtype is None else as_dtype(save_dtype)
    enforce(saved is None or saved.kind == "f", DTypeError, "save_dtype must be floating-point, not {}", save_dtype)
    if choice("level", level, "O1", "O2") == "O2":
        enforce(not master_grad, UnsupportedError, "master_grad is not supported: a gradient has its weight's dtype")
        networks, steppers = _all_of(Layer, "models", models), _all_of(Optimizer, "optimizers", optimizers)
        layers = [layer for network in networks for layer in network.sublayers(include_self=True)]
        spared = _spared(layers, half, _listed(excluded_layers))
        _narrow([layer for layer in layers if id(layer) not in spared], half)
        for optimizer in steppers:
            optimizer._keep_masters(master_weight is not False)
        if saved is not None:
            for network in networks:
                network.register_state_dict_hook(partial(_saved_as, saved))
    return models if optimizers is None else (models, optimizers)


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _all_of(kind: type, argument: str, given: Any) -> list[Any]:
    for item in (items := _listed(given)):
        enforce(isinstance(item, kind), DTypeError, "{} must be {}s, not {!r}", argument, kind.__name__, item)
    return items


def _spared(layers: list[Layer], half: DType, excluded: list[Any]) -> set[int]:
    """As in Paddle, an excluded layer spares its sublayers, and an excluded class does not."""
    classes = [x for x in excluded if isinstance(x, type) and issubclass(x, Layer)]
    instances = _all_of(Layer, "excluded_layers", [x for x in excluded if x not in classes])
    classes += [_BatchNormBase, BatchNorm, *([LayerNorm, _InstanceNormBase] if half is float16 else [])]
    inside = [layer for instance in instances for layer in instance.sublayers(include_self=True)]
    return {id(layer) for layer in (*inside, *(x for x in layers if isinstance(x, tuple(classes))))}


def _narrow(layers: Iterable[Layer], half: DType) -> None:
    with eagerly(), GradMode(False):
        for layer in layers:
            layer._dtype = half
            for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                if tensor is not None and tensor.dtype is float32:
                    cast_in_place(tensor, half)


def _saved_as(dtype: DType, state: dict[str, Any]) -> None:
    with eagerly(), GradMode(False):
        for key, tensor in state.items():
            if tensor.dtype.kind == "f" and tensor.dtype is not dtype:
                state[key] = tensor.astype(dtype)
                state[key].name = tensor.name
