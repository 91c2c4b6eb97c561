import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir import inference
from support import assert_close, random

W, B = random(4, 3), random(3)


def dense(shape=(-1, 4)):
    writer = LegacyWriter()
    writer.op("matmul_v2", {"X": writer.feed("x", shape), "Y": writer.weight("w", W)}, "product")
    writer.op("elementwise_add", {"X": "product", "Y": writer.weight("b", B)}, "y", axis=-1)
    writer.fetch("y")
    return writer


def predict(predictor, x):
    predictor.get_input_handle(*predictor.get_input_names()).copy_from_cpu(x)
    assert predictor.run() is True
    return predictor.get_output_handle(*predictor.get_output_names()).copy_to_cpu()


@pytest.fixture
def config(tmp_path):
    dense().save_as_paddle_2(tmp_path / "net")
    return inference.Config(str(tmp_path / "net.pdmodel"), str(tmp_path / "net.pdiparams"))


def test_every_way_to_name_a_model(tmp_path, config):
    writer = dense()
    writer.save_as_paddle_1(tmp_path / "old")
    (tmp_path / "graph").write_bytes(program := writer.program_bytes())
    (tmp_path / "numbers").write_bytes(weights := writer.combined_weights())
    by_parts, from_memory = inference.Config(), inference.Config()
    by_parts.set_prog_file(tmp_path / "graph")
    by_parts.set_params_file(tmp_path / "numbers")
    from_memory.set_model_buffer(program, len(program), weights, len(weights))
    newir.jit.save(newir.jit.load(tmp_path / "old"), tmp_path / "own/net")
    others = [(config,), (tmp_path / "old",), (tmp_path, "net"), (tmp_path / "own",)]
    for way in [config, by_parts, from_memory, *(inference.Config(*arguments) for arguments in others)]:
        predictor = inference.create_predictor(way)
        assert (predictor.get_input_names(), predictor.get_output_names()) == (["x"], ["y"])
        assert_close(predict(predictor, random(2, 4)), random(2, 4) @ W + B)


def test_handles_outlive_runs_and_hold_copies(config):
    predictor, x = inference.create_predictor(config), random(2, 4)
    source, result = predictor.get_input_handle("x"), predictor.get_output_handle("y")
    assert (source.shape(), source.type()) == ([-1, 4], inference.DataType.FLOAT32)
    source.reshape([2, 4])
    source.copy_from_cpu(x)
    x[:] = 0
    predictor.run()
    result.copy_to_cpu()[:] = 0
    assert_close(result.copy_to_cpu(), random(2, 4) @ W + B)
    source.share_external_data(shared := newir.ones([5, 4]))
    shared.zero_()
    predictor.run()
    assert result.shape() == [5, 3]
    assert_close(result.copy_to_cpu(), np.tile(B, (5, 1)))
    assert_close(predictor.run([newir.zeros([1, 4])])[0].numpy(), B[None])


def test_a_saved_size_does_not_bind_a_predictor(tmp_path):
    dense([1, 7, 4]).save_as_paddle_1(tmp_path)
    predictor = inference.create_predictor(inference.Config(tmp_path))
    for shape in [(1, 7, 4), (2, 9, 4), (1, 3, 4), (1, 7, 4)]:
        assert_close(predict(predictor, random(*shape)), random(*shape) @ W + B)
    with pytest.raises(newir.ShapeError, match="matmul"):
        predict(predictor, random(1, 7, 5))


def test_a_list_takes_the_dtype_of_its_input(config):
    assert_close(predict(inference.create_predictor(config), [[1, 0, 0.5, 0]]), W[:1] + W[2:3] / 2 + B)


def test_sequences(tmp_path):
    writer = LegacyWriter()
    writer.fetch(writer.op("relu", {"X": writer.feed("x", [-1, 2], lod_level=1)}, "rows"))
    writer.fetch(writer.op("sequence_pool", {"X": "rows"}, "sums", pooltype="SUM"), col=1)
    writer.save_as_paddle_1(tmp_path)
    predictor = inference.create_predictor(inference.Config(tmp_path))
    predictor.get_input_handle("x").set_lod([[0, 1, 3]])
    predictor.get_input_handle("x").copy_from_cpu(np.ones((3, 2), "float32"))
    predictor.run()
    assert predictor.get_output_handle("rows").lod() == [[0, 1, 3]]
    assert predictor.get_output_handle("sums").copy_to_cpu().tolist() == [[1, 1], [2, 2]]


