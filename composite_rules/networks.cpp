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

void require_float(std::string_view op, std::string_view name, Value x) {
  if (!is_float(x.dtype())) fail("{}: {} is {}; it must be a float type", op, name, name_of(x.dtype()));
}

void require_rank(std::string_view op, std::string_view name, Value x, size_t least, size_t most) {
  if (rank(x) >= least && rank(x) <= most) return;
  const std::string more = most == least ? "" : most == max_rank ? " or more" : fmt::format(" to {}", most);
  fail("{}: {} has shape {}; it must have {}{} axes", op, name, to_string(x.shape()), least, more);
}

void require_one_dtype(std::string_view op, const Values& operands) {
  for (const Value x : operands) {
    if (x.dtype() != operands[0].dtype()) {
      fail("{}: the operands are {} and {}; they must be of one dtype", op, name_of(operands[0].dtype()),
           name_of(x.dtype()));
    }
  }
}

Value stretched(std::string_view op, std::string_view name, Value x, const Shape& shape) {
  if (broadcast_shapes(x.shape(), shape, op) != shape)
    fail("{}: {} has shape {}, which does not stretch to {}", op, name, to_string(x.shape()),
         to_string(shape));
  return broadcast(x, shape);
}

}  // namespace prim::networks
