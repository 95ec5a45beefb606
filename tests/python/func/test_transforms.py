"""grad, jvp, vmap and the Jacobians, against closed forms."""

import dataclasses
import gc
import threading

import numpy as np
import pytest
from support import stored
from support.memory import allocated_bytes, held_bytes

import argand as ag
from argand import func, nn

F = nn.functional
Z = np.array([0.3 + 0.4j, -1.1 + 0.2j, 0.7 - 0.9j])
X = Z.real.copy()


def close(found, expected):
    assert found.shape == np.shape(expected)
    np.testing.assert_allclose(stored(found), expected, rtol=1e-10, atol=1e-12)


@dataclasses.dataclass
class Pair:
    a: ag.Tensor
    rest: dict


def test_grad_of_trees_with_aux():
    def loss(pair, scale, *, shift):
        total = ag.sum(ag.abs(pair.a) ** 2) * scale + ag.sum(pair.rest["b"]) * shift
        return total, {"double": pair.a * 2, "note": "text"}

    pair = Pair(ag.asarray(Z), {"b": X, "unused": ag.ones([2]), "none": None})
    both = func.value_and_grad(loss, (0, 1), has_aux=True)
    (value, aux), (of_pair, of_scale) = both(pair, np.array(3.0), shift=5)
    close(value, 3 * np.vdot(Z, Z).real + 5 * X.sum())
    close(of_pair.a, 6 * Z)
    close(of_pair.rest["b"], [5, 5, 5])
    close(of_pair.rest["unused"], [0, 0])
    close(of_scale, np.vdot(Z, Z).real)
    assert of_pair.rest["none"] is None
    assert aux["note"] == "text"
    assert not any(x.requires_grad for x in (value, aux["double"], of_pair.a, pair.a))


def test_closed_over_tensors_get_their_gradients():
    w, x = ag.to_tensor(X, stop_gradient=False), ag.asarray(X + 1)
    f = lambda x: ag.sum(w * x**3)  # noqa: E731
    for result, expected in [
        (func.grad(f)(x), 3 * (X + 1) ** 2),
        (func.jvp(f, (x,), (x,))[1], 3 * (X + 1) ** 3),
        (func.hessian(f)(x), 6 * (X + 1)),
        (func.vmap(func.grad(f))(ag.stack([x, x])), 6 * (X + 1) ** 2),
    ]:
        close(ag.grad(result.sum(), w)[0], expected)
    with ag.no_grad():
        for transform in (func.grad, func.jacfwd, func.hessian):
            assert not transform(f)(x).requires_grad
        close(func.hessian(f)(x), np.diag(6 * X * (X + 1)))
    assert w.grad is None


def test_nested_derivatives_do_not_confuse_their_variables():
    one = ag.asarray(1.0)
    slope = lambda f: lambda x: func.jvp(f, (x,), (one,))[1]  # noqa: E731
    for outer in (func.grad, slope):
        for inner in (func.grad, slope):
            assert outer(lambda x, d=inner: x * d(lambda y: x + y)(x))(one).item() == 1
            assert outer(lambda x, d=inner: x * d(lambda y: x * y * y)(x))(one * 2).item() == 24


def test_stopped_gradients_are_stopped_in_every_mode():
    def f(x):
        with ag.no_grad():
            constant = x * 2
        inner = func.grad(lambda y: ag.sum(y * y))(x.detach())
        return x * x.detach() + constant * x + inner

    x = ag.asarray(X)
    for jacobian in (func.jacrev, func.jacfwd):
        close(jacobian(f)(x), np.diag(3 * X))
        close(jacobian(func.vmap(f))(x), np.diag(3 * X))


