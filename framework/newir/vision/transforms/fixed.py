"""Transforms that do the same to every image."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from newir._public import Operand
from newir.vision.images import Image, as_array
from newir.vision.transforms import functional as F
from newir.vision.transforms.base import BaseTransform, Keys
from newir.vision.transforms.geometry import Fill, Size

__all__ = ["CenterCrop", "Grayscale", "Normalize", "Pad", "Resize", "ToTensor", "Transpose"]


@dataclass(eq=False)
class ToTensor(BaseTransform):
    """The image as a tensor. Bytes become float32 from 0 to 1."""

    data_format: str = "CHW"
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return F.to_tensor(image, self.data_format)


@dataclass(eq=False)
class Normalize(BaseTransform):
    """(image - mean) / std for each channel. `data_format` says where the image has its channels."""

    mean: ArrayLike = 0.0
    std: ArrayLike = 1.0
    data_format: str = "CHW"
    to_rgb: bool = False
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return F.normalize(image, self.mean, self.std, self.data_format, self.to_rgb)


@dataclass(eq=False)
class Transpose(BaseTransform):
    """An array or a tensor with its axes in this order: by default, channels first."""

    order: Sequence[int] = (2, 0, 1)
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return (image if isinstance(image, Operand) else as_array(image)).transpose(self.order)


@dataclass(eq=False)
class Resize(BaseTransform):
    """To a height and a width, or with one number, so that the shorter side has that length."""

    size: Size
    interpolation: str = "bilinear"
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return F.resize(image, self.size, self.interpolation)


@dataclass(eq=False)
class CenterCrop(BaseTransform):
    """A rectangle of this size from the middle."""

    size: Size
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return F.center_crop(image, self.size)


@dataclass(eq=False)
class Pad(BaseTransform):
    """`padding` is for all sides, or (left and right, top and bottom), or (left, top, right, bottom)."""

    padding: Size
    fill: Fill = 0
    padding_mode: str = "constant"
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return F.pad(image, self.padding, self.fill, self.padding_mode)


@dataclass(eq=False)
class Grayscale(BaseTransform):
    """The luma, in one channel or in three equal ones."""

    num_output_channels: int = 1
    keys: Keys = None

    def _apply_image(self, image: Image) -> Image:
        return F.to_grayscale(image, self.num_output_channels)
