#include "prim/ir/shape.h"

#include <algorithm>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {

Shape::Shape(std::vector<Dim> dims) {
  if (dims.size() > max_rank) fail("a tensor may have at most {} axes, not {}", max_rank, dims.size());
  for (const Dim& dim : dims) {
    if (dim.as_constant().value_or(0) < 0) fail("a size cannot be negative, as {} is", to_string(dim));
  }
  if (!dims.empty()) dims_ = std::make_shared<const std::vector<Dim>>(std::move(dims));
}

Shape Shape::of(const Extents& sizes) { return Shape(std::vector<Dim>(sizes.begin(), sizes.end())); }

Dim Shape::count() const {
  Dim product = 1;
  for (const Dim& dim : dims()) product = product * dim;
  return product;
}

Extents Shape::evaluate(const Bindings& bindings) const {
  Extents sizes;
  for (const Dim& dim : dims()) {
    sizes.push_back(dim.evaluate(bindings));
    if (sizes.back() < 0) fail("dimension {} comes out negative: {}", to_string(dim), sizes.back());
  }
  return sizes;
}

bool Shape::operator==(const Shape& other) const {
  return dims_ == other.dims_ || std::ranges::equal(dims(), other.dims());
}

Shape broadcast_shapes(const Shape& a, const Shape& b, std::string_view op) {
  if (a.rank() < b.rank()) return broadcast_shapes(b, a, op);
  if (b.rank() == 0 || a == b) return a;
  std::vector<Dim> dims(a.dims().begin(), a.dims().end());
  for (size_t axis = 0; axis < b.rank(); ++axis) {
    Dim& dim = dims[axis + a.rank() - b.rank()];
    if (dim == 1) dim = b[axis];
    if (b[axis] != 1 && b[axis] != dim) {
      fail("{}: shapes {} and {} do not broadcast; {} and {} must be equal, or one of them 1", op,
           to_string(a), to_string(b), to_string(dim), to_string(b[axis]));
    }
  }
  return std::ranges::equal(dims, a.dims()) ? a : Shape(std::move(dims));
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> parts;
  for (const Dim& dim : shape.dims()) parts.push_back(to_string(dim));
  return fmt::format("[{}]", join(parts, ", "));
}

std::string to_string(const TensorType& type) {
  return std::string(name_of(type.dtype)) + to_string(type.shape);
}

}  // namespace prim
