"""The ops of ranking and matching models. Numbers that are written out come from Paddle 2.6.2."""

import struct

import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import expit

import newir
import unfused
from legacy_programs import declare, run_op, translated
from legacy_writer import LegacyWriter
from newir import LoDTensor
from support import assert_close, random

ROWS, COLUMNS = [0, 3, 3, 7, 8], [0, 5, 6, 8, 8]
SHAPES = list(zip(np.diff(ROWS), np.diff(COLUMNS), strict=True))
SIDES = {"ROW": LoDTensor(random(8, 4), [ROWS]), "COLUMN": LoDTensor(random(8, 4, seed=1), [COLUMNS])}
MAPS = [random(2, *shape, seed=number) for number, shape in enumerate(SHAPES)]


def packed(maps):
    return LoDTensor(np.concatenate([x.ravel() for x in maps])[:, None], [np.cumsum([0, *(x.size for x in maps)])])


def assert_same_sequences(got, want):
    assert got.lod == want.lod
    assert_close(np.asarray(got), np.asarray(want, "float32"))


def test_match_matrix_tensor():
    w, (x, y) = random(4, 2, 4), SIDES.values()
    pairs = zip(np.split(np.asarray(x), ROWS[1:-1]), np.split(np.asarray(y), COLUMNS[1:-1]), strict=True)
    want = packed([np.einsum("ia,atb,jb->tij", left, w, right) for left, right in pairs])
    assert_same_sequences(run_op("match_matrix_tensor", {"X": x, "Y": y, "W": w}, dim_t=2), want)


