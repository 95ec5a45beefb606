"""What the passes make of a graph, and that random graphs equal eager mode."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from support import stored

import argand as ag
from argand.jit._static import StaticFunction
from argand.testing import assert_close, ulp_error
from codegen.schema import load_schema

ROOT = Path(__file__).parents[2]


def compiled(function, *inputs, form="fused", way="forward"):
    """The text of the compiled graph."""
    static = StaticFunction(function, form)
    result = static(*inputs)
    if way == "backward":
        result.backward()
    return static.describe().split(f"# {way}, compiled\n")[1].split("#")[0]


def calls(text):
    """The operators of the nodes, without the steps of fused ones."""
    return re.findall(r"^  (?:%.* = )?([\w.]+)\(", text, re.MULTILINE)


@pytest.mark.host
def test_the_printout():
    static = ag.jit.to_static(lambda x: ag.sum(ag.exp(x[1:]) * 2, axis=0))
    static(ag.ones([3], dtype=ag.float64))
    assert static.describe() == (
        "# forward, as traced\n"
        "graph(%0: float64[3]) {\n"
        "  %1: float64[2] = _slice(%0, key=[1:])\n"
        "  %2: float64[2] = exp(%1)\n"
        "  %3: float64[2] = multiply(%2, 2)\n"
        "  %4: float64[] = sum(%3, axis=[0], dtype=None, keepdims=False)\n"
        "  return %4\n"
        "}\n"
        "# forward, compiled\n"
        "graph(%0: float64[3]) {\n"
        "  %1: float64[2] = _slice(%0, key=[1:])\n"
        "  %2: float64[] = fused(%1) {\n"
        "    %3: float64[2] = exp(%1)\n"
        "    %4: float64[2] = multiply(%3, 2)\n"
        '    %2: float64[] = _reduce(%4, reducer="sum", axes=[0], shape=[])\n'
        "  }\n"
        "  return %2\n"
        "}\n"
    )


def test_composites_become_the_documented_primitives():
    def function(x):
        y = ag.einsum("ij,kj->ik", ag.nn.functional.softmax(x), ag.cumulative_sum(x, axis=0))
        return ag.std(ag.roll(y, 1)) + ag.median(x) + ag.logsumexp(ag.tile(x, [2, 1]))

    x = ag.randn([3, 4])
    x.requires_grad = True
    primitives = set(ag._core.primitives())
    for way in ("forward", "backward"):
        assert set(calls(compiled(function, x, form="primitive", way=way))) <= primitives
    page = (ROOT / "docs" / "graphs.md").read_text()
    schema = {op.name: op for op in load_schema(ROOT / "ops")}
    for name in primitives:
        assert schema[name.rpartition(".")[2]].kind != "composite" or f"`{name}`" in page


def test_dead_and_repeated_nodes_go():
    def function(x):
        ag.matmul(x, ag.cos(x))
        return x @ x + x @ x

    assert calls(compiled(function, ag.ones([2, 2]))) == ["_matmul", "add"]


def test_conjugates_and_transposes_fold_into_products():
    x = ag.randn([2, 3, 3], dtype=ag.complex64)
    x.requires_grad = True

    def gram(x):
        return ag.bmm(ag.conj(x).mT, ag.conj(x.mT))

    forward = compiled(gram, x)
    assert "conj_x=True, conj_y=True" in forward
    assert "conj" not in calls(forward)
    assert calls(compiled(lambda y: y @ ag.clone(y.mT), x.detach())) == [
        "matrix_transpose",
        "_matmul",
    ]
    adjoint = np.conj(stored(x)).swapaxes(1, 2)
    assert_close(ag.jit.to_static(gram)(x), adjoint @ adjoint, ulps=4, floor=10)


def test_a_chain_with_broadcasts_and_a_sum_is_one_program():
    def chain(x, row, column):
        y = x * row + column
        return ag.sum(ag.where(ag.real(y) > 0, ag.conj(y) * y, 1j), axis=1)

    inputs = [ag.randn(shape, dtype=ag.complex128) for shape in ([5, 4], [4], [5, 1])]
    assert calls(compiled(chain, *inputs)) == ["fused"]


def test_more_inputs_than_a_program_takes():
    inputs = [ag.full([3], 2**k) for k in range(20)]
    assert ag.jit.to_static(lambda *xs: sum(xs))(*inputs).tolist() == [2**20 - 1] * 3


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.complex32], ids=str)
def test_fused_half_precision_is_more_accurate(dtype):
    def chain(x, y):
        return (x * y + x) * (x + 3) / (y + 7)

    ag.seed(0)
    x, y = (ag.rand([4000]).astype(dtype) + 1 for _ in range(2))
    exact = chain(stored(x), stored(y))
    assert ulp_error(ag.jit.to_static(chain)(x, y), exact).max() < 0.51
    assert ulp_error(chain(x, y), exact).max() > 1


def test_fusion_keeps_the_roundings_that_are_meant():
    def function(x, n):
        third = x.astype("float16") / 3
        return x.astype("bfloat16").astype("float32") + 0, third == third + 0, (n + n) // 2

    results = ag.jit.to_static(function)(ag.asarray([1.001]), ag.asarray([100], dtype="int8"))
    assert [result.item() for result in results] == [1, True, -28]


def written(x, y):
    z = x * 1
    row = z[1]
    z[:, ::2] = y[:, 1::2]
    row *= y[0]
    return z


def gathered(x, y):
    z = ag.clone(x)
    z[ag.asarray([2, 0])] = y[1:3]
    return z[:, ag.asarray([3, 3, 0, 1])]


# Each takes two 4 x 4 tensors and gives a third of about the same size.
STEPS = [
    lambda x, y: x + y,
    lambda x, y: x - 2 * y[0],
    lambda x, y: x * y[:, :1] / 2,
    lambda x, y: x / (1 + ag.abs(y)),
    lambda x, y: ag.sin(x / 2),
    lambda x, y: ag.exp(-ag.square(ag.abs(x))) + ag.ones_like(y),
    lambda x, y: ag.conj(x),
    lambda x, y: ag.clone(x.T),
    lambda x, y: x[::-1],
    lambda x, y: x.T.reshape([2, 8]).reshape([4, 4]),
    lambda x, y: x.detach() * y / 2,
    lambda x, y: x @ ag.conj(y).T / 4,
    lambda x, y: ag.bmm(ag.conj(x)[None], y[None])[0] / 4,
    lambda x, y: ag.broadcast_to(ag.sum(x * y, axis=0) / 4, (4, 4)),
    lambda x, y: x - ag.mean(y, axis=1, keepdims=True),
    lambda x, y: x * ag.std(y + ag.eye(4)),
    lambda x, y: x * ag.max(ag.real(y) + ag.arange(4), axis=1) / 4,
    lambda x, y: ag.where(ag.real(x) > 0.1, x, y),
    lambda x, y: x * ag.nn.functional.softmax(ag.real(y)),
    lambda x, y: ag.concat([x[:1], y[1:]]),
    lambda x, y: ag.cumulative_sum(x, axis=1) / 2,
    lambda x, y: ag.tril(x) + ag.diag(y[0]),
    lambda x, y: x + ag.randn([4], "float64"),
    lambda x, y: x if ag.real(y[0, 0]) > 0.1 else -x,
    lambda x, y: (x * 1).add_(y.astype(x.dtype) if "complex" not in y.dtype.name else 1),
    lambda x, y: written(x + 0 * y, y),
    lambda x, y: gathered(x + 0 * y, y),
]


@pytest.mark.parametrize("seed", range(150))
def test_random_graphs_equal_eager_mode(seed):
    chooser = random.Random(seed)
    recipe = [
        (chooser.choice(STEPS), chooser.randrange(max(0, n - 4), n), chooser.randrange(n))
        for n in range(3, 3 + chooser.randint(1, 24))
    ]
    kept = [-1, *(chooser.randrange(len(recipe) + 3) for _ in range(2))]
    dtypes = chooser.choices([ag.float64, ag.complex128], k=3)
    captured = ag.zeros([4, 4], dtype=dtypes[2])
    captured.requires_grad = True

    def function(x, y):
        values = [x, y, captured]
        for step, first, second in recipe:
            values.append(step(values[first], values[second]))
        return [values[i] for i in kept]

    def outcome(run, trial):
        ag.seed(seed * 10 + trial)
        x, y, fresh = (ag.randn([4, 4], dtype) for dtype in dtypes)
        with ag.no_grad():
            captured[...] = fresh
        x.requires_grad = y.requires_grad = True
        results = run(x.T if trial else x, y)
        used = [result for result in results[: trial + 1] if result.requires_grad]
        weights = [ag.randn([4, 4], result.dtype) for result in used]
        gradients = ag.grad(used, [x, y, captured], weights, allow_unused=True)
        return [*results, *gradients]

    for form in ("traced", "primitive", "fused"):
        static = StaticFunction(function, form)
        for trial in range(3):
            for got, wanted in zip(outcome(static, trial), outcome(function, trial), strict=True):
                assert (got is None) == (wanted is None), form
                if wanted is not None:
                    assert got.dtype is wanted.dtype
                    size = max(1, np.abs(stored(wanted)).max())
                    assert_close(got, stored(wanted), ulps=16, floor=size, name=form)
