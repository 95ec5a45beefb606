"""qr, eigh and svd with one matrix in each lane, and on either side of the largest such shape."""

import numpy as np
import pytest
from support import COMPLEX, PRECISE, dtype_id, stored

import argand as ag
from argand import linalg

SIDES = [1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 33, 34, 41, 50, 70]
SHAPES = [(side, side) for side in SIDES] + [(1, 6), (6, 1), (8, 3), (3, 8), (5, 16), (40, 6)]
SHAPES += [(45, 37), (37, 45), (80, 20)]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def hard_matrices(shape, dtype, hermitian=False):
    generator = np.random.default_rng(shape)
    limits = ag.finfo(dtype)

    def normal(*sizes):
        values = generator.normal(size=sizes)
        return values + 1j * generator.normal(size=sizes) if dtype in COMPLEX else values

    def with_values(values):
        u, _, vh = np.linalg.svd(normal(*shape), full_matrices=False)
        return (u * values) @ (adjoint(u) if hermitian else vh)

    count, plain = min(shape), normal(*shape)
    matrices = [
        *normal(6, *shape),
        np.zeros(shape),
        np.ones(shape),
        -np.eye(*shape),
        np.eye(*shape)[::-1],
        np.eye(*shape, 1),
        np.eye(*shape, 1) + np.eye(*shape) * (np.arange(shape[1]) % 3),
        plain * (generator.random(shape) < 0.3),
        with_values(np.arange(count) % 2),
        with_values(np.arange(count) == 0),
        with_values(np.ones(count)),
        with_values(1 + limits.eps * np.arange(count)),
        with_values(np.geomspace(1, limits.eps, count)),
        plain * np.geomspace(1e-7, 1, shape[1]),
        plain * np.geomspace(1, limits.smallest_normal, shape[1]),
        plain * limits.max**0.7,
        plain * (limits.max / 256),
        plain * limits.smallest_normal**0.6,
        plain * limits.smallest_normal * 16,
        plain,
    ]
    stack = np.stack(matrices)
    return ag.asarray(stack / 2 + adjoint(stack) / 2 if hermitian else stack, dtype=dtype)


class Judge:
    """Holds each matrix's errors to a few roundings of its own largest element."""

    def __init__(self, x):
        largest = np.abs(stored(x)).max(axis=(-2, -1), keepdims=True)
        self.scale = np.maximum(largest, ag.finfo(x.dtype).smallest_normal)
        self.x = stored(x) / self.scale
        limits, side = ag.finfo(x.dtype), max(x.shape[-2:])
        self.error = 2 * limits.eps if limits.bits == 16 else (2 * side + 6) * limits.eps
        self.norm = np.maximum(np.linalg.norm(self.x, 2, axis=(-2, -1), keepdims=True), 1)

    def row(self, values):
        return stored(values)[..., None, :] / self.scale

    def close(self, found, expected):
        assert (np.abs(found - expected) / self.norm).max() <= self.error

    def orthonormal(self, columns):
        assert np.abs(adjoint(columns) @ columns - np.eye(columns.shape[-1])).max() <= self.error


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(mode, dtype):
    for shape in SHAPES:
        x = hard_matrices(shape, dtype)
        judge, (q, r) = Judge(x), map(stored, linalg.qr(x, mode=mode))
        judge.orthonormal(q)
        judge.close(q @ (r / judge.scale), judge.x)
        assert not np.tril(r, -1).any()
        # The signs are LAPACK's.
        diagonals = [np.diagonal(y[:6], 0, -2, -1) for y in (r, np.linalg.qr(judge.x).R)]
        np.testing.assert_array_equal(*map(np.sign, (diagonals[0], diagonals[1].real)))


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
def test_eigh(dtype):
    for side in SIDES:
        x = hard_matrices((side, side), dtype, hermitian=True)
        judge, (values, vectors) = Judge(x), linalg.eigh(x)
        for found in (values, linalg.eigvalsh(x)):
            assert (np.diff(stored(found)) >= 0).all()
            judge.close(judge.row(found), np.linalg.eigvalsh(judge.x)[..., None, :])
        vectors = stored(vectors)
        judge.orthonormal(vectors)
        judge.close(judge.x @ vectors, vectors * judge.row(values))


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@pytest.mark.parametrize("full", [False, True])
def test_svd(full, dtype):
    for shape in SHAPES:
        x, count = hard_matrices(shape, dtype), min(shape)
        judge, (u, values, vh) = Judge(x), linalg.svd(x, full_matrices=full)
        for found in (values, linalg.svdvals(x)):
            assert (np.diff(stored(found), append=0) <= 0).all()
            judge.close(judge.row(found), np.linalg.svdvals(judge.x)[..., None, :])
        u, vh = stored(u), stored(vh)
        judge.orthonormal(u)
        judge.orthonormal(adjoint(vh))
        judge.close((u[..., :count] * judge.row(values)) @ vh[..., :count, :], judge.x)


