"""A model cannot run code, or reach files other than its own."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter, tensor_bytes
from newir_cinn import cache
from newir_cinn.targets.cpu import native
from support import assert_close, random

W, X = random(3), random(2, 3)
MARK = "canary"
ODD_NAMES = [
    f'{MARK}"\n}}\ndefine void @{MARK}() {{ unreachable }}\n;',
    f"{MARK} */ \n#error {MARK}\n /*",
    f"{MARK} {{0.__class__}} %s \\",
]


def scaling(weight="w", input="x", output="y"):
    writer = LegacyWriter()
    operands = {"X": writer.feed(input, [-1, 3]), "Y": writer.weight(weight, W)}
    writer.fetch(writer.op("elementwise_mul", operands, output, axis=1))
    return writer


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("file", ["net.pdmodel", "net.pdiparams", "net.pdparams", "other.newir", "other.safetensors"])
def test_a_pickle_is_never_run(tmp_path, file):
    scaling().save_as_paddle_2(tmp_path / "net")
    for path in (tmp_path / file, tmp_path / "net.pdiparams.info"):
        path.write_bytes(pickle.dumps(Toucher(tmp_path / MARK)))
    for load in (newir.load, newir.load_model, newir.jit.load):
        with pytest.raises(newir.FormatError, match=file):
            load(tmp_path / file)
    assert not (tmp_path / MARK).exists()


@pytest.mark.parametrize("name", ["../secret", "sub/../../secret", "{}/secret", "/{}/secret", "..\\secret", "a\0b"])
def test_a_weights_name_does_not_lead_out_of_the_folder(tmp_path, name):
    (tmp_path / "secret").write_bytes(tensor_bytes(W))
    (tmp_path / "model/sub").mkdir(parents=True)
    (tmp_path / "model/__model__").write_bytes(scaling(name.format(tmp_path)).program_bytes())
    with pytest.raises((newir.FormatError, newir.MissingFileError), match=r"outside it|weights are missing"):
        newir.load_model(tmp_path / "model")(X)


@pytest.mark.parametrize(
    "type", ["load", "load_combine", "save", "save_combine", "py_func", "run_program", "read_file"]
)
def test_an_op_cannot_read_write_or_call(tmp_path, type):
    secret = tmp_path / "secret"
    secret.write_bytes(tensor_bytes(W))
    writer = LegacyWriter()
    x = writer.feed("x", [-1, 3])
    writer.fetch(writer.op(type, {"X": x}, writer.variable("y", [3]), file_path=str(secret), overwrite=True))
    writer.save_as_paddle_2(tmp_path / "net")
    with pytest.raises(newir.UnsupportedError, match=type):
        newir.load_model(tmp_path / "net")(X)
    with pytest.raises(newir.UnsupportedError, match=type):
        newir.static.Executor().run(newir.static.deserialize_program(writer.program_bytes()), {"x": X}, ["y"])
    assert secret.read_bytes() == tensor_bytes(W)


@pytest.mark.parametrize("name", ODD_NAMES)
def test_names_stay_text_and_never_reach_generated_code(tmp_path, monkeypatch, name):
    sources, key_for = [], cache.key_for
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "key_for", lambda *parts: sources.append(parts) or key_for(*parts))
    scaling(f"w{name}", f"x{name}", f"y{name}").save_as_paddle_2(tmp_path / "old")
    newir.jit.save(newir.jit.load(tmp_path / "old"), tmp_path / "new")
    for prefix in ("old", "new"):
        assert_close(newir.load_model(tmp_path / prefix).run({f"x{name}": X})[0], X * W)
    kernels = [parts[-1] for parts in sources if parts[0] == "kernel"]
    assert kernels
    assert all(native.ENTRY in text and MARK not in text for text in kernels)


@pytest.mark.parametrize("op", ['prim.reduce(%x) {{combine = "{}", axes = [0]}}', 'pd_op.cast(%x) {{dtype = "{}"}}'])
def test_an_attribute_that_chooses_code_is_one_of_a_fixed_set(op):
    text = f'program {{ %x = pd_op.data() {{name = "x"}} : tensor<3xf32>\n%y = {op.format(MARK)} }}'
    with pytest.raises(newir.ParseError, match=f"line 2.*({MARK}|got str)"):
        newir.static.Executor().run(newir.pir.parse(text), {"x": np.ones(3, "float32")}, ["y"])
