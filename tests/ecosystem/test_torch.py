"""Memory that is shared with PyTorch."""

import gc

import pytest
import torch

import newir

DTYPES = "bool uint8 uint32 int8 int64 float8_e4m3fn float8_e5m2 float16 bfloat16 float32 float64 complex64".split()
VIEWS = [lambda x: x, lambda x: x.T, lambda x: x[1:, ::2], lambda x: x[1, 2], lambda x: x[:0]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_dtype_goes_both_ways_without_a_copy(dtype):
    ours, theirs = newir.to_tensor([0, 1]).astype(dtype), torch.tensor([1, 0]).to(getattr(torch, dtype))
    exported, imported = torch.from_dlpack(ours), newir.from_dlpack(theirs)
    assert (exported.dtype, exported.tolist(), exported.data_ptr()) == (theirs.dtype, [0, 1], ours.data_ptr())
    assert (imported.dtype, imported.tolist(), imported.data_ptr()) == (ours.dtype, [1, 0], theirs.data_ptr())


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("as_capsule", [False, True])
def test_writes_to_views_show_on_both_sides(view, as_capsule):
    want = torch.arange(12.0).reshape(3, 4)
    ours, theirs = newir.arange(12.0).reshape([3, 4]), want.clone()
    exported = torch.from_dlpack(newir.to_dlpack(view(ours)) if as_capsule else view(ours))
    imported = newir.from_dlpack(torch.utils.dlpack.to_dlpack(view(theirs)) if as_capsule else view(theirs))
    exported.add_(1), ours.scale_(2)
    imported.scale_(1, 1), theirs.mul_(2)
    view(want).add_(1), want.mul_(2)
    assert ours.tolist() == theirs.tolist() == want.tolist()
    assert exported.tolist() == imported.tolist() == view(want).tolist()


def test_a_convolutions_result_arrives_channels_last_and_outlives_its_tensor():
    layer, images = newir.nn.Conv2D(3, 4, 3), torch.randn(2, 3, 5, 5)
    result = torch.from_dlpack(layer(newir.from_dlpack(images.clone())))
    gc.collect()
    layer(newir.zeros([2, 3, 5, 5]))
    want = torch.conv2d(images, torch.from_dlpack(layer.weight), torch.from_dlpack(layer.bias))
    torch.testing.assert_close(result, want)
    assert result.is_contiguous(memory_format=torch.channels_last)


def test_an_expanded_tensor_is_shared():
    row = torch.ones(3)
    x = newir.from_dlpack(row.expand(2, 3), copy=False)
    row[0] = 5
    assert x.sum(0).tolist() == [10, 2, 2]


def test_the_buffer_protocol_shares_memory():
    x = newir.zeros([2])
    torch.frombuffer(x, dtype=torch.float32)[1] = 3
    assert x.tolist() == [0, 3]
