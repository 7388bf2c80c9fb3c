// What the families of elementwise composites share with each other and with their VJPs.
#pragma once

#include <cmath>

#include "prim/composite_rules/composites.h"
#include "prim/primitives/axes.h"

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

inline Value is_infinite(Value x) { return equal(abs(x), HUGE_VAL); }
inline Value is_finite(Value x) { return abs(x) < HUGE_VAL; }

}  // namespace prim