@pytest.mark.parametrize("jacobian", [func.jacrev, func.jacfwd])
def test_jacobians_of_complex_functions(jacobian):
    z, x = ag.asarray(Z), ag.asarray(X)
    close(jacobian(ag.exp)(z), np.diag(np.exp(Z)))
    close(jacobian(ag.exp, holomorphic=True)(z), np.diag(np.exp(Z)))
    close(jacobian(lambda z: ag.abs(z) ** 2)(z), np.diag(2 * Z))
    close(jacobian(lambda x: ag.exp(1j * x))(x), np.diag(1j * np.exp(1j * X)))
    found, aux = jacobian(lambda z, x: ({"p": z[0] * x}, x + 1), (0, 1), has_aux=True)(z, x)
    close(found["p"][0], np.outer(X, [1, 0, 0]))
    close(found["p"][1], Z[0] * np.eye(3))
    close(aux, X + 1)
    for transform in (jacobian(ag.conj), func.vmap(jacobian(ag.conj))):
        with pytest.raises(RuntimeError, match="depends on the conjugate"):
            transform(z)
    assert jacobian(lambda x: x[:0])(x).shape == (0, 3)


def test_jacobian_in_several_passes(monkeypatch):
    monkeypatch.setattr(ag.autograd._jacobians, "MOST_ELEMENTS", 7)
    close(func.jacrev(ag.cumulative_sum)(ag.asarray(X)), np.tri(3))


def test_jvp_is_right_where_there_is_no_complex_derivative():
    t = Z[::-1] * 1j
    value, found = func.jvp(lambda z: ag.conj(z) * z * z + ag.abs(z), (Z,), (t,))
    close(value, Z.conj() * Z * Z + abs(Z))
    close(found, t.conj() * Z * Z + 2 * abs(Z) ** 2 * t + (Z.conj() * t).real / abs(Z))


def test_writes_and_views_in_both_modes_and_under_vmap():
    def f(x):
        out = ag.zeros([2, 3], dtype=x.dtype)
        row = out[1]
        out[0, 1:] = x[:2] * x[1:]
        row += ag.sin(x)
        out.T[ag.asarray([2])] = x[0]
        kept = out[0] + 1
        out[0, 1] = 7
        return out * row + kept

    def pure(x):
        row = ag.stack([ag.sin(x[0]), ag.sin(x[1]), x[0]])
        kept = ag.stack([x[0] * 0, x[0] * x[1], x[0]])
        return (
            ag.stack([kept * ag.asarray([1, 0, 1]) + ag.asarray([0, 7, 0]), row]) * row + kept + 1
        )

    xs = ag.asarray(np.stack([X, 2 * X]))
    expected = np.stack([stored(func.jacrev(pure)(x)) for x in xs])
    for jacobian in (func.jacrev, func.jacfwd):
        close(func.vmap(jacobian(f))(xs), expected)
        close(jacobian(func.vmap(f))(xs).sum(axis=3), expected)


@pytest.mark.host
@pytest.mark.unsanitized
def test_jvp_takes_constant_memory():
    x = ag.rand([1 << 16])
    w = ag.to_tensor(x, stop_gradient=False)

    def loop(h, scale):
        for i in range(200):
            h = ag.sin(h * scale)
            h[i] = 0
        return h

    def peak(f):
        return allocated_bytes(lambda: func.jvp(f, (x,), (x,))).peak / (4 << 16)

    assert peak(lambda h: loop(h, x)) < 12
    assert peak(lambda h: func.vmap(lambda row: loop(row, 2))(h.reshape((4, -1)))) < 12
    assert peak(lambda h: func.scan(lambda h, _: (ag.sin(h), None), h, length=200)[0]) < 12
    with ag.no_grad():
        assert peak(lambda h: loop(h, w)) < 12
    gc.disable()
    try:
        before = held_bytes()
        func.jvp(func.grad(lambda h: ag.exp(h * w).sum()), (x,), (w,))
        assert held_bytes() == before
    finally:
        gc.enable()


