"""What `enable_compat` gives in PyTorch's way computes what PyTorch does."""

import numpy as np
import pytest
import torch

import newir
from support import assert_close, random

newir.enable_compat(scope=__name__)
import torch as ours  # noqa: E402

newir.disable_compat()

LATER = np.triu(np.ones((3, 5), bool), 1)
PADDING = np.array([[0, 0, 0, 0, 1], [0, 0, 0, 1, 1]], bool)


def compare(call, *arrays, **named):
    def given(convert):
        return [convert(x) for x in arrays], {
            k: convert(x) if isinstance(x, np.ndarray) else x for k, x in named.items()
        }

    (args, kwargs), (our_args, our_kwargs) = given(torch.tensor), given(newir.to_tensor)
    want, got = call[0](*args, **kwargs), call[1](*our_args, **our_kwargs)
    for a, b in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert a is None if b is None else a.shape == list(b.shape)
        if b is not None:
            assert_close(a, b.detach().numpy())


def twins(name, *args, **settings):
    theirs, mine = (getattr(library.nn, name)(*args, **settings) for library in (torch, ours))
    state = {key: random(*x.shape) for key, x in theirs.state_dict().items()}
    assert {key: x.shape for key, x in mine.state_dict().items()} == {key: list(x.shape) for key, x in state.items()}
    theirs.load_state_dict({key: torch.tensor(x) for key, x in state.items()})
    mine.set_state_dict(state)
    return theirs, mine


@pytest.mark.parametrize(
    ("name", "arguments", "shape"),
    [
        ("Linear", (4, 3), (2, 5, 4)),
        ("Linear", (4, 3, False), (4,)),
        ("Softmax", (1,), (2, 3, 4)),
        ("Unfold", (2, 2, 1, 3), (1, 2, 7, 8)),
        ("AvgPool1d", (3, 2, 1), (1, 2, 8)),
        ("AvgPool1d", (3, 2, 1, True, False), (1, 2, 8)),
        ("AvgPool2d", (3, 2, 1, True), (1, 2, 8, 7)),
        ("AvgPool2d", (3, 2, 1, False, True, 2), (1, 2, 8, 7)),
        ("AvgPool3d", (3, 2, 1, False, False), (1, 2, 5, 4, 6)),
    ],
)
def test_layers(name, arguments, shape):
    compare(twins(name, *arguments), random(*shape))


@pytest.mark.filterwarnings("ignore:Implicit dimension")
@pytest.mark.parametrize(
    ("name", "shapes", "settings"),
    [
        ("softmax", [(2, 3, 4)], {}),
        ("softmax", [(2, 3)], {}),
        ("pad", [(2, 3)], {"pad": (1, 2, 0, 1), "value": 7.0}),
        ("pad", [(2, 3, 4)], {"pad": (1, 2)}),
        ("pad", [(2, 4)], {"pad": (1, 2), "mode": "reflect"}),
        ("pad", [(2, 3, 4)], {"pad": (1, 2, 0, 1), "mode": "circular"}),
        ("pad", [(1, 2, 3, 4)], {"pad": (1, 2, 0, 1), "mode": "replicate"}),
        ("unfold", [(1, 2, 7, 8)], {"kernel_size": (2, 3), "dilation": 2, "padding": (1, 0)}),
        ("scaled_dot_product_attention", [(2, 3, 5, 4)] * 3, {"is_causal": True}),
        ("scaled_dot_product_attention", [(2, 3, 4), (2, 5, 4), (2, 5, 4)], {"attn_mask": ~LATER, "scale": 0.3}),
        ("scaled_dot_product_attention", [(1, 4, 3, 4), (1, 2, 5, 4), (1, 2, 5, 4)], {"enable_gqa": True}),
    ],
)
def test_functions(name, shapes, settings):
    functions = [getattr(library.nn.functional, name) for library in (torch, ours)]
    compare(functions, *(random(*shape) for shape in shapes), **settings)


@pytest.mark.parametrize(
    "masks",
    [
        {},
        {"attn_mask": LATER, "key_padding_mask": PADDING, "average_attn_weights": False},
        {"attn_mask": random(4, 3, 5), "need_weights": False},
    ],
)
@pytest.mark.parametrize(
    "settings", [{}, {"bias": False, "batch_first": True}, {"kdim": 3, "add_bias_kv": True, "add_zero_attn": True}]
)
def test_attention(settings, masks):
    arrays = random(3, 2, 4), random(5, 2, settings.get("kdim", 4)), random(5, 2, 4)
    arrays = [x.swapaxes(0, 1) for x in arrays] if "batch_first" in settings else arrays
    compare(twins("MultiheadAttention", 4, 2, **settings), *arrays, **masks)


def test_attention_without_a_batch():
    compare(twins("MultiheadAttention", 4, 2), random(3, 4), random(5, 4), random(5, 4), key_padding_mask=PADDING[0])
