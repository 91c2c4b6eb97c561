"""Past a limit the refusal is quick and takes little memory. Below the limits, depth is no obstacle."""

import itertools

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir.formats.safetensors_file import write_safetensors
from newir.nn import functional as F
from newir.ops.roi import deformable_conv
from newir.static.call import Call
from newir_cinn.targets.cpu.target import find_target
from newir_core.utils.limits import MAX_NESTING, MAX_OPS, MAX_PROGRAM_BYTES
from trust.caps import capped
from trust.models import chain

NODE = '{"#":"1.if","regions":[{"blocks":[{"ops":['


def json_program(ops):
    return ('{"base_code":{},"program":{"regions":[{"blocks":[{"ops":[' + ops + "]}]}]}}").encode()


def nested_blocks(depth):
    writer = LegacyWriter()
    blocks = [writer.block("while", {}, "scopes") for _ in range(depth)]
    for block in blocks:
        block.__enter__()
    return writer.program_bytes()


def with_rank(rank):
    writer = LegacyWriter()
    writer.fetch(writer.feed("x", [1] * rank))
    return writer.program_bytes()


def with_ops(count):
    writer = LegacyWriter()
    writer.op("relu", {}, "y")
    op, body = writer.message.blocks[0].ops[0], type(writer.message.blocks[0])
    return type(writer.message)(
        blocks=[body.FromString(body(ops=[op]).SerializeToString() * count)]
    ).SerializeToString()


