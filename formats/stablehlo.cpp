#include "prim/formats/stablehlo.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "prim/composite_rules/decompose.h"
#include "prim/composite_rules/target.h"
#include "prim/formats/mlir_function.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/primitives/control_flow.h"

namespace prim {
namespace {

using mlir::list_text;
using mlir::Operand;
using mlir::Operands;
using mlir::type_text;
using Axes = std::vector<int64_t>;

// The ops that differ from StableHLO's in name at most.
const std::map<std::string_view, std::string_view> counterparts{{"add", "add"},
                                                                {"sub", "subtract"},
                                                                {"mul", "multiply"},
                                                                {"div", "divide"},
                                                                {"neg", "negate"},
                                                                {"sqrt", "sqrt"},
                                                                {"fmod", "remainder"},
                                                                {"maximum", "maximum"},
                                                                {"minimum", "minimum"},
                                                                {"exp", "exponential"},
                                                                {"expm1", "exponential_minus_one"},
                                                                {"log", "log"},
                                                                {"log1p", "log_plus_one"},
                                                                {"sin", "sine"},
                                                                {"cos", "cosine"},
                                                                {"tanh", "tanh"},
                                                                {"atan2", "atan2"},
                                                                {"pow", "power"},
                                                                {"where", "select"}};

Axes axes_besides(size_t rank, const Axes& excluded) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::erase_if(axes, [&](int64_t axis) { return std::ranges::count(excluded, axis) != 0; });
  return axes;
}

double lowest(DType dtype) {
  if (is_float(dtype)) return -HUGE_VAL;
  return dtype == DType::u8 || dtype == DType::boolean
             ? 0
             : -std::ldexp(1.0, static_cast<int>(8 * size_of(dtype) - 1));
}

// One node of the target `stablehlo`.
class NodeWriter {
 public:
  NodeWriter(mlir::Function& function, const Node& node, Operands operands, TensorType type)
      : f_(function), node_(node), in_(std::move(operands)), type_(std::move(type)) {}

  Operand write() {
    if (type_.shape.count() == 0) return f_.full(type_, 0);
    if (const auto found = counterparts.find(node_.op->name); found != counterparts.end())
      return f_.apply(found->second, in_, type_);
    switch (primitive_of(*node_.op)) {
      case Primitive::constant: return f_.full(type_, node_.attributes.get<Real>("value").to_double());
      case Primitive::dimension:
        return f_.broadcast(f_.convert(f_.size(node_.attributes.get<Shape>("of").count()), type_.dtype),
                            type_.shape);
      case Primitive::iota: return f_.iota(type_, axis());
      case Primitive::abs: return lowest(type_.dtype) == 0 ? in_[0] : f_.apply("abs", in_, type_);
      case Primitive::floor: return is_float(type_.dtype) ? f_.apply("floor", in_, type_) : in_[0];
      case Primitive::copysign: return copysign();
      case Primitive::lt: return f_.apply("compare LT,", in_, type_);
      case Primitive::le: return f_.apply("compare LE,", in_, type_);
      case Primitive::eq: return f_.apply("compare EQ,", in_, type_);
      case Primitive::convert: return f_.convert(in_[0], type_.dtype);
      case Primitive::stop_gradient: return in_[0];
      case Primitive::broadcast: return f_.broadcast(in_[0], type_.shape);
      case Primitive::reshape: return f_.reshape(in_[0], type_.shape);
      case Primitive::transpose:
        return f_.apply("transpose", in_, type_, ", dims = " + list_text(node_.attributes.get<Axes>("dims")));
      case Primitive::slice: return slice();
      case Primitive::pad: return pad();
      case Primitive::gather: return gather();
      case Primitive::argsort: return argsort();
      case Primitive::amax: return reduce("maximum", lowest(type_.dtype));
      case Primitive::sum: return widened([&] { return reduce("add", 0); });
      case Primitive::scatter_add: return widened([&] { return scatter_add(); });
      case Primitive::matmul: return widened([&] { return matmul(); });
      default: throw InternalError(node_.op->name + " is in the target stablehlo, but cannot be written");
    }
  }

