#include "prim/kernels/row_plan.h"

#include <algorithm>
#include <bitset>

#include "prim/ir/error.h"
#include "prim/kernels/operands.h"

namespace prim {
namespace {

using AxisSet = std::bitset<max_rank>;
using AxisList = std::vector<int64_t>;

// A scalar is one row of one element.
AxisSet axes_along(std::string_view op, const Attributes& attributes, size_t rank, const ops::RowForm& form) {
  AxisSet along;
  const auto add = [&](int64_t axis) { along.set(normalise_axis(axis, std::max<size_t>(rank, 1), op)); };
  const auto* list = std::get_if<AxisList>(attributes.find(form.along_dim ? "dim" : "normalized_shape"));
  if (!form.along_dim) {
    add(-1);
    for (int64_t k = 2; list != nullptr && k <= std::ssize(*list); ++k) add(-k);
  } else if (list == nullptr) {
    add(attributes.integer("dim"));
  } else {
    for (const int64_t axis : *list) add(axis);
    if (list->empty()) along.set();
  }
  return along;
}

// The strides that read an operand of one number a row as if it had x's shape.
Extents strides_by_row(std::string_view op, const Tensor& operand, DType dtype, const Tensor& x,
                       AxisSet along) {
  const bool keeps_axes = operand.sizes.size() == x.sizes.size();
  Extents sizes;
  for (size_t axis = 0; axis < x.sizes.size(); ++axis) {
    if (keeps_axes || !along[axis]) sizes.push_back(along[axis] ? 1 : x.sizes[axis]);
  }
  expect_type(op, operand, dtype, sizes);
  Extents strides;
  for (size_t axis = 0, own = 0; axis < x.sizes.size(); ++axis) {
    strides.push_back(along[axis] ? 0 : operand.strides[own]);
    if (keeps_axes || !along[axis]) ++own;
  }
  return strides;
}

}  // namespace

RowPlan plan_rows(std::string_view op, const KernelCall& call, const ops::RowForm& form, bool backward) {
  const int64_t fixed = 1 + (form.labelled ? 1 : 0) + (backward ? 1 : 0);
  const int64_t parameters = std::clamp<int64_t>(std::ssize(call.inputs) - fixed, 0, form.parameters);
  expect_operands(op, call, fixed + parameters, backward ? 1 + parameters : 1);
  const Tensor& x = call.inputs[0];
  expect_float(op, x);
  RowPlan plan{.op = op,
               .operands = {&x, &call.outputs[0], backward ? &call.inputs.back() : nullptr,
                            form.labelled ? &call.inputs[1] : nullptr},
               .per_row = {false, form.reduces && !backward, form.reduces, true},
               .parameters = call.inputs.subspan(1, parameters),
               .parameter_gradients = call.outputs.subspan(1),
               .most_parameters = form.parameters,
               .ignored_label = form.labelled ? call.attributes.integer("ignore_index") : 0,
               .rows = Axes(),
               .along = Axes()};

  const AxisSet along = axes_along(op, call.attributes, x.sizes.size(), form);
  Extents strides[RowPlan::operand_count];
  for (int k = 0; k < RowPlan::operand_count; ++k) {
    const Tensor* operand = plan.operands[k];
    if (operand != nullptr && plan.per_row[k]) {
      strides[k] = strides_by_row(op, *operand, k == RowPlan::label ? DType::i64 : x.dtype, x, along);
    } else if (operand != nullptr) {
      expect_type(op, *operand, x.dtype, x.sizes);
      strides[k] = operand->strides;
    }
  }
  Extents row_sizes;
  for (size_t i = 0; i < x.sizes.size(); ++i) {
    Axes::Axis axis{x.sizes[i], {}};
    for (int k = 0; k < RowPlan::operand_count; ++k) axis.strides[k] = strides[k].empty() ? 0 : strides[k][i];
    (along[i] ? plan.along : plan.rows).append(axis);
    if (along[i]) row_sizes.push_back(x.sizes[i]);
  }
  for (const Tensor& vector : plan.parameters) expect_type(op, vector, x.dtype, row_sizes);
  for (const Tensor& vector : plan.parameter_gradients) expect_type(op, vector, x.dtype, row_sizes);
  return plan;
}

Axes axes_of_parameter(const Tensor& parameter, bool beside_dense) {
  Axes axes;
  const Extents dense = row_major_strides(parameter.sizes);
  for (size_t i = 0; i < dense.size(); ++i) {
    const int64_t own = parameter.strides[i];
    axes.append({parameter.sizes[i], {beside_dense ? dense[i] : own, own}});
  }
  return axes;
}

void refuse_label(const RowPlan& plan, int64_t label) {
  fail("{}: target {} is out of range for {} classes, and is not ignore_index ({})", plan.op, label,
       plan.along.count, plan.ignored_label);
}

}  // namespace prim
