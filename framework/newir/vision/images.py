"""An image is Pillow's, an array of height by width (by channels), or a tensor of channels by height by width."""

import os
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from newir._public import Operand
from newir.tensor.conversion import to_tensor
from newir_core.utils.errors import DTypeError, FormatError, ShapeError, UnsupportedError, enforce

Image: TypeAlias = Any


def is_pillows(image: Image) -> bool:
    return "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image)


def size_of(image: Image) -> tuple[int, int]:
    """The height and the width."""
    if is_pillows(image):
        return image.height, image.width
    message = "it needs a Pillow image, an array or a tensor, not a {}"
    enforce(isinstance(image, np.ndarray | Operand), DTypeError, message, type(image).__name__)
    is_array = isinstance(image, np.ndarray)
    enforce(image.ndim in ((2, 3) if is_array else (3, 4)), ShapeError, "{} is no image's shape", list(image.shape))
    height, width = image.shape[:2] if is_array else image.shape[-2:]
    return height, width


def as_array(image: Image) -> NDArray[Any]:
    """Height by width by channels."""
    size, array = size_of(image), np.asarray(image)
    if isinstance(image, Operand):
        enforce(image.ndim == 3, ShapeError, "it takes one image at a time, not a {}", image.type)
        return array.transpose(1, 2, 0)
    return array.reshape(*size, -1)


def like(image: Image, array: NDArray[Any]) -> Image:
    """The inverse of `as_array`, in the image's dtype."""
    dtype = np.asarray(image).dtype
    if dtype.kind in "iu" and array.dtype.kind == "f":
        array = array.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    array = np.ascontiguousarray(array, dtype)
    if isinstance(image, Operand):
        return to_tensor(array.transpose(2, 0, 1), place=image.place)
    if not is_pillows(image):
        return array[..., 0] if image.ndim == 2 and array.shape[2] == 1 else array
    from PIL.Image import fromarray, frombytes

    if image.mode == "1":
        return fromarray(array[..., 0])
    result = frombytes(image.mode, array.shape[1::-1], array.tobytes())
    if image.palette:
        result.putpalette(image.getpalette())
    return result


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Image:
    """The file as a Pillow image, turned upright if a camera has saved it on its side."""
    from PIL import Image, ImageOps

    enforce(backend in (None, "pil"), UnsupportedError, 'the only backend is "pil", not {!r}', backend)
    with open(path, "rb") as file:
        try:
            return ImageOps.exif_transpose(Image.open(file))
        except OSError as error:
            raise FormatError(f"{path} cannot be read as an image: {error}") from error


def load_rgb(path: str | os.PathLike[str]) -> Image:
    image = image_load(path)
    if image.mode.startswith("I;16"):  # Pillow would clip it at 255
        image = like(image, as_array(image) >> 8)
    return image.convert("RGB")
