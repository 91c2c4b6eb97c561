import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir.explain import Case, Compilation, add_gradients, check_passes, random_feed
from newir.pir import rewrites
from viewing import act, built, click, find, text_of, titles


def legacy_rows(view):
    return find(act(view, "translation", "show")["translation.main"], "row", "legacy")


def test_a_legacy_op_stands_beside_what_it_became(model):
    rows = legacy_rows(newir.show(model))
    assert [row[1][0].text for row in rows][4:7] == ["pool2d", "mul", "elementwise_add"]
    assert [op[0].text for op in find(rows[5], "became")[0]] == ["reshape", "matmul"]
    assert text_of(find(rows[4], "renamed")[0]) == "ksize → kernel_size=[2, 2]"


def test_dropped_attributes_and_every_unsupported_op_are_marked(tmp_path):
    writer = LegacyWriter()
    x = writer.op("relu", {"X": writer.feed("x", [2])}, "y", use_mkldnn=False)
    for number, type in enumerate(["mystery", "riddle", "mystery"]):
        x = writer.op(type, {"X": x}, writer.variable(f"z{number}", [2]))
    writer.fetch(x)
    writer.save_as_paddle_1(tmp_path)
    view = newir.show(newir.load_model(tmp_path))
    patch = act(view, "translation", "show")
    assert [text_of(chip) for chip in find(patch["translation.tools"], "bad")] == ["mystery (2)", "riddle (1)"]
    assert len(find(patch["translation.main"], "row", "bad")) == 3
    assert text_of(find(patch["translation.main"], "dropped")[0]) == "dropped: use_mkldnn"
    assert "not translated: 'mystery', 'riddle'" in text_of(act(view, "kernels", "show")["kernels.main"])


def test_a_selection_goes_from_a_legacy_mul_to_its_kernel_and_back(model):
    view = newir.show(model, "kernels")
    trail = click(view, legacy_rows(view)[5])["trail"]
    assert view.selected.name == "pd_op.matmul"
    legacy, ops, kernel = map(text_of, find(trail, "chip"))
    assert (legacy, ops) == ("legacy mul #5", "matmul, reshape")
    rows = find(act(view, "kernels", "show")["kernels.side"], "row")
    (row,) = (row for row in rows if "matmul" in text_of(row))
    assert f"#{row[0].text} {row[1].text}" in kernel
    assert "legacy mul #5" in text_of(click(view, row)["trail"])


@pytest.mark.parametrize(("language", "word"), [("loops", "for"), ("LLVM", "define"), ("assembly", "ret")])
def test_a_kernel_has_highlighted_code(model, language, word):
    (code,) = find(act(newir.show(model, "kernels"), "kernels", "language", 1, language)["kernels.code"], "code")
    assert any(word in span.text for span in code.iter("span") if span.get("class").startswith("t-"))


def test_cuda_c_can_be_read_on_any_machine():
    view = newir.show(built(newir.exp, x=[None]), "kernels", device="gpu")
    assert "__global__" in text_of(act(view, "kernels", "language", 0, "CUDA C")["kernels.code"])


def test_an_edge_between_kernels_says_why():
    view = newir.show(built(lambda x: newir.sort(newir.tanh(x @ x) @ x), x=[8, 8]), "kernels")
    remarks = [text_of(link) for link in find(view.svg(), "link") if find(link, "remark")]
    assert len(remarks) >= 2
    assert "a product cannot share the loops of a product" in remarks[0]
    assert any("runs on the host" in remark for remark in remarks)


def test_idle_passes_are_hidden_and_a_difference_ignores_renumbering():
    def wasteful(x):
        y = newir.exp(x) + newir.exp(x)
        for _ in range(5):
            y = newir.tanh(y)

    view = newir.show(built(wasteful, x=[4]), "passes")
    patch = act(view, "passes", "show")
    assert "batch norm into convolution" in [stage[0].text for stage in find(patch["passes.tools"], "stage", "idle")]
    assert "batch norm" not in str(view)
    assert titles(patch["passes.main"], "card", "removed") == ["− exp"]
    changes = [line for line in str(view).splitlines() if line.startswith(("-", "+"))]
    assert [line[0] for line in changes if "pd_op.exp" in line] == ["-"]
    assert not any("tanh" in line for line in changes)


