"""Gradients through chains of views, copies and pieces, against a count of each element's uses."""

import numpy as np
import pytest
from support import dtype_id, stored

import argand as ag
from argand import func
from argand.nn import functional

SHAPE = (4, 6, 2)
# Each takes NumPy or Argand, and an array with at least one axis.
STEPS = [
    lambda xp, x: xp.permute_dims(x, [*range(x.ndim)][::-1]),
    lambda xp, x: xp.moveaxis(x, 0, -1),
    lambda xp, x: xp.reshape(x, (-1,)),
    lambda xp, x: xp.reshape(x, (x.shape[-1], -1)),
    lambda xp, x: xp.reshape(x, (-1, x.shape[0])),
    lambda xp, x: xp.flip(x, axis=0),
    lambda xp, x: xp.broadcast_to(x, (2, *x.shape)),
    lambda xp, x: x[x.shape[0] // 2 :],
    lambda xp, x: x[..., ::2],
    lambda xp, x: x[..., -1:],
    lambda xp, x: x[xp.asarray([0, -1, 0])],
    lambda xp, x: xp.concat([x[:1], x]),
    lambda xp, x: x * 1,
]


def eagerly(loss, x, **options):
    x = x.detach()
    x.requires_grad = True
    return ag.grad([loss(x)], [x], **options)[0].detach()


FORMS = {
    "eager": eagerly,
    "create_graph": lambda loss, x: eagerly(loss, x, create_graph=True),
    "pure": lambda loss, x: eagerly(ag.jit.to_static(loss, pure=True), x),
    "vmap": lambda loss, x: func.vmap(func.grad(loss))(ag.stack([x, x]))[1],
    "vmap over the last axis": lambda loss, x: func.vmap(func.grad(loss), 3)(
        ag.stack([x, x], axis=3)
    )[1],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.complex32, ag.float32], ids=dtype_id)
def test_each_element_gets_the_weights_of_its_uses(dtype, form):
    generator = np.random.default_rng(0)
    numbers = np.arange(np.prod(SHAPE)).reshape(SHAPE)
    for _ in range(300):
        chosen = generator.integers(len(STEPS), size=generator.integers(2, 6))

        def chain(xp, x, chosen=chosen):
            for step in chosen:
                x = STEPS[step](xp, x)
            return x

        used = chain(np, numbers)
        weights = generator.integers(1, 4, used.shape)
        factor = ag.asarray(weights, dtype=dtype)
        found = FORMS[form](
            lambda x, chain=chain, factor=factor: ag.sum(ag.real(chain(ag, x) * factor)),
            ag.ones(SHAPE, dtype=dtype),
        )
        wanted = np.bincount(used.ravel(), weights.ravel(), numbers.size).reshape(SHAPE)
        np.testing.assert_array_equal(stored(found), wanted, err_msg=f"steps {chosen}")


@pytest.mark.parametrize("form", FORMS)
def test_windows_that_overlap_and_are_fewer_than_the_elements(form):
    found = FORMS[form](lambda x: ag.sum(functional.unfold(x[None], 3, 2, 1)), ag.ones([1, 2, 4]))
    assert found.tolist() == [[[1, 2, 1, 1], [1, 2, 1, 1]]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("step", "uses"), [(1, [1, 2, 2, 1]), (2, [1, 1, 1, 1])])
@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.complex64], ids=dtype_id)
def test_windows_follow_a_write_to_their_base(dtype, step, uses, form):
    def loss(x):
        base = x * 1
        windows = ag.unfold(ag.real(base)[0, 1], 0, 2, step)
        base *= 10
        return ag.sum(windows)

    x = ag.ones([1, 2, 4], dtype=dtype)
    assert FORMS[form](loss, x).tolist() == [[[0] * 4, [10 * count for count in uses]]]
    assert func.vmap(loss)(ag.stack([x, x])).tolist() == [10 * sum(uses)] * 2
