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

def adaptive_avg_pool1d(x: TensorLike, output_size: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """The means of `output_size` windows that cover sequences."""
def adaptive_avg_pool2d(x: TensorLike, output_size: Any, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """The means of `output_size` windows that cover images."""
def adaptive_avg_pool3d(x: TensorLike, output_size: Any, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """The means of `output_size` windows that cover volumes."""
def adaptive_log_softmax_with_loss(input: TensorLike, label: TensorLike, head_weight: TensorLike, tail_weights: Any, cutoffs: Any, head_bias: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> tuple[Any, Any]:
    """The log-probability of each sample's class under a softmax with clusters, and minus the mean of those."""
def adaptive_max_pool1d(x: TensorLike, output_size: Any, return_mask: builtins.bool = False, name: Any = None, *, return_indices: Any = ..., out: Any = ...) -> Any:
    """The maxima of `output_size` windows that cover sequences, and with `return_mask` their indices."""
def adaptive_max_pool2d(x: TensorLike, output_size: Any, return_mask: builtins.bool = False, name: Any = None, *, return_indices: Any = ..., out: Any = ...) -> Any:
    """The maxima of `output_size` windows that cover images, and with `return_mask` their indices."""
def adaptive_max_pool3d(x: TensorLike, output_size: Any, return_mask: builtins.bool = False, name: Any = None, *, return_indices: Any = ..., out: Any = ...) -> Any:
    """The maxima of `output_size` windows that cover volumes, and with `return_mask` their indices."""
def affine_grid(theta: TensorLike, out_shape: Any, align_corners: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """The places for `grid_sample` that affine matrices make of the pixels of images of `out_shape`."""
def alpha_dropout(x: TensorLike, p: Float = 0.5, training: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """Dropout for selu, which keeps a mean of 0 and a variance of 1."""
def avg_pool1d(x: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, exclusive: builtins.bool = True, ceil_mode: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The mean of each window of sequences. An `exclusive` one does not count the padding."""
def avg_pool2d(x: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: builtins.bool = False, exclusive: builtins.bool = True, divisor_override: Float | None = None, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """The mean of each window of images. An `exclusive` one does not count the padding."""
def avg_pool3d(x: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: builtins.bool = False, exclusive: builtins.bool = True, divisor_override: Float | None = None, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """The mean of each window of volumes. An `exclusive` one does not count the padding."""
def batch_norm(x: TensorLike, running_mean: TensorLike, running_var: TensorLike, weight: TensorLike | None = None, bias: TensorLike | None = None, training: builtins.bool = False, momentum: Float = 0.9, epsilon: Float = 1e-05, data_format: str = 'NCHW', use_global_stats: builtins.bool | None = None, name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """Normalise each channel by the running statistics, or in training by the batch's, which then move them.

    `use_global_stats`, if given, chooses the running statistics or the batch's whatever `training` says."""
def bilinear(x1: TensorLike, x2: TensorLike, weight: TensorLike, bias: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """x1 @ weight[k] @ x2 + bias[k] for each row and each k."""
def binary_cross_entropy(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """The cross entropy of probabilities with yes-or-no labels."""
def binary_cross_entropy_with_logits(logit: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = 'mean', pos_weight: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """The cross entropy of sigmoid(logit) with yes-or-no labels. `pos_weight` scales the part for yes."""
def celu(x: TensorLike, alpha: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """x where it is positive, and else alpha * (exp(x / alpha) - 1)."""
def channel_shuffle(x: TensorLike, groups: Int, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Deal the channels out: the first of each group, then the second of each, and so on."""
def class_center_sample(label: TensorLike, num_classes: Int, num_samples: Int, group: Any = None, name: Any = None, *, out: Any = ...) -> tuple[Any, Any]:
    """The labels as positions in a list of classes, and that list: the labels' own, filled up with random others."""
def conv1d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Int = 1, data_format: str = 'NCL', name: Any = None, *, out: Any = ...) -> Tensor:
    """Cross-correlate sequences with a weight of shape [outputs, inputs / groups, width]."""
def conv1d_transpose(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, output_padding: Any = 0, groups: Int = 1, dilation: Any = 1, output_size: Any = None, data_format: str = 'NCL', name: Any = None, *, out: Any = ...) -> Tensor:
    """The adjoint of `conv1d`, with a weight of shape [inputs, outputs / groups, width]."""
def conv2d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Int = 1, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Cross-correlate images with a weight of shape [outputs, inputs / groups, height, width]."""
def conv2d_transpose(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, output_padding: Any = 0, dilation: Any = 1, groups: Int = 1, output_size: Any = None, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """The adjoint of `conv2d`, with a weight of shape [inputs, outputs / groups, height, width]."""
def conv3d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Int = 1, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Cross-correlate volumes with a weight of shape [outputs, inputs / groups, depth, height, width]."""
def conv3d_transpose(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, output_padding: Any = 0, groups: Int = 1, dilation: Any = 1, output_size: Any = None, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """The adjoint of `conv3d`, with a weight of shape [inputs, outputs / groups, depth, height, width]."""
def cosine_embedding_loss(input1: TensorLike, input2: TensorLike, label: TensorLike, margin: Float = 0, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """1 minus the cosine of two vectors where the label is 1, and its excess over a margin where the label is -1."""
def cosine_similarity(x1: TensorLike, x2: TensorLike, axis: Int = 1, eps: Float = 1e-08, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The cosine of the angle between x1 and x2 along an axis. A product of lengths below eps counts as eps."""
def cross_entropy(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, ignore_index: Int = -100, reduction: str = 'mean', soft_label: builtins.bool = False, axis: Int = -1, use_softmax: builtins.bool = True, label_smoothing: Float = 0.0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The cross entropy of logits, or without `use_softmax` of probabilities, with class numbers or soft labels.

    As in Paddle, ignored samples still count in the mean if `ignore_index` is negative and there is no `weight`."""
def ctc_loss(log_probs: TensorLike, labels: TensorLike, input_lengths: TensorLike, label_lengths: TensorLike, blank: Int = 0, reduction: str = 'mean', norm_by_times: builtins.bool = False, zero_infinity: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The CTC loss of logits of shape [steps, samples, classes]. The mean is of each loss over its label's length.

    As in Paddle, a sample with too few steps for its labels has a loss of 0."""
def dice_loss(input: TensorLike, label: TensorLike, epsilon: Float = 1e-05, name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """1 minus the overlap of each sample's probabilities with its classes, averaged. The classes are the last axis."""
def dropout(x: TensorLike, p: Float | TensorLike = 0.5, axis: Any = None, training: builtins.bool = True, inplace: builtins.bool = False, mode: str = 'upscale_in_train', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """x with zeros at a random share p of its elements, or of its places on some axes.

    The mean is kept, either by dividing by 1 - p in training or by multiplying with it in inference."""
def dropout1d(input: TensorLike, p: Float = 0.5, training: builtins.bool = True, inplace: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Dropout of whole channels of NCL or CL, the same ones in each sample."""
def dropout2d(x: TensorLike, p: Float = 0.5, training: builtins.bool = True, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Dropout of whole channels of each image."""
def dropout3d(x: TensorLike, p: Float = 0.5, training: builtins.bool = True, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Dropout of whole channels of each volume."""
def elu(x: TensorLike, alpha: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """x where it is positive, and else alpha * (exp(x) - 1)."""
def elu_(x: TensorLike, alpha: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """`elu`, in place."""
def embedding(x: TensorLike, weight: TensorLike, padding_idx: Int | None = None, max_norm: Float | None = None, norm_type: Float = 2.0, sparse: builtins.bool = False, scale_grad_by_freq: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The rows of `weight` that x names, with zeros for `padding_idx`. A `sparse` gradient is held as a dense one.

    With `max_norm`, those rows of the weight itself are first scaled down to at most that norm."""
def feature_alpha_dropout(x: TensorLike, p: Float = 0.5, training: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """`alpha_dropout` of whole channels, which are the second axis."""
def flash_attention_v3_varlen(query: TensorLike, key: TensorLike, value: TensorLike, cu_seqlens_q: TensorLike, cu_seqlens_k: TensorLike, max_seqlen_q: Int, max_seqlen_k: Int, seqused_q: TensorLike | None = None, seqused_k: TensorLike | None = None, softmax_scale: Float | None = None, causal: builtins.bool = False, qv: TensorLike | None = None, q_descale: TensorLike | None = None, k_descale: TensorLike | None = None, v_descale: TensorLike | None = None, window_size: Any = ..., softcap: Float = 0.0, num_splits: Int = 1, pack_gqa: builtins.bool | None = None, sm_margin: Int = 0, name: Any = None, *, out: Any = ...) -> tuple[Any, Any]:
    """Attention over sequences in a row, as [steps, heads, width], and the logarithms of its softmaxes' sums.

    The longest lengths and the last three arguments only tune a GPU's kernel."""
def flash_attn_qkvpacked(qkv: TensorLike, dropout: Float = 0.0, causal: builtins.bool = False, return_softmax: builtins.bool = False, *, fixed_seed_offset: TensorLike | None = None, rng_name: str = '', training: builtins.bool = True, name: Any = None, out: Any = ...) -> tuple[Any, Any]:
    """Attention and perhaps its weights. The third axis of `qkv` holds the queries, then the keys, then the values."""
def flash_attn_varlen_qkvpacked(qkv: TensorLike, cu_seqlens_q: TensorLike, cu_seqlens_k: TensorLike, max_seqlen_q: Int, max_seqlen_k: Int, scale: Float, dropout: Float = 0.0, causal: builtins.bool = False, return_softmax: builtins.bool = False, fixed_seed_offset: TensorLike | None = None, rng_name: str = '', varlen_padded: builtins.bool = True, training: builtins.bool = True, name: Any = None, *, out: Any = ...) -> tuple[Any, None]:
    """`flash_attn_qkvpacked` for sequences in a row, each padded to the longest if they are `varlen_padded`."""
def flashmask_attention(query: TensorLike, key: TensorLike, value: TensorLike, startend_row_indices: TensorLike | None = None, *, dropout: Float = 0.0, causal: builtins.bool = False, window_size: Any = None, return_softmax_lse: builtins.bool = False, return_seed_offset: builtins.bool = False, fixed_seed_offset: TensorLike | None = None, rng_name: str = '', training: builtins.bool = True, softmax_scale: Float | None = None, block_mask: TensorLike | None = None, name: Any = None, out: Any = ...) -> Any:
    """Attention in a sliding window, or with ranges of queries from which each key is hidden."""
def fold(x: TensorLike, output_sizes: Any, kernel_sizes: Any, strides: Any = 1, paddings: Any = 0, dilations: Any = 1, name: Any = None, *, output_size: Any = ..., kernel_size: Any = ..., stride: Any = ..., padding: Any = ..., dilation: Any = ..., out: Any = ...) -> Tensor:
    """The adjoint of `unfold`: images that are the sum of the columns, each put back in its window."""
def fractional_max_pool2d(x: TensorLike, output_size: Any, kernel_size: Any = None, random_u: Float | None = None, return_mask: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Any:
    """The maxima of windows of images a fractional step apart. `random_u` shifts them, and is drawn if not given."""
def fractional_max_pool3d(x: TensorLike, output_size: Any, kernel_size: Any = None, random_u: Float | None = None, return_mask: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Any:
    """The maxima of windows of volumes a fractional step apart. `random_u` shifts them, and is drawn if not given."""
def gather_tree(ids: TensorLike, parents: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Each beam's whole sequence, traced back through its parents. All three are [steps, batch, beams]."""
def gaussian_nll_loss(input: TensorLike, label: TensorLike, variance: TensorLike, full: builtins.bool = False, epsilon: Float = 1e-06, reduction: str = 'mean', name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """The negative log-likelihood of labels under normal distributions. A variance may serve the whole last axis."""
def gelu(x: TensorLike, approximate: builtins.bool | str = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """x times the normal distribution's mass below x. With True or "tanh", it is approximated by a tanh."""
def glu(x: TensorLike, axis: Int = -1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The first half of x along an axis, times the sigmoid of the second."""
def grid_sample(x: TensorLike, grid: TensorLike, mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """Channels-first images, read at the grid's places. Outside lie "zeros", the "border", or a "reflection"."""
def group_norm(x: TensorLike, num_groups: Int, epsilon: Float = 1e-05, weight: TensorLike | None = None, bias: TensorLike | None = None, data_format: str = 'NCHW', name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """Normalise each group of channels in each sample, then scale and shift each channel."""
def gumbel_softmax(x: TensorLike, temperature: Float = 1.0, hard: builtins.bool = False, axis: Int = -1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """A soft draw from the logits x. With `hard` it is one-hot, but keeps the soft one's gradient."""
def hardshrink(x: TensorLike, threshold: Float = 0.5, name: Any = None, *, lambd: Any = ..., out: Any = ...) -> Tensor:
    """0 where x is nearer to 0 than the threshold, and else x."""
def hardsigmoid(x: TensorLike, slope: Float = 0.1666667, offset: Float = 0.5, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * slope + offset, limited to [0, 1]."""
def hardswish(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * relu6(x + 3) / 6."""
def hardtanh(x: TensorLike, min: Float = -1.0, max: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, limited to [min, max]."""
def hardtanh_(x: TensorLike, min: Float = -1.0, max: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """`hardtanh`, in place."""
def hinge_embedding_loss(input: TensorLike, label: TensorLike, margin: Float = 1.0, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """The input where the label is 1, and what it lacks of the margin where the label is -1."""
def hsigmoid_loss(input: TensorLike, label: TensorLike, num_classes: Int, weight: TensorLike, bias: TensorLike | None = None, path_table: TensorLike | None = None, path_code: TensorLike | None = None, is_sparse: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The cross entropy of the turns on the way to each class in a binary tree. A sparse gradient is held as dense."""
def instance_norm(x: TensorLike, running_mean: TensorLike | None = None, running_var: TensorLike | None = None, weight: TensorLike | None = None, bias: TensorLike | None = None, use_input_stats: builtins.bool = True, momentum: Float = 0.9, eps: Float = 1e-05, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Normalise each channel of each sample. As in Paddle, the running statistics and `momentum` play no part."""
def interpolate(x: TensorLike, size: Any = None, scale_factor: Any = None, mode: str = 'nearest', align_corners: builtins.bool = False, align_mode: Int = 0, data_format: str | None = None, recompute_scale_factor: builtins.bool | None = None, antialias: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Resize images, in "nearest", "area", "linear", "bilinear", "trilinear" or "bicubic" mode."""
def kl_div(input: TensorLike, label: TensorLike, reduction: str = 'mean', log_target: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """label * (log(label) - input), for an input of logarithms. "batchmean" divides the sum by the first size."""
def l1_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """The absolute error."""
def label_smooth(label: TensorLike, prior_dist: TensorLike | None = None, epsilon: Float = 0.1, name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """A blend of the labels with `epsilon` of a prior over their last axis, or of the uniform one."""
def layer_norm(x: TensorLike, normalized_shape: Any, weight: TensorLike | None = None, bias: TensorLike | None = None, epsilon: Float = 1e-05, name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """Normalise over the last axes, which have `normalized_shape`, then scale and shift."""
def leaky_relu(x: TensorLike, negative_slope: Float = 0.01, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * negative_slope where x is negative, and else x."""
def leaky_relu_(x: TensorLike, negative_slope: Float = 0.01, name: Any = None, *, out: Any = ...) -> Tensor:
    """`leaky_relu`, in place."""
def linear(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """x @ weight + bias, for a weight of shape [inputs, outputs]."""
def local_response_norm(x: TensorLike, size: Int, alpha: Float = 0.0001, beta: Float = 0.75, k: Float = 1.0, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """x / (k + alpha * m) ** beta, where m is the mean square over `size` neighbouring channels."""
def log_loss(input: TensorLike, label: TensorLike, epsilon: Float = 0.0001, name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """The cross entropy of probabilities with yes-or-no labels, with epsilon added under the logarithms."""
def log_sigmoid(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """log(sigmoid(x))."""
def log_softmax(x: TensorLike, axis: Int = -1, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """log(softmax(x)), without its overflows. With a dtype, x is cast first."""
def logsigmoid(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """log(sigmoid(x))."""
def lp_pool1d(x: TensorLike, norm_type: Float, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: builtins.bool = False, data_format: str = 'NCL', name: Any = None, *, out: Any = ...) -> Tensor:
    """sum(x ** norm_type) ** (1 / norm_type) over each window of sequences."""
def lp_pool2d(x: TensorLike, norm_type: Float, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: builtins.bool = False, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """sum(x ** norm_type) ** (1 / norm_type) over each window of images."""
def margin_cross_entropy(logits: TensorLike, label: TensorLike, margin1: Float = 1.0, margin2: Float = 0.5, margin3: Float = 0.0, scale: Float = 64.0, group: Any = None, return_softmax: builtins.bool = False, reduction: str | None = 'mean', name: Any = None, *, out: Any = ...) -> Any:
    """The cross entropy of scaled cosines, with the true class's made cos(margin1 * angle + margin2) - margin3."""
def margin_ranking_loss(input: TensorLike, other: TensorLike, label: TensorLike, margin: Float = 0.0, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """What the input lacks of leading the other by a margin where the label is 1, or of trailing where it is -1."""
def max_pool1d(x: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, return_mask: builtins.bool = False, ceil_mode: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Any:
    """The maximum of each window of sequences, and with `return_mask` its index in its channel."""
def max_pool2d(x: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, return_mask: builtins.bool = False, ceil_mode: builtins.bool = False, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Any:
    """The maximum of each window of images, and with `return_mask` its index in its channel."""
def max_pool3d(x: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, return_mask: builtins.bool = False, ceil_mode: builtins.bool = False, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Any:
    """The maximum of each window of volumes, and with `return_mask` its index in its channel."""
def max_unpool1d(x: TensorLike, indices: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, data_format: str = 'NCL', output_size: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """Put what `max_pool1d` gave back at its indices, among zeros."""
def max_unpool2d(x: TensorLike, indices: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, data_format: str = 'NCHW', output_size: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """Put what `max_pool2d` gave back at its indices, among zeros."""
def max_unpool3d(x: TensorLike, indices: TensorLike, kernel_size: Any, stride: Any = None, padding: Any = 0, data_format: str = 'NCDHW', output_size: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """Put what `max_pool3d` gave back at its indices, among zeros."""
def maxout(x: TensorLike, groups: Int, axis: Int = 1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The largest of each run of `groups` channels."""
def mish(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * tanh(softplus(x))."""
def moe_permute(hidden_states: TensorLike, scale: TensorLike | None, expert_routemap_topk: TensorLike, expert_prob_topk: TensorLike, num_experts: Int, tokens_per_expert: Any, padding_alignment: Int, do_gather: builtins.bool = True, using_ue8m0_scale: builtins.bool = False, return_expert_indices: builtins.bool = False, override_buffer_size: Int = -1, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
    """The tokens by expert, each token's row for each expert or -1, and each row's probability and scale.

    `expert_routemap_topk` lists each token's experts, with -1 for none. An expert's rows keep the tokens' order, and
    are padded with zeros to a multiple of `padding_alignment`. Without `do_gather`, the tokens and scales are empty.
    With `override_buffer_size`, there are that many rows, and the routes are counted in place of `tokens_per_expert`."""
def moe_unpermute(hidden_states_unzipped: TensorLike, zipped_expertwise_rowmap: TensorLike, expert_routemap_topk: TensorLike, token_prob_unzipped: TensorLike, total_zipped_tokens: Int, num_experts: Int, using_mix_precision: builtins.bool = True, using_weighted_combine: builtins.bool = False, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
    """For each token of `moe_permute`, the sum of its experts' rows, and their probabilities in the order of its route.

    `using_weighted_combine` weighs the rows by those, and `using_mix_precision` sums narrow floats in float32."""
def mse_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """The squared error."""
def multi_label_margin_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """What each of a sample's classes lacks of leading each other class by 1. A row of labels ends at its first -1."""
def multi_label_soft_margin_loss(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """The binary cross entropy of logits, averaged over each sample's classes."""
def multi_margin_loss(input: TensorLike, label: TensorLike, p: Int = 1, margin: Float = 1.0, weight: TensorLike | None = None, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """What each sample's class lacks of leading each other class by a margin, to the power p, over the classes."""
def nll_loss(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, ignore_index: Int = -100, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """Minus the log-probability of each sample's class. The classes are the second axis."""
def normalize(x: TensorLike, p: Float = 2, axis: Int = 1, epsilon: Float = 1e-12, name: Any = None, *, dim: Any = ..., dims: Any = ..., eps: Any = ..., out: Any = ...) -> Tensor:
    """x divided by its p-norm along an axis, or by epsilon if that is more."""
def npair_loss(anchor: TensorLike, positive: TensorLike, labels: TensorLike, l2_reg: Float = 0.002, name: Any = None, *, out: Any = ...) -> Tensor:
    """The cross entropy of the anchors' products with all positives against equal labels, plus a penalty on size."""
def one_hot(x: TensorLike, num_classes: Int | TensorLike = -1, name: Any = None, *, out: Any = ...) -> Tensor:
    """A new last axis of float32, with 1 at each id and 0 elsewhere. With -1 classes, the largest id is the last."""
def pad(x: TensorLike, pad: Any, mode: str = 'constant', value: Float | TensorLike = 0.0, data_format: str | None = None, pad_from_left_axis: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with more elements around it, in "constant", "reflect", "replicate" or "circular" mode.

    `pad` holds (before, after) for each spatial axis, from the last one on. In constant mode it may have another number
    of pairs. Those count from x's last axis, or if there is one for each axis and `pad_from_left_axis`, from its first."""
def pairwise_distance(x: TensorLike, y: TensorLike, p: Float = 2.0, epsilon: Float = 1e-06, keepdim: builtins.bool = False, name: Any = None, *, keepdims: Any = ..., eps: Any = ..., x1: Any = ..., x2: Any = ..., out: Any = ...) -> Tensor:
    """The p-norm of x - y + epsilon along the last axis."""
def pixel_shuffle(x: TensorLike, upscale_factor: Int, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Spread each run of factor² channels over a square of pixels."""
def pixel_unshuffle(x: TensorLike, downscale_factor: Int, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Gather each square of pixels into a run of factor² channels."""
def poisson_nll_loss(input: TensorLike, label: TensorLike, log_input: builtins.bool = True, full: builtins.bool = False, epsilon: Float = 1e-08, reduction: str = 'mean', name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """The negative log-likelihood of counts at a rate. `full` adds Stirling's estimate of log(label!)."""
def prelu(x: TensorLike, weight: TensorLike, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """A leaky relu whose slope is a tensor, with one element or with one for each channel."""
def relu(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """max(x, 0)."""
def relu6(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, limited to [0, 6]."""
def relu_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`relu`, in place."""
def rms_norm(input: TensorLike, normalized_shape: Any, weight: TensorLike | None = None, eps: Float = 1e-05, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
    """The input over the root mean square of its last axes, scaled; and 1 over that root."""
def rnnt_loss(input: TensorLike, label: TensorLike, input_lengths: TensorLike, label_lengths: TensorLike, blank: Int = 0, fastemit_lambda: Float = 0.001, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """The transducer loss of log-probabilities of shape [samples, steps, labels + 1, classes]."""
def rrelu(x: TensorLike, lower: Float = 0.125, upper: Float = 0.3333333333333333, training: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """A leaky relu whose slopes are drawn from [lower, upper) in training, and are else the middle of that."""
def scaled_dot_product_attention(query: TensorLike, key: TensorLike, value: TensorLike, attn_mask: TensorLike | None = None, dropout_p: Float = 0.0, is_causal: builtins.bool = False, training: builtins.bool = True, backend: str | None = None, scale: Float | None = None, enable_gqa: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """Attention over [batch, length, heads, width]. A bool mask is true where a key may be seen; another is added."""
def selu(x: TensorLike, scale: Float = 1.0507009873554805, alpha: Float = 1.6732632423543772, name: Any = None, *, out: Any = ...) -> Tensor:
    """scale * elu(x, alpha). The defaults keep a mean of 0 and a variance of 1."""
def sequence_mask(x: TensorLike, maxlen: Any = None, dtype: Any = 'int64', name: Any = None, *, out: Any = ...) -> Tensor:
    """A new last axis that starts with as many ones as each length says. By default it is as long as the longest."""
def sigmoid(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """1 / (1 + exp(-x))."""
def sigmoid_focal_loss(logit: TensorLike, label: TensorLike, normalizer: TensorLike | None = None, alpha: Float | None = 0.25, gamma: Float | None = 2.0, reduction: str = 'sum', name: Any = None, *, out: Any = ...) -> Tensor:
    """Binary cross entropy that counts less where the prediction is already good. `alpha` is the weight of yes."""
def silu(x: TensorLike, inplace: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * sigmoid(x)."""
def smooth_l1_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean', delta: Float = 1.0, is_huber: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """Half the squared error up to delta, and a straight line beyond. Unless it `is_huber`, it is divided by delta."""
def soft_margin_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """log(1 + exp(-label * input)), for labels of 1 and -1."""
def softmax(x: TensorLike, axis: Int = -1, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """exp(x), scaled to sum to 1 along an axis. With a dtype, x is cast first."""
def softmax_(x: TensorLike, axis: Int = -1, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """`softmax`, in place."""
def softmax_with_cross_entropy(logits: TensorLike, label: TensorLike, soft_label: builtins.bool = False, ignore_index: Int = -100, numeric_stable_mode: builtins.bool = True, return_softmax: builtins.bool = False, axis: Int = -1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """Each sample's cross entropy, with a class axis of size 1, and perhaps the softmax. It is always stable."""
def softplus(x: TensorLike, beta: Float = 1.0, threshold: Float = 20.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold."""
def softshrink(x: TensorLike, threshold: Float = 0.5, name: Any = None, *, lambd: Any = ..., out: Any = ...) -> Tensor:
    """x, moved towards 0 by at most the threshold."""
def softsign(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x / (1 + |x|)."""
def sparse_attention(query: TensorLike, key: TensorLike, value: TensorLike, sparse_csr_offset: TensorLike, sparse_csr_columns: TensorLike, key_padding_mask: TensorLike | None = None, attn_mask: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Any:
    """Attention over [batch, heads, length, width] at the entries of sparse matrices. Zeros in the masks hide more."""
def square_error_cost(input: TensorLike, label: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """(input - label) squared."""
def swiglu(x: TensorLike, y: TensorLike | None = None, name: Any = None, *, other: Any = ..., out: Any = ...) -> Tensor:
    """silu(x) * y. Without y, the two are the halves of x's last axis."""
def swish(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * sigmoid(x)."""
def tanh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The hyperbolic tangent of x."""
def tanh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`tanh`, in place."""
def tanhshrink(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x - tanh(x)."""
def temporal_shift(x: TensorLike, seg_num: Int, shift_ratio: Float = 0.25, name: str | None = None, data_format: str = 'NCHW', *, out: Any = ...) -> Tensor:
    """In each clip of `seg_num` frames, one share of the channels comes from the frame before, one from the next."""
def thresholded_relu(x: TensorLike, threshold: Float = 1.0, value: Float = 0.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """x where it is above the threshold, and else `value`."""
def thresholded_relu_(x: TensorLike, threshold: Float = 1.0, value: Float = 0.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """`thresholded_relu`, in place."""
def triplet_margin_loss(input: TensorLike, positive: TensorLike, negative: TensorLike, margin: Float = 1.0, p: Float = 2, epsilon: Float = 1e-06, swap: builtins.bool = False, reduction: str = 'mean', name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """`triplet_margin_with_distance_loss` with the p-norm."""
def triplet_margin_with_distance_loss(input: TensorLike, positive: TensorLike, negative: TensorLike, distance_function: Any = None, margin: Float = 1.0, swap: builtins.bool = False, reduction: str = 'mean', name: Any = None, *, out: Any = ...) -> Tensor:
    """What the negative lacks of being further from the input than the positive by a margin.

    With `swap`, its distance from the positive counts where that is less."""
def unfold(x: TensorLike, kernel_sizes: Any, strides: Any = 1, paddings: Any = 0, dilations: Any = 1, name: Any = None, *, out: Any = ...) -> Tensor:
    """Each window of images as a column: [batch, channels * window, places]."""
def upsample(x: TensorLike, size: Any = None, scale_factor: Any = None, mode: str = 'nearest', align_corners: builtins.bool = False, align_mode: Int = 0, data_format: str | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """`interpolate`, under its older name."""
def zeropad2d(x: TensorLike, padding: Any, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Images with zeros to the left and right, above and below."""

__all__ = ['adaptive_avg_pool1d', 'adaptive_avg_pool2d', 'adaptive_avg_pool3d', 'adaptive_log_softmax_with_loss', 'adaptive_max_pool1d', 'adaptive_max_pool2d', 'adaptive_max_pool3d', 'affine_grid', 'alpha_dropout', 'avg_pool1d', 'avg_pool2d', 'avg_pool3d', 'batch_norm', 'bilinear', 'binary_cross_entropy', 'binary_cross_entropy_with_logits', 'celu', 'channel_shuffle', 'class_center_sample', 'conv1d', 'conv1d_transpose', 'conv2d', 'conv2d_transpose', 'conv3d', 'conv3d_transpose', 'cosine_embedding_loss', 'cosine_similarity', 'cross_entropy', 'ctc_loss', 'dice_loss', 'dropout', 'dropout1d', 'dropout2d', 'dropout3d', 'elu', 'elu_', 'embedding', 'feature_alpha_dropout', 'flash_attention_v3_varlen', 'flash_attn_qkvpacked', 'flash_attn_varlen_qkvpacked', 'flashmask_attention', 'fold', 'fractional_max_pool2d', 'fractional_max_pool3d', 'gather_tree', 'gaussian_nll_loss', 'gelu', 'glu', 'grid_sample', 'group_norm', 'gumbel_softmax', 'hardshrink', 'hardsigmoid', 'hardswish', 'hardtanh', 'hardtanh_', 'hinge_embedding_loss', 'hsigmoid_loss', 'instance_norm', 'interpolate', 'kl_div', 'l1_loss', 'label_smooth', 'layer_norm', 'leaky_relu', 'leaky_relu_', 'linear', 'local_response_norm', 'log_loss', 'log_sigmoid', 'log_softmax', 'logsigmoid', 'lp_pool1d', 'lp_pool2d', 'margin_cross_entropy', 'margin_ranking_loss', 'max_pool1d', 'max_pool2d', 'max_pool3d', 'max_unpool1d', 'max_unpool2d', 'max_unpool3d', 'maxout', 'mish', 'moe_permute', 'moe_unpermute', 'mse_loss', 'multi_label_margin_loss', 'multi_label_soft_margin_loss', 'multi_margin_loss', 'nll_loss', 'normalize', 'npair_loss', 'one_hot', 'pad', 'pairwise_distance', 'pixel_shuffle', 'pixel_unshuffle', 'poisson_nll_loss', 'prelu', 'relu', 'relu6', 'relu_', 'rms_norm', 'rnnt_loss', 'rrelu', 'scaled_dot_product_attention', 'selu', 'sequence_mask', 'sigmoid', 'sigmoid_focal_loss', 'silu', 'smooth_l1_loss', 'soft_margin_loss', 'softmax', 'softmax_', 'softmax_with_cross_entropy', 'softplus', 'softshrink', 'softsign', 'sparse_attention', 'square_error_cost', 'swiglu', 'swish', 'tanh', 'tanh_', 'tanhshrink', 'temporal_shift', 'thresholded_relu', 'thresholded_relu_', 'triplet_margin_loss', 'triplet_margin_with_distance_loss', 'unfold', 'upsample', 'zeropad2d']
