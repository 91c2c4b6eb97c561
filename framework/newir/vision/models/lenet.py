"""A small network for digits, after LeCun and others (1998)."""

from typing import Any

from newir import nn

__all__ = ["LeNet"]


class LeNet(nn.Layer):
    """For grey images of 28 by 28. With no classes, it gives the feature maps."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        convolutions = nn.Conv2D(1, 6, 3, padding=1), nn.Conv2D(6, 16, 5)
        self.features = nn.Sequential(*(x for conv in convolutions for x in (conv, nn.ReLU(), nn.MaxPool2D(2, 2))))
        if num_classes > 0:
            self.fc = nn.Sequential(nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, num_classes))

    def forward(self, inputs: Any) -> Any:
        maps = self.features(inputs)
        return self.fc(maps.flatten(1)) if self.num_classes > 0 else maps
