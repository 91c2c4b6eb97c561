"""A network's trained weights, from a file."""

import os
from typing import TypeAlias, TypeVar

from newir.formats.checkpoint import load
from newir.nn.layer.layers import Layer
from newir_core.utils.errors import UnsupportedError, enforce

Pretrained: TypeAlias = bool | str | os.PathLike[str]
Network = TypeVar("Network", bound=Layer)


def with_weights(network: Network, pretrained: Pretrained) -> Network:
    """As in Paddle, a head for other classes keeps its new weights, with a warning."""
    message = "newir downloads nothing; get Paddle's .pdparams file for this network, and pass its path as pretrained"
    enforce(pretrained is not True, UnsupportedError, message)
    if pretrained and not isinstance(pretrained, bool):
        network.set_state_dict(load(pretrained))
    return network
