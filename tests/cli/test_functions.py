"""The elementwise ops against their textbook definitions in mpmath, and the functions' special values."""

import importlib.util
import math
import random
import struct
from pathlib import Path

import pytest
from mpmath import mp, mpf

RULES = Path(__file__).resolve().parents[2] / "checker/rules"
spec = importlib.util.spec_from_file_location("known_values", RULES / "known_values.py")
known_values = importlib.util.module_from_spec(spec)
spec.loader.exec_module(known_values)

# Their derivatives are quadratures, whose weights are rounded to f64.
BY_QUADRATURE = ("i0e", "i1e", "log_ndtr")
INF, NAN = math.inf, math.nan


def as_f32(x):
    return struct.unpack("f", struct.pack("f", x))[0]


def evaluate(prim, op, attributes, points, *options):
    assignments = [f"--attr={assignment}" for assignment in attributes.split(", ") if assignment]
    texts = [float(x).hex() for x in points]
    return [float(line) for line in prim("eval", op, *options, *assignments, "--", *texts).stdout.split()]


def test_the_table_of_known_values_is_what_mpmath_computes():
    assert (RULES / "known_values.txt").read_text().splitlines() == list(known_values.table())


@pytest.mark.parametrize(("op", "attributes"), known_values.ONE_INPUT)
def test_exact_values_and_derivatives_are_mpmaths(prim, op, attributes):
    function = known_values.ONE_INPUT[op, attributes]
    draw = random.Random(op)
    points = [draw.choice([-1, 1]) * 2 ** draw.uniform(-30, 4.6) for _ in range(30)]
    points += [draw.uniform(-6, 6) for _ in range(30)]
    points = [as_f32(known_values.inside(op, x)) for x in points]
    for order in range(4):
        some = points[:: 1 if order == 0 else 6]
        with mp.workprec(known_values.working_bits(op)):
            expected = [float(mp.diff(function, mpf(x), order) if order else function(mpf(x))) for x in some]
        got = evaluate(prim, op, attributes, some, "--via", "exact", "--grad", order)
        assert got == pytest.approx(
            expected, rel=4e-15 if order and op in BY_QUADRATURE else 3e-16, abs=1e-100
        )


@pytest.mark.parametrize(
    ("op", "attributes", "order", "pairs"),
    [
        ("lgamma", "", 0, [(1, 0.0), (2, 0.0), (0, INF), (-3, INF), (-INF, INF), (INF, INF)]),
        ("digamma", "", 0, [(0.0, -INF), (-0.0, INF), (-2, NAN), (INF, INF), (-INF, NAN)]),
        ("polygamma", "n=1", 0, [(0, INF), (-2, INF), (INF, 0.0)]),
        ("polygamma", "n=2", 0, [(0, -INF), (-2, -INF), (INF, -0.0)]),
        ("erfinv", "", 0, [(-0.0, -0.0), (1, INF), (-1, -INF), (1.5, NAN)]),
        ("ndtri", "", 0, [(0, -INF), (0.5, 0.0), (1, INF), (-0.5, NAN), (2, NAN)]),
        ("logit", "", 0, [(0, -INF), (0.5, 0.0), (1, INF), (-1, NAN)]),
        ("sinc", "", 0, [(0, 1.0), (1, 0.0), (-3, 0.0), (2.0**100, 0.0), (INF, 0.0)]),
        ("sinc", "", 1, [(0, 0.0), (INF, 0.0)]),
        ("entr", "", 0, [(0, 0.0), (-1, -INF), (NAN, NAN)]),
        ("exp2", "", 0, [(-149, 2.0**-149), (127, 2.0**127), (128, INF), (-INF, 0.0)]),
        ("erfcx", "", 0, [(0, 1.0), (INF, 0.0), (-INF, INF)]),
        ("i1e", "", 0, [(-0.0, -0.0), (-INF, -0.0)]),
        ("i0e", "", 1, [(0, 0.0)]),
        ("asinh", "", 1, [(2.0**127, 2.0**-127), (-INF, 0.0)]),
        ("atan", "", 1, [(2.0**70, 2.0**-140), (INF, 0.0)]),
    ],
)
def test_special_values(prim, op, attributes, order, pairs):
    points, expected = zip(*pairs, strict=True)
    for via in ("fused", "exact"):
        got = evaluate(prim, op, attributes, points, "--via", via, "--grad", order)
        # A slope of 0 may have either sign.
        assert [repr(as_f32(y) + (0.0 if order else -0.0)) for y in got] == [repr(y) for y in expected], via


@pytest.mark.parametrize(
    ("op", "attribute"), [("polygamma", "n=5"), ("polygamma", "n=12"), ("bessel_i", "order=6")]
)
def test_the_kernels_of_higher_orders_pass(prim, op, attribute):
    prim("check", op, "--attr", attribute, "--dtype", "f32", "--dtype", "f64", "--grad", 0, "--strict")
