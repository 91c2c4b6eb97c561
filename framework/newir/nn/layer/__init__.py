"""The layers, by family. `newir.nn` exports them."""

from newir._public import names_of
from newir.nn.layer.activation import *
from newir.nn.layer.adaptive_pooling import *
from newir.nn.layer.attention import *
from newir.nn.layer.batch_norm import *
from newir.nn.layer.cells import *
from newir.nn.layer.common import *
from newir.nn.layer.container import *
from newir.nn.layer.conv import *
from newir.nn.layer.dropping import *
from newir.nn.layer.layers import *
from newir.nn.layer.loss import *
from newir.nn.layer.many_classes import *
from newir.nn.layer.norm import *
from newir.nn.layer.padding import *
from newir.nn.layer.pooling import *
from newir.nn.layer.rnn import *
from newir.nn.layer.transformer import *
from newir.nn.layer.vision import *

__all__ = names_of(__name__)
