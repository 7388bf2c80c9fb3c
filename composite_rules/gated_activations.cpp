// The activations of the form x * gate(x), and the units in which one input gates another.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

constexpr Contract activation = activation_contract;
constexpr auto limit_note = "At -inf the result is the limit, -0, where PyTorch gives NaN.";
constexpr auto unit_note = "An infinite value gives an infinity even where the gate's activation underflows.";

AttributeSpec approximate() { return {"approximate", std::string("none"), {std::string("tanh")}}; }

// x times a gate that falls like e^(rate x) or faster as x goes to -inf, where the product is -0 and not NaN.
Value gated(Value x, Value gate, double rate = 1) { return max(x, -tail_limit / rate) * gate; }

// Against an infinity only the sign of the activation matters, and an underflow would lose it.
Value gated_unit(Value gate, Value activated, Value value) {
  return where(is_infinite(value), gate, activated) * value;
}

Value glu(Value x, const Attributes& a) {
  const int64_t axis = axis_of(x, a.integer("dim"));
  const Dim size = x.shape()[axis];
  if (size.as_constant().value_or(0) % 2 != 0)
    fail("dim {} has {} elements, which cannot be halved", axis, to_string(size));
  if (!is_float(x.dtype())) fail("x is {}; it must be a float type", name_of(x.dtype()));
  const Dim half = floor_div(size, 2);
  const Value value = narrow(x, axis, 0, half);
  return call("sigmoid_gate", {narrow(x, axis, half, half), value});
}

void declare_self_gated(Catalogue& ops) {
  ops.add({.name = "swish",
           .aliases = {"silu"},
           .summary = "x * sigmoid(x)",
           .notes = limit_note,
           .contract = activation,
           .rule = [](Value x) { return gated(x, sigmoid(x)); }});

  ops.add({.name = "quick_gelu",
           .summary = "x * sigmoid(alpha * x)",
           .notes = "At -inf the result is the limit, -0.",
           .attributes = {{"alpha", 1.702, {0.7}}},
           .contract = activation,
           .validate = [](const Attributes& a) { require_positive("quick_gelu", a, "alpha"); },
           .rule =
               [](Value x, const Attributes& a) {
                 const double alpha = a.number("alpha");
                 return gated(x, sigmoid(alpha * x), alpha);
               }});

  ops.add({.name = "mish",
           .summary = "x * tanh(softplus(x))",
           .notes = limit_note,
           .contract = activation,
           .rule = [](Value x) { return gated(x, call("mish_gate", {x})); }});

  // tanh(softplus(x)) = n / (n + 2), with n = e^x (e^x + 2). Above 0 both are divided by e^2x, which would
  // overflow.
  const auto mish_parts = [](Value x) {
    const Value e = exp(-abs(x)), below = x < 0;
    const Value n = where(below, e * (e + 2), 1 + 2 * e);
    return std::tuple(e, n, n + where(below, 2, 2 * square(e)));
  };
  ops.add({.name = "mish_gate", .summary = "tanh(softplus(x))", .listed = false, .rule = [=](Value x) {
             const auto [e, n, whole] = mish_parts(x);
             return n / whole;
           }});
  ops.add({.name = "mish_gate_slope",
           .summary = "the derivative of mish_gate",
           .listed = false,
           .rule = [=](Value x) {
             const auto [e, n, whole] = mish_parts(x);
             return 4 * where(x < 0, e, square(e)) * (1 + e) / square(whole);
           }});

  ops.add({.name = "gelu",
           .summary = "x * P(N(0, 1) < x), or its tanh approximation",
           .notes = limit_note,
           .attributes = {approximate()},
           .contract = activation,
           .rule = [](Value x, const Attributes& a) {
             return gated(x, a.text("approximate") == "tanh" ? sigmoid(gelu_tanh::logit(x)) : normal_cdf(x));
           }});
}

void declare_units(Catalogue& ops) {
  const std::vector<Input> gate_and_value{{"gate"}, {"value"}};

  ops.add({.name = "swiglu",
           .summary = "swish(gate) * value",
           .notes = unit_note,
           .inputs = gate_and_value,
           .contract = activation,
           .rule = [](Value gate, Value value) { return gated_unit(gate, swish(gate), value); }});

  ops.add({.name = "geglu",
           .summary = "gelu(gate) * value",
           .notes = unit_note,
           .inputs = gate_and_value,
           .attributes = {approximate()},
           .contract = activation,
           .rule = [](Value gate, Value value, const Attributes& a) {
             return gated_unit(gate, call("gelu", {gate}, a), value);
           }});

  ops.add({.name = "reglu",
           .summary = "relu(gate) * value",
           .notes = "The slope at gate = 0 is 0.",
           .inputs = gate_and_value,
           .contract = activation,
           .rule = [](Value gate, Value value) { return call("relu", {gate}) * value; }});

  ops.add({.name = "sigmoid_gate",
           .summary = "sigmoid(gate) * value",
           .notes = unit_note,
           .inputs = gate_and_value,
           .contract = activation,
           .rule = [](Value gate, Value value) {
             return sigmoid(where(is_infinite(value), max(gate, 0), gate)) * value;
           }});

  ops.add({.name = "glu",
           .summary = "the first half of x along dim, times the sigmoid of the second",
           .notes = "It runs as sigmoid_gate on two views of x.",
           .form = Form::general,
           .attributes = {{"dim", int64_t{-1}, {}, {"axis"}}},
           .contract = activation,
           .examples = {{{{3, 8}}}, {{{2, 6, 3}}, {{"dim", int64_t{1}}}}, {{{5, 262}}}, {{{2}}}, {{{3, 0}}}},
           .fused_by = "sigmoid_gate",
           .rule = glu});
}

}  // namespace

void declare_gated_activations(Catalogue& ops) {
  declare_self_gated(ops);
  declare_units(ops);
}

}  // namespace prim
