"""A tensor array as a result."""

import numpy as np
import pytest

import newir
from array_cases import growing, index
from legacy_programs import deserialized
from legacy_writer import LegacyWriter


@pytest.fixture
def folder(tmp_path):
    writer = growing()
    writer.fetch("all")
    writer.fetch("i", col=1)
    writer.save_as_paddle_2(tmp_path / "m")
    return tmp_path


def listed(elements):
    return [x.tolist() for x in elements]


@pytest.mark.parametrize(("x", "want"), [(1, [[1], [1] * 2, [1] * 4]), (9, [])])
def test_a_model_gives_the_list_that_its_loop_built(folder, x, want):
    model = newir.load_model(folder)
    elements, count = model([x])
    assert (listed(elements), count.item()) == (want, len(want))
    assert model.outputs[0] == ("all", newir.float32, [-1])


def test_an_executor_fetches_an_array_by_name():
    executor, program = newir.static.Executor(), deserialized(growing())
    assert executor.run(program, {"x": [2]}, ["i"])[0].item() == 2
    (elements,) = executor.run(program, {"x": [2]}, ["all"], return_numpy=False)
    assert (listed(elements), {type(x) for x in elements}) == ([[2], [2, 2]], {newir.Tensor})
    with pytest.raises(newir.ArgumentError, match="cannot feed 'all'"):
        executor.run(program, {"x": [2], "all": [[1.0]]}, ["all"])


@pytest.mark.parametrize("is_place_fed", [False, True])
def test_elements_keep_their_lods(is_place_fed):
    writer = LegacyWriter()
    array = writer.tensor_array("all")
    writer.message.blocks[0].vars[-1].type.tensor_array.lod_level = 1
    writer.op("write_to_array", {"X": writer.feed("a", [-1], lod_level=1), "I": index(writer, 0)}, array)
    place = writer.feed("place", [1], "int64")
    second = {"X": writer.feed("b", [-1], lod_level=1), "I": place if is_place_fed else index(writer, 1)}
    writer.op("write_to_array", second, array)
    writer.fetch(array)
    feed = {"a": newir.LoDTensor(np.float32([1, 2]), [[0, 1, 2]]), "b": newir.LoDTensor(np.float32([3]), [[0, 1]])}
    executor, program = newir.static.Executor(), deserialized(writer)
    (elements,) = executor.run(program, feed | {"place": [1]})
    assert [(np.asarray(x).tolist(), x.lod) for x in elements] == [([1, 2], [[0, 1, 2]]), ([3], [[0, 1]])]
    if is_place_fed:
        with pytest.raises(newir.OutOfRangeError, match="nothing was written at 1"):
            executor.run(program, feed | {"place": [2]})


def test_what_gives_only_tensors_refuses_it(folder):
    with pytest.raises(newir.UnsupportedError, match="load_model"):
        newir.inference.create_predictor(newir.inference.Config(folder))
    with pytest.raises(newir.UnsupportedError, match="load_model"):
        newir.jit.load(folder)([1.0])
