import os
import stat

import numpy as np
import pytest
import safetensors.numpy

import newir
from newir.formats.atomic import replacing
from newir.formats.safetensors_file import read_safetensors, write_safetensors
from newir_core.ir import as_dtype


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o640)


def test_a_new_file_gets_its_folders_and_the_usual_permissions(tmp_path):
    path, plain = tmp_path / "a" / "b" / ("x" * 255), tmp_path / "plain"
    plain.touch()
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode) == (b"new", plain.stat().st_mode)


def test_a_pipe_is_written_to_and_a_folder_is_refused(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new"
    for folder in (tmp_path, f"{tmp_path}/new/"):
        with pytest.raises(newir.ArgumentError, match="is a folder"), replacing(folder):
            pass


def test_safetensors_keep_dtypes_shapes_and_strided_elements(tmp_path):
    names = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()
    arrays = {name: np.arange(6).reshape(2, 3).astype(as_dtype(name).dtype).T for name in names}
    arrays.update(lone=np.array(2.5), empty=np.zeros((0, 3), "float32"), swapped=np.arange(3, dtype=">i4"))
    write_safetensors(tmp_path / "w", arrays, {"note": "é"})
    read, metadata = read_safetensors(tmp_path / "w")
    assert (read.keys(), metadata) == (arrays.keys(), {"note": "é"})
    for name, array in arrays.items():
        assert (read[name].dtype.name, read[name].shape) == (array.dtype.name, array.shape)
        assert read[name].tolist() == array.tolist()
        assert read[name].flags.writeable


def test_safetensors_refuse_what_they_cannot_hold(tmp_path):
    with pytest.raises(newir.DTypeError, match="'z', which is complex128"):
        write_safetensors(tmp_path / "w", {"z": np.ones(1, complex)})
    with pytest.raises(newir.MissingFileError):
        read_safetensors(tmp_path / "w")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"some other kind of file", "not a safetensors file"),
        (safetensors.numpy.save({"w": np.ones(4)})[:-1], "cut off"),
        (safetensors.numpy.save({"w": np.ones(4, "float8_e8m0fnu")}), "'w' is F8_E8M0"),
    ],
)
def test_a_bad_safetensors_file_is_explained(tmp_path, data, reason):
    (tmp_path / "w").write_bytes(data)
    with pytest.raises(newir.FormatError, match=reason):
        read_safetensors(tmp_path / "w")
