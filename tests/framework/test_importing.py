"""Most of newir is imported on first use, which must make no difference but to the time."""

import subprocess
import sys

import pytest


def run(script):
    result = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_nothing_that_comes_later_changes_the_core():
    script = """
import sys, newir
from newir_cinn.prim import PRIMITIVES
from newir_core.dispatch.op import OPS
from newir_core.ir import HOOKS, Value
from newir_core.ir.graph import PROGRAM_METHODS
from newir_core.utils.flags import _flags

def names():
    return set().union(OPS, PRIMITIVES, HOOKS, PROGRAM_METHODS, _flags, dir(newir.Tensor), dir(Value))

before = names()
print(*{"newir.nn", "newir.jit", "newir.explain", "newir.optimizer", "IPython", "scipy"} & {*sys.modules})
for module in (newir, newir.static):
    for name in dir(module):
        getattr(module, name)
print(*names() - before)
"""
    assert run(script) == ["initialize"]  # which is for the parameters of a LazyGuard


@pytest.mark.parametrize("module", "amp distributed explain hapi io jit nn optimizer static.nn vision".split())
def test_any_module_can_come_first(module):
    assert run(f"import newir; print(newir.{module}.__name__)") == [f"newir.{module}"]


def test_a_first_use_inside_a_trace_is_no_side_effect():
    script = """
import newir

def function(x):
    return newir.nn.functional.relu(newir.linalg.norm(x)) + newir.vision.transforms.hflip(x).sum()

compiled = newir.jit.to_static(function)
print(*(compiled(newir.ones([1, 2, 2])).item() for _ in range(3)))
"""
    assert run(script) == ["6.0"] * 3


@pytest.mark.parametrize("before", ["pass", "gc.disable()", "gc.freeze()"])
def test_importing_leaves_the_collector_as_it_was(before):
    state = "print(gc.isenabled(), gc.get_freeze_count() > 1000)"
    words = run(f"import gc, numpy; {before}; {state}; import newir; {state}")
    assert words[:2] == words[2:]


def test_a_cached_plan_runs_without_the_code_generator():
    script = "import sys, newir; newir.ones([3]).exp().numpy(); print('newir_cinn.loops.ir' in sys.modules)"
    run(script)
    assert run(script) == ["False"]
