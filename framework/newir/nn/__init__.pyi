# `make docs` writes this file, with tests/stubs.py.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Sequence
from typing import Any, Final

from numpy.typing import NDArray

from newir_core.dispatch.arguments import Float, Int, TensorLike
from newir_core.dispatch.tensor import Tensor as Tensor
from newir_core.ir.types import DType
from newir.nn import clip as clip
from newir.nn import decode as decode
from newir.nn import functional as functional
from newir.nn import init as init
from newir.nn import initializer as initializer
from newir.nn import layer as layer
from newir.nn import parameter as parameter
from newir.nn import spellings as spellings
from newir.nn import utils as utils

from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool1D as AdaptiveAvgPool1D
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool1D as AdaptiveAvgPool1D
AdaptiveAvgPool1d = AdaptiveAvgPool1D
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool2D as AdaptiveAvgPool2D
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool2D as AdaptiveAvgPool2D
AdaptiveAvgPool2d = AdaptiveAvgPool2D
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool3D as AdaptiveAvgPool3D
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool3D as AdaptiveAvgPool3D
AdaptiveAvgPool3d = AdaptiveAvgPool3D
from newir.nn.layer.many_classes import AdaptiveLogSoftmaxWithLoss as AdaptiveLogSoftmaxWithLoss
from newir.nn.layer.adaptive_pooling import AdaptiveMaxPool1D as AdaptiveMaxPool1D
from newir.nn.layer.adaptive_pooling import AdaptiveMaxPool1D as AdaptiveMaxPool1D
AdaptiveMaxPool1d = AdaptiveMaxPool1D
from newir.nn.layer.adaptive_pooling import AdaptiveMaxPool2D as AdaptiveMaxPool2D
from newir.nn.layer.adaptive_pooling import AdaptiveMaxPool2D as AdaptiveMaxPool2D
AdaptiveMaxPool2d = AdaptiveMaxPool2D
from newir.nn.layer.adaptive_pooling import AdaptiveMaxPool3D as AdaptiveMaxPool3D
from newir.nn.layer.adaptive_pooling import AdaptiveMaxPool3D as AdaptiveMaxPool3D
AdaptiveMaxPool3d = AdaptiveMaxPool3D
from newir.nn.layer.dropping import AlphaDropout as AlphaDropout
from newir.nn.layer.pooling import AvgPool1D as AvgPool1D
from newir.nn.layer.pooling import AvgPool2D as AvgPool2D
from newir.nn.layer.pooling import AvgPool3D as AvgPool3D
from newir.nn.layer.loss import BCELoss as BCELoss
from newir.nn.layer.loss import BCEWithLogitsLoss as BCEWithLogitsLoss
from newir.nn.layer.batch_norm import BatchNorm as BatchNorm
from newir.nn.layer.batch_norm import BatchNorm1D as BatchNorm1D
from newir.nn.layer.batch_norm import BatchNorm2D as BatchNorm2D
from newir.nn.layer.batch_norm import BatchNorm3D as BatchNorm3D
from newir.nn.decode import BeamSearchDecoder as BeamSearchDecoder
from newir.nn.layer.rnn import BiRNN as BiRNN
from newir.nn.layer.common import Bilinear as Bilinear
from newir.nn.layer.activation import CELU as CELU
from newir.nn.layer.loss import CTCLoss as CTCLoss
from newir.nn.layer.vision import ChannelShuffle as ChannelShuffle
from newir.nn.layer.padding import CircularPad1D as CircularPad1D
from newir.nn.layer.padding import CircularPad1D as CircularPad1D
CircularPad1d = CircularPad1D
from newir.nn.layer.padding import CircularPad2D as CircularPad2D
from newir.nn.layer.padding import CircularPad2D as CircularPad2D
CircularPad2d = CircularPad2D
from newir.nn.layer.padding import CircularPad3D as CircularPad3D
from newir.nn.layer.padding import CircularPad3D as CircularPad3D
CircularPad3d = CircularPad3D
from newir.nn.clip import ClipGradByGlobalNorm as ClipGradByGlobalNorm
from newir.nn.clip import ClipGradByNorm as ClipGradByNorm
from newir.nn.clip import ClipGradByValue as ClipGradByValue
from newir.nn.layer.padding import ConstantPad1D as ConstantPad1D
from newir.nn.layer.padding import ConstantPad1D as ConstantPad1D
ConstantPad1d = ConstantPad1D
from newir.nn.layer.padding import ConstantPad2D as ConstantPad2D
from newir.nn.layer.padding import ConstantPad2D as ConstantPad2D
ConstantPad2d = ConstantPad2D
from newir.nn.layer.padding import ConstantPad3D as ConstantPad3D
from newir.nn.layer.padding import ConstantPad3D as ConstantPad3D
ConstantPad3d = ConstantPad3D
from newir.nn.layer.conv import Conv1D as Conv1D
from newir.nn.layer.conv import Conv1DTranspose as Conv1DTranspose
from newir.nn.layer.conv import Conv1D as Conv1D
Conv1d = Conv1D
from newir.nn.layer.conv import Conv2D as Conv2D
from newir.nn.layer.conv import Conv2DTranspose as Conv2DTranspose
from newir.nn.layer.conv import Conv2D as Conv2D
Conv2d = Conv2D
from newir.nn.layer.conv import Conv3D as Conv3D
from newir.nn.layer.conv import Conv3DTranspose as Conv3DTranspose
from newir.nn.layer.conv import Conv3D as Conv3D
Conv3d = Conv3D
from newir.nn.layer.loss import CosineEmbeddingLoss as CosineEmbeddingLoss
from newir.nn.layer.common import CosineSimilarity as CosineSimilarity
from newir.nn.layer.loss import CrossEntropyLoss as CrossEntropyLoss
from newir.nn.layer.dropping import Dropout as Dropout
from newir.nn.layer.dropping import Dropout2D as Dropout2D
from newir.nn.layer.dropping import Dropout3D as Dropout3D
from newir.nn.layer.activation import ELU as ELU
from newir.nn.layer.common import Embedding as Embedding
from newir.nn.layer.dropping import FeatureAlphaDropout as FeatureAlphaDropout
from newir.nn.layer.common import Flatten as Flatten
from newir.nn.layer.vision import Fold as Fold
from newir.nn.layer.adaptive_pooling import FractionalMaxPool2D as FractionalMaxPool2D
from newir.nn.layer.adaptive_pooling import FractionalMaxPool3D as FractionalMaxPool3D
from newir.nn.layer.activation import GELU as GELU
from newir.nn.layer.activation import GLU as GLU
from newir.nn.layer.rnn import GRU as GRU
from newir.nn.layer.cells import GRUCell as GRUCell
from newir.nn.layer.loss import GaussianNLLLoss as GaussianNLLLoss
from newir.nn.layer.norm import GroupNorm as GroupNorm
from newir.nn.layer.many_classes import HSigmoidLoss as HSigmoidLoss
from newir.nn.layer.activation import Hardshrink as Hardshrink
from newir.nn.layer.activation import Hardsigmoid as Hardsigmoid
from newir.nn.layer.activation import Hardswish as Hardswish
from newir.nn.layer.activation import Hardtanh as Hardtanh
from newir.nn.layer.loss import HingeEmbeddingLoss as HingeEmbeddingLoss
from newir.nn.layer.loss import SmoothL1Loss as SmoothL1Loss
HuberLoss = SmoothL1Loss
from newir.nn.layer.common import Identity as Identity
from newir.nn.layer.norm import InstanceNorm1D as InstanceNorm1D
from newir.nn.layer.norm import InstanceNorm2D as InstanceNorm2D
from newir.nn.layer.norm import InstanceNorm3D as InstanceNorm3D
from newir.nn.layer.loss import KLDivLoss as KLDivLoss
from newir.nn.layer.loss import L1Loss as L1Loss
from newir.nn.layer.pooling import LPPool1D as LPPool1D
from newir.nn.layer.pooling import LPPool1D as LPPool1D
LPPool1d = LPPool1D
from newir.nn.layer.pooling import LPPool2D as LPPool2D
from newir.nn.layer.pooling import LPPool2D as LPPool2D
LPPool2d = LPPool2D
from newir.nn.layer.rnn import LSTM as LSTM
from newir.nn.layer.cells import LSTMCell as LSTMCell
from newir.nn.layer.layers import Layer as Layer
from newir.nn.layer.container import LayerDict as LayerDict
from newir.nn.layer.container import LayerList as LayerList
from newir.nn.layer.norm import LayerNorm as LayerNorm
from newir.nn.layer.activation import LeakyReLU as LeakyReLU
from newir.nn.layer.common import Linear as Linear
from newir.nn.layer.norm import LocalResponseNorm as LocalResponseNorm
from newir.nn.layer.activation import LogSigmoid as LogSigmoid
from newir.nn.layer.activation import LogSoftmax as LogSoftmax
from newir.nn.layer.loss import MSELoss as MSELoss
from newir.nn.layer.loss import MarginRankingLoss as MarginRankingLoss
from newir.nn.layer.pooling import MaxPool1D as MaxPool1D
from newir.nn.layer.pooling import MaxPool2D as MaxPool2D
from newir.nn.layer.pooling import MaxPool3D as MaxPool3D
from newir.nn.layer.pooling import MaxUnPool1D as MaxUnPool1D
from newir.nn.layer.pooling import MaxUnPool2D as MaxUnPool2D
from newir.nn.layer.pooling import MaxUnPool3D as MaxUnPool3D
from newir.nn.layer.pooling import MaxUnPool1D as MaxUnPool1D
MaxUnpool1d = MaxUnPool1D
from newir.nn.layer.pooling import MaxUnPool2D as MaxUnPool2D
MaxUnpool2d = MaxUnPool2D
from newir.nn.layer.pooling import MaxUnPool3D as MaxUnPool3D
MaxUnpool3d = MaxUnPool3D
from newir.nn.layer.activation import Maxout as Maxout
from newir.nn.layer.activation import Mish as Mish
from newir.nn.layer.layers import Layer as Layer
Module = Layer
from newir.nn.layer.container import LayerDict as LayerDict
ModuleDict = LayerDict
from newir.nn.layer.container import LayerList as LayerList
ModuleList = LayerList
from newir.nn.layer.attention import MultiHeadAttention as MultiHeadAttention
from newir.nn.layer.loss import MultiLabelMarginLoss as MultiLabelMarginLoss
from newir.nn.layer.loss import MultiLabelSoftMarginLoss as MultiLabelSoftMarginLoss
from newir.nn.layer.loss import MultiMarginLoss as MultiMarginLoss
from newir.nn.layer.loss import NLLLoss as NLLLoss
from newir.nn.layer.activation import PReLU as PReLU
from newir.nn.layer.padding import Pad1D as Pad1D
from newir.nn.layer.padding import Pad2D as Pad2D
from newir.nn.layer.padding import Pad3D as Pad3D
from newir.nn.layer.common import PairwiseDistance as PairwiseDistance
from newir_core.dispatch.tensor import Parameter as Parameter
from newir.nn.layer.container import ParameterDict as ParameterDict
from newir.nn.layer.container import ParameterList as ParameterList
from newir.nn.layer.vision import PixelShuffle as PixelShuffle
from newir.nn.layer.vision import PixelUnshuffle as PixelUnshuffle
from newir.nn.layer.loss import PoissonNLLLoss as PoissonNLLLoss
from newir.nn.layer.rnn import RNN as RNN
from newir.nn.layer.cells import RNNCellBase as RNNCellBase
from newir.nn.layer.loss import RNNTLoss as RNNTLoss
from newir.nn.layer.activation import RReLU as RReLU
from newir.nn.layer.activation import ReLU as ReLU
from newir.nn.layer.activation import ReLU6 as ReLU6
from newir.nn.layer.padding import ReflectionPad1D as ReflectionPad1D
from newir.nn.layer.padding import ReflectionPad1D as ReflectionPad1D
ReflectionPad1d = ReflectionPad1D
from newir.nn.layer.padding import ReflectionPad2D as ReflectionPad2D
from newir.nn.layer.padding import ReflectionPad2D as ReflectionPad2D
ReflectionPad2d = ReflectionPad2D
from newir.nn.layer.padding import ReflectionPad3D as ReflectionPad3D
from newir.nn.layer.padding import ReflectionPad3D as ReflectionPad3D
ReflectionPad3d = ReflectionPad3D
from newir.nn.layer.padding import ReplicationPad1D as ReplicationPad1D
from newir.nn.layer.padding import ReplicationPad1D as ReplicationPad1D
ReplicationPad1d = ReplicationPad1D
from newir.nn.layer.padding import ReplicationPad2D as ReplicationPad2D
from newir.nn.layer.padding import ReplicationPad2D as ReplicationPad2D
ReplicationPad2d = ReplicationPad2D
from newir.nn.layer.padding import ReplicationPad3D as ReplicationPad3D
from newir.nn.layer.padding import ReplicationPad3D as ReplicationPad3D
ReplicationPad3d = ReplicationPad3D
from newir.nn.layer.activation import SELU as SELU
from newir.nn.layer.container import Sequential as Sequential
from newir.nn.layer.activation import Silu as Silu
SiLU = Silu
from newir.nn.layer.activation import Sigmoid as Sigmoid
from newir.nn.layer.activation import Silu as Silu
from newir.nn.layer.rnn import SimpleRNN as SimpleRNN
from newir.nn.layer.cells import SimpleRNNCell as SimpleRNNCell
from newir.nn.layer.loss import SmoothL1Loss as SmoothL1Loss
from newir.nn.layer.loss import SoftMarginLoss as SoftMarginLoss
from newir.nn.layer.activation import Softmax as Softmax
from newir.nn.layer.activation import Softmax2D as Softmax2D
from newir.nn.layer.activation import Softplus as Softplus
from newir.nn.layer.activation import Softshrink as Softshrink
from newir.nn.layer.activation import Softsign as Softsign
from newir.nn.layer.norm import SpectralNorm as SpectralNorm
from newir.nn.layer.activation import Swish as Swish
from newir.nn.layer.batch_norm import SyncBatchNorm as SyncBatchNorm
from newir.nn.layer.activation import Tanh as Tanh
from newir.nn.layer.activation import Tanhshrink as Tanhshrink
from newir.nn.layer.activation import ThresholdedReLU as ThresholdedReLU
from newir.nn.layer.transformer import Transformer as Transformer
from newir.nn.layer.transformer import TransformerDecoder as TransformerDecoder
from newir.nn.layer.transformer import TransformerDecoderLayer as TransformerDecoderLayer
from newir.nn.layer.transformer import TransformerEncoder as TransformerEncoder
from newir.nn.layer.transformer import TransformerEncoderLayer as TransformerEncoderLayer
from newir.nn.layer.loss import TripletMarginLoss as TripletMarginLoss
from newir.nn.layer.loss import TripletMarginWithDistanceLoss as TripletMarginWithDistanceLoss
from newir.nn.layer.common import Unflatten as Unflatten
from newir.nn.layer.vision import Unfold as Unfold
from newir.nn.layer.vision import Upsample as Upsample
from newir.nn.layer.vision import UpsamplingBilinear2D as UpsamplingBilinear2D
from newir.nn.layer.vision import UpsamplingBilinear2D as UpsamplingBilinear2D
UpsamplingBilinear2d = UpsamplingBilinear2D
from newir.nn.layer.vision import UpsamplingNearest2D as UpsamplingNearest2D
from newir.nn.layer.vision import UpsamplingNearest2D as UpsamplingNearest2D
UpsamplingNearest2d = UpsamplingNearest2D
from newir.nn.layer.padding import ZeroPad1D as ZeroPad1D
from newir.nn.layer.padding import ZeroPad1D as ZeroPad1D
ZeroPad1d = ZeroPad1D
from newir.nn.layer.padding import ZeroPad2D as ZeroPad2D
from newir.nn.layer.padding import ZeroPad2D as ZeroPad2D
ZeroPad2d = ZeroPad2D
from newir.nn.layer.padding import ZeroPad3D as ZeroPad3D
from newir.nn.layer.padding import ZeroPad3D as ZeroPad3D
ZeroPad3d = ZeroPad3D
from newir.nn.decode import dynamic_decode as dynamic_decode

