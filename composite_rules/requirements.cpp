#include "prim/composite_rules/requirements.h"

namespace prim {

void require_float(std::string_view op, std::string_view name, DType dtype) {
  if (!is_float(dtype)) fail("{}: {} is {}; it must be a float type", op, name, name_of(dtype));
}

void require_rank(std::string_view op, std::string_view name, const Shape& shape, size_t least, size_t most) {
  if (shape.rank() >= least && shape.rank() <= most) return;
  const std::string more = most == least ? "" : most == max_rank ? " or more" : fmt::format(" to {}", most);
  fail("{}: {} has shape {}; it must have {}{} axes", op, name, to_string(shape), least, more);
}

void require_shape(std::string_view op, std::string_view name, const Shape& shape, const Shape& expected) {
  if (shape != expected)
    fail("{}: {} has shape {}, but must have shape {}", op, name, to_string(shape), to_string(expected));
}

void require_one_dtype(std::string_view op, const Values& operands) {
  for (const Value x : operands) {
    if (x.dtype() != operands[0].dtype()) {
      fail("{}: the operands are {} and {}; they must be of one dtype", op, name_of(operands[0].dtype()),
           name_of(x.dtype()));
    }
  }
}

}  // namespace prim
