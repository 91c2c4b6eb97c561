"""Printing and asserting on a GPU."""

import pytest

import newir
from effect_cases import check_doubling, check_restarting, doubling, restarting


@pytest.mark.parametrize(("write", "check"), [(doubling, check_doubling), (restarting, check_restarting)])
def test_a_model_and_a_layer_act_as_on_the_cpu(tmp_path, capsys, write, check):
    check(newir.load_model(path := write(tmp_path), device="cuda"), capsys)
    newir.set_device("gpu")
    newir.jit.save(newir.jit.load(path), tmp_path / "again")
    layer = newir.jit.load(tmp_path / "again.newir")
    check(lambda *arrays: layer(*map(newir.to_tensor, arrays)).numpy(), capsys)
