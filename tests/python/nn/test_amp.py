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


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex32"])
@pytest.mark.parametrize("masters", [True, False])
@pytest.mark.parametrize("method", [ag.optimizer.Momentum, ag.optimizer.Adam])
def test_unscale_changes_no_step(dtype, masters, method):
    def train(unscales):
        weight = ag.to_tensor(ag.ones([3, 2]).mT, dtype, stop_gradient=False)
        rate = 0.01 if method is ag.optimizer.Adam else 2**16
        descent, scaler = method(rate, parameters=[weight], multi_precision=masters), GradScaler()
        for step in range(6):
            scaler.scale(ag.real(weight).astype("float32").sum() * 2**-27).backward()
            if unscales:
                scaler.unscale_(descent)
                assert weight.grad[0, 0].item() == 2**-27
            scaler.minimize(descent)
            descent.clear_grad(set_to_zero=step % 2 == 0)
            if step == 2:
                weight.detach()[0, 0] = 0.5
        return weight.tolist()

    assert train(True) == train(False)


def test_a_change_to_an_unscaled_gradient_counts():
    weight = ag.to_tensor([0, 0], "float16", stop_gradient=False)
    descent, scaler = ag.optimizer.SGD(2**30, [weight]), GradScaler()
    scaler.scale(weight.astype("float32").sum() * 2**-30).backward()
    scaler.unscale_(descent)
    weight.grad = weight.grad / 2
    weight.grad[0] = 0
    scaler.step(descent)
    assert weight.tolist() == [0, -0.5]


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex32"])
def test_an_overflow_that_unscale_saw_lowers_the_scale(dtype, steps):
    weights = [ag.to_tensor([1], dtype, stop_gradient=False) for _ in range(2)]
    bad, good = (ag.optimizer.SGD(1, [weight]) for weight in weights)
    scaler = GradScaler(init_loss_scaling=4)
    scaler.scale(ag.real(weights[0]).astype("float32") * 3e38 + ag.real(weights[1])).backward()
    scaler.unscale_(bad)
    if steps:
        weights[0].grad[...] = 1
        scaler.step(bad)
    scaler.step(good)
    scaler.update()
    assert ([weight.item() for weight in weights], scaler.get_scale()) == ([1, 0], 2)


@pytest.mark.parametrize("name", ["fft", "fft2", "fftn", "rfft", "rfft2", "rfftn", "hfft"])
def test_transforms_are_wide(name):
    with auto_cast():
        spectrum = getattr(ag.fft, name)(ag.full([1, 256], 1000, dtype="float16"))
    assert spectrum[0, 0].item() == pytest.approx(510_000 if name == "hfft" else 256_000)


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize(
    ("narrow", "low"), [("float16", -1e9), ("float16", -65504), ("bfloat16", -3.4028e38)]
)
def test_a_large_finite_mask_stays_finite(level, narrow, low):
    x = ag.full([2, 2], -4.0)
    hidden = ag.asarray([[False, True], [True, True]])
    mask = ag.where(hidden, low, ag.zeros([]))
    maskings = [
        lambda x: x @ -x + mask,
        lambda x: x @ -x - ag.abs(mask),
        lambda x: x @ -x + hidden.astype(narrow) * low,
        lambda x: ag.where(hidden, low, x @ -x),
        lambda x: ag.where(hidden, mask, x @ -x),
        lambda x: ag.masked_fill(x @ -x, hidden, low),
        lambda x: ag.masked_fill(x @ -x, hidden, mask),
        lambda x: ag.addmm(mask, x, -x),
    ]
    with auto_cast(level=level, dtype=narrow):
        for masking in [*maskings, ag.jit.to_static(maskings[0])]:
            assert nn.functional.softmax(masking(x)).tolist() == [[1, 0], [0.5, 0.5]]
        q = ag.ones([1, 2, 1, 2])
        mixed = nn.functional.scaled_dot_product_attention(q, q, q, mask)
    assert (mixed.dtype.name, mixed.flatten().tolist()) == (narrow, [1] * 4)
