"""Paddle 1's loops over packed sequences: a dynamic RNN, and decoding by beam search."""

import numpy as np
import pytest
from scipy import special

import newir
from legacy_programs import declare, translated
from legacy_writer import DTYPE_CODES, LegacyWriter
from newir import LoDTensor
from support import assert_close, random

END, BEAM, TURNS = 0, 2, 4
READ, WRITTEN = ["steps", "states", "w"], ["outputs", "states"]


def counter(writer, name, value=0):
    writer.variable(name, [1], "int64")
    return writer.op("fill_constant", {}, name, shape=[1], value=float(value), dtype=DTYPE_CODES["int64"])


def loop_while_less(writer, limit, reads=(), writes=()):
    writer.op("less_than", {"X": "i", "Y": limit}, writer.variable("goes on", [1], "bool"))
    return writer.block("while", {"Condition": "goes on", "X": reads}, {"Out": ["i", *writes]})


def dynamic_rnn(feed, level=0, pools=False, output="state"):
    """If it `pools`, a step is a sequence. Its output is the new `state`, or `bent`, which has the step's rows."""
    writer = LegacyWriter()
    declare(writer, feed)
    op, local = writer.op, writer.variable
    steps, states, outputs = map(writer.tensor_array, ["steps", "states", "outputs"])
    ranked = {"RankTable": op("lod_rank_table", {"X": "x"}, "ranks", level=level)}
    op("lod_tensor_to_array", {"X": "x", **ranked}, steps)
    first = op("reorder_lod_tensor_by_rank", {"X": "h0", **ranked}, "first")
    op("write_to_array", {"X": first, "I": counter(writer, "i")}, states)
    with loop_while_less(writer, op("max_sequence_len", ranked, "longest"), READ, WRITTEN):
        given, state = (op("read_from_array", {"X": x, "I": "i"}, local(f"{x}[i]")) for x in (steps, states))
        state = op("shrink_rnn_memory", {"X": state, "I": "i", **ranked}, local("running"))
        if pools:
            bent = op("sin", {"X": given}, local("bent"))
            given = op("sequence_pool", {"X": bent}, local("pooled"), pooltype="SUM")
        total = op("sum", {"X": [given, op("mul", {"X": state, "Y": "w"}, local("product"))]}, local("total"))
        state = op("tanh", {"X": total}, local("state"))
        op("write_to_array", {"X": output, "I": "i"}, outputs)
        op("write_to_array", {"X": state, "I": op("increment", {"X": "i"}, "i", step=1.0)}, states)
        op("less_than", {"X": "i", "Y": "longest"}, "goes on")
    op("array_to_lod_tensor", {"X": outputs, **ranked}, "y")
    return writer


def test_a_dynamic_rnn_runs_each_sequence_from_its_own_state():
    feed = {"x": LoDTensor(random(7, 2), [[0, 2, 6, 7]]), "h0": random(3, 2), "w": random(2, 2)}
    program, executor = translated(dynamic_rnn(feed)), newir.static.Executor()
    for offsets in ([0, 2, 6, 7], [0, 1, 1, 4]):
        x, want = random(offsets[-1], 2), []
        for rows, state in zip(np.split(x, offsets[1:-1]), feed["h0"], strict=True):
            want += [state := np.tanh(row + state @ feed["w"]) for row in rows]
        (y,) = executor.run(program, feed | {"x": LoDTensor(x, [offsets])}, ["y"])
        assert_close(y, np.array(want))
        assert y.lod == [offsets]


