"""Linear maps, distances, embeddings and other encodings of ids."""

from typing import Any

import numpy as np

from newir._public import Operand, listed, public
from newir.autograd import no_grad
from newir.nn.initializer.random import draws
from newir.ops import dense
from newir.ops import embedding as tables
from newir.tensor.conversion import to_tensor
from newir_core.dispatch.state import update
from newir_core.ir import Dim
from newir_core.ir.shapes import assume_at_least
from newir_core.utils.errors import ArgumentError, OutOfRangeError, ShapeError, UnsupportedError, enforce

__all__ = [
    "bilinear",
    "class_center_sample",
    "cosine_similarity",
    "embedding",
    "gather_tree",
    "label_smooth",
    "linear",
    "one_hot",
    "pairwise_distance",
    "sequence_mask",
]

cosine_similarity = public(dense.cosine_similarity)
gather_tree = public(tables.gather_tree)
label_smooth = public(tables.label_smooth)
linear = public(dense.linear)
pairwise_distance = public(dense.pairwise_distance, aliases={"x1": "x", "x2": "y"})


@public
def bilinear(x1: Operand, x2: Operand, weight: Operand, bias: Operand | None = None) -> Any:
    """x1 @ weight[k] @ x2 + bias[k] for each row and each k."""
    return dense.bilinear(x1, x2, weight, bias)


def padding_row(padding_idx: int, rows: Dim) -> Dim:
    fits = assume_at_least(rows, padding_idx + 1 if padding_idx >= 0 else -padding_idx)
    enforce(fits, ArgumentError, "padding_idx must name one of {} rows, but is {}", rows, padding_idx)
    return padding_idx if padding_idx >= 0 else rows + padding_idx


@public
def embedding(
    x: Operand,
    weight: Operand,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
) -> Any:
    """The rows of `weight` that x names, with zeros for `padding_idx`. A `sparse` gradient is held as a dense one.

    With `max_norm`, those rows of the weight itself are first scaled down to at most that norm.
    """
    if max_norm:
        with no_grad():
            update(weight, tables.embedding_renorm(x, weight, max_norm, norm_type))
    row = -1 if padding_idx is None else padding_row(padding_idx, weight.dims[0])
    return tables.embedding(x, weight, row, scale_grad_by_freq)


@public
def one_hot(x: Operand, num_classes: int | Operand = -1) -> Any:
    """A new last axis of float32, with 1 at each id and 0 elsewhere. With -1 classes, the largest id is the last."""
    return tables.one_hot(x, *listed(num_classes))


@public
def sequence_mask(x: Operand, maxlen: Dim | Operand | None = None, dtype: object = "int64") -> Any:
    """A new last axis that starts with as many ones as each length says. By default it is as long as the longest."""
    return tables.sequence_mask(x, *listed(-1 if maxlen is None else maxlen), dtype)


def check_no_group(group: object) -> None:
    enforce(group is None or group is False, UnsupportedError, "the classes cannot be split over a group of processes")


@public
def class_center_sample(label: Operand, num_classes: int, num_samples: int, group: object = None) -> tuple[Any, Any]:
    """The labels as positions in a list of classes, and that list: the labels' own, filled up with random others."""
    check_no_group(group)
    enforce(label.ndim == 1, ShapeError, "the labels must be a vector, not {}", label.type)
    enforce(0 < num_samples <= num_classes, ArgumentError, "it cannot draw {} of {} classes", num_samples, num_classes)
    present, places = np.unique(np.asarray(label), return_inverse=True)
    enforce(((present >= 0) & (present < num_classes)).all(), OutOfRangeError, "a label is not in [0, {})", num_classes)
    absent = np.setdiff1d(np.arange(num_classes), present)
    others = draws().choice(absent, max(num_samples - len(present), 0), replace=False)
    return to_tensor(places, label.dtype), to_tensor(np.concatenate([present, others]), label.dtype)
