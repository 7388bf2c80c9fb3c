#include "prim/backends/evaluate.h"

#include "prim/backends/reference/reference.h"
#include "prim/vjp/reverse.h"

namespace prim {

void require_evaluable_order(int order) {
  if (order < 0 || order > 6) fail("the order of a derivative must be 0 to 6, not {}", order);
}

std::vector<double> evaluate(const Catalogue& catalogue, const Op& op, const Evaluation& how,
                             std::span<const double> points) {
  if (op.form != Form::elementwise || op.inputs.size() != 1) {
    fail("{} is not an elementwise op of one input, so it cannot be evaluated point by point", op.name);
  }
  require_evaluable_order(how.order);
  format_of(how.dtype);
  const Extents sizes{std::ssize(points)};
  const TensorType type{how.dtype, Shape::of(sizes)};
  const Graph graph = derivative_of(catalogue, op, {&type, 1}, how.attributes, how.order);
  if (graph.outputs.empty()) fail("{} has no gradient", op.name);
  std::vector<Tensor> inputs(graph.inputs.size(),
                             Tensor::of(how.dtype, sizes, std::vector(points.size(), 1.0)));
  inputs[0] = Tensor::of(how.dtype, sizes, points);

  if (!how.via) {
    // Enough for a result that is all that is left of terms 2^1074 times its size.
    constexpr int bits = 1280;
    Reference reference(lowered(catalogue, graph), bits);
    reference.run(inputs);
    return reference.rounded_output(0);
  }
  const Tensor output = Tensor::empty(graph.types[graph.outputs[0]].dtype, sizes);
  prepare(catalogue, graph, *backend_for(*how.via, Device::cpu))->run(inputs, {&output, 1});
  return output.values();
}

}  // namespace prim