def test_clones_run_side_by_side_and_compile_nothing(config):
    pool = inference.PredictorPool(config, 4)
    predict(pool.retrieve(0), random(2, 4))
    with newir.profile() as profile:
        predict(pool.retrieve(1), random(2, 4))
    assert not [event for event in profile.events if event.category == "compile"]

    def work(number):
        for _ in range(50):
            assert_close(predict(pool.retrieve(number), random(number + 2, 4)), random(number + 2, 4) @ W + B)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_tuning_is_accepted_and_what_changes_results_is_not(config):
    config.disable_gpu()
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    config.switch_ir_optim(False)
    config.delete_pass("fc_fuse_pass")
    config.set_cpu_math_library_num_threads(1)
    assert (config.mkldnn_enabled(), config.ir_optim(), config.cpu_math_library_num_threads()) == (True, False, 1)
    assert_close(predict(inference.create_predictor(config), random(2, 4)), random(2, 4) @ W + B)
    for call in (config.enable_mkldnn_bfloat16, config.enable_tensorrt_engine, config.enable_xpu):
        with pytest.raises(newir.UnsupportedError):
            call()
    with pytest.raises(newir.UnsupportedError, match="Half"):
        config.enable_use_gpu(100, 0, inference.PrecisionType.Half)


def test_mistakes_are_named(config, tmp_path):
    predictor = inference.create_predictor(config)
    for call, message in [
        (predictor.run, "the feed lacks 'x'"),
        (predictor.get_output_handle("y").copy_to_cpu, "run the predictor"),
        (lambda: predictor.get_input_handle("image"), "its inputs are 'x'"),
        (lambda: predict(predictor, np.ones((1, 4))), "must be float32"),
        (lambda: inference.create_predictor(inference.Config()), "set_model"),
        (
            lambda: inference.create_predictor(inference.Config(config.prog_file(), tmp_path / "no")),
            "no parameter file",
        ),
    ]:
        with pytest.raises(newir.Error, match=message):
            call()


ALIASING = """
import sys, newir
assert "paddle" not in sys.modules
newir.alias_paddle()
newir.alias_paddle()
import paddle.nn.functional as F
from paddle.inference import Config
import paddle
assert paddle is newir and F is newir.nn.functional and Config is newir.inference.Config
assert F.__spec__.name == "newir.nn.functional"
from paddle.utils import try_import, unique_name
assert paddle.__version__ == paddle.version.full_version == "3.3.1" != newir.version.newir_version
try:
    import paddle.no_such_part
except ModuleNotFoundError as error:
    print(error.name)
"""


def test_the_alias_gives_the_same_modules():
    result = subprocess.run([sys.executable, "-c", ALIASING], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("paddle.no_such_part\n", "")


def test_the_alias_does_not_replace_a_paddle_in_use(monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle", np)
    with pytest.raises(newir.ModeError, match="imported already"):
        newir.alias_paddle()


@pytest.mark.parametrize("suffix", [".pdmodel", ".json"])
def test_paddles_file_names_stand_for_what_jit_save_wrote(tmp_path, suffix):
    prefix = f"{tmp_path}/v1.0"
    newir.jit.save(lambda x: x * 2, prefix, [newir.static.InputSpec([3])])
    predictor = inference.create_predictor(inference.Config(prefix + suffix, prefix + ".pdiparams"))
    assert_close(predictor.run([B])[0], B * 2)


def test_what_a_model_writes_into_an_input_stays_there(tmp_path):
    writer = LegacyWriter()
    writer.op("scale", {"X": writer.feed("count", [-1])}, "count", bias=1.0)
    writer.fetch(writer.op("scale", {"X": "count"}, "twice", scale=2.0))
    writer.save_as_paddle_2(tmp_path / "net")
    predictor = inference.create_predictor(inference.Config(str(tmp_path / "net.pdmodel")))
    tensor, array = newir.to_tensor([1.0, 5.0]), np.float32([1, 5])
    assert [predictor.run([tensor])[0].tolist() for _ in range(2)] == [[4, 12], [6, 14]]
    predictor.run([array])
    predictor.run()
    assert tensor.tolist() == predictor.get_input_handle("count").copy_to_cpu().tolist() == [3, 7]
    assert array.tolist() == [1, 5]
