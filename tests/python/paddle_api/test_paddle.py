"""`argand.paddle` in dynamic mode, against NumPy."""

import importlib
import pickle
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import scipy.special

import argand as ag
import argand.paddle as paddle
from argand.paddle._namespace import OVERRIDES

X = np.array([[1.0, 3.0, 3.0], [0.0, -2.5, 5.0]])
Y = np.array([[2.0, 0.5, 3.0], [-1.0, 4.0, 1.5]])
CUBE = np.arange(24.0).reshape(2, 3, 4) % 7 + 1
INTS = np.array([[1, -7, 3], [4, 5, 3]], np.int32)
ROWS = np.array([[1, 2, 1], [0, 5, 0], [1, 2, 1], [1, 0, 1]])
Z = np.array([1 + 2j, -3 + 0.5j])
NAMES = {"x": X, "y": Y, "cube": CUBE, "i": INTS, "rows": ROWS, "z": Z, "v": Y[0]}

CASES = {
    "cast(z, 'float32')": Z.real.astype(np.float32),
    "assign(x, y)": X,
    "zeros(2, 3)": np.zeros((2, 3), np.float32),
    "ones([to_tensor(2)], 'int32', 'a name')": np.ones(2, np.int32),
    "full([2], 1)": np.ones(2, np.float32),
    "zeros_like(x, 'int8')": np.zeros(X.shape, np.int8),
    "arange(end=3)": np.arange(3),
    "linspace(-10, 0, 4, 'int32')": np.array([-10, -6, -3, 0], np.int32),
    "eye(2, 3, 'int64')": np.eye(2, 3, dtype=np.int64),
    "meshgrid([v, v[:2]])": np.meshgrid(Y[0], Y[0, :2], indexing="ij"),
    "numel(x), rank(x), shape(x)": (np.int64(6), np.int32(2), np.array([2, 3])),
    "tril(x, diagonal=1), triu(x, 1)": (np.tril(X, 1), np.triu(X, 1)),
    "reshape(cube, [0, -1])": CUBE.reshape(2, 12),
    "reshape(cube[:0], [3, 0])": np.zeros((3, 0)),
    "transpose(cube, [2, 0, 1]), transpose(cube, 0, -1)": (CUBE.transpose(2, 0, 1), CUBE.T),
    "permute(x, 0, 1), t(x)": (X, X.T),
    "squeeze(x[:1, None]), squeeze(x[:1], [0, 1])": (X[0], X[0]),
    "expand(v, [2, -1]), expand_as(v, x)": (Y[[0, 0]], Y[[0, 0]]),
    "split(cube, [1, -1], -1)": np.split(CUBE, [1], -1),
    "chunk(cube, 2, 2)": np.split(CUBE, 2, 2),
    "unbind(x, 1)": list(X.T),
    "slice(cube, [0, 2], [1, -3], [9, 3])": CUBE[1:, :, 1:3],
    "diagonal(cube, 1, 2, 0), diagonal(x, -1)": (CUBE.diagonal(1, 2, 0), X.diagonal(-1)),
    "tile(v, 2, 1), repeat_interleave(x, 2)": (np.tile(Y[0], (2, 1)), X.repeat(2)),
    "concat(x=[x, y], dim=1), roll(x, shifts=1)": (np.hstack([X, Y]), np.roll(X, 1)),
    "add(x, other=y, alpha=2), subtract(x, y, alpha=2)": (X + 2 * Y, X - 2 * Y),
    "multiply(y=y, x=x, name='product', out=x)": X * Y,
    "divide(i, 2, rounding_mode='trunc')": np.trunc(INTS / 2).astype(np.int32),
    "add_n([x, y, x]), scale(x, 2, 1, False)": (2 * X + Y, 2 * X + 2),
    "round(x / 7, 2), round(x * 7, -1)": (np.round(X / 7, 2), np.round(X * 7, -1)),
    "digamma(v)": scipy.special.psi(Y[0]),
    "bitwise_right_shift(i, 1, False)": (INTS.view(np.uint32) >> 1).view(np.int32),
    "diff(cube, 2, 1)": np.diff(CUBE, 2, 1),
    "matmul(x, y, True), mv(x, v), inner(x, y)": (X.T @ Y, X @ Y[0], np.inner(X, Y)),
    "dot(x, y), dot(z, z)": ((X * Y).sum(1), Z @ Z),
    "tensordot(x, y, [0])": X.T @ Y,
    "equal_all(x, x), equal_all(x, y), equal_all(x, v)": (np.True_, np.False_, np.False_),
    "sum(x, []), sum(i, 1, None, True)": (X.sum(), INTS.sum(1, keepdims=True)),
    "prod(i), trace(i), mean(i)": (np.int32(-1260), np.int32(6), np.int32(1)),
    "var(x), std(x, 1), std(x, 0, False)": (X.var(ddof=1), X.std(1, ddof=1), X.std(0)),
    "amax(x, 1, True), argmin(x, 1, False, 'int32')": (X.max(1)[:, None], np.int32([0, 1])),
    "median(y, 1, mode='min')": (np.median(Y, 1), np.array([0, 2])),
    "cumsum(x), cumsum(i, 1), cumprod(i, 0)": (X.cumsum(), INTS.cumsum(1), INTS.cumprod(0, "i4")),
    "sort(x, 0, True), argsort(y, 0)": (-np.sort(-X, 0), Y.argsort(0)),
    "nonzero(x), masked_select(x, x > 1)": (np.argwhere(X), X[X > 1]),
    "where(x > 1)": np.where(X > 1),
    "take(x, i, 'wrap'), take(x, i, 'clip')": (
        X.take(INTS, mode="wrap"),
        X.take(INTS, mode="clip"),
    ),
    "take_along_axis(x, to_tensor([[2, 0]]), 1, False)": X[:1, [2, 0]],
    "gather(x, to_tensor([[2], [1]]), 1)": X[:, [2, 1]],
    "gather_nd(cube, to_tensor([[0, 1], [1, 2]]))": CUBE[[0, 1], [1, 2]],
    "searchsorted(sort(y), x, right=True)": np.array([[1, 3, 3], [1, 0, 3]]),
    "unique(rows, True, True, True, 0)": np.unique(ROWS, True, True, True, 0),
    "unique(i, return_counts=True)": np.unique(INTS, return_counts=True),
}


