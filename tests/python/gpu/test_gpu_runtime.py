"""Devices, memory, streams and the kernel cache."""

import copy
import ctypes
import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import devices
from test_nvrtc import LIBRARY as NVRTC

import argand as ag

pytestmark = pytest.mark.gpu
needs_mock = pytest.mark.skipif(not devices.is_mock(), reason="it reads the mock's counters")
needs_two = pytest.mark.skipif("ag.cuda.device_count() < 2", reason="there is one GPU")


@pytest.fixture
def cpu_by_default():
    ag.set_device("cpu")
    yield
    ag.set_device("cuda")


def start(arguments, **variables):
    """A Python process on the mock driver, whatever device this one has."""
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    defaults = {"ARGAND_GPU_MEMORY_CACHE": "1", "PYTHONPATH": paths}
    given = {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | devices.mock_environment() | defaults | given,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def start_script(script, **variables):
    prelude = "import argand as ag\nfrom support.devices import mock_count\n"
    return start(["-c", prelude + textwrap.dedent(script)], **variables)


def output_of(process):
    return process.communicate(timeout=300)[0].strip()


def run(script, **variables):
    return output_of(start_script(script, **variables))


def test_new_tensors_go_to_the_default_device():
    made = [ag.zeros(2), ag.arange(3), ag.rand(2), ag.asarray([1]), ag.asarray(np.ones(2))]
    assert {str(x.device) for x in [*made, ag.add(1, 2)]} == {"cuda:0"}
    host = ag.asarray([1.0], device="cpu")
    assert {str(x.device) for x in (host + 1, ag.asarray(host), ag.ones_like(host))} == {"cpu"}
    info = ag.__array_namespace_info__()
    assert info.default_device() == ag.get_device() == "cuda:0"
    assert len(info.devices()) == 1 + ag.cuda.device_count()


def test_data_from_python_follows_the_tensor_that_it_meets(cpu_by_default):
    x = ag.arange(6.0, device="gpu").reshape((2, 3))
    x[[0], np.array([2])] = [9]
    x[1] = np.array([1, 1, 1], np.float32)
    assert x[[1, 0]].tolist() == [[1, 1, 1], [0, 1, 9]]
    assert x[[]].device == ag.asarray([x[0], [1, 2, 3]]).device == "cuda:0"
    assert ag.normal(x, 1.0).device == ag.repeat(x[0], x[1].astype(ag.int64)).device == "cuda:0"


def test_leaving_the_device():
    x = ag.asarray([[1.5, 2], [3, 4]], dtype=ag.bfloat16).T
    assert x[0, 1].item() == 3
    assert x.tolist() == np.asarray(x).tolist() == [[1.5, 3], [2, 4]]
    assert repr(x[0]) == "Tensor([1.5, 3. ], dtype=bfloat16, device='cuda:0')"
    for other in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert (other.device, other.dtype, other.tolist()) == (x.device, x.dtype, x.tolist())
    assert pickle.loads(pickle.dumps(x.to("cpu"))).device == "cpu"
    with pytest.raises(ValueError, match="copy=False, but the tensor is on cuda:0"):
        np.asarray(x, copy=False)
    with pytest.raises(ValueError, match="copy=False"):
        ag.asarray(x, device="cpu", copy=False)


def test_gradients_cross_devices():
    x = ag.asarray([1.0, 2.0], device="cpu")
    x.requires_grad = True
    y = x.to("cuda", ag.float64)
    (slope,) = ag.grad((y * y * y).sum(), [x], create_graph=True)
    slope.sum().backward()
    assert (slope.tolist(), x.grad.tolist(), x.grad.device) == ([3, 12], [6, 12], "cpu")


def with_gradient(x):
    x.requires_grad = True
    return x


MIXED_CALLS = {
    "add": lambda x, host: x + host,
    "matmul": lambda x, host: x @ host,
    "concat": lambda x, host: ag.concat([x, host[:0]]),
    "getitem": lambda x, host: x[host.astype(ag.int64)],
    "setitem": lambda x, host: x.__setitem__(..., host),
    "asarray": lambda x, host: ag.asarray([x, host]),
    "backward": lambda x, host: (with_gradient(x) * 2).backward(host),
    "grad": lambda x, host: setattr(with_gradient(x), "grad", host),
}


@pytest.mark.parametrize("name", MIXED_CALLS)
def test_mixing_devices_names_both(name):
    with pytest.raises(ValueError, match=rf"^{name}: .*cuda:0.* cpu"):
        MIXED_CALLS[name](ag.ones(2), ag.ones(2, device="cpu"))


@needs_two
def test_copies_between_gpus_are_ordered_with_both():
    x = ag.arange(1000, device="cuda:0")
    y = x.to("cuda:1")
    x += 1
    assert x[-1].item() == 1000
    assert (y.device, (y + 0).tolist()) == ("cuda:1", list(range(1000)))
    with pytest.raises(ValueError, match=r"^add: .*cuda:0 and cuda:1"):
        x + y


def test_a_device_past_the_last():
    count = ag.cuda.device_count()
    with pytest.raises(RuntimeError, match=f"^ones: cuda:{count} .* last GPU is cuda:{count - 1}"):
        ag.ones(1, device=f"cuda:{count}")
    with pytest.raises(ValueError, match=r"^cuda\.synchronize: expected a GPU, not cpu"):
        ag.cuda.synchronize("cpu")


def test_threads_share_the_device():
    def work(seed):
        return sum((ag.full(20000, seed) + 0).sum().item() for _ in range(3))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [60000 * seed for seed in range(8)]


@needs_mock
def test_a_backward_formula_is_one_launch_and_nothing_visits_the_host():
    z = with_gradient(ag.full(5, 1 + 2j))
    out, seed = ag.sqrt(z), ag.ones_like(z)
    before = [devices.mock_count(event) for event in ("launches", "uploads", "downloads")]
    ag.grad(out, [z], [seed])
    after = [devices.mock_count(event) for event in ("launches", "uploads", "downloads")]
    assert np.subtract(after, before).tolist() == [1, 0, 0]


@needs_mock
def test_a_fused_graph_is_one_launch():
    function = ag.jit.to_static(lambda x, y: ag.sqrt(x * y + 9) - y)
    x, y = ag.full((3, 5), 8.0), ag.full(5, 2.0)
    function(y + x, y)
    function(x, y)
    before = devices.mock_count("launches")
    result = function(x, y)
    assert devices.mock_count("launches") - before == 1
    assert result.tolist() == [[3] * 5] * 3


def test_a_graph_crosses_devices_and_follows_the_default_one(cpu_by_default):
    there_and_back = ag.jit.to_static(lambda x: (x.to("cuda") * 2).to("cpu") + 1)
    counted = ag.jit.to_static(lambda: ag.arange(3))
    for value in (1.0, 4.0):
        x = with_gradient(ag.full(3, value))
        (result := there_and_back(x)).sum().backward()
        assert (result.tolist(), x.grad.tolist()) == ([2 * value + 1] * 3, [2] * 3)
    assert counted().device == "cpu"
    ag.set_device("cuda")
    assert (counted().device, counted().tolist()) == ("cuda:0", [0, 1, 2])


def test_operators_make_their_helpers_on_their_inputs_device(cpu_by_default):
    x = with_gradient(ag.asarray([3.0, 1.0, 2.0], device="cuda"))
    index = ag.argmax(x).reshape((1,))
    (ag.put_along_axis(x, index, 5, 0).sum() + ag.take(x, index).sum()).backward()
    assert (x.grad.device, x.grad.tolist()) == ("cuda:0", [1, 1, 1])


@needs_mock
def test_large_products_take_one_cublas_call_and_tiny_ones_none():
    for size, calls in [(4, 0), (40, 1)]:
        x = ag.ones((3, size, size), dtype=ag.complex64)
        before = devices.mock_count("products")
        assert ag.bmm(x, x.mT)[2, 1, 0].item() == size
        assert devices.mock_count("products") - before == calls


class OtherLibrary:
    """A user of the driver with a stream of its own."""

    def __init__(self):
        self.driver = devices.driver()
        self.context, self.stream = ctypes.c_void_p(), ctypes.c_void_p()

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0, name

    def __enter__(self):
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), 0)
        self.call("cuCtxPushCurrent_v2", self.context)
        self.call("cuStreamCreate", ctypes.byref(self.stream), 1)
        return self

    def __exit__(self, *error):
        popped = ctypes.c_void_p()
        self.call("cuCtxPopCurrent_v2", ctypes.byref(popped))
        assert popped.value == self.context.value

    def copy(self, direction, to, source, size, stream):
        addresses = map(ctypes.c_void_p, (to, source))
        self.call(f"cuMemcpy{direction}Async_v2", *addresses, ctypes.c_size_t(size), stream)


