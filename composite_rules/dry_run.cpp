#include "prim/composite_rules/dry_run.h"

#include <algorithm>
#include <bit>
#include <set>

#include "prim/composite_rules/decompose.h"
#include "prim/ir/text.h"
#include "prim/primitives/primitive.h"

namespace prim {
namespace {

// A set of primitives: one bit for each opcode.
using Set = uint64_t;
constexpr int primitive_count = static_cast<int>(Primitive::amax) + 1;
static_assert(primitive_count <= 64);

constexpr Set only(int opcode) { return Set{1} << opcode; }
bool within(Set part, Set whole) { return (part & ~whole) == 0; }

std::vector<int> members(Set set) {
  std::vector<int> opcodes;
  for (; set != 0; set &= set - 1) opcodes.push_back(std::countr_zero(set));
  return opcodes;
}

std::vector<TensorType> operand_types(const Graph& graph, const Node& node) {
  std::vector<TensorType> types;
  for (const ValueId id : node.operands) types.push_back(graph.types[id]);
  return types;
}

Graph alone(const Catalogue& catalogue, const Graph& graph, const Node& node) {
  Builder builder(catalogue);
  Values inputs;
  for (const ValueId id : node.operands) inputs.push_back(builder.input("", graph.types[id]));
  const Values results = builder.emit(*node.op, inputs, node.attributes, node.regions);
  return std::move(builder).finish(results);
}

std::string describe(const Graph& graph, const Node& node) {
  std::string text = node.op->name + to_string(node.attributes);
  for (const ValueId id : node.operands) text += to_string(graph.types[id]);
  return text;
}

// Which primitives an op's rules reach that the target lacks, and what the fallback of each would reach in
// turn.
class Needs {
 public:
  Needs(const Catalogue& catalogue, const Target& target) : catalogue_(catalogue), target_(target) {}

  // Follows the rules of composites, and the fallback of `through` if one is given.
  Set of(const Graph& graph, const Op* through = nullptr) {
    Target shallow = target_;
    shallow.lacks = [&](const Op& op, std::span<const TensorType> operands, const Attributes& attributes) {
      return &op == through && !takes(target_, op, operands, attributes);
    };
    return lacking(decompose(catalogue_, graph, shallow));
  }

  // The primitives that the target would run, itself or by fallbacks, if it had these too.
  Set supplied_by(Set added) const {
    for (Set before = ~added; std::exchange(before, added) != added;) {
      for (const int opcode : members(seen_ & ~irreplaceable_)) {
        if (within(reaches_[opcode], added)) added |= only(opcode);
      }
    }
    return added;
  }

  Set fewest_for(Set wanted) const {
    Set best = ~Set{0};
    search(wanted, 0, 0, wanted, best);
    return best;
  }

  // With the primitives that their fallbacks reach, given those that need none.
  Set all_behind(Set wanted, Set added) const {
    for (Set before = ~wanted; std::exchange(before, wanted) != wanted;) {
      for (const int opcode : members(wanted & ~added)) wanted |= reaches_[opcode];
    }
    return wanted;
  }

 private:
  Set lacking(const Graph& lowered) {
    Set found = 0;
    for (const Node& node : lowered.nodes) {
      for (const auto& region : node.regions) found |= lacking(*region);
      if (takes(target_, *node.op, operand_types(lowered, node), node.attributes)) continue;
      const int opcode = node.op->opcode;
      found |= only(opcode);
      seen_ |= only(opcode);
      if (within(only(opcode), irreplaceable_) || !followed_.insert(describe(lowered, node)).second) continue;
      try {
        const Set reached = of(alone(catalogue_, lowered, node), node.op);
        reaches_[opcode] |= reached;
      } catch (const Error&) {
        irreplaceable_ |= only(opcode);  // it has no fallback, or one that leads back to it
      }
    }
    return found;
  }

  // Branch and bound: each open primitive is added or falls back. A tie goes to the fallback, and so to the
  // core.
  void search(Set wanted, Set added, Set replaced, Set open, Set& best) const {
    added |= open & irreplaceable_;
    open &= ~(added | replaced);
    if (std::popcount(added) >= std::popcount(best)) return;
    if (open == 0) {
      if (within(wanted, supplied_by(added))) best = added;
      return;
    }
    const int opcode = std::countr_zero(open);
    search(wanted, added, replaced | only(opcode), open | reaches_[opcode], best);
    search(wanted, added | only(opcode), replaced, open, best);
  }