 private:
  size_t axis() const {
    return normalise_axis(node_.attributes.integer("dim"), type_.shape.rank(), node_.op->name);
  }
  Axes other_axes() const { return axes_besides(type_.shape.rank(), {static_cast<int64_t>(axis())}); }

  // A sum of f16 or bf16 is made in f32, and rounded once.
  template <class Write>
  Operand widened(Write write) {
    const DType stored = std::exchange(type_.dtype, compute_type(type_.dtype));
    for (Operand& operand : in_) operand = f_.convert(operand, compute_type(operand.type.dtype));
    return f_.convert(write(), stored);
  }

  // StableHLO's sign keeps a NaN, so the sign is read from the bits.
  Operand copysign() {
    const TensorType wide{compute_type(type_.dtype), type_.shape};
    const TensorType bits{wide.dtype == DType::f64 ? DType::i64 : DType::i32, type_.shape};
    const Operand pattern = f_.apply("bitcast_convert", {f_.convert(in_[1], wide.dtype)}, bits);
    const Operand negative =
        f_.apply("compare LT,", {pattern, f_.full(bits, 0)}, {DType::boolean, type_.shape});
    const Operand size = f_.apply("abs", {in_[0]}, type_);
    return f_.apply("select", {negative, f_.apply("negate", {size}, type_), size}, type_);
  }

  // One past the last element of a slice's or a pad's window, which has the shape `part`.
  Shape window_end(const Shape& part) const {
    std::vector<Dim> end;
    for (size_t i = 0; i < part.rank(); ++i) {
      const int64_t step = node_.attributes.get<Axes>("step")[i];
      end.push_back(node_.attributes.get<Shape>("start")[i] +
                    (step == 1 ? part[i] : max((part[i] - 1) * step + 1, 0)));
    }
    return Shape(std::move(end));
  }

  Operand slice() {
    const auto& start = node_.attributes.get<Shape>("start");
    const Axes& step = node_.attributes.get<Axes>("step");
    const Shape end = window_end(type_.shape);
    if (!mlir::is_static(start) || !mlir::is_static(end)) {
      const Shape steps(std::vector<Dim>(step.begin(), step.end()));
      return f_.apply("real_dynamic_slice", {in_[0], f_.sizes(start), f_.sizes(end), f_.sizes(steps)}, type_);
    }
    std::vector<std::string> ranges;
    for (size_t i = 0; i < step.size(); ++i)
      ranges.push_back(fmt::format("{}:{}:{}", to_string(start[i]), to_string(end[i]), step[i]));
    return f_.apply("slice", in_, type_, fmt::format(" [{}]", join(ranges, ", ")));
  }

  Operand pad() {
    if (in_[0].type.shape.count() == 0) return f_.full(type_, 0);
    const auto& low = node_.attributes.get<Shape>("start");
    const Shape end = window_end(in_[0].type.shape);
    std::vector<Dim> after;
    std::vector<Dim> between;
    for (size_t i = 0; i < end.rank(); ++i) {
      after.push_back(type_.shape[i] - end[i]);
      between.emplace_back(node_.attributes.get<Axes>("step")[i] - 1);
    }
    const Shape high(std::move(after));
    const Shape interior(std::move(between));
    const Operand zero = f_.scalar(type_.dtype, 0);
    if (!mlir::is_static(low) || !mlir::is_static(high) || !mlir::is_static(type_.shape))
      return f_.apply("dynamic_pad", {in_[0], zero, f_.sizes(low), f_.sizes(high), f_.sizes(interior)},
                      type_);
    return f_.apply("pad", {in_[0], zero}, type_,
                    fmt::format(", low = {}, high = {}, interior = {}", to_string(low), to_string(high),
                                to_string(interior)));
  }

  Operand gather() {
    const size_t rank = type_.shape.rank();
    const std::string text = fmt::format(
        "\"stablehlo.gather\"({0}) <{{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [{1}], "
        "operand_batching_dims = {2}, start_indices_batching_dims = {2}, start_index_map = [{1}], "
        "index_vector_dim = {3}>, slice_sizes = array<i64: {4}>}}>",
        names_text(in_), axis(), list_text(other_axes()), rank,
        join(std::vector<std::string>(rank, "1"), ", "));
    return f_.emit(text, in_, {&type_, 1})[0];
  }

