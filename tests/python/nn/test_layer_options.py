"""Each thin layer passes its options, given in Paddle's order, to the right function.

The table's rows test the functions themselves.
"""

import numpy as np
import pytest

import argand as ag
from argand import nn
from argand.nn import functional as f
from argand.testing import assert_close

generator = np.random.default_rng(0)


def normal(*shape):
    return ag.asarray(generator.normal(size=shape), dtype="float32")


A, B, C = (3 * normal(3, 4) for _ in range(3))
P, SIGNS, LABELS = ag.sigmoid(B), ag.sign(C), ag.asarray([0, 3, 1])
IMAGES = {1: normal(2, 4, 6), 2: normal(2, 4, 6, 6), 3: normal(2, 4, 4, 4, 4)}
X = IMAGES[2]


def standardized(x, axes):
    x = x.numpy().astype(float)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.5)


def calling(function, inputs, *options):
    return options, inputs, lambda: function(*inputs, *options)


# For each layer: its options, its inputs, and the expected result.
CASES = {
    **{
        name: calling(getattr(f, name.lower()), [A], *options)
        for name, options in {
            "ReLU6": [],
            "ELU": [0.5],
            "CELU": [0.5],
            "SELU": [1.5, 2.0],
            "Mish": [],
            "Softsign": [],
            "Softshrink": [1.0],
            "Tanhshrink": [],
            "Hardshrink": [1.0],
            "Hardsigmoid": [],
            "Hardswish": [],
            "Hardtanh": [-2.0, 0.5],
            "GLU": [1],
        }.items()
    },
    "RReLU": ((0.25, 0.75), [A], lambda: ag.maximum(A, A / 2)),
    "ThresholdedReLU": calling(f.thresholded_relu, [A], 0.5, 2.0),
    "LogSigmoid": calling(f.log_sigmoid, [A]),
    "Maxout": calling(f.maxout, [X], 2),
    "Softmax2D": ((), [X], lambda: f.softmax(X, 1)),
    "SmoothL1Loss": calling(f.smooth_l1_loss, [A, B], "sum", 2.0),
    "NLLLoss": calling(f.nll_loss, [A, LABELS], P[0], 3),
    "BCELoss": calling(f.binary_cross_entropy, [P, P * P], None, "none"),
    "KLDivLoss": calling(f.kl_div, [A, P], "batchmean"),
    "PoissonNLLLoss": calling(f.poisson_nll_loss, [P, P], False),
    "GaussianNLLLoss": calling(f.gaussian_nll_loss, [A, B, P], True),
    "FractionalMaxPool2D": calling(f.fractional_max_pool2d, [normal(1, 2, 5, 7)], 3, 2, 0.4),
    "FractionalMaxPool3D": calling(f.fractional_max_pool3d, [normal(1, 2, 5, 7, 4)], 3, None, 0.4),
    "RNNTLoss": calling(
        f.rnnt_loss,
        [normal(1, 5, 3, 4), *(ag.asarray(x, dtype="int32") for x in ([[0, 2]], [5], [2]))],
        1,
    ),
    "CTCLoss": calling(
        f.ctc_loss,
        [normal(5, 1, 4), *(ag.asarray(x, dtype="int32") for x in ([[0, 2]], [5], [2]))],
        1,
    ),
    "SoftMarginLoss": calling(f.soft_margin_loss, [A, SIGNS], "sum"),
    "MultiMarginLoss": calling(f.multi_margin_loss, [A, LABELS], 2, 0.5),
    "MultiLabelMarginLoss": calling(
        f.multi_label_margin_loss, [A[:1], ag.asarray([[2, 0, -1, 0]])]
    ),
    "MultiLabelSoftMarginLoss": calling(f.multi_label_soft_margin_loss, [A, ag.round(P)]),
    "MarginRankingLoss": calling(f.margin_ranking_loss, [A, B, SIGNS], 0.5),
    "TripletMarginLoss": calling(f.triplet_margin_loss, [A, B, C], 5.0, 1.0),
    "HingeEmbeddingLoss": calling(f.hinge_embedding_loss, [A, SIGNS], 0.5),
    "CosineEmbeddingLoss": calling(f.cosine_embedding_loss, [A, B, SIGNS[:, 0]], 0.25),
    "CosineSimilarity": calling(f.cosine_similarity, [A, B], 0),
    "PairwiseDistance": calling(f.pairwise_distance, [A, B], 1.0),
    "Upsample": calling(f.interpolate, [X], [4, 9], None, "bicubic", True),
    "UpsamplingNearest2D": ((None, 2), [X], lambda: X.numpy().repeat(2, 2).repeat(2, 3)),
    "UpsamplingBilinear2D": (([2, 2],), [X], lambda: X[..., ::5, ::5]),
    "PixelShuffle": calling(f.pixel_shuffle, [X], 2),
    "PixelUnshuffle": calling(f.pixel_unshuffle, [X], 2),
    "ChannelShuffle": calling(f.channel_shuffle, [X], 2),
    "Unfold": ((2, 3, 1, 2), [X], lambda: f.unfold(X, 2, dilations=3, paddings=1, strides=2)),
    "Fold": (([4, 6], 2, 1, 0, 2), [IMAGES[1]], lambda: f.fold(IMAGES[1], [4, 6], 2, strides=2)),
    "Unflatten": ((1, [2, 2]), [A], lambda: A.reshape([3, 2, 2])),
    "LocalResponseNorm": calling(f.local_response_norm, [X], 3, 0.5),
    "Pad3D": (
        ([1, 0, 0, 0, 0, 2], "replicate"),
        [IMAGES[3]],
        lambda: np.pad(IMAGES[3].numpy(), [(0, 0), (0, 0), (0, 2), (0, 0), (1, 0)], "edge"),
    ),
    "GroupNorm": (
        (2, 4, 0.5),
        [X],
        lambda: standardized(X.reshape([2, 2, -1]), 2).reshape(X.shape),
    ),
    **{
        name: ((0.5,), [x], lambda x=x: x)
        for name, x in {
            "AlphaDropout": X,
            "FeatureAlphaDropout": X,
            "Dropout2D": X,
            "Dropout3D": IMAGES[3],
        }.items()
    },
}


