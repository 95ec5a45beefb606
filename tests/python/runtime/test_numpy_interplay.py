"""NumPy's functions on tensors, and writes through memory that was handed to other libraries."""

import ctypes
import operator

import numpy as np
import pytest
from support import INEXACT, dtype_id

import argand as ag


def leaf(dtype="float32"):
    return ag.to_tensor([[1, 2], [3, 5]], dtype, stop_gradient=False)


def add_in_place(x):
    total = np.zeros((2, 2), complex)
    total += x


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize(
    ("call", "spelling"),
    [
        (np.exp, "argand.exp"),
        (np.arcsinh, "argand.asinh"),
        (np.add.reduce, "argand.sum"),
        (np.mean, "argand.mean"),
        (np.sum, "argand.sum"),
        (np.fft.fft, "argand.fft.fft"),
        (np.linalg.norm, "argand.linalg.norm"),
        (lambda x: np.maximum(np.ones(2), x), "argand.maximum"),
        (lambda x: np.multiply(x, 2), "argand.multiply"),
        (lambda x: np.dot(np.ones(2), x), "argand.matmul"),
        (lambda x: np.concatenate([np.ones((1, 2)), x]), "argand.concat"),
        (lambda x: np.where(True, x, 0), "argand.where"),
        (lambda x: np.gradient(f=x), "Argand's operators"),
        (add_in_place, "argand.add"),
    ],
)
def test_computing_on_the_tape_is_refused(call, spelling, dtype):
    with pytest.raises(TypeError, match=f"requires a gradient.*use {spelling}, or"):
        call(leaf(dtype) * 1)


def test_looking_is_allowed():
    x = leaf()
    assert np.isfinite(x).all() and np.allclose(x, x) and np.array_equal(x, x.tolist())
    assert (np.shape(x), np.ndim(x), np.argmax(x), np.iscomplexobj(x)) == ((2, 2), 2, 3, False)
    assert np.zeros_like(x).shape == np.full_like(x, 2).shape == (2, 2)
    assert np.histogram(x, 2)[0].tolist() == [2, 2]
    np.testing.assert_allclose(x, [[1, 2], [3, 5]])
    np.testing.assert_almost_equal(x[0, 0], 1)
    with ag.no_grad():
        assert np.square(x).tolist() == [[1, 4], [9, 25]]
    assert type(np.exp(x.detach())) is type(np.stack([x.detach()])) is np.ndarray
    total = same = np.ones((2, 2))
    total += x.detach()
    assert same.tolist() == [[2, 3], [4, 6]]


CALLS = """
sum(x) mean(x,0) max(x,axis=1,keepdims=True) min(x) std(x,ddof=1) var(x) prod(x) all(x) any(x)
reshape(x,-1) reshape(x,(1,4),order='F') transpose(x) squeeze(x[None]) clip(x,2,3) round(x/3,1)
cumsum(x) argmax(x) argsort(x) sort(x,0) take(x,[3,0]) repeat(x,2) nonzero(x) trace(x) real(x)
imag(x) moveaxis(x,0,1) searchsorted(x[0],x[1]) median(x) average(x,weights=x) ptp(x) flip(x)
sum(x,where=x>1) block([[x],[x]]) einsum('ij,jk',x,x) linalg.inv(x) fft.fft(x) roll(x,1)"""


@pytest.mark.parametrize("call", CALLS.split())
def test_a_tensor_off_the_tape_gives_numpys_result(call):
    array = np.float32([[1, 2], [3, 5]])
    wanted = repr(eval(f"np.{call}", {"np": np, "x": array}))
    assert repr(eval(f"np.{call}", {"np": np, "x": leaf().detach()})) == wanted
    with ag.no_grad():
        assert repr(eval(f"np.{call}", {"np": np, "x": leaf()})) == wanted


@pytest.mark.parametrize("dtype", ["float32", "complex32"])
@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.fill_diagonal(x, 7),
        lambda x: np.copyto(dst=x, src=4),
        lambda x: np.add.at(x, ([0, 0], [1, 1]), 1),
        lambda x: np.multiply(x, 2, out=x),
        lambda x: np.cumsum(np.ones((2, 2), "f4"), axis=0, out=x),
    ],
)
def test_numpy_writes_to_a_tensor_off_the_tape(write, dtype):
    x, array = leaf(dtype).detach(), np.array(leaf(dtype))
    assert (write(x) is x) == (write(array) is array)
    assert x.tolist() == array.tolist()
    with pytest.raises(TypeError, match="cannot write to a tensor that requires a gradient"):
        write(leaf(dtype))


def test_an_array_like_a_tensor_is_one():
    assert repr(np.arange(2, like=leaf())) == repr(ag.arange(2))


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float16", "bfloat16", "float32"])
@pytest.mark.parametrize("recorded", [False, True])
def test_plotting_is_allowed(dtype, recorded):
    from matplotlib.figure import Figure

    x, axes = leaf(dtype) if recorded else leaf(dtype).detach(), Figure().subplots()
    axes.plot(x[0], x[1])
    axes.scatter(x[0], x[1])
    axes.hist(x[0])
    axes.imshow(x)
    axes.bar(x[0], x[1])
    axes.pcolormesh(x)
    axes.contourf(x)