@pytest.mark.host
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("name", ["qr", "eigh", "svd", "lstsq"])
def test_a_matrix_has_the_same_bits_alone_and_in_any_lane(name, dtype):
    def results(x):
        x = ag.asarray(x)
        found = linalg.lstsq(x, x[..., :1]) if name == "lstsq" else getattr(linalg, name)(x)
        return [result.numpy() for result in found]

    for side in (2, 3, 8):
        x = hard_matrices((side, side), getattr(ag, dtype), name == "eigh").numpy().copy()
        x[1, -1, 0], x[4, 0, 0] = np.nan, np.inf
        together = results(x)
        for number, matrix in enumerate(x):
            for alone, stack in zip(results(matrix), together, strict=True):
                if number not in (1, 4):
                    assert alone.tobytes() == stack[number].tobytes()
                elif name != "lstsq":
                    assert np.isnan(stack[number]).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("copies", [1, 7])
def test_blocks_of_very_different_sizes_keep_their_own_digits(copies, dtype):
    block, eps = np.array([[2, 1, 0], [1, 2, 1], [0, 1, 2]]), np.finfo(dtype).eps
    values = 2 + np.sqrt(2) * np.array([-1, 0, 1])
    for small in (2.0**-20, 2.0**-60, 2.0**-100):
        x = ag.asarray(np.kron(np.diag([1, small] * copies), block), dtype=dtype)
        expected = np.concatenate([values * small, values]).repeat(copies)
        np.testing.assert_allclose(linalg.eigvalsh(x).numpy(), expected, 8 * eps)
        np.testing.assert_allclose(linalg.svdvals(x).numpy(), expected[::-1], 8 * eps)


@pytest.mark.parametrize("side", [5, 50])
def test_the_values_of_a_diagonal_matrix_are_exact(side):
    for diagonal in np.random.default_rng(0).normal(size=(2, side)).astype(np.float32):
        for first in (diagonal[1], 0):
            diagonal[0] = first
            x = ag.asarray(np.diag(diagonal))
            assert linalg.eigvalsh(x).tolist() == sorted(diagonal)
            assert linalg.svdvals(x).tolist() == sorted(abs(diagonal), reverse=True)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_least_squares_of_full_and_lower_rank_in_one_batch(dtype):
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(2, 3, 9, 4)).astype(dtype)
    x[1, :, 3], x[2] = x[1, :, 0], 0
    solution, _, rank, values = linalg.lstsq(ag.asarray(x), ag.asarray(y))
    error = 64 * np.finfo(dtype).eps
    x = x.astype(np.complex128)
    assert rank.tolist() == [4, 3, 0]
    np.testing.assert_allclose(solution.numpy(), np.linalg.pinv(x, 1e-10) @ y, 0, error)
    np.testing.assert_allclose(values.numpy(), np.linalg.svdvals(x), 0, error)
