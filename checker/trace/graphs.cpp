#include "prim/checker/trace/graphs.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "prim/primitives/value.h"

namespace prim {

DType checked_dtype(const Graph& graph) {
  DType narrowest = DType::f64;
  for (const TensorType& type : graph.types) {
    if (is_float(type.dtype) && format_of(type.dtype).digits < format_of(narrowest).digits)
      narrowest = type.dtype;
  }
  return narrowest;
}

Values replay_retyped(const Graph& graph, const Values& inputs, const Retype& retype, bool flat) {
  Builder& builder = inputs[0].builder();
  return replay(builder, graph, inputs, [&](const Node& node, const Values& operands) {
    if (flat && (is(*node.op, Primitive::broadcast) || is(*node.op, Primitive::reshape))) return operands;
    Attributes attributes = node.attributes;
    if (const auto* dtype = std::get_if<DType>(node.attributes.find("dtype"))) {
      if (is(*node.op, Primitive::convert)) return Values{convert(operands[0], retype(*dtype))};
      attributes.set("dtype", retype(*dtype));
    }
    if (flat && operands.empty()) attributes.set("shape", inputs[0].shape());
    // By name, so that a copy of the catalogue sees its own edits.
    return builder.emit(builder.catalogue().at(node.op->name), operands, attributes);
  });
}

Graph retyped(const Catalogue& catalogue, const Graph& graph, const Retype& retype) {
  Builder builder(catalogue);
  Values inputs;
  for (const ValueId id : graph.inputs) {
    inputs.push_back(builder.input(graph.input_names[inputs.size()],
                                   {retype(graph.types[id].dtype), graph.types[id].shape}));
  }
  const Values outputs = replay_retyped(graph, inputs, retype);
  return std::move(builder).finish(outputs);
}

Graph excess_graph(const Catalogue& catalogue, const Graph& graph, DType stored) {
  const double squarable = std::sqrt(format_of(compute_type(stored)).largest) / 16;
  Builder builder(catalogue);
  Value excess = full(builder, {DType::f64, {1}}, 0);
  std::unordered_set<ValueId> of_squares;
  replay(builder, graph, builder.inputs_like(graph), [&](const Node& node, const Values& operands) {
    const Op& op = *node.op;
    const Values results = builder.emit(op, operands, node.attributes);
    const bool is_square = is(op, Primitive::mul) && operands[0].is(operands[1]);
    const bool wide =
        !is(op, Primitive::matmul) &&
        (is_square || std::ranges::any_of(operands, [&](Value x) { return of_squares.contains(x.id()); }));
    for (const Value result : results) {
      if (wide) of_squares.insert(result.id());
      if (operands.empty() || is(op, Primitive::broadcast) || !is_float(result.dtype())) continue;
      Value all = reshape(convert(result, DType::f64), {result.shape().count()});
      if (is(op, Primitive::sum) || is(op, Primitive::matmul) || is(op, Primitive::linear_scan))
        all = abs(all);
      const double limit = wide ? squarable : std::min(format_of(stored).largest, squarable);
      excess = max(excess, amax(where(all < HUGE_VAL, all, 0), {0}) / limit);
    }
    return results;
  });
  return std::move(builder).finish({&excess, 1});
}

}  // namespace prim