@pytest.mark.parametrize("left", [np.full((2, 2), 2, "f4"), np.float64(2)], ids=["array", "scalar"])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "lt", "eq", "ge"])
def test_an_operator_with_an_array_on_its_left_is_argands(left, name):
    x, function = leaf(), getattr(operator, name)
    found, wanted = function(left, x), function(2, x)
    assert (repr(found), found.requires_grad) == (repr(wanted), wanted.requires_grad)


def test_a_numpy_scalar_is_compared_in_the_tensors_dtype():
    assert (np.float64(0.1) == ag.asarray(0.1)).item()


def view_under_no_grad(x):
    with ag.no_grad():
        return x[0].numpy()


@pytest.mark.host
@pytest.mark.parametrize(
    "export", [ag.Tensor.numpy, np.asarray, np.from_dlpack, view_under_no_grad]
)
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64"])
def test_a_result_on_the_tape_is_read_only(export, dtype):
    for x in (leaf(dtype) * 2, ag.exp(leaf(dtype)), ag.exp(leaf(dtype)).mT):
        with pytest.raises(ValueError, match="read-only"):
            export(x)[...] = 0
    assert np.array(x).flags.writeable and x.detach().numpy().flags.writeable


@pytest.mark.host
@pytest.mark.parametrize("export", [ag.Tensor.numpy, np.from_dlpack, view_under_no_grad])
def test_a_leaf_takes_writes_that_no_backward_pass_minds(export):
    x = leaf()
    export(x)[...] = 4
    assert ag.grad(ag.sum(x * x), x)[0][0].tolist() == [8, 8]
    for square in (ag.square, ag.jit.to_static(ag.square)):
        loss = ag.sum(square(x))
        export(x)[...] += 1
        with pytest.raises(RuntimeError, match="changed in place"):
            loss.backward()


CUTS = [lambda x: x, lambda x: x.mT, lambda x: x[::-1, 1], lambda x: x[1, 1]]


@pytest.mark.host
@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex128"])
@pytest.mark.parametrize("lent", ["before", "after", "briefly"])
@pytest.mark.parametrize("writes", [False, True])
def test_backward_notices_a_write_through_numpy(cut, dtype, lent, writes):
    weight, data = leaf(dtype), ag.full([2, 2], 3, dtype=dtype)
    if lent == "before":
        array = cut(data).numpy()
    loss = ag.sum(weight * data)
    if lent != "before":
        array = cut(data).numpy()
    if writes:
        array[...] = 7
    if lent == "briefly":
        del array
    if writes:
        with pytest.raises(RuntimeError, match="changed in place"):
            loss.backward()
    else:
        loss.backward()
        assert weight.grad.tolist() == [[3, 3], [3, 3]]


@pytest.mark.host
def test_a_batch_may_be_refilled_through_numpy_between_steps():
    weight, batch, losses = leaf(), ag.zeros([2, 2]), []
    for value in (1, 2, 3):
        array = batch.numpy()
        array[...] = value
        losses.append(ag.sum(weight * batch))
        del array
        losses[-1].backward(retain_graph=True)
    assert weight.grad.tolist() == [[6, 6], [6, 6]]


READ_ONLY, IS_COPIED = 1, 2


def flags_of(x, **options):
    capsule = x.__dlpack__(max_version=(1, 0), **options)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(pointer + 24).value


def test_dlpack_flags():
    x = ag.ones([3])
    wide = ag.broadcast_to(x, [2, 3])
    assert [flags_of(x, copy=copy) for copy in (None, False, True)] == [0, 0, IS_COPIED]
    assert [flags_of(wide, copy=copy) for copy in (None, True)] == [READ_ONLY, IS_COPIED]
    assert [flags_of(x[::-1], copy=copy) for copy in (None, False)] == [IS_COPIED, 0]
    assert flags_of(leaf() * 2) == READ_ONLY | IS_COPIED
    assert flags_of(leaf() * 2, copy=False) == READ_ONLY
    assert flags_of(x, dl_device=(1, 0)) == (0 if str(x.device) == "cpu" else IS_COPIED)
    for unmarked in (wide, leaf() * 2):
        with pytest.raises(BufferError, match="copy=False"):
            unmarked.__dlpack__(copy=False)


class Producer:
    def __init__(self, source, kind=1, **fixed):
        self.source, self.kind, self.fixed = source, kind, fixed

    def __dlpack_device__(self):
        return self.kind, 0

    def __dlpack__(self, **options):
        self.asked = options
        return self.source.__dlpack__(**options | self.fixed)


@pytest.mark.host
@pytest.mark.parametrize("read", [ag.from_dlpack, ag.asarray])
def test_dlpack_copy_and_device_reach_the_producer(read):
    array = np.zeros(3)
    for copy in (None, False, True):
        tensor = read(producer := Producer(array), copy=copy)
        assert producer.asked.get("copy") is copy
        assert np.shares_memory(tensor.numpy(), array) == (not copy)
    assert not np.shares_memory(read(Producer(array, copy=None), copy=True).numpy(), array)
    with pytest.raises(BufferError, match="gave a copy"):
        read(Producer(ag.zeros([3]), copy=True), copy=False)
    metal = Producer(array, kind=8)
    assert read(metal, device="cpu").tolist() == [0, 0, 0]
    assert metal.asked["dl_device"] == (1, 0)
