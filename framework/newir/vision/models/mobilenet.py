"""MobileNet V1, V2 and V3 (Howard, Sandler and others, 2017 to 2019). `scale` multiplies the channels."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from newir.nn.functional import adaptive_avg_pool2d, hardsigmoid, relu
from newir.nn.layer.activation import Hardswish, ReLU, ReLU6
from newir.nn.layer.batch_norm import BatchNorm2D
from newir.nn.layer.common import Linear
from newir.nn.layer.container import Sequential
from newir.nn.layer.conv import Conv2D
from newir.nn.layer.dropping import Dropout
from newir.nn.layer.layers import Layer
from newir.vision.models.weights import Pretrained, with_weights

__all__ = [
    "MobileNetV1",
    "MobileNetV2",
    "MobileNetV3Large",
    "MobileNetV3Small",
    "mobilenet_v1",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "mobilenet_v3_small",
]

# A block's name, its outputs and its stride.
_V1 = [
    *[("2_1", 64, 1), ("2_2", 128, 2), ("3_1", 128, 1), ("3_2", 256, 2), ("4_1", 256, 1), ("4_2", 512, 2)],
    *[(f"5_{number}", 512, 1) for number in range(1, 6)],
    *[("5_6", 1024, 2), ("6", 1024, 1)],
]
# A stage's expansion, its outputs, its number of blocks and its stride.
_V2 = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
# A block's window, its expanded channels, its outputs, whether it squeezes and excites, its activation and its stride.
_V3_SMALL = [
    (3, 16, 16, True, ReLU, 2),
    (3, 72, 24, False, ReLU, 2),
    (3, 88, 24, False, ReLU, 1),
    (5, 96, 40, True, Hardswish, 2),
    *[(5, 240, 40, True, Hardswish, 1)] * 2,
    (5, 120, 48, True, Hardswish, 1),
    (5, 144, 48, True, Hardswish, 1),
    (5, 288, 96, True, Hardswish, 2),
    *[(5, 576, 96, True, Hardswish, 1)] * 2,
]
_V3_LARGE = [
    (3, 16, 16, False, ReLU, 1),
    (3, 64, 24, False, ReLU, 2),
    (3, 72, 24, False, ReLU, 1),
    (5, 72, 40, True, ReLU, 2),
    *[(5, 120, 40, True, ReLU, 1)] * 2,
    (3, 240, 80, False, Hardswish, 2),
    (3, 200, 80, False, Hardswish, 1),
    *[(3, 184, 80, False, Hardswish, 1)] * 2,
    (3, 480, 112, True, Hardswish, 1),
    (3, 672, 112, True, Hardswish, 1),
    (5, 672, 160, True, Hardswish, 2),
    *[(5, 960, 160, True, Hardswish, 1)] * 2,
]


def _in_eights(channels: float) -> int:
    """The nearest multiple of 8 that loses no more than a tenth."""
    nearest = max(int(channels + 4) // 8 * 8, 8)
    return nearest + 8 * (nearest < 0.9 * channels)


def _unit(
    inputs: int, outputs: int, activation: Any, size: int = 1, stride: int = 1, groups: int = 1, **norm: Any
) -> Sequential:
    conv = Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False)
    return Sequential(conv, BatchNorm2D(outputs, **norm), *([activation()] if activation else []))


_v3_unit = partial(_unit, momentum=0.99, epsilon=1e-3)


class _Network(Layer):
    """Its sublayers run in the order of their making."""

    def _end_with(self, name: str, head: Any, num_classes: int, with_pool: bool) -> None:
        self.num_classes, self.with_pool, self._head = num_classes, with_pool, name
        self._body = [name for name, _ in self.named_children()]
        if num_classes > 0:
            setattr(self, name, head())

    def forward(self, x: Any) -> Any:
        for name in self._body:
            x = getattr(self, name)(x)
        x = adaptive_avg_pool2d(x, 1) if self.with_pool else x
        return getattr(self, self._head)(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV1(_Network):
    """With no classes it gives the pooled features, and also without `with_pool` the feature maps."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.conv1 = _unit(3, channels := int(32 * scale), ReLU, 3, 2)
        for name, outputs, stride in _V1:
            depthwise = _unit(channels, channels, ReLU, 3, stride, channels)
            pointwise = _unit(channels, channels := int(outputs * scale), ReLU)
            setattr(self, f"conv{name}", Sequential(("_depthwise_conv", depthwise), ("_pointwise_conv", pointwise)))
        self._end_with("fc", lambda: Linear(channels, num_classes), num_classes, with_pool)


