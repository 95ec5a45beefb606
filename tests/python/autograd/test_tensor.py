"""Making tensors, leaving them, and their properties."""

import copy
import inspect
import pickle

import ml_dtypes
import numpy as np
import pytest
from support import ALL, dtype_id, random_tensor, strided

import argand as ag


@pytest.fixture(params=ALL, ids=dtype_id)
def x(request):
    return strided(random_tensor(np.random.default_rng(0), (3, 5), request.param))


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (True, ag.bool),
        ([1, True], ag.int64),
        ([2**63], ag.uint64),
        ([[1], [2.5]], ag.float32),
        ((1j, 2), ag.complex64),
        ([], ag.float32),
        (range(3), ag.int64),
        (np.float64(2), ag.float64),
        ([np.float64(0.1), 2], ag.float64),
        ([np.ones(2, np.int8), np.ones(2, np.uint8)], ag.int16),
    ],
)
def test_inferred_dtype(data, dtype):
    tensor = ag.asarray(data)
    assert tensor.dtype is dtype
    assert tensor.tolist() == np.asarray(data).tolist()


def test_a_dtype_has_many_spellings():
    for dtype in (ag.bfloat16, "bfloat16", ml_dtypes.bfloat16, np.dtype(ml_dtypes.bfloat16)):
        assert ag.zeros(1, dtype=dtype).dtype is ag.bfloat16


def test_the_default_dtype():
    ag.set_default_dtype("float64")
    try:
        found = [ag.asarray(1.0), ag.asarray(1j), ag.zeros(1), ag.sqrt(ag.asarray(2))]
    finally:
        ag.set_default_dtype(ag.float32)
    assert [x.dtype.name for x in found] == ["float64", "complex128", "float64", "float64"]


def awkward_arrays(dtype):
    array = np.arange(12).reshape(3, 4).astype(dtype)
    unaligned = np.frombuffer(b"\0" + array.tobytes(), dtype, offset=1)
    record = np.zeros(5, [("tag", "u1"), ("value", dtype)])["value"]
    swapped = [] if dtype is ml_dtypes.bfloat16 else [array.astype(array.dtype.newbyteorder())]
    return [
        array.T,
        array[::-1, ::2],
        np.broadcast_to(array[0], (2, 4)),
        array[:0],
        unaligned,
        record,
        *swapped,
    ]


@pytest.mark.parametrize(
    "dtype", [np.int16, np.float16, ml_dtypes.bfloat16, np.float64, np.complex64, np.complex128]
)
def test_any_numpy_layout(dtype):
    for array in awkward_arrays(dtype):
        assert np.array_equal((ag.asarray(array) + 1).numpy(), array + 1)


@pytest.mark.host
def test_memory_is_shared_where_it_can_be(x):
    if x.dtype in (ag.complex32, ag.bcomplex32):
        assert x.numpy().dtype == np.complex64
    else:
        assert np.shares_memory(ag.asarray(x.numpy()).numpy(), np.asarray(x))
    assert not np.shares_memory(ag.to_tensor(x).numpy(), x.numpy())
    assert not np.shares_memory(ag.asarray(x, copy=True).numpy(), x.numpy())


def test_exported_memory_outlives_the_tensor():
    array = ag.full([100_000], 3.0).numpy()
    ag.zeros([100_000])
    assert (array == 3).all()


@pytest.mark.host
def test_read_only_memory_stays_so():
    array = np.zeros(3)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ag.asarray(array)[0] = 1
    assert not ag.asarray(array).numpy().flags.writeable
    assert not ag.broadcast_to(ag.ones(1), [3]).numpy().flags.writeable


