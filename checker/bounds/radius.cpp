#include "prim/checker/bounds/radius.h"

#include "prim/checker/bounds/propagation.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// For each output, the elements that a decision in doubt reaches. No gradient passes a stop_gradient, so
// nothing does here.
Values reached_by_doubt(Propagation& propagation, bool by_maxima_only) {
  std::unordered_map<ValueId, Value> marks;
  for (const Propagation::Step& step : propagation.steps) {
    const Op& op = *step.node->op;
    if (is(op, Primitive::stop_gradient)) continue;
    Values arriving;
    for (const Value operand : step.operands) arriving.push_back(marks[operand.id()]);
    const Value own = by_maxima_only && !is(op, Primitive::amax) ? Value() : propagation.undecided_at(step);
    marks[step.result.id()] = either(own, reached(step, arriving));
  }
  Values masks;
  for (const Value output : propagation.outputs) {
    const Value mark = marks[output.id()];
    masks.push_back(mark.exists() ? mark : full(propagation.builder, {DType::boolean, output.shape()}, 0));
  }
  return masks;
}

}  // namespace

Graph radius_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model) {
  Propagation propagation(catalogue, graph, model);
  Values radii;
  for (const Value output : propagation.outputs) {
    const Value doubt = propagation.doubt(output);
    radii.push_back(doubt.exists() ? doubt : propagation.radius_or_zero(output));
  }
  return std::move(propagation.builder).finish(radii);
}

Graph undecided_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model) {
  Propagation propagation(catalogue, graph, model);
  Value any = full(propagation.builder, {DType::boolean, propagation.inputs[0].shape()}, 0);
  for (const Value doubt : propagation.decisions_in_doubt) any = any | doubt;
  return std::move(propagation.builder).finish({&any, 1});
}

Graph tainted_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model) {
  Propagation propagation(catalogue, graph, model);
  const Values by_any = reached_by_doubt(propagation, false);
  const Values by_maxima = reached_by_doubt(propagation, true);
  Values masks;
  for (size_t i = 0; i < by_any.size(); ++i) {
    if (is_float(propagation.outputs[i].dtype())) masks.insert(masks.end(), {by_any[i], by_maxima[i]});
  }
  return std::move(propagation.builder).finish(masks);
}

Graph decisions_graph(const Catalogue& catalogue, const Graph& graph) {
  Builder builder(catalogue);
  const Values inputs = builder.inputs_like(graph);
  Values differences;
  replay(builder, graph, inputs, [&](const Node& node, const Values& operands) {
    switch (primitive_of(*node.op)) {
      case Primitive::lt:
      case Primitive::le:
      case Primitive::maximum:
      case Primitive::minimum:
        differences.push_back(broadcast(operands[0] - operands[1], inputs[0].shape()));
        break;
      case Primitive::abs: differences.push_back(broadcast(operands[0], inputs[0].shape())); break;
      default: break;
    }
    return builder.emit(*node.op, operands, node.attributes);
  });
  return std::move(builder).finish(differences);
}

Graph conditioning_graph(const Catalogue& catalogue, const Graph& graph) {
  Builder builder(catalogue);
  const Values inputs = builder.inputs_like(graph);
  Values sums;
  for (const Value output : replay(builder, graph, inputs)) {
    const Values slopes = gradients({output}, {full_like(output, 1)}, inputs);
    Value total = full(builder, {inputs.back().dtype(), output.shape()}, 0);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (slopes[i].exists()) total = total + or_zero(abs(inputs[i] * slopes[i]));
    }
    sums.push_back(total);
  }
  return std::move(builder).finish(sums);
}

}  // namespace prim