@pytest.mark.host
@pytest.mark.unsanitized
def test_a_shared_weight_has_no_gradient_for_each_sample():
    table = nn.Embedding(256, 256)
    layers = nn.Sequential(table, nn.Linear(256, 256), nn.LayerNorm(256))
    tokens = ag.randint(0, 256, [200])
    for f in (layers, func.checkpoint(layers)):
        step = lambda f=f: func.vmap(f)(tokens).sum().backward()  # noqa: E731
        assert allocated_bytes(step).peak < 20 * 256 * 256 * 4


def test_vmap_axes():
    a = np.arange(24.0).reshape(2, 3, 4)

    def f(d, scale, *, shift):
        return {"y": d["a"] * scale + d["b"].sum() + shift, "same": d["b"] * 2, "none": None}, 1.5

    found, number = func.vmap(
        f, ({"b": None, "a": -1}, None), ({"y": 1, "same": None, "none": 0}, 0)
    )({"a": a, "b": ag.asarray(X)}, 2, shift=ag.arange(4.0))
    close(found["y"], np.moveaxis(2 * a + X.sum() + np.arange(4), 2, 1))
    close(found["same"], 2 * X)
    close(number, [1.5] * 4)
    number[0] = 0
    assert func.vmap(lambda x: ag.sum(x @ x.T))(ag.ones([0, 2, 3])).shape == (0,)


def test_vmap_calls_each_operator_once():
    def f(x):
        return ag.linalg.svdvals(x @ x.T).sum() + F.softmax(x)[ag.argmax(x[0])].max()

    def passes(count):
        compiled = ag.jit._static.StaticFunction(func.vmap(f), "primitive")
        compiled(ag.randn([count, 4, 4]))
        return compiled.describe().count("\n")

    assert passes(50) == passes(2)


@pytest.mark.parametrize(
    "draw",
    [
        lambda p: ag.rand([8]),
        lambda p: ag.randn([8], "complex64"),
        lambda p: ag.uniform([8], "complex64"),
        lambda p: ag.normal(p, 1.0),
        lambda p: ag.randint(0, 1000, [8]),
        lambda p: ag.randperm(32),
        lambda p: ag.bernoulli(ag.tile(p, [8])),
        lambda p: ag.multinomial(p, 32, True),
        lambda p: ag.multinomial(ag.tile(p, [4]), 32),
        ag.standard_gamma,
        lambda p: F.dropout(ag.tile(p, [8]), 0.5),
        lambda p: ag.distribution.Dirichlet(p).rsample([2]),
        lambda p: ag.distribution.Beta(p, p).rsample(),
        lambda p: ag.distribution.Categorical(p).sample([32]),
        lambda p: F.scaled_dot_product_attention(
            *[ag.outer(p, p)[None, :, None]] * 3, dropout_p=0.5
        ),
    ],
)
def test_each_sample_draws_its_own_numbers(draw):
    ag.seed(0)
    p = ag.full([8], 0.5)
    for mapped in (
        lambda: func.vmap(func.vmap(draw))(ag.broadcast_to(p, (2, 3, 8))),
        func.vmap(func.vmap(lambda: draw(p), axis_size=3), axis_size=2),
    ):
        found = mapped()
        assert found.shape == (2, 3, *draw(p).shape)
        assert len({tuple(row) for row in found.reshape((6, -1)).tolist()}) == 6


def test_gradient_of_a_shared_distribution_sums_over_samples():
    ag.seed(0)
    mean = lambda a: func.vmap(lambda: ag.standard_gamma(a), axis_size=20000)().mean()  # noqa: E731
    assert func.grad(mean)(ag.asarray(2.0)).item() == pytest.approx(1, abs=0.02)


