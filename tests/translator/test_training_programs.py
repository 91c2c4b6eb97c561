"""Legacy training programs, run for several steps after their startup programs."""

import numpy as np
import pytest

import newir
from legacy_programs import deserialized, run_op
from legacy_writer import LegacyWriter
from newir import LoDTensor
from newir.formats.schema import SELECTED_ROWS
from support import assert_close, random

WEIGHT, RATE, STEPS = random(3, 3) / 2, 0.1, 4
ZEROS = np.zeros_like(WEIGHT)


def started(**initial):
    """An executor that has run a startup program, and a writer that knows that program's variables."""
    startup, main, executor = LegacyWriter(), LegacyWriter(), newir.static.Executor()
    for name, given in ({"w": WEIGHT, "rate": [RATE]} | initial).items():
        array = np.float32(given)
        main.weight(name, array)
        settings = {"shape": list(array.shape), "dtype": 5, "fp32_values": array.ravel().tolist()}
        startup.op("assign_value", {}, startup.weight(name, array), **settings)
    executor.run(deserialized(startup))
    return executor, main


def write_loss_and_gradient(writer):
    """The loss is the mean of tanh(x w) w, so w has two gradients to sum."""
    op = writer.op
    op("mul", {"X": writer.variable("x", [-1, 3]), "Y": "w"}, "a")
    op("mul", {"X": op("tanh", {"X": "a"}, "b"), "Y": "w"}, "c")
    op("mean", {"X": "c"}, writer.variable("loss", [1]))
    op("fill_constant", {}, "loss@GRAD", shape=[1], value=1.0, dtype=5)
    op("mean_grad", {"X": "c", "Out@GRAD": "loss@GRAD"}, {"X@GRAD": "c@GRAD"})
    op("mul_grad", {"X": "b", "Y": "w", "Out@GRAD": "c@GRAD"}, {"X@GRAD": "b@GRAD", "Y@GRAD": "w@GRAD@RENAME@0"})
    op("tanh_grad", {"Out": "b", "Out@GRAD": "b@GRAD"}, {"X@GRAD": "a@GRAD"})
    op("mul_grad", {"X": "x", "Y": "w", "Out@GRAD": "a@GRAD"}, {"Y@GRAD": "w@GRAD@RENAME@1"})
    op("sum", {"X": ["w@GRAD@RENAME@0", "w@GRAD@RENAME@1"]}, "w@GRAD")


def loss_and_gradient(x, w):
    hidden, seed = np.tanh(x @ w), np.full_like(x, 1 / x.size)
    return (hidden @ w).mean(), hidden.T @ seed + x.T @ (seed @ w.T * (1 - hidden**2))


def write_update(writer, type, state=(), rate="rate", **attrs):
    kept = {"Param": "w"} | {slot: slot for slot in state}
    outputs = {f"{slot}Out": name for slot, name in kept.items()}
    writer.op(type, {**kept, "Grad": "w@GRAD", "LearningRate": rate}, outputs, **attrs)


def sgd(grads):
    return RATE * grads[-1]


def decayed_sum(terms, decay):
    return sum(decay**age * term for age, term in enumerate(reversed(terms)))


def nesterov(grads):
    return RATE * (grads[-1] + 0.5 * decayed_sum(grads, 0.5))


def adagrad(grads):
    return RATE * grads[-1] / (np.sqrt(sum(x * x for x in grads)) + 0.01)


def adam(grads):
    mean = 0.1 * decayed_sum(grads, 0.9) / (1 - 0.9 ** len(grads))
    square = 0.25 * decayed_sum([x * x for x in grads], 0.75) / (1 - 0.75 ** len(grads))
    return RATE * mean / (np.sqrt(square) + 0.01)


def check_steps(executor, writer, change):
    """`change` gives what a step takes from the weight, from all gradients so far."""
    program, want, grads = deserialized(writer), WEIGHT, []
    for step in range(STEPS):
        x = random(2 + step, 3)
        loss, grad = loss_and_gradient(x, want)
        want = want - change(grads := [*grads, grad])
        got_loss, got = executor.run(program, {"x": x}, ["loss", "w"])
        assert_close(got_loss, [loss])
        assert_close(got, np.float32(want))


ADAM_STATE = {"Moment1": ZEROS, "Moment2": ZEROS, "Beta1Pow": [0.9], "Beta2Pow": [0.75]}
ADAM = {"beta2": 0.75, "epsilon": 0.01}


@pytest.mark.parametrize(
    ("type", "state", "attrs", "change"),
    [
        ("sgd", {}, {}, sgd),
        ("momentum", {"Velocity": ZEROS}, {"mu": 0.5, "use_nesterov": True}, nesterov),
        ("adagrad", {"Moment": ZEROS}, {"epsilon": 0.01}, adagrad),
        ("adam", ADAM_STATE, ADAM, adam),
    ],
)
def test_an_optimizer_keeps_its_state_between_steps(type, state, attrs, change):
    executor, writer = started(**state)
    write_loss_and_gradient(writer)
    write_update(writer, type, state, **attrs)
    check_steps(executor, writer, change)


def test_a_clipped_gradient_and_a_rate_that_follows_a_counter():
    executor, writer = started(step=[0])
    writer.op("elementwise_div", {"X": "rate", "Y": writer.op("increment", {"X": "step"}, "step")}, "decayed")
    write_loss_and_gradient(writer)
    writer.op("clip_by_norm", {"X": "w@GRAD"}, "w@GRAD", max_norm=0.01)
    write_update(writer, "sgd", rate="decayed")
    check_steps(executor, writer, lambda grads: sgd(grads) / len(grads) * 0.01 / np.linalg.norm(grads[-1]))


