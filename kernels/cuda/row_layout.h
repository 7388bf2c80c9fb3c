// A row plan as the GPU's kernels see it: each row of each operand is a straight line through memory.
#pragma once

#include "prim/kernels/cuda/reduce.h"
#include "prim/kernels/cuda/walker.h"
#include "prim/kernels/row_plan.h"

namespace prim::cuda {

// A thread moves this many neighbouring elements at a time, and holds up to `held_quads` of those.
inline constexpr int quad_length = 4;
inline constexpr int held_quads = 4;
inline constexpr int max_row_team = 512;  // leaves each thread 128 registers

struct RowLayout {
  DType dtype;
  void* data[RowPlan::operand_count];
  Axes rows;
  Axes::Axis along;
  void* parameters[2];  // null if not given
  int64_t parameter_strides[2];
  void* sums[2];  // of each parameter's gradient, a row for each team
  int64_t ignored_label;
  int team_size;
  bool whole;  // every quad of every operand can be moved in one access
};

// Between operand 0 and its row-major copy, operand 1.
struct Straighten {
  static constexpr int operands = 2;
  walks::Elements tensor, copy;
  bool back;

  PRIM_INLINE void operator()(const int64_t* at) const {
    (back ? tensor : copy).store(at[back ? 0 : 1], (back ? copy : tensor).load<double>(at[back ? 1 : 0]));
  }
};

// The elements of operand k, row after row, with the strides of a row-major copy beside them.
inline Axes beside_copy(const Axes& rows, const Axes& along, int k) {
  Axes axes;
  for (const Axes* part : {&rows, &along}) {
    for (int axis = 0; axis < part->rank; ++axis)
      axes.append({part->axes[axis].size, {part->axes[axis].strides[k]}});
  }
  make_dense(axes, 1, 1);
  return axes;
}

template <class Queue>
void* straight_copy(Queue& queue, const Tensor& tensor, const Axes& axes, bool filled) {
  void* copy = queue.workspace(std::max<size_t>(axes.count * size_of(tensor.dtype), 1));
  if (filled) launch_walk(queue, axes, Straighten{walks::Elements::of(tensor), {copy, tensor.dtype}, false});
  return copy;
}

// Rows over several axes that do not merge into one are copied to the workspace.
template <class Queue>
RowLayout lay_out(Queue& queue, const RowPlan& plan) {
  const DType dtype = plan.operands[RowPlan::x]->dtype;
  const int64_t length = plan.along.count;
  RowLayout layout{.dtype = dtype,
                   .rows = plan.rows,
                   .along = plan.along.inner(),
                   .ignored_label = plan.ignored_label,
                   .team_size = team_size_for(divide_up(length, held_quads * quad_length), max_row_team),
                   .whole = length % quad_length == 0};
  layout.along.size = length;
  const auto in_whole_quads = [&](const void* data, int64_t stride) {
    return stride == 1 && reinterpret_cast<uintptr_t>(data) % (quad_length * size_of(dtype)) == 0;
  };
  for (int k = 0; k < RowPlan::operand_count; ++k) {
    if (plan.operands[k] == nullptr) continue;
    layout.data[k] = plan.operands[k]->data;
    if (plan.per_row[k]) continue;
    if (plan.along.rank > 1) {
      layout.data[k] = straight_copy(queue, *plan.operands[k], beside_copy(plan.rows, plan.along, k),
                                     k != RowPlan::result);
      layout.along.strides[k] = 1;
      make_dense(layout.rows, k, length);
    }
    layout.whole &= in_whole_quads(layout.data[k], layout.along.strides[k]);
    for (int axis = 0; axis < layout.rows.rank; ++axis)
      layout.whole &= layout.rows.axes[axis].strides[k] % quad_length == 0;
  }
  for (size_t k = 0; k < plan.parameters.size(); ++k) {
    const Tensor& parameter = plan.parameters[k];
    const Axes axes = axes_of_parameter(parameter);
    const bool straight = axes.rank == 1;
    layout.parameters[k] =
        straight ? parameter.data : straight_copy(queue, parameter, beside_copy(Axes(), axes, 0), true);
    layout.parameter_strides[k] = straight ? axes.inner().strides[0] : 1;
    layout.whole &= in_whole_quads(layout.parameters[k], layout.parameter_strides[k]);
  }
  return layout;
}

// Brings a result that was written to the workspace to its own place.
template <class Queue>
void deliver(Queue& queue, const RowPlan& plan, const RowLayout& layout) {
  const Tensor& result = *plan.operands[RowPlan::result];
  if (layout.data[RowPlan::result] == result.data) return;
  launch_walk(queue, beside_copy(plan.rows, plan.along, RowPlan::result),
              Straighten{walks::Elements::of(result), {layout.data[RowPlan::result], result.dtype}, true});
}

}  // namespace prim::cuda
