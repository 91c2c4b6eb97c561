"""The transforms as functions. Each gives the kind of image that it takes, but for `to_tensor` and `normalize`."""

from newir.vision.transforms.colour import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    erase,
    normalize,
    to_grayscale,
    to_tensor,
)
from newir.vision.transforms.geometry import affine, center_crop, crop, hflip, pad, perspective, resize, rotate, vflip

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]
