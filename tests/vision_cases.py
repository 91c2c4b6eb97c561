"""Networks and transforms that run alike on newir and on Paddle. Run with Paddle's Python, it records the answers."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image

RECORD = Path(__file__).parent / "recorded" / "vision.npz"

# These run.
NETWORKS = [
    "LeNet()",
    "resnet18(num_classes=7)",
    "resnext50_32x4d(num_classes=7)",
    "mobilenet_v1(scale=0.3, num_classes=7)",
    "mobilenet_v2(scale=0.35, num_classes=7)",
    "mobilenet_v3_small(num_classes=7)",
    "mobilenet_v3_large(scale=0.35, num_classes=0, with_pool=False)",
]
# Of these, only the keys and shapes are compared.
OTHER_NETWORKS = [
    *(f"resnet{depth}()" for depth in (34, 50, 101, 152)),
    *(f"resnext{depth}_{groups}x4d()" for depth in (50, 101, 152) for groups in (32, 64)),
    *(f"wide_resnet{depth}_2()" for depth in (50, 101)),
    *(f"mobilenet_{name}(scale={x})" for name in ("v1", "v2", "v3_small", "v3_large") for x in (0.75, 1.0, 1.25)),
]
# `image` is Pillow's, `grey` too, `array` is its bytes, and `tensor` its floats.
TRANSFORMS = [
    "ToTensor()(image)",
    "ToTensor('HWC')(grey)",
    "Normalize([127.5], [127.5])(grey)",
    "Normalize([1, 2, 3], [4, 5, 6], 'HWC', to_rgb=True)(array)",
    "Normalize([0.1, 0.2, 0.3], [4.0, 5.0, 6.0])(tensor)",
    "Compose([Resize(6), Transpose(), Normalize(9.0, 2.0)])(image)",
    "Transpose()(grey)",
    "Resize((5, 20), 'bicubic')(image)",
    "Resize(7)(tensor)",
    "Resize((13, 5), 'nearest')(tensor)",
    "CenterCrop((4, 7))(image)",
    "CenterCrop(14)(image)",
    "CenterCrop(6)(tensor)",
    "Pad(2, (1, 2, 3))(image)",
    "Pad((1, 2), padding_mode='reflect')(grey)",
    "Pad((1, 2, 3, 0), padding_mode='edge')(tensor)",
    "RandomHorizontalFlip(1)(image)",
    "RandomVerticalFlip(1)(tensor)",
    "RandomRotation((30, 30), 'bilinear', True, fill=9)(image)",
    "RandomAffine((20, 20), None, (1.2, 1.2), (10, 10, -5, -5), 'bilinear')(image)",
    "affine(image, -40, (2, -1), 0.8, (7, 0), 'bicubic', 0, (3, 4))",
    "perspective(image, [[0, 0], [11, 0], [11, 8], [0, 8]], [[1, 2], [10, 0], [9, 7], [0, 8]], 'bilinear')",
    "Grayscale(3)(image)",
    "Grayscale()(tensor)",
    "erase(image, 1, 2, 3, 4, 7)",
    *(f"adjust_{what}({x}, 0.4)" for what in ("brightness", "contrast", "hue") for x in ("image", "tensor")),
    *(f"SaturationTransform((1.5, 1.5))({x})" for x in ("image", "tensor")),
]


def built(paddle, code):
    with paddle.LazyGuard():
        return eval(code, vars(paddle.vision.models))


def layout_of(network):
    return zlib.crc32(repr([(key, list(x.shape)) for key, x in network.state_dict().items()]).encode())


def weights_for(network):
    """Each follows from its key, at a size that keeps the activations alive."""
    weights = {}
    for key, x in network.state_dict().items():
        noise = np.random.default_rng(zlib.crc32(key.encode())).random(x.shape, "float32") * 2 - 1
        fan_in = x.shape[0] if x.ndim == 2 else np.prod(x.shape[1:])
        is_factor = x.ndim == 1 and key.endswith(("weight", "_variance"))
        weights[key] = (1 + noise / 4 if is_factor else noise * (0.1 if x.ndim == 1 else 2 / fan_in**0.5)).astype("f")
    return weights


def images_for(code):
    shape = (2, 1, 28, 28) if code.startswith("LeNet") else (2, 3, 40, 33)
    return np.random.default_rng(0).standard_normal(shape, "float32") * 4


def transformed(paddle, code):
    array = np.random.default_rng(0).integers(256, size=(9, 12, 3), dtype="uint8")
    images = {"array": array, "image": Image.fromarray(array), "grey": Image.fromarray(array[..., 0])}
    images["tensor"] = paddle.to_tensor(array.transpose(2, 0, 1) / np.float32(255))
    return np.array(eval(code, {**vars(paddle.vision.transforms), **images}))


if __name__ == "__main__":
    import paddle

    record = {"layouts": [layout_of(built(paddle, code)) for code in NETWORKS + OTHER_NETWORKS]}
    for number, code in enumerate(NETWORKS):
        network = eval(code, vars(paddle.vision.models))
        network.set_state_dict(weights_for(network))
        network.eval()
        record[f"network_{number}"] = network(paddle.to_tensor(images_for(code))).numpy()
    record |= {f"transform_{number}": transformed(paddle, code) for number, code in enumerate(TRANSFORMS)}
    np.savez_compressed(RECORD, **record)
