"""to_static(pure=True): when it records, what it replays, and what it refuses."""

import collections
import dataclasses

import numpy as np
import pytest

import argand as ag
from argand import nn
from argand.testing import assert_close, gradcheck


def leaf(values, dtype=ag.float64):
    return ag.to_tensor(values, dtype, stop_gradient=False)


def pure(function):
    """The function compiled, with the number of times that its Python has run in `.runs`."""

    def watched(*args, **kwargs):
        static.runs += 1
        return function(*args, **kwargs)

    static = ag.jit.to_static(watched, pure=True)
    static.runs = 0
    return static


def test_it_records_once_for_each_kind_of_call_and_says_why():
    scaled, x = pure(lambda x, factor=2: x * factor), ag.asarray([1.0, 2.0])
    for _ in range(2):
        assert scaled(x).tolist() == [2, 4]
        assert scaled(np.float32([3, 4])).tolist() == [6, 8]
        assert [scaled(x[k : k + 1]).item() for k in range(2)] == [2, 4]
        assert scaled(x[::-1]).tolist() == [4, 2]
        assert scaled(x.astype("int32")).dtype is ag.int32
        assert scaled(x, factor=3).tolist() == [3, 6]
        for zero in (0.0, -0.0, np.float64(0), np.float64(-0.0)):
            assert np.signbit(scaled(x, zero).numpy()).all() == np.signbit(zero)
        assert np.isnan(scaled(x, float("nan")).numpy()).all()
    assert scaled.runs == 11
    assert scaled.describe().splitlines()[:3] == [
        "# recorded forward 7 times: a plain argument, a layer's mode or a setting such as no_grad "
        "differs",
        "# recorded forward 3 times: an argument has another shape, dtype, layout or requires_grad",
        "# recorded forward 1 time: the first call",
    ]


def test_the_cache_is_bounded_and_keeps_what_is_in_use():
    shifted = pure(lambda x, by: x + by)
    for n in range(200):
        assert shifted(ag.ones([n % 100 + 2]), n % 100).tolist()[0] == n % 100 + 1
        shifted(ag.ones([1]), 0)
    assert shifted.runs == 201


def test_settings_are_part_of_the_key():
    product, x = pure(lambda x: x @ x + ag.ones([])), leaf([1.0], ag.float32)
    for _ in range(2):
        assert product(x).requires_grad
        with ag.no_grad():
            assert not product(x).requires_grad
        ag.set_default_dtype("float64")
        try:
            assert product(x).dtype is ag.float64
        finally:
            ag.set_default_dtype("float32")


def test_nested_arguments_and_results():
    Pair = collections.namedtuple("Pair", "low high")

    @dataclasses.dataclass(frozen=True)
    class Box:
        content: object
        label: str

    @pure
    def function(items, *, box):
        return {"pair": Pair(items[0] - 1, [items[1]["b"], None]), "box": Box(-box.content, "b")}

    for value in (1.0, 5.0):
        x = ag.asarray(value)
        result = function([x, {"b": x * 2}], box=Box(x, "a"))
        assert (result["pair"].low.item(), result["pair"].high[0].item()) == (value - 1, 2 * value)
        assert result["pair"].high[1] is None
        assert (result["box"].content.item(), result["box"].label) == (-value, "b")
    assert function.runs == 1


def test_a_method_is_recorded_for_each_instance():
    class Scale:
        def __init__(self, factor):
            self.factor = ag.asarray(factor)

        @ag.jit.to_static(pure=True)
        def __call__(self, x):
            return x * self.factor

    scales = [Scale(2), Scale(5)]
    assert [scale(ag.asarray(3)).item() for scale in scales * 2] == [6, 15, 6, 15]


def test_outside_tensors_are_followed():
    layer, x = nn.Linear(1, 1, nn.initializer.Constant(2), False), ag.ones([1, 1])
    function = pure(layer.forward)
    for frozen in (False, True, False, True, False):
        layer.weight.stop_gradient = frozen
        assert function(x).requires_grad != frozen
    layer.weight.detach()[...] = 3
    assert (function(x).item(), function.runs) == (3, 2)
    held = layer.weight.detach()
    layer.to("float64")
    assert function(x).dtype is ag.float64 and held.dtype is ag.float32
    layer.weight = leaf([[7.0]])
    assert ag.grad(function(x), layer.weight)[0].item() == 1 and function(x).item() == 7
    assert "3 times: an outside tensor was replaced" in function.describe()


def test_an_argument_is_not_taken_for_the_outside_tensor_that_it_is():
    weight, calls = leaf([1.0, 2.0]), []
    squared = weight * weight
    weight.register_hook(lambda gradient: calls.append(gradient.tolist()))
    function = pure(lambda x: ag.sum(x * weight + squared))
    function(weight).backward(retain_graph=True)
    function(leaf([0.0, 0.0])).backward()
    assert (calls, function.runs) == ([[4, 8], [2, 4]], 1)


