"""The checker holds a rounding kernel to the right side of each jump."""

import pytest

KERNEL = """#include <math.h>
#include <stdint.h>
void forward(const double* from, double* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) { double x = from[i]; y[i] = FORMULA; }
}
"""


@pytest.mark.parametrize(
    ("op", "formula", "verdict"),
    [
        ("round", "nearbyint(x)", "pass"),
        ("round", "round(x)", "fail"),
        # Wrong only at the last number below a half, where the sum rounds up.
        ("round", "fabs(x) < 0.5 ? copysign(floor(fabs(x) + 0.5), x) : nearbyint(x)", "fail"),
        ("trunc", "trunc(x)", "pass"),
        ("trunc", "fabs(x) <= 0x1p31 ? copysign(fmin(trunc(x), INT32_MAX), x) : trunc(x)", "fail"),
        ("ceil", "x == 0 ? x : fabs(x) < 0x1p52 ? copysign(floor(x) + 1, x) : x", "fail"),
    ],
)
def test_a_rounding_kernel_is_judged_at_its_jumps(prim, op, formula, verdict):
    kernel = prim.write("kernel.c", KERNEL.replace("FORMULA", formula))
    report = prim.report(op, "--kernel", kernel, "--dtype", "f64", "--grad", 0, status=None)
    assert [result["verdict"] for result in report["results"]] == [verdict]
