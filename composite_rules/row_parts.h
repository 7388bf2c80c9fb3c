// What the rules of the row ops, the norms and the losses share. `op` names the caller in an error.
#pragma once

#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/requirements.h"
#include "prim/primitives/axes.h"

namespace prim::row_parts {

inline constexpr Contract row{.floor = Floor::row};

// The axes that the attribute `dim` names, counted from the front. An empty list names them all, and a scalar
// has none, though it answers to 0 and -1.
Axes axes_along(std::string_view op, const Attributes& attributes, const Shape& shape);
// From `first` to the last.
Axes axes_from(size_t first, const Shape& shape);
Shape sizes_along(const Shape& shape, const Axes& axes);
// The shape of a reduction's result.
Shape shape_without(const Shape& shape, const Axes& axes, bool keepdim = false);

inline Value p_norm(Value x, double p, const Axes& axes, bool keepdim) {
  return call("p_norm", {x}, {{"p", p}, {"dim", axes}, {"keepdim", keepdim}});
}

// An i64 label, with 0 in place of one that is ignored. `ignored` tells which those are.
struct Label {
  Value index, ignored;
};
Label label_of(Value target, const Attributes& attributes);

// x's element at each row's label, along the last axis.
Value at_label(Value x, const Label& label);

inline constexpr const char* negative_eps_note =
    "A negative eps is refused, since it can leave no root to take; PyTorch takes one.";

// An op's `validate`, for attributes that must be finite and not negative.
std::function<void(const Attributes&)> not_negative(std::string op, std::vector<std::string> names);

}  // namespace prim::row_parts
