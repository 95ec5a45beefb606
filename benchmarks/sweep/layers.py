"""Calls of the activations, resamplings, poolings and losses that are written with others."""

from typing import Any

import numpy as np

from .call import Call, call, with_arguments
from .derived import alike
from .operands import CHANNELS, IMAGE, LABELS, LEFT, MATRIX, SIGNALS, VOLUMES, Operand

IMAGES = {1: SIGNALS, 2: IMAGE, 3: VOLUMES}
EVEN_IMAGE = Operand(lambda s: (*s.image[:1], *(n // 4 * 4 for n in s.image[1:])))
EVEN_MATRIX = Operand(lambda s: (s.rows, s.columns // 2 * 2))
SHARES = MATRIX.but(low=0.05, high=0.95)
TARGETS = SHARES.but(has_gradient=False)
SIGNS = MATRIX.but(prepare=np.sign, has_gradient=False)
REAL = ("float32", "bfloat16")


def _alike(
    name: str, *operands: Operand, arguments: tuple[Any, ...], theirs: str = "", **flags: Any
) -> Call:
    spelled = f"nn.functional.{theirs or name}"
    return alike(name, *operands, arguments=arguments, theirs=spelled, **flags)


def _activations() -> list[Call]:
    names = ("elu", "celu", "selu", "relu6", "hardtanh", "hardsigmoid", "hardswish", "hardshrink")
    names_too = ("softshrink", "softsign", "tanhshrink", "mish")

    def swiglu(t: Any, x: Any, y: Any) -> Any:
        return t.nn.functional.silu(x) * y

    return [
        *(call(name, MATRIX, dtypes=REAL) for name in (*names, *names_too)),
        _alike("thresholded_relu", MATRIX, arguments=(1.0, 0.0), theirs="threshold"),
        call("log_sigmoid", MATRIX, theirs="nn.functional.logsigmoid"),
        call("prelu", IMAGE, CHANNELS),
        call("rrelu", MATRIX, training=True, is_unique=False),
        call("glu", EVEN_MATRIX),
        call("swiglu", MATRIX, MATRIX, theirs=swiglu),
        call(
            "maxout",
            EVEN_IMAGE,
            groups=2,
            theirs=lambda _, x, groups: x.unflatten(1, (-1, groups)).amax(2),
        ),
        call("gumbel_softmax", MATRIX, is_unique=False),
        call("alpha_dropout", MATRIX, p=0.1, training=True, is_unique=False),
    ]


def _poolings() -> list[Call]:
    def unpool(n: int) -> Call:
        places = IMAGES[n].but(low=0, high=64, dtype="int64")
        return call(f"max_unpool{n}d", IMAGES[n], places, kernel_size=2, is_unique=False)

    return [
        *(
            call(f"{kind}_pool{n}d", IMAGES[n], kernel_size=2)
            for kind in ("avg", "max")
            for n in (1, 3)
        ),
        *(
            _alike(
                f"max_pool{n}d_with_index",
                IMAGES[n],
                arguments=(2,),
                theirs=f"max_pool{n}d_with_indices",
            )
            for n in (1, 3)
        ),
        *(_alike(f"lp_pool{n}d", IMAGES[n], arguments=(2.0, 2), dtypes=REAL) for n in (1, 2)),
        call("adaptive_avg_pool2d", IMAGE, output_size=1),
        *(
            each
            for n, image in IMAGES.items()
            for name in [f"adaptive_max_pool{n}d"]
            for each in (
                call(f"adaptive_avg_pool{n}d", image, output_size=3),
                call(name, image, output_size=3),
                _alike(f"{name}_with_index", image, arguments=(3,), theirs=f"{name}_with_indices"),
                unpool(n),
            )
        ),
    ]


def _images() -> list[Call]:
    def temporal_shift(t: Any, x: Any) -> Any:
        out, part = t.zeros_like(x), x.shape[1] // 4
        out[1:, :part], out[:-1, part : 2 * part] = x[:-1, :part], x[1:, part : 2 * part]
        out[:, 2 * part :] = x[:, 2 * part :]
        return out

    grid = Operand(lambda s: (s.image[0], *s.image[2:], 2), -1, 1)
    columns = Operand(lambda s: (s.image[0], s.image[1] * 9, 14 * 14))
    return [
        *(
            call("interpolate", IMAGE, scale_factor=2.0, mode=mode)
            for mode in ("nearest", "bilinear", "bicubic")
        ),
        call("grid_sample", IMAGE, grid, align_corners=True),
        _alike("affine_grid", Operand(lambda _: (4, 2, 3)), arguments=([4, 1, 64, 64], True)),
        *(
            _alike(name, EVEN_IMAGE, arguments=(2,))
            for name in ("pixel_shuffle", "pixel_unshuffle", "channel_shuffle")
        ),
        call("temporal_shift", IMAGE, ours=lambda f, x: f(x, len(x)), theirs=temporal_shift),
        _alike("functional_unfold", IMAGE, arguments=(3,), theirs="unfold"),
        _alike("fold", columns, arguments=(16, 3)),
        call(
            "group_norm",
            *(EVEN_IMAGE, *[Operand(lambda s: (s.image[1] // 4 * 4,))] * 2),
            ours=lambda f, x, weight, bias: f(x, 4, weight=weight, bias=bias),
            theirs=lambda t, x, weight, bias: t.group_norm(x, 4, weight, bias),
        ),
        call("instance_norm", IMAGE),
        call("local_response_norm", IMAGE, size=5, dtypes=REAL),
    ]


def _losses() -> list[Call]:
    def focal(t: Any, x: Any, y: Any) -> Any:
        entropy = t.nn.functional.binary_cross_entropy_with_logits(x, y, reduction="none")
        return (entropy * (0.75 - 0.5 * y) * t.lerp(x.sigmoid(), 1 - x.sigmoid(), y) ** 2).sum()

    def dice(_: Any, x: Any, label: Any) -> Any:
        return (1 - 2 * x.gather(1, label)[:, 0] / (x.sum(1) + 1 + 1e-5)).mean()

    def ctc(t: Any, x: Any, *others: Any) -> Any:
        return t.nn.functional.ctc_loss(x.log_softmax(-1), *others)

    def whole(shape: tuple[int, ...], low: int, high: int) -> Operand:
        return Operand(lambda _: shape, low, high, "int64")

    rows_signs = SIGNS.but(shape=lambda s: (s.rows,))
    spoken = (
        Operand(lambda s: (s.rows, 8, 32)),
        whole((8, 20), 1, 32),
        whole((8,), 100, 128),
        whole((8,), 10, 20),
    )
    return [
        call("nll_loss", MATRIX, LABELS),
        call("binary_cross_entropy", SHARES, TARGETS),
        call("kl_div", MATRIX, TARGETS, reduction="sum"),
        call("smooth_l1_loss", MATRIX, MATRIX),
        call("margin_ranking_loss", MATRIX, MATRIX, SIGNS),
        *(call(name, MATRIX, SIGNS) for name in ("hinge_embedding_loss", "soft_margin_loss")),
        call("cosine_embedding_loss", MATRIX, MATRIX, rows_signs, dtypes=REAL),
        call("triplet_margin_loss", MATRIX, MATRIX, MATRIX),
        call(
            "multi_label_soft_margin_loss",
            MATRIX,
            TARGETS,
            theirs="nn.functional.multilabel_soft_margin_loss",
        ),
        call("multi_margin_loss", MATRIX, LABELS),
        call(
            "multi_label_margin_loss",
            *(Operand(lambda s: (s.rows, 16)), Operand(lambda s: (s.rows, 16), -4, 16, "int64")),
            ours=lambda f, x, label: f(x, label.clip(-1)),
            theirs=lambda t, x, label: t.nn.functional.multilabel_margin_loss(x, label.clip(-1)),
        ),
        call("poisson_nll_loss", MATRIX, TARGETS),
        call("gaussian_nll_loss", MATRIX, MATRIX, SHARES),
        call("sigmoid_focal_loss", MATRIX, TARGETS, theirs=focal),
        call("dice_loss", SHARES, LABELS.but(shape=lambda s: (s.rows, 1)), theirs=dice),
        call("ctc_loss", *spoken, theirs=ctc),
    ]


def _others() -> list[Call]:
    weight = Operand(lambda s: (8, s.columns // 4, s.columns // 4))
    return [
        call("normalize", MATRIX),
        call("cosine_similarity", MATRIX, MATRIX, dtypes=REAL),
        call("pairwise_distance", MATRIX, MATRIX),
        call("bilinear", LEFT, LEFT, weight),
        call("label_smooth", SHARES, theirs=lambda _, x: 0.9 * x + 0.1 / x.shape[-1]),
        call(
            "sequence_mask",
            LABELS,
            dtypes=("int64",),
            ours=with_arguments(256),
            theirs=lambda t, x: (t.arange(256) < x[:, None]).long(),
        ),
    ]


def calls() -> list[Call]:
    return [*_activations(), *_poolings(), *_images(), *_losses(), *_others()]
