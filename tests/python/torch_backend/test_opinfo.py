"""A seeded share of PyTorch's OpInfo samples. scripts/check_torch_backend.py runs them all."""

import pytest
import torch

from argand.torch._aten import RULES

pytestmark = [pytest.mark.host, pytest.mark.unsanitized]

# No OpInfo leads to these overloads. The other tests in this folder run them.
UNSAMPLED = """"""


def test_every_operator_of_the_table():
    # It takes seconds to import, which only the process that runs this test should spend.
    from support import opinfo

    reached = set()
    for dtype in (torch.float64, torch.complex128, torch.int64):
        # Each operator gets real and complex samples, and integers if it takes nothing else.
        called = set(reached) if dtype is torch.int64 else set()
        for info in opinfo.OPERATORS:
            for case in opinfo.cases(info, dtype, most=8)[:4]:
                if (names := case.eager_operators()) - called:
                    lowered = case.check() or set()
                    reached |= lowered
                    called |= lowered & names
    assert sorted(RULES.keys() - reached) == sorted(UNSAMPLED.split())
