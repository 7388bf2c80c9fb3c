// What the losses share, and the parts of their family that have files of their own.
#pragma once

#include <cmath>

#include "prim/composite_rules/examples.h"
#include "prim/composite_rules/row_parts.h"

namespace prim::row_parts {

// The attribute `reduction`, with this default.
AttributeSpec reduction(const std::string& fallback = "mean");
inline Attributes::Entry reduced_by(const char* how) { return {"reduction", std::string(how)}; }

// The elements' losses, or their sum or mean, as the attribute `reduction` says.
Value reduced(Value losses, const Attributes& attributes);
// Over all axes, as a scalar.
Value total_of(Value x);

// The inputs broadcast to one shape, in the dtype of the first, which must be a float type.
Values aligned(std::string_view op, const Values& inputs);
// The same, but the first input's shape stays as it is.
Values aligned_to_first(std::string_view op, const Values& inputs);

// share * term, where a share of 0 cancels even an infinite term, as in 0 log 0.
inline Value weighted(Value share, Value term) {
  return share * where(equal(share, 0) & equal(abs(term), HUGE_VAL), 0, term);
}

// max(x, 0), with slope 1 at 0 as in PyTorch's losses.
inline Value hinge(Value x) { return where(x < 0, 0, x); }

void declare_class_losses(Catalogue& ops);
void declare_margin_losses(Catalogue& ops);

}  // namespace prim::row_parts