  Operand scatter_add() {
    if (in_[1].type.shape.count() == 0) return in_[0];
    const std::string text = fmt::format(
        "\"stablehlo.scatter\"({0}) <{{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = "
        "[{1}], "
        "input_batching_dims = {2}, scatter_indices_batching_dims = {2}, scatter_dims_to_operand_dims = "
        "[{1}], "
        "index_vector_dim = {3}>}}> ({{\n"
        "    ^bb0(%a: {4}, %b: {4}):\n"
        "      %sum = stablehlo.add %a, %b : {4}\n"
        "      stablehlo.return %sum : {4}\n"
        "    }})",
        names_text(in_), axis(), list_text(other_axes()), type_.shape.rank(), type_text({type_.dtype, {}}));
    return f_.emit(text, in_, {&type_, 1})[0];
  }

  // The first goes before the second if it is no NaN, and not at or above it. So -0 ties with 0.
  Operand argsort() {
    const Operands sorted{in_[0], f_.iota(type_, axis())};
    const bool descending = node_.attributes.get<bool>("descending");
    const std::string text = fmt::format(
        "\"stablehlo.sort\"({0}) <{{dimension = {1} : i64, is_stable = true}}> ({{\n"
        "    ^bb0(%{3}: {2}, %{4}: {2}, %i: tensor<i64>, %j: tensor<i64>):\n"
        "      %number = stablehlo.compare EQ, %a, %a : ({2}, {2}) -> tensor<i1>\n"
        "      %above = stablehlo.compare GE, %a, %b : ({2}, {2}) -> tensor<i1>\n"
        "      %other = stablehlo.not %above : tensor<i1>\n"
        "      %below = stablehlo.and %number, %other : tensor<i1>\n"
        "      stablehlo.return %below : tensor<i1>\n"
        "    }})",
        names_text(sorted), axis(), type_text({in_[0].type.dtype, {}}), descending ? "b" : "a",
        descending ? "a" : "b");
    return f_.emit(text, sorted, std::array{in_[0].type, type_})[1];
  }

  Operand reduce(std::string_view op, double start) {
    const Axes& axes = node_.attributes.get<Axes>("dim");
    std::vector<Dim> left;
    for (const int64_t axis : axes_besides(type_.shape.rank(), axes)) left.push_back(type_.shape[axis]);
    const TensorType reduced{type_.dtype, Shape(std::move(left))};
    const Operand init = f_.scalar(type_.dtype, start);
    const std::string text =
        fmt::format("stablehlo.reduce({} init: {}) applies stablehlo.{} across dimensions = {}", in_[0].name,
                    init.name, op, list_text(axes));
    return f_.reshape(f_.emit(text, {in_[0], init}, {&reduced, 1})[0], type_.shape);
  }

  Operand matmul() {
    const size_t rank = type_.shape.rank();
    const std::string batch =
        rank > 2 ? fmt::format(", batching_dims = {0} x {0}", list_text(axes_besides(rank - 2, {}))) : "";
    return f_.apply("dot_general", in_, type_,
                    fmt::format("{}, contracting_dims = [{}] x [{}], precision = [HIGHEST, HIGHEST]", batch,
                                rank - 1, rank - 2));
  }

  mlir::Function& f_;
  const Node& node_;
  Operands in_;
  TensorType type_;
};

std::string attribute_text(const Attribute& attribute) {
  if (const auto* number = std::get_if<double>(&attribute))
    return mlir::literal_text(DType::f64, *number) + " : f64";
  if (std::holds_alternative<int64_t>(attribute)) return to_string(attribute) + " : i64";
  if (const auto* list = std::get_if<Axes>(&attribute)) return list_text(*list);
  return std::holds_alternative<bool>(attribute) ? to_string(attribute)
                                                 : mlir::string_text(to_string(attribute));
}

class ModuleWriter {
 public:
  explicit ModuleWriter(const Catalogue& catalogue)
      : catalogue_(catalogue), native_(load_target(catalogue, "stablehlo")) {}

  std::string write(const Graph& graph, const StableHloOptions& options) && {
    const std::string main =
        function("public @main", graph, with_lists(catalogue_, native_, options.keep, {}), options.constants);
    return fmt::format("module @prim {{\n{}{}}}\n", main, others_);
  }

