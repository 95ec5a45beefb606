"""Mixed precision: which dtype each operator runs in, and loss scaling."""

import threading

import pytest

import argand as ag
from argand import nn
from argand.amp import GradScaler, auto_cast, decorate


def ones(dtype="float32"):
    return ag.ones([2, 2, 2], dtype=dtype)


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize("narrow", [ag.float16, ag.bfloat16], ids=str)
def test_policies(level, narrow):
    x, z = ones(), ones("complex64")
    with auto_cast(level=level, dtype=narrow):
        product = ag.bmm(x, x)
        convolved = nn.functional.conv1d(x, x, ag.ones([2]))
        assert {y.dtype for y in (product, x @ x, convolved, ag.tanh(product), product * 2)} == {
            narrow
        }
        wide = [ag.sum, ag.exp, ag.log, ag.digamma, nn.functional.softmax]
        assert {function(product).dtype for function in wide} == {ag.float32}
        assert nn.functional.mse_loss(product, product).dtype is ag.float32
        assert (x @ z).dtype is (ag.complex32 if narrow is ag.float16 else ag.complex64)
        assert (product + x).dtype is (narrow if level == "O2" else ag.float32)
        assert [(x @ ones(d)).dtype.name for d in ["float64"]] == ["float64"]
        assert (ones("int32") @ ones("int32")).dtype is ag.int32
        # An operator's own products are left alone.
        assert ag.linalg.matrix_power(x * 1.0001, 2)[0, 0, 0].item() == pytest.approx(2.0004)
        with auto_cast(False):
            assert (x @ x).dtype is ag.float32
    assert (x @ x).dtype is ag.float32


def test_lists_threads_and_bad_input():
    x, seen = ones(), []
    with auto_cast(custom_white_list=["exp"], custom_black_list=["matmul"]):
        assert (ag.exp(x).dtype, (x @ x).dtype) == (ag.float16, ag.float32)
        thread = threading.Thread(target=lambda: seen.append(ag.bmm(x, x).dtype))
        thread.start()
        thread.join()
    assert seen == [ag.float32]
    for options, message in [
        ({"level": "O3"}, "not 'O3'"),
        ({"dtype": "float32"}, "not float32"),
        ({"custom_black_list": ["mathmul"]}, "no operator 'mathmul'"),
        ({"custom_black_list": ["exp"], "custom_white_list": ["exp"]}, "on both lists"),
    ]:
        with pytest.raises(ValueError, match=message), auto_cast(**options):
            pass


def test_gradients_and_graphs_keep_to_the_forward_pass():
    x = ag.to_tensor([[1 + 2**-12]], stop_gradient=False)
    square = ag.jit.to_static(lambda x: x @ x)
    for function in (lambda x: x @ x, square, square):
        wide = function(x)
        with auto_cast():
            narrow = function(x)
            assert ag.grad(wide, x)[0].item() == 2 + 2**-11
        (gradient,) = ag.grad(narrow, x)
        assert (narrow.dtype, gradient.dtype, gradient.item()) == (ag.float16, ag.float32, 2)


def test_decorate_narrows_parameters_and_keeps_their_digits():
    start = nn.initializer.Constant(1 + 2**-12)
    model = nn.Sequential(
        nn.Linear(1, 2, start), nn.LayerNorm(2), nn.Linear(2, 1, dtype="complex64")
    )
    descent = ag.optimizer.SGD(2**-12, model.parameters())
    assert decorate(model, descent, level="O2") == (model, descent)
    assert [layer.weight.dtype for layer in model] == [ag.float16, ag.float32, ag.complex32]
    for _ in range(2):
        model[0].weight.grad = -ag.ones([1, 2], dtype="float16")
        descent.step()
    assert model[0].weight.tolist() == [[1 + 2**-10] * 2]


@pytest.mark.parametrize("dtype", ["float16", "complex32"])
def test_scaling_skips_overflows_and_rescues_small_gradients(dtype):
    weight = ag.to_tensor([0], dtype, stop_gradient=False)
    descent = ag.optimizer.SGD(2**30, [weight])
    scaler = GradScaler(init_loss_scaling=2**17, incr_every_n_steps=2)
    seen = []
    for factor in (1, 2**-30, 2**-30, 1):
        scaler.scale(ag.real(weight).astype("float32") * factor).backward()
        scaler.step(descent)
        scaler.update()
        descent.clear_grad()
        seen.append((weight.item(), scaler.get_scale()))
    assert seen == [(0, 2**16), (-1, 2**16), (-2, 2**17), (-2, 2**16)]


def test_unscale_comes_once():
    weight = ag.to_tensor([1j], stop_gradient=False)
    descent, scaler = ag.optimizer.SGD(1, [weight]), GradScaler()
    scaler.scale(ag.abs(weight)).backward()
    scaler.unscale_(descent)
    assert weight.grad.item() == 1j
    with pytest.raises(RuntimeError, match="comes once"):
        scaler.unscale_(descent)
    scaler.minimize(descent)
    assert weight.item() == 0
