#include "prim/checker/traced.h"

#include <algorithm>

#include "prim/checker/request.h"
#include "prim/checker/trace/graphs.h"
#include "prim/ir/simplify.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

// Whether each result's element is one function, in one dtype, of the same element of each input.
bool is_elementwise(const Graph& graph) {
  const TensorType type{checked_dtype(graph), graph.types[graph.inputs[0]].shape};
  const auto fits = [&](ValueId id) { return graph.types[id] == type; };
  const auto fits_or_masks = [&](ValueId id) {
    return fits(id) || graph.types[id] == TensorType{DType::boolean, type.shape};
  };
  // With no other ops, a value that is stretched beyond the inputs' size could not come back to it.
  const auto keeps_elements = [](const Node& node) {
    using enum Primitive;
    return node.op->form == Form::elementwise ||
           std::ranges::any_of(std::array{constant, dimension, convert, stop_gradient, broadcast, reshape},
                               [&](Primitive primitive) { return is(*node.op, primitive); });
  };
  return type.shape.count() != 0 && fits(graph.inputs[0]) &&
         std::ranges::all_of(graph.inputs, fits_or_masks) && std::ranges::all_of(graph.outputs, fits) &&
         std::ranges::all_of(graph.nodes, keeps_elements);
}

// Such an op takes any shape and float dtype, as the sweeps need.
void define_elementwise(Op& op) {
  op.form = Form::elementwise;
  for (Input& input : op.inputs) input.dtype.reset();
  if (std::ranges::any_of(op.traced->nodes, [](const Node& node) { return calls_for_floor(*node.op); }))
    op.contract.floor = Floor::activation;
  op.infer = [count = op.traced->outputs.size()](const Instance& node) {
    return std::vector(count, node.operands[0]);
  };
  op.rule = [traced = op.traced](const Values& inputs, const Attributes&) {
    return replay_retyped(
        *traced, inputs, [&](DType dtype) { return is_float(dtype) ? inputs[0].dtype() : dtype; }, true);
  };
}

void define_general(Op& op) {
  op.form = Form::general;
  op.contract.floor = Floor::row;
  op.infer = [traced = op.traced](const Instance& node) {
    const bool widened = !std::ranges::equal(node.operands, traced->inputs, {}, &TensorType::dtype,
                                             [&](ValueId id) { return traced->types[id].dtype; });
    std::vector<TensorType> types;
    for (const ValueId id : traced->outputs) {
      types.push_back(traced->types[id]);
      if (widened) types.back().dtype = compute_type(types.back().dtype);
    }
    return types;
  };
  op.rule = [traced = op.traced](const Values& inputs, const Attributes&) {
    return replay_retyped(*traced, inputs, compute_type);
  };
}

void refuse_unfit(const std::string& name, const Graph& graph) {
  const auto is_float_type = [](const TensorType& type) { return is_float(type.dtype); };
  if (graph.inputs.empty() || graph.outputs.empty() || std::ranges::none_of(graph.types, is_float_type))
    fail("{}: a reference needs an input, an output, and some value of a float type", name);
  for (const TensorType& type : graph.types) {
    if (!std::ranges::all_of(type.shape.dims(), [](const Dim& dim) { return dim.as_constant().has_value(); }))
      fail("{}: shape {} has a symbol in it; a traced graph needs concrete sizes", name,
           to_string(type.shape));
  }
}

}  // namespace

const Op& add_traced(Catalogue& catalogue, std::string name, Graph graph, std::vector<Tensor> examples,
                     std::vector<bool> differentiable) {
  if (examples.size() != graph.inputs.size() || differentiable.size() != graph.inputs.size()) {
    fail("{}: the graph has {} inputs, but there are {} examples and {} marks of differentiability", name,
         graph.inputs.size(), examples.size(), differentiable.size());
  }
  graph = simplify(graph);
  refuse_unfit(name, graph);
  Op op{.name = std::move(name), .inputs = {}, .listed = false};
  Example& example = op.examples.emplace_back();
  for (size_t i = 0; i < examples.size(); ++i) {
    const TensorType& type = graph.types[graph.inputs[i]];
    const TensorType given{examples[i].dtype, Shape::of(examples[i].sizes)};
    const bool converts = is_float(given.dtype) && is_float(type.dtype);
    if ((given.dtype != type.dtype && !converts) || given.shape != type.shape ||
        examples[i].device != Device::cpu) {
      fail("{}: the example of {} is {} on {}, but must be {} on cpu", op.name, graph.input_names[i],
           to_string(given), name_of(examples[i].device), to_string(type));
    }
    op.inputs.push_back({.name = graph.input_names[i],
                         .boolean = type.dtype == DType::boolean,
                         .dtype = type.dtype,
                         .differentiable = differentiable[i] && is_float(type.dtype)});
    example.shapes.push_back(examples[i].sizes);
  }
  example.values = std::move(examples);
  op.traced = std::make_shared<const Graph>(std::move(graph));
  is_elementwise(*op.traced) ? define_elementwise(op) : define_general(op);
  return catalogue.add(std::move(op));
}

}  // namespace prim
