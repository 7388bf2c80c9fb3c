// The ops that round to whole numbers, and those that divide with a remainder.
#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

constexpr Contract exact{.exact_inputs = true};
constexpr auto flat_note = "The gradient is 0.";
constexpr int64_t most_decimals = 22;  // the last power of 10 that a double holds

// Marks a sum or product that has no rounding error, so that a comparison with it is never in doubt.
Value unrounded(Value x) { return cancelling(x); }

Value nearest_even(Value x) {
  const Value size = abs(x);
  const Value below = floor(size);
  // Where the half does not fit, `size` is whole, and the sum rounds to it only if it is even.
  const Value middle = unrounded(below + 0.5);
  const Value is_odd = !equal(floor(unrounded(below * 0.5)) * 2, below);
  return copysign(where((size > middle) | (equal(size, middle) & is_odd), below + 1, below), x);
}

// Integers are divided as f64, and the result is converted back.
Value as_float(Value x) { return is_float(x.dtype()) ? x : convert(x, DType::f64); }

Value rounded(Value x, const Attributes& a) {
  const int64_t decimals = a.integer("decimals");
  if (!is_float(x.dtype()) && decimals >= 0) return x;
  if (decimals == 0) return nearest_even(x);
  const double power = std::pow(10.0, std::abs(decimals));
  if (decimals < 0) return nearest_even(as_float(x) / power) * power;
  return where(is_infinite(x * power), stop_gradient(x), nearest_even(x * power) / power);
}

// Whether the quotient that fmod truncated, leaving `rest`, was negative and not whole.
Value overshot(Value rest, Value b) { return where(b < 0, rest > 0, rest < 0); }

void declare_whole_parts(Catalogue& ops) {
  ops.add(with_integers({.name = "ceil",
                         .summary = "the least integer not below x",
                         .notes = flat_note,
                         .contract = exact,
                         .rule = [](Value x) { return is_float(x.dtype()) ? -floor(-x) : x; }}));

  ops.add(
      with_integers({.name = "trunc",
                     .aliases = {"fix"},
                     .summary = "x rounded towards 0",
                     .notes = flat_note,
                     .contract = exact,
                     .rule = [](Value x) { return is_float(x.dtype()) ? copysign(floor(abs(x)), x) : x; }}));

  ops.add(with_integers(
      {.name = "round",
       .summary = "x rounded to `decimals` places, a half to even",
       .notes =
           "The gradient is 0. Where x * 10^decimals overflows the result is x; PyTorch gives an infinity.",
       .attributes = {{"decimals", int64_t{0}, {int64_t{2}, int64_t{-1}}}},
       .contract = exact,
       .validate =
           [](const Attributes& a) {
             const int64_t decimals = a.integer("decimals");
             if (decimals < -most_decimals || decimals > most_decimals)
               fail("round: decimals is {}; it must be -{} to {}", decimals, most_decimals, most_decimals);
           },
       .rule = rounded}));

  ops.add({.name = "frac",
           .summary = "x - trunc(x)",
           .notes = "The slope is 1, at the jumps too. An infinity gives NaN.",
           .contract = exact,
           .rule = [](Value x) { return x - call("trunc", {x}); }});

  ops.add(with_integers({.name = "sign",
                         .aliases = {"sgn"},
                         .summary = "1 if x > 0, -1 if x < 0, else 0",
                         .notes = "The gradient is 0. A NaN gives 0, as in PyTorch; NumPy passes it on.",
                         .contract = exact,
                         .rule = [](Value x) {
                           const DType dtype = x.dtype();
                           return dtype == DType::boolean ? x : convert(x > 0, dtype) - convert(x < 0, dtype);
                         }}));
}

void declare_divisions(Catalogue& ops) {
  const std::vector<Input> two{{"a"}, {"b"}};

  ops.add(with_integers(
      {.name = "remainder",
       .aliases = {"mod", "floor_mod"},
       .summary = "a - b * floor(a / b), which has the sign of b",
       .notes =
           "A zero has the sign of a, as in PyTorch. Integers are exact up to 2^53, and b = 0 gives them 0.",
       .inputs = two,
       .contract = exact,
       .rule = [](Value a, Value b) {
         const Value divisor = as_float(b);
         const Value rest = fmod(as_float(a), divisor);
         return where(overshot(rest, divisor), rest + divisor, rest);
       }}));

  // floor(a / b) would be one too high wherever the quotient rounds up to a whole number.
  ops.add(with_integers(
      {.name = "floor_divide",
       .summary = "floor(a / b), of the exact quotient",
       .notes = "The gradient is 0. An infinite a gives an infinity, where PyTorch gives NaN. Integers are "
                "exact up to 2^53, and b = 0 gives them the end of their range.",
       .inputs = two,
       .contract = exact,
       .rule = [](Value a, Value b) {
         a = stop_gradient(as_float(a));
         b = stop_gradient(as_float(b));
         const Value rest = fmod(a, b);
         const Value truncated = copysign(nearest_even(unrounded((a - rest) / b)), a / b);
         return where(is_nan(rest), a / b, where(overshot(rest, b), truncated - 1, truncated));
       }}));
}

}  // namespace

void declare_rounding(Catalogue& ops) {
  declare_whole_parts(ops);
  declare_divisions(ops);
}

}  // namespace prim
