"""jit.to_static runs its function in every call, so each program means what it does eagerly."""

import contextlib
import copy
import gc
import threading
import weakref

import numpy as np
import pytest
from support.memory import allocated_bytes, held_bytes
from support.processes import run_program

import argand as ag
from argand import nn
from argand.jit import InputSpec, to_static
from argand.jit._static import StaticFunction

# Large enough to be deferred.
LARGE = 70_000


def leaf(values, dtype=ag.float64):
    return ag.to_tensor(values, dtype, stop_gradient=False)


def deferring_everything(function):
    return StaticFunction(function, "traced")


def python_state(compile, n):
    weight, extra, cache = leaf(np.ones(n)), [], {"total": ag.zeros([n])}

    def step(x, cache):
        cache["total"] = cache["total"] + x * beta
        extra.append(weight * weight)
        return x * weight * beta + ag.asarray(generator.normal(size=n))

    step, generator = compile(step), np.random.default_rng(0)
    for beta in (0.0, 0.5, -0.0):  # noqa: B007
        extra.clear()
        (result := step(ag.ones([n]), cache) + extra[0]).backward()
        yield from (result, weight.grad, cache["total"])
        weight = leaf(weight.detach() + 1)


def layer_state(compile, n):
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2), nn.Dropout(0.0))
    forward = compile(model.forward)
    for change in (
        model.train,
        lambda: setattr(model[2], "p", 0.5),
        lambda: model.append(nn.Tanh()),
        model.eval,
        lambda: model.to("float64"),
    ):
        change()
        yield from (forward(ag.randn([n, 2])), model[1]._mean.clone())


def loop_with_a_tolerance(compile, n):
    def root(x):
        guess = x + 1
        while float(ag.max(abs(guess * guess - x))) > 1e-9:
            guess = (guess + x / guess) / 2
        return guess[guess > 1.5] * guess.tolist()[0]

    for top in (3, 300):
        yield compile(root)(ag.linspace(1, top, n, dtype="float64"))


def writes_through_views(compile, n):
    outside = ag.zeros([2, n])

    def function(x, same):
        before = x * 1
        x[0] += before[1]
        same.mT[:, 1] *= 2
        outside[...] = x
        x[...] = x[::-1]
        before.flatten_()
        return x[0], before

    x = ag.randn([2, n])
    row, before = compile(function)(x, x)
    row[0] = 7
    yield from (x, before, outside)


def memory_that_numpy_shares(compile, n):
    array, lent = np.zeros(n), ag.zeros([n], dtype="float64")
    borrowed, seen = ag.asarray(array), lent.numpy()

    def function(x):
        for k in range(3):
            array[:] = seen[:] = k
            x = x * 2 + borrowed + lent * 3 + ag.asarray(array)
        borrowed[...] = x
        return x + array[0]

    yield compile(function)(ag.ones([n], dtype="float64"))


def whole_training_step(compile, n):
    model, scaler = nn.Linear(3, 2), ag.amp.GradScaler()
    adam = ag.optimizer.Adam(0.1, parameters=model.parameters())

    @compile
    def step(x):
        scaler.scale(ag.mean(ag.tanh(model(x)) ** 2)).backward()
        scaler.minimize(adam)
        adam.clear_grad()

    for _ in range(3):
        step(ag.randn([n, 3]))
    yield from model.parameters()


class Reversed(ag.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


def gradients_of_every_kind(compile, n):
    def function(x):
        features = ag.sin(x)
        features.register_hook(lambda gradient: gradient * 3 if gradient[0] < 0 else gradient)
        return features, Reversed.apply(features * features) * x.detach()

    x = leaf(np.linspace(0.5, 1, n))
    features, score = compile(function)(x)
    of_features, slope = ag.grad(score, [features, x], create_graph=True)
    yield from (of_features, slope, *ag.grad(slope, x))


def errors(compile, n):
    state = ag.zeros([n])

    def function(matrix, index):
        state.add_(1)
        try:
            root = ag.linalg.cholesky(matrix * 1)
        except ValueError:
            root = ag.linalg.cholesky(matrix + 10)
        ag.take(state * root[0], index)
        return state.add_(root[0])

    for value, index in [(-1.0, 0), (4.0, n), (4.0, 0)]:
        with pytest.raises(IndexError, match=r"^take: ") if index else contextlib.nullcontext():
            compile(function)(ag.asarray([[value]]), ag.asarray([index]))
        yield state.clone()


def another_thread(compile, n):
    def function(x):
        y, found = x * 2, []
        worker = threading.Thread(target=lambda: found.extend([y + 1, x.add_(5)]))
        worker.start()
        worker.join()
        return y + found[0] + x

    yield compile(function)(ag.ones([n]))


def random_numbers(compile, n):
    def function(x):
        ag.rand([n])
        noise = ag.randn([n])
        ag.seed(3)
        return nn.functional.dropout(x * noise) + ag.standard_gamma(x + 1)

    yield from (compile(function)(ag.ones([n])), ag.rand([2]))


def nested_functions(compile, n):
    inner, pure = compile(ag.tanh), to_static(lambda x: x * x, pure=True)
    outer = compile(lambda x: pure(inner(x * 2) + 1) * 3)
    for _ in range(2):
        x = leaf(np.linspace(0, 1, n))
        yield from (y := outer(x), *ag.grad(y, x))


@pytest.mark.parametrize(("compile", "n"), [(deferring_everything, 5), (to_static, LARGE)])
@pytest.mark.parametrize(
    "program",
    [
        *(python_state, layer_state, loop_with_a_tolerance, writes_through_views, errors),
        *(whole_training_step, gradients_of_every_kind, another_thread, random_numbers),
        *(nested_functions, pytest.param(memory_that_numpy_shares, marks=pytest.mark.host)),
    ],
)
def test_a_program_means_what_it_does_eagerly(program, compile, n):
    def outcome(compile):
        ag.seed(0)
        return [np.array(x.detach()) for x in program(compile, n)]

    for found, expected in zip(outcome(compile), outcome(lambda f: f), strict=True):
        # A fused sum may take its terms in another order.
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6, strict=True)


