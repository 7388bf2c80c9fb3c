#include "prim/kernels/plan.h"

#include <algorithm>
#include <cstdlib>

#include "prim/ir/error.h"

namespace prim {
namespace {

void expect_operands(std::string_view op, const KernelCall& call, size_t inputs, size_t outputs) {
  if (call.inputs.size() != inputs || call.outputs.size() != outputs) {
    fail("{}: the kernel takes {} inputs and {} outputs, but was given {} and {}", op, inputs, outputs,
         call.inputs.size(), call.outputs.size());
  }
}

void expect_float(std::string_view op, const Tensor& tensor) {
  if (!is_float(tensor.dtype)) fail("{}: the kernel takes a float type, not {}", op, name_of(tensor.dtype));
}

void expect_type(std::string_view op, const Tensor& tensor, DType dtype, const Extents& sizes) {
  if (tensor.dtype != dtype || tensor.sizes != sizes) {
    fail("{}: an operand is {} {}, but must be {} {}", op, name_of(tensor.dtype), to_string(tensor.sizes),
         name_of(dtype), to_string(sizes));
  }
}

Axes::Axis axis_of(std::span<const Tensor* const> operands, size_t axis) {
  Axes::Axis result{operands[0]->sizes[axis], {}};
  for (size_t k = 0; k < operands.size(); ++k) result.strides[k] = operands[k]->strides[axis];
  return result;
}

MapPlan plan_map(const KernelCall& call) {
  MapPlan plan;
  plan.inputs = static_cast<int>(call.inputs.size());
  plan.outputs = static_cast<int>(call.outputs.size());
  size_t count = 0;
  for (const Tensor& input : call.inputs) plan.operands[count++] = &input;
  for (const Tensor& output : call.outputs) plan.operands[count++] = &output;

  const Extents& strides = call.outputs[0].strides;
  size_t order[max_rank];
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    size_t place = axis;
    for (; place > 0 && std::abs(strides[order[place - 1]]) < std::abs(strides[axis]); --place) {
      order[place] = order[place - 1];
    }
    order[place] = axis;
  }
  for (size_t i = 0; i < strides.size(); ++i) plan.axes.append(axis_of({plan.operands, count}, order[i]));
  return plan;
}

}  // namespace

void Axes::append(const Axis& axis) {
  if (axis.size == 1) return;
  Axis& last = axes[rank - 1];
  bool continues = true;
  for (int k = 0; k < max_operands; ++k) continues &= last.strides[k] == axis.strides[k] * axis.size;
  if (continues || count == 1) {
    const int64_t size = last.size * axis.size;
    last = axis;
    last.size = size;
  } else {
    axes[rank++] = axis;
  }
  count *= axis.size;
}

MapPlan plan_formula(std::string_view op, const KernelCall& call, int inputs, int outputs, bool comparison) {
  expect_operands(op, call, inputs, outputs);
  const Tensor& x = call.inputs[0];
  expect_float(op, x);
  for (const Tensor& input : call.inputs.subspan(1)) expect_type(op, input, x.dtype, x.sizes);
  for (const Tensor& output : call.outputs) {
    expect_type(op, output, comparison ? DType::boolean : x.dtype, x.sizes);
  }
  return plan_map(call);
}

MapPlan plan_where(const KernelCall& call) {
  expect_operands("where", call, 3, 1);
  const Tensor& result = call.outputs[0];
  expect_type("where", call.inputs[0], DType::boolean, result.sizes);
  for (const Tensor& input : call.inputs.subspan(1)) expect_type("where", input, result.dtype, result.sizes);
  return plan_map(call);
}

MapPlan plan_convert(const KernelCall& call) {
  expect_operands("convert", call, 1, 1);
  expect_type("convert", call.outputs[0], call.outputs[0].dtype, call.inputs[0].sizes);
  return plan_map(call);
}

RowPlan plan_rows(std::string_view op, const KernelCall& call, int64_t axis, int parameters, bool backward) {
  expect_operands(op, call, 1 + parameters + (backward ? 1 : 0), backward ? 1 + parameters : 1);
  const Tensor& x = call.inputs[0];
  expect_float(op, x);
  RowPlan plan{.operands = {&x, &call.outputs[0], backward ? &call.inputs.back() : nullptr},
               .parameters = call.inputs.subspan(1, parameters),
               .parameter_gradients = call.outputs.subspan(1),
               .rows = Axes(),
               .along = {1, {}}};
  const std::span<const Tensor* const> operands(plan.operands, backward ? 3 : 2);
  for (const Tensor* operand : operands) expect_type(op, *operand, x.dtype, x.sizes);

  // A scalar is one row of one element.
  const size_t along = normalise_axis(axis, std::max<size_t>(x.sizes.size(), 1), op);
  for (size_t i = 0; i < x.sizes.size(); ++i) {
    if (i == along) {
      plan.along = axis_of(operands, i);
    } else {
      plan.rows.append(axis_of(operands, i));
    }
  }
  for (const Tensor& vector : plan.parameters) expect_type(op, vector, x.dtype, {plan.along.size});
  for (const Tensor& vector : plan.parameter_gradients) expect_type(op, vector, x.dtype, {plan.along.size});
  return plan;
}

ReducePlan plan_reduce(Reduction reduction, const KernelCall& call) {
  const std::string_view op = reduction == Reduction::sum ? "sum" : "amax";
  expect_operands(op, call, 1, 1);
  const Tensor& x = call.inputs[0];
  expect_float(op, x);
  Extents kept = x.sizes;
  for (const int64_t axis : call.attributes.get<std::vector<int64_t>>("dim")) {
    kept[normalise_axis(axis, kept.size(), op)] = 1;
  }
  expect_type(op, call.outputs[0], x.dtype, kept);

  size_t first_column = kept.size();
  while (first_column > 0 && kept[first_column - 1] == x.sizes[first_column - 1]) --first_column;
  ReducePlan plan;
  plan.operands[ReducePlan::x] = &x;
  plan.operands[ReducePlan::result] = &call.outputs[0];
  for (size_t i = 0; i < kept.size(); ++i) {
    if (kept[i] != x.sizes[i]) {
      plan.reduced.append(axis_of({plan.operands, 1}, i));
    } else {
      (i < first_column ? plan.outer : plan.columns).append(axis_of(plan.operands, i));
    }
  }
  return plan;
}

}  // namespace prim
