"""Measures of a model's quality, gathered over batches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from newir._checks import choice, count
from newir._public import Operand
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


class Metric(ABC):
    """`compute` gets a batch's outputs and labels as tensors, and `update` gets what it returns as arrays."""

    def compute(self, *args: Any) -> Any:
        """The work to do on tensors, before `update`."""
        return args

    @abstractmethod
    def update(self, *args: Any) -> Any:
        """Take in a batch."""

    @abstractmethod
    def accumulate(self) -> Any:
        """The measure of all batches since `reset`, or a list of measures."""

    @abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    @abstractmethod
    def name(self) -> Any:
        """The name of the measure, or a list of names."""


def _hits(scores: Operand, label: Operand, k: int) -> Operand:
    """For each of the k best classes, 1 if it is the right one."""
    if label.ndim < scores.ndim:
        label = label.unsqueeze(-1)
    elif label.dims[-1] != 1:
        label = label.argmax(-1, keepdim=True)
    return (scores.topk(k)[1] == label.astype("int64")).astype("float32")


def accuracy(input: Operand, label: Operand, k: int = 1, *, name: str | None = None) -> Operand:
    """The share of rows whose label is among their k highest scores."""
    return _hits(input, label, k).sum(-1).mean()


class Accuracy(Metric):
    """The share of samples whose label is among their k highest scores, for each k in `topk`."""

    _right: Any
    _count: int

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk, self._name = topk, name or "acc"
        self.reset()

    def compute(self, *args: Any) -> Operand:
        """From the scores and the labels, which may be one-hot."""
        return _hits(args[0], args[1], max(self.topk))

    def update(self, *args: Any) -> Any:
        """Take in what `compute` gave, and return the batch's own accuracy."""
        hits = np.asarray(args[0]).reshape(-1, max(self.topk))
        right = np.array([hits[:, :k].sum(dtype="float64") for k in self.topk])
        self._right, self._count = self._right + right, self._count + len(hits)
        return (right / max(len(hits), 1)).squeeze().tolist()

    def accumulate(self) -> Any:
        return (self._right / max(self._count, 1)).squeeze().tolist()

    def reset(self) -> None:
        self._right, self._count = np.zeros(len(self.topk)), 0

    def name(self) -> list[str]:
        return [self._name] if max(self.topk) == 1 else [f"{self._name}_top{k}" for k in self.topk]


class _Binary(Metric):
    """Counts true and false positives, and false negatives. A probability from 0.5 up is a positive."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name or type(self).__name__.lower()
        self.reset()

    def update(self, *args: Any) -> None:
        """Take in the probabilities and the labels."""
        said, meant = np.ravel(np.asarray(args[0])) >= 0.5, np.ravel(np.asarray(args[1])) == 1
        enforce(len(said) == len(meant), ShapeError, "{} probabilities do not fit {} labels", len(said), len(meant))
        self.tp += int((said & meant).sum())
        self.fp += int((said & ~meant).sum())
        self.fn += int((~said & meant).sum())

    def reset(self) -> None:
        self.tp = self.fp = self.fn = 0

    def name(self) -> str:
        return self._name


class Precision(_Binary):
    """The share of the samples taken for positive that are."""

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(_Binary):
    """The share of the positive samples that were taken for positive."""

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


class Auc(Metric):
    """The area under the ROC curve, with the probabilities rounded down to multiples of 1 / `num_thresholds`."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        choice("curve", curve, "ROC")
        self._steps, self._name = count("num_thresholds", num_thresholds), name
        self.reset()

    def update(self, *args: Any) -> None:
        """Take in rows of the two classes' probabilities, and the labels."""
        scores, is_positive = np.asarray(args[0]), np.ravel(np.asarray(args[1])) != 0
        fits = scores.shape == (len(is_positive), 2)
        enforce(fits, ShapeError, "{} labels need as many rows of two, not {}", len(is_positive), list(scores.shape))
        enforce(((scores >= 0) & (scores <= 1)).all(), ArgumentError, "it needs probabilities; apply softmax first")
        np.add.at(self._counts, (is_positive.astype(int), (scores[:, 1] * self._steps).astype(int)), 1)

    def accumulate(self) -> float:
        negatives, positives = self._counts
        pairs = negatives.sum() * positives.sum()
        return float(positives @ (np.cumsum(negatives) - negatives / 2) / pairs) if pairs else 0.0

    def reset(self) -> None:
        self._counts = np.zeros((2, self._steps + 1))

    def name(self) -> str:
        return self._name
