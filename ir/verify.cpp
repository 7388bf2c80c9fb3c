#include "prim/ir/verify.h"

#include "prim/ir/op.h"

namespace prim {

void verify(const Catalogue& catalogue, const Graph& graph) {
  std::vector<bool> defined(graph.types.size(), false);
  const auto define = [&](ValueId id) -> const TensorType& {
    if (id >= defined.size()) fail("value %{} has no type", id);
    if (defined[id]) fail("value %{} is defined twice", id);
    defined[id] = true;
    return graph.types[id];
  };
  const auto use = [&](ValueId id, std::string_view user) -> const TensorType& {
    if (id >= defined.size() || !defined[id]) fail("{}: value %{} is used before it is defined", user, id);
    return graph.types[id];
  };

  if (graph.input_names.size() != graph.inputs.size()) fail("each input of a graph needs a name");
  for (const ValueId input : graph.inputs) define(input);
  for (const Node& node : graph.nodes) {
    const Op& op = *node.op;
    for (const auto& region : node.regions) verify(catalogue, *region);
    std::vector<TensorType> operands;
    for (const ValueId operand : node.operands) operands.push_back(use(operand, op.name));
    if (complete_attributes(op, node.attributes, DType::f32) != node.attributes) {
      fail("{}: its attributes are incomplete or out of order: {}", op.name, to_string(node.attributes));
    }
    const std::vector<TensorType> expected =
        result_types({catalogue, op, operands, node.attributes, node.regions});
    if (expected.size() != node.results.size()) {
      fail("{}: has {} results, but must have {}", op.name, node.results.size(), expected.size());
    }
    for (size_t i = 0; i < expected.size(); ++i) {
      if (const TensorType& type = define(node.results[i]); type != expected[i]) {
        fail("{}: its result is {}, but must be {}", op.name, to_string(type), to_string(expected[i]));
      }
    }
  }
  for (const ValueId output : graph.outputs) use(output, "the graph's outputs");

  size_t free_from = 0;
  for (const Origin& origin : graph.origins) {
    if (origin.first < free_from || origin.last <= origin.first || origin.last > graph.nodes.size()) {
      fail("{}: the nodes it was lowered to are out of range, or another op's", origin.composite.op->name);
    }
    free_from = origin.last;
  }
}

}  // namespace prim
