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


def test_a_model_without_specs_is_saved_for_any_batch(tmp_path):
    model = prepared()
    model.fit(DATA, batch_size=5, verbose=0)
    model.save(tmp_path / "served", training=False)
    assert_close(paddle.load_model(tmp_path / "served").run({"x0": X})[0], model.predict_batch(X)[0])
    assert model.summary()["total_params"] == 10


def test_ordinary_mistakes_are_named():
    with pytest.raises(paddle.DTypeError, match=r"as in LeNet\(\)"):
        paddle.Model(paddle.vision.LeNet)
    with pytest.raises(paddle.DTypeError, match=r"as in MSELoss\(\)"):
        prepared().prepare(loss=nn.MSELoss)
    for run in (prepared().fit, prepared().evaluate, prepared().predict):
        with pytest.warns(UserWarning, match="list is taken for a whole batch") as caught:
            run([(X, LABELS)], batch_size=8, verbose=0)
        assert [warning.filename for warning in caught] == [__file__]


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


def test_auc_agrees_with_scikit_learn():
    from sklearn.metrics import roc_auc_score

    chances, labels = np.arange(32) % 9 / 8, LABELS[:, 0]
    auc = metric.Auc(num_thresholds=8)
    assert auc.accumulate() == 0
    for rows in np.split(np.arange(32), [5]):
        auc.update(np.stack([1 - chances, chances], 1)[rows], LABELS[rows])
    assert auc.accumulate() == pytest.approx(roc_auc_score(labels, chances))
    with pytest.raises(paddle.ArgumentError, match="softmax"):
        auc.update(np.array([[3.0, -1]]), np.array([1]))


def test_the_rate_falls_on_a_plateau():
    class Rates(callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            rates.append(self.model._optimizer.get_lr())

    rates, reducer = [], callbacks.ReduceLROnPlateau(factor=0.5, patience=2, min_delta=1e9, cooldown=2, min_lr=0.2)
    prepared().fit(DATA, DATA, 32, epochs=11, callbacks=[Rates(), reducer], verbose=0)
    assert rates == [1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.2, 0.2]
    with pytest.raises(paddle.ArgumentError, match="no scheduler"):
        prepared(paddle.optimizer.lr.StepDecay(1.0, 1)).fit(DATA, DATA, callbacks=reducer)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_terminal_gets_a_bar_and_a_log_only_lines(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    prepared().fit(DATA, DATA, batch_size=8, verbose=1)
    shown = capsys.readouterr().out
    assert ("| 0/4 [" in shown) == ("\r" in shown) == is_terminal
    assert [line.rpartition("\r")[2][:17] for line in shown.split("\n")] == [
        "epoch 1/1, step 4",
        "evaluated in 4 st",
        "",
    ]


def test_without_a_launcher_a_job_has_one_rank():
    from newir import distributed

    x, net = paddle.to_tensor([1.0, 2.0]), paddle.DataParallel(nn.Linear(2, 1))
    distributed.all_reduce(x, distributed.ReduceOp.AVG)
    distributed.all_gather(everyones := [], x)
    net(x).backward()
    assert [y.tolist() for y in everyones] == [[1, 2]] == net.state_dict()["weight"].grad.T.tolist()
    with pytest.raises(paddle.ArgumentError, match="1 is not among them"):
        distributed.broadcast(x, 1)
    with pytest.raises(paddle.ModeError, match="init_parallel_env"):
        paddle._C_ops.all_gather(paddle.to_tensor(0), x, [0, 1])
