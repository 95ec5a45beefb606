"""Each GPU kernel on shapes that take several blocks, tiles or passes, against NumPy."""

import math

import numpy as np
import pytest
from support import COMPLEX, dtype_id, stored, strided

import argand as ag
from argand.testing import assert_close

pytestmark = pytest.mark.gpu


@pytest.fixture
def generator():
    return np.random.default_rng(7)


def assert_equal(actual, expected):
    assert actual.device == "cuda:0"
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.complex128])
def test_pointwise_at_every_alignment_and_tail(generator, dtype):
    values = generator.integers(-9, 9, (3, 2100)).astype(dtype)
    x = ag.asarray(values)
    for start, stop in [(0, 2100), (0, 2096), (1, 2100), (2, 2051), (4, 7), (8, 2056)]:
        assert_equal(x[0, start:stop] * x[1, start:stop], (values[0] * values[1])[start:stop])
        assert_equal(x[:, start:stop] * x[2, start:stop], (values * values[2])[:, start:stop])
    x[1:, 3:-2] *= x[0, 3:-2]
    values[1:, 3:-2] *= values[0, 3:-2]
    assert_equal(x, values)


def test_complex_views_that_are_aligned_only_as_their_parts(generator):
    parts = generator.integers(-3, 3, 1 + 2 * 40 * 40).astype(np.float32)
    values = parts[1:].view(np.complex64).reshape(40, 40)
    z = ag.as_complex(ag.asarray(parts)[1:].reshape((40, 40, 2)))
    assert_equal(z * z, values * values)
    assert_equal(z[[3, 1]], values[[3, 1]])
    assert_equal(z @ z, values @ values)


def test_many_axes_that_do_not_merge(generator):
    values = generator.integers(0, 99, (2,) * 11).astype(np.int64)
    order = [10, 3, 8, 1, 6, 0, 9, 2, 7, 4, 5]
    x = ag.permute_dims(ag.asarray(values), order)
    assert_equal(ag.clone(x), values.transpose(order))
    assert_equal(ag.sum(x, axis=(0, 2, 4, 6, 8)), values.transpose(order).sum((0, 2, 4, 6, 8)))


def test_offsets_beyond_32_bits():
    step = 2**30 + 3
    x = ag.empty(4 * step + 8, dtype=ag.int8)[::step]
    values = np.array([5, -1, 7, 3, 9], np.int8)
    x[...] = values
    assert_equal(x[::-1] + x, values[::-1] + values)
    assert_equal(ag.max(x), np.int8(9))
    x[[4, 0]] = x[[3, 2]]
    assert [x[i].item() for i in range(5)] == [7, -1, 7, 3, 3]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((70001,), 0),
        ((3, 20001), 1),
        ((20001, 3), 0),
        ((700, 5), 1),
        ((5, 700), 0),
        ((300, 67), 0),
        ((9, 130, 11), (0, 2)),
    ],
)
def test_reductions(generator, shape, axis):
    values = generator.integers(-(10**6), 10**6, shape).astype(np.int32)
    for x in (ag.asarray(values), strided(ag.asarray(values))):
        assert_equal(ag.sum(x, axis=axis), values.sum(axis, dtype=np.int64))
        assert_equal(ag.min(x, axis=axis), values.min(axis))


def test_long_sums_stay_accurate():
    x = ag.broadcast_to(ag.asarray(0.1, dtype=ag.float64), (300_000,))
    assert_close(ag.sum(x), math.fsum([0.1] * 300_000), ulps=1)
    assert ag.sum(ag.asarray([1e100, 1, -1e100, 1], dtype=ag.float64)).item() == 2
    assert ag.sum(ag.asarray([1, np.inf, 1], dtype=ag.float64)).item() == np.inf


@pytest.mark.parametrize(
    ("shape", "axis"), [((5000,), 0), ((70, 33), 1), ((4200, 33), 0), ((3, 2049, 2), 1)]
)
def test_scans(generator, shape, axis):
    values = generator.integers(-99, 99, shape)
    assert_equal(ag.cumulative_sum(ag.asarray(values), axis=axis), values.cumsum(axis))


def test_a_long_recurrence(generator):
    values = generator.uniform(-30, 30, (2, 2500))
    expected = np.logaddexp.accumulate(values.astype(np.longdouble), axis=1)
    assert_close(ag.logcumsumexp(ag.asarray(values), axis=1), expected, ulps=4, floor=30)


@pytest.mark.parametrize("shape", [(1,), (90, 13), (2, 1024), (2, 1025), (5003,)])
def test_sorting_is_stable(generator, shape):
    values = generator.choice([-np.inf, -2.5, -0.0, 0.0, 1e-40, 1, 3, np.inf, np.nan], shape)
    values = values.astype(np.float32)
    assert_equal(ag.argsort(ag.asarray(values)), np.argsort(values, kind="stable"))


@pytest.mark.parametrize("k", [1, 13, 1500])
def test_the_largest_of_a_long_row(generator, k):
    values = generator.integers(-500, 500, (2, 4500))
    assert_equal(ag.topk(ag.asarray(values), k)[1], np.argsort(-values, kind="stable")[:, :k])


def test_searching_and_masks(generator):
    table, values = np.sort(generator.integers(0, 200, 900)), generator.integers(-5, 205, 3000)
    for side in ("left", "right"):
        found = ag.searchsorted(ag.asarray(table), ag.asarray(values), side=side)
        assert_equal(found, np.searchsorted(table, values, side))
    x = ag.asarray(values)
    assert_equal(x[x > 100], values[values > 100])


