#include "prim/composite_rules/decompose.h"

#include <algorithm>
#include <unordered_map>

#include "prim/ir/text.h"
#include "prim/primitives/value.h"

namespace prim {
namespace {

using Ids = std::vector<ValueId>;

Values apply(const Op& op, const Formula& rule, const Values& operands, const Attributes& attributes) {
  std::vector<TensorType> types;
  Values widened;
  for (const Value operand : operands) {
    types.push_back(operand.type());
    widened.push_back(convert(operand, compute_type(operand.dtype())));
  }
  const std::vector<TensorType> declared =
      result_types({operands[0].builder().catalogue(), op, types, attributes, {}});
  Values results = rule(widened, attributes);
  if (results.size() != declared.size()) {
    fail("{}: its rule gives {} results, but the op has {}", op.name, results.size(), declared.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].shape() != declared[i].shape) {
      fail("{}: its rule gives shape {}, but the op's result has shape {}", op.name,
           to_string(results[i].shape()), to_string(declared[i].shape));
    }
    results[i] = convert(results[i], declared[i].dtype);
  }
  return results;
}

// All that a rule's graph depends on.
struct Use {
  const Op* op;
  std::vector<TensorType> operands;
  Attributes attributes;

  bool operator==(const Use&) const = default;
};

struct UseHash {
  size_t operator()(const Use& use) const {
    size_t hash = std::hash<const Op*>()(use.op);
    const auto mix = [&](size_t part) { hash = hash * 1000003 + part; };
    const auto mix_shape = [&](const Shape& shape) {
      for (const Dim& dim : shape.dims()) mix(dim.as_constant().value_or(-1));
    };
    for (const TensorType& type : use.operands) mix_shape(type.shape);
    for (const auto& [name, value] : use.attributes) {
      if (const auto* number = std::get_if<double>(&value)) mix(std::hash<double>()(*number));
      if (const auto* integer = std::get_if<int64_t>(&value)) mix(*integer);
      if (const auto* shape = std::get_if<Shape>(&value)) mix_shape(*shape);
      if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) std::ranges::for_each(*list, mix);
    }
    return hash;
  }
};

class CannotLower : public Error {
 public:
  using Error::Error;
};

// A rule runs, and its nodes are checked, once for each distinct use. After that they are only copied.
class Lowering {
 public:
  Lowering(const Catalogue& catalogue, const Target& target, Conversion conversion)
      : catalogue_(catalogue), target_(target), conversion_(conversion) {}

  Graph run(const Graph& graph) && {
    result_.input_names = graph.input_names;
    for (const ValueId input : graph.inputs) result_.inputs.push_back(define(graph.types[input]));
    result_.outputs = lower(graph, result_.inputs);
    return std::move(result_);
  }

 private:
  ValueId define(TensorType type) {
    result_.types.push_back(std::move(type));
    return result_.types.size() - 1;
  }

  // Starts again from the composites that `graph` remembers.
  Ids lower(const Graph& graph, const Ids& inputs) {
    Ids stands_for(graph.types.size());
    for (size_t i = 0; i < inputs.size(); ++i) stands_for[graph.inputs[i]] = inputs[i];
    const auto renamed = [&](Ids ids) {
      for (ValueId& id : ids) id = stands_for[id];
      return ids;
    };
    auto origin = graph.origins.begin();
    for (size_t next = 0; next < graph.nodes.size();) {
      if (chain_.empty()) make_room(next, graph.nodes.size());
      const bool remembered = origin != graph.origins.end() && origin->first == next;
      const Node& node = remembered ? origin->composite : graph.nodes[next];
      next = remembered ? (origin++)->last : next + 1;
      Ids operands = renamed(node.operands);
      const Ids& results = is_taken(*node.op, operands, node.attributes)
                               ? copy(graph, node, std::move(operands))
                           : chain_.empty() ? expand_outermost(graph, node, operands)
                                            : expand(node, operands);
      for (size_t i = 0; i < results.size(); ++i) stands_for[node.results[i]] = results[i];
    }
    return renamed(graph.outputs);
  }

  // Growing by doubling would hold a large graph twice, and touch as much again. So once a part of it is
  // done, room is made for the whole at that rate. What is not used is never touched.
  void make_room(size_t done, size_t all) {
    constexpr size_t large = 1 << 14, most_growth = 256;
    const auto extend = [&](auto& items) {
      if (items.size() >= large && items.size() > items.capacity() / 8 * 7)
        items.reserve(std::min(items.size() * all / done * 3 / 2, items.size() * most_growth));
    };
    extend(result_.nodes);
    extend(result_.types);
    extend(result_.origins);
  }

  const std::vector<TensorType>& types_of(const Ids& ids) {
    use_.operands.clear();
    for (const ValueId id : ids) use_.operands.push_back(result_.types[id]);
    return use_.operands;
  }

