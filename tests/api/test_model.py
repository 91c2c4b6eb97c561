import numpy as np
import pytest

import newir as paddle
from newir import callbacks, metric, nn
from support import assert_close, random

X = random(32, 4)
LABELS = (X[:, :1] > 0).astype("int64")
DATA = paddle.io.TensorDataset([paddle.Tensor(X), paddle.Tensor(LABELS)])


def prepared(rate=1.0):
    paddle.seed(0)
    model = paddle.Model(nn.Linear(4, 2))
    model.prepare(paddle.optimizer.SGD(rate, model.parameters()), nn.CrossEntropyLoss(), metric.Accuracy())
    return model


class Steps(callbacks.Callback):
    def on_train_begin(self, logs=None):
        self.seen = []

    def on_train_batch_end(self, step, logs=None):
        self.seen.append(step)


def test_a_model_learns_and_reports(capsys):
    model = prepared()
    model.fit(DATA, DATA, batch_size=8, epochs=10)
    assert "epoch 10/10, step 4  loss" in capsys.readouterr().out
    (scores,) = model.predict(DATA, batch_size=8, stack_outputs=True)
    assert model.evaluate(DATA, batch_size=8)["acc"] == (scores.argmax(1) == LABELS[:, 0]).mean() > 0.9


def test_accumulated_gradients_add_up():
    whole, halves = prepared(), prepared(0.5)
    whole.train_batch(X, LABELS)
    halves.fit(DATA, batch_size=16, accumulate_grad_batches=2, verbose=0)
    assert_close(halves.network.weight, whole.network.weight)


def test_num_iters_counts_steps_across_epochs():
    scheduler, steps = paddle.optimizer.lr.StepDecay(1.0, 1), Steps()
    prepared(scheduler).fit(DATA, batch_size=8, num_iters=6, callbacks=steps, verbose=0)
    assert (steps.seen, scheduler.last_epoch) == ([0, 1, 2, 3, 0, 1], 6)


def test_early_stopping_saves_the_best_model(tmp_path):
    steps, stopper = Steps(), callbacks.EarlyStopping(patience=2)
    prepared(0.0).fit(DATA, DATA, 32, epochs=9, save_dir=tmp_path, save_freq=2, callbacks=[steps, stopper])
    assert len(steps.seen) == 3
    assert {file.stem for file in tmp_path.glob("*.pdparams")} == {"0", "2", "best_model", "final"}


def test_saving_and_loading(tmp_path):
    trained, fresh = prepared(), prepared()
    trained.train_batch(X, LABELS)
    trained.save(tmp_path / "state")
    trained.save(tmp_path / "served", training=False)
    fresh.load(tmp_path / "state")
    assert_close(fresh.predict_batch(X)[0], paddle.jit.load(tmp_path / "served")(paddle.to_tensor(X)))
    other = paddle.Model(nn.Linear(3, 2))
    with pytest.raises(paddle.ArgumentError, match="weight"):
        other.load(tmp_path / "state")
    other.load(tmp_path / "state", skip_mismatch=True)
    assert_close(other.network.bias, trained.network.bias)


def test_metrics():
    scores, labels = paddle.to_tensor([[3.0, 2, 1], [1, 2, 3]]), paddle.to_tensor([1, 2])
    top = metric.Accuracy(topk=(1, 2))
    assert top.update(top.compute(scores, labels)) == top.accumulate() == [0.5, 1]
    assert metric.accuracy(scores, labels).item() == 0.5
    for measure, want in [(metric.Precision(), 1 / 2), (metric.Recall(), 1 / 3)]:
        measure.update(np.array([0.9, 0.5, 0.1, 0.2]), np.array([1, 0, 1, 1]))
        assert measure.accumulate() == want


def test_summary_and_flops_leave_the_network_as_it_was(capsys):
    net = nn.Sequential(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.Flatten(), nn.Linear(8, 3))
    net[1].eval()
    assert paddle.summary(net, (None, 1, 4, 4)) == {"total_params": 55, "trainable_params": 51}
    assert "[1, 2, 2, 2]" in capsys.readouterr().out

    def count_elements(layer, inputs, output):
        layer.total_ops += output.size

    assert paddle.flops(net, [1, 1, 4, 4], {nn.Flatten: count_elements}) == 80 + 16 + 8 + 24
    assert [layer.training for layer in net] == [True, False, True, True]
    assert not any(layer._forward_post_hooks for layer in net)