def test_the_first_rewrite_that_changes_the_answer_is_named():
    @rewrites("pd_op.abs")
    def drop_abs(op, rewriter):
        return rewriter.replace(op.operand(0))

    def chain(x):
        harmless = newir.abs(newir.exp(x))
        harmful = newir.abs(x)
        return harmless + harmful + newir.abs(newir.exp(-x))

    program, feed = built(chain, x=[2]), {"x": np.float32([-1, 2])}
    verdict = check_passes(Compilation(Case(program, feed, passes=[drop_abs])))
    assert (verdict.rewrite.rule, verdict.rewrite.origin) == ("drop_abs", program.ops[3].origin)
    tools = act(newir.show(program, feed=feed, passes=[drop_abs]), "passes", "show")["passes.tools"]
    assert "harmful = newir.abs(x)" in text_of(find(tools, "verdict", "bad")[0])
    assert str(program).count("pd_op.abs") == 3


def test_a_gradient_that_is_only_rounding_accuses_no_pass():
    newir.seed(0)
    net = newir.nn.Sequential(newir.nn.Conv2D(2, 4, 3), newir.nn.BatchNorm2D(4), newir.nn.Tanh())
    program = built(lambda x: add_gradients(net(x).mean()), x=[3, 2, 6, 6])
    verdict = check_passes(Compilation(Case(program, random_feed(program))))
    assert (verdict.guilty, verdict.noisy) == (None, 1)


def test_the_built_in_passes_keep_the_answer(model, feed):
    assert "No pass changes the answer" in str(newir.show(model, "passes", feed=feed))


def test_the_passes_of_a_program_with_indices_can_be_checked():
    program = newir.static.Program()
    with newir.static.program_guard(program):
        newir.nn.Embedding(5, 3)(newir.static.data("ids", [None], "int64"))
    compilation = Compilation(Case(program, {"ids": np.array([4, 0])}))
    assert "prim.alarm" in str(compilation.snapshots[-1].program)
    assert check_passes(compilation).guilty is None


@pytest.mark.parametrize("device", ["gpu", "GPU", "gpu:0", "cuda"])
def test_cuda_c_is_shown_for_any_name_of_a_gpu(device):
    (kernel,) = Compilation(Case(built(newir.exp, x=[4]), device=device)).kernels
    assert "__global__" in kernel.code("CUDA C")


def test_an_unknown_device_is_refused_at_once():
    with pytest.raises(newir.Error, match="not 'tpu'"):
        newir.show(built(newir.exp, x=[4]), device="tpu")


def test_a_legacy_program_takes_an_axis_from_the_feed():
    writer = LegacyWriter()
    x, axis = writer.feed("x", [1, 2]), writer.feed("axis", [1], "int32", col=1)
    writer.fetch(writer.op("concat", {"X": [x, x], "AxisTensor": axis}, "y", axis=0))
    feed = {"x": np.float32([[1, 2]]), "axis": np.int32([1])}
    view = newir.show(newir.static.deserialize_program(writer.program_bytes()), "passes", feed=feed)
    assert view.outputs[0].tolist() == [[1, 2, 1, 2]]


def test_outputs_keep_their_lods_and_can_be_checked():
    writer = LegacyWriter()
    x = writer.feed("x", [-1, 1], "int64", lod_level=1)
    writer.fetch(writer.op("sequence_erase", {"X": x}, "kept", tokens=[2]))
    writer.fetch(writer.op("scale", {"X": x}, "twice", scale=2.0), col=1)
    feed = {"x": newir.LoDTensor(np.int64([[1], [2], [3]]), [[0, 2, 3]])}
    view = newir.show(newir.static.deserialize_program(writer.program_bytes()), "passes", feed=feed)
    assert [output.lod for output in view.outputs] == [[[0, 1, 2]], [[0, 2, 3]]]
    assert "No pass changes the answer" in str(view)
