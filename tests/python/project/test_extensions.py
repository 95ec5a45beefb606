"""Operators from outside: tests/extension, built with the kit and loaded into this Argand."""

import fcntl
import inspect
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import devices
from support.building import ROOT, environment, install_library, run

import argand as ag
from argand import _core
from argand.testing import OpTest, assert_close, gradcheck, ulp_error
from codegen.extension import load_extension
from codegen.schema import SchemaError

pytestmark = pytest.mark.host
NUMERIC = [dtype for dtype in _core.dtypes.values() if dtype is not ag.bool]
INEXACT = [dtype for dtype in NUMERIC if not ag.isdtype(dtype, "integral")]
NVRTC = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64" / "libnvrtc.so"


def cmake_options():
    folder = run(sys.executable, "-m", "argand", "--cmake-dir").strip()
    return f"-Dargand_DIR={folder}", f"-DPython_EXECUTABLE={sys.executable}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The build folder, which the workers of one run share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "extension"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            run("cmake", "-S", ROOT / "tests/extension", "-B", folder, *cmake_options())
        run("cmake", "--build", folder, "--parallel", "2")
    return folder


@pytest.fixture(scope="module")
def trial(built):
    return ag.extensions.load(built / "trial.so")


def in_new_process(built, script, **variables):
    start = "import argand as ag, numpy as np\ntrial = lambda: ag.extensions.load('trial.so')\n"
    code = start + inspect.cleandoc(script)
    return run(sys.executable, "-c", code, cwd=built, **variables).strip()


def wide(x):
    return x.numpy().astype(complex if ag.isdtype(x.dtype, "complex floating") else float)


def leaf(shape, dtype):
    ag.seed(1)
    return ag.to_tensor(ag.randn(shape, dtype), stop_gradient=False)


def test_the_entry_gives_vmap_and_jvp(trial):
    z, t = (np.exp(1j * np.arange(start, start + 6)).reshape(2, 3) * 2 for start in (0, 9))

    def along(function):
        return ag.func.vmap(lambda z, t: ag.func.jvp(function, (z,), (t,))[1])(z, t).numpy()

    np.testing.assert_allclose(along(trial.cube), 3 * z * z * t)
    np.testing.assert_allclose(along(trial.power), 2 * (z.conj() * t).real)


@pytest.mark.parametrize("dtype", NUMERIC, ids=str)
def test_one_function_serves_every_dtype(trial, dtype):
    # Strided, and not a whole number of vectors.
    values = np.arange(2 * 531).reshape(3, -1).T[::2] % 11
    if ag.isdtype(dtype, "integral"):
        values = values.astype(dtype.name)
        found = trial.cube(ag.asarray(values))
        np.testing.assert_array_equal(found.numpy(), values * values * values)
    else:
        values = values + 1j * values[::-1] if "complex" in dtype.name else values
        # Up to 7, both float8 dtypes hold each number and its cube's size.
        values = values % 8 if dtype.itemsize == 1 else values
        found = trial.cube(ag.asarray(values.T.copy(), dtype=dtype).T)
        assert ulp_error(found, values * values * values + 0.0).max() <= 0.75
    assert found.dtype is dtype


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_costly_function_of_16_bits_is_rounded_correctly(trial, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    x = x[np.isfinite(x.astype(np.float32))]
    expected = np.exp(-((x.astype(float) / 3) ** 2))
    # The later calls read a table.
    for _ in range(3):
        assert ulp_error(trial.bump(ag.asarray(x), 3), expected).max() <= 0.5


def test_the_schema_gives_signatures_results_and_refusals(trial):
    assert trial.__all__ == ["cube", "cube_", "bump", "power", "is_between", "sign"]
    assert str(inspect.signature(trial.bump)) == "(x, width=1.0, *, negated=False)"
    assert trial.cube.__doc__.startswith('The third power. Its "doc" */ stays text \\\n')
    assert pickle.loads(pickle.dumps(trial.cube)) is trial.cube
    x = ag.asarray([0, 1, 2])
    assert_close(trial.bump(x, 2, negated=True), -np.exp([0, -0.25, -1]))
    assert trial.is_between(x[:, None], x, 2).tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 0]]
    power = trial.power(ag.asarray([3 + 4j], dtype=ag.complex32))
    assert (power.dtype, power.item()) == (ag.float16, 25)
    assert trial.sign(x == 1, x + 1).tolist() == [-1, 2, -3]
    assert trial.cube_(x) is x
    assert x.tolist() == [0, 1, 8]
    with pytest.raises(TypeError, match=r"^bump: complex64 has no meaning here"):
        trial.bump(x * 1j)
    with pytest.raises(ValueError, match=r"^is_between: .*\[3\].*\[2\]"):
        trial.is_between(x, x[1:], 1)


