"""The initializers as PyTorch spells them. Each fills a tensor in place, and returns it."""

import numpy as np

from newir.nn import initializer
from newir.nn.initializer import calculate_gain
from newir_core.dispatch.tensor import Tensor
from newir_core.utils.errors import ShapeError, enforce

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def _fill(tensor: Tensor, filler: initializer.Initializer) -> Tensor:
    filler(tensor)
    return tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    """One number everywhere."""
    return _fill(tensor, initializer.Constant(val))


def zeros_(tensor: Tensor) -> Tensor:
    """Zeros."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Ones."""
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """Ones on a matrix's diagonal, and zeros elsewhere."""
    enforce(tensor.ndim == 2, ShapeError, "it fills a matrix, not {}", tensor.type)
    return _fill(tensor, initializer.Assign(np.eye(tensor.shape[0], tensor.shape[1])))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """As `initializer.Dirac`."""
    return _fill(tensor, initializer.Dirac(groups))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    """Draws from [a, b)."""
    return _fill(tensor, initializer.Uniform(a, b))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    """As `initializer.Normal`."""
    return _fill(tensor, initializer.Normal(mean, std))


def trunc_normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0) -> Tensor:
    """As `initializer.TruncatedNormal`."""
    return _fill(tensor, initializer.TruncatedNormal(mean, std, a, b))


def orthogonal_(tensor: Tensor, gain: float = 1) -> Tensor:
    """As `initializer.Orthogonal`."""
    return _fill(tensor, initializer.Orthogonal(gain))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    """As `initializer.XavierUniform`."""
    return _fill(tensor, initializer.XavierUniform(fan_in, fan_out, gain))


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    """As `initializer.XavierNormal`."""
    return _fill(tensor, initializer.XavierNormal(fan_in, fan_out, gain))


def kaiming_uniform_(tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> Tensor:
    """As `initializer.KaimingUniform`, with the slope `a`."""
    return _fill(tensor, initializer.KaimingUniform(None, a, nonlinearity, mode))


def kaiming_normal_(tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> Tensor:
    """As `initializer.KaimingNormal`, with the slope `a`."""
    return _fill(tensor, initializer.KaimingNormal(None, a, nonlinearity, mode))
