"""`enable_compat` answers `import torch`. The ecosystem's tests compare its layers with PyTorch's."""

import builtins
import sys
from importlib import import_module
from types import ModuleType

import numpy as np
import pytest

import newir
from support import assert_close, random


def imported_in(module, statement="import torch"):
    variables = {"__name__": module}
    exec(statement, variables)
    return variables


@pytest.fixture(autouse=True)
def real(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", torch := ModuleType("torch"))
    original = builtins.__import__
    yield torch
    newir.enable_compat(silent=True)
    newir.disable_compat()
    assert builtins.__import__ is original


def test_every_form_of_import_gives_newir_until_it_is_disabled(real):
    newir.enable_compat()
    found = imported_in(
        "a", "import torch.nn.functional as F, torch.linalg\nfrom torch import nn\nfrom torch.nn import *"
    )
    assert (found["torch"].sin, found["F"].gelu, found["nn"].Module) == (
        newir.sin,
        newir.nn.functional.gelu,
        newir.nn.Layer,
    )
    assert found["torch"].nn.Linear is found["Linear"] is not newir.nn.Linear
    assert import_module("torch") is real
    with pytest.raises(ModuleNotFoundError, match=r"no module for torch\.fx"):
        imported_in("a", "import torch.fx")
    with pytest.raises(ImportError, match="nothing"):
        imported_in("a", "from torch import nothing")
    newir.disable_compat()
    assert imported_in("a")["torch"] is real
    with pytest.warns(UserWarning, match="not in effect"):
        newir.disable_compat()


def test_scopes_add_up_and_blocked_modules_are_left_out(real):
    def served():
        return [name for name in ("a", "a.x", "ab", "b", "b.x", "torch.x") if imported_in(name)["torch"] is not real]

    newir.enable_compat(scope="a")
    assert served() == ["a", "a.x"]
    newir.enable_compat(scope={"b"}, blocked_modules="b.x")
    assert served() == ["a", "a.x", "b"]
    with pytest.warns(UserWarning, match="all modules"):
        newir.enable_compat()
    assert served() == ["a", "a.x", "ab", "b"]


@pytest.mark.parametrize(("settings", "words"), [({"backend": "jax"}, "only backend"), ({"scope": 3}, "names of")])
def test_bad_settings_change_nothing(settings, words, real):
    with pytest.raises(newir.Error, match=words):
        newir.enable_compat(**settings)
    assert imported_in("a")["torch"] is real


def test_layers_have_pytorchs_layouts_in_a_compiled_function():
    newir.enable_compat()
    nn, x = imported_in("a")["torch"].nn, random(5, 2, 4)
    linear, attention = nn.Linear(4, 6), nn.MultiheadAttention(4, 2, add_zero_attn=True)
    assert_close(newir.jit.to_static(linear)(x), x @ linear.weight.numpy().T + linear.bias.numpy())
    attend = newir.jit.to_static(
        lambda x: attention(x, x, x, is_causal=True), [newir.static.InputSpec([None, None, 4])]
    )
    result, shares = attend(x)
    assert result.shape == [5, 2, 4]
    assert np.array_equal(shares[0].numpy() > 0, np.column_stack([np.tri(5), np.ones(5)]))
