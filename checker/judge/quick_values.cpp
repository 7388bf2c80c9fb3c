#include "prim/checker/judge/quick_values.h"

#include "prim/backends/compiler/compiler.h"
#include "prim/backends/reference/plan.h"
#include "prim/primitives/value.h"

namespace prim {
namespace {

// Long enough to hide a call, and short enough for the first-level cache.
constexpr int64_t stretch = 2 * run_length;

// As the reference reads a graph: every float is an f64.
Graph in_doubles(const Problem& problem) {
  const Graph& graph = *problem.graph(Quantity::value);
  Builder builder(problem.catalogue);
  Values results;
  for (size_t port = 0; port < graph.inputs.size(); ++port) {
    const TensorType stored{problem.inputs[port].dtype, graph.types[graph.inputs[port]].shape};
    results.push_back(convert(builder.input(graph.input_names[port], stored), DType::f64));
  }
  const auto widened = [&](const Node& node, const Values& operands) {
    Attributes attributes = node.attributes;
    if (const auto* dtype = std::get_if<DType>(attributes.find("dtype"));
        dtype != nullptr && is_float(*dtype))
      attributes.set("dtype", DType::f64);
    return builder.emit(*node.op, operands, attributes);
  };
  for (const Value output : replay(builder, graph, Values(results), widened))
    results.push_back(convert(output, DType::f64));
  return std::move(builder).finish(results);
}

}  // namespace

std::unique_ptr<QuickValues> QuickValues::of(const Problem& problem) {
  const bool all_floats = std::ranges::all_of(problem.inputs, is_float, &Port::dtype);
  if (!all_floats || !compiler_obstacle(Device::cpu).empty()) return nullptr;
  auto values = std::make_unique<QuickValues>();
  values->executable_ = Compiler().compile(in_doubles(problem));
  values->inputs_.resize(problem.inputs.size());
  for (size_t k = 0; k < problem.inputs.size() + problem.outputs.size(); ++k)
    values->results_.push_back(Tensor::empty(DType::f64, {stretch}));
  return values;
}

void QuickValues::cover(std::span<const Tensor> inputs, int64_t first) {
  if (first % stretch != 0) return;
  first_ = first;
  const int64_t count = std::min(stretch, inputs[0].count() - first);
  for (size_t port = 0; port < inputs.size(); ++port)
    inputs_[port] = Tensor::view(inputs[port].address(first), inputs[port].dtype, {count});
  for (Tensor& result : results_) result.sizes[0] = count;
  executable_->run(inputs_, results_);
}

}  // namespace prim
