"""python -m standin [--unless-gpu] COMMAND...

Runs a command with the stand-in as its CUDA driver. With --unless-gpu it prefers a real GPU, and says which it took.
"""

import ctypes
import os
import sys
from pathlib import Path

import platformdirs

from standin import driver, twins
from standin.store import HERE, HOME_VARIABLE, home


def prepend(variable, *folders):
    os.environ[variable] = os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get(variable)])])


def real_gpu():
    """The name of the first one, if a driver has any."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    name = ctypes.create_string_buffer(256)
    return None if cuda.cuInit(0) or cuda.cuDeviceGetName(name, len(name), 0) else name.value.decode()


def install_standin():
    cache = Path(os.environ.get("NEWIR_CACHE_DIR") or platformdirs.user_cache_dir("newir"))
    os.environ.setdefault(HOME_VARIABLE, str(cache.resolve() / "standin"))
    # Cubins that were cached off the stand-in have no recorded source.
    os.environ["NEWIR_CACHE_DIR"] = str(cache / f"on-{home().name}")
    os.environ["FLAGS_use_cublaslt"] = "0"  # noqa: SIM112
    twins.prelude()
    prepend("LD_LIBRARY_PATH", driver.library().parent)
    prepend("PYTHONPATH", HERE / "startup", HERE.parent)


def main(arguments):
    prefers_gpu = arguments[:1] == ["--unless-gpu"]
    command = arguments[prefers_gpu:] or sys.exit(__doc__)
    if prefers_gpu and (gpu := real_gpu()):
        print(f"Running on a real GPU: {gpu}.", flush=True)
    else:
        if prefers_gpu:
            print("No GPU was found. Running on the stand-in driver.", flush=True)
        install_standin()
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
