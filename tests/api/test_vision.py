import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import newir as paddle
import vision_cases as cases
from image_files import write_cifar, write_digits_as_mnist, write_idx
from newir.vision import datasets, models
from newir.vision import transforms as T
from support import assert_close, prepare

PADDLES = np.load(cases.RECORD)
BYTES = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype="uint8")


def test_the_networks_have_paddles_keys_and_shapes():
    for code, want in zip(cases.NETWORKS + cases.OTHER_NETWORKS, PADDLES["layouts"], strict=True):
        assert cases.layout_of(cases.built(paddle, code)) == want, code


@pytest.mark.parametrize(("number", "code"), list(enumerate(cases.NETWORKS)))
def test_a_network_gives_paddles_outputs(number, code):
    network, want = cases.built(paddle, code).eval(), PADDLES[f"network_{number}"]
    network.load_state_dict(cases.weights_for(network))
    call, feed = prepare(network, [cases.images_for(code)])
    assert np.abs(want[0] - want[1]).max() > 1e-3 * np.abs(want).max()  # the image reaches the output
    assert_close(call.run_reference(feed)[0], want)


def test_pretrained_weights_come_from_a_file(tmp_path):
    paddle.save(saved := cases.weights_for(cases.built(paddle, "mobilenet_v1(scale=0.1)")), tmp_path / "w.pdparams")
    with paddle.LazyGuard():
        with pytest.warns(UserWarning, match="not loaded: fc"):
            network = models.mobilenet_v1(tmp_path / "w.pdparams", 0.1, num_classes=2)
        with pytest.raises(paddle.UnsupportedError, match="downloads nothing"):
            models.resnet18(pretrained=True)
    assert_close(network.conv1[0].weight, saved["conv1.0.weight"])


@pytest.mark.parametrize(("number", "code"), list(enumerate(cases.TRANSFORMS)))
def test_a_transform_gives_paddles_pixels(number, code):
    got, want = cases.transformed(paddle, code), PADDLES[f"transform_{number}"]
    # Paddle's tensors weigh red by 0.2989 for a grey, and its images by 0.299.
    assert_close(got, want, 1e-4 if code.startswith(("Gray", "adjust_contrast", "Saturation")) else 2e-5)


@pytest.mark.parametrize(
    "transform",
    [
        T.RandomCrop((25, 9), (1, 2), pad_if_needed=True, fill=7),
        T.RandomResizedCrop((8, 8), (1, 1), (1.5, 1.5), "nearest"),
        T.RandomHorizontalFlip(),
        T.RandomRotation(40, expand=True),
        T.RandomAffine(40, (0.2, 0.1), (0.8, 1.2), 10),
        T.RandomPerspective(1),
        T.RandomErasing(1, value=(1, 2, 3)),
        T.RandomErasing(1, value="random"),
        T.ColorJitter(0.3, 0.3, 0.3),
        T.HueTransform(0.3),
        T.CenterCrop(25),
    ],
    ids=repr,
)
def test_images_arrays_and_tensors_are_transformed_alike(transform):
    image = BYTES if "Resized" not in repr(transform) else np.tile(BYTES[:1, :1], (20, 30, 1))
    results = []
    for given in Image.fromarray(image), image.copy(), paddle.to_tensor(image.transpose(2, 0, 1)):
        np.random.seed(1)
        result = transform(given)
        assert isinstance(result, Image.Image if isinstance(given, Image.Image) else type(given))
        results.append(np.asarray(result).transpose((1, 2, 0) if paddle.is_tensor(given) else (0, 1, 2)))
    np.testing.assert_array_equal(results[1], results[2])
    assert not np.array_equal(results[1], image)
    # Pillow rounds colours down at each step, and holds a hue in a byte.
    assert np.abs(results[0].astype(int) - results[1]).max() <= {T.ColorJitter: 4, T.HueTransform: 12}.get(
        type(transform), 0
    )


def test_what_moves_in_from_outside_is_the_fill():
    for image in BYTES, Image.fromarray(BYTES):
        moved = np.asarray(T.affine(image, 0, (2, 0), 1, 0, fill=(1, 2, 3)))
        np.testing.assert_array_equal(moved, T.pad(BYTES[:, :-2], (2, 0, 0, 0), (1, 2, 3)))


def test_random_crops_cover_their_ranges():
    np.random.seed(0)
    crop, resized, boxes, corners = T.RandomCrop((19, 28)), T.RandomResizedCrop(4, (0.2, 0.4), (1, 2)), [], set()
    for _ in range(100):
        assert resized(Image.fromarray(BYTES)).size == (4, 4)
        boxes.append(resized.params[2:])
        corners.add(crop(np.arange(600).reshape(20, 30))[0, 0])
    heights, widths = np.transpose(boxes)
    assert corners == {0, 1, 2, 30, 31, 32}
    np.testing.assert_allclose(np.quantile(heights * widths / 600, [0, 1]), [0.2, 0.4], atol=0.03)
    np.testing.assert_allclose(np.quantile(widths / heights, [0, 1]), [1, 2], atol=0.2)


