#include "prim/composite_rules/array_parts.h"

#include <algorithm>

namespace prim::arrays {

void declare(Catalogue& ops, Op op) {
  op.form = Form::general;
  ops.add(std::move(op));
}

AttributeSpec one_dim(int64_t fallback) { return {"dim", fallback, {}, {"axis"}}; }

std::vector<AttributeSpec> over_dims() {
  return {{"dim", Axes{}, {}, {"axis"}}, {"keepdim", false, {}, {"keepdims"}}};
}

Input index_input(std::string name) { return {.name = std::move(name), .dtype = DType::i64}; }

Axes distinct_axes(const Axes& dims, int64_t rank) {
  Axes axes;
  for (const int64_t dim : dims) {
    const auto axis = static_cast<int64_t>(normalise_axis(dim, std::max<int64_t>(rank, 1), "axis"));
    if (std::ranges::count(axes, axis) != 0) fail("dim {} is named twice", dim);
    axes.push_back(axis);
  }
  return axes;
}

Shape spliced(Value x, int64_t first, int64_t last, const Dims& dims) {
  Dims all = dims_of(x);
  all.insert(all.erase(all.begin() + first, all.begin() + last), dims.begin(), dims.end());
  return Shape(std::move(all));
}

// A pad refuses an operand that is longer than its result, so one each way refuses any difference.
Value sized(Value x, int64_t axis, const Dim& size) {
  const Dim own = size_of_axis(x, axis);
  if (surely_below(own, size) || surely_below(size, own))
    fail("dim {} has {} elements, where {} are needed", axis, to_string(own), to_string(size));
  return narrow(widen_axis(widen_axis(x, axis, 0, size), axis, 0, own), axis, 0, size);
}

Value split_axis(Value x, int64_t axis, const Dims& dims) {
  axis = axis_of(x, axis);
  return reshape(sized(x, axis, Shape(dims).count()), spliced(x, axis, axis + 1, dims));
}

Value floats(Value x) {
  if (!is_float(x.dtype())) fail("x is {}; it must be a float type", name_of(x.dtype()));
  return x;
}

Value number_for(Value x, const Attributes& a, std::string_view name) {
  const double number = a.number(name);
  if (!is_float(x.dtype()) && x.dtype() != DType::boolean &&
      Tensor::of(x.dtype(), {}, {&number, 1}).values()[0] != number)
    fail("{} is {}, which is no {}", name, number, name_of(x.dtype()));
  return full(x.builder(), {x.dtype(), {}}, x.dtype() == DType::boolean && number != 0 ? 1 : number);
}

// The least integer has no negative.
Value reversed_order(Value x) {
  if (is_float(x.dtype())) return -x;
  return x.dtype() == DType::boolean ? !x : (x.dtype() == DType::u8 ? 255 : -1) - x;
}

Value as_index(Value index) {
  if (index.dtype() != DType::i64 && index.dtype() != DType::i32)
    fail("an index is {}; it must be i32 or i64", name_of(index.dtype()));
  return convert(index, DType::i64);
}

// One that is out of range stays as it is, for the error to show.
Value from_either_end(Value index, const Dim& size) {
  const Value onward = index + size_value(index.builder(), size);
  return where((index < 0) & (onward >= 0), onward, index);
}

Rows::Rows(Value x, const Values& indices) {
  const int64_t count = std::ssize(indices);
  if (count > rank_of(x)) fail("there are {} indices, but x has shape {}", count, to_string(x.shape()));
  Builder& builder = x.builder();
  Shape common;
  for (const Value each : indices) common = broadcast_shapes(common, each.shape(), "index");
  index = full(builder, {DType::i64, {common.count()}}, 0);
  Dim rows = 1;
  for (int64_t axis = 0; axis < count; ++axis) {
    const Dim size = x.shape()[axis];
    // Looking an index up among those that exist refuses any other.
    const Value existing = iota(builder, {DType::i64, with_size(Shape(Dims(count, 1)), axis, size)}, axis);
    const Value place = from_either_end(broadcast(as_index(indices[axis]), common), size);
    index = index * size_value(builder, size) + flattened(take_slices(existing, axis, place));
    rows = rows * size;
  }
  table = reshape(x, spliced(x, 0, count, {rows}));
  shape = spliced(x, 0, count, {common.dims().begin(), common.dims().end()});
}

Values coordinates_of(Value index) {
  const auto count = size_of_axis(index, -1).as_constant().value_or(0);
  if (count < 1 || count > static_cast<int64_t>(max_rank))
    fail("index has shape {}; its last size is the number of axes indexed", to_string(index.shape()));
  Values coordinates;
  for (int64_t k = 0; k < count; ++k)
    coordinates.push_back(
        reshape(narrow(index, -1, k, 1), spliced(index, rank_of(index) - 1, rank_of(index), {})));
  return coordinates;
}

Reduction::Reduction(Value x, const Axes& dims, bool keepdim) {
  const Axes named = distinct_axes(dims, rank_of(x));
  Dims result;
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    const bool reduced = named.empty() || std::ranges::count(named, axis) != 0;
    (reduced ? axes : others).push_back(axis);
    if (reduced) count = count * x.shape()[axis];
    if (!reduced || keepdim) result.push_back(reduced ? 1 : x.shape()[axis]);
  }
  shape = Shape(std::move(result));
}

Value Reduction::lines(Value x) const {
  Axes order = others;
  order.insert(order.end(), axes.begin(), axes.end());
  if (!std::ranges::is_sorted(order)) x = transpose(x, order);
  return reshape(x, spliced(x, std::ssize(others), rank_of(x), {count}));
}

Value Reduction::filled_lines(Value x) const {
  if (count == 0) fail("there is no element to choose from: x has shape {}", to_string(x.shape()));
  return lines(x);
}

// Nothing is divided, so the derivatives are right at zeros. Adding -0 changes no number.
Value partial_products(Value x, int64_t axis) {
  const Value factor = widen_axis(x, axis, 1, size_of_axis(x, axis) + 1);
  return linear_scan(factor, where(equal(places(factor, axis), 0), full_like(factor, 1), -0.0), axis);
}

Value diagonal_of(Value x, int64_t offset, int64_t dim1, int64_t dim2) {
  if (rank_of(x) < 2) fail("x has shape {}; it needs at least two axes", to_string(x.shape()));
  const Axes pair = distinct_axes({dim1, dim2}, rank_of(x));
  if (pair[0] > pair[1]) return diagonal_of(x, -std::max(offset, -INT64_MAX), dim2, dim1);
  constexpr int64_t far = int64_t{1} << 48;
  const int64_t right = std::clamp<int64_t>(offset, 0, far);
  const int64_t down = -std::clamp<int64_t>(offset, -far, 0);
  const Dim columns = x.shape()[pair[1]];
  const Dim length = max(min(x.shape()[pair[0]] - down, columns - right), Dim(0));
  const Value along = iota(x.builder(), {DType::i64, {length}}, 0);
  const Value index = (along + static_cast<double>(down)) * size_value(x.builder(), columns) + along +
                      static_cast<double>(right);
  return take_slices(Reduction(x, pair, false).lines(x), -1, index);
}

}  // namespace prim::arrays
