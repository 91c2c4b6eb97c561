"""The layers, by family. `newir.nn` exports them."""

from newir._public import names_of
from newir.nn.layer.activation import *
from newir.nn.layer.attention import *
from newir.nn.layer.cells import *
from newir.nn.layer.common import *
from newir.nn.layer.container import *
from newir.nn.layer.dropping import *
from newir.nn.layer.layers import *
from newir.nn.layer.loss import *
from newir.nn.layer.many_classes import *
from newir.nn.layer.rnn import *


__all__ = names_of(__name__)
