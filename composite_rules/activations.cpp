// The smooth activations, and the list of the other families.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

constexpr Contract activation = activation_contract;

// x - tanh(x) cancels near 0. Lambert's fraction, tanh x = x / (1 + t) with t = x^2 / (3 + x^2 / (5 + ...)),
// gives it as x t / (1 + t) there. Cut at 21, that errs by under 2^-68 of the result, and is this quotient.
Value tanhshrink(Value x) {
  const Value s = square(x);
  const Value above = s * (4583103525.0 + s * (349188840.0 + s * (6891885.0 + s * (42900.0 + s * 65))));
  const Value below =
      13749310575.0 + s * (6547290750.0 + s * (413513100.0 + s * (7567560.0 + s * (45045.0 + s * 66))));
  return where(abs(x) < 1, x * (above / below), x - tanh(x));
}

void declare_sigmoids(Catalogue& ops) {
  // Split at 0 so that exp never overflows.
  ops.add({.name = "sigmoid",
           .aliases = {"expit"},
           .summary = "1 / (1 + e^-x)",
           .contract = activation,
           .rule = [](Value x) {
             const Value e = exp(-abs(x));
             return where(x < 0, e, 1) / (1 + e);
           }});

  // Through expm1, so that small x keep their relative accuracy.
  ops.add({.name = "tanh", .summary = "hyperbolic tangent", .contract = activation, .rule = [](Value x) {
             const Value e = expm1(-2 * abs(x));
             return copysign(e / (e + 2), x);
           }});

  ops.add({.name = "stanh",
           .summary = "scale_b * tanh(scale_a * x)",
           .attributes = {{"scale_a", 0.67, {-2.5}}, {"scale_b", 1.7159, {0.3}}},
           .contract = activation,
           .rule = [](Value x, const Attributes& a) {
             return a.number("scale_b") * tanh(a.number("scale_a") * x);
           }});

  ops.add({.name = "tanhshrink",
           .aliases = {"tanh_shrink"},
           .summary = "x - tanh(x)",
           .notes = "It keeps its relative accuracy near 0, where PyTorch's difference cancels.",
           .contract = activation,
           .rule = tanhshrink});

  ops.add({.name = "softsign",
           .summary = "x / (1 + |x|)",
           .notes = "At an infinity the result is the limit, 1 or -1, where PyTorch gives NaN.",
           .contract = activation,
           .rule = [](Value x) { return where(is_infinite(x), copysign(1, x), x / (1 + abs(x))); }});
}

void declare_softplus(Catalogue& ops) {
  ops.add({.name = "softplus",
           .summary = "log(1 + e^(beta x)) / beta; x where beta x > threshold",
           .notes = "There is no threshold unless one is asked for. PyTorch's default of 20 stops an "
                    "overflow that this "
                    "form does not have, and costs six digits in f64.",
           .attributes = {{"beta", 1.0, {2.5, 0.7}}, {"threshold", HUGE_VAL, {3.0, 20.0}}},
           .contract = activation,
           .validate = [](const Attributes& a) { require_divisor("softplus", a, "beta"); },
           .rule =
               [](Value x, const Attributes& a) {
                 const double beta = a.number("beta");
                 const Value y = (beta > 0 ? max(x, 0) : min(x, -0.0)) + log1p(exp(-abs(beta * x))) / beta;
                 return a.number("threshold") == HUGE_VAL ? y : where(beta * x > a.number("threshold"), x, y);
               }});

  ops.add({.name = "log_sigmoid",
           .aliases = {"logsigmoid"},
           .summary = "log(sigmoid(x))",
           .contract = activation,
           .rule = [](Value x) { return -softplus(-x); }});
}

}  // namespace

void declare_activations(Catalogue& catalogue) {
  declare_piecewise_activations(catalogue);
  declare_sigmoids(catalogue);
  declare_softplus(catalogue);
  declare_gated_activations(catalogue);
}

}  // namespace prim
