"""Writes small datasets in the published formats."""

import gzip
import io
import pickle
import tarfile

import numpy as np


def write_idx(path, array):
    data = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype("uint8").tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_digits_as_mnist(home):
    """scikit-learn's digits, enlarged, where Paddle keeps MNIST."""
    from sklearn.datasets import load_digits

    digits, folder = load_digits(), home / ".cache/paddle/dataset/mnist"
    images = np.pad(digits.images.repeat(3, 1).repeat(3, 2) * 15, [(0, 0), (2, 2), (2, 2)])
    for part, rows in {"train": np.arange(len(images)) % 8 > 0, "t10k": slice(None, None, 8)}.items():
        write_idx(folder / f"{part}-images-idx3-ubyte.gz", images[rows])
        write_idx(folder / f"{part}-labels-idx1-ubyte.gz", digits.target[rows])


def write_cifar(path, parts):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in parts.items():
            member, data = tarfile.TarInfo(f"cifar/{name}"), pickle.dumps(content, 2)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path
