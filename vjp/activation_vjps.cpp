#include <cmath>

#include "prim/composite_rules/composites.h"
#include "prim/vjp/arithmetic_vjps.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

Value sigmoid_slope(Value x) { return call("sigmoid_slope", {x}); }

// 1 - tanh(x)^2 would be 0 from x = 9 on.
Value tanh_slope(Value x) { return 4 * sigmoid_slope(2 * x); }

Value swish_slope(Value x) { return sigmoid(x) + within_tails(x) * sigmoid_slope(x); }

Value gelu_slope(Value x) {
  const Value t = within_tails(x);
  return normal_cdf(x) + t * exp(square(t) * -0.5) * (1 / (constants::sqrt2() * constants::sqrt_pi()));
}

Value gelu_tanh_slope(Value x) {
  const Value t = within_tails(x);
  const Value z = gelu_tanh::logit(t);
  return sigmoid(z) + t * (gelu_tanh::linear() + 3 * gelu_tanh::cubic() * square(t)) * sigmoid_slope(z);
}

Value gelu_slope(Value x, const Attributes& a) {
  return a.text("approximate") == "tanh" ? gelu_tanh_slope(x) : gelu_slope(x);
}

void define_piecewise(Catalogue& ops) {
  // The rules let x through at a kink, to keep NaN and the sign of zero. PyTorch's slope there is the flat
  // side's.
  ops.edit("relu").vjp = [](Value x, Value dy) { return where(x <= 0, 0, dy); };
  ops.edit("hardtanh").vjp = [](Value x, Value dy, const Attributes& a) {
    return where((x <= a.number("min_val")) | (x >= a.number("max_val")), 0, dy);
  };
  // The upper kink is placed as in the rule, where x + 3 may round to 6 from just below it.
  ops.edit("hardswish").vjp = [](Value x, Value dy) {
    return where(x <= -3, 0, where(x + 3 < 6, dy * ((x + 1.5) / 3), dy));
  };
}

void define_smooth(Catalogue& ops) {
  // An op of its own, because the derivative of sigmoid(x) * sigmoid(-x) would cancel near 0.
  ops.add({.name = "sigmoid_slope",
           .summary = "the derivative of sigmoid",
           .listed = false,
           .rule =
               [](Value x) {
                 const Value e = exp(-abs(x));
                 return e / square(1 + e);
               },
           .vjp = [](Value x, Value dy) { return -dy * (sigmoid_slope(x) * tanh(x * 0.5)); }});

  ops.edit("sigmoid").vjp = [](Value x, Value dy) { return dy * sigmoid_slope(x); };
  ops.edit("tanh").vjp = [](Value x, Value dy) { return dy * tanh_slope(x); };

  ops.edit("tanhshrink").vjp = [](Value x, Value dy) { return dy * square(tanh(x)); };
  // The slope of abs is 0 at 0, which would make the third derivative 0 there, and not 6.
  ops.edit("softsign").vjp = [](Value x, Value dy) {
    const Value root = where(x < 0, 1 - x, 1 + x);
    return dy / root / root;
  };

  // The rule's two kinks cancel at 0, but their derivatives do not: its curvature there would be 0, not 1/4.
  ops.edit("softplus").vjp = [](Value x, Value dy, const Attributes& a) {
    const Value z = a.number("beta") * x;
    const Value dx = dy * sigmoid(z);
    return a.number("threshold") == HUGE_VAL ? dx : where(z > a.number("threshold"), dy, dx);
  };
}

// Differentiating x * gate(x) would multiply dy by x first, which overflows where the gate's slope is 0.
void define_gated(Catalogue& ops) {
  ops.edit("swish").vjp = [](Value x, Value dy) { return dy * swish_slope(x); };
  ops.edit("quick_gelu").vjp = [](Value x, Value dy, const Attributes& a) {
    return dy * swish_slope(a.number("alpha") * x);
  };
  const auto mish_gate = [](Value x) { return call("mish_gate", {x}); };
  const auto mish_gate_slope = [](Value x) { return call("mish_gate_slope", {x}); };
  ops.edit("mish").vjp = [=](Value x, Value dy) {
    return dy * (mish_gate(x) + within_tails(x) * mish_gate_slope(x));
  };
  ops.edit("mish_gate").vjp = [=](Value x, Value dy) { return dy * mish_gate_slope(x); };
  ops.edit("mish_gate_slope").vjp = [=](Value x, Value dy) {
    return dy * (mish_gate_slope(x) * (sigmoid(-x) - 2 * mish_gate(x) * sigmoid(x)));
  };
  ops.edit("gelu").vjp = [](Value x, Value dy, const Attributes& a) { return dy * gelu_slope(x, a); };
  ops.edit("swiglu").vjp = [](Value gate, Value value, Value dy) {
    return Values{dy * (swish_slope(gate) * value), dy * swish(gate)};
  };
  ops.edit("geglu").vjp = [](Value gate, Value value, Value dy, const Attributes& a) {
    return Values{dy * (gelu_slope(gate, a) * value), dy * call("gelu", {gate}, a)};
  };
  ops.edit("sigmoid_gate").vjp = [](Value gate, Value value, Value dy) {
    return Values{dy * (sigmoid_slope(gate) * value), dy * sigmoid(gate)};
  };
}

}  // namespace

void define_activation_vjps(Catalogue& catalogue) {
  define_piecewise(catalogue);
  define_smooth(catalogue);
  define_gated(catalogue);
  define_arithmetic_vjps(catalogue);
}

}  // namespace prim
