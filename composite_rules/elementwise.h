// What the families of elementwise composites share with each other and with their VJPs.
#pragma once

#include <cmath>

#include "prim/composite_rules/composites.h"

namespace prim {

void declare_piecewise_activations(Catalogue& ops);
void declare_gated_activations(Catalogue& ops);
void declare_rounding(Catalogue& ops);
void declare_predicates(Catalogue& ops);
void declare_selections(Catalogue& ops);

inline constexpr Contract activation_contract{.floor = Floor::activation};

// Each refuses a numeric attribute of `op` that lies outside its range.
void require_positive(std::string_view op, const Attributes& attributes, std::string_view name);
void require_not_negative(std::string_view op, const Attributes& attributes, std::string_view name);
void require_divisor(std::string_view op, const Attributes& attributes, std::string_view name);

// The op, allowed to take integers and masks as well as floats.
inline Op with_integers(Op op) {
  op.integers = true;
  return op;
}

// The range of a dtype's numbers.
Domain range_of(DType dtype);

// A numeric attribute as a value of x's type. Refuses one that an integer type cannot hold.
Value attribute_like(Value x, std::string_view op, const Attributes& attributes, std::string_view name);

namespace is_a {
inline Value nan(Value x) { return !equal(x, x); }
inline Value infinity(Value x) { return equal(abs(x), HUGE_VAL); }
inline Value finite_number(Value x) { return abs(x) < HUGE_VAL; }
}  // namespace is_a

}  // namespace prim
