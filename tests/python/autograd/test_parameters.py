"""A parameter stays the same parameter, and no gradient or write goes missing."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from support import COMPLEX, PRECISE, REAL_OF, dtype_id, random_tensor, stored, strided

import argand as ag
from argand import nn


def leaf(values, dtype=None):
    return ag.to_tensor(values, dtype=dtype, stop_gradient=False)


def refreeze(x):
    x.requires_grad = False
    x.requires_grad = True


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
def test_thawed_leaf_has_its_hooks_gradient_and_losses(dtype):
    w = leaf([1.0, 1.0], dtype)
    handle, tied = w.register_hook(lambda gradient: gradient * 2), w[::-1]
    w.backward()
    recorded = w * 3
    w.requires_grad = False
    assert w.grad.tolist() == [2, 2] and not tied.requires_grad
    w.requires_grad = True
    recorded.backward()
    assert w.grad.tolist() == [8, 8]
    handle.remove()
    tied[0].backward()
    assert w.grad.tolist() == [8, 9]


def test_frozen_leaf_is_left_alone():
    w, other = leaf([1.0]), leaf([1.0])
    optimiser = ag.optimizer.SGD(0.5, [w, other], grad_clip=nn.ClipGradByGlobalNorm(1))
    (w * 100).backward()
    loss = w * other
    w.requires_grad = False
    loss.backward()
    optimiser.step()
    assert (w.item(), w.grad.item(), other.item()) == (1, 100, 0.5)
    optimiser.clear_grad()
    w.requires_grad = True
    assert w.grad is None


def test_frozen_leaf_may_change_its_shape():
    w = leaf([[1.0, 2.0]])
    (w * w).backward()
    w.requires_grad = False
    w.flatten_()
    w.requires_grad = True
    w[0].backward()
    assert w.grad.tolist() == [3, 4]


@pytest.mark.parametrize("frozen", [False, True])
def test_converted_parameter_has_its_hooks_and_losses(frozen):
    layer = nn.Linear(2, 1)
    handle = layer.weight.register_hook(lambda gradient: gradient * 2)
    recorded = layer.weight.T[0, 1] * 3
    layer.weight.stop_gradient = frozen
    layer.to("float64")
    layer.weight.stop_gradient = False
    recorded.backward()
    handle.remove()
    layer.weight.backward()
    assert layer.weight.grad.dtype is ag.float64
    assert layer.weight.grad.tolist() == [[1], [7]]


def test_tensor_flagged_after_assignment_is_a_parameter():
    layer = nn.Layer()
    layer.gain, layer.table = ag.ones([1]), ag.ones([2])
    layer.register_buffer("scratch", ag.ones([3]), persistable=False)
    assert layer.state_dict() == {}
    layer.gain.requires_grad = layer.scratch.requires_grad = True
    assert list(layer.state_dict()) == ["gain"]
    layer.gain.requires_grad = False
    assert [name for name, _ in layer.named_parameters()] == ["gain"]
    assert [name for name, _ in layer.named_buffers()] == ["table", "scratch"]


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=dtype_id)
def test_running_statistics_stay_wide(dtype):
    model = nn.Sequential(nn.BatchNorm2D(1, momentum=0.999)).to("float64").to(dtype)
    model[0]._mean[...] = 90
    for _ in range(10):
        model(ag.asarray([98, 102], dtype=dtype).reshape((2, 1, 1, 1)))
    assert model[0].weight.dtype is dtype
    assert model[0]._mean.item() == pytest.approx(100 - 10 * 0.999**10)


def test_layer_list_follows_its_attributes():
    layers = [nn.Identity() for _ in range(4)]
    chain = nn.Sequential(layers[0], ("middle", nn.ReLU()), layers[2])
    chain[1] = layers[1]
    chain.last = layers[3]
    assert list(chain) == layers and chain["middle"] is chain[-3] is layers[1]
    del chain.middle
    assert list(chain[1:]) == layers[2:] and len(copy.deepcopy(chain)) == 3
    with pytest.raises(KeyError):
        chain["training"]


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_parts_are_views(dtype):
    z = strided(random_tensor(np.random.default_rng(0), (3, 2), dtype))
    values = stored(z)
    for part in (
        z.imag,
        z.imag(),
        ag.imag(z),
        ag.Tensor.imag(z),
        pickle.loads(pickle.dumps(z.imag)),
    ):
        assert part.dtype is REAL_OF[dtype]
        np.testing.assert_array_equal(stored(part), values.imag)
    z.real[0] = 1
    z.imag()[1] = 2
    z.real *= 2
    values.real[0], values.imag[1] = 1, 2
    np.testing.assert_array_equal(stored(z), values + values.real)
    assert type(z.real()) is ag.Tensor and not callable(z)


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_write_to_a_part_is_differentiated(dtype):
    z, gain = leaf([1 + 2j, 3 + 4j], dtype), leaf(5.0, REAL_OF[dtype])
    y = z * 1
    y.imag[1] = gain
    of_z, of_gain = ag.grad(y, [z, gain], ag.asarray([1 + 2j, 3 + 7j], dtype=dtype))
    assert (of_z.tolist(), of_gain.item()) == ([1 + 2j, 3], 7)


def test_real_tensor_has_no_imaginary_part_to_write_to():
    x = ag.ones([2])
    x.real[0] = 3
    with pytest.raises(ValueError, match="cannot write"):
        x.imag[0] = 1
    assert (x.tolist(), x.imag.tolist()) == ([3, 1], [0, 0])


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_jacobian_needs_a_complex_derivative(dtype):
    z = leaf([1 + 2j, 0.5 - 1j], dtype)
    found = ag.autograd.jacobian(z * z, z).detach()
    np.testing.assert_array_equal(stored(found), np.diag([2 + 4j, 1 - 2j]))
    for y in (z.conj(), z * abs(z), ag.stack([z[0] * 8, z[1] + z[1].real / 2])):
        with pytest.raises(RuntimeError, match=r"^jacobian: .*conjugate"):
            ag.autograd.jacobian(y, z)
    with pytest.raises(RuntimeError, match="conjugate"):
        ag.autograd.hessian(ag.sum(abs(z) ** 2), z)


class Owner:
    def note(self, gradient):
        self.gradient = gradient


class Pair(ag.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, owner):
        ctx.owner = owner
        ctx.save_for_backward(x)
        return x * 2, x * 3

    @staticmethod
    def backward(ctx, first, second):
        ctx.owner.note(first)
        return first * 2 + second * 3


def hook_on_a_leaf(owner):
    owner.weight = leaf([1.0])
    owner.weight.register_hook(owner.note)
    return owner.weight


def hook_on_a_frozen_leaf(owner):
    loss = hook_on_a_leaf(owner) * 1
    refreeze(owner.weight)
    owner.frozen = leaf([1.0])
    owner.frozen.register_hook(owner.note)
    owner.frozen.requires_grad = False
    return loss


def hook_behind_kept_results(owner):
    owner.features = leaf([1.0, 2.0]) * 2
    owner.features.register_hook(owner.note)
    owner.view, owner.score = owner.features[:1], ag.sum(owner.features * owner.features)
    return owner.score


def context_behind_kept_results(owner):
    first, owner.second = Pair.apply(leaf([1.0]) * 1, owner)
    for _ in range(3000):
        first = first + owner.second
    owner.first = first
    return first


@pytest.mark.parametrize(
    "build",
    [hook_on_a_leaf, hook_on_a_frozen_leaf, hook_behind_kept_results, context_behind_kept_results],
)
def test_cycles_live_as_long_as_a_loss_needs_them(build):
    owner = Owner()
    loss, alive = build(owner) * 1, weakref.ref(owner)
    del owner
    gc.collect()
    loss.backward(retain_graph=True)
    assert alive().gradient.size > 0
    del loss
    gc.collect()
    assert alive() is None


def test_collection_during_a_backward_pass_spares_its_hooks():
    seen, y = [], leaf([1.0]) * 1
    y.register_hook(lambda _, y=y: seen.append(y.item()))
    loss = y * 2
    loss.register_hook(lambda gradient: (gc.collect(), gradient)[1])
    del y
    loss.backward()
    assert seen == [1]


def test_tensors_take_weak_references():
    x, dropped = ag.ones([1]), []
    reference = weakref.ref(x, dropped.append)
    assert reference() is x
    del x
    assert dropped == [reference] and reference() is None
