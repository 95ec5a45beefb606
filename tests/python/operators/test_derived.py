"""What the table's random inputs do not reach in the operators that are written with others."""

import re

import numpy as np
import pytest
from support import REAL, dtype_id, stored

import argand as ag
from argand import func, linalg, signal
from argand._core import operators
from argand.nn import functional
from argand.testing import assert_close

INF, NAN = np.inf, np.nan
ODD = np.array([-INF, -2, 0, NAN, 3, INF])


def same(found, expected):
    np.testing.assert_array_equal(stored(found.detach()), expected)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_special_values(dtype):
    x, largest = ag.asarray(ODD, dtype=dtype), ag.finfo(dtype).max
    for name in ("fmax", "fmin", "heaviside"):
        same(getattr(ag, name)(x[:, None], x), getattr(np, name)(ODD[:, None], ODD))
    for name in ("isposinf", "isneginf"):
        same(getattr(ag, name)(x), getattr(np, name)(ODD))
    same(ag.nan_to_num(x), [-largest, -2, 0, 0, 3, largest])
    same(ag.nan_to_num(x, 1, 7, -7), [-7, -2, 0, 1, 3, 7])
    for found, expected in zip(ag.frexp(x), np.frexp(ODD), strict=True):
        same(found, expected)
    same(ag.cummax(x).values, np.maximum.accumulate(ODD))


@pytest.mark.parametrize(
    ("name", "limits"),
    {
        "elu": (-1, INF),
        "celu": (-1, INF),
        "relu6": (0, 6),
        "hardsigmoid": (0, 1),
        "hardswish": (0, INF),
        "softsign": (-1, 1),
        "log_sigmoid": (-INF, 0),
        "mish": (0, INF),
        "hardshrink": (-INF, INF),
        "softshrink": (-INF, INF),
    }.items(),
)
def test_activations_reach_their_limits(name, limits):
    x = ag.to_tensor([-INF, INF, NAN, -1e30, 1e30], stop_gradient=False)
    y = getattr(functional, name)(x)
    same(y[:3], [*limits, NAN])
    assert np.isfinite(stored(ag.grad(y.sum(), x)[0])[3:]).all()


def test_nan_in_complex_parts_and_statistics():
    same(ag.nan_to_num(ag.asarray([complex(NAN, 2), complex(1, INF)]), posinf=5), [2j, 1 + 5j])
    values = np.array([[1, NAN, 4, 2], [3, 1, 2, 8], [NAN] * 4])
    x = ag.asarray(values)
    same(ag.quantile(x, 0.5, 1), [NAN, 2.5, NAN])
    same(ag.nanquantile(x, 0.25, 1), [1.5, 1.75, NAN])
    same(ag.nanmedian(x, 1), [2, 2.5, NAN])
    same(ag.quantile(ag.asarray([1, 2, INF]), ag.asarray([0.5, 0.75])), [2, INF])


def test_ldexp_beyond_the_range_of_the_power():
    same(ag.ldexp(ag.asarray([2.0**-140, 2.0**120]), ag.asarray([200, -200])), [2.0**60, 2.0**-80])


def test_cdist_of_equal_and_infinite_rows():
    x = ag.to_tensor([[0.1, 1000.3], [3.1, 1004.3]], stop_gradient=False)
    distances = ag.cdist(x, x)
    same(ag.diag(distances), [0, 0])
    assert np.isfinite(stored(ag.grad(distances.sum(), x)[0])).all()
    same(ag.cdist(ag.asarray([[INF, 0], [3, 4]]), ag.zeros([1, 2])), [[INF], [5]])


