"""What the table's rows leave out: residuals on hard matrices, failures, and extreme input."""

import mpmath
import numpy as np
import pytest
import scipy.linalg
from support import PRECISE, dtype_id, stored

import argand as ag
from argand import linalg
from argand.testing import assert_close, gradcheck

NATIVE = ["float32", "float64", "complex64", "complex128"]
# Panels, their largest side, and LAPACK.
SIDES = [4, 16, 40]


def conditioned(shape, dtype, seed=0):
    """Random matrices whose condition number is a thousandth of 1 / epsilon."""
    generator = np.random.default_rng(seed)
    values = generator.normal(size=shape)
    if "complex" in dtype:
        values = values + 1j * generator.normal(size=shape)
    u, _, vh = np.linalg.svd(values, full_matrices=False)
    sizes = np.geomspace(1, 1000 * float(np.finfo(dtype).eps), min(shape[-2:]))
    return ((u * sizes) @ vh).astype(dtype)


def longer(x):
    return np.asarray(x).astype(np.clongdouble)


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def size(x):
    return np.sqrt(np.sum(np.abs(x) ** 2, axis=(-2, -1)))


def hermitian(a):
    return (a + adjoint(a)) / 2


def positive(a):
    return hermitian(scipy.linalg.polar(a)[1]).astype(a.dtype)


def solved(la, a):
    x = longer(la.solve(a, a[..., :2]))
    return size(a @ x - a[..., :2]) / size(x)


def inverted(la, a):
    x = longer(la.inv(a))
    return size(a @ x - np.eye(a.shape[-1])) / size(x)


def factored_by_cholesky(la, a):
    a = np.stack([positive(matrix) for matrix in a])
    lower = longer(la.cholesky(a))
    return size(lower @ adjoint(lower) - a)


def factored_by_qr(la, a):
    q, r = map(longer, la.qr(a))
    return size(q @ r - a) + size(adjoint(q) @ q - np.eye(a.shape[-1]))


def factored_by_svd(la, a):
    u, values, vh = map(longer, la.svd(a))
    return size((u * values[..., None, :]) @ vh - a)


def diagonalised(la, a):
    values, vectors = map(longer, la.eig(a))
    return size(a @ vectors - vectors * values[..., None, :])


def diagonalised_as_hermitian(la, a):
    values, vectors = map(longer, la.eigh(hermitian(a)))
    return size(hermitian(a) @ vectors - vectors * values[..., None, :])


class OnArrays:
    def __getattr__(self, name):
        return lambda *arrays: getattr(linalg, name)(*map(ag.asarray, arrays))


class SamePrecision:
    """SciPy's LAPACK calls, since NumPy would compute float32 in float64."""

    def __getattr__(self, name):
        options = {"cholesky": {"lower": True}, "eigh": {"driver": "evd"}}.get(name, {})

        def call(*stacks):
            each = [
                getattr(scipy.linalg, name)(*one, **options) for one in zip(*stacks, strict=True)
            ]
            return (
                map(np.stack, zip(*each, strict=True))
                if isinstance(each[0], tuple)
                else np.stack(each)
            )

        return call


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("dtype", NATIVE)
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(
    "residual",
    [
        solved,
        inverted,
        factored_by_cholesky,
        factored_by_qr,
        factored_by_svd,
        diagonalised,
        diagonalised_as_hermitian,
    ],
)
def test_residuals_are_as_small_as_lapacks(residual, side, dtype):
    a = conditioned((19, side, side), dtype)
    assert residual(OnArrays(), a).mean() <= 4 * residual(SamePrecision(), a).mean()


@pytest.mark.parametrize("dtype", NATIVE)
def test_least_squares_leaves_a_small_residual(dtype):
    a = conditioned((30, 8), dtype)
    b = a @ np.ones((8, 1), dtype)
    ours, theirs = linalg.lstsq(ag.asarray(a), ag.asarray(b), 0)[0], scipy.linalg.lstsq(a, b, 0)[0]
    assert size(a @ longer(ours) - b) <= 4 * size(a @ longer(theirs) - b)


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@pytest.mark.parametrize("side", [3, 20])
def test_a_failure_names_the_first_matrix(side, dtype):
    stack = np.tile(np.eye(side), (4, 5, 1, 1))
    stack[2, 3, 1, 1] = stack[3, 0, 0, 0] = 0
    a = ag.asarray(stack, dtype=dtype)
    for name, call, cause in [
        ("inv", lambda: linalg.inv(a), "singular"),
        ("solve", lambda: linalg.solve(a, a), "singular"),
        ("triangular_solve", lambda: linalg.triangular_solve(a, a), "singular"),
        ("cholesky", lambda: linalg.cholesky(a), "not positive definite"),
    ]:
        with pytest.raises(linalg.LinAlgError, match=rf"^{name}: .* index \[2, 3\] is {cause}$"):
            call()
    with pytest.raises(ValueError, match=r"^cholesky: the matrix is not positive definite"):
        linalg.cholesky(-a[0, 0])
    sign, logarithm = linalg.slogdet(a[2, 2:4])
    assert (sign.tolist(), logarithm.tolist()) == ([1, 0], [0, -np.inf])
    assert linalg.lu(a[2, 2:4], get_infos=True)[2].tolist() == [0, 2]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("side", [3, 20])
