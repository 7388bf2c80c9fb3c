// The VJPs of the elementary functions.
#include "prim/composite_rules/functions.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/special_vjps.h"

namespace prim {
namespace {

Value one_minus_square(Value x) { return call("one_minus_square", {x}); }
Value direction(const Operand& a, const Operand& b) { return call("direction", {a, b}); }

void define_logarithms(Catalogue& ops) {
  // Going through log2 would round twice more, and overflow sooner.
  ops.edit("log").vjp = [](Value x, Value dy) { return dy / x; };
  ops.edit("log10").vjp = [](Value x, Value dy) { return dy * (1 / constants::ln10()) / x; };
  ops.edit("exp2").vjp = [](Value x, Value dy) { return dy * constants::ln2() * call("exp2", {x}); };
  ops.edit("entr").vjp = [](Value x, Value dy) { return -dy * (1 + log(x)); };

  // As a sum, whose derivatives have one pole to a term. Those of 1 / (x (1 - x)) are inf - inf near 0.
  ops.edit("logit").vjp = [](Value x, Value dy, const Attributes& a) {
    const Value dx = where((x < 0) | (x > 1), std::nan(""), dy / x + dy / (1 - x));
    return a.number("eps") < 0 ? dx : where(functions::is_clamped(x, a.number("eps")), 0, dx);
  };

  // The rules' two kinks cancel where a is b, but their derivatives do not.
  const auto shares = [](Value z, Value dy) { return Values{dy * sigmoid(z), dy * sigmoid(-z)}; };
  ops.edit("logaddexp").vjp = [=](Value a, Value b, Value dy) { return shares(functions::gap(a, b), dy); };
  ops.edit("logaddexp2").vjp = [=](Value a, Value b, Value dy) {
    return shares(functions::gap(a, b) * constants::ln2(), dy);
  };

  // The rules are constant where x is 0, but the slope by x is not 0 there.
  const auto weighted = [](Value x, Value argument, Value logarithm, Value dy) {
    const Value undefined = equal(x, 0) & (argument <= 0);
    return Values{where(undefined, 0, dy * logarithm), where(undefined, 0, dy * (x / argument))};
  };
  ops.edit("xlogy").vjp = [=](Value x, Value y, Value dy) { return weighted(x, y, log(y), dy); };
  ops.edit("xlog1py").vjp = [=](Value x, Value y, Value dy) { return weighted(x, 1 + y, log1p(y), dy); };
}

void define_helpers(Catalogue& ops) {
  // The product keeps its digits near 1, but its derivative would cancel near 0.
  ops.add({.name = "one_minus_square",
           .summary = "1 - x^2",
           .listed = false,
           .rule = [](Value x) { return (1 - x) * (1 + x); },
           .vjp = [](Value x, Value dy) { return -2 * x * dy; }});

  // The quotient's own derivative by a would cancel where a is the longer side.
  ops.add({.name = "direction",
           .summary = "a / hypot(a, b), and 0 at the origin",
           .inputs = {{"a"}, {"b"}},
           .listed = false,
           .rule =
               [](Value a, Value b) {
                 const auto [longer, side, hypotenuse] = functions::scaled_triangle(a, b);
                 // An ordered comparison, unlike an equality, marks the kink for the checker.
                 const Value finite = where((longer <= 0) | equal(longer, HUGE_VAL), 0, side / hypotenuse);
                 return where(equal(abs(a), HUGE_VAL), copysign(1, a), finite);
               },
           .vjp =
               [](Value a, Value b, Value dy) {
                 const Value length = call("hypot", {a, b});
                 const Value turn = where(equal(length, 0), 0, dy * direction(b, a) / length);
                 return Values{turn * direction(b, a), -turn * direction(a, b)};
               }});
}

// The rules are pieced together around 0 or through a square root, where their own derivatives are 0 * inf.
void define_trigonometry(Catalogue& ops) {
  ops.edit("tan").vjp = [](Value x, Value dy) { return dy * (1 + square(call("tan", {x}))); };
  ops.edit("asin").vjp = [](Value x, Value dy) { return dy / sqrt(one_minus_square(x)); };
  ops.edit("acos").vjp = [](Value x, Value dy) { return -dy / sqrt(one_minus_square(x)); };
  ops.edit("hypot").vjp = [](Value a, Value b, Value dy) {
    return Values{dy * direction(a, b), dy * direction(b, a)};
  };
  ops.edit("sinh").vjp = [](Value x, Value dy) { return dy * call("cosh", {x}); };
  ops.edit("cosh").vjp = [](Value x, Value dy) { return dy * call("sinh", {x}); };
  ops.edit("asinh").vjp = [](Value x, Value dy) { return dy * direction(1, x); };
  ops.edit("acosh").vjp = [](Value x, Value dy) { return dy / sqrt(x - 1) / sqrt(x + 1); };
  ops.edit("atanh").vjp = [](Value x, Value dy) { return dy / one_minus_square(x); };
}

}  // namespace

void define_function_vjps(Catalogue& ops) {
  define_logarithms(ops);
  define_helpers(ops);
  define_trigonometry(ops);
  define_special_vjps(ops);
}

}  // namespace prim
