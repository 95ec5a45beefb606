"""The tape: its API, its errors, and writes in place."""

import gc
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import argand as ag
from argand.testing import assert_close, gradcheck


def leaf(values, dtype=ag.float64):
    return ag.to_tensor(values, dtype, stop_gradient=False)


def test_the_complex_convention():
    z = leaf([3 + 4j], ag.complex128)
    (z * z.conj()).real().backward()
    assert z.grad.tolist() == [6 + 8j]


def test_backward_of_a_complex_tensor_differentiates_the_sum_of_its_real_part():
    z = leaf([1 + 2j, 3j], ag.complex64)
    (z * z).backward()
    assert z.grad.tolist() == [2 - 4j, -6j]


def test_a_gradient_has_its_inputs_shape_and_dtype():
    x, z = leaf([[2.0]], ag.float16), leaf([1 + 2j, 3 - 1j], ag.complex128)
    (x * z).backward(ag.asarray([[1j, 1j]]))
    assert (x.grad.dtype, x.grad.tolist()) == (ag.float16, [[1.0]])
    assert z.grad.tolist() == [2j, 2j]


def test_a_broadcast_half_gradient_is_summed_wide():
    x = leaf(1.0, ag.float16)
    (x * ag.full([6000], 0.75, dtype=ag.float16)).backward()
    assert x.grad.item() == 4500


def test_a_half_gradient_does_not_overflow_on_the_way():
    x = leaf([2**-10], ag.float16)
    (1e-3 / x).backward(ag.asarray([2**-4], dtype=ag.float16))
    assert_close(x.grad, [-1e-3 * 2**16], ulps=1)


def test_gradients_accumulate_and_clear():
    x, y = leaf([1.0, 2.0]), leaf([0.0, 0.0])
    assert x.grad is None
    x.clear_grad()
    assert x.grad is None
    for _ in range(2):
        (x + y).backward()
    x.grad[0] = 5
    assert (x.grad.tolist(), y.grad.tolist()) == ([5, 2], [2, 2])
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.grad = None
    assert x.grad is None


def test_a_gradient_never_aliases_the_seed():
    x, seed = leaf([1.0]), ag.ones(1, dtype=ag.float64)
    x.backward(seed)
    x.grad[0] = 7
    assert seed.item() == 1


def test_fourth_derivative():
    x = leaf(4.0)
    y = ag.sqrt(x)
    for _ in range(4):
        (y,) = ag.grad(y, x, create_graph=True)
    assert_close(y, -15 / 16 * 4**-3.5, ulps=4)
    assert x.grad is None


def test_grad_of_intermediate_and_unused_inputs():
    x, unused = leaf(3.0), leaf(1.0)
    middle = x * x
    out = middle * middle
    with pytest.raises(RuntimeError, match="grad: the outputs do not depend on input 1"):
        ag.grad(out, [x, unused])
    of_middle, of_x, of_unused = ag.grad(out, [middle, x, unused], allow_unused=True)
    assert (of_middle.item(), of_x.item(), of_unused) == (18, 108, None)
    assert middle.grad is None


def test_retain_graph():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match=r"backward: multiply: .* retain_graph"):
        y.backward()
    assert x.grad.item() == 12


def test_grad_modes():
    x = leaf(1.0)
    with ag.no_grad():
        assert not (x * 2).requires_grad
        with ag.enable_grad():
            assert (x * 2).requires_grad
        seen = []
        thread = threading.Thread(target=lambda: seen.append(ag.is_grad_enabled()))
        thread.start()
        thread.join()
        assert seen == [True]
    assert not ag.no_grad()(ag.sqrt)(x).requires_grad
    assert not x.detach().requires_grad
    assert ag.is_grad_enabled()


def test_hooks():
    x = leaf([1.0])
    y = x * 3
    seen = []
    y.register_hook(lambda g: seen.append(g.item()))
    handle = x.register_hook(lambda g: g * 10)
    (y + y).backward(retain_graph=True)
    handle.remove()
    y.backward()
    assert (seen, x.grad.item()) == ([2, 1], 63)


