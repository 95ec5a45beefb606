"""The samplers, by distribution: Kolmogorov-Smirnov distances and moments against SciPy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import NDArray
from scipy import stats

import argand as ag

REAL = ["float16", "bfloat16", "float32", "float64"]
PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
INEXACT = [*REAL, *PARTS]
COUNT = 200_000
# A right sampler exceeds KS_LIMIT / sqrt(count) about once in 100,000 tests.
KS_LIMIT = 2.5


@pytest.fixture(autouse=True)
def fixed_seed_and_threads() -> Iterator[None]:
    ag.seed(2024)
    threads = ag.get_num_threads()
    yield
    ag.set_num_threads(threads)


def limits(dtype: str) -> Any:
    dtype = PARTS.get(dtype, dtype)
    return ml_dtypes.finfo(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def parts(tensor: ag.Tensor) -> list[NDArray[np.float64]]:
    values = tensor.numpy()
    split = [values.real, values.imag] if np.iscomplexobj(values) else [values]
    return [part.astype(np.float64) for part in split]


def dirichlet(concentration: Sequence[Any], dtype: str, count: int) -> NDArray[np.float64]:
    sample = ag.distribution.Dirichlet(ag.asarray(concentration, dtype=dtype)).sample([count])
    assert sample.dtype == getattr(ag, dtype)
    return parts(sample)[0]


def assert_follows(sample: NDArray[np.float64], distribution: Any, dtype: str) -> None:
    """Rounding moves a sample by half an ULP, which moves the distribution function this far."""
    half_ulp = np.maximum(np.abs(sample) * limits(dtype).eps, limits(dtype).smallest_subnormal) / 2
    rounding = np.max(distribution.cdf(sample + half_ulp) - distribution.cdf(sample))
    distance = stats.kstest(sample, distribution.cdf).statistic
    assert distance < KS_LIMIT / np.sqrt(sample.size) + rounding

    mean, variance, kurtosis = distribution.stats("mvk")
    assert abs(sample.mean() - mean) < 5 * np.sqrt(variance / sample.size)
    assert abs(sample.var() / variance - 1) < 5 * np.sqrt((kurtosis + 2) / sample.size)


def assert_uncorrelated(x: NDArray[np.float64], y: NDArray[np.float64]) -> None:
    assert abs(np.corrcoef(x, y)[0, 1]) < 5 / np.sqrt(x.size)


@pytest.mark.parametrize("dtype", INEXACT)
def test_rand_is_uniform_and_never_one(dtype: str) -> None:
    for part in parts(ag.rand([COUNT], dtype=dtype)):
        assert part.min() >= 0
        assert part.max() < 1
        assert_follows(part, stats.uniform(), dtype)


@pytest.mark.parametrize("dtype", INEXACT)
def test_randn_is_normal_with_unit_variance(dtype: str) -> None:
    split = parts(ag.randn([COUNT], dtype=dtype))
    for part in split:
        assert_follows(part, stats.norm(scale=np.sqrt(1 / len(split))), dtype)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("sampler", [ag.rand, ag.randn])
def test_parts_neighbours_and_calls_are_independent(
    sampler: Callable[..., ag.Tensor], dtype: str
) -> None:
    real, imaginary = parts(sampler([COUNT], dtype=dtype))
    later, _ = parts(sampler([COUNT], dtype=dtype))
    for x, y in [(real, imaginary), (real[1:], real[:-1]), (real, later)]:
        assert_uncorrelated(x, y)
        assert_uncorrelated(x**2, y**2)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("concentration", [[0.5, 1, 2], [1, 1], [0.75, 8, 3, 1.5, 0.5, 20, 2, 1]])
def test_dirichlet_marginals_are_beta(concentration: list[float], dtype: str) -> None:
    sample = dirichlet(concentration, dtype, COUNT // 2)
    for column, alpha in zip(sample.T, concentration, strict=True):
        assert_follows(column, stats.beta(alpha, sum(concentration) - alpha), dtype)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("concentration", [[0.5, 1, 2], [1, 2], [1.5, 0.75, 2, 1, 3, 0.5, 1, 2]])
def test_dirichlet_distance_is_under_a_hundredth(concentration: list[float], dtype: str) -> None:
    """A sharp peak could not pass: rounding to bfloat16 alone costs up to density / 512."""
    sample = dirichlet(concentration, dtype, COUNT // 2)
    for column, alpha in zip(sample.T, concentration, strict=True):
        beta = stats.beta(alpha, sum(concentration) - alpha)
        assert stats.kstest(column, beta.cdf).statistic < 0.01


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("classes", [33, 65, 1500])
def test_dirichlet_with_many_classes(classes: int, dtype: str) -> None:
    concentration = np.resize([0.5, 1, 3], classes)
    sample = dirichlet(concentration.tolist(), dtype, COUNT * 3 // classes)
    for index in (0, classes // 2, classes - 1):
        alpha = concentration[index]
        assert_follows(sample[:, index], stats.beta(alpha, concentration.sum() - alpha), dtype)


def test_each_row_of_a_batch_has_its_own_concentration() -> None:
    concentration = np.array([[1, 2, 5], [0.25, 0.5, 0.25], [30, 10, 10], [4, 4, 0.5], [1, 1, 1]])
    sample = dirichlet(concentration.tolist(), "float32", COUNT // 10)
    assert sample.shape == (COUNT // 10, *concentration.shape)
    for index, row in enumerate(concentration):
        assert_follows(sample[:, index, 0], stats.beta(row[0], row[1:].sum()), "float32")


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("classes", [1, 3, 100, 100_000])
@pytest.mark.parametrize("alpha", [1e-5, 0.1, 1, 6e4])
def test_dirichlet_rows_sum_to_one(alpha: float, classes: int, dtype: str) -> None:
    sample = dirichlet([alpha] * classes, dtype, 100_000 // classes)
    assert sample.min() >= 0
    # Each entry is rounded once. A float64 row also carries the roundings of its own sum.
    roundings = 4 if dtype == "float64" else 1
    rounding = float(limits(dtype).eps) + classes * float(limits(dtype).smallest_subnormal)
    assert np.abs(sample.astype(np.longdouble).sum(axis=1) - 1).max() <= roundings * rounding / 2


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("subnormal", [False, True])
def test_tiny_concentrations_pick_a_corner(subnormal: bool, dtype: str) -> None:
    unit = float(limits(dtype).smallest_subnormal) if subnormal else 2.0**-17
    weights = np.array([1, 2, 5])
    sample = dirichlet((unit * weights).tolist(), dtype, COUNT)
    assert np.mean(sample.max(axis=1) > 0.99) > 0.999
    np.testing.assert_allclose(sample.mean(axis=0), weights / 8, atol=2.5 / np.sqrt(COUNT))


@pytest.mark.parametrize(("dtype", "alpha"), [("float32", 1e5), ("float64", 1e5), ("float64", 1e9)])
def test_huge_concentrations_keep_their_spread(dtype: str, alpha: float) -> None:
    sample = dirichlet([alpha, 3 * alpha], dtype, COUNT // 10)
    assert_follows(sample[:, 0], stats.beta(alpha, 3 * alpha), dtype)


@pytest.mark.parametrize("dtype", REAL[1:])
def test_the_largest_concentration_does_not_overflow(dtype: str) -> None:
    assert np.all(dirichlet([float(limits(dtype).max)] * 4, dtype, 100) == 0.25)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.host
def test_a_seed_gives_the_same_numbers_on_any_number_of_threads(dtype: str) -> None:
    def draw(threads: int) -> list[NDArray[np.float64]]:
        ag.set_num_threads(threads)
        ag.seed(7)
        return [
            *parts(ag.rand([COUNT + 1], dtype=dtype)),
            *parts(ag.randn([COUNT + 1], dtype=dtype)),
            dirichlet([0.3, 1, 4], dtype, COUNT // 3),
            dirichlet([[0.3, 1, 4], [2, 2, 2], [1, 9, 1]], dtype, COUNT // 9),
            dirichlet([0.5, 2] * 50, dtype, 1000),
            dirichlet([0.5, 2] * 25_000, dtype, 1),
        ]

    alone = draw(1)
    for threads in (2, 5):
        for expected, actual in zip(alone, draw(threads), strict=True):
            np.testing.assert_array_equal(actual, expected)