def leak():
    kept = []
    func.vmap(lambda x: kept.append(x * 2) or x)(ag.ones([2]))
    return kept[0] + 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: func.vmap(lambda r: r[r > 0])(x), RuntimeError, r"where\(mask, x, 0\)"),
        (lambda x: func.vmap(lambda r: r if r.sum() > 0 else -r)(x), RuntimeError, "func.cond"),
        (lambda x: func.vmap(lambda r: r.numpy())(x), RuntimeError, "each sample"),
        (lambda x: leak(), RuntimeError, "made inside vmap"),
        (lambda x: func.vmap(x[0].add_)(x), RuntimeError, "from outside"),
        (lambda x: func.vmap(nn.BatchNorm1D(3))(x[None]), RuntimeError, r"eval\(\)"),
        (lambda x: func.vmap(ag.add)(x, x.T), ValueError, "samples differ: 2 and 3"),
        (lambda x: func.vmap(ag.sin, 2)(x), ValueError, r"axis 2 .* \[2, 3\]"),
        (lambda x: func.vmap(ag.add, (0,))(x, x), ValueError, "in_axes is"),
        (lambda x: func.vmap(ag.add)(x, 1), ValueError, "None in in_axes"),
        (lambda x: func.vmap(ag.sin, None)(x), ValueError, "number of samples"),
        (lambda x: func.vmap(ag.sin, 0, None)(x), ValueError, "may differ between samples"),
        (lambda x: func.vmap(lambda r: r.sum(axis=-2))(x), ValueError, "-2"),
        (lambda x: func.vmap(ag.linalg.inv)(ag.eye(3)), ValueError, r"\[3\]"),
        (lambda x: func.vmap(ag.linalg.det)(ag.eye(3)), ValueError, r"\[3\]"),
        (lambda x: func.vmap(ag.standard_gamma)(x - 2), ValueError, "holds -1"),
        (lambda x: func.vmap(lambda r: r.sum().backward())(x), RuntimeError, "func.grad"),
        (lambda x: func.grad(ag.sin)(x), TypeError, r"one real number, not float32\[2, 3\]"),
        (lambda x: func.grad(ag.sum)(x * 1j), TypeError, "complex64"),
        (lambda x: func.grad(ag.sum)(x > 0), TypeError, "bool has no derivative"),
        (lambda x: func.grad(ag.sum, 1)(x), TypeError, "argnums is 1"),
        (lambda x: func.grad(ag.sum, has_aux=True)(x), TypeError, r"\(result, aux\)"),
        (lambda x: func.grad(lambda y: y.add_(1).sum())(x), ValueError, "read-only"),
        (lambda x: func.jvp(ag.sin, x, x), TypeError, "must be tuples"),
        (lambda x: func.jvp(ag.sin, (x,), (x[0],)), TypeError, r"\[2, 3\], but its tangent"),
        (lambda x: func.vjp(ag.sin, x)[1]((x, x)), TypeError, "the cotangent is"),
        (lambda x: func.functional_call(nn.Linear(3, 2), {"w": x}, x), ValueError, "no .'w'."),
        (
            lambda x: func.functional_call(nn.Linear(3, 2), {"weight": x}, x),
            ValueError,
            r"\[3, 2\]",
        ),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ag.ones([2, 3]))
    assert ag.is_grad_enabled()
    assert func.vmap(ag.sum)(ag.ones([2, 3])).tolist() == [3, 3]


def test_a_tensor_without_values_prints():
    texts = []
    func.vmap(lambda x: texts.append(f"{x.sum()}") or x)(ag.ones([2]))
    func.scan(lambda h, x: (h, texts.append(repr(x))), 0, ag.ones([2, 3]))
    assert all("no values" in text for text in texts)


