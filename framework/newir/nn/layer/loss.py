"""Losses as layers."""

from collections.abc import Callable

from newir._public import Operand
from newir.nn.functional import loss
from newir.nn.layer.function import FunctionLayer

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "CrossEntropyLoss",
    "GaussianNLLLoss",
    "HingeEmbeddingLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "MSELoss",
    "MarginRankingLoss",
    "MultiLabelMarginLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PoissonNLLLoss",
    "RNNTLoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]


class BCELoss(FunctionLayer, function=loss.binary_cross_entropy):
    """`binary_cross_entropy` as a layer."""

    def __init__(self, weight: Operand | None = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(weight=weight, reduction=reduction, name=name)


class BCEWithLogitsLoss(FunctionLayer, function=loss.binary_cross_entropy_with_logits):
    """`binary_cross_entropy_with_logits` as a layer."""

    def __init__(
        self,
        weight: Operand | None = None,
        reduction: str = "mean",
        pos_weight: Operand | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(weight=weight, reduction=reduction, pos_weight=pos_weight, name=name)


class CosineEmbeddingLoss(FunctionLayer, function=loss.cosine_embedding_loss):
    """`cosine_embedding_loss` as a layer."""

    def __init__(self, margin: float = 0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(margin=margin, reduction=reduction, name=name)


class CrossEntropyLoss(FunctionLayer, function=loss.cross_entropy):
    """`cross_entropy` as a layer."""

    def __init__(
        self,
        weight: Operand | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            weight=weight,
            ignore_index=ignore_index,
            reduction=reduction,
            soft_label=soft_label,
            axis=axis,
            use_softmax=use_softmax,
            label_smoothing=label_smoothing,
            name=name,
        )


class GaussianNLLLoss(FunctionLayer, function=loss.gaussian_nll_loss):
    """`gaussian_nll_loss` as a layer."""

    def __init__(
        self, full: bool = False, epsilon: float = 1e-6, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(full=full, epsilon=epsilon, reduction=reduction, name=name)


class HingeEmbeddingLoss(FunctionLayer, function=loss.hinge_embedding_loss):
    """`hinge_embedding_loss` as a layer."""

    def __init__(self, margin: float = 1.0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(margin=margin, reduction=reduction, name=name)


class KLDivLoss(FunctionLayer, function=loss.kl_div):
    """`kl_div` as a layer."""

    def __init__(self, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__(reduction=reduction, log_target=log_target)


class L1Loss(FunctionLayer, function=loss.l1_loss):
    """`l1_loss` as a layer."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction=reduction, name=name)


class MarginRankingLoss(FunctionLayer, function=loss.margin_ranking_loss):
    """`margin_ranking_loss` as a layer."""

    def __init__(self, margin: float = 0.0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(margin=margin, reduction=reduction, name=name)


class MSELoss(FunctionLayer, function=loss.mse_loss):
    """`mse_loss` as a layer."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction=reduction)


class MultiLabelMarginLoss(FunctionLayer, function=loss.multi_label_margin_loss):
    """`multi_label_margin_loss` as a layer."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction=reduction, name=name)


class MultiLabelSoftMarginLoss(FunctionLayer, function=loss.multi_label_soft_margin_loss):
    """`multi_label_soft_margin_loss` as a layer."""

    def __init__(self, weight: Operand | None = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(weight=weight, reduction=reduction, name=name)


class MultiMarginLoss(FunctionLayer, function=loss.multi_margin_loss):
    """`multi_margin_loss` as a layer."""

    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Operand | None = None,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(p=p, margin=margin, weight=weight, reduction=reduction, name=name)


class NLLLoss(FunctionLayer, function=loss.nll_loss):
    """`nll_loss` as a layer."""

    def __init__(
        self, weight: Operand | None = None, ignore_index: int = -100, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(weight=weight, ignore_index=ignore_index, reduction=reduction, name=name)


class PoissonNLLLoss(FunctionLayer, function=loss.poisson_nll_loss):
    """`poisson_nll_loss` as a layer."""

    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        epsilon: float = 1e-8,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(log_input=log_input, full=full, epsilon=epsilon, reduction=reduction, name=name)


class RNNTLoss(FunctionLayer, function=loss.rnnt_loss):
    """`rnnt_loss` as a layer."""

    def __init__(
        self, blank: int = 0, fastemit_lambda: float = 0.001, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(blank=blank, fastemit_lambda=fastemit_lambda, reduction=reduction, name=name)


class SmoothL1Loss(FunctionLayer, function=loss.smooth_l1_loss):
    """`smooth_l1_loss` as a layer."""

    def __init__(
        self, reduction: str = "mean", delta: float = 1.0, is_huber: bool = True, name: str | None = None
    ) -> None:
        super().__init__(reduction=reduction, delta=delta, is_huber=is_huber, name=name)


HuberLoss = SmoothL1Loss


class SoftMarginLoss(FunctionLayer, function=loss.soft_margin_loss):
    """`soft_margin_loss` as a layer."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction=reduction, name=name)


class TripletMarginLoss(FunctionLayer, function=loss.triplet_margin_loss):
    """`triplet_margin_loss` as a layer."""

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        epsilon: float = 1e-6,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(margin=margin, p=p, epsilon=epsilon, swap=swap, reduction=reduction, name=name)


class TripletMarginWithDistanceLoss(FunctionLayer, function=loss.triplet_margin_with_distance_loss):
    """`triplet_margin_with_distance_loss` as a layer."""

    def __init__(
        self,
        distance_function: Callable[[Operand, Operand], Operand] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(distance_function=distance_function, margin=margin, swap=swap, reduction=reduction, name=name)


class CTCLoss(FunctionLayer, function=loss.ctc_loss):
    """`ctc_loss` as a layer."""

    def __init__(self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False) -> None:
        super().__init__(blank=blank, reduction=reduction, zero_infinity=zero_infinity)

    def forward(
        self,
        log_probs: Operand,
        labels: Operand,
        input_lengths: Operand,
        label_lengths: Operand,
        norm_by_times: bool = False,
    ) -> Operand:
        return super().forward(log_probs, labels, input_lengths, label_lengths, norm_by_times=norm_by_times)
