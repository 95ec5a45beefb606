"""Gradients that are gathered from pieces: their values, their cost, and their rounding."""

import numpy as np
import pytest
from support import COMPLEX, INEXACT, dtype_id, random_tensor, stored, strided
from support.memory import allocated_bytes

import argand as ag
from argand.testing import assert_close, gradcheck

NARROW = [ag.float16, ag.bfloat16, ag.complex32]


def flagged(x):
    x = x.detach()
    x.requires_grad = True
    return x


def filled_by_rows(x):
    out = ag.zeros_like(x)
    for i in range(len(x)):
        out[i] = x[i] * 2
    return [out]


def filled_by_columns(x):
    out = ag.zeros_like(x).mT * 1
    for i in range(len(x)):
        out[:, i] += x[i]
        out[:, i] += out[:, i]
    return [out]


def filled_by_tensor_index(x):
    out = ag.zeros_like(x)
    for i in ag.arange(len(x)):
        out[i] = x[i] * 2
    return [out]


def running_total(x):
    out = x * 1
    for i in range(1, len(x)):
        out[i] = out[i - 1] * 0 + out[i] * 2
    return [out[1:], x[0] * 2]


# Each uses every element of x twice, or once with a factor of 2.
LOOPS = {
    "unstack": lambda x: [*ag.unstack(x), *ag.unstack(x, axis=1)],
    "split": lambda x: [part * 2 for part in ag.split(x, len(x))],
    "iteration": lambda x: [*x, *reversed(x)],
    "transposed each time": lambda x: [x.T[:, i] * 2 for i in range(len(x))],
    "reshaped each time": lambda x: [x.reshape((len(x), 2, -1))[i] * 2 for i in range(len(x))],
    "sliced each time": lambda x: [x[i:][0] * 2 for i in range(len(x))],
    "tensor index": lambda x: [x[i] * 2 for i in ag.arange(len(x))],
    "take": lambda x: [ag.take(x, ag.asarray([i, i]), axis=0) for i in range(len(x))],
    "asarray": lambda x: [ag.asarray(list(x)), x],
    "rows written": filled_by_rows,
    "columns updated": filled_by_columns,
    "tensor index written": filled_by_tensor_index,
    "recurrence in place": running_total,
}


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize("name", LOOPS)
def test_each_element_gets_its_shares(name, dtype):
    values = random_tensor(np.random.default_rng(0), (5, 6), dtype)
    for x in map(flagged, (values, strided(values), values.mT.clone().mT)):
        for create_graph in (False, True):
            (found,) = ag.grad(LOOPS[name](x), x, create_graph=create_graph)
            assert found.dtype is dtype
            np.testing.assert_array_equal(stored(found.detach()), np.full((5, 6), 2))


@pytest.mark.parametrize("dtype", [ag.float64, ag.complex128], ids=dtype_id)
@pytest.mark.parametrize("name", LOOPS)
def test_pieces_have_second_derivatives(name, dtype):
    def function(x):
        return ag.concat([ag.sin(piece) for piece in LOOPS[name](ag.cos(x))], axis=None)

    gradcheck(function, [random_tensor(np.random.default_rng(1), (3, 2), dtype) / 3], order=2)


@pytest.mark.host
@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("dtype", [ag.float32, ag.bfloat16, ag.complex32], ids=dtype_id)
@pytest.mark.parametrize("name", LOOPS)
def test_a_piece_costs_its_own_size(name, dtype, create_graph):
    """A full-size gradient for each of the 512 pieces would allocate 512 times the tensor."""
    x = flagged(ag.ones([512, 64], dtype=dtype))

    def work():
        pieces = LOOPS[name](x)
        seeds = [flagged(ag.ones_like(piece)) for piece in pieces]
        (found,) = ag.grad(pieces, x, seeds, create_graph=create_graph)
        if create_graph:
            ag.grad(found, seeds)

    assert allocated_bytes(work).total < 64 * x.size * dtype.itemsize


def test_views_that_are_watched_get_their_own_gradient():
    x = flagged(ag.ones([3, 2]))
    hooked, asked, seen = x.T, x[1:], []
    hooked.register_hook(lambda gradient: seen.append(gradient.tolist()) or gradient * 10)
    of_x, of_asked = ag.grad([hooked[0], hooked[0, 1], asked[1], x[0]], [x, asked])
    assert seen == [[[1, 2, 1], [0, 0, 0]]]
    assert of_asked.tolist() == [[0, 0], [1, 1]]
    assert of_x.tolist() == [[11, 1], [20, 0], [11, 1]]


