"""jit.to_static: caching, state, guards, writes and gradients. Eager mode is the reference."""

import collections
import dataclasses
import gc
import threading
import weakref

import numpy as np
import pytest

import argand as ag
from argand.jit import InputSpec, to_static
from argand.testing import assert_close, gradcheck


def leaf(values, dtype=ag.float64):
    return ag.to_tensor(values, dtype, stop_gradient=False)


def counted(function):
    """The function compiled, with the number of times that its Python has run in `.runs`."""

    def watched(*args, **kwargs):
        static.runs += 1
        return function(*args, **kwargs)

    static = to_static(watched)
    static.runs = 0
    return static


def test_it_traces_once_for_each_shape_dtype_and_plain_argument():
    scaled = counted(lambda x, factor=2: x * factor)
    x = ag.asarray([1.0, 2.0])
    for _ in range(2):
        assert scaled(x).tolist() == [2, 4]
        assert scaled(x + 1).tolist() == [4, 6]
        assert scaled(x[:1]).tolist() == [2]
        assert scaled(x.astype("int32")).dtype is ag.int32
        assert scaled(x.astype("int32"), 2.0).dtype is ag.float32
        assert scaled(x, factor=3).tolist() == [3, 6]
        assert np.signbit(scaled(x, -0.0).numpy()).all()
        assert not np.signbit(scaled(x, 0.0).numpy()).any()
        assert np.isnan(scaled(x, float("nan")).numpy()).all()
        assert scaled(np.float32([3, 4])).tolist() == [6, 8]
    assert scaled.runs == 8


def test_the_cache_is_bounded_and_keeps_what_is_in_use():
    shifted = counted(lambda x, by: x + by)
    for n in range(200):
        assert shifted(ag.ones([n % 100 + 2]), n).tolist()[0] == n + 1
        shifted(ag.ones([1]), 0)
    assert shifted.runs == 201
    assert len(shifted._traces.cache) == len(shifted._traces.keys) == 64


def test_the_default_dtype_is_part_of_the_key():
    halved = to_static(lambda x: x / 2)
    assert halved(ag.asarray([1])).dtype is ag.float32
    ag.set_default_dtype("float64")
    try:
        assert halved(ag.asarray([1])).dtype is ag.float64
    finally:
        ag.set_default_dtype("float32")


def test_nested_arguments_and_results():
    Pair = collections.namedtuple("Pair", "low high")

    @dataclasses.dataclass(frozen=True)
    class Box:
        content: object
        label: str

    @to_static
    def function(items, *, box):
        return {
            "pair": Pair(items[0] - 1, [items[1]["b"] + 1, None]),
            "box": Box(-box.content, "b"),
        }

    for value in (1.0, 5.0):
        x = ag.asarray(value)
        result = function([x, {"b": x * 2}], box=Box(x, "a"))
        assert result["pair"].low.item() == value - 1
        assert result["pair"].high[0].item() == 2 * value + 1
        assert result["pair"].high[1] is None
        assert (result["box"].content.item(), result["box"].label) == (-value, "b")


def test_a_method_is_traced_for_each_instance_and_nothing_leaks():
    class Scale:
        def __init__(self, factor):
            self.factor = ag.asarray(factor)
            self.twice = to_static(lambda x: self(self(x)))

        @to_static
        def __call__(self, x):
            return x * self.factor

    assert [Scale(k)(ag.asarray(3)).item() for k in (2, 5)] == [6, 15]
    scale = Scale(2)
    assert scale.twice(ag.asarray(3)).item() == 12
    alive = weakref.ref(scale)
    del scale
    gc.collect()
    assert alive() is None


def test_captured_tensors_are_read_afresh():
    weight = leaf([[1.0, 2.0], [3.0, 4.0]])
    column = weight.detach()[:, 1]
    function = counted(lambda x: ag.sum(x @ weight) + ag.sum(column))
    x = ag.ones([2], dtype=ag.float64)
    assert function(x).item() == 16
    with ag.no_grad():
        weight *= 2
    function(x).backward()
    assert (function(x).item(), weight.grad.tolist(), function.runs) == (32, [[1, 1], [1, 1]], 1)
    weight.requires_grad = False
    assert not function(x).requires_grad


