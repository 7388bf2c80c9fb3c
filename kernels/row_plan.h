// The operands of an op over rows, checked and laid out for the drivers of any device.
#pragma once

#include <string_view>

#include "prim/kernels/axes.h"
#include "prim/kernels/kernel.h"
#include "prim/kernels/ops/row_op.h"

namespace prim {

struct RowPlan {
  enum Operand { x, result, dy, label, operand_count };  // the result is x's gradient in a backward pass

  std::string_view op;
  const Tensor* operands[operand_count];  // null for those that the pass lacks
  bool per_row[operand_count];            // has one number for each row, so its strides along a row are 0
  std::span<const Tensor> parameters, parameter_gradients;
  int most_parameters;  // that the op could have been given
  int64_t ignored_label;
  Axes rows, along;
};

RowPlan plan_rows(std::string_view op, const KernelCall& call, const ops::RowForm& form, bool backward);

// A parameter's elements as operand 0 or, `beside_dense`, as operand 1 after a row-major copy of them.
Axes axes_of_parameter(const Tensor& parameter, bool beside_dense = false);

PRIM_INLINE bool is_stray_label(int64_t label, int64_t length, int64_t ignored) {
  return (label < 0 || label >= length) && label != ignored;
}

[[noreturn]] void refuse_label(const RowPlan& plan, int64_t label);

}  // namespace prim
