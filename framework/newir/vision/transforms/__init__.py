"""Transforms of images: functions, and classes that hold their settings or draw them at random."""

from newir.vision.transforms import base, fixed, functional, random
from newir.vision.transforms.base import *
from newir.vision.transforms.fixed import *
from newir.vision.transforms.functional import *
from newir.vision.transforms.random import *

__all__ = [*base.__all__, *fixed.__all__, *functional.__all__, *random.__all__]