def test_a_layer_follows_its_mode_and_statistics():
    models = []
    for _ in range(2):
        ag.seed(0)
        models.append(nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3), nn.Dropout(), nn.Tanh()))
    ag.jit.to_static(models[1].to("float64"), pure=True), models[0].to("float64")
    for step, mode in enumerate(["train", "train", "eval", "train", "eval"]):
        outcomes = []
        for model in models:
            ag.seed(step)
            x = leaf(ag.randn([8, 2]))
            (slope,) = ag.grad(getattr(model, mode)()(x), x, create_graph=step % 2 == 1)
            penalty = ag.grad(slope * slope, x) if step % 2 else []
            outcomes.append([slope, *penalty, model[1]._variance, ag.rand([1])])
        for found, expected in zip(*outcomes, strict=True):
            np.testing.assert_allclose(found.detach(), expected.detach(), rtol=1e-9)


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: (ag.rand([2]), ag.uniform([4]) + ag.randn([4]))[1],
        lambda x: ag.randint(100, shape=[4]) + ag.randperm(4),
        lambda x: ag.normal(x, x) * ag.bernoulli(x / 8) + ag.standard_gamma(x),
        lambda x: ag.multinomial(x, 3) + ag.multinomial(x, 3, True),
        lambda x: ag.distribution.Dirichlet(x).sample([2]),
        lambda x: ag.rand([2]) + (ag.rand([]) if x[3] > 4 else 1),
    ],
)
def test_it_draws_what_eager_mode_draws(draw):
    runs = []
    for function in (draw, pure(draw)):
        ag.seed(7)
        runs.append([function(ag.asarray([1.0, 2.0, 3.0, k])).tolist() for k in (4, 4, 5, 4)])
    assert runs[0] == runs[1]
    assert runs[1][0] != runs[1][1]


def test_a_branch_is_guarded_and_earlier_writes_happen_once():
    calls = ag.zeros([])

    def step(x):
        calls.add_(1)
        return x[x > 1] if ag.sum(x) > 0 else "negative"

    static = pure(step)
    found = [repr(static(ag.asarray([value, 3.0]))) for value in (1.0, -9.0, 2.0, -4.0, 0.0)]
    assert found == [repr(step(ag.asarray([value, 3.0]))) for value in (1.0, -9.0, 2.0, -4.0, 0.0)]
    assert (calls.item(), static.runs) == (10, 3)
    assert "2 times: a value took another branch" in static.describe()


def test_errors_are_eager_modes():
    @pure
    def root(x, index):
        with pytest.raises(ValueError) if index is None else ag.no_grad():
            return ag.take(ag.linalg.cholesky(x)[0], ag.asarray([0]) if index is None else index)
        return x

    assert root(ag.asarray([[4.0]]), ag.asarray([0])).item() == 2
    with pytest.raises(IndexError, match=r"^take: .*7"):
        root(ag.asarray([[4.0]]), ag.asarray([7]))
    with pytest.raises(ValueError, match=r"^cholesky: "):
        root(ag.asarray([[-4.0]]), ag.asarray([0]))
    assert [root(ag.asarray([[value]]), None).item() for value in (-1.0, -2.0)] == [-1, -2]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: x * x.item(),
        lambda x: x * float(x),
        lambda x: x.detach().numpy(),
        lambda x: x.tolist(),
        lambda x: (x * 2).backward(),
        lambda x: ag.seed(1),
        lambda x: x.flatten_(),
        lambda x: x.multiply_(x),
        lambda x: ag.optimizer.SGD(parameters=[leaf(1.0)]).step(),
    ],
)
def test_what_a_replay_would_not_repeat_is_refused(misuse):
    with pytest.raises(RuntimeError, match="leave out pure=True"):
        pure(misuse)(leaf(2.0))
    assert (leaf(2.0) * 2).item() == 4


def test_bad_arguments_and_results_are_refused():
    with pytest.raises(TypeError, match=r"must be hashable.*set"):
        pure(lambda x: x)({1})
    with pytest.raises(TypeError, match="returned a generator"):
        pure(lambda x: (y for y in [x]))(ag.ones([1]))


def test_writes_happen_once_a_call():
    total = ag.zeros([2, 2])

    @pure
    def update(x):
        own = ag.asarray([1.0, 1.0])
        own += x
        x[0] = 10
        total[1] += own
        return ag.asarray([x[1], 7.0]) + total[1]

    for calls in (1, 2, 3):
        x = ag.asarray([1.0, 2.0])
        stale = leaf([1.0], ag.float32) * x
        assert update(x).tolist() == [2 + 2 * calls, 7 + 3 * calls]
        assert (x.tolist(), total.tolist()) == ([10, 2], [[0, 0], [2 * calls, 3 * calls]])
        with pytest.raises(RuntimeError, match="changed in place"):
            stale.backward()
    assert update.runs == 1


