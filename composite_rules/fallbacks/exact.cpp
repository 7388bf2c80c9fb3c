#include "prim/composite_rules/fallbacks/exact.h"

namespace prim::fallback {
namespace {

constexpr int most_terms = 120;

// Veltkamp's rounding. The product is exact, so a backend that fuses it with the sum changes nothing.
Value leading_digits(Value x, int digits) {
  const Value spread = x * std::ldexp(1.0, digits_of(x) - digits) + x;
  return spread - (spread - x);
}

// For |a| >= |b|.
Twofold ordered_sum(Value a, Value b) {
  const Value sum = a + b;
  return {sum, b - (sum - a)};
}

}  // namespace

Value nearest(Value x) {
  const Value below = floor(x);
  return where(x - below < 0.5, below, below + 1);
}

// exp comes near enough that a few digits of it are the power itself.
Value two_to(Value n) { return leading_digits(exp(n * constants::ln2()), 4); }

Value scaled(Value x, Value n) {
  const Value half = floor(n * 0.5);
  return x * two_to(half) * two_to(n - half);
}

Value series(Value x, double reach, const std::function<long double(int k)>& coefficient) {
  // In x / unit the coefficients are about as large as their terms, and so within the dtype's range.
  const long double unit = std::ldexp(1.0, std::ilogb(reach));
  const long double unseen = format_of(x.dtype()).unit_roundoff / 16;
  std::vector<double> coefficients;
  long double total = 0;
  for (int k = 0;; ++k) {
    if (k == most_terms) throw InternalError("a fallback's series does not converge");
    const long double next = coefficient(k);
    const long double term = std::abs(next) * std::pow(static_cast<long double>(reach), k);
    if (k > 1 && term < unseen * total) break;
    total += term;
    coefficients.push_back(static_cast<double>(next * std::pow(unit, k)));
  }
  const Value z = unit == 1 ? x : x * static_cast<double>(1 / unit);
  Value sum = full_like(x, coefficients.back());
  for (size_t k = coefficients.size() - 1; k-- > 0;) sum = sum * z + coefficients[k];
  return sum;
}

Twofold twofold(Value like, double high, double low) {
  const double rounded = round_to(like.dtype(), high);
  return {full_like(like, rounded), full_like(like, (high - rounded) + low)};
}

Twofold halves(Value x) {
  const Value high = leading_digits(x, digits_of(x) / 2);
  return {high, x - high};
}

// Knuth's two-sum.
Twofold exact_sum(Value a, const Operand& b) {
  const Value sum = a + b;
  const Value from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// Dekker's product.
Twofold exact_product(Value a, Value b) {
  const Twofold x = halves(a);
  const Twofold y = halves(b);
  const Value product = a * b;
  return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

Twofold add(const Twofold& a, const Twofold& b) {
  const Twofold sum = exact_sum(a.high, b.high);
  return ordered_sum(sum.high, sum.low + (a.low + b.low));
}

Twofold multiply(const Twofold& a, const Twofold& b) {
  const Twofold product = exact_product(a.high, b.high);
  return ordered_sum(product.high, product.low + (a.high * b.low + a.low * b.high));
}

// x = 2^n m with m near 1, and log m = 2 atanh(s) = 2s (1 + s^2 / 3 + s^4 / 5 + ...) for s = (m - 1) / (m +
// 1).
Twofold precise_log(Value x) {
  const Value n = nearest(log2(x));
  const Value m = scaled(x, -n);
  const Twofold divisor = exact_sum(m, 1);
  const Value quotient = (m - 1) / divisor.high;
  const Twofold back = exact_product(quotient, divisor.high);
  const Twofold s{quotient, (m - 1 - back.high - back.low - quotient * divisor.low) / divisor.high};
  const Twofold z = multiply(s, s);
  const Value rest = z.high * series(z.high, 0.03, [](int k) { return 1.0L / (2 * k + 5); });
  const Twofold tail =
      multiply(z, add(twofold(x, 0x1.5555555555555p-2, 0x1.5555555555555p-56), twofold(rest)));
  const Twofold half = add(s, multiply(s, tail));
  const Twofold ln2 = twofold(x, 0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56);
  return add(multiply(twofold(n), ln2), {half.high * 2, half.low * 2});
}

}  // namespace prim::fallback