@pytest.mark.parametrize("dtype", INEXACT, ids=str)
def test_gradients_of_two_orders(trial, dtype):
    x = leaf([2, 5], dtype)
    functions = [trial.cube, trial.power]
    if "complex" not in dtype.name:
        keep = ag.arange(5) % 2 == 0
        functions += [lambda x: trial.bump(x, 1.5, negated=True), lambda x: trial.sign(keep, x) * x]
    for function in functions:
        gradcheck(function, [x])
        gradcheck(lambda x, f=function: ag.grad(f(x), x, create_graph=True)[0], [x])
    assert_close(ag.grad(trial.cube(x), x)[0], np.conj(3 * wide(x) ** 2))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex32", "complex128"])
def test_it_is_fused_with_argands_operators(trial, dtype):
    loss = ag.jit.to_static(lambda x: ag.sum(trial.power(trial.cube(x * 0.5) + 1)), pure=True)
    loss(leaf([100], dtype))
    x = leaf([100], dtype) * 0.75
    found, half = loss(x), wide(x) / 2
    assert_close(found, np.sum(np.abs(half**3 + 1) ** 2))
    assert_close(ag.grad(found, x)[0], 3 * np.conj(half**2) * (half**3 + 1))
    # With nothing to keep for a gradient, it is all one pass.
    assert_close(loss(x.detach()), np.sum(np.abs(half**3 + 1) ** 2))
    regions = re.findall(r"= fused \{(.*?)\}", loss.describe(), re.DOTALL)
    names = ("multiply(", "cube(", "add(", "power(", "sum of")
    assert any(all(name in region for name in names) for region in regions), loss.describe()


def test_op_test_catches_a_wrong_output(trial):
    test = OpTest()
    x = np.array([1 + 2j, 0.5 - 1j])
    test.op_type, test.python_api, test.dtype = "cube", trial.cube, "complex32"
    test.inputs, test.outputs = {"X": x}, {"Out": x**3}
    test.check_output(check_pir=True, check_prim=True, check_cinn=True)
    test.check_grad(["X"], "Out", check_pir=True, check_prim=True, check_cinn=True)
    test.outputs = {"Out": x.conj() ** 3}
    with pytest.raises(AssertionError, match="cube: Out"):
        test.check_output()


def test_mixed_precision_follows_the_entry_and_the_lists(built):
    script = """
        x = ag.ones([2], dtype=ag.float16)
        with ag.amp.auto_cast():
            print(trial().bump(x).dtype.name, trial().cube(x).dtype.name)
        with ag.amp.auto_cast(custom_black_list=["trial::cube"], custom_white_list=["bump"]):
            print(trial().bump(x).dtype.name, trial().cube(x).dtype.name)
    """
    assert in_new_process(built, script).split() == ["float32", "float16", "float16", "float32"]


@pytest.mark.parametrize("isa", _core.runnable_instruction_sets())
def test_each_instruction_set_has_loops(built, isa):
    script = "print(trial().cube(ag.arange(37) * 1j).tolist(), ag._core.instruction_set())"
    found, _, name = in_new_process(built, script, ARGAND_ISA=isa).rpartition(" ")
    assert (eval(found), name) == ([-1j * n**3 for n in range(37)], isa)


def test_a_graph_file_needs_the_extension(built, trial, tmp_path):
    path = tmp_path / "cubes.graph"
    ag.jit.save(lambda x: trial.cube(x) + 1, path, [ag.jit.InputSpec([-1])])
    script = f"""
        try:
            ag.jit.load("{path}")
        except ValueError as error:
            print(error)
        trial()
        print(ag.jit.load("{path}")(ag.asarray([2.0, 3.0])).tolist())
    """
    refusal, values = in_new_process(built, script).splitlines()
    assert refusal.endswith("it uses the operator 'trial::cube'; load its extension first")
    assert values == "[9.0, 28.0]"


def test_the_same_file_serves_cpp(built, trial, tmp_path):
    install_library(tmp_path)
    (library,) = tmp_path.glob("lib*/libargand.so")
    flags = ("-std=c++20", f"-I{tmp_path}/include", f"-Wl,-rpath,{library.parent}")
    run("c++", ROOT / "tests/cpp/call_extension.cpp", *flags, library, "-o", tmp_path / "call")
    ag.jit.save(lambda x: trial.cube(x) + 1, tmp_path / "graph", [ag.jit.InputSpec([1])])
    assert run(tmp_path / "call", built / "trial.so", tmp_path / "graph").splitlines() == [
        *("5", "12", f"{np.exp(-4):.6g}", f"{-np.exp(-1):.6g}", "9"),
        "bump: the argument x is missing",
        "bump: x must be a tensor, not 2",
        "bump: width must be a real number, not a float32 tensor",
        "bump: negated must be a bool, not 1",
        "bump: it takes 3 arguments, but got 4",
    ]


