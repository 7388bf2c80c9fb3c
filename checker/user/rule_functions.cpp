#include "prim/checker/user/rule_functions.h"

#include <cmath>

#include "prim/composite_rules/composites.h"

namespace prim {
namespace {

Value as_mask(Value x) {
  if (x.dtype() != DType::boolean) fail("& and | join comparisons, not numbers");
  return x;
}

// As C's pow: a negative base needs a whole exponent, and anything to the power 0 is 1.
Value power(Value base, Value exponent) {
  const Value size = where(equal(exponent, 0) | equal(abs(base), 1), 1, exp(exponent * log(abs(base))));
  const Value whole = equal(floor(exponent), exponent);
  const Value odd = whole & !equal(floor(exponent / 2), exponent / 2);
  return where(odd, copysign(size, base), where((base < 0) & (base > -HUGE_VAL) & !whole, NAN, size));
}

}  // namespace

const std::map<std::pair<std::string, size_t>, RuleFunction>& rule_functions() {
  using V = const Values&;
  static const std::map<std::pair<std::string, size_t>, RuleFunction> functions{
      {{"+", 2}, {[](V v) { return v[0] + v[1]; }}},
      {{"-", 2}, {[](V v) { return v[0] - v[1]; }}},
      {{"*", 2}, {[](V v) { return v[0] * v[1]; }}},
      {{"/", 2}, {[](V v) { return v[0] / v[1]; }}},
      {{"<", 2}, {[](V v) { return v[0] < v[1]; }}},
      {{"<=", 2}, {[](V v) { return v[0] <= v[1]; }}},
      {{">", 2}, {[](V v) { return v[0] > v[1]; }}},
      {{">=", 2}, {[](V v) { return v[0] >= v[1]; }}},
      {{"==", 2}, {[](V v) { return equal(v[0], v[1]); }}},
      {{"!=", 2}, {[](V v) { return !equal(v[0], v[1]); }}},
      {{"&", 2}, {[](V v) { return as_mask(v[0]) & as_mask(v[1]); }}},
      {{"|", 2}, {[](V v) { return as_mask(v[0]) | as_mask(v[1]); }}},
      {{"pow", 2}, {[](V v) { return power(v[0], v[1]); }}},
      {{"max", 2}, {[](V v) { return max(v[0], v[1]); }}},
      {{"min", 2}, {[](V v) { return min(v[0], v[1]); }}},
      {{"clamp", 3}, {[](V v) { return clamp(v[0], v[1], v[2]); }}},
      {{"clip", 3}, {[](V v) { return clamp(v[0], v[1], v[2]); }}},
      {{"square", 1}, {[](V v) { return square(v[0]); }}},
      {{"rsqrt", 1}, {[](V v) { return 1 / sqrt(v[0]); }}},
      {{"reciprocal", 1}, {[](V v) { return 1 / v[0]; }}},
      {{"exp2", 1}, {[](V v) { return exp(v[0] * constants::ln2()); }}},
      {{"sum", 1}, {[](V v) { return sum(v[0], {-1}); }, true}},
      {{"mean", 1}, {[](V v) { return mean(v[0], {-1}); }, true}},
      {{"amax", 1}, {[](V v) { return amax(v[0], {-1}); }, true}},
      {{"max", 1}, {[](V v) { return amax(v[0], {-1}); }, true}},
      {{"min", 1}, {[](V v) { return -amax(-v[0], {-1}); }, true}},
  };
  return functions;
}

Value small_power(Value base, double exponent) {
  if (std::abs(exponent) > 1024 || 2 * exponent != std::round(2 * exponent)) return {};
  if (exponent < 0) return 1 / small_power(base, -exponent);
  if (exponent == 0) return full_like(base, 1);
  if (exponent == 0.5) return sqrt(base);
  if (exponent == 1) return base;
  // Where the base is 0 the root's slope is infinite, though the power's is 0.
  if (exponent != std::round(exponent))
    return where(equal(base, 0), 0, small_power(base, exponent - 0.5) * sqrt(base));
  const Value even = square(small_power(base, std::floor(exponent / 2)));
  return std::fmod(exponent, 2) == 0 ? even : even * base;
}

}  // namespace prim
