"""Attention as one kernel: what it recognises, and the edges of its tiles and chunks."""

import numpy as np
import pytest

import newir
from newir.nn import functional as F
from support import TARGETS, check, groups, lowered, random


def is_fused(function, *arrays, **options):
    kernels = groups(lowered(function, *arrays, **options))
    return any("attention" in kernel for kernel in kernels) and not any("exp" in kernel for kernel in kernels)


def plain(q, k, v, bias):
    return F.softmax(newir.matmul(q, k, transpose_y=True) / 3 + bias) @ v


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("depth", "size"), [(1, 3), (15, 17), (64, 64)])
def test_at_every_length(target, depth, size):
    for queries, keys in [(0, 2), (2, 0), (2, 3), (9, 7), (17, 130), (65, 300)]:
        arrays = random(2, queries, depth), random(1, keys, depth), random(2, keys, size), random(2, 1, keys)
        check(lambda *operands: plain(*operands) + 1, *arrays, target=target)


def test_one_kernel_serves_unknown_lengths():
    def function(q, k):
        return F.softmax(newir.matmul(q, k, transpose_y=True)) @ k

    assert is_fused(function, random(2, 9, 20), random(2, 7, 20), unknown=[0, 1])
    for queries, keys in [(2, 3), (16, 0), (33, 257), (100, 128)]:
        check(function, random(2, queries, 20), random(2, keys, 20), unknown=[0, 1])


@pytest.mark.parametrize("causal", [False, True])
def test_hidden_keys_play_no_part_and_a_blind_query_gets_zeros(causal):
    q, k, v = (random(2, 150, 3, 8, seed=seed) for seed in range(3))
    mask = random(2, 1, 150, 150) > -0.5
    mask[:, :, 5], mask[:, :, 140, :135], mask[..., 7], k[:, 7] = False, False, False, np.nan

    def function(q, k, v, mask):
        return F.scaled_dot_product_attention(q, k, v, mask, is_causal=causal)

    assert is_fused(function, q, k, v, mask)
    (result,) = check(function, q, k, v, mask)
    assert np.isfinite(result).all() and not result[:, 5].any()


def test_a_plain_softmax_keeps_its_nans_and_its_large_scores():
    q, k, v, bias = random(20, 8), random(300, 8), random(300, 8), random(20, 300)
    bias[0], bias[1, :250], bias[2, 290], bias[3, 9], bias[4, 200] = -np.inf, -np.inf, 1e30, np.nan, np.inf
    assert is_fused(plain, q, k, v, bias)
    (result,) = check(plain, q, k, v, bias)
    assert np.isnan(result).any(1).nonzero()[0].tolist() == [0, 3, 4]


def test_the_layer_is_fused_unless_its_weights_are_wanted():
    for need_weights in (False, True):
        layer, x = newir.nn.MultiHeadAttention(32, 2, need_weights=need_weights), random(2, 19, 32)
        assert is_fused(layer, x, unknown=[0, 1]) != need_weights
        check(layer, x, unknown=[0, 1])