def tensor_in(capsule):
    read = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return read(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")


def address_in(capsule):
    return ctypes.c_void_p.from_address(tensor_in(capsule)).value


@pytest.mark.parametrize("own_stream", [True, False])
def test_a_dlpack_consumers_stream_waits_for_the_data(own_stream):
    with OtherLibrary() as other:
        x = ag.arange(500)
        assert x.__dlpack_device__() == (2, 0)
        capsule = x.__dlpack__(stream=other.stream.value if own_stream else None)
        stream = other.stream if own_stream else ctypes.c_void_p(1)
        found = np.zeros(500, np.int64)
        other.copy("DtoH", found.ctypes.data, address_in(capsule), found.nbytes, stream)
        other.call("cuStreamSynchronize", stream)
    assert found.tolist() == list(range(500))


def test_a_dlpack_producer_is_given_the_stream_to_hold_back():
    memory, values = ag.zeros(500, dtype=ag.int64), np.arange(500)
    ag.cuda.synchronize()

    class Producer:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, *, stream):
            capsule, event = memory.__dlpack__(stream=-1), ctypes.c_void_p()
            other.copy("HtoD", address_in(capsule), values.ctypes.data, values.nbytes, other.stream)
            other.call("cuEventCreate", ctypes.byref(event), 0)
            other.call("cuEventRecord", event, other.stream)
            other.call("cuStreamWaitEvent", ctypes.c_void_p(stream), event, 0)
            return capsule

    with OtherLibrary() as other:
        x = ag.from_dlpack(Producer())
    assert (x.device, x.tolist()) == ("cuda:0", values.tolist())


