// For the kernels whose loops take only whole, row-major operands.
#pragma once

#include "prim/ir/tensor.h"

namespace prim::cpu {

// Copies between tensors of one shape, whatever their dtypes and strides.
void copy(const Tensor& from, const Tensor& to);

// The tensor itself if it is row-major and of this dtype, else a copy that is.
Tensor packed(const Tensor& tensor, DType dtype);

}  // namespace prim::cpu
