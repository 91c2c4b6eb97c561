"""SageAttention, whole and in steps, against NumPy for one head and one run of tokens at a time."""

import ml_dtypes
import numpy as np
import pytest

import newir
from json_writer import JsonWriter, tensor
from legacy_programs import run_op
from newir.formats.custom_ops import GENERATION_OPS, SAGE_PRODUCT
from serving_cases import declared
from support import assert_close, random

f32, f8, ONE = np.float32, ml_dtypes.float8_e4m3fn, np.int32([0, 150])
# As [batch, heads, tokens, width]. The tokens grow, so that each run has its own scale.
QUERY, KEY = (random(1, n, 150, 256, seed=n) * np.linspace(0.2, 2, 150, dtype=f32)[:, None] for n in (4, 2))
VALUE, MEAN = random(1, 2, 150, 128), random(1, 2, 256, seed=1)
ATTRS = {"sm_scale": 0.1, "qk_quant_gran": "per_warp", "pv_accum_dtype": "fp32", "smooth_k": True, "smooth_v": False}
ATTRS |= {"tensor_layout": 1, "is_causal": True, "return_lse": False}


def laid(x, layout):
    return x if layout else np.ascontiguousarray(x.swapaxes(1, 2))


def in_int8(x, run, count):
    levels, scales = np.zeros(x.shape, "int8"), np.zeros((*x.shape[:2], count), f32)
    for batch, head, n in np.ndindex(scales.shape):
        part = batch, head, slice(n * run, (n + 1) * run)
        largest = np.abs(x[part]).max(initial=f32(1e-7))
        levels[part], scales[batch, head, n] = np.rint(x[part] * (f32(127) / largest)), largest / f32(127)
    return levels, scales


def in_float8(x):
    largest = np.abs(x).max(2)
    return (x * (f32(448) / largest)[:, :, None]).astype(f8), largest / f32(448)