def evaluate(code):
    scope = {name: getattr(paddle, name) for name in re.findall(r"(\w+)\(", code)}
    return eval(code, scope | {name: paddle.to_tensor(array) for name, array in NAMES.items()})


def assert_same(got, expected):
    if isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_allclose(got.numpy(), expected, rtol=1e-14, strict=True)


@pytest.mark.parametrize("code", CASES)
def test_paddles_meaning(code):
    assert_same(evaluate(code), CASES[code])


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("reshape(x, [1, 6, 0])", ValueError, r"reshape: a 0 in \[1, 6, 0\]"),
        ("reshape(x, [2.0, 3])", TypeError, "reshape: a size or axis must be an integer, not 2.0"),
        ("squeeze(x, 2)", IndexError, "squeeze: axis 2"),
        ("flatten(x, 1.0)", ValueError, "flatten: start_axis must be an integer"),
        ("sum([1, 2])", ValueError, "sum: x must be a tensor, not list"),
        ("digamma(x > 0)", RuntimeError, "digamma: .* bool"),
        ("floor(z)", RuntimeError, "floor: .*complex128"),
        ("dot(x, v)", ValueError, r"dot: .*\(2, 3\) and \(3,\)"),
        ("where(x > 0, x)", ValueError, "where: give both"),
        ("take(x, i)", IndexError, "take: .*-7"),
        ("take(x, i, 'fold')", ValueError, "take: mode is 'fold'"),
        (
            "exp(to_tensor(x, stop_gradient=False), out=v)",
            ValueError,
            r"exp: the output is float64 \[3\], but .* \[2, 3\]",
        ),
        ("exp(x, 2)", TypeError, "exp: it takes 1 positional"),
        ("sum(x, axis=0, dim=1)", TypeError, "sum: axis is given twice"),
        ("unstack(x, 0, 3)", ValueError, "unstack: num is 3"),
    ],
)
def test_bad_input(code, error, message):
    with pytest.raises(error, match=message):
        evaluate(code)


