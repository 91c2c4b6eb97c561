"""Ways to compute a layer's weight from other parameters, before each call."""

from dataclasses import dataclass
from typing import Any, TypeVar

from newir import _C_ops as ops
from newir._public import Operand
from newir.autograd import no_grad
from newir.nn.initializer import Assign
from newir.nn.layer.common import Linear
from newir.nn.layer.conv import _ConvTranspose
from newir.nn.layer.layers import Layer
from newir.nn.parameter import ParamAttr
from newir.tensor import randn
from newir_core.dispatch.state import eagerly, update
from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.dispatch.tracer import current_trace
from newir_core.ir.shapes import normalize_axis
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["remove_weight_norm", "spectral_norm", "weight_norm"]

L = TypeVar("L", bound=Layer)


@dataclass
class _ComputedWeight:
    name: str

    def compute(self, layer: Layer) -> Operand:
        raise NotImplementedError

    def __call__(self, layer: Layer, inputs: Any) -> None:
        # Not a buffer, which a program would write into, and not a change that calls for another trace.
        weight, trace = self.compute(layer), current_trace()
        if trace is None or trace.gives_values or trace.outer:
            vars(layer)[self.name] = weight
        else:
            setattr(layer, self.name, weight)

    def install(self, layer: Layer) -> None:
        delattr(layer, self.name)
        layer.register_forward_pre_hook(self)


@dataclass
class _WeightNorm(_ComputedWeight):
    dim: int | None

    def compute(self, layer: Layer) -> Operand:
        return ops.weight_norm(getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g"), self.dim)


@dataclass
class _SpectralNorm(_ComputedWeight):
    dim: int
    steps: int
    eps: float

    def compute(self, layer: Layer) -> Operand:
        weight, *stored = (getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        with no_grad():
            # The gradient reads copies, so that the layer can be called again before backward().
            vectors = ops.power_iteration(weight, *stored, self.dim, self.steps if layer.training else 0, self.eps)
            for old, new in zip(stored, vectors, strict=True):
                if layer.training:
                    update(old, new)
        return ops.divide_by_singular_value(weight, *vectors, self.dim)


def _parameter_named(layer: Layer, name: str) -> Parameter:
    parameter: Any = layer._parameters.get(name)
    enforce(
        parameter is not None,
        ArgumentError,
        "{} has no parameter {!r}, or it is normalised already",
        type(layer).__name__,
        name,
    )
    return parameter


def _new_parameter(layer: Layer, values: Tensor, like: Parameter) -> Parameter:
    rate = like.optimize_attr["learning_rate"]
    attr = ParamAttr(None, Assign(values), rate, like.regularizer, like.trainable, need_clip=like.need_clip)
    return layer.create_parameter(values.shape, attr, values.dtype)


def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Learn a weight as a direction `name_v` and a length `name_g` for each slice along `dim`.

    With a `dim` of None or -1 there is one length for the whole weight.
    """
    weight = _parameter_named(layer, name)
    hook = _WeightNorm(name, None if dim is None or dim == -1 else normalize_axis(dim, weight.ndim))
    with eagerly():
        layer.add_parameter(f"{name}_v", _new_parameter(layer, weight, weight))
        layer.add_parameter(f"{name}_g", _new_parameter(layer, ops.slice_lengths(weight, hook.dim), weight))
        hook.install(layer)
        hook(layer, ())
    return layer


def remove_weight_norm(layer: L, name: str = "weight") -> L:
    """Undo `weight_norm`, keeping the weight's present value."""
    hooks = layer._forward_pre_hooks
    keys = [key for key, hook in hooks.items() if isinstance(hook.function, _WeightNorm) and hook.function.name == name]
    enforce(keys, ArgumentError, "{} has no weight norm on {!r}", type(layer).__name__, name)
    with eagerly():
        weight = _new_parameter(layer, hooks.pop(keys[0]).function.compute(layer), getattr(layer, f"{name}_v"))
    for old in (name, f"{name}_v", f"{name}_g"):
        delattr(layer, old)
    layer.add_parameter(name, weight)
    return layer


def spectral_norm(
    layer: L, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> L:
    """Learn a weight as `name_orig` over its largest singular value, whose estimate each call in training improves.

    The matrix has axis `dim` for rows, which is that of the layer's outputs unless given.
    """
    weight = _parameter_named(layer, name)
    enforce(n_power_iterations > 0, ArgumentError, "n_power_iterations must be positive, not {}", n_power_iterations)
    axis = normalize_axis(int(isinstance(layer, Linear | _ConvTranspose)) if dim is None else dim, weight.ndim)
    _SpectralNorm(name, axis, n_power_iterations, eps).install(layer)
    layer.add_parameter(f"{name}_orig", weight)
    with eagerly():
        for part, size in ("u", weight.shape[axis]), ("v", weight.size // weight.shape[axis]):
            layer.register_buffer(f"{name}_{part}", ops.normalize(randn([size], weight.dtype), 2, 0, eps))
        vars(layer)[name] = weight.clone()
    return layer
