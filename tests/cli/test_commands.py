"""The commands, in this process. test_process.py has what takes a real one."""

import json
import signal
import sys

import numpy as np
import pytest

import newir
from array_cases import growing
from demo import write_small_model
from effect_cases import doubling
from legacy_writer import LegacyWriter
from newir.cli import main

IMAGE = np.random.default_rng(0).uniform(0, 1, (2, 1, 28, 28)).astype("float32")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_small_model(tmp_path / "digits")
    np.save("image.npy", IMAGE)
    writer = LegacyWriter()
    writer.fetch(writer.op("elementwise_sub", {"X": writer.feed("a", [-1]), "Y": writer.feed("b=c", [-1], col=1)}, "d"))
    writer.save_as_paddle_2(tmp_path / "difference")
    writer = LegacyWriter()
    writer.fetch(writer.op("sequence_reverse", {"X": writer.feed("words", [-1, 1], lod_level=1)}, {"Y": "words2"}))
    writer.save_as_paddle_1(tmp_path / "mirror")
    writer = LegacyWriter()
    writer.fetch(writer.op("homemade", {"X": writer.feed("x", [2])}, "y"))
    writer.save_as_paddle_1(tmp_path / "gap")
    return tmp_path


@pytest.fixture
def command(capfd, monkeypatch):
    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", ["newir", *line.split()])
        handler = signal.getsignal(signal.SIGTERM)
        try:
            with pytest.raises(SystemExit) as end:
                main()
        finally:
            signal.signal(signal.SIGTERM, handler)
        out, err = capfd.readouterr()
        assert (end.value.code, err.count("\n")) == (status, bool(status)), err
        return err or out

    return call


def test_inspect(command):
    facts = json.loads(command("inspect digits --json --shape 3,1,28,28"))
    assert facts["format"] == "Paddle 1 (protobuf)"
    assert facts["inputs"] == [{"name": "image", "dtype": "float32", "shape": [-1, 1, 28, 28]}]
    assert facts["outputs"][0]["shape"] == [-1, 10]
    assert facts["ops"]["conv2d"] == 1
    assert facts["weights"]["elements"] == 16 * 9 + 4 * 16 + 3136 * 10 + 10
    assert facts["flops"]["count"] == 3 * 2 * (16 * 28 * 28 * 9 + 3136 * 10)
    assert "288,512, for image [1, 1, 28, 28]" in command("inspect digits")


def test_a_model_with_gaps_or_without_weights_can_be_looked_at(command, folder):
    facts = json.loads(command("inspect gap --json"))
    assert ([gap["type"] for gap in facts["gaps"]], facts["flops"]["count"]) == (["homemade"], None)
    assert "legacy.homemade" in command("translate gap")
    command("view gap -o gap.html")
    for file in (folder / "digits").glob("*.*"):
        file.unlink()
    text = command("inspect digits")
    assert "weights are missing" in text and "288,512" in text
    assert "weights are missing" in command("translate digits -o digits.newir", 1)


def test_translate(command):
    assert "<- mul(" in command("translate digits --stage legacy")
    assert command("translate digits") == str(newir.load_model("digits").program) + "\n"
    stages = command("translate digits --stages").split()
    assert len(set(stages)) == len(stages)
    assert "prim.conv" in command("translate digits --stage decompose")
    assert "cinn.group" in command(f"translate digits --stage {stages[-1]}")
    command("translate digits -o new/digits.newir")
    np.testing.assert_array_equal(newir.load_model("new")(IMAGE)[0], newir.load_model("digits")(IMAGE)[0])
    assert json.loads(command("inspect new --json"))["format"] == "newir"


def test_run(command):
    (want,) = newir.load_model("digits")(IMAGE)
    assert command("run digits image.npy -o out.npz") == "probabilities: float32[2, 10]\n"
    np.testing.assert_array_equal(np.load("out.npz")["probabilities"], want)
    command("run digits image=image.npy -o out.npy --threads 1")
    np.testing.assert_array_equal(np.load("out.npy"), want)


@pytest.mark.parametrize("inputs", ["5.npy 2.npy", "b=c=2.npy 5.npy", "2.npy a=5.npy", "named.npz", "unnamed.npz"])
def test_the_ways_to_give_inputs(command, inputs):
    five, two = np.float32([5]), np.float32([2]).astype(">f4")
    np.save("5.npy", five)
    np.save("2.npy", two)
    np.savez_compressed("named.npz", **{"b=c": two, "a": five})
    np.savez("unnamed.npz", five, two)
    assert command(f"run difference {inputs}") == "d: float32[1]\n[3.]\n"


def test_sequences_go_in_and_come_out(command):
    words = np.float32([[1], [2], [3]])
    np.save("words.npy", words)
    np.savez("words.npz", **{"words": words, "words.lod0": [0, 2, 3]})
    for inputs in ("words.npy --lod 0,2,3", "words.npz"):
        command(f"run mirror {inputs} -o out.npz")
        found = {name: array.ravel().tolist() for name, array in np.load("out.npz").items()}
        assert found == {"words2": [2, 1, 3], "words2.lod0": [0, 2, 3]}
    assert "--lod words=" in command("run mirror words.npy", 1)
    assert "must rise from 0 to 3" in command("run mirror words.npy --lod 0,9", 1)
    assert "has a LoD" in command("run mirror words.npz -o out.npy", 1)


