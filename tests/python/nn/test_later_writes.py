"""A write to a layer's operand or result before the backward pass changes no gradient."""

import numpy as np
import pytest
from support import dtype_id, random_tensor, stored
from support.memory import allocated_bytes

import argand as ag
from argand.nn import functional

HEADS = (2, 9, 2, 8)
LAYERS = {
    "attention": (functional.scaled_dot_product_attention, [HEADS, HEADS, HEADS, (9, 9)]),
    "layer_norm": (lambda x, w: functional.layer_norm(x, [20], w), [(3, 20), (20,)]),
    "rms_norm": (lambda x, w: functional.rms_norm(x, [20], w), [(3, 20), (20,)]),
    "batch_norm": (
        lambda x: functional.batch_norm(x, ag.zeros([9]), ag.ones([9]), training=True),
        [HEADS],
    ),
    "max_pool2d": (lambda x: functional.max_pool2d(x, 3, 2, 1), [(2, 2, 8, 8)]),
    "cross_entropy": (
        lambda x: functional.cross_entropy(x, ag.asarray([1, 2, 3]), reduction="none"),
        [(3, 20)],
    ),
    "conv2d_transpose": (functional.conv2d_transpose, [(2, 3, 4, 4), (3, 2, 3, 3)]),
}


def leaves_of(shapes, dtype):
    generator = np.random.default_rng(0)
    leaves = [random_tensor(generator, shape, dtype) for shape in shapes]
    for leaf in leaves:
        leaf.stop_gradient = False
    return leaves


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32], ids=dtype_id)
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_operands_and_results_may_be_written_to(name, compiled, dtype):
    layer, shapes = LAYERS[name]
    leaves = leaves_of(shapes, dtype)

    def writing(*given):
        operands = [x.clone() for x in given]
        out = layer(*operands)
        out += 1
        for x in operands:
            x[0] = np.nan
        return out

    out = (ag.jit.to_static(writing) if compiled else writing)(*leaves)
    seed = random_tensor(np.random.default_rng(1), tuple(out.shape), dtype)
    plain = ag.grad([layer(*leaves)], leaves, [seed])
    for found, expected in zip(ag.grad([out], leaves, [seed]), plain, strict=True):
        np.testing.assert_array_equal(stored(found), stored(expected))


@pytest.mark.parametrize("mode", ["eager", "default", "pure"])
def test_a_residual_stream_may_be_updated_in_place(mode):
    def blocks(x):
        x = x.clone()
        for _ in range(2):
            x += functional.layer_norm(x, [20], epsilon=0)
        return x

    # Each block adds the same normalised numbers, since they ignore the scale of x.
    (x,) = leaves_of([(3, 20)], ag.float64)
    seed = np.random.default_rng(1).standard_normal((3, 20))
    deviation = stored(x).std(1, keepdims=True)
    unit = (stored(x) - stored(x).mean(1, keepdims=True)) / deviation
    across = seed - seed.mean(1, keepdims=True) - unit * (seed * unit).mean(1, keepdims=True)
    function = blocks if mode == "eager" else ag.jit.to_static(blocks, pure=mode == "pure")
    for _ in range(3):
        (found,) = ag.grad([function(x)], [x], [ag.asarray(seed)])
        np.testing.assert_allclose(stored(found), seed + 2 * across / deviation, 0, 1e-13)


def test_a_program_that_does_not_write_makes_no_copy():
    (x,) = leaves_of([(256, 1024)], ag.float32)
    assert allocated_bytes(lambda: functional.layer_norm(x, [1024])).peak < 1.5 * 4 * 256 * 1024