@pytest.mark.parametrize(("tall", "wide", "down", "across"), [(3, 3, 1, 1), (2, 5, 2, 3), (1, 4, 1, 2)])
def test_var_conv_2d(tall, wide, down, across):
    def convolved(image):
        margins = [(0, 0), *((size // 2, (size - 1) // 2) for size in (tall, wide))]
        images = [correlate(np.pad(image, margins), x, "valid")[0, ::down, ::across] for x in w] if image.size else []
        return np.float32(images)

    w, sizes = random(3, 2, tall, wide), {"KernelH": tall, "KernelW": wide, "StrideH": down, "StrideW": across}
    inputs = {"X": packed(MAPS), "W": w.reshape(3, -1), **SIDES}
    got = run_op("var_conv_2d", inputs, InputChannel=2, OutputChannel=3, **sizes)
    assert_same_sequences(got, packed(list(map(convolved, MAPS))))


def test_sequence_topk_avg_pooling():
    got = run_op("sequence_topk_avg_pooling", {"X": packed(MAPS), **SIDES}, topks=[1, 3], channel_num=2)
    rows = [unfused.run(newir, "top_averages", x, counts=[1, 3]) for x in MAPS if x.size]
    assert_same_sequences(got, LoDTensor(np.concatenate([*rows, np.zeros((1, 4))]), [ROWS]))


def test_maps_of_another_size_are_refused():
    with pytest.raises(newir.OutOfRangeError, match="offsets must rise"):
        run_op("sequence_topk_avg_pooling", {"X": packed(MAPS), **SIDES}, topks=[1], channel_num=3)


@pytest.mark.parametrize(
    ("dtype", "want"), [("int32", [[2553, 6176], [9550, 2438]]), ("int64", [[5365, 2750], [8172, 3402]])]
)
def test_hash(dtype, want):
    got = run_op("hash", {"X": LoDTensor(np.array([[1, 2], [-3, 4]], dtype), [[0, 2]])}, num_hash=2, mod_by=10007)
    assert (np.asarray(got)[..., 0].tolist(), got.lod) == (want, [[0, 2]])


@pytest.mark.parametrize(("is_training", "share", "factor"), [(1, 0.0, 1), (0, 0.5, 0.5)])
def test_pyramid_hash(is_training, share, factor):
    inputs = {"X": LoDTensor(np.int32([[5], [9], [2], [7], [1], [4]]), [[0, 3, 4, 6]])}
    inputs["W"] = np.arange(1, 53, dtype="float32")[:, None]
    inputs |= dict.fromkeys(["WhiteList", "BlackList"], np.zeros((1, 1), "float32"))
    sizes = {"num_emb": 4, "rand_len": 2, "space_len": 50, "pyramid_layer": 3}
    want = [[19, 20, 29, 30], [47, 48, 14, 15], [10, 11, 39, 40], [0, 0, 0, 0], [16, 17, 12, 13]]
    got = run_op("pyramid_hash", inputs, is_training=is_training, drop_out_percent=share, **sizes)
    assert_same_sequences(got, LoDTensor(np.float32(want) * factor, [[0, 3, 4, 5]]))


def test_rank_attention():
    x, weights = random(4, 3), random(2 * 2 * 3, 5)
    table = np.int32([[1, 1, 0, 2, 1], [2, 1, 0, 2, 1], [-1, -1, -1, -1, -1], [2, -1, -1, 2, 3]])
    got = run_op("rank_attention", {"X": x, "RankOffset": table, "RankParam": weights}, MaxRank=2, MaxSize=0)
    assert_close(got, unfused.run(newir, "rank_attention", x, table, weights, most=2))


@pytest.mark.parametrize("use_cvm", [True, False])
def test_fused_seqpool_cvm_and_what_it_sends_back(use_cvm):
    lods, writer = {"a": [0, 2, 5], "b": [0, 4, 5]}, LegacyWriter()
    feed = {name: LoDTensor(abs(random(5, 4, seed=lod[1])), [lod]) for name, lod in lods.items()}
    feed |= {"counts": random(2, 2), "up": random(2, 4 if use_cvm else 2)}
    declare(writer, feed)
    inputs, attrs = {"X": ["a", "b"], "CVM": "counts"}, {"use_cvm": use_cvm, "pad_value": 0.5, "cvm_offset": 2}
    writer.op("fused_seqpool_cvm", inputs, {"Out": ["p", "q"]}, **attrs)
    writer.op("fused_seqpool_cvm_grad", inputs | {"Out@GRAD": ["up", "up"]}, {"X@GRAD": ["a@GRAD", "b@GRAD"]}, **attrs)
    *pooled, sent = newir.static.Executor().run(translated(writer), feed, ["p", "q", "b@GRAD"])
    for got, name in zip(pooled, lods, strict=True):
        rated, sums = unfused.run(newir, "pooled_slot", np.asarray(feed[name]), offsets=lods[name], pad=0.5)
        assert_close(got, rated if use_cvm else sums[:, 2:])
    assert_close(np.asarray(sent), np.hstack([feed["counts"], feed["up"][:, -2:]]).repeat([4, 1], 0))


SHARES = np.float32([0.1, 0.2, 0, 0.3, 0.4])
NOISES = [np.full(5, 0.2), np.diff(np.log(np.arange(1, 7))) / np.log(5), SHARES]


def nce(count, sampler, outputs, **attrs):
    inputs = {"Input": random(count, 3), "Label": np.arange(2 * count).reshape(-1, 2) % 2, "Weight": random(5, 3)}
    inputs |= {"Bias": random(5, 1), "SampleWeight": random(count), "CustomDistProbs": SHARES}
    inputs |= {"CustomDistAlias": np.zeros(5, "int32"), "CustomDistAliasProbs": np.ones(5, "float32")}
    return inputs, run_op("nce", inputs, outputs, num_total_classes=5, num_neg_samples=3, sampler=sampler, **attrs)


@pytest.mark.parametrize("sampler", range(3))
def test_nce(sampler):
    inputs, (cost, labels) = nce(4, sampler, "Cost SampleLabels", custom_neg_classes=[3, 4, 1])
    odds = expit((inputs["Input"] @ inputs["Weight"].T + inputs["Bias"].T)[:, [0, 1, 3, 4, 1]])
    noise = 3 * NOISES[sampler][labels]
    want = -np.log(np.hstack([odds[:, :2], noise[:, 2:]]) / (odds + noise)).sum(1) * inputs["SampleWeight"]
    assert_close(cost, np.float32(want[:, None]))


@pytest.mark.parametrize(("sampler", "shares"), [(0, NOISES[0]), (1, [*NOISES[1][:4], 0]), (2, SHARES)])
def test_nce_draws_from_its_distribution(sampler, shares):
    drawn = nce(4000, sampler, "SampleLabels", seed=1)[1][:, 2:]
    assert np.bincount(drawn.ravel(), minlength=5) / drawn.size == pytest.approx(shares, abs=0.02)


def test_tdm_sampler():
    tree = {"Travel": np.int32([[1, 3], [2, 0], [2, 6]]), "Layer": np.arange(1, 7, dtype="int32")[:, None]}
    attrs = {"neg_samples_num_list": [1, 2], "layer_offset_lod": [0, 2, 6], "dtype": 3}
    nodes, labels, mask = run_op("tdm_sampler", {"X": np.int32([[1], *[[2]] * 50]), **tree}, "Out Labels Mask", **attrs)
    assert [x[0].tolist() for x in (nodes, labels, mask)] == [[2, 1, 0, 0, 0], [1, 0, 0, 0, 0], [1, 1, 0, 0, 0]]
    assert (nodes[1:, :3] == [2, 1, 6]).all() and (labels[1:] == [1, 0, 1, 0, 0]).all() and mask[1:].all()
    assert {frozenset(row) for row in nodes[1:, 3:].tolist()} == set(map(frozenset, [(3, 4), (3, 5), (4, 5)]))


def test_data_norm_grad_leaves_the_statistics_that_it_lists():
    writer, statistics = LegacyWriter(), {slot: slot for slot in ("BatchSize", "BatchSum", "BatchSquareSum")}
    feed = {"x": random(3, 2), "y@GRAD": random(3, 2), **dict.fromkeys(statistics, np.float32([4, 8]))}
    declare(writer, feed)
    writer.op("data_norm", {"X": "x", **statistics}, {"Y": "y", "Means": "means", "Scales": "scales"})
    inputs = {"X": "x", "Y@GRAD": "y@GRAD", "Means": "means", "Scales": "scales"}
    writer.op("data_norm_grad", inputs, {"BatchSize@GRAD": "count", "X@GRAD": "x@GRAD", **statistics})
    writer.op("elementwise_add", {"X": "BatchSize", "Y": "count"}, "total")
    assert newir.static.Executor().run(translated(writer), feed, ["total"])[0].tolist() == [7, 11]


def bloom_filter(bits, size=125):
    return np.frombuffer(struct.pack("<4Q", 17070416, size, 2, 0) + bytes.fromhex(bits), "float32")[:, None].copy()


FILTERED = {
    "X": LoDTensor(np.int32([5, 9, 2, 7, 3, 8, 1, 4, 6])[:, None], [[0, 5, 6, 9]]),
    "W": np.arange(1, 53, dtype="float32")[:, None],
    "WhiteList": bloom_filter("18800210210001001400a20000002308"),
    "BlackList": bloom_filter("20840010000000000000820440000308"),
}
PYRAMID = {"num_emb": 2, "rand_len": 2, "space_len": 50, "pyramid_layer": 5, "is_training": 1}


@pytest.mark.parametrize(
    ("white", "black", "want", "offsets"),
    [  # from Paddle 2.6.2
        (12, 0, [47, 12, 10, 16, 0, 35], [0, 4, 5, 6]),
        (0, 12, [19, 47, 39, 10, 4, 42, 50, 27, 16, 0, 20], [0, 9, 10, 11]),
        (12, 12, [47, 10, 16, 0, 0], [0, 3, 4, 5]),
    ],
)
def test_pyramid_hash_with_bloom_filters(white, black, want, offsets):
    got = run_op("pyramid_hash", FILTERED, white_list_len=white, black_list_len=black, **PYRAMID)
    assert (np.asarray(got)[:, 0].tolist(), got.lod) == (want, [offsets])


@pytest.mark.parametrize("stored", [np.zeros((1, 1), "float32"), np.zeros((12, 1), "float32"), bloom_filter("00" * 4)])
def test_a_damaged_bloom_filter_is_refused(stored):
    with pytest.raises(newir.ArgumentError, match="Bloom filter"):
        run_op("pyramid_hash", FILTERED | {"WhiteList": stored}, white_list_len=len(stored), **PYRAMID)


@pytest.mark.parametrize("is_distributed", [False, True])
def test_a_servers_lookup_needs_its_table_to_be_saved(tmp_path, is_distributed):
    writer, table, ids = LegacyWriter(), random(5, 3), np.int64([[4], [0], [2]])
    inputs = {"Ids": [writer.feed(name, [-1, 1], "int64", col=n) for n, name in enumerate("ab")]}
    inputs["W"] = writer.weight("table", table)
    settings = {"table_id": 1, "padding_idx": 0, "is_distributed": is_distributed}
    writer.op("distributed_lookup_table", inputs, {"Outputs": ["x", "y"]}, **settings)
    for column, name in enumerate("xy"):
        writer.fetch(name, column)
    writer.save_as_paddle_2(tmp_path / "m")
    model = newir.load_model(tmp_path)
    if is_distributed:
        assert [gap.reason for gap in model.report.gaps] == ["its table is on a parameter server"]
    else:
        np.testing.assert_equal(model(ids, ids[2:]), [table[ids[:, 0]] * (ids > 0), table[2:3]])
