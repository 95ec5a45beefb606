"""Optimisers against their published update rules in NumPy, and the schedules."""

import numpy as np
import pytest
from support import INEXACT, dtype_id, random_tensor, stored

import argand as ag
from argand import optimizer
from argand._core import ops
from argand.optimizer import lr
from argand.testing import assert_close

CASES = [
    (optimizer.SGD, {"weight_decay": 0.1}),
    (optimizer.Momentum, {"momentum": 0.8}),
    (optimizer.Momentum, {"momentum": 0.8, "use_nesterov": True, "weight_decay": 0.1}),
    (optimizer.Adam, {"weight_decay": 0.1}),
    (optimizer.AdamW, {"weight_decay": 0.1}),
]


def reference(kind, options, weight, gradients, rate=0.01):
    """On the real and imaginary parts apart."""
    weight, first, second = weight.view(float), 0, 0
    decay, momentum = options.get("weight_decay", 0), options.get("momentum", 0)
    for step, given in enumerate(gradients, 1):
        gradient = given.view(float) + decay * weight * (kind is not optimizer.AdamW)
        if issubclass(kind, optimizer.Adam):
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            direction = first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        else:
            first = momentum * first + gradient
            direction = gradient + momentum * first if "use_nesterov" in options else first
        weight = weight - rate * (direction + decay * weight * (kind is optimizer.AdamW))
    return weight.view(given.dtype)


def leaf(values, dtype="float32"):
    return ag.to_tensor(values, dtype, stop_gradient=False)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize(("kind", "options"), CASES)
def test_ten_steps(kind, options, dtype):
    generator = np.random.default_rng(0)
    start, *gradients = (random_tensor(generator, (3, 7), dtype) for _ in range(11))
    weights = [ag.clone(start), ag.clone(start.T).T]
    for weight in weights:
        weight.requires_grad = True
    descent = kind(0.01, parameters=weights, **options)
    for gradient in gradients:
        weights[0].grad = weights[1].grad = gradient
        descent.step()
    expected = reference(kind, options, stored(start), [stored(x) for x in gradients])
    for weight in weights:
        # With a master copy, 16 bits are rounded once.
        assert_close(weight, expected, ulps=0.75 if ag.finfo(dtype).bits == 16 else 12, floor=1)


def test_float16_survives_tiny_gradients_and_tiny_steps():
    weight = leaf([1, 1, 1], "float16")
    adam = optimizer.Adam(1e-5, parameters=[weight])
    for _ in range(200):
        weight.grad = ag.asarray([0, 1e-6, 6e4], dtype="float16")
        adam.step()
    assert_close(weight, [1, 0.998, 0.998], ulps=1)


def test_a_change_from_outside_replaces_the_master_weight():
    weight = leaf([1, 1], "bfloat16")
    descent = optimizer.SGD(1e-3, [weight])
    for step in range(12):
        if step == 4:
            with ag.no_grad():
                weight[0] = 0.5
        weight.grad = ag.ones_like(weight)
        descent.step()
    assert_close(weight, [0.492, 0.988], ulps=0.5)


def test_clipping_groups_and_unused_parameters():
    a, b, unused = leaf([0]), leaf([0j], "complex32"), leaf([1])
    groups = [{"params": [a, unused], "weight_decay": 0.5}, {"params": [b], "learning_rate": 2}]
    descent = optimizer.SGD(1, groups, grad_clip=ag.nn.ClipGradByGlobalNorm(5))
    a.grad, b.grad = ag.asarray([45000.0]), ag.asarray([60000j], dtype="complex32")
    descent.step()
    assert (a.item(), b.item(), unused.item()) == (-3, -8j, 1)
    descent.clear_grad()
    assert a.grad is None


def test_a_step_is_a_write():
    weight = leaf([1])
    weight.grad = ag.ones([1])
    loss, descent = weight * weight, optimizer.SGD(parameters=[weight])
    descent.step()
    with pytest.raises(RuntimeError, match="changed in place"):
        loss.backward()


@pytest.mark.parametrize("pure", [False, True])
@pytest.mark.parametrize("size", [5, 70_000])
def test_a_recorder_knows_what_an_update_writes(size, pure):
    def step(weight, velocity, x):
        before = weight * 2
        ops._momentum_update(weight, weight - x, None, velocity, 1, 0, 0.25, 0.5, False)
        return before + weight + velocity

    compiled = ag.jit.to_static(step, pure=pure)
    weight, velocity = ag.full([2 * size], 8.0)[::2], ag.zeros(size)
    # The gradients are 8, 6 and 3.5, so the velocities are 8, 10 and 8.5.
    for expected in (16 + 6 + 8, 12 + 3.5 + 10, 7 + 1.375 + 8.5):
        assert (compiled(weight, velocity, ag.zeros(size)).numpy() == expected).all()
    assert (weight.numpy() == 1.375).all()


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.complex32], ids=dtype_id)
def test_an_update_does_not_round_a_wide_gradient(dtype):
    wide = ag.result_type(dtype, ag.float32)
    weight, master = ag.ones(37, dtype=dtype), ag.ones(37, dtype=wide)
    ops._sgd_update(weight, ag.full([37], 2.0**20 + 1, dtype=wide), master, 2.0**-21, 0, 1)
    assert (weight.tolist(), master.tolist()) == ([0.5] * 37, [0.5 - 2.0**-21] * 37)


def test_bad_input():
    weight = leaf([1])
    for call, error, message in [
        (lambda: optimizer.SGD(), TypeError, "parameters must be a list"),
        (lambda: optimizer.SGD(-1, [weight]), ValueError, "learning_rate must be in"),
        (lambda: optimizer.SGD(1, [weight, weight]), ValueError, "each given once"),
        (lambda: optimizer.SGD(1, [weight * 2]), TypeError, "parameter 0 is no"),
        (lambda: optimizer.Adam(beta1=1, parameters=[weight]), ValueError, "beta1 must be in"),
        (lambda: lr.StepDecay(1, 0), ValueError, "step_size must be positive"),
    ]:
        with pytest.raises(error, match=message):
            call()
    weight.grad = ag.ones([1])
    momentum = optimizer.Momentum(parameters=[weight])
    momentum.step()
    with pytest.raises(ValueError, match="parameter 0 of this Adam"):
        optimizer.Adam(parameters=[weight]).set_state_dict(momentum.state_dict())


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (lr.StepDecay(8, 2, 0.5), [8, 8, 4, 4, 2]),
        (lr.ExponentialDecay(8, 0.5), [8, 4, 2, 1]),
        (lr.MultiStepDecay(8, [1, 3], 0.5), [8, 4, 4, 2, 2]),
        (lr.PiecewiseDecay([2], [3, 1]), [3, 3, 1, 1]),
        (lr.PolynomialDecay(5, 2, 1, 2), [5, 2, 1, 1]),
        (lr.CosineAnnealingDecay(5, 3, 1), [5, 4, 2, 1]),
        (lr.LambdaDecay(6, lambda epoch: 1 / (epoch + 1)), [6, 3, 2]),
        (lr.NoamDecay(4, 4, 16), [0, 1, 2, 3, 4, 8 / 5**0.5]),
        (lr.LinearWarmup(lr.ExponentialDecay(4, 0.5), 2, 0, 4), [0, 2, 4, 2, 1]),
    ],
)
def test_schedules(schedule, rates):
    weight = leaf([0], "float64")
    weight.grad = -ag.ones_like(weight)
    descent = optimizer.SGD(schedule, [weight])
    for total in np.cumsum(rates):
        descent.step()
        schedule.step()
        assert weight.item() == pytest.approx(total)
