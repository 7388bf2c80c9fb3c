#include "prim/composite_rules/networks.h"

namespace prim::networks {

Dims trailing(Value x, size_t count) {
  const Shape shape = x.shape();
  return {shape.dims().end() - static_cast<ptrdiff_t>(count), shape.dims().end()};
}

Dims leading(Value x, size_t count) {
  const Shape shape = x.shape();
  return {shape.dims().begin(), shape.dims().end() - static_cast<ptrdiff_t>(count)};
}

Dim product_of(const Dims& dims) { return Shape(dims).count(); }

Shape joined(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return Shape(std::move(front));
}

Value stretched(std::string_view op, std::string_view name, Value x, const Shape& shape) {
  if (broadcast_shapes(x.shape(), shape, op) != shape)
    fail("{}: {} has shape {}, which does not stretch to {}", op, name, to_string(x.shape()),
         to_string(shape));
  return broadcast(x, shape);
}

}  // namespace prim::networks
