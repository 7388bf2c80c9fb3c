// The normal distribution's function, its logarithm and its inverse, and erfcx, which carries their tails.
#include "prim/composite_rules/functions.h"

namespace prim {
namespace {

Value erfcx(Value x) { return call("erfcx", {x}); }

// How deep the continued fraction below must start for its error to be under 2^-62 at x. Each level damps the
// error of the next, and the first estimate has some digits of its own.
int64_t fraction_depth(double x, int64_t order) {
  int64_t depth = order;
  for (double error = 0x1p-6; error > 0x1p-62;) {
    const double twice = 2 * static_cast<double>(++depth);
    error *= twice / std::pow(x + std::sqrt(x * x + twice), 2);
  }
  return depth;
}

// With E(k) the k-fold integral of erfc, r(k) = E(k) / E(k - 1) = 1 / (2x + 2 (k + 1) r(k + 1)). Derivative n
// of erfcx is 2 / sqrt(pi) r(0), times -2k r(k) for each k from 1 to n.
Value by_continued_fraction(Value x, int64_t order, int64_t depth) {
  Value ratio = 1 / (x + sqrt(square(x) + static_cast<double>(2 * depth + 1)));
  Value product = full_like(x, 2 / constants::sqrt_pi());
  for (int64_t level = depth - 1; level >= 0; --level) {
    const auto k = static_cast<double>(level);
    ratio = 0.5 / (x + (k + 1) * ratio);
    if (level <= order) product = product * (level == 0 ? ratio : -2 * k * ratio);
  }
  return product;
}

// From f' = 2x f - 2 / sqrt(pi), which cancels more with each order as x grows.
Value by_recurrence(Value x, int64_t order) {
  Value lower = full_like(x, -2 / constants::sqrt_pi());
  Value derivative = exp(square(x)) * erfc(x);
  for (int64_t k = 0; k < order; ++k) {
    const Value next = 2 * x * derivative + lower;
    lower = derivative * static_cast<double>(2 * k + 2);
    derivative = next;
  }
  return derivative;
}

// The y with log_ndtr(y) = log(q), for q <= 1/8. Each of Halley's steps triples the digits, to 70 bits from a
// guess that is off by 0.03, and the guess's own rounding errors cancel.
Value lower_quantile(Value q, Value through_erfinv) {
  const Value logarithm = log(q), depth = -2 * logarithm;
  Value y = where(q > 0x1p-12, through_erfinv, -sqrt(depth - log(depth * (2 * constants::pi()))));
  for (int step = 0; step < 2; ++step) {
    y = cancelling(y);
    const Value tail = erfcx(y * (-1 / constants::sqrt2()));
    const Value slope = (constants::sqrt2() / constants::sqrt_pi()) / tail;
    const Value newton = (log(tail * 0.5) - square(y) * 0.5 - logarithm) / slope;
    y = y - newton / (1 + newton * (y + slope) * 0.5);
  }
  return y;
}

}  // namespace

Value functions::erfcx_derivative(Value x, int64_t order) {
  const double far = order == 0 ? 3 : (order == 1 ? 1.75 : 1);
  return where(x > far, by_continued_fraction(max(x, far), order, fraction_depth(far, order)),
               by_recurrence(min(x, far), order));
}

void declare_normal_functions(Catalogue& ops) {
  ops.add({.name = "erfcx",
           .summary = "e^(x^2) * erfc(x), which neither overflows nor vanishes for large x",
           .notes = "Above 3 the rule is a continued fraction, cut off where it is good to 2^-62.",
           .rule = [](Value x) { return functions::erfcx_derivative(x, 0); }});

  ops.add({.name = "ndtr",
           .summary = "P(N(0, 1) < x)",
           .notes = "Keeps its relative accuracy in the lower tail, where PyTorch's 1 + erf cancels to 0.",
           .rule = normal_cdf});

  ops.add({.name = "log_ndtr", .summary = "log(ndtr(x)), accurate in both tails", .rule = [](Value x) {
             const Value z = abs(x) * (1 / constants::sqrt2());
             return where(x < 0, log(erfcx(z) * 0.5) - x * (x * 0.5), log1p(erfc(z) * -0.5));
           }});

  // 2p - 1 rounds away a small p.
  ops.add(
      {.name = "ndtri",
       .summary = "the inverse of ndtr",
       .notes =
           "Infinite at 0 and 1, and NaN beyond them. In the tails the rule is two steps of Halley's method, "
           "good to 2^-62.",
       .inputs = {{.name = "x", .domain = {0, 1}}},
       // In the slope, a radius passes through erfcx's two factors apart, though their errors cancel.
       .contract = {.stability = 256},
       .rule = [](Value p) {
         const Value q = min(p, 1 - p);
         const Value central = erfinv(2 * q - 1) * constants::sqrt2();
         const Value y = where((q > 0.125) | equal(q, 0), central, lower_quantile(q, central));
         return where(p > 0.5, -y, y);
       }});
}

}  // namespace prim
