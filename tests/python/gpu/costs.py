"""Prints what some calls cost on the mock driver, as JSON. test_gpu_costs.py holds the limits."""

import json

import numpy as np
from support.devices import mock_count

import argand as ag
from argand.nn import functional

EVENTS = ["launches", "waits", "library calls", "graph launches", "waits with the GIL"]


def leaf(*shape, dtype=ag.float32):
    x = ag.asarray(np.random.default_rng(0).standard_normal(shape), dtype=dtype)
    x.requires_grad = True
    return x


def with_backward(function, *leaves):
    seed = ag.ones_like(function(*leaves))
    return lambda: ag.grad(function(*leaves), leaves, [seed])


def adam():
    parameters = [leaf(3 + i) for i in range(100)]
    for x in parameters:
        x.grad = ag.ones_like(x)
    return ag.optimizer.Adam(parameters=parameters).step


def factorization(name, count, side):
    x = ag.asarray(np.tile(np.eye(side, dtype=np.float32), (count, 1, 1)))
    return lambda: getattr(ag.linalg, name)(x)


def replay():
    function = ag.jit.to_static(
        lambda x: functional.softmax(functional.softmax(functional.softmax(x), 0)), pure=True
    )
    x = leaf(6, 40).detach()
    function(x)
    return lambda: function(x)


def calls():
    x, images, weight, bias = leaf(6, 40), leaf(4, 6, 4, 4), leaf(6), leaf(6)
    rows, labels, pieces = x.detach(), ag.arange(6), [ag.ones(5) for _ in range(256)]
    mean, variance, deep = ag.zeros(6), ag.ones(6), ag.ones((4, 4096), dtype=ag.complex32)
    yield from {
        "softmax": lambda: functional.softmax(rows),
        "layer_norm": with_backward(
            lambda *a: functional.layer_norm(x, [40], *a[1:]), x, leaf(40), leaf(40)
        ),
        "rms_norm": with_backward(lambda x, w: functional.rms_norm(x, [40], w), x, leaf(40)),
        "batch_norm": with_backward(
            lambda x, w, b: functional.batch_norm(x, mean, variance, w, b, True),
            images,
            weight,
            bias,
        ),
        "group_norm": with_backward(
            lambda x, w, b: functional.group_norm(x, 2, weight=w, bias=b), images, weight, bias
        ),
        "instance_norm": with_backward(
            lambda x, w, b: functional.instance_norm(x, weight=w, bias=b), images, weight, bias
        ),
        "cross_entropy": with_backward(lambda x: functional.cross_entropy(x, labels), x),
        "conv2d": with_backward(functional.conv2d, images, leaf(6, 6, 3, 3), bias),
        "attention": with_backward(
            lambda x: functional.scaled_dot_product_attention(x, x, x), images
        ),
        "stack": lambda: ag.stack(pieces),
        "adam": adam(),
        "argmax": lambda: ag.argmax(rows, axis=1),
        "sort": with_backward(ag.sort, x),
        "topk": with_backward(lambda x: ag.topk(x, 3)[0], x),
        "pooling": with_backward(lambda x: functional.max_pool2d(x, 2), images),
        "embedding": with_backward(lambda x: functional.embedding(labels, x), x),
        "upload": lambda: ag.asarray(np.ones(1000)),
        "dlpack": lambda: ag.from_dlpack(rows),
        "complex32 product": lambda: deep @ deep.mT,
        "replay": replay(),
    }.items()
    for name in ("eigh", "svd", "pinv", "qr", "inv", "cholesky", "eig"):
        for count in (2, 9):
            yield (
                f"{name} of {count}",
                factorization(name, count, 17 if name in ("qr", "inv") else 4),
            )


def cost_of(call):
    """That of a second call, when the kernels and the memory are there."""
    call()
    ag.cuda.synchronize()
    before = [mock_count(event) for event in EVENTS]
    call()
    return {event: mock_count(event) - count for event, count in zip(EVENTS, before, strict=True)}


if __name__ == "__main__":
    ag.set_device("cuda")
    print(json.dumps({name: cost_of(call) for name, call in calls()}))
