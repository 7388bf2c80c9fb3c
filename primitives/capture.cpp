#include "prim/primitives/capture.h"

#include <map>
#include <set>

namespace prim {
namespace {

// What a body left in the graph around it.
struct Traced {
  std::vector<size_t> nodes;  // those that the results need, the last first
  std::vector<ValueId> results;
  std::set<ValueId> reads;  // the values that none of the nodes makes
};

Traced trace(Builder& builder, const std::function<Values()>& body) {
  const size_t first = builder.graph().nodes.size();
  Traced traced;
  for (const Value result : body()) {
    if (!result.exists() || &result.builder() != &builder)
      fail("a value is absent, or belongs to another graph");
    traced.results.push_back(result.id());
    traced.reads.insert(result.id());
  }
  for (size_t i = builder.graph().nodes.size(); i-- > first;) {
    const Node& node = builder.graph().nodes[i];
    size_t needed = 0;
    for (const ValueId result : node.results) needed += traced.reads.erase(result);
    if (needed == 0) continue;
    traced.nodes.push_back(i);
    traced.reads.insert(node.operands.begin(), node.operands.end());
  }
  return traced;
}

std::shared_ptr<const Graph> extracted(const Builder& outer, const Traced& traced, const Values& inputs) {
  Builder builder(outer.catalogue());
  std::map<ValueId, Value> inner;
  for (size_t i = 0; i < inputs.size(); ++i)
    inner[inputs[i].id()] = builder.input(fmt::format("in{}", i), inputs[i].type());
  const auto lookup = [&](const std::vector<ValueId>& ids) {
    Values values;
    for (const ValueId id : ids) values.push_back(inner.at(id));
    return values;
  };
  for (auto index = traced.nodes.rbegin(); index != traced.nodes.rend(); ++index) {
    const Node& node = outer.graph().nodes[*index];
    const Values results = builder.emit(*node.op, lookup(node.operands), node.attributes, node.regions);
    for (size_t i = 0; i < results.size(); ++i) inner[node.results[i]] = results[i];
  }
  return std::make_shared<const Graph>(std::move(builder).finish(lookup(traced.results)));
}

// The op takes `operands`, and its regions `inputs`. Both then take what the bodies read besides.
Values emit(Primitive primitive, Values operands, Values inputs, const Traced& first, const Traced& second) {
  Builder& builder = operands[0].builder();
  std::set<ValueId> captured = first.reads;
  captured.insert(second.reads.begin(), second.reads.end());
  for (const Value input : inputs) captured.erase(input.id());
  for (const ValueId id : captured) inputs.push_back(operands.emplace_back(builder, id));
  return builder.emit(builder.catalogue().primitive(static_cast<int>(primitive)), operands, {},
                      {extracted(builder, first, inputs), extracted(builder, second, inputs)});
}

}  // namespace

Values capturing_conditional(Value condition, const std::function<Values()>& if_true,
                             const std::function<Values()>& if_false) {
  const Traced first = trace(condition.builder(), if_true);
  return emit(Primitive::conditional, {condition}, {}, first, trace(condition.builder(), if_false));
}

Values capturing_loop(const Values& carried, const std::function<Value(const Values&)>& goes_on,
                      const Body& step) {
  if (carried.empty()) fail("while: a loop must carry at least one value");
  Builder& builder = carried[0].builder();
  Values stand_ins;
  for (const Value value : carried) stand_ins.push_back(full_like(value, 0));
  const Traced test = trace(builder, [&] { return Values{goes_on(stand_ins)}; });
  const Traced body = trace(builder, [&] { return step(stand_ins); });
  if (body.results.size() != carried.size())
    fail("while: the body gives {} values, but the loop carries {}", body.results.size(), carried.size());
  return emit(Primitive::loop, carried, stand_ins, test, body);
}

}  // namespace prim
