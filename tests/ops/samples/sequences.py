"""Packed sequences. The answers are worked out one sequence at a time."""

from itertools import product

import numpy as np
from scipy import special

from op_samples import same, sample
from support import random

OFFSETS, ROWS, TOKENS = np.int64([0, 3, 3, 4, 6]), random(6, 2), np.int64([[1], [1], [0], [2], [2], [2]])
LENGTHS = np.diff(OFFSETS)


def each(x, offsets=OFFSETS):
    return np.split(x, offsets[1:-1])


def packed(sequences):
    return [np.concatenate(sequences), np.cumsum([0, *map(len, sequences)])]


def pooled(function):
    return np.float32([function(x) if len(x) else [7, 7] for x in each(ROWS)])


def windows(start, length):
    padded = [np.pad(x, [(length, length), (0, 0)]) for x in each(ROWS)]
    return np.array([x[row + start :][:length] for x in padded for row in range(length, len(x) - length)])


def gru_step(given, state, weight):
    gates = special.expit(given[..., :4] + state @ weight.ravel()[:8].reshape(2, 4))
    update, reset = np.split(gates, 2, -1)
    candidate = np.tanh(given[..., 4:] + (reset * state) @ weight.ravel()[8:].reshape(2, 2))
    return [np.concatenate([gates, candidate], -1), reset * state, state + update * (candidate - state)]


def gru(gates, offsets, weight, initial):
    states = []
    for rows, state in zip(each(gates), initial, strict=True):
        for given in rows:
            states.append(state := gru_step(given, state, weight)[2])
    return np.array(states)


def reversed_lstm(gates, offsets, weight, peepholes, h0, c0, is_reverse):
    states = []
    for rows, hidden, cell in zip(each(gates)[::-1], h0[::-1], c0[::-1], strict=True):
        for given in rows[::-1]:
            candidate, admit, keep, show = np.split(given + hidden @ weight, 4)
            admit, keep = special.expit([admit, keep] + peepholes[:2] * cell)
            cell = np.tanh(candidate) * admit + cell * keep
            hidden = special.expit(show + peepholes[2] * cell) * np.tanh(cell)
            states.insert(0, (hidden, cell))
    return list(np.swapaxes(states, 0, 1))


MOVES = random(4, 2, seed=1)


def score(rows, path):
    if not len(rows):
        return 0
    return MOVES[0, path[0]] + MOVES[1, path[-1]] + MOVES[2:][path[:-1], path[1:]].sum() + np.diag(rows[:, path]).sum()


SCORES = [{path: score(rows, list(path)) for path in product((0, 1), repeat=len(rows))} for rows in each(ROWS)]
BEST = np.int64([tag for scores in SCORES for tag in max(scores, key=scores.get)])[:, None]
BEST_SCORES = np.float32([max(scores.values()) for scores in SCORES])
TOTALS = np.float32([special.logsumexp(list(scores.values())) for scores in SCORES])
PLACES, STATES, IMAGES = np.float32([0, 1, 2, 0, 0, 1])[:, None], random(4, 2, seed=2), random(2, 1, 2, 3)
FILTER, PADDED = random(4, 3), random(4, 3, 2)
RANKS, BY_TIME = np.int64([[0, 3], [3, 2], [2, 1], [1, 0]]), ROWS[[0, 4, 3, 1, 5, 2]]
LEVELS, PACKED_LEVELS = [np.int64([0, 2]), np.int64([0, 1, 4])], np.int64([[0, 2, -1], [0, 1, 4]])

