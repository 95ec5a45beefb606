"""Sampling and fitting."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from .kit import Program, normal


def hamiltonian_monte_carlo(kit: Any) -> Program:
    """A trajectory of 32 steps for a Dirichlet-multinomial model of 200 rows of 24 counts."""
    xp = kit.xp

    def potential(position: Any, counts: Any) -> Any:
        alpha = xp.exp(position)
        total = xp.sum(alpha)
        rows = kit.lgamma(total) - kit.lgamma(total + xp.sum(counts, axis=1))
        cells = kit.lgamma(alpha + counts) - kit.lgamma(alpha)
        return xp.sum(position**2) / 2 - xp.sum(rows) - xp.sum(cells)

    def trajectory(position: Any, momentum: Any, counts: Any) -> list[Any]:
        slope = kit.grad(potential)

        def leapfrog(state: Any, _: None) -> Any:
            q, p, force = state
            p = p - 0.005 * force
            q = q + 0.01 * p
            force = slope(q, counts)
            return (q, p - 0.005 * force, force), None

        q, p, _ = kit.scan(leapfrog, (position, momentum, slope(position, counts)), length=32)[0]
        return [q, potential(q, counts) + xp.sum(p * p) / 2]

    generator = np.random.default_rng(0)
    counts = generator.multinomial(60, generator.dirichlet(np.ones(24), 200)).astype("float32")
    return Program(trajectory, [normal(24, scale=0.1), normal(24, seed=1), counts], 0)


def spectral_fit(kit: Any) -> Program:
    """SciPy's L-BFGS takes 12 steps to fit 24 damped oscillations to 4,096 complex samples."""
    xp = kit.xp

    def loss(parameters: Any, times: Any, signal: Any) -> Any:
        size, phase, damping, pitch = parameters.reshape((4, -1, 1))
        lines = size * xp.exp(1j * (phase + pitch * times) - xp.exp(damping) * times)
        return xp.mean(xp.abs(xp.sum(lines, axis=0) - signal) ** 2)

    def drive(step: Any, arrays: list[Any]) -> list[Any]:
        def measure(point: Any) -> tuple[float, Any]:
            value, gradient = step(kit.tensor(point.astype("float32")), *arrays[1:])
            return float(value), np.asarray(gradient, "float64")

        found = minimize(
            measure, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 12}
        )
        return [kit.tensor(found.x.astype("float32"))]

    times = np.linspace(0, 2, 4096, dtype="float32")
    truth = np.stack([np.ones(24), normal(24), np.zeros(24), np.arange(24) * 12.0 - 140])
    size, phase, damping, pitch = truth[..., None]
    signal = np.sum(size * np.exp(1j * (phase + pitch * times) - np.exp(damping) * times), axis=0)
    start = truth + normal(4, 24, scale=0.2)
    return Program(
        loss, [start.ravel().astype("float32"), times, signal.astype("complex64")], 1, drive
    )