def transposed(x):
    """Each token goes to the row at which the kernel puts it in shared memory."""
    token, y = np.arange(x.shape[2]), np.zeros((*x.shape[:2], x.shape[3], -(-x.shape[2] // 64) * 64), x.dtype)
    y[..., token // 16 * 16 + token % 16 // 8 * 2 + token // 2 % 4 * 4 + token % 2] = x.swapaxes(2, 3)
    return y


def sage(query, key, value, mean, causal=True, width=192):
    (q, q_scales), (k, k_scales) = in_int8(query, 16, 12), in_int8(key - mean[:, :, None], 128, 2)
    (v, v_scales), token, y = in_float8(value), np.arange(q.shape[2]), np.zeros((*q.shape[:3], value.shape[3]), f32)
    for batch, head in np.ndindex(q.shape[:2]):
        own, shared = (batch, head), (batch, head // 2)
        scores = np.int32(q[own][:, :width]) @ np.int32(k[shared][:, :width]).T * 0.1
        powers = np.exp(scores * np.outer(q_scales[own][token // 16], k_scales[shared][token // 128]))
        powers = np.tril(powers) if causal else powers
        y[own] = powers / powers.sum(1, keepdims=True) @ f32(v[shared]) * v_scales[shared]
    return y


def step(type, inputs, **attrs):
    """What the written inputs become."""
    slots = GENERATION_OPS[type]
    return run_op(type, inputs, " ".join(slots.outputs.split()[: len(slots.written.split())]), **attrs)


def whole(type="sage_attention_dsk", given=None, **attrs):
    inputs = {"q": QUERY, "k": KEY, "v": VALUE, "km": MEAN, "seq_len_this_time": ONE} | (given or {})
    return run_op(type, inputs, "o", **ATTRS | attrs)


@pytest.mark.parametrize("layout", [0, 1])
def test_queries_and_keys_become_levels_with_a_scale_for_each_run(layout):
    def check(type, x, want, given, **attrs):
        inputs = {"input": laid(x, layout), "output": laid(want[0], layout) * 0, "scale": want[1] * 0} | given
        kept, *_, levels, scales = step(type, inputs, tensor_layout=layout, **attrs)
        assert_close(kept, inputs["input"])
        assert_close(levels, laid(want[0], layout))
        np.testing.assert_allclose(scales, want[1], rtol=1e-6)

    check("quant_per_warp_int8_cuda", QUERY, in_int8(QUERY, 32, 8), {}, block_size=128, warp_block_size=32)
    want = in_int8(KEY - MEAN[:, :, None], 64, 3)
    check("quant_per_block_int8_fuse_sub_mean_cuda", KEY, want, {"mean": MEAN}, block_size=64)


@pytest.mark.parametrize("layout", [0, 1])
def test_values_are_transposed_and_become_float8(layout):
    value, want, (levels, scales) = laid(VALUE, layout), laid(transposed(VALUE), layout), in_float8(VALUE)
    _, got = step("transpose_pad_permute_cuda", {"input": value, "output": want * 0}, tensor_layout=layout)
    assert_close(got, want)
    inputs = {"input": got, "output": np.zeros(got.shape, f8), "scale": scales * 0, "v": value}
    _, got, got_scales, _ = step("scale_fuse_quant_cuda", inputs, scale_max=448.0, tensor_layout=layout)
    assert got.tobytes() == laid(transposed(levels), layout).tobytes()
    assert_close(got_scales, scales)


@pytest.mark.parametrize(("layout", "causal"), [(0, True), (1, False)])
def test_deepseeks_one_op_leaves_out_the_padding(layout, causal):
    given = {"q": laid(QUERY, layout), "k": laid(KEY, layout), "v": laid(VALUE, layout)}
    got = whole(given=given, tensor_layout=layout, is_causal=causal)
    assert_close(got, laid(sage(QUERY, KEY, VALUE, MEAN, causal), layout))


def test_the_general_op_takes_a_batch_of_unknown_sizes_in_float16(tmp_path):
    q, k, v, km = (np.float16(np.concatenate([x[..., :64], x[..., 64:128]])) for x in (QUERY, KEY, VALUE, MEAN))
    writer = JsonWriter()
    operands = [writer.data(name, -1, heads, -1, 64, dtype="f16") for name, heads in zip("qkv", (4, 2, 2), strict=True)]
    operands += declared(writer, {"km": km, "lengths": ONE}).values()
    model = writer.load(tmp_path, writer.op("3.sage_attention", *operands, 0, **ATTRS))
    for count in 150, 1:
        parts = [x[:, :, :count] for x in (q, k, v)]
        assert_close(model(*parts, km, ONE)[0], np.float16(sage(*map(f32, parts), f32(km))))


def test_a_feature_of_zeros_stays_zero():
    assert not whole(given={"v": VALUE * (np.arange(128) > 0)})[..., 0].any()


def test_the_steps_fill_their_operands_in_place(tmp_path):
    """In the order of DeepSeek's export, which reads no step's results."""
    writer, feed = JsonWriter(), {"q": laid(QUERY, 0), "k": laid(KEY, 0), "v": laid(VALUE, 0), "km": MEAN, "cu": ONE}
    q, k, v, km, offsets = declared(writer, feed).values()

    def empty(dtype, *shape):
        return writer.op("empty", writer.op("full_int_array", value=list(shape), dtype="int64"), dtype=dtype)

    def add(type, *operands, **attrs):
        results = [tensor()] * len(GENERATION_OPS[type].outputs.split())
        writer.op(f"3.{type}_", *operands, results=results, tensor_layout=0, **attrs)

    q8, k8, y = empty("int8", 1, 150, 4, 256), empty("int8", 1, 150, 2, 256), empty("float32", 1, 150, 4, 128)
    turned, v8 = (empty(dtype, 1, 128, 2, 192) for dtype in ("float32", "float8_e4m3fn"))
    scales = [empty("float32", 1, *shape) for shape in [(4, 12), (2, 2), (2, 128)]]
    add("quant_per_warp_int8_cuda", q, q8, scales[0], block_size=64, warp_block_size=16)
    add("quant_per_block_int8_fuse_sub_mean_cuda", k, km, k8, scales[1], block_size=128)
    add("transpose_pad_permute_cuda", v, turned)
    add("scale_fuse_quant_cuda", turned, v8, scales[2], v, scale_max=448.0)
    bounds = [[writer.op("full_int_array", value=[n], dtype="int64") for n in pair] for pair in [(0, 128), (128, 192)]]
    parts = [writer.op("slice", x, *pair, axes=[3], decrease_axis=[]) for pair in bounds for x in (q8, k8)]
    attrs = {"is_causal": 1, "qk_quant_gran": 2, "sm_scale": 0.1, "return_lse": 0}
    add(SAGE_PRODUCT, *parts, offsets, offsets, v8, y, *scales, **attrs)
    model = writer.load(tmp_path, y)
    assert_close(model(*feed.values())[0], laid(sage(QUERY, KEY, VALUE, MEAN), 0))
    with pytest.raises(newir.ShapeError):
        model(*(feed | {"cu": np.int32([0, 70, 150])}).values())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seq_len_this_time": np.int32([0, 70, 150])}, "one sequence"),
        ({"km": MEAN[:, :1]}, "mean of the keys"),
        ({"q": QUERY[..., :192]}, "q or k"),
        ({"v": VALUE[0]}, "four axes"),
        ({"v": VALUE[:, :, :149]}, "inner dimensions"),
    ],
)
def test_wrong_shapes_are_named(given, message):
    with pytest.raises(newir.Error, match=message):
        whole(given=given)


def test_a_step_needs_room_for_its_results():
    inputs = {"input": QUERY, "output": np.zeros(QUERY.shape, "int8"), "scale": np.zeros((1, 4, 10), f32)}
    with pytest.raises(newir.Error, match=r"its scale is .*\[1, 4, 12\]"):
        step("quant_per_warp_int8_cuda", inputs, block_size=64, warp_block_size=16, tensor_layout=1)


def test_scales_for_each_thread_are_a_gap():
    with pytest.raises(newir.UnsupportedError, match="each warp"):
        whole(qk_quant_gran="per_thread")
