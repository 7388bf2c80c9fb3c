// Checks a lambda from C++.
#include <prim/checker/lambda.h>

#include <cmath>
#include <iostream>

int main() {
  const prim::Report report = prim::check("tanh", [](const float* x, float* y, int64_t n) {
    for (int64_t i = 0; i < n; ++i) y[i] = std::tanh(x[i]);
  });
  std::cout << report;
  return report.ok() ? 0 : 1;
}
