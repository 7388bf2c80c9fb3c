// What an example may say of an input, in Example::values. `{}` leaves the input to the checker.
#pragma once

#include "prim/ir/tensor.h"

namespace prim {

// These numbers, repeated as often as it takes to fill the input. An integer type or a mask's replaces the
// input's dtype.
inline Tensor fixed(std::initializer_list<double> values, DType dtype = DType::f64) {
  return Tensor::of(dtype, {std::ssize(values)}, {values.begin(), values.size()});
}

// Drawn by the checker, but as integers or as a mask.
inline Tensor drawn_as(DType dtype) { return {.dtype = dtype}; }

}  // namespace prim
