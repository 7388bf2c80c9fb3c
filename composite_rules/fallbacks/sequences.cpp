// Sorting, scans and the matrix product.
#include "prim/composite_rules/fallbacks/fallbacks.h"

#include <cmath>
#include <functional>

namespace prim::fallback {
namespace {

// No axis is this long, so a scan along one of symbolic size doubles its reach up to here.
constexpr int64_t longest_axis = int64_t{1} << 48;

size_t axis_of(Value x, const Attributes& attributes, std::string_view op) {
  return normalise_axis(attributes.integer("dim"), x.shape().rank(), op);
}

Shape with(const Shape& shape, size_t axis, const Dim& size) {
  std::vector<Dim> dims(shape.dims().begin(), shape.dims().end());
  dims[axis] = size;
  return Shape(std::move(dims));
}

Dim count_of(std::span<const Dim> dims) { return Shape(std::vector(dims.begin(), dims.end())).count(); }

// Each element's predecessor at this distance along the axis, and zero where there is none.
Value earlier(Value x, size_t axis, int64_t distance) {
  const Shape shape = x.shape();
  const Shape origin(std::vector<Dim>(shape.rank(), 0));
  const std::vector<int64_t> steps(shape.rank(), 1);
  const Dim gap = min(Dim(distance), shape[axis]);
  return pad(slice(x, origin, steps, with(shape, axis, shape[axis] - gap)), with(origin, axis, gap), steps,
             shape);
}

// Calls step(distance, where there is a predecessor at it) for 1, 2, 4, ...: the scan of Hillis and Steele.
template <class Step>
void by_doubling(Value x, size_t axis, Step step) {
  const Value everywhere = full(x.builder(), {DType::boolean, x.shape()}, 1);
  for (int64_t distance = 1; distance < x.shape()[axis].as_constant().value_or(longest_axis); distance *= 2)
    step(distance, earlier(everywhere, axis, distance));
}

// Two steps in a row are one step, of factor f2 f1 and term f2 t1 + t2.
template <class Times>
Value joined_steps(Value factor, Value term, size_t axis, Times times) {
  by_doubling(term, axis, [&](int64_t distance, Value reaches) {
    term = where(reaches, times(factor, earlier(term, axis, distance)) + term, term);
    factor = times(factor, earlier(factor, axis, distance));
  });
  return term;
}

Value is_finite(Value x) { return abs(x) < HUGE_VAL; }

// For operands that are infinite only where they have overflowed.
Value product_keeping_zeros(Value a, Value b) {
  const double largest = format_of(a.dtype()).largest;
  return where(equal(b, 0), clamp(a, -largest, largest), a) *
         where(equal(a, 0), clamp(b, -largest, largest), b);
}

// Whether x is the constant 1, as the factor of a running sum is.
bool is_one(Value x) {
  const std::vector<Node>& nodes = x.builder().graph().nodes;
  ValueId id = x.id();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::count(node->results, id) == 0) continue;
    if (!is(*node->op, Primitive::broadcast))
      return is(*node->op, Primitive::constant) && node->attributes.get<Real>("value").to_double() == 1;
    id = node->operands[0];
  }
  return false;
}

}  // namespace

// An element's place is the number of those that go before it. That compares all pairs along the axis.
Value argsort(Value x, const Attributes& attributes) {
  const Shape shape = x.shape();
  const size_t axis = axis_of(x, attributes, "argsort");
  const Dim outer = count_of(shape.dims().first(axis));
  const Dim inner = count_of(shape.dims().subspan(axis + 1));
  const Dim& n = shape[axis];
  const Value own = reshape(x, {outer, n, 1, inner});
  const Value other = reshape(x, {outer, 1, n, inner});
  const auto below = [](Value a, Value b) { return where(equal(b, b), a < b, equal(a, a)); };
  const bool descending = attributes.get<bool>("descending");
  const Value precedes = descending ? below(own, other) : below(other, own);
  const Value follows = descending ? below(other, own) : below(own, other);
  // f32 counts exactly, as far as memory holds the pairs.
  const TensorType pairs{DType::f32, {outer, n, n, inner}};
  const Value before = precedes | ((iota(x.builder(), pairs, 2) < iota(x.builder(), pairs, 1)) & !follows);
  const Value place = convert(reshape(sum(convert(before, DType::f32), {2}), shape), DType::i64);
  const Value index = iota(x.builder(), {DType::f32, shape}, static_cast<int64_t>(axis));
  return convert(scatter_add(full_like(index, 0), static_cast<int64_t>(axis), place, index), DType::i64);
}

// Joining steps is sound only while they are finite: inf (y + t) is not inf y + inf t. So a line is scanned
// again from its first step that is not, after which y stays infinite or NaN, and only signs matter.
Value linear_scan(Value factor, Value term, const Attributes& attributes) {
  const size_t axis = axis_of(term, attributes, "linear_scan");
  if (!is_float(term.dtype()) || is_one(factor)) return joined_steps(factor, term, axis, std::multiplies());
  const Value y = joined_steps(factor, term, axis, product_keeping_zeros);

  const Value has_previous = earlier(full(term.builder(), {DType::boolean, term.shape()}, 1), axis, 1);
  Value has_left = (!is_finite(term)) | (has_previous & !is_finite(factor));
  by_doubling(term, axis,
              [&](int64_t distance, Value) { has_left = has_left | earlier(has_left, axis, distance); });
  const Value had_left = earlier(has_left, axis, 1);
  const Value first = where(has_previous, factor * earlier(y, axis, 1) + term, term);
  const Value signs = where(factor > 0, 1, where(factor < 0, -1, factor));
  const Value terms = where(had_left, where(is_finite(term), 0, term), where(has_left, first, 0));
  return where(has_left, joined_steps(where(had_left, signs, 1), terms, axis, std::multiplies()), y);
}

Value running_max(Value x, const Attributes& attributes) {
  const size_t axis = axis_of(x, attributes, "running_max");
  by_doubling(x, axis, [&](int64_t distance, Value reaches) {
    x = where(reaches, max(x, earlier(x, axis, distance)), x);
  });
  return x;
}

Value matmul(Value a, Value b) {
  const Shape left = a.shape();
  const size_t rank = left.rank();
  const Dim batch = count_of(left.dims().first(rank - 2));
  const Dim columns = b.shape()[rank - 1];
  const Value products = reshape(a, {batch, left[rank - 2], left[rank - 1], 1}) *
                         reshape(b, {batch, 1, left[rank - 1], columns});
  return reshape(sum(products, {2}), with(left, rank - 1, columns));
}

}  // namespace prim::fallback
