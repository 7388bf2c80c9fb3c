// The error functions and the Bessel functions.
#include <numbers>

#include "prim/composite_rules/fallbacks/exact.h"
#include "prim/composite_rules/fallbacks/fallbacks.h"

namespace prim::fallback {

Value erf(Value x) {
  const Value near = x * series(square(x), 1, [](int k) {
                       return (k % 2 == 0 ? 2 : -2) * std::numbers::inv_sqrtpi_v<long double> /
                              (std::tgamma(k + 1.0L) * (2 * k + 1));
                     });
  return where(abs(x) < 1, near, copysign(1 - prim::erfc(abs(x)), x));
}

// erfc x = (2x / pi) exp(-x^2) times the integral of exp(-t^2) / (t^2 + x^2) over t > 0. The midpoint rule
// with step h errs by exp(-pi^2 / h^2), once the share of the poles at t = +-ix is added. Every term is
// positive.
Value erfc(Value x) {
  const double step = x.dtype() == DType::f64 ? 0.5 : 0.6875;
  const double unseen = format_of(x.dtype()).unit_roundoff / 16;
  const Value y = min(abs(x), 28);
  const Twofold z = exact_product(y, y);
  Value sum = full_like(x, 0);
  for (int k = static_cast<int>(std::sqrt(-std::log(unseen)) / step); k >= 0; --k) {
    const long double t = (k + 0.5) * step;
    const auto weight = static_cast<double>(std::exp(-t * t) * 2 * step / std::numbers::pi_v<long double>);
    sum = sum + weight / (z.high + static_cast<double>(t * t));
  }
  const Value poles = where(y < std::numbers::pi / step, 2 / (1 + exp(y * (2 * constants::pi() / step))), 0);
  const Value factor = y * sum;
  const Value tail = (factor - factor * z.low) * exp(-z.high) + poles;
  return where(x < 0, 2 - tail, tail);
}

// Winitzki's estimate is right to 3 digits, and each of Halley's steps trebles them.
Value erfinv(Value x) {
  constexpr double shape = 0.147;
  const Value p = abs(x);
  const Value w = -prim::log1p(-square(p));
  const Value t = 2 / (std::numbers::pi * shape) - w * 0.5;
  Value y = sqrt(max(sqrt(square(t) + w / shape) - t, 0));
  for (int step = x.dtype() == DType::f64 ? 3 : 2; step > 0; --step) {
    const Value excess = where(p < 0.5, prim::erf(y) - p, (1 - p) - prim::erfc(y));
    const Value newton = excess * exp(square(y)) * (constants::sqrt_pi() / 2);
    y = y - newton / (1 + y * newton);
  }
  return copysign(where(equal(p, 1), HUGE_VAL, y), x);
}

// The power series, whose terms are all positive, up to where the asymptotic one reaches the dtype's
// precision.
Value bessel_i(Value x, int64_t order) {
  const auto n = static_cast<int>(order);
  const double far_from = 0.4 * digits_of(x) + 0.5 * n * n;
  const Value y = min(abs(x), tail_limit);
  Value near = series(square(y * 0.5), far_from * far_from / 4,
                      [&](int k) { return 1 / (std::tgamma(k + 1.0L) * std::tgamma(k + n + 1.0L)); });
  for (int k = 0; k < n; ++k) near = near * 0.5 * y;

  long double coefficient = std::numbers::inv_sqrtpi_v<long double> / std::numbers::sqrt2_v<long double>;
  const Value asymptotic = series(1 / y, 1 / far_from, [&](int k) {
    return k == 0 ? coefficient : coefficient *= ((2 * k - 1) * (2 * k - 1) - 4 * n * n) / (8.0L * k);
  });
  const Value root_of_growth = exp(y * 0.5);
  const Value size = where(y < far_from, near, root_of_growth * (asymptotic / sqrt(y)) * root_of_growth);
  return n % 2 == 0 ? size : copysign(size, x);
}

}  // namespace prim::fallback
