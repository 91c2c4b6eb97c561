"""Datasets with a file for each sample."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from newir.io import Dataset
from newir.vision.images import load_rgb
from newir_core.utils.errors import ArgumentError, MissingFileError, enforce

Function: TypeAlias = Callable[[Any], Any] | None

IMG_EXTENSIONS = ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"


def _is_hidden(name: str) -> bool:
    """Such as .ipynb_checkpoints, and what macOS adds to a folder or an archive."""
    return name.startswith(".") or name == "__MACOSX"


def _files_under(folder: str) -> Iterator[str]:
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [(parent, name) for name in names if not _is_hidden(name)]
    return (os.path.join(*place) for place in sorted(found))


class _Folder(Dataset[Any]):
    samples: list[Any]

    def __init__(
        self,
        root: str | os.PathLike[str],
        loader: Function = None,
        extensions: str | Sequence[str] | None = None,
        transform: Function = None,
        is_valid_file: Function = None,
    ) -> None:
        self.root, self.loader, self.transform = os.path.expanduser(root), loader or load_rgb, transform
        enforce(os.path.isdir(self.root), MissingFileError, "there is no folder {}", self.root)
        enforce(not (extensions and is_valid_file), ArgumentError, "give extensions or is_valid_file, not both")
        endings = [extensions] if isinstance(extensions, str) else extensions or IMG_EXTENSIONS
        self.extensions = tuple(ending.lower() for ending in endings)
        self._find(is_valid_file or (lambda path: path.lower().endswith(self.extensions)))
        wanted = "that is_valid_file takes" if is_valid_file else f"ending in {', '.join(self.extensions)}"
        where = "the folders in " if isinstance(self, DatasetFolder) else ""
        enforce(self.samples, MissingFileError, "there is no file {} in {}{}", wanted, where, self.root)

    def _find(self, is_sample: Callable[[str], Any]) -> None:
        raise NotImplementedError

    def _read(self, path: str) -> Any:
        return self.loader(path) if self.transform is None else self.transform(self.loader(path))

    def __len__(self) -> int:
        return len(self.samples)


class DatasetFolder(_Folder):
    """(image, label) pairs from a folder that holds one for each class. The labels follow the classes' sorted names."""

    def _find(self, is_sample: Callable[[str], Any]) -> None:
        self.classes = sorted(x.name for x in Path(self.root).iterdir() if x.is_dir() and not _is_hidden(x.name))
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self.samples = [
            (path, label)
            for name, label in self.class_to_idx.items()
            for path in filter(is_sample, _files_under(os.path.join(self.root, name)))
        ]
        self.targets = [label for _, label in self.samples]

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, label = self.samples[index]
        return self._read(path), label


class ImageFolder(_Folder):
    """Every image in and under a folder, without labels. A sample is a list of one image."""

    def _find(self, is_sample: Callable[[str], Any]) -> None:
        self.samples = list(filter(is_sample, _files_under(self.root)))

    def __getitem__(self, index: int) -> list[Any]:
        return [self._read(self.samples[index])]