def test_a_write_shows_through_an_argument_on_the_same_memory():
    function, x = pure(lambda a, b: (b * 2, a.add_(1) + b)), ag.ones([3])
    function(ag.ones([3]), ag.ones([3]))
    assert [y.tolist() for y in function(x, x)] == [[2] * 3, [4] * 3]


def test_results_share_no_memory():
    static, x = pure(lambda x: (y := x + 1, y, x, ag.asarray([5.0]), y[:])), ag.ones([1])
    for _ in range(2):
        for result, expected in zip(static(x), [2, 2, 1, 5, 2], strict=True):
            assert result.item() == expected
            result[...] = -1
    assert x.item() == 1


def test_each_set_of_used_results_gets_its_own_backward_pass():
    static = pure(lambda x, y: (x * 3, ag.sqrt(x) + ag.sqrt(y)))
    for _ in range(3):
        x, y = leaf([0.0]), leaf([4.0])
        static(x, y)[0].backward()
        assert (x.grad.item(), y.grad) == (3, None)
        assert ag.grad(static(x, y)[1], y)[0].item() == 0.25
    assert static.runs == 2


def test_the_tape_rules_hold():
    static = pure(lambda x: ag.exp(x * x))
    for changed in (0, 1, 0, 1):
        x = leaf([1.0]) * 1
        y = static(x)
        (x, y)[changed].detach().add_(1)
        with pytest.raises(RuntimeError, match="changed in place"):
            y.backward()
        y = static(leaf([1.0]))
        y.backward()
        with pytest.raises(RuntimeError, match="retain_graph"):
            y.backward()


def test_hooks_inside_are_replayed_and_guarded():
    def function(x):
        x.register_hook(lambda gradient: gradient * 10 if ag.sum(gradient) < 0 else gradient)
        return -x * x.detach()

    static = pure(function)
    for value, expected in [(2.0, -20), (-3.0, 3), (4.0, -40), (-1.0, 1)]:
        x = leaf([value])
        static(x).backward()
        assert x.grad.item() == expected
    assert static.runs == 2


def test_higher_derivatives():
    weight = leaf([0.5, -1.5j], ag.complex128)
    static = pure(lambda x, y: ag.exp(x * weight) * ag.conj(y))
    gradcheck(lambda x: static(x, x), [leaf([0.3 + 1j, -0.2], ag.complex128)], order=2)
    assert "a higher derivative needs the tape" in static.describe()


def test_a_gradient_inside_the_function():
    penalty = pure(lambda x: ag.sum(ag.grad(ag.sum(x**3), x, create_graph=True)[0] ** 2))
    for value in (1.0, 2.0, 3.0):
        x = leaf([value])
        assert_close(ag.grad(penalty(x), x)[0], [36 * value**3], ulps=4)
    assert penalty.runs == 1


def test_a_gradient_between_results_is_refused():
    static = pure(lambda x: (features := x * 2, ag.sum(features * features)))
    for _ in range(2):
        features, score = static(leaf([1.0]))
        for ask in (lambda: ag.grad(score, features), lambda: features.register_hook(print)):  # noqa: B023
            with pytest.raises(RuntimeError, match="leave out pure=True"):
                ask()
        assert ag.grad(score * 3, score)[0].item() == 3


def test_a_function_that_has_changed_is_not_run_again_unnoticed():
    steps = [ag.sin]
    static = pure(lambda x: [step(x) for step in steps][-1])
    x = leaf([1.0])
    static(x)
    y = static(x)
    steps.append(ag.cos)
    with pytest.raises(RuntimeError, match="no longer does what it did"):
        y.backward()


def test_a_differentiable_write_to_an_outside_tensor_is_followed():
    values, cache = leaf([1, 1, 1]), ag.zeros(3, dtype=ag.float64)
    head, total = cache[:2], 0
    function = pure(lambda: ag.sum(cache * 1) + 10 * ag.sum(head * 1))
    function()
    for i in range(3):
        cache[i] = values[i]
        total = total + function()
    total.backward()
    assert values.grad.tolist() == [33, 22, 1]


def test_leaves_that_share_memory_are_frozen_apart():
    flat = ag.to_tensor([1.0, 2, 3, 4])
    a, b = flat[:2].detach(), flat[2:].detach()
    a.requires_grad = True
    function = pure(lambda: ag.sum(a * b))
    runs = []
    for is_trained in (False, True) * 3:
        b.requires_grad = is_trained
        function().backward()
        runs.append(function.runs)
    assert (a.grad.tolist(), b.grad.tolist()) == ([18, 24], [3, 6])
    assert runs[1] == runs[-1]


def test_an_outside_result_that_becomes_a_leaf_is_followed():
    a = leaf([1, 1])
    middle = a * 3
    keeps_its_node = middle * 1
    function = pure(lambda: ag.sum(middle * 2))
    function()
    middle.requires_grad = False
    middle.requires_grad = True
    function().backward()
    assert keeps_its_node.requires_grad
    assert (a.grad, middle.grad.tolist()) == (None, [2, 2])
