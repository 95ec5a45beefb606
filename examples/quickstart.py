"""Fits complex weights through bmm and sqrt, then runs the half-precision operators."""

import timeit
from collections.abc import Callable

import numpy as np

import argand as ag
from argand.testing import ulp_error


def fit(dtype: ag.DType, steps: int = 200) -> float:
    """Recovers w from sqrt(x @ w + 16) by gradient descent, and gives the largest error."""
    ag.seed(0)
    x = ag.randn([256, 64, 4], dtype)
    truth = ag.randn([256, 4, 2], dtype) / 2
    target = ag.sqrt(ag.bmm(x, truth) + 16)

    w = ag.zeros(truth.shape, dtype=dtype)
    w.requires_grad = True
    for _ in range(steps):
        residual = ag.abs(ag.sqrt(ag.bmm(x, w) + 16) - target)
        (gradient,) = ag.grad(ag.sum(residual * residual), w)
        with ag.no_grad():
            w -= 0.2 * gradient
    return float(ag.max(ag.abs(w - truth)))


def nanoseconds_each(call: Callable[[], ag.Tensor]) -> float:
    return min(timeit.repeat(call, number=1, repeat=10)) * 1e9 / call().size


def report(name: str, function: Callable[[ag.Tensor], ag.Tensor], x: ag.Tensor) -> None:
    """Prints the error against the same function in 64-bit parts, and the speed."""
    wide = function(x.astype(ag.complex128 if x.dtype is ag.complex32 else ag.float64))
    error = np.max(ulp_error(function(x), wide))
    speed = nanoseconds_each(lambda: function(x))
    print(f"  {name:9} {x.dtype.name:9}  {error:.2f} ULP  {speed:5.2f} ns a result")


def main() -> None:
    print("Fitting 2,048 complex weights through bmm and sqrt:")
    for dtype in (ag.complex128, ag.complex64, ag.complex32):
        start = timeit.default_timer()
        error = fit(dtype)
        seconds = timeit.default_timer() - start
        print(f"  {dtype.name:10}  largest error {error:.1e}  200 steps in {seconds:.2f} s")

    print("Half precision, on 2^20 elements:")
    for dtype in (ag.float16, ag.bfloat16, ag.complex32):
        x = ag.rand([16384, 8, 8], dtype) * 8 + 0.25
        report("sqrt", ag.sqrt, x)
        report("digamma", ag.digamma, x)
        report("bmm", lambda x: ag.bmm(x, ag.conj(x).mT), x)

    dirichlet = ag.distribution.Dirichlet(ag.asarray([0.5, 1, 2, 4.5], dtype=ag.bfloat16))
    mean = ag.sum(dirichlet.sample([2**18]), axis=0, dtype=ag.float64) / 2**18
    error = float(ag.max(ag.abs(mean - dirichlet.concentration / 8)))
    speed = nanoseconds_each(lambda: dirichlet.sample([2**18]))
    print(f"  Dirichlet bfloat16   mean off by {error:.0e}  {speed:5.2f} ns a result")


if __name__ == "__main__":
    main()
