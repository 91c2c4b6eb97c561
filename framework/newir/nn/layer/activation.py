"""Activations as layers."""

from newir._public import Operand
from newir.nn.functional import activation
from newir.nn.initializer import Constant
from newir.nn.layer.function import FunctionLayer
from newir.nn.layer.layers import Layer
from newir.nn.layer.spelling import spelled
from newir.nn.parameter import Attr
from newir_core.utils.errors import ShapeError, enforce

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class CELU(FunctionLayer, function=activation.celu):
    """`celu` as a layer."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(alpha=alpha, name=name)


class ELU(FunctionLayer, function=activation.elu):
    """`elu` as a layer."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(alpha=alpha, name=name)


class GELU(FunctionLayer, function=activation.gelu):
    """`gelu` as a layer."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(approximate=approximate, name=name)


class GLU(FunctionLayer, function=activation.glu):
    """`glu` as a layer."""

    @spelled("axis", "dim")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(axis=axis, name=name)


class Hardshrink(FunctionLayer, function=activation.hardshrink):
    """`hardshrink` as a layer."""

    @spelled("threshold", "lambd")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(threshold=threshold, name=name)


class Hardsigmoid(FunctionLayer, function=activation.hardsigmoid):
    """`hardsigmoid` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class Hardswish(FunctionLayer, function=activation.hardswish):
    """`hardswish` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class Hardtanh(FunctionLayer, function=activation.hardtanh):
    """`hardtanh` as a layer."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(min=min, max=max, name=name)


class LeakyReLU(FunctionLayer, function=activation.leaky_relu):
    """`leaky_relu` as a layer."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(negative_slope=negative_slope, name=name)


class LogSigmoid(FunctionLayer, function=activation.log_sigmoid):
    """`log_sigmoid` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class LogSoftmax(FunctionLayer, function=activation.log_softmax):
    """`log_softmax` as a layer."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(axis=axis, name=name)


class Maxout(FunctionLayer, function=activation.maxout):
    """`maxout` as a layer."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(groups=groups, axis=axis, name=name)


class Mish(FunctionLayer, function=activation.mish):
    """`mish` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class ReLU(FunctionLayer, function=activation.relu):
    """`relu` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class ReLU6(FunctionLayer, function=activation.relu6):
    """`relu6` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class RReLU(FunctionLayer, function=activation.rrelu, heeds_mode=True):
    """`rrelu` as a layer."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(lower=lower, upper=upper, name=name)


class SELU(FunctionLayer, function=activation.selu):
    """`selu` as a layer."""

    def __init__(
        self, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
    ) -> None:
        super().__init__(scale=scale, alpha=alpha, name=name)


class Sigmoid(FunctionLayer, function=activation.sigmoid):
    """`sigmoid` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class Silu(FunctionLayer, function=activation.silu):
    """`silu` as a layer."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(inplace=inplace, name=name)


class Softmax(FunctionLayer, function=activation.softmax):
    """`softmax` as a layer."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(axis=axis, name=name)


class Softplus(FunctionLayer, function=activation.softplus):
    """`softplus` as a layer."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(beta=beta, threshold=threshold, name=name)


class Softshrink(FunctionLayer, function=activation.softshrink):
    """`softshrink` as a layer."""

    @spelled("threshold", "lambd")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(threshold=threshold, name=name)


class Softsign(FunctionLayer, function=activation.softsign):
    """`softsign` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class Swish(FunctionLayer, function=activation.swish):
    """`swish` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class Tanh(FunctionLayer, function=activation.tanh):
    """`tanh` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class Tanhshrink(FunctionLayer, function=activation.tanhshrink):
    """`tanhshrink` as a layer."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)


class ThresholdedReLU(FunctionLayer, function=activation.thresholded_relu):
    """`thresholded_relu` as a layer."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(threshold=threshold, value=value, name=name)


SiLU = Silu


class Softmax2D(Layer):
    """The softmax over the channels of images, or of one image."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name

    def forward(self, x: Operand) -> Operand:
        enforce(x.ndim in (3, 4), ShapeError, "it needs CHW or NCHW, not {}", x.type)
        return activation.softmax(x, -3, name=self.name)


class PReLU(Layer):
    """A leaky relu that learns its slope, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Attr = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.data_format, self.name = data_format, name
        self._weight = self.create_parameter([num_parameters], weight_attr, default_initializer=Constant(init))

    def forward(self, x: Operand) -> Operand:
        return activation.prelu(x, self._weight, self.data_format, name=self.name)

    def extra_repr(self) -> str:
        return f"num_parameters={self._weight.shape[0]}, data_format={self.data_format}"
