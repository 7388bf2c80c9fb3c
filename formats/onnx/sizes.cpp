#include "prim/formats/onnx/sizes.h"

#include <cmath>

#include "prim/formats/dims.h"

namespace prim::onnx {
namespace {

constexpr double largest_size = 0x1p40;

Bounds bounds_of(const DimTree& tree) {
  if (tree.kind == DimTree::number) return {static_cast<double>(tree.value), static_cast<double>(tree.value)};
  if (tree.kind == DimTree::symbol) return {0, largest_size};
  const Bounds a = bounds_of(tree.operands[0]), b = bounds_of(tree.operands[1]);
  if (tree.kind == DimTree::sum) return {a.low + b.low, a.high + b.high};
  if (tree.kind == DimTree::minimum) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (tree.kind == DimTree::product) {
    const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
  }
  const double reach = std::max(-a.low, a.high), divisor = std::max(b.low, 1.0);
  if (b.low < 0) return {-reach, reach};
  return {std::floor(std::min(a.low, 0.0) / divisor), std::floor(std::max(a.high, 0.0) / divisor)};
}

}  // namespace

Bounds bounds_of(const Dim& dim) {
  const auto number = dim.as_constant();
  return bounds_of(number ? DimTree{.value = *number} : tree_of(dim));
}

bool is_unwieldy(const Dim& dim) {
  return !dim.as_constant() && !dim.as_symbol() && to_string(dim).size() > 1000;
}

Dim least(const Dim& a, const Dim& b) {
  if (a.as_constant() && b.as_constant()) return std::min(*a.as_constant(), *b.as_constant());
  const Bounds gap = bounds_of(b - a);
  return gap.low >= 0 ? a : gap.high <= 0 ? b : min(a, b);
}

Dim simpler(const Dim& a, const Dim& b) {
  const auto weight = [](const Dim& dim) {
    return dim.as_constant() ? 0 : dim.as_symbol() ? 1 : 1 + to_string(dim).size();
  };
  return weight(b) < weight(a) ? b : a;
}

// Where the sizes differ the indices are out of range, which primcheck and other runtimes both refuse.
Value fitted(Value x, int64_t axis, const Dim& size, bool stretches) {
  const Dim own = x.shape()[axis_of(x, axis)];
  if (own == size) return x;
  if (own.as_constant() && size.as_constant())
    fail("axis {} of shape {} must have {} elements", axis, to_string(x.shape()), to_string(size));
  Builder& builder = x.builder();
  const Value length = size_value(builder, own);
  const Value index = where(equal(length, size_value(builder, size)), arange(builder, size), length);
  return take_slices(x, axis, stretches ? where(equal(length, 1), 0, index) : index);
}

Value fitted(Value x, const Shape& shape) {
  const int64_t added = std::ssize(shape.dims()) - rank_of(x);
  if (added < 0) fail("shape {} does not stretch to {}", to_string(x.shape()), to_string(shape));
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    if (x.shape()[axis] != 1) x = fitted(x, axis, shape[axis + added], true);
  }
  return x;
}

Shape common_shape(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return common_shape(b, a);
  if (b.rank() == 0 || a == b) return a;
  Dims dims(a.dims().begin(), a.dims().end());
  for (size_t axis = 0; axis < b.rank(); ++axis) {
    Dim& dim = dims[axis + a.rank() - b.rank()];
    if (b[axis] == 1 || b[axis] == dim) continue;
    if (dim != 1 && dim.as_constant() && b[axis].as_constant())
      fail("shapes {} and {} do not broadcast", to_string(a), to_string(b));
    dim = dim == 1 ? b[axis] : simpler(dim, b[axis]);
  }
  return Shape(std::move(dims));
}

Values aligned(Values operands) {
  Shape shape;
  for (const Value x : operands) {
    if (x.dtype() != operands[0].dtype())
      fail("its inputs are {} and {}; they must have one dtype", name_of(operands[0].dtype()),
           name_of(x.dtype()));
    shape = common_shape(shape, x.shape());
  }
  for (Value& x : operands) x = fitted(x, shape);
  return operands;
}

Value reshaped(Value x, const Dims& dims) {
  const Shape shape(dims);
  const Dim have = x.shape().count(), want = shape.count();
  if (have != want && !(have.as_constant() && want.as_constant())) x = fitted(reshape(x, {have}), 0, want);
  return reshape(x, shape);
}

Value concatenated(Values parts, int64_t axis) {
  axis = axis_of(parts.at(0), axis);
  Dims dims = dims_of(parts[0]);
  for (const Value part : parts) {
    if (part.dtype() != parts[0].dtype() || rank_of(part) != std::ssize(dims))
      fail("{} and {} cannot be joined", to_string(parts[0].type()), to_string(part.type()));
    for (size_t i = 0; i < dims.size(); ++i) dims[i] = simpler(dims[i], part.shape()[i]);
  }
  for (Value& part : parts) {
    for (int64_t i = 0; i < std::ssize(dims); ++i) part = i == axis ? part : fitted(part, i, dims[i]);
  }
  Builder& builder = parts[0].builder();
  return parts.size() == 1 ? parts[0]
                           : builder.emit(builder.catalogue().at("concat"), parts, {{"dim", axis}})[0];
}

Value number_of(Builder& builder, const Dim& dim, DType dtype) {
  if (dim.as_constant() || bounds_of(dim).low >= 0) return convert(size_value(builder, dim), dtype);
  const Dim below = min(dim, 0);
  return convert(size_value(builder, dim - below) - size_value(builder, below * -1), dtype);
}

Value along(Value vector, int64_t axis, int64_t rank) {
  return reshape(vector, with_size(Shape(Dims(rank, 1)), axis, vector.shape().count()));
}

}  // namespace prim::onnx
