#include "prim/primitives/value.h"

#include <algorithm>
#include <numeric>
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
  const auto own_dtype = [&](size_t i) -> std::optional<DType> {
    if (op.inputs.empty()) return std::nullopt;
    return op.input(i).boolean ? DType::boolean : op.input(i).dtype;
  };
  const bool elementwise = op.form == Form::elementwise;
  std::optional<DType> shared;
  Shape shape;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value value = operands[i].value;
    if (!value.exists()) continue;
    if (!own_dtype(i)) shared = promote(shared.value_or(value.dtype()), value.dtype());
    if (elementwise) shape = broadcast_shapes(shape, value.shape(), op.name);
  }

  Values fitted;
  fitted.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::optional<DType> dtype = own_dtype(i) ? own_dtype(i) : shared;
    if (!dtype) fail("{}: plain numbers have no dtype; make one of them a value with full_like", op.name);
    Value value = operands[i].value;
    if (!value.exists()) value = full(builder, {*dtype, shape}, operands[i].number);
    if (op.form != Form::general && !own_dtype(i)) value = convert(value, *dtype);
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

Value transpose(Value x, std::vector<int64_t> order) {
  for (int64_t& axis : order)
    axis = static_cast<int64_t>(normalise_axis(axis, x.shape().rank(), "transpose"));
  return call(Primitive::transpose, {x}, {{"dims", order}});
}

Value matrix_transpose(Value x) {
  std::vector<int64_t> order(x.shape().rank());
  if (order.size() < 2) fail("transpose: shape {} is not a matrix's", to_string(x.shape()));
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order[order.size() - 2]);
  return transpose(x, std::move(order));
}

Value slice(Value x, const Shape& start, const std::vector<int64_t>& step, const Shape& shape) {
  return call(Primitive::slice, {x}, {{"start", start}, {"step", step}, {"shape", shape}});
}

Value pad(Value x, const Shape& start, const std::vector<int64_t>& step, const Shape& shape) {
  return call(Primitive::pad, {x}, {{"start", start}, {"step", step}, {"shape", shape}});
}

// Selected rather than added, since a sum rounds in the error model and loses the sign of a zero.
Value concat(const Values& parts, int64_t axis) {
  if (parts.empty()) fail("concat: there is nothing to join");
  const Shape first = parts[0].shape();
  const size_t along = normalise_axis(axis, first.rank(), "concat");
  const auto with_size = [&](const Dim& size) {
    std::vector<Dim> dims(first.dims().begin(), first.dims().end());
    dims[along] = size;
    return Shape(std::move(dims));
  };
  Dim total = 0;
  for (const Value part : parts) {
    if (part.shape().rank() != first.rank() || part.shape() != with_size(part.shape()[along])) {
      fail("concat: shapes {} and {} may differ only along dim {}", to_string(first), to_string(part.shape()),
           along);
    }
    total = total + part.shape()[along];
  }
  // Each part is padded to the whole length, so many are joined by halves.
  if (parts.size() > 2) {
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return concat({concat({parts.begin(), middle}, axis), concat({middle, parts.end()}, axis)}, axis);
  }
  if (parts.size() == 1) return parts[0];
  std::vector<Dim> start(first.rank(), 0);
  Value joined;
  for (const Value part : parts) {
    const auto placed = [&](Value x) {
      return pad(x, Shape(start), std::vector<int64_t>(first.rank(), 1), with_size(total));
    };
    joined = joined.exists() ? where(placed(full(part.builder(), {DType::boolean, part.shape()}, 1)),
                                     placed(part), joined)
                             : placed(part);
    start[along] = start[along] + part.shape()[along];
  }
  return joined;
}

Value iota(Builder& builder, const TensorType& type, int64_t axis) {
  return emit(builder, Primitive::iota, {}, {{"dim", axis}, {"dtype", type.dtype}, {"shape", type.shape}});
}

Value gather(Value x, int64_t axis, Value index) {
  return call(Primitive::gather, {x, index}, {{"dim", axis}});
}

Value scatter_add(Value x, int64_t axis, Value index, Value source) {
  return call(Primitive::scatter_add, {x, index, source}, {{"dim", axis}});
}

Value matmul(Value a, Value b) { return call(Primitive::matmul, {a, b}); }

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
