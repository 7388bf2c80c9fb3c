#include "prim/programs/node_trial.h"

#include <cmath>

#include "prim/backends/reference/reference.h"
#include "prim/checker/bounds/radius.h"
#include "prim/checker/judge/assessment.h"
#include "prim/composite_rules/decompose.h"
#include "prim/formats/dims.h"
#include "prim/programs/run.h"

namespace prim {
namespace {

// That of the narrowest arithmetic in the graph.
ErrorModel error_model(const Graph& graph) {
  const auto is_narrow = [](const TensorType& type) { return compute_type(type.dtype) == DType::f32; };
  const FloatFormat& format =
      format_of(std::ranges::any_of(graph.types, is_narrow) ? DType::f32 : DType::f64);
  return {.roundoff = format.unit_roundoff,
          .underflow = std::max(format.smallest_subnormal / 2, format_of(DType::f64).smallest_subnormal),
          .sum_roundoff = format.unit_roundoff,
          .input_roundoff = format.unit_roundoff / 4,
          .jumps = true};
}

std::vector<std::vector<double>> by_reference(const Catalogue& catalogue, const Graph& graph,
                                              std::span<const Tensor> inputs) {
  Reference reference(lowered(catalogue, graph), double_bits);
  reference.run(inputs);
  std::vector<std::vector<double>> outputs;
  while (outputs.size() < reference.output_count())
    outputs.push_back(reference.rounded_output(outputs.size()));
  return outputs;
}

Extents index_of(int64_t place, const Extents& sizes) {
  Extents index = sizes;
  for (size_t axis = sizes.size(); axis-- > 0; place /= sizes[axis]) index[axis] = place % sizes[axis];
  return index;
}

// Of one output. `other` is what the other form gave.
struct Elements {
  const Tensor& output;
  std::string name;
  const std::vector<double>&exact, &radius;

  void judge(const std::vector<double>& got, const std::vector<double>& other, Result& result) const {
    const DType dtype = output.dtype;
    const bool floats = is_float(dtype);
    for (size_t i = 0; i < got.size(); ++i) {
      const bool agrees = got[i] == exact[i] || (std::isnan(got[i]) && std::isnan(exact[i]));
      // For a mask or an integer, the radius says whether it is in doubt.
      if (!agrees && (floats ? std::isfinite(exact[i]) && !std::isfinite(radius[i]) : radius[i] != 0)) {
        ++result.inputs_unjudged;
        continue;
      }
      ++result.inputs_checked;
      if (agrees) continue;
      double allowed = 0;
      if (floats && std::isfinite(exact[i])) {
        const double spread = radii_allowed * radius[i];
        const auto error = static_cast<double>(error_of(dtype, got[i], exact[i]));
        allowed = spread + ulp(dtype, std::abs(exact[i]) + spread) / 2;
        // A result that cancels is measured against the size of what was added.
        const double unit = std::max(ulp(dtype, exact[i]), radius[i]);
        result.worst_ulps = std::fmax(result.worst_ulps, error / unit);
        if (error <= allowed) continue;
      }
      if (result.findings.empty()) {
        result.findings.push_back(
            {.symptom = Symptom::wrong_value,
             .probe = std::string(name_of(Probe::ordinary)),
             .sample =
                 Sample{{}, name, index_of(static_cast<int64_t>(i), output.sizes), got[i], exact[i], allowed},
             .detail = fmt::format("the other form gives {}",
                                   floats ? format_number(dtype, other[i]) : fmt::format("{}", other[i]))});
      }
      ++result.findings[0].count;
    }
  }
};

}  // namespace

// A node's operands need not show every symbol that it uses, so all are replaced, once the rules have run.
Graph NodeTrial::lowered_for(Via via, const Bindings& bindings) const {
  const Target target = Executor(via, Device::cpu, kernels_).target();
  return with_sizes(decompose(catalogue_, via == Via::fused ? alone_ : written_, target), bindings);
}

void NodeTrial::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                    const Bindings& bindings) const {
  // Its buffers are not kept, or a model would hold those of all its ops at once.
  Executor(Via::fused, Device::cpu, kernels_)
      .compile(lowered_for(Via::fused, bindings))
      ->run(inputs, outputs);
}

void NodeTrial::judge(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                      const Bindings& bindings, Result& fused, Result& decomposed) const {
  const Graph parts = lowered_for(Via::decomposed, bindings);
  const std::vector<Tensor> others =
      results_of(*Executor(Via::decomposed, Device::cpu, kernels_).compile(parts), parts, inputs);
  Graph rule = with_sizes(decompose(catalogue_, alone_), bindings);
  rule.origins.clear();
  const auto exact = by_reference(catalogue_, rule, inputs);
  const auto radii = by_reference(
      catalogue_, radius_graph(catalogue_, *lowered(catalogue_, rule), error_model(rule)), inputs);
  for (size_t k = 0; k < outputs.size(); ++k) {
    const Elements elements{outputs[k], outputs.size() == 1 ? "y" : fmt::format("y{}", k), exact[k],
                            radii[k]};
    const std::vector<double> first = outputs[k].values(), second = others[k].values();
    elements.judge(first, second, fused);
    elements.judge(second, first, decomposed);
  }
}

}  // namespace prim
