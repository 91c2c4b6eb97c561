"""The disk cache of kernels and plans. It only ever saves time: an entry that cannot be read or written is a miss."""

import contextlib
import hashlib
import os
import stat
import tempfile
from functools import cache as once
from pathlib import Path

import platformdirs

MAX_BYTES = 512 << 20
_DIGEST_BYTES = 32
# Entries are spread over 256 folders that are trimmed separately, so that a write never lists the whole cache.
_FOLDERS = 256


def cache_directory() -> Path:
    try:
        return Path(os.environ.get("NEWIR_CACHE_DIR") or platformdirs.user_cache_dir("newir")).expanduser()
    except RuntimeError:  # as for a container's user, who has no name
        raise FileNotFoundError("there is no home folder for the cache; set NEWIR_CACHE_DIR to a full path") from None


def entries_directory() -> Path:
    """Each user has one, so that several can be given the same NEWIR_CACHE_DIR."""
    return cache_directory() / f"compiled-{os.geteuid()}"


def key_for(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@once
def version_of(*folders: Path) -> str:
    """Changes whenever their code does, so that whoever edits a pass never meets a stale plan."""
    paths = (os.path.join(root, name) for folder in folders for root, _, names in os.walk(folder) for name in names)
    files = {path: os.stat(path) for path in sorted(paths) if path.endswith((".py", ".so"))}
    return key_for(*(f"{path} {status.st_size} {status.st_mtime_ns}" for path, status in files.items()))


def _path(key: str) -> Path:
    return entries_directory() / key[:2] / key


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    """Entries hold machine code, so one that another user could have written is a miss."""
    try:
        with _path(key).open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                return None
            if status.st_size > MAX_BYTES:  # damage can make it larger than the memory
                return None
            entry = file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(_path(key))
    digest, content = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    return content if digest == _digest(key, content) else None


def write(key: str, content: bytes) -> None:
    with contextlib.suppress(OSError):
        path = _path(key)
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            try:
                draft.write(_digest(key, content) + content)
                draft.close()
                os.replace(draft.name, path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
        _trim(path.parent)


def _trim(folder: Path) -> None:
    """Drop the entries that were used longest ago, and with them the drafts of writers that were killed."""
    entries = []
    for entry in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process may be trimming too
            status = entry.stat()
            entries.append((status.st_mtime_ns, status.st_size, entry))
    kept = 0
    for _, size, entry in sorted(entries, reverse=True)[1:]:
        kept += size
        if kept > MAX_BYTES // _FOLDERS:
            entry.unlink(missing_ok=True)
