"""The pools of `append_attention` that hold levels of 8 or 4 bits, shuffled for a GPU's tensor cores."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.transcribers.language_models import widened
from newir_core.ir import Value
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import uint8
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_BITS, _SWAP_LAST = {"cache_int8": 8, "cache_int4_zp": 4}, [0, 1, 3, 2]
# By bits: how a tile's columns split into axes, and the order of all axes in memory.
_TILES = {8: ([2, 2, 4, 2], [0, 4, 2, 3, 1, 6, 5, 7]), 4: ([2, 2, 2, 4, 2], [0, 4, 2, 3, 5, 7, 6, 8, 1])}


def _fragments(x: Value, bits: int, undoes: bool = False) -> Value:
    """Each tile of the last two axes, in the order in which the threads of a tensor core load it."""
    (blocks, heads, rows, columns), (parts, order), span = x.dims, _TILES[bits], 256 // bits
    fits = not require_known(rows, "a block's size") % 16 and not require_known(columns, "a block's size") % span
    enforce(fits, ShapeError, "an int{} cache is made of tiles of 16 by {}, which {} is not", bits, span, x.type)
    dims = [blocks * heads * rows // 16, 2, 8, columns // span, *parts]
    if undoes:
        dims, order = [dims[axis] for axis in order], [order.index(axis) for axis in range(len(order))]
    return ops.reshape(ops.transpose(ops.reshape(x, dims), order), x.dims)


class QuantizedPool:
    """int8 has a scale for each head, and int4 a scale and a zero point for each feature. Values lie transposed."""

    def __init__(self, op: LegacyOp, name: str) -> None:
        self._bytes, kind = op.input(f"{name}_cache"), op.attr("cache_quant_type")
        is_known = kind in _BITS and self._bytes.dtype is uint8
        enforce(is_known, UnsupportedError, "its {} caches are {}", self._bytes.dtype.name, kind)
        self._bits, self._is_transposed, prefix = _BITS[kind], name == "value", f"cache_{name[0]}"
        _, heads, _, self.width = self._bytes.dims
        slots, columns = [f"{prefix}_quant_scales", f"{prefix}_dequant_scales"], 1
        if self._bits == 4:
            slots.append(f"{prefix}_zp")
            self.width = columns = self._int4_width(op.input(slots[0]))
        for x in map(op.input, slots):
            fits = assume_equal(product(x.dims), heads * columns)
            enforce(fits, ShapeError, "its scales or zero points are {}, not {} for each head", x.type, columns)
        self._up, self._down, *self._zeros = (ops.reshape(op.input(slot), [heads, columns]) for slot in slots)

    def _int4_width(self, scales: Value) -> int:
        """A pool is declared half as wide as a head, or else as wide, and then only its first half is used."""
        _, heads, _, declared = self._bytes.dims
        width = require_known(product(scales.dims) // heads, "the number of an int4 cache's scales")
        message = "the scales of the int4 cache {} are {}, not one for each feature"
        enforce(width in (declared, 2 * declared), ShapeError, message, self._bytes.type, scales.type)
        return width

    def _turned(self, x: Value) -> Value:
        return ops.transpose(x, _SWAP_LAST) if self._is_transposed else x

    def codes(self) -> Value:
        """As [blocks, heads, places, width], in uint8."""
        (blocks, heads, size, _), x = self._bytes.dims, self._bytes
        dims = [blocks, heads, *((self.width, size) if self._is_transposed else (size, self.width))]
        if self._bits == 4:
            pairs = ops.flatten(x)[: product(dims) // 2]
            x = ops.stack([pairs % 16, pairs // 16], -1)
        return self._turned(_fragments(ops.reshape(x, dims), self._bits, undoes=True))

    def stored(self, codes: Value) -> Value:
        x = _fragments(self._turned(codes), self._bits)
        if self._bits == 4:
            pairs = ops.reshape(x, [product(x.dims) // 2, 2])
            x = ops.concat([pairs[:, 0] + pairs[:, 1] * 16, ops.flatten(self._bytes)[pairs.dims[0] :]])
        return ops.reshape(x, self._bytes.dims)

    def encoded(self, rows: Value) -> Value:
        """For [tokens, heads, width]. The kernels scale and shift in the rows' own type."""
        x = sum((ops.cast(zero, rows.dtype) for zero in self._zeros), rows * ops.cast(self._up, rows.dtype))
        middle = 2.0 ** (self._bits - 1)
        return ops.hardtanh(ops.round(widened(x)), max(-middle, -127.0), middle - 1) + middle

    def decoded(self, codes: Value) -> Value:
        """For [batch, heads, places, width]."""
        zero = sum((widened(zero)[:, None] for zero in self._zeros), 2 ** (self._bits - 1))
        return (codes - zero) * widened(self._down)[:, None]
