import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["*"]


@pytest.fixture(autouse=True)
def fresh_torch():
    import torch

    torch.compiler.reset()
    torch.manual_seed(0)
