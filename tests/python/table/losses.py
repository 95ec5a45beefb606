"""More losses and layers. The references are their definitions."""

import itertools

import numpy as np
from support import FLOATING, INEXACT

import argand as ag
from argand.nn import functional

from .formulas import sigmoid
from .networks import labels, log_softmax, row
from .order_statistics import cosine, norm
from .rows import In

SHAPE = (2, 3)
SHARES, POSITIVE = In(SHAPE, 0.05, 0.95), In(SHAPE, 0.5, 4)


def loss(op, terms, *inputs, reduction="mean", **options):
    """`terms` gives the losses before their reduction."""

    def reference(*arrays, reduction, **options):
        found = terms(*arrays, **options)
        totals = {"mean": found.mean(), "sum": found.sum(), "none": found}
        return found.sum() / len(found) if reduction == "batchmean" else totals[reduction]

    return row(op, reference, *inputs, reduction=reduction, **options)


def with_signs(op, terms, *shapes, **options):
    """The last input is a mask, which stands for labels of 1 and -1."""

    def call(*tensors, **options):
        dtype = tensors[0].dtype if tensors[0].dtype in INEXACT else ag.float32
        signs = ag.where(tensors[-1], 1, -1).astype(dtype)
        return getattr(functional, op)(*tensors[:-1], signs, **options)

    return loss(op, terms, *shapes[:-1], In(shapes[-1], dtype=ag.bool), call=call, **options)


def relu(x):
    return np.maximum(x, 0)


def entropy(x, label, weight=1):
    return (
        -(label * np.maximum(np.log(x), -100) + (1 - label) * np.maximum(np.log1p(-x), -100))
        * weight
    )


def nll_loss(x, label, weight, ignore_index):
    weights = weight[label] * (label != ignore_index)
    return -np.sum(np.take_along_axis(x, label[:, None], 1)[:, 0] * weights) / weights.sum()


def huber(x, y, delta, is_huber=True):
    d = abs(x - y)
    return np.where(d <= delta, d * d / 2, delta * (d - delta / 2)) / (1 if is_huber else delta)


def triplet(x, positive, negative, swap):
    far = np.minimum(
        norm(x - negative + 1e-6), norm(positive - negative + 1e-6) if swap else np.inf
    )
    return relu(norm(x - positive + 1e-6) - far + 1)


def multi_margin(x, label, p):
    return np.array(
        [
            np.sum(relu(1 - s[i] + np.delete(s, i)) ** p) / len(s)
            for s, i in zip(x, label, strict=True)
        ]
    )


def multi_label_margin(x, label):
    def one(scores, listed):
        own = list(itertools.takewhile(lambda i: i >= 0, listed))
        return np.sum(relu(1 - scores[own, None] + np.delete(scores, own))) / len(scores)

    return np.array([one(*pair) for pair in zip(x, label, strict=True)])


def poisson_nll(x, y, log_input, full):
    stirling = np.where(y > 1, y * np.log(y) - y + np.log(2 * np.pi * y) / 2, 0)
    return (np.exp(x) - y * x if log_input else x - y * np.log(x + 1e-8)) + full * stirling


def focal(x, y):
    hit = y * sigmoid(x) + (1 - y) * sigmoid(-x)
    return entropy(sigmoid(x), y) * (0.25 * y + 0.75 * (1 - y)) * (1 - hit) ** 2


def dice_loss(x, label):
    marks = np.eye(x.shape[-1])[label[..., 0]]
    return np.mean(1 - 2 * np.sum(x * marks, (1, 2)) / (np.sum(x + marks, (1, 2)) + 1e-5))


def ctc_loss(logits, label, durations, lengths, reduction):
    """Sums the chance of every path that spells the label."""
    if logits.shape[1:] != (len(label), 3) or len(logits) > 4:
        raise ValueError("there are too many paths")
    scores, losses = log_softmax(logits), []
    for n, (duration, length) in enumerate(zip(durations, lengths, strict=True)):
        chance = sum(
            np.exp(scores[range(duration), n, path].sum())
            for path in itertools.product(range(3), repeat=duration)
            if [c for c, _ in itertools.groupby(path) if c] == list(label[n, :length])
        )
        losses.append(-np.log(chance))
    return np.array(losses) if reduction == "none" else np.mean(losses / np.maximum(lengths, 1))


