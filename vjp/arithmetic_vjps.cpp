#include "prim/vjp/arithmetic_vjps.h"

#include "prim/composite_rules/elementwise.h"

namespace prim {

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
  ops.edit("ldexp").vjp = [](Value x, Value n, Value dy) {
    return Values{call("ldexp", {dy, n}), call("ldexp", {x, n}) * (dy * constants::ln2())};
  };
}

}  // namespace prim
