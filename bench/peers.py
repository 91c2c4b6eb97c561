"""Installs the peers and exports the models, once. All of it goes under build/bench."""

import subprocess
import sys
from pathlib import Path

from side_by_side import python_of

HERE = Path(__file__).resolve().parent
WORKSPACE = HERE.parent / "build/bench"
MODELS = "bert_base_encoder", "mobilenet_v3", "picodet_s_416", "ppocr_v2_cls", "ppocr_v4_rec", "resnet50"
# For each venv, the arguments of each `pip install`. OpenVINO comes without its telemetry package.
VENVS = {
    "paddle2": [["paddlepaddle==2.6.2", "paddle2onnx==1.3.1", "numpy<2", "pillow>=10.1", "setuptools", "packaging"]],
    "peers": [["paddlepaddle==3.3.1", "onnxruntime", "torch==2.13.0", "jax", "setuptools"], ["--no-deps", "openvino"]],
}


class Peers:
    """A folder that the user gives is only read."""

    def __init__(self, given: Path | None) -> None:
        self._given = given

    def python(self, name: str) -> Path:
        venv = (self._given or WORKSPACE) / name
        if self._given and not python_of(venv).exists():
            sys.exit(f"{self._given} is no folder of peers: it lacks {name}/bin/python")
        if not self._given and not (venv / "installed").exists():
            print(f"Installing the venv {venv}", flush=True)
            commands = [[python_of(venv), "-m", "pip", "install", "--quiet", *words] for words in VENVS[name]]
            for command in [[sys.executable, "-m", "venv", venv], *commands]:
                if subprocess.run(command).returncode:
                    sys.exit(f"{name} could not be installed with this Python; the lines above say why")
            (venv / "installed").touch()
        return python_of(venv)

    def model(self, name: str, batch: int | None) -> Path | str:
        """The model's folder, or why there is none."""
        folder = WORKSPACE / (f"models-batch-{batch}" if batch else "models") / name
        if not (folder / "feed.npz").exists():
            command = [self.python("paddle2"), HERE / "export_models.py", name, folder, WORKSPACE / "wheels"]
            done = subprocess.run([*command, *([str(batch)] if batch else [])], capture_output=True, text=True)
            if done.returncode:
                return [f"exit status {done.returncode}", *done.stderr.strip().splitlines()][-1]
        return folder
