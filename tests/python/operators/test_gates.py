"""einsum and tensordot of a small gate with a large state, which they read where it lies."""

import itertools

import numpy as np
import pytest
from support import INTEGER, PRECISE, dtype_id, stored, strided

import argand as ag
from argand.testing import gradcheck

QUBITS = "abcdefghij"


def whole_numbers(shape, dtype, seed=0):
    """Small enough that every dtype computes exactly."""
    real, imaginary = np.random.default_rng(seed).integers(3, size=(2, *shape))
    return ag.asarray(real + 1j * imaginary if "complex" in dtype.name else real, dtype=dtype)


def equation_for(axes):
    inputs, outputs = "".join(QUBITS[axis] for axis in axes), "YZ"[: len(axes)]
    return f"{outputs}{inputs},{QUBITS}->{QUBITS.translate(str.maketrans(inputs, outputs))}"


def test_gates_on_any_axes_one_after_another():
    state = whole_numbers([2] * len(QUBITS), ag.complex64)
    for count in (1, 2):
        gate = whole_numbers([2] * 2 * count, ag.complex64, count)
        for axes in itertools.permutations(range(len(QUBITS)), count):
            pairs = [list(range(count, 2 * count)), list(axes)]
            for operands, both in [((gate, state), pairs), ((state, gate), pairs[::-1])]:
                expected = np.tensordot(*map(stored, operands), both)
                np.testing.assert_array_equal(stored(ag.tensordot(*operands, axes=both)), expected)
            result = ag.einsum(equation_for(axes), gate, state)
            expected = np.einsum(equation_for(axes), stored(gate), stored(state))
            np.testing.assert_array_equal(stored(result), expected)
            # The next state has this result's order in memory.
            state = ag.sign(ag.real(result) - 2) * (1 + 1j)


@pytest.mark.parametrize("dtype", PRECISE + INTEGER, ids=dtype_id)
@pytest.mark.parametrize(
    "equation", ["ij,ajb->aib", "abj,ji->iab", "nij,najb->naib", "nij,ajnb->bian", "ijk,kajb->abi"]
)
def test_gates_of_every_dtype_with_batches_and_strides(equation, dtype):
    for columns in (1, 2, 3, 19):
        sizes = {"i": 3, "j": 2, "k": 2, "n": 2, "a": 131, "b": columns}
        terms = equation.split("->")[0].split(",")
        operands = [whole_numbers([sizes[label] for label in term], dtype) for term in terms]
        expected = np.einsum(equation, *map(stored, operands))
        for given in (operands, map(strided, operands)):
            np.testing.assert_array_equal(stored(ag.einsum(equation, *given)), expected)


def test_the_gradients_of_a_gate_and_its_state():
    operands = [whole_numbers(shape, ag.complex128) for shape in [(2, 2), (3, 2, 16)]]
    gradcheck(lambda gate, state: ag.einsum("ij,ajb->aib", gate, state), operands)


@pytest.mark.host
def test_a_gate_on_neighbouring_axes_is_one_pass():
    gate, state = ag.ones([2] * 4), ag.ones([2] * len(QUBITS))
    for axes in [(0, 1), (3, 4), (8, 9)]:
        static = ag.jit.to_static(
            lambda *given, axes=axes: ag.einsum(equation_for(axes), *given), pure=True
        )
        static(gate, state)
        assert static.describe().count(" = ") == 1
