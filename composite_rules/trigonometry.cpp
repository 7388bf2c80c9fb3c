#include "prim/composite_rules/functions.h"

namespace prim {

functions::Triangle functions::scaled_triangle(Value a, Value b) {
  const Value longer = cancelling(max(abs(a), abs(b)));
  return {longer, a / longer, sqrt(square(a / longer) + square(b / longer))};
}

functions::Turned functions::half_turns(Value a) {
  const Value within_turn = a - 2 * floor(a * 0.5);
  const Value whole = floor(within_turn + 0.5), offset = within_turn - whole;
  const Value sign = where(equal(whole, 1), full_like(a, -1), 1);
  return {sign * sin(offset * constants::pi()), sign * sin((0.5 - abs(offset)) * constants::pi())};
}

namespace {

const Input within_one{.name = "x", .domain = {-1, 1}};

// 1 - x^2 would round away the digits that matter near 1.
Value other_side(Value x) { return sqrt((1 - x) * (1 + x)); }

// factor * e^a / 2, in two steps, since e^a overflows first.
Value half_exp(Value a, Value factor) {
  const Value root = exp(a * 0.5);
  return factor * 0.5 * root * root;
}

// log1p(a + b) for a, b >= 0. Large terms are halved, since their sum may overflow.
Value log1p_of_sum(Value a, Value b) {
  const Value large = a > 4;
  const Value logarithm = log1p(where(large, a * 0.5 + b * 0.5 - 0.5, a + b));
  return where(large, logarithm + constants::ln2(), logarithm);
}

void declare_circular(Catalogue& ops) {
  ops.add({.name = "tan", .summary = "tangent", .contract = {.exact_inputs = true}, .rule = [](Value x) {
             return sin(x) / cos(x);
           }});

  ops.add({.name = "asin",
           .aliases = {"arcsin"},
           .summary = "the inverse of sin, in [-pi/2, pi/2]",
           .notes = "NaN outside [-1, 1]. The slope at the ends is infinite.",
           .inputs = {within_one},
           .rule = [](Value x) { return atan2(x, other_side(x)); }});

  ops.add({.name = "acos",
           .aliases = {"arccos"},
           .summary = "the inverse of cos, in [0, pi]",
           .notes = "NaN outside [-1, 1]. The slope at the ends is infinite.",
           .inputs = {within_one},
           .rule = [](Value x) { return atan2(other_side(x), x); }});

  ops.add({.name = "atan",
           .aliases = {"arctan"},
           .summary = "the inverse of tan, in [-pi/2, pi/2]",
           .rule = [](Value x) { return atan2(x, 1); }});

  // Adding 0 makes every root +0.
  ops.add(
      {.name = "sinc",
       .summary = "sin(pi x) / (pi x), and 1 at 0",
       .notes =
           "Exactly 0 at the other integers. At the infinities it is its limit, 0, where PyTorch gives NaN.",
       .rule = [](Value x) {
         const Value a = abs(x);
         const Value quotient = functions::half_turns(a).sine / (a * constants::pi()) + 0;
         return where(equal(a, 0), 1, where(equal(a, HUGE_VAL), 0, quotient));
       }});

  ops.add({.name = "hypot",
           .summary = "sqrt(a^2 + b^2), without overflow or underflow on the way",
           .notes = "inf if either is infinite, even beside a NaN. Both slopes are 0 at the origin, as those "
                    "of a norm "
                    "are, where PyTorch gives NaN.",
           .inputs = {{"a"}, {"b"}},
           .rule = [](Value a, Value b) {
             const auto [longer, side, hypotenuse] = functions::scaled_triangle(a, b);
             const Value infinite = equal(abs(a), HUGE_VAL) | equal(abs(b), HUGE_VAL);
             return where(infinite, HUGE_VAL, where(equal(longer, 0), 0, longer * hypotenuse));
           }});
}

void declare_hyperbolic(Catalogue& ops) {
  ops.add({.name = "sinh", .summary = "hyperbolic sine", .rule = [](Value x) {
             return copysign(half_exp(abs(x), expm1(-2 * abs(x))), x);
           }});

  ops.add({.name = "cosh", .summary = "hyperbolic cosine", .rule = [](Value x) {
             return half_exp(abs(x), 1 + exp(-2 * abs(x)));
           }});

  ops.add({.name = "asinh", .aliases = {"arcsinh"}, .summary = "the inverse of sinh", .rule = [](Value x) {
             const Value a = abs(x);
             // sqrt(1 + a^2) - 1 is a^2 / (1 + sqrt(1 + a^2)). Above 1, a is divided out of that.
             const Value top = min(a, 1), unit = 1 / max(a, 1);
             return copysign(log1p_of_sum(a, a * (top / (unit + sqrt(square(unit) + square(top))))), x);
           }});

  ops.add({.name = "acosh",
           .aliases = {"arccosh"},
           .summary = "the inverse of cosh, from 0 up",
           .notes = "NaN below 1. The slope at 1 is infinite.",
           .inputs = {{.name = "x", .domain = {1}}},
           .rule = [](Value x) { return log1p_of_sum(x - 1, sqrt(x - 1) * sqrt(x + 1)); }});

  ops.add({.name = "atanh",
           .aliases = {"arctanh"},
           .summary = "the inverse of tanh",
           .notes = "Infinite at -1 and 1, and NaN beyond them.",
           .inputs = {within_one},
           .rule = [](Value x) { return copysign(log1p(2 * abs(x) / (1 - abs(x))) * 0.5, x); }});
}

}  // namespace

void declare_trigonometry(Catalogue& ops) {
  declare_circular(ops);
  declare_hyperbolic(ops);
}

}  // namespace prim