@pytest.mark.parametrize(
    "name",
    [
        "inv",
        "det",
        "cholesky",
        "qr",
        "eigh",
        "eigvalsh",
        "eig",
        "eigvals",
        "svd",
        "svdvals",
        "pinv",
        "matrix_exp",
    ],
)
def test_nan_spoils_its_own_matrix_alone(name, side, dtype):
    stack = np.tile(2 * np.eye(side, dtype=dtype), (3, 1, 1))
    clean = getattr(linalg, name)(ag.asarray(stack))
    stack[1, 2, 0] = np.nan
    spoiled = getattr(linalg, name)(ag.asarray(stack))
    for got, wanted in zip(
        *(r if isinstance(r, tuple) else [r] for r in (spoiled, clean)), strict=True
    ):
        np.testing.assert_array_equal(got.numpy()[::2], wanted.numpy()[::2])
        assert np.isnan(got.numpy()[1]).any()


@pytest.mark.parametrize("name", ["cholesky", "eigvalsh"])
@pytest.mark.parametrize("side", [3, 20])
def test_the_upper_triangle_is_not_read(name, side):
    lower = np.tril(np.ones((side, side))) + side * np.eye(side)
    result = getattr(linalg, name)(ag.asarray(lower + np.triu(np.full((side, side), np.nan), 1)))
    expected = getattr(np.linalg, name)(lower)
    if name == "eigvalsh" and result.device != "cpu":
        # These are the exact ones. LAPACK's are 18 ULPs off, and a GPU does not share its error.
        expected = [side] * (side - 1) + [2 * side]
    assert_close(result, expected, ulps=16, floor=side)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: linalg.inv(x), ValueError, r"inv: expected square matrices, but x is \[2, 3\]"),
        (lambda x: linalg.svd(x[0]), ValueError, r"svd: expected matrices, but x is \[3\]"),
        (
            lambda x: linalg.solve(x[:, :2], x.T),
            ValueError,
            r"solve: .*\[2, 2\] do not fit .*\[3, 2\]",
        ),
        (lambda x: linalg.qr(x, mode="r"), ValueError, "qr: the mode is 'reduced' or 'complete'"),
        (lambda x: linalg.matrix_norm(x, ord=3), ValueError, "matrix_norm: .* not 3"),
        (lambda x: linalg.matrix_norm(x, ord="max"), ValueError, "matrix_norm: .* not 'max'"),
        (lambda x: linalg.norm(x, [1]), TypeError, "norm: p must be a real number or a name"),
        (lambda x: linalg.cross(x.T, x.T), ValueError, "cross: axis -1 must have size 3"),
        (lambda x: linalg.lu_unpack(x, ag.asarray([1, 3])), IndexError, "from 1 to 2, not 3"),
        (lambda x: linalg.det(x[0, 0].broadcast_to([50000, 50000])), ValueError, "32-bit sizes"),
        (
            lambda x: linalg.qr(x[0, 0].broadcast_to([50000, 1]), mode="complete"),
            ValueError,
            "32-bit",
        ),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(ag.ones([2, 3]))