class _InvertedResidual(Layer):
    """Its parts in their order, beside a shortcut if that fits."""

    def __init__(self, has_shortcut: bool, **parts: Layer | None) -> None:
        super().__init__()
        self._has_shortcut = has_shortcut
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x: Any) -> Any:
        result = x
        for part in self.children():
            result = part(result)
        return x + result if self._has_shortcut else result


def _v2_block(inputs: int, outputs: int, expansion: int, stride: int) -> Layer:
    wide = inputs * expansion
    expanding = [_unit(inputs, wide, ReLU6)] if expansion > 1 else []
    conv = Sequential(*expanding, _unit(wide, wide, ReLU6, 3, stride, wide), *_unit(wide, outputs, None))
    return _InvertedResidual(stride == 1 and inputs == outputs, conv=conv)


class MobileNetV2(_Network):
    """With no classes it gives the pooled features, and also without `with_pool` the feature maps."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        layers: list[Layer] = [_unit(3, channels := _in_eights(32 * scale), ReLU6, 3, 2)]
        for expansion, outputs, count, first_stride in _V2:
            for stride in [first_stride] + [1] * (count - 1):
                layers.append(_v2_block(channels, channels := _in_eights(outputs * scale), expansion, stride))
        self.last_channel = last = _in_eights(1280 * max(scale, 1))
        self.features = Sequential(*layers, _unit(channels, last, ReLU6))
        self._end_with(
            "classifier", lambda: Sequential(Dropout(0.2), Linear(last, num_classes)), num_classes, with_pool
        )


class _SqueezeAndExcite(Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = _in_eights(channels // 4)
        self.fc1, self.fc2 = Conv2D(channels, squeezed, 1), Conv2D(squeezed, channels, 1)

    def forward(self, x: Any) -> Any:
        return x * hardsigmoid(self.fc2(relu(self.fc1(adaptive_avg_pool2d(x, 1)))))


class _MobileNetV3(_Network):
    def __init__(self, rows: Sequence[Any], hidden: int, scale: float, num_classes: int, with_pool: bool) -> None:
        super().__init__()
        self.conv, blocks = _v3_unit(3, channels := _in_eights(16 * scale), Hardswish, 3, 2), []
        for size, expanded, outputs, excites, activation, stride in rows:
            inputs, wide, channels = channels, _in_eights(expanded * scale), _in_eights(outputs * scale)
            block = _InvertedResidual(
                stride == 1 and inputs == channels,
                expand_conv=_v3_unit(inputs, wide, activation) if wide != inputs else None,
                bottleneck_conv=_v3_unit(wide, wide, activation, size, stride, wide),
                mid_se=_SqueezeAndExcite(wide) if excites else None,
                linear_conv=_v3_unit(wide, channels, None),
            )
            blocks.append(block)
        self.blocks, self.lastconv = Sequential(*blocks), _v3_unit(channels, 6 * channels, Hardswish)
        self.last_channel = last = _in_eights(hidden * scale)

        def head() -> Layer:
            first = Linear(6 * channels, last)
            return Sequential(first, Hardswish(), Dropout(0.2), Linear(last, num_classes))

        self._end_with("classifier", head, num_classes, with_pool)


class MobileNetV3Small(_MobileNetV3):
    """With no classes it gives the pooled features, and also without `with_pool` the feature maps."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_V3_SMALL, 1024, scale, num_classes, with_pool)


class MobileNetV3Large(_MobileNetV3):
    """With no classes it gives the pooled features, and also without `with_pool` the feature maps."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_V3_LARGE, 1280, scale, num_classes, with_pool)


def mobilenet_v1(pretrained: Pretrained = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV1:
    """A MobileNetV1, with the weights in the file `pretrained`."""
    return with_weights(MobileNetV1(scale, **kwargs), pretrained)


def mobilenet_v2(pretrained: Pretrained = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV2:
    """A MobileNetV2, with the weights in the file `pretrained`."""
    return with_weights(MobileNetV2(scale, **kwargs), pretrained)


def mobilenet_v3_small(pretrained: Pretrained = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Small:
    """A MobileNetV3Small, with the weights in the file `pretrained`."""
    return with_weights(MobileNetV3Small(scale, **kwargs), pretrained)


def mobilenet_v3_large(pretrained: Pretrained = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Large:
    """A MobileNetV3Large, with the weights in the file `pretrained`."""
    return with_weights(MobileNetV3Large(scale, **kwargs), pretrained)
