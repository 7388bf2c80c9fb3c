#include "prim/formats/mlir_function.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "prim/ir/text.h"

namespace prim::mlir {
namespace {

const TensorType size_type{DType::i64, {}};

template <class Items, class Text>
std::string listed(const Items& items, Text text) {
  std::vector<std::string> parts;
  for (const auto& item : items) parts.push_back(text(item));
  return join(parts, ", ");
}

// A block's lines, which call a function and return what it does.
std::string calling(const std::string& function, const Operands& operands,
                    std::span<const TensorType> types) {
  Operands results;
  for (const TensorType& type : types) results.push_back({fmt::format("%r#{}", results.size()), type});
  return fmt::format(
      "      %r:{0} = func.call {1}({2}) : ({3}) -> ({4})\n      stablehlo.return {5} : {4}\n    ",
      results.size(), function, names_text(operands), types_text(operands), types_text(results),
      names_text(results));
}

}  // namespace

std::string type_text(const TensorType& type) {
  std::string text = "tensor<";
  for (const Dim& dim : type.shape.dims()) text += (dim.as_constant() ? to_string(dim) : "?") + "x";
  text += type.dtype == DType::boolean ? "i1" : type.dtype == DType::u8 ? "ui8" : name_of(type.dtype);
  return text + ">";
}

std::string types_text(const Operands& operands) {
  return listed(operands, [](const Operand& operand) { return type_text(operand.type); });
}

std::string names_text(const Operands& operands) {
  return listed(operands, [](const Operand& operand) { return operand.name; });
}

std::string list_text(std::span<const int64_t> items) {
  return "[" + listed(items, [](int64_t item) { return std::to_string(item); }) + "]";
}

std::string literal_text(DType dtype, double number) {
  if (dtype == DType::boolean) return number != 0 ? "true" : "false";
  if (dtype == DType::i64 && !(std::abs(number) < 0x1p63))
    return std::to_string(number > 0 ? INT64_MAX : INT64_MIN);
  uint64_t stored = 0;
  store_element(dtype, &stored, number);
  const double held = load_element(dtype, &stored);
  if (!is_float(dtype)) return std::to_string(static_cast<int64_t>(held));
  if (!std::isfinite(held)) return fmt::format("0x{:0{}X}", to_bits(dtype, held), 2 * size_of(dtype));
  return fmt::format("{:.{}e}", held, dtype == DType::f64 ? 16 : 8);
}

std::string string_text(std::string_view text) {
  std::string escaped = "\"";
  for (const unsigned char letter : text) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    escaped += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:02X}", letter);
  }
  return escaped + "\"";
}

bool is_static(const Shape& shape) {
  return std::ranges::all_of(shape.dims(), [](const Dim& dim) { return dim.as_constant().has_value(); });
}

Function::Function(std::span<const TensorType> inputs) {
  for (const TensorType& type : inputs)
    arguments_.push_back({fmt::format("%arg{}", arguments_.size()), type});
}

// Two dynamic types may read alike and differ, so the caller's type is the one returned.
Operand Function::define(std::string_view text, const TensorType& type) {
  const auto [entry, fresh] =
      known_.try_emplace(std::string(text), Operand{fmt::format("%{}", named_), type});
  if (fresh) body_ += fmt::format("    %{} = {}\n", named_++, text);
  return {entry->second.name, type};
}

Operand Function::apply(std::string_view op, const Operands& operands, const TensorType& result,
                        std::string_view detail) {
  return emit(fmt::format("stablehlo.{} {}{}", op, names_text(operands), detail), operands, {&result, 1})[0];
}

Operands Function::emit(std::string_view text, const Operands& operands,
                        std::span<const TensorType> results) {
  if (results.size() == 1)
    return {define(fmt::format("{} : ({}) -> {}", text, types_text(operands), type_text(results[0])),
                   results[0])};
  Operands made;
  for (const TensorType& type : results) made.push_back({fmt::format("%{}#{}", named_, made.size()), type});
  body_ += fmt::format("    %{}:{} = {} : ({}) -> ({})\n", named_++, made.size(), text, types_text(operands),
                       types_text(made));
  return made;
}

Operands Function::conditional(const Operand& condition, const Operands& operands,
                               std::span<const std::string> regions, std::span<const TensorType> results) {
  return emit(fmt::format("\"stablehlo.if\"({}) ({{\n{}}}, {{\n{}}})", condition.name,
                          calling(regions[0], operands, results), calling(regions[1], operands, results)),
              {condition}, results);
}

Operands Function::loop(const Operands& operands, size_t carried, std::span<const std::string> regions) {
  const Operands start(operands.begin(), operands.begin() + static_cast<ptrdiff_t>(carried));
  Operands inside = operands;
  std::vector<TensorType> types;
  for (size_t k = 0; k < carried; ++k) {
    inside[k].name = fmt::format("%c{}", k);
    types.push_back(inside[k].type);
  }
  const std::string arguments = listed(std::span(inside).first(carried),
                                       [](const Operand& x) { return x.name + ": " + type_text(x.type); });
  const TensorType mask{DType::boolean, {}};
  return emit(fmt::format("\"stablehlo.while\"({0}) ({{\n    ^bb0({1}):\n{2}}}, {{\n    ^bb0({1}):\n{3}}})",
                          names_text(start), arguments, calling(regions[0], inside, {&mask, 1}),
                          calling(regions[1], inside, types)),
              start, types);
}

