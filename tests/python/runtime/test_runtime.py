"""The thread count, instruction sets, and what only large tensors reach."""

import numpy as np
import pytest
from support import INEXACT, dtype_id
from support.processes import run_python

import argand as ag
from argand._core import runnable_instruction_sets

pytestmark = pytest.mark.host


@pytest.fixture
def restore_threads():
    count = ag.get_num_threads()
    yield
    ag.set_num_threads(count)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.usefixtures("restore_threads")
def test_results_do_not_depend_on_the_thread_count(dtype):
    def results(threads):
        ag.set_num_threads(threads)
        ag.seed(1)
        x = ag.randn([3, 301, 257], dtype)
        sums = [x.sum(axis) for axis in (None, 0, 1, 2, (0, 1), (0, 2))]
        return [y.numpy().tobytes() for y in (x, ag.digamma(x), x.mT * 3, ag.bmm(x, x.mT), *sums)]

    assert results(1) == results(2) == results(7)


@pytest.mark.parametrize("isa", runnable_instruction_sets())
def test_argand_isa_chooses_the_instruction_set(isa):
    report = run_python("-m", "argand", ARGAND_ISA=isa, ARGAND_NUM_THREADS="3").stdout
    assert f"instruction set: {isa} " in report
    assert "threads: 3" in report


@pytest.mark.parametrize("variable", ["ARGAND_ISA", "ARGAND_NUM_THREADS"])
def test_a_wrong_setting_is_reported_on_import(variable):
    result = run_python("-c", "import argand", **{variable: "many"})
    assert f"ValueError: {variable}" in result.stderr
    assert "'many'" in result.stderr


def test_an_output_too_large_for_the_caches():
    array = np.arange(2_200_003) * (1 + 2j)
    assert np.array_equal(ag.conj(ag.asarray(array)).numpy(), array.conj())


def test_a_table_holds_what_the_function_computes():
    bits = np.arange(65536, dtype=np.uint16)
    x = ag.asarray(bits.view(np.float16))
    direct = ag.polygamma(x[::16], 11).numpy()
    assert np.array_equal(ag.polygamma(x, 11).numpy()[::16], direct, equal_nan=True)


def test_importing_does_not_import_numpy():
    assert run_python("-c", "import sys, argand; sys.exit('numpy' in sys.modules)").returncode == 0