FILES = {
    "ops.pdmodel": (lambda: with_ops(MAX_OPS + 1), "more than 1,000,000 ops"),
    "ops.json": (lambda: json_program(",".join(['{"#":"1.relu"}'] * (MAX_OPS + 1))), "more than 1,000,000 ops"),
    "deep.pdmodel": (lambda: nested_blocks(MAX_NESTING + 1), "more than 64 deep"),
    "deep.json": (lambda: json_program(NODE * 65 + "]}]}]}" * 65), "more than 64 deep"),
    "brackets.json": (lambda: json_program("[" * 100_000), "is not JSON"),
    "rank.pdmodel": (lambda: with_rank(65), "at most 64 dimensions"),
}
DATA = 'pd_op.data() {name = "x"}'
TEXTS = {
    "ops": (lambda: f"%x = {DATA} : tensor<f32>\n" * (MAX_OPS + 1), "more than 1,000,000 ops"),
    "regions": (lambda: "legacy.while() region {" * 100_000, "more than 64 levels"),
    "lists": (lambda: "legacy.a() {b = " + "[" * 100_000, "more than 64 levels"),
    "rank": (lambda: f"%x = {DATA} : tensor<{'1x' * 65}f32>", "at most 64 dimensions"),
    "formula": (
        lambda: f"%x = {DATA} : tensor<{{{'*'.join(f'(a{n} + b{n})' for n in range(60))}}}xf32>",
        "more than 20000 parts",
    ),
}
PICKLES = {
    "memo": (b"\x80\x04Nr\xff\xff\xff\x7f.", "byte 3"),
    "length": (b"\x80\x05\x96" + (1 << 34).to_bytes(8, "little") + b".", "byte 2"),
    "nested key": (b"\x80\x04})" + b"\x85" * 1_000_000 + b"Ns.", "nest"),
    "doubled key": (b"\x80\x04})" + b"2\x86" * 60 + b"Ns.", "nest"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_quickly(tmp_path, name):
    content, cause = FILES[name]
    (tmp_path / name).write_bytes(content())
    with capped(), pytest.raises(newir.FormatError, match=f"{name}: .*{cause}"):
        newir.load_model(tmp_path / name)


@pytest.mark.parametrize("name", TEXTS)
def test_text_past_a_limit_is_refused_quickly(name):
    content, cause = TEXTS[name]
    text = f"program {{ {content()} }}"
    with capped(), pytest.raises(newir.ParseError, match=cause):
        newir.pir.parse(text)


@pytest.mark.parametrize("name", PICKLES)
def test_a_small_checkpoint_cannot_ask_for_much(tmp_path, name):
    content, cause = PICKLES[name]
    (tmp_path / "net.pdparams").write_bytes(content)
    with capped(), pytest.raises(newir.FormatError, match=rf"net\.pdparams: .*{cause}"):
        newir.load(tmp_path / "net.pdparams")


@pytest.mark.parametrize("size", [MAX_PROGRAM_BYTES + 1, 1 << 36])
@pytest.mark.parametrize(
    ("name", "head", "cause"),
    [
        ("net.pdmodel", b"\n", "larger than 256 MiB"),
        ("net.json", b'{"base_code"', "larger than 256 MiB"),
        ("net.tar.gz", b"\x1f\x8b", "a gzip archive"),
        ("net.newir", b"PK\x03\x04", "a zip archive"),
    ],
)
def test_a_huge_file_is_refused_unread(tmp_path, size, name, head, cause):
    with (tmp_path / name).open("wb") as file:
        file.write(head)
        file.truncate(size)
    with capped(), pytest.raises(newir.FormatError, match=f"{name}: it is {cause}"):
        newir.load_model(tmp_path / name)


@pytest.mark.parametrize("reads_input", [False, True])
def test_a_huge_tensor_costs_nothing_until_a_run_which_names_it(tmp_path, reads_input):
    writer = LegacyWriter()
    x, huge = writer.feed("x", [1]), writer.op("fill_constant", {}, "huge", shape=[10**6, 10**6], value=1.0)
    writer.fetch(
        writer.op("elementwise_add", {"X": huge, "Y": x}, "y") if reads_input else writer.op("cumsum", {"X": huge}, "y")
    )
    writer.save_as_paddle_2(tmp_path / "net")
    with capped():
        model = newir.load_model(tmp_path / "net")
        with pytest.raises(newir.OutOfMemoryError, match="allocate"):
            model([1.0])


def test_a_newer_file_is_refused_by_name(tmp_path):
    write_safetensors(tmp_path / "next.newir", {}, {"format": "newir", "version": "99"})
    with pytest.raises(newir.FormatError, match=r"next\.newir: it has format version 99.*upgrade"):
        newir.load_model(tmp_path / "next")


def test_a_deep_model_opens_trains_and_saves(tmp_path):
    chain(1200).save_as_paddle_2(tmp_path / "deep")
    layer, x = newir.jit.load(tmp_path / "deep"), newir.to_tensor([[1.0, 2.0]], stop_gradient=False)
    layer(x).sum().backward()
    assert x.grad.tolist() == [[1, 1]]
    newir.jit.save(layer, tmp_path / "again")
    assert newir.load_model(tmp_path / "again")([[1.0, 2.0]])[0].tolist() == [[1201, 1202]]


def test_a_long_tape_and_a_long_chain_of_views_are_walked_and_freed():
    x = y = newir.to_tensor([[1.0, 2.0]], stop_gradient=False)
    for _ in range(50_000):
        y = y + 1
    for _ in range(5000):
        y = y.transpose([1, 0])
    y.sum().backward()
    del y
    assert x.grad.tolist() == [[1, 1]]


def test_a_long_chain_of_slices_of_an_unknown_size_saves(tmp_path):
    def shortened(x):
        for _ in range(70):
            x = x[1:][:-1]
        return x

    with capped():
        newir.jit.save(shortened, tmp_path / "net", [newir.static.InputSpec([None])])
    model = newir.load_model(tmp_path / "net")
    for x in (np.arange(size, dtype="float32") for size in (3, 150)):
        assert model(x)[0].tolist() == shortened(x).tolist()


def test_a_formula_that_explodes_gives_way_to_the_real_sizes():
    @newir.jit.to_static(input_spec=[newir.static.InputSpec([None])])
    def rotated(x):
        for _ in range(21):
            x = newir.concat([x[1:], x[:1]])
        return x

    with capped(seconds=5):
        assert rotated(newir.to_tensor([1.0, 2.0])).tolist() == [2, 1]


def test_slices_of_slices_have_numpys_sizes():
    bounds = [None, -4, -1, 0, 2, 5]
    slices = [slice(*x) for x in itertools.product(bounds, bounds, [1, 3])]
    program = newir.static.Program()
    with newir.static.program_guard(program):
        x = newir.static.data("x", [None])
        results = [x[2:][item] for item in slices]
    for size in range(10):
        array = np.arange(size, dtype="float32")
        got = Call(program, ["x"], results, find_target()).run_reference({"x": array})
        assert [y.tolist() for y in got] == [array[2:][item].tolist() for item in slices]


def test_a_program_that_would_not_open_again_is_not_saved(tmp_path):
    def shortened(x):
        for _ in range(70):
            x = newir.slice(x, [0], [1], [2**31 - 1])
        return x

    with pytest.raises(newir.FormatError, match=r"would not open again.*64 levels"):
        newir.jit.save(shortened, tmp_path / "net", [newir.static.InputSpec([None])])
    assert list(tmp_path.iterdir()) == []


WINDOWS = {
    "conv2d": lambda x, stride: F.conv2d(x, x, stride=stride),
    "conv2d_transpose": lambda x, stride: F.conv2d_transpose(x, newir.ones([1, 1, 1, 1]), stride=stride),
    "max_pool2d": lambda x, stride: F.max_pool2d(x, 1, stride),
    "unfold": lambda x, stride: F.unfold(x, 1, stride),
    "fold": lambda x, stride: F.fold(x[0], 1, 1, stride),
    "deformable_conv": lambda x, stride: deformable_conv(
        x, newir.zeros([1, 2, 1, 1]), newir.ones([1, 1, 1, 1]), strides=[stride] * 2
    ),
}


@pytest.mark.parametrize("size", [1, None])
@pytest.mark.parametrize("name", WINDOWS)
def test_a_stride_past_the_limit_is_refused(name, size):
    with newir.static.program_guard(newir.static.Program()):
        x = newir.static.data("x", [1, 1, size, size])
        assert WINDOWS[name](x, 2).ndim > 2
        with pytest.raises(newir.Error, match=r"below 2\*\*31"):
            WINDOWS[name](x, 2**31)
