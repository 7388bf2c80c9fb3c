"""A user's kernels that give one number a row."""

import pytest

# One pass, with a running maximum. Without the guard, a row that starts masked gives -inf minus -inf.
ONLINE_LOGSUMEXP = """#include <math.h>
#include <prim/plugin.h>
static const char* run(const PrimCall* call) {
  const DLTensor* x = call->inputs;
  const int64_t rows = x->shape[0], cols = x->shape[1];
  const float* from = (const float*)x->data;
  for (int64_t r = 0; r < rows; ++r) {
    double peak = -INFINITY, sum = 0;
    for (int64_t i = 0; i < cols && i < MOST; ++i) {
      const double v = from[r * cols + i];
      if (GUARD && v == -INFINITY) continue;
      if (v > peak) sum = sum * exp(peak - v) + 1, peak = v;
      else sum += GUARD && v == peak ? TIE : exp(v - peak);
    }
    ((float*)call->outputs->data)[r] = peak + log(sum);
  }
  return NULL;
}
const PrimPlugin* prim_plugin(void) {
  static const PrimPlugin plugin = {PRIM_PLUGIN_VERSION, 0, 0, run};
  return &plugin;
}
"""

CROSS_ENTROPY = """#include <math.h>
#include <stdint.h>
static double log_sum(const float* x, int64_t cols, double* peak) {
  double sum = 0;
  *peak = -INFINITY;
  for (int64_t i = 0; i < cols; ++i) *peak = fmax(*peak, x[i]);
  for (int64_t i = 0; i < cols; ++i) sum += exp(x[i] - *peak);
  return log(sum);
}
void forward(const float* x, const int64_t* target, float* y, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols) {
    double peak;
    const double spread = log_sum(x, cols, &peak);
    y[r] = target[r] == -100 ? 0 : spread - (x[target[r]] - peak);
  }
}
void backward(const float* x, const int64_t* target, const float* dy, float* dx, int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; ++r, x += cols, dx += cols) {
    double peak;
    const double spread = log_sum(x, cols, &peak);
    for (int64_t i = 0; i < cols; ++i)
      dx[i] = IGNORES && target[r] == -100 ? 0 : (exp(x[i] - peak - spread) - (i == target[r])) * dy[r];
  }
}
"""


def verdicts(report):
    return [result["verdict"] for result in report["results"]]


@pytest.mark.parametrize("op", ["logsumexp", "softmax_cross_entropy", "l2_normalize"])
def test_a_stub_passes(prim, op):
    stub = prim.write("stub.c", prim("stub", op).stdout)
    assert verdicts(prim.report(op, "--kernel", stub)) == ["pass", "pass"]


@pytest.mark.parametrize(
    ("flags", "probe"),
    [
        ("-DGUARD=1 -DTIE=1 -DMOST=INT64_MAX", None),
        ("-DGUARD=0 -DTIE=1 -DMOST=INT64_MAX", "masks"),
        ("-DGUARD=1 -DTIE=0 -DMOST=INT64_MAX", "constant_rows"),
        ("-DGUARD=1 -DTIE=1 -DMOST=32768", "long_rows"),
    ],
)
def test_the_hard_rows_find_the_faults_of_an_online_logsumexp(prim, flags, probe):
    kernel = prim.write("k.c", ONLINE_LOGSUMEXP)
    report = prim.report("logsumexp", "--kernel", kernel, f"--cflags={flags}", status=1 if probe else 0)
    assert [finding["probe"] for finding in report["results"][0]["findings"]][:1] == (
        [probe] if probe else []
    )


@pytest.mark.parametrize(("ignores", "expected"), [(1, ["pass", "pass"]), (0, ["pass", "fail"])])
def test_a_cross_entropy_kernel_meets_ignored_labels(prim, ignores, expected):
    kernel = prim.write("k.c", CROSS_ENTROPY)
    arguments = ["softmax_cross_entropy", "--kernel", kernel, f"--cflags=-DIGNORES={ignores}"]
    assert verdicts(prim.report(*arguments, status=1 - ignores)) == expected
