"""Attention. All its forms hold the whole matrix of scores, and differ in their layouts and masks."""

from typing import Any

from newir._public import Operand, public
from newir.nn.functional.dropping import dropout as drop
from newir.ops import attention as ops
from newir.ops.linalg import matmul
from newir_core.ir.dims import require_known
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

__all__ = ["scaled_dot_product_attention", "sparse_attention"]

_SWAP = (0, 2, 1, 3)


def default_scale(queries: Operand) -> float:
    return max(require_known(queries.dims[-1], "the width of a head"), 1) ** -0.5


def attend(
    queries: Any,
    keys: Any,
    values: Any,
    mask: Operand | None = None,
    dropout: float = 0.0,
    training: bool = True,
    causal: bool = False,
    scale: float | None = None,
) -> tuple[Any, Any]:
    """The blend of the values, and its weights. All are [batch, heads, length, width]."""
    scale = default_scale(queries) if scale is None else scale
    weights = ops.attention_weights(matmul(queries, keys, False, True), float(scale), mask, causal)
    weights = drop(weights, dropout, None, training)
    return matmul(weights, values), weights


def for_each_head(x: Any, heads: Any) -> Any:
    """Each of x's heads serves a run of the queries' heads."""
    batch, own, *rest = x.dims
    if own in (1, heads):
        return x
    fits = own and heads % own == 0
    enforce(fits, ShapeError, "the queries' {} heads do not divide among {} others", heads, own)
    return x.unsqueeze(2).expand([batch, own, heads // own, *rest]).flatten(1, 2)


def attend_by_step(query: Any, key: Any, value: Any, *settings: Any) -> tuple[Any, Any]:
    """`attend` for [batch, length, heads, width], with perhaps fewer heads of keys and values."""
    fits = query.ndim == key.ndim == value.ndim == 4
    enforce(fits, ShapeError, "it needs [batch, length, heads, width]: {}, {}, {}", query.type, key.type, value.type)
    keys, values = (for_each_head(x.transpose(_SWAP), query.dims[2]) for x in (key, value))
    blend, weights = attend(query.transpose(_SWAP), keys, values, *settings)
    return blend.transpose(_SWAP), weights


@public
def scaled_dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    attn_mask: Operand | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
) -> Any:
    """Attention over [batch, length, heads, width]. A bool mask is true where a key may be seen; another is added."""
    enforce(backend is None, UnsupportedError, "there is no choice of backend, such as {!r}", backend)
    given = [x.unsqueeze(0) if query.ndim == 3 else x for x in (query, key, value)]
    fits = enable_gqa or query.dims[-2:-1] == key.dims[-2:-1] == value.dims[-2:-1]
    enforce(fits, ShapeError, "{} and {} differ in their heads, which needs enable_gqa", query.type, key.type)
    blend, _ = attend_by_step(given[0], given[1], given[2], attn_mask, dropout_p, training, is_causal, scale)
    return blend.squeeze(0) if query.ndim == 3 else blend


@public
def sparse_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    sparse_csr_offset: Operand,
    sparse_csr_columns: Operand,
    key_padding_mask: Operand | None = None,
    attn_mask: Operand | None = None,
) -> Any:
    """Attention over [batch, heads, length, width] at the entries of sparse matrices. Zeros in the masks hide more."""
    mask = ops.csr_mask(sparse_csr_offset, sparse_csr_columns, key.dims[-2])
    if key_padding_mask is not None:
        mask = mask & (key_padding_mask != 0).unsqueeze([1, 2])
    return attend(query, key, value, mask if attn_mask is None else mask & (attn_mask != 0))[0]
