#include "prim/ir/error.h"
#include "prim/kernels/operands.h"
#include "prim/kernels/walks/plans.h"

namespace prim::walks {

Axes axes_of(std::initializer_list<const Tensor*> operands, size_t left_out) {
  Axes axes;
  for (size_t axis = 0; axis < (*operands.begin())->sizes.size(); ++axis) {
    if (axis != left_out) axes.append(axis_of(operands, axis));
  }
  return axes;
}

// A scalar is one line of one element.
Lines lines_of(std::initializer_list<const Tensor*> operands, size_t axis) {
  const bool scalar = (*operands.begin())->sizes.empty();
  return {axes_of(operands, axis), scalar ? Axes::Axis{1, {}} : axis_of(operands, axis)};
}

Lines plan_lines(std::string_view op, const KernelCall& call, size_t inputs, DType result) {
  expect_operands(op, call, inputs, 1);
  const Tensor &x = call.inputs[0], &y = call.outputs[0];
  expect_type(op, call.inputs.back(), x.dtype, x.sizes);
  expect_type(op, y, result, x.sizes);
  const size_t axis = normalise_axis(call.attributes.integer("dim"), std::max<size_t>(x.sizes.size(), 1), op);
  return inputs == 1 ? lines_of({&x, &y}, axis) : lines_of({&x, &call.inputs[1], &y}, axis);
}

IndexPlan plan_index(std::string_view op, const KernelCall& call, bool scatters) {
  expect_operands(op, call, scatters ? 3 : 2, 1);
  const Tensor &x = call.inputs[0], &index = call.inputs[1];
  const Tensor& moved = scatters ? call.inputs[2] : call.outputs[0];
  const size_t axis = normalise_axis(call.attributes.integer("dim"), x.sizes.size(), op);
  Extents expected = x.sizes;
  if (index.sizes.size() == expected.size()) expected[axis] = index.sizes[axis];
  if (index.sizes != expected || moved.sizes != expected) {
    fail("{}: shapes {} and {} must be equal, and be x's shape {} except along dim {}", op,
         to_string(index.sizes), to_string(moved.sizes), to_string(x.sizes), axis);
  }
  expect_type(op, index, DType::i64, expected);
  expect_type(op, moved, x.dtype, expected);
  if (scatters) expect_type(op, call.outputs[0], x.dtype, x.sizes);
  IndexPlan plan{axis, x.sizes[axis], {}};
  for (size_t i = 0; i < expected.size(); ++i) {
    if (index.strides[i] != 0 || expected[i] == 0) plan.distinct.append({expected[i], {index.strides[i]}});
  }
  return plan;
}

void refuse_index(std::string_view op, int64_t index, const IndexPlan& plan) {
  fail("{}: index {} is out of range for dim {}, which has {} elements", op, index, plan.axis, plan.length);
}

Axes plan_triangle(std::string_view op, const KernelCall& call, size_t inputs) {
  expect_operands(op, call, inputs, 1);
  const Tensor& x = call.inputs.back();
  const size_t rank = x.sizes.size();
  if (rank < 2) fail("{}: x has shape {}; it needs at least two axes", op, to_string(x.sizes));
  expect_type(op, call.outputs[0], x.dtype, x.sizes);
  Tensor diagonals{.sizes = x.sizes, .strides = Extents::filled(rank, 0)};
  diagonals.strides[rank - 2] = -1;
  diagonals.strides[rank - 1] = 1;
  return axes_of({&x, &call.outputs[0], &diagonals});
}

MapPlan plan_integers(std::string_view op, const KernelCall& call, size_t inputs, bool comparison) {
  expect_operands(op, call, inputs, 1);
  const Tensor &a = call.inputs[0], &b = call.inputs.back(), &result = call.outputs[0];
  expect_type(op, b, a.dtype, a.sizes);
  expect_type(op, result, comparison ? DType::boolean : a.dtype, a.sizes);
  return {2, 1, {&a, &b, &result}, axes_of({&a, &b, &result})};
}

Groups plan_groups(std::string_view op, const KernelCall& call) {
  expect_operands(op, call, 1, 1);
  const Tensor* const operands[] = {&call.inputs[0], &call.outputs[0]};
  const Tensor& x = call.inputs[0];
  Extents kept = x.sizes;
  for (const int64_t axis : call.attributes.get<std::vector<int64_t>>("dim"))
    kept[normalise_axis(axis, kept.size(), op)] = 1;
  expect_type(op, call.outputs[0], x.dtype, kept);
  Groups groups;
  for (size_t i = 0; i < kept.size(); ++i)
    (kept[i] == x.sizes[i] ? groups.kept : groups.reduced).append(axis_of(operands, i));
  return groups;
}

void expect_product(const KernelCall& call) {
  expect_operands("matmul", call, 2, 1);
  const Tensor &a = call.inputs[0], &b = call.inputs[1], &result = call.outputs[0];
  const size_t rank = result.sizes.size();
  bool fits = rank >= 2 && a.sizes.size() == rank && is_float(result.dtype);
  if (fits) {
    Extents left = result.sizes, right = result.sizes;
    left[rank - 1] = right[rank - 2] = a.sizes.back();
    fits = a.sizes == left && b.sizes == right;
  }
  if (!fits) {
    fail("matmul: shapes {} and {} do not multiply to a float tensor of shape {}", to_string(a.sizes),
         to_string(b.sizes), to_string(result.sizes));
  }
  for (const Tensor& input : call.inputs) expect_type("matmul", input, result.dtype, input.sizes);
}

ProductPlan plan_product(const Tensor& a, const Tensor& b, const Tensor& result) {
  const size_t row = result.sizes.size() - 2;
  const auto strides = [&](const Tensor& x) {
    return ProductPlan::Strides{x.strides[row], x.strides.back()};
  };
  ProductPlan plan{{}, a.sizes[row], a.sizes.back(), b.sizes.back(), strides(a), strides(b), strides(result)};
  const Tensor* const operands[] = {&a, &b, &result};
  for (size_t axis = 0; axis < row; ++axis) plan.batches.append(axis_of(operands, axis));
  return plan;
}

}  // namespace prim::walks
