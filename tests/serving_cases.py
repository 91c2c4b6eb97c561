"""Batches for PaddleNLP's serving ops, attention in NumPy, and a way to see what an op changes in place."""

import numpy as np

from json_writer import JsonWriter, tensor
from newir.formats.custom_ops import GENERATION_OPS
from support import random

f32, i32 = np.float32, np.int32
KINDS = {"bool": "bool", "uint8": "ui8", "int32": "i32", "int64": "i64", "float16": "f16", "float32": "f32"}
KINDS |= {"bfloat16": "bf16"}
STEP = {"seq_lens_this_time": i32([3, 0, 2]), "seq_lens_encoder": i32([3, 0, 0]), "seq_lens_decoder": i32([0, 0, 5])}
TOKENS, TABLES = random(3, 6, 64), i32([[4, 0, 2], [5, -1, -1], [1, 3, -1], [-1] * 3])
EMPTY, ANGLES = np.full((6, 2, 2, 8), np.nan, f32), np.arange(6)[:, None] * 50.0 ** (-np.arange(4) / 4)
ATTRS = {"compute_type": "fp16", "cache_quant_type": "none", "use_neox_rotary_style": False, "causal": True}


def heads_of(tokens, by_halves=None):
    """Four of queries, two of keys and two of values. A pair of features turns as a complex number."""
    x = np.float64(tokens).reshape(len(tokens), 8, -1)
    if by_halves is not None:
        real, imaginary = (slice(4), slice(4, 8)) if by_halves else (slice(0, 8, 2), slice(1, 8, 2))
        turned = (x[:, :6, real] + 1j * x[:, :6, imaginary]) * np.exp(1j * ANGLES[: len(x), None])
        x[:, :6, real], x[:, :6, imaginary] = turned.real, turned.imag
    return x


def blend(query, key, value, scale, causal=True):
    key, value = (x.repeat(query.shape[1] // x.shape[1], 1) for x in (key, value))
    powers = np.exp(np.einsum("qhd,khd->hqk", np.float64(query), key) * scale)
    powers = np.tril(powers, len(key) - len(query)) if causal else powers
    return f32(np.einsum("hqk,khd->qhd", powers / powers.sum(2, keepdims=True), value).reshape(len(query), -1))


def attention(heads, scale=None, causal=True):
    return blend(heads[:, :4], heads[:, 4:6], heads[:, 6:], scale or heads.shape[2] ** -0.5, causal)


def batch(cached, counts, prompts, pools=(EMPTY, EMPTY), tokens=TOKENS):
    """The lengths have room for one more sequence than the step has."""
    inputs = {"qkv": np.concatenate([x[n : n + m] for x, n, m in zip(tokens, cached, counts, strict=True)])}
    inputs |= {"seq_lens_encoder": i32([*prompts, 0])[:, None], "seq_lens_decoder": i32([*cached, 0])[:, None]}
    inputs |= {"seq_lens_this_time": i32(counts)[:, None], "block_tables": TABLES}
    return inputs | {"key_cache": pools[0], "value_cache": pools[1]}


def declared(writer, inputs):
    """The first size of each is unknown."""
    return {slot: writer.data(slot, -1, *x.shape[1:], dtype=KINDS[x.dtype.name]) for slot, x in inputs.items()}


def in_place(folder, type, first, **attrs):
    """The op as a function from inputs like the `first` to what they hold after it."""
    writer, slots = JsonWriter(), GENERATION_OPS[type]
    given, results = declared(writer, first), [tensor()] * len(slots.outputs.split())
    operands = (given.get(slot, 0) for slot in slots.inputs.split())
    writer.op(f"3.{type}{'_' * bool(slots.written)}", *operands, results=results, **attrs)
    model = writer.load(folder, *given.values())
    return lambda inputs: dict(zip(inputs, model(*inputs.values()), strict=True))
