"""scan, while_loop, cond and checkpoint against Python's own loops and branches."""

import functools
import itertools

import numpy as np
import pytest
from support import PRECISE, dtype_id, random_tensor, stored
from support.memory import allocated_bytes

import argand as ag
from argand import func, nn
from argand._tree import tree_leaves, tree_map

F = nn.functional


def tensor(*shape, dtype=ag.float64, seed=0):
    return random_tensor(np.random.default_rng([seed, *shape]), shape, dtype, -1, 1) / 3


def assert_trees(found, expected, tolerance=1e-11):
    for got, wanted in zip(tree_leaves(found), tree_leaves(expected), strict=True):
        if wanted is None:
            assert got is None
            continue
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(stored(got), stored(wanted), rtol=tolerance, atol=tolerance)


class Python:
    """The same functions, with nothing recorded."""

    @staticmethod
    def scan(f, init, xs=None, length=None, reverse=False):
        steps = range(length if xs is None else len(tree_leaves(xs)[0]))
        carry, ys = init, []
        for t in reversed(steps) if reverse else steps:
            carry, y = f(carry, None if xs is None else tree_map(lambda x, t=t: x[t], xs))
            ys.append(y)
        return carry, None if ys[0] is None else ag.stack(ys[::-1] if reverse else ys)

    @staticmethod
    def while_loop(cond, body, carry):
        while cond(carry):
            carry = body(carry)
        return carry

    @staticmethod
    def cond(pred, on_true, on_false, *operands):
        return (on_true if pred else on_false)(*operands)

    @staticmethod
    def checkpoint(f):
        return f

    @staticmethod
    def vmap(f, in_axes=(0, 0)):
        def looped(*args):
            count = next(len(x) for x, axis in zip(args, in_axes, strict=True) if axis == 0)
            pairs = list(zip(args, in_axes, strict=True))
            rows = [[x if axis is None else x[n] for x, axis in pairs] for n in range(count)]
            results = [f(*row) for row in rows]
            if isinstance(results[0], ag.Tensor):
                return ag.stack(results)
            return tuple(ag.stack(parts) for parts in zip(*results, strict=True))

        return looped


def energy(z):
    return ag.sum(ag.abs(z) ** 2)


def recurrence(ops, w, x):
    def step(carry, row):
        h = ag.tanh(w @ carry["h"] + row * ag.conj(carry["h"]) + row)
        return {"n": carry["n"] + 1, "h": h}, h * carry["n"]

    last, ys = ops.scan(step, {"h": x[0], "n": ag.asarray(1)}, x)
    return energy(last["h"]) + energy(ys[1:])


def backwards(ops, w, x):
    last, ys = ops.scan(
        lambda h, row: (ag.sin(h @ w) + row[0] * row[1], h), w[0], (x, x), None, True
    )
    return energy(last) + energy(ys * x)


def no_xs(ops, w, x):
    return energy(ops.scan(lambda h, _: (ag.tanh(h @ w), None), x, length=3)[0])


def nested(ops, w, x):
    def outer(h, row):
        h, ys = ops.scan(lambda g, line: (ag.tanh(g * line + row), g), h, w)
        return h, ag.sum(ys)

    return energy(ops.scan(outer, x[1], x)[1])


def branching(ops, w, x):
    def step(h, row):
        h = ops.cond(row.real.sum() > 0, lambda a: ag.sin(w @ a), lambda a: a * row + 1, h)
        return h, h

    return energy(ops.scan(step, x[0], x)[1])


def one_branch(ops, w, x):
    # The root has no finite slope where its branch is not taken.
    s = x.real.sum()
    return ops.cond(s > 0, lambda a: ag.sqrt(s * (s > 0)) * energy(a @ w), energy, x)


def iteration(ops, w, x):
    grow = lambda c: (c[0] * 1.3 + ag.tanh(w @ c[0]) * 0.1, c[1] + 1)  # noqa: E731
    z, count = ops.while_loop(lambda c: energy(c[0]) < 40, grow, (x[0], ag.asarray(0)))
    return energy(ag.sin(z * 0.1)) * count


