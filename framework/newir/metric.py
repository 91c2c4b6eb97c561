"""Measures of a model's quality, gathered over batches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from newir._public import Operand
from newir_core.utils.errors import ShapeError, enforce

__all__ = ["Accuracy", "Metric", "Precision", "Recall", "accuracy"]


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
