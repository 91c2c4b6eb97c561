"""`flash_attn_unpadded`, against NumPy for one sequence at a time."""

import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from serving_cases import blend
from support import assert_close, random

i32 = np.int32
QUERY, KEY, VALUE = random(5, 4, 8), random(7, 2, 8), random(7, 2, 6)
OFFSETS, SPANS = (i32([0, 2, 2, 5]), i32([0, 4, 4, 7])), {0: (0, 2, 0, 4), 2: (2, 5, 4, 7)}


def packed(folder, mask_dims=None, **attrs):
    writer = JsonWriter()
    operands = [writer.data(name, -1, *x.shape[1:]) for name, x in zip("qkv", (QUERY, KEY, VALUE), strict=True)]
    operands += [writer.data(name, -1, dtype="i32") for name in "ab"]
    operands += [0, writer.data("mask", *mask_dims) if mask_dims else 0, writer.full(3), writer.full(4)]
    attrs = {"scale": 0.3, "dropout": 0.0, "causal": False} | attrs
    return writer.load(folder, writer.op("flash_attn_unpadded", *operands, results=[tensor()] * 4, **attrs)[0])


@pytest.mark.parametrize("causal", [True, False])
def test_each_sequence_attends_to_its_own_keys(tmp_path, causal):
    model = packed(tmp_path, causal=causal, dropout=0.5, is_test=True)
    want = [blend(QUERY[a:b], KEY[c:d], VALUE[c:d], 0.3, causal) for a, b, c, d in SPANS.values()]
    assert_close(model(QUERY, KEY, VALUE, *OFFSETS)[0], np.concatenate(want).reshape(5, 4, 6))
    with pytest.raises(newir.Error, match="offsets"):
        model(QUERY, KEY, VALUE, OFFSETS[0], i32([0, 4, 4, 9]))


@pytest.mark.parametrize("shape", [(3, 4, 3, 4), (3, 1, 1, 4), (1, 3, 1, 5, 6)])
def test_each_sequence_adds_the_corner_of_its_mask_to_scaled_scores(tmp_path, shape):
    mask, want = random(*shape), []
    mask[..., 1] = -np.inf
    for n, (a, b, c, d) in SPANS.items():
        scores = np.einsum("qhd,khd->hqk", QUERY[a:b], KEY[c:d].repeat(2, 1)) * 0.3
        powers = np.exp(scores + mask.reshape(3, *shape[-3:])[n, :, : b - a, : d - c])
        want.append(np.einsum("hqk,khd->qhd", powers / powers.sum(2, keepdims=True), VALUE[c:d].repeat(2, 1)))
    model = packed(tmp_path, [-1] * len(shape))
    assert_close(model(QUERY, KEY, VALUE, *OFFSETS, mask)[0], np.concatenate(want))


@pytest.mark.parametrize("shape", [(3, 1, 2, 4), (3, 1, 3, 3)])
def test_a_mask_must_cover_the_longest_sequence(tmp_path, shape):
    with pytest.raises(newir.OutOfRangeError):
        packed(tmp_path, shape)(QUERY, KEY, VALUE, *OFFSETS, random(*shape))


@pytest.mark.parametrize("shape", [(1, 1, 3, 4), (3, 3, 3, 4)])
def test_a_mask_must_fit_the_sequences_and_the_heads(tmp_path, shape):
    with pytest.raises(newir.ShapeError):
        packed(tmp_path, [-1] * 4)(QUERY, KEY, VALUE, *OFFSETS, random(*shape))
    assert "[sequences, heads, queries, keys]" in packed(tmp_path, shape[1:]).report.gaps[0].reason


def test_a_mask_beside_the_causal_one_is_a_gap(tmp_path):
    assert "never reads" in packed(tmp_path, (3, 1, 3, 4), causal=True).report.gaps[0].reason


def test_dropout_zeroes_a_share_of_the_weights_and_scales_up_the_rest(tmp_path):
    """With the identity for values, the result is the weights."""
    newir.seed(0)
    model, query, value = packed(tmp_path, dropout=0.25), random(500, 4, 8), np.eye(6, dtype="f4")[:, None].repeat(2, 1)
    got, again = (model(query, KEY[:6], value, i32([0, 500]), i32([0, 6]))[0] for _ in range(2))
    assert_close(got, blend(query, KEY[:6], value, 0.3, False).reshape(got.shape) / 0.75 * (got != 0))
    assert abs((got == 0).mean() - 0.25) < 0.015
    assert abs(((got == 0) & (again == 0)).mean() - 0.25**2) < 0.015
