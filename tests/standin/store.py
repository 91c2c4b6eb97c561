"""The folder of what the stand-in builds. Processes share it, and each file is named after what it was made from."""

import contextlib
import hashlib
import os
import subprocess
import uuid
from pathlib import Path

HERE = Path(__file__).parent
HOME_VARIABLE = "NEWIR_STANDIN_HOME"


def home():
    return Path(os.environ[HOME_VARIABLE])


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]


def digest_of(*patterns):
    return digest(*(path.read_bytes() for pattern in patterns for path in sorted(HERE.glob(pattern))))


@contextlib.contextmanager
def published(path):
    """A draft to write, which then becomes `path` at one stroke."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent.parent / f"draft-{uuid.uuid4().hex}"
    yield draft
    draft.replace(path)


def gxx(*arguments, source=""):
    done = subprocess.run(["g++", "-std=c++20", "-pipe", *arguments], input=source, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"g++ failed:\n{done.stderr[:4000]}")
    return done.stdout