Operands Function::witnesses() {
  std::set<Dim> symbols;
  for (const Operand& argument : arguments_) {
    for (const Dim& dim : argument.type.shape.dims()) {
      if (dim.as_symbol()) symbols.insert(dim);
    }
  }
  Operands made;
  for (const Dim& symbol : symbols) made.push_back(full({DType::boolean, {symbol, 0}}, 0));
  return made;
}

// MLIR packs the bits of an i1 tensor, so a mask goes as bytes.
Operand Function::constant(const Tensor& tensor) {
  const TensorType type{tensor.dtype == DType::boolean ? DType::u8 : tensor.dtype, Shape::of(tensor.sizes)};
  if (tensor.count() == 0) return full({tensor.dtype, type.shape}, 0);
  body_ += fmt::format("    %{} = stablehlo.constant dense<\"0x", named_);
  for (const uint8_t byte :
       std::span(static_cast<const uint8_t*>(tensor.data), byte_count(tensor.dtype, tensor.sizes)))
    (body_ += "0123456789ABCDEF"[byte / 16]) += "0123456789ABCDEF"[byte % 16];
  body_ += fmt::format("\"> : {}\n", type_text(type));
  return convert({fmt::format("%{}", named_++), type}, tensor.dtype);
}

Operand Function::scalar(DType dtype, double number) {
  const TensorType type{dtype, {}};
  return define(
      fmt::format("stablehlo.constant dense<{}> : {}", literal_text(dtype, number), type_text(type)), type);
}

Operand Function::size(const Dim& dim) { return size(tree_of(dim)); }

Operand Function::size(const DimTree& tree) {
  if (tree.kind == DimTree::number)
    return define(fmt::format("stablehlo.constant dense<{}> : tensor<i64>", tree.value), size_type);
  if (tree.kind == DimTree::symbol) {
    for (const Operand& argument : arguments_) {
      const auto dims = argument.type.shape.dims();
      const auto found = std::ranges::find(dims, tree.name, &Dim::as_symbol);
      if (found == dims.end()) continue;
      const std::string axis = fmt::format(", dim = {}", found - dims.begin());
      return convert(apply("get_dimension_size", {argument}, {DType::i32, {}}, axis), DType::i64);
    }
    fail("no input gives the size of dimension {}", prim::quoted(tree.name));
  }
  const Operand a = size(tree.operands[0]);
  const Operand b = size(tree.operands[1]);
  const auto of = [&](std::string_view op, const Operand& x, const Operand& y) {
    return apply(op, {x, y}, size_type);
  };
  if (tree.kind == DimTree::sum) return of("add", a, b);
  if (tree.kind == DimTree::product) return of("multiply", a, b);
  if (tree.kind == DimTree::minimum) return of("minimum", a, b);
  // StableHLO's division truncates, so the remainder that has b's sign is taken off first.
  return of("divide", of("subtract", a, of("remainder", of("add", of("remainder", a, b), b), b)), b);
}

Operand Function::sizes(const Shape& shape) {
  Operands parts;
  for (const Dim& dim : shape.dims()) parts.push_back(reshape(size(dim), {1}));
  return parts.size() == 1 ? parts[0]
                           : apply("concatenate", parts, {DType::i64, {std::ssize(parts)}}, ", dim = 0");
}

Operand Function::convert(const Operand& x, DType dtype) {
  return x.type.dtype == dtype ? x : apply("convert", {x}, {dtype, x.type.shape});
}

Operand Function::broadcast(const Operand& x, const Shape& shape) {
  if (x.type.shape == shape) return x;
  std::vector<int64_t> axes(x.type.shape.rank());
  std::iota(axes.begin(), axes.end(), shape.rank() - axes.size());
  const std::string detail = ", dims = " + list_text(axes);
  return is_static(shape)
             ? apply("broadcast_in_dim", {x}, {x.type.dtype, shape}, detail)
             : apply("dynamic_broadcast_in_dim", {x, sizes(shape)}, {x.type.dtype, shape}, detail);
}

Operand Function::reshape(const Operand& x, const Shape& shape) {
  if (x.type.shape == shape) return x;
  return is_static(shape) ? apply("reshape", {x}, {x.type.dtype, shape})
                          : apply("dynamic_reshape", {x, sizes(shape)}, {x.type.dtype, shape});
}

Operand Function::iota(const TensorType& type, size_t axis) {
  const TensorType whole{DType::i64, type.shape};
  return convert(is_static(type.shape)
                     ? define(fmt::format("stablehlo.iota dim = {} : {}", axis, type_text(whole)), whole)
                     : apply("dynamic_iota", {sizes(type.shape)}, whole, fmt::format(", dim = {}", axis)),
                 type.dtype);
}

std::string Function::finish(std::string_view heading, const Operands& results) const {
  const std::string parameters =
      listed(arguments_, [](const Operand& x) { return x.name + ": " + type_text(x.type); });
  return fmt::format("  func.func {}({}) -> ({}) {{\n{}    return {}{}{}\n  }}\n", heading, parameters,
                     types_text(results), body_, names_text(results), results.empty() ? "" : " : ",
                     types_text(results));
}

}  // namespace prim::mlir