def test_a_tuples_items_share_what_is_drawn():
    class Crop(T.RandomCrop):
        def _apply_mask(self, mask):
            return self._apply_image(mask)

    image, mask, label = Crop(5, keys=("image", "mask"))((BYTES, BYTES[..., 0], 3))
    assert (image[..., 0].tolist(), label) == (mask.tolist(), 3)
    with pytest.raises(paddle.UnsupportedError, match="_apply_boxes"):
        Crop(5, keys=["boxes"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.normalize(BYTES, [0, 0, 0], [1, 1, 1]), "is data_format right"),
        (lambda: T.RandomCrop(25)(BYTES), "pad_if_needed"),
        (lambda: T.resize("cat.png", 3), "not a str"),
        (lambda: T.resize(BYTES, 0), "at least 1"),
        (lambda: T.adjust_brightness(BYTES * 1.0, 2), "floats from 0 to 1"),
        (lambda: T.Compose([T.ToTensor]), "as in ToTensor"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(paddle.Error, match=message):
        call()


def test_a_folder_as_users_have_it(tmp_path):
    grey, sideways = BYTES[..., 0], Image.Exif()
    sideways[0x0112] = 6
    for name, (array, options) in {
        "dog/1.PNG": (grey, {}),
        "dog/deep/2.png": (grey.astype("uint16") * 257, {}),
        "chat été/1.png": (np.rot90(grey), {"exif": sideways}),
        ".ipynb_checkpoints/1.png": (grey, {}),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(array).save(tmp_path / name, **options)
    for name in "dog/._1.PNG", "dog/notes.txt":
        (tmp_path / name).write_text("no image")
    dataset = datasets.DatasetFolder(tmp_path, transform=T.Transpose())
    ((images, labels),) = paddle.io.DataLoader(dataset, batch_size=9)
    assert (dataset.classes, labels.tolist()) == (["chat été", "dog"], [0, 1, 1])
    np.testing.assert_array_equal(images.numpy(), np.broadcast_to(grey, (3, 3, 20, 30)))
    (tmp_path / "cut.png").write_bytes((tmp_path / "dog/1.PNG").read_bytes()[:200])
    unlabelled = datasets.ImageFolder(tmp_path)
    assert (len(unlabelled), unlabelled[1][0].size) == (4, (30, 20))
    with pytest.raises(paddle.FormatError, match=r"cut\.png"):
        unlabelled[0]
    with pytest.raises(FileNotFoundError, match="in the folders in"):
        datasets.DatasetFolder(tmp_path / "chat été")


def test_mnist_files(tmp_path, monkeypatch):
    pixels = np.resize(BYTES, (3, 28, 28))
    images, labels = write_idx(tmp_path / "images.gz", pixels), write_idx(tmp_path / "labels", np.array([7, 8, 9]))
    image, label = datasets.MNIST(images, labels, backend="cv2")[2]
    assert_close(image, pixels[2].astype("float32"))
    assert_close(label, np.array([9]))
    with pytest.raises(paddle.FormatError, match="no IDX file of images"):
        datasets.MNIST(labels, images)
    images.write_bytes(images.read_bytes()[:99])
    with pytest.raises(paddle.FormatError, match="cut off"):
        datasets.MNIST(images, labels)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"fashion-mnist/t10k-images.*downloads nothing"):
        datasets.FashionMNIST(mode="test")


def test_cifar_files(tmp_path):
    rows = np.resize(BYTES, (3, 3072))
    names = "data_batch_2", "test_batch", "data_batch_1"
    path = write_cifar(tmp_path / "a.tgz", {x: {"data": rows[[n]], "labels": [n]} for n, x in enumerate(names)})
    assert [label.tolist() for _, label in datasets.Cifar10(path)] == [2, 0]
    assert_close(datasets.Cifar10(path, "test", T.Transpose())[0][0], rows[1].reshape(3, 32, 32))
    with pytest.raises(paddle.FormatError, match="cifar-100-python"):
        datasets.Cifar100(path)
    write_cifar(path, {"train": {"data": rows, "fine_labels": [97, 98, 99]}})
    assert datasets.Cifar100(path)[2][1] == 99


def test_a_quick_start_for_paddle_runs_unchanged(tmp_path):
    write_digits_as_mnist(tmp_path)
    start = "import newir, numpy, runpy, sys; newir.alias_paddle(); newir.seed(0); numpy.random.seed(0)"
    command = [
        sys.executable,
        "-c",
        f"{start}; runpy.run_path(sys.argv[1])",
        Path(__file__).with_name("quick_start.py"),
    ]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert run.stderr == ""
    assert "label 0, predicted 0" in run.stdout
    assert float(run.stdout.split()[-1]) > 0.9
