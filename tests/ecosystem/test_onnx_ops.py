"""Every sample of every op, through ONNX Runtime, against the reference kernels."""

import pytest

import newir
from newir.inference.model import LoadedModel
from newir.ops.io import fetch
from newir.translator.report import Report
from newir_core.dispatch.op import OPS
from onnx_support import Exported
from op_samples import all_samples, as_function
from support import assert_close

SAMPLES = all_samples()
CASES = [(name, number) for name, samples in SAMPLES.items() for number in range(len(samples))]
# The primitives that ONNX has nothing like. docs/onnx.md says which ops they stand for.
LACKING = """best_beams trace_beams ctc transducer draw shuffled_iota edit_distance greedy_matches gru lstm linalg
row_order log_partition matching_positions table_union reinterpret segment_argmax special window_argmax
all_reduce all_gather all_to_all broadcast_from reduce_scatter transfer hash_rows word_pieces polygon_nms
rotated_nms rotated_overlaps anchor_matches region_matches region_masks check_job
join_rings reduce_to route_rows""".split()
# These samples take a way through their op that an export for unknown sizes does not. That must not go unseen.
NEED_THEIR_SIZES = {("squeeze", 1), ("cross", 0)}


def model_of(name, number, has_unknown_sizes):
    op = OPS[name]
    function, arrays, positions = as_function(op, SAMPLES[name][number][0])
    program = newir.static.Program()
    with newir.static.program_guard(program):
        inputs = []
        for x, position in zip(arrays, positions, strict=True):
            is_open = has_unknown_sizes and op.parameters[position][0] not in op.fixed and name != "array_read"
            shape = [None if is_open and size > 1 else size for size in x.shape]
            inputs.append(newir.static.data(f"x{len(inputs)}", shape, x.dtype))
        for count, result in enumerate(function(*inputs)):
            fetch(result, f"y{count}")
    return LoadedModel("sample", program, Report(), 1, None, None), arrays


@pytest.mark.parametrize(("has_unknown_sizes", "opset"), [(False, 11), (True, 18), (False, 21)])
@pytest.mark.parametrize(("name", "number"), CASES)
def test_a_sample_gives_the_same_answer_or_is_refused_for_a_known_reason(
    name, number, has_unknown_sizes, opset, tmp_path
):
    model, arrays = model_of(name, number, has_unknown_sizes)
    try:
        exported = Exported(tmp_path, model, opset_version=opset)
    except newir.UnsupportedError as error:
        allowed = [f"ONNX has nothing like prim.{primitive}" for primitive in LACKING] + ["no complex arithmetic"]
        allowed += ["before opset 16", "before opset 18"] * (opset < 18)
        assert all(reason.endswith(tuple(allowed)) for reason in str(error).rpartition(": ")[2].split(", and "))
        return
    if has_unknown_sizes and (name, number) in NEED_THEIR_SIZES:
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            exported(*arrays)
        return
    feed = {f"x{count}": x for count, x in enumerate(arrays)}
    for got, want in zip(exported(*arrays), model.run_reference(feed), strict=True):
        assert_close(got, want)