 private:
  std::string function(std::string_view heading, const Graph& given, const Target& target,
                       const decltype(StableHloOptions::constants)& constants = {}) {
    const Graph graph = simplify(decompose(catalogue_, given, target));
    const auto types_of = [&](const std::vector<ValueId>& ids) {
      std::vector<TensorType> types;
      for (const ValueId id : ids) types.push_back(graph.types[id]);
      return types;
    };
    std::vector<ValueId> arguments;
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      if (!constants.contains(graph.input_names[i])) arguments.push_back(graph.inputs[i]);
    }
    mlir::Function f(types_of(arguments));
    Operands values(graph.types.size(), {"", {}});
    const auto operands_of = [&](const std::vector<ValueId>& ids) {
      Operands operands;
      for (const ValueId id : ids) operands.push_back(values[id]);
      return operands;
    };
    for (size_t i = 0; i < arguments.size(); ++i) values[arguments[i]] = f.arguments()[i];
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      if (const auto found = constants.find(graph.input_names[i]); found != constants.end())
        values[graph.inputs[i]] = f.constant(found->second);
    }
    for (const Node& node : graph.nodes) {
      const Operands operands = operands_of(node.operands);
      const std::vector<TensorType> types = types_of(node.results);
      const Operands results = is_control_flow(*node.op) ? control_flow(f, node, operands, types, target)
                               : takes(native_, *node.op, types_of(node.operands), node.attributes)
                                   ? Operands{NodeWriter(f, node, operands, types[0]).write()}
                                   : f.emit(composite(node, operands), operands, types);
      for (size_t i = 0; i < results.size(); ++i) values[node.results[i]] = results[i];
    }
    return f.finish(heading, operands_of(graph.outputs));
  }

  // Each region becomes a function.
  Operands control_flow(mlir::Function& f, const Node& node, Operands operands,
                        std::span<const TensorType> results, const Target& target) {
    const Operands witnesses = f.witnesses();
    operands.insert(operands.end(), witnesses.begin(), witnesses.end());
    std::vector<std::string> names;
    for (const auto& region : node.regions) {
      Graph graph = *region;
      for (const Operand& witness : witnesses) {
        graph.inputs.push_back(graph.types.size());
        graph.input_names.emplace_back();
        graph.types.push_back(witness.type);
      }
      names.push_back(fmt::format("@region{}", regions_++));
      others_ += function("private " + names.back(), graph, target);
    }
    if (is(*node.op, Primitive::loop)) return f.loop(operands, results.size(), names);
    return f.conditional(operands[0], {operands.begin() + 1, operands.end()}, names, results);
  }

  std::string composite(const Node& node, const Operands& operands) {
    std::vector<std::string> attributes;
    for (const auto& [name, value] : node.attributes)
      attributes.push_back(mlir::string_text(name) + " = " + attribute_text(value));
    std::string use = node.op->name + to_string(node.attributes);
    for (const Operand& operand : operands) use += to_string(operand.type);
    const auto [entry, fresh] =
        decompositions_.try_emplace(use, fmt::format("@decomposition{}", decompositions_.size()));
    if (fresh) {
      Builder builder(catalogue_);
      Values inputs;
      for (const Operand& operand : operands) inputs.push_back(builder.input("", operand.type));
      const Values results = builder.emit(*node.op, inputs, node.attributes, node.regions);
      others_ += function("private " + entry->second, std::move(builder).finish(results), native_);
    }
    return fmt::format("stablehlo.composite {} {} {{composite_attributes = {{{}}}, decomposition = {}}}",
                       mlir::string_text("prim." + node.op->name), names_text(operands),
                       join(attributes, ", "), entry->second);
  }

  const Catalogue& catalogue_;
  Target native_;
  std::map<std::string, std::string> decompositions_;  // the function for each use of a kept op
  size_t regions_ = 0;
  std::string others_;
};

}  // namespace

std::string to_stablehlo(const Catalogue& catalogue, const Graph& graph, const StableHloOptions& options) {
  return ModuleWriter(catalogue).write(specialised(catalogue, graph, options.sizes), options);
}

}  // namespace prim
