"""Prints a header of fits: python fit.py fits.h | clang-format --assume-filename=fits.h

Each fit minimises the relative error by least squares at Chebyshev nodes, which is close to minimax. The
coefficients are rounded one at a time, so that the later ones make up for the rounding of the earlier.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp

mp.mp.dps = 120
Function = Callable[[Any], Any]


class Fit(NamedTuple):
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    degrees: tuple[int, int]  # of the numerator, in f32 and in f64
    rational: bool = False  # then a denominator, one degree higher, comes with it
    beside: float = 0  # the size of a term that the fit is added to, which its error is then relative to


def scaled_bessel(order: int) -> Function:
    return lambda t: mp.besseli(order, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t)


def atanh_tail(x: Any) -> Any:
    return 2 * (mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 1) / x


def mills_excess(x: Any) -> Any:
    return mp.exp(-x * x / 2) / mp.ncdf(-x) - mp.sqrt(2 * mp.pi) * x


def odd_tail(function: Function) -> Function:
    return lambda x: (function(mp.sqrt(x)) / mp.sqrt(x) - 1) / x


def even_tail(function: Function) -> Function:
    return lambda x: (function(mp.sqrt(x)) - 1) / x


def sinc_slope(x: Any) -> Any:
    return (mp.cospi(mp.sqrt(x)) - mp.sincpi(mp.sqrt(x))) / x


def lgamma_bend(x: Any) -> Any:
    return (mp.loggamma(x) / ((x - 1) * (x - 2)) + 4 * mp.loggamma(1.5)) / (x - 1.5)


def stirling_tail(x: Any) -> Any:
    s = 1 / mp.sqrt(x)
    return (mp.loggamma(s) - (s - 0.5) * mp.log(s) + s - mp.log(2 * mp.pi) / 2) * s


def lgamma_between(x: Any) -> Any:
    return mp.log(abs(mp.gamma(x - 2.5)) * (1 - 4 * x * x))


def digamma_rest(x: Any) -> Any:
    past_root = x - mp.mpf("1.461632144968362341262659542325721328468196204006446351295988")
    return (x * (mp.digamma(x + 1) - mp.log1p(past_root / 2)) - 1) / past_root - mp.ln2


def erfinv_ratio(w: Any) -> Any:
    s = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(s) / s


COMMON = [
    Fit("expm1_tail", "(exp(x) - 1 - x) / x^2", lambda x: (mp.expm1(x) - x) / x**2, -0.347, 0.347, (4, 10)),
    Fit("log1p_tail", "(log1p(x) - x) / x^2", lambda x: (mp.log1p(x) - x) / x**2, -0.25, 0.5, (8, 0)),
    Fit("atanh_tail", "2 (atanh(s) - s) / s^3, x = s^2,", atanh_tail, 0, 0.04, (3, 7)),
    Fit(
        "erf_tail",
        "erf(s) / s - 1, x = s^2,",
        lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
        0,
        0.77,
        (5, 11),
    ),
    Fit(
        "mills_excess",
        "exp(-x^2 / 2) / Q(x) - sqrt(2 pi) x, Q the normal tail,",
        mills_excess,
        0,
        40,
        (4, 9),
        True,
    ),
    Fit("i0_near", "I0(s), x = s^2,", lambda x: mp.besseli(0, mp.sqrt(x)), 0, 100, (10, 16)),
    Fit("i1_near", "I1(s) / s, x = s^2,", lambda x: mp.besseli(1, mp.sqrt(x)) / mp.sqrt(x), 0, 100, (10, 16)),
    Fit("i0_far", "I0(s) sqrt(s) / exp(s), x = 1 / s,", scaled_bessel(0), 0, 0.1, (4, 18)),
    Fit("i1_far", "I1(s) sqrt(s) / exp(s), x = 1 / s,", scaled_bessel(1), 0, 0.1, (4, 18)),
]

TRIGONOMETRIC = [
    Fit("sin_tail", "(sin(s) - s) / s^3, x = s^2,", odd_tail(mp.sin), 0, 0.66, (2, 5), beside=1),
    Fit("cos_tail", "(cos(s) - 1) / s^2, x = s^2,", even_tail(mp.cos), 0, 0.66, (3, 6)),
    Fit("sinc_tail", "(sinc(s) - 1) / s^2, x = s^2,", even_tail(mp.sincpi), 0, 0.25, (4, 7)),
    Fit("sinc_slope", "sinc'(s) / s, x = s^2,", sinc_slope, 0, 0.25, (4, 8)),
    Fit("atan_tail", "(atan(s) - s) / s^3, x = s^2,", odd_tail(mp.atan), 0, 1, (8, 20), beside=0.5),
    Fit("asin_tail", "(asin(s) - s) / s^3, x = s^2,", odd_tail(mp.asin), 0, 0.25, (4, 11), beside=4),
    Fit("sinh_tail", "(sinh(s) - s) / s^3, x = s^2,", odd_tail(mp.sinh), 0, 0.1205, (2, 4), beside=8),
    Fit("cosh_tail", "(cosh(s) - 1) / s^2, x = s^2,", even_tail(mp.cosh), 0, 0.1205, (2, 4), beside=8),
    Fit("asinh_tail", "(asinh(s) - s) / s^3, x = s^2,", odd_tail(mp.asinh), 0, 0.5625, (5, 14), beside=1.5),
]

SPECIAL = [
    Fit(
        "lgamma_bend",
        "(r(x) - r(1.5)) / (x - 1.5), r(x) = lgamma(x) / ((x - 1) (x - 2)),",
        lgamma_bend,
        0.5,
        4,
        (4, 9),
        True,
    ),
    Fit(
        "stirling_tail",
        "s times what Stirling's formula lacks of lgamma(s), x = 1 / s^2,",
        stirling_tail,
        0,
        0.0625,
        (2, 7),
        beside=8,
    ),
    Fit("lgamma_between", "lgamma(x - 2.5) + log(1 - 4 x^2)", lgamma_between, -0.5, 0.5, (9, 20), beside=0.1),
    Fit(
        "digamma_rest",
        "(digamma(x) - log1p(t / 2)) x / t - ln 2, t = x less the root,",
        digamma_rest,
        0,
        1e17,
        (3, 9),
        True,
        0.7,
    ),
    Fit(
        "trigamma_rest", "1 - x trigamma(x + 1)", lambda x: 1 - x * mp.psi(1, x + 1), 0, 1e17, (3, 8), True, 1
    ),
    Fit(
        "cot_tail",
        "(pi s cot(pi s) - 1) / s^2, x = s^2,",
        even_tail(lambda s: mp.pi * s * mp.cot(mp.pi * s)),
        0,
        0.25,
        (6, 14),
    ),
    Fit("erfinv_near", "erfinv(s) / s, x = -log(1 - s^2),", erfinv_ratio, 0, 5, (9, 21)),
    Fit(
        "erfinv_far",
        "erfinv(s) / s, x = sqrt(-log(1 - s^2)) - 4,",
        lambda x: erfinv_ratio((x + 4) ** 2),
        -1.77,
        2.05,
        (12, 30),
    ),
]

HEADERS = {"fits.h": COMMON, "trigonometric_fits.h": TRIGONOMETRIC, "special_fits.h": SPECIAL}


def nodes(fit: Fit, count: int) -> list[Any]:
    unit = [(1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
    if fit.rational and fit.low == 0:  # a function that decays like 1 / x changes evenly in x / (x + 3)
        return [3 * t / (1 + 3 / mp.mpf(fit.high) - t) for t in unit]
    return [fit.low + (fit.high - fit.low) * t for t in unit]


def evaluate(coefficients: list[Any], x: Any) -> Any:
    return mp.fsum(c * x**i for i, c in enumerate(coefficients))


def solve_rounded(rows: list[list[Any]], targets: list[Any], bits: int) -> list[Any]:
    design = mp.matrix(rows)
    gram, right = design.T * design, design.T * mp.matrix(targets)
    solution = []
    for i in range(design.cols):
        exact = mp.lu_solve(gram[i:, i:], right[i:, 0])[0]
        with mp.workprec(bits):
            solution.append(+exact)
        right -= gram[:, i] * solution[-1]
    return solution


def solve(fit: Fit, degree: int, bits: int) -> tuple[list[Any], list[Any], float]:
    """The numerator, the denominator, and the worst relative error at the nodes in unit roundoffs."""
    points = [(x, fit.function(x)) for x in nodes(fit, 100)]
    powers_below = range(1, degree + 2) if fit.rational else range(0)
    # Just above a power of 2 rounding is at its coarsest, so a rational fit's two halves start away from one.
    start = 0.75 if fit.rational and not fit.beside else 1
    above, below = [], [start]
    for _ in range(6 if fit.rational else 1):  # linearised about the last denominator
        weights = [1 / ((abs(y) + fit.beside) * evaluate(below, x)) for x, y in points]
        rows = [
            [w * x**i for i in range(degree + 1)] + [-w * y * x**i for i in powers_below]
            for w, (x, y) in zip(weights, points, strict=True)
        ]
        targets = [start * w * y for w, (_, y) in zip(weights, points, strict=True)]
        if fit.rational and fit.low == 0:  # pins the value at 0, where nothing else hides an error
            rows.append([10**6] + [0] * (len(rows[0]) - 1))
            targets.append(10**6 * start * fit.function(mp.mpf(0)))
        solution = solve_rounded(rows, targets, bits)
        above, below = solution[: degree + 1], [start, *solution[degree + 1 :]]
    worst = max(abs(evaluate(above, x) / evaluate(below, x) - y) / (abs(y) + fit.beside) for x, y in points)
    return above, below, float(worst * 2**bits)


def statement(fit: Fit, degree: int, bits: int) -> str:
    above, below, worst = solve(fit, degree, bits)
    spell = "{:.9g}" if bits == 24 else "{!r}"
    parts = [", ".join(spell.format(float(c)) for c in part) for part in (above, below) if len(part) > 1]
    result = ", ".join(f"polynomial(x, {part})" for part in parts)
    return f"// Within {worst:.2f} u.\nreturn " + (f"{{{result}}};" if fit.rational else f"{result};")


def main() -> None:
    print("// Approximations on short ranges. Written by fit.py; u is the unit roundoff.\n#pragma once\n")
    print('#include "prim/kernels/math/lane.h"\n\nnamespace prim::lane::fit {\n')
    for fit in HEADERS[sys.argv[1]]:
        bodies = [
            statement(fit, degree, bits) for degree, bits in zip(fit.degrees, (24, 53), strict=True) if degree
        ]
        only = "" if len(bodies) == 2 else ", in f32 only" if fit.degrees[0] else ", in f64 only"
        body = bodies[0] if only else "if constexpr (is_f32<V>) {{\n{}\n}} else {{\n{}\n}}".format(*bodies)
        print(f"// {fit.meaning} on [{fit.low}, {fit.high}]{only}.")
        result = "Pair<V>" if fit.rational else "V"
        print(f"template <class V>\nPRIM_INLINE {result} {fit.name}(V x) {{\n{body}\n}}\n")
    print("}  // namespace prim::lane::fit")


if __name__ == "__main__":
    main()