__all__ = ['AdaptiveAvgPool1D', 'AdaptiveAvgPool1d', 'AdaptiveAvgPool2D', 'AdaptiveAvgPool2d', 'AdaptiveAvgPool3D', 'AdaptiveAvgPool3d', 'AdaptiveLogSoftmaxWithLoss', 'AdaptiveMaxPool1D', 'AdaptiveMaxPool1d', 'AdaptiveMaxPool2D', 'AdaptiveMaxPool2d', 'AdaptiveMaxPool3D', 'AdaptiveMaxPool3d', 'AlphaDropout', 'AvgPool1D', 'AvgPool2D', 'AvgPool3D', 'BCELoss', 'BCEWithLogitsLoss', 'BatchNorm', 'BatchNorm1D', 'BatchNorm2D', 'BatchNorm3D', 'BeamSearchDecoder', 'BiRNN', 'Bilinear', 'CELU', 'CTCLoss', 'ChannelShuffle', 'CircularPad1D', 'CircularPad1d', 'CircularPad2D', 'CircularPad2d', 'CircularPad3D', 'CircularPad3d', 'ClipGradByGlobalNorm', 'ClipGradByNorm', 'ClipGradByValue', 'ConstantPad1D', 'ConstantPad1d', 'ConstantPad2D', 'ConstantPad2d', 'ConstantPad3D', 'ConstantPad3d', 'Conv1D', 'Conv1DTranspose', 'Conv1d', 'Conv2D', 'Conv2DTranspose', 'Conv2d', 'Conv3D', 'Conv3DTranspose', 'Conv3d', 'CosineEmbeddingLoss', 'CosineSimilarity', 'CrossEntropyLoss', 'Dropout', 'Dropout2D', 'Dropout3D', 'ELU', 'Embedding', 'FeatureAlphaDropout', 'Flatten', 'Fold', 'FractionalMaxPool2D', 'FractionalMaxPool3D', 'GELU', 'GLU', 'GRU', 'GRUCell', 'GaussianNLLLoss', 'GroupNorm', 'HSigmoidLoss', 'Hardshrink', 'Hardsigmoid', 'Hardswish', 'Hardtanh', 'HingeEmbeddingLoss', 'HuberLoss', 'Identity', 'InstanceNorm1D', 'InstanceNorm2D', 'InstanceNorm3D', 'KLDivLoss', 'L1Loss', 'LPPool1D', 'LPPool1d', 'LPPool2D', 'LPPool2d', 'LSTM', 'LSTMCell', 'Layer', 'LayerDict', 'LayerList', 'LayerNorm', 'LeakyReLU', 'Linear', 'LocalResponseNorm', 'LogSigmoid', 'LogSoftmax', 'MSELoss', 'MarginRankingLoss', 'MaxPool1D', 'MaxPool2D', 'MaxPool3D', 'MaxUnPool1D', 'MaxUnPool2D', 'MaxUnPool3D', 'MaxUnpool1d', 'MaxUnpool2d', 'MaxUnpool3d', 'Maxout', 'Mish', 'Module', 'ModuleDict', 'ModuleList', 'MultiHeadAttention', 'MultiLabelMarginLoss', 'MultiLabelSoftMarginLoss', 'MultiMarginLoss', 'NLLLoss', 'PReLU', 'Pad1D', 'Pad2D', 'Pad3D', 'PairwiseDistance', 'Parameter', 'ParameterDict', 'ParameterList', 'PixelShuffle', 'PixelUnshuffle', 'PoissonNLLLoss', 'RNN', 'RNNCellBase', 'RNNTLoss', 'RReLU', 'ReLU', 'ReLU6', 'ReflectionPad1D', 'ReflectionPad1d', 'ReflectionPad2D', 'ReflectionPad2d', 'ReflectionPad3D', 'ReflectionPad3d', 'ReplicationPad1D', 'ReplicationPad1d', 'ReplicationPad2D', 'ReplicationPad2d', 'ReplicationPad3D', 'ReplicationPad3d', 'SELU', 'Sequential', 'SiLU', 'Sigmoid', 'Silu', 'SimpleRNN', 'SimpleRNNCell', 'SmoothL1Loss', 'SoftMarginLoss', 'Softmax', 'Softmax2D', 'Softplus', 'Softshrink', 'Softsign', 'SpectralNorm', 'Swish', 'SyncBatchNorm', 'Tanh', 'Tanhshrink', 'ThresholdedReLU', 'Transformer', 'TransformerDecoder', 'TransformerDecoderLayer', 'TransformerEncoder', 'TransformerEncoderLayer', 'TripletMarginLoss', 'TripletMarginWithDistanceLoss', 'Unflatten', 'Unfold', 'Upsample', 'UpsamplingBilinear2D', 'UpsamplingBilinear2d', 'UpsamplingNearest2D', 'UpsamplingNearest2d', 'ZeroPad1D', 'ZeroPad1d', 'ZeroPad2D', 'ZeroPad2d', 'ZeroPad3D', 'ZeroPad3d', 'dynamic_decode']