@pytest.mark.parametrize("is_pure", [False, True])
def test_per_sample_gradients_and_ensembles_of_a_layer(is_pure):
    def build():
        layers = nn.Conv2D(2, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten()
        return nn.Sequential(*layers, nn.LayerNorm(16), nn.Linear(16, 3)).to("float64")

    layer, xs, labels = build(), ag.randn([5, 2, 4, 4], "float64"), ag.randint(0, 3, [5])
    ag.jit.to_static(layer, pure=is_pure)
    members = [build() for _ in range(3)]

    def loss(state, x, label):
        return F.cross_entropy(func.functional_call(layer, state, x[None]), label[None])

    own = layer.state_dict()
    for member in members[:2]:
        state = member.state_dict()
        assert loss(state, xs[0], labels[0]) == F.cross_entropy(member(xs[:1]), labels[:1])
    found = func.vmap(func.grad(loss), (None, 0, 0))(state, xs, labels)
    for n in range(5):
        expected = ag.grad(
            F.cross_entropy(member(xs[n][None]), labels[n][None]), list(state.values())
        )
        for name, wanted in zip(state, expected, strict=True):
            close(found[name][n], stored(wanted))
    stacked = {name: ag.stack([m.state_dict()[name] for m in members]) for name in state}
    together = func.vmap(lambda state: func.functional_call(layer, state, xs))(stacked)
    close(together, np.stack([stored(m(xs)) for m in members]))
    assert all(layer.state_dict()[name] is x for name, x in own.items())


def test_functional_call_keeps_ties():
    layer = nn.Sequential(nn.Linear(1, 1, bias_attr=False), nn.Linear(1, 1, bias_attr=False))
    layer[1].weight = layer[0].weight
    assert func.functional_call(layer, {"0.weight": ag.full([1, 1], 3.0)}, ag.ones([1])).item() == 9


class Exp(ag.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, scale):
        y = ag.exp(x * scale)
        ctx.save_for_backward(y, x, scale)
        return y

    @staticmethod
    def backward(ctx, grad):
        y, x, scale = ctx.saved_tensor()
        return grad * y * scale, grad * y * x


class ExpWithJvp(Exp):
    @staticmethod
    def jvp(ctx, of_x, of_scale):
        y, x, scale = ctx.saved_tensor()
        return y * (of_x * scale + x * of_scale)


@pytest.mark.parametrize("layer", [Exp, ExpWithJvp])
def test_py_layer(layer):
    def f(scale):
        return func.vmap(lambda x: layer.apply(x, scale))(ag.asarray(X)).sum()

    two = ag.asarray(2.0, dtype="float64")
    for first in (func.jacrev, func.jacfwd):
        close(first(f)(two), (X * np.exp(2 * X)).sum())
        close(func.vmap(first(layer.apply), (0, None))(X, two), 2 * np.exp(2 * X))
        for second in (func.jacrev, func.jacfwd):
            close(second(first(f))(two), (X * X * np.exp(2 * X)).sum())


def test_py_layer_in_numpy_needs_a_jvp():
    class Double(ag.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            return ag.asarray(2 * x.numpy())

        @staticmethod
        def backward(ctx, grad):
            return ag.asarray(2 * grad.numpy())

    x = ag.to_tensor(X, stop_gradient=False)
    close(ag.autograd.jacobian(Double.apply(x), x), 2 * np.eye(3))
    with pytest.raises(RuntimeError, match=r"Double: .* needs a jvp"):
        func.jvp(Double.apply, (x,), (x,))
    Double.jvp = staticmethod(lambda ctx, t: ag.asarray(2 * t.numpy()))
    close(func.jvp(Double.apply, (x,), (x,))[1], 2 * X)


def test_extra_singular_vectors_have_no_tangent():
    x = ag.randn([4, 2], "float64")
    u = stored(func.jvp(lambda x: ag.linalg.svd(x)[0], (x,), (x * x,))[1])
    assert np.isfinite(u[:, :2]).all()
    assert np.isnan(u[:, 2:]).all()


def test_levels_belong_to_their_thread():
    found = []

    def f(x):
        thread = threading.Thread(target=lambda: found.append(ag.rand([2]).tolist()))
        thread.start()
        thread.join()
        return x

    func.vmap(f)(ag.ones([3]))
    assert len(found[0]) == 2
