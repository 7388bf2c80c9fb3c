// Each elementwise primitive's partial derivatives, as (g, operands..., result) -> g times the derivative.
// Reverse mode passes a cotangent as g, and the checker an error radius.
#include "prim/primitives/value.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

using V = Value;

V gaussian_slope(V x) { return exp(-square(within_tails(x))) * (2 / constants::sqrt_pi()); }

// As in PyTorch, a tie shares the gradient evenly.
V shared_at_tie(V g, V a, V b, V /*y*/) { return where(equal(a, b), g * 0.5, g); }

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
  // I(n)' = (I(n-1) + I(n+1)) / 2, which neither cancels nor divides by x.
  partials("bessel_i", {{[](V g, V x, V, const Attributes& a) {
             const int64_t n = a.integer("order");
             return g * (n == 0 ? bessel_i(x, 1) : bessel_i(x, n - 1) * 0.5 + bessel_i(x, n + 1) * 0.5);
           }}});
}

}  // namespace prim
