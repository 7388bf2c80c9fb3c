#include "prim/checker/lambda.h"

#include <cmath>

#include "tests/catch.h"

using namespace prim;

namespace {

void relu(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] < 0 ? 0 : x[i];
}

const CheckOptions quick{.shapes = {{1000}}};

}  // namespace

TEST_CASE("a function and its gradient are checked in one line") {
  CHECK(check("relu", relu, [](const float* x, const float* dy, float* dx, size_t n) {
    for (size_t i = 0; i < n; ++i) dx[i] = x[i] >= 0 ? dy[i] : 0;
  }));
}

TEST_CASE("the report names the slope seen at a kink") {
  const Report report = check(
      "relu", relu,
      [](const float* x, const float* dy, float* dx, int64_t n) {
        for (int64_t i = 0; i < n; ++i) dx[i] = x[i] == 0 ? dy[i] / 2 : (x[i] > 0 ? dy[i] : 0);
      },
      quick);
  CHECK(report.verdict() == Verdict::pass);
  CHECK_THAT(report.results.at(1).notes.at(0), mentions("slope 0.5 at the kink x = 0"));
}

TEST_CASE("assert_correct throws the report") {
  const auto drops_nan = [](const float* x, float* y, int64_t n) {
    for (int64_t i = 0; i < n; ++i) y[i] = std::fmax(x[i], 0.0F);
  };
  CHECK_THROWS_WITH(assert_correct("relu", drops_nan, quick),
                    mentions("gives a number where the result is NaN"));
  CHECK_NOTHROW(assert_correct("relu", drops_nan, {.shapes = {{1000}}, .assume = {"finite=true"}}));
}

TEST_CASE("a stray write in the user's own process meets a canary") {
  const Report report = check(
      "relu",
      [](const float* x, float* y, int64_t n) {
        relu(x, y, n);
        y[n] = 0;
      },
      quick);
  CHECK(report.results[0].findings.at(0).detail == "writes 1 element past the end of y");
}

TEST_CASE("a rule serves as the op, and double gives f64") {
  const Report report = check(
      "a * a + b",
      [](const double* a, const double* b, double* y, int64_t n) {
        for (int64_t i = 0; i < n; ++i) y[i] = std::fma(a[i], a[i], b[i]);
      },
      quick);
  CHECK(report);
  CHECK(report.results[0].dtype == DType::f64);
}

TEST_CASE("a function that does not fit the op is refused before it is called") {
  CHECK_THROWS_WITH(check("rms_norm", relu),
                    "rms_norm: the forward function must take (x, weight, y, rows, cols)");
  CHECK_THROWS_WITH(check("relu", [](const uint16_t*, uint16_t*, int64_t) {}), mentions("name one dtype"));
}
