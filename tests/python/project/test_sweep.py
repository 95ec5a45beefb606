"""The benchmark that times every operator has a working call for each."""

import pytest

from argand._core import operators
from benchmarks.sweep import cells

CALLS = cells.all_calls()


def test_every_operator_is_timed():
    public = {name for name in operators if not name.startswith("_")}
    assert {call.operator for call in CALLS} == public


@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call.operator} {call.detail}".strip())
def test_each_call_runs(call):
    # Where PyTorch is installed, making a cell also compares the two results.
    made = cells.cells_of(call, cells.SIZES[:1])
    assert made
    assert any(cell.theirs for cell in made) == cells.HAS_PYTORCH