def recomputed(ops, w, x):
    inner = ops.checkpoint(lambda h: ag.tanh(h @ w))
    return energy(ops.checkpoint(lambda h, scale: inner(inner(h) * scale) * x)(x, 2.0))


def recomputed_body(ops, w, x):
    step = ops.checkpoint(lambda h, row: (ag.tanh(w @ h + row), energy(h)))
    return ag.sum(ops.scan(step, x[0], x)[1])


def forces(ops, w, x):
    force = func.grad(lambda q: energy(ag.sin(w @ q)))
    return energy(ops.scan(lambda q, row: (q - 0.1 * force(q) * row, q), x[0], x)[1])


def transforms_inside(ops, w, x):
    def step(h, row):
        turned = func.vmap(lambda line: ag.sum(ag.sin(line * h)))(w)
        slope = func.jvp(lambda a: ag.tanh(a) * ag.conj(row), (turned,), (h,))[1]
        return slope + func.jacrev(lambda a: ag.exp(a * row))(h)[0], h

    return energy(ops.scan(step, x[0], x)[0])


def writes(ops, w, x):
    def step(h, row):
        h = h * 1
        h[0] = ag.sum(row * w[0])
        h[ag.asarray([2])] += row[1]
        return h, h * h

    return energy(ops.scan(step, x[0], x)[1])


def rare_paths(ops, w, x):
    def step(h, row):
        return h + ag.linalg.matrix_exp(w * row[0] * 30)[0] * 1e-6 + ag.linalg.det(w * row), h

    return energy(ag.tanh(ops.scan(step, x[0], x * 0.5)[0] * 0.01))


