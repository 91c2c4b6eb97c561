import pytest

import newir
from trust.public_api import SNAPSHOT, complaint, incompatibility

LINES = SNAPSHOT.read_text().splitlines()


def test_every_name_of_the_snapshot_still_takes_the_same_calls():
    assert len(LINES) > 1000
    if message := complaint(LINES):
        pytest.fail(message, pytrace=False)


def test_a_removed_or_changed_name_is_reported(monkeypatch):
    monkeypatch.delattr(newir, "tanh")
    monkeypatch.delattr(newir.nn.Layer, "train")
    monkeypatch.setattr(newir, "seed", lambda value: None)
    monkeypatch.setattr(newir, "FormatError", type("FormatError", (newir.Error,), {}))
    message = complaint(LINES)
    assert "newir.tanh(x, name=None) is gone" in message
    assert "newir.nn.Layer.train(self" in message
    assert "newir.seed: it no longer takes 'seed' by name" in message
    assert "newir.FormatError no longer derives from builtins.ValueError" in message


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("(x, axis=0)", "(x, axis=0, keepdim=False, *, out=None)", None),
        ("(x, *, axis=0)", "(x=None, axis=0)", None),
        ("(self, /, x)", "(tensor, x)", None),
        ("(x, axis=0)", "(x, dim=0)", "it no longer takes 'axis' by name"),
        ("(x, axis=0)", "(x, keepdim=False, axis=0)", "'axis' is no longer argument 2"),
        ("(x, axis=0)", "(x, *, axis=0)", "'axis' is no longer argument 2"),
        ("(x, y, /)", "(x)", "'y' is no longer argument 2"),
        ("(x, axis=0)", "(x, axis=-1)", "the default of 'axis' is no longer 0"),
        ("(x, axis=0)", "(x, axis)", "the default of 'axis' is no longer 0"),
        ("(x)", "(x, *, axis)", "it needs the new argument 'axis'"),
        ("(x, **options)", "(x)", "it no longer takes **kwargs"),
        ("(*sizes)", "(dtype=None, *sizes)", "'dtype' takes the place of the first of *args"),
    ],
)
def test_only_changes_that_break_a_call_count(old, new, reason):
    assert incompatibility(old, new) == reason
