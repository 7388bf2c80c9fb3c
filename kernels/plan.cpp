#include "prim/kernels/plan.h"

#include <algorithm>
#include <cstdlib>

#include "prim/kernels/operands.h"

namespace prim {
namespace {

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
