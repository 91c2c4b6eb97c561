"""A small voxel backbone on sparse tensors, and the same on dense arrays."""

import numpy as np

from legacy_writer import LegacyWriter
from support import random

GRID = [2, 4, 5, 6]


def entries(grid, count, *channels, seed=0):
    """Indices and values, in no order."""
    keys = np.random.default_rng(seed).choice(np.prod(grid), count, replace=False)
    return np.int32(np.unravel_index(keys, grid)), random(count, *channels, seed=seed)


def scattered(indices, values, shape):
    dense = np.zeros(shape, values.dtype)
    dense[tuple(indices)] = values
    return dense


def windows(image, taps, paddings, dilations, strides):
    """[batch, *sites, taps, channels]"""
    padded = np.pad(image, [(0, 0), *zip(paddings, paddings, strict=True), (0, 0)])
    spans = [(size - 1) * gap + 1 for size, gap in zip(taps, dilations, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(padded, spans, range(1, image.ndim - 1))
    views = views[tuple(slice(None, None, step) for step in (1, *strides, 1, *dilations))]
    return views.reshape(*views.shape[: image.ndim], -1).swapaxes(-1, -2)


def convolved(image, kernel, **attrs):
    return np.einsum("...tc,tcd", windows(image, kernel.shape[:-2], **attrs), kernel.reshape(-1, *kernel.shape[-2:]))


def backbone(prefix):
    """Saves a residual block and a strided convolution. The function that it returns can change the first filter."""
    writer, ones = LegacyWriter(), [1, 1, 1]
    inner, outer, bias = random(3, 3, 3, 3, 3), random(3, 3, 3, 3, 4), random(4)
    norm = {name: abs(random(3, seed=n)) for n, name in enumerate(["mean", "variance", "scale", "bias"])}
    same, halving = ({"paddings": ones, "dilations": ones, "strides": [n] * 3} for n in (1, 2))

    def op(type, inputs, **attrs):
        return writer.op(f"sparse_{type}", inputs, {"out": f"{type}{len(writer.message.blocks[0].ops)}"}, **attrs)

    parts = {"indices": writer.feed("at", [4, -1], "int32"), "values": writer.feed("features", [-1, 3], col=1)}
    x = op("sparse_coo_tensor", parts, shape=[*GRID, 3])
    y = op("conv3d", {"x": x, "kernel": writer.weight("inner", inner)}, subm=True, key="first", **halving)
    state = {name: writer.weight(name, array) for name, array in norm.items()}
    y = op("batch_norm", {"x": y, **state}, is_test=True, epsilon=0.5, data_layout="NHWC")
    y = op("relu", {"x": op("add", {"x": y, "y": x})})
    y = op("conv3d", {"x": y, "kernel": writer.weight("outer", outer)}, subm=False, **halving)
    writer.fetch(op("to_dense", {"x": op("add", {"x": y, "y": writer.weight("last", bias)})}))
    writer.save_as_paddle_2(prefix)

    def dense(indices, values, change=0):
        x, mask = (scattered(indices, rows, [*GRID, 3]) for rows in (values, np.ones_like(values)))
        y = (convolved(x, inner + change, **same) - norm["mean"]) / np.sqrt(norm["variance"] + 0.5)
        y = np.maximum(y * norm["scale"] + norm["bias"] + x, 0) * mask
        return (convolved(y, outer, **halving) + bias) * (convolved(mask, np.ones_like(outer), **halving) > 0)

    return dense
