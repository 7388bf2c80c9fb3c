// Each elementwise primitive's partial derivatives, as (g, operands..., result) -> g times the derivative.
// Reverse mode passes a cotangent as g, and the checker an error radius.
#include <cmath>

#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

using V = Value;

V gaussian_slope(V x) { return exp(-square(within_tails(x))) * (2 / constants::sqrt_pi()); }

// As in PyTorch, a tie shares the gradient evenly.
V shared_at_tie(V g, V a, V b, V /*y*/) { return where(equal(a, b), g * 0.5, g); }

// b / (a^2 + b^2), scaled so that neither square leaves the range; 0 at the origin and at infinity.
V turning(V a, V b) {
  const V size = cancelling(max(abs(a), abs(b)));
  const V u = a / size, v = b / size;
  return where((size <= 0) | equal(size, HUGE_VAL), 0, v / (square(u) + square(v)) / size);
}

// trunc(a / b). The remainder tells where the quotient was rounded up to a whole number.
V whole_quotient(V a, V b, V remainder) {
  const V quotient = abs(a / b), whole = floor(quotient);
  const V too_large = equal(quotient, whole) & (abs(remainder) > abs(b) * 0.5);
  return where(equal(b, 0), 0, copysign(where(too_large, whole - 1, whole), a / b));
}

// Derivative j by b of a^b b (b - 1) ... (b - i + 1), over a^b. Each derivative by b of a^b brings a log(a).
V power_factor(V a, V b, int64_t i, int64_t j) {
  Values derivatives{full_like(a, 1)};
  for (int64_t k = 0; k < j; ++k) derivatives.push_back(derivatives.back() * (log2(a) * constants::ln2()));
  for (int64_t step = 0; step < i; ++step) {
    const V falling = b - static_cast<double>(step);
    for (int64_t k = j; k > 0; --k)
      derivatives[k] = derivatives[k] * falling + derivatives[k - 1] * static_cast<double>(k);
    derivatives[0] = derivatives[0] * falling;
  }
  return derivatives[j];
}

// a^b, differentiated i times by a and j times by b, as one product: a sum of powers would be inf - inf.
V power_derivative(V a, V b, const Attributes& orders) {
  const int64_t i = orders.integer("by_a"), j = orders.integer("by_b");
  // b - i would round away a small b and the parity of a huge one, so there the power is divided by a
  // instead.
  const V divided = ((abs(b) < 0.5) & !equal(a, 0)) | (abs(b) > 0x1p23);
  const V exponent = i == 0 ? b : where(divided, b, b - static_cast<double>(i));
  const V factor = power_factor(a, b, i, j);
  // A logarithm may be so small that the power overflows first, unless it is taken in two halves.
  // The sign of a zero counts only for a whole b, which a rounded exponent may pass for.
  const V base = where(equal(a, 0) & (floor(b) < b), 0, a);
  const V power = pow(base, j == 0 ? exponent : exponent * 0.5);
  V result = j == 0 ? factor * power : power * factor * power;
  for (int64_t k = 0; k < i; ++k) result = result / where(divided, where(equal(a, 0), copysign(1, a), a), 1);
  // As in PyTorch, x^0 has slope 0 even at 0, and 0^x has slope 0 from 0 up.
  const V flat = j == 0 ? equal(factor, 0) : equal(power, 0);
  return where(i == 0 ? flat | (equal(a, 0) & (b >= 0)) : flat, 0, result);
}

V power_slope(V a, V b, int64_t by_a, int64_t by_b) {
  return call("pow_derivative", {a, b}, {{"by_a", by_a}, {"by_b", by_b}});
}

// The mixed derivatives overflow at different places, and one that is not asked for must not spoil the
// others.
Values power_derivative_vjp(V a, V b, V g, const Attributes& orders) {
  const int64_t i = orders.integer("by_a"), j = orders.integer("by_b");
  const auto times = [&](V slope) { return g * where(equal(g, 0) & equal(abs(slope), HUGE_VAL), 0, slope); };
  return {times(power_slope(a, b, i + 1, j)), times(power_slope(a, b, i, j + 1))};
}

}  // namespace