def test_ctc_loss_of_a_label_that_does_not_fit():
    x = ag.zeros([2, 2, 3])
    x.requires_grad = True
    given = x, ag.asarray([[1, 1], [1, 2]]), ag.asarray([2, 2]), ag.asarray([2, 2])
    assert_close(functional.ctc_loss(*given, reduction="none"), [INF, np.log(9)])
    losses = functional.ctc_loss(*given, reduction="none", zero_infinity=True)
    assert_close(losses, [0, np.log(9)])
    same(ag.grad(losses.sum(), x)[0][:, 0], np.zeros((2, 3)))


def test_the_longest_sequence_gives_the_mask_its_size():
    lengths = ag.asarray([1, 3, 0])
    same(functional.sequence_mask(lengths), [[1, 0, 0], [1, 1, 1], [0, 0, 0]])
    with pytest.raises(RuntimeError, match="shape would depend on"):
        func.vmap(functional.sequence_mask)(lengths)


def test_return_mask_gives_the_places():
    x = ag.asarray([[[1.0, 5, 4, 2]]])
    for values, places in [
        functional.max_pool1d(x, 2, None, 0, True),
        functional.adaptive_max_pool1d(x, 2, return_mask=True),
    ]:
        same(functional.max_unpool1d(values, places, 2), [[[0, 5, 4, 0]]])


def test_in_place_forms():
    without = ("where", "complex", "polar", "real", "imag")
    for name, facts in operators.items():
        if facts["accuracy"] and not (facts["namespace"] or name.startswith("_")):
            assert hasattr(ag, f"{name}_") or name in without, name
    leaf = ag.to_tensor([-1.0, 2, 3, 4], dtype=ag.float64, stop_gradient=False)
    x = leaf * 1
    assert functional.hardtanh_(x, 0, 2.5) is x.rad2deg_() is x.unflatten_(0, [2, 2]) is x
    assert_close(x, np.rad2deg([[0, 2], [2.5, 2.5]]))
    assert_close(ag.grad(x.sum(), leaf)[0], np.rad2deg([0, 1, 0, 0]))