def test_scatters_take_repeated_indices_in_order(generator):
    index = generator.integers(-40, 40, 1500)
    values = generator.standard_normal((1500, 3)).astype(np.float32)
    expected = np.zeros((40, 3), np.float32)
    np.add.at(expected, index, values)
    x = ag.index_add(ag.zeros((40, 3)), ag.asarray(index), 0, ag.asarray(values))
    assert_equal(x, expected)
    x[index] = values
    for position, row in zip(index, values, strict=True):
        expected[position] = row
    assert_equal(x, expected)
    assert_equal(x[index], expected[index])


def test_the_first_bad_index_is_reported_and_nothing_is_written():
    x = ag.zeros((4, 3))
    index = ag.asarray([0] * 300 + [-5] + [1] * 300 + [9])
    with pytest.raises(
        IndexError, match=r"^getitem: index -5 is out of range for axis 0 of size 4"
    ):
        x[index]
    with pytest.raises(IndexError, match=r"^setitem: index -5 is out of range"):
        x[index] = 1
    assert_equal(x, np.zeros((4, 3), np.float32))


def whole_numbers(generator, shape, dtype):
    """So small that a product's every partial sum is exact, in any order and dtype."""
    re, im = generator.integers(-2, 3, (2, *shape))
    return ag.asarray(re + 1j * im if dtype in COMPLEX else re, dtype=dtype)


@pytest.mark.parametrize(
    "dtype",
    [ag.int16, ag.float16, ag.bfloat16, ag.float32, ag.float64, ag.complex32, ag.complex64],
    ids=dtype_id,
)
def test_products_in_every_layout(generator, dtype):
    def check(x, y):
        assert_close(x @ y, stored(x) @ stored(y), ulps=0)

    x = whole_numbers(generator, (2, 19, 35), dtype)
    y = whole_numbers(generator, (2, 35, 18), dtype)
    check(x, y)
    check(ag.clone(x.mT).mT, y[0])
    check(x[:, 1:, 2:], ag.clone(y.mT).mT[::-1, 2:, :-1])
    check(strided(x), ag.broadcast_to(y[:, :1], y.shape))
    check(x[:, :1], y[:, :, :1])


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.complex32], ids=dtype_id)
def test_half_precision_products_sum_in_float32(dtype):
    assert (ag.ones((1, 4096), dtype=dtype) @ ag.ones((4096, 1), dtype=dtype)).item() == 4096


def test_products_of_several_tiles_and_of_uneven_stacks(generator):
    def check(x_shape, y_shape, dtype):
        x, y = (generator.integers(-9, 9, shape).astype(dtype) for shape in (x_shape, y_shape))
        assert_equal(ag.asarray(x) @ ag.asarray(y), x @ y)

    check((66, 17), (17, 130), np.int64)
    check((9, 600), (600, 10), np.int64)
    check((300, 4, 4), (300, 4, 4), np.complex64)
    check((3, 1, 2, 40), (4, 40, 3), np.float32)
    check((17, 1, 2, 40), (2, 40, 3), np.float32)


@pytest.mark.parametrize("dtype", [ag.complex32, ag.complex128], ids=dtype_id)
def test_conjugates_in_the_gradients_of_large_products(generator, dtype):
    x, y, seed = (
        whole_numbers(generator, shape, dtype) for shape in [(2, 19, 35), (2, 35, 18), (2, 19, 18)]
    )
    for left in (x, ag.clone(x.mT).mT.detach()):
        left.requires_grad = y.requires_grad = True
        of_x, of_y = ag.grad(ag.bmm(left, y), [left, y], [seed])
        assert_close(of_x, stored(seed) @ stored(y).conj().mT, ulps=0)
        assert_close(of_y, stored(x).conj().mT @ stored(seed), ulps=0)


SAMPLERS = {
    "rand": lambda device: ag.rand(1031, ag.float16, device=device),
    "randn": lambda device: ag.randn(1031, device=device),
    "complex randn": lambda device: ag.randn(517, ag.complex128, device=device),
    "randint": lambda device: ag.randint(-5, 1000, [300], device=device),
    "wide randint": lambda device: ag.randint(0, 2**62 + 12345, [300], device=device),
    "gamma": lambda device: ag.standard_gamma(ag.linspace(0.01, 3, 2000, device=device)),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_seed_gives_the_samples_of_the_cpu(name):
    ag.seed(11)
    expected = SAMPLERS[name]("cpu").numpy()
    ag.seed(11)
    assert_equal(SAMPLERS[name]("cuda"), expected)


def test_dirichlet_samples():
    ag.seed(5)
    concentration = np.array([1e-5, 0.3, 2.0, 7.7])
    distribution = ag.distribution.Dirichlet(ag.asarray(concentration))
    samples = distribution.sample([4000]).numpy()
    mean = concentration / concentration.sum()
    spread = np.sqrt(mean * (1 - mean) / (concentration.sum() + 1))
    assert np.all(np.abs(samples.mean(0) - mean) < 4 * spread / np.sqrt(4000))
    assert_close(samples.std(0)[2:], spread[2:], rtol=0.05)
    for value in (1e-5, 1e308):
        rows = ag.distribution.Dirichlet(ag.full(1500, value, dtype=ag.float64)).sample([2]).numpy()
        assert_close(np.array([math.fsum(row) for row in rows]), [1, 1], ulps=2)


def test_a_permutation():
    ag.seed(5)
    order = ag.randperm(3000).numpy()
    assert sorted(order) == list(range(3000))
    assert abs(np.corrcoef(order, np.arange(3000))[0, 1]) < 4 / np.sqrt(3000)