class Cube(ag.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.three = x * 0 + 3
        return x * x * x

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensor()
        return grad * ag.conj(ctx.three * x * x)


def custom(ops, w, x):
    return energy(ops.scan(lambda h, row: (Cube.apply(ag.tanh(w @ h)) + row, h), x[0], x)[1])


PROGRAMS = [recurrence, backwards, no_xs, nested, branching, one_branch, iteration, recomputed]
PROGRAMS += [recomputed_body, forces, transforms_inside, writes, rare_paths, custom]


def both_gradients(f):
    return func.grad(f, (0, 1))


def along(f):
    return lambda w, x: func.jvp(f, (w, x), (ag.cos(w), x * x))[1]


def of_gradients(f):
    return lambda w, x: sum(energy(ag.sin(g)) for g in both_gradients(f)(w, x))


def over(ops, f, in_axes=(0, 0)):
    def stacked(w, x):
        ws = w if in_axes[0] is None else ag.stack([w, w * 0.5, -w.T])
        return ops.vmap(f, in_axes)(ws, x if in_axes[1] is None else ag.stack([x, -x, x[::-1] * 2]))

    return stacked


def summed(f):
    return lambda w, x: ag.sum(ag.sin(f(w, x)))


def by_backward(f):
    def gradients(w, x):
        w, x = (ag.to_tensor(a, stop_gradient=False) for a in (w, x))
        f(w, x).backward()
        return w.grad, x.grad

    return gradients


TRANSFORMS = {
    "plain": lambda ops, f: f,
    "backward": lambda ops, f: by_backward(f),
    "grad": lambda ops, f: both_gradients(f),
    "jvp": lambda ops, f: along(f),
    "grad of grad": lambda ops, f: both_gradients(of_gradients(f)),
    "jvp of grad": lambda ops, f: along(both_gradients(f)),
    "grad of jvp": lambda ops, f: both_gradients(along(f)),
    "jvp of jvp": lambda ops, f: along(along(f)),
    "vmap": over,
    "vmap over w": lambda ops, f: over(ops, f, (0, None)),
    "vmap of vmap": lambda ops, f: over(ops, over(ops, f, (None, 0)), (0, None)),
    "vmap of grad": lambda ops, f: over(ops, both_gradients(f), (None, 0)),
    "grad of vmap": lambda ops, f: both_gradients(summed(over(ops, f, (None, 0)))),
    "vmap of jvp": lambda ops, f: over(ops, along(f)),
    "jvp of vmap": lambda ops, f: along(over(ops, f, (None, 0))),
    "grad of vmap of grad": lambda ops, f: both_gradients(summed(over(ops, of_gradients(f)))),
    "jacobians": lambda ops, f: lambda w, x: (func.jacrev(f)(w, x), func.jacfwd(f, 1)(w, x)),
}


@pytest.mark.parametrize("dtype", [ag.float64, ag.complex128], ids=dtype_id)
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("program", PROGRAMS)
def test_transforms_of_control_flow(program, transform, dtype):
    w, x = tensor(3, 3, dtype=dtype), tensor(4, 3, dtype=dtype)

    def built(ops):
        return TRANSFORMS[transform](ops, lambda w, x: program(ops, w, x))

    assert_trees(built(func)(w, x), built(Python)(w, x), 1e-8)


@pytest.mark.parametrize("form", ["default", "traced", "fused"])
@pytest.mark.parametrize(
    "transform", ["plain", "grad", "jvp of grad", "vmap of grad", "grad of vmap"]
)
@pytest.mark.parametrize("program", PROGRAMS)
def test_under_to_static(program, transform, form):
    def built(ops):
        return TRANSFORMS[transform](ops, lambda w, x: program(ops, w, x))

    compiled = ag.jit._static.StaticFunction(built(func), form)
    for seed in range(3):
        w, x = tensor(3, 3, seed=seed), tensor(4, 3, seed=seed)
        assert_trees(compiled(w, x), built(Python)(w, x), 1e-9)
        if transform == "plain":
            assert_trees(by_backward(compiled)(w, x), by_backward(built(Python))(w, x), 1e-9)


@pytest.mark.parametrize("transform", ["plain", "grad", "jvp", "vmap"])
@pytest.mark.parametrize("program", [p for p in PROGRAMS if p is not custom])
def test_saved_to_a_file(program, transform, tmp_path):
    def built(ops):
        return TRANSFORMS[transform](ops, lambda w, x: program(ops, w, x))

    specs = [ag.jit.InputSpec([3, 3], "float64"), ag.jit.InputSpec([None, 3], "float64")]
    ag.jit.save(built(func), tmp_path / "f", specs)
    loaded = ag.jit.load(tmp_path / "f")
    for length in (2, 7):
        w, x = tensor(3, 3, seed=length), tensor(length, 3)
        assert_trees(loaded(w, x), built(Python)(w, x), 1e-9)


def test_a_size_that_a_body_closes_over_is_not_frozen_silently(tmp_path):
    def mean(x):
        count = x.shape[0]
        return func.scan(lambda total, row: (total + row / count, None), x[0] * 0, x)[0]

    with pytest.raises(ValueError, match="closes over"):
        ag.jit.save(mean, tmp_path / "f", [ag.jit.InputSpec([None, 3])])

    def free_rows(x):
        return func.scan(lambda total, row: (total + row / row.shape[0], None), x[0] * 0, x)[0]

    ag.jit.save(free_rows, tmp_path / "f", [ag.jit.InputSpec([None, None])])
    assert ag.jit.load(tmp_path / "f")(ag.ones([3, 2])).tolist() == [1.5, 1.5]


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
def test_scan_has_the_loops_bits_and_sums_gradients_wide(dtype):
    a, xs = tensor(5, dtype=dtype), tensor(600, 5, dtype=dtype)
    step = lambda h, x: (a * h + x,) * 2  # noqa: E731
    assert_trees(func.scan(step, xs[0], xs), Python.scan(step, xs[0], xs), 0)
    for wrap in (func.checkpoint, lambda body: body):

        def total(w, wrap=wrap):
            return func.scan(wrap(lambda h, _: (h, w * 1)), xs[0], length=600)[1].real[:, 0].sum()

        assert func.grad(total)(a)[0].item() == 600


def test_body_runs_once_and_keeps_what_it_saw():
    calls, scale = [], tensor(3)
    first = scale
    first.requires_grad = True

    def step(h, x):
        calls.append(h.shape)
        return h * scale + x, None

    xs = tensor(300, 3)
    last = func.scan(step, xs[0], xs)[0]
    scale = None
    (found,) = ag.grad(last.sum(), first)
    assert calls == [(3,)]
    scale = first
    assert_trees(found, ag.grad(Python.scan(step, xs[0], xs)[0].sum(), first)[0])


def test_numbers_in_the_carry_take_the_bodys_dtype():
    xs = tensor(4, dtype=ag.complex128)
    (total, count), ys = func.scan(lambda c, x: ((c[0] + x, c[1] + 1), 2.0), (0.1, 0), xs)
    assert (total.dtype, count.dtype, count.item()) == (ag.complex128, ag.int64, 4)
    assert total.item() == pytest.approx(0.1 + stored(xs).sum(), abs=1e-15)
    assert ys.tolist() == [2] * 4


def test_no_steps():
    w = ag.to_tensor(tensor(3), stop_gradient=False)
    last, ys = func.scan(lambda h, x: (h * w, h + x), w * 2, tensor(0, 3))
    assert ys.shape == (0, 3)
    assert ag.grad(last.sum(), w)[0].tolist() == [2] * 3
    assert func.while_loop(lambda h: False, lambda h: h * 2, w).tolist() == w.tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda x: func.scan(lambda h, r: (h.astype("float32"), None), x[0], x),
            TypeError,
            r"scan: carry 0 goes into the body as float64\[3\], but comes out as float32\[3\]",
        ),
        (
            lambda x: func.scan(lambda h, r: (h + r, None), x[0, 0], x),
            TypeError,
            r"float64\[\], but comes out as float64\[3\]",
        ),
        (
            lambda x: func.while_loop(lambda h: h.sum() < 1, lambda h: h[1:], x),
            TypeError,
            r"while_loop: carry 0 .* float64\[4, 3\], but comes out as float64\[3, 3\]",
        ),
        (
            lambda x: func.scan(lambda h, r: ((h, h), r), x, x),
            TypeError,
            r"as \*, .* tuple\(\*, \*\)",
        ),
        (lambda x: func.scan(lambda h, r: h, x, x), TypeError, r"must return \(carry, y\)"),
        (lambda x: func.scan(lambda h, r: (h, h), x, (x, x.T)), ValueError, "differ: 4 and 3"),
        (lambda x: func.scan(lambda h, r: (h, h), x, x, 5), ValueError, "differ: 5 and 4"),
        (lambda x: func.scan(lambda h, r: (h, h), x), ValueError, "number of steps"),
        (
            lambda x: func.scan(lambda h, r: (h, r.sum().item()), x, x),
            RuntimeError,
            "without values",
        ),
        (lambda x: func.scan(lambda h, r: (h, r.numpy()), x, x), RuntimeError, "without values"),
        (lambda x: func.scan(lambda h, r: (h, r[r > 0]), x, x), RuntimeError, r"where\(mask"),
        (
            lambda x: func.scan(lambda h, i: (h, x[i]), x, ag.asarray([0, 1, 7])),
            IndexError,
            "7",
        ),
        (
            lambda x: func.cond(True, lambda: x, lambda: x[0]),
            TypeError,
            r"cond: result 0 of on_true is float64\[4, 3\], but of on_false float64\[3\]",
        ),
        (lambda x: func.cond(x > 0, lambda: x, lambda: x), ValueError, r"one element.*\[4, 3\]"),
        (
            lambda x: func.checkpoint(func.vjp(ag.sin, x)[1])(x),
            RuntimeError,
            "work that was done outside",
        ),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(tensor(4, 3))


