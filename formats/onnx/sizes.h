// Reasoning about symbolic sizes, and making them meet. ONNX leaves that to run time, and primcheck's types
// do not.
#pragma once

#include "prim/primitives/axes.h"

namespace prim::onnx {

// What an expression can come to, with each symbol from 0 to 2^40.
struct Bounds {
  double low, high;
};
Bounds bounds_of(const Dim& dim);

// Whether the expression has grown too long to go on with. Each of a chain of slices can double its length.
bool is_unwieldy(const Dim& dim);

// min and max, worked out where the bounds decide them.
Dim least(const Dim& a, const Dim& b);
inline Dim greatest(const Dim& a, const Dim& b) { return a + b - least(a, b); }
inline Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }

// Of two sizes that must be equal, the one to go on with.
Dim simpler(const Dim& a, const Dim& b);

// x, whose axis must have this size or, if it `stretches`, 1. What hangs on a symbol is checked at run time.
Value fitted(Value x, int64_t axis, const Dim& size, bool stretches = false);
// x with the axes that are not 1 fitted to the last axes of `shape`.
Value fitted(Value x, const Shape& shape);
Shape common_shape(const Shape& a, const Shape& b);
// The operands, fitted so that they broadcast. Refuses different dtypes.
Values aligned(Values operands);

// These take sizes that agree only once the symbols are bound.
Value reshaped(Value x, const Dims& dims);
Value concatenated(Values parts, int64_t axis);

// The indices 0 to count - 1.
inline Value arange(Builder& builder, const Dim& count, DType dtype = DType::i64) {
  return iota(builder, {dtype, {count}}, 0);
}
// A size as a scalar. Unlike size_value's, the expression may be negative.
Value number_of(Builder& builder, const Dim& dim, DType dtype = DType::i64);
// A vector, laid along one axis of a value of this rank.
Value along(Value vector, int64_t axis, int64_t rank);

}  // namespace prim::onnx
