import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import newir
from newir import _C_ops, _ir_ops, static


def test_one_call_computes_or_records():
    array = np.float32([[1, 2], [3, 5]])
    assert _C_ops.mean(newir.to_tensor(array), [1], False).tolist() == [1.5, 4]
    newir.enable_static()
    assert (newir.in_dynamic_mode(), newir.in_new_ir_mode(), newir.in_dynamic_or_new_ir_mode()) == (False, True, True)
    result = _C_ops.mean(static.data("modes_x", [-1, 2]), [1], False)
    assert static.default_main_program().ops[-1] is result.defining_op
    assert static.Executor().run(feed={"modes_x": array}, fetch_list=[result])[0].tolist() == [1.5, 4]
    newir.disable_static()
    assert newir.in_dynamic_mode()


def test_a_record_keeps_its_signature_and_doc():
    assert list(inspect.signature(_C_ops.mean).parameters) == ["x", "axis", "keepdim"]
    assert "mean" in _C_ops.mean.__doc__


def test_a_static_only_op_names_the_way_out():
    x = newir.ones([2])
    with pytest.raises(newir.ModeError, match=r"mean_grad: it exists only in static mode; call newir\.enable_static"):
        _ir_ops.mean_grad(x, x)
    with pytest.raises(newir.ModeError, match=r"newir\._ir_ops\.mean_grad"):
        _C_ops.mean_grad  # noqa: B018
    with pytest.raises(newir.ModeError, match="data: it exists only in static mode"):
        static.data("x", [1])
    assert set(dir(_C_ops)) < set(dir(_ir_ops))
    assert not hasattr(_C_ops, "mean_grad")


def test_a_value_outside_its_program_says_where_it_was_made():
    with static.program_guard(static.Program()):
        leaked = static.data("x", [1])
    with pytest.raises(newir.ModeError, match=r"(?s)static value in eager mode.*leaked = static\.data"):
        newir.exp(leaked)
    with static.program_guard(static.Program()), pytest.raises(newir.IRError, match="belongs to another program"):
        newir.exp(leaked)
    with pytest.raises(newir.ModeError, match="no truth"):
        bool(leaked)


def test_an_error_shows_the_shapes_and_the_line():
    with static.program_guard(static.Program()), pytest.raises(newir.ShapeError) as caught:
        static.data("x", [None, 784]) @ static.data("w", [128, 10])
    first, second = str(caught.value).splitlines()
    assert first == "matmul: the inner dimensions differ: tensor<?x784xf32> @ tensor<128x10xf32>"
    assert second.endswith('static.data("x", [None, 784]) @ static.data("w", [128, 10])')
    with pytest.raises(ValueError, match=r"add: the shapes do not broadcast: tensor<2x3xf32> and tensor<4xf32>"):
        newir.ones([2, 3]) + newir.ones([4])


def test_a_guard_restores_the_mode_after_a_switch_or_an_error():
    program = static.Program()
    with pytest.raises(KeyError), static.program_guard(program):
        newir.disable_static()
        assert newir.ones([1]).item() == 1
        newir.enable_static()
        static.data("x", [1])
        raise KeyError
    assert newir.in_dynamic_mode()
    assert len(program.ops) == 1


def test_threads_have_their_own_mode():
    with ThreadPoolExecutor(1) as other:
        other.submit(newir.enable_static).result()
        assert newir.in_dynamic_mode()
        assert other.submit(newir.in_new_ir_mode).result()
    newir.enable_static()
    with ThreadPoolExecutor(1) as other:
        assert other.submit(newir.in_dynamic_mode).result()


def test_tasks_have_their_own_mode():
    async def observe(switch):
        switch()
        await asyncio.sleep(0)
        return newir.in_dynamic_mode()

    async def main():
        return await asyncio.gather(observe(int), observe(newir.enable_static), observe(int)), newir.in_dynamic_mode()

    assert asyncio.run(main()) == ([True, False, True], True)
    assert newir.in_dynamic_mode()


def test_a_task_does_not_outlive_the_guard_that_it_inherited():
    async def observe():
        return newir.in_dynamic_mode()

    async def main():
        with static.program_guard(static.Program()):
            task = asyncio.create_task(observe())
            newir.enable_static()
            after_a_switch = asyncio.create_task(observe())
        return await task, await after_a_switch

    assert asyncio.run(main()) == (True, True)
