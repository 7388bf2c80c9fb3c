#include "prim/checker/traced.h"

#include <algorithm>

#include "prim/ir/simplify.h"
#include "prim/primitives/value.h"

namespace prim {
namespace {

// In the compute types, with the ops of the operands' catalogue.
Values replay_widened(const Graph& graph, const Values& inputs) {
  Builder& builder = inputs[0].builder();
  return replay(builder, graph, inputs, [&](const Node& node, const Values& operands) {
    Attributes attributes = node.attributes;
    if (const auto* dtype = std::get_if<DType>(attributes.find("dtype"))) {
      if (is(*node.op, Primitive::convert)) return Values{convert(operands[0], compute_type(*dtype))};
      attributes.set("dtype", compute_type(*dtype));
    }
    return builder.emit(builder.catalogue().at(node.op->name), operands, attributes);
  });
}

}  // namespace

const Op& add_traced(Catalogue& catalogue, std::string name, Graph graph, std::vector<Tensor> examples,
                     std::vector<bool> differentiable) {
  if (examples.size() != graph.inputs.size() || differentiable.size() != graph.inputs.size()) {
    fail("{}: the graph has {} inputs, but there are {} examples and {} marks of differentiability", name,
         graph.inputs.size(), examples.size(), differentiable.size());
  }
  const auto traced = std::make_shared<const Graph>(simplify(graph));
  Op op{.name = std::move(name), .form = Form::general, .inputs = {}, .listed = false, .traced = traced};
  Example& example = op.examples.emplace_back();
  for (size_t i = 0; i < examples.size(); ++i) {
    const TensorType& type = graph.types[graph.inputs[i]];
    const TensorType given{examples[i].dtype, Shape::of(examples[i].sizes)};
    if (given != type || examples[i].device != Device::cpu) {
      fail("{}: the example of {} is {} on {}, but must be {} on cpu", op.name, graph.input_names[i],
           to_string(given), name_of(examples[i].device), to_string(type));
    }
    op.inputs.push_back({.name = graph.input_names[i],
                         .boolean = type.dtype == DType::boolean,
                         .dtype = type.dtype,
                         .differentiable = differentiable[i]});
    example.shapes.push_back(examples[i].sizes);
  }
  example.values = std::move(examples);
  op.infer = [traced](const Instance&) {
    std::vector<TensorType> types;
    for (const ValueId id : traced->outputs)
      types.push_back({compute_type(traced->types[id].dtype), traced->types[id].shape});
    return types;
  };
  op.rule = [traced](const Values& inputs, const Attributes&) { return replay_widened(*traced, inputs); };
  return catalogue.add(std::move(op));
}

}  // namespace prim
