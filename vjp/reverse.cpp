#include "prim/vjp/reverse.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"
#include "prim/primitives/control_flow.h"
#include "prim/vjp/control_flow_vjps.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace {

// A cotangent that counts only where its mask holds. The mask is applied as late as can be, so that it
// discards the NaN or infinity that an unselected branch multiplied in, where a zero applied early would not.
struct Cotangent {
  Value value;
  Value mask;

  Value applied() const { return mask.exists() ? where(mask, value, 0) : value; }
};

Cotangent accumulate(const Cotangent& a, const Cotangent& b) {
  if (!a.value.exists()) return b;
  if (a.mask.is(b.mask)) return {a.value + b.value, a.mask};
  return {a.applied() + b.applied(), a.mask.exists() && b.mask.exists() ? a.mask | b.mask : Value()};
}

Values converted(Values values, const std::function<DType(size_t)>& dtype_of) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].exists()) values[i] = convert(values[i], dtype_of(i));
  }
  return values;
}

Values widened(const Values& values) {
  return converted(values, [&](size_t i) { return compute_type(values[i].dtype()); });
}

// One backward sweep over the nodes from `first` to the builder's present end.
class Sweep {
 public:
  Sweep(Builder& builder, size_t first, const Values& inputs)
      : builder_(builder), first_(first), end_(builder.graph().nodes.size()) {
    for (const Value input : inputs) {
      if (is_float(input.dtype())) flows_[input.id()];
      inputs_.insert(input.id());
    }
    for (size_t i = first_; i < end_; ++i) {
      const Node& node = builder.graph().nodes[i];
      if (std::ranges::none_of(node.operands, [&](ValueId id) { return flows_.contains(id); })) continue;
      for (const ValueId result : node.results) {
        if (is_float(builder.graph().types[result].dtype)) flows_[result];
      }
    }
  }

  Values run(const Values& outputs, const Values& cotangents, const Values& inputs) && {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (cotangents[i].exists() && cotangents[i].type() != outputs[i].type()) {
        fail("a cotangent is {}, but its output is {}", to_string(cotangents[i].type()),
             to_string(outputs[i].type()));
      }
      send(outputs[i], {cotangents[i]});
    }
    for (size_t i = end_; i-- > first_;) pull_back(Node(builder_.graph().nodes[i]));
    // Taking, not reading: a value that is given twice gets its gradient once.
    Values result;
    for (const Value input : inputs) result.push_back(take(input.id()).applied());
    return result;
  }

 private:
  void send(Value to, const Cotangent& cotangent) {
    const auto flow = flows_.find(to.id());
    if (flow != flows_.end() && cotangent.value.exists()) flow->second = accumulate(flow->second, cotangent);
  }

  Cotangent take(ValueId id) {
    const auto flow = flows_.find(id);
    return flow == flows_.end() ? Cotangent{} : std::exchange(flow->second, {});
  }

  void pull_back(const Node& node) {
    std::vector<Cotangent> arriving;
    for (const ValueId result : node.results)
      arriving.push_back(inputs_.contains(result) ? Cotangent{} : take(result));
    if (std::ranges::none_of(arriving, [](const Cotangent& c) { return c.value.exists(); })) return;
    const Values operands = builder_.values(node.operands);
    if (!node.op->partials.empty()) return pull_back_partials(node, operands, arriving[0]);

    const bool keeps_mask = node.op->form == Form::elementwise && arriving.size() == 1;
    Values cotangents;
    for (const Cotangent& cotangent : arriving)
      cotangents.push_back(keeps_mask ? cotangent.value : cotangent.applied());
    const Values results = vjp_of(node, operands, cotangents);
    for (size_t i = 0; i < results.size(); ++i) {
      send(operands[i], {results[i], keeps_mask ? arriving[0].mask : Value()});
    }
  }

  void pull_back_partials(const Node& node, const Values& operands, const Cotangent& arriving) {
    // In a storage type the result has been rounded already, so the derivative gets one that has not.
    const Values wide = widened(operands);
    const bool stored = arriving.value.dtype() != compute_type(arriving.value.dtype());
    const Values arguments =
        joined({widened({arriving.value}), wide,
                stored ? builder_.emit(*node.op, wide, node.attributes) : builder_.values(node.results)});
    for (size_t i = 0; i < operands.size(); ++i) {
      const Partial& partial = node.op->partials[i];
      if (!partial.times || !flows_.contains(operands[i].id())) continue;
      Value mask = arriving.mask;
      if (partial.mask) {
        const Value own = partial.mask(operands, node.attributes)[0];
        mask = mask.exists() ? mask & own : own;
      }
      send(operands[i], {convert(partial.times(arguments, node.attributes)[0], operands[i].dtype()), mask});
    }
  }

  Values vjp_of(const Node& node, const Values& operands, const Values& cotangents) {
    const Op& op = *node.op;
    if (is_control_flow(op)) {
      std::vector<bool> wanted;
      for (const ValueId operand : node.operands) wanted.push_back(flows_.contains(operand));
      return control_flow_vjp(node, operands, cotangents, wanted);
    }
    if (!node.regions.empty() && !op.vjp)
      fail("{}: an op with regions needs a VJP to be differentiated", op.name);
    if (op.is_primitive()) return op.vjp ? op.vjp(joined({operands, cotangents}), node.attributes) : Values{};
    if (const Op* backward = builder_.catalogue().find(backward_name(op))) {
      return builder_.emit(*backward, joined({operands, cotangents}), node.attributes);
    }
    return composite_vjp(op, operands, or_zeros(cotangents, builder_.values(node.results)), node.attributes);
  }

  Builder& builder_;
  size_t first_;
  size_t end_;
  std::unordered_set<ValueId> inputs_;
  std::unordered_map<ValueId, Cotangent> flows_;  // has the values that depend on the inputs, and no others
};

