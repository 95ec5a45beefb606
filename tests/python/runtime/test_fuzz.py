"""The fuzz targets on seeded inputs, and what the fuzzers have found."""

import importlib
import random
import re
import struct

import pytest
from fuzz import TARGETS, files, graph_file

import argand as ag
from argand._core import ops

pytestmark = pytest.mark.host


def mutated(chooser, seed):
    data = bytearray(seed)
    for _ in range(chooser.randint(1, 3)):
        place = chooser.randrange(len(data) + 1)
        data[place : place + 1] = [
            chooser.choice([chooser.randrange(256), *seed[:: len(seed) // 2 + 1]])
        ]
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_and_their_mutations(name):
    target, chooser = importlib.import_module(f"fuzz.{name}"), random.Random(0)
    seeds = target.seeds()
    for data in [*seeds, *(mutated(chooser, chooser.choice(seeds)) for _ in range(2000))]:
        target.check(data)


def test_an_error_can_quote_any_bytes():
    with pytest.raises(ValueError, match=re.escape("'c?u' is not a device")):
        ag.Device("c\0u")
    body = graph_file.seeds()[0].replace(b"cpu", b"c\xffu")
    with pytest.raises(ValueError, match=re.escape(r"'c\xffu' is not a device")):
        ag.jit.load(graph_file.file_of(body))


@pytest.mark.parametrize(
    ("opcodes", "cause"),
    [
        # Hashing these keys overflowed the stack, or took for ever.
        (b"})" + b"\x85" * 300_000 + b"Ns", "a dict's key"),
        (b"}()" + b"2\x86" * 99 + b"Nu", "a dict's key"),
        (b"()" + b"2\x86" * 99 + b"Nd", "a dict's key"),
        (b"\x8f()" + b"2\x86" * 99 + b"\x90", "a set"),
        (b"ccollections\nOrderedDict\n)" + b"2\x86" * 99 + b"\x85R", "TypeError"),
        (b"\x96" + struct.pack("<Q", 2**35), "a buffer"),
    ],
    ids=range(6),
)
def test_a_pickle_that_was_made_to_harm(opcodes, cause):
    with pytest.raises(ValueError, match=f"^load: .* cannot be read: .*{cause}"):
        ag.load(files.holding(b"\x80\x04" + opcodes + b"."))


def test_a_pickles_memo_numbers_cost_no_memory():
    assert ag.load(files.holding(b"\x80\x04K\x07r\xff\xff\xff\xff.")) == 7


def ones(*shape, dtype="float32"):
    return ag.ones(shape, dtype=dtype)


def places(*shape):
    return ag.zeros(shape, dtype=ag.int64)


# A graph file can hold each of these calls, and each reached outside its memory or overflowed.
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("_as_complex(ones(4, 2, dtype='int8'))", "no complex dtype has parts of int8"),
        ("_as_real(ones(4))", "float32 is not complex"),
        ("_checked_index(places(1), -5, 0)", "-5 is negative"),
        ("_concat([], 0, [])", "no tensors"),
        ("_concat([ones(2), ones(2)], -3, [])", "no 1 axes from axis -3"),
        ("_eig_backward(ones(2), None, ones(2), ones(), False)", "expected matrices"),
        ("_gather(ones(), places(), -2, 1)", "no 1 axes from axis -2"),
        ("_lu_backward(None, ones(3, 3), places(2))", "the pivots [2] do not fit"),
        ("_matmul(ones(1), ones(1), False, False)", "at least 2 axes"),
        ("_mean_backward(ones(), [2**62, 3], None)", "more elements than int64"),
        ("_order(ones(2, 0), 1, False)", "has no 1 items"),
        ("_power_norm_backward(ones(3), ones(3), ones(3) * 1j, None, 2)", "the imaginary part"),
        ("_progression(255, 0, 1, ag.bool)", "not bool"),
        ("_recurrence(ones(), ones(4, 3), 0)", "the shapes [] and [4, 3] differ"),
        ("_repeated_positions(ones(1) * float('inf'))", "counts are integers"),
        ("_scatter_backward(ones(), places(2, 3), 0, 2)", "no 2 axes from axis 0"),
        ("_search(ones(4, 2), ones(), True)", "cannot share the values"),
        ("_sgd_update(ones(4), ones(2), None, 1, 0, 1)", "the gradient is float32[2]"),
        ("_softmax_backward(ones(2, 4), ones(), None)", "totals of shape [2, 4] do not fill []"),
        ("_windows(ones(4), 2**63 - 1, [1], [1], [1])", "no two axes"),
    ],
)
def test_a_private_operator_checks_its_arguments(source, cause):
    name = source[1 : source.index("(")]
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{re.escape(cause)}"):
        eval(f"ops.{source}", globals() | {"ops": ops})


def test_a_derivative_of_negative_order_is_nan():
    assert ag.isnan(ops._gammainc_shape_derivative(ones(), ones(), -1))


@pytest.mark.parametrize("value", [-0.1, -5, float("nan"), float("inf")])
def test_a_private_sampler_gives_nan_for_an_invalid_concentration(value):
    """It used to reject candidates for ever."""
    concentration = ag.asarray([1, value], dtype=ag.float32)
    assert ag.isnan(ops._gamma_samples(concentration)).tolist() == [False, True]
    assert ag.all(ag.isnan(ops._dirichlet(concentration, [50])))


def test_a_text_argument_in_a_graph_file_is_ascii():
    (body,) = (seed for seed in graph_file.seeds() if b"ij,kj" in seed)
    with pytest.raises(ValueError, match=re.escape("the text 'i?,kj' is not ASCII")):
        ag.jit.load(graph_file.file_of(body.replace(b"ij,kj", b"i\x9c,kj")))
