#include "prim/ir/simplify.h"

#include <algorithm>
#include <bit>

namespace prim {
namespace {

// The nodes that have been kept, found by their work. It is one flat table, since a graph of millions of
// nodes would spend its time following a chained one's pointers.
class KeptNodes {
 public:
  KeptNodes(const std::vector<Node>& nodes, size_t most) : nodes_(nodes), slots_(std::bit_ceil(2 * most)) {}

  // An earlier node that does the same as the last one. If there is none, the last one is kept.
  const Node* twin_of_last() {
    const Node& node = nodes_.back();
    const uint32_t hash = hash_of(node);
    for (size_t place = hash;; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.number == 0) {
        slot = {hash, static_cast<uint32_t>(nodes_.size())};
        return nullptr;
      }
      const Node& other = nodes_[slot.number - 1];
      if (slot.hash == hash && other.op == node.op && other.operands == node.operands &&
          other.attributes == node.attributes && other.regions == node.regions)
        return &other;
    }
  }

 private:
  struct Slot {
    uint32_t hash;
    uint32_t number;  // of the node, counting from 1
  };

  static uint32_t hash_of(const Node& node) {
    uint64_t hash = 0;
    const auto mix = [&](uint64_t part) { hash = (std::rotl(hash, 29) ^ part) * 0x9e3779b97f4a7c15; };
    mix(std::hash<const Op*>()(node.op));
    std::ranges::for_each(node.operands, mix);
    for (const auto& region : node.regions) mix(std::hash<const Graph*>()(region.get()));
    for (const auto& [name, value] : node.attributes) {
      if (const auto* real = std::get_if<Real>(&value)) mix(std::bit_cast<uint64_t>(real->numerator()));
      if (const auto* number = std::get_if<double>(&value)) mix(std::bit_cast<uint64_t>(*number));
      if (const auto* integer = std::get_if<int64_t>(&value)) mix(*integer);
      if (const auto* shape = std::get_if<Shape>(&value)) {
        for (const Dim& dim : shape->dims()) mix(dim.as_constant().value_or(-1));
      }
    }
    return hash >> 32;
  }

  const std::vector<Node>& nodes_;
  std::vector<Slot> slots_;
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
  result.nodes.reserve(nodes.size());
  KeptNodes kept(result.nodes, nodes.size());
  for (const Node* old : nodes) {
    Node& node = result.nodes.emplace_back(*old);
    node.consumed.clear();
    for (ValueId& operand : node.operands) operand = renamed[operand];
    for (auto& region : node.regions) region = std::make_shared<const Graph>(simplify(*region));
    if (const Node* twin = kept.twin_of_last(); twin == nullptr) {
      for (ValueId& id : node.results) id = define(id);
    } else {
      for (size_t i = 0; i < node.results.size(); ++i) renamed[node.results[i]] = twin->results[i];
      result.nodes.pop_back();
    }
  }
  for (const ValueId output : graph.outputs) result.outputs.push_back(renamed[output]);
  return result;
}

}  // namespace prim