def test_managed_memory_is_device_memory():
    class Producer:
        def __dlpack_device__(self):
            return 13, 0

        def __dlpack__(self, *, stream):
            capsule = ag.arange(3).__dlpack__(stream=stream)
            ctypes.c_int.from_address(tensor_in(capsule) + 8).value = 13
            return capsule

    x = ag.from_dlpack(Producer())
    assert (x.device, x.tolist()) == ("cuda:0", [0, 1, 2])


def test_exported_memory_is_not_reused_while_its_consumer_may_read_it():
    script = """
        import ctypes, sys
        import numpy as np
        sys.path.append(FOLDER)
        from test_gpu_runtime import OtherLibrary, address_in
        ag.set_device("cuda")
        with OtherLibrary() as other:
            capsule = ag.full(500, 7, device="cuda").__dlpack__(stream=other.stream.value)
            found = np.zeros(500, np.int64)
            other.copy("DtoH", found.ctypes.data, address_in(capsule), found.nbytes, other.stream)
            del capsule
            print(mock_count("waits"), ag.full(500, 1, device="cuda")[0].item())
            other.call("cuStreamSynchronize", other.stream)
        ag.cuda.synchronize()
        print(set(found.tolist()), ag.cuda.memory_allocated())
    """
    assert run(script.replace("FOLDER", repr(str(Path(__file__).parent)))) == "0 1\n{7} 0"


