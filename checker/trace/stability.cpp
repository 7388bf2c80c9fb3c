#include <algorithm>
#include <cmath>
#include <set>

#include "prim/backends/executor.h"
#include "prim/checker/cases/values.h"
#include "prim/checker/trace/cases.h"
#include "prim/checker/trace/graphs.h"

namespace prim {
namespace {

// A graph in narrower types keeps its f64 values, which may be indices.
Graph in_f32(const Problem& problem) {
  return retyped(problem.catalogue, problem.excerpt->graph,
                 [&](DType dtype) { return dtype == problem.dtype ? DType::f32 : compute_type(dtype); });
}

// Runs one graph in f32 and in doubles.
class Gauge {
 public:
  explicit Gauge(const Problem& problem)
      : graph_(in_f32(problem)),
        executable_(prepare(problem.catalogue, graph_, Executor(Via::decomposed, Device::cpu))),
        reference_(problem.forward_graph(), double_bits) {}

  // The largest error in f32, over the largest change that one rounding of the inputs makes.
  double excess_error(std::vector<Tensor> inputs, const std::vector<bool>& by_rows, Random& random) {
    const double u = format_of(DType::f32).unit_roundoff;
    std::vector<Tensor> moved;
    for (Tensor& input : inputs) {
      const DType dtype = graph_.types[graph_.inputs[moved.size()]].dtype;
      if (input.dtype != dtype) input = Tensor::of(dtype, input.sizes, input.values());
      const bool moves = is_float(input.dtype) && by_rows[moved.size()];
      moved.push_back(!moves ? input : generate({.dtype = DType::f64}, input.sizes, [&](int64_t i) {
        return load_element(input.dtype, input.address(i)) * (1 + u * random.sign());
      }));
    }
    std::vector<Tensor> outputs;
    for (const ValueId id : graph_.outputs)
      outputs.push_back(Tensor::empty(graph_.types[id].dtype, graph_.types[id].shape.evaluate({})));
    executable_->run(inputs, outputs);
    const auto exact = exact_results(inputs);
    const auto nearby = exact_results(moved);

    double worst = 0;
    for (size_t output = 0; output < outputs.size(); ++output) {
      if (!is_float(outputs[output].dtype)) continue;
      const std::vector<double> got = outputs[output].values();
      double error = 0;
      double inherent = format_of(DType::f32).smallest_normal;
      for (size_t i = 0; i < got.size(); ++i) {
        const double y = exact[output][i];
        if (!std::isfinite(round_to(DType::f32, y))) continue;
        error = std::max(error, std::isnan(got[i]) ? HUGE_VAL : std::abs(got[i] - y));
        inherent = std::fmax(inherent, std::abs(nearby[output][i] - y) + u * std::abs(y));
      }
      worst = std::fmax(worst, error / inherent);
    }
    return worst;
  }

 private:
  std::vector<std::vector<double>> exact_results(const std::vector<Tensor>& inputs) {
    reference_.run(inputs);
    std::vector<std::vector<double>> results;
    while (results.size() < reference_.output_count())
      results.push_back(reference_.rounded_output(results.size()));
    return results;
  }

  Graph graph_;
  std::unique_ptr<Executable> executable_;
  Reference reference_;
};

}  // namespace

Result check_traced_stability(std::vector<Job> forward, Random random) {
  Result result{.op = forward[0].problem->op.name, .dtype = DType::f32, .subject = "rule"};
  const std::set<Probe> telling{Probe::small_variance, Probe::large_values, Probe::large_mean};
  std::erase_if(forward, [&](const Job& job) { return !telling.contains(job.probe); });
  if (forward.empty()) return result;
  const Problem& problem = *forward[0].problem;
  Gauge gauge(problem);
  for (Job& job : forward) {
    job.seed = random.bits();
    const Case made = job.made(job.shape);
    double multiple = 0;
    try {
      multiple = gauge.excess_error(made.inputs, problem.excerpt->by_rows, random);
    } catch (const Error& refusal) {
      // The executor refuses an index out of range, which is no reason to leave the subject unchecked.
      result.notes.push_back(fmt::format("the reference's stability was not checked: {}", refusal.what()));
      break;
    }
    result.inputs_checked += made.inputs[0].count();
    if (multiple <= problem.op.contract.stability) continue;
    const bool overflows = std::isinf(multiple);
    result.findings.push_back(
        {.symptom = Symptom::unstable_reference,
         .probe = std::string(name_of(job.probe)),
         .count = 1,
         .detail =
             job.about +
             (overflows ? ", run in f32, it is not finite where the exact result is"
                        : fmt::format(", run in f32, it errs by {:.2g} times what the conditioning explains",
                                      multiple)),
         .cause = "a difference of nearly equal terms, or an intermediate that overflows; bounds derived "
                  "from it are "
                  "as loose, so write it with layer_norm, softmax, logsumexp and the like"});
    break;
  }
  return result;
}

}  // namespace prim