def test_outputs_of_any_name_are_all_kept(command, folder):
    writer, names = LegacyWriter(), ["file", "allow_pickle", "a/b.tmp_0", "file.npy", "图"]
    x = writer.feed("x", [-1, 1, 28, 28])
    for number, name in enumerate(names):
        writer.fetch(writer.op("scale", {"X": x}, name, scale=number + 1.0), number)
    writer.fetch("file", len(names))
    writer.save_as_paddle_1(folder / "odd")
    command("run odd image.npy -o out.npz")
    factors = {name: round(array.sum() / IMAGE.sum()) for name, array in np.load("out.npz").items()}
    assert factors == {"file": 1, "allow_pickle": 2, "a/b.tmp_0": 3, "file.npy_1": 4, "图": 5, "file_1": 1}


def test_bench(command):
    found = json.loads(command("bench digits --shape image=4x1x28x28 --runs 3 --json"))
    assert (found["runs"], found["shapes"]) == (3, {"image": [4, 1, 28, 28]})
    assert 0 < found["latency_ms"]["fastest"] <= found["latency_ms"]["median"]
    assert any("conv" in kernel["name"] and kernel["gflops"] for kernel in found["kernels"])
    assert "more" in command("bench digits image.npy --runs 1 --top 1")


def test_bench_keeps_a_models_prints_out_of_its_report(command, folder):
    doubling(folder)
    np.save("x.npy", np.float32([1.5]))
    assert json.loads(command("bench doubling x.npy --runs 2 --json"))["runs"] == 2
    assert command("run doubling x.npy").count("message: turn") == 3


def test_a_tensor_array_is_given_element_by_element(command, folder):
    writer = growing()
    writer.fetch("all")
    writer.save_as_paddle_2(folder / "growing")
    np.save("x.npy", np.float32([2]))
    assert "all.1: float32[2]" in command("run growing x.npy")
    command("run growing x.npy -o out.npz")
    assert {name: x.tolist() for name, x in np.load("out.npz").items()} == {"all.0": [2], "all.1": [2, 2]}
    assert "write a .npz" in command("run growing x.npy -o out.npy", 1)
    assert "all" in command("inspect growing --shape 1")
    command("view growing x.npy -o page.html")
    assert "reduce" in (folder / "page.html").read_text()


def test_view(command, folder):
    command("view digits image.npy -o page.html")
    assert "packed_matmul" in (folder / "page.html").read_text()


def test_doctor_and_cache(command, folder, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(folder))
    assert ": 0 entries" in command("cache")
    command("run digits image.npy")
    assert ": 0 entries" not in command("cache")
    command("cache clear")
    assert ": 0 entries" in command("cache")
    assert (folder / "image.npy").exists()
    assert all(word in command("doctor") for word in (np.__version__, "a test kernel ran", "CUDA", str(folder)))
    monkeypatch.setenv("NEWIR_CPU_TARGET", "z80")
    assert "z80" in command("doctor", 1)


def test_a_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install 'newir[onnx]'" in command("export digits -o digits.onnx", 1)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("inspekt digits", 2, "No such command"),
        ("inspect", 2, "newir inspect --help"),
        ("inspect nothing", 1, "there is no model at nothing"),
        ("inspect image.npy", 1, "cannot read image.npy"),
        ("inspect digits --shape 1,2", 1, "must have shape"),
        ("inspect digits --shape big", 2, "whole numbers"),
        ("inspect difference --shape 3", 1, "needs NAME="),
        ("bench digits --shape 999999999999,1,28,28", 1, "allocate"),
        ("bench digits image.npy --shape 1,1,28,28", 1, "files were given"),
        ("translate digits --stage baked", 1, "'decompose'"),
        ("translate digits --stage legacy -o m.newir", 2, "do not go together"),
        ("translate digits --device gpu", 2, "add --stage"),
        ("translate digits --stages --device tpu", 1, "tpu"),
        ("translate gap -o m.newir", 1, "homemade"),
        ("run digits", 1, "lacks the input 'image'"),
        ("run digits nothing.npy", 1, "nothing.npy: No such file"),
        ("run digits digits", 1, "Is a directory"),
        ("run digits digits/__model__", 1, "no .npy or .npz file"),
        ("run digits cut.npy", 1, "cannot read cut.npy"),
        ("run digits cut.npz", 1, "cannot read cut.npz"),
        ("run digits objects.npy", 1, "cannot read objects.npy"),
        ("run digits double.npy", 1, "must be float32, not float64"),
        ("run digits text.npy", 1, "must be float32"),
        ("run digits flat.npy -o out.npz", 1, "must have shape"),
        ("run digits picture=image.npy", 1, "the inputs are 'image'"),
        ("run digits image.npy image.npy", 1, "2 arrays came"),
        ("run digits image=image.npy image=image.npy", 1, "twice"),
        ("run digits image.npy --device tpu", 1, "tpu"),
        ("run digits image.npy --threads 0", 2, "--threads"),
        ("run digits image.npy -o out.csv", 2, ".npz or .npy"),
        ("run digits image.npy -o digits", 2, "directory"),
        ("run digits image.npy -o image.npy/out.npz", 1, "cannot write image.npy/out.npz"),
        ("run digits image.npy -o ./image.npy", 1, "would destroy"),
        ("view digits -o link.html", 1, "would destroy"),
        ("view digits", 2, "--output"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_no_file(command, folder, line, status, words):
    np.save("double.npy", IMAGE.astype("float64"))
    np.save("flat.npy", IMAGE.ravel())
    np.save("text.npy", np.array(["a"]))
    np.save("objects.npy", np.array([None]))
    np.savez("out.npz", image=IMAGE)
    (folder / "cut.npy").write_bytes((folder / "image.npy").read_bytes()[:999])
    (folder / "cut.npz").write_bytes((folder / "out.npz").read_bytes()[:999])
    (folder / "link.html").symlink_to("digits/fc.w")

    def files():
        return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    before = files()
    assert words in command(line, status)
    assert files() == before
