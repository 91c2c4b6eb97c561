"""Datasets of images, transforms of them, and networks that classify them. Nothing here downloads anything."""

from newir.vision import datasets, models, transforms
from newir.vision.datasets import *
from newir.vision.images import image_load
from newir.vision.models import *
from newir.vision.transforms import *

__all__ = ["image_load", *datasets.__all__, *models.__all__, *transforms.__all__]
