// The checks that every kernel makes of its operands, and their common index space.
#pragma once

#include <span>
#include <string_view>

#include "prim/kernels/axes.h"
#include "prim/kernels/kernel.h"

namespace prim {

void expect_operands(std::string_view op, const KernelCall& call, size_t inputs, size_t outputs);
void expect_float(std::string_view op, const Tensor& tensor);
void expect_type(std::string_view op, const Tensor& tensor, DType dtype, const Extents& sizes);

// One axis, with the first operand's size and each operand's stride.
Axes::Axis axis_of(std::span<const Tensor* const> operands, size_t axis);

}  // namespace prim
