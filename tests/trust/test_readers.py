"""Damage that takes more than a few random changes: shapes, descriptions and formulas that make no sense."""

import json
import pickle
import struct
from codecs import encode
from pathlib import Path

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir.formats.safetensors_file import read_safetensors, write_safetensors
from newir_cinn import cache
from newir_core.ir.parser import parse_unverified
from trust.caps import capped
from trust.damage import SAVED
from trust.test_limits import DATA, json_program

SHAPES = [[1] * 65, [0, 2**62]]


@pytest.mark.parametrize("shape", SHAPES)
def test_safetensors_with_an_impossible_shape(tmp_path, shape):
    size = 4 * shape[0]
    header = json.dumps({"w": {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}}).encode()
    (tmp_path / "net.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(size))
    with pytest.raises(newir.FormatError, match=r"net\.safetensors: 'w' has an impossible shape"):
        newir.load(tmp_path / "net.safetensors")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_weight_with_an_impossible_shape(tmp_path, shape):
    writer = LegacyWriter()
    writer.fetch(writer.weight("w", np.zeros(1, "float32")))
    (tensor,) = (x.type.lod_tensor.tensor for x in writer.message.blocks[0].vars if x.name == b"w")
    tensor.dims[:] = shape
    header = tensor.SerializeToString()
    (tmp_path / "net.pdmodel").write_bytes(writer.program_bytes())
    (tmp_path / "net.pdiparams").write_bytes(struct.pack("<IQIi", 0, 0, 0, len(header)) + header + bytes(4 * shape[0]))
    with pytest.raises(newir.FormatError, match=r"net\.pdiparams: the weight 'w' has an impossible shape.*at byte"):
        newir.load_model(tmp_path)


@pytest.mark.parametrize("results", ["99", "-1", '{"x": 0}', '{"list": 0}', '{"dict": [[[1], 0]]}', '{"dict": [0]}'])
def test_a_damaged_description_of_results_is_refused_on_opening(tmp_path, results):
    arrays, metadata = read_safetensors(SAVED)
    write_safetensors(tmp_path / "net.newir", arrays, metadata | {"results": results})
    with pytest.raises(newir.FormatError, match=r"cannot read .*net\.newir"):
        newir.jit.load(tmp_path / "net")


@pytest.mark.parametrize("key", ["results", "trainable"])
def test_metadata_that_nests_without_end(tmp_path, key):
    arrays, metadata = read_safetensors(SAVED)
    write_safetensors(tmp_path / "net.newir", arrays, metadata | {key: "[" * 100_000})
    with pytest.raises(newir.FormatError, match=r"cannot read .*net\.newir"):
        newir.jit.load(tmp_path / "net")


def json_input(size):
    type = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [size]]}
    return {"#": "1.data", "A": [{"N": "name", "AT": {"#": "0.a_str", "D": "x"}}], "O": [{"%": 1, "TT": type}]}


def doublings(kind):
    attrs = [{"N": name, "AT": {"#": "0.a_i32", "D": 0}} for name in ("col", "name")]
    return [json_input(1), *({"#": kind, "A": attrs, "I": [{"%": n}] * 2, "O": [{"%": n + 1}]} for n in range(1, 40))]


@pytest.mark.parametrize(
    ("ops", "at"), [([json_input(np.inf)], 1), (doublings("0.combine"), 3), (doublings("1.fetch"), 3)]
)
def test_json_that_asks_for_too_much(tmp_path, ops, at):
    (tmp_path / "net.json").write_bytes(json_program(json.dumps(ops)[1:-1]))
    with capped(), pytest.raises(newir.FormatError, match=rf"net\.json: .*at op {at}"):
        newir.load_model(tmp_path / "net.json")


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def doubled(item, times):
    return doubled([item, item], times - 1) if times else item


