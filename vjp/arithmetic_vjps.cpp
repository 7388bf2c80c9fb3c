#include "prim/vjp/arithmetic_vjps.h"

#include "prim/composite_rules/elementwise.h"

namespace prim {
namespace {

Value ldexp_times(Value x, Value n, Value factor) { return call("ldexp_times", {x, n, factor}); }

// The cotangents of every order gather in one factor, so that one of 0 never meets a power that has
// overflowed.
void define_ldexp(Catalogue& ops) {
  ops.add({.name = "ldexp_times",
           .summary = "x * factor * 2^n",
           .inputs = {{"x"}, {"n"}, {"factor"}},
           .listed = false,
           .rule =
               [](Value x, Value n, Value factor) {
                 const Value has_room = equal(factor, 0) | ((abs(x) > 0x1p-60) & (abs(x) < 0x1p60));
                 return call("ldexp", {x * where(has_room, factor, 1), n}) * where(has_room, 1, factor);
               },
           .vjp =
               [](Value x, Value n, Value factor, Value dy) {
                 return Values{ldexp_times(dy, n, factor), ldexp_times(x, n, factor * dy * constants::ln2()),
                               ldexp_times(x, n, dy)};
               }});
  ops.edit("ldexp").vjp = [](Value x, Value n, Value dy) {
    return Values{call("ldexp", {dy, n}), ldexp_times(x, n, dy * constants::ln2())};
  };
}

}  // namespace

void define_arithmetic_vjps(Catalogue& ops) {
  // The rule lets x through at a bound, to keep NaN and the sign of zero. PyTorch's slope there is 0.
  ops.edit("clamp").vjp = [](Value x, Value dy, const Attributes& a) {
    return where((x <= a.number("min")) | (x >= a.number("max")), 0, dy);
  };

  // One factor at a time, so that the cotangent has its say before a power overflows.
  ops.edit("reciprocal").vjp = [](Value x, Value dy) { return -dy / x / x; };
  ops.edit("rsqrt").vjp = [](Value x, Value dy) {
    const Value y = call("rsqrt", {x});
    return dy * y * -0.5 * y * y;
  };

  // These rules guard their range with branches and scalings, which their slopes have no need of.
  ops.edit("lerp").vjp = [](Value start, Value end, Value weight, Value dy) {
    return Values{dy * (1 - weight), dy * weight, dy * (end - start)};
  };
  ops.edit("addcmul").vjp = [](Value /*x*/, Value a, Value b, Value dy, const Attributes& attributes) {
    const Value scaled = dy * attributes.number("value");
    return Values{dy, scaled * b, scaled * a};
  };
  ops.edit("addcdiv").vjp = [](Value /*x*/, Value a, Value b, Value dy, const Attributes& attributes) {
    const Value scaled = dy * attributes.number("value");
    return Values{dy, scaled / b, -scaled * (a / b / b)};
  };

  define_ldexp(ops);
}

}  // namespace prim