def append_gradient(writer):
    """As Paddle does, but the gradient's block only names what has a gradient, which is all that is read of it."""
    op, ranked = writer.op, {"RankTable": "ranks"}
    grads = {name: writer.tensor_array(f"{name}@GRAD") for name in ("steps", "states", "outputs")} | {"w": "w@GRAD"}
    op("lod_tensor_to_array", {"X": "y@GRAD", **ranked}, grads["outputs"])
    inputs = {"X": READ, "Out": ["i", *WRITTEN], "Out@GRAD": [grads[name] for name in WRITTEN]}
    outputs = {"X@GRAD": [grads[name] for name in READ]}
    with writer.block("while_grad", inputs, outputs, original_output_grad=inputs["Out@GRAD"]):
        for name in [*grads, "steps[i]", "states[i]", "bent", "pooled", "running", "product", "total", "state"]:
            op("assign", {"X": f"{name}@GRAD"}, f"{name}@GRAD")
    op("read_from_array", {"X": grads["states"], "I": counter(writer, "zero"), "X_W": "first"}, "first@GRAD")
    op("reorder_lod_tensor_by_rank_grad", {"X": "first@GRAD", **ranked}, "h0@GRAD")
    op("array_to_lod_tensor", {"X": grads["steps"], **ranked}, "x@GRAD")


def test_the_gradient_of_a_dynamic_rnn_is_that_of_each_sequence_alone():
    offsets, upstream = [0, 2, 6, 7], random(7, 2, seed=1)
    arrays = {"x": random(7, 2), "h0": random(3, 2), "w": random(2, 2)}
    feed = arrays | {"x": LoDTensor(arrays["x"], [offsets]), "y@GRAD": LoDTensor(upstream, [offsets])}
    writer = dynamic_rnn(feed)
    append_gradient(writer)
    got = newir.static.Executor().run(translated(writer), feed, [f"{name}@GRAD" for name in arrays])

    x, h0, w = sources = [newir.to_tensor(array, stop_gradient=False) for array in arrays.values()]
    rows = []
    for number, state in enumerate(h0):
        rows += [state := newir.tanh(x[n] + state @ w) for n in range(*offsets[number : number + 2])]
    for pair in zip(got, newir.grad(newir.stack(rows), sources, newir.to_tensor(upstream)), strict=True):
        assert_close(*pair)


def nested_rnn(x, h0, w, lod, output):
    """A step is a sequence of the finest level."""
    rows = []
    for number, state in enumerate(h0):
        for step in range(*lod[-2][number : number + 2]):
            bent = newir.sin(x[slice(*lod[-1][step : step + 2])])
            state = newir.tanh(bent.sum(0) + state @ w)
            rows.append(state[None] if output == "state" else bent)
    return newir.concat(rows)


@pytest.mark.parametrize("output", ["state", "bent"])
@pytest.mark.parametrize("coarser", [[], [[0, 1, 3]]])
def test_the_steps_of_a_dynamic_rnn_may_be_sequences(coarser, output):
    executor, program = newir.static.Executor(), None
    for lod in [*coarser, [0, 1, 4, 6], [0, 2, 3, 6, 7, 9, 10]], [*coarser, [0, 2, 2, 3], [0, 0, 3, 4]]:
        arrays = {"x": random(lod[-1][-1], 2), "h0": random(3, 2), "w": random(2, 2)}
        sources = [newir.to_tensor(array, stop_gradient=False) for array in arrays.values()]
        want = nested_rnn(*sources, lod, output)
        feed = arrays | {"x": LoDTensor(arrays["x"], lod), "y@GRAD": random(*want.shape, seed=1)}
        if program is None:
            writer = dynamic_rnn({name: feed[name] for name in arrays}, len(coarser), True, output)
            writer.variable("y@GRAD", [-1, 2])
            append_gradient(writer)
            program = translated(writer)
        y, grad = executor.run(program, feed, ["y", "x@GRAD"])
        assert y.lod == (lod[:-1] if output == "state" else lod)
        assert_close(y, want)
        assert_close(grad, newir.grad(want, sources[:1], newir.to_tensor(feed["y@GRAD"]))[0])


def test_ranking_the_finest_level_keeps_the_coarser_ones():
    lod, feed = [[0, 1, 3], [0, 2, 6, 7]], {"h0": random(3, 2), "w": random(2, 2)}
    feeds = [feed | {"x": LoDTensor(random(7, 2), levels)} for levels in (lod[1:], lod)]
    (want,), (got,) = (
        newir.static.Executor().run(translated(dynamic_rnn(x, level)), x, ["y"]) for level, x in enumerate(feeds)
    )
    assert_close(got, want)
    assert got.lod == lod


