#include "prim/primitives/in_place.h"

#include <numeric>

#include "prim/primitives/control_flow.h"

namespace prim {
namespace {

class Pass {
 public:
  // `owned` has a flag for each input.
  Pass(Graph& graph, const std::vector<bool>& owned)
      : graph_(graph),
        roots_(graph.types.size()),
        writable_(graph.types.size(), false),
        last_(last_uses(graph)) {
    std::iota(roots_.begin(), roots_.end(), 0);
    for (size_t i = 0; i < owned.size(); ++i) writable_[graph.inputs[i]] = owned[i];
    for (const Node& node : graph.nodes) follow(node);
  }

  void run() && {
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      Node& node = graph_.nodes[i];
      node.consumed.clear();
      is_control_flow(*node.op) ? hand_over(node, i) : overwrite(node, i);
    }
  }

 private:
  void follow(const Node& node) {
    if (!is_view(*node.op)) {
      // Constants and indices repeat their elements.
      for (const ValueId result : node.results) writable_[result] = !node.operands.empty();
      return;
    }
    const ValueId source = node.operands[0], view = node.results[0];
    roots_[view] = roots_[source];
    last_[roots_[view]] = std::max(last_[roots_[view]], last_[view]);
    writable_[view] =
        writable_[source] && (is(*node.op, Primitive::reshape) || is(*node.op, Primitive::stop_gradient));
  }

  // An op may read the very same value twice. A region would take the two for different memory.
  bool is_spare(const Node& node, size_t index, size_t place, bool may_repeat) const {
    const ValueId id = node.operands[place];
    if (!writable_[id] || last_[roots_[id]] != index) return false;
    for (size_t other = 0; other < node.operands.size(); ++other) {
      const ValueId twin = node.operands[other];
      if (other != place && roots_[twin] == roots_[id] && !(may_repeat && twin == id)) return false;
    }
    return true;
  }

  void overwrite(Node& node, size_t index) const {
    const Op& op = *node.op;
    if (node.results.empty() || (op.form == Form::general && !op.in_place)) return;
    // The others' later operands need not be read element for element.
    const bool any_operand = op.form == Form::elementwise || !node.regions.empty();
    const TensorType& result = graph_.types[node.results[0]];
    for (size_t place = 0; place < (any_operand ? node.operands.size() : 1); ++place) {
      if (graph_.types[node.operands[place]] == result &&
          is_spare(node, index, place, op.form == Form::elementwise)) {
        node.consumed = {static_cast<uint32_t>(place)};
        return;
      }
    }
  }

  void hand_over(Node& node, size_t index) const {
    const bool loops = is(*node.op, Primitive::loop);
    // What a loop only reads, it reads on every turn.
    const size_t first = loops ? 0 : 1, end = loops ? node.results.size() : node.operands.size();
    std::vector<bool> owned(node.operands.size() - first, false);
    for (size_t place = first; place < end; ++place) {
      if (is_spare(node, index, place, false)) node.consumed.push_back(place);
      owned[place - first] = loops || (!node.consumed.empty() && node.consumed.back() == place);
    }
    for (size_t k = 0; k < node.regions.size(); ++k) {
      Graph region = *node.regions[k];
      Pass(region, loops && k == 0 ? std::vector<bool>() : owned).run();
      node.regions[k] = std::make_shared<const Graph>(std::move(region));
    }
  }

  Graph& graph_;
  std::vector<ValueId> roots_;  // by value: the one whose memory it sees
  std::vector<bool> writable_;  // by value: it fills memory that the graph owns
  std::vector<size_t> last_;    // by root: the last use of any of its views
};

}  // namespace

Graph in_place(Graph graph) {
  Pass(graph, {}).run();
  return graph;
}

bool is_view(const Op& op) {
  using enum Primitive;
  return std::ranges::any_of(std::array{broadcast, reshape, transpose, slice, stop_gradient},
                             [&](Primitive primitive) { return is(op, primitive); });
}

}  // namespace prim
