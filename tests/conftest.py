"""`--device` runs the tests with a GPU as the default device, and `--sample` a part of them."""

import gc
import os
import random

import pytest
from support import devices

import argand as ag


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        choices=["cpu", "cuda", "mock"],
        default="cpu",
        help="the default device; cuda is a real GPU if there is one, and otherwise the mock",
    )
    parser.addoption(
        "--sample",
        type=int,
        metavar="N",
        help="run the tests marked gpu, and a fixed sample of N of the others",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: runs only with --device cuda or mock")
    config.addinivalue_line("markers", "host: tests the CPU backend or host memory, so only there")
    config.addinivalue_line(
        "markers", "unsanitized: cannot run, or takes too much, under a sanitizer"
    )
    # The tests leave no code in the cache of whoever runs them.
    os.environ.setdefault("ARGAND_KERNEL_CACHE", str(config.rootpath / "build" / "kernels"))
    device = config.getoption("device")
    if device == "cpu":
        return
    if device == "mock" or devices.is_mock() or not devices.has_real_gpu():
        os.environ.update(devices.mock_environment())
        # Blocks of their exact sizes let the mock see an overrun of one byte.
        os.environ.setdefault("ARGAND_GPU_MEMORY_CACHE", "0")
    ag.set_device("cuda")


def pytest_report_header(config):
    on_gpu = config.getoption("device") != "cpu"
    return f"device: {ag.cuda.get_device_name() if on_gpu else 'cpu'}"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    elsewhere = "gpu" if config.getoption("device") == "cpu" else "host"
    chosen = [item for item in items if not item.get_closest_marker(elsewhere)]
    if (count := config.getoption("sample")) is not None:
        others = [item for item in chosen if not item.get_closest_marker("gpu")]
        sample = set(random.Random(0).sample(others, min(count, len(others))))
        chosen = [item for item in chosen if item in sample or item.get_closest_marker("gpu")]
    kept = set(chosen)
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = chosen


def pytest_collection_finish():
    # Every full collection of garbage would otherwise walk all the tests, and PyTorch.
    gc.freeze()
