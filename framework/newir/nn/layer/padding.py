"""Padding as layers. A padding is one number for all sides, or (before, after) for each axis from the last one on."""

from typing import ClassVar

from newir._public import Operand, Sizes
from newir.nn.functional.geometry import LAYOUTS
from newir.nn.functional.padding import pad
from newir.nn.layer.layers import Layer
from newir.nn.spellings import with_aliases

__all__ = [
    "CircularPad1D",
    "CircularPad1d",
    "CircularPad2D",
    "CircularPad2d",
    "CircularPad3D",
    "CircularPad3d",
    "ConstantPad1D",
    "ConstantPad1d",
    "ConstantPad2D",
    "ConstantPad2d",
    "ConstantPad3D",
    "ConstantPad3d",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "ReflectionPad1D",
    "ReflectionPad1d",
    "ReflectionPad2D",
    "ReflectionPad2d",
    "ReflectionPad3D",
    "ReflectionPad3d",
    "ReplicationPad1D",
    "ReplicationPad1d",
    "ReplicationPad2D",
    "ReplicationPad2d",
    "ReplicationPad3D",
    "ReplicationPad3d",
    "ZeroPad1D",
    "ZeroPad1d",
    "ZeroPad2D",
    "ZeroPad2d",
    "ZeroPad3D",
    "ZeroPad3d",
]


class _Pad(Layer):
    _rank: ClassVar[int]

    def __init__(
        self,
        padding: Sizes,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.padding = [padding] * 2 * self._rank if isinstance(padding, int) else padding
        self._mode, self.value = mode, value
        self._data_format, self._name = data_format or LAYOUTS[self._rank][0], name

    @with_aliases(input="x")
    def forward(self, x: Operand) -> Operand:
        return pad(x, self.padding, self._mode, self.value, self._data_format, name=self._name)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, mode={self._mode}, value={self.value}, data_format={self._data_format}"


class _ConstantPad(_Pad):
    def __init__(self, padding: Sizes, value: float, data_format: str | None = None, name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class _PadInOneMode(_Pad):
    def __init__(self, padding: Sizes, data_format: str | None = None, name: str | None = None) -> None:
        super().__init__(padding, self._mode, 0.0, data_format, name)


class Pad1D(_Pad):
    """`pad` for sequences, as a layer. The data format is NCL unless given."""

    _rank = 1


class Pad2D(_Pad):
    """`pad` for images, as a layer. The data format is NCHW unless given."""

    _rank = 2


class Pad3D(_Pad):
    """`pad` for volumes, as a layer. The data format is NCDHW unless given."""

    _rank = 3


class ConstantPad1D(_ConstantPad, Pad1D):
    """Pads sequences with a value."""


class ConstantPad2D(_ConstantPad, Pad2D):
    """Pads images with a value."""


class ConstantPad3D(_ConstantPad, Pad3D):
    """Pads volumes with a value."""


class ZeroPad1D(_PadInOneMode, Pad1D):
    """Pads sequences with zeros."""

    _mode = "constant"


class ZeroPad2D(_PadInOneMode, Pad2D):
    """Pads images with zeros."""

    _mode = "constant"


class ZeroPad3D(_PadInOneMode, Pad3D):
    """Pads volumes with zeros."""

    _mode = "constant"


class ReflectionPad1D(_PadInOneMode, Pad1D):
    """Pads sequences with their mirror image."""

    _mode = "reflect"


class ReflectionPad2D(_PadInOneMode, Pad2D):
    """Pads images with their mirror image."""

    _mode = "reflect"


class ReflectionPad3D(_PadInOneMode, Pad3D):
    """Pads volumes with their mirror image."""

    _mode = "reflect"


class ReplicationPad1D(_PadInOneMode, Pad1D):
    """Pads sequences by repeating their edges."""

    _mode = "replicate"


class ReplicationPad2D(_PadInOneMode, Pad2D):
    """Pads images by repeating their edges."""

    _mode = "replicate"


class ReplicationPad3D(_PadInOneMode, Pad3D):
    """Pads volumes by repeating their edges."""

    _mode = "replicate"


class CircularPad1D(_PadInOneMode, Pad1D):
    """Pads sequences by wrapping around."""

    _mode = "circular"


class CircularPad2D(_PadInOneMode, Pad2D):
    """Pads images by wrapping around."""

    _mode = "circular"


class CircularPad3D(_PadInOneMode, Pad3D):
    """Pads volumes by wrapping around."""

    _mode = "circular"


ConstantPad1d, ConstantPad2d, ConstantPad3d = ConstantPad1D, ConstantPad2D, ConstantPad3D
ZeroPad1d, ZeroPad2d, ZeroPad3d = ZeroPad1D, ZeroPad2D, ZeroPad3D
ReflectionPad1d, ReflectionPad2d, ReflectionPad3d = ReflectionPad1D, ReflectionPad2D, ReflectionPad3D
ReplicationPad1d, ReplicationPad2d, ReplicationPad3d = ReplicationPad1D, ReplicationPad2D, ReplicationPad3D
CircularPad1d, CircularPad2d, CircularPad3d = CircularPad1D, CircularPad2D, CircularPad3D
