"""jit.save and jit.load."""

import os
import random
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import ALL, dtype_id, random_tensor, stored
from surface.rest import documented_nodes
from table import ROWS
from table.calls import dtypes_of, function_of, make_inputs

import argand as ag
from argand.distribution import Dirichlet, Gamma, Normal
from argand.jit import InputSpec, load, save
from argand.testing import assert_close

WEIGHT = np.array([[1 + 2j, 0.5], [-1j, 3], [0.25, -2]], np.complex64)


def model(x, index):
    y = ag.tanh(x @ ag.asarray(WEIGHT) / 4)
    power = ag.sum(ag.abs(y) ** 2, axis=-1)
    return {"picked": ag.take(y, index, axis=1), "more": (power[..., None], "label", 2)}


SPECS = [InputSpec([None, 3], "complex64"), InputSpec([1], "int64")]


def check_model(loaded):
    for rows in (1, 5, 100):
        x = np.linspace(-1, 1j, rows * 3, dtype=np.complex64).reshape(rows, 3)
        result = loaded(x, ag.asarray([1]))
        y = np.tanh(x.astype(np.complex128) @ WEIGHT / 4)
        assert_close(result["picked"], y[:, 1:], ulps=8, floor=1)
        assert_close(result["more"][0], np.sum(abs(y) ** 2, -1)[:, None], ulps=8, floor=1)
        assert result["more"][1:] == ("label", 2)


@pytest.fixture
def path(tmp_path):
    save(model, tmp_path / "model.graph", SPECS)
    return tmp_path / "model.graph"


def with_body(path, body, version=2):
    """Writes a file whose header is right, by the format in docs/graph-files.md."""
    path.write_bytes(
        b"\x89ARGRAPH" + struct.pack("<3q", version, len(body), zlib.crc32(body)) + body
    )


def test_a_round_trip_with_a_free_size(path):
    check_model(load(path))
    assert "complex64[-1, 3]" in load(path).describe()
    assert os.listdir(path.parent) == ["model.graph"]


@pytest.mark.host
def test_a_stored_file_of_version_1_opens():
    check_model(load(Path(__file__).parents[1] / "stored" / "version1.graph"))


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
def test_captured_tensors_are_stored_by_value(tmp_path, dtype):
    table = random_tensor(np.random.default_rng(0), (4, 3), dtype).T
    before = stored(table)
    save(lambda i: table[i], tmp_path / "f", [ag.asarray([0])])
    table[...] = 0
    result = load(tmp_path / "f")(ag.asarray([2]))
    assert result.dtype is dtype
    np.testing.assert_array_equal(stored(result), before[2:])


def test_writes_inside_random_draws_and_a_static_function(tmp_path):
    @ag.jit.to_static(input_spec=[InputSpec([2, 2])])
    def function(x):
        y = (x * 2).T
        y[0] = ag.rand([2])
        return y

    save(function, tmp_path / "f")
    loaded = load(tmp_path / "f")
    ag.seed(1)
    draws = [ag.rand([2]).tolist() for _ in range(2)]
    ag.seed(1)
    for draw in draws:
        assert loaded(ag.asarray([[1.0, 2.0], [3.0, 4.0]])).tolist() == [draw, [4, 8]]


def test_a_slice_that_cut_nothing_in_the_trace_is_kept(tmp_path):
    save(lambda x: (ag.sum(x[:100]), ag.sum(x)), tmp_path / "f", [InputSpec([-1])])
    assert [y.item() for y in load(tmp_path / "f")(ag.ones([300]))] == [100, 300]


def same_as_eager(tmp_path, function, *examples):
    """The loaded function gives eager mode's bits on other values, twice."""
    save(function, tmp_path / "f", examples)
    loaded = load(tmp_path / "f")
    assert not re.search(r"[ =]_\w+\(", loaded.describe())
    for shift in (0.125, 0.25):
        ag.seed(3)
        with ag.no_grad():
            expected = function(*(x + shift for x in examples))
        ag.seed(3)
        for found, wanted in zip(loaded(*(x + shift for x in examples)), expected, strict=True):
            assert (found.dtype, found.requires_grad) == (wanted.dtype, False)
            np.testing.assert_array_equal(stored(found), stored(wanted.detach()))


class Cube(ag.autograd.PyLayer):
    """Its backward is wrong on purpose, so that a file that lost it would differ."""

    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(context, gradient):
        return gradient * ag.sin(context.saved_tensor()[0])


def views_and_writes(x):
    y = x * 2
    row, parts = y[1], ag.complex(x, x)
    y[:, ::2] += x[0, 0]
    y[y > 2] = 0
    y[[0, 1], [2, 0]] = ag.asarray([5.0, 6.0])
    parts.imag[0] = row
    made = ag.asarray([1.0, 2.0, 3.0])
    made *= row
    return row, parts, made, y.flatten_(), ag.asarray([x[0, 0], 2.0]), x, x[0]


