// What rules demand of their operands. Each refuses with an error that names `op` and the operand.
#pragma once

#include "prim/primitives/value.h"

namespace prim {

void require_float(std::string_view op, std::string_view name, DType dtype);
void require_rank(std::string_view op, std::string_view name, const Shape& shape, size_t least,
                  size_t most = max_rank);
void require_shape(std::string_view op, std::string_view name, const Shape& shape, const Shape& expected);
void require_one_dtype(std::string_view op, const Values& operands);

inline void require_float(std::string_view op, std::string_view name, Value x) {
  require_float(op, name, x.dtype());
}
inline void require_rank(std::string_view op, std::string_view name, Value x, size_t least, size_t most) {
  require_rank(op, name, x.shape(), least, most);
}

}  // namespace prim
