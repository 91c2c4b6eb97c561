"""Linear maps, embeddings, distances and changes of shape as layers."""

from typing import Any

from newir._public import Operand, Sizes, default_dtype
from newir.autograd import no_grad
from newir.nn.functional import common
from newir.nn.initializer import Assign
from newir.nn.layer.function import FunctionLayer
from newir.nn.layer.layers import Layer
from newir.nn.layer.spelling import spelled
from newir.nn.parameter import Attr
from newir.tensor import flatten, unflatten
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "Bilinear",
    "CosineSimilarity",
    "Embedding",
    "Flatten",
    "Identity",
    "Linear",
    "PairwiseDistance",
    "Unflatten",
]


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Layer):
    """input @ weight + bias, with a weight of shape [in_features, out_features]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=default_dtype())
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Operand) -> Operand:
        if self.name is None:  # keywords take longer
            return common.linear(input, self.weight, self.bias)
        return common.linear(input, self.weight, self.bias, name=self.name)

    def extra_repr(self) -> str:
        return "in_features={}, out_features={}, dtype={}".format(*self.weight.shape, self.weight.dtype.name)


class Bilinear(Layer):
    """x1 @ weight[k] @ x2 + bias[k], for each of `out_features` values of k."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=default_dtype())
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, x1: Operand, x2: Operand) -> Operand:
        return common.bilinear(x1, x2, self.weight, self.bias, name=self.name)

    def extra_repr(self) -> str:
        return "in1_features={1}, in2_features={2}, out_features={0}".format(*self.weight.shape)


class Embedding(FunctionLayer, function=common.embedding):
    """A learned vector for each id. That of `padding_idx` is zeros, and is not trained."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: object = None,
        dtype: object = None,
        weight_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            padding_idx=padding_idx,
            max_norm=max_norm,
            norm_type=norm_type,
            sparse=sparse,
            scale_grad_by_freq=scale_grad_by_freq,
            name=name,
        )
        shape = [num_embeddings, embedding_dim]
        enforce(min(shape) > 0, ArgumentError, "a table's sizes must be positive, not {}", shape)
        self.num_embeddings, self.embedding_dim = shape
        if _weight is None:
            self.weight = self.create_parameter(shape, weight_attr, dtype, device=device)
            if padding_idx is not None:
                with eagerly(), no_grad():
                    self.weight[common.padding_row(padding_idx, num_embeddings)] = 0
        else:
            enforce(list(_weight.shape) == shape, ShapeError, "_weight needs shape {}, but is {}", shape, _weight.type)
            is_tied = isinstance(_weight, Parameter)
            self.weight = _weight if is_tied else self.create_parameter(shape, Assign(_weight), _weight.dtype)
        if _freeze:
            self.weight.stop_gradient = True

    @spelled("x", "input")
    def forward(self, x: Operand) -> Operand:
        return super().forward(x, self.weight)

    def extra_repr(self) -> str:
        padding = "" if self.padding_idx is None else f", padding_idx={self.padding_idx}"
        return f"{self.num_embeddings}, {self.embedding_dim}{padding}"


class Flatten(FunctionLayer, function=flatten):
    """Merges axes: by default, all but the first."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__(start_axis=start_axis, stop_axis=stop_axis)


class Unflatten(FunctionLayer, function=unflatten):
    """Splits one axis into several."""

    def __init__(self, axis: int, shape: Sizes, name: str | None = None) -> None:
        super().__init__(axis=axis, shape=shape, name=name)


class CosineSimilarity(FunctionLayer, function=common.cosine_similarity):
    """`cosine_similarity` as a layer."""

    @spelled("axis", "dim")
    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__(axis=axis, eps=eps)


class PairwiseDistance(FunctionLayer, function=common.pairwise_distance):
    """`pairwise_distance` as a layer."""

    @spelled("epsilon", "eps")
    def __init__(self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None) -> None:
        super().__init__(p=p, epsilon=epsilon, keepdim=keepdim, name=name)
