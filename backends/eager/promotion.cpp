#include "prim/backends/eager/promotion.h"

#include <algorithm>
#include <cmath>

namespace prim::eager {
namespace {

bool holds(DType dtype, double number) {
  if (is_float(dtype)) return std::isnan(number) || round_to(dtype, number) == number;
  const double end = std::ldexp(1, 8 * static_cast<int>(size_of(dtype)) - (dtype == DType::u8 ? 0 : 1));
  if (dtype == DType::boolean) return number == 0 || number == 1;
  return number == std::floor(number) && number < end && number >= (dtype == DType::u8 ? 0 : -end);
}

}  // namespace

std::optional<DType> make_room_for_numbers(const Op& op, Builder& builder, std::vector<Operand>& operands,
                                           std::span<const Number> numbers) {
  if (numbers.empty() || op.form != Form::elementwise) return std::nullopt;
  std::vector<Value*> arrays;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].value.exists() && !op.input(i).boolean && !op.input(i).dtype)
      arrays.push_back(&operands[i].value);
  }
  if (arrays.empty()) {
    const DType dtype = std::ranges::all_of(numbers, &Number::is_integer) ? DType::i64 : DType::f32;
    operands[numbers.back().place] = full(builder, {dtype, {}}, numbers.back().value);
    return std::nullopt;
  }
  const DType dtype = arrays[0]->dtype();
  // Arithmetic on masks counts them.
  if (dtype == DType::boolean && !op.infer && !is(op, Primitive::where)) {
    for (Value* array : arrays) {
      if (array->dtype() == DType::boolean) *array = convert(*array, DType::i64);
    }
    return make_room_for_numbers(op, builder, operands, numbers);
  }
  // A float beside integers makes the result a float, but a comparison has no use for that.
  const auto fits = [&](const Number& number) {
    return holds(dtype, number.value) && (is_float(dtype) || number.is_integer || op.infer);
  };
  // A comparison takes its number as the array would store it, as in PyTorch.
  if (std::ranges::any_of(arrays, [&](const Value* array) { return array->dtype() != dtype; }) ||
      (is_float(dtype) && (dtype == compute_type(dtype) || op.infer)) || std::ranges::all_of(numbers, fits)) {
    return std::nullopt;
  }
  const DType wide = !is_float(dtype) && op.infer ? DType::f64 : DType::f32;
  for (Value* array : arrays) *array = convert(*array, wide);
  return is_float(dtype) ? std::optional(dtype) : std::nullopt;
}

bool gives_floats(const Op& op) {
  if (op.form != Form::elementwise) return false;
  if (!op.is_primitive())
    return !op.integers &&
           (op.contract.floor != Floor::activation || op.name == "sigmoid" || op.name == "tanh");
  // PyTorch's power of integers is an integer, which f32 would round.
  const Primitive primitive = primitive_of(op);
  const bool is_function =
      primitive >= Primitive::exp && primitive <= Primitive::bessel_i && primitive != Primitive::pow;
  return is_function || primitive == Primitive::div || primitive == Primitive::sqrt ||
         primitive == Primitive::copysign;
}

std::vector<Operand> as_floats(std::span<const Operand> given) {
  std::vector<Operand> operands(given.begin(), given.end());
  const auto is_a_float = [](const Operand& each) {
    return each.value.exists() && is_float(each.value.dtype());
  };
  if (std::ranges::any_of(operands, is_a_float)) return operands;
  for (Operand& operand : operands) {
    if (operand.value.exists()) operand.value = convert(operand.value, DType::f32);
  }
  return operands;
}

}  // namespace prim::eager
