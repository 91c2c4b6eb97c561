"""Residual networks (He and others, 2015), with their wide and their grouped kin."""

from collections.abc import Callable
from typing import Any

from newir.nn.functional import relu
from newir.nn.layer.activation import ReLU
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool2D
from newir.nn.layer.batch_norm import BatchNorm2D
from newir.nn.layer.common import Linear
from newir.nn.layer.container import Sequential
from newir.nn.layer.conv import Conv2D
from newir.nn.layer.layers import Layer
from newir.nn.layer.pooling import MaxPool2D
from newir.vision.models.weights import Pretrained, with_weights
from newir_core.utils.errors import ArgumentError, enforce

__all__ = [
    "ResNet",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext50_64x4d",
    "resnext101_32x4d",
    "resnext101_64x4d",
    "resnext152_32x4d",
    "resnext152_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
]

_BLOCKS_BY_DEPTH = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def _conv_and_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> tuple[Any, Any]:
    return Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False), BatchNorm2D(outputs)


class BasicBlock(Layer):
    """Two 3 by 3 convolutions beside a shortcut."""

    expansion = 1

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: Any = None, groups: int = 1, base_width: int = 64
    ) -> None:
        super().__init__()
        enforce((groups, base_width) == (1, 64), ArgumentError, "groups and a width need the BottleneckBlock")
        self.conv1, self.bn1 = _conv_and_norm(inplanes, planes, 3, stride)
        self.conv2, self.bn2 = _conv_and_norm(planes, planes, 3)
        self.downsample = downsample

    def forward(self, x: Any) -> Any:
        change = self.bn2(self.conv2(relu(self.bn1(self.conv1(x)))))
        return relu(change + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(Layer):
    """A 3 by 3 convolution between one that narrows and one that widens, beside a shortcut."""

    expansion = 4

    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, downsample: Any = None, groups: int = 1, base_width: int = 64
    ) -> None:
        super().__init__()
        width = planes * base_width // 64 * groups
        self.conv1, self.bn1 = _conv_and_norm(inplanes, width, 1)
        self.conv2, self.bn2 = _conv_and_norm(width, width, 3, stride, groups)
        self.conv3, self.bn3 = _conv_and_norm(width, planes * self.expansion, 1)
        self.downsample = downsample

    def forward(self, x: Any) -> Any:
        narrow = relu(self.bn2(self.conv2(relu(self.bn1(self.conv1(x))))))
        return relu(self.bn3(self.conv3(narrow)) + (x if self.downsample is None else self.downsample(x)))


class ResNet(Layer):
    """With no classes it gives the pooled features, and also without `with_pool` the feature maps."""

    def __init__(
        self,
        block: Any,
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        enforce(depth in _BLOCKS_BY_DEPTH, ArgumentError, "the depths are {}, not {}", list(_BLOCKS_BY_DEPTH), depth)
        self.num_classes, self.with_pool, channels = num_classes, with_pool, 64
        self.conv1, self.bn1 = _conv_and_norm(3, channels, 7, 2)
        self.relu, self.maxpool = ReLU(), MaxPool2D(3, 2, 1)
        for stage, count in enumerate(_BLOCKS_BY_DEPTH[depth]):
            planes, stride = 64 << stage, 2 if stage else 1
            inputs, channels = channels, planes * block.expansion
            shortcut = Sequential(*_conv_and_norm(inputs, channels, 1, stride)) if inputs != channels else None
            first = block(inputs, planes, stride, shortcut, groups, width)
            others = (block(channels, planes, 1, None, groups, width) for _ in range(count - 1))
            setattr(self, f"layer{stage + 1}", Sequential(first, *others))
        if with_pool:
            self.avgpool = AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = Linear(channels, num_classes)

    def forward(self, x: Any) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        x = self.avgpool(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


def _maker(name: str, depth: int, **settings: Any) -> Callable[..., ResNet]:
    def make(pretrained: Pretrained = False, **kwargs: Any) -> ResNet:
        block = BasicBlock if depth < 50 else BottleneckBlock
        return with_weights(ResNet(block, depth, **settings | kwargs), pretrained)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"A ResNet of {depth} layers. `pretrained` is the path of its weights, and ResNet takes the rest."
    return make


resnet18 = _maker("resnet18", 18)
resnet34 = _maker("resnet34", 34)
resnet50 = _maker("resnet50", 50)
resnet101 = _maker("resnet101", 101)
resnet152 = _maker("resnet152", 152)
resnext50_32x4d = _maker("resnext50_32x4d", 50, groups=32, width=4)
resnext50_64x4d = _maker("resnext50_64x4d", 50, groups=64, width=4)
resnext101_32x4d = _maker("resnext101_32x4d", 101, groups=32, width=4)
resnext101_64x4d = _maker("resnext101_64x4d", 101, groups=64, width=4)
resnext152_32x4d = _maker("resnext152_32x4d", 152, groups=32, width=4)
resnext152_64x4d = _maker("resnext152_64x4d", 152, groups=64, width=4)
wide_resnet50_2 = _maker("wide_resnet50_2", 50, width=128)
wide_resnet101_2 = _maker("wide_resnet101_2", 101, width=128)