ARRAY, MANY = np.zeros(100_000, "float32"), list(map(str, range(5000)))
TEXT, SET_STATE, FROM_BUFFER = "x" * 400_000, ARRAY.__reduce__(), ARRAY.__reduce_ex__(5)[0]
PIECES = {"UnpackBigParamInfor@@": {"w": {"slices": MANY, "OriginShape": [-1]}}}
REUSES = {
    "state": lambda: pickle.dumps([Call(*SET_STATE) for _ in MANY]),
    "buffer": lambda: pickle.dumps([Call(FROM_BUFFER, (TEXT, ARRAY.dtype, (-1,), "C")) for _ in MANY]),
    "text": lambda: pickle.dumps([Call(encode, (TEXT, "latin1")) for _ in MANY]),
    "set": lambda: pickle.dumps([Call(set, (MANY,)) for _ in MANY]),
    "printed": lambda: pickle.dumps(Call(eval, (doubled(1, 40), {}))),
    "hashed": lambda: b"\x80\x04})" + b"2\x86" * 25 + b"q\0Ns" + b"h\0Ns" * 1000 + b".",
    "pieces": lambda: pickle.dumps(dict.fromkeys(MANY, ARRAY) | PIECES),
}


@pytest.mark.parametrize("name", REUSES)
def test_a_checkpoint_cannot_multiply_what_it_holds(tmp_path, name):
    (tmp_path / "net.pdparams").write_bytes(REUSES[name]())
    with capped(), pytest.raises(newir.FormatError, match=r"net\.pdparams: .*(more than it holds|of its own)"):
        newir.load(tmp_path / "net.pdparams")


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_shared_keys_and_tied_weights_open_as_far_as_the_memory_goes(tmp_path, protocol):
    path, key, tied = tmp_path / "net.pdparams", tuple(range(20)), newir.ones([100_000])
    plain = [{key: {key, np.float32(n)}} for n in range(5000)]
    newir.save(plain, path, protocol)
    assert newir.load(path) == plain
    newir.save(dict.fromkeys(MANY[:200], tied), path, protocol)
    assert [x.sum() for x in newir.load(path, return_numpy=True).values()] == [100_000] * 200
    newir.save(dict.fromkeys(MANY, tied), path, protocol)
    with capped(megabytes=50), pytest.raises(newir.OutOfMemoryError, match=r"net\.pdparams: there is no room"):
        newir.load(path)


def with_size(formula):
    return f"program {{ legacy.a() {{size = {{{formula}}}}} }}"


NINES = "9" * 30
TEXTS = {
    "number": (with_size("*".join([NINES] * 200)), "at most 30 digits"),
    "factor": (with_size("*".join(["min(n, 5)", *[NINES] * 200])), "at most 30 digits"),
    "divisor": (with_size("//".join(["n", *[NINES] * 200])), "at most 30 digits"),
    "divisions": (with_size("n" + "//m" * 3000), "more than 64 levels"),
    "factors": (with_size("*".join([NINES] * 100_000)), "more than 20000 parts"),
    "rank": (f"program {{ %x = {DATA} : tensor<{'?x' * 1_000_000}f32> }}", "at most 64 dimensions"),
    "lines": ("\n\r\n\r " * 5_000_000 + " ?", "line 15000001, column 3"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_that_asks_for_too_much(name):
    text, cause = TEXTS[name]
    with capped(megabytes=100), pytest.raises(newir.ParseError, match=cause):
        newir.pir.parse(text)


@pytest.mark.parametrize("sign", [" + ", " * "])
def test_a_long_formula_within_the_limit_parses_quickly(sign):
    with capped():
        program = parse_unverified(with_size(sign.join(f"n{number}" for number in range(9000))))
    assert str(program).count(sign) == 8999


@pytest.mark.parametrize("given", [b"program {}", Path("program.txt"), None])
def test_only_text_is_parsed(given):
    with pytest.raises(newir.DTypeError, match="a program's text"):
        newir.pir.parse(given)


def test_a_cache_entry_that_has_grown_huge_is_a_miss(tmp_path, monkeypatch):
    monkeypatch.setenv("NEWIR_CACHE_DIR", str(tmp_path))
    cache.write(key := cache.key_for("entry"), b"code")
    with next(tmp_path.rglob(key)).open("r+b") as file:
        file.truncate(1 << 33)
    with capped():
        assert cache.read(key) is None
    cache.write(key, b"code")
    assert cache.read(key) == b"code"


def test_a_maximum_of_very_many_sizes_is_refused():
    sizes = ", ".join(f"a{n}" for n in range(9000))
    with capped(), pytest.raises(newir.ParseError, match="at most 256 sizes in a max"):
        parse_unverified(f"program {{ legacy.a() {{b = {{max({sizes})}}}} }}")
