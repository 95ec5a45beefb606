"""A seeded share of PyTorch's OpInfo samples. scripts/check_torch_backend.py runs them all."""

from collections import Counter

import pytest
import torch

from argand.torch._aten import RULES

pytestmark = [pytest.mark.host, pytest.mark.unsanitized]

TRIES = 3
# No OpInfo leads to these overloads. The other tests in this folder run them.
UNSAMPLED = """"""


def test_every_operator_of_the_table():
    # It takes seconds to import, which only the process that runs this test should spend.
    from support import opinfo

    reached = set()
    for dtype in (torch.float32, torch.complex64, torch.int64):
        # A sample is compiled if it calls an operator that has had no turn in this dtype. Some
        # samples stay in PyTorch, so an operator has a few tries.
        tries = Counter()
        for info in opinfo.OPERATORS:
            if dtype is torch.int64 and info.supports_dtype(torch.float32, "cpu"):
                continue
            for case in opinfo.cases(info, dtype, most=6)[:3]:
                if not (names := case.eager_operators()):
                    break
                if any(tries[name] < TRIES for name in names):
                    lowered = case.check() or set()
                    reached |= lowered
                    tries.update({name: TRIES if name in lowered else 1 for name in names})
                elif case.tensors and case.tensors[0].numel() > 1:
                    break
    assert " ".join(sorted(RULES.keys() - reached - set(UNSAMPLED.split()))) == ""
