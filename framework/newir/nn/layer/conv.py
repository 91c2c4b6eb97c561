"""Convolutions as layers."""

from math import prod, sqrt
from typing import ClassVar

from newir._public import Operand, Sizes, dtype_or_default
from newir.nn.functional.conv import convolve, convolve_transposed
from newir.nn.functional.geometry import LAYOUTS, Padding, per_axis, read_padding
from newir.nn.initializer import Normal
from newir.nn.layer.layers import Layer
from newir.nn.parameter import Attr
from newir.nn.spellings import with_aliases
from newir.ops.manipulation import is_channels_last
from newir.ops.padding import MODES, pad
from newir_core.utils.errors import ArgumentError, enforce

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv1d",
    "Conv2D",
    "Conv2DTranspose",
    "Conv2d",
    "Conv3D",
    "Conv3DTranspose",
    "Conv3d",
]


class _ConvNd(Layer):
    """The settings are held under Paddle's private names, which initialisation code often reads."""

    _rank: ClassVar[int]
    _padding_mode = "zeros"
    output_padding: Sizes = 0

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes,
        padding: Padding,
        dilation: Sizes,
        groups: int,
        data_format: str | None,
        dtype: object = None,
    ) -> None:
        super().__init__(dtype=dtype_or_default(dtype))
        fits = groups > 0 and in_channels % groups == out_channels % groups == 0
        enforce(fits, ArgumentError, "{} and {} channels do not make {} groups", in_channels, out_channels, groups)
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = list(per_axis(kernel_size, self._rank, "kernel_size"))
        self._stride = list(per_axis(stride, self._rank, "the stride"))
        self._dilation = list(per_axis(dilation, self._rank, "the dilation"))
        self._padding, self._data_format = padding, data_format or LAYOUTS[self._rank][0]
        read_padding(padding, self._rank, self._data_format)

    def _create_parameters(
        self, channels: list[int], weight_attr: Attr, bias_attr: Attr, start: Normal | None, device: object = None
    ) -> None:
        enforce(weight_attr is not False, ArgumentError, "a convolution needs a weight, so weight_attr cannot be False")
        self.weight = self.create_parameter(
            channels + self._kernel_size, weight_attr, self._dtype, False, start, device
        )
        self.bias = self.create_parameter([self._out_channels], bias_attr, self._dtype, is_bias=True)

    def extra_repr(self) -> str:
        ones = [1] * self._rank
        usual = {
            "_stride": ones,
            "_padding": 0,
            "_padding_mode": "zeros",
            "output_padding": 0,
            "_dilation": ones,
            "_groups": 1,
        }
        unusual = [name for name, value in usual.items() if getattr(self, name) != value]
        settings = (f"{name.lstrip('_')}={getattr(self, name)}" for name in ("_kernel_size", *unusual, "_data_format"))
        return ", ".join([str(self._in_channels), str(self._out_channels), *settings])


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: object = None,
        dtype: object = None,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, data_format, dtype)
        modes = ["zeros", *MODES[1:]]
        enforce(padding_mode in modes, ArgumentError, "padding_mode is one of {}, not {!r}", modes, padding_mode)
        fits = padding_mode == "zeros" or isinstance(padding, int)
        enforce(fits, ArgumentError, "{} padding takes one whole number, not {!r}", padding_mode, padding)
        self._padding_mode = padding_mode
        start = Normal(0.0, sqrt(2 / max(prod(self._kernel_size) * in_channels, 1)))
        self._create_parameters([out_channels, in_channels // groups], weight_attr, bias and bias_attr, start, device)

    @with_aliases(input="x")
    def forward(self, x: Operand) -> Operand:
        padding, layout = self._padding, self._data_format
        if self._padding_mode != "zeros":
            widths = [padding] * 2 * self._rank
            widths = [0, 0, *widths, 0, 0] if is_channels_last(layout) else [0, 0, 0, 0, *widths]
            x, padding = pad(x, widths, None, self._padding_mode), 0
        return convolve(
            self._rank, x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, layout
        )


class _ConvTranspose(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, data_format)
        self.output_padding = output_padding
        self._create_parameters([in_channels, out_channels // groups], weight_attr, bias_attr, None)

    def forward(self, x: Operand, output_size: Sizes | None = None) -> Operand:
        extra = self.output_padding if output_size is None else 0
        settings = self._stride, self._padding, extra, self._dilation, self._groups, output_size, self._data_format
        return convolve_transposed(self._rank, x, self.weight, self.bias, *settings)


class Conv1D(_Conv):
    """`conv1d` with a learned weight and bias. The data format is NCL unless given."""

    _rank = 1


class Conv2D(_Conv):
    """`conv2d` with a learned weight and bias. The data format is NCHW unless given."""

    _rank = 2


class Conv3D(_Conv):
    """`conv3d` with a learned weight and bias. The data format is NCDHW unless given."""

    _rank = 3


class Conv1DTranspose(_ConvTranspose):
    """`conv1d_transpose` with a learned weight and bias. The data format is NCL unless given."""

    _rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCL",
    ) -> None:
        # Of the three, Paddle has only this one take the groups before the dilation.
        settings = stride, padding, output_padding, dilation, groups, weight_attr, bias_attr, data_format
        super().__init__(in_channels, out_channels, kernel_size, *settings)


class Conv2DTranspose(_ConvTranspose):
    """`conv2d_transpose` with a learned weight and bias. The data format is NCHW unless given."""

    _rank = 2


class Conv3DTranspose(_ConvTranspose):
    """`conv3d_transpose` with a learned weight and bias. The data format is NCDHW unless given."""

    _rank = 3


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