@pytest.mark.parametrize("dtype", NATIVE)
def test_nothing_overflows_where_the_result_fits(dtype):
    for scale in (np.finfo(dtype).max / 64, np.finfo(dtype).smallest_normal * 4):
        x = ag.asarray(np.array([[3, 0], [4, 0]], dtype) * scale)
        x.requires_grad = True
        for order, norm in [(2, 5), (3, 91 ** (1 / 3))]:
            assert_close(linalg.vector_norm(x, ord=order), norm * float(scale), ulps=3)
        assert_close(ag.grad(linalg.matrix_norm(x), x)[0], [[0.6, 0], [0.8, 0]], ulps=2)
        a = ag.asarray(np.array([[1, 2], [3, 2]], dtype) * scale)
        assert_close(linalg.solve(a, a), np.eye(2), ulps=4, floor=1)
    big = ag.eye(16, dtype=dtype) * 1e30
    assert_close(linalg.slogdet(big)[1], 16 * np.log(stored(big)[0, 0].real), ulps=2)


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, np.inf])
def test_the_gradient_of_a_norm_at_zero_is_zero(order):
    x = ag.to_tensor([0j, 0j], stop_gradient=False)
    assert ag.grad(linalg.vector_norm(x, ord=order), x)[0].tolist() == [0, 0]


def test_gradients_where_values_repeat_or_vanish():
    identity = ag.eye(3, dtype="complex128")
    gradcheck(linalg.pinv, [identity])
    gradcheck(lambda x: ag.sum(linalg.eigvalsh((x + ag.conj(x.T)) / 2) ** 2), [identity])
    gradcheck(lambda x: linalg.matrix_norm(x, ord="nuc"), [identity])
    gradcheck(linalg.det, [ag.asarray([[1, 2j, 3], [2, 4j, 6], [1, 0, 1]], dtype="complex128")])


def test_there_is_no_second_derivative_where_values_repeat():
    x = ag.to_tensor(np.eye(2), stop_gradient=False)
    for values in (linalg.eigvalsh, linalg.svdvals):
        with pytest.raises(RuntimeError, match="no higher derivative"):
            ag.grad(values(x) ** 2, x, create_graph=True)


def test_the_exponential_of_a_nearly_nilpotent_matrix():
    result = linalg.matrix_exp(ag.asarray([[1, 1e10], [0, 1]], dtype="float64"))
    assert_close(result, np.e * np.array([[1, 1e10], [0, 1]]), ulps=1024)


def test_the_vectors_that_complete_a_basis_have_no_gradient():
    x = ag.to_tensor([[1.0], [2.0]], stop_gradient=False)
    with pytest.raises(RuntimeError, match="full_matrices=False"):
        linalg.svd(x).U.backward()
    with pytest.raises(RuntimeError, match="mode='reduced'"):
        linalg.qr(x, mode="complete").Q.backward()


def test_rank_and_its_tolerance():
    x = ag.stack([ag.diag(ag.asarray([1, 1e-3, 1e-9]))] * 2)
    assert linalg.matrix_rank(x).tolist() == [2, 2]
    assert linalg.matrix_rank(x, rtol=ag.asarray([0.1, 0])).tolist() == [1, 3]
    assert linalg.pinv(x[0], rtol=0.1).tolist() == np.diag([1, 0, 0]).tolist()


def test_complex_eigenvalues_of_a_real_matrix():
    rotation = np.array([[0, -2, 0], [2, 0, 0], [1, 1, 3.0]])
    values, vectors = (result.numpy() for result in linalg.eig(ag.asarray(rotation)))
    assert_close(values[np.argsort(values.imag)], [-2j, 3, 2j], ulps=8, floor=3)
    assert_close(rotation @ vectors, vectors * values, ulps=8, floor=3)
    gradcheck(lambda x: ag.sum(ag.abs(linalg.eig(x)[1]) ** 4), [ag.asarray(rotation)])


def test_the_exponential_of_matrices_of_very_different_sizes():
    generator = np.random.default_rng(0)
    base = generator.normal(size=(3, 3)) + 1j * generator.normal(size=(3, 3))
    stack = np.stack([base * 1e-9, base, 30j * hermitian(base)])
    with mpmath.workdps(40):
        expected = [np.array(mpmath.expm(mpmath.matrix(a)).tolist(), complex) for a in stack]
    for got, wanted, ulps in zip(
        linalg.matrix_exp(ag.asarray(stack)), expected, [1, 8, 128], strict=True
    ):
        assert_close(got, wanted, ulps=ulps, floor=np.abs(wanted).max())


@pytest.mark.host
@pytest.mark.parametrize("side", [7, 150])
def test_neither_threads_nor_neighbours_change_a_bit(side):
    a = ag.asarray(conditioned((3 if side > 16 else 3001, side, side), "complex64"))
    before, results = ag.get_num_threads(), []
    try:
        for threads in (1, 3):
            ag.set_num_threads(threads)
            results.append(linalg.inv(a).numpy())
    finally:
        ag.set_num_threads(before)
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(linalg.inv(a[1]).numpy(), results[0][1])
