"""The functions whose PyTorch namesakes take other arguments, or other layouts."""

from typing import Any

from newir._public import Operand, Sizes, listed
from newir.nn import functional as paddles
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["linear", "pad", "scaled_dot_product_attention", "softmax", "unfold"]


def linear(input: Operand, weight: Operand, bias: Operand | None = None) -> Any:
    """The weight is [outputs, inputs]."""
    product = input.matmul(weight, transpose_y=True)
    return product if bias is None else product + bias


def pad(input: Operand, pad: Sizes, mode: str = "constant", value: float | None = 0.0) -> Any:
    """The pairs of widths count from the last axis."""
    widths = listed(pad)
    if mode == "constant":
        return paddles.pad(input, [*widths, *[0] * (2 * input.ndim - len(widths))], mode, value or 0.0, None, False)
    missing = max(len(widths) // 2 + 2 - input.ndim, 0)  # Paddle's wants a batch and channels
    return paddles.pad(input[(None,) * missing], widths, mode)[(0,) * missing]


def softmax(input: Operand, dim: int | None = None, dtype: object = None, *, out: Operand | None = None) -> Any:
    """Without `dim`, along the axis that would be the channels'."""
    axis = int(input.ndim not in (0, 1, 3)) if dim is None else dim
    return paddles.softmax(input, axis, dtype, out=out)


def unfold(input: Operand, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1) -> Any:
    """Each window of the images as a column."""
    return paddles.unfold(input, kernel_size, stride, padding, dilation)


def scaled_dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    attn_mask: Operand | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """The operands are [batch, heads, positions, features], or lack the batch."""
    enforce(attn_mask is None or not is_causal, ArgumentError, "it takes a mask or is_causal, not both")
    enforce(query.ndim in (3, 4), ShapeError, "the query needs 3 or 4 dimensions, not {}", query.type)
    query, key, value = (x.swapaxes(-3, -2) for x in (query, key, value))
    result = paddles.scaled_dot_product_attention(
        query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )
    return result.swapaxes(-3, -2)