void define_partials(Catalogue& ops) {
  const auto partials = [&](std::string_view op, std::vector<Partial> list) {
    ops.edit(op).partials = std::move(list);
  };
  const Partial one{[](const Values& values, const Attributes&) { return values[0]; }};
  const Partial minus_one{[](const Values& values, const Attributes&) { return -values[0]; }};
  // Negated, so that a NaN reaches the gradient as it does the result.
  const Formula a_is_least = [](V a, V b) { return !(b < a); };
  const Formula b_is_least = [](V a, V b) { return !(a < b); };

  partials("add", {one, one});
  partials("sub", {one, minus_one});
  partials("neg", {minus_one});
  partials("mul", {{[](V g, V, V b, V) { return g * b; }}, {[](V g, V a, V, V) { return g * a; }}});
  partials("div", {{[](V g, V, V b, V) { return g / b; }}, {[](V g, V, V b, V y) { return -(y / b) * g; }}});
  partials("abs", {{[](V g, V x, V) { return where(x < 0, -g, where(x > 0, g, 0)); }}});
  // Ordered comparisons, unlike an equality, mark a kink for the checker.
  partials("copysign",
           {{[](V g, V a, V, V y) { return where((a <= 0) & (a >= 0), 0, where(equal(a, y), g, -g)); }}, {}});
  partials("sqrt", {{[](V g, V, V y) { return g / (2 * y); }}});
  partials("maximum", {{shared_at_tie, b_is_least}, {shared_at_tie, a_is_least}});
  partials("minimum", {{shared_at_tie, a_is_least}, {shared_at_tie, b_is_least}});
  partials(
      "where",
      {{}, {one.times, [](V mask, V, V) { return mask; }}, {one.times, [](V mask, V, V) { return !mask; }}});

  partials("exp", {{[](V g, V, V y) { return g * y; }}});
  // y + 1 would cancel for negative x.
  partials("expm1", {{[](V g, V x, V) { return g * exp(x); }}});
  partials("log2", {{[](V g, V x, V) { return g * (1 / constants::ln2()) / x; }}});
  partials("log1p", {{[](V g, V x, V) { return g / (1 + x); }}});
  partials("erf", {{[](V g, V x, V) { return g * gaussian_slope(x); }}});
  partials("erfc", {{[](V g, V x, V) { return -g * gaussian_slope(x); }}});
  partials("sin", {{[](V g, V x, V) { return g * cos(x); }}});
  partials("cos", {{[](V g, V x, V) { return -g * sin(x); }}});
  partials("fmod", {one, {[](V g, V a, V b, V y) { return -g * whole_quotient(a, b, y); }}});
  partials("atan2", {{[](V g, V a, V b, V) { return g * turning(a, b); }},
                     {[](V g, V a, V b, V) { return -g * turning(b, a); }}});
  ops.add({.name = "pow_derivative",
           .summary = "a derivative of pow",
           .inputs = {{"a"}, {"b"}},
           .attributes = {{"by_a", int64_t{1}}, {"by_b", int64_t{0}}},
           .listed = false,
           .rule = power_derivative,
           .vjp = power_derivative_vjp});
  partials("pow", {{[](V g, V a, V b, V) { return g * power_slope(a, b, 1, 0); }},
                   {[](V g, V a, V b, V) { return g * power_slope(a, b, 0, 1); }}});
  partials("erfinv", {{[](V g, V, V y) { return g * (exp(square(y)) * (constants::sqrt_pi() / 2)); }}});
  partials("lgamma", {{[](V g, V x, V) { return g * polygamma(0, x); }}});
  partials("polygamma",
           {{[](V g, V x, V, const Attributes& a) { return g * polygamma(a.integer("n") + 1, x); }}});
  // I(n)' = (I(n-1) + I(n+1)) / 2, which neither cancels nor divides by x.
  partials("bessel_i", {{[](V g, V x, V, const Attributes& a) {
             const int64_t n = a.integer("order");
             return g * (n == 0 ? bessel_i(x, 1) : bessel_i(x, n - 1) * 0.5 + bessel_i(x, n + 1) * 0.5);
           }}});
}

}  // namespace prim
