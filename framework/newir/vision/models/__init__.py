"""Networks that classify images. Their state dicts have Paddle's keys, so its weights load as they are.

A function's `pretrained` is the path of such a file.
"""

from newir.vision.models import lenet, mobilenet, resnet
from newir.vision.models.lenet import *
from newir.vision.models.mobilenet import *
from newir.vision.models.resnet import *

__all__ = [*lenet.__all__, *mobilenet.__all__, *resnet.__all__]
