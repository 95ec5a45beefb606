"""Costs that need no GPU to count: launches, waits, library calls, memory and float64 code."""

import json
import re
from pathlib import Path

import pytest
from test_gpu_runtime import output_of, run, start
from test_nvrtc import LIBRARY as NVRTC
from test_nvrtc import ptx_of

pytestmark = pytest.mark.gpu

# The most launches of Argand's kernels, library calls and waits.
LIMITS = {
    "softmax": (1, 0, 0),
    "layer_norm": (3, 0, 0),
    "rms_norm": (3, 0, 0),
    "batch_norm": (4, 0, 0),
    "group_norm": (3, 0, 0),
    "instance_norm": (3, 0, 0),
    "cross_entropy": (3, 0, 1),
    "conv2d": (3, 3, 0),
    "attention": (6, 0, 0),
    "stack": (2, 0, 0),
    "adam": (2, 0, 0),
    "argmax": (1, 0, 0),
    "complex32 product": (4, 1, 0),
    "upload": (0, 0, 0),
    "dlpack": (0, 0, 0),
}


def test_launches_waits_and_library_calls():
    output = output_of(start([str(Path(__file__).with_name("costs.py"))]))
    assert output.startswith("{"), output
    costs = json.loads(output)
    for name, limits in LIMITS.items():
        found = [costs[name][event] for event in ("launches", "library calls", "waits")]
        assert all(count <= limit for count, limit in zip(found, limits, strict=True)), (
            name,
            found,
        )
    # The embedding's wait is for the user's indices.
    assert [costs[name]["waits"] for name in ("sort", "topk", "pooling", "embedding")] == [
        0,
        0,
        0,
        1,
    ]
    assert (costs["replay"]["launches"], costs["replay"]["graph launches"]) == (0, 1)
    for name, cost in costs.items():
        assert cost["waits with the GIL"] == 0, name
        if name.endswith(" of 9"):
            assert (cost, cost["library calls"]) == (costs[name.replace("9", "2")], 0), name


def test_growing_shapes_do_not_pile_up():
    script = """
        most = 0
        for mebibytes in range(17, 1025, 7):
            x = ag.empty(mebibytes << 20, dtype=ag.uint8, device="cuda")
            most = max(most, ag.cuda.memory_reserved())
        print(most < 2.5 * 2**30, mock_count("allocations") < 100)
    """
    assert run(script) == "True True"


def test_blocks_split_and_merge_and_never_overlap():
    script = """
        import random
        import numpy as np
        ag.set_device("cuda")
        ag.empty(48 << 20, dtype=ag.uint8)
        parts = [ag.empty(8 << 20, dtype=ag.uint8) for _ in range(6)]
        del parts[::2], parts
        ag.empty(48 << 20, dtype=ag.uint8)
        print(mock_count("allocations"))
        generator, live = random.Random(0), {}
        for step in range(300):
            values = np.full(generator.choice([1, 700, 90_000, 300_000]), step, np.int32)
            live[generator.randrange(12)] = values, ag.asarray(values)
        print(all(np.array_equal(values, x.numpy()) for values, x in live.values()))
        del live
        ag.cuda.empty_cache()
        print(ag.cuda.memory_reserved())
    """
    assert run(script).split() == ["1", "True", "0"]


def test_a_library_gets_the_caches_memory_for_its_handle():
    script = """
        x = ag.ones((1, 1, 40, 40), device="cuda") + ag.eye(40, device="cuda")
        for call in (ag.matmul, lambda x, _: ag.linalg.eigvalsh(x), lambda x, _: ag.fft.rfft(x),
                     ag.nn.functional.conv2d):
            ag.empty(56 << 20, dtype=ag.uint8, device="cuda")
            call(x, x)
            print(ag.cuda.memory_reserved() >> 20)
    """
    assert run(script, MOCK_CUDA_MEMORY=64 << 20).split() == ["2"] * 4


@pytest.mark.skipif(not NVRTC.exists(), reason="the CUDA toolkit is not installed")
def test_narrow_pointwise_kernels_hold_no_float64(tmp_path):
    script = """
        F = ag.nn.functional
        x, y = (ag.empty(8, dtype=ag.bfloat16, device="cuda") for _ in range(2))
        x.requires_grad = True
        for function in (ag.exp, ag.tanh, F.silu, F.gelu, ag.lgamma, F.softplus, F.leaky_relu):
            ag.grad(function(x), [x], [y])
        for function in (ag.pow, ag.atan2, ag.hypot, ag.logaddexp):
            ag.grad(function(x, y), [x], [y])
    """
    assert run(script, MOCK_CUDA_SOURCES=tmp_path) == ""
    sources = [path.read_text() for path in tmp_path.glob("*.cu")]
    ptx = ptx_of(
        "".join(
            source.replace("Program", f"Program{i}").replace("argand_Pointwise", f"kernel{i}")
            for i, source in enumerate(sources)
        )
    )
    assert ptx.count(".entry") == len(sources) > 0
    for function in re.split(r"\n(?=\S*\s?\.(?:entry|func))", ptx)[1:]:
        # Rare arguments go to functions apart, which call those of src/math.
        if not re.search("apart|_ZN6argand4math", function.partition("\n")[0]):
            assert not re.search(r"^\s+\w\S*\.f64", function, re.MULTILINE), function[:200]
