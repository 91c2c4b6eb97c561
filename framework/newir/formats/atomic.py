"""Writes a file so that it is either all old or all new."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from newir_core.utils.errors import ArgumentError, enforce


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path`, or of what it links to, when the block ends without an error."""
    target = Path(os.path.realpath(path))
    is_folder = target.is_dir() or os.fspath(path).endswith(os.sep)
    enforce(not is_folder, ArgumentError, "the path must name a file, but {!r} is a folder", os.fspath(path))
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must stay what it is
        with open(path, "wb") as stream:
            yield stream
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
