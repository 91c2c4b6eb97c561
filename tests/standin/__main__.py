"""python -m standin COMMAND...: runs a command with the stand-in as its CUDA driver."""

import os
import sys
from pathlib import Path

import platformdirs

from standin import driver, twins
from standin.store import HERE, HOME_VARIABLE, home


def prepend(variable, *folders):
    os.environ[variable] = os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get(variable)])])


def main(command):
    cache = Path(os.environ.get("NEWIR_CACHE_DIR") or platformdirs.user_cache_dir("newir"))
    os.environ.setdefault(HOME_VARIABLE, str(cache.resolve() / "standin"))
    # Cubins that were cached off the stand-in have no recorded source.
    os.environ["NEWIR_CACHE_DIR"] = str(cache / f"on-{home().name}")
    twins.prelude()
    prepend("LD_LIBRARY_PATH", driver.library().parent)
    prepend("PYTHONPATH", HERE / "startup", HERE.parent)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