def test_arguments_and_results_pass_as_they_are():
    given = {"set": {1}, "array": np.ones(2), "self": object()}
    assert to_static(lambda **kwargs: kwargs)(**given) == given
    assert next(to_static(lambda x: (y * 2 for y in [x]))(ag.ones([]))).item() == 2


def test_input_spec_limits_the_arguments():
    limited = to_static(input_spec=[InputSpec([None, 2])])(ag.exp)
    assert limited(ag.zeros([3, 2])).shape == (3, 2)
    with pytest.raises(ValueError, match=r"float32\[3, 3\], which does not fit"):
        limited(ag.zeros([3, 3]))
    with pytest.raises(TypeError, match="expected a function, not int"):
        to_static(3)


def test_it_can_be_turned_off():
    static = to_static(lambda x: x.item(), pure=True)
    ag.jit.enable_to_static(False)
    try:
        assert [static(ag.asarray(k)) for k in (1.0, 2.0)] == [1, 2]
    finally:
        ag.jit.enable_to_static(True)


def test_a_copy_of_a_compiled_layer_uses_its_own_parameters():
    layer = to_static(nn.Linear(1, 1, nn.initializer.Constant(1)), pure=True)
    layer(ag.ones([1, 1]))
    twin = copy.deepcopy(layer)
    twin.weight.detach()[...] = 5
    assert [each(ag.ones([1, 1])).item() for each in (layer, twin)] == [1, 5]


@pytest.mark.host
@pytest.mark.parametrize("pure", [False, True])
def test_no_tensor_or_layer_is_kept_alive(pure):
    static, before = to_static(lambda layer, x: ag.tanh(layer(x)) * 2, pure=pure), held_bytes()
    layer = nn.Linear(200, 200)
    for _ in range(2):
        static(layer, ag.ones([200, 200])).backward()
    layer.output, alive = static(layer, ag.ones([200, 200])), weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None and held_bytes() <= before


def unrolled(x, weight):
    for _ in range(12):
        x = x - ag.real(ag.fft.ifft(ag.fft.fft(x) * weight)) * ag.tanh(x + 1)
    return ag.grad(x, weight)


def accumulated(x, weight):
    for _ in range(30):
        x = x + ag.rand(x.shape) * ag.asarray(np.ones(x.shape, "float32"), copy=True)
    return x


@pytest.mark.host
@pytest.mark.parametrize(("function", "spare_tensors"), [(unrolled, 0), (accumulated, 3)])
def test_peak_memory_is_that_of_eager_mode(function, spare_tensors):
    x, weight = ag.ones([1 << 16]), leaf(np.ones(1 << 16), ag.float32)
    function(x, weight)
    eager, compiled = (
        allocated_bytes(lambda f=f: f(x, weight)).peak for f in (function, to_static(function))
    )
    assert compiled <= eager + spare_tensors * 4 * x.size


@pytest.mark.host
@pytest.mark.parametrize("pure", [False, True])
def test_writing_a_row_copies_no_more(pure):
    cache = ag.zeros([100, LARGE])
    write = to_static(lambda row: cache.__setitem__(3, row * 2), pure=pure)
    for value in (1.0, 2.0):
        assert allocated_bytes(lambda v=value: write(ag.full([LARGE], v))).total <= 16 * LARGE
        assert cache[3, 0].item() == 2 * value


@pytest.mark.parametrize("pure", [False, True])
def test_threads_share_one_function_and_its_weights(pure):
    weight, results = leaf(np.ones(LARGE), ag.float32), {}
    static = to_static(lambda x: ag.sum(ag.exp(x * 0) * x * weight + x[0]), pure=pure)

    def work(k):
        losses = [static(ag.full([LARGE], float(k))) for _ in range(20)]
        results[k] = {(y.item(), ag.grad(y, weight)[0][-1].item()) for y in losses}

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: {(2.0 * LARGE * k, k)} for k in range(4)}


@pytest.mark.host
@pytest.mark.unsanitized
def test_a_result_that_did_not_fit_in_memory_says_so():
    run_program("""
import argand as ag, pytest
kept = []
with pytest.raises(MemoryError, match="^to_static: "):
    ag.jit.to_static(lambda: kept.append(ag.ones([1 << 50])))()
with pytest.raises(MemoryError, match="has no values"):
    kept[0][0].item()
assert ag.jit.to_static(ag.sum)(ag.ones([1 << 16])).item() == 1 << 16
""")