def test_given_and_returned_gradients_are_not_written_to():
    x, seed, seen = flagged(ag.ones([2])), ag.ones([2]), []
    y = x * 1
    y[0] = x[1] * 3
    y.register_hook(seen.append)
    of_y, of_x = ag.grad([y, y[1]], [y, x], [seed, None])
    assert seed.tolist() == [1, 1]
    assert of_y.tolist() == seen[0].tolist() == [1, 2]
    assert of_x.tolist() == [0, 5]


def test_repeated_index_is_written_by_the_last():
    base, values = flagged(ag.ones([4])), flagged(ag.ones([3]))
    out = base * 1
    out[1:][ag.asarray([2, 0, 2])] = values
    of_base, of_values = ag.grad(out, [base, values], ag.asarray([1.0, 2, 3, 4]))
    assert (of_base.tolist(), of_values.tolist()) == ([1, 0, 3, 0], [0, 2, 4])


USES = {
    "whole": lambda w: w * 1,
    "widened": lambda w: w.astype(ag.complex64),
    "piece": lambda w: w[:1],
    "view of a view": lambda w: w.reshape((2, 1)).T[0, :1],
    "gathered": lambda w: w[ag.asarray([0])],
    "real part": lambda w: ag.real(w)[0],
}


@pytest.mark.parametrize("dtype", NARROW, ids=dtype_id)
@pytest.mark.parametrize("use", USES)
def test_many_uses_add_up_wide(use, dtype):
    """In 16 bits, a sum of ones stalls at 256 or 2,048."""
    leaf = flagged(ag.ones([2], dtype=dtype))
    for w in (leaf, leaf * 1):
        assert ag.grad([USES[use](w) for _ in range(2304)], leaf)[0][0].item() == 2304


@pytest.mark.parametrize("dtype", NARROW, ids=dtype_id)
def test_many_passes_add_up_wide(dtype):
    w = flagged(ag.ones([2], dtype=dtype))
    for _ in range(2304):
        w.backward()
    assert w.grad.tolist() == [2304, 2304]
    w.grad[0] = 7
    w.backward()
    assert w.grad.tolist() == [8, 2304]


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize(
    "shapes",
    [((6, 5), (7, 5, 1)), ((3, 1, 6, 5), (4, 5, 2)), ((4, 1, 5), (1, 5, 6)), ((2, 40), (3, 40, 2))],
)
def test_broadcast_product_gradient(shapes, dtype):
    generator = np.random.default_rng(2)
    x, y = (flagged(strided(random_tensor(generator, shape, dtype))) for shape in shapes)
    seed = random_tensor(generator, (x @ y).shape, dtype)
    a, b, g = stored(x.detach()), stored(y.detach()), stored(seed)
    for found, terms in zip(
        ag.grad(x @ y, [x, y], seed), [g @ b.conj().mT, a.conj().mT @ g], strict=True
    ):
        total = terms.sum(tuple(range(terms.ndim - found.ndim)))
        total = total.sum(tuple(i for i, n in enumerate(found.shape) if n == 1), keepdims=True)
        ulps = 6 if dtype in COMPLEX else 3
        assert_close(found, total, ulps=ulps, floor=np.abs(total).max())


@pytest.mark.parametrize(
    ("shape", "index_shape", "axis"),
    [
        ((1, 5), (4, 3), 1),
        ((5, 1), (2, 4), 0),
        ((1, 2, 5, 1), (3, 1, 2, 4), 2),
        ((1, 5), (0, 2), 1),
    ],
)
def test_broadcast_gather(shape, index_shape, axis):
    generator = np.random.default_rng(3)
    x, index = generator.normal(size=shape), generator.integers(-5, 5, index_shape)

    def gathered(x):
        return ag.take_along_axis(x, ag.asarray(index), axis=axis)

    found = gathered(flagged(ag.asarray(x))).detach()
    np.testing.assert_array_equal(found.numpy(), np.take_along_axis(x, index, axis))
    gradcheck(gathered, [ag.asarray(x)], order=2)
