"""Recurrent layers, attention, the Transformer and beam search."""

from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

import newir as paddle
from newir import nn
from newir.nn import functional as F
from support import assert_close, check, random

X = random(2, 6, 4)
Q, K, V = (random(2, 5, 2, 4, seed=seed) for seed in range(3))
STACKS = [nn.SimpleRNN, nn.LSTM, nn.GRU]
T = paddle.to_tensor


def test_a_simple_rnn_follows_its_formula():
    rnn, state, outputs = nn.SimpleRNN(4, 3), np.zeros((2, 3), "float32"), []
    w_ih, w_hh, b_ih, b_hh = (p.numpy() for p in rnn.parameters())
    for step in range(6):
        outputs.append(state := np.tanh(X[:, step] @ w_ih.T + b_ih + state @ w_hh.T + b_hh))
    got, last = rnn(T(X))
    assert_close(got, np.stack(outputs, 1))
    assert_close(last, state[None])


def test_recurrent_state_dicts_hold_each_parameter_under_both_of_paddles_keys():
    state = nn.LSTM(4, 3, 2, "bidirect").state_dict()
    assert len(state) == 32
    assert state["weight_ih_l1_reverse"] is state["1.cell_bw.weight_ih"]
    assert state["weight_ih_l1"].shape == [12, 6]


@pytest.mark.parametrize("stack", STACKS)
def test_padding_changes_nothing(stack):
    rnn = stack(4, 3, 2, "bidirect")
    outputs, states = rnn(T(X), sequence_length=T([6, 2]))
    short_outputs, short_states = rnn(T(np.stack([X[1, :2]] * 2)))
    assert_close(outputs[1, :2], short_outputs[1])
    assert not outputs.numpy()[1, 2:].any()
    assert_close(np.asarray(states)[..., 1, :], np.asarray(short_states)[..., 1, :])


