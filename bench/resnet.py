"""One ResNet, built in newir and in PyTorch with the same random weights."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import newir


class Kit(NamedTuple):
    nn: Any
    base: type
    conv: Callable[..., Any]
    norm: Callable[..., Any]
    max_pool: Callable[..., Any]
    mean_pool: Callable[..., Any]


def build(kit: Kit, depths: Sequence[int], width: int) -> Any:
    nn = kit.nn

    def conv(inputs: int, outputs: int, size: int, stride: int = 1) -> Any:
        return nn.Sequential(kit.conv(inputs, outputs, size, stride, size // 2), kit.norm(outputs))

    class Bottleneck(kit.base):
        def __init__(self, inputs: int, middle: int, stride: int) -> None:
            super().__init__()
            narrow, wide = conv(inputs, middle, 1), conv(middle, 4 * middle, 1)
            self.body = nn.Sequential(narrow, nn.ReLU(), conv(middle, middle, 3, stride), nn.ReLU(), wide)
            self.shortcut = nn.Identity() if inputs == 4 * middle else conv(inputs, 4 * middle, 1, stride)

        def forward(self, x: Any) -> Any:
            return nn.functional.relu(self.body(x) + self.shortcut(x))

    layers, channels = [conv(3, width, 7, 2), nn.ReLU(), kit.max_pool(3, 2, 1)], width
    for stage, depth in enumerate(depths):
        for block in range(depth):
            layers.append(Bottleneck(channels, width << stage, 2 if stage and not block else 1))
            channels = 4 * width << stage
    return nn.Sequential(*layers, kit.mean_pool(1), nn.Flatten(), nn.Linear(channels, 1000)).eval()


def resnets(torch: Any, depths: Sequence[int], width: int) -> tuple[Any, Any]:
    """The second is None without PyTorch."""
    nn = newir.nn
    conv = partial(nn.Conv2D, bias_attr=False)
    ours = build(Kit(nn, nn.Layer, conv, nn.BatchNorm2D, nn.MaxPool2D, nn.AdaptiveAvgPool2D), depths, width)
    if not torch:
        return ours, None
    nn = torch.nn
    conv = partial(nn.Conv2d, bias=False)
    theirs = build(Kit(nn, nn.Module, conv, nn.BatchNorm2d, nn.MaxPool2d, nn.AdaptiveAvgPool2d), depths, width)
    weights = [x.numpy() for x in ours.parameters() if not x.stop_gradient]
    for parameter, weight in zip(theirs.parameters(), weights, strict=True):
        parameter.data = torch.tensor(weight.T if weight.ndim == 2 else weight).contiguous()
    return ours, theirs
