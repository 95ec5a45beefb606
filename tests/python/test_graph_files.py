"""jit.save and jit.load."""

import os
import random
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import ALL, dtype_id, random_tensor, stored

import argand as ag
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


def with_body(path, body, version=1):
    """Writes a file whose header is right, by the format in docs/graphs.md."""
    path.write_bytes(
        b"\x89ARGRAPH" + struct.pack("<3q", version, len(body), zlib.crc32(body)) + body
    )


def test_a_round_trip_with_a_free_size(path):
    check_model(load(path))
    assert "complex64[-1, 3]" in load(path).describe()
    assert os.listdir(path.parent) == ["model.graph"]


@pytest.mark.host
def test_a_stored_file_of_version_1_opens():
    check_model(load(Path(__file__).parent / "stored" / "version1.graph"))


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


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x / x.shape[0],
        lambda x: x.reshape([x.shape[0], 1]),
        lambda x: sum(x),
        lambda x: x + ag.asarray(float(len(x))),
        lambda x: (x, len(x)),
    ],
)
def test_a_free_size_is_never_frozen(tmp_path, function):
    with pytest.raises(ValueError, match="size given as -1"):
        save(function, tmp_path / "f", [InputSpec([-1])])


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
    with_body(path, good[32:], version=2)
    with pytest.raises(ValueError, match=r"model\.graph has format version 2.*upgrade Argand"):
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
