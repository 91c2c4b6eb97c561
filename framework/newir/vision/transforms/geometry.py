"""Transforms that move pixels. A size is a height and a width, and a point is an x and a y."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from newir._checks import choice, count, number
from newir._public import Operand
from newir.nn.functional import interpolate
from newir.vision.images import Image, as_array, is_pillows, like, size_of
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Tensor
from newir_core.utils.errors import ArgumentError, enforce

Size: TypeAlias = int | Sequence[int]
Fill: TypeAlias = Any  # a number, or one for each channel
Point: TypeAlias = Sequence[float]

_WARPS = "nearest", "bilinear", "bicubic"


def pair(size: Any) -> tuple[int, int]:
    sides = [size] * 2 if np.ndim(size) == 0 else size
    enforce(len(sides) == 2, ArgumentError, "a size is one number, or a height and a width, not {!r}", size)
    return count("a height", sides[0]), count("a width", sides[1])


def _filter(name: str, *others: str) -> Any:
    from PIL.Image import Resampling

    return Resampling[choice("interpolation", name, *_WARPS, *others).upper()]


def resize(img: Image, size: Size, interpolation: str = "bilinear") -> Image:
    """To a size, or with one number, so that the shorter side has that length. Only Pillow's are antialiased."""
    old, new = size_of(img), pair(size)
    height, width = (int(side * new[0] / min(old)) for side in old) if isinstance(size, Integral) else new
    if is_pillows(img):
        return img.resize((width, height), _filter(interpolation, "box", "lanczos", "hamming"))
    mode = choice("interpolation", interpolation, *_WARPS, "area")
    if isinstance(img, Operand) and img.dtype.kind == "f":
        batch = interpolate(img if img.ndim == 4 else img.unsqueeze(0), [height, width], mode=mode)
        return batch if img.ndim == 4 else batch[0]
    with eagerly():
        array = as_array(img)
        pixels = Tensor(array[None].astype(np.result_type(array, np.float32)))
        return like(img, interpolate(pixels, [height, width], mode=mode, data_format="NHWC").numpy()[0])


def _colour(img: Image, fill: Fill) -> Any:
    fits = np.size(fill) in (1, channels := as_array(img).shape[2])
    enforce(fits, ArgumentError, "the fill {} does not fit {} channels", fill, channels)
    return np.broadcast_to(fill, channels)


def pad(img: Image, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Image:
    """`padding` is for all sides, or (left and right, top and bottom), or (left, top, right, bottom)."""
    enforce(np.size(padding) in (1, 2, 4), ArgumentError, "padding is 1, 2 or 4 numbers, not {!r}", padding)
    left, top, right, bottom = (count("padding", side, least=0) for side in np.resize(padding, 4))
    widths, array = ((top, bottom), (left, right)), as_array(img)
    mode: Any = choice("padding_mode", padding_mode, "constant", "edge", "reflect", "symmetric")
    if mode != "constant":
        return like(img, np.pad(array, (*widths, (0, 0)), mode))
    planes = zip(array.transpose(2, 0, 1), _colour(img, fill), strict=True)
    return like(img, np.dstack([np.pad(plane, widths, constant_values=value) for plane, value in planes]))


def crop(img: Image, top: int, left: int, height: int, width: int) -> Image:
    """A rectangle of the image. What lies outside is black."""
    rows, columns = size_of(img)
    if is_pillows(img):
        return img.crop((left, top, left + width, top + height))
    if any(outside := [max(x, 0) for x in (-left, -top, left + width - columns, top + height - rows)]):
        img, top, left = pad(img, outside), max(top, 0), max(left, 0)
    window = slice(top, top + height), slice(left, left + width)
    return img[(..., *window) if isinstance(img, Operand) else window]


def center_crop(img: Image, output_size: Size) -> Image:
    """A rectangle of this size from the middle."""
    (rows, columns), (height, width) = size_of(img), pair(output_size)
    return crop(img, round((rows - height) / 2), round((columns - width) / 2), height, width)


def _flipped(img: Image, axis: int) -> Image:
    size_of(img)
    return img.flip(axis - 2) if isinstance(img, Operand) else like(img, np.flip(as_array(img), axis))


def hflip(img: Image) -> Image:
    """Swap left and right."""
    return _flipped(img, 1)


def vflip(img: Image) -> Image:
    """Swap top and bottom."""
    return _flipped(img, 0)


def _warped(img: Image, fill: Fill, warp: Callable[[Any, Any], Any]) -> Image:
    """`warp` takes a Pillow image and its fill. Other images go through it one channel at a time, as floats."""
    from PIL.Image import fromarray

    colour = _colour(img, fill).tolist()
    if is_pillows(img):
        return warp(img, tuple(colour) if len(colour) > 1 else colour[0])
    planes = zip(as_array(img).astype(np.float32).transpose(2, 0, 1), colour, strict=True)
    return like(img, np.dstack([np.asarray(warp(fromarray(plane), value)) for plane, value in planes]))


def rotate(
    img: Image,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Point | None = None,
    fill: Fill = 0,
) -> Image:
    """Turn it anticlockwise by `angle` degrees. With `expand`, the result is large enough for all of it."""
    return _warped(img, fill, lambda x, colour: x.rotate(angle, _filter(interpolation), expand, center, None, colour))


def _projected(img: Image, kind: str, coefficients: Any, interpolation: str, fill: Fill) -> Image:
    """The coefficients lead from a pixel of the result to its source."""
    from PIL.Image import Transform

    settings = Transform[kind], coefficients.ravel().tolist(), _filter(interpolation)
    return _warped(img, fill, lambda x, colour: x.transform(x.size, *settings, fillcolor=colour))


def affine(
    img: Image,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Point,
    interpolation: str = "nearest",
    fill: Fill = 0,
    center: Point | None = None,
) -> Image:
    """Shear, turn clockwise and scale around the centre, and then move. The angles are in degrees."""
    turn, (x_slope, y_slope) = np.radians(angle), np.tan(np.radians([shear, 0] if np.ndim(shear) == 0 else shear))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    forward = number("scale", scale, ends="(]") * rotation @ [[1, 0], [-y_slope, 1]] @ [[1, -x_slope], [0, 1]]
    back, middle = np.linalg.inv(forward), np.divide(size_of(img)[::-1], 2) if center is None else np.array(center)
    return _projected(img, "AFFINE", np.c_[back, middle - back @ (middle + translate)], interpolation, fill)


def perspective(
    img: Image, startpoints: Sequence[Point], endpoints: Sequence[Point], interpolation: str = "nearest", fill: Fill = 0
) -> Image:
    """The projection that takes four points to four others."""
    fits = np.shape(startpoints) == np.shape(endpoints) == (4, 2)
    enforce(fits, ArgumentError, "it needs four points and four more, not {} and {}", startpoints, endpoints)
    equations = []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    coefficients = np.linalg.lstsq(np.array(equations, float), np.ravel(startpoints))[0]
    return _projected(img, "PERSPECTIVE", coefficients, interpolation, fill)
