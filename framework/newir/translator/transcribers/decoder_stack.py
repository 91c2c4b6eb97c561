"""`fused_multi_transformer`: all the layers of a generating Transformer in one op, with their caches."""

from typing import NamedTuple

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.rings import Ring
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.language_models import counting, gated, normalized, quantized, rotated, widened
from newir_core.ir import Value
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce

_SWAP_HEADS, _KEY_BYTES = [0, 2, 1, 3], 16
_IN_SCALES = {
    "QKV": "qkv_in_scale",
    "OutLinear": "out_linear_in_scale",
    "FFN1": "ffn1_in_scale",
    "FFN2": "ffn2_in_scale",
}


class Cache(NamedTuple):
    """Keys and values, each [batch, heads, places, width]. Paddle stores keys in strips of 16 bytes of features."""

    keys: Value
    values: Value

    @classmethod
    def of(cls, stored: Value) -> "Cache":
        (_, batch, heads, places, width), strip = stored.dims, _KEY_BYTES // stored.dtype.dtype.itemsize
        strips = ops.reshape(stored[0], [batch, heads, width // strip, places, strip])
        return cls(ops.reshape(ops.transpose(strips, [0, 1, 3, 2, 4]), stored.dims[1:]), stored[1])

    def stored(self) -> Value:
        (*outer, width), strip = self.keys.dims, _KEY_BYTES // self.keys.dtype.dtype.itemsize
        strips = ops.transpose(ops.reshape(self.keys, [*outer, width // strip, strip]), [0, 1, 3, 2, 4])
        return ops.stack([ops.reshape(strips, self.keys.dims), self.values])

    def with_token(self, new: "Cache", place: Value) -> "Cache":
        """`place` is [batch or 1, 1, 1, 1]. A negative one writes nothing, and one past the end raises."""
        places = ops.unsqueeze(counting(self.keys.dims[2]), [1])
        checked = ops.embedding(ops.where(place < 0, 0, place), places)[..., 0]
        is_new = (places == checked) & (place >= 0)
        return Cache(*(ops.where(is_new, x, kept) for x, kept in zip(new, self, strict=True)))

    def before(self, end: Value) -> "Cache":
        """With zeros from there on, where there may be NaN."""
        return Cache(*(ops.where(ops.unsqueeze(counting(x.dims[2]), [1]) < end, x, 0) for x in self))


def attended(query: Value, key: Value, value: Value, scale: float, mask: Value | None, causal: bool = False) -> Value:
    """For [batch, heads, length, width]. Neighbouring heads of the query may share one of the keys and values."""
    if query.dims[1] != key.dims[1]:
        key, value = (ops.repeat_interleave(y, query.dims[1] // y.dims[1], 1) for y in (key, value))
    return ops.matmul(ops.attention_weights(ops.matmul(query, key, False, True), scale, mask, causal), value)


class _Stack:
    """Without a `TimeStep` it reads a prompt and fills the caches. With one, it adds one token to them."""

    def __init__(self, op: LegacyOp) -> None:
        self._op, self.caches, self.ring = op, list[Value](), Ring(op)
        self._mask, self._step = op.optional_input("SrcMask"), op.optional_input("TimeStep")
        self._lengths = [ops.reshape(ops.cast(x, int64), [-1, 1, 1, 1]) for x in op.inputs("SeqLengths")]
        self._is_norm_first, self._alpha = op.attr("pre_layer_norm", True), op.attr("residual_alpha", 1.0)

    def run(self, x: Value) -> Value:
        for layer in range(len(self._op.inputs("QKVW"))):
            for norm, step in ("Ln", self._attention), ("FFNLn", self._feedforward):
                if self._is_norm_first:
                    x = x * self._alpha + step(self._norm(x, norm, layer), layer)
                else:
                    x = self._norm(x * self._alpha + step(x, layer), norm, layer)
        return self._without_padding(ops.unsqueeze(x, [1]))[:, 0]

    def _of(self, slot: str, layer: int) -> Value | None:
        return values[layer] if (values := self._op.inputs(slot)) else None

    def _without_padding(self, x: Value) -> Value:
        """For [batch, heads, length, width]."""
        if not self._lengths or self._step is not None:
            return x
        return ops.where(ops.unsqueeze(counting(x.dims[2]), [1]) < self._lengths[0], x, 0)

    def _norm(self, x: Value, name: str, layer: int) -> Value:
        scale, bias = self._of(f"{name}Scale", layer), self._of(f"{name}Bias", layer)
        kind = self._op.attr("norm_type", "layernorm")
        enforce(kind in ("layernorm", "rmsnorm"), UnsupportedError, "its norm is {}", kind)
        return normalized(x, scale, bias, self._op.attr("epsilon", 1e-5), -1, kind == "rmsnorm")

    def _linear(self, x: Value, name: str, weight: Value, layer: int, is_transposed: bool = False) -> Value:
        bias = None if (bias := self._of(f"{name}Bias", layer)) is None else ops.flatten(bias)
        if name in ("OutLinear", "FFN2"):
            return self.ring.linear(x, weight, bias)
        return (ops.project if is_transposed else ops.linear)(self.ring.shared(x), weight, bias)

    def _activation(self) -> str:
        return str(self._op.attr("act_method", "gelu"))

    def _feedforward(self, x: Value, layer: int) -> Value:
        hidden = self._linear(x, "FFN1", self._op.inputs("FFN1Weight")[layer], layer)
        hidden = gated(hidden, self._activation())
        return self._linear(hidden, "FFN2", self._op.inputs("FFN2Weight")[layer], layer)

    def _heads(self, x: Value, layer: int) -> list[Value]:
        """The queries, keys and values. With groups, the weight lists the heads of all three along one axis."""
        weight = self._op.inputs("QKVW")[layer]
        if self._op.attr("trans_qkvw", True):
            width, packed = weight.dims[-2], self._linear(x, "QKV", ops.flatten(weight, 0, -2), layer, True)
        else:
            width, packed = weight.dims[-1], self._linear(x, "QKV", ops.flatten(weight, 1), layer)
        count, groups = packed.dims[2] // width, self._op.attr("gqa_group_size", -1)
        heads = self._without_padding(ops.transpose(ops.reshape(packed, [0, 0, count, width]), _SWAP_HEADS))
        shared = groups if groups > 0 else count // 3
        return ops.split(heads, [count - 2 * shared, shared, shared], 1)

    def _turned(self, x: Value) -> Value:
        """Here Paddle's "neox" style pairs the halves of each part of a head, as it always did before it had a name."""
        parts, by_halves = self._op.attr("rotary_emb_dims", 0), self._op.attr("use_neox_rotary_style", True)
        table = self._op.optional_input("RotaryPosEmb")
        if table is None or not parts:
            return x
        return rotated(x, table[0], table[1], x.dims[3] // (2 * parts) if by_halves else 1)

    def _read_prompt(self, new: Cache, layer: int) -> Cache:
        if (prefix := self._of("PreCaches", layer)) is not None:
            new = Cache(*(ops.concat([prefix[half], new[half]], 2) for half in (0, 1)))
        if (stored := self._of("CacheKV", layer)) is not None:
            written = (
                ops.set_value_with_tensor(old, x, [2], [0], [x.dims[2]], [1])
                for old, x in zip(Cache.of(stored), new, strict=True)
            )
            self.caches.append(Cache(*written).stored())
        return new

    def _add_token(self, new: Cache, layer: int, step: Value) -> tuple[Cache, Value]:
        """The cache with the token, and a mask for it. `SrcMask` is about the earlier tokens only."""
        old, dtype = Cache.of(self._op.inputs("CacheKV")[layer]), new.keys.dtype
        count, places = old.keys.dims[2], counting(old.keys.dims[2])
        now = self._lengths[0] if self._lengths else ops.reshape(ops.cast(step, int64), [1, 1, 1, 1])
        cache = old.with_token(new, now)
        self.caches.append(cache.stored())
        earlier = ops.full((), 0, dtype)
        if self._mask is not None:
            earlier = ops.concat([self._mask, ops.full([*self._mask.dims[:3], count], 0, dtype)], 3)[..., :count]
        later = ops.where(places == now, ops.full((), 0, dtype), float("-inf"))
        return cache.before(now + 1), ops.where(places < now, earlier, later)

    def _attention(self, x: Value, layer: int) -> Value:
        query, key, value = self._heads(x, layer)
        query, new = self._turned(query), Cache(self._turned(key), value)
        if self._step is None:
            (key, value), mask = self._read_prompt(new, layer), self._mask
        else:
            (key, value), mask = self._add_token(new, layer, self._step)
        blended = ops.flatten(ops.transpose(attended(query, key, value, query.shape[3] ** -0.5, mask), _SWAP_HEADS), 2)
        return self._linear(blended, "OutLinear", self._op.inputs("OutLinearW")[layer], layer)


class _Int8Stack(_Stack):
    """Each product rounds its input to levels. Its weight has a row for each output, whatever shape it declares."""

    def __init__(self, op: LegacyOp) -> None:
        enforce(op.attr("ring_id", -1) == -1, UnsupportedError, "its weights are shared among several processes")
        super().__init__(op)
        op.ignore("num_head", "dim_head", "dim_ffn")  # the kernel goes by the weights

    def _activation(self) -> str:
        self._op.ignore("act_method")  # the kernel has only this one
        return "gelu"

    def _scales(self, name: str, layer: int) -> tuple[float, Value]:
        """The factors before and after the product. Paddle 2.4 keeps all layers' in one tensor, and divides by both."""
        before, after = self._op.attr(_IN_SCALES[name])[layer], self._op.inputs(f"{name}OutScale")
        if len(after) == 1 and after[0].ndim == 2:
            return 1 / before, before / after[0][layer]
        return before, after[layer]

    def _linear(self, x: Value, name: str, weight: Value, layer: int, is_transposed: bool = False) -> Value:
        (factor, scales), bias = self._scales(name, layer), self._of(f"{name}Bias", layer)
        levels = quantized(self._op, widened(x), factor)
        rows = ops.reshape(ops.cast(weight, levels.dtype), [scales.dims[0], x.dims[-1]])
        y = ops.cast(ops.matmul(levels, rows, False, True) * scales, x.dtype)
        return y if bias is None else y + ops.flatten(bias)


@transcribes("fused_multi_transformer", "fused_multi_transformer_int8")
def decoder_stack(op: LegacyOp) -> Outputs:
    op.ignore("dropout_rate", "dropout_implementation")  # its kernel drops nothing
    op.ignore("PreCaches")  # after the prompt, the caches hold them
    stack = _Int8Stack(op) if op.type.endswith("int8") else _Stack(op)
    return {"Out": stack.run(op.input("X")), "CacheKVOut": stack.caches, **stack.ring.outputs}


_SLOTS = """X LnScale LnBias QKVW QKVBias CacheKV PreCaches RotaryPosEmb BeamCacheOffset TimeStep SeqLengths SrcMask
OutLinearW OutLinearBias FFNLnScale FFNLnBias FFN1Weight FFN1Bias FFN2Weight FFN2Bias"""
_INT8_SLOTS = """X LnScale LnBias QKVW QKVBias CacheKV TimeStep SrcMask OutLinearW OutLinearBias FFNLnScale FFNLnBias
FFN1Weight FFN1Bias FFN2Weight FFN2Bias QKVOutScale OutLinearOutScale FFN1OutScale FFN2OutScale"""
respells(
    {
        name: Respelling(name, slots, outputs="CacheKVOut Out")
        for name, slots in (("fused_multi_transformer", _SLOTS), ("fused_multi_transformer_int8", _INT8_SLOTS))
    }
)
