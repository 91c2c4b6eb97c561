"""The norms that keep no running statistics, as layers."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar

from newir import _C_ops as ops
from newir._public import Operand, Sizes, dtype_or_default, listed
from newir.nn.functional import norm as F
from newir.nn.initializer import Constant, Normal
from newir.nn.layer.function import FunctionLayer
from newir.nn.layer.layers import Layer
from newir.nn.parameter import Attr, ParamAttr
from newir.nn.spellings import with_aliases
from newir_core.dispatch.tensor import Parameter
from newir_core.ir.shapes import normalize_axis
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "LocalResponseNorm",
    "SpectralNorm",
]


def _scale_and_shift(
    layer: Layer, size: int, weight: Attr, bias: Attr, device: object = None
) -> tuple[Parameter | None, Parameter | None]:
    return (
        layer.create_parameter([size], weight, layer._dtype, False, Constant(1.0), device),
        layer.create_parameter([size], bias, layer._dtype, True),
    )


class LayerNorm(Layer):
    """`layer_norm` with a learned weight and bias, which are flat."""

    @with_aliases(eps="epsilon")
    def __init__(
        self,
        normalized_shape: Sizes,
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: object = None,
        dtype: object = None,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype_or_default(dtype))
        self._normalized_shape, self._epsilon = list(listed(normalized_shape)), epsilon
        attrs = (weight_attr, bias and bias_attr) if elementwise_affine else (False, False)
        self.weight, self.bias = _scale_and_shift(self, prod(self._normalized_shape), *attrs, device)

    def forward(self, input: Operand) -> Operand:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class GroupNorm(Layer):
    """`group_norm` with a learned weight and bias."""

    @with_aliases(eps="epsilon")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: object = None,
        dtype: object = None,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype_or_default(dtype))
        self._num_groups, self._num_channels = num_groups, num_channels
        self._epsilon, self._data_format = epsilon, data_format
        self.weight, self.bias = _scale_and_shift(
            self, num_channels, affine and weight_attr, affine and bias_attr, device
        )

    def forward(self, input: Operand) -> Operand:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)

    def extra_repr(self) -> str:
        return f"num_groups={self._num_groups}, num_channels={self._num_channels}, epsilon={self._epsilon}"


class _InstanceNormBase(Layer):
    _ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype_or_default(None))
        self._num_features, self._epsilon = num_features, epsilon
        self._momentum, self._data_format = momentum, data_format
        self.scale, self.bias = _scale_and_shift(self, num_features, weight_attr, bias_attr)

    def forward(self, input: Operand) -> Operand:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ShapeError(f"{type(self).__name__} needs {ranks} dimensions, not a {input.type}")
        settings = True, self._momentum, self._epsilon, self._data_format
        return F.instance_norm(input, None, None, self.scale, self.bias, *settings)

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class InstanceNorm1D(_InstanceNormBase):
    """`instance_norm` of sequences, with a learned scale and bias."""

    _ranks = 2, 3


class InstanceNorm2D(_InstanceNormBase):
    """`instance_norm` of images, with a learned scale and bias."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """`instance_norm` of volumes, with a learned scale and bias."""

    _ranks = (5,)


class LocalResponseNorm(FunctionLayer, function=F.local_response_norm):
    """`local_response_norm` as a layer."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size=size, alpha=alpha, beta=beta, k=k, data_format=data_format, name=name)


class SpectralNorm(Layer):
    """Divides a weight by its largest singular value, with axis `dim` for rows.

    As in Paddle, each call's power iteration starts from the same two random vectors.
    """

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: object = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        enforce(prod(weight_shape) > 0, ArgumentError, "the weight cannot be empty, but its shape is {}", weight_shape)
        self._dim, self._power_iters, self._eps = normalize_axis(dim, len(weight_shape)), power_iters, eps
        rows, attr = weight_shape[dim], ParamAttr(initializer=Normal(), trainable=False)
        self.weight_u = self.create_parameter([rows], attr, dtype)
        self.weight_v = self.create_parameter([prod(weight_shape) // rows], attr, dtype)

    def forward(self, x: Operand) -> Operand:
        starts = self.weight_u, self.weight_v
        u, v = ops.power_iteration(x.detach(), *starts, self._dim, self._power_iters, self._eps, adds_eps=True)
        return ops.divide_by_singular_value(x, u, v, self._dim)
