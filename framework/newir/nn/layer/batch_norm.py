"""Batch norms as layers. Their running statistics are parameters that are not trained, as in Paddle."""

from typing import Any, ClassVar

from newir._public import Operand, dtype_or_default
from newir.nn import functional as F
from newir.nn.initializer import Constant
from newir.nn.layer.layers import Layer
from newir.nn.parameter import Attr, ParamAttr
from newir.ops.manipulation import is_channels_last
from newir_core.ir import DType
from newir_core.ir.types import float32
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "SyncBatchNorm"]


def _at_least_float32(dtype: object) -> DType:
    return float32 if dtype_or_default(dtype).itemsize < 4 else dtype_or_default(dtype)


def _create_parameters(
    layer: Layer,
    channels: int,
    weight: Attr,
    bias: Attr,
    mean: str | None,
    variance: str | None,
    is_averaged: bool = True,
) -> None:
    layer.weight = layer.create_parameter([channels], weight, layer._dtype, default_initializer=Constant(1.0))
    layer.bias = layer.create_parameter([channels], bias, layer._dtype, is_bias=True)
    for key, name, start in ("_mean", mean, 0.0), ("_variance", variance, 1.0):
        attr = ParamAttr(name, Constant(start), trainable=False, do_model_average=is_averaged)
        layer.add_parameter(key, layer.create_parameter([channels], attr, layer._dtype))


class _BatchNormBase(Layer):
    _ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=_at_least_float32(None))
        is_channels_last(data_format)
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._data_format, self._use_global_stats, self._name = data_format, use_global_stats, name
        _create_parameters(
            self, num_features, weight_attr, bias_attr, name and f"{name}_mean", name and f"{name}_variance"
        )

    def forward(self, input: Operand) -> Operand:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ShapeError(f"{type(self).__name__} needs {ranks} dimensions, not a {input.type}")
        return self._normalize(input)

    def _normalize(self, input: Operand) -> Operand:
        settings = self.training, self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return F.batch_norm(input, self._mean, self._variance, self.weight, self.bias, *settings)

    def extra_repr(self) -> str:
        layout = f", data_format={self._data_format}" if is_channels_last(self._data_format) else ""
        return f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}{layout}"


class BatchNorm1D(_BatchNormBase):
    """`batch_norm` of vectors or sequences, with its parameters and running statistics."""

    _ranks = 2, 3


class BatchNorm2D(_BatchNormBase):
    """`batch_norm` of images, with its parameters and running statistics."""

    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    """`batch_norm` of volumes, with its parameters and running statistics."""

    _ranks = (5,)


class SyncBatchNorm(_BatchNormBase):
    """A batch norm over all of a job's processes, each of which must call it when the others do."""

    _ranks = 2, 3, 4, 5

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        # Paddle's state dict has a weight and a bias even if they are turned off.
        weight, bias = (ParamAttr(trainable=False) if attr is False else attr for attr in (weight_attr, bias_attr))
        super().__init__(num_features, momentum, epsilon, weight, bias, data_format, None, name)

    def _normalize(self, input: Operand) -> Operand:
        from newir.distributed import batch_norm, get_world_size  # it builds on layers

        learns = self.training if self._use_global_stats is None else not self._use_global_stats
        if not learns or get_world_size() == 1:
            return super()._normalize(input)
        state = self._mean, self._variance, self.weight, self.bias
        return batch_norm.batch_norm_over_ranks(input, *state, self._momentum, self._epsilon, self._data_format)

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Any:
        """The layer with each BatchNorm1D, 2D and 3D in it replaced by one of these, with the same parameters."""
        if isinstance(layer, _BatchNormBase):
            result = cls(layer._num_features, layer._momentum, layer._epsilon, False, False, layer._data_format)
            result._use_global_stats, result.training = layer._use_global_stats, layer.training
            for name, parameter in layer.named_parameters(include_sublayers=False):
                result.add_parameter(name, parameter)
            return result
        for name, child in layer.named_children():
            layer.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return layer


class BatchNorm(Layer):
    """The older batch norm, for any rank, followed by the activation that `act` names.

    `in_place` only hints at reusing memory, which the compiler decides.
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Attr = None,
        bias_attr: Attr = None,
        dtype: object = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(dtype=_at_least_float32(dtype))
        self._act = act and {"hard_swish": "hardswish", "hard_sigmoid": "hardsigmoid"}.get(act, act)
        enforce(act is None or self._act in F.__all__, ArgumentError, "there is no activation named {!r}", act)
        self._momentum, self._epsilon, self._data_layout = momentum, epsilon, data_layout
        self._use_global_stats, self._trainable_statistics = use_global_stats, trainable_statistics
        self.training = not is_test
        statistics = moving_mean_name, moving_variance_name, do_model_average_for_mean_and_var
        _create_parameters(self, num_channels, param_attr, bias_attr, *statistics)

    def forward(self, input: Operand) -> Operand:
        learns = (self.training or self._trainable_statistics) and not self._use_global_stats
        settings = learns, self._momentum, self._epsilon, self._data_layout
        result = F.batch_norm(input, self._mean, self._variance, self.weight, self.bias, *settings)
        return getattr(F, self._act)(result) if self._act else result
