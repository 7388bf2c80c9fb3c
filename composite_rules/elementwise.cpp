#include "prim/composite_rules/elementwise.h"

namespace prim {

void require_positive(std::string_view op, const Attributes& attributes, std::string_view name) {
  const double number = attributes.number(name);
  if (number <= 0 || std::isinf(number))
    fail("{}: {} is {}; it must be finite and above 0", op, name, number);
}

void require_not_negative(std::string_view op, const Attributes& attributes, std::string_view name) {
  const double number = attributes.number(name);
  if (number < 0) fail("{}: {} is {}; it cannot be negative", op, name, number);
}

void require_divisor(std::string_view op, const Attributes& attributes, std::string_view name) {
  const double number = attributes.number(name);
  if (number == 0 || std::isinf(number)) fail("{}: {} must be finite and not 0", op, name);
}

Domain range_of(DType dtype) {
  if (is_float(dtype)) return {};
  if (dtype == DType::boolean) return {0, 1};
  const double count = std::exp2(8.0 * static_cast<double>(size_of(dtype)));
  const double low = dtype == DType::u8 ? 0 : -count / 2;
  return {low, std::floor(std::nextafter(low + count, 0))};
}

Value attribute_like(Value x, std::string_view op, const Attributes& attributes, std::string_view name) {
  const double number = attributes.number(name);
  const auto [low, high] = range_of(x.dtype());
  if (!is_float(x.dtype()) && (number != std::floor(number) || number < low || number > high))
    fail("{}: {} is {}, which {} cannot hold; convert the input first", op, name, number, name_of(x.dtype()));
  return full_like(x, number);
}

}  // namespace prim
