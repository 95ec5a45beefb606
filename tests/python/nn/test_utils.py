"""Containers of parameters and layers, and nn.utils."""

import copy
import pickle

import numpy as np
import pytest
from support import COMPLEX, INEXACT, PRECISE, dtype_id, random_tensor, stored

import argand as ag
from argand import nn
from argand.nn import utils
from argand.testing import assert_close, gradcheck


def leaf(values, dtype="float32"):
    return ag.to_tensor(values, dtype, stop_gradient=False)


def test_containers():
    model = nn.Layer()
    model.list = nn.ParameterList([leaf(1), ag.asarray(2.0)]).append(leaf(3))
    model.named = nn.ParameterDict({"b": leaf(4), "a": leaf(5)})
    model.parts = nn.LayerDict([("x", nn.Linear(1, 1, bias_attr=False)), ("y", nn.ReLU())])
    model.list[-1] = leaf(6)
    names = ["list.0", "list.1", "list.2", "named.b", "named.a", "parts.x.weight"]
    assert list(copy.deepcopy(model).state_dict()) == names
    assert [x.item() for x in model.list[1:]] == [2, 6] and model.named["a"].item() == 5
    assert isinstance(model.parts.pop("x"), nn.Linear) and list(model.parts) == ["y"]
    model.named.clear()
    assert len(model.parameters()) == 3 and "a" not in model.named
    with pytest.raises(KeyError):
        model.parts["training"]


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
def test_clipping_by_norm_and_by_value(order, dtype):
    generator = np.random.default_rng(0)
    weights = [leaf(np.zeros(5), dtype) for _ in range(3)]
    # Their squares overflow float16, and two parameters share them.
    weights[0].grad = weights[1].grad = given = 1000 * random_tensor(generator, (5,), dtype)
    values = stored(given)
    # The cube root of a large sum would magnify the rounding of 1 / 3.
    norm = 4096 * np.linalg.norm(np.tile(values, 2) / 4096, order)
    assert_close(utils.clip_grad_norm_(weights, 1e9, order), norm, rtol=1e-6)
    assert weights[0].grad.tolist() == values.tolist()
    utils.clip_grad_norm_(weights, 2, order)
    assert_close(weights[1].grad, values * 2 / norm, ulps=3)
    assert weights[1].grad.dtype is dtype and weights[2].grad is None
    weights[0].grad = given
    utils.clip_grad_value_(weights[0], 512)
    assert_close(weights[0].grad, values.view(float).clip(-512, 512).view(values.dtype), ulps=0)


def test_vectors():
    weights = [leaf([[1, 2]]), leaf(3j, "complex64")]
    vector = utils.parameters_to_vector(weights)
    assert vector.tolist() == [1, 2, 3j]
    utils.vector_to_parameters(2 * vector, weights)
    assert [x.tolist() for x in weights] == [[[2, 4]], 6j] and weights[0].is_leaf


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize(("dim", "axes"), [(0, (1, 2)), (-2, (0, 2)), (None, None)])
def test_weight_norm(dim, axes, dtype):
    ag.seed(0)
    layer = nn.Conv1D(2, 3, 2, dtype=dtype)
    start = stored(layer.weight)
    layer = pickle.loads(pickle.dumps(utils.weight_norm(layer, dim=dim)))
    assert list(layer.state_dict()) == ["bias", "weight_v", "weight_g"]
    assert_close(layer.weight_g, np.linalg.vector_norm(start, axis=axes), ulps=2)
    with ag.no_grad():
        layer.weight_g *= 2
        layer.weight_v *= 4
    assert_close(layer.weight, 2 * start, ulps=4)
    assert list(utils.remove_weight_norm(layer).state_dict()) == ["bias", "weight"]
    assert_close(layer.weight, 2 * start, ulps=4)
    assert layer.weight.dtype is dtype and layer.weight.requires_grad


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_spectral_norm(dtype):
    ag.seed(0)
    layer = nn.Linear(4, 3, dtype=dtype)
    given, start = layer.weight, stored(layer.weight)
    expected = start / np.linalg.norm(start, 2)
    utils.spectral_norm(layer, n_power_iterations=100)
    x = ag.ones([1, 4], dtype=dtype)
    ag.abs(layer(x) + layer(x)).sum().backward()
    assert given.grad is not None and layer.weight_u.shape == (3,)
    assert_close(layer.weight, expected, ulps=8, floor=1)
    assert_close(nn.SpectralNorm([4, 3], 0, 200, dtype=dtype)(given), expected, ulps=8, floor=1)
    layer.weight_u[...] = 1j if dtype in COMPLEX else 1
    before = layer.weight_u.tolist()
    layer.eval()(x)
    assert layer.weight_u.tolist() == before


@pytest.mark.parametrize("dtype", [ag.float64, ag.complex128], ids=dtype_id)
@pytest.mark.parametrize("wrap", [utils.weight_norm, utils.spectral_norm])
def test_gradients_reach_the_new_parameters(wrap, dtype):
    ag.seed(0)
    layer, x = wrap(nn.Linear(3, 2, dtype=dtype)).eval(), ag.randn([2, 3], dtype)
    state = {name: value.detach() for name, value in layer.named_parameters()}

    def run(*values):
        return ag.func.functional_call(layer, dict(zip(state, values, strict=True)), x)

    gradcheck(run, list(state.values()))


def infinite_gradient():
    weight = leaf(1)
    weight.grad = ag.asarray(np.inf, dtype="float32")
    return weight


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.LayerDict({"training": nn.ReLU()}), "cannot be named 'training'"),
        (lambda: nn.ParameterList([1.0]), "ParameterList: a parameter must be a Tensor"),
        (lambda: utils.clip_grad_norm_(infinite_gradient(), 1, 2, True), "norm is inf"),
        (lambda: utils.vector_to_parameters(ag.ones([2]), [leaf(1)]), r"1 elements.*\[2\]"),
        (lambda: utils.weight_norm(nn.ReLU()), "ReLU has no 'weight'"),
        (lambda: utils.weight_norm(nn.Linear(1, 1), dim=2), "dim is 2"),
        (lambda: utils.weight_norm(nn.GRU(1, 1), "weight_hh_l0"), "also '0.cell.weight_hh'"),
        (lambda: utils.spectral_norm(utils.weight_norm(nn.Linear(1, 1))), "already"),
        (lambda: utils.remove_weight_norm(nn.Linear(1, 1)), "has no weight_norm"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        call()
