"""The optimisers that are formulas, L-BFGS, clipping, schedules and initialisers."""

import collections
import math

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from support import COMPLEX, INEXACT, dtype_id, random_tensor, stored

import argand as ag
from argand import nn, optimizer
from argand.nn import initializer
from argand.optimizer import lr
from argand.optimizer._line_search import Trial, strong_wolfe
from argand.testing import assert_close

RATE = 0.01
CASES = {
    "Adagrad": {"initial_accumulator_value": 0.5, "weight_decay": 0.1},
    "Adadelta": {},
    "RMSProp": {},
    "RMSProp centered": {"centered": True, "momentum": 0.5},
    "Adamax": {},
    "RAdam": {},
    "NAdam": {},
    "Lamb": {},
    "ASGD": {"batch_num": 3},
    "Rprop": {},
}


def published_step(name, s, w, gradients):
    """What each method subtracts, from its textbook form. `s` is its state."""
    t, g = len(gradients), gradients[-1]
    s["m"], s["v"] = 0.9 * s["m"] + 0.1 * g, 0.999 * s["v"] + 0.001 * g**2
    s["mean"], s["square"] = 0.95 * s["mean"] + 0.05 * g, 0.95 * s["square"] + 0.05 * g**2
    m, root = s["m"] / (1 - 0.9**t), np.sqrt(s["v"] / (1 - 0.999**t))
    if name == "Adagrad":
        s["sum"] += (g + 0.1 * w) ** 2
        return RATE * (g + 0.1 * w) / (np.sqrt(0.5 + s["sum"]) + 1e-6)
    if name == "Adadelta":
        step = g * np.sqrt((s["steps"] + 1e-6) / (s["square"] + 1e-6))
        s["steps"] = 0.95 * s["steps"] + 0.05 * step**2
        return RATE * step
    if name == "RMSProp":
        return RATE * g / np.sqrt(s["square"] + 1e-6)
    if name == "RMSProp centered":
        s["speed"] = s["speed"] / 2 + RATE * g / np.sqrt(s["square"] - s["mean"] ** 2 + 1e-6)
        return s["speed"]
    if name == "Adamax":
        s["u"] = np.maximum(0.999 * s["u"] + 1e-8, abs(g))
        return RATE * m / s["u"]
    if name == "RAdam":
        rho = 1999 - 2 * t * 0.999**t / (1 - 0.999**t)
        if rho <= 5:
            return RATE * m
        r = math.sqrt((rho - 4) * (rho - 2) * 1999 / (1995 * 1997 * rho))
        return RATE * r * m * math.sqrt(1 - 0.999**t) / (np.sqrt(s["v"]) + 1e-8)
    if name == "NAdam":
        mu = 0.9 * (1 - 0.96 ** (0.004 * np.arange(1, t + 2)) / 2)
        ahead = mu[-1] * s["m"] / (1 - mu.prod()) + (1 - mu[-2]) * g / (1 - mu[:-1].prod())
        return RATE * ahead / (root + 1e-8)
    if name == "Lamb":
        step = m / (root + 1e-6) + 0.01 * w
        return RATE * step * np.linalg.norm(w) / np.linalg.norm(step)
    if name == "ASGD":
        return RATE * np.mean(gradients[-3:], axis=0)
    turn = np.sign(g * s["last"])
    s["size"] = (s["size"] if t > 1 else RATE) * np.select([turn < 0, turn > 0], [0.5, 1.2], 1)
    s["last"] = g * (turn >= 0)
    return np.sign(s["last"]) * s["size"]


def leaf(values, dtype="float32"):
    return ag.to_tensor(values, dtype, stop_gradient=False)


def test_every_optimiser_has_a_case():
    elsewhere = {"SGD", "Momentum", "Adam", "AdamW", "LBFGS", "Optimizer", "lr"}
    assert set(optimizer.__all__) - elsewhere <= set(CASES)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize("name", CASES)
def test_ten_steps_with_and_without_a_checkpoint(name, dtype, tmp_path):
    generator = np.random.default_rng(0)
    start, *gradients = (random_tensor(generator, (3, 7), dtype) for _ in range(11))
    weights = [leaf(start, dtype), leaf(start, dtype)]

    def make(weight):
        return getattr(optimizer, name.split()[0])(RATE, parameters=[weight], **CASES[name])

    unbroken, resumed = map(make, weights)
    expected, state, seen = stored(start).view(float), collections.defaultdict(float), []
    for step, gradient in enumerate(gradients):
        if step == 4:
            ag.save(resumed.state_dict(), tmp_path / "state")
            (resumed := make(weights[1])).set_state_dict(ag.load(tmp_path / "state"))
        for weight, descent in zip(weights, (unbroken, resumed), strict=True):
            weight.grad = ag.clone(gradient)
            descent.step()
            descent.clear_grad(set_to_zero=True)
        seen.append(stored(gradient).view(float))
        expected = expected - published_step(name, state, expected, seen)
    ulps = 0.75 if ag.finfo(dtype).bits == 16 else 12
    assert_close(weights[0], expected.view(stored(start).dtype), ulps=ulps, floor=1)
    assert weights[0].tolist() == weights[1].tolist()


