"""What fusion makes of a record, and that random programs equal eager mode."""

import random
import re

import numpy as np
import pytest
from support import COMPLEX, INEXACT, dtype_id, stored

import argand as ag
from argand.jit._static import StaticFunction
from argand.testing import assert_close


def described(function, *inputs, backward=False):
    static = ag.jit.to_static(function, pure=True)
    result = static(*inputs)
    if backward:
        result.backward()
    return static.describe()


def passes(function, *inputs, **options):
    """The kernels and fused programs that it runs."""
    return re.findall(r"^%.* = ([\w.]+)", described(function, *inputs, **options), re.MULTILINE)


@pytest.mark.host
def test_the_printout():
    def function(x):
        grown = ag.exp(x[1:])
        return grown, ag.sum(grown * 2, axis=0)

    static = ag.jit.to_static(function)
    static(ag.ones([50001], dtype=ag.float64))
    assert static.describe() == (
        "# record 1 of 1\n"
        "%3: float64[] = fused {\n"
        "  v0 = load %1: float64[50000]\n"
        "  v1 = exp(v0)\n"
        "  store v1 to %0: float64[50000]\n"
        "  v3 = 2\n"
        "  v4 = multiply(v1, v3)\n"
        "  sum of v4 along [0]\n"
        "}\n"
    )


def test_unused_work_is_dropped():
    def function(x):
        ag.matmul(x, ag.cos(x))
        return x @ x + 1

    assert passes(function, ag.ones([2, 2])) == ["matmul", "fused"]


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_conjugates_and_transposes_fold_into_products(dtype):
    def gram(x):
        return ag.bmm(ag.conj(x).mT, ag.conj(x.mT))

    x = ag.randn([3, 3, 3], dtype=dtype)[1:]
    assert passes(gram, x) == ["matmul"]
    adjoint = np.conj(stored(x)).swapaxes(1, 2)
    assert_close(StaticFunction(gram, "traced")(x), adjoint @ adjoint, ulps=4, floor=10)


def test_broadcasts_parts_reshapes_and_a_sum_are_one_program():
    def chain(x, row, column):
        y = x * row + column
        z = ag.where(y.real > y.imag, ag.conj(y) * y, 1j).flatten() + 1
        return ag.sum(z.reshape((5, 4)), axis=1)

    inputs = [ag.randn(shape, dtype=ag.complex128) for shape in ([5, 4], [4], [5, 1])]
    assert passes(chain, *inputs) == ["fused"]


@pytest.mark.host
def test_values_that_the_tape_saves_cut_no_region():
    def layers(x, scale, shift):
        for _ in range(40):
            x = x + ag.tanh(x * scale + shift) * 0.01
        return ag.sum(x * x)

    inputs = [ag.to_tensor([0.5] * 64, stop_gradient=False) for _ in range(3)]
    assert len(passes(layers, *inputs, backward=True)) <= 8