def test_an_evaluation_program_sees_each_step():
    (executor, training), (_, evaluation) = started(), started()
    write_loss_and_gradient(training)
    write_update(training, "sgd")
    evaluation.op("mul", {"X": evaluation.variable("x", [-1, 3]), "Y": "w"}, "y")
    training, evaluation, x, want = deserialized(training), deserialized(evaluation), random(2, 3), WEIGHT
    for _ in range(STEPS):
        executor.run(training, {"x": x}, ["loss"])
        want = want - RATE * loss_and_gradient(x, want)[1]
        assert_close(executor.run(evaluation, {"x": x}, ["y"])[0], x @ want)


def test_a_lazy_adam_moves_only_the_rows_that_were_looked_up():
    executor, writer = started(**ADAM_STATE)
    op, table = writer.op, {"W": "w", "Ids": writer.variable("ids", [-1, 1], "int64", lod_level=1)}
    op("sequence_pool", {"X": op("lookup_table", table, "rows", is_sparse=True)}, "sums", pooltype="SUM")
    op("fill_any_like", {"X": "sums"}, "sums@GRAD", value=1.0)
    op("sequence_pool_grad", {"X": "rows", "Out@GRAD": "sums@GRAD"}, {"X@GRAD": "rows@GRAD"}, pooltype="SUM")
    writer.message.blocks[0].vars.add(name=b"w@GRAD", type={"type": SELECTED_ROWS})
    op("lookup_table_grad", {**table, "Out@GRAD": "rows@GRAD"}, {"W@GRAD": "w@GRAD"}, is_sparse=True)
    write_update(writer, "adam", ADAM_STATE, lazy_mode=True, **ADAM)
    program = deserialized(writer)
    for ids in ([[0], [0]], [[2], [2]]):
        (got,) = executor.run(program, {"ids": LoDTensor(np.int64(ids), [[0, 1, 2]])}, ["w"])
    assert_close(got, WEIGHT - np.float32([[adam([2])], [0], [adam([0, 2])]]))


def test_the_mean_overlap_of_a_segmentation_is_over_the_classes_that_occur():
    inputs = {"Predictions": np.int32([[0, 0], [1, 3]]), "Labels": np.int32([[0, 1], [1, 3]])}
    inputs["InWrongs"] = [np.int32([0, 0, 0, 3])]
    mean, wrong, correct = run_op("mean_iou", inputs, "OutMeanIou OutWrong OutCorrect", num_classes=4)
    assert (wrong.tolist(), correct.tolist()) == ([1, 1, 0, 3], [1, 1, 0, 1])
    assert_close(mean, np.float32([(1 / 2 + 1 / 2 + 1 / 4) / 3]))


@pytest.mark.parametrize(("weight", "area", "counted"), [(1, 0.875, 2), (0, 1, 1)])
def test_auc_does_not_count_a_batch_whose_tags_left_nothing(weight, area, counted):
    inputs = {"Predict": np.float32([[0.3], [0.3]]), "Label": np.int64([[1], [0]])}
    inputs |= {"StatPos": np.int64([[0, 0, 0, 1, 0]]), "StatNeg": np.int64([[1, 0, 0, 0, 0]])}
    inputs["InsTagWeight"] = np.float32([[weight], [1]])
    found, positives, _ = run_op("auc", inputs, "AUC StatPosOut StatNegOut", num_thresholds=4, slide_steps=0)
    assert (found.item(), positives.sum()) == (area, counted)


def test_a_second_pass_reads_the_weight_that_the_first_has_updated():
    """As in a GAN: d descends the sum of g d, and then g does."""
    executor, main = started(g=[1], d=[2])
    main.op("elementwise_mul", {"X": "g", "Y": "d"}, "y")
    for name, slot, seed in [("d", "Y", "y@GRAD"), ("g", "X", "grad/y@GRAD")]:
        main.op("fill_constant", {}, seed, shape=[1], value=1.0, dtype=5)
        main.op("elementwise_mul_grad", {"X": "g", "Y": "d", "Out@GRAD": seed}, {f"{slot}@GRAD": f"{name}@GRAD"})
        main.op("sgd", {"Param": name, "Grad": f"{name}@GRAD", "LearningRate": "rate"}, {"ParamOut": name})
    assert_close(np.ravel(executor.run(deserialized(main), {}, ["y", "d", "g"])), np.float32([2, 1.9, 0.81]))


def test_a_backup_that_is_declared_without_its_shape_is_restored():
    """Paddle's moving averages save their `restore_program` so."""
    (executor, apply), restore = started(), LegacyWriter()
    apply.op("assign", {"X": "w"}, apply.weight("backup", ZEROS))
    apply.op("scale", {"X": "w"}, "w", scale=0.0)
    restore.op("assign", {"X": restore.weight("backup", np.float32(0))}, restore.weight("w", np.float32(0)))
    apply, restore = deserialized(apply), deserialized(restore)
    with pytest.raises(newir.ArgumentError, match="'backup' has no value"):
        executor.run(restore)
    for _ in range(2):
        assert_close(np.stack(executor.run(apply, {}, ["w", "backup"])), np.stack([ZEROS, WEIGHT]))
        assert_close(executor.run(restore, {}, ["w"])[0], WEIGHT)
