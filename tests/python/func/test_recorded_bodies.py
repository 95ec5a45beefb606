"""What a body that is recorded once could get wrong, where a Python loop is right."""

import math

import numpy as np
import pytest

import argand as ag
from argand import func, nn
from argand.jit import to_static


def number(value):
    return ag.to_tensor(value, dtype="float64")


def test_an_unused_carry_adds_no_nan_to_the_gradient():
    def root(a):
        def step(carry):
            x = (carry[0] + a / carry[0]) / 2
            return x, ag.sqrt((x - carry[0]) ** 2)

        return func.while_loop(lambda carry: carry[1] > 0, step, (a, 1.0))[0]

    assert func.grad(root)(number(4)).item() == pytest.approx(0.25)


def test_a_weight_of_an_unused_carry_gets_no_gradient():
    used, unused = (ag.to_tensor(2.0, stop_gradient=False) for _ in range(2))
    last, _ = func.scan(lambda c, _: ((c[0] * used, c[1] * unused), None), (1.0, 1.0), length=3)
    last[0].backward()
    assert used.grad.item() == 12
    assert unused.grad is None


@pytest.mark.parametrize("outer", [func.grad, func.jacfwd])
@pytest.mark.parametrize("inner", [func.grad, func.jacfwd])
def test_a_clock_that_starts_at_zero_adds_no_nan(inner, outer):
    def f(w):
        def step(carry, _):
            total, time = carry
            return (total + w * w * ag.sqrt(time), time + 1), time

        (total, _), times = func.scan(step, (number(0), number(0)), length=3)
        return total + ag.sum(ag.sqrt(times))

    assert inner(f)(number(3)).item() == pytest.approx(6 * (1 + math.sqrt(2)))
    assert outer(inner(f))(number(3)).item() == pytest.approx(2 * (1 + math.sqrt(2)))


@pytest.mark.parametrize("mode", [ag.enable_grad, ag.no_grad])
def test_checkpoint_keeps_writes_to_its_arguments(mode):
    def f(x, mean, variance):
        return nn.functional.batch_norm(x, mean, variance, training=True, momentum=0.5)

    x = ag.to_tensor([[4.0], [8.0]], stop_gradient=False)
    mean = ag.zeros([1])
    with mode():
        y = func.checkpoint(f)(x, mean, ag.ones([1]))
    if y.requires_grad:
        y.sum().backward()
    assert mean.tolist() == [3]


def test_an_argument_that_is_also_written_from_outside():
    a = ag.zeros([2])

    def f(x):
        a.add_(1.0)
        return x * 1

    assert func.checkpoint(f)(a).tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="same memory"):
        func.scan(lambda carry, x: (carry + f(x), None), 0.0, a)


@pytest.mark.parametrize("read", [bool, ag.Tensor.item, ag.Tensor.tolist])
def test_a_loop_refuses_to_read_what_it_then_writes(read):
    count = ag.zeros([])

    def step(carry, _):
        carry = carry + (10.0 if read(count) else 1.0)
        count.add_(1.0)
        return carry, None

    with pytest.raises(RuntimeError, match=r"reads the values.*then writes"):
        func.scan(step, ag.zeros([]), length=3)
    assert func.checkpoint(step)(ag.zeros([]), None)[0].item() == 1
    assert count.item() == 1


@pytest.mark.parametrize("convert", [lambda a: a, ag.asarray, ag.to_tensor])
@pytest.mark.parametrize(
    "wrap",
    [
        func.checkpoint,
        lambda f: lambda x: func.cond(True, f, f, x),
        lambda f: to_static(f, pure=True),
    ],
)
def test_a_record_keeps_the_values_that_an_array_had(wrap, convert):
    def f(x):
        array = np.zeros(2, np.float32)
        for i in range(2):
            array[i] = 1
            x = x + convert(array)
        return x

    recorded = wrap(f)
    assert [recorded(ag.zeros([2])).tolist() for _ in range(2)] == [[2, 1], [2, 1]]


def test_samples_share_a_counter():
    steps = ag.zeros([])

    def f(row):
        def step(carry, _):
            i, total = carry
            steps.add_(1.0)
            return (i + 1, func.cond(i < 3, lambda: total + row[i], lambda: total)), None

        return func.scan(step, (0, 0.0), length=5)[0]

    count, totals = func.vmap(f, out_axes=(None, 0))(ag.arange(6.0).reshape([2, 3]))
    assert (count.item(), totals.tolist(), steps.item()) == (5, [3, 12], 5)


@pytest.mark.parametrize("rows", [[[4, 9], [-1, -4], [1, 16]], [[-1, -4], [-9, -1]]])
def test_a_shared_weight_gets_nothing_from_samples_that_take_the_other_branch(rows):
    x = ag.to_tensor(rows, dtype="float64", stop_gradient=False)
    weight = ag.to_tensor([2.0, 3.0], dtype="float64", stop_gradient=False)

    def f(row, w):
        return func.cond(row[0] > 0, lambda: ag.sqrt(row) @ w, lambda: ag.sum(row))

    func.vmap(lambda row: f(row, weight))(x).sum().backward()
    each = np.sqrt(np.maximum(rows, 0))
    np.testing.assert_allclose(weight.grad.numpy(), each.sum(0))
    slopes = np.where(each > 0, np.array([2, 3]) / 2 / np.sqrt(np.abs(rows)), 1)
    np.testing.assert_allclose(x.grad.numpy(), slopes)
    np.testing.assert_allclose(func.vmap(func.grad(f, 1), (0, None))(x, weight).tolist(), each)


def test_a_masked_write_of_a_number_needs_no_count():
    def rectified(x):
        x = x * 1
        x[x < 0] = 0
        return x

    x = ag.to_tensor([[1.0, -2.0], [-3.0, -4.0]])
    assert func.vmap(rectified)(x).tolist() == [[1, 0], [0, 0]]
    assert func.scan(lambda c, row: (c, rectified(row)), None, x)[1].tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("flag", [True, np.False_])
def test_a_number_from_either_branch_takes_the_dtype_of_the_other(flag):
    x = number(0.3)
    first, second = lambda: 0.1, lambda: x * 2
    assert func.cond(flag, first, second).item() == (0.1 if flag else 0.6)
    assert func.cond(flag, second, first).item() == (0.6 if flag else 0.1)


def test_a_loop_of_no_steps_computes_nothing():
    singular = ag.zeros([2, 2])
    last, _ = func.scan(lambda c, _: (ag.linalg.inv(singular) @ c, None), ag.ones([2]), length=0)
    assert last.tolist() == [1, 1]