def test_a_captured_result_passes_its_gradient_on_once():
    weight = leaf([1.0, 2.0])
    squared = weight * weight
    calls = []
    weight.register_hook(lambda gradient: calls.append(gradient.tolist()))
    to_static(lambda x: ag.sum(x * weight + squared))(weight).backward()
    assert calls == [[4, 8]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: x + ag.randn(x.shape) - ag.randn(x.shape),
        lambda x: (ag.rand([2]), ag.uniform([4]))[1],
        lambda x: ag.randint(100, shape=[4]) + ag.randperm(4),
        lambda x: ag.normal(x, x) * ag.bernoulli(x / 8),
        lambda x: ag.multinomial(x, 3) + ag.multinomial(x, 3, True),
        lambda x: ag.standard_gamma(x),
        lambda x: ag.distribution.Dirichlet(x).sample([2]),
    ],
)
def test_random_operators_draw_afresh_and_as_eager_mode_does(draw):
    static = counted(draw)
    runs = []
    for function in (draw, static):
        ag.seed(7)
        runs.append([function(ag.asarray([1.0, 2.0, 3.0, k])).tolist() for k in (4, 4, 5)])
    assert runs[0] == runs[1]
    assert runs[1][0] != runs[1][1]
    assert static.runs == 1


def test_a_branch_on_a_value_is_guarded():
    def step(x):
        noise = ag.rand([])
        return x * 2 + noise if ag.sum(x) > 0 else (x - 1, "negative")

    static = counted(step)
    for value in (1.0, -1.0, 2.0, -3.0, 4.0):
        ag.seed(3)
        expected = repr(step(ag.asarray([value]))), ag.get_rng_state()
        ag.seed(3)
        assert (repr(static(ag.asarray([value]))), ag.get_rng_state()) == expected
    assert static.runs == 2


def test_sizes_that_depend_on_values_are_guarded():
    static = to_static(lambda x: ag.sum(x[x > 0] ** 2) / ag.unique_values(x).shape[0])
    for positives in [*range(12), 3]:
        values = np.arange(12.0) + positives - 11
        x = leaf(values)
        result = static(x)
        result.backward()
        assert_close(result, np.sum(values[values > 0] ** 2) / 12, ulps=1)
        assert_close(x.grad, np.maximum(values, 0) / 6, ulps=1)


def test_a_branch_inside_an_operator_needs_no_new_trace():
    static = counted(lambda x: (ag.mean(x), ag.argmax(x)))
    assert [y.item() for y in static(ag.asarray([1.0, 3.0], dtype="float64"))] == [2, 1]
    assert [y.item() for y in static(ag.asarray([1e308, 1e308], dtype="float64"))] == [1e308, 0]
    assert static(ag.asarray([1.0, np.nan], dtype="float64"))[1].item() == 1
    assert static.runs == 1


def test_value_checks_still_raise():
    sample = to_static(lambda a: ag.distribution.Dirichlet(a).mean)
    sample(ag.asarray([1.0, 2.0]))
    with pytest.raises(ValueError, match="must be positive and finite, but holds -2"):
        sample(ag.asarray([1.0, -2.0]))
    pick = to_static(lambda x, i: ag.take(x * 2, i))
    assert pick(ag.arange(3), ag.asarray([2])).tolist() == [4]
    with pytest.raises(IndexError, match="7"):
        pick(ag.arange(3), ag.asarray([7]))
    assert pick(ag.arange(3), ag.asarray([1])).tolist() == [2]


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda x: x * x.item(), "keep it a tensor"),
        (lambda x: x * float(x), "keep it a tensor"),
        (lambda x: ag.full([2], x.detach()), "keep it a tensor"),
        (lambda x: ag.asarray(np.sin(x.numpy())), "compute with its operators"),
        (lambda x: ag.asarray(x.tolist()), "compute with its operators"),
        (lambda x: ag.from_dlpack(np.from_dlpack(x)), "compute with its operators"),
        (lambda x: (x * 2).backward(), r"use grad\(\)"),
        (lambda x: ag.seed(1), "before the call"),
        (lambda x: x.flatten_(), "without the underscore"),
    ],
)
def test_what_a_graph_cannot_follow_raises_with_advice(misuse, advice):
    with pytest.raises(RuntimeError, match=advice):
        to_static(misuse)(leaf(2.0))
    assert (leaf(2.0) * 2).item() == 4


