"""Transforms that draw their settings for each call, from NumPy's global generator. A tuple's images share them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from newir._checks import number
from newir._public import Operand
from newir.vision.images import Image, as_array, size_of
from newir.vision.transforms import functional as F
from newir.vision.transforms.base import BaseTransform, Keys
from newir.vision.transforms.geometry import Fill, Point, Size, pair
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "BrightnessTransform",
    "ColorJitter",
    "ContrastTransform",
    "HueTransform",
    "RandomAffine",
    "RandomCrop",
    "RandomErasing",
    "RandomHorizontalFlip",
    "RandomPerspective",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
    "SaturationTransform",
]

Span: TypeAlias = float | Sequence[float]  # how far from no change, or the lowest and the highest value
Box: TypeAlias = tuple[int, int, int, int]  # top, left, height, width
_TRIES = 10


def _within(span: Any, middle: float = 0, least: float = -math.inf) -> float:
    low, high = (max(middle - number("a range", span), least), middle + span) if np.ndim(span) == 0 else span
    enforce(low <= high, ArgumentError, "a range goes from low to high, unlike {}", span)
    return np.random.uniform(low, high)


def _happens(chance: float) -> bool:
    return np.random.random() < number("prob", chance, high=1)


def _placed(room: Sequence[int], height: int, width: int) -> Box:
    return np.random.randint(room[0] - height + 1), np.random.randint(room[1] - width + 1), height, width


def _box(room: Sequence[int], shares: Span, ratios: Any) -> Box | None:
    """With a share of the area and a ratio of width to height in those ranges, if one is found that fits."""
    for _ in range(_TRIES):
        area, ratio = math.prod(room) * _within(shares), math.exp(_within(np.log(ratios)))
        height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        if 0 < height <= room[0] and 0 < width <= room[1]:
            return _placed(room, height, width)
    return None


class _Random(BaseTransform):
    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return self._draw(inputs[0])

    def _draw(self, image: Image) -> Any:
        raise NotImplementedError


@dataclass(eq=False)
class _Flip(_Random):
    prob: float = 0.5
    keys: Keys = None

    def _draw(self, image: Image) -> bool:
        return _happens(self.prob)


class RandomHorizontalFlip(_Flip):
    """Swaps left and right, with the chance `prob`."""

    def _apply_image(self, image: Image) -> Image:
        return F.hflip(image) if self.params else image


class RandomVerticalFlip(_Flip):
    """Swaps top and bottom, with the chance `prob`."""

    def _apply_image(self, image: Image) -> Image:
        return F.vflip(image) if self.params else image


@dataclass(eq=False)
class RandomCrop(_Random):
    """A rectangle of this size from anywhere in the padded image."""

    size: Size
    padding: Size | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"
    keys: Keys = None

    def _draw(self, image: Image) -> tuple[list[int], Box]:
        size, padding = pair(self.size), np.resize(0 if self.padding is None else self.padding, 4)
        room = size_of(image) + (padding[:2] + padding[2:])[::-1]
        lacking = np.maximum(size - room, 0)
        message = "a crop of {} does not fit into {}; pass pad_if_needed=True"
        enforce(self.pad_if_needed or not lacking.any(), ShapeError, message, list(size), room.tolist())
        return (padding + np.tile(lacking[::-1], 2)).tolist(), _placed(room + 2 * lacking, *size)

    def _apply_image(self, image: Image) -> Image:
        padding, box = self.params
        return F.crop(F.pad(image, padding, self.fill, self.padding_mode) if any(padding) else image, *box)


@dataclass(eq=False)
class RandomResizedCrop(_Random):
    """A rectangle with a share `scale` of the area and a `ratio` of width to height, resized to `size`."""

    size: Size
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: str = "bilinear"
    keys: Keys = None

    def _draw(self, image: Image) -> Box:
        rows, columns = room = size_of(image)
        height, width = min(rows, round(columns / min(self.ratio))), min(columns, round(rows * max(self.ratio)))
        return _box(room, self.scale, self.ratio) or ((rows - height) // 2, (columns - width) // 2, height, width)

    def _apply_image(self, image: Image) -> Image:
        return F.resize(F.crop(image, *self.params), pair(self.size), self.interpolation)


@dataclass(eq=False)
class RandomErasing(_Random):
    """With the chance `prob`, fills a rectangle with `value`: a number, one for each channel, or "random" noise."""

    prob: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: Any = 0
    inplace: bool = False
    keys: Keys = None

    def _draw(self, image: Image) -> Box | None:
        return (
            _box(size_of(image), self.scale, np.reciprocal(self.ratio[::-1], dtype=float))
            if _happens(self.prob)
            else None
        )

    def _apply_image(self, image: Image) -> Image:
        if self.params is None:
            return image
        patch, value = as_array(F.crop(image, *self.params)), self.value
        if isinstance(value, str):
            enforce(value == "random", ArgumentError, 'the value is numbers or "random", not {!r}', value)
            value = (
                np.random.randint(256, size=patch.shape) if patch.dtype == np.uint8 else np.random.randn(*patch.shape)
            )
        value = np.broadcast_to(value, patch.shape).astype(patch.dtype)
        value = (
            value.transpose(2, 0, 1) if isinstance(image, Operand) else value if np.ndim(image) == 3 else value[..., 0]
        )
        top, left, height, width = self.params
        return F.erase(image, top, left, height, width, value, self.inplace)


@dataclass(eq=False)
class RandomRotation(_Random):
    """Turns the image by an angle in the range `degrees`."""

    degrees: Span
    interpolation: str = "nearest"
    expand: bool = False
    center: Point | None = None
    fill: Fill = 0
    keys: Keys = None

    def _draw(self, image: Image) -> float:
        return _within(self.degrees)

    def _apply_image(self, image: Image) -> Image:
        return F.rotate(image, self.params, self.interpolation, self.expand, self.center, self.fill)


@dataclass(eq=False)
class RandomAffine(_Random):
    """`translate` is the largest move as shares of width and height. `shear` is a range for x, or also for y."""

    degrees: Span
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Any = None
    interpolation: str = "nearest"
    fill: Fill = 0
    center: Point | None = None
    keys: Keys = None

    def _draw(self, image: Image) -> tuple[Any, ...]:
        sides = zip(self.translate or (0, 0), size_of(image)[::-1], strict=True)
        move = [round(_within(number("translate", share, high=1) * side)) for share, side in sides]
        shears = (self.shear[:2], self.shear[2:]) if np.size(self.shear) == 4 else (self.shear or 0, 0)
        return _within(self.degrees), move, _within(self.scale or (1, 1)), [*map(_within, shears)]

    def _apply_image(self, image: Image) -> Image:
        angle, move, scale, shear = self.params
        return F.affine(image, angle, move, scale, shear, self.interpolation, self.fill, self.center)


@dataclass(eq=False)
class RandomPerspective(_Random):
    """With the chance `prob`, pulls each corner by up to `distortion_scale` of its way to the middle."""

    prob: float = 0.5
    distortion_scale: float = 0.5
    interpolation: str = "nearest"
    fill: Fill = 0
    keys: Keys = None

    def _draw(self, image: Image) -> tuple[Any, Any] | None:
        corners = np.subtract(size_of(image)[::-1], 1) * [[0, 0], [1, 0], [1, 1], [0, 1]]
        pulls = np.random.uniform(0, number("distortion_scale", self.distortion_scale, high=1), (4, 2))
        return (corners, corners + pulls * (corners.mean(0) - corners)) if _happens(self.prob) else None

    def _apply_image(self, image: Image) -> Image:
        if self.params is None:
            return image
        corners, pulled = self.params
        return F.perspective(image, corners, pulled, self.interpolation, self.fill)


def _adjustment(adjust: Callable[[Image, float], Image], span: Span) -> float | None:
    """None if the range holds nothing but the factor that changes nothing."""
    neutral, least = (0, -math.inf) if adjust is F.adjust_hue else (1, 0)
    return None if (factor := _within(span, neutral, least)) == neutral else factor


@dataclass(eq=False)
class _Adjust(_Random):
    value: Span
    keys: Keys = None
    _adjust: ClassVar[Any]

    def _draw(self, image: Image) -> float | None:
        return _adjustment(type(self)._adjust, self.value)

    def _apply_image(self, image: Image) -> Image:
        return image if self.params is None else type(self)._adjust(image, self.params)


class BrightnessTransform(_Adjust):
    """`adjust_brightness` by a factor within `value` of 1."""

    _adjust = F.adjust_brightness


class ContrastTransform(_Adjust):
    """`adjust_contrast` by a factor within `value` of 1."""

    _adjust = F.adjust_contrast


class SaturationTransform(_Adjust):
    """`adjust_saturation` by a factor within `value` of 1."""

    _adjust = F.adjust_saturation


class HueTransform(_Adjust):
    """`adjust_hue` by a turn within `value` of 0."""

    _adjust = F.adjust_hue


@dataclass(eq=False)
class ColorJitter(_Random):
    """Changes the brightness, contrast, saturation and hue as their own transforms do, in a random order."""

    brightness: Span = 0
    contrast: Span = 0
    saturation: Span = 0
    hue: Span = 0
    keys: Keys = None

    def _draw(self, image: Image) -> list[tuple[Any, float | None]]:
        adjusts = F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue
        spans = self.brightness, self.contrast, self.saturation, self.hue
        return [(adjusts[n], _adjustment(adjusts[n], spans[n])) for n in np.random.permutation(4)]

    def _apply_image(self, image: Image) -> Image:
        for adjust, factor in self.params:
            image = image if factor is None else adjust(image, factor)
        return image
