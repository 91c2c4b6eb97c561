"""The layers whose PyTorch namesakes take other arguments, or hold their weights in another layout."""

from typing import Any

from newir import nn
from newir._compat.functional import linear, softmax
from newir._public import Operand, Sizes, dtype_or_default
from newir.nn.initializer import Uniform

__all__ = ["Linear", "Softmax", "Unfold"]
__all__ += ["AvgPool1D", "AvgPool1d", "AvgPool2D", "AvgPool2d", "AvgPool3D", "AvgPool3d"]


class Linear(nn.Layer):
    """Its weight is [out_features, in_features]."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: object = None, dtype: object = None
    ) -> None:
        super().__init__(dtype=dtype_or_default(dtype))
        self.in_features, self.out_features = in_features, out_features
        bound = in_features**-0.5 if in_features else 0.0
        self._fill = fill = Uniform(-bound, bound)
        self.weight = self.create_parameter([out_features, in_features], None, self._dtype, False, fill, device)
        self.bias = self.create_parameter([out_features], None, self._dtype, True, fill, device) if bias else None

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            self._fill(parameter)

    def forward(self, input: Operand) -> Any:
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class Softmax(nn.Layer):
    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Operand) -> Any:
        return softmax(input, self.dim)


class Unfold(nn.Unfold):
    def __init__(self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1) -> None:
        super().__init__(kernel_size, dilation, padding, stride)


class AvgPool1d(nn.AvgPool1D):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding, not count_include_pad, ceil_mode)


class _DividingPool(nn.Layer):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        settings: Any = kernel_size, stride, padding, ceil_mode, not count_include_pad, divisor_override
        super().__init__(*settings)


class AvgPool2d(_DividingPool, nn.AvgPool2D):
    pass


class AvgPool3d(_DividingPool, nn.AvgPool3D):
    pass


AvgPool1D, AvgPool2D, AvgPool3D = AvgPool1d, AvgPool2d, AvgPool3d
