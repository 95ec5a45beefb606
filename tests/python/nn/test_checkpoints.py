"""save and load."""

import os
import pickle
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from support import ALL, dtype_id, random_tensor, stored

import argand as ag
from argand import nn

PLAIN = {"a.b": None, "a": {"b": [True, 2**70, -0.0, float("inf"), 1j, "é"]}, 3: ((), {})}
# The stored file is older than these.
LATER = ("bcomplex32", "float8_e4m3fn", "float8_e5m2")


def version1_state():
    values = ag.asarray([[0, 1], [2, 3]])
    tensors = {dtype.name: values.astype(dtype) for dtype in ALL if dtype.name not in LATER}
    return {"plain": PLAIN, "tensors": tensors, "z": ag.asarray(1 - 2j, dtype="complex32")}


def test_a_stored_file_of_version_1_opens():
    assert repr(ag.load(Path(__file__).parents[1] / "stored" / "version1.safetensors")) == repr(
        version1_state()
    )


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
def test_a_round_trip(tmp_path, dtype):
    x = random_tensor(np.random.default_rng(0), (3, 4), dtype)
    state = {"a.b": x.T, "a": {"b": x[0, 0], "empty": x[:0]}, "plain": PLAIN}
    ag.save(state, tmp_path / "new" / "file")
    loaded = ag.load(tmp_path / "new" / "file")
    assert repr(loaded) == repr(state)
    np.testing.assert_array_equal(stored(loaded["a.b"]), stored(x.T))
    loaded["a.b"][...] = False
    assert os.listdir(tmp_path / "new") == ["file"]


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
def test_the_safetensors_package_agrees_on_every_dtype(tmp_path, monkeypatch, dtype):
    if dtype.name.startswith("float8"):
        # The package looks for it there.
        monkeypatch.setattr(np, dtype.name, getattr(ml_dtypes, dtype.name), raising=False)
    x = random_tensor(np.random.default_rng(0), (3, 5), dtype)
    ag.save({"odd": ag.ones([3], dtype="int8"), "é": x, "empty": x[:0]}, tmp_path / "ours")
    with safetensors.safe_open(tmp_path / "ours", "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        safetensors.numpy.save_file(arrays, tmp_path / "theirs", file.metadata())
    np.testing.assert_array_equal(stored(ag.load(tmp_path / "theirs")["é"]), stored(x))


def test_other_tools_open_it_and_it_opens_theirs(tmp_path):
    ag.save({"model": {"z": ag.asarray([1 + 2j], dtype="complex32")}}, tmp_path / "ours")
    assert safetensors.numpy.load_file(tmp_path / "ours")["model.z"].tolist() == [[1, 2]]
    safetensors.numpy.save_file({"w": np.array([1.5], ml_dtypes.bfloat16)}, tmp_path / "theirs")
    theirs = ag.load(tmp_path / "theirs")["w"]
    assert (theirs.dtype, theirs.tolist()) == (ag.bfloat16, [1.5])


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_paddles_state_dicts(tmp_path, protocol):
    state = {
        "weight": np.arange(6, dtype=">f4").reshape(2, 3).T,
        "half": np.uint16([0x3FC0]),
        "nested": [("linear_0.w_0", np.ones(1, bool)), np.float64(2)],
        "StructuredToParameterName@@": {"weight": "linear_0.w_0"},
    }
    (tmp_path / "model.pdparams").write_bytes(pickle.dumps(state, protocol))
    loaded = ag.load(tmp_path / "model.pdparams")
    assert list(loaded) == ["weight", "half", "nested"]
    assert loaded["weight"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (loaded["half"].dtype, loaded["half"].item()) == (ag.bfloat16, 1.5)
    assert (loaded["nested"][0].tolist(), loaded["nested"][1]) == ([True], 2)


def test_a_pickle_runs_no_code(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for content, cause in [(Maker(), "mkdir; only arrays"), (np.array([None]), "dtype 'O")]:
        (tmp_path / "file").write_bytes(pickle.dumps({"x": content}))
        with pytest.raises(ValueError, match=cause):
            ag.load(tmp_path / "file")
    assert os.listdir(tmp_path) == ["file"]


def test_damage_is_never_silent(tmp_path):
    path, state = tmp_path / "state.safetensors", version1_state()
    ag.save(state, path)
    good, chooser = path.read_bytes(), random.Random(0)
    flips = [chooser.randrange(len(good)) for _ in range(200)]
    damaged = [good[:i] + bytes([good[i] ^ 1 << i % 8]) + good[i + 1 :] for i in flips]
    for content in [b"", good[:-1], good + b"0", b"\xff" * 8 + good[8:], b"\x80\x04}", *damaged]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"^load: .*state\.safetensors cannot be read: ."):
            ag.load(path)
    path.write_bytes(good.replace(b'"argand.version":"1"', b'"argand.version":"2"'))
    with pytest.raises(ValueError, match="format version 2; upgrade Argand"):
        ag.load(path)


@pytest.mark.parametrize("killed", [False, True])
def test_a_save_that_is_cut_short_leaves_the_old_file(tmp_path, killed):
    """A limit on the size of files stands in for a full disk, and its signal for a kill."""
    ag.save([1], tmp_path / "file")
    program = f"""
import resource, signal, argand as ag
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
ag.save(ag.ones([9999]), "file")"""
    done = subprocess.run(
        [sys.executable, "-Bc", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode < 0 if killed else "OSError: save: file was not written" in done.stderr
    assert ag.load(tmp_path / "file") == [1]
    assert killed or os.listdir(tmp_path) == ["file"]


def test_what_cannot_be_saved(tmp_path):
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="contains itself"):
        ag.save(loop, tmp_path / "file")
    with pytest.raises(TypeError, match="x is a Fraction"):
        ag.save({"x": Fraction(1, 3)}, tmp_path / "file")
    with pytest.raises(TypeError, match=r"model is a Linear; save its state_dict\(\)"):
        ag.save({"model": nn.Linear(1, 1)}, tmp_path / "file")


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex32"])
def test_resumed_training_is_bit_identical(tmp_path, dtype):
    def start():
        model = nn.Sequential(
            nn.Linear(4, 4, dtype=dtype), nn.BatchNorm1D(4, dtype=dtype), nn.Dropout()
        )
        schedule = ag.optimizer.lr.CosineAnnealingDecay(0.01, 20)
        adam = ag.optimizer.AdamW(schedule, parameters=model.parameters())
        return schedule, {
            "model": model,
            "adam": adam,
            "scaler": ag.amp.GradScaler(incr_every_n_steps=3),
        }

    def train(schedule, parts, steps):
        for _ in range(steps):
            x = ag.randn([8, 4], dtype)
            parts["scaler"].scale(nn.functional.mse_loss(parts["model"](x), x)).backward()
            parts["scaler"].minimize(parts["adam"])
            parts["adam"].clear_grad()
            schedule.step()
        state = {name: part.state_dict() for name, part in parts.items()}
        return state | {"random": ag.get_rng_state()}

    ag.seed(0)
    unbroken = start()
    halfway = train(*unbroken, 10)
    assert halfway["adam"]["parameters"][0]["steps"] > 2
    ag.save(halfway, tmp_path / "checkpoint")
    expected = pickle.dumps(train(*unbroken, 10))

    schedule, parts = start()
    state = ag.load(tmp_path / "checkpoint")
    for name, part in parts.items():
        part.set_state_dict(state[name])
    ag.set_rng_state(state["random"])
    resumed, expected = train(schedule, parts, 10), pickle.loads(expected)
    np.testing.assert_equal(*(as_arrays(each) for each in (resumed, expected)))


def as_arrays(item):
    if isinstance(item, dict):
        return {key: as_arrays(value) for key, value in item.items()}
    if isinstance(item, list):
        return [as_arrays(part) for part in item]
    return stored(item) if isinstance(item, ag.Tensor) else item
