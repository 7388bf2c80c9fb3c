// Shapes, and moves along one axis, that rules and derivatives are written in. All hold at symbolic sizes.
#pragma once

#include "prim/primitives/value.h"

namespace prim {

using Axes = std::vector<int64_t>;
using Dims = std::vector<Dim>;

inline int64_t rank_of(Value x) { return static_cast<int64_t>(x.shape().rank()); }
Dims dims_of(Value x);

// The axis counted from the front, given one that may count from the back.
int64_t axis_of(Value x, int64_t dim);
Shape with_size(const Shape& shape, int64_t axis, const Dim& size);

// The number that a size stands for, as an i64 of rank 0.
Value size_value(Builder& builder, const Dim& size);
// Each element's index along the axis, as an i64.
Value places(Value like, int64_t axis);

// `length` elements along the axis: those at start, start + step, and so on.
Value narrow(Value x, int64_t axis, const Dim& start, const Dim& length, int64_t step = 1);
// The adjoint of narrow: `size` zeros along the axis, with x from `start` on.
Value widen_axis(Value x, int64_t axis, const Dim& start, const Dim& size, int64_t step = 1);
// Element i is x's element i - by, or 0 if there is none.
Value shifted(Value x, int64_t axis, int64_t by);

// The whole slices along the axis that a vector of indices names.
Value take_slices(Value x, int64_t axis, Value index);
Value flip(Value x, int64_t axis);
Value move_axis(Value x, int64_t from, int64_t to);

inline Value is_nan(Value x) { return !equal(x, x); }

// Where the maximum so far lies: the last of equal ones, or the last NaN.
Value running_argmax(Value x, int64_t axis);

}  // namespace prim
