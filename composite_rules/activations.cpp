#include <cmath>

#include "prim/composite_rules/composites.h"

namespace prim {
namespace {

constexpr Contract activation{.floor = Floor::activation};

// x times a gate that falls like e^x or faster as x goes to -inf, where the product is -0 and not NaN.
Value gated(Value x, Value gate) { return max(x, -tail_limit) * gate; }

void declare_piecewise(Catalogue& ops) {
  ops.add({.name = "relu", .summary = "max(x, 0)", .contract = activation, .rule = [](Value x) {
             return where(x < 0, 0, x);
           }});

  ops.add(
      {.name = "leaky_relu",
       .summary = "x if x > 0, else negative_slope * x",
       .attributes = {{"negative_slope", 0.01, {2.5, -0.3}, {"alpha"}}},
       .contract = activation,
       .rule = [](Value x, const Attributes& a) { return where(x > 0, x, x * a.number("negative_slope")); }});

  ops.add(
      {.name = "elu",
       .summary = "x if x > 0, else alpha * (e^x - 1)",
       .attributes = {{"alpha", 1.0, {1.7}}},
       .contract = activation,
       .rule = [](Value x, const Attributes& a) { return where(x > 0, x, a.number("alpha") * expm1(x)); }});

  ops.add({.name = "hardswish",
           .aliases = {"hard_swish"},
           .summary = "x * clamp(x + 3, 0, 6) / 6",
           .contract = activation,
           .rule = [](Value x) { return max(x, -3) * (clamp(x + 3, 0, 6) / 6); }});

  ops.add({.name = "hardtanh",
           .summary = "x clamped to [min_val, max_val]",
           .attributes = {{"min_val", -1.0, {0.0, -2.3}, {"min", "t_min"}},
                          {"max_val", 1.0, {6.0, 0.1}, {"max", "t_max"}}},
           .contract = activation,
           .validate =
               [](const Attributes& a) {
                 if (a.number("min_val") > a.number("max_val")) {
                   fail("hardtanh: min_val ({}) is above max_val ({})", a.number("min_val"),
                        a.number("max_val"));
                 }
               },
           .rule =
               [](Value x, const Attributes& a) {
                 const double low = a.number("min_val");
                 const double high = a.number("max_val");
                 return where(x < low, low, where(x > high, high, x));
               }});
}

void declare_smooth(Catalogue& ops) {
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

  // PyTorch's default threshold of 20 is there to stop an overflow that this form does not have, and costs
  // six digits in f64. So there is no threshold unless one is asked for.
  ops.add({.name = "softplus",
           .summary = "log(1 + e^(beta x)) / beta; x where beta x > threshold",
           .attributes = {{"beta", 1.0, {2.5, 0.7}}, {"threshold", HUGE_VAL, {3.0, 20.0}}},
           .contract = activation,
           .validate =
               [](const Attributes& a) {
                 if (a.number("beta") == 0 || std::isinf(a.number("beta"))) {
                   fail("softplus: beta must be finite and not 0");
                 }
               },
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

void declare_gated(Catalogue& ops) {
  ops.add({.name = "swish",
           .aliases = {"silu"},
           .summary = "x * sigmoid(x)",
           .contract = activation,
           .rule = [](Value x) { return gated(x, sigmoid(x)); }});

  ops.add({.name = "mish", .summary = "x * tanh(softplus(x))", .contract = activation, .rule = [](Value x) {
             return gated(x, tanh(softplus(x)));
           }});

  ops.add({.name = "gelu",
           .summary = "x * P(N(0, 1) < x), or its tanh approximation",
           .attributes = {{"approximate", std::string("none"), {std::string("tanh")}}},
           .contract = activation,
           .rule = [](Value x, const Attributes& a) {
             return gated(x, a.text("approximate") == "tanh" ? sigmoid(gelu_tanh::logit(x)) : normal_cdf(x));
           }});

  // Against an infinity only the sign of swish matters, and an underflow would lose it.
  ops.add({.name = "swiglu",
           .summary = "swish(gate) * value",
           .inputs = {{"gate"}, {"value"}},
           .contract = activation,
           .rule = [](Value gate, Value value) {
             return where(equal(abs(value), HUGE_VAL), gate, swish(gate)) * value;
           }});
}

}  // namespace

void declare_activations(Catalogue& catalogue) {
  declare_piecewise(catalogue);
  declare_smooth(catalogue);
  declare_gated(catalogue);
}

}  // namespace prim
