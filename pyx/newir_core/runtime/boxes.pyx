# cython: boundscheck=False, wraparound=False, cdivision=True
"""Non-maximum suppression: a loop that is sequential by nature, and too slow in NumPy."""

from libc.stdint cimport int64_t

import numpy as np


cdef inline float area(const float* box, float extra) noexcept nogil:
    if box[2] < box[0] or box[3] < box[1]:
        return 0
    return (box[2] - box[0] + extra) * (box[3] - box[1] + extra)


cdef inline float overlap(const float* a, const float* b, float extra) noexcept nogil:
    if b[0] > a[2] or b[2] < a[0] or b[1] > a[3] or b[3] < a[1]:
        return 0
    cdef float shared = (min(a[2], b[2]) - max(a[0], b[0]) + extra) * (min(a[3], b[3]) - max(a[1], b[1]) + extra)
    return shared / (area(a, extra) + area(b, extra) - shared)


def suppress(
    const float[:, ::1] boxes,
    const int64_t[::1] labels,
    Py_ssize_t label_count,
    float threshold,
    float decay,
    float extra,
    Py_ssize_t most_tried,
    Py_ssize_t most_kept,
):
    """The positions of the boxes that survive. They come best first, and only boxes of one label compete.

    At most `most_tried` boxes of each label are considered, and the search ends at `most_kept` survivors.
    `extra` is added to widths and heights. Each survivor multiplies its label's threshold by `decay`, down to 0.5.
    """
    cdef Py_ssize_t count = len(labels), kept_count = 0, box, rival
    in_range = not count or 0 <= np.min(labels) <= np.max(labels) < label_count
    if boxes.shape[0] != count or boxes.shape[1] != 4 or not in_range:
        raise ValueError("there must be one box of four coordinates for each label, and the labels must be in range")
    cdef int64_t[::1] kept = np.empty(count, np.int64), earlier = np.empty(count, np.int64)
    cdef int64_t[::1] latest = np.full(label_count, -1, np.int64), tried = np.zeros(label_count, np.int64)
    cdef float[::1] thresholds = np.full(label_count, threshold, np.float32)
    cdef int64_t label
    with nogil:
        for box in range(count):
            label = labels[box]
            tried[label] += 1
            if kept_count == most_kept:
                break
            if tried[label] > most_tried:
                continue
            rival = latest[label]
            while rival >= 0 and overlap(&boxes[box, 0], &boxes[rival, 0], extra) <= thresholds[label]:
                rival = earlier[rival]
            if rival < 0:
                earlier[box], latest[label], kept[kept_count] = latest[label], box, box
                kept_count += 1
                if decay < 1 and thresholds[label] > 0.5:
                    thresholds[label] *= decay
    return np.asarray(kept)[:kept_count]