VECTOR, MATRIX, IMAGE = ag.ones([3]), ag.ones([2, 3]), ag.ones([1, 3, 4, 4])


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (ag.quantile, (VECTOR, 1.5), "q must be in [0, 1], but holds 1.5"),
        (ag.quantile, (VECTOR, 0.5, None, False, "cubic"), "not 'cubic'"),
        (ag.kthvalue, (VECTOR, 4), "k is 4, among 3"),
        (ag.bincount, (ag.asarray([1, -2]),), "holds -2"),
        (ag.histogram, (VECTOR, 4, 2.0, 1.0), "[2, 1] is no finite range"),
        (ag.scatter, (MATRIX, ag.asarray([0]), MATRIX), "must be [1, 3], but are [2, 3]"),
        (ag.gather_nd, (MATRIX, ag.asarray([[0, 3]])), "3"),
        (ag.masked_scatter, (MATRIX, MATRIX > 0, VECTOR), "set 6 times, but there are 3"),
        (ag.as_strided, (VECTOR, [2], [3]), ""),
        (ag.vsplit, (VECTOR, 1), "at least 2 axes"),
        (ag.cdist, (MATRIX, MATRIX.T), "x [2, 3] and y [3, 2]"),
        (ag.poisson, (-VECTOR,), "the rate must be finite and not negative, but holds -1"),
        (ag.binomial, (VECTOR, VECTOR * 2), "must be in [0, 1], but holds 2"),
        (linalg.multi_dot, ([MATRIX],), "at least 2 tensors"),
        (signal.get_window, ("hanning", 4), "no window 'hanning'"),
        (signal.get_window, ("kaiser", 4), "needs a parameter"),
        (functional.interpolate, (IMAGE,), "either the size or the scale factor"),
        (functional.interpolate, (IMAGE, 2, None, "linear"), "not 'linear'"),
        (functional.interpolate, (IMAGE, None, [2.0] * 3), "scale_factor is [2.0, 2.0, 2.0]"),
        (functional.grid_sample, (IMAGE, IMAGE), "the grid [1, 3, 4, 4] does not fit"),
        (functional.pixel_shuffle, (IMAGE, 2), "3 channels are no multiple of 4"),
        (functional.group_norm, (IMAGE, 2), "3 channels do not form 2 groups"),
        (functional.avg_pool3d, (IMAGE, 2), "expected 5 axes"),
        (functional.binary_cross_entropy, (VECTOR * 2, VECTOR), "but holds 2"),
        (functional.nll_loss, (MATRIX, ag.asarray([0, 3])), "3"),
        (functional.kl_div, (VECTOR, VECTOR, "median"), "median"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_errors_name_the_operator_and_the_cause(function, arguments, cause):
    pattern = f"^{function.__name__}: .*{re.escape(cause)}"
    with pytest.raises((ValueError, IndexError, TypeError), match=pattern):
        function(*arguments)


def test_a_viterbi_path_has_the_best_score():
    generator = np.random.default_rng(0)
    x, transitions, lengths = (
        generator.normal(size=(3, 6, 4)),
        generator.normal(size=(4, 4)),
        [5, 1, 3],
    )
    scores, paths = ag.text.viterbi_decode(*map(ag.asarray, (x, transitions, lengths)), False)
    assert paths.shape == (3, 5)
    for own, score, path, n in zip(x, scores.tolist(), paths.tolist(), lengths, strict=True):
        total = own[range(n), path[:n]].sum() + transitions[path[: n - 1], path[1:n]].sum()
        assert (score, path[n:]) == (pytest.approx(total), [0] * (5 - n))


def test_a_sample_of_classes_holds_the_labels_and_others_evenly():
    ag.seed(0)
    label, counts = ag.asarray([7, 2, 7, 5]), np.zeros(10)
    for _ in range(350):
        places, sample = ag.nn.functional.class_center_sample(label, 10, 5)
        assert (places.tolist(), sample.tolist()[:3]) == ([2, 0, 2, 1], [2, 5, 7])
        counts[sample.tolist()] += 1
    assert counts.sum() == 5 * 350
    assert np.abs(np.delete(counts, [2, 5, 7]) - 100).max() < 35
    assert ag.nn.functional.class_center_sample(label, 10, 2)[1].tolist() == [2, 5, 7]


@pytest.mark.parametrize("steps", [3, 3000])
def test_ctc_of_a_chance_far_below_the_range(steps):
    """With two classes, the label 1 is spelled by each run of ones among blanks."""
    logits = ag.to_tensor(np.tile([0.0, 0.0, 900.0], (steps, 1, 1)), stop_gradient=False)
    one = ag.asarray([1])
    loss = ag.nn.functional.ctc_loss(logits, one[None], one * steps, one, reduction="sum")
    runs = steps * (steps + 1) / 2
    assert loss.item() == pytest.approx(900 * steps - np.log(runs), rel=1e-13)
    times = np.arange(steps)
    shares = (times + 1) * (steps - times) / runs
    expected = np.stack([shares - 1, -shares, np.ones(steps)], 1)
    np.testing.assert_allclose(ag.grad(loss, logits)[0].numpy()[:, 0], expected, atol=1e-9)


def test_fastemit_scales_the_gradient_of_emitting():
    x, one = ag.to_tensor(np.zeros((1, 1, 2, 2)), stop_gradient=False), ag.asarray([1])
    loss = ag.nn.functional.rnnt_loss(x, one[None], one, one, fastemit_lambda=0.5)
    assert ag.grad(loss, x)[0].tolist() == [[[[0, -1.5], [-1, 0]]]]


def test_activations_check_their_options():
    with pytest.raises(ValueError, match=r"^celu: alpha must not be 0"):
        ag.nn.functional.celu(ag.ones(1), 0.0)
    with pytest.raises(ValueError, match=r"^hardtanh: min is 2, .* max, 1"):
        ag.nn.functional.hardtanh(ag.ones(1), 2.0, 1.0)
