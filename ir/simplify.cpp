#include "prim/ir/simplify.h"

#include <algorithm>
#include <unordered_set>

namespace prim {
namespace {

struct SameWork {
  size_t operator()(const Node* node) const {
    size_t hash = std::hash<const Op*>()(node->op);
    for (const ValueId operand : node->operands) hash = hash * 1000003 + operand;
    for (const auto& [name, value] : node->attributes) {
      if (const auto* real = std::get_if<Real>(&value)) hash ^= std::hash<double>()(real->numerator());
    }
    return hash;
  }
  bool operator()(const Node* a, const Node* b) const {
    return a->op == b->op && a->operands == b->operands && a->attributes == b->attributes &&
           a->regions == b->regions;
  }
};

std::vector<const Node*> needed_nodes(const Graph& graph) {
  std::vector<bool> needed(graph.types.size(), false);
  for (const ValueId output : graph.outputs) needed[output] = true;
  std::vector<const Node*> nodes;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->results, [&](ValueId id) { return needed[id]; })) continue;
    for (const ValueId operand : node->operands) needed[operand] = true;
    nodes.push_back(&*node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

}  // namespace

Graph simplify(const Graph& graph) {
  Graph result;
  std::vector<ValueId> renamed(graph.types.size());
  const auto define = [&](ValueId old) {
    result.types.push_back(graph.types[old]);
    return renamed[old] = result.types.size() - 1;
  };
  result.input_names = graph.input_names;
  for (const ValueId input : graph.inputs) result.inputs.push_back(define(input));

  const std::vector<const Node*> nodes = needed_nodes(graph);
  result.nodes.reserve(nodes.size());  // `seen` points into it
  std::unordered_set<const Node*, SameWork, SameWork> seen;
  for (const Node* old : nodes) {
    Node& node = result.nodes.emplace_back(*old);
    node.consumed.clear();
    for (ValueId& operand : node.operands) operand = renamed[operand];
    for (auto& region : node.regions) region = std::make_shared<const Graph>(simplify(*region));
    if (const auto [twin, fresh] = seen.insert(&node); fresh) {
      for (ValueId& id : node.results) id = define(id);
    } else {
      for (size_t i = 0; i < node.results.size(); ++i) renamed[node.results[i]] = (*twin)->results[i];
      result.nodes.pop_back();
    }
  }
  for (const ValueId output : graph.outputs) result.outputs.push_back(renamed[output]);
  return result;
}

}  // namespace prim