@pytest.mark.parametrize("stack", STACKS)
def test_a_sequence_can_be_run_in_pieces(stack):
    rnn, x = stack(4, 3, time_major=True), T(X.transpose(1, 0, 2), stop_gradient=False)
    whole, rest = rnn(x)[0][3:], rnn(x[3:], rnn(x[:3])[1])[0]
    assert_close(rest, whole)
    for got, want in zip(*(paddle.grad(y.sum(), [x, *rnn.parameters()]) for y in (rest, whole)), strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("stack", STACKS)
def test_gradients_of_padded_sequences_match_differences(stack):
    paddle.seed(0)
    rnn, x = stack(4, 3, direction="bidirect").to(dtype="float64"), T(X, "float64", stop_gradient=False)
    first = T(random(2, 2, 3), "float64", stop_gradient=False)

    def total():
        outputs, last = rnn(x, (first, first) if stack is nn.LSTM else first, T([6, 2]))
        return outputs.sum() + last[0].sum() + last[1].sum()

    tensors = [x, first, *rnn.parameters()]
    for tensor, gradient in zip(tensors, paddle.grad(total(), tensors), strict=True):
        before, step = total().item(), random(*tensor.shape, dtype="float64", seed=5)
        tensor.set_value(tensor.numpy() + step * 1e-8)
        assert (total().item() - before) / 1e-8 == pytest.approx(np.vdot(gradient.numpy(), step), abs=1e-4)


def test_an_lstm_in_a_static_program():
    rnn = nn.LSTM(4, 3)
    assert_close(check(lambda x: rnn(x)[0], X, unknown=[0])[0], rnn(T(X))[0])


@pytest.mark.parametrize(("stack", "time_major"), [(nn.LSTM, False), (nn.GRU, True)])
def test_one_program_runs_sequences_of_any_length(stack, time_major):
    rnn = stack(4, 3, direction="bidirect", time_major=time_major)
    specs = [paddle.static.InputSpec([None, None, 4]), paddle.static.InputSpec([None], "int64")]
    compiled = paddle.jit.to_static(lambda x, lengths: rnn(x, None, lengths), specs)
    for count in (6, 3, 1):
        x, results = T(X[:, :count].swapaxes(0, time_major), stop_gradient=False), []
        for outputs, last in (compiled(x, T([count, 1])), rnn(x, None, T([count, 1]))):
            results.append([outputs, *last, *paddle.grad(outputs.sum() + last[0].sum(), [x, *rnn.parameters()])])
        for got, want in zip(*results, strict=True):
            assert_close(got, want)


def test_a_cell_of_ones_own():
    class Sum(nn.RNNCellBase):
        state_shape = (4,)

        def forward(self, inputs, states, scale):
            return states, states + inputs * scale

    outputs, last = nn.RNN(Sum(), is_reverse=True)(T(X), scale=2)
    assert_close(outputs[:, 0], X[:, 1:].sum(1) * 2)
    assert_close(last, X.sum(1) * 2)


def attention(query, key, value, is_seen=True):
    scores = np.where(is_seen, np.einsum("bqhw,bkhw->bhqk", query, key) / 2, -np.inf)
    return np.einsum("bhqk,bkhw->bqhw", softmax(scores, -1), value)


ROWS, COLUMNS = np.indices((5, 5))
CAUSAL = ROWS >= COLUMNS


def test_scaled_dot_product_attention():
    want = attention(Q, K, V, CAUSAL)
    assert_close(F.scaled_dot_product_attention(T(Q), T(K), T(V), is_causal=True), want)
    assert_close(check(F.scaled_dot_product_attention, Q, K, V, CAUSAL, unknown=[0, 1])[0], want)
    assert_close(F.flash_attn_qkvpacked(T(np.stack([Q, K, V], 2)), causal=True)[0], want)


def test_queries_share_heads_of_keys():
    query = random(2, 5, 4, 4)
    assert_close(F.scaled_dot_product_attention(T(query), T(K), T(V)), attention(query, K.repeat(2, 2), V.repeat(2, 2)))
    with pytest.raises(paddle.ShapeError, match="heads"):
        F.scaled_dot_product_attention(T(query[:, :, :3]), T(K), T(V))


def test_windows_and_ranges_of_attention():
    want = attention(Q, K, V, (COLUMNS - ROWS >= -1) & (COLUMNS - ROWS <= 2))
    assert_close(F.flashmask_attention(T(Q), T(K), T(V), window_size=(1, 2)), want)
    ends = np.int32([2, 2, 5, 5, 5])
    got = F.flashmask_attention(T(Q), T(K), T(V), T(np.tile(ends[:, None], (2, 1, 1, 1))), causal=True)
    assert_close(got, attention(Q, K, V, CAUSAL & (ends > ROWS)))


def test_packed_sequences_attend_to_themselves():
    want, qkv = attention(Q, K, V, CAUSAL).reshape(10, 2, 4), np.stack([Q, K, V], 2).reshape(10, 3, 2, 4)
    padded, _ = F.flash_attn_varlen_qkvpacked(T(qkv), T([0, 3, 8]), T([0, 3, 8]), 5, 5, 0.5, causal=True)
    assert_close(padded, want * np.float32([1, 1, 1, 0, 0, 1, 1, 1, 1, 1])[:, None, None])
    blend, logs = F.flash_attention_v3_varlen(*T(qkv).unbind(1), T([0, 5, 10]), T([0, 5, 10]), 5, 5, causal=True)
    assert_close(blend, want)
    assert_close(logs[:, 5], (Q[1, 0] * K[1, 0]).sum(1) / 2)


def test_sparse_attention():
    offsets, columns = (T(np.tile(x, (2, 2, 1))) for x in (np.arange(6).cumsum(), COLUMNS[CAUSAL]))
    is_kept = np.float32([[1, 1, 0, 1, 1], [1, 0, 1, 1, 0]])
    got = F.sparse_attention(*(T(x.swapaxes(1, 2)) for x in (Q, K, V)), offsets, columns, T(is_kept))
    assert_close(got, attention(Q, K, V, CAUSAL & (is_kept[:, None, None] > 0)).swapaxes(1, 2))


def test_multi_head_attention():
    layer, x = nn.MultiHeadAttention(8, 2), T(Q.reshape(2, 5, 8))
    heads = (projection(x).numpy().reshape(Q.shape) for projection in (layer.q_proj, layer.k_proj, layer.v_proj))
    assert_close(layer(x, attn_mask=T(CAUSAL)), layer.out_proj(T(attention(*heads, CAUSAL).reshape(2, 5, 8))))


def test_decoding_with_caches_equals_one_masked_pass():
    model, source, target = nn.Transformer(4, 2, 1, 2, 8).eval(), T(X), T(random(2, 3, 4))
    want, memory = model(source, target, tgt_mask=model.generate_square_subsequent_mask(3)), model.encoder(source)
    cache = model.decoder.gen_cache(memory)
    for step in range(3):
        got, cache = model.decoder(target[:, step : step + 1], memory, cache=cache)
        assert_close(got, want[:, step : step + 1])


def test_an_encoder_has_weights_for_each_layer_and_runs_at_unknown_sizes():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, activation="gelu"), 2).eval()
    assert not np.array_equal(*(layer.linear1.weight for layer in encoder.layers))
    assert_close(check(encoder, X, unknown=[0, 1])[0], encoder(T(X)))


def test_a_wide_beam_finds_the_likeliest_sequence():
    table = log_softmax(random(4, 4) - np.float32([0, 0, 0, 99]), 1)  # the end token, 3, is never worth it
    decoder = nn.BeamSearchDecoder(lambda logs, state: (logs, state), 0, 3, 9, lambda ids: F.embedding(ids, T(table)))
    ids, states, lengths = nn.dynamic_decode(decoder, T(X[:, 0]), max_step_num=2, return_length=True)
    scores = {path: table[(0, *path[:-1]), path].sum() for path in product(range(3), repeat=3)}
    assert tuple(ids[0, :, 0].tolist()) == max(scores, key=scores.get)
    assert_close(states.log_probs[1], np.float32(sorted(scores.values(), reverse=True)[:9]))
    assert (lengths.numpy() == 3).all()
