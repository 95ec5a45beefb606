"""Fits the approximations and computes the constants that src/math uses.

    python scripts/fit_coefficients.py | clang-format --assume-filename=x.h > src/math/tables.h

Each fit minimises a weighted maximum error by Lawson's reweighted least squares. Its coefficients
are rounded one at a time, lowest first, and the rest are refitted to absorb each rounding.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

mp.dps = 120
REWEIGHTINGS = 12


@dataclass(frozen=True)
class Size:
    """One table of a fit: `top` coefficients, over `bottom` more for a rational function."""

    suffix: str
    top: int
    bottom: int = 0

    @property
    def bits(self) -> int:
        return 24 if self.suffix == "_float" else 53


@dataclass(frozen=True)
class Fit:
    """`weight` turns an error in `target` into the relative error of the function it serves."""

    name: str
    doc: str
    target: Function
    weight: Function
    low: Real
    high: Real
    sizes: Sequence[Size]

    def nodes(self, count: int) -> list[Real]:
        unit = [(1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
        if self.high == mp.inf:
            return [self.low + 4 * t / (1 - t) for t in unit]
        return [self.low + (self.high - self.low) * t for t in unit]


def round_to(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.fdot(coefficients, (x**k for k in range(len(coefficients))))


def solve(fit: Fit, size: Size) -> tuple[list[Real], list[Real], Real]:
    """Returns the numerator, the denominator and the worst weighted error at the nodes."""
    count = size.top + size.bottom
    xs = fit.nodes(4 * count + 20)
    targets = [fit.target(x) for x in xs]
    weights = [abs(fit.weight(x)) for x in xs]
    # top(x) - target (bottom(x) - 1) = target is linear in the coefficients.
    columns = [[x**k for x in xs] for k in range(size.top)]
    for k in range(1, size.bottom + 1):
        columns.append([-f * x**k for x, f in zip(xs, targets, strict=True)])
    columns.append(targets)

    def errors(found: list[Real]) -> list[Real]:
        top, bottom = found[: size.top], [1, *found[size.top :]]
        rows = zip(xs, targets, weights, strict=True)
        return [abs(evaluate(top, x) / evaluate(bottom, x) - f) * w for x, f, w in rows]

    def refit(gram: Any, fixed: list[Real]) -> list[Real]:
        done = len(fixed)
        right = [
            gram[i, count] - mp.fdot((gram[i, j], c) for j, c in enumerate(fixed))
            for i in range(done, count)
        ]
        return [*fixed, *mp.lu_solve(gram[done:count, done:count], right)]

    emphasis = [mp.one] * len(xs)
    divisors = [(1 + x / 4) ** size.bottom for x in xs]
    gram = mp.zeros(count + 1)
    for step in range(REWEIGHTINGS):
        factors = [e * (w / d) ** 2 for e, w, d in zip(emphasis, weights, divisors, strict=True)]
        for i, column in enumerate(columns):
            weighted = [c * f for c, f in zip(column, factors, strict=True)]
            for j in range(i + 1):
                gram[i, j] = gram[j, i] = mp.fdot(weighted, columns[j])
        found = refit(gram, [])
        divisors = [evaluate([1, *found[size.top :]], x) for x in xs]
        if step >= (3 if size.bottom else 0):
            emphasis = [e * miss for e, miss in zip(emphasis, errors(found), strict=True)]
            largest = max(emphasis)
            emphasis = [e / largest + mp.mpf("1e-6") for e in emphasis]
    for k in range(count):
        found[k] = round_to(found[k], size.bits)
        if k + 1 < count:
            found = refit(gram, found[: k + 1])
    return found[: size.top], [mp.one, *found[size.top :]], max(errors(found))


def sizes(**tops: int | tuple[int, int]) -> list[Size]:
    """`float` runs in float lanes, `rough` in double lanes for a float result."""
    return [
        Size("" if kind == "full" else f"_{kind}", *(top if isinstance(top, tuple) else (top,)))
        for kind, top in tops.items()
    ]


def odd_series(name: str, f: Function, high: Real, wanted: Sequence[Size], doc: str = "") -> Fit:
    """f(x) = x + x^3 P(x^2) on [0, high]."""
    return Fit(
        name,
        f"{doc or name}(x) = x + x^3 P(x^2) for x up to {mp.nstr(high, 3)}",
        lambda s: (f(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
        lambda s: s * mp.sqrt(s) / f(mp.sqrt(s)),
        0,
        mp.mpf(high) ** 2,
        wanted,
    )


def elementary_fits() -> Iterator[Fit]:
    half = mp.ln2 / 2 + mp.mpf("0.0005")
    yield Fit(
        "exp",
        "expm1(r) = r + r^2 P(r) for |r| up to ln(2) / 2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        -half,
        half,
        sizes(rough=6, full=11),
    )
    yield Fit(
        "exp_short",
        "The same, held only to the relative error of exp(r)",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.exp(r),
        -half,
        half,
        sizes(float=5, full=10),
    )
    yield Fit(
        "exp_pair",
        "expm1(r) = r + r^2 / 2 + r^3 P(r)",
        lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3,
        lambda r: r**3 / mp.expm1(r),
        -half,
        half,
        sizes(full=11),
    )
    yield Fit(
        "log1p",
        "log1p(f) = f + f^2 P(f) for |f| up to 1/3",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        -mp.one / 3,
        mp.one / 3,
        sizes(float=9),
    )
    ratio = 3 - 2 * mp.sqrt(2) + mp.mpf("1e-5")
    yield odd_series("atanh", mp.atanh, ratio, sizes(rough=4, full=7))
    yield Fit(
        "atanh_pair",
        "atanh(s) = s + s^3 / 3 + s^5 P(s^2)",
        lambda q: (mp.atanh(mp.sqrt(q)) / mp.sqrt(q) - 1 - q / 3) / q**2,
        lambda q: q**2,
        0,
        ratio**2,
        sizes(full=7),
    )
    eighth = mp.pi / 4 + mp.mpf("0.001")
    yield odd_series("sin", mp.sin, eighth, sizes(rough=4, full=7))
    yield odd_series("sin_half_turn", mp.sin, 2 * eighth, sizes(rough=4), "sin")
    yield Fit(
        "cos",
        "cos(x) = 1 - x^2 / 2 + x^4 P(x^2) for x up to pi / 4",
        lambda q: (mp.cos(mp.sqrt(q)) - 1 + q / 2) / q**2,
        lambda q: q**2 / mp.cos(mp.sqrt(q)),
        0,
        eighth**2,
        sizes(rough=3, full=6),
    )
    yield odd_series("atan", mp.atan, 1, sizes(rough=10))
    yield odd_series("atan", mp.atan, 0.5, sizes(full=13))
    yield odd_series("asin", mp.asin, 0.5, sizes(rough=6, full=13))
    yield odd_series("tanh", mp.tanh, 0.90625, sizes(float=7))
    yield odd_series("tanh", mp.tanh, 0.625, sizes(full=11))


def digamma_root() -> Real:
    return mp.findroot(mp.digamma, 1.46)


def gamma_fits() -> Iterator[Fit]:
    root = digamma_root()
    yield Fit(
        "digamma",
        "digamma(x) = log1p((x - x0) / 2) + (x - x0) / x (11/16 + R(x)), where x0 is its root",
        lambda x: (mp.digamma(x) - mp.log1p((x - root) / 2)) * x / (x - root) - 0.6875,
        lambda x: (x - root) / x / mp.digamma(x),
        0,
        mp.inf,
        sizes(rough=(5, 4), full=(11, 10)),
    )
    yield Fit(
        "trigamma",
        "trigamma(x + 1) = 1 / (x + 1/2 + R(x))",
        lambda x: 1 / mp.psi(1, x + 1) - x - 0.5,
        lambda x: mp.psi(1, x + 1) ** 2 / mp.psi(1, x),
        0,
        mp.inf,
        sizes(rough=(4, 4), full=(8, 8)),
    )
    yield Fit(
        "lgamma",
        "lgamma(1 + z) = z (z - 1) / (1 / euler + z (1/2 + R(z))) for z in [0, 7]",
        lambda z: (z * (z - 1) / mp.loggamma(1 + z) - 1 / mp.euler) / z - 0.5,
        lambda z: mp.loggamma(1 + z) / (z - 1),
        0,
        7,
        sizes(rough=(5, 4), full=(10, 9)),
    )

    def stirling(x: Real) -> Real:
        return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2

    yield Fit(
        "stirling",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x from 8",
        lambda q: stirling(1 / mp.sqrt(q)) / mp.sqrt(q),
        mp.sqrt,
        0,
        mp.one / 64,
        sizes(rough=3, full=7),
    )


def tail_fit(name: str, doc: str, tail: Function, offset: float, high: float, size: Size) -> Fit:
    """`tail` is the function without its Gaussian factor."""
    scale = tail(mp.zero) * offset
    doc = f"{doc} + x R(x)) {scale} / (x + {offset}) for x up to {high}"
    return Fit(
        name,
        doc,
        lambda x: mp.log(tail(x) * (x + offset) / scale) / x,
        lambda x: x,
        0,
        high,
        [size],
    )


def special_fits() -> Iterator[Fit]:
    for high, size in (4, Size("_float", 9)), (6, Size("", 24)):
        yield Fit(
            "erf",
            f"erf(x) = -expm1(-x - x P(x)) for x up to {high}",
            lambda x: -mp.log(mp.erfc(x)) / x - 1,
            lambda x: x * mp.erfc(x) / mp.erf(x),
            0,
            high,
            [size],
        )

    def erfcx(x: Real) -> Real:
        return mp.erfc(x) * mp.exp(x * x)

    for high, size in (11, Size("_float", 6, 5)), (28, Size("", 12, 12)):
        yield tail_fit("erfc", "erfc(x) = exp(-x^2", erfcx, 0.625, high, size)
    for high, size in (15, Size("_float", 5, 5)), (39, Size("", 11, 11)):
        doc = "The normal tail beyond x = exp(-x^2 / 2"
        yield tail_fit("normal_tail", doc, lambda x: erfcx(x / mp.sqrt(2)) / 2, 1, high, size)

    def erfinv_ratio(w: Real) -> Real:
        x = mp.sqrt(-mp.expm1(-w))
        return (mp.erfinv(x) / x) ** 2

    for high, size in (16, Size("_rough", 6, 5)), (37, Size("", 15, 14)):
        yield Fit(
            "erfinv",
            f"erfinv(x) = x sqrt(pi / 4 + w (1 - R(w))) for w = -log(1 - x^2) up to {high}",
            lambda w: 1 - (erfinv_ratio(w) - mp.pi / 4) / w,
            lambda w: w / erfinv_ratio(w) / 2,
            0,
            high,
            [size],
        )

    def i0e(x: Real) -> Real:
        return mp.besseli(0, x) * mp.exp(-x)

    def i1e_reduced(x: Real) -> Real:
        return mp.besseli(1, x) * mp.exp(-x) * (x + 1) / x

    yield from bessel_fits("i0", "i0e(x) = 1", i0e, 1)
    yield from bessel_fits("i1", "i1e(x) = x / (x + 1)", i1e_reduced, 4)


def bessel_fits(name: str, doc: str, f: Function, start: int) -> Iterator[Fit]:
    yield Fit(
        f"{name}_near",
        f"{doc} / sqrt(2 pi x + {start} + x R(x)) for x up to 8",
        lambda x: (f(x) ** -2 - start) / x - 2 * mp.pi,
        lambda x: x * f(x) ** 2 / 2,
        0,
        8,
        sizes(rough=(9, 7), full=(14, 11)),
    )
    yield Fit(
        f"{name}_far",
        f"{doc} / sqrt(2 pi x + {start} + P(16 / x - 1)) for x from 8",
        lambda t: f(16 / (t + 1)) ** -2 - start - 32 * mp.pi / (t + 1),
        lambda t: f(16 / (t + 1)) ** 2 / 2,
        -1,
        1,
        sizes(rough=6, full=24),
    )


def temme_series(count: int) -> list[Real]:
    """Taylor coefficients of eta / mu in eta, where eta^2 / 2 = mu - log(1 + mu)."""
    # Differentiating the relation gives mu mu' = eta (1 + mu), which fixes each term of mu.
    mu = [mp.zero, mp.one]
    for n in range(2, count + 1):
        cross = mp.fsum(mu[k] * mu[n + 1 - k] * (n + 1 - k) for k in range(2, n))
        mu.append((mu[n - 1] - cross) / (n + 1))
    inverse = [mp.one]
    for n in range(1, count):
        inverse.append(-mp.fsum(mu[k + 1] * inverse[n - k] for k in range(1, n + 1)))
    return inverse


def closed_forms() -> Iterator[tuple[str, str, list[Real]]]:
    with mp.workprec(1400):
        chunks = [mp.floor(mp.ldexp(2 / mp.pi, 48 * (k + 1))) % 2**48 for k in range(25)]
    yield "two_over_pi_digits", "2 / pi in base 2^48", chunks
    yield "half_pi_words", "pi / 2 as a sum of three doubles", words(mp.pi / 2, 3)
    even = range(2, 22, 2)
    yield "digamma_series", "B(2k) / 2k", [mp.bernoulli(k) / k for k in even]
    yield "lgamma_series", "B(2k) / (2k (2k - 1))", [mp.bernoulli(k) / (k * k - k) for k in even]
    yield "zeta_series", "B(2k) / (2k)!", [mp.bernoulli(k) / mp.factorial(k) for k in even]
    yield "temme", "eta / mu in powers of eta, for eta^2 / 2 = mu - log1p(mu)", temme_series(32)
    yield "gaussian", "exp(-(k / 4)^2)", [mp.exp(-(mp.mpf(k) ** 2) / 16) for k in range(28)]
    series = [2 / mp.sqrt(mp.pi) * (-1) ** k / mp.factorial(k) / (2 * k + 1) for k in range(19)]
    yield "erf_series", "erf(z) / z in powers of z^2", series


def constants() -> dict[str, Real]:
    return {
        "pi": mp.pi,
        "ln2": mp.ln2,
        "log2_e": 1 / mp.ln2,
        "log10_e": 1 / mp.ln10,
        "third": mp.one / 3,
        "log_pi": mp.log(mp.pi),
        "log_root_two_pi": mp.log(2 * mp.pi) / 2,
        "inverse_root_two_pi": 1 / mp.sqrt(2 * mp.pi),
        "inverse_euler": 1 / mp.euler,
        "digamma_root": digamma_root(),
        "gelu_linear": mp.sqrt(8 / mp.pi),
        "gelu_cubic": mp.sqrt(8 / mp.pi) * mp.mpf("0.044715"),
    }


def words(value: Real, count: int) -> list[Real]:
    found: list[Real] = []
    for _ in range(count):
        found.append(round_to(value - mp.fsum(found), 53))
    return found


def braces(values: Sequence[Real]) -> str:
    return "{" + ", ".join(repr(float(round_to(mp.mpf(v), 53))) for v in values) + "}"


def declare(fit: Fit, size: Size) -> str:
    top, bottom, error = solve(fit, size)
    comment = f"// {fit.doc}. Error 2^{float(mp.log(error, 2)):.1f}.\n"
    name = fit.name + size.suffix
    if not size.bottom:
        return f"{comment}ARGAND_TABLE double {name}[] = {braces(top)};"
    if min(bottom) < 0:
        comment += check_no_pole(fit, bottom)
    kind = f"Rational<{len(top)}, {len(bottom)}>"
    return f"{comment}ARGAND_TABLE {kind} {name} = {{{braces(top)}, {braces(bottom)}}};"


def check_no_pole(fit: Fit, bottom: Sequence[Real]) -> str:
    values = [(evaluate(bottom, x), evaluate([abs(c) for c in bottom], x)) for x in fit.nodes(2000)]
    if min(value for value, _ in values) <= 0:
        raise ArithmeticError(f"{fit.name}: the denominator has a zero in the interval")
    worst = max(size / value for value, size in values)
    return f"// The denominator's condition number is {float(worst):.1f}.\n"


HEADER = """\
// Constants and coefficients, lowest degree first, as scripts/fit_coefficients.py prints them.
// A _float table runs in float lanes, and a _rough one in double lanes for a float result.
#pragma once

#include "math/floating.h"

namespace argand::math::table {

// Each constant is the sum of its two words."""


def main() -> None:
    print(HEADER)
    for name, value in constants().items():
        print(f"ARGAND_TABLE double {name}[] = {braces(words(value, 2))};")
    print()
    for name, doc, values in closed_forms():
        print(f"// {doc}.\nARGAND_TABLE double {name}[] = {braces(values)};")
    for fit in (*elementary_fits(), *gamma_fits(), *special_fits()):
        print()
        for size in fit.sizes:
            print(declare(fit, size))
    print("\n}  // namespace argand::math::table")


if __name__ == "__main__":
    main()