def derivatives(x):
    with ag.enable_grad():
        x = x.detach()
        x.requires_grad = True
        y = Cube.apply(ag.tanh(x)) * x.detach()
        seen = []
        hook = y.register_hook(lambda gradient: seen.append(gradient + 1) or gradient * x)
        first, unused = ag.grad(ag.sum(y * y), [x, x * 2], create_graph=True, allow_unused=True)
        assert unused is None
        hook.remove()
        return first, *ag.grad(first, x, x), *seen


def distributions(x):
    normal, gamma = Normal(x.astype("float16"), 0.1), Gamma(x, 2.0)
    return (
        *(normal.sample([2]), normal.log_prob(x), normal.prob(1), gamma.rsample(), gamma.mean),
        *(gamma.variance, Dirichlet(x).entropy(), gamma.kl_divergence(Gamma(2.0, x))),
    )


def mixed_precision(x):
    with ag.amp.auto_cast(custom_black_list=["add"]):
        y = x @ x.T
        return y, y + y


def compiled_inside(x):
    return ag.jit.to_static(views_and_writes)(x) + PURE(x)


PURE = ag.jit.to_static(lambda x: (ag.exp(x) + 1,), pure=True)


@pytest.mark.parametrize(
    "function", [views_and_writes, derivatives, distributions, mixed_precision, compiled_inside]
)
def test_a_file_means_what_eager_mode_means(tmp_path, function):
    x = ag.asarray([[0.5, 1.0, 1.5], [2.0, 0.25, 0.75]])
    same_as_eager(tmp_path, function, x)
    # So does a file that is made from a loaded function.
    first = load(tmp_path / "f")
    same_as_eager(tmp_path, lambda x: first(x) + first(x * 2), x)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.op)
def test_every_operator_is_saved_and_inferred(tmp_path, row):
    dtypes = dtypes_of(row)
    dtype = ag.float64 if ag.float64 in dtypes else dtypes[-1]
    inputs = make_inputs(row, dtype, [(3,)] * len(row.inputs) if row.pointwise else None)

    def function(*tensors):
        results = function_of(row)(*tensors)
        return [results] if isinstance(results, ag.Tensor) else list(results)

    expected = function(*map(ag.clone, inputs))
    save(lambda *tensors: function(*map(ag.clone, tensors)), tmp_path / "f", inputs)
    loaded = load(tmp_path / "f")
    for found, wanted in zip(loaded(*inputs), expected, strict=True):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        if not row.op.startswith("empty"):
            np.testing.assert_array_equal(stored(found), stored(wanted))
    # Where a size depends on values, only the number of axes can be inferred.
    shapes = loaded._graph.infer_shapes([x.shape for x in inputs], lambda: 1)
    assert [len(shape) for shape in shapes] == [x.ndim for x in expected]
    if not re.search(r": \w+\[-1", loaded.describe()):
        assert shapes == [list(x.shape) for x in expected]


def test_the_gradient_of_a_parameter(tmp_path):
    layer = ag.nn.Linear(3, 2)

    def function(x):
        with ag.enable_grad():
            return ag.grad(ag.sum(layer(x) ** 2), [layer.weight])

    same_as_eager(tmp_path, function, ag.ones([4, 3]))
    doubled = layer.weight * 2

    def through_the_outside(x):
        with ag.enable_grad():
            return ag.grad(ag.sum(x @ doubled), [layer.weight])

    with pytest.raises(RuntimeError, match="computed from another"):
        save(through_the_outside, tmp_path / "f", [ag.ones([4, 3])])


def test_results_have_memory_of_their_own(tmp_path):
    table = ag.ones([2])
    save(lambda x: (x, table, (y := x + 1), y[:]), tmp_path / "f", [InputSpec([2])])
    loaded, x = load(tmp_path / "f"), ag.zeros([2])
    for _ in range(2):
        results = loaded(x)
        for result in results:
            result += 1
        assert [y.tolist() for y in results] == [[1, 1], [2, 2], [2, 2], [2, 2]]


def catching(x):
    try:
        return ag.linalg.cholesky(-x)
    except ag.linalg.LinAlgError:
        return x