def test_an_error_in_a_hook_leaves_gradients_and_mode_alone():
    x, y = leaf(1.0), leaf(1.0)
    x.register_hook(lambda g: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        (x * y).backward()
    assert (x.grad, y.grad, ag.is_grad_enabled()) == (None, None, True)


@pytest.mark.parametrize(
    ("error", "message", "misuse"),
    [
        (RuntimeError, "does not depend", lambda: ag.ones(2).backward()),
        (TypeError, "int64 has no gradient", lambda: leaf([1], ag.int64)),
        (ValueError, r"\[2\].*\[3\]", lambda: leaf([1, 2]).backward(ag.ones(3))),
        (RuntimeError, "register_hook", lambda: ag.ones(2).register_hook(print)),
        (ValueError, "grad: ", lambda: setattr(leaf([1]), "grad", ag.ones(2, dtype="float64"))),
        (RuntimeError, "leaf", lambda: leaf([1]).add_(1)),
        (RuntimeError, "leaf", lambda: leaf([1, 2])[:1].add_(1)),
        (TypeError, "must hold tensors", lambda: ag.grad(leaf(1), [1.0])),
    ],
)
def test_misuse(error, message, misuse):
    with pytest.raises(error, match=message):
        misuse()


def test_changing_a_saved_tensor_names_the_operator():
    x, factor = leaf([1.0, 2.0]), ag.ones(2, dtype=ag.float64)
    y = x * factor
    factor[0] = 3
    with pytest.raises(RuntimeError, match=r"multiply: .* changed in place"):
        y.backward()
    root = ag.sqrt(x)
    root += 1
    with pytest.raises(RuntimeError, match=r"sqrt: .* changed in place"):
        root.backward()


@pytest.mark.host
def test_writes_that_the_tape_cannot_follow_raise():
    y = leaf([1.0, 2.0]) * 2
    with ag.no_grad():
        view = y[:1]
    with pytest.raises(RuntimeError, match="cannot follow"):
        view[0] = 5
    foreign = ag.asarray(np.zeros(4)[::2])
    with pytest.raises(RuntimeError, match="cannot follow"):
        foreign[0] = leaf(1.0)
    assert (y.tolist(), foreign.tolist()) == ([2, 4], [0, 0])


def test_an_earlier_view_follows_a_write_to_its_base():
    x = leaf(5.0)
    base = ag.zeros((2, 2), dtype=ag.float64)
    column = base[:, 0]
    base[0] = x
    (column * column).backward()
    assert x.grad.item() == 10


def test_views_leave_the_tape_with_their_base():
    y = leaf([1.0, 2.0]) * 2
    view = y[:1]
    y.requires_grad = False
    assert not view.requires_grad


def test_flatten_in_place_keeps_the_gradient():
    def function(x):
        y, z = x * x, (x * 3).mT
        row = y[0]
        assert y.flatten_() is y
        y[1] = x[1, 2]
        return y, row, z.flatten_()

    gradcheck(function, [ag.randn((2, 3), ag.complex128)], order=2)


PARTS = [np.s_[...], np.s_[0], np.s_[:, 1], np.s_[::-1], np.s_[1:, :2], np.s_[2, 2]]
WRITES = st.tuples(
    st.sampled_from(["=", "+=", "*="]), st.sampled_from(PARTS), st.booleans(), st.booleans()
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(WRITES, min_size=1, max_size=4))
def test_any_sequence_of_writes_has_the_right_values_and_gradient(writes):
    def function(x, w):
        y = x * 1
        views = [y[part] for part in PARTS]
        for kind, part, transposed, from_itself in writes:
            target, value = y.T if transposed else y, (y if from_itself else w)[part]
            if kind == "=":
                target[part] = value
            elif kind == "+=":
                target[part] += value
            else:
                target[part] *= value
        return [y, *views[:-1]]

    generator = np.random.default_rng(0)
    arrays = generator.uniform(0.5, 1, (2, 3, 3)) + 0.5j * generator.random((2, 3, 3))
    inputs = [ag.asarray(array) for array in arrays]
    for got, expected in zip(function(*inputs), function(*arrays), strict=True):
        assert_close(got, expected)
    gradcheck(function, inputs, order=2)


def test_threads_accumulate_into_one_leaf():
    x = leaf(np.zeros(50_000))

    def work():
        for _ in range(50):
            (x * 2).backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(x.grad.tolist()) == {400}


class RootAndScaled(ag.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, scale):
        root = ag.sqrt(x)
        ctx.scale = scale
        ctx.save_for_backward(root)
        return root, x * scale

    @staticmethod
    def backward(ctx, of_root, of_scaled):
        (root,) = ctx.saved_tensor()
        return of_root / (2 * root.conj()) + of_scaled * ctx.scale


def test_py_layer_has_higher_derivatives():
    x = leaf([1 + 2j, 3 - 1j], ag.complex128)
    gradcheck(lambda x: RootAndScaled.apply(x, scale=3.0), [x], order=3)
    RootAndScaled.apply(x, 3.0)[1].backward()
    assert x.grad.tolist() == [3, 3]


def test_py_layer_frees_its_context():
    class Scale(float):
        pass

    scale = Scale(2)
    alive = weakref.ref(scale)
    outputs = RootAndScaled.apply(leaf(1.0), scale)
    del scale, outputs
    gc.collect()
    assert alive() is None


def test_py_layer_with_the_wrong_number_of_gradients():
    class Sum(ag.autograd.PyLayer):
        forward = staticmethod(lambda ctx, x, y: x + y)
        backward = staticmethod(lambda ctx, grad: grad)

    with pytest.raises(RuntimeError, match="Sum: backward gave 1 gradients for 2"):
        Sum.apply(leaf(1.0), leaf(2.0)).backward()


def test_jacobian():
    matrix = np.array([[1, 2j, 3], [4, 5, 6 - 1j]])
    for dtype in (ag.float64, ag.complex128):
        x = leaf([1, 2, 3], dtype)
        assert_close(ag.autograd.jacobian(ag.asarray(matrix) @ x, x), matrix)
    x = leaf([[1, 2], [3, 4]])
    assert ag.autograd.jacobian(x * x, x, batch_axis=0).tolist() == [
        [[2, 0], [0, 4]],
        [[6, 0], [0, 8]],
    ]


def test_hessian():
    x, y = leaf([1.0, 2.0]), leaf(3.0)
    (xx, xy), (yx, yy) = ag.autograd.hessian((x * x * x).sum() * y, [x, y])
    assert xx.tolist() == [[18, 0], [0, 36]]
    assert xy.tolist() == yx.tolist() == [3, 12]
    assert yy.item() == 0
