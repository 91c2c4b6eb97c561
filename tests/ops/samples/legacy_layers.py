import numpy as np
from scipy.special import expit, log_softmax

from op_samples import sample
from support import random

X, IMAGE, LENGTHS = random(3, 4), random(2, 3, 4, 5), np.array([3, 1])
SCALES = np.float32([7, 14])


def recurrence(mode, gates, width=3, lengths=None, is_reverse=(False, True)):
    def each(*shape):
        return [random(*shape, seed=len(shape) + sum(shape) + n) for n in range(len(is_reverse))]

    states = [random(len(is_reverse), 2, size, seed=n) for n, size in enumerate((width, 3)[: 1 + (mode == "LSTM")])]
    projection = each(3, width) if width != 3 else []
    return each(4, 2, 3 * gates), states, each(3 * gates, width), each(3 * gates), projection, lengths, mode, is_reverse


def backward_lstm(projected, states, weight, bias, *_):
    (hidden, cell), outputs = (state[0] for state in states), []
    for given in projected[0][::-1]:
        admit, keep, candidate, show = np.split(given + hidden @ weight[0].T + bias[0], 4, 1)
        cell = expit(keep) * cell + expit(admit) * np.tanh(candidate)
        outputs.insert(0, hidden := expit(show) * np.tanh(cell))
    return [np.stack(outputs), hidden[None], cell[None]]


BACKWARD = recurrence("LSTM", 4, is_reverse=(True,))
SAMPLES = {
    "abs_max": [sample(X, 1, want=np.abs(X).max(0), constant=[0])],
    "bounded_log_softmax": [
        sample(X, 0, want=log_softmax(X, 0)),
        sample(np.float32([0, 200]), want=np.float32([-64, 0]), constant=[0]),
    ],
    "fake_dequantize": [sample(np.float32([[1, -3]]), SCALES, 7, 1, want=np.float32([[1, -6]]), constant=[1])],
    "fake_quantize": [
        sample(np.float32([2.5, -99]), SCALES, 4, 0, False, want=np.float32([3, -7]), constant=[0, 1]),
        sample(np.float32([2.5, -99]), SCALES, 4, 0, True, want=np.float32([2, -8]), constant=[0, 1]),
    ],
    "global_max_pool": [sample(IMAGE, "NCHW", want=IMAGE.max((2, 3), keepdims=True))],
    "moments": [sample(IMAGE, 2, want=[IMAGE.mean((2, 3)), IMAGE.var((2, 3))])],
    "recurrence": [
        sample(*BACKWARD, want=backward_lstm(*BACKWARD)),
        sample(*recurrence("LSTM", 4, 2, LENGTHS)),
        sample(*recurrence("GRU", 3)),
        sample(*recurrence("RNN_TANH", 1)),
        sample(*recurrence("RNN_RELU", 1)),
    ],
}
