#include "prim/primitives/value.h"

#include <algorithm>
#include <optional>

namespace prim {
namespace {

// The narrowest type that holds both; a float type wins over any other.
DType promote(DType a, DType b) {
  if (a == b) return a;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (a == DType::boolean || b == DType::boolean) return a == DType::boolean ? b : a;
  if (size_of(a) == size_of(b)) return is_float(a) ? DType::f32 : DType::i32;
  return size_of(a) > size_of(b) ? a : b;
}

Builder& builder_of(std::span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.value.exists()) return operand.value.builder();
  }
  fail("an op needs at least one operand that is a value, not a number");
}

Value emit(Builder& builder, Primitive primitive, std::span<const Value> operands,
           const Attributes& attributes) {
  return builder.emit(builder.catalogue().primitive(static_cast<int>(primitive)), operands, attributes)[0];
}

Value reduce(Primitive primitive, Value x, std::vector<int64_t> axes) {
  const char* name = primitive == Primitive::sum ? "sum" : "amax";
  for (int64_t& axis : axes) axis = static_cast<int64_t>(normalise_axis(axis, x.shape().rank(), name));
  std::ranges::sort(axes);
  return axes.empty() ? x : call(primitive, {x}, {{"dim", axes}});
}

}  // namespace

Values call(const Op& op, std::span<const Operand> operands, const Attributes& attributes) {
  Builder& builder = builder_of(operands);
  const auto is_mask = [&](size_t i) { return i < op.inputs.size() && op.inputs[i].boolean; };
  const bool elementwise = op.form == Form::elementwise;
  std::optional<DType> dtype;
  Shape shape;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value value = operands[i].value;
    if (!value.exists()) continue;
    if (!is_mask(i)) dtype = promote(dtype.value_or(value.dtype()), value.dtype());
    if (elementwise) shape = broadcast_shapes(shape, value.shape(), op.name);
  }
  if (!dtype) fail("{}: plain numbers have no dtype; make one of them a value with full_like", op.name);

  Values fitted;
  fitted.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    Value value = operands[i].value;
    if (!value.exists()) value = full(builder, {*dtype, shape}, operands[i].number);
    if (op.form != Form::general && !is_mask(i)) value = convert(value, *dtype);
    fitted.push_back(elementwise ? broadcast(value, shape) : value);
  }
  return builder.emit(op, fitted, attributes);
}

Value call(Primitive primitive, std::initializer_list<Operand> operands, const Attributes& attributes) {
  return call(builder_of(operands).catalogue().primitive(static_cast<int>(primitive)), operands,
              attributes)[0];
}

Value call(std::string_view op, std::initializer_list<Operand> operands, const Attributes& attributes) {
  return call(builder_of(operands).catalogue().at(op), operands, attributes)[0];
}

Value full(Builder& builder, const TensorType& type, Real number) {
  return emit(builder, Primitive::constant, {},
              {{"value", number}, {"dtype", type.dtype}, {"shape", type.shape}});
}

Value count_like(Value like, const Shape& counted) {
  return emit(like.builder(), Primitive::dimension, {},
              {{"of", counted}, {"dtype", like.dtype()}, {"shape", like.shape()}});
}

Value convert(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit(x.builder(), Primitive::convert, {&x, 1}, {{"dtype", dtype}});
}

Value broadcast(Value x, const Shape& shape) {
  return x.shape() == shape ? x : emit(x.builder(), Primitive::broadcast, {&x, 1}, {{"shape", shape}});
}

Value reshape(Value x, const Shape& shape) {
  return x.shape() == shape ? x : emit(x.builder(), Primitive::reshape, {&x, 1}, {{"shape", shape}});
}

Value sum(Value x, std::vector<int64_t> axes) { return reduce(Primitive::sum, x, std::move(axes)); }

Value amax(Value x, std::vector<int64_t> axes) { return reduce(Primitive::amax, x, std::move(axes)); }

Value mean(Value x, const std::vector<int64_t>& axes) {
  const Value total = sum(x, axes);
  std::vector<Dim> counted;
  for (const int64_t axis : axes)
    counted.push_back(x.shape()[normalise_axis(axis, x.shape().rank(), "mean")]);
  return total / count_like(total, Shape(std::move(counted)));
}

}  // namespace prim
