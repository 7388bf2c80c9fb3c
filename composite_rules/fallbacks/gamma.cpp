// lgamma and its derivatives.
#include <numbers>

#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/fallbacks/exact.h"
#include "prim/composite_rules/fallbacks/fallbacks.h"

namespace prim::fallback {
namespace {

constexpr long double pi = std::numbers::pi_v<long double>;

// zeta(k) - 1 for k >= 2: the first terms, and Euler and Maclaurin's sum of the rest.
long double zeta_excess(int k) {
  constexpr int first = 400;
  const long double n = first;
  const long double s = k;
  long double sum =
      std::pow(n, -s) * (n / (s - 1) + 0.5L + s / (12 * n) - s * (s + 1) * (s + 2) / (720 * n * n * n));
  for (int i = first - 1; i > 1; --i) {
    long double power = 1;
    for (int j = 0; j < k; ++j) power *= i;
    sum += 1 / power;
  }
  return sum;
}

// B(2k) / (2k)!, for k >= 1.
long double bernoulli_share(int k) {
  return (k % 2 == 1 ? 2 : -2) * (1 + zeta_excess(2 * k)) / std::pow(2 * pi, 2 * k);
}

// The part of polygamma n's asymptotic series, and lgamma's for n = -1, that is in Bernoulli numbers: the sum
// over k >= 1 of B(2k) (2k + n - 1)! / (2k)! / y^(2k - 2).
Value bernoulli_series(int n, Value y, double least) {
  return series(square(1 / y), 1 / (least * least),
                [&](int k) { return bernoulli_share(k + 1) * std::tgamma(2.0L * k + 2 + n); });
}

Value is_pole(Value x) { return (x <= 0) & equal(floor(x), x); }

Value raised(Value x, int power) {
  if (power == 1) return x;
  const Value even = square(raised(x, power / 2));
  return power % 2 == 0 ? even : even * x;
}

// (m - 1)! / y^m, which overflows and underflows only where the result does.
Value factorial_over_power(int m, Value y) {
  return raised(static_cast<double>(std::pow(std::tgamma(static_cast<long double>(m)), 1.0L / m)) / y, m);
}

// How far the recurrence moves the argument, for the asymptotic series to reach the dtype's precision.
int shift_for(int n, Value x) { return digits_of(x) / 6 + n / 2 + 2; }

// As the difference from its value at its root, term by term, so that nothing cancels there.
Value digamma_of_positive(Value x) {
  constexpr double root = 0x1.762d86356be3fp+0;
  const int shift = shift_for(0, x);
  const Twofold precise_root = twofold(x, root, 0x1.b86a722197829p-54);
  const Value d = x - precise_root.high - precise_root.low;
  const auto below_log = [&](Value y) { return (0.5 + bernoulli_series(0, y, shift) / y) / y; };
  Value sum = prim::log1p(d / (root + shift)) + (below_log(precise_root.high + shift) - below_log(x + shift));
  for (int k = shift - 1; k >= 0; --k) sum = sum + d / (root + k) / (x + k);
  return where(is_infinite(x), x, sum);
}

Value polygamma_of_positive(int n, Value x) {
  if (n == 0) return digamma_of_positive(x);
  const int shift = shift_for(n, x);
  const Value y = x + shift;
  const Value corrections = bernoulli_series(n, y, shift) / std::tgamma(n);
  Value sum = factorial_over_power(n, y) * (1 + (0.5 * n + corrections / y) / y);
  for (int k = shift - 1; k >= 0; --k) sum = sum + factorial_over_power(n + 1, x + k);
  return n % 2 == 1 ? sum : -sum;
}

// For -3.5 <= x < 8.5: the Taylor series about 2, and the logarithm of the recurrence's factors that lead
// there. The two cancel near the zeros and the extremes, so the second is in doubled precision.
Value lgamma_near(Value x) {
  const Value n = nearest(x);
  const Value z = x - n;
  const Value about_two = z * series(z, 0.5, [](int k) {
                            if (k == 0) return 1 - std::numbers::egamma_v<long double>;
                            return (k % 2 == 1 ? 1 : -1) * zeta_excess(k + 1) / (k + 1);
                          });
  const Value rises = n < 2;
  const Twofold one = twofold(full_like(x, 1));
  Twofold product = one;
  for (int i = 0; i < 6; ++i) {
    const Twofold factor = exact_sum(x, where(rises, full_like(x, i), -1 - i));
    product = multiply(product, where(abs(n - 2) > i, factor, one));
  }
  const Twofold logarithm = precise_log(abs(product.high));
  const Value low = logarithm.low + product.low / product.high;
  return where(rises, about_two - logarithm.high - low, about_two + low + logarithm.high);
}

}  // namespace

// Stirling's series far out, and gamma(x) gamma(-x) = -pi / (x sin(pi x)) for x far below 0.
Value lgamma(Value x) {
  constexpr double far_from = 8.25;
  const Value reflects = x < -3.5;
  const Value y = where(reflects, -x, x);
  const auto constant = static_cast<double>((std::log(2 * pi) - 1) / 2);
  const Value stirling = (y - 0.5) * (log(y) - 1) + (constant + bernoulli_series(-1, y, far_from) / y);
  const Value direct = where(y < far_from, lgamma_near(y), stirling);
  const Value r = abs(x - nearest(x));
  const Value sine_over_pi =
      r * series(square(r), 0.25, [](int k) { return std::pow(-pi * pi, k) / std::tgamma(2 * k + 2.0L); });
  return where(is_pole(x), HUGE_VAL, where(reflects, -log(y * sine_over_pi) - direct, direct));
}

// Below 0, f(x) - (-1)^n f(1 - x) has period 1, so it is taken at the distance s from the nearest integer.
Value polygamma(int64_t order, Value x) {
  const auto n = static_cast<int>(order);
  const double parity = n % 2 == 0 ? 1 : -1;
  const Value r = x - nearest(x);
  const Value s = abs(r);
  const Value direct = polygamma_of_positive(n, where(x < 0, 1 - x, x));
  const Value periodic = polygamma_of_positive(n, s) - parity * polygamma_of_positive(n, 1 - s);
  const Value reflected = parity * direct + where(r < 0, -parity * periodic, periodic);
  const Value at_integer =
      n == 0 ? full_like(x, NAN) : where(is_infinite(x), NAN, full_like(x, -parity * HUGE_VAL));
  const Value at_pole = where(equal(x, 0), n % 2 == 0 ? -1 / x : full_like(x, HUGE_VAL), at_integer);
  return where(is_pole(x), at_pole, where(x < 0, reflected, direct));
}

}  // namespace prim::fallback
