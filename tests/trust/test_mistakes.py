"""Ordinary mistakes, through each door by which a model or a feed comes in."""

import bz2
import codecs
import gzip
import io
import lzma
import tarfile

import numpy as np
import pytest

import newir
from trust.models import chain


def tar():
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("inference/inference.pdmodel"))
    return stream.getvalue()


IMPOSTORS = {
    "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\nsize 9\r\n",
    "a web page": codecs.BOM_UTF8 + b"\r\n<!-- sign in -->\r\n<!DOCTYPE html>",
    "XML": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "a tar archive": tar(),
    "a gzip archive": gzip.compress(tar()),
    "a bzip2 archive": bz2.compress(tar()),
    "an xz archive": lzma.compress(tar()),
    "empty": b"",
}


def predictor(path):
    return newir.inference.create_predictor(newir.inference.Config(str(path.parent)))


@pytest.mark.parametrize("what", IMPOSTORS)
@pytest.mark.parametrize("file", ["net.pdmodel", "net.json", "net.pdiparams", "net.newir"])
def test_what_stands_in_place_of_a_model_is_named(tmp_path, file, what):
    chain(1).save_as_paddle_2(tmp_path / "net")
    if file != "net.pdiparams":
        (tmp_path / "net.pdmodel").unlink()
    (tmp_path / file).write_bytes(IMPOSTORS[what])
    for read in (newir.load_model, newir.jit.load, newir.static.load_inference_model, predictor, newir.load):
        with pytest.raises(newir.FormatError, match=f"{file}: it is {what}"):
            read(tmp_path / file)


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"<head><title>404</title></head>", "a web page"),
        (b"<script>location = '/login'</script>", "a web page"),
        ("<!DOCTYPE html>".encode("utf-16"), "a web page"),
        (b'{"error": "Invalid username or password."}', "a server's error message"),
        (b"404: Not Found", "a server's error message"),
    ],
)
@pytest.mark.parametrize("file", ["__model__", "inference.json"])
def test_a_failed_download_that_is_alone_in_its_folder_is_named(tmp_path, file, content, what):
    (tmp_path / file).write_bytes(content)
    with pytest.raises(newir.FormatError, match=f"{file}: it is {what}"):
        newir.load_model(tmp_path)


def test_weights_of_a_longer_or_a_shorter_model_are_refused(tmp_path):
    chain(11).save_as_paddle_2(tmp_path / "net")
    for length in (1, 21):
        (tmp_path / "net.pdiparams").write_bytes(chain(length).combined_weights())
        with pytest.raises(newir.FormatError, match=r"net\.pdiparams: .*another model"):
            newir.load_model(tmp_path)


X = np.float32([[1, 2], [3, 4]])
FORMS = {
    "list": X.tolist(),
    "read-only": np.frombuffer(X.tobytes(), "float32").reshape(2, 2),
    "unaligned": np.frombuffer(b"\0" + X.tobytes(), "float32", offset=1).reshape(2, 2),
    "backwards": X[::-1].copy()[::-1],
    "column-major": np.asfortranarray(X),
    "byte-swapped": X.astype(X.dtype.newbyteorder()),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array_works_at_every_door(tmp_path, form):
    chain(1).save_as_paddle_2(tmp_path / "net")
    given, engine = FORMS[form], predictor(tmp_path / "net")
    engine.get_input_handle("x").copy_from_cpu(given)
    engine.run()
    results = [engine.get_output_handle("s0").copy_to_cpu(), *newir.load_model(tmp_path)(given)]
    results += [newir.jit.load(tmp_path)(given), newir.to_tensor(given) + 1]
    assert [result.tolist() for result in results] == [[[2, 3], [4, 5]]] * 4
    assert np.array_equal(given, X)


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"image": X}, "cannot feed 'image': the inputs are 'x'"),
        ({"x": X[None]}, r"'x' must have shape \[-1, 2\], not \[1, 2, 2\]"),
        ({"x": X.astype("uint8")}, "'x' must be float32, not uint8"),
    ],
)
def test_a_wrong_feed_is_named(tmp_path, feed, message):
    chain(1).save_as_paddle_2(tmp_path / "net")
    with pytest.raises(newir.Error, match=message):
        newir.load_model(tmp_path).run(feed)


def test_a_loaded_layer_takes_a_list_of_integers_for_floats(tmp_path):
    newir.jit.save(lambda x: x / 2, tmp_path / "half", [newir.static.InputSpec([None, 2])])
    assert newir.jit.load(tmp_path / "half")([[1, 2]]).tolist() == [[0.5, 1]]