def test_constants_may_be_read_and_anything_printed(capsys):
    @to_static
    def function(x):
        print(repr(x + 1))
        return x * ag.asarray(2.5).item()

    assert function(ag.asarray([2.0])).tolist() == [5]
    assert "[3.]" in capsys.readouterr().out


def test_bad_arguments_and_results_are_refused():
    with pytest.raises(TypeError, match=r"must be hashable.*set"):
        to_static(lambda x: x)({1})
    with pytest.raises(TypeError, match="returned a generator"):
        to_static(lambda x: (y for y in [x]))(ag.ones([1]))
    with pytest.raises(TypeError, match="expected a function, not int"):
        to_static(3)
    limited = to_static(input_spec=[InputSpec([None, 2])])(ag.exp)
    assert limited(ag.zeros([3, 2])).shape == (3, 2)
    with pytest.raises(ValueError, match=r"float32\[3, 3\], which does not fit"):
        limited(ag.zeros([3, 3]))


def test_it_can_be_turned_off():
    static = counted(lambda x: x.item())
    ag.jit.enable_to_static(False)
    try:
        assert [static(ag.asarray(k)) for k in (1.0, 2.0)] == [1, 2]
    finally:
        ag.jit.enable_to_static(True)


def test_writes_to_arguments_and_captures_happen_once_a_call():
    total = ag.zeros([2, 2])

    @to_static
    def update(x):
        own = ag.asarray([1.0, 1.0])
        own += x
        x[0] = 10
        total[1] += own
        return ag.asarray([x[1], 7.0]) + total[1]

    for calls in (1, 2, 3):
        x = ag.asarray([1.0, 2.0])
        assert update(x).tolist() == [2 + 2 * calls, 7 + 3 * calls]
        assert x.tolist() == [10, 2]
        assert total.tolist() == [[0, 0], [2 * calls, 3 * calls]]


def test_a_failed_trace_leaves_no_write_behind():
    state = ag.zeros([2])

    def broken():
        state.add_(1)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        to_static(broken)()
    assert state.tolist() == [0, 0]


def test_a_write_to_an_argument_is_differentiable():
    x = leaf([2.0, 3.0])
    y = x * 1
    to_static(lambda y: y.multiply_(y))(y)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([4, 9], [4, 6])
    with pytest.raises(RuntimeError, match="cannot write to a leaf"):
        to_static(lambda y: y.multiply_(y))(x)


def test_writes_that_a_graph_would_get_wrong_raise():
    x = ag.ones([3])
    with pytest.raises(RuntimeError, match="shares memory"):
        to_static(lambda a, b: a.add_(1) + b)(x, x[::-1])
    with pytest.raises(RuntimeError, match="write under no_grad"):
        to_static(lambda a: x.add_(a))(leaf([1.0, 2.0, 3.0], ag.float32))
    assert x.tolist() == [1, 1, 1]
    assert not x.requires_grad


def test_results_share_no_memory():
    static = to_static(lambda x: (x + 1, x + 1, x, ag.asarray([5.0]), ag.clone(x)))
    x = ag.ones([1])
    for _ in range(2):
        results = static(x)
        for number, result in enumerate(results):
            assert result.item() == [2, 2, 1, 5, 1][number]
            result[...] = -1
    assert x.item() == 1