def test_each_step_and_sample_draws_anew_and_the_gradient_draws_the_same():
    def noisy(w):
        return func.scan(lambda h, _: (h + (y := F.dropout(w, 0.5)), y), w * 0, length=6)

    def checked(w):
        (last, ys), pullback = func.vjp(noisy, w)
        return ys, pullback((ag.ones_like(last), ag.zeros_like(ys)))[0], last

    pure = ag.jit.to_static(checked, pure=True)
    ws = ag.ones([3, 64])
    seen = [pure(ws[0]) for _ in range(3)] + list(zip(*func.vmap(checked)(ws), strict=True))
    for _, gradient, last in seen:
        assert gradient.tolist() == last.tolist()
    assert len({tuple(row) for ys, _, _ in seen for row in ys.tolist()}) == 36
    ag.seed(1)
    last = noisy(ws[0])[0]
    for jacobian in (func.jacrev, func.jacfwd):
        ag.seed(1)
        assert jacobian(lambda w: noisy(w)[0])(ws[0]).tolist() == ag.diag(last).tolist()
    (last, ys), pullback = func.vjp(noisy, ws[0])
    rows = func.vmap(lambda seed: pullback((seed, ys * 0))[0])(ws)
    assert rows.tolist() == [last.tolist()] * 3


def network():
    ag.seed(0)
    return nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1D(6), nn.Dropout(0.5), nn.Linear(6, 4))


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: ag.jit.to_static(f, pure=True)])
@pytest.mark.parametrize("casts", [False, True])
def test_checkpoint_of_a_layer(casts, wrap):
    x, found = ag.asarray(stored(tensor(8, 4)), dtype="float32"), []
    for keep in (func.checkpoint, lambda layer: layer):
        layer = network()
        run = wrap(functools.partial(keep(layer)))
        for _ in range(3):
            with ag.amp.auto_cast(casts, dtype="bfloat16"):
                y = run(x)
            energy(y.astype("float32")).backward()
        found.append([y, *(p.grad for p in layer.parameters()), *layer.buffers(), ag.rand([1])])
        assert not any(buffer.requires_grad for buffer in layer.buffers())
    assert_trees(*found, 1e-6)


