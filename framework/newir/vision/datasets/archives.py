"""MNIST and CIFAR, from the files that their makers publish. Without a path, they are looked for in Paddle's cache."""

import os
from math import prod
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from newir._checks import choice
from newir._public import get_default_dtype
from newir.formats.safe_pickle import read_pickle
from newir.io import Dataset
from newir.vision.datasets.folders import Function
from newir_core.utils.errors import FormatError, MissingFileError, enforce

File: TypeAlias = str | os.PathLike[str] | None


def _found(given: File, parameter: str, *cached: str) -> Path:
    path = Path(given or Path("~/.cache/paddle/dataset", *cached)).expanduser()
    advice = "" if given else f"; newir downloads nothing, so put it there or pass its path as {parameter}"
    enforce(path.is_file(), MissingFileError, "there is no file {}{}", path, advice)
    return path


def _read_idx(path: Path, rank: int) -> NDArray[np.uint8]:
    import gzip
    import zlib

    data, start = path.read_bytes(), 4 + 4 * rank
    try:
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data  # browsers unpack some downloads
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"{path} is cut off or damaged: {error}") from error
    is_idx = len(data) >= start and data[:4] == bytes([0, 0, 8, rank])
    enforce(is_idx, FormatError, "{} is no IDX file of {}", path, "labels" if rank == 1 else "images")
    shape = np.frombuffer(data, ">u4", rank, 4).tolist()
    enforce(len(data) - start == prod(shape), FormatError, "{} is cut off or damaged", path)
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


class _InMemory(Dataset[Any]):
    images: NDArray[np.uint8]
    labels: NDArray[np.int64]

    def __init__(self, mode: str, transform: Function, backend: str | None) -> None:
        self.mode, self.transform = choice("mode", mode.lower(), "train", "test"), transform
        self.backend = choice("backend", backend or "pil", "pil", "cv2")

    def __getitem__(self, index: int) -> tuple[Any, NDArray[np.int64]]:
        from PIL.Image import fromarray

        image: Any = fromarray(self.images[index]) if self.backend == "pil" else self.images[index].copy()
        image = image if self.transform is None else self.transform(image)
        return image if self.backend == "pil" else image.astype(get_default_dtype()), np.array(self.labels[index])

    def __len__(self) -> int:
        return len(self.labels)


class MNIST(_InMemory):
    """Grey digits of 28 by 28, each with a label of shape [1]. They are Pillow's, or arrays with the backend "cv2"."""

    NAME = "mnist"

    def __init__(
        self,
        image_path: File = None,
        label_path: File = None,
        mode: str = "train",
        transform: Function = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        part = "train" if self.mode == "train" else "t10k"
        self.images = _read_idx(_found(image_path, "image_path", self.NAME, f"{part}-images-idx3-ubyte.gz"), 3)
        labels = _read_idx(_found(label_path, "label_path", self.NAME, f"{part}-labels-idx1-ubyte.gz"), 1)
        message = "{} images do not fit {} labels"
        enforce(len(self.images) == len(labels), FormatError, message, len(self.images), len(labels))
        self.labels = labels.astype(np.int64)[:, None]


class FashionMNIST(MNIST):
    """Clothes, in the form of MNIST."""

    NAME = "fashion-mnist"


class Cifar10(_InMemory):
    """Colour images of 32 by 32 in ten classes, from the archive for Python."""

    _ARCHIVE, _LABELS, _TRAINING_PARTS = "cifar-10-python.tar.gz", "labels", "data_batch"

    def __init__(
        self,
        data_file: File = None,
        mode: str = "train",
        transform: Function = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        import tarfile
        import zlib

        super().__init__(mode, transform, backend)
        path, parts = _found(data_file, "data_file", "cifar", self._ARCHIVE), {}
        prefix = self._TRAINING_PARTS if self.mode == "train" else "test"
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    if Path(member.name).name.startswith(prefix) and member.isfile():
                        parts[member.name] = read_pickle(archive.extractfile(member))  # type: ignore[arg-type]
            batches = [parts[name] for name in sorted(parts)]
            self.labels = np.concatenate([batch[self._LABELS] for batch in batches]).astype(np.int64)
            pixels = np.concatenate([batch["data"] for batch in batches])
            self.images = pixels.reshape(len(self.labels), 3, 32, 32).transpose(0, 2, 3, 1)
        except (tarfile.TarError, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise FormatError(f"{path} is damaged, or is not {self._ARCHIVE}: {error}") from error


class Cifar100(Cifar10):
    """Colour images of 32 by 32 in a hundred classes, from the archive for Python."""

    _ARCHIVE, _LABELS, _TRAINING_PARTS = "cifar-100-python.tar.gz", "fine_labels", "train"