def test_more_inputs_and_layouts_than_a_program_takes():
    inputs = [ag.full([300], k + 1)[:: k % 12 + 1][:20] for k in range(250)]
    static = ag.jit.to_static(lambda *xs: sum(xs), pure=True)
    assert [static(*inputs).tolist() for _ in range(2)] == [[250 * 251 // 2] * 20] * 2


def test_narrow_values_are_rounded_and_wrapped_at_each_step():
    def function(x, n):
        return (x.astype("float16") * 300 * 300) / 300, x.astype("bfloat16") + 0, (n + n) // 2

    results = StaticFunction(function, "traced")(
        ag.asarray([1.001]), ag.asarray([100], dtype="int8")
    )
    assert [result.item() for result in results] == [np.inf, 1, -28]


def written(x, y, state):
    z = x * 1
    row = z[1]
    z[:, ::2] = y[:, ::-2]
    row *= y[0].detach()
    return z


def gathered(x, y, state):
    z = ag.clone(x)
    z[ag.asarray([1, 0])] = y[:2]
    return z[ag.arange(len(z) - 1, -1, -1)]


def swapped(x, y, state):
    a, b = x * 1, y * 1
    old = a.clone()
    a[...] = b
    b[...] = old
    return a - b / 2


def updated_outside(x, y, state):
    before = state["total"] * y.detach()
    state["total"] *= 0.5
    state["total"] += x.detach() / 2
    state["total"][0] = state["total"][1] / 2
    return before / 4 + state["total"] / 2 + x / 2


def with_parts(x, y, state):
    z = x * y / 2
    z.real *= 0.5
    return z + (z.imag - z.real) / 2


def counted(x, y, state):
    state["calls"] += 1
    return x * (1 / state["calls"]) + state["kept"]


def kept(x, y, state):
    state["kept"] = y.detach() / 2
    return x


# Each takes two tensors and gives a third of the same shape and dtype, and about the same size.
# These have the same bits however they are fused.
EXACT_STEPS = [
    lambda x, y, state: (x + y) / 2,
    lambda x, y, state: x / 2 - y[::-1] / 2,
    lambda x, y, state: x / (1 + ag.abs(y)),
    lambda x, y, state: ag.sin(x / 2),
    lambda x, y, state: ag.exp(-ag.square(ag.abs(x))) + ag.zeros_like(y),
    lambda x, y, state: ag.conj(x),
    lambda x, y, state: x.T.clone().T,
    lambda x, y, state: (x.T * y.T / 2).T,
    lambda x, y, state: (x.flatten() * 0.75).reshape(x.shape),
    lambda x, y, state: x.T.reshape(x.shape),
    lambda x, y, state: x.detach() * y / 2,
    lambda x, y, state: x * y.detach()[0] / 2 + y.detach()[:, :1] / 4,
    lambda x, y, state: ag.where(ag.real(x) > 0.1, x, y),
    lambda x, y, state: ag.concat([x[:1], y[1:]]),
    lambda x, y, state: (x.astype(ag.complex128 if x.dtype in COMPLEX else ag.float64) / 3).astype(
        x.dtype
    ),
    lambda x, y, state: x / 2 + ag.randn(x.shape, x.dtype) / 4,
    lambda x, y, state: x if ag.real(y[0, 0]) > 0.1 else -x,
    lambda x, y, state: (x / 2).add_(y).multiply_(0.5),
    lambda x, y, state: ag.full_like(x, 0.25) * y,
    *(written, gathered, swapped, updated_outside, with_parts),
]
SUMMING_STEPS = [
    lambda x, y, state: x * y[0] / 2 + y[:, :1] / 4,
    lambda x, y, state: x[:, :2] @ ag.conj(y[:2]) / 4,
    lambda x, y, state: ag.broadcast_to(ag.mean(x * y, axis=0), x.shape),
    lambda x, y, state: x - ag.mean(y * y, axis=1, keepdims=True) / 4,
    lambda x, y, state: x * ag.std(y + ag.eye(*y.shape, dtype=y.dtype)) / 2,
    lambda x, y, state: x * ag.nn.functional.softmax(ag.real(y)),
    lambda x, y, state: ag.cumulative_sum(x, axis=0) / len(x),
    lambda x, y, state: ag.tril(x),
]
# Within one vector, around a block, and split among threads.
SHAPES = [(2, 2), (4, 6), (3, 170), (33, 62), (7, 2050), (520, 130)]


@pytest.mark.parametrize("seed", range(168))
def test_random_programs_equal_eager_mode(seed):
    chooser = random.Random(seed)
    dtype, shape = INEXACT[seed % len(INEXACT)], SHAPES[seed % 6]
    sums = dtype in (ag.float64, ag.complex128) and chooser.random() < 0.7
    has_state = chooser.random() < 0.3
    steps = EXACT_STEPS + SUMMING_STEPS * 2 * sums + [counted, kept] * 2 * has_state
    recipe = [
        (chooser.choice(steps), chooser.randrange(max(0, n - 4), n), chooser.randrange(n))
        for n in range(3, 3 + chooser.randint(1, 24 if shape[0] < 100 else 8))
    ]
    returned = [-1, *(chooser.randrange(len(recipe) + 3) for _ in range(2))]

    def outcomes(form):
        ag.seed(seed)
        outside = ag.to_tensor(ag.randn(shape, dtype) / 2, stop_gradient=False)
        state = {"total": ag.zeros(shape, dtype=dtype), "calls": 0, "kept": 0}

        def function(x, y):
            values = [x, y, outside]
            for step, first, second in recipe:
                values.append(step(values[first], values[second], state))
            return [values[i] * 1 for i in returned]

        run = StaticFunction(function, form) if form else function
        for trial in (0, 0, 1, 1):
            x, y = ag.randn(shape[::-1] if trial else shape, dtype) / 2, ag.randn(shape, dtype) / 2
            x.requires_grad = y.requires_grad = True
            results = run(x.T if trial else x, y)
            used = [result for result in results[: trial + 1] if result.requires_grad]
            weights = [ag.randn(shape, dtype) for _ in used]
            gradients = ag.grad(used, [x, y, outside], weights, allow_unused=True)
            yield from (
                z if z is None else stored(z) for z in (*results, state["total"], *gradients)
            )

    expected = list(outcomes(None))
    for form in ("default", "traced") if has_state else ("default", "traced", "primitive", "fused"):
        for found, wanted in zip(outcomes(form), expected, strict=True):
            if sums and wanted is not None:
                scale = max(1, np.abs(wanted).max())
                np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-13 * scale, err_msg=form)
            else:
                np.testing.assert_array_equal(found, wanted, form)
