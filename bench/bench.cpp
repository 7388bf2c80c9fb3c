#include "prim/bench/bench.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include "prim/bench/operands.h"
#include "prim/bench/rounds.h"
#include "prim/checker/request.h"
#include "prim/checker/rules/verify_rule.h"
#include "prim/checker/trace/graphs.h"
#include "prim/kernels/cpu/parallel.h"
#include "prim/kernels/device.h"
#include "prim/kernels/kernel.h"

namespace prim {
namespace {

constexpr int rounds_for_many = 18;
constexpr int rounds_for_few = 36;
constexpr size_t few_passes = 16;
// Preemptions a second. A thread that shares its core meets over 100, and then every call, the copy's too,
// may take one steady time slice, which the spread would not show.
constexpr double crowded_rate = 80;

struct Pass {
  std::unique_ptr<const Problem> problem;
  std::vector<Extents> shapes;
  std::vector<size_t> subjects;
};

template <class T>
std::vector<T> chosen(const std::vector<T>& given, std::vector<T> defaults) {
  if (!given.empty()) defaults.clear();
  for (const T& value : given) {
    if (std::ranges::count(defaults, value) == 0) defaults.push_back(value);
  }
  return defaults;
}

double host_memory() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double container = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> container ? std::min(physical, container) : physical;
}

// A GPU refuses an allocation that does not fit. The host grants it, and kills the process later.
void require_memory(const Pass& pass, std::span<const Subject> subjects) {
  constexpr double most_intermediates = 8;
  const Problem& problem = *pass.problem;
  double needed = Operands::bytes_of(problem, pass.shapes);
  if (std::ranges::any_of(pass.subjects, [&](size_t i) { return subjects[i].name == "decomposed"; }))
    needed +=
        most_intermediates * static_cast<double>(byte_count(compute_type(problem.dtype), pass.shapes[0]));
  if (subjects[0].device == Device::cpu && needed > host_memory()) {
    fail(
        "{}: shape {} in {} needs about {:.1f} GB of memory, but this machine has {:.1f} GB; use a smaller "
        "shape",
        problem.op.name, to_string(pass.shapes[0]), name_of(problem.dtype), needed / 1e9,
        host_memory() / 1e9);
  }
}

std::vector<const Op*> ops_to_time(const Catalogue& catalogue, const std::vector<std::string>& names) {
  std::vector<const Op*> ops = chosen_ops(catalogue, names);
  if (names.empty())
    std::erase_if(ops, [](const Op* op) { return op->is_primitive() || op->form == Form::general; });
  for (const Op* op : ops) {
    if (op->form == Form::general && !op->traced)
      fail("{} cannot be timed: only elementwise and row ops can", op->name);
  }
  return ops;
}

// All are planned first, so that a bad request is refused before any time is spent.
std::vector<Pass> plan_passes(const Catalogue& catalogue, std::span<const Subject> subjects,
                              const BenchOptions& options) {
  const std::vector<const Op*> ops = ops_to_time(catalogue, options.ops);
  const std::vector<Attributes> given = given_attributes(ops, options.attributes);
  std::vector<Pass> passes;
  for (size_t place = 0; place < ops.size(); ++place) {
    const Op& op = *ops[place];
    // A traced op has the shapes and the dtype that it was traced with.
    for (const DType dtype :
         op.traced ? std::vector{checked_dtype(*op.traced)} : chosen(options.dtypes, {DType::f32})) {
      format_of(dtype);
      for (const Extents& shape : op.traced ? std::vector{op.examples[0].shapes[0]}
                                            : chosen(options.shapes, {{256, 1024}, {16384, 1024}})) {
        if (element_count(shape) == 0)
          fail("shape {} is empty, so there is nothing to time", to_string(shape));
        for (int order = 0; order <= (is_differentiable(op) ? 1 : 0); ++order) {
          Pass pass{.shapes = op.traced ? op.examples[0].shapes : input_shapes(op, given[place], shape)};
          for (size_t i = 0; i < subjects.size(); ++i) {
            if (order <= subjects[i].highest_order && (!subjects[i].covers || subjects[i].covers(op)))
              pass.subjects.push_back(i);
          }
          if (pass.subjects.empty()) continue;
          pass.problem = std::make_unique<Problem>(catalogue, op, given[place], dtype, order, pass.shapes,
                                                   Assumptions());
          require_memory(pass, subjects);
          passes.push_back(std::move(pass));
        }
      }
    }
  }
  if (passes.empty()) fail("there is nothing to time: no subject covers the chosen ops");
  return passes;
}

// Copies the pass's large inputs to its large outputs. Some buffers are faster than others,
// and together they may overflow a cache that two would fit in, so the copy touches all that the op does.
class Copy {
 public:
  Copy(const Operands& operands, DType dtype)
      : from_(largest(operands.inputs())), to_(largest(operands.outputs())) {
    const auto count = static_cast<int64_t>(std::min(size(*from_[0]), size(*to_[0])) / size_of(dtype));
    source_ = target_ = Tensor::view(nullptr, dtype, {std::max<int64_t>(count, 1)}, from_[0]->device);
  }

  double bytes_moved() const { return 2 * static_cast<double>(size(source_) * pairs()); }

