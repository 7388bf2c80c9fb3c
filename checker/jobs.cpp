#include "prim/checker/jobs.h"

#include <algorithm>

namespace prim {
namespace {

void keep_one_call_per_shape(std::vector<Job>& jobs) {
  std::erase_if(jobs, [](const Job& job) { return job.probe != Probe::shapes; });
  for (Job& job : jobs) {
    job.make = [make = job.make](const Extents& shape, Random& random, int64_t piece) {
      Case made = make(shape, random, piece);
      std::erase_if(made.trials, [](const Trial& trial) { return trial.position != Position::aligned; });
      return made;
    };
  }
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
  } else if (op.form == Form::general || (effort.shapes.empty() && effort.broadcasts)) {
    append(example_cases(op, source));
  }
  if (effort.smoke) keep_one_call_per_shape(jobs);
  const Random random = Random(effort.seed).fork(op.name).fork(name_of(dtype)).fork(order);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].seed = random.fork(i).bits();
  return jobs;
}

}  // namespace prim