def cases_for(n, x):
    def pool(name):
        return getattr(f, f"{name}{n}d")

    return {
        f"AvgPool{n}D": calling(pool("avg_pool"), [x], 3, 2, 1),
        f"MaxPool{n}D": calling(pool("max_pool"), [x], 3, 2, 1),
        f"AdaptiveAvgPool{n}D": calling(pool("adaptive_avg_pool"), [x], 3),
        f"AdaptiveMaxPool{n}D": calling(pool("adaptive_max_pool"), [x], 3),
        f"MaxUnPool{n}D": calling(pool("max_unpool"), pool("max_pool")(x, 2, return_mask=True), 2),
        f"ZeroPad{n}D": ((1,), [x], lambda: np.pad(x.numpy(), [(0, 0)] * 2 + [(1, 1)] * n)),
        f"InstanceNorm{n}D": ((4, 0.5), [x], lambda: standardized(x, tuple(range(2, n + 2)))),
    } | ({f"LPPool{n}D": calling(pool("lp_pool"), [x], 2.0, 2)} if n < 3 else {})


for n, x in IMAGES.items():
    CASES |= cases_for(n, x)
# Every output is the sum of one input times that of the other.
CASES["Bilinear"] = (
    (4, 4, 1, nn.initializer.Constant(1)),
    [A, B],
    lambda: (A.sum(axis=1) * B.sum(axis=1))[:, None],
)


@pytest.mark.parametrize("name", CASES)
def test_in_eval_mode(name):
    options, inputs, expected = CASES[name]
    assert_close(getattr(nn, name)(*options).eval()(*inputs), expected(), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "shape", "shared"),
    [
        (nn.Dropout2D(), (9, 9, 2, 2), (2, 3)),
        (nn.Dropout3D(0.5, "NDHWC"), (9, 2, 2, 2, 9), (1, 2, 3)),
        (nn.FeatureAlphaDropout(), (9, 9, 4), (2,)),
        (nn.AlphaDropout(), (9, 9), ()),
    ],
)
def test_dropout_in_training(layer, shape, shared):
    ag.seed(0)
    y = layer(ag.ones(shape)).numpy()
    assert not np.ptp(y, axis=shared).any() and len(np.unique(y)) == 2
    assert np.ptp(y.max(axis=shared), axis=0).all() and np.ptp(y.max(axis=shared), axis=1).any()


def test_the_names_in_a_checkpoint():
    assert list(nn.InstanceNorm2D(2).state_dict()) == ["scale", "bias"]
    assert nn.PReLU(2).state_dict()["_weight"].tolist() == [0.25, 0.25]
    assert nn.GroupNorm(1, 2, affine=False).state_dict() == {}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.RReLU(training=True), "RReLU: .* 'training'"),
        (lambda: nn.GroupNorm(3, 4), "3 groups do not divide 4"),
        (lambda: nn.InstanceNorm1D(4)(X), r"InstanceNorm1D: x is \(2, 4, 6, 6\)"),
        (lambda: nn.Dropout2D()(A), "Dropout2D: x is .* not NCHW"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
