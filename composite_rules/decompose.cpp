#include "prim/composite_rules/decompose.h"

#include <algorithm>

#include "prim/ir/text.h"
#include "prim/primitives/value.h"

namespace prim {
namespace {

std::vector<TensorType> types_of(const Values& values) {
  std::vector<TensorType> types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.type());
  return types;
}

class Lowering {
 public:
  Lowering(const Catalogue& catalogue, const Target& target) : builder_(catalogue), target_(target) {}

  Graph run(const Graph& graph) && {
    const Values outputs = lower(graph, builder_.inputs_like(graph));
    return std::move(builder_).finish(outputs);
  }

 private:
  Values lower(const Graph& graph, const Values& inputs) {
    return replay(builder_, graph, inputs,
                  [&](const Node& node, const Values& operands) { return lower(node, operands); });
  }

  Values lower(const Node& node, const Values& operands) {
    const Op& op = *node.op;
    if (op.is_primitive() || (target_.keeps && target_.keeps(op, types_of(operands), node.attributes))) {
      Regions regions;
      for (const auto& region : node.regions) {
        regions.push_back(std::make_shared<const Graph>(decompose(builder_.catalogue(), *region, target_)));
      }
      return builder_.emit(op, operands, node.attributes, std::move(regions));
    }

    const bool repeats = std::ranges::count(chain_, op.name) != 0;
    chain_.push_back(op.name);
    if (repeats) fail("the rules form a cycle: {}", join(chain_, " -> "));
    const size_t first = builder_.graph().nodes.size();
    Values results = lower(rule_as_graph(node, operands), operands);
    chain_.pop_back();
    if (chain_.empty()) remember(node, operands, results, first);
    return results;
  }

  Graph rule_as_graph(const Node& node, const Values& operands) const {
    Builder rule(builder_.catalogue());
    Values inputs;
    for (const Value operand : operands) inputs.push_back(rule.input("", operand.type()));
    const Values results = apply_rule(*node.op, inputs, node.attributes);
    return std::move(rule).finish(results);
  }

  // An origin needs results of its own, so a result that is an operand or another result gets a node.
  void remember(const Node& node, const Values& operands, Values& results, size_t first) {
    for (auto result = results.begin(); result != results.end(); ++result) {
      const auto same = [&](Value other) { return other.is(*result); };
      if (std::ranges::any_of(operands, same) || std::any_of(results.begin(), result, same)) {
        *result = call(Primitive::reshape, {*result}, {{"shape", result->shape()}});
      }
    }
    builder_.note_origin(node, operands, results, first);
  }

  Builder builder_;
  const Target& target_;
  std::vector<std::string> chain_;
};

}  // namespace

Graph decompose(const Catalogue& catalogue, const Graph& graph, const Target& target) {
  if (graph.origins.empty()) return Lowering(catalogue, target).run(graph);
  // Start again from the composites, so that the result remembers them too.
  Builder raised(catalogue);
  const Values outputs = replay(raised, graph, raised.inputs_like(graph));
  return decompose(catalogue, std::move(raised).finish(outputs), target);
}

Values apply_rule(const Op& op, const Values& operands, const Attributes& attributes) {
  const std::vector<TensorType> declared =
      result_types({operands[0].builder().catalogue(), op, types_of(operands), attributes, {}});
  Values widened;
  for (const Value operand : operands) widened.push_back(convert(operand, compute_type(operand.dtype())));
  Values results = op.rule(widened, attributes);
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

}  // namespace prim
