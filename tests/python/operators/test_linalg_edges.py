"""Linear algebra at extreme scales, at low rank, and where vectors have arbitrary phases."""

import itertools

import mpmath
import numpy as np
import pytest
from support import COMPLEX, dtype_id, stored
from support.edges import assert_near, exactly, gradient, leaf, octaves, random_values
from support.processes import run_program

import argand as ag
from argand import linalg
from argand.testing import gradcheck

NATIVE = [ag.float32, ag.float64, ag.complex64, ag.complex128]
each_native = pytest.mark.parametrize("dtype", NATIVE, ids=dtype_id)


def regular(side, dtype, columns=None):
    values = random_values((side, columns or side), dtype) / side + 1.5 * np.eye(side, columns)
    return np.roll(values, 1, 0)


def scalings(side, dtype):
    """Exponents of two for the rows and for the columns."""
    top, alternating = octaves(dtype), (-1) ** np.arange(side)
    zeros = np.zeros(side, int)
    yield alternating * (top * 3 // 4), zeros
    yield zeros, -alternating * (top * 3 // 4)
    yield np.sort(alternating) * (top // 2), alternating * (top // 3)
    for exponent in (-top - 6) // side, (top + 3) // side + 1, top - 2, -top - 3:
        yield zeros + exponent, zeros


def scaled(values, rows, columns):
    return values * np.ldexp(1.0, rows[:, None] + columns)


def unscaled(x, rows, columns):
    """A well-scaled matrix of doubles, and the powers of two by which x exceeds it."""
    powers = np.vectorize(lambda k: mpmath.ldexp(1, int(k)), [object])(rows[:, None] + columns)
    return (exactly(x) / powers).astype(complex), powers


@pytest.mark.parametrize("dtype", [*NATIVE, ag.bfloat16], ids=dtype_id)
@pytest.mark.parametrize("side", [2, 3, 17])
def test_determinants_and_cofactors_at_any_scale(side, dtype):
    for rows, columns in scalings(side, dtype):
        x = leaf(scaled(regular(side, dtype), rows, columns), dtype)
        base, powers = unscaled(x, rows, columns)
        det = np.linalg.det(base) * np.prod(np.diag(powers))
        assert_near(linalg.det(x), det, 8 * side, dtype)
        assert_near(
            linalg.slogdet(x)[1], mpmath.log(abs(det)), 2**20 * ag.finfo(dtype).eps + 64, dtype
        )
        cofactors = np.conj(np.linalg.inv(base).T * det / powers)
        assert_near(gradient(linalg.det(x), x), cofactors, 64 * side, dtype, each=side < 17)


@each_native
@pytest.mark.parametrize("side", [3, 17])
def test_systems_at_any_scale(side, dtype):
    top, zeros = octaves(dtype), np.zeros(side, int)
    for rows in (zeros - top - 8, zeros + top - 1, (-1) ** np.arange(side) * (top * 3 // 4)):
        a = leaf(scaled(regular(side, dtype), rows, zeros), dtype)
        b = leaf(scaled(random_values((side, 2), dtype), rows, zeros[:2]), dtype)
        base, sides = unscaled(a, rows, zeros)[0], unscaled(b, rows, zeros[:2])[0]
        assert_near(linalg.solve(a, b), np.linalg.solve(base, sides), 256, dtype)


@pytest.mark.host
@each_native
def test_a_large_triangular_system_of_subnormal_numbers(dtype):
    a = ag.eye(20, dtype=dtype) * 2.0 ** (-octaves(dtype) - 8)
    assert_near(linalg.triangular_solve(a, a * 3), 3 * np.eye(20), 2, dtype)


def det_hessian(values):
    """From the minors that lack two rows and two columns."""
    side = len(values)
    hessian = np.zeros((side,) * 4, complex)
    for (i, k), (j, m) in itertools.product(itertools.permutations(range(side), 2), repeat=2):
        minor = np.delete(np.delete(values, (i, k), 0), (j, m), 1)
        hessian[i, j, k, m] = (-1) ** (i + j + k + m + (i > k) + (j > m)) * np.linalg.det(minor)
    return hessian


@each_native
@pytest.mark.parametrize(("side", "rank"), [(2, 0), (2, 1), (3, 1), (3, 2), (5, 3), (5, 4)])
@pytest.mark.parametrize("last_row", [1, 1e-17])
def test_the_hessian_of_a_determinant_at_low_rank(side, rank, last_row, dtype):
    values = random_values((side, rank), dtype) @ random_values((rank, side), dtype, 1)
    values[-1] *= last_row
    x, direction = leaf(values, dtype), leaf(random_values((side, side), dtype, 2), dtype).detach()
    slope = ag.grad(linalg.det(x), x, create_graph=True)[0]
    wanted = np.tensordot(det_hessian(stored(x.detach())), stored(direction))
    assert_near(gradient(slope, x, direction), np.conj(wanted), 512, dtype)


@pytest.mark.parametrize("rank", [0, 1, 2, 3])
def test_the_third_derivative_of_a_determinant_at_low_rank(rank):
    values = random_values((4, rank), ag.float64) @ random_values((rank, 4), ag.float64, 1)
    # The second term gives a derivative that is exactly 0 a size to be measured against.
    gradcheck(
        lambda x: linalg.det(x + ag.asarray(values)) + ag.exp(x).sum(),
        [ag.zeros([4, 4], dtype="float64")],
        order=3,
    )


def test_a_singular_matrix_that_the_loss_leaves_out():
    x = leaf([2 * np.eye(3), np.ones((3, 3))], ag.float32)
    assert gradient(linalg.slogdet(x)[1][0], x).tolist() == [
        (np.eye(3) / 2).tolist(),
        [[0] * 3] * 3,
    ]


@each_native
@pytest.mark.parametrize("shape", [(5, 2), (2, 5), (20, 18)])
def test_pseudo_inverses_at_any_scale(shape, dtype):
    base = stored(leaf(regular(shape[0], dtype, shape[1]), dtype).detach())
    seed = stored(leaf(random_values(shape[::-1], dtype, 1), dtype).detach())
    inverse, adjoint = np.linalg.pinv(base), seed.conj().T
    wanted = (
        -inverse.conj().T @ seed @ inverse.conj().T
        + (np.eye(shape[0]) - base @ inverse) @ adjoint @ inverse @ inverse.conj().T
        + inverse.conj().T @ inverse @ adjoint @ (np.eye(shape[1]) - inverse @ base)
    )
    for scale in 2.0 ** (octaves(dtype) * 3 // 4), 2.0 ** -(octaves(dtype) * 3 // 4):
        x = leaf(base * scale, dtype)
        slope = gradient(linalg.pinv(x), x, ag.asarray(seed * scale, dtype=dtype))
        assert_near(slope * scale, wanted, 256, dtype)


@each_native
def test_a_singular_value_that_overflows(dtype):
    scale = 2.0 ** octaves(dtype)
    x = leaf(np.array([[1, 1], [1, -1], [1, 1], [1, -1], [1, 0]]) * scale, dtype)
    assert linalg.matrix_rank(x).item() == 2
    assert_near(
        stored(linalg.pinv(x).detach()) * scale,
        np.linalg.pinv(stored(x.detach()) / scale),
        64,
        dtype,
    )
    assert_near(linalg.lstsq(x, x[:, :1])[0], [[1], [0]], 16, dtype)


@each_native
@pytest.mark.parametrize("rate", [1e3, 1e9, 1e30])
def test_the_exponential_of_a_stiff_matrix(rate, dtype):
    turn = 1 + 2j if dtype in COMPLEX else 1
    x = leaf([[-rate, 0, 0], [rate, -turn, 0.5], [0, 1, -3]], dtype)
    decays = leaf(np.diag([-rate, -1e-3, -40]), dtype)
    with mpmath.workdps(100):
        wanted = mpmath.expm(mpmath.matrix(exactly(x).tolist())).tolist()
    assert_near(linalg.matrix_exp(x), wanted, 64, dtype)
    wanted = np.diag(np.exp(np.diag(stored(decays.detach()))))
    assert_near(linalg.matrix_exp(decays), wanted, 256, dtype, each=True)


def test_the_gradient_of_a_stiff_exponential():
    fast = ag.asarray([[-300.0, 0], [300, -1]], dtype="float64")
    gradcheck(lambda x: linalg.matrix_exp(x + fast), [ag.eye(2, dtype="float64") / 4], order=2)


VECTORS = {
    "eigh": lambda x: linalg.eigh(x)[1],
    "eig": lambda x: linalg.eig(x)[1],
    "left": lambda x: linalg.svd(x)[0],
    "right": lambda x: linalg.svd(x)[2].mT,
}


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
@pytest.mark.parametrize("side", [2, 5, 40])
@pytest.mark.parametrize("name", VECTORS)
def test_only_a_loss_that_depends_on_phases_is_refused(name, side, dtype):
    x = leaf(random_values((3, side, side), dtype) + 3 * np.diag(np.arange(side)), dtype)
    weights = ag.asarray(random_values((side, side), dtype, 1), dtype=dtype)
    for scale in (1e-3, 1, 16) if dtype is ag.complex32 else (1e-20, 1, 1e20):
        with pytest.raises(RuntimeError, match="phase"):
            ag.grad(ag.real(VECTORS[name](x) * weights)[1] * scale, x)
    for scale in (1e-6, 1, 16):
        v = VECTORS[name](x)
        ag.grad(ag.abs(v) * ag.real(weights) * scale, x, retain_graph=True)
        ag.grad(ag.real(v[..., :2] @ ag.conj(v[..., :2]).mT * weights) * scale, x)


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_a_matrix_may_be_put_together_again(dtype):
    x = leaf(random_values((4, 6, 6), dtype), dtype)
    u, values, vh = linalg.svd(x)
    ag.grad(ag.abs(u * values[..., None, :] @ vh - x) ** 2, x)
    values, v = linalg.eig(x)
    ag.grad(ag.real(linalg.trace(v * values[..., None, :] @ linalg.inv(v))), x)


@pytest.mark.host
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "result",
    [
        "lu(leaf(6000, 8))[0]",
        "lu(leaf(8, 6000))[0]",
        "qr(leaf(6000, 8))[0]",
        "qr(leaf(8, 6000))[1]",
        "svd(leaf(6000, 8), full_matrices=False)[0]",
        "pinv(leaf(8, 6000))",
        "lstsq(leaf(6000, 8), leaf(6000, 2))[0]",
        "solve(leaf(2, 1, 200, 200), leaf(500, 200, 1))",
        "triangular_solve(leaf(2, 200, 200), leaf(500, 1, 200, 1))",
    ],
)
def test_no_gradient_makes_a_large_temporary(result):
    code = f"""
import argand as ag

def leaf(*shape):
    x = ag.randn(shape)
    x.requires_grad = True
    return x

def peak():
    return int(next(x for x in open("/proc/self/status") if x.startswith("VmHWM")).split()[1])

ag.linalg.svd(leaf(40, 40))
before = peak()
ag.linalg.{result}.sum().backward()
print((peak() - before) / 1024)
"""
    assert float(run_program(code)) < 40


@pytest.mark.parametrize("name", ["lu", "qr", "eigh", "eig", "svd", "slogdet"])
def test_a_factor_may_be_changed_before_the_backward_pass(name):
    x = leaf(np.array([[4.0, 1.0], [1.0, 2.0]]), ag.float64)
    for used in range(1 if name == "lu" else 2):
        (expected,) = ag.grad(ag.abs(getattr(ag.linalg, name)(x)[used]).sum(), x)
        results = getattr(ag.linalg, name)(x)
        loss = ag.abs(results[used] * 1).sum()
        for result in results:
            result[...] = 0
        assert ag.grad(loss, x)[0].tolist() == expected.tolist()
