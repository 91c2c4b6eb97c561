"""Runs a script as a user would: in a process of its own, which may be capped, signalled or killed."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PRELUDE = "import os, sys, time\nimport numpy as np\nimport newir\n"


def start(script, *arguments, first_on_path=(), under=(), **settings):
    folders = [*first_on_path, ROOT / "tests", ROOT / "examples", *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    return subprocess.Popen(
        [*under, sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)],
        env=environment | {name: str(value) for name, value in settings.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    """The lines that it printed."""
    try:
        output, errors = process.communicate(timeout=1800)
    finally:
        process.kill()
    assert (process.returncode, errors) == (status, ""), output + errors
    return output.splitlines()


def run(script, *arguments, **options):
    return finish(start(script, *arguments, **options))
