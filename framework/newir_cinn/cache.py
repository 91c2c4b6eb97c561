"""The disk cache of kernels and plans. It only ever saves time: an entry that cannot be read or written is a miss."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES = 512 << 20
_DIGEST_BYTES = 32
# Entries are spread over 256 folders that are trimmed separately, so that a write never lists the whole cache.
_FOLDERS = 256


def cache_directory() -> Path:
    return Path(os.environ.get("NEWIR_CACHE_DIR") or platformdirs.user_cache_dir("newir")).expanduser()


def entries_directory() -> Path:
    return cache_directory() / "compiled"


def key_for(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _path(key: str) -> Path:
    return entries_directory() / key[:2] / key


def _digest(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    try:
        entry = _path(key).read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(_path(key))
    digest, content = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    return content if digest == _digest(key, content) else None


def write(key: str, content: bytes) -> None:
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(_digest(key, content) + content)
        os.replace(file.name, path)
        _trim(path.parent)


def _trim(folder: Path) -> None:
    """Drop the entries that were used longest ago."""
    entries = sorted(((entry.stat(), entry) for entry in folder.iterdir()), key=lambda pair: -pair[0].st_mtime_ns)
    kept = 0
    for status, entry in entries[1:]:
        kept += status.st_size
        if kept > MAX_BYTES // _FOLDERS:
            entry.unlink(missing_ok=True)