def test_dlpack_arguments():
    x = ag.arange(3)
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="with copy=False"):
        x.__dlpack__(dl_device=(1, 0), copy=False)
    for stream, error in [(0, ValueError), (-2, ValueError), ("1", TypeError)]:
        with pytest.raises(error, match=r"^__dlpack__: .*stream"):
            x.__dlpack__(stream=stream)


def test_exchange_with_pytorch():
    torch = pytest.importorskip("torch") if not devices.is_mock() else pytest.skip("no real GPU")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    theirs = torch.arange(1 << 20, device="cuda")
    back = torch.from_dlpack(ag.from_dlpack(theirs * 2) + 1)
    assert torch.equal(back, theirs * 2 + 1)


def test_memory_is_reused_and_the_cache_gives_way():
    script = """
        ag.set_device("cuda")
        def block(mebibytes):
            return ag.empty(mebibytes << 20, dtype=ag.uint8)
        for _ in range(5):
            block(40)
        reserved = ag.cuda.memory_reserved() >> 20
        print(mock_count("allocations"), ag.cuda.memory_allocated(), reserved)
        kept = block(44)
        print(ag.cuda.memory_allocated() >> 20, ag.cuda.memory_reserved() >> 20)
        try:
            block(48)
        except MemoryError as error:
            print(error)
        del kept
        ag.cuda.empty_cache()
        print(ag.cuda.memory_reserved(), block(64).size >> 20)
    """
    assert run(script, MOCK_CUDA_MEMORY=64 << 20).splitlines() == [
        "1 0 40",
        "44 44",
        f"empty: cannot allocate {48 << 20} bytes on cuda:0: {20 << 20} of its {64 << 20} are "
        f"free, and tensors hold {44 << 20}",
        "0 64",
    ]


ONE_KERNEL = (
    "print(ag.full(3000, 7, device='cuda').tolist() == [7] * 3000, mock_count('compilations'))"
)


def test_the_disk_cache_survives_concurrent_processes_and_damage(tmp_path):
    processes = [start_script(ONE_KERNEL, ARGAND_KERNEL_CACHE=tmp_path) for _ in range(2)]
    assert {output_of(process) for process in processes} <= {"True 1", "True 0"}
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    assert run(ONE_KERNEL, ARGAND_KERNEL_CACHE=tmp_path) == "True 1"
    assert run(ONE_KERNEL, ARGAND_KERNEL_CACHE=tmp_path) == "True 0"


def test_a_device_newer_than_nvrtc_with_a_small_grid_and_no_cache_folder():
    settings = {"MOCK_CUDA_CAPABILITY": 130, "MOCK_CUDA_GRID": 2}
    assert run(ONE_KERNEL, ARGAND_KERNEL_CACHE=os.devnull + "/kernels", **settings) == "True 1"


def test_an_old_device_gets_an_older_nvrtc():
    assert run(ONE_KERNEL, ARGAND_KERNEL_CACHE="", MOCK_CUDA_CAPABILITY=70) == "True 1"


def test_a_convolution_needs_no_cudnn(tmp_path):
    for name in ("libcuda.so.1", "libnvrtc.so.13"):
        (tmp_path / name).symlink_to(devices.MOCK_FOLDER / name)
    (tmp_path / "builtins.h").symlink_to(devices.MOCK_FOLDER / "builtins.h")
    script = """
        x = ag.ones((1, 1, 3), device="cuda")
        print(ag.nn.functional.conv1d(x, x, padding=1).tolist())
    """
    assert run(script, ARGAND_CUDA_LIBRARIES=tmp_path) == "[[[2.0, 3.0, 2.0]]]"