Values floats_among(Values values) {
  std::erase_if(values, [](Value value) { return !is_float(value.dtype()); });
  return values;
}

// A cotangent input for each output: dy, then ddx, and so on, numbered if there are several.
Values cotangent_inputs(Builder& builder, const Values& outputs) {
  std::string stem = "dy";
  for (int order = 2; std::ranges::any_of(builder.graph().input_names,
                                          [&](const std::string& name) { return name.starts_with(stem); });
       ++order) {
    stem = std::string(order, 'd') + "x";
  }
  Values cotangents;
  for (const Value output : outputs) {
    const std::string number = outputs.size() > 1 ? std::to_string(cotangents.size()) : "";
    cotangents.push_back(builder.input(stem + number, output.type()));
  }
  return cotangents;
}

Graph differentiated(const Catalogue& catalogue, const Graph& graph,
                     const std::function<bool(size_t)>& wanted) {
  Builder builder(catalogue);
  const Values all = builder.inputs_like(graph);
  const Values outputs = floats_among(replay(builder, graph, all));
  Values inputs;
  for (size_t place = 0; place < all.size(); ++place) {
    if (wanted(place) && is_float(all[place].dtype())) inputs.push_back(all[place]);
  }
  const Values results = or_zeros(gradients(outputs, cotangent_inputs(builder, outputs), inputs), inputs);
  return simplify(std::move(builder).finish(results));
}

}  // namespace

Values gradients(const Values& outputs, const Values& cotangents, const Values& inputs) {
  if (outputs.size() != cotangents.size()) {
    fail("there are {} outputs but {} cotangents", outputs.size(), cotangents.size());
  }
  if (inputs.empty()) return {};
  return Sweep(inputs[0].builder(), 0, inputs).run(outputs, cotangents, inputs);
}

Values composite_vjp(const Op& op, const Values& operands, const Values& cotangents,
                     const Attributes& attributes) {
  if (op.vjp) {
    const Values results = op.vjp(widened(joined({operands, cotangents})), attributes);
    if (results.size() != operands.size()) {
      fail("{}: its VJP gives {} gradients for {} inputs", op.name, results.size(), operands.size());
    }
    return converted(results, [&](size_t i) { return operands[i].dtype(); });
  }
  Builder& builder = operands[0].builder();
  const size_t first = builder.graph().nodes.size();
  const Values results = apply_rule(op, operands, attributes);
  return Sweep(builder, first, operands).run(results, cotangents, operands);
}

Values or_zeros(Values gradients, const Values& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!gradients[i].exists()) gradients[i] = full_like(inputs[i], 0);
  }
  return gradients;
}

Graph differentiate(const Catalogue& catalogue, const Graph& graph, size_t wrt_first) {
  return differentiated(catalogue, graph, [&](size_t place) { return place < wrt_first; });
}

Graph differentiate(const Catalogue& catalogue, const Graph& graph, const Op& op, size_t count) {
  return differentiated(catalogue, graph,
                        [&](size_t place) { return place < count && op.input(place).differentiable; });
}

std::string operand_name(const Op& op, size_t place) {
  const Input& input = op.input(place);
  return input.repeats ? input.name + std::to_string(place + 1 - op.inputs.size()) : input.name;
}

Graph graph_of(const Catalogue& catalogue, const Op& op, std::span<const TensorType> inputs,
               const Attributes& attributes) {
  if (inputs.empty() || op.inputs.empty())
    fail("{}: takes {} inputs, but {} were given", op.name, op.inputs.size(), inputs.size());
  Builder builder(catalogue);
  std::vector<Operand> operands;
  for (size_t i = 0; i < inputs.size(); ++i)
    operands.emplace_back(builder.input(operand_name(op, i), inputs[i]));
  const Values results = call(op, operands, attributes);
  return std::move(builder).finish(results);
}

Graph derivative_of(const Catalogue& catalogue, const Op& op, std::span<const TensorType> inputs,
                    const Attributes& attributes, int order) {
  const auto repeatedly = [&](std::span<const TensorType> types) {
    Graph graph = graph_of(catalogue, op, types, attributes);
    for (int i = 0; i < order; ++i) graph = differentiate(catalogue, graph, op, inputs.size());
    return graph;
  };
  Graph stored = repeatedly(inputs);
  std::vector<TensorType> wide(inputs.begin(), inputs.end());
  for (TensorType& type : wide) type.dtype = compute_type(type.dtype);
  if (order == 0 || stored.nodes.size() == 1 || std::ranges::equal(wide, inputs)) return stored;

  Builder builder(catalogue);
  const Values results = replay(builder, repeatedly(wide), widened(builder.inputs_like(stored)));
  const Values narrowed = converted(results, [&](size_t i) { return stored.types[stored.outputs[i]].dtype; });
  return std::move(builder).finish(narrowed);
}

}  // namespace prim
