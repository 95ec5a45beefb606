"""Checks gradients against central differences."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._arrays import asarray, to_tensor
from .._core import DType, Tensor, ops
from .._dtypes import complex128, float64
from .._precision import is_complex, is_inexact, real_of
from ..autograd import enable_grad, grad
from ._compare import Array, assert_close, report

Function = Callable[..., Tensor | Sequence[Tensor]]

RELATIVE_STEP = 1e-5
WIDE_TOLERANCE = 1e-6
# What the differences can show where terms of about 1 cancel to a gradient of 0.
ROUNDING_NOISE = 1e-10
# In ULPs of the larger of the element and the gradient's root mean square.
# The keys are the bytes of a part.
NARROW_ULPS = {1: 2, 2: 8, 4: 64, 8: 64}


def _wide(dtype: DType) -> DType:
    if not is_inexact(dtype):
        return dtype
    return complex128 if is_complex(dtype) else float64


def _outputs(function: Function, inputs: Sequence[Tensor]) -> list[Tensor]:
    result = function(*inputs)
    outputs = [result] if isinstance(result, Tensor) else result
    return [out for out in outputs if is_inexact(out.dtype)]


def _random_like(x: Tensor, generator: np.random.Generator) -> Tensor:
    values = generator.uniform(0.5, 1.5, x.shape) * generator.choice([-1, 1], x.shape)
    if is_complex(x.dtype):
        values = values * np.exp(2j * np.pi * generator.random(x.shape))
    return asarray(values, dtype=x.dtype, device=x.device)


def gradients(
    function: Function,
    inputs: Sequence[Tensor],
    cotangents: Sequence[Tensor],
    *,
    recorded: bool = False,
) -> list[Tensor]:
    """The gradient of each input that requires one; zeros if the outputs do not depend on it."""
    wanted = [x for x in inputs if x.requires_grad]
    pairs = [
        p for p in zip(_outputs(function, inputs), cotangents, strict=True) if p[0].requires_grad
    ]
    outputs, seeds = [out for out, _ in pairs], [seed for _, seed in pairs]
    found = grad(outputs, wanted, seeds, create_graph=recorded, allow_unused=True)
    return [
        ops.zeros_like(x) if gradient is None else gradient
        for gradient, x in zip(found, wanted, strict=True)
    ]


def _steps(element: Any, part: float) -> Iterator[float]:
    """Steps to try: scaled to the element, then larger near zero, then short of a branch cut."""
    yield RELATIVE_STEP * (abs(element) or 1)
    yield RELATIVE_STEP * max(abs(element), 1)
    yield RELATIVE_STEP * min(abs(element) or 1, 1) / 10
    if part:
        yield min(abs(part) / 2, RELATIVE_STEP * abs(element))


class _Differences:
    """Central differences of the real loss, the sum of Re(conj(cotangent) * output)."""

    def __init__(
        self, function: Function, inputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> None:
        self.function = function
        self.inputs = inputs
        self.cotangents = [cotangent.numpy() for cotangent in cotangents]

    def slope(self, x: Tensor, values: Array, index: tuple[int, ...], step: complex) -> float:
        """Along `step`, for one element of an input, whose values are given."""
        centre = values[index]
        is_copy = str(x.device) != "cpu"

        def store(element: Any) -> None:
            values[index] = element
            if is_copy:
                x.detach()[...] = values

        sides = []
        for moved in (centre + step, centre - step):
            store(moved)
            sides.append([np.array(out) for out in _outputs(self.function, self.inputs)])
        store(centre)
        change = 0.0
        for cotangent, above, below in zip(self.cotangents, *sides, strict=True):
            # Outputs that did not move cancel exactly, infinite ones too.
            moved_outputs = (above != below) & ~(np.isnan(above) & np.isnan(below))
            change += np.vdot(
                cotangent[moved_outputs], above[moved_outputs] - below[moved_outputs]
            ).real
        return float(change / abs((centre + step) - (centre - step)))

    def check(self, x: Tensor, analytic: Array, tolerance: float, name: str) -> None:
        values = x.numpy()
        sizes = np.abs(analytic[np.isfinite(analytic) & (analytic != 0)])
        typical = max(np.median(sizes), 1e-3 * min(sizes.max(), 1)) if sizes.size else 1e-3
        numeric = np.zeros_like(analytic)
        excess = np.zeros(x.shape)
        for index in np.ndindex(*x.shape):
            allowed = tolerance * max(abs(complex(analytic[index])), float(typical))
            allowed += ROUNDING_NOISE / max(abs(complex(values[index])), 1)
            for direction in (1, 1j) if is_complex(x.dtype) else (1,):
                claimed = complex(analytic[index] / direction).real
                best = (np.inf, np.nan)
                for step in _steps(values[index], (values[index] / direction).real):
                    slope = self.slope(x, values, index, step * direction)
                    if (error := abs(slope - claimed) / allowed) < best[0]:
                        best = (error, slope)
                    if error <= 1:
                        break
                excess[index] = np.maximum(excess[index], best[0])
                numeric[index] += best[1] * direction
        if np.any(excess > 1):
            raise AssertionError(report(name, x.dtype, analytic, numeric, excess))


def _compare_with_wide(
    x: Tensor, got: Tensor, gradient: Tensor, rtol: float | None, label: str
) -> None:
    if got.dtype is not x.dtype:
        raise AssertionError(f"{label}: it is {got.dtype.name}, not {x.dtype.name}")
    values = gradient.numpy()
    size = np.sqrt(np.mean(np.abs(values) ** 2)) if values.size else 0
    natural = 1 / max(np.abs(x.numpy()).max(initial=0), 1)
    if size < ROUNDING_NOISE * natural:
        size = natural
    if rtol is None:
        assert_close(
            got, values, ulps=NARROW_ULPS[real_of(x.dtype).itemsize], floor=size, name=label
        )
    else:
        assert_close(got, values, rtol=rtol, atol=rtol * size, name=label)


def check_same_gradients(
    function: Function,
    inputs: Sequence[Tensor],
    reference: Function,
    *,
    grad_outputs: Sequence[Tensor] | None,
    rtol: float | None,
    name: str,
) -> None:
    """Compares the gradients with those of `reference`, which runs in 64 bits on the CPU.

    Differences would not do for a compiled function: they agree with it even if it computes the
    wrong thing.
    """
    wide = [to_tensor(x, _wide(x.dtype), "cpu", x.stop_gradient) for x in inputs]
    checked = [(i, x) for i, x in enumerate(inputs) if x.requires_grad]
    with enable_grad(), np.errstate(all="ignore"):
        generator = np.random.default_rng(0)
        cotangents = grad_outputs or [
            _random_like(out, generator).to(out.device) for out in _outputs(function, inputs)
        ]
        expected = gradients(reference, wide, [c.to("cpu", _wide(c.dtype)) for c in cotangents])
        found = gradients(function, inputs, cotangents)
        for (i, x), got, gradient in zip(checked, found, expected, strict=True):
            label = f"{name}: gradient of input {i}"
            _compare_with_wide(x.detach().to("cpu"), got.to("cpu"), gradient, rtol, label)


def gradcheck(
    function: Function,
    inputs: Sequence[Tensor],
    *,
    order: int = 1,
    grad_outputs: Sequence[Tensor] | None = None,
    rtol: float | None = None,
    seed: int = 0,
    name: str = "gradcheck",
) -> None:
    """Raises AssertionError if a gradient of `function(*inputs)` is wrong.

    The inputs that require a gradient are checked; if none does, all the inexact ones are. In
    float64 or complex128, gradients are compared with central differences along the real and the
    imaginary axis, under a random complex cotangent. Narrower inputs' gradients are then compared
    with those. `order=2` also checks the gradients of the gradients, and so on.
    """
    flagged = any(x.requires_grad for x in inputs)
    checked = [x.requires_grad if flagged else is_inexact(x.dtype) for x in inputs]
    if not any(checked):
        raise ValueError(f"{name}: no input has a floating or complex dtype")
    narrow = [x.detach() for x in inputs]
    wide = [to_tensor(x, _wide(x.dtype)) for x in narrow]
    for x, y, wanted in zip(narrow, wide, checked, strict=True):
        x.requires_grad = y.requires_grad = wanted
    labels = [f"{name}: gradient of input {i}" for i, wanted in enumerate(checked) if wanted]

    with enable_grad(), np.errstate(all="ignore"):
        generator = np.random.default_rng(seed)
        outputs = _outputs(function, narrow)
        if not outputs:
            raise ValueError(f"{name}: no output has a floating or complex dtype")
        cotangents = grad_outputs or [_random_like(out, generator) for out in outputs]
        wide_cotangents = [cotangent.astype(_wide(cotangent.dtype)) for cotangent in cotangents]
        expected = gradients(function, wide, wide_cotangents)
        differences = _Differences(function, wide, wide_cotangents)
        for x, gradient, label in zip(
            [x for x in wide if x.requires_grad], expected, labels, strict=True
        ):
            differences.check(x, gradient.numpy(), rtol or WIDE_TOLERANCE, label)

        found = gradients(function, narrow, cotangents)
        for x, got, gradient, label in zip(
            [x for x in narrow if x.requires_grad], found, expected, labels, strict=True
        ):
            _compare_with_wide(x, got, gradient, rtol, label)

        if order > 1:
            count = len(wide)
            for cotangent in wide_cotangents:
                cotangent.requires_grad = True

            def backward(*arguments: Tensor) -> list[Tensor]:
                return gradients(function, arguments[:count], arguments[count:], recorded=True)

            gradcheck(
                backward,
                [*wide, *wide_cotangents],
                order=order - 1,
                rtol=rtol,
                seed=seed + 1,
                name=f"{name}: backward",
            )
