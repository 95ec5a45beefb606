"""A saved function with free sizes gives eager mode's results at every size, or is refused."""

import copy
import math
import operator
import random

import numpy as np
import pytest
from support import random_tensor

import argand as ag
from argand.distribution import Dirichlet, Normal
from argand.jit import InputSpec, load, save
from argand.nn import functional

ROWS = InputSpec([None, 4], "float64")


def rows(count, seed=0):
    return random_tensor(np.random.default_rng(seed), (count, 4), ag.float64)


def saved(folder, function, *specs):
    save(function, folder / "f", specs)
    return load(folder / "f")


def check(loaded, function, *arguments):
    ag.seed(2)
    found = loaded(*arguments)
    ag.seed(2)
    wanted = function(*arguments)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    np.testing.assert_array_equal(found.numpy(), wanted.detach().numpy())


def writing(x):
    y = ag.zeros([x.shape[0] + 2, 4], dtype=x.dtype).T
    y[:, 1 : x.shape[0] + 1] = x.T
    y[0, x.shape[0]] = x.size
    y *= x.shape[0]
    return y.flatten_()[y.shape[0] // 2 :]


def gradient(x):
    with ag.enable_grad():
        x = x.detach()
        x.requires_grad = True
        y = ag.cumulative_sum(x, axis=0)[::2]
        y.register_hook(lambda g: g / g.shape[0])
        return ag.grad(ag.mean(y**2), x)[0]


def sampling(x):
    normal = Normal(x, 1.0)
    drawn = Dirichlet(ag.exp(x.T)).sample([x.shape[0]])
    return normal.sample([x.shape[0]]).mT + drawn + ag.ones(normal.batch_shape).sum()


RIGHT = {
    "mean": lambda x: x / x.shape[0],
    "reflected": lambda x: x.shape[0] - np.float64(2) * x.shape[0] * x,
    "reshape": lambda x: ag.tanh(x).reshape([x.shape[0], -1, 2]),
    "size": lambda x: x.reshape([x.size]),
    "arange": lambda x: ag.arange(x.shape[0]) * x.shape[0] ** -0.5,
    "complex": lambda x: ag.exp(-2j * math.pi / x.shape[0] * x),
    "slices": lambda x: x[x.shape[0] // 2 :: x.shape[0] % 3 + 1, x.shape[0] % 4],
    "ceil": lambda x: x[: math.ceil(x.shape[0] / 3)],
    "bits": lambda x: x[: (x.shape[0] + 1) >> 1],
    "stride": lambda x: ag.sum(x[::128]) / x[::128].shape[0],
    "uncut": lambda x: ag.sum(x[:100]) + ag.sum(ag.roll(x, 32, axis=0)[0]) + ag.sum(x),
    "untiled": lambda x: ag.concat([ag.broadcast_to(x[:1], x.shape), x]),
    "list": lambda x: ag.asarray([x.shape[0], 0.5, x.shape[0] / 7], dtype="float64"),
    "index list": lambda x: x[[0, x.shape[0] - 1]],
    "number": lambda x: ag.asarray(x.shape[0]),
    "mask": lambda x: ag.sum(x[x > 0]) / x[x > 0].shape[0],
    "count as a tensor": lambda x: ag.ones([ag.sum(x > 0)]),
    "split": lambda x: ag.split(x, [1, x.shape[0] - 1])[1],
    "real parameter": lambda x: functional.leaky_relu(x, 1 / x.shape[0]),
    "padding": lambda x: functional.pad(x, [0, -x.shape[0] % 8, 0, 0]),
    "fft": lambda x: ag.fft.irfft(ag.fft.rfft(x, axis=0), n=x.shape[0], axis=0),
    "fixed axis": lambda x: ag.stack([(x * i)[:, i] for i in range((x + 1).shape[1])]),
    "fixed root": lambda x: x / math.sqrt((x + 1).shape[1]),
    "constant view": lambda x: ag.asarray(list(range(400)))[: x.shape[0]] + 0,
    "isinstance": lambda x: x * x.shape[0] if isinstance(x.shape[0], int) else x,
    "identity": lambda x: -x if x.astype(x.dtype, copy=False) is x else x,
    "printing": lambda x: print(x.shape, x, f"{x.shape[0]:3}") or x,
    "writing": writing,
    "gradient": gradient,
    "sampling": sampling,
}


@pytest.mark.parametrize("function", RIGHT.values(), ids=RIGHT)
def test_a_free_size_is_followed(tmp_path, function):
    loaded = saved(tmp_path, function, ROWS)
    for count in (1, 7, 32, 300):
        check(loaded, function, rows(count))


def test_two_free_sizes_are_independent(tmp_path):
    def attention(q, k):
        return ag.tril(q @ k.mT, k=k.shape[0] - q.shape[0])

    loaded = saved(tmp_path, attention, ROWS, ROWS)
    for queries, keys in [(1, 8), (5, 5), (9, 2)]:
        check(loaded, attention, rows(queries), rows(keys, 1))


def test_a_loaded_function_keeps_its_free_sizes_inside_another(tmp_path):
    inner = saved(tmp_path, RIGHT["stride"], ROWS)
    outer = saved(tmp_path, lambda x: inner(x[1:]), ROWS)
    check(outer, lambda x: RIGHT["stride"](x[1:]), rows(300))


FROZEN = {
    "chunks": lambda x: ag.concat([x[i : i + 128] for i in range(0, x.shape[0], 128)]),
    "few chunks": lambda x: ag.stack([x[0]] * ((x.shape[0] + 9999) // 10000)),
    "len": lambda x: x / len(x),
    "len of a stride": lambda x: x / len(x[::1000]),
    "int": lambda x: x[: int(x.shape[0] * 0.5)],
    "math": lambda x: x / math.sqrt(x.shape[0]),
    "numpy": lambda x: x * np.ones(4) * np.sqrt(x.shape[0]),
    "dict": lambda x: x * {32: 1}[x.shape[0]],
    "member": lambda x: x * x.shape[0].bit_length(),
    "copy": lambda x: x * copy.deepcopy(x.shape[0]),
    "numpy list": lambda x: x * np.array([x.shape[0]] * 4),
    "loop": sum,
    "results": lambda x: ag.unstack(x)[0],
    "plain result": lambda x: (x, x.shape[0]),
    "text": lambda x: (x, f"{x.shape[0]} rows"),
}


@pytest.mark.parametrize("function", FROZEN.values(), ids=FROZEN)
def test_a_use_that_would_freeze_it_is_refused(tmp_path, function):
    with pytest.raises(ValueError, match=r"^jit\.save: .*size given as -1"):
        saved(tmp_path, function, ROWS)


def test_a_comparison_becomes_a_check(tmp_path):
    loaded = saved(tmp_path, lambda x: x if x.shape[0] < 1000 else -x, ROWS)
    check(loaded, lambda x: x, rows(999))
    with pytest.raises(ValueError, match=r"leave the path .* no longer holds: 1000 < 1000"):
        loaded(rows(1000))


def test_a_frozen_size_that_no_trial_changes_is_checked_when_the_file_runs(tmp_path):
    loaded = saved(tmp_path, lambda x: x / len(x[:8]), ROWS)
    check(loaded, lambda x: x / 8, rows(9))
    with pytest.raises(ValueError, match="len took a size as the plain number 8, and it is now 3"):
        loaded(rows(3))


def test_a_size_that_outlives_the_trace_is_a_number(tmp_path):
    kept = []
    saved(tmp_path, lambda x: kept.append(x.shape[0]) or x, ROWS)
    assert (kept[0] + 1, list(range(kept[0]))[-1], repr(kept[0])) == (33, 31, "32")


def test_arithmetic_is_pythons(tmp_path):
    chooser = random.Random(0)
    names = ["add", "sub", "mul", "truediv", "floordiv", "mod"]
    steps = [
        (getattr(operator, name), number, order)
        for name in names
        for number in (3, -7, 2.5, -0.75)
        for order in (1, -1)
    ]

    def function(x):
        n = x.shape[0] - 40
        values = [apply(*(n, number)[::order]) for apply, number, order in steps]
        values += [n**3, abs(n) ** 0.5, 2.0**n, n**-2, -n, round(n / 2), math.floor(n / 3)]
        return ag.asarray([*values, math.trunc(n / 3), *divmod(n, 6)], dtype="float64")

    loaded = saved(tmp_path, function, ROWS)
    for count in [*chooser.sample(range(40), 5), *chooser.sample(range(41, 200), 5)]:
        check(loaded, function, rows(count))
    with pytest.raises(ValueError, match="divides by zero"):
        loaded(rows(40))
