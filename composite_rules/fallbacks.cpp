// The rules for a target that lacks a primitive. They count on add, sub, mul and div being correctly rounded.
// Derivatives never pass through them: a primitive has its own.
#include "prim/composite_rules/fallbacks/fallbacks.h"
#include "prim/composite_rules/composites.h"

namespace prim {
namespace {

// a where `prefers_a` holds, else b, and NaN if either is.
Value chosen(Value prefers_a, Value a, Value b) {
  return is_float(a.dtype()) ? where(equal(a, a), where(prefers_a, a, b), a) : where(prefers_a, a, b);
}

// As a < b, with -0 below 0.
Value below(Value a, Value b) {
  return is_float(a.dtype()) ? where(equal(a, b), copysign(1, a) < 0, a < b) : a < b;
}

}  // namespace

void declare_fallbacks(Catalogue& ops) {
  const auto rule = [&](std::string_view op, Formula formula) { ops.edit(op).rule = std::move(formula); };
  rule("neg", [](Value x) { return is_float(x.dtype()) ? x * -1 : 0 - x; });
  rule("abs", [](Value x) { return is_float(x.dtype()) ? copysign(x, 1) : where(x < 0, -x, x); });
  rule("le", [](Value a, Value b) { return (a < b) | equal(a, b); });
  rule("maximum", [](Value a, Value b) { return chosen(below(b, a), a, b); });
  rule("minimum", [](Value a, Value b) { return chosen(below(a, b), a, b); });
  rule("stop_gradient", [](Value x) { return x; });

  rule("fmod", fallback::fmod);
  rule("expm1", fallback::expm1);
  rule("log1p", fallback::log1p);
  rule("pow", fallback::pow);
  rule("sin", fallback::sin);
  rule("cos", fallback::cos);
  rule("atan2", fallback::atan2);
  rule("erf", fallback::erf);
  rule("erfc", fallback::erfc);
  rule("erfinv", fallback::erfinv);
  rule("lgamma", fallback::lgamma);
  rule("polygamma", [](Value x, const Attributes& a) { return fallback::polygamma(a.integer("n"), x); });
  rule("bessel_i", [](Value x, const Attributes& a) { return fallback::bessel_i(x, a.integer("order")); });

  rule("argsort", fallback::argsort);
  rule("linear_scan", fallback::linear_scan);
  rule("running_max", fallback::running_max);
  rule("matmul", fallback::matmul);

  // log2 is in the core, and log's rule uses it. This serves a target that has log in its place.
  rule("log2", fallback::log2);
}

}  // namespace prim
