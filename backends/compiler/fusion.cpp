#include "prim/backends/compiler/fusion.h"

#include <set>
#include <unordered_map>

#include "prim/backends/compiler/grouping.h"
#include "prim/primitives/primitive.h"

namespace prim::compiler {
namespace {

// LLVM's time grows faster than a kernel's length, and so does the wait for registers.
constexpr size_t most_nodes = 600;

// Every CUDA driver allows a kernel 4 KiB of arguments. These are the words of the struct in cuda/source.cpp.
bool has_too_many_arguments(const Node& fusion) {
  const size_t rank = std::max<size_t>(fusion.attributes.integer("split"), 1);
  const size_t numbers =
      std::ranges::count_if(fusion.regions[0]->nodes, [](const Node& node) { return node.operands.empty(); });
  return 4 + rank + (fusion.operands.size() + fusion.results.size()) * (1 + rank) + numbers > 512;
}

using Group = std::vector<int>;  // of nodes, in order

// Copies a group into a graph of its own, with the constants and broadcasts that lead into it.
class RegionMaker {
 public:
  RegionMaker(const Graph& graph, const Grouping& grouping) : graph_(graph), grouping_(grouping) {}

  void copy(int index) {
    Node node = graph_.nodes[index];
    for (ValueId& operand : node.operands) operand = inner(operand);
    node.results[0] = define(node.results[0]);
    region.nodes.push_back(std::move(node));
  }

  ValueId inner(ValueId outer) {
    if (renamed_.contains(outer)) return renamed_[outer];
    const int maker = grouping_.makers[outer];
    const Role role = maker < 0 ? Role::library : grouping_.places[maker].role;
    if (role == Role::number || role == Role::broadcast) {
      copy(maker);
    } else {
      region.inputs.push_back(define(outer));
      region.input_names.push_back(fmt::format("in{}", operands.size()));
      operands.push_back(outer);
    }
    return renamed_[outer];
  }

  Graph region;
  std::vector<ValueId> operands;

 private:
  ValueId define(ValueId outer) {
    region.types.push_back(graph_.types[outer]);
    return renamed_[outer] = region.types.size() - 1;
  }

  const Graph& graph_;
  const Grouping& grouping_;
  std::unordered_map<ValueId, ValueId> renamed_;
};

class Fuser {
 public:
  Fuser(const Graph& graph, const Dialect& dialect)
      : graph_(graph),
        grouping_(group(graph, dialect)),
        group_of_(graph.nodes.size(), -1),
        escapes_(graph.types.size(), false),
        defined_(graph.nodes.size(), false),
        result_{.types = graph.types,
                .inputs = graph.inputs,
                .input_names = graph.input_names,
                .outputs = graph.outputs} {}

  Graph run() && {
    for (Node& node : nodes_for(in_running_order())) append(std::move(node));
    for (const ValueId output : graph_.outputs) define_views(output);
    return std::move(result_);
  }

 private:
  Role role(int node) const { return grouping_.places[node].role; }
  bool is_free(int node) const { return node >= 0 && role(node) != Role::library && !is_fused(role(node)); }

  std::vector<Group> in_running_order() const {
    std::map<std::pair<int, int>, Group> by_place;
    for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
      if (!is_free(i)) by_place[{grouping_.places[i].step, grouping_.places[i].domain}].push_back(i);
    }
    std::vector<Group> groups;
    for (const auto& [place, members] : by_place) {
      for (size_t i = 0; i < members.size(); ++i) {
        if (place.second < 0 || i % most_nodes == 0) groups.emplace_back();
        groups.back().push_back(members[i]);
      }
    }
    return groups;
  }

  std::vector<Node> nodes_for(const std::vector<Group>& groups) {
    find_escapes(groups);
    std::vector<Node> nodes;
    std::vector<Group> smaller;
    for (const Group& members : groups) {
      // The library's kernel does as well for one node alone, and needs no compiling. A power may have a
      // constant base.
      const bool alone = members.size() == 1;
      const Node& first = graph_.nodes[members[0]];
      const bool is_power = role(members[0]) == Role::map && is(*first.op, Primitive::pow);
      nodes.push_back(alone && !is_power ? first : fusion_of(members));
      const auto cut =
          members.end() - (!alone && has_too_many_arguments(nodes.back()) ? std::ssize(members) / 2 : 0);
      smaller.emplace_back(members.begin(), cut);
      if (cut != members.end()) smaller.emplace_back(cut, members.end());
    }
    if (smaller.size() > groups.size()) return nodes_for(smaller);
    return nodes;
  }

