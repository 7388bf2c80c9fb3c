#include "prim/primitives/axes.h"

#include <numeric>

namespace prim {
namespace {

Value windowed(decltype(&slice) window, Value x, int64_t axis, const Dim& start, const Dim& size,
               int64_t step) {
  axis = axis_of(x, axis);
  if (start == 0 && step == 1 && size == x.shape()[axis]) return x;
  Dims starts(rank_of(x), 0);
  Axes steps(rank_of(x), 1);
  starts[axis] = start;
  steps[axis] = step;
  return window(x, Shape(std::move(starts)), steps, with_size(x.shape(), axis, size));
}

}  // namespace

Dims dims_of(Value x) {
  const Shape shape = x.shape();
  return {shape.dims().begin(), shape.dims().end()};
}

int64_t axis_of(Value x, int64_t dim) {
  return static_cast<int64_t>(normalise_axis(dim, rank_of(x), "axis"));
}

Shape with_size(const Shape& shape, int64_t axis, const Dim& size) {
  Dims dims(shape.dims().begin(), shape.dims().end());
  dims[normalise_axis(axis, dims.size(), "axis")] = size;
  return Shape(std::move(dims));
}

Value size_value(Builder& builder, const Dim& size) {
  const TensorType scalar{DType::i64, {}};
  if (const auto known = size.as_constant()) return full(builder, scalar, static_cast<double>(*known));
  return count_like(full(builder, scalar, 0), {size});
}

Value places(Value like, int64_t axis) { return iota(like.builder(), {DType::i64, like.shape()}, axis); }

Value narrow(Value x, int64_t axis, const Dim& start, const Dim& length, int64_t step) {
  return windowed(slice, x, axis, start, length, step);
}

Value widen_axis(Value x, int64_t axis, const Dim& start, const Dim& size, int64_t step) {
  return windowed(pad, x, axis, start, size, step);
}

// Lengthened first, so that no size is negative however short the axis is.
Value shifted(Value x, int64_t axis, int64_t by) {
  const Dim length = x.shape()[axis_of(x, axis)];
  const Value longer = widen_axis(x, axis, std::max<int64_t>(by, 0), length + std::abs(by));
  return narrow(longer, axis, std::max<int64_t>(-by, 0), length);
}

Value take_slices(Value x, int64_t axis, Value index) {
  const Dim count = index.shape().count();
  const Value line = reshape(index, with_size(Shape(Dims(rank_of(x), 1)), axis, count));
  return gather(x, axis, broadcast(line, with_size(x.shape(), axis, count)));
}

Value flip(Value x, int64_t axis) {
  const Dim length = x.shape()[axis_of(x, axis)];
  if (length == 1) return x;
  Builder& builder = x.builder();
  return take_slices(x, axis, size_value(builder, length) - 1 - iota(builder, {DType::i64, {length}}, 0));
}

Value move_axis(Value x, int64_t from, int64_t to) {
  from = axis_of(x, from);
  to = axis_of(x, to);
  if (from == to) return x;
  Axes order(rank_of(x));
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, std::move(order));
}

Value running_argmax(Value x, int64_t axis) {
  return running_max(where(equal(x, running_max(x, axis)) | is_nan(x), places(x, axis), 0), axis);
}

}  // namespace prim
