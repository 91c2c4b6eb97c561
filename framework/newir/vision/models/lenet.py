"""A small network for digits, after LeCun and others (1998)."""

from typing import Any

from newir.nn.layer.activation import ReLU
from newir.nn.layer.common import Linear
from newir.nn.layer.container import Sequential
from newir.nn.layer.conv import Conv2D
from newir.nn.layer.layers import Layer
from newir.nn.layer.pooling import MaxPool2D

__all__ = ["LeNet"]


class LeNet(Layer):
    """For grey images of 28 by 28. With no classes, it gives the feature maps."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        convolutions = Conv2D(1, 6, 3, padding=1), Conv2D(6, 16, 5)
        self.features = Sequential(*(x for conv in convolutions for x in (conv, ReLU(), MaxPool2D(2, 2))))
        if num_classes > 0:
            self.fc = Sequential(Linear(400, 120), Linear(120, 84), Linear(84, num_classes))

    def forward(self, inputs: Any) -> Any:
        maps = self.features(inputs)
        return self.fc(maps.flatten(1)) if self.num_classes > 0 else maps
