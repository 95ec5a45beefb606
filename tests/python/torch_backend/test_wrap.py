"""Functions written with Argand, on PyTorch's tensors."""

import gc
import inspect

import pytest
import torch

import argand as ag
from argand.torch import wrap

pytestmark = [pytest.mark.host, pytest.mark.unsanitized]


def propagate(xp, field, phase):
    return xp.fft.ifft(xp.fft.fft(field) * xp.exp(1j * phase)) * xp.abs(field)


ours = wrap(lambda field, phase: propagate(ag, field, phase))


def operands():
    field = torch.randn(4, dtype=torch.complex128, requires_grad=True)
    return field, torch.randn(4, dtype=torch.float64, requires_grad=True)


def test_gradients_match_finite_differences():
    assert torch.autograd.gradcheck(ours, operands())
    assert torch.autograd.gradgradcheck(ours, operands())


def test_derivatives_up_to_the_fourth():
    field, phase = operands()
    losses = [
        f(field.conj(), phase * 2).real.sum() for f in (ours, lambda *a: propagate(torch, *a))
    ]
    for _ in range(4):
        found = [torch.autograd.grad(loss, (field, phase), create_graph=True) for loss in losses]
        torch.testing.assert_close(*found)
        losses = [(z.abs() ** 2 + x).sum().log1p() for z, x in found]


def test_nested_arguments_and_results():
    @wrap
    def parts(given, *, scale):
        """Text."""
        x, _ = given["pair"]
        return {"scaled": x * scale, "rest": (ag.argmax(x), "name", x)}

    x, unused = torch.tensor([1.0, 3], requires_grad=True), torch.ones(1, requires_grad=True)
    result = parts({"pair": (x, unused)}, scale=2)
    place, name, same = result["rest"]
    assert (place.item(), place.requires_grad, name) == (1, False, "name")
    result["scaled"].mul_(2).sum().backward()
    assert x.grad.tolist() == [4, 4] and unused.grad is None and same.data_ptr() != x.data_ptr()
    assert parts.__doc__ == "Text." and list(inspect.signature(parts).parameters) == [
        "given",
        "scale",
    ]


def test_the_function_runs_once():
    x = torch.ones(50, requires_grad=True)
    noisy = wrap(lambda x: x * ag.rand(x.shape))(x)
    noisy.sum().backward()
    assert torch.equal(x.grad, noisy)


def test_writes_are_caught():
    x = torch.ones(2, requires_grad=True) * 1
    square = wrap(lambda x: x * x)(x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        square.sum().backward()
    with pytest.raises(ValueError, match="read-only"):
        wrap(lambda x: x.add_(1))(torch.ones(2))


def test_the_backward_pass_frees_argands_tape():
    x = torch.ones(1 << 18, requires_grad=True)
    gc.collect()
    before = ag._core.memory_use()[0]
    loss = wrap(lambda x: ag.sum(ag.exp(ag.exp(x))))(x)
    assert ag._core.memory_use()[0] > before + (1 << 20)
    torch.autograd.grad(loss, x)
    assert ag._core.memory_use()[0] < before + (1 << 20)


def test_under_torch_func_and_torch_compile():
    field, phase = operands()

    def loss(function, phase):
        return function(field, phase.sin()).real.sum()

    (expected,) = torch.autograd.grad(loss(lambda *a: propagate(torch, *a), phase), phase)
    torch.testing.assert_close(torch.func.grad(loss, 1)(ours, phase), expected)
    compiled = torch.compile(loss, backend="argand")
    torch.testing.assert_close(torch.autograd.grad(compiled(ours, phase), phase)[0], expected)


def test_the_public_names():
    """The snapshot of the public surface leaves this module out, so as not to need PyTorch."""
    found = {name: getattr(ag.torch, name) for name in ag.torch.__all__}
    assert {name: list(inspect.signature(f).parameters) for name, f in found.items()} == {
        "backend": ["graph", "example_inputs", "options", "mode"],
        "wrap": ["function"],
    }


def test_bad_arguments():
    with pytest.raises(TypeError, match="expected a function, not int"):
        wrap(3)
    with pytest.raises(TypeError, match=r"dense tensors on the CPU.*on meta"):
        wrap(ag.exp)(torch.ones(2, device="meta"))
