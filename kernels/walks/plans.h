// The operands of the kernels in this folder, checked and laid out.
#pragma once

#include "prim/kernels/plan.h"

namespace prim::walks {

// For choosing a kernel, which then checks its operands.
inline DType first_dtype(const KernelCall& call) {
  return call.inputs.empty() ? DType::f32 : call.inputs[0].dtype;
}

// Operands as lines along one axis. They are numbered with the inputs first.
struct Lines {
  Axes starts;
  Axes::Axis along;
};

// For inputs of one type, and a result of their shape.
Lines plan_lines(std::string_view op, const KernelCall& call, size_t inputs, DType result);

// For x, an index, and what is gathered or scattered.
struct IndexPlan {
  size_t axis;
  int64_t length;  // of x along the axis
  Axes distinct;   // the index's elements, without those that a broadcast repeats
};
IndexPlan plan_index(std::string_view op, const KernelCall& call, bool scatters);
[[noreturn]] void refuse_index(std::string_view op, int64_t index, const IndexPlan& plan);

// The elements of operands that have the first one's shape, but for those of the axis `left_out`.
Axes axes_of(std::initializer_list<const Tensor*> operands, size_t left_out = max_rank);
Lines lines_of(std::initializer_list<const Tensor*> operands, size_t axis);

// The operands are the last input and the result. A third offset is the column less the row.
Axes plan_triangle(std::string_view op, const KernelCall& call, size_t inputs);

MapPlan plan_integers(std::string_view op, const KernelCall& call, size_t inputs, bool comparison);

// The operands are x and the result.
struct Groups {
  Axes kept, reduced;
};
Groups plan_groups(std::string_view op, const KernelCall& call);

// a, b and the result of a matrix product.
struct ProductPlan {
  struct Strides {
    int64_t row, column;
  };

  Axes batches;
  int64_t rows, depth, columns;
  Strides a, b, result;
};
void expect_product(const KernelCall& call);
ProductPlan plan_product(const Tensor& a, const Tensor& b, const Tensor& result);

}  // namespace prim::walks