def test_an_unused_output_adds_no_nan():
    static = to_static(lambda x, y: (x * 3, ag.sqrt(x) + ag.sqrt(y)))
    x, y = leaf([0.0]), leaf([0.0])
    static(x, y)[0].backward()
    assert (x.grad.item(), y.grad) == (3, None)


def test_the_tape_rules_hold_across_a_graph():
    static = to_static(lambda x: ag.sin(x * x))
    x = leaf([1.0]) * 1
    y = static(x)
    x += 1
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward()
    y = static(leaf([1.0]))
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    with ag.no_grad():
        assert not static(leaf([1.0])).requires_grad


def test_hooks_detach_and_custom_gradients_are_traced():
    class Reversed(ag.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            return x * 1

        @staticmethod
        def backward(ctx, gradient):
            return -gradient

    def function(x):
        x.register_hook(lambda gradient: gradient * 10 if ag.sum(gradient) < 0 else gradient)
        with ag.no_grad():
            frozen = x * x
        return Reversed.apply(x) * x.detach() + frozen

    static = to_static(function)
    for value, expected in [(2.0, -20), (-3.0, 3), (4.0, -40)]:
        x = leaf([value])
        static(x).backward()
        assert x.grad.item() == expected


def test_higher_derivatives():
    weight = leaf([0.5, -1.5j], ag.complex128)
    static = to_static(lambda x, y: ag.exp(x * weight) * ag.conj(y))
    gradcheck(lambda x: static(x, x), [leaf([0.3 + 1j, -0.2], ag.complex128)], order=2)
    noisy = to_static(lambda x: x * x * ag.rand([1], "float64"))
    x = leaf([1.0])
    y = noisy(x)
    (slope,) = ag.grad([y], [x], create_graph=True)
    assert ag.grad([slope], [x])[0].item() == 2 * y.item()


def test_a_gradient_inside_the_function():
    @to_static
    def penalty(x):
        (slope,) = ag.grad([ag.sum(x**3)], [x], create_graph=True)
        return ag.sum(slope**2)

    for value in (1.0, 2.0):
        x = leaf([value])
        penalty(x).backward()
        assert x.grad.item() == 36 * value**3


def test_a_gradient_inside_follows_the_links_between_operands():
    static = to_static(lambda y, x: ag.grad(y * x, x)[0])
    x = leaf(3.0)
    assert [static(y, x).item() for y in (leaf(9.0), x * x, x, leaf(5.0))] == [9, 27, 6, 5]


def test_a_higher_derivative_refuses_a_function_that_has_changed():
    factors, x = [leaf(2.0)], leaf(1.0)
    y = to_static(lambda x: x * x * factors[0])(x)
    factors[0] = leaf(7.0)
    with pytest.raises(RuntimeError, match="no longer does what it did"):
        ag.grad(y, x, create_graph=True)


def test_a_write_to_a_copy_of_a_strided_argument_stays_there():
    x = ag.ones([2, 3])[:, :2]
    assert to_static(lambda x: (x.flatten().multiply_(0), ag.sum(x))[1])(x).item() == 4
    assert x.tolist() == [[1, 1], [1, 1]]


def test_an_error_that_depends_on_values_is_not_part_of_the_trace():
    @to_static
    def root(x):
        try:
            return ag.linalg.cholesky(x)
        except ValueError:
            return ag.linalg.cholesky(x + 10)

    assert [root(ag.asarray([[value]])).item() for value in (-1.0, 4.0, -9.0)] == [3, 2, 1]
    static = to_static(lambda x: ag.linalg.slogdet(x)[1])
    static(leaf([[0.0]]))
    x = leaf([[4.0]])
    assert ag.grad(static(x), x)[0].item() == 0.25


def test_threads_share_one_function():
    static = to_static(lambda x: ag.sum(ag.exp(x * 0) * x + x[0]))
    results = {}

    def work(k):
        results[k] = {static(ag.full([40000], float(k))).item() for _ in range(30)}

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: {80000.0 * k} for k in range(4)}