SAMPLES = {
    "add_position_encoding": [
        sample(ROWS, OFFSETS, 2.0, 1.0, want=2 * ROWS + np.hstack([np.sin(PLACES / 1e4), np.cos(PLACES / 1e4)]))
    ],
    "beam_search": [
        # The second source keeps a hypothesis that has ended beside a new one, and the third is done.
        sample(
            *(np.int64([1, 2, 0, 3, 0]), np.float32([0, 0, 9, 0, 5]), None, np.arange(10, dtype="f").reshape(5, 2) % 7),
            *(np.int64([0, 2, 4, 5]), 2, 0),
            want=[
                np.int64([[1], [0], [0], [0]]),
                np.float32([[3], [2], [9], [6]]),
                np.int32([1, 1, 2, 3]),
                np.int64([0, 0, 2, 3, 4, 4]),
            ],
            constant=[1, 3],
        )
    ],
    "beam_search_decode": [
        # One source starts with 7, which has the children 8 and 9.
        sample(
            *(np.int64([7, 8, 9]), np.float32([0, 1, 2]), np.int64([0, 1, 0, 1, 0, 1, 0, 2])),
            *(np.int64([[0, 2, 2], [4, 2, 2]]), 0),
            want=[np.int64([7, 9, 7, 8]), np.float32([0, 2, 0, 1]), np.int64([2]), np.int64([2, 2])],
            constant=[1],
        )
    ],
    "checked_offsets": [sample(OFFSETS, 6, want=OFFSETS)],
    "chunk_eval": [
        sample(
            *(np.int64([0, 1, 4, 2, 2, 3]), np.int64([0, 1, 1, 2, 4, 4]), OFFSETS, 2),
            want=[*np.float32([[1 / 3], [1 / 2], [0.4]]), *np.int64([[3], [2], [1]])],
        )
    ],
    "crf_decoding": [sample(ROWS, OFFSETS, MOVES, want=[BEST, BEST_SCORES], constant=[0, 2])],
    "crf_log_partition": [sample(ROWS, OFFSETS, MOVES, want=TOTALS)],
    "ctc_align": [sample(TOKENS, OFFSETS, want=[np.int64([[1], [2], [2]]), np.int64([0, 1, 1, 2, 3])])],
    "edit_distance": [
        sample(
            *(np.int64(list(b"kittenab")), np.int64([0, 6, 8]), np.int64(list(b"sitting")), np.int64([0, 7, 7])),
            want=np.float32([[3], [2]]),
        )
    ],
    "even_offsets": [sample(2, 3, want=np.int64([0, 3, 6]))],
    "gru": [same(gru, random(6, 6), OFFSETS, random(2, 6), STATES)],
    "gru_unit": [same(gru_step, random(4, 6), STATES, random(2, 6))],
    "im2sequence": [
        sample(
            *(IMAGES, None, [2, 2], [1, 1], [0] * 4),
            want=packed([[x[0, :, :2].ravel(), x[0, :, 1:].ravel()] for x in IMAGES]),
        )
    ],
    "joined_lengths": [
        sample(
            np.int64([[0, 2, -1, 0, 1], [0, 1, 4, 0, 0]]),
            np.int64([3, 2]),
            want=[np.int64([2, 1]), np.int64([1, 3, 0])],
        )
    ],
    "lengths_to_offsets": [sample(LENGTHS, want=OFFSETS)],
    "linear_chain_crf": [sample(ROWS, OFFSETS, MOVES, BEST, want=(TOTALS - BEST_SCORES)[:, None])],
    "lod_rank_table": [sample(OFFSETS, want=RANKS)],
    "lstm": [same(reversed_lstm, random(6, 8), OFFSETS, random(2, 8), random(3, 2), STATES, random(4, 2), True)],
    "offsets_to_lengths": [sample(OFFSETS, want=LENGTHS)],
    "pack_lod": [sample(LEVELS, want=PACKED_LEVELS)],
    "row_conv": [sample(ROWS, OFFSETS, STATES[:2], want=(windows(0, 2) * STATES[:2]).sum(1))],
    "sequence_argmax": [sample(TOKENS, OFFSETS, want=np.int32([[0], [-1], [3], [4]]))],
    "sequence_concat": [
        sample(
            [ROWS, STATES],
            [OFFSETS, np.arange(5)],
            want=packed([np.vstack(pair) for pair in zip(each(ROWS), STATES, strict=True)]),
        )
    ],
    "sequence_conv": [sample(ROWS, OFFSETS, None, FILTER, 2, -1, want=windows(-1, 2).reshape(6, 4) @ FILTER)],
    "sequence_erase": [sample(TOKENS, OFFSETS, [2, 0], want=[TOKENS[:2], np.int64([0, 2, 2, 2, 2])])],
    "sequence_expand": [
        sample(ROWS, OFFSETS, np.int64([0, 1, 2, 1]), want=[ROWS[[3, 3, 4, 5]], np.int64([0, 1, 1, 2])])
    ],
    "sequence_expand_as": [sample(STATES, OFFSETS, 6, want=STATES.repeat(LENGTHS, 0))],
    "sequence_gather": [sample(ROWS, OFFSETS, np.int64([3, 1, 2]), want=[ROWS[[4, 5, 3]], np.int64([2, 0, 1])])],
    "sequence_pad": [
        sample(ROWS, OFFSETS, np.float32(0), want=np.array([np.pad(x, [(0, 3 - len(x)), (0, 0)]) for x in each(ROWS)]))
    ],
    "sequence_pool": [
        sample(ROWS, OFFSETS, "SQRT", 7.0, want=pooled(lambda x: x.sum(0) / len(x) ** 0.5)),
        sample(ROWS, OFFSETS, "SUM", want=np.float32([x.sum(0) for x in each(ROWS)])),
        sample(ROWS, OFFSETS, "MAX", 7.0, want=pooled(lambda x: x.max(0))),
        sample(ROWS, OFFSETS, "LAST", 7.0, want=pooled(lambda x: x[-1])),
    ],
    "sequence_reshape": [sample(ROWS, OFFSETS, 1, want=[ROWS.reshape(12, 1), OFFSETS * 2])],
    "sequence_reverse": [sample(ROWS, OFFSETS, want=ROWS[[2, 1, 0, 3, 5, 4]])],
    "sequence_scatter": [
        sample(
            *(STATES, TOKENS % 2, OFFSETS, PLACES + 1),
            want=STATES + np.float32([[3, 3], [0, 0], [1, 0], [3, 0]]),
        )
    ],
    "sequence_slice": [
        sample(
            ROWS,
            OFFSETS,
            np.int64([1, 0, 0, 1]),
            np.int64([2, 0, 0, 1]),
            want=[ROWS[[1, 2, 5]], np.int64([0, 2, 2, 2, 3])],
        )
    ],
    "sequence_softmax": [
        sample(ROWS, OFFSETS, want=np.concatenate([special.softmax(x, 0) for x in each(ROWS) if len(x)]))
    ],
    "sequence_unpad": [sample(PADDED, LENGTHS, want=packed([x[:n] for x, n in zip(PADDED, LENGTHS, strict=True)]))],
    "sequence_windows": [
        sample(
            TOKENS[:, 0],
            OFFSETS,
            np.int64([8, 9]),
            -1,
            3,
            want=np.int64([[8, 1, 1], [1, 1, 0], [1, 0, 9], [8, 2, 9], [8, 2, 2], [2, 2, 9]]),
        )
    ],
    "sequences_to_steps": [sample(ROWS, RANKS, want=[BY_TIME.ravel(), np.int64([[0, 3, 2], [6, 2, 2], [10, 1, 2]])])],
    "split_sequences": [
        sample(
            ROWS,
            [np.int64([0, 1, 3, 4]), OFFSETS],
            np.int64([2, 1]),
            want=[
                ROWS.ravel(),
                np.int64([[0, 4, 2], [8, 2, 2]]),
                np.int64([[[0, 1, 3, -1], [0, 3, 3, 4]], [[0, 1, -1, -1], [0, 2, -1, -1]]]),
                np.int64([[0, 2, 4], [8, 2, 4]]),
            ],
        )
    ],
    "steps_to_sequences": [sample(BY_TIME, RANKS, want=[ROWS, OFFSETS])],
    "unpack_lod": [sample(PACKED_LEVELS, want=LEVELS)],
    "with_lod": [sample(ROWS, [OFFSETS], want=ROWS)],
}