class Producer:
    """Offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_round_trip(x):
    forward = x[::-1]
    shared = ag.from_dlpack(Producer(forward))
    assert (shared.dtype, shared.tolist()) == (x.dtype, forward.tolist())
    shared[...] = 1
    assert np.all(x.numpy() == 1)
    assert ag.from_dlpack(Producer(x)).tolist() == x.tolist()


def test_memory_from_old_dlpack_is_read_only():
    old = Producer(array := np.zeros(2))
    old.__dlpack__ = lambda: array.__dlpack__()
    with pytest.raises(ValueError, match="read-only"):
        ag.from_dlpack(old)[0] = 1


def test_a_lazily_negated_array_is_refused():
    negated = Producer(np.ones(2))
    negated.is_neg = lambda: True
    with pytest.raises(BufferError, match="resolve_neg"):
        ag.asarray(negated)


@pytest.mark.host
def test_dlpack_with_numpy():
    array = np.arange(6.0).reshape(2, 3).T
    assert np.shares_memory(np.from_dlpack(ag.from_dlpack(Producer(array))), array)
    assert not np.shares_memory(np.from_dlpack(ag.asarray(array), copy=True), array)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ag.from_dlpack(Producer(array))[0] = 1


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_pickle_and_copy(x, duplicate):
    for original in (x, x[0, 0], x[:0]):
        twin = duplicate(original)
        assert (twin.dtype, twin.shape, twin.tolist()) == (
            x.dtype,
            original.shape,
            original.tolist(),
        )
        assert not np.shares_memory(twin.numpy(), x.numpy())
    assert duplicate(ag.to_tensor(1.0, stop_gradient=False)).requires_grad
    assert duplicate(x.dtype) is x.dtype
    assert duplicate(ag.sqrt) is ag.sqrt


def test_a_pickle_of_format_1_opens():
    stored = b"cargand._tensor_methods\nunpickle\n(I1\nVbfloat16\n(I2\ntC\x04\x80?\x00\xc0I00\ntR."
    assert pickle.loads(stored).tolist() == [1, -2]
    with pytest.raises(ValueError, match="format version 2"):
        pickle.loads(stored.replace(b"(I1", b"(I2"))


@pytest.mark.host
def test_properties():
    x = ag.zeros([2, 3])
    assert x.shape == (2, 3) and x.shape == [2, 3] and x.shape != [3, 2]
    assert isinstance(x.shape, tuple) and hash(x.shape) == hash((2, 3))
    assert (x.ndim, x.size, len(x), x.T.shape, str(x.device)) == (2, 6, 2, (3, 2), "cpu")
    assert x.to("cpu", "int8").dtype is ag.int8
    assert x.to_device(x.device).shape == x.shape


def test_python_numbers():
    assert (int(ag.asarray(-2.7)), float(ag.asarray([2])), complex(ag.asarray(1j))) == (-2, 2.0, 1j)
    assert [10, 20][ag.asarray(1)] == 20
    assert not ag.asarray(0j)
    assert ag.asarray(2**64 - 1).item() == 2**64 - 1
    assert f"{ag.asarray(0.5):.2f}" == "0.50"


@pytest.mark.host
def test_repr():
    assert (
        repr(ag.to_tensor([1.5, 2], "bfloat16", stop_gradient=False))
        == "Tensor([1.5, 2. ], dtype=bfloat16, requires_grad=True)"
    )
    assert repr(ag.zeros([0, 2], dtype="int8")) == "Tensor([], shape=(0, 2), dtype=int8)"
    assert len(repr(ag.zeros([1000, 1000]))) < 400


def test_functions_have_signatures_and_are_methods():
    assert str(inspect.signature(ag.flatten)) == "(x, start_axis=0, stop_axis=-1)"
    assert "principal square root" in ag.sqrt.__doc__
    x = ag.ones([2, 3])
    assert x.sum(1, keepdim=True).shape == x.sum(axis=1, keepdims=True).shape == (2, 1)


def test_numpy_operands_stay_on_the_tape():
    x = ag.to_tensor([1.0, 2.0], stop_gradient=False)
    (np.array([3, 4], np.float32) * x + np.float32(2) * x).backward()
    assert x.grad.tolist() == [5, 6]
