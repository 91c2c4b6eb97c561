"""What editors see. `make lint` also has mypy check a user's script against it."""

import jedi
import pytest

import stubs

PROJECT = jedi.Project(stubs.ROOT, added_sys_path=[stubs.ROOT / "framework", stubs.ROOT / "pyx"])


def test_the_stubs_are_current():
    stale = [path.name for path, text in stubs.stubs().items() if path.read_text() != text]
    assert not stale, "run make docs"


@pytest.mark.parametrize(
    ("source", "parameter", "words"),
    [
        ("paddle.cumsum", "axis", "sum"),
        ("paddle.zeros", "requires_grad", "zeros"),
        ("paddle.linalg.lu", "pivot", "row swaps"),
        ("paddle.nn.functional.conv2d", "groups", "cross-correlate"),
        ("paddle._C_ops.cast", "dtype", "another dtype"),
        ("paddle._ir_ops.mean_grad", "out_grad", "gradient"),
        ("paddle.to_tensor(1).exp().add_", "y", "in place"),
    ],
)
def test_an_editor_completes_a_name_with_its_signature_and_doc(source, parameter, words):
    def script(text):
        return jedi.Script(
            f"import newir as paddle\n{text}", project=PROJECT, environment=jedi.InterpreterEnvironment()
        )

    assert source.rpartition(".")[2] in [x.name for x in script(source[:-1]).complete()]
    (signature,) = script(f"{source}(").get_signatures()
    assert parameter in [x.name for x in signature.params]
    assert words in signature.docstring(raw=True).lower()