def hsigmoid(x, label, weight, bias, num_classes):
    def path(leaf):
        return [] if leaf == 1 else [(leaf // 2 - 1, leaf % 2), *path(leaf // 2)]

    return listed_hsigmoid(x, [path(own + num_classes) for own in label], weight, bias)


def listed_hsigmoid(x, paths, weight, bias):
    chances = [
        [sigmoid((2 * turn - 1) * (weight[node] @ own + bias[node])) for node, turn in path]
        for own, path in zip(x, paths, strict=True)
    ]
    return np.array([[-np.log(np.prod(each, dtype=x.dtype))] for each in chances])


def custom_hsigmoid(x, weight, table, code):
    paths = [
        list(itertools.takewhile(lambda step: step[0] >= 0, zip(*pair, strict=True)))
        for pair in zip(table, code, strict=True)
    ]
    return listed_hsigmoid(x, paths, weight, np.zeros(len(weight)))


def npair(anchor, positive, label):
    pairs = label[:, None] == label
    entropies = -np.sum(pairs * log_softmax((anchor @ positive.conj().T).real), 1) / pairs.sum(1)
    return np.mean(entropies + 0.0005 * (norm(anchor) ** 2 + norm(positive) ** 2))


def margin_entropy(x, label, margin3, scale):
    own = np.eye(x.shape[1], dtype=bool)[label]
    return -log_softmax(scale * np.where(own, np.cos(np.arccos(x) + 0.5) - margin3, x))[own]


ROWS = [
    row(
        "hsigmoid_loss",
        hsigmoid,
        *((3, 2), labels((3,), 5), (4, 2), (4,)),
        call=lambda x, label, weight, bias, num_classes: functional.hsigmoid_loss(
            x, label, num_classes, weight, bias
        ),
        num_classes=5,
    ),
    row(
        "hsigmoid_loss",
        custom_hsigmoid,
        *((3, 2), (4, 2), In((3, 3), -1, 3, ag.int64), labels((3, 3), 2)),
        call=lambda x, weight, table, code: functional.hsigmoid_loss(
            x, code[:, 0], 4, weight, None, table, code
        ),
    ),
    row("npair_loss", npair, (3, 2), (3, 2), labels((3,), 2), result="real", ulps=8),
    loss(
        "margin_cross_entropy",
        margin_entropy,
        *(In(SHAPE, -0.8, 0.8), labels((2,), 3)),
        margin3=0.25,
        scale=4.0,
    ),
    row("nll_loss", nll_loss, (4, 3, 2), labels((4, 2), 3), In((3,), 1, 3), ignore_index=1),
    loss("nll_loss", lambda x, i: -x[range(len(x)), i], SHAPE, labels((2,), 3), reduction="none"),
    loss(
        "binary_cross_entropy",
        entropy,
        *(SHARES, SHARES, (3,)),
        # Some tests scale the input, and what is no probability is refused.
        call=lambda x, *others, **options: functional.binary_cross_entropy(
            ag.where(ag.abs(x) > 1, 1, x), *others, **options
        ),
        reduction="none",
        dtypes=FLOATING,
    ),
    loss("kl_div", lambda x, y: y * (np.log(y) - x), SHAPE, SHARES, reduction="batchmean"),
    loss(
        "kl_div",
        lambda x, y, **_: np.exp(y) * (y - x),
        SHAPE,
        SHAPE,
        log_target=True,
        reduction="none",
    ),
    loss("smooth_l1_loss", huber, SHAPE, SHAPE, delta=2.5, result="real"),
    loss(
        "smooth_l1_loss",
        huber,
        SHAPE,
        (3,),
        delta=2.5,
        is_huber=False,
        reduction="none",
        result="real",
    ),
    with_signs(
        "margin_ranking_loss",
        lambda x, y, first, margin: relu(margin + np.where(first, y - x, x - y)),
        *[SHAPE] * 3,
        margin=0.5,
    ),
    with_signs(
        "hinge_embedding_loss", lambda x, same: np.where(same, x, relu(1 - x)), SHAPE, SHAPE
    ),
    with_signs(
        "cosine_embedding_loss",
        lambda x, y, same: np.where(same, 1 - cosine(x, y).real, relu(cosine(x, y).real)),
        *[(4, 3), (4, 3), (4,)],
        reduction="none",
        result="real",
    ),
    with_signs(
        "soft_margin_loss",
        lambda x, up: np.log1p(np.exp(np.where(up, -x, x))),
        SHAPE,
        SHAPE,
        reduction="sum",
    ),
    *(
        loss("triplet_margin_loss", triplet, *[(3, 2)] * 3, swap=swap, result="real", ulps=8)
        for swap in (False, True)
    ),
    loss(
        "multi_label_soft_margin_loss", lambda x, y: entropy(sigmoid(x), y).mean(-1), SHAPE, SHARES
    ),
    *(loss("multi_margin_loss", multi_margin, (3, 4), labels((3,), 4), p=p) for p in (1, 2)),
    loss(
        "multi_label_margin_loss",
        multi_label_margin,
        (3, 4),
        In((3, 4), -1, 3, ag.int64),
        reduction="none",
    ),
    loss("poisson_nll_loss", poisson_nll, SHAPE, POSITIVE, log_input=True, full=True),
    loss("poisson_nll_loss", poisson_nll, POSITIVE, POSITIVE, log_input=False, full=False),
    loss(
        "gaussian_nll_loss",
        lambda x, y, v, full: (np.log(2 * np.pi * v) + (x - y) ** 2 / v) / 2,
        *(SHAPE, SHAPE, POSITIVE),
        full=True,
    ),
    loss("sigmoid_focal_loss", focal, SHAPE, SHARES, reduction="sum"),
    row("dice_loss", dice_loss, In((2, 2, 3), 0.05, 0.95), labels((2, 2, 1), 3)),
    *(
        row(
            "ctc_loss",
            ctc_loss,
            (4, 2, 3),
            *(In(*given, ag.int32) for given in [((2, 2), 1, 2), ((2,), 3, 4), ((2,), 0, 2)]),
            reduction=reduction,
        )
        for reduction in ("none", "mean")
    ),
    row("alpha_dropout", lambda x, training: x, SHAPE, training=False, ulps=0),
    row(
        "bilinear",
        lambda x, y, w, b: np.einsum("ni,kij,nj->nk", x, w, y) + b,
        *[(2, 3), (2, 2), (2, 3, 2), (1, 2)],
        ulps=8,
    ),
    row("label_smooth", lambda x: 0.9 * x + 0.1 / x.shape[-1], SHARES),
    row("label_smooth", lambda x, prior, epsilon: 0.75 * x + prior / 4, SHARES, (3,), epsilon=0.25),
    row(
        "sequence_mask",
        lambda x, maxlen: np.arange(maxlen) < x[..., None],
        labels(SHAPE, 5),
        maxlen=3,
        result=ag.int64,
        dtypes=[ag.int64],
        order=0,
    ),
]