@pytest.mark.parametrize("name", ["Adagrad", "RMSProp", "Adamax", "NAdam", "Lamb"])
def test_a_gradient_whose_square_leaves_the_range(name):
    results = []
    for size in 1e-30, 1, 1e30:
        weight = leaf([1, 1])
        weight.grad = ag.asarray([size, 0.0], dtype="float32")
        getattr(optimizer, name)(RATE, epsilon=0, parameters=[weight]).step()
        results.append(weight.tolist())
    assert results[1][0] < 0.995
    np.testing.assert_allclose(results, [results[1]] * 3, rtol=1e-6)


@pytest.mark.parametrize(
    ("clip", "expected"),
    [(nn.ClipGradByNorm(2.5), [1.5 - 2j, 1]), (nn.ClipGradByValue(2, -3), [2 - 3j, 1])],
)
def test_clipping_sees_the_unscaled_gradients(clip, expected):
    weights = [leaf(0, "complex32"), leaf(0, "float16")]
    descent = optimizer.SGD(1, weights, grad_clip=clip)
    scaler = ag.amp.GradScaler(init_loss_scaling=1024)
    scaler.scale(ag.real(weights[0] * (3 + 4j)) + weights[1]).backward()
    scaler.step(descent)
    assert [-weight.item() for weight in weights] == expected


def closure_of(loss):
    def closure():
        (value := loss()).backward()
        return value

    return closure


def test_lbfgs_finds_rosenbrocks_minimum_and_resumes(tmp_path):
    def run(breaks):
        x = leaf([-1.2, 1, -0.5, 2], "float64")
        closure = closure_of(lambda: ag.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))
        options = {"history_size": 6, "line_search_fn": "strong_wolfe", "parameters": [x]}
        descent = optimizer.LBFGS(max_iter=10, tolerance_change=0, **options)
        assert descent.step(closure).item() == pytest.approx(
            scipy.optimize.rosen([-1.2, 1, -0.5, 2])
        )
        if breaks:
            ag.save(descent.state_dict(), tmp_path / "state")
            descent = optimizer.LBFGS(max_iter=10, tolerance_change=0, **options)
            descent.set_state_dict(ag.load(tmp_path / "state"))
        for _ in range(8):
            descent.step(closure)
        return x.tolist()

    assert run(False) == run(True) == pytest.approx([1] * 4, abs=1e-6)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_lbfgs_solves_ridge_regression(dtype, search):
    generator, wide = np.random.default_rng(0), "complex128" if dtype in COMPLEX else "float64"
    a, b = (random_tensor(generator, shape, ag._core.dtypes[wide]) for shape in [(9, 4), (9,)])
    x, frozen, unused = leaf(np.zeros(4), dtype), ag.ones([2]), leaf(0)
    options = {"line_search_fn": search, "parameters": [x, frozen, unused], "weight_decay": 2}
    descent = optimizer.LBFGS(max_iter=50, tolerance_change=0, tolerance_grad=1e-6, **options)
    descent.step(closure_of(lambda: ag.sum(ag.abs(a @ x - b) ** 2)))
    a, b = stored(a), stored(b)
    expected = np.linalg.solve(a.conj().T @ a + np.eye(4), a.conj().T @ b)
    # A line search on the loss places a minimum to the root of the precision.
    assert_close(x, expected, atol=max(math.sqrt(ag.finfo(dtype).eps) / 4, 1e-7))
    assert frozen.tolist() == [1, 1] and unused.item() == 0


@pytest.mark.parametrize("first", [1e-6, 0.1, 3, 1e4])
def test_the_line_search_meets_both_conditions(first):
    def along(t):
        return Trial(t, -t / (t * t + 2) if t < 50 else math.nan, (t * t - 2) / (t * t + 2) ** 2, 0)

    found = strong_wolfe(along, along(0), first, 0, 25)
    assert found.loss <= -0.5e-4 * found.step < 0 and abs(found.slope) <= 0.45


