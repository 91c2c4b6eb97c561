"""What fused GPU ops mean, in Paddle's plain API. It runs on Paddle as well as on newir."""

from itertools import pairwise

import numpy as np


def run(paddle, name, *arguments, **settings):
    def convert(x):
        if isinstance(x, dict):
            return {key: convert(item) for key, item in x.items()}
        return list(map(convert, x)) if isinstance(x, list) else paddle.to_tensor(x)

    results = globals()[name](paddle, *map(convert, arguments), **settings)
    return [x.numpy() for x in results] if isinstance(results, list) else results.numpy()


def rank_attention(paddle, x, table, weights, most):
    matrices, rows = weights.reshape([most, most, x.shape[1], -1]), []
    for own, *others in table.numpy().tolist():
        pairs = [(rank, row) for rank, row in zip(others[::2], others[1::2], strict=True) if own > 0 and rank > 0]
        terms = (x[row] @ matrices[own - 1, rank - 1] for rank, row in pairs)
        rows.append(sum(terms, paddle.zeros([weights.shape[1]])))
    return paddle.stack(rows)


def pooled_slot(paddle, x, offsets, pad):
    sums = paddle.stack([x[start:end].sum(0) for start, end in pairwise(offsets)]) + pad
    shows, clicks = paddle.log(sums[:, :1] + 1), paddle.log(sums[:, 1:2] + 1)
    return [paddle.concat([shows, clicks - shows, sums[:, 2:]], 1), sums]


def top_averages(paddle, image, counts):
    """For [channels, rows, columns]."""
    columns = [paddle.topk(image, min(k, image.shape[2]))[0].sum(2) / k for k in counts]
    return paddle.stack(columns, 2).transpose([1, 0, 2]).flatten(1)


def rotated(paddle, x, cos, sin, by_halves, parts=1):
    if not by_halves:
        return x * cos + paddle.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape) * sin
    halves = paddle.split(x, 2 * parts, -1)
    return (
        x * cos + paddle.concat([-halves[n + 1] if n % 2 == 0 else halves[n - 1] for n in range(2 * parts)], -1) * sin
    )


def activated(paddle, x, method):
    functions = paddle.nn.functional
    if method in ("geglu", "swiglu"):
        gate, signal = paddle.chunk(x, 2, -1)
        return (functions.gelu if method == "geglu" else functions.silu)(gate) * signal
    return getattr(functions, method)(x)


def normalized(paddle, x, scale, bias, is_rms=False):
    if is_rms:
        return x * paddle.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5) * scale + bias
    return paddle.nn.functional.layer_norm(x, x.shape[-1:], scale, bias, 1e-5)


def attention(paddle, query, key, value, mask):
    """For [batch, heads, length, width]."""
    scores = paddle.matmul(query, key, transpose_y=True) * query.shape[3] ** -0.5
    return (paddle.nn.functional.softmax(scores + mask) @ value).transpose([0, 2, 1, 3])


def decoder(paddle, x, weights, angles, pre_layer_norm=True, act_method="gelu", rotary_emb_dims=0, **newer):
    """All tokens at once, each seeing those before it."""
    mask = paddle.to_tensor(np.triu(np.full((x.shape[1],) * 2, -1e4, "float32"), 1))
    alpha, is_rms, groups = newer.get("residual_alpha", 1), "norm_type" in newer, newer.get("gqa_group_size")

    def attend(x, w):
        width = w["QKVW"].shape[-2]
        packed = paddle.matmul(x, w["QKVW"].flatten(0, -2), transpose_y=True) + w["QKVBias"].flatten()
        heads = packed.reshape([*x.shape[:2], -1, width]).transpose([0, 2, 1, 3])
        query, key, value = paddle.split(heads, [-1, groups, groups] if groups else 3, 1)
        if rotary_emb_dims:
            style = newer.get("use_neox_rotary_style", True), rotary_emb_dims
            query, key = (rotated(paddle, y, angles[0], angles[1], *style) for y in (query, key))
        key, value = (paddle.repeat_interleave(y, query.shape[1] // y.shape[1], 1) for y in (key, value))
        return attention(paddle, query, key, value, mask).flatten(2) @ w["OutLinearW"] + w["OutLinearBias"]

    def feed(x, w):
        return activated(paddle, x @ w["FFN1Weight"] + w["FFN1Bias"], act_method) @ w["FFN2Weight"] + w["FFN2Bias"]

    for layer in range(len(weights["QKVW"])):
        w = {slot: values[layer] for slot, values in weights.items()}
        for step, name in (attend, "Ln"), (feed, "FFNLn"):
            norm = w[name + "Scale"], w[name + "Bias"], is_rms
            if pre_layer_norm:
                x = x * alpha + step(normalized(paddle, x, *norm), w)
            else:
                x = normalized(paddle, x * alpha + step(x, w), *norm)
    return x