OUTSIDE = ag.ones([2])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: OUTSIDE[:1].add_(1), ValueError, "outside tensor in place"),
        (lambda x: x.flatten_(), RuntimeError, "cannot change the shape of an argument"),
        (lambda x: x * float(x[0, 0]), RuntimeError, "cannot follow a float32 value"),
        (lambda x: x.tolist(), RuntimeError, "tolist: .* out of Argand"),
        (lambda x: ag.seed(1), RuntimeError, "seed: .* cannot repeat"),
        (lambda x: ag._core.ops._times_i(x), RuntimeError, "only public operators"),
        (lambda x: {1: x}, TypeError, "keys"),
        (lambda x: object(), TypeError, "cannot hold the result"),
        (catching, ValueError, "caught an error.*cholesky"),
    ],
)
def test_what_a_file_could_not_repeat_is_refused(tmp_path, function, error, message):
    with pytest.raises(error, match=message):
        save(function, tmp_path / "f", [InputSpec([2, 2])])
    assert OUTSIDE.tolist() == [1, 1] and not os.listdir(tmp_path)


def test_the_documented_nodes_are_all_that_there_are():
    root = Path(__file__).parents[3]
    files = ["files/instructions.cpp", "control/calls.cpp"]
    source = "".join((root / "src/graph" / name).read_text() for name in files)
    names = re.findall(r'^      (?:\{|with_bodies\()"(\w+)",', source, re.MULTILINE)
    assert sorted(names) == sorted(line.partition("(")[0] for line in documented_nodes())


@pytest.mark.host
def test_wrong_arguments_are_refused(path):
    loaded, index = load(path), ag.asarray([0])
    with pytest.raises(TypeError, match="takes 2 tensors, not 1"):
        loaded(index)
    with pytest.raises(TypeError, match=r"tensors alone.* not dict"):
        loaded({"index": index, "x": index})
    with pytest.raises(TypeError, match="argument 0 must be complex64, not float32"):
        loaded(ag.ones([2, 3]), index)
    x = ag.ones([2, 4], dtype="complex64")
    with pytest.raises(ValueError, match=r"must be \[-1, 3\] on cpu, not \[2, 4\]"):
        loaded(x, index)
    x.requires_grad = True
    with pytest.raises(RuntimeError, match="has no gradient"):
        loaded(x[:, 1:], index)


def test_another_branch_is_refused(tmp_path):
    save(lambda x: x if x > 0 else -x, tmp_path / "f", [ag.asarray(1.0)])
    loaded = load(tmp_path / "f")
    assert loaded(ag.asarray(2.0)).item() == 2
    with pytest.raises(ValueError, match="leave the path on which the graph was saved"):
        loaded(ag.asarray(-2.0))


def test_a_failed_save_leaves_the_old_file(path):
    with pytest.raises(ValueError, match="in place"):
        save(lambda x: x.add_(1), path, [InputSpec([2])])
    with pytest.raises(TypeError, match="input_spec"):
        save(model, path)
    check_model(load(path))
    with pytest.raises(FileNotFoundError):
        save(model, path.parent / "absent" / "f", SPECS)


def test_other_files_are_refused(path):
    good = path.read_bytes()
    with_body(path, good[32:])
    assert path.read_bytes() == good
    with_body(path, good[32:], version=3)
    with pytest.raises(ValueError, match=r"model\.graph has format version 3.*upgrade Argand"):
        load(path)
    for content, cause in [
        (b"", "not a graph file"),
        (b"import os\n" * 9, "not a graph file"),
        (good[:-1], "damaged: it claims"),
        (good + b"\0", "damaged: it claims"),
        (good[:16] + struct.pack("<q", 2**62) + good[24:], "damaged: it claims"),
        (good[:-1] + b"?", "checksum is wrong"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=rf"^jit\.load: .*model\.graph .*{cause}"):
            load(path)
    with_body(path, good[32:].replace(b"tanh", b"tang"))
    with pytest.raises(ValueError, match="the operator 'tang', which this version lacks"):
        load(path)
    with_body(path, good[32:].replace(b'"tensor"', b'"tensoR"'))
    with pytest.raises(ValueError, match="arrangement is wrong"):
        load(path)
    with pytest.raises(FileNotFoundError):
        load(path.parent / "absent")
    with pytest.raises(IsADirectoryError):
        load(path.parent)


def test_a_huge_file_is_refused_unread(path):
    os.truncate(path, 2**36)
    with pytest.raises(ValueError, match="damaged: it claims"):
        load(path)


def test_any_body_with_a_right_checksum_loads_or_raises(path):
    body, chooser = path.read_bytes()[32:], random.Random(0)
    numbers = [0, 1, 2, 3, 7, 40, -1, -9, 2**31, 2**62, -(2**63)]
    refused = 0
    for _ in range(3000):
        place = chooser.randrange(len(body) - 8)
        patch = struct.pack("<q", chooser.choice(numbers))[: chooser.choice([1, 8])]
        with_body(path, body[:place] + patch + body[place + len(patch) :])
        try:
            load(path)(ag.ones([2, 3], dtype="complex64"), ag.asarray([1]))
        except (ValueError, TypeError, IndexError, MemoryError):
            refused += 1
    assert 2000 < refused < 3000