def test_reordering_moves_sequences_with_all_their_levels():
    writer, x = LegacyWriter(), LoDTensor(random(6, 2), [[0, 1, 4, 6], [0, 2, 3, 3, 4, 5, 6]])
    declare(writer, {"x": x})
    ranked = {"RankTable": writer.op("lod_rank_table", {"X": "x"}, "ranks")}
    writer.op("reorder_lod_tensor_by_rank", {"X": "x", **ranked}, "y")
    writer.op("reorder_lod_tensor_by_rank_grad", {"X": "y", **ranked}, "back")
    y, back = newir.static.Executor().run(translated(writer), {"x": x}, ["y", "back"])
    assert_close(y, np.asarray(x)[[2, 3, 4, 5, 0, 1]])
    assert_close(back, x)
    assert (y.lod, back.lod) == ([[0, 3, 5, 6], [0, 1, 1, 2, 3, 4, 6]], x.lod)


def beam_decoder(feed):
    """`moves` scores each token after each token. Earlier moves count less, or their order would leave ties."""
    writer = LegacyWriter()
    declare(writer, feed)
    op, local = writer.op, writer.variable
    arrays = {"ids": writer.tensor_array("all ids", "int64"), "scores": writer.tensor_array("all scores")}
    counter(writer, "i")
    for name, array in arrays.items():
        op("write_to_array", {"X": name, "I": "i"}, array)
    with loop_while_less(writer, counter(writer, "turns", TURNS)):
        ids, scores = (op("read_from_array", {"X": x, "I": "i"}, local(f"{x}[i]")) for x in arrays.values())
        moves = op("lookup_table", {"W": "moves", "Ids": ids}, local("next"))
        faded = op("scale", {"X": scores}, local("faded"), scale=0.75)
        totals = op("elementwise_add", {"X": moves, "Y": faded}, local("totals"))
        chosen = {f"selected_{name}": local(f"selected {name}") for name in arrays}
        inputs = {"pre_ids": ids, "pre_scores": scores, "scores": totals}
        op("beam_search", inputs, chosen, level=0, beam_size=BEAM, end_id=END, is_accumulated=True)
        op("increment", {"X": "i"}, "i", step=1.0)
        for name, array in zip(chosen.values(), arrays.values(), strict=True):
            op("write_to_array", {"X": name, "I": "i"}, array)
        op("less_than", {"X": "i", "Y": "turns"}, "goes on")
    results = {"SentenceIds": "sentences", "SentenceScores": "their scores"}
    op("beam_search_decode", {"Ids": "all ids", "Scores": "all scores"}, results, beam_size=BEAM, end_id=END)
    return writer


def best_paths(start, moves):
    beam = [([start], [0.0])]
    for _ in range(TURNS):
        ended = [(ids, scores) for ids, scores in beam if ids[-1] == END]
        longer = [
            ([*ids, token], [*scores, 0.75 * scores[-1] + move])
            for ids, scores in beam
            if ids[-1] != END
            for token, move in enumerate(moves[ids[-1]])
        ]
        beam = sorted(ended + longer, key=lambda path: -path[1][-1])[:BEAM]
    return beam


def decoder_feed(seed):
    lod = [[0, 1, 2, 3]] * 2
    feed = {"ids": LoDTensor(np.int64([[1], [2], [4]]), lod), "scores": LoDTensor(np.zeros((3, 1), "f"), lod)}
    return feed | {"moves": special.log_softmax(random(5, 5, seed=seed), 1)}


def test_beam_search_decodes_the_best_sentences_of_each_source():
    program, executor = translated(beam_decoder(decoder_feed(0))), newir.static.Executor()
    for feed in map(decoder_feed, range(6)):
        ids, scores = executor.run(program, feed, ["sentences", "their scores"])
        paths = [path for start in (1, 2, 4) for path in best_paths(start, feed["moves"])]
        assert np.asarray(ids).tolist() == [token for tokens, _ in paths for token in tokens]
        assert np.asarray(scores).tolist() == pytest.approx([x for _, totals in paths for x in totals], abs=1e-5)
        assert ids.lod == scores.lod == [[0, 2, 4, 6], np.cumsum([0, *(len(x) for x, _ in paths)]).tolist()]