@pytest.mark.skipif(not NVRTC.exists(), reason="the CUDA toolkit is not installed")
def test_the_real_nvrtc_compiles_from_the_embedded_headers(tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(devices.MOCK_FOLDER / "libcuda.so.1")
    for path in NVRTC.parent.glob("libnvrtc*.so.*"):
        (tmp_path / path.name).symlink_to(path)
    script = "ag.exp(ag.empty(4, dtype=ag.float16, device='cuda'))"
    output = run(script, ARGAND_CUDA_LIBRARIES=tmp_path, ARGAND_KERNEL_CACHE=tmp_path)
    # The mock cannot run machine code, but by then the cache holds it.
    assert output.endswith("exp: cuModuleLoadData failed with CUDA_ERROR_INVALID_IMAGE")
    (path,) = tmp_path.glob("*.kernel")
    image = path.read_bytes().partition(b"\0")[2]
    assert image.startswith(b"\x7fELF")
    assert b".text.argand_Pointwise" in image


ASK = """
    try:
        ag.empty(1, device="cuda")
    except RuntimeError as error:
        print(ag.cuda.is_available(), error)
"""


@pytest.mark.parametrize(
    ("libraries", "settings", "cause"),
    [
        ([], {}, "NVIDIA's driver (libcuda.so.1) was not found"),
        (["libcuda.so.1"], {"MOCK_CUDA_DEVICES": 0}, "NVIDIA's driver finds no GPU"),
        (["libcuda.so.1"], {"MOCK_CUDA_VERSION": 11080}, "NVIDIA's driver is for CUDA 11, but"),
        (["libcuda.so.1"], {}, "NVRTC (libnvrtc.so.13 or libnvrtc.so.12) was not found; run pip"),
        (
            ["libcuda.so.1", "libnvrtc.so.13"],
            {"MOCK_CUDA_VERSION": 12040},
            "NVRTC (libnvrtc.so.12)",
        ),
        (
            ["libcuda.so.1", "libnvrtc.so.13"],
            {"MOCK_CUDA_CAPABILITY": 70},
            "NVRTC 13.0 has no target as old as the device's sm_70; install",
        ),
    ],
)
def test_what_is_missing_is_named(tmp_path, libraries, settings, cause):
    for name in libraries:
        (tmp_path / name).symlink_to(devices.MOCK_FOLDER / name)
    found = run(ASK, ARGAND_CUDA_LIBRARIES=tmp_path, **settings)
    assert found.startswith(f"False empty: cuda:0 is not available: {cause}")


def test_a_forked_child_is_refused():
    script = f"""
        import os
        x = ag.empty(1000, device="cuda")
        if os.fork() == 0:
            del x
            exec({textwrap.dedent(ASK)!r})
        else:
            os.wait()
    """
    assert run(script).startswith("False empty: cuda:0 is not available: this process was forked")


def test_the_summary_lists_the_gpus():
    assert "cuda:0: Mock GPU 0\ncuda:1: Mock GPU 1" in output_of(start(["-m", "argand"]))


GENERIC_TEST = """
    from operators import test_operators as tests
    ag.set_device("cuda")
    row = next(row for row in tests.ROWS if row.op == "negative")
    tests.test_forward(row, ag.float32)
    print("passed")
"""


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        ("number >= packets.steps.count=>number > packets.steps.count", "out of bounds"),
        ("number = rest;=>number = 0;", "elements are wrong"),
    ],
)
def test_a_planted_indexing_error_fails_a_generic_test(fault, symptom):
    settings = {"ARGAND_KERNEL_CACHE": "", "ARGAND_GPU_MEMORY_CACHE": 0}
    output = run(GENERIC_TEST, MOCK_CUDA_PLANT=fault, **settings)
    assert symptom in output
    assert "passed" not in output


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        ("values[thread] = value;\n    __syncthreads();=>values[thread] = value;", "wrong sum"),
        (
            "if (count > 0) results=>if (self.lane >= count) return; results",
            "same barrier",
        ),
    ],
)
def test_a_planted_barrier_error_is_seen(fault, symptom):
    script = """
        x = ag.asarray([1] * 101, device="cuda")
        if [(x.sum().item(), x[0].sum().item()) for _ in range(4)] != [(101, 1)] * 4:
            print("wrong sum")
    """
    assert symptom in run(script, MOCK_CUDA_PLANT=fault, ARGAND_KERNEL_CACHE="")