def test_uint16_stands_for_bfloat16():
    x = paddle.to_tensor(np.array([0x3F80, 0xC000], np.uint16))
    assert (x.dtype, x.tolist()) == (ag.bfloat16, [1, -2])
    assert paddle.ones([1], "uint16").dtype is paddle.cast(x, np.uint16).dtype is ag.bfloat16
    assert paddle.ones([1], paddle.uint16).dtype is ag.uint16


def test_gradients():
    w = paddle.ones([2], requires_grad=True)
    square = w * w
    assert paddle.grad(square + w, w, None, True, no_grad_vars=square)[0].tolist() == [1, 1]
    assert paddle.grad(square + w, w)[0].tolist() == [3, 3]
    with paddle.set_grad_enabled(False):
        assert (w * 2).stop_gradient
    assert not (w * 2).stop_gradient


def test_importing_leaves_argands_tensors_alone():
    assert paddle.to_tensor(X).std().item() == pytest.approx(X.std(ddof=1))
    x = ag.to_tensor(X)
    assert x.std().item() == pytest.approx(X.std())
    assert isinstance(x.shape, tuple) and not hasattr(x, "numel")


def test_places():
    assert paddle.to_tensor([1], place=paddle.CPUPlace()).device == "cpu"
    assert pickle.loads(pickle.dumps(paddle.CUDAPlace(1))).get_device_id() == 1
    core = paddle.base.core
    assert core.is_bfloat16_supported(core.CPUPlace())
    assert core.is_float16_supported(core.CUDAPlace(0)) == ag.cuda.is_available()
    assert core.is_compiled_with_cuda() == ag.cuda.is_available()


def test_modules_are_mirrored():
    import argand.paddle.nn.functional as functional
    from argand.paddle.tensor.math import cumsum

    assert functional.relu(paddle.to_tensor([-1, 2]), name="relu").tolist() == [0, 2]
    assert cumsum is paddle.tensor.cumsum is paddle.cumsum
    assert issubclass(paddle.distribution.Dirichlet, ag.distribution.Dirichlet)
    for function in (paddle.zeros, paddle.exp, paddle.cat, functional.relu, functional.tanh):
        assert pickle.loads(pickle.dumps(function)) is function
    assert {"cast", "sqrt", "nn", "static"} <= set(paddle.__all__)


def test_a_new_module_of_argand_appears(monkeypatch):
    module = types.ModuleType("argand.novel")
    exec("def shift(x, /, *, by=1): return x + by", vars(module))
    monkeypatch.setattr(ag, "novel", module, raising=False)
    try:
        assert paddle.novel.shift(x=paddle.ones([1]), name="shifted").tolist() == [2]
        shifted = paddle.novel.shift(paddle.static.data("a", [-1, 2]), 3)
        assert shifted.shape == [-1, 2]
    finally:
        del sys.modules["argand.paddle.novel"], paddle.novel


def test_a_name_that_is_not_offered_says_so():
    with pytest.raises(AttributeError, match=r"paddle\.flops is not offered by Argand"):
        _ = paddle.flops
    with pytest.raises(ImportError, match=r"paddle\.static\.gradients is not offered"):
        from argand.paddle.static import gradients  # noqa: F401
    with pytest.raises(ImportError, match=r"paddle\.vision is not offered"):
        importlib.import_module("argand.paddle.vision.models")


def test_the_docs_and_the_comparison_have_every_override():
    from scripts.compare_with_paddle import read_cases, uncovered

    text = (Path(__file__).parents[3] / "docs/paddle.md").read_text(encoding="utf-8")
    assert [name for name in OVERRIDES if f"`{name}`" not in text] == []
    assert uncovered(read_cases()[1])[0] == []