  bool is_taken(const Op& op, const Ids& operands, const Attributes& attributes) {
    if (op.is_primitive() && !target_.lacks) return true;
    return takes(target_, op, types_of(operands), attributes);
  }

  // These three give ids that last until the next node is lowered.
  const Ids& copy(const Graph& graph, const Node& node, Ids operands) {
    Node& copied = result_.nodes.emplace_back(node.op, std::move(operands), node.results, node.attributes);
    for (ValueId& id : copied.results) id = define(graph.types[id]);
    for (const auto& region : node.regions)
      copied.regions.push_back(
          std::make_shared<const Graph>(decompose(catalogue_, *region, target_, conversion_)));
    return copied.results;
  }

  const Ids& expand(const Node& node, const Ids& operands) {
    const bool repeats = std::ranges::count(chain_, node.op) != 0;
    chain_.push_back(node.op);
    if (repeats) refuse("the rules form a cycle");
    expanded_ = lower(rule_graph(node, operands), operands);
    chain_.pop_back();
    return expanded_;
  }

  const Ids& expand_outermost(const Graph& graph, const Node& node, const Ids& operands) {
    const size_t first = result_.nodes.size();
    const size_t values = result_.types.size();
    try {
      Ids results = expand(node, operands);
      // An origin needs results of its own, so a result that is an operand or another result gets a node.
      for (auto result = results.begin(); result != results.end(); ++result) {
        if (*result < values || std::find(results.begin(), result, *result) != result)
          *result = duplicate(*node.op, *result);
      }
      result_.origins.push_back({{node.op, operands, std::move(results), node.attributes, node.regions},
                                 first,
                                 result_.nodes.size()});
      return result_.origins.back().composite.results;
    } catch (const CannotLower&) {
      if (conversion_ == Conversion::full) throw;
      chain_.clear();
      result_.nodes.resize(first);
      result_.types.resize(values);
      return copy(graph, node, operands);
    }
  }

  ValueId duplicate(const Op& composite, ValueId id) {
    const Op& reshape = catalogue_.primitive(static_cast<int>(Primitive::reshape));
    Attributes attributes{{"shape", result_.types[id].shape}};
    if (!is_taken(reshape, {id}, attributes)) {
      chain_ = {&composite, &reshape};
      refuse_missing();
    }
    result_.nodes.push_back({&reshape, {id}, {define(result_.types[id])}, std::move(attributes)});
    return result_.nodes.back().results[0];
  }

  const Graph& rule_graph(const Node& node, const Ids& operands) {
    use_.op = node.op;
    use_.attributes = node.attributes;
    types_of(operands);
    if (const auto known = rules_.find(use_); known != rules_.end()) return known->second;

    const auto own = target_.rules.find(node.op->name);
    const Formula& rule = own == target_.rules.end() ? node.op->rule : own->second;
    if (!rule || operands.empty()) refuse_missing();
    Builder builder(catalogue_);
    Values inputs;
    for (const TensorType& type : use_.operands) inputs.push_back(builder.input("", type));
    try {
      const Values results = apply(*node.op, rule, inputs, node.attributes);
      return rules_.emplace(use_, std::move(builder).finish(results)).first->second;
    } catch (const Error& error) {
      if (chain_.size() == 1) throw CannotLower(error.what());
      refuse(error.what());
    }
  }

  // Of the last op of the chain, on the types last looked at.
  [[noreturn]] void refuse_missing() const {
    std::vector<std::string> dtypes;
    for (const TensorType& type : use_.operands) dtypes.emplace_back(name_of(type.dtype));
    refuse(fmt::format("the target lacks {}({}), which has no fallback", chain_.back()->name,
                       join(dtypes, ", ")));
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    std::vector<std::string> names;
    for (const Op* op : chain_) names.push_back(op->name);
    throw CannotLower(fmt::format("{}: cannot be lowered{}: {}{}", names[0],
                                  target_.name.empty() ? "" : " for " + quoted(target_.name), reason,
                                  names.size() > 1 ? ": " + join(names, " -> ") : ""));
  }

  const Catalogue& catalogue_;
  const Target& target_;
  Conversion conversion_;
  Graph result_;
  std::unordered_map<Use, Graph, UseHash> rules_;
  std::vector<const Op*> chain_;  // the ops whose rules are being followed, outermost first
  Use use_{};                     // kept, so that looking one up allocates nothing
  Ids expanded_;
};

}  // namespace

Graph decompose(const Catalogue& catalogue, const Graph& graph, const Target& target, Conversion conversion) {
  return Lowering(catalogue, target, conversion).run(graph);
}

bool takes(const Target& target, const Op& op, std::span<const TensorType> operands,
           const Attributes& attributes) {
  if (op.is_primitive()) return !target.lacks || !target.lacks(op, operands, attributes);
  return target.keeps && target.keeps(op, operands, attributes);
}

Values apply_rule(const Op& op, const Values& operands, const Attributes& attributes) {
  return apply(op, op.rule, operands, attributes);
}

}  // namespace prim
