"""What is not understood is reported, and a user can fill it in."""

import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import newir
from legacy_programs import run_op
from legacy_writer import LegacyWriter
from newir.translator.registry import TRANSCRIBERS
from support import assert_close, random
from translator_coverage import PAGE, page, types_by_family

X = random(2, 3, 4, 4)
EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_op.py"


@pytest.mark.parametrize(
    "attrs",
    [{"axis": 0}, {"align_corners": False}, {"score_threshold": 0.5}, {"Scale_out": 2.0}, {"data_format": "NHWC"}],
)
def test_an_unread_attribute_is_a_gap(attrs):
    with pytest.raises(newir.UnsupportedError, match=f"does not handle {next(iter(attrs))}="):
        run_op("relu", {"X": X}, **attrs)


def test_what_asks_for_nothing_is_no_gap():
    attrs = {"X0_threshold": 3.0, "fuse_relu": False, "fuse_activation": "", "Scale_out": 1.0, "use_cudnn": True}
    assert_close(run_op("relu", {"X": X}, **attrs), np.maximum(X, 0))


def model_with_custom_ops(folder, count=1):
    writer = LegacyWriter()
    x = writer.feed("x", [-1, 3, 4, 4])
    for number in range(count):
        stack = ['  File "train.py", line 9, in <module>', "    save(net)"]
        stack += [f'  File "net.py", line {number}, in forward', "    x = gap(x)"]
        stack += ['  File "framework.py", line 3016, in __init__', "    extract_stack()"]
        y = writer.variable(f"y{number}", [-1, 3, 1, 1])
        x = writer.op("gap", {"X": x}, y, test_attr1=[1, 2, 3], test_attr2=1, op_callstack=stack)
    writer.fetch(x)
    writer.save_as_paddle_2(folder / "m")
    return folder


def test_the_report_has_every_position_and_call_stack(tmp_path):
    report = newir.load_model(model_with_custom_ops(tmp_path, 10)).report
    assert report.unsupported == {"gap": list(range(1, 11))}
    assert "gap (10, at 1, 2," in str(report)
    assert 'made at File "net.py", line 0, in forward x = gap(x)' in str(report)
    assert report.details().count('File "train.py"') == 10
    assert "gap at 10: there is no transcriber for it" in report.details()


def test_the_example_fills_a_gap(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(TRANSCRIBERS, "gap", None)  # so that the example's is taken out again
    monkeypatch.setattr("sys.argv", [str(EXAMPLE), str(model_with_custom_ops(tmp_path))])
    model = runpy.run_path(str(EXAMPLE), run_name="__main__")["model"]
    assert "gap (1, at 1)" in capsys.readouterr().out
    assert_close(model(X)[0], X.mean((2, 3), keepdims=True))


def test_no_op_type_is_registered_by_two_families():
    counts = Counter(type for types in types_by_family().values() for type in types)
    assert [type for type, count in counts.items() if count > 1] == []


def test_the_coverage_page_is_current():
    assert PAGE.read_text() == page(), "run make docs"


def test_an_op_without_its_input_is_a_gap():
    with pytest.raises(newir.UnsupportedError, match="tensor_array_to_tensor"):
        run_op("tensor_array_to_tensor", {})


def test_a_damaged_program_is_refused_at_the_op_where_the_damage_starts():
    writer = LegacyWriter()
    writer.op("tanh", {"X": writer.op("relu", {"X": "x"}, "y")}, "z")
    data, last = writer.program_bytes(), writer.message.blocks[0].ops[1].ByteSize() + 2
    with pytest.raises(newir.FormatError, match=rf"at byte {len(data) - last}\)"):
        newir.static.deserialize_program(data[:-3])