  const Catalogue& catalogue_;
  const Target& target_;
  std::set<std::string> followed_;
  Set seen_ = 0;
  Set irreplaceable_ = 0;
  std::array<Set, primitive_count> reaches_{};
};

using Wants = std::map<std::string, Set>;  // by op

// Takes them out of `waiting`.
std::vector<std::string> served(Wants& waiting, Set supplied) {
  std::vector<std::string> ops;
  for (const auto& [op, wanted] : waiting) {
    if (within(wanted, supplied)) ops.push_back(op);
  }
  for (const std::string& op : ops) waiting.erase(op);
  return ops;
}

std::string counted(const std::vector<std::string>& names, std::string_view noun) {
  return fmt::format("{} {}{}", names.size(), noun, names.size() == 1 ? "" : "s");
}

}  // namespace

DryRun dry_run(const Catalogue& catalogue, std::span<const Specimen> specimens, const Target& target) {
  DryRun run;
  Needs needs(catalogue, target);
  Wants waiting;
  std::map<std::string, std::string> refused;
  for (const auto& [op, graph] : specimens) {
    try {
      waiting[op] |= needs.of(graph);
    } catch (const Error& error) {
      refused.emplace(op, error.what());
    }
  }
  for (const auto& [op, reason] : refused) {
    waiting.erase(op);
    run.refusals.push_back(reason);
  }
  Set wanted = 0;
  for (const auto& [op, primitives] : waiting) wanted |= primitives;
  const Set missing = needs.fewest_for(wanted);
  for (const int opcode : members(needs.all_behind(wanted, missing) & ~missing))
    run.fallbacks.push_back(catalogue.primitive(opcode).name);

  run.ready = served(waiting, needs.supplied_by(0));
  const Wants blocked = waiting;
  const auto gap = [&](int opcode, Set filled, Wants ops) {
    DryRun::Gap made{catalogue.primitive(opcode).name, served(ops, needs.supplied_by(filled | only(opcode)))};
    const Set without = needs.supplied_by(missing & ~only(opcode));
    for (const auto& [op, primitives] : blocked) {
      if (!within(primitives, without)) made.needed_by.push_back(op);
    }
    return made;
  };
  for (Set filled = 0; filled != missing;) {
    const int next = std::ranges::max(members(missing & ~filled), {}, [&](int opcode) {
      const DryRun::Gap tried = gap(opcode, filled, waiting);
      return std::pair(tried.needed_by.size(), tried.unlocks.size());
    });
    run.gaps.push_back(gap(next, filled, waiting));
    served(waiting, needs.supplied_by(filled |= only(next)));
  }
  return run;
}

DryRun dry_run(const Catalogue& catalogue, const Graph& graph, const Target& target) {
  // A target that takes everything puts back the composites that the graph remembers.
  const Graph raised = decompose(catalogue, graph, {[](const Op&, auto, const auto&) { return true; }});
  std::vector<Specimen> specimens;
  std::set<std::string> seen;
  for (const Node& node : raised.nodes) {
    if (!node.regions.empty() || seen.insert(describe(raised, node)).second)
      specimens.push_back({node.op->name, alone(catalogue, raised, node)});
  }
  return dry_run(catalogue, specimens, target);
}

std::string to_string(const DryRun& run) {
  std::string text = fmt::format("{} can be lowered now\n", counted(run.ready, "op"));
  if (!run.gaps.empty())
    text += fmt::format("missing primitives: {}, the most needed first\n", run.gaps.size());
  for (const DryRun::Gap& gap : run.gaps) {
    text += fmt::format("  {}: needed by {}{}{}\n", gap.primitive, counted(gap.needed_by, "op"),
                        gap.unlocks.empty() ? "" : "; then unlocks ", join(gap.unlocks, " "));
  }
  if (!run.fallbacks.empty()) text += fmt::format("by fallback: {}\n", join(run.fallbacks, " "));
  for (const std::string& reason : run.refusals) text += reason + "\n";
  return text;
}

}  // namespace prim
