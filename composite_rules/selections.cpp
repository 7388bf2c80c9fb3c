// The elementwise composites that do no arithmetic: each result is one of the operands, or a constant.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

Value clamped(Value x, const Attributes& a) {
  const Domain range = range_of(x.dtype());
  if (a.number("min") > range.low) {
    const Value low = attribute_like(x, "clamp", a, "min");
    x = where(x < low, low, x);
  }
  if (a.number("max") < range.high) {
    const Value high = attribute_like(x, "clamp", a, "max");
    x = where(x > high, high, x);
  }
  return x;
}

// `extreme` of a and b, unless only one is a number.
Value ignoring_nan(Value a, Value b, Value extreme) {
  return where(is_nan(b), a, where(is_nan(a), b, extreme));
}

template <int sign>
Attribute end_of_range(DType dtype) {
  return is_float(dtype) ? sign * format_of(dtype).largest : 0.0;
}

Value nan_to_num(Value x, const Attributes& a) {
  if (!is_float(x.dtype())) return x;
  const Value finite =
      where(equal(x, HUGE_VAL), a.number("posinf"), where(equal(x, -HUGE_VAL), a.number("neginf"), x));
  return where(is_nan(x), a.number("nan"), finite);
}

void declare_bounds(Catalogue& ops) {
  ops.add(
      with_integers({.name = "clamp",
                     .aliases = {"clip"},
                     .summary = "min(max(x, min), max)",
                     .notes = "The slope at either bound is 0. If min is above max, every number gives max.",
                     .attributes = {{"min", -HUGE_VAL, {-0.3, 2.0}}, {"max", HUGE_VAL, {2.5, 1.0}}},
                     .rule = clamped}));

  ops.add(
      with_integers({.name = "clamp_tensor",
                     .aliases = {"clip_tensor"},
                     .summary = "minimum(maximum(x, min), max)",
                     .notes = "At a bound, x and the bound share the gradient evenly. Where min is not below "
                              "max it all goes to max; PyTorch gives it to x or min if the two are equal.",
                     .inputs = {{"x"}, {"min"}, {"max"}},
                     .rule = [](Value x, Value low, Value high) {
                       return where((low >= high) & !is_nan(x), high, clamp(x, low, high));
                     }}));

  const std::vector<Input> two{{"a"}, {"b"}};
  constexpr auto tie_note = "A tie shares the gradient evenly.";
  ops.add(with_integers({.name = "fmax",
                         .summary = "the larger; NaN only if both are",
                         .notes = tie_note,
                         .inputs = two,
                         .rule = [](Value a, Value b) { return ignoring_nan(a, b, max(a, b)); }}));
  ops.add(with_integers({.name = "fmin",
                         .summary = "the smaller; NaN only if both are",
                         .notes = tie_note,
                         .inputs = two,
                         .rule = [](Value a, Value b) { return ignoring_nan(a, b, min(a, b)); }}));
}

void declare_replacements(Catalogue& ops) {
  ops.add(with_integers(
      {.name = "heaviside",
       .summary = "1 if x > 0, `values` if x is 0, else 0",
       .notes = "A NaN in x gives 0, as in PyTorch and Paddle. As in Paddle, `values` has a gradient where x "
                "is 0.",
       .inputs = {{"x"}, {"values"}},
       .rule = [](Value x, Value values) { return where(equal(x, 0), values, convert(x > 0, x.dtype())); }}));

  ops.add(with_integers(
      {.name = "nan_to_num",
       .summary = "x, with NaN, inf and -inf replaced",
       .notes =
           "The infinities become the dtype's largest numbers by default. What is replaced has no gradient.",
       .attributes =
           {{"nan", 0.0, {2.5}},
            {.name = "posinf", .fallback = 0.0, .trials = {7.0}, .fallback_for = end_of_range<1>},
            {.name = "neginf", .fallback = 0.0, .trials = {-0.3}, .fallback_for = end_of_range<-1>}},
       .rule = nan_to_num}));

  ops.add(with_integers({.name = "masked_fill",
                         .summary = "`value` where the mask holds, else x",
                         .notes = "For a value that is a tensor, use where.",
                         .inputs = {{"x"}, {.name = "mask", .boolean = true}},
                         .attributes = {{"value", 0.0, {-HUGE_VAL, std::nan("")}}},
                         .rule = [](Value x, Value mask, const Attributes& a) {
                           return where(mask, attribute_like(x, "masked_fill", a, "value"), x);
                         }}));
}

void declare_fills(Catalogue& ops) {
  const std::vector<Input> like{{.name = "x", .differentiable = false}};
  ops.add(with_integers(
      {.name = "clone", .aliases = {"assign"}, .summary = "a copy of x", .rule = [](Value x) { return x; }}));
  ops.add(with_integers({.name = "full_like",
                         .summary = "fill_value, in x's shape and dtype",
                         .inputs = like,
                         .attributes = {{"fill_value", 0.0, {-2.3, std::nan("")}, {"value"}}},
                         .rule = [](Value x, const Attributes& a) {
                           return attribute_like(x, "full_like", a, "fill_value");
                         }}));
  ops.add(with_integers(
      {.name = "zeros_like", .summary = "0, in x's shape and dtype", .inputs = like, .rule = [](Value x) {
         return full_like(x, 0);
       }}));
  ops.add(with_integers(
      {.name = "ones_like", .summary = "1, in x's shape and dtype", .inputs = like, .rule = [](Value x) {
         return full_like(x, 1);
       }}));
}

}  // namespace

void declare_selections(Catalogue& ops) {
  declare_bounds(ops);
  declare_replacements(ops);
  declare_fills(ops);
}

}  // namespace prim
