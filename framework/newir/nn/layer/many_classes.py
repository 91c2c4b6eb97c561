"""Losses with weights of their own, which choose among many classes in several small steps."""

from collections.abc import Sequence
from itertools import pairwise

from newir._public import Operand
from newir.nn.functional import loss
from newir.nn.layer.layers import Layer
from newir.nn.parameter import Attr
from newir_core.dispatch.tensor import Parameter
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["AdaptiveLogSoftmaxWithLoss", "HSigmoidLoss"]


class HSigmoidLoss(Layer):
    """`hsigmoid_loss` with a weight and a bias for each fork. With `is_custom`, `num_classes` counts the forks."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        enforce(is_custom or num_classes >= 2, ArgumentError, "it needs at least 2 classes, not {}", num_classes)
        forks = num_classes if is_custom else num_classes - 1
        self.num_classes, self.is_sparse, self.name = num_classes, is_sparse, name
        self.weight = self.create_parameter([forks, feature_size], weight_attr)
        self.bias = self.create_parameter([forks, 1], bias_attr, is_bias=True)

    def forward(
        self, input: Operand, label: Operand, path_table: Operand | None = None, path_code: Operand | None = None
    ) -> Operand:
        tree = self.num_classes, self.weight, self.bias, path_table, path_code
        return loss.hsigmoid_loss(input, label, *tree, self.is_sparse, name=self.name)


class AdaptiveLogSoftmaxWithLoss(Layer):
    """A softmax whose classes from each cutoff on form a cluster, `div_value` times narrower than the last."""

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.n_classes, self.cutoffs, self.name = in_features, n_classes, [*cutoffs, n_classes], name
        is_rising = cutoffs and all(low < high for low, high in pairwise([0, *self.cutoffs]))
        enforce(is_rising, ArgumentError, "the cutoffs must rise within 1 to {}, but are {}", n_classes - 1, cutoffs)
        head_size = cutoffs[0] + len(cutoffs)
        self.head_weight = self.create_parameter([in_features, head_size], weight_attr)
        self.head_bias = self.create_parameter([head_size], bias_attr, is_bias=True) if head_bias else None
        for number, (low, high) in enumerate(pairwise(self.cutoffs)):
            width = int(in_features // div_value ** (number + 1))
            setattr(self, f"tail_{number}_in", self.create_parameter([in_features, width], weight_attr))
            setattr(self, f"tail_{number}_out", self.create_parameter([width, high - low], weight_attr))

    @property
    def tail_weights(self) -> list[list[Parameter]]:
        """The two matrices of each cluster."""
        return [[getattr(self, f"tail_{n}_{side}") for side in ("in", "out")] for n in range(len(self.cutoffs) - 1)]

    def forward(self, input: Operand, label: Operand) -> tuple[Operand, Operand]:
        weights = self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        return loss.adaptive_log_softmax_with_loss(input, label, *weights, name=self.name)

    def log_prob(self, input: Operand) -> Operand:
        """The log-probabilities of all the classes."""
        return loss.adaptive_log_probabilities(input, self.head_weight, self.tail_weights, self.head_bias)

    def predict(self, input: Operand) -> Operand:
        """The likeliest class of each sample."""
        return self.log_prob(input).argmax(-1)
