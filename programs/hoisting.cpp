#include "prim/programs/hoisting.h"

#include "prim/ir/simplify.h"
#include "prim/primitives/in_place.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

constexpr int64_t varies = -1;

bool is_concrete(const Shape& shape) {
  return std::ranges::all_of(shape.dims(), [](const Dim& dim) { return dim.as_constant().has_value(); });
}

// A region may use any symbol, so control flow stays.
bool is_concrete(const Graph& graph, const Node& node) {
  const auto has_symbols = [](const Attributes::Entry& entry) {
    return std::holds_alternative<Shape>(entry.second) && !is_concrete(std::get<Shape>(entry.second));
  };
  return node.regions.empty() && std::ranges::none_of(node.attributes, has_symbols) &&
         std::ranges::all_of(node.results, [&](ValueId id) { return is_concrete(graph.types[id].shape); });
}

int64_t count_of(const Graph& graph, ValueId id) { return graph.types[id].shape.count().evaluate({}); }

// For each value, how many stored elements it is made from: 0 for a constant, and `varies` if it is not
// fixed.
std::vector<int64_t> substance(const Graph& graph, const std::vector<bool>& fixed) {
  std::vector<int64_t> stored(graph.types.size(), varies);
  for (size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i]) stored[graph.inputs[i]] = count_of(graph, graph.inputs[i]);
  }
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.operands, [&](ValueId id) { return stored[id] == varies; }) ||
        !is_concrete(graph, node))
      continue;
    int64_t most = 0;
    for (const ValueId id : node.operands) most = std::max(most, stored[id]);
    const bool repeats = node.operands.empty() || node.op->form == Form::elementwise || is_view(*node.op) ||
                         is(*node.op, Primitive::convert);
    for (const ValueId id : node.results)
      stored[id] = repeats ? std::min(most, count_of(graph, id)) : count_of(graph, id);
  }
  return stored;
}

}  // namespace

// A value that only repeats fewer elements, as a broadcast bias does, is cheaper to make again than to read.
Hoisted hoist(const Graph& graph, const std::vector<bool>& fixed) {
  const std::vector<int64_t> stored = substance(graph, fixed);
  Graph once{.types = graph.types};
  Graph rest{graph.types, graph.inputs, graph.input_names, {}, graph.outputs};
  std::vector<bool> needed(graph.types.size(), false);
  for (const ValueId id : graph.outputs) needed[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->results, [&](ValueId id) { return needed[id]; })) continue;
    const auto is_worth_storing = [&](ValueId id) {
      return stored[id] > 0 && stored[id] == count_of(graph, id);
    };
    if (!std::ranges::all_of(node->results, is_worth_storing) || is(*node->op, Primitive::reshape)) {
      rest.nodes.push_back(*node);
      for (const ValueId id : node->operands) needed[id] = true;
      continue;
    }
    for (const ValueId id : node->results) {
      once.outputs.push_back(id);
      rest.inputs.push_back(id);
      rest.input_names.emplace_back("a hoisted value");
    }
  }
  std::ranges::reverse(rest.nodes);

  for (size_t i = 0; i < fixed.size(); ++i) {
    if (!fixed[i]) continue;
    once.inputs.push_back(graph.inputs[i]);
    once.input_names.push_back(graph.input_names[i]);
  }
  for (const Node& node : graph.nodes) {
    if (!node.results.empty() && stored[node.results[0]] != varies) once.nodes.push_back(node);
  }
  return {simplify(once), simplify(rest)};
}

}  // namespace prim