SCHEDULES = [
    (lambda: lr.NaturalExpDecay(8, math.log(2)), [8, 4, 2, 1]),
    (lambda: lr.InverseTimeDecay(6, 1), [6, 3, 2, 1.5]),
    (lambda: lr.MultiplicativeDecay(1, lambda epoch: epoch + 1), [1, 2, 6, 24]),
    (lambda: lr.LinearLR(4, 2, 0.5), [2, 3, 4, 4]),
    (lambda: lr.PolynomialDecay(4, 2, 0, cycle=True), [4, 2, 0, 1, 0]),
    (lambda: lr.CosineAnnealingWarmRestarts(4, 1, 2), [4, 4, 2, 4, 2 + 2**0.5, 2]),
    (lambda: lr.CosineAnnealingWarmRestarts(4, 2), [4, 2, 4, 2]),
    (lambda: lr.CyclicLR(1, 5, 1, 2, "triangular2"), [1, 5, 3, 1, 3, 2]),
    (lambda: lr.CyclicLR(1, 5, 1, mode="exp_range", exp_gamma=0.5), [1, 3, 1, 1.5]),
    (lambda: lr.OneCycleLR(8, 6, 2, 0, 0.5), [4, 6, 8, 6, 2, 0, 0]),
    (lambda: lr.OneCycleLR(8, 5, 2, 0, 0.4, "linear", True), [4, 8, 4, 2, 0]),
]


@pytest.mark.parametrize(("make", "expected"), SCHEDULES)
def test_schedules_resume_at_any_step(make, expected):
    schedule, rates = make(), []
    for _ in expected:
        rates.append(schedule())
        state, schedule = schedule.state_dict(), make()
        schedule.set_state_dict(state)
        schedule.step()
    assert rates == pytest.approx(expected)


def test_a_plateau():
    def make():
        return lr.ReduceOnPlateau(8, factor=0.5, patience=1, threshold=0.1, cooldown=1, min_lr=3)

    schedule, rates = make(), []
    for loss in math.nan, -10, -10.5, -10.9, 0, 0, -12, 0, 0:
        state, schedule = schedule.state_dict(), make()
        schedule.set_state_dict(state)
        schedule.step(ag.asarray(loss))
        rates.append(schedule())
    assert rates == [8, 8, 8, 4, 4, 4, 4, 4, 3]


def filled(init, shape, dtype="float64"):
    ag.seed(0)
    init(x := ag.empty(shape, dtype=dtype))
    return x


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_orthogonal(dtype):
    wide = stored(filled(initializer.Orthogonal(2), [3, 2, 4], dtype)).reshape(3, 8)
    tall = stored(filled(initializer.Orthogonal(2), [5, 3], dtype)).T
    for rows in wide, tall:
        assert abs(rows @ rows.conj().T / 4 - np.eye(3)).max() < 4 * ag.finfo(dtype).eps
        assert rows.imag.any() == (dtype in COMPLEX)


def test_the_other_initialisers():
    exact, init = scipy.stats.truncnorm(-0.5, 1.5, 1, 2), initializer.TruncatedNormal(1, 2, 0, 4)
    assert scipy.stats.kstest(stored(filled(init, [5000])), exact.cdf).pvalue > 0.01
    assert stored(filled(init, [20000], "complex64")).var() == pytest.approx(exact.var(), rel=0.03)
    kaiming = initializer.KaimingNormal(nonlinearity="tanh", mode="fan_out")
    assert stored(filled(kaiming, [400, 100])).std() == pytest.approx(1 / 6, rel=0.02)
    x = ag.randn([1, 4, 5, 5])
    assert_close(nn.Conv2D(4, 4, 3, padding=1, groups=2, weight_attr=initializer.Dirac(2))(x), x)
    for line in [0.25, 0.75, 0.75, 0.25], [0.5, 1, 0.5]:
        weight = filled(initializer.Bilinear(), [2, 1, len(line), len(line)])
        assert_close(weight[1, 0], np.outer(line, line))
    initializer.set_global_initializer(initializer.Constant(2), initializer.Constant(3))
    try:
        assert [x.item() for x in nn.Conv1D(1, 1, 1).parameters()] == [2, 3]
        assert nn.Linear(1, 1, initializer.Constant(5)).weight.item() == 5
    finally:
        initializer.set_global_initializer(None)
    assert nn.Linear(1, 1).bias.item() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: optimizer.RMSProp(1, 1.5, parameters=w), r"RMSProp: rho .* not 1.5"),
        (lambda w: optimizer.Rprop(parameters=w, etas=(2, 3)), "Rprop: it needs 0 < etas"),
        (lambda w: optimizer.LBFGS(parameters=w, line_search_fn="x"), "LBFGS: line_search_fn"),
        (lambda w: optimizer.LBFGS(parameters=w).step(lambda: 1), "must call backward"),
        (lambda w: nn.ClipGradByValue(1, 2), "min is 2.0, but max is 1.0"),
        (lambda w: lr.OneCycleLR(1, 9, phase_pct=0.6, three_phase=True), "phase_pct is 0.6"),
        (lambda w: initializer.TruncatedNormal(a=1, b=0), "holds next to nothing"),
        (lambda w: initializer.Orthogonal()(w[0]), r"Orthogonal: .* the shape is \(\)"),
        (lambda w: initializer.calculate_gain("x"), "'x' is not one of"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, RuntimeError), match=message):
        call([leaf(1)])
