// Logarithms, and the functions that are built on one.
#include "prim/composite_rules/functions.h"

namespace prim {
namespace {

// Around 1/2 the odds less 1 have the digits that the odds lack.
Value log_odds(Value x) { return where(x < 0.25, log(x) - log1p(-x), log1p((2 * x - 1) / (1 - x))); }

// x * logarithm, and 0 where x is, unless y is NaN.
Value weighted(Value x, Value y, Value logarithm) {
  return where(equal(x, 0) & equal(y, y), 0, x * logarithm);
}

}  // namespace

void declare_logarithms(Catalogue& ops) {
  const Input positive{.name = "x", .domain = {0}};
  constexpr Contract relative{.exact_inputs = true};

  ops.add({.name = "log",
           .summary = "natural logarithm",
           .inputs = {positive},
           .contract = relative,
           .rule = [](Value x) { return log2(x) * constants::ln2(); }});

  ops.add({.name = "log10",
           .summary = "logarithm to base 10",
           .inputs = {positive},
           .contract = relative,
           .rule = [](Value x) { return log2(x) * (constants::ln2() / constants::ln10()); }});

  ops.add({.name = "exp2", .summary = "2^x", .rule = [](Value x) { return pow(2, x); }});

  ops.add(
      {.name = "logit",
       .summary = "log(x / (1 - x)), with x first clamped to [eps, 1 - eps] unless eps is negative",
       .notes =
           "Without eps it is infinite at 0 and 1, and NaN beyond them. The slope is 0 where x was moved, "
           "and "
           "not at the bounds themselves. 1 - eps is not rounded, so the two extremes are opposites; PyTorch "
           "rounds it to the dtype, which in f32 moves logit(1, 1e-6) from 13.816 to 13.802.",
       .inputs = {{.name = "x", .domain = {0, 1}}},
       .attributes = {{"eps", -1.0, {1e-6, 0.3}}},
       .validate =
           [](const Attributes& a) {
             if (!(a.number("eps") <= 1))
               fail("logit: eps is {}; it must be at most 1, or negative for none", a.number("eps"));
           },
       .rule =
           [](Value x, const Attributes& a) {
             const double eps = a.number("eps");
             if (eps < 0) return log_odds(x);
             const Value y = log_odds(where(functions::is_clamped(x, eps), eps, x));
             return where(x < eps, y, where(1 - x < eps, -y, y));
           }});

  ops.add({.name = "logaddexp",
           .summary = "log(e^a + e^b)",
           .notes = "Two equal infinities give that infinity, and share the gradient evenly.",
           .inputs = {{"a"}, {"b"}},
           .rule = [](Value a, Value b) { return max(a, b) + log1p(exp(-abs(functions::gap(a, b)))); }});

  ops.add({.name = "logaddexp2",
           .summary = "log2(2^a + 2^b)",
           .notes = "Two equal infinities give that infinity, and share the gradient evenly.",
           .inputs = {{"a"}, {"b"}},
           .rule = [](Value a, Value b) {
             return max(a, b) + log1p(exp(abs(functions::gap(a, b)) * -constants::ln2())) / constants::ln2();
           }});

  ops.add({.name = "xlogy",
           .summary = "x * log(y), and 0 where x is 0 and y is not NaN",
           .notes =
               "Where x is 0 and y <= 0 both slopes are 0. At y = 0 PyTorch's slope by y is NaN there, which "
               "would spoil the gradient of an entropy with an empty class.",
           .inputs = {{"x"}, {.name = "y", .domain = {0}}},
           .rule = [](Value x, Value y) { return weighted(x, y, log(y)); }});

  ops.add(
      {.name = "xlog1py",
       .summary = "x * log1p(y), and 0 where x is 0 and y is not NaN",
       .notes = "Where x is 0 and y <= -1 both slopes are 0. At y = -1 PyTorch's slope by y is NaN there.",
       .inputs = {{"x"}, {.name = "y", .domain = {-1}}},
       .rule = [](Value x, Value y) { return weighted(x, y, log1p(y)); }});

  ops.add({.name = "entr",
           .summary = "-x * log(x); 0 at 0, and -inf below",
           .notes = "The slope is inf at 0, and NaN below.",
           .inputs = {positive},
           .rule = [](Value x) { return where(x < 0, -HUGE_VAL, where(equal(x, 0), 0, -x * log(x))); }});
}

}  // namespace prim