  void by_memcpy() {
    for_each_pair([&] {
      if (source_.device != Device::cpu)
        return copy_bytes(target_.data, target_.device, source_.data, source_.device, size(source_));
      cpu::in_parallel(source_.count(), source_.count(), [&](int64_t first, int64_t last) {
        std::memcpy(target_.address(first), source_.address(first), (last - first) * size_of(source_.dtype));
      });
    });
  }

  void by_kernel() {
    for_each_pair([&] { convert_({{&source_, 1}, {&target_, 1}, {}}); });
  }

 private:
  static size_t size(const Tensor& tensor) { return byte_count(tensor.dtype, tensor.sizes); }

  static std::vector<const Tensor*> largest(std::span<const Tensor> tensors) {
    std::vector<const Tensor*> found;
    for (const Tensor& tensor : tensors) {
      if (size(tensor) == size(std::ranges::max(tensors, {}, size))) found.push_back(&tensor);
    }
    return found;
  }

  size_t pairs() const { return std::max(from_.size(), to_.size()); }

  void for_each_pair(const auto& copy) {
    for (size_t i = 0; i < pairs(); ++i) {
      source_.data = from_[i % from_.size()]->data;
      target_.data = to_[i % to_.size()]->data;
      copy();
    }
  }

  std::vector<const Tensor*> from_;
  std::vector<const Tensor*> to_;
  Tensor source_;
  Tensor target_;
  Kernel convert_ = find_kernel("convert", from_[0]->device);
};

double quantile(const Samples& samples, double share) {
  std::vector<double> sorted;
  for (const auto& [round, value] : samples) sorted.push_back(value);
  std::ranges::sort(sorted);
  const double place = share * static_cast<double>(sorted.size() - 1);
  return std::lerp(sorted[static_cast<size_t>(place)], sorted[static_cast<size_t>(std::ceil(place))],
                   place - std::floor(place));
}

double median(const Samples& samples) { return quantile(samples, 0.5); }

// Of the copy's time over the subject's, each sample being set against the copy nearest before it.
double median_ratio(const Samples& copy, Samples subject) {
  for (auto& [round, value] : subject) value = std::prev(copy.upper_bound(round))->second / value;
  return median(subject);
}

double preemptions() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_nivcsw);
}

void time_pass(BenchReport& report, const Pass& pass, std::span<const Subject> subjects,
               std::span<const Callable> callables, int rounds) {
  const Problem& problem = *pass.problem;
  Operands operands(problem, pass.shapes, report.device, report.cold);
  Copy copy(operands, problem.dtype);
  const Call call{problem.op, problem.attributes, problem.order, operands.inputs(), operands.outputs()};
  std::vector<std::function<void()>> calls;
  const auto enter = [&](auto work) {
    calls.emplace_back([&operands, work] {
      operands.rotate();
      work();
    });
  };
  enter([&] { copy.by_memcpy(); });
  enter([&] { copy.by_kernel(); });
  for (const size_t subject : pass.subjects) enter([&, subject] { callables[subject](call); });

  std::vector<Samples> samples;
  const double before = preemptions();
  const double elapsed =
      seconds_taken(Device::cpu, [&] { samples = time_in_rounds(report.device, calls, rounds); });
  const bool crowded = report.device == Device::cpu && preemptions() - before > crowded_rate * elapsed;
  const Samples& best_copy = median(samples[0]) < median(samples[1]) ? samples[0] : samples[1];
  const double bytes = Operands::bytes_of(problem, pass.shapes);
  for (size_t i = 0; i < pass.subjects.size(); ++i) {
    const Samples& own = samples[2 + i];
    report.timings.push_back({.op = problem.op.name,
                              .attributes = to_string(problem.attributes),
                              .dtype = problem.dtype,
                              .shape = pass.shapes[0],
                              .order = problem.order,
                              .subject = subjects[pass.subjects[i]].name,
                              .bytes = static_cast<int64_t>(bytes),
                              .seconds = median(own),
                              .spread = (quantile(own, 0.75) - quantile(own, 0.25)) / median(own),
                              .copy_bandwidth = copy.bytes_moved() / median(best_copy),
                              .share_of_copy = median_ratio(best_copy, own) * bytes / copy.bytes_moved(),
                              .crowded = crowded});
  }
}

}  // namespace

BenchReport bench(const Catalogue& catalogue, std::span<const Subject> subjects,
                  const BenchOptions& options) {
  if (subjects.empty()) fail("there is no subject to time");
  const Device device = subjects[0].device;
  for (const Subject& subject : subjects) {
    if (subject.device != device) fail("the subjects must all be on one device, but {} is not", subject.name);
    if (!subject.make) fail("{} cannot be called in this process, so it cannot be timed", subject.name);
  }
  BenchReport report{.machine = device_name(device),
                     .device = device,
                     .isa = device == Device::cpu ? std::string(name_of(active_isa())) : "",
                     .threads = thread_count(),
                     .cold = options.cold};
  const std::vector<Pass> passes = plan_passes(catalogue, subjects, options);
  std::vector<Callable> callables;
  for (const Subject& subject : subjects) callables.push_back(subject.make());
  for (size_t i = 0; i < passes.size(); ++i) {
    if (options.progress)
      options.progress(passes[i].problem->op.name,
                       static_cast<double>(i) / static_cast<double>(passes.size()));
    time_pass(report, passes[i], subjects, callables,
              passes.size() <= few_passes ? rounds_for_few : rounds_for_many);
  }
  return report;
}

}  // namespace prim
