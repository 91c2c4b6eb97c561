"""Samples for convolutions, pooling, resizing and the other ops on images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from op_samples import sample
from support import random

LINE, IMAGE, VOLUME = random(2, 3, 7), random(2, 4, 6, 4), random(1, 2, 4, 3, 5)
BOX, TAPS, BIAS = random(1, 2, 2, 2, 3), random(3, 1, 3), random(3)
SQUARES = IMAGE.reshape(2, 4, 3, 2, 2, 2).swapaxes(3, 4).reshape(2, 4, 3, 2, 4)
SQUARE_NUMBERS = np.arange(24).reshape(3, 2, 2, 2).swapaxes(1, 2).reshape(3, 2, 4)
PATCHES = sliding_window_view(IMAGE, (2, 3), (2, 3)).transpose(0, 1, 4, 5, 2, 3).reshape(2, 24, 10)
GRID = random(2, 3, 2, 2) * 0.7
WHOLE = [(0, 0), (0, 0)]


def over_spans(function, spans):
    return np.stack([function(LINE[..., start:end], -1) for start, end in spans], -1)


def maxima(spans):
    return [over_spans(np.max, spans), np.int32(over_spans(np.argmax, spans) + [start for start, _ in spans])]


def spread_taps():
    """Each channel, with a zero between its elements, convolved with its own taps."""
    stuffed = np.zeros((2, 3, 13), "float32")
    stuffed[..., ::2] = LINE
    return np.float32([[np.convolve(row, taps[0]) for row, taps in zip(rows, TAPS, strict=True)] for rows in stuffed])


def sampled(mode):
    places = (GRID[..., ::-1] + 1) / 2 * [5, 3]
    return np.float32(
        [
            [ndimage.map_coordinates(plane, np.moveaxis(places[n], -1, 0), order=1, mode=mode) for plane in IMAGE[n]]
            for n in (0, 1)
        ]
    )


def doubled_cubically(x):
    """Keys' weights for a place midway between two pixels."""
    midway = sliding_window_view(np.pad(x, [*WHOLE, (1, 1)], "edge"), 4, 2) @ np.float32([-3, 19, 19, -3]) / 32
    return np.insert(x, range(1, x.shape[2]), midway, 2)


def shifted_frames():
    result = IMAGE.copy()
    result[0, 0], result[1, 0], result[0, 1], result[1, 1] = 0, IMAGE[0, 0], IMAGE[1, 1], 0
    return result


THETA = random(1, 2, 3)
CORNERS = np.float32([[[x, y, 1] for x in (-1, 0, 1)] for y in (-1, 1)])
UNSHUFFLED = SQUARES.transpose(0, 1, 4, 2, 3).reshape(2, 16, 3, 2)
COVERS = np.outer(np.float32([1, 2, 2, 2, 2, 1]), np.float32([1, 2, 2, 1]))

SAMPLES = {
    "convolution": [
        sample(
            *(VOLUME, BOX, BIAS[:1], [2, 1, 1], [0, 0, 0], "VALID", [1, 1, 1], 1, "NCDHW"),
            want=signal.correlate(VOLUME, BOX, "valid", "direct")[:, :, ::2] + BIAS[0],
        )
    ],
    "convolution_transpose": [
        sample(
            LINE,
            TAPS,
            BIAS,
            [2],
            [1, 2],
            [],
            [],
            "EXPLICIT",
            3,
            [1],
            "NCL",
            want=spread_taps()[..., 1:-2] + BIAS[:, None],
        )
    ],
    "max_pool": [
        sample(
            VOLUME,
            [2, 3, 5],
            [2, 1, 1],
            [0] * 3,
            "VALID",
            False,
            "NCDHW",
            want=VOLUME.reshape(1, 2, 2, 1, 1, -1).max(-1),
        )
    ],
    "avg_pool": [
        sample(LINE, [3], [3], [1], "EXPLICIT", True, True, "NCL", want=over_spans(np.mean, [(0, 2), (2, 5), (5, 7)]))
    ],
    "lp_pool": [
        sample(IMAGE, 2.0, [2, 2], [2, 2], [0, 0], "SAME", False, "NCHW", want=np.linalg.norm(SQUARES, axis=-1))
    ],
    "adaptive_avg_pool": [sample(LINE, [3], "NCL", want=over_spans(np.mean, [(0, 3), (2, 5), (4, 7)]))],
    "max_pool_with_index": [
        sample(
            *(IMAGE, [2, 2], [2, 2], [0, 0], "EXPLICIT", False),
            want=[SQUARES.max(-1), np.int32(SQUARE_NUMBERS[[[0], [1], [2]], [0, 1], SQUARES.argmax(-1)])],
        )
    ],
    "adaptive_max_pool_with_index": [sample(LINE, [2], want=maxima([(0, 4), (3, 7)]))],
    "fractional_max_pool": [sample(LINE, 0.3, [5], want=maxima([(0, 1), (1, 3), (3, 4), (4, 6), (6, 7)]))],
    "max_unpool": [sample(np.float32([[[5, 7]]]), np.int32([[[2, 0]]]), [4], want=np.float32([[[7, 0, 5, 0]]]))],
    "pad": [
        sample(
            LINE,
            [0, 0, 1, 0, -2, 3],
            np.float32(2),
            want=np.pad(LINE[..., 2:], [(0, 0), (1, 0), (0, 3)], constant_values=2),
        ),
        sample(LINE, [0, 0, 0, 0, 2, 6], None, "reflect", want=np.pad(LINE, [*WHOLE, (2, 6)], "reflect")),
        sample(LINE, [0, 0, 0, 0, 9, 2], None, "circular", want=np.pad(LINE, [*WHOLE, (9, 2)], "wrap")),
    ],
    "bicubic_interp": [sample(LINE, [13], [], True, "NCL", want=doubled_cubically(LINE))],
    "interp_by_scales": [
        sample(LINE, np.int32([2]), [3], "nearest", False, "NCL", want=LINE[..., [0, 0, 1]]),
    ],
    "antialiased_interp": [
        sample(
            LINE[..., :4], [2], [], False, "NCL", want=LINE[..., :4] @ np.float32([[3, 0], [3, 1], [1, 3], [0, 3]]) / 7
        )
    ],
    "affine_grid": [sample(THETA, [1, 1, 2, 3], want=(CORNERS @ THETA[0].T)[None])],
    "grid_sample": [
        sample(IMAGE, GRID, want=sampled("grid-constant")),
        sample(IMAGE, GRID, "bilinear", "reflection", want=sampled("mirror")),
    ],
    "pixel_shuffle": [sample(UNSHUFFLED, 2, want=IMAGE)],
    "pixel_unshuffle": [sample(IMAGE, 2, want=UNSHUFFLED)],
    "channel_shuffle": [sample(IMAGE, 2, want=IMAGE[:, [0, 2, 1, 3]])],
    "temporal_shift": [sample(IMAGE, 2, want=shifted_frames())],
    "unfold": [sample(IMAGE, [2, 3], [1, 1], [0] * 4, [1, 1], want=PATCHES)],
    "fold": [sample(PATCHES, [6, 4], [2, 3], [1, 1], [0] * 4, [1, 1], want=IMAGE * COVERS)],
}
