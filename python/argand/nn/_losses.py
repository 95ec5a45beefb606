"""Losses and distances. Each takes the tensors that its function does."""

from . import functional
from ._applying import Applying

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "CosineSimilarity",
    "CrossEntropyLoss",
    "GaussianNLLLoss",
    "HingeEmbeddingLoss",
    "KLDivLoss",
    "L1Loss",
    "MSELoss",
    "MarginRankingLoss",
    "MultiLabelMarginLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PairwiseDistance",
    "PoissonNLLLoss",
    "RNNTLoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
]


class MSELoss(Applying, function=functional.mse_loss, inputs=2): ...


class L1Loss(Applying, function=functional.l1_loss, inputs=2): ...


class SmoothL1Loss(Applying, function=functional.smooth_l1_loss, inputs=2): ...


class CrossEntropyLoss(Applying, function=functional.cross_entropy, inputs=2): ...


class NLLLoss(Applying, function=functional.nll_loss, inputs=2): ...


class BCELoss(Applying, function=functional.binary_cross_entropy, inputs=2): ...


class BCEWithLogitsLoss(
    Applying, function=functional.binary_cross_entropy_with_logits, inputs=2
): ...


class KLDivLoss(Applying, function=functional.kl_div, inputs=2): ...


class PoissonNLLLoss(Applying, function=functional.poisson_nll_loss, inputs=2): ...


class GaussianNLLLoss(Applying, function=functional.gaussian_nll_loss, inputs=3): ...


class CTCLoss(Applying, function=functional.ctc_loss, inputs=4): ...


class RNNTLoss(Applying, function=functional.rnnt_loss, inputs=4): ...


class SoftMarginLoss(Applying, function=functional.soft_margin_loss, inputs=2): ...


class MultiMarginLoss(Applying, function=functional.multi_margin_loss, inputs=2): ...


class MultiLabelMarginLoss(Applying, function=functional.multi_label_margin_loss, inputs=2): ...


class MultiLabelSoftMarginLoss(
    Applying, function=functional.multi_label_soft_margin_loss, inputs=2
): ...


class MarginRankingLoss(Applying, function=functional.margin_ranking_loss, inputs=3): ...


class TripletMarginLoss(Applying, function=functional.triplet_margin_loss, inputs=3): ...


class HingeEmbeddingLoss(Applying, function=functional.hinge_embedding_loss, inputs=2): ...


class CosineEmbeddingLoss(Applying, function=functional.cosine_embedding_loss, inputs=3): ...


class CosineSimilarity(Applying, function=functional.cosine_similarity, inputs=2): ...


class PairwiseDistance(Applying, function=functional.pairwise_distance, inputs=2): ...
