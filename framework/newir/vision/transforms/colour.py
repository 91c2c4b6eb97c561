"""Transforms of the pixels' values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from newir._checks import choice, number
from newir._public import Operand
from newir.tensor import conversion
from newir.vision.images import Image, as_array, is_pillows, like, size_of
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_LUMA = 0.299, 0.587, 0.114  # ITU-R BT.601


def to_tensor(pic: Image, data_format: str = "CHW") -> Any:
    """The image as a tensor. Bytes become float32 from 0 to 1, and other dtypes stay as they are."""
    array = as_array(pic.convert("L") if is_pillows(pic) and pic.mode == "1" else pic)
    array = array.transpose(2, 0, 1) if choice("data_format", data_format, "CHW", "HWC") == "CHW" else array
    return conversion.to_tensor(array / np.float32(255) if array.dtype == np.uint8 else array)


def normalize(img: Image, mean: ArrayLike, std: ArrayLike, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """(img - mean) / std for each channel, as a tensor if it is one and else as an array. `to_rgb` first turns BGR."""
    is_first, is_tensor = choice("data_format", data_format, "CHW", "HWC") == "CHW", isinstance(img, Operand)
    size_of(img)
    x: Any = img if is_tensor else np.asarray(img, np.float32)
    x, axis = x if x.ndim > 2 else x[None] if is_first else x[..., None], -3 if is_first else -1
    means, stds = (np.asarray(y, np.float32).reshape([-1, 1, 1] if is_first else [-1]) for y in (mean, std))
    message = "{} means and {} stds do not fit the shape {} as {}; is data_format right?"
    fits = {len(means), len(stds)} <= {1, x.shape[axis]} or x.shape[axis] == 1
    enforce(fits, ShapeError, message, len(means), len(stds), list(x.shape), data_format)
    enforce(stds.all(), ArgumentError, "a std of 0 cannot divide")
    if not is_tensor:
        return ((np.flip(x, axis) if to_rgb else x) - means) / stds
    x = x if x.dtype.kind == "f" else x.astype("float32")
    means, stds = (conversion.to_tensor(y, x.dtype) for y in (means, stds))
    return ((x.flip(axis) if to_rgb else x) - means) / stds


def _colours(image: Image) -> tuple[NDArray[Any], float]:
    """As floats, with the value of white."""
    array = as_array(image)
    white = np.iinfo(array.dtype).max if array.dtype.kind == "u" else 1
    enforce(array.shape[2] in (1, 3), ShapeError, "it needs 1 or 3 channels, not {}", array.shape[2])
    is_in_range = array.min() >= 0 and array.max() <= white * 1.001
    enforce(is_in_range, ArgumentError, "colours are bytes, or floats from 0 to 1; change them before normalizing")
    return array.astype(np.result_type(array, np.float32)), white


def _grey(colours: NDArray[Any]) -> NDArray[Any]:
    return colours if colours.shape[2] == 1 else (colours @ _LUMA)[..., None]


def _enhanced(image: Image, enhancer: str, factor: float) -> Image:
    """At a factor of 0 it is black, one grey or grey, and at 1 the image."""
    factor = number("the factor", factor)
    if is_pillows(image):
        from PIL import ImageEnhance

        return getattr(ImageEnhance, enhancer)(image).enhance(factor)
    colours, white = _colours(image)
    base = 0 if enhancer == "Brightness" else _grey(colours).mean() if enhancer == "Contrast" else _grey(colours)
    return like(image, (base + factor * (colours - base)).clip(0, white))


def adjust_brightness(img: Image, brightness_factor: float) -> Image:
    """Multiply the colours by the factor."""
    return _enhanced(img, "Brightness", brightness_factor)


def adjust_contrast(img: Image, contrast_factor: float) -> Image:
    """Multiply each colour's distance from the image's mean grey by the factor."""
    return _enhanced(img, "Contrast", contrast_factor)


def adjust_saturation(img: Image, saturation_factor: float) -> Image:
    """Multiply each colour's distance from its own grey by the factor."""
    return _enhanced(img, "Color", saturation_factor)


def adjust_hue(img: Image, hue_factor: float) -> Image:
    """Turn the hues by this share of the circle, from -0.5 to 0.5."""
    turn = number("hue_factor", hue_factor, -0.5, 0.5)
    if as_array(img).shape[2] == 1:
        return img
    if is_pillows(img):
        hsv = img.convert("HSV")
        return like(hsv, (as_array(hsv) + np.array([int(turn * 255), 0, 0])) % 256).convert(img.mode)
    colours, _ = _colours(img)
    top, spread = colours.max(2, keepdims=True), np.ptp(colours, axis=2, keepdims=True)
    # In sixths of the circle: the hue of each channel, and the way towards the next one.
    sixths = np.array([0, 2, 4]) + (np.roll(colours, -1, 2) - np.roll(colours, 1, 2)) / np.where(spread, spread, 1)
    phases = (np.take_along_axis(sixths, colours.argmax(2)[..., None], 2) + 6 * turn + (5, 3, 1)) % 6
    return like(img, top - spread * np.minimum(phases, 4 - phases).clip(0, 1))


def to_grayscale(img: Image, num_output_channels: int = 1) -> Image:
    """The luma, in one channel or in three equal ones."""
    enforce(num_output_channels in (1, 3), ArgumentError, "it gives 1 or 3 channels, not {!r}", num_output_channels)
    if is_pillows(img):
        return img.convert("L").convert("L" if num_output_channels == 1 else "RGB")
    return like(img, _grey(as_array(img)).repeat(num_output_channels, 2))


def erase(img: Image, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Image:
    """Write `v` into the `h` by `w` pixels from row `i` and column `j`."""
    if isinstance(img, Operand):
        result: Any = img if inplace else img.clone()
        result[..., i : i + h, j : j + w] = v if isinstance(v, Operand) else conversion.to_tensor(v, img.dtype)
        return result
    is_own = inplace and not is_pillows(img)
    array = img if is_own else np.array(img)
    array[i : i + h, j : j + w] = v
    return img if is_own else like(img, as_array(array))
