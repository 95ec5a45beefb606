"""Graph files that released versions wrote open, and give the same results.

stored/version1.tar.xz was written by the last release of format 1, and must never be renewed. Its
files reach every private operator of that release. Each NAME.graph has a NAME.npz with its inputs
and its results: `reference` ones come from NumPy, SciPy or mpmath, and `released` ones (gradients
and random numbers) from that release, after seed(7).
"""

import functools
import io
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

import argand as ag

pytestmark = pytest.mark.host


@functools.cache
def members():
    with tarfile.open(Path(__file__).parents[1] / "stored" / "version1.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


NAMES = [name.removesuffix(".graph") for name in members() if name.endswith(".graph")]


def opened(name, folder):
    (folder / "old").write_bytes(members()[f"{name}.graph"])
    arrays = np.load(io.BytesIO(members()[f"{name}.npz"]))
    inputs = [ag.asarray(arrays[key]) for key in arrays if key.startswith("input")]
    expected = [arrays[key] for key in arrays if not key.startswith("input")]
    return ag.jit.load(folder / "old"), inputs, expected


def check(function, inputs, expected):
    ag.seed(7)
    results = function(*inputs)
    results = [results] if isinstance(results, ag.Tensor) else results
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype.name, result.shape) == (wanted.dtype.name, wanted.shape)
        if wanted.dtype.kind not in "fc":
            np.testing.assert_array_equal(result.numpy(), wanted)
            continue
        # The last bits may change, and a second derivative magnifies them.
        tolerance = 4096 * np.finfo(wanted.dtype).eps
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(result.numpy(), wanted, tolerance, tolerance * largest)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_format_1(tmp_path, name):
    check(*opened(name, tmp_path))


def test_the_files_reach_all_117_private_operators():
    graphs = b"".join(members()[f"{name}.graph"] for name in NAMES)
    # A name follows its length, whose last seven bytes are zero.
    assert len(set(re.findall(rb"\x00{7}(_[a-z][a-z0-9_]+)", graphs))) == 117


@pytest.mark.parametrize("name", ["writes.2", "guards", "parts", "Gamma"])
def test_a_file_of_format_1_can_be_saved_again(tmp_path, name):
    function, inputs, expected = opened(name, tmp_path)
    ag.jit.save(function, tmp_path / "new", inputs)
    assert (tmp_path / "new").read_bytes()[8] == 2
    check(ag.jit.load(tmp_path / "new"), inputs, expected)


def test_free_sizes_and_guards_of_format_1_still_hold(tmp_path):
    function, _, _ = opened("free_gradient", tmp_path)
    x = np.linspace(-2, 2, 300).reshape(100, 3)
    np.testing.assert_allclose(function(x)[0].numpy(), np.tanh(x) * x, 1e-14)
    function, (x, count), _ = opened("guards", tmp_path)
    with pytest.raises(ValueError, match=r"leave the path .* was 2 then, and is now 3"):
        function(x, count + 1)
