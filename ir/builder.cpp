#include "prim/ir/builder.h"

#include "prim/ir/error.h"
#include "prim/ir/op.h"

namespace prim {

TensorType Value::type() const { return builder_->graph().types[id_]; }
DType Value::dtype() const { return builder_->graph().types[id_].dtype; }
Shape Value::shape() const { return builder_->graph().types[id_].shape; }

Value Builder::input(std::string name, TensorType type) {
  graph_.inputs.push_back(graph_.types.size());
  graph_.input_names.push_back(std::move(name));
  graph_.types.push_back(std::move(type));
  return {*this, graph_.inputs.back()};
}

Values Builder::inputs_like(const Graph& other) {
  Values inputs;
  for (size_t i = 0; i < other.inputs.size(); ++i) {
    inputs.push_back(input(other.input_names[i], other.types[other.inputs[i]]));
  }
  return inputs;
}

Values Builder::emit(const Op& op, std::span<const Value> operands, const Attributes& attributes,
                     Regions regions) {
  Node node{&op, ids(operands), {}, {}, std::move(regions)};
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const ValueId operand : node.operands) types.push_back(graph_.types[operand]);
  node.attributes = complete_attributes(op, attributes, types.empty() ? DType::f32 : types[0].dtype);
  for (TensorType& type : result_types({catalogue_, op, types, node.attributes, node.regions})) {
    node.results.push_back(graph_.types.size());
    graph_.types.push_back(std::move(type));
  }
  graph_.nodes.push_back(std::move(node));
  return values(graph_.nodes.back().results);
}

void Builder::note_origin(const Node& composite, std::span<const Value> operands,
                          std::span<const Value> results, size_t first) {
  graph_.origins.push_back(
      {{composite.op, ids(operands), ids(results), composite.attributes, composite.regions},
       first,
       graph_.nodes.size()});
}

Values Builder::values(std::span<const ValueId> ids) {
  Values result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.emplace_back(*this, id);
  return result;
}

std::vector<ValueId> Builder::ids(std::span<const Value> values) const {
  std::vector<ValueId> result;
  result.reserve(values.size());
  for (const Value value : values) {
    if (!value.exists() || &value.builder() != this) fail("a value is absent, or belongs to another graph");
    result.push_back(value.id());
  }
  return result;
}

Graph Builder::finish(std::span<const Value> outputs) && {
  graph_.outputs = ids(outputs);
  return std::move(graph_);
}

Values replay(Builder& builder, const Graph& graph, std::span<const Value> inputs, const Rewrite& rewrite) {
  if (inputs.size() != graph.inputs.size()) {
    fail("the graph takes {} inputs, but {} were given", graph.inputs.size(), inputs.size());
  }
  Values stands_for(graph.types.size());
  for (size_t i = 0; i < inputs.size(); ++i) stands_for[graph.inputs[i]] = inputs[i];
  const auto lookup = [&](const std::vector<ValueId>& ids) {
    Values found;
    found.reserve(ids.size());
    for (const ValueId id : ids) found.push_back(stands_for[id]);
    return found;
  };
  auto origin = rewrite ? graph.origins.end() : graph.origins.begin();
  for (size_t next = 0; next < graph.nodes.size();) {
    const Node* node = &graph.nodes[next];
    if (origin != graph.origins.end() && origin->first == next) {
      node = &origin->composite;
      next = (origin++)->last;
    } else {
      ++next;
    }
    const Values operands = lookup(node->operands);
    const Values results = rewrite ? rewrite(*node, operands)
                                   : builder.emit(*node->op, operands, node->attributes, node->regions);
    for (size_t i = 0; i < results.size(); ++i) stands_for[node->results.at(i)] = results[i];
  }
  return lookup(graph.outputs);
}

}  // namespace prim
