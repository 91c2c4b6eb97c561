"""Fourier transforms, frames, messages on graphs, and the tables of recommendation models."""

import numpy as np
import pytest

from legacy_programs import run_op
from support import assert_close, random

X = random(3, 6, dtype="float64")
Z = X + 1j * X[::-1]
FRAMES = np.stack([X[:, :4], X[:, 2:]], -1)
EDGES = {"Src_index": np.int64([0, 1, 2]), "Dst_index": np.int64([1, 1, 0])}


def transform(axes, normalization, forward, **more):
    return {"axes": axes, "normalization": normalization, "forward": forward, **more}


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "want"),
    [
        ("fft_c2c", {"X": Z}, transform([0], "backward", False), np.fft.ifft(Z, axis=0)),
        ("fft_r2c", {"X": X}, transform([0, 1], "ortho", True, onesided=True), np.fft.rfft2(X, norm="ortho")),
        ("fft_c2r", {"X": Z}, transform([0, 1], "backward", False, last_dim_size=11), np.fft.irfft2(Z, (3, 11))),
        ("fft_c2r", {"X": Z}, transform([1], "backward", True), np.fft.hfft(Z)),
        ("frame", {"X": X}, {"frame_length": 4, "hop_length": 2}, FRAMES),
        ("frame", {"X": X.T}, {"frame_length": 4, "hop_length": 2, "axis": 0}, FRAMES.T),
        ("overlap_add", {"X": FRAMES}, {"hop_length": 2}, X * [1, 1, 2, 2, 1, 1]),
        (
            "stft",
            {"X": X, "Window": X[0, :4]},
            {"n_fft": 4, "hop_length": 2, "normalized": True, "onesided": True},
            np.fft.rfft(FRAMES * X[0, :4, None], axis=1) / 2,
        ),
        ("graph_send_recv", {"X": X, **EDGES}, {"pool_type": "MEAN"}, [X[2], X[:2].mean(0), 0 * X[0]]),
        (
            "graph_send_ue_recv",
            {"X": X, "Y": X[:, 0], **EDGES, "Out_size": np.int32([2])},
            {"message_op": "MUL", "reduce_op": "MAX"},
            [X[2] * X[2, 0], (X * X[:, :1])[:2].max(0)],
        ),
    ],
)
def test_an_op(type, inputs, attrs, want):
    assert_close(run_op(type, inputs, **attrs), want)


def test_the_children_of_a_tree():
    tree = np.int32([[0, 0, 0, 1, 0], [0, 0, 0, 2, 3], [0, 1, 1, 4, 0], [8, 1, 1, 0, 0], [9, 2, 2, 0, 0]])
    children, leaves = run_op(
        "tdm_child", {"X": np.int32([0, 1, 2, 3]), "TreeInfo": tree}, "Child LeafMask", child_nums=2
    )
    assert children.tolist() == [[0, 0], [2, 3], [4, 0], [0, 0]]
    assert leaves.tolist() == [[0, 0], [0, 1], [1, 0], [0, 0]]


def test_a_quantized_table():
    table = np.hstack([np.float32([[0, 1], [-2, 2]]), np.uint8([[1, 2, 3, 4], [0, 128, 192, 64]]).view("float32")])
    rows = run_op("lookup_table_dequant", {"W": table, "Ids": np.int64([[1], [0]])}, padding_idx=0)
    assert rows.tolist() == [[-2, 0, 1, -1], [0, 0, 0, 0]]
