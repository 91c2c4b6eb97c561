"""Export each model of a conformance folder that has right answers, and check what ONNX Runtime makes of it.

The folder is the one with a `case.json` for each model. Its sibling `conformance` says how to compare.
"""

import functools
import json
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import onnxruntime

import newir


def check(models: Path, opset: int, name: str) -> None:
    suite, case = import_module("check_models"), json.loads((models / name / "case.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(models / name / "model", Path(scratch, "model")))
        if case["weights"] == "seeded":
            folder.chmod(0o755)
            table = models / name / "seeded_weights.tsv"
            suite.write_seeded_weights(table, folder / case["params_file"], case.get("gain", 1.0))
        newir.onnx.export(newir.load_model(folder), Path(scratch, "exported"), opset_version=opset)
        session = onnxruntime.InferenceSession(Path(scratch, "exported.onnx"), providers=["CPUExecutionProvider"])
    golden = np.load(models / name / "golden.npz")
    feed = {key[3:]: golden[key] for key in golden if key.startswith("in/")}
    feed |= {key: suite.seeded(key, "float32", shape, "normal") for key, shape in case.get("seeded_inputs", {}).items()}
    wanted = [golden[f"out/{number}"] for number in range(sum(key.startswith("out/") for key in golden))]
    for number, (got, want) in enumerate(zip(session.run(None, feed), wanted, strict=True)):
        suite.compare(f"output {number}", got, want, case.get("compare", {}))


def main() -> None:
    models = Path(sys.argv[1]).resolve() if sys.argv[1:] else sys.exit(f"usage: {sys.argv[0]} FOLDER [-k REGEX]")
    sys.path.append(str(models.parent / "conformance"))
    harness = import_module("harness")
    parser = harness.arguments(__doc__)
    parser.add_argument("folder")
    parser.add_argument("--opset", type=int, default=18)
    args = parser.parse_args()
    answers = sorted(models.glob("*/golden.npz"))
    names = [file.parent.name for file in answers if not any(key.startswith("lod/") for key in np.load(file))]
    harness.report(functools.partial(check, models, args.opset), names, args, seconds=300)


if __name__ == "__main__":
    main()
