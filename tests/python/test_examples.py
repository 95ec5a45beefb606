import pytest

import argand as ag
from examples import quickstart


@pytest.mark.parametrize(
    ("dtype", "limit"), [(ag.complex128, 1e-12), (ag.complex64, 1e-5), (ag.complex32, 2e-2)]
)
def test_the_weights_are_recovered(dtype, limit):
    assert quickstart.fit(dtype) < limit


def test_the_quickstart_reports_every_operator(capsys):
    quickstart.main()
    assert capsys.readouterr().out.count("ns a result") == 10
