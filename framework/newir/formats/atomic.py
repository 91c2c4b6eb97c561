"""Writes a file so that it is either all old or all new."""

import glob
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from newir_core.utils.errors import ArgumentError, enforce

_PIECE_BYTES = 1 << 20


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path`, or of what it links to, when the block ends without an error."""
    with replacing_all([path]) as (file,):
        yield file


@contextmanager
def replacing_all(paths: Sequence[str | os.PathLike[str]]) -> Iterator[list[BinaryIO]]:
    """The same for files that belong together. All are on the disk before the first takes its place."""
    files: list[BinaryIO] = []
    drafts: list[tuple[BinaryIO, Path, Path]] = []
    with ExitStack() as stack:
        for path in paths:
            target = Path(os.path.realpath(path))
            is_folder = target.is_dir() or os.fspath(path).endswith(os.sep)
            enforce(not is_folder, ArgumentError, "the path must name a file, but {!r} is a folder", os.fspath(path))
            if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must stay what it is
                files.append(stack.enter_context(open(path, "wb")))
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f"{_hidden_name(target)}.{secrets.token_hex(6)}.tmp")
            stack.callback(draft.unlink, missing_ok=True)
            files.append(stack.enter_context(draft.open("xb")))
            drafts.append((files[-1], draft, target))
            if target.exists():
                shutil.copymode(target, draft)
        yield files
        for file, _, _ in drafts:
            file.flush()
            os.fsync(file.fileno())
        if drafts:
            _rename_all([(draft, target) for _, draft, target in drafts])


def _hidden_name(target: Path) -> str:
    return f".{target.stem[:40]}{target.suffix[:10]}"


def _rename_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """The first rename decides. By then the other files wait under names that `saved_with` finds after a kill."""
    (first_draft, first), *others = moves
    checksum = _checksum(first_draft) if others else ""
    waiting = {target: draft.replace(draft.with_suffix(_waiting_suffix(checksum, target))) for draft, target in others}
    try:
        first_draft.replace(first)
    finally:
        for target, file in waiting.items():
            if first_draft.exists():
                file.unlink()
            else:
                file.replace(target)


def _checksum(path: Path, only_ends: bool = False) -> str:
    """Of what can be read of the file. Unlike its inode, it stays the same in a copy."""
    total = 0
    if not os.path.isfile(path):  # a pipe would never open
        return f"{total:08x}"
    with suppress(OSError), path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            total = zlib.crc32(piece, total)
            if only_ends:
                file.seek(max(file.tell(), os.fstat(file.fileno()).st_size - _PIECE_BYTES))
    return f"{total:08x}"


def _waiting_suffix(checksum_of_first: str, replaced: Path) -> str:
    """An optimizer's file may start with zeros that never change, but it ends with its rate and its counts."""
    return f".{checksum_of_first}-{_checksum(replaced, only_ends=True)}.next"


def saved_with(first: str, path: str) -> str:
    """Where the file is that `replacing_all` wrote for `path` when it wrote `first`."""
    target = Path(os.path.realpath(path))
    waiting = list(target.parent.glob(f"{glob.escape(_hidden_name(target))}.*.next"))
    suffix = _waiting_suffix(_checksum(Path(first)), target) if waiting else ""
    return next((str(file) for file in waiting if file.name.endswith(suffix)), path)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file at `path`, atomically, with the text in UTF-8."""
    with replacing(path) as file:
        file.write(text.encode())