def test_a_gpu_compiles_the_header(built, tmp_path):
    script = """
        ours, hosted = trial(), ag.extensions.load("hosted.so")
        values = np.array([0.5 + 1j, -1.5, 2j])
        z = ag.to_tensor(values, "complex32", "cuda", stop_gradient=False)
        ag.jit.to_static(lambda z: ag.sum(ours.power(ours.cube(z))))(z).backward()
        print(z.grad.tolist() == (6 * abs(values**4).round(6) * values).tolist())
        x = ag.asarray([0.0, 8.0], dtype=ag.float64)
        print(ours.bump(x.to("cuda"), 8).tolist() == ours.bump(x, 8).tolist())
        print(hosted.cbrt(x).tolist())
        try:
            hosted.cbrt(x.to("cuda"))
        except RuntimeError as error:
            print(error)
    """
    variables = devices.mock_environment() | {"ARGAND_KERNEL_CACHE": tmp_path}
    assert in_new_process(built, script, **variables).splitlines() == [
        *("True", "True", "[0.0, 2.0]"),
        "cbrt: hosted::cbrt runs on the CPU only, because its header includes cmath",
    ]


@pytest.mark.skipif(not NVRTC.exists(), reason="the CUDA toolkit is not installed")
def test_the_real_nvrtc_compiles_the_header(built, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(devices.MOCK_FOLDER / "libcuda.so.1")
    for path in NVRTC.parent.glob("libnvrtc*.so.*"):
        (tmp_path / path.name).symlink_to(path)
    script = """
        for name, dtype in (("bump", "float16"), ("power", "complex64"), ("cube", "int8")):
            try:
                getattr(trial(), name)(ag.empty(4, dtype=dtype, device="cuda"))
            except RuntimeError as error:
                print(error)
    """
    lines = in_new_process(
        built, script, ARGAND_CUDA_LIBRARIES=tmp_path, ARGAND_KERNEL_CACHE=tmp_path
    )
    # The mock cannot run machine code, but by then the cache holds it.
    assert lines.count("CUDA_ERROR_INVALID_IMAGE") == 3, lines
    assert [b"\0\x7fELF" in path.read_bytes() for path in tmp_path.glob("*.kernel")] == [True] * 3


def test_a_library_linked_with_fast_maths_leaves_subnormals_on(built):
    script = """
        hosted = ag.extensions.load("hosted.so")
        print((ag.asarray([2.0**-140]) * 2).item() == 2.0**-139)
    """
    assert in_new_process(built, script) == "True"


def test_loading_again_gives_the_same_module(built, trial, tmp_path):
    (tmp_path / "link.so").symlink_to(built / "trial.so")
    assert ag.extensions.load(tmp_path / "link.so") is trial


def test_other_files_are_refused(built, trial, tmp_path):
    version = ag.__version__.encode() + b" ("
    image = (built / "trial.so").read_bytes()
    (tmp_path / "older.so").write_bytes(image.replace(version, b"0.0.9".ljust(len(version), b" ")))
    (tmp_path / "short.so").write_bytes(image[: len(image) // 2])
    (tmp_path / "text.so").write_text("This is not a library. " * 10)
    shutil.copy(built / "trial.so", tmp_path / "copy.so")
    for path, error, message in [
        ("older.so", ValueError, rf"built for Argand 0.0.9 .* is Argand {ag.__version__} .* again"),
        ("short.so", ValueError, r"^extensions.load: .*short.so is cut short"),
        ("text.so", ValueError, r"^extensions.load: it cannot be opened: .*text.so"),
        ("copy.so", ValueError, "'trial', but another file of that name is loaded"),
        (_core.__file__, ValueError, "argand_add_extension did not build it"),
        ("missing.so", FileNotFoundError, "missing.so"),
        (".", IsADirectoryError, tmp_path.name),
    ]:
        with pytest.raises(error, match=message):
            ag.extensions.load(tmp_path / path)


def test_the_python_package_does_not_pass_for_the_cpp_library(tmp_path):
    command = ["cmake", "-S", ROOT / "examples/cpp", "-B", tmp_path, *cmake_options()]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "lacks the component 'library'" in done.stderr


def test_null_stands_for_no_gradient(tmp_path):
    keys = "op: mine, args: '(Tensor x, Operand y)', doc: Text., pointwise: f"
    (tmp_path / "ours.yaml").write_text(f"- {{{keys}, derivative: {{x: t, y: null}}}}")
    (op,), _ = load_extension("ours", tmp_path / "ours.yaml")
    assert [formula.parameter.name for formula in op.derivatives] == ["x"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("op: mine, composite: true", "an extension's operators are pointwise"),
        ("op: mine, pointwise: f, namespace: fft", "'namespace' is not offered"),
        ("op: mine, pointwise: 'a::f'", "with no namespace"),
        ("op: mine, pointwise: f", "'x' has no formula"),
        ("op: add, pointwise: f", "the name is taken"),
        ("op: mine, pointwise: f, derivative: {x: '_clip(t, 0, 1)'}", "'_clip' is not a pointwise"),
        ("op: mine, pointwise: f, derivative: {x: hypot(t)}", "'hypot' 1 of its 2 arguments"),
    ],
)
def test_a_mistake_in_an_entry_is_named(tmp_path, keys, cause):
    (tmp_path / "ours.yaml").write_text(f"- {{{keys}, args: (Tensor x), doc: Text.}}")
    with pytest.raises(SchemaError, match=rf"^ours\.yaml: \w+: .*{re.escape(cause)}"):
        load_extension("ours", tmp_path / "ours.yaml")
