#include "prim/checker/jobs.h"

#include <algorithm>

#include "prim/checker/cases/example_choice.h"

namespace prim {
namespace {

void keep_one_call_per_shape(std::vector<Job>& jobs) {
  std::erase_if(jobs, [](const Job& job) {
    return job.probe !=
           (job.problem->op.examples.empty() || job.problem->op.traced ? Probe::shapes : Probe::ordinary);
  });
  for (Job& job : jobs) {
    job.make = [make = job.make](const Extents& shape, Random& random, int64_t piece) {
      Case made = make(shape, random, piece);
      std::erase_if(made.trials, [](const Trial& trial) {
        return trial.position != Position::aligned || !trial.strides.empty();
      });
      return made;
    };
  }
}

// With optional inputs left out, or a repeated one given several times: at one shape, unless some were given.
std::vector<Job> other_count_cases(const Op& op, const Attributes& attributes, const ProblemSource& source,
                                   Effort effort) {
  std::vector<Job> jobs;
  const auto* dim = std::get_if<int64_t>(attributes.find("dim"));
  if (effort.shapes.empty() && dim != nullptr && (*dim < -2 || *dim > 1)) return jobs;
  if (effort.shapes.empty()) effort.shapes = {{9, 37}};
  effort.dense = effort.exhaustive = false;
  for (const size_t count : other_input_counts(op)) {
    std::ranges::move(op.form == Form::rowwise
                          ? row_cases(with_input_count(op, count), attributes, source, effort)
                          : elementwise_cases(source(std::vector(count, Extents{1}), {}), effort),
                      std::back_inserter(jobs));
  }
  return jobs;
}

}  // namespace

std::vector<Job> jobs_for(const Catalogue& catalogue, const Op& op, const Attributes& attributes, DType dtype,
                          int order, const Assumptions& assumptions, const Effort& effort,
                          const TracedCases* traced) {
  std::vector<std::pair<std::vector<TensorType>, std::shared_ptr<const Problem>>> known;
  const ProblemSource source = [&](std::span<const Extents> sizes, const Attributes& own) {
    std::vector<TensorType> types = signature(op, dtype, sizes);
    const auto found = std::ranges::find(known, types, [](const auto& entry) { return entry.first; });
    if (found != known.end() && own.empty()) return found->second;
    auto problem = std::make_shared<const Problem>(catalogue, op, own.empty() ? attributes : own, dtype,
                                                   order, sizes, assumptions);
    return known.emplace_back(std::move(types), std::move(problem)).second;
  };

  std::vector<Job> jobs;
  const auto append = [&](std::vector<Job> more) { std::ranges::move(more, std::back_inserter(jobs)); };
  if (op.form == Form::elementwise) {
    const auto problem = source(std::vector(op.inputs.size(), Extents{1}), {});
    append(elementwise_cases(problem, effort));
    append(elementwise_sweeps(problem, effort));
  }
  if (traced != nullptr) {
    append(traced->jobs(order));
  } else if (op.form == Form::rowwise) {
    append(row_cases(op, attributes, source, effort));
  } else if (op.form == Form::elementwise && effort.shapes.empty() && effort.broadcasts) {
    // Each broadcast is a graph of its own. Where many ops share a run, the higher orders take one dtype.
    if (effort.dense || order <= 1 || dtype == effort.usual_dtype()) append(broadcast_cases(op, source));
  }
  if (op.form != Form::general && effort.optional_inputs &&
      (effort.dense || (order <= 1 && dtype == effort.usual_dtype())))
    append(other_count_cases(op, attributes, source, effort));
  const ExampleSource of_example = [&](const Example& example) {
    return std::make_shared<const Problem>(catalogue, op, example.attributes, dtype, order, example.shapes,
                                           assumptions, example.values);
  };
  append(example_cases(op, of_example, dtype, order, effort));
  if (effort.smoke) keep_one_call_per_shape(jobs);
  const Random random = Random(effort.seed).fork(op.name).fork(name_of(dtype)).fork(order);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].seed = random.fork(i).bits();
  return jobs;
}

}  // namespace prim
