import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import newir
from newir_core.ir import Builder, Program, parse, tensor_type

TEXT = """program {
  %x = pd_op.data() {name = "x"} : tensor<{n}x3x{w}xf32>
  %"w 1" = builtin.parameter() {name = "w 1"} : tensor<f32>
  %0 = pd_op.multiply(%x, %"w 1") : tensor<{n}x3x{w}xf32>
  %1 = pd_op.reshape(%0) {shape = [-1, {w}]} : tensor<{3 * n}x{w}xf32>
  %2, %3 = legacy.loop(%1) {limit = {(w + 1) // 2}} : tensor<2xi64>, tensor<bool> region(%4: tensor<2xi64>) {
    builtin.yield(%4, %x)
  } block {
  } region {
  }
  pd_op.fetch(%1) {name = "y"}
}"""

attributes = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**64), 2**64) | st.floats() | st.text() | st.just(newir.int8),
    st.lists,
    max_leaves=6,
)


def round_trip(attrs, name=None):
    program = Program()
    Builder(program.body).create("legacy.note", (), attrs, [tensor_type([], newir.float32)]).result().name = name
    parsed = parse(str(program))
    assert str(parsed) == str(program)
    return program.ops[0], parsed.ops[0]


def test_text_parses_back():
    assert str(parse(TEXT)) == TEXT


@pytest.mark.parametrize(
    "saved", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("  ", "\t"), f"// a\n{TEXT}//"]
)
def test_editors_make_no_difference(saved):
    assert str(parse(saved)) == TEXT


@settings(max_examples=300)
@given(st.dictionaries(st.text(), attributes, max_size=3), st.none() | st.text())
def test_any_attribute_and_name_parse_back_exactly(attrs, name):
    original, parsed = round_trip(attrs, name)
    assert parsed.attributes == original.attributes
    assert parsed.result().name == name


@pytest.mark.parametrize("bits", [0x7FF << 52, 0xFFF << 52, 0x7FF8 << 48, 0xFFF8 << 48, (0x7FF8 << 48) + 5, 1 << 63, 1])
def test_special_floats_keep_their_bits(bits):
    _, parsed = round_trip({"value": struct.unpack("d", struct.pack("Q", bits))[0]})
    assert struct.pack("d", parsed.attr("value")) == struct.pack("Q", bits)


@pytest.mark.parametrize(
    ("old", "new", "line", "column", "message"),
    [
        ("multiply(%x,", "multiply(%z,", 4, 23, "%z is not defined"),
        ("%1 = pd_op.reshape", "%0 = pd_op.reshape", 5, 3, "%0 is defined twice"),
        ("tensor<f32>", "tensor<f33>", 3, 56, "element type"),
        ("pd_op.multiply", "pd_op.times", 4, 3, "no op named 'pd_op.times'"),
        ("tensor<{3 * n}x", "tensor<{4 * n}x", 5, 3, "its type rule gives"),
        ("[-1, {w}]", "[-1, {h}]", 5, 3, "a size that no earlier value has"),
        ("{shape =", "{size =", 5, 3, "'size' is unknown"),
        ('{name = "y"}\n}', '{name = "y}\n}', 11, 27, "a string that ends"),
        ('{name = "y"}\n}', '{name = "y"}\n', 12, 1, "the end of the text"),
        ("fetch(%1)", "fetch(%4)", 11, 15, "%4 is not defined"),
        ("[-1, {w}]", "[" * 1000, 5, 99, "nests more than"),
    ],
)
def test_errors_give_line_and_column(old, new, line, column, message):
    with pytest.raises(newir.ParseError, match=message) as caught:
        parse(TEXT.replace(old, new))
    assert (caught.value.line, caught.value.column) == (line, column)
    assert str(caught.value).startswith(f"line {line}, column {column}: ")


@settings(max_examples=600)
@given(st.integers(0, len(TEXT)), st.integers(0, 6), st.text('%(){}[]<>x,:="-*/ 019nwf', max_size=3))
def test_damaged_text_parses_or_says_where(start, length, inserted):
    try:
        program = parse(TEXT[:start] + inserted + TEXT[start + length :])
    except newir.ParseError as error:
        assert error.line >= 1
    else:
        assert str(parse(str(program))) == str(program)
