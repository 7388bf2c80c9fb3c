// Powers, scalings and short sums of products, and the list of the other families of elementwise arithmetic.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

// What to scale the terms of a sum by, so that one that overflows alone may still cancel against `term`.
Value headroom_for(Value term) { return where(abs(term) > 0x1p64, full_like(term, 0.5), 1); }

// From the nearer end, so that both ends are exact, and so is the result between equal ends.
Value lerp(Value start, Value end, Value weight) {
  const Value near_start = abs(weight) < 0.5;
  const Value from = where(near_start, start, end);
  const Value to = where(near_start, end, start);
  const Value k = headroom_for(from);
  return (from * k + where(near_start, weight, 1 - weight) * (to * k - from * k)) / k;
}

// x + value * (a op b), which overflows only if the result does: what shrinks the term is applied to a,
// unless that is tiny, and what grows it is applied last.
Value plus_scaled(Value x, double value, Value a, Primitive op, Value b) {
  const bool shrinks = std::abs(value) < 1;
  const Value k = headroom_for(x);
  const Value shrink = k * (shrinks ? std::abs(value) : 1);
  const Value term = where(abs(a) > 0x1p-64, call(op, {a * shrink, b}), call(op, {a, b}) * shrink);
  const Value y = (x * k + term * (shrinks ? std::copysign(1.0, value) : value)) / k;
  const Value has_finite_term = is_finite(a) & (op == Primitive::mul ? is_finite(b) : abs(b) > 0);
  return where(is_infinite(x) & has_finite_term, x, y);
}

Op fused_update(std::string name, std::string summary, Primitive op) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .notes = "It overflows only if the result does.",
          .inputs = {{"x"}, {"tensor1"}, {"tensor2"}},
          .attributes = {{"value", 1.0, {-0.3}}},
          .rule = [op](Value x, Value a, Value b, const Attributes& attributes) {
            return plus_scaled(x, attributes.number("value"), a, op, b);
          }};
}

// In three steps, since 2^n may overflow or underflow though the result does not. A zero or an infinity stays
// one.
Value ldexp(Value x, Value n) {
  const double reach = x.dtype() == DType::f64 ? 1000 : 120;
  const Value third = clamp(cancelling(call("trunc", {n / 3})), -reach, reach);
  const Value step = pow(2, third);
  const Value stays = (equal(x, 0) | is_infinite(x)) & is_finite(n);
  const Value y = where(is_infinite(n), x * pow(2, n), x * step * step * pow(2, n - 2 * third));
  return where(stays, x, y);
}

Value scaled(Value x, const Attributes& a) {
  const Value scale = attribute_like(x, "scale", a, "scale");
  if (a.number("bias") == 0) return x * scale;
  const Value bias = attribute_like(x, "scale", a, "bias");
  return a.get<bool>("bias_after_scale") ? x * scale + bias : (x + bias) * scale;
}

Value add_n(const Values& terms, const Attributes& /*attributes*/) {
  Value total = terms[0];
  for (const Value term : std::span(terms).subspan(1)) {
    if (term.type() != total.type())
      fail("the terms must have one type, but there are {} and {}", to_string(total.type()),
           to_string(term.type()));
    total = total + term;
  }
  return total;
}

void declare_powers(Catalogue& ops) {
  ops.add(with_integers({.name = "square", .summary = "x^2", .rule = [](Value x) { return square(x); }}));
  ops.add({.name = "reciprocal", .summary = "1 / x", .rule = [](Value x) { return 1 / x; }});
  ops.add({.name = "rsqrt",
           .summary = "1 / sqrt(x)",
           .notes = "-0 gives -inf.",
           .inputs = {{.name = "x", .domain = {0}}},
           .rule = [](Value x) { return 1 / sqrt(x); }});
}

void declare_scalings(Catalogue& ops) {
  ops.add(with_integers({.name = "scale",
                         .summary = "x * scale + bias, or (x + bias) * scale",
                         .attributes = {{"scale", 1.0, {2.5, -0.3}},
                                        {"bias", 0.0, {0.7, 1.5}},
                                        {"bias_after_scale", true, {true, false}}},
                         .rule = scaled}));
  ops.add({.name = "deg2rad", .summary = "x * pi / 180", .rule = [](Value x) {
             return x * (constants::pi() / 180);
           }});
  ops.add({.name = "rad2deg", .summary = "x * 180 / pi", .rule = [](Value x) {
             return x * (180 / constants::pi());
           }});
  ops.add({.name = "ldexp",
           .summary = "x * 2^n",
           .notes = "n need not be whole. It overflows only if the result does; for a float n, PyTorch's "
                    "does as soon as 2^n does.",
           .inputs = {{"x"}, {"n"}},
           .rule = ldexp});
}

void declare_sums(Catalogue& ops) {
  ops.add({.name = "lerp",
           .summary = "start + weight * (end - start)",
           .notes = "Exact at a weight of 0 or 1, and between equal ends. It overflows only if the result "
                    "does. weight has a gradient, as in PyTorch; Paddle gives it none.",
           .inputs = {{"start"}, {"end"}, {"weight"}},
           .rule = lerp});
  ops.add(fused_update("addcmul", "x + value * tensor1 * tensor2", Primitive::mul));
  ops.add(fused_update("addcdiv", "x + value * tensor1 / tensor2", Primitive::div));
  ops.add({.name = "add_n",
           .summary = "the sum of any number of tensors of one type",
           .form = Form::general,
           .inputs = {{.name = "x", .repeats = true}},
           .examples = {{{{2, 3}, {2, 3}, {2, 3}}}, {{{5}}}, {{Extents{}, Extents{}}}, {{{0}, {0}}}},
           .in_place = true,
           .rule = add_n});
}

}  // namespace

void declare_arithmetic(Catalogue& ops) {
  declare_powers(ops);
  declare_scalings(ops);
  declare_sums(ops);
  declare_rounding(ops);
  declare_selections(ops);
  declare_predicates(ops);
}

}  // namespace prim
