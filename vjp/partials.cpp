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
  return where(equal(size, 0) | equal(size, HUGE_VAL), 0, v / (square(u) + square(v)) / size);
}

// trunc(a / b), from the remainder: the rounded quotient may lie on the wrong side of a whole number.
V whole_quotient(V a, V b, V remainder) { return stop_gradient(where(equal(b, 0), 0, (a - remainder) / b)); }

// b a^(b - 1), and 0 where b is 0. For a small b, b - 1 would round, and its power overflow too soon.
V slope_by_base(V a, V b, V y) {
  return where((abs(b) < 0.5) & !equal(a, 0), b * y / a, where(equal(b, 0), 0, b * pow(a, b - 1)));
}

// a^b log(a) in two halves, since a^b may overflow first. As in PyTorch, it is 0 where a is 0 and b >= 0.
V slope_by_exponent(V a, V b) {
  const V half = pow(a, b * 0.5);
  return where(equal(half, 0) | (equal(a, 0) & equal(b, 0)), 0, half * (log2(a) * constants::ln2()) * half);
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
  partials("pow", {{[](V g, V a, V b, V y) { return g * slope_by_base(a, b, y); }},
                   {[](V g, V a, V b, V) { return g * slope_by_exponent(a, b); }}});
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