  void find_escapes(const std::vector<Group>& groups) {
    for (int g = 0; g < std::ssize(groups); ++g) {
      for (const int node : groups[g]) group_of_[node] = g;
    }
    for (const ValueId output : graph_.outputs) note_read(output, -1);
    for (const Group& members : groups) {
      for (const int node : members) {
        for (const ValueId operand : graph_.nodes[node].operands) note_read(operand, group_of_[node]);
      }
    }
  }

  void note_read(ValueId id, int reader) {
    int maker = grouping_.makers[id];
    for (; is_free(maker) && !graph_.nodes[maker].operands.empty(); maker = grouping_.makers[id])
      id = graph_.nodes[maker].operands[0];
    if (maker >= 0 && group_of_[maker] != reader) escapes_[id] = true;
  }

  // Views come just before their first reader, and only those that are read from memory.
  void define_views(ValueId id) {
    const int maker = grouping_.makers[id];
    if (!is_free(maker) || defined_[maker]) return;
    defined_[maker] = true;
    append(graph_.nodes[maker]);
  }

  void append(Node node) {
    for (const ValueId operand : node.operands) define_views(operand);
    result_.nodes.push_back(std::move(node));
  }

  Node fusion_of(const Group& members) const {
    RegionMaker maker(graph_, grouping_);
    Node fusion{&fusion_op()};
    std::set<size_t> shapes;  // 1 for the domain's, 0 for that of its rows
    bool reduces = false;
    Domain domain = grouping_.domains[grouping_.places[members[0]].domain];
    for (const int node : members) {
      maker.copy(node);
      const ValueId result = graph_.nodes[node].results[0];
      reduces |= role(node) != Role::map;
      shapes.insert(graph_.types[result].shape == domain.shape ? 1 : 0);
      if (!escapes_[result]) continue;
      fusion.results.push_back(result);
      maker.region.outputs.push_back(maker.inner(result));
    }
    if (!reduces && shapes.size() == 1) domain = of_map(graph_.types[fusion.results[0]].shape);
    fusion.operands = std::move(maker.operands);
    fusion.attributes = {{"domain", domain.shape}, {"split", static_cast<int64_t>(domain.split.value_or(0))}};
    fusion.regions = {std::make_shared<const Graph>(std::move(maker.region))};
    return fusion;
  }

  // Its rows are the last axis that is not 1. They are joined at run time, where the strides allow.
  static Domain of_map(const Shape& shape) {
    size_t split = std::max<size_t>(shape.rank(), 1) - 1;
    while (split > 0 && shape[split] == 1) --split;
    return {shape, split};
  }

  const Graph& graph_;
  const Grouping grouping_;
  std::vector<int> group_of_;  // by node
  std::vector<bool> escapes_;  // by value
  std::vector<bool> defined_;  // by node
  Graph result_;
};

}  // namespace

const Op& fusion_op() {
  static const Op op{.name = "fusion",
                     .summary = "the region, as one kernel",
                     .form = Form::general,
                     .attributes = {{"domain", Shape()}, {"split", int64_t{0}}},
                     .in_place = true,
                     .listed = false};
  return op;
}

Graph fuse(const Graph& graph, const Dialect& dialect) {
  Graph plan = Fuser(graph, dialect).run();
  for (Node& node : plan.nodes) {
    if (node.op == &fusion_op()) continue;
    for (auto& region : node.regions) region = std::make_shared<const Graph>(fuse(*region, dialect));
  }
  return plan;
}

std::vector<const Node*> fusions_of(const Graph& plan) {
  std::vector<const Node*> fusions;
  for (const Node& node : plan.nodes) {
    if (node.op == &fusion_op()) {
      fusions.push_back(&node);
      continue;
    }
    for (const auto& region : node.regions)
      std::ranges::copy(fusions_of(*region), std::back_inserter(fusions));
  }
  return fusions;
}

bool is_per_row(const Shape& shape, const Shape& domain, size_t split) {
  const size_t along = std::min(domain.rank() - split, shape.rank());
  return std::ranges::all_of(shape.dims().last(along), [](const Dim& dim) { return dim == 1; });
}

}  // namespace prim::compiler
