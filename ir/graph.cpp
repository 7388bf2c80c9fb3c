#include "prim/ir/graph.h"

#include "prim/ir/error.h"

namespace prim {

Bindings bind_symbols(const Graph& graph, std::span<const Extents> input_sizes) {
  if (input_sizes.size() != graph.inputs.size()) {
    fail("the graph takes {} inputs, but {} were given", graph.inputs.size(), input_sizes.size());
  }
  const auto refuse = [&](size_t i, const std::string& expected) {
    fail("{} has shape {}, but must have shape {}", graph.input_names[i],
         to_string(Shape::of(input_sizes[i])), expected);
  };
  Bindings bindings;
  for (size_t i = 0; i < input_sizes.size(); ++i) {
    const Shape& shape = graph.types[graph.inputs[i]].shape;
    if (shape.rank() != input_sizes[i].size()) refuse(i, to_string(shape));
    for (size_t axis = 0; axis < shape.rank(); ++axis) {
      if (const auto symbol = shape[axis].as_symbol()) bindings.emplace(*symbol, input_sizes[i][axis]);
    }
  }
  for (size_t i = 0; i < input_sizes.size(); ++i) {
    const Extents expected = graph.types[graph.inputs[i]].shape.evaluate(bindings);
    if (expected != input_sizes[i]) refuse(i, to_string(Shape::of(expected)));
  }
  return bindings;
}

std::vector<Extents> output_sizes(const Graph& graph, std::span<const Extents> input_sizes) {
  const Bindings bindings = bind_symbols(graph, input_sizes);
  std::vector<Extents> sizes;
  for (const ValueId output : graph.outputs) sizes.push_back(graph.types[output].shape.evaluate(bindings));
  return sizes;
}

std::vector<size_t> last_uses(const Graph& graph) {
  std::vector<size_t> last(graph.types.size(), 0);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId result : graph.nodes[i].results) last[result] = i;
    for (const ValueId operand : graph.nodes[i].operands) last[operand] = i;
  }
  for (const ValueId output : graph.outputs) last[output] = graph.nodes.size();
  return last;
}

}  // namespace prim
