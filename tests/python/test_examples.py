import re
from pathlib import Path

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


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/graphs.md"])
def test_the_code_in_the_docs_runs(page):
    text = (Path(__file__).parents[2] / page).read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
