#include "prim/formats/onnx/writer.h"

#include <cstring>

namespace prim::onnx {

Writer Writer::inner() const {
  Writer writer(document);
  writer.graph.name = document.fresh();
  writer.made_ = made_;
  writer.symbols_ = symbols_;
  return writer;
}

Names Writer::nodes(std::string type, Names inputs, Attrs attributes, size_t outputs) {
  Names names(outputs);
  for (std::string& name : names) name = document.fresh();
  graph.operations.push_back({std::move(type), std::move(inputs), names, std::move(attributes)});
  return names;
}

std::string Writer::node(std::string type, Names inputs, Attrs attributes) {
  return nodes(std::move(type), std::move(inputs), std::move(attributes), 1)[0];
}

void Writer::require_opset(int64_t opset, std::string_view what) const {
  if (document.opset >= opset) return;
  fail(
      "{} needs opset {}, but an op that is kept as it is holds the model to opset {}; raise the model's "
      "opset "
      "with onnx.version_converter",
      what, opset, document.opset);
}

std::string Writer::constant(const Tensor& tensor) {
  const std::string key = fmt::format(
      "{} {} {}", name_of(tensor.dtype), to_string(tensor.sizes),
      std::string_view(static_cast<const char*>(tensor.data), byte_count(tensor.dtype, tensor.sizes)));
  const auto [entry, fresh] = document.constant_names.try_emplace(key);
  if (fresh) {
    entry->second = document.fresh();
    document.constants.push_back({"Constant", {}, {entry->second}, {{"value", Constant{.tensor = tensor}}}});
  }
  return entry->second;
}

std::string Writer::integers(const Axes& values) {
  const Tensor tensor = Tensor::empty(DType::i64, {std::ssize(values)});
  if (!values.empty()) std::memcpy(tensor.data, values.data(), values.size() * sizeof(int64_t));
  return constant(tensor);
}

std::string Writer::remembered(const std::string& key, const std::function<std::string()>& make) {
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  std::string name = make();
  return made_[key] = std::move(name);
}

void Writer::note_symbols(const Term& term) {
  for (size_t axis = 0; axis < term.held.rank(); ++axis) {
    if (const auto symbol = term.held[axis].as_symbol()) symbols_.try_emplace(*symbol, term.name, axis);
  }
}

std::string Writer::computed(const DimTree& tree) {
  if (tree.kind == DimTree::number) return integers({tree.value});
  if (tree.kind == DimTree::symbol) {
    const auto source = symbols_.find(tree.name);
    if (source == symbols_.end()) fail("no input gives the size of dimension '{}'", tree.name);
    return remembered("symbol " + tree.name, [&] {
      return node("Gather", {node("Shape", {source->second.first}), integers({source->second.second})});
    });
  }
  const std::string a = computed(tree.operands[0]), b = computed(tree.operands[1]);
  return remembered(fmt::format("{} {} {}", static_cast<int>(tree.kind), a, b), [&] {
    if (tree.kind == DimTree::sum || tree.kind == DimTree::product)
      return node(tree.kind == DimTree::sum ? "Add" : "Mul", {a, b});
    if (tree.kind == DimTree::minimum) return node("Where", {node("Less", {a, b}), a, b});
    return node("Div", {node("Sub", {a, node("Mod", {a, b})}), b});
  });
}

std::string Writer::sizes(std::span<const Dim> dims) {
  Axes fixed;
  for (const Dim& dim : dims) {
    if (const auto number = dim.as_constant()) fixed.push_back(*number);
  }
  if (fixed.size() == dims.size()) return integers(fixed);
  std::string key = "sizes";
  for (const Dim& dim : dims) key += "," + to_string(dim);
  return remembered(key, [&] {
    Names parts;
    for (const Dim& dim : dims)
      parts.push_back(dim.as_constant() ? integers({*dim.as_constant()}) : computed(tree_of(dim)));
    return parts.size() == 1 ? parts[0] : node("Concat", parts, {{"axis", int64_t{0}}});
  });
}

std::string Writer::cast(const std::string& name, DType from, DType to) {
  return from == to ? name : node("Cast", {name}, {{"to", element_of(to)}});
}

std::string Writer::reshape(const std::string& name, const Shape& from, const Shape& to) {
  if (from == to) return name;
  const bool may_be_empty = to.count().as_constant().value_or(0) == 0;
  return node("Reshape", {name, sizes(to.dims())},
              may_be_empty && document.opset >= 14 ? Attrs{{"allowzero", int64_t{1}}} : Attrs());
}

// ONNX Runtime expands no bf16.
std::string Writer::stretched(const Term& term, const Shape& shape) {
  if (term.held == shape) return term.name;
  return remembered(term.name + " to " + to_string(shape), [&] {
    const DType dtype = term.type.dtype, working = dtype == DType::bf16 ? DType::f32 : dtype;
    return cast(node("Expand", {cast(term.name, dtype, working), sizes(shape.dims())}), working, dtype);
  });
}

std::string Writer::over_axes(std::string type, const std::string& x, const Axes& axes, int64_t since,
                              Attrs attributes) {
  if (document.opset >= since) return node(std::move(type), {x, integers(axes)}, std::move(attributes));
  attributes.push_back({"axes", axes});
  return node(std::move(type), {x}, std::move(attributes));
}

}  // namespace prim::onnx