@pytest.mark.parametrize("kind", ["scan", "while_loop", "cond"])
def test_writes_to_outside_tensors_happen_once_a_step(kind):
    xs, found = ag.asarray(stored(tensor(5, 8, 4)), dtype="float32"), []
    for ops in (func, Python):
        norm = nn.BatchNorm1D(4)
        if kind == "scan":
            y = ops.scan(lambda h, x, norm=norm: (norm(h + x), None), xs[0], xs)[0]
        elif kind == "cond":
            y = ops.cond(xs.sum() < 99, norm, lambda x: x, xs[0])
        else:
            step = lambda c, norm=norm: (c[0] + 1, norm(c[1] + xs[c[0]]))  # noqa: E731
            y = ops.while_loop(lambda c: c[0] < 5, step, (ag.asarray(0), xs[0]))[1]
        ag.sum(y * xs[1]).backward()
        found.append([y, norm.weight.grad, *norm.buffers()])
    assert_trees(*found, 1e-5)


def test_checkpoint_keeps_the_tensors_of_a_functional_call():
    layer, x = nn.Linear(3, 3, dtype="float64"), tensor(2, 3)
    layer.forward = func.checkpoint(layer.forward)
    w = tensor(3, 3)
    found = func.grad(lambda w: energy(func.functional_call(layer, {"weight": w}, x)))(w)
    assert_trees(found, 2 * x.T @ (x @ w))


@pytest.mark.host
@pytest.mark.unsanitized
def test_memory():
    x, size = ag.rand([1 << 18]), 1 << 20

    def chain(h, count):
        for _ in range(count):
            h = ag.sin(h)
        return h

    def peak(f):
        return allocated_bytes(lambda: func.grad(lambda h: f(h).sum())(x)).peak / size

    segment = func.checkpoint(lambda h: chain(h, 10))
    assert peak(lambda h: chain(h, 100)) > 99
    assert (
        peak(
            lambda h: list(itertools.accumulate(range(10), lambda h, _: segment(h), initial=h))[-1]
        )
        < 25
    )
    body = func.checkpoint(lambda h, _: (chain(h, 10), None))
    assert peak(lambda h: func.scan(body, h, length=30)[0]) < 30 + 10 + 8
