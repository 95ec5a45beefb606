"""A seeded share of PyTorch's OpInfo samples. scripts/check_torch_backend.py runs them all."""

import pytest
import torch
from support.compiling import agrees

from argand.torch._aten import RULES

pytestmark = [pytest.mark.host, pytest.mark.unsanitized]


def without_overload(name):
    return name.removeprefix("prims.").partition(".")[0]


OPERATORS = set(map(without_overload, RULES))
# OpInfos that lead to operators of other names.
INDIRECT = """fft.fft2 fft.rfft fft.irfft2 linalg.solve linalg.inv linalg.cholesky matrix_exp cross
    conj conj_physical imag to __getitem__ nn.functional.conv2d nn.functional.conv_transpose1d
    nn.functional.layer_norm nn.functional.group_norm nn.functional.instance_norm reshape
    nn.functional.prelu nn.functional.max_pool2d _unsafe_masked_index softmax log_softmax
    _unsafe_masked_index_put_accumulate torch.ops.aten._safe_softmax.default"""
# And those that lead to several, each by some of their samples.
VARIED = ["nn.functional.nll_loss", "nn.functional.batch_norm", "nn.functional.pad.reflect"]
# No sample of this share leads to these, so they have a program of their own.
UNSAMPLED = """__lshift__ __rshift__ _neg_view _unsafe_index _unsafe_index_put _unsafe_view eye
    convert_element_type linalg_vector_norm sort zero"""


def operator_of(info):
    name = info.name.removeprefix("nn.functional.").removeprefix("torch.ops.aten.")
    return name.replace(".", "_")


def is_substantial(case):
    tensors = case.tensors
    return all(x.numel() for x in tensors) and (not tensors or tensors[0].numel() > 1)


def test_every_operator_of_the_table():
    # It takes seconds to import, which only the process that runs this test should spend.
    from support import opinfo

    reached = set()
    for info in opinfo.OPERATORS:
        own = {operator_of(info)} & OPERATORS
        if not own and info.full_name not in INDIRECT.split() + VARIED:
            continue
        real = torch.float32 if info.supports_dtype(torch.float32, "cpu") else torch.int64
        for dtype in (real, torch.complex64):
            least = 12 if info.full_name in VARIED and dtype is real else 1
            cases = list(filter(is_substantial, opinfo.cases(info, dtype, most=8 * least)))
            # A sample may stay in PyTorch, and then another has a turn.
            for count, case in enumerate(cases[: least + 2], 1):
                names = set(map(without_overload, case.check() or ()))
                reached |= names
                if count >= least and (own <= names or dtype is not real):
                    break
    # Sizes are no tensors, and the tests of dynamic shapes have them.
    missing = OPERATORS - reached - set(UNSAMPLED.split()) - {"sym_numel", "sym_size"}
    assert not missing, " ".join(sorted(missing))


def test_the_operators_without_a_sample():
    aten, prims = torch.ops.aten, torch.ops.prims

    def rest(whole, x, z):
        spread = (z * 2).mT.reshape(-1)
        return [
            *(whole << 1, whole >> 1, z.conj().imag * x, spread * 2),
            aten._unsafe_index(z, [whole]) + aten._unsafe_index_put(z, [whole], z * 2),
            *(x.sort(stable=True).values, z.norm(dim=0), x.norm(1), aten.zero(x) + x),
            z @ torch.eye(z.shape[1], dtype=z.dtype),
            prims.convert_element_type(whole, torch.float64),
        ]

    x, z = (torch.randn(2, 3, dtype=t, requires_grad=True) for t in (torch.float32, torch.cfloat))
    names = agrees(rest, torch.tensor([1, 0]), x, z)
    assert set(UNSAMPLED.split()) - set(map(without_overload, names)) == set()
