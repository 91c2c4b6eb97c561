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

_CHECKING_NEWIR: Final = False
if _CHECKING_NEWIR:
    from newir_core.dispatch.op import Op
    def __getattr__(name: str) -> Op: ...
else:
    def abs(x: TensorLike) -> Tensor:
        """The magnitude of x."""
    def abs_max(x: TensorLike, axis: Int | None = None) -> Tensor:
        """The scales that span x, as a vector with no gradient."""
    def acos(x: TensorLike) -> Tensor:
        """The inverse of the cosine."""
    def acosh(x: TensorLike) -> Tensor:
        """The inverse of the hyperbolic cosine."""
    def adadelta_update(param: TensorLike, grad: TensorLike, rate: TensorLike, squared_grad: TensorLike, squared_update: TensorLike, rho: Float, epsilon: Float, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """A step scaled by the size of recent steps over that of recent gradients."""
    def adagrad_update(param: TensorLike, grad: TensorLike, rate: TensorLike, moment: TensorLike, epsilon: Float, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """A step divided by the root of all squared gradients so far."""
    def adam_update(param: TensorLike, grad: TensorLike, rate: TensorLike, moment1: TensorLike, moment2: TensorLike, beta1_pow: TensorLike, beta2_pow: TensorLike, moment2_max: TensorLike | None, beta1: TensorLike, beta2: TensorLike, epsilon: Float, decay: Float = 0.0, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """Adam. `decay` makes it AdamW, and `moment2_max` AMSGrad."""
    def adamax_update(param: TensorLike, grad: TensorLike, rate: TensorLike, moment: TensorLike, inf_norm: TensorLike, beta1_pow: TensorLike, beta1: Float, beta2: Float, epsilon: Float, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """Adam with a decaying maximum in place of the second moment."""
    def adaptive_avg_pool(x: TensorLike, output_size: Any, data_format: str) -> Tensor:
        """The means of `output_size` windows that are spread to cover the image."""
    def adaptive_max_pool_with_index(x: TensorLike, output_size: Any) -> tuple[Tensor, Tensor]:
        """The maxima of `output_size` windows that are spread to cover the image, and their indices."""
    def add(x: TensorLike, y: TensorLike) -> Tensor:
        """x + y."""
    def add_n(inputs: Sequence[TensorLike] | Tensor) -> Tensor:
        """The sum of tensors of one shape."""
    def add_position_encoding(x: TensorLike, offsets: TensorLike, alpha: Float = 1.0, beta: Float = 1.0) -> Tensor:
        """alpha * x, plus beta times the sines and then the cosines of each row's place in its sequence."""
    def add_squares(x: TensorLike, total: TensorLike | None = None) -> Tensor:
        """The sum of x's squares, in at least float32, added to a running total."""
    def addmm(input: TensorLike, x: TensorLike, y: TensorLike, beta: TensorLike, alpha: TensorLike) -> Tensor:
        """beta * input + alpha * x @ y. The input broadcasts to the product's shape, and a beta of 0 ignores it."""
    def advance_key(key: TensorLike) -> Tensor:
        """The key that follows this one."""
    def affine_grid(input: TensorLike, output_shape: Any, align_corners: builtins.bool = True) -> Tensor:
        """The grid that each affine matrix of `input` makes of the pixels of an image of `output_shape`."""
    def all(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """Whether no element is 0."""
    def all_gather(turn: TensorLike, x: TensorLike, ranks: Any, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and every rank's x along a new first axis."""
    def all_reduce(turn: TensorLike, xs: Sequence[TensorLike] | Tensor, ranks: Any, combine: str = 'sum', ring: Int = -1) -> list[Tensor]:
        """The next turn, and each tensor's "sum", "avg", "prod", "max" or "min" over the ranks, sent as one message."""
    def all_to_all(turn: TensorLike, x: TensorLike, ranks: Any, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and the rows that the ranks have for this one. x has a row for each, or in a ring several."""
    def alpha_dropout(x: TensorLike, key: TensorLike, p: Float = 0.5, axes: Any = None) -> Tensor:
        """Dropout for selu: it drops to selu's least value, and then restores the mean and the variance."""
    def amax(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """Like `max`, but elements that tie share the gradient, where there each gets all of it."""
    def amin(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """Like `min`, but elements that tie share the gradient, where there each gets all of it."""
    def anchor_generator(input: TensorLike, anchor_sizes: Any, aspect_ratios: Any, variances: Any = ..., stride: Any = ..., offset: Float = 0.5) -> tuple[Tensor, Tensor]:
        """Faster R-CNN's anchors for each pixel of a feature map, in pixels of the image, and their variances."""
    def anchor_targets(key: TensorLike | None, anchors: TensorLike, gt_boxes: TensorLike, gt_labels: TensorLike | None, is_crowd: TensorLike, offsets: TensorLike, im_info: TensorLike, positive_overlap: Float, negative_overlap: Float, batch_size: Int = -1, fg_fraction: Float = -1.0, straddle: Float = -1.0) -> tuple[Tensor, ...]:
        """The anchors that learn a box, its deltas and their weights; those that learn a label, and it; and both offsets.

        Without `gt_labels` every object has the label 1. A negative `batch_size` keeps all, and a negative `straddle` also
        the anchors that leave the image."""
    def angle(x: TensorLike) -> Tensor:
        """The angle from the positive real axis, in radians."""
    def antialiased_interp(x: TensorLike, size: Any = ..., scale: Any = ..., align_corners: builtins.bool = False, data_format: str = 'NCHW', step_by_scale: builtins.bool = True, cubic: builtins.bool = False) -> Tensor:
        """Resize images with a linear or cubic filter that widens as the image shrinks, so that every pixel counts."""
    def any(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """Whether there is an element other than 0."""
    def arange(start: TensorLike, end: TensorLike, step: TensorLike, dtype: Any) -> Tensor:
        """start, start + step and so on, up to but without `end`."""
    def arc_margin(logits: TensorLike, label: TensorLike, margin1: Float, margin2: Float, margin3: Float, scale: Float) -> Tensor:
        """Cosines times a scale, with that of each sample's class made cos(margin1 * angle + margin2) - margin3."""
    def argmax(x: TensorLike, axis: Int = -1, keepdims: builtins.bool = False, flatten: builtins.bool = False, dtype: Any = ...) -> Tensor:
        """The position of the first largest element along an axis, or with `flatten` among all. NaN counts as largest."""
    def argmin(x: TensorLike, axis: Int = -1, keepdims: builtins.bool = False, flatten: builtins.bool = False, dtype: Any = ...) -> Tensor:
        """The position of the first smallest element along an axis, or with `flatten` among all. NaN counts as smallest."""
    def argsort(x: TensorLike, axis: Int = -1, descending: builtins.bool = False, stable: builtins.bool = False) -> Tensor:
        """The elements in order along an axis, and their positions. Equal ones keep their order, even without `stable`."""
    def as_complex(x: TensorLike) -> Tensor:
        """The complex numbers whose two parts lie along the last axis."""
    def as_real(x: TensorLike) -> Tensor:
        """The real and imaginary parts, along a new last axis."""
    def asgd_update(param: TensorLike, grad: TensorLike, rate: TensorLike, total: TensorLike, recent: TensorLike, steps: TensorLike, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """A step against the mean of the last gradients. They are the rows of `recent`, and add up to `total`."""
    def asin(x: TensorLike) -> Tensor:
        """The inverse of the sine."""
    def asinh(x: TensorLike) -> Tensor:
        """The inverse of the hyperbolic sine."""
    def assertion(turn: TensorLike, condition: TensorLike, data: Sequence[TensorLike] | Tensor, names: Any, message: str, summarize: Int = -1) -> Tensor:
        """The next turn, or if the condition fails an error that shows `summarize` elements of each named tensor."""
    def assign(x: TensorLike) -> Tensor:
        """A copy of x."""
    def assign_value(shape: Any, dtype: Any, values: Any) -> Tensor:
        """A tensor of the listed values, in row-major order."""
    def atan(x: TensorLike) -> Tensor:
        """The inverse of the tangent."""
    def atan2(x: TensorLike, y: TensorLike) -> Tensor:
        """The angle of the point with the ordinate x and the abscissa y. Integers give float64."""
    def atanh(x: TensorLike) -> Tensor:
        """The inverse of the hyperbolic tangent."""
    def attention_weights(scores: TensorLike, scale: TensorLike, mask: TensorLike | None = None, causal: builtins.bool = False) -> Tensor:
        """The softmax of scaled scores over the keys that each query may see. A query that may see none gets zeros.

        A floating-point mask is added, and another one is true where a key may be seen."""
    def avg_pool(x: TensorLike, kernel_size: Any, strides: Any, paddings: Any, padding_algorithm: str, ceil_mode: builtins.bool, exclusive: builtins.bool, data_format: str) -> Tensor:
        """The mean of each window. An `exclusive` one does not count the padding."""
    def band_mask(queries: Any, keys: Any, before: Int | None, after: Int | None) -> Tensor:
        """True for the keys from `before` a query's place to `after` it. The last query's place is that of the last key."""
    def batch_norm_infer(x: TensorLike, mean: TensorLike, variance: TensorLike, scale: TensorLike | None = None, bias: TensorLike | None = None, epsilon: Float = 1e-05, data_format: str = 'NCHW') -> Tensor:
        """Normalise each channel by the given statistics, then scale and shift it."""
    def batch_norm_train(x: TensorLike, mean: TensorLike, variance: TensorLike, scale: TensorLike | None = None, bias: TensorLike | None = None, momentum: Float = 0.9, epsilon: Float = 1e-05, data_format: str = 'NCHW') -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Normalise each channel by the batch's own statistics, then scale and shift it.

        It also gives the new running mean and variance, and the batch's. As in Paddle, the variance is the biased one, and
        a batch with one element for each channel passes unchanged."""
    def bce_loss(input: TensorLike, label: TensorLike) -> Tensor:
        """The cross entropy of probabilities with yes-or-no labels. Logarithms stop at -100."""
    def beam_search(pre_ids: TensorLike, pre_scores: TensorLike, ids: TensorLike | None, scores: TensorLike, offsets: TensorLike, beam_size: Int, end_id: Int, is_accumulated: builtins.bool = True) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One step: the best next ids and scores of each sequence of hypotheses, their parents, and offsets by parent.

        A hypothesis that has ended stays as it is, until all of a sequence's best have ended; then they are dropped.
        Unless `is_accumulated`, the scores are the probabilities of this step alone."""
    def beam_search_decode(ids: TensorLike, scores: TensorLike, lods: TensorLike, table: TensorLike, end_id: Int) -> tuple[Tensor, ...]:
        """The ids and scores along each source's hypotheses, best first; the number of those, and their lengths.

        `ids` and `scores` join all steps of `beam_search`. `lods` and `table` are a tensor array of their packed LoDs."""
    def bernoulli(key: TensorLike, x: TensorLike) -> Tensor:
        """1 with the probability x, and else 0."""
    def bicubic_interp(x: TensorLike, size: Any = ..., scale: Any = ..., align_corners: builtins.bool = False, data_format: str = 'NCHW', step_by_scale: builtins.bool = True) -> Tensor:
        """Resize images by blending the four nearest pixels along each axis."""
    def bilinear(x: TensorLike, y: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
        """x @ weight[k] @ y + bias[k] for each row and each k, with a weight of shape [outputs, x's width, y's width]."""
    def bilinear_interp(x: TensorLike, size: Any = ..., scale: Any = ..., align_corners: builtins.bool = False, data_format: str = 'NCHW', step_by_scale: builtins.bool = True, align_mode: Int = 0, lone_pixel_is_first: builtins.bool = False) -> Tensor:
        """Resize images of 1 to 3 axes by blending neighbours.

        Unless corners are aligned, mode 0 measures from the centres of pixels."""
    def binary_cross_entropy(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = 'mean') -> Tensor:
        """The cross entropy of probabilities with yes-or-no labels."""
    def binary_cross_entropy_with_logits(logit: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = 'mean', pos_weight: TensorLike | None = None) -> Tensor:
        """The cross entropy of sigmoid(logit) with yes-or-no labels. `pos_weight` scales the part for yes."""
    def bincount(x: TensorLike, weights: TensorLike | None = None, minlength: Any = 0) -> Tensor:
        """How often 0, 1, 2 and so on occur in x, or the sums of their weights."""
    def binomial(key: TensorLike, count: TensorLike, prob: TensorLike) -> Tensor:
        """How many of `count` trials succeed, if each does with the probability `prob`."""
    def bipartite_match(dist_mat: TensorLike, offsets: TensorLike, match_type: str = 'bipartite', dist_threshold: Float = 0.5) -> tuple[Tensor, Tensor]:
        """For each sequence of rows and each column, the place of the row that it is paired with, or -1, and their entry.

        Pairs with large entries go first. "per_prediction" gives a column that is left its best row, if that is enough."""
    def bitwise_and(x: TensorLike, y: TensorLike) -> Tensor:
        """x & y."""
    def bitwise_left_shift(x: TensorLike, y: TensorLike, is_arithmetic: builtins.bool = True) -> Tensor:
        """x << y. To the left, an arithmetic shift is the same as a logical one."""
    def bitwise_not(x: TensorLike) -> Tensor:
        """~x."""
    def bitwise_or(x: TensorLike, y: TensorLike) -> Tensor:
        """x | y."""
    def bitwise_right_shift(x: TensorLike, y: TensorLike, is_arithmetic: builtins.bool = True) -> Tensor:
        """x >> y. An arithmetic shift brings in copies of the sign bit, and a logical one zeros."""
    def bitwise_xor(x: TensorLike, y: TensorLike) -> Tensor:
        """x ^ y."""
    def bounded_log_softmax(x: TensorLike, axis: Int = -1, depth: Float = 64.0) -> Tensor:
        """`log_softmax`, with no element further than `depth` below the largest. The gradient disregards that bound."""
    def box_clip(input: TensorLike, offsets: TensorLike, im_info: TensorLike) -> Tensor:
        """Packed boxes, kept within their images as those were before scaling. An image is (height, width, scale)."""
    def box_coder(prior_box: TensorLike, prior_box_var: TensorLike | None, target_box: TensorLike, code_type: str = 'encode_center_size', box_normalized: builtins.bool = True, axis: Int = 0, variance: Any = ...) -> Tensor:
        """Each target as deltas from each prior, or the boxes that [rows, columns, 4] deltas make of the priors.

        In decoding, the priors go with the columns, or with `axis=1` with the rows."""
    def box_decoder_and_assign(prior_box: TensorLike, prior_box_var: TensorLike, target_box: TensorLike, box_score: TensorLike, box_clip: Float = 4.135) -> tuple[Tensor, Tensor]:
        """The box that each class's deltas make of each prior, and that of its best class other than 0, the background."""
    def broadcast_from(turn: TensorLike, x: TensorLike, ranks: Any, source: Int, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and the x of the rank `source`."""
    def cast(x: TensorLike, dtype: Any) -> Tensor:
        """x as another dtype. Fractions are cut off, and a float8 stops at its largest number."""
    def cauchy(key: TensorLike, loc: TensorLike, scale: TensorLike, shape: Any, dtype: Any = ...) -> Tensor:
        """Draws with the median `loc`, of which half lie within `scale` of it."""
    def ceil(x: TensorLike) -> Tensor:
        """x, rounded up."""
    def celu(x: TensorLike, alpha: Float = 1.0) -> Tensor:
        """x where it is positive, and else alpha * (exp(x / alpha) - 1)."""
    def channel_shuffle(x: TensorLike, groups: Int, data_format: str = 'NCHW') -> Tensor:
        """Deal the channels out: the first of each group, then the second of each, and so on."""
    def check_job(turn: TensorLike, size: Int, rank: Int, ring: Int = -1, may_be_job: builtins.bool = True) -> Tensor:
        """The turn, or an error unless this is that rank of a job or ring of that size. -1 is any rank, and 0 any size."""
    def checked_indices(x: TensorLike, size: Any) -> Tensor:
        """The integers themselves, or an error if one is not in [0, size)."""
    def checked_offsets(offsets: TensorLike, rows: Any) -> Tensor:
        """The offsets, or an error unless they rise from 0 to `rows`."""
    def checked_weights(x: TensorLike) -> Tensor:
        """The weights themselves, or an error if one is negative."""
    def cholesky(x: TensorLike, upper: builtins.bool = False) -> Tensor:
        """The lower triangular L with x = L @ L.H, or with `upper` its adjoint. Only that triangle of x is read."""
    def chunk_eval(inference: TensorLike, label: TensorLike, offsets: TensorLike, num_chunk_types: Int, chunk_scheme: str = 'IOB', excluded_chunk_types: Any = ...) -> tuple[Tensor, ...]:
        """Precision, recall and F1 of the tagged chunks, and the numbers of those found, true, and both."""
    def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
        """x, limited to [min, max]. Integers become float32 if a bound is a float."""
    def collect_fpn_proposals(multi_level_rois: Sequence[TensorLike] | Tensor, multi_level_scores: Sequence[TensorLike] | Tensor, rois_num: Sequence[TensorLike] | Tensor, post_nms_topn: Int) -> tuple[Tensor, Tensor]:
        """The best boxes of all levels and images together, by image and then by score, and the count for each image."""
    def complex(real: TensorLike, imag: TensorLike) -> Tensor:
        """real + imag * 1j."""
    def concat(x: Sequence[TensorLike] | Tensor, axis: Int = 0) -> Tensor:
        """Join tensors along an axis that they have."""
    def concat_of_parts(turn: TensorLike, x: TensorLike, ranks: Any, place: Int, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """Like `sum_of_parts`, with the ranks' x joined along the last axis. This rank's is at `place`."""
    def conj(x: TensorLike) -> Tensor:
        """The complex conjugate."""
    def conv2d(input: TensorLike, filter: TensorLike, strides: Any = ..., paddings: Any = ..., padding_algorithm: str = 'EXPLICIT', dilations: Any = ..., groups: Int = 1, data_format: str = 'NCHW') -> Tensor:
        """`convolution` of flat images, without a bias."""
    def conv2d_transpose(x: TensorLike, filter: TensorLike, strides: Any = ..., paddings: Any = ..., output_padding: Any = ..., output_size: Any = ..., padding_algorithm: str = 'EXPLICIT', groups: Int = 1, dilations: Any = ..., data_format: str = 'NCHW') -> Tensor:
        """`convolution_transpose` of flat images, without a bias."""
    def convolution(x: TensorLike, filter: TensorLike, bias: TensorLike | None, strides: Any, paddings: Any, padding_algorithm: str, dilations: Any, groups: Int, data_format: str) -> Tensor:
        """Cross-correlate images with filters of shape [outputs, inputs / groups, *window], and add a bias."""
    def convolution_transpose(x: TensorLike, filter: TensorLike, bias: TensorLike | None, strides: Any, paddings: Any, output_padding: Any, output_size: Any, padding_algorithm: str, groups: Int, dilations: Any, data_format: str) -> Tensor:
        """The adjoint of `convolution`, with filters of shape [inputs, outputs / groups, *window], plus a bias.

        Each phase of the stride is a plain convolution. They run as one, and their results are interleaved."""
    def copysign(x: TensorLike, y: TensorLike) -> Tensor:
        """The magnitude of x with the sign of y."""
    def cos(x: TensorLike) -> Tensor:
        """The cosine."""
    def cosh(x: TensorLike) -> Tensor:
        """The hyperbolic cosine."""
    def cosine_embedding_loss(input1: TensorLike, input2: TensorLike, label: TensorLike, margin: Float = 0, reduction: str = 'mean') -> Tensor:
        """1 minus the cosine of two vectors where the label is 1, and its excess over a margin where the label is -1."""
    def cosine_similarity(x1: TensorLike, x2: TensorLike, axis: Int = 1, eps: Float = 1e-08) -> Tensor:
        """The cosine of the angle between x1 and x2 along an axis. A product of lengths below eps counts as eps."""
    def crf_decoding(emission: TensorLike, offsets: TensorLike, transition: TensorLike) -> tuple[Tensor, Tensor]:
        """The tag of each row on the best path, as a column, and each sequence's best score, which has no gradient."""
    def crf_log_partition(emission: TensorLike, offsets: TensorLike, transition: TensorLike) -> Tensor:
        """For each sequence, the log-sum-exp of the scores of all paths."""
    def cross(x: TensorLike, y: TensorLike, axis: Int | None = None) -> Tensor:
        """The cross products of the vectors along an axis of size 3, by default the first such."""
    def cross_entropy(logits: TensorLike, label: TensorLike, ignore_index: Int = -100, reduction: str = 'mean', axis: Int = -1) -> Tensor:
        """-log(softmax(logits)) at each sample's class. Samples that a negative index ignores still count in the mean."""
    def csr_mask(offsets: TensorLike, columns: TensorLike, keys: Any) -> Tensor:
        """True at the entries of sparse matrices, each given by its rows' offsets into its list of columns."""
    def ctc_align(x: TensorLike, offsets: TensorLike, blank: Int = 0, merge_repeated: builtins.bool = True) -> tuple[Tensor, Tensor]:
        """The sequences of tokens with runs merged, and then without blanks."""
    def cummax(x: TensorLike, axis: Int = -1, dtype: Any = ...) -> tuple[Tensor, Tensor]:
        """The largest element so far, and the last position that held it. NaN counts as largest."""
    def cummin(x: TensorLike, axis: Int = -1, dtype: Any = ...) -> tuple[Tensor, Tensor]:
        """The smallest element so far, and the last position that held it. NaN counts as smallest."""
    def cumprod(x: TensorLike, dim: Int = -1, exclusive: builtins.bool = False, reverse: builtins.bool = False) -> Tensor:
        """The product of the elements up to each, or with `exclusive` before it."""
    def cumsum(x: TensorLike, axis: Int = -1, flatten: builtins.bool = False, exclusive: builtins.bool = False, reverse: builtins.bool = False) -> Tensor:
        """The sum of the elements up to each, or with `exclusive` before it."""
    def deformable_conv(x: TensorLike, offset: TensorLike, filter: TensorLike, mask: TensorLike | None = None, strides: Any = ..., paddings: Any = ..., dilations: Any = ..., deformable_groups: Int = 1, groups: Int = 1) -> Tensor:
        """A convolution whose taps are each moved by an `offset` (down, across), and weighed by a `mask`."""
    def density_prior_box(input: TensorLike, image: TensorLike, densities: Any, fixed_sizes: Any, fixed_ratios: Any, variances: Any = ..., clip: builtins.bool = True, step_w: Float = 0.0, step_h: Float = 0.0, offset: Float = 0.5) -> tuple[Tensor, Tensor]:
        """Like `prior_box`, with each size laid `density` times across and down a pixel."""
    def det(x: TensorLike) -> Tensor:
        """The determinant of each square matrix."""
    def diag_embed(input: TensorLike, offset: Int = 0, dim1: Int = -2, dim2: Int = -1, padding: TensorLike | None = None) -> Tensor:
        """Square matrices, on two new axes, with the last axis of `input` on a diagonal and 0 or `padding` elsewhere."""
    def diagonal(x: TensorLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1) -> Tensor:
        """A diagonal of the matrices that two axes span. It becomes the last axis."""
    def dice_loss(input: TensorLike, label: TensorLike, epsilon: Float = 1e-05) -> Tensor:
        """1 minus the overlap of each sample's probabilities with its classes, averaged. The classes are the last axis."""
    def diff(x: TensorLike, n: Int = 1, axis: Int = -1, prepend: TensorLike | None = None, append: TensorLike | None = None) -> Tensor:
        """The differences of neighbours along an axis, taken n times, after `prepend` and `append` are joined to x."""
    def digamma(x: TensorLike) -> Tensor:
        """The derivative of `lgamma`."""
    def distances(x: TensorLike, y: TensorLike, p: Float = 2.0) -> Tensor:
        """The p-norm distance from each row of x to each row of y."""
    def distinct(x: TensorLike, axis: Int, sort: builtins.bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One slice for each run of equal slices, its position, the run of each slice, and each run's length."""
    def distribute_fpn_proposals(fpn_rois: TensorLike, rois_num: TensorLike, min_level: Int, max_level: Int, refer_level: Int, refer_scale: Int, pixel_offset: builtins.bool = True) -> list[Tensor]:
        """The boxes that suit each level of a pyramid by size, each level's counts, and each box's row among them all."""
    def divide(x: TensorLike, y: TensorLike) -> Tensor:
        """x / y. Integers give float32."""
    def divide_by_singular_value(weight: TensorLike, u: TensorLike, v: TensorLike, dim: Int) -> Tensor:
        """weight / (u @ weight @ v), with axis `dim` for rows."""
    def dropout(x: TensorLike, key: TensorLike, p: TensorLike, axes: Any = None, upscale: builtins.bool = True) -> Tensor:
        """x with zeros at a share p of its places. With `upscale`, the rest is divided by 1 - p."""
    def edit_distance(hyps: TensorLike, hyp_offsets: TensorLike, refs: TensorLike, ref_offsets: TensorLike, normalized: builtins.bool = False) -> Tensor:
        """The fewest edits that turn each hypothesis into its reference, as a column; or per token of the reference."""
    def eig(x: TensorLike) -> tuple[Tensor, Tensor]:
        """The complex eigenvalues of square matrices, and the eigenvectors as columns of length 1."""
    def eigh(x: TensorLike, UPLO: str = 'L') -> tuple[Tensor, Tensor]:
        """The rising eigenvalues of Hermitian matrices, and the eigenvectors as columns. It reads the triangle L or U."""
    def einsum(x: Sequence[TensorLike] | Tensor, equation: str) -> Tensor:
        """Products of the operands, summed over the labels that the result lacks: "ij,jk->ik" multiplies matrices."""
    def elementwise_pow(x: TensorLike, y: TensorLike) -> Tensor:
        """x ** y. A negative power of an integer is rounded towards zero."""
    def elu(x: TensorLike, alpha: Float = 1.0) -> Tensor:
        """x where it is positive, and else alpha * (exp(x) - 1)."""
    def embedding(x: TensorLike, weight: TensorLike, padding_idx: Int = -1, scale_grad_by_freq: builtins.bool = False) -> Tensor:
        """The rows of `weight` that x names. The row `padding_idx` reads as zeros; -1 means that there is none."""
    def embedding_renorm(x: TensorLike, weight: TensorLike, max_norm: Float, norm_type: Float = 2.0) -> Tensor:
        """The table, with the rows that x names scaled down to a norm of at most `max_norm`."""
    def equal(x: TensorLike, y: TensorLike) -> Tensor:
        """x == y."""
    def equal_all(x: TensorLike, y: TensorLike) -> Tensor:
        """Whether x and y have one shape and the same elements."""
    def erf(x: TensorLike) -> Tensor:
        """The error function of x."""
    def erfinv(x: TensorLike) -> Tensor:
        """The inverse of the error function."""
    def euclidean_distances(x: TensorLike, y: TensorLike) -> Tensor:
        """`distances` through a matrix product, which loses the small ones to rounding."""
    def even_offsets(count: Any, length: Any) -> Tensor:
        """The offsets of `count` sequences of one length."""
    def exp(x: TensorLike) -> Tensor:
        """e to the power of x."""
    def expand(x: TensorLike, shape: Any) -> Tensor:
        """Broadcast x to a shape, in which -1 keeps x's size."""
    def expm1(x: TensorLike) -> Tensor:
        """exp(x) - 1, accurate near 0."""
    def exponential(key: TensorLike, rate: TensorLike, shape: Any, dtype: Any = ...) -> Tensor:
        """Draws with a mean of 1 / rate."""
    def eye(num_rows: Any, num_columns: Any, dtype: Any = ...) -> Tensor:
        """A matrix with ones on its diagonal and zeros elsewhere."""
    def fake_channel_wise_quantize_dequantize_abs_max(x: TensorLike, bit_length: Int = 8, quant_axis: Int = 0) -> tuple[Tensor, Tensor]:
        """Round each channel to levels that span its largest magnitude. Also gives those magnitudes."""
    def fake_dequantize(x: TensorLike, scale: TensorLike, max_range: Float, axis: Int | None = None) -> Tensor:
        """The values that levels stand for, when the top one is `max_range`."""
    def fake_quantize(x: TensorLike, scale: TensorLike, bit_length: Int = 8, axis: Int | None = None, to_even: builtins.bool = False) -> Tensor:
        """The number of the nearest level. Halves go away from zero, or `to_even`, which has one more negative level."""
    def fake_quantize_dequantize(x: TensorLike, scale: TensorLike, bit_length: Int = 8, axis: Int | None = None, to_even: builtins.bool = False) -> Tensor:
        """x, clipped to the scale and rounded to the nearest level."""
    def fft(x: TensorLike, axes: Any, forward: builtins.bool = True) -> Tensor:
        """The discrete Fourier transform of complex numbers over some axes. Neither direction is scaled."""
    def find_axes(axes: TensorLike, rank: Int, choices: Any) -> Tensor:
        """The place of these axes among the choices, in each of which bit n stands for axis n. Others are an error."""
    def flatten(x: TensorLike, start_axis: Int = 0, stop_axis: Int = -1) -> Tensor:
        """Merge the axes from `start_axis` to `stop_axis`, both included."""
    def flip(x: TensorLike, axis: Any) -> Tensor:
        """x with the order reversed along some axes."""
    def floor(x: TensorLike) -> Tensor:
        """x, rounded down."""
    def floor_divide(x: TensorLike, y: TensorLike) -> Tensor:
        """x // y, as Python has it."""
    def fmax(x: TensorLike, y: TensorLike) -> Tensor:
        """The larger of x and y, or the one that is not NaN."""
    def fmin(x: TensorLike, y: TensorLike) -> Tensor:
        """The smaller of x and y, or the one that is not NaN."""
    def fold(x: TensorLike, output_sizes: Any, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any) -> Tensor:
        """The adjoint of `unfold`: images that are the sum of the columns, each put back in its window."""
    def frac(x: TensorLike) -> Tensor:
        """What `trunc` cuts off."""
    def fractional_max_pool(x: TensorLike, random_u: TensorLike, output_size: Any, kernel_size: Any = ...) -> tuple[Tensor, Tensor]:
        """The maxima of windows a fractional step apart, shifted by `random_u` of a step, and their indices.

        Without `kernel_size`, each window reaches to the next."""
    def frexp(x: TensorLike) -> tuple[Tensor, Tensor]:
        """A mantissa with a magnitude in [0.5, 1), and an exponent, such that x = mantissa * 2 ** exponent."""
    def full(shape: Any, value: Any, dtype: Any = ...) -> Tensor:
        """A tensor with `value` everywhere."""
    def full_with_tensor(value: TensorLike, shape: Any, dtype: Any = ...) -> Tensor:
        """A tensor with the one element of `value` everywhere."""
    def gammainc(x: TensorLike, y: TensorLike) -> Tensor:
        """The regularised lower incomplete gamma function, with the shape x, up to y."""
    def gammaincc(x: TensorLike, y: TensorLike) -> Tensor:
        """The regularised upper incomplete gamma function, with the shape x, from y on."""
    def gather(x: TensorLike, index: TensorLike, axis: Int = 0) -> Tensor:
        """The slices of x at a list of indices along an axis. A 0-d index drops the axis."""
    def gather_tree(ids: TensorLike, parents: TensorLike) -> Tensor:
        """Each beam's whole sequence, traced back through its parents. All three are [steps, batch, beams]."""
    def gaussian(key: TensorLike, mean: TensorLike, std: TensorLike, shape: Any, dtype: Any = ...) -> Tensor:
        """Draws from a normal distribution. The two parts of a complex number share the variance."""
    def gaussian_nll_loss(input: TensorLike, label: TensorLike, variance: TensorLike, full: builtins.bool = False, epsilon: Float = 1e-06, reduction: str = 'mean') -> Tensor:
        """The negative log-likelihood of labels under normal distributions. A variance may serve the whole last axis."""
    def gcd(x: TensorLike, y: TensorLike) -> Tensor:
        """The greatest common divisor."""
    def gelu(x: TensorLike, approximate: builtins.bool = False) -> Tensor:
        """x times the normal distribution's mass below x, or its approximation by tanh."""
    def generate_proposals(scores: TensorLike, bbox_deltas: TensorLike, im_shape: TensorLike, anchors: TensorLike, variances: TensorLike, pre_nms_top_n: Int, post_nms_top_n: Int, nms_thresh: Float = 0.5, min_size: Float = 0.1, eta: Float = 1.0, pixel_offset: builtins.bool = True, is_scaled: builtins.bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """A region proposal network's best boxes, their scores, and the count for each image, which has at least one.

        An image is (height, width). If it `is_scaled`, a third number says by how much, and `min_size` is from before."""
    def global_max_pool(x: TensorLike, data_format: str) -> Tensor:
        """The largest pixel of each channel. Of equal ones, the first gets the gradient."""
    def glu(x: TensorLike, axis: Int = -1) -> Tensor:
        """The first half of x along an axis, times the sigmoid of the second."""
    def greater_equal(x: TensorLike, y: TensorLike) -> Tensor:
        """x >= y."""
    def greater_than(x: TensorLike, y: TensorLike) -> Tensor:
        """x > y."""
    def grid_sample(x: TensorLike, grid: TensorLike, mode: str = 'bilinear', padding_mode: str = 'zeros', align_corners: builtins.bool = True) -> Tensor:
        """Channels-first images, read at the grid's places. Outside lie "zeros", the "border", or a "reflection"."""
    def group_norm(x: TensorLike, scale: TensorLike | None = None, bias: TensorLike | None = None, epsilon: Float = 1e-05, groups: Int | None = None, data_format: str = 'NCHW') -> Tensor:
        """Normalise each group of channels in each sample, then scale and shift. Without `groups`, each is one channel."""
    def gru(input: TensorLike, offsets: TensorLike, weight: TensorLike, h0: TensorLike | None = None, activation: str = 'tanh', gate_activation: str = 'sigmoid', is_reverse: builtins.bool = False, origin_mode: builtins.bool = False) -> Tensor:
        """A GRU's hidden state at each row. The gates are update, reset and candidate.

        With `origin_mode` the update gate weighs the old state, and otherwise the new one."""
    def gru_gates(from_input: TensorLike, from_hidden: TensorLike, hidden: TensorLike) -> Tensor:
        """A GRU's next state. The gates are in the order reset, update, candidate."""
    def gru_unit(input: TensorLike, hidden_prev: TensorLike, weight: TensorLike, activation: str = 'tanh', gate_activation: str = 'sigmoid', origin_mode: builtins.bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """One step of `gru`: the gates, the old state after the reset gate, and the new state."""
    def gumbel_softmax(x: TensorLike, key: TensorLike, temperature: TensorLike, hard: builtins.bool = False, axis: Int = -1) -> Tensor:
        """The softmax of (x + Gumbel noise) / temperature. With `hard` it is one-hot, but has the soft one's gradient."""
    def hardshrink(x: TensorLike, threshold: Float = 0.5) -> Tensor:
        """0 where x is nearer to 0 than the threshold, and else x."""
    def hardsigmoid(x: TensorLike, slope: Float = 0.2, offset: Float = 0.5) -> Tensor:
        """x * slope + offset, limited to [0, 1]."""
    def hardswish(x: TensorLike, threshold: Float = 6.0, scale: Float = 6.0, offset: Float = 3.0) -> Tensor:
        """x * clip(x + offset, 0, threshold) / scale."""
    def hardtanh(x: TensorLike, t_min: Float = -1.0, t_max: Float = 1.0) -> Tensor:
        """x, limited to [t_min, t_max]."""
    def hash_rows(x: TensorLike, num_hash: Int = 1, mod_by: Int = 100000) -> Tensor:
        """For each row of a matrix, its 64-bit xxHash with the seeds 0, 1 and so on, modulo `mod_by`."""
    def heaviside(x: TensorLike, y: TensorLike) -> Tensor:
        """1 where x is positive, y where x is 0, and else 0."""
    def hinge_embedding_loss(input: TensorLike, label: TensorLike, margin: Float = 1.0, reduction: str = 'mean') -> Tensor:
        """The input where the label is 1, and what it lacks of the margin where the label is -1."""
    def histogram(input: TensorLike, weight: TensorLike | None, bounds: TensorLike | None, bins: Any = 100, density: builtins.bool = False) -> Tensor:
        """How many elements, or how much weight, each of equal bins holds. They span two bounds, or else the data."""
    def hsigmoid_loss(input: TensorLike, label: TensorLike, num_classes: Int, weight: TensorLike, bias: TensorLike | None = None, path_table: TensorLike | None = None, path_code: TensorLike | None = None) -> Tensor:
        """The cross entropy of the turns on the way to each sample's class, in a complete binary tree or a given one."""
    def hypot(x: TensorLike, y: TensorLike) -> Tensor:
        """sqrt(x * x + y * y), without overflow."""
    def i0(x: TensorLike) -> Tensor:
        """The modified Bessel function of the first kind and order 0."""
    def i0e(x: TensorLike) -> Tensor:
        """i0(x) * exp(-|x|)."""
    def i1(x: TensorLike) -> Tensor:
        """The modified Bessel function of the first kind and order 1."""
    def i1e(x: TensorLike) -> Tensor:
        """i1(x) * exp(-|x|)."""
    def im2sequence(x: TensorLike, sizes: TensorLike | None, kernels: Any, strides: Any, paddings: Any, out_stride: Any = ...) -> tuple[Tensor, Tensor]:
        """Each NCHW image's windows as a sequence of rows. The paddings are for the top, left, bottom and right.

        In a batch of several, `sizes` over `out_stride` are the images' real heights and widths, which limit the windows."""
    def imag(x: TensorLike) -> Tensor:
        """The imaginary part."""
    def index_get(x: TensorLike, indices: Sequence[TensorLike] | Tensor) -> Tensor:
        """x[i0, i1, ...], for integer indices on the leading axes that broadcast together."""
    def index_put(x: TensorLike, indices: Sequence[TensorLike] | Tensor, value: TensorLike, accumulate: builtins.bool = False) -> Tensor:
        """x after x[i0, i1, ...] = value, where the last write wins. With `accumulate`, every value is added."""
    def interp_by_scales(x: TensorLike, scales: TensorLike, size: Any, method: str, align_corners: builtins.bool = False, data_format: str = 'NCHW', align_mode: Int = 0, lone_pixel_is_first: builtins.bool = False, antialias: builtins.bool = False) -> Tensor:
        """Resize images to `size`, with samples 1 / scale apart. The method is "nearest", "linear" or "cubic"."""
    def inverse(x: TensorLike) -> Tensor:
        """The inverse of each square matrix."""
    def iou_similarity(x: TensorLike, y: TensorLike, box_normalized: builtins.bool = True) -> Tensor:
        """The intersection over union of each box of x with each of y."""
    def isclose(x: TensorLike, y: TensorLike, rtol: TensorLike, atol: TensorLike, equal_nan: builtins.bool = False) -> Tensor:
        """Whether |x - y| <= atol + rtol * |y|. An infinity is close only to itself."""
    def isfinite(x: TensorLike) -> Tensor:
        """Whether x is neither infinite nor NaN."""
    def isin(x: TensorLike, test_x: TensorLike, invert: builtins.bool = False) -> Tensor:
        """Whether each element of x is among those of `test_x`."""
    def isinf(x: TensorLike) -> Tensor:
        """Whether x, or a part of it, is infinite."""
    def isnan(x: TensorLike) -> Tensor:
        """Whether x, or a part of it, is NaN."""
    def joined_lengths(lods: TensorLike, widths: TensorLike) -> list[Tensor]:
        """For each level, the lengths of the sequences in packed LoDs that have these widths and lie side by side."""
    def keep_finished(is_running: TensorLike, new: TensorLike, old: TensorLike) -> Tensor:
        """The new state of the samples that are running, and the old one of the others."""
    def keep_if(condition: TensorLike, old: Sequence[TensorLike] | Tensor, new: Sequence[TensorLike] | Tensor) -> list[Tensor]:
        """`old` if a 0-d condition holds, and else `new`."""
    def kl_div(input: TensorLike, label: TensorLike, reduction: str = 'mean', log_target: builtins.bool = False) -> Tensor:
        """label * (log(label) - input), for an input of logarithms. "batchmean" divides the sum by the first size."""
    def kthvalue(x: TensorLike, k: Any, axis: Int = -1, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]:
        """The k-th smallest element, counted from 1, and its position."""
    def l1_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean') -> Tensor:
        """The absolute error."""
    def label_smooth(label: TensorLike, prior_dist: TensorLike | None = None, epsilon: Float = 0.1) -> Tensor:
        """A blend of the labels with `epsilon` of a prior over their last axis, or of the uniform one."""
    def lamb_update(param: TensorLike, grad: TensorLike, rate: TensorLike, moment1: TensorLike, moment2: TensorLike, beta1_pow: TensorLike, beta2_pow: TensorLike, beta1: Float, beta2: Float, epsilon: Float, decay: Float, always_adapt: builtins.bool = False, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """AdamW's direction, scaled to the parameter's norm if there is a decay or `always_adapt` is set."""
    def layer_norm(x: TensorLike, scale: TensorLike | None = None, bias: TensorLike | None = None, epsilon: Float = 1e-05, begin_norm_axis: Int = 1) -> Tensor:
        """Normalise over the axes from `begin_norm_axis` on, then scale and shift."""
    def lcm(x: TensorLike, y: TensorLike) -> Tensor:
        """The least common multiple."""
    def ldexp(x: TensorLike, y: TensorLike) -> Tensor:
        """x * 2 ** y, in the dtype of x."""
    def leaky_relu(x: TensorLike, negative_slope: Float = 0.02) -> Tensor:
        """x * negative_slope where x is negative, and else x."""
    def lengths_to_offsets(lengths: TensorLike) -> Tensor:
        """The offsets of sequences of these lengths."""
    def lerp(x: TensorLike, y: TensorLike, weight: TensorLike) -> Tensor:
        """x + weight * (y - x), which is exactly y at a weight of 1."""
    def less_equal(x: TensorLike, y: TensorLike) -> Tensor:
        """x <= y."""
    def less_than(x: TensorLike, y: TensorLike) -> Tensor:
        """x < y."""
    def lgamma(x: TensorLike) -> Tensor:
        """The logarithm of the magnitude of the gamma function."""
    def limit_norm(x: TensorLike, squared_norm: TensorLike, limit: Float) -> Tensor:
        """x, shrunk by as much as brings the norm down to `limit`."""
    def linear(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
        """x @ weight + bias, for a weight of shape [inputs, outputs]."""
    def linear_chain_crf(emission: TensorLike, offsets: TensorLike, transition: TensorLike, label: TensorLike) -> Tensor:
        """The negative log-likelihood of each sequence's labels, as a column."""
    def linspace(start: TensorLike, stop: TensorLike, number: Any, dtype: Any) -> Tensor:
        """Evenly spaced numbers from `start` to `stop`, both included."""
    def local_response_norm(x: TensorLike, size: Int, alpha: Float, beta: Float, k: Float, data_format: str = 'NCHW') -> Tensor:
        """x / (k + alpha * m) ** beta, where m is the mean square over `size` neighbouring channels."""
    def lod_rank_table(offsets: TensorLike) -> Tensor:
        """The rank table of these sequences."""
    def log(x: TensorLike) -> Tensor:
        """The natural logarithm of x."""
    def log10(x: TensorLike) -> Tensor:
        """The logarithm to the base 10."""
    def log1p(x: TensorLike) -> Tensor:
        """log(1 + x), accurate near 0."""
    def log2(x: TensorLike) -> Tensor:
        """The logarithm to the base 2."""
    def log_loss(input: TensorLike, label: TensorLike, epsilon: Float = 0.0001) -> Tensor:
        """The cross entropy of probabilities with yes-or-no labels, with epsilon added under the logarithms."""
    def log_softmax(x: TensorLike, axis: Int = -1) -> Tensor:
        """log(softmax(x)), without its overflows."""
    def logaddexp(x: TensorLike, y: TensorLike) -> Tensor:
        """log(exp(x) + exp(y)), without overflow."""
    def logcumsumexp(x: TensorLike, axis: Int = -1, flatten: builtins.bool = False, exclusive: builtins.bool = False, reverse: builtins.bool = False) -> Tensor:
        """log(cumsum(exp(x))), without overflow."""
    def logical_and(x: TensorLike, y: TensorLike) -> Tensor:
        """Whether neither x nor y is 0."""
    def logical_not(x: TensorLike) -> Tensor:
        """Whether x is 0."""
    def logical_or(x: TensorLike, y: TensorLike) -> Tensor:
        """Whether x or y is not 0."""
    def logical_xor(x: TensorLike, y: TensorLike) -> Tensor:
        """Whether exactly one of x and y is 0."""
    def logit(x: TensorLike, eps: Float = 0.0) -> Tensor:
        """log(x / (1 - x)), the inverse of the sigmoid. With `eps`, x is first limited to [eps, 1 - eps]."""
    def logsigmoid(x: TensorLike) -> Tensor:
        """log(sigmoid(x))."""
    def logsumexp(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """log(sum(exp(x))), without overflow."""
    def lp_pool(x: TensorLike, norm_type: Float, kernel_size: Any, strides: Any, paddings: Any, padding_algorithm: str, ceil_mode: builtins.bool, data_format: str) -> Tensor:
        """The sum of each window's pixels to the power `norm_type`, to the inverse power. Infinity gives the maximum."""
    def lstm(input: TensorLike, offsets: TensorLike, weight: TensorLike, peepholes: TensorLike | None = None, h0: TensorLike | None = None, c0: TensorLike | None = None, is_reverse: builtins.bool = False, gate_activation: str = 'sigmoid', cell_activation: str = 'tanh', candidate_activation: str = 'tanh') -> tuple[Tensor, ...]:
        """An LSTM's hidden state and cell at each row. The gates are candidate, input, forget and output.

        The three rows of `peepholes` weigh the cell for the last three gates."""
    def lstm_gates(from_input: TensorLike, from_hidden: TensorLike, cell: TensorLike) -> tuple[Tensor, Tensor]:
        """An LSTM's next hidden and cell states. The gates are in the order input, forget, candidate, output."""
    def lu(x: TensorLike, pivot: builtins.bool = True) -> tuple[Tensor, Tensor, Tensor]:
        """L and U in one matrix, the row swaps counted from 1, and for each matrix its first zero pivot or 0."""
    def lu_unpack(x: TensorLike, y: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
        """P, L and U, whose product is the matrix for which `lu` gave the factors x and the pivots y."""
    def margin_ranking_loss(input: TensorLike, other: TensorLike, label: TensorLike, margin: Float = 0.0, reduction: str = 'mean') -> Tensor:
        """What the input lacks of leading the other by a margin where the label is 1, or of trailing where it is -1."""
    def mask_targets(rois: TensorLike, labels: TensorLike, roi_offsets: TensorLike, gt_classes: TensorLike, is_crowd: TensorLike, points: TensorLike, levels: Sequence[TensorLike] | Tensor, im_info: TensorLike, num_classes: Int, resolution: Int) -> tuple[Tensor, ...]:
        """The regions with a label, their places in their images, their masks by class with -1 for the others, and offsets.

        The `levels` are the offsets of each image's objects, each object's polygons and each polygon's points.
        An image without such a region gets its first one, with nothing to learn."""
    def masked_fill(x: TensorLike, mask: TensorLike, value: TensorLike) -> Tensor:
        """x with `value` wherever the mask holds. The three broadcast together."""
    def match_matrix_tensor(x: TensorLike, x_offsets: TensorLike, y: TensorLike, y_offsets: TensorLike, w: TensorLike) -> tuple[Tensor, Tensor]:
        """x @ w[:, channel] @ y.T for each pair of sequences, and the offsets of these maps."""
    def matched_rbox_iou(x: TensorLike, y: TensorLike) -> Tensor:
        """The intersection over union of the rotated boxes in each row."""
    def matmul(x: TensorLike, y: TensorLike, transpose_x: builtins.bool = False, transpose_y: builtins.bool = False) -> Tensor:
        """The matrix product, as in NumPy. Axes before the last two broadcast."""
    def matrix_exp(x: TensorLike) -> Tensor:
        """The matrix exponential: the sum of x to the power of n over n factorial."""
    def matrix_nms(bboxes: TensorLike, scores: TensorLike, score_threshold: Float, nms_top_k: Int, keep_top_k: Int, post_threshold: Float = 0.0, use_gaussian: builtins.bool = False, gaussian_sigma: Float = 2.0, background_label: Int = 0, normalized: builtins.bool = True) -> tuple[Tensor, ...]:
        """Like `multiclass_nms3`, but overlapping a better box lowers a score, which must stay over `post_threshold`."""
    def max(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """The largest element, or NaN if there is one."""
    def max_pool(x: TensorLike, kernel_size: Any, strides: Any, paddings: Any, padding_algorithm: str, ceil_mode: builtins.bool, data_format: str) -> Tensor:
        """The largest pixel in each window."""
    def max_pool_with_index(x: TensorLike, kernel_size: Any, strides: Any, paddings: Any, padding_algorithm: str, ceil_mode: builtins.bool) -> tuple[Tensor, Tensor]:
        """The largest pixel in each window, and its index."""
    def max_unpool(x: TensorLike, indices: TensorLike, output_size: Any) -> Tensor:
        """Images of zeros with x's pixels at the indices. Of several pixels for one index, the last is kept."""
    def maximum(x: TensorLike, y: TensorLike) -> Tensor:
        """The larger of x and y, or NaN if either is."""
    def maxout(x: TensorLike, groups: Int, axis: Int = 1) -> Tensor:
        """The largest of each run of `groups` channels."""
    def mean(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """The arithmetic mean. That of integers is rounded towards zero."""
    def median(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, mode: str = 'avg') -> tuple[Tensor, Tensor]:
        """The mean of the two middle elements, or in the mode "min" the lower one; and the position of that."""
    def min(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """The smallest element, or NaN if there is one."""
    def mine_hard_examples(loss: TensorLike, matches: TensorLike, overlaps: TensorLike, ratio: Float, threshold: Float, sample_size: Int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Each image's unmatched priors with the highest loss, their offsets, and the matches.

        It takes `ratio` for each match, among those that overlap less than the threshold. With a `sample_size` it takes
        that many among all priors instead, and drops the matches that are not among them."""
    def minimum(x: TensorLike, y: TensorLike) -> Tensor:
        """The smaller of x and y, or NaN if either is."""
    def mish(x: TensorLike, threshold: Float = 20.0) -> Tensor:
        """x * tanh(softplus(x))."""
    def mode(x: TensorLike, axis: Int = -1, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]:
        """The smallest of the most frequent elements, and its last position."""
    def moments(x: TensorLike, begin_axis: Int) -> tuple[Tensor, Tensor]:
        """The mean and the biased variance over the axes from `begin_axis` on."""
    def momentum_update(param: TensorLike, grad: TensorLike, rate: TensorLike, velocity: TensorLike, momentum: Float, use_nesterov: builtins.bool = False, rescale_grad: Float = 1.0, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """A step against a decaying sum of gradients."""
    def mse_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean') -> Tensor:
        """The squared error."""
    def multi_label_margin_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean') -> Tensor:
        """What each of a sample's classes lacks of leading each other class by 1. A row of labels ends at its first -1."""
    def multi_label_soft_margin_loss(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, reduction: str = 'mean') -> Tensor:
        """The binary cross entropy of logits, averaged over each sample's classes."""
    def multi_margin_loss(input: TensorLike, label: TensorLike, p: Int = 1, margin: Float = 1.0, weight: TensorLike | None = None, reduction: str = 'mean') -> Tensor:
        """What each sample's class lacks of leading each other class by a margin, to the power p, over the classes."""
    def multiclass_nms3(bboxes: TensorLike, scores: TensorLike, rois_num: TensorLike | None, score_threshold: Float, nms_top_k: Int, keep_top_k: Int, nms_threshold: Float = 0.3, normalized: builtins.bool = True, nms_eta: Float = 1.0, background_label: Int = 0) -> tuple[Tensor, ...]:
        """The detections, each one's index among all boxes, and the count for each image.

        It takes [images, boxes, 4] and [images, classes, boxes]; or [regions, classes, 4], [regions, classes] and counts."""
    def multigammaln(x: TensorLike, p: Int) -> Tensor:
        """The logarithm of the gamma function of p dimensions."""
    def multinomial(key: TensorLike, x: TensorLike, num_samples: Any = 1, replacement: builtins.bool = False) -> Tensor:
        """Positions along the last axis, drawn in proportion to the weights there."""
    def multiply(x: TensorLike, y: TensorLike) -> Tensor:
        """x * y."""
    def nadam_update(param: TensorLike, grad: TensorLike, rate: TensorLike, decay_pow: TensorLike, beta2_pow: TensorLike, mu_product: TensorLike, moment1: TensorLike, moment2: TensorLike, beta1: Float, beta2: Float, epsilon: Float, momentum_decay: Float, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """Adam with Nesterov's momentum, which warms up as 0.96 ** (step * momentum_decay) fades."""
    def nan_to_num(x: TensorLike, nan: TensorLike, posinf: TensorLike | None = None, neginf: TensorLike | None = None) -> Tensor:
        """x with numbers in place of NaN and the infinities. By default, the latter become the dtype's extremes."""
    def nanmean(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """The mean of the elements that are not NaN."""
    def nanmedian(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, mode: str = 'avg') -> tuple[Tensor, Tensor]:
        """`median` among the elements that are not NaN. Where there are none, the position is -1."""
    def nansum(x: TensorLike, axis: Any = ..., dtype: Any = None, keepdim: builtins.bool = False) -> Tensor:
        """The sum of the elements that are not NaN."""
    def nearest_interp(x: TensorLike, size: Any = ..., scale: Any = ..., align_corners: builtins.bool = False, data_format: str = 'NCHW', step_by_scale: builtins.bool = True) -> Tensor:
        """Resize images by taking the nearest pixel."""
    def neg(x: TensorLike) -> Tensor:
        """-x."""
    def next_loss_scale(overflowed: TensorLike, scale: TensorLike, good_steps: TensorLike, bad_steps: TensorLike, incr_every_n_steps: Int, decr_every_n_nan_or_inf: Int, incr_ratio: Float, decr_ratio: Float) -> tuple[Tensor, Tensor, Tensor]:
        """The loss scale after a step, and the lengths of the runs of good and bad steps. It never grows to infinity."""
    def nextafter(x: TensorLike, y: TensorLike) -> Tensor:
        """The number that follows x in the direction of y."""
    def nll_loss(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, ignore_index: Int | None = -100, reduction: str = 'mean', axis: Int = 1, log_input: builtins.bool = True) -> Tensor:
        """Minus the log-probability of each sample's class. Without `log_input`, the input holds plain probabilities."""
    def nms(x: TensorLike, threshold: Float = 1.0) -> Tensor:
        """For boxes that come best first, the positions of those that no earlier survivor overlaps by over `threshold`."""
    def nms_rotated(boxes: TensorLike, scores: TensorLike, threshold: Float) -> Tensor:
        """The rows of the rotated boxes that no better survivor overlaps by more than the threshold, best first."""
    def nonzero(x: TensorLike) -> Tensor:
        """The coordinates of the elements that are not 0, one to a row."""
    def normalize(x: TensorLike, p: Float = 2, axis: Int = 1, epsilon: Float = 1e-12) -> Tensor:
        """x divided by its p-norm along an axis, or by epsilon if that is more."""
    def not_equal(x: TensorLike, y: TensorLike) -> Tensor:
        """x != y."""
    def npair_loss(anchor: TensorLike, positive: TensorLike, labels: TensorLike, l2_reg: Float = 0.002) -> Tensor:
        """The cross entropy of the anchors' products with all positives against equal labels, plus a penalty on size."""
    def offsets_to_lengths(offsets: TensorLike) -> Tensor:
        """The length of each sequence."""
    def one_hot(x: TensorLike, num_classes: Any = -1) -> Tensor:
        """A new last axis of float32, with 1 at each id and 0 elsewhere. With -1 classes, the largest id is the last."""
    def pack_lod(levels: Sequence[TensorLike] | Tensor) -> Tensor:
        """A matrix with each level of offsets in a row, which -1 fills up."""
    def packed_mask(query_starts: TensorLike, query_lengths: TensorLike, key_starts: TensorLike, key_lengths: TensorLike, queries: Any, keys: Any, before: Int | None, after: Int | None) -> Tensor:
        """A `band_mask` for each pair of sequences in two rows of them, and false between different pairs."""
    def pad(x: TensorLike, paddings: Any, pad_value: TensorLike | None = None, mode: str = 'constant') -> Tensor:
        """x with more elements before and after each axis in turn; a negative number crops.

        They are `pad_value` or zero in "constant" mode, and x's own in "reflect", "replicate" and "circular" mode."""
    def pairwise_distance(x: TensorLike, y: TensorLike, p: Float = 2.0, epsilon: Float = 1e-06, keepdim: builtins.bool = False) -> Tensor:
        """The p-norm of x - y + epsilon along the last axis."""
    def pinv(x: TensorLike, rcond: TensorLike, hermitian: builtins.bool = False) -> Tensor:
        """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    def pixel_shuffle(x: TensorLike, upscale_factor: Int, data_format: str = 'NCHW') -> Tensor:
        """Spread each run of factor² channels over a square of pixels."""
    def pixel_unshuffle(x: TensorLike, downscale_factor: Int, data_format: str = 'NCHW') -> Tensor:
        """Gather each square of pixels into a run of factor² channels."""
    def poisson(key: TensorLike, x: TensorLike) -> Tensor:
        """Counts with the mean x."""
    def poisson_nll_loss(input: TensorLike, label: TensorLike, log_input: builtins.bool = True, full: builtins.bool = False, epsilon: Float = 1e-08, reduction: str = 'mean') -> Tensor:
        """The negative log-likelihood of counts at a rate. `full` adds Stirling's estimate of log(label!)."""
    def polar(abs: TensorLike, angle: TensorLike) -> Tensor:
        """The complex number with this magnitude and angle."""
    def polygamma(x: TensorLike, n: Int) -> Tensor:
        """The n-th derivative of `digamma`."""
    def polygon_box_transform(input: TensorLike) -> Tensor:
        """EAST's corners from their distances to each pixel, which is 4 of the image's. Channels alternate x and y."""
    def polygon_nms(corners: TensorLike, scores: TensorLike, score_threshold: Float, nms_top_k: Int, keep_top_k: Int, nms_threshold: Float = 0.3, nms_eta: Float = 1.0, background_label: Int = 0) -> tuple[Tensor, ...]:
        """`multiclass_nms3` for polygons of 4, 8, 12 or 16 corners, whose edges do not cross."""
    def pool2d(x: TensorLike, kernel_size: Any, strides: Any = ..., paddings: Any = ..., ceil_mode: builtins.bool = False, exclusive: builtins.bool = True, data_format: str = 'NCHW', pooling_type: str = 'max', global_pooling: builtins.bool = False, adaptive: builtins.bool = False, padding_algorithm: str = 'EXPLICIT') -> Tensor:
        """The "max" or "avg" of each window, in images of 1 to 3 axes. An `exclusive` average does not count the padding.

        With `adaptive`, `kernel_size` is the size of the result, and the windows are spread to cover the image."""
    def pow(x: TensorLike, y: Float) -> Tensor:
        """x ** y for a fixed number y."""
    def power_iteration(weight: TensorLike, u: TensorLike, v: TensorLike, dim: Int, steps: Int, eps: Float, adds_eps: builtins.bool = False) -> tuple[Tensor, Tensor]:
        """u and v, some steps nearer to the first singular vectors of the weight with axis `dim` for rows.

        A vector is divided by its length, which is at least `eps`, or with `adds_eps` is that much more."""
    def prelu(x: TensorLike, alpha: TensorLike, data_format: str = 'NCHW', mode: str = 'all') -> Tensor:
        """A leaky relu with one learned slope for "all", for each "channel", or for each "element" of a sample."""
    def print_tensor(turn: TensorLike, condition: TensorLike, x: TensorLike, lod: Sequence[TensorLike] | Tensor, name: str = '', message: str = '', details: Any = ..., summarize: Int = -1) -> Tensor:
        """The next turn. If the condition holds, it prints `summarize` elements of x, or with -1 all of them.

        `details` are among "lod", "shape", "layout" and "dtype"."""
    def prior_box(input: TensorLike, image: TensorLike, min_sizes: Any, max_sizes: Any = ..., aspect_ratios: Any = ..., variances: Any = ..., flip: builtins.bool = True, clip: builtins.bool = True, step_w: Float = 0.0, step_h: Float = 0.0, offset: Float = 0.5, min_max_aspect_ratios_order: builtins.bool = False) -> tuple[Tensor, Tensor]:
        """SSD's anchors for each pixel of a feature map, as fractions of the image, and their variances."""
    def prod(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """The product."""
    def progression(start: TensorLike, step: TensorLike, size: Any, dtype: Any) -> Tensor:
        """start, start + step and so on: `size` numbers."""
    def project(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
        """x @ weight.T + bias."""
    def psroi_pool(x: TensorLike, boxes: TensorLike, boxes_num: TensorLike, pooled_height: Int = 1, pooled_width: Int = 1, output_channels: Int = 1, spatial_scale: Float = 1.0) -> Tensor:
        """The mean of each bin of each region, where each bin has channels of its own."""
    def put_along_axis(arr: TensorLike, indices: TensorLike, values: TensorLike, axis: Int, reduce: str = 'assign', include_self: builtins.bool = True, broadcast: builtins.bool = True) -> Tensor:
        """`arr` with values written where `take_along_axis` reads, by assign, add, mul, mean, amax or amin."""
    def put_rows(x: TensorLike, index: TensorLike, rows: TensorLike, combine: str = 'assign') -> Tensor:
        """x with `rows` assigned to those at `index`, or combined with them by multiply, maximum or minimum."""
    def pyramid_hash(x: TensorLike, offsets: TensorLike, table: TensorLike, num_emb: Int, space_len: Int, rand_len: Int, pyramid_layer: Int = 2, white_list: TensorLike | None = None, black_list: TensorLike | None = None) -> tuple[Tensor, Tensor]:
        """A row for each run of 2 to `pyramid_layer` tokens, shortest first, and the offsets of each sequence's rows.

        A row is pieces of `rand_len` from the table, at the run's hashes. A sequence with no run gets a row of zeros.
        The lists are Paddle's Bloom filters: a run counts only if the white one has it and the black one does not."""
    def qr(x: TensorLike, mode: str = 'reduced') -> tuple[Tensor, Tensor]:
        """Q with orthonormal columns and an upper triangular R, with x = Q @ R. In the mode "complete", Q is square."""
    def quantile(x: TensorLike, q: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, interpolation: str = 'linear', ignore_nan: builtins.bool = False) -> Tensor:
        """The numbers below which the shares q of the elements lie. More than one share adds a first axis."""
    def radam_update(param: TensorLike, grad: TensorLike, rate: TensorLike, beta1_pow: TensorLike, beta2_pow: TensorLike, rho: TensorLike, moment1: TensorLike, moment2: TensorLike, beta1: Float, beta2: Float, epsilon: Float, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """Adam that trusts the second moment only as far as it has samples. `rho` is t * beta2**t / (1 - beta2**t)."""
    def randint(key: TensorLike, low: TensorLike, high: TensorLike, shape: Any, dtype: Any = ...) -> Tensor:
        """Whole numbers from [low, high)."""
    def randperm(key: TensorLike, n: Any, dtype: Any = ...) -> Tensor:
        """The numbers from 0 to n - 1, shuffled."""
    def rbox_iou(x: TensorLike, y: TensorLike) -> Tensor:
        """The intersection over union of each rotated box of x with each of y.

        A box is x and y of its centre, its width, its height, and its angle in radians."""
    def read_sizes(x: TensorLike) -> list[Tensor]:
        """For each integer in x, a tensor of no rows and that many columns. Later ops can use that as a size."""
    def real(x: TensorLike) -> Tensor:
        """The real part."""
    def reciprocal(x: TensorLike) -> Tensor:
        """1 / x."""
    def recurrence(projected: Sequence[TensorLike] | Tensor, states: Sequence[TensorLike] | Tensor, weight_hh: Sequence[TensorLike] | Tensor, bias_hh: Sequence[TensorLike] | Tensor, weight_ho: Sequence[TensorLike] | Tensor, lengths: TensorLike | None, mode: str, is_reverse: Any) -> list[Tensor]:
        """A layer of cells over whole sequences: the outputs, with the directions side by side, and the last states.

        Each direction has its weights and its projected inputs, which are [steps, samples, gates * hidden]. A state is
        [directions, samples, size]. Beyond a sample's length, the outputs are zeros and the states stay."""
    def reduce_as(x: TensorLike, target: TensorLike) -> Tensor:
        """x, summed over the axes along which `target` would broadcast to it."""
    def reduce_loss(loss: TensorLike, reduction: str = 'mean') -> Tensor:
        """The "mean" or the "sum" of the losses, or with "none" the losses themselves."""
    def reduce_scatter(turn: TensorLike, x: TensorLike, ranks: Any, combine: str = 'sum', ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and the rows that the ranks have for this one, combined. x has a row for each."""
    def reduce_to(turn: TensorLike, x: TensorLike, ranks: Any, destination: Int, combine: str = 'sum', ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and on the rank `destination` x combined over the ranks. The others keep their x."""
    def region_targets(key: TensorLike | None, rois: TensorLike, max_overlap: TensorLike | None, roi_offsets: TensorLike, gt_boxes: TensorLike, gt_classes: TensorLike, is_crowd: TensorLike, offsets: TensorLike, im_info: TensorLike, batch_size_per_im: Int, fg_fraction: Float, fg_thresh: Float, bg_thresh_lo: Float, bg_thresh_hi: Float, bbox_reg_weights: Any, class_nums: Int, is_cls_agnostic: builtins.bool = False) -> tuple[Tensor, ...]:
        """A sample of the regions and true boxes: they, their labels, deltas and weights by class, overlaps, and offsets.

        With an earlier stage's `max_overlap` it keeps all, except those without area and that stage's true boxes."""
    def relu(x: TensorLike) -> Tensor:
        """max(x, 0)."""
    def relu6(x: TensorLike) -> Tensor:
        """x, limited to [0, 6]."""
    def remainder(x: TensorLike, y: TensorLike) -> Tensor:
        """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
    def renorm(x: TensorLike, p: Float, axis: Int, max_norm: TensorLike) -> Tensor:
        """x, with each slice along an axis scaled down to a p-norm of at most `max_norm`."""
    def repeat_interleave(x: TensorLike, repeats: Any, axis: Int = 0) -> Tensor:
        """Each slice along an axis, so many times in a row."""
    def repeat_interleave_with_tensor_index(x: TensorLike, repeats: TensorLike, axis: Int = 0) -> Tensor:
        """Each slice along an axis, as often as its number in `repeats` says."""
    def reshape(x: TensorLike, shape: Any) -> Tensor:
        """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left."""
    def retinanet_detection_output(bboxes: Sequence[TensorLike] | Tensor, scores: Sequence[TensorLike] | Tensor, anchors: Sequence[TensorLike] | Tensor, im_info: TensorLike, score_threshold: Float, nms_top_k: Int, keep_top_k: Int, nms_threshold: Float = 0.3, nms_eta: Float = 1.0) -> tuple[Tensor, Tensor]:
        """Each image's detections by falling score, with labels from 1, and their counts. Boxes are as before scaling.

        Each level has [images, anchors, 4] deltas and [images, anchors, classes] scores. The last has no threshold."""
    def rms_norm(x: TensorLike, scale: TensorLike | None = None, epsilon: Float = 1e-05, begin_norm_axis: Int = 1) -> tuple[Tensor, Tensor]:
        """Divide by the root mean square over the axes from `begin_norm_axis` on, and scale. It also gives 1 / root."""
    def rmsprop_update(param: TensorLike, grad: TensorLike, rate: TensorLike, velocity: TensorLike, mean_square: TensorLike, mean_grad: TensorLike, rho: Float, epsilon: Float, momentum: Float, centered: builtins.bool, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """A step divided by recent gradients' root mean square, or if `centered`, their deviation."""
    def roi_align(x: TensorLike, boxes: TensorLike, boxes_num: TensorLike, pooled_height: Int = 1, pooled_width: Int = 1, spatial_scale: Float = 1.0, sampling_ratio: Int = -1, aligned: builtins.bool = False) -> Tensor:
        """The mean of bilinear samples in each bin of each region. Without a `sampling_ratio`, about one for a pixel."""
    def roi_pool(x: TensorLike, boxes: TensorLike, boxes_num: TensorLike, pooled_height: Int = 1, pooled_width: Int = 1, spatial_scale: Float = 1.0) -> tuple[Tensor, Tensor]:
        """The largest pixel in each bin of each region, and its place in the image. An empty bin has 0 and -1."""
    def roll(x: TensorLike, shifts: Any, axis: Any = ...) -> Tensor:
        """x shifted along some axes, or as one row if there are none. What leaves at one end comes in at the other."""
    def round(x: TensorLike, decimals: Int = 0) -> Tensor:
        """The nearest number with so many decimals. A half goes to the even one, and integers stay as they are."""
    def round_away(x: TensorLike) -> Tensor:
        """The nearest whole number. A half goes away from zero, as it did before Paddle 3."""
    def row_conv(x: TensorLike, offsets: TensorLike, filter: TensorLike) -> Tensor:
        """Each row and those after it in its sequence, weighed column by column with the rows of the filter."""
    def row_range_mask(bounds: TensorLike, queries: Any, causal: builtins.bool) -> Tensor:
        """False in one or two ranges of rows of each column. `bounds` is [batch, heads, keys, 1, 2 or 4].

        It holds each range's start and end, or else the start of a last range and, unless `causal`, the end of a first."""
    def rprop_update(param: TensorLike, grad: TensorLike, previous: TensorLike, rates: TensorLike, least: Float, most: Float, shrink: Float, grow: Float, l1: Float = 0.0, l2: Float = 0.0) -> tuple[Tensor, ...]:
        """Each element's own step grows while its gradient keeps its sign. When that flips, it shrinks and waits."""
    def rrelu(x: TensorLike, key: TensorLike, lower: Float = 0.125, upper: Float = 0.3333333333333333) -> Tensor:
        """A leaky relu whose slope is drawn from [lower, upper) for each element."""
    def rsqrt(x: TensorLike) -> Tensor:
        """1 / sqrt(x)."""
    def scale(x: TensorLike, scale: Float = 1.0, bias: Float = 0.0, bias_after_scale: builtins.bool = True) -> Tensor:
        """x * scale + bias, or (x + bias) * scale. Both numbers are first converted to x's dtype."""
    def scale_with_tensor(x: TensorLike, scale: TensorLike, bias: TensorLike, bias_after_scale: builtins.bool = True) -> Tensor:
        """`scale`, for a factor and a bias that change from call to call."""
    def scatter(x: TensorLike, index: TensorLike, updates: TensorLike, overwrite: builtins.bool = True) -> Tensor:
        """x with the rows at `index` replaced by the last of their updates, or without `overwrite` by their sum."""
    def searchsorted(sorted_sequence: TensorLike, values: TensorLike, out_int32: builtins.bool = False, right: builtins.bool = False) -> Tensor:
        """For each value, how many elements of its row of the sequence are smaller, or with `right` no larger."""
    def selu(x: TensorLike, scale: Float = 1.0507009873554805, alpha: Float = 1.6732632423543772) -> Tensor:
        """scale * elu(x, alpha). The defaults keep a mean of 0 and a variance of 1."""
    def sequence_argmax(x: TensorLike, offsets: TensorLike) -> Tensor:
        """For each sequence and column, the first row of x that has the largest element; -1 in an empty sequence."""
    def sequence_concat(x: Sequence[TensorLike] | Tensor, offsets: Sequence[TensorLike] | Tensor) -> tuple[Tensor, Tensor]:
        """The first sequences of all inputs joined, then the second ones, and so on."""
    def sequence_conv(x: TensorLike, offsets: TensorLike, padding_data: TensorLike | None, filter: TensorLike, context_length: Int, context_start: Int = 0) -> Tensor:
        """Each row's window of its sequence, as one long row, times the filter."""
    def sequence_erase(x: TensorLike, offsets: TensorLike, tokens: Any) -> tuple[Tensor, Tensor]:
        """The sequences without these tokens."""
    def sequence_expand(x: TensorLike, offsets: TensorLike, repeats: TensorLike) -> tuple[Tensor, Tensor]:
        """Each sequence, as often as `repeats` says, and the lengths of those copies."""
    def sequence_expand_as(x: TensorLike, offsets: TensorLike, rows: Any) -> Tensor:
        """Each row of x as often as its sequence is long, which makes `rows` in all."""
    def sequence_gather(x: TensorLike, offsets: TensorLike, numbers: TensorLike) -> tuple[Tensor, Tensor]:
        """The sequences with these numbers, and their lengths."""
    def sequence_mask(x: TensorLike, max_len: Any = -1, out_dtype: Any = ...) -> Tensor:
        """A new last axis that starts with as many ones as each length says. With -1, it is as long as the longest."""
    def sequence_pad(x: TensorLike, offsets: TensorLike, pad_value: TensorLike, padded_length: Any = -1) -> Tensor:
        """[sequences, length, ...], filled up with one number or one row. With -1, the length is the longest's."""
    def sequence_pool(x: TensorLike, offsets: TensorLike, pooltype: str = 'AVERAGE', pad_value: Float = 0.0) -> Tensor:
        """One row for each sequence, or `pad_value` for an empty one. SQRT divides the sum by the root of the length."""
    def sequence_reshape(x: TensorLike, offsets: TensorLike, new_dim: Int) -> tuple[Tensor, Tensor]:
        """The elements of each sequence in rows of `new_dim`."""
    def sequence_reverse(x: TensorLike, offsets: TensorLike) -> Tensor:
        """Each sequence backwards."""
    def sequence_scatter(x: TensorLike, ids: TensorLike, offsets: TensorLike, updates: TensorLike) -> Tensor:
        """x, with each sequence of updates added to one row, at the positions `ids`."""
    def sequence_slice(x: TensorLike, offsets: TensorLike, offset: TensorLike, length: TensorLike) -> tuple[Tensor, Tensor]:
        """Of each sequence, `length` rows from its `offset` on."""
    def sequence_softmax(x: TensorLike, offsets: TensorLike) -> Tensor:
        """The softmax down the rows of each sequence."""
    def sequence_topk_avg_pooling(x: TensorLike, row_offsets: TensorLike, column_offsets: TensorLike, rows: Any, topks: Any, channel_num: Int) -> Tensor:
        """[rows, channels * len(topks)]: the sum of the k largest in each row of each map, over k."""
    def sequence_unpad(x: TensorLike, length: TensorLike) -> tuple[Tensor, Tensor]:
        """The first `length` rows of each sequence of [sequences, rows, ...], packed."""
    def sequence_windows(x: TensorLike, offsets: TensorLike, padding: TensorLike | None, start: Int, length: Int, pad_value: Float = 0) -> Tensor:
        """[rows, length, ...]: for each row, those of its sequence from `start` rows on.

        Past the ends lies `pad_value`, or else the `padding`: its first rows go before a sequence, and the others after."""
    def sequences_to_steps(x: TensorLike, table: TensorLike) -> tuple[Tensor, Tensor]:
        """The data and the table of a tensor array with, for each time, a row of every sequence that is still running."""
    def set_slice(x: TensorLike, value: TensorLike, starts: Any, steps: Any) -> Tensor:
        """x with `value` written from `starts` on, its elements `steps` apart."""
    def set_value_with_tensor(x: TensorLike, values: TensorLike, axes: Any, starts: Any, ends: Any, steps: Any, decrease_axes: Any = ..., none_axes: Any = ...) -> Tensor:
        """x after x[start:end:step] = values.

        The values broadcast to that slice without its `decrease_axes`, and with a new axis before each of `none_axes`."""
    def sgd_update(param: TensorLike, grad: TensorLike, rate: TensorLike, l1: Float = 0.0, l2: Float = 0.0) -> Tensor:
        """A step against the gradient."""
    def shape(input: TensorLike) -> Tensor:
        """The sizes of `input`, as int32."""
    def shape64(input: TensorLike) -> Tensor:
        """The sizes of `input`, as int64."""
    def shared_by(turn: TensorLike, x: TensorLike, ranks: Any, label: Int = 0, ring: Int = -1) -> Tensor:
        """x, which all ranks hold and use for their part of one result. So its gradient is the sum of theirs."""
    def sigmoid(x: TensorLike) -> Tensor:
        """1 / (1 + exp(-x))."""
    def sigmoid_focal_loss(logit: TensorLike, label: TensorLike, normalizer: TensorLike | None = None, alpha: Float | None = 0.25, gamma: Float | None = 2.0, reduction: str = 'sum') -> Tensor:
        """Binary cross entropy that counts less where the prediction is already good. `alpha` is the weight of yes."""
    def sign(x: TensorLike) -> Tensor:
        """-1, 0 or 1, and NaN for NaN. A complex number is divided by its magnitude."""
    def signbit(x: TensorLike) -> Tensor:
        """Whether x is negative, as -0.0 is."""
    def silu(x: TensorLike) -> Tensor:
        """x * sigmoid(x)."""
    def sin(x: TensorLike) -> Tensor:
        """The sine."""
    def sinc(x: TensorLike) -> Tensor:
        """sin(pi * x) / (pi * x), and 1 at 0 and, as in Paddle, where x is not finite."""
    def sinh(x: TensorLike) -> Tensor:
        """The hyperbolic sine."""
    def slice(input: TensorLike, axes: Any, starts: Any, ends: Any, infer_flags: Any = ..., decrease_axis: Any = ...) -> Tensor:
        """input[start:end] on each of the axes. Those in `decrease_axis` are then dropped. `infer_flags` is only a hint."""
    def slice_lengths(x: TensorLike, dim: Int | None) -> Tensor:
        """The Euclidean length of each slice along `dim`, or without one of all of x."""
    def slogdet(x: TensorLike) -> tuple[Tensor, Tensor]:
        """The sign of each determinant, and the logarithm of its magnitude."""
    def smooth_l1_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean', delta: Float = 1.0, is_huber: builtins.bool = True) -> Tensor:
        """Half the squared error up to delta, and a straight line beyond. Unless it `is_huber`, it is divided by delta."""
    def soft_cross_entropy(input: TensorLike, label: TensorLike, weight: TensorLike | None = None, ignore_index: Int = -100, reduction: str = 'mean', axis: Int = -1, use_softmax: builtins.bool = True, label_smoothing: Float = 0.0) -> Tensor:
        """The cross entropy with a distribution over the classes, or with a class number that is smoothed into one.

        The class axis stays. A sample's weight is the mean of the classes' weights under its distribution."""
    def soft_margin_loss(input: TensorLike, label: TensorLike, reduction: str = 'mean') -> Tensor:
        """log(1 + exp(-label * input)), for labels of 1 and -1."""
    def softmax(x: TensorLike, axis: Int = -1) -> Tensor:
        """exp(x), scaled to sum to 1 along an axis."""
    def softplus(x: TensorLike, beta: Float = 1.0, threshold: Float = 20.0) -> Tensor:
        """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold."""
    def softshrink(x: TensorLike, threshold: Float = 0.5) -> Tensor:
        """x, moved towards 0 by at most the threshold."""
    def softsign(x: TensorLike) -> Tensor:
        """x / (1 + |x|)."""
    def solve(x: TensorLike, y: TensorLike) -> Tensor:
        """The matrix that gives y when x multiplies it."""
    def sort(x: TensorLike, axis: Int = -1, descending: builtins.bool = False) -> Tensor:
        """The elements in order along an axis."""
    def sorted_positions(x: TensorLike, axis: Int = -1, descending: builtins.bool = False) -> Tensor:
        """The positions that `argsort` gives, without the work of taking the elements."""
    def split(x: TensorLike, sections: Any, axis: Int = 0) -> list[Tensor]:
        """Cut x along an axis into pieces of the given sizes. One of them may be -1, for what is left."""
    def split_sequences(x: TensorLike, levels: Sequence[TensorLike] | Tensor, counts: TensorLike) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """A tensor array whose elements have `counts` of x's coarsest sequences each, and one of their packed LoDs.

        Each is its data and its table. The data of the second is not flattened."""
    def split_with_num(x: TensorLike, num: Int, axis: Int = 0) -> list[Tensor]:
        """Cut x along an axis into `num` equal pieces."""
    def sqrt(x: TensorLike) -> Tensor:
        """The square root of x."""
    def square(x: TensorLike) -> Tensor:
        """x * x."""
    def square_error_cost(input: TensorLike, label: TensorLike) -> Tensor:
        """(input - label) squared."""
    def squeeze(x: TensorLike, axis: Any = ...) -> Tensor:
        """Drop those of the axes that have size 1. An empty list means all axes."""
    def stack(x: Sequence[TensorLike] | Tensor, axis: Int = 0) -> Tensor:
        """Join tensors of one shape along a new axis."""
    def standard_gamma(key: TensorLike, x: TensorLike) -> Tensor:
        """Draws from the gamma distribution with the shape x and a scale of 1."""
    def stanh(x: TensorLike, scale_a: Float = 0.67, scale_b: Float = 1.7159) -> Tensor:
        """scale_b * tanh(scale_a * x)."""
    def std(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, correction: Float = 1.0) -> Tensor:
        """The square root of `var`."""
    def steps_to_sequences(x: TensorLike, table: TensorLike) -> tuple[Tensor, Tensor]:
        """The rows of all time steps as the sequences that they came from, and the offsets of those."""
    def stop_gradient(x: TensorLike) -> Tensor:
        """x, with no gradient passing back through it."""
    def strided_slice(x: TensorLike, axes: Any, starts: Any, ends: Any, strides: Any) -> Tensor:
        """x[start:end:stride] on each of the axes."""
    def subscript(x: TensorLike, starts: Any, sizes: Any, steps: Any, shape: Any) -> Tensor:
        """On each axis, `size` elements from `start`, a `step` apart; and those in a new shape."""
    def subtract(x: TensorLike, y: TensorLike) -> Tensor:
        """x - y."""
    def sum(x: TensorLike, axis: Any = ..., dtype: Any = None, keepdim: builtins.bool = False) -> Tensor:
        """The sum, in `dtype`. Without one, bool and int32 are summed as int64."""
    def sum_of_parts(turn: TensorLike, x: TensorLike, ranks: Any, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and the sum of the ranks' x. All go on to the same loss, so the gradient needs no exchange."""
    def svd(x: TensorLike, full_matrices: builtins.bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """U, the falling singular values S, and VH, with x = U @ diag(S) @ VH. `full_matrices` makes U and VH square."""
    def svdvals(x: TensorLike) -> Tensor:
        """The singular values, from the largest down."""
    def swiglu(x: TensorLike, y: TensorLike | None = None) -> Tensor:
        """silu(x) * y. Without y, the two are the halves of x's last axis."""
    def swish(x: TensorLike, beta: Float = 1.0) -> Tensor:
        """x * sigmoid(beta * x)."""
    def take_along_axis(arr: TensorLike, indices: TensorLike, axis: Int, broadcast: builtins.bool = True) -> Tensor:
        """For each index, the element of `arr` at that index on one axis, and at the index's own place on the others."""
    def tan(x: TensorLike) -> Tensor:
        """The tangent."""
    def tanh(x: TensorLike) -> Tensor:
        """The hyperbolic tangent of x."""
    def tanh_shrink(x: TensorLike) -> Tensor:
        """x - tanh(x)."""
    def target_assign(x: TensorLike, offsets: TensorLike, matches: TensorLike, negatives: TensorLike | None, negative_offsets: TensorLike | None, mismatch: Int = 0) -> tuple[Tensor, Tensor]:
        """For each image and prior, the row of x that it matches, or else `mismatch`; and a weight of 1 for a match.

        x is [rows, priors or 1, numbers]. The priors among the `negatives` get `mismatch` too, but with a weight."""
    def temporal_shift(x: TensorLike, seg_num: Int, shift_ratio: Float = 0.25, data_format: str = 'NCHW') -> Tensor:
        """In each clip of `seg_num` frames, one share of the channels comes from the frame before, one from the next."""
    def tensor_unfold(input: TensorLike, axis: Int, size: Any, step: Any) -> Tensor:
        """The windows of `size` elements that begin a `step` apart on an axis. A new last axis runs through each."""
    def thresholded_relu(x: TensorLike, threshold: Float = 1.0, value: Float = 0.0) -> Tensor:
        """x where it is above the threshold, and else `value`."""
    def tile(x: TensorLike, repeat_times: Any) -> Tensor:
        """Copies of x side by side, so many along each of the last axes."""
    def topk(x: TensorLike, k: Any, axis: Int = -1, largest: builtins.bool = True, sorted: builtins.bool = True) -> tuple[Tensor, Tensor]:
        """The k largest or smallest elements, and their positions. They come in order, even without `sorted`."""
    def transfer(turn: TensorLike, x: TensorLike, source: Int, destination: Int, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and the x of `source`. Only that and `destination` take part. In a ring, -1 is this one."""
    def transpose(x: TensorLike, perm: Any) -> Tensor:
        """Axis i of the result is axis perm[i] of x."""
    def trapezoid(y: TensorLike, x: TensorLike | None = None, dx: TensorLike | None = None, axis: Int = -1, cumulative: builtins.bool = False) -> Tensor:
        """The integral of y by the trapezoidal rule, for samples at x or `dx` apart, in all or up to each sample."""
    def triangular_solve(x: TensorLike, y: TensorLike, upper: builtins.bool = True, transpose: builtins.bool = False, unitriangular: builtins.bool = False) -> Tensor:
        """`solve` with one triangle of x, transposed if asked. With `unitriangular`, its diagonal counts as ones."""
    def tril(x: TensorLike, diagonal: Any = 0) -> Tensor:
        """x with zeros above a diagonal. 0 is the main one, and those above it are positive."""
    def triplet_hinge(near: TensorLike, far: TensorLike, swapped: TensorLike | None, margin: Float, reduction: str = 'mean') -> Tensor:
        """What the distance `far`, or `swapped` where that is less, lacks of exceeding `near` by a margin."""
    def triu(x: TensorLike, diagonal: Any = 0) -> Tensor:
        """x with zeros below a diagonal. 0 is the main one, and those above it are positive."""
    def trunc(input: TensorLike) -> Tensor:
        """The input, rounded towards zero."""
    def trunc_divide(x: TensorLike, y: TensorLike) -> Tensor:
        """x / y, rounded towards zero."""
    def unfold(x: TensorLike, kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any) -> Tensor:
        """Each window of NCHW images as a column: [batch, channels * window, places].

        The paddings are for the top, left, bottom and right."""
    def uniform(key: TensorLike, min: TensorLike, max: TensorLike, shape: Any, dtype: Any = ...) -> Tensor:
        """Draws from [min, max). The two parts of a complex number are drawn apart."""
    def unpack_lod(x: TensorLike) -> list[Tensor]:
        """The inverse of `pack_lod`."""
    def unscale(grad: TensorLike, scale: TensorLike, overflowed: TensorLike) -> tuple[Tensor, Tensor]:
        """The gradient over the loss scale, and whether it or an earlier one holds an infinity or a NaN."""
    def unsqueeze(x: TensorLike, axis: Any) -> Tensor:
        """Insert axes of size 1, one after the other."""
    def var(x: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, correction: Float = 1.0) -> Tensor:
        """The sum of the squared distances from the mean, divided by their count less `correction`."""
    def var_conv_2d(x: TensorLike, row_offsets: TensorLike, column_offsets: TensorLike, filter: TensorLike, strides: Any = ...) -> tuple[Tensor, Tensor]:
        """Each map convolved with [out, in, height, width], centred and padded with zeros, and the new offsets."""
    def vector_norm(x: TensorLike, p: Float = 2.0, axis: Any = ..., keepdim: builtins.bool = False) -> Tensor:
        """The p-norm over some axes, or all. For a p of 0 it counts the elements that are not 0."""
    def view_dtype(x: TensorLike, dtype: Any) -> Tensor:
        """The bytes of x as another dtype. If that has another width, the last axis grows or shrinks."""
    def warpctc(logits: TensorLike, label: TensorLike, logits_length: TensorLike, labels_length: TensorLike, blank: Int = 0, norm_by_times: builtins.bool = False) -> Tensor:
        """Each sample's CTC loss, for logits of shape [steps, samples, classes]. `norm_by_times` only scales gradients."""
    def warprnnt(input: TensorLike, label: TensorLike, input_lengths: TensorLike, label_lengths: TensorLike, blank: Int = 0, fastemit_lambda: Float = 0.0) -> Tensor:
        """Each sample's transducer loss, for log-probabilities of shape [samples, steps, labels + 1, classes]."""
    def weight_norm(v: TensorLike, g: TensorLike, dim: Int | None) -> Tensor:
        """v, scaled so that its `slice_lengths` are g. A slice of zeros stays one."""
    def where(condition: TensorLike, x: TensorLike, y: TensorLike) -> Tensor:
        """x where the condition holds, and else y. The three broadcast together."""
    def with_lod(x: TensorLike, levels: Sequence[TensorLike] | Tensor) -> Tensor:
        """x, whose LoD is from here on these offsets, coarsest first. What is computed row by row from it inherits them."""
    def word_pieces(vocabulary: TensorLike, texts: Sequence[TensorLike] | Tensor, do_lower_case: builtins.bool = False, is_split_into_words: builtins.bool = False, max_seq_len: Int = 0, pad_to_max_seq_len: builtins.bool = False) -> tuple[Tensor, ...]:
        """BERT's token ids and segment ids. `texts` has UTF-8 bytes and their offsets, and then those of second halves.

        The vocabulary is bytes too: a uint64 count, and for each token its uint64 length, its text and an int32 id."""
    def yolo_box(x: TensorLike, img_size: TensorLike, anchors: Any, class_num: Int, conf_thresh: Float = 0.01, downsample_ratio: Int = 32, clip_bbox: builtins.bool = True, scale_x_y: Float = 1.0, iou_aware: builtins.bool = False, iou_aware_factor: Float = 0.5) -> tuple[Tensor, Tensor]:
        """The boxes and class scores that a YOLO head predicts, with zeros for those of too little confidence."""
    def yolo_loss(x: TensorLike, gt_box: TensorLike, gt_label: TensorLike, gt_score: TensorLike | None, anchors: Any, anchor_mask: Any, class_num: Int, ignore_thresh: Float = 0.7, downsample_ratio: Int = 32, use_label_smooth: builtins.bool = True, scale_x_y: Float = 1.0) -> tuple[Tensor, Tensor, Tensor]:
        """Each image's YOLOv3 loss; each prediction's weight as an object, or -1 if it is ignored; each box's anchor.

        A true box is (x, y, width, height) in shares of the image, and one without an area is padding. It trains the
        anchor that is most like it, if that is among this head's, which `anchor_mask` lists. Its anchor is -1 otherwise."""
