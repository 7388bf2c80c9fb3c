#include "prim/checker/conformance.h"

#include <algorithm>
#include <set>

#include "prim/checker/builtin.h"
#include "prim/checker/request.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/vjp/specimens.h"

namespace prim {
namespace {

using Names = std::set<std::string>;

class Simulated final : public Backend {
 public:
  Simulated(const Catalogue& catalogue, Target target, Device device)
      : catalogue_(catalogue), target_(std::move(target)), executor_(Via::decomposed, device) {}

  Device device() const override { return executor_.device(); }
  Target target() const override { return target_; }
  // Once simplified, the graph no longer remembers the ops that the target lacks.
  std::unique_ptr<Executable> compile(Graph graph) const override {
    return prepare(catalogue_, simplify(graph), executor_);
  }

 private:
  const Catalogue& catalogue_;
  Target target_;
  Executor executor_;
};

// What a pass of an op comes to, for the target.
struct Lowered {
  Names ops;
  std::string refusal;    // if some use of it cannot be lowered
  bool possible = false;  // some use of it can
};

class Conformance {
 public:
  Conformance(const Catalogue& catalogue, const Target& target) : catalogue_(catalogue), target_(target) {}

  const Lowered& lowered(const std::string& op, DType dtype, int order) {
    const auto [entry, fresh] = lowered_.try_emplace({op, dtype, order});
    Lowered& made = entry->second;
    if (!fresh) return made;
    for (const Graph& specimen : specimens_of(catalogue_, catalogue_.at(op), dtype, order)) {
      try {
        for (const Node& node : simplify(decompose(catalogue_, specimen, target_)).nodes)
          made.ops.insert(node.op->name);
        made.possible = true;
      } catch (const Error& error) {
        made.refusal = error.what();
      }
    }
    return made;
  }
  const Lowered& lowered(const Result& result) { return lowered(result.op, result.dtype, result.order); }

  // Empty if the op can be lowered in one of the dtypes.
  std::string refusal(const Op& op, std::span<const DType> dtypes) {
    const auto possible = [&](DType dtype) { return lowered(op.name, dtype, 0).possible; };
    return std::ranges::any_of(dtypes, possible) ? "" : lowered(op.name, dtypes[0], 0).refusal;
  }

  // What the target says it lacks is no fault of the backend's.
  void excuse_refusals(Result& result) {
    const auto refused = [&](const Finding& finding) {
      return finding.symptom == Symptom::error &&
             finding.detail.find(": cannot be lowered") != std::string::npos;
    };
    if (const auto found = std::ranges::find_if(result.findings, refused); found != result.findings.end()) {
      result.notes.push_back(found->detail);
      std::erase_if(result.findings, refused);
    }
  }

  void hold_to_declaration(Result& result, const std::string& replay) {
    const Op& op = catalogue_.at(result.op);
    const double declared = target_.ulps ? target_.ulps(op, result.dtype) : 0;
    if (declared <= 0 || result.worst_ulps <= declared || op.form != Form::elementwise ||
        !result.findings.empty() || !runs_itself(result))
      return;
    result.findings.push_back({.symptom = Symptom::contract,
                               .probe = std::string(name_of(Probe::sweep)),
                               .count = 1,
                               .detail = fmt::format("it errs by {:.3g} ULP, and the target declares {}",
                                                     result.worst_ulps, declared),
                               .replay = replay});
  }

  // The first suspects are the ops that fail on their own. Some cannot be run on their own, such as iota, so
  // the next are those that no passing result uses.
  void blame(std::vector<Result>& results) {
    if (std::ranges::count(results, Verdict::fail, &Result::verdict) == 0) return;
    Names faulty;
    Names cleared;
    for (const Result& result : results) {
      if (result.verdict == Verdict::fail && runs_itself(result)) faulty.insert(result.op);
      if (result.verdict == Verdict::pass)
        cleared.insert(lowered(result).ops.begin(), lowered(result).ops.end());
    }
    const bool whole =
        std::ranges::any_of(results, [&](const Result& result) { return result.op != results[0].op; });
    for (Result& result : results) {
      if (result.verdict != Verdict::fail || runs_itself(result)) continue;
      const Names& used = lowered(result).ops;
      std::vector<std::string> suspects;
      std::ranges::set_intersection(used, faulty, std::back_inserter(suspects));
      const bool known = !suspects.empty();
      if (!known && whole) std::ranges::set_difference(used, cleared, std::back_inserter(suspects));
      if (suspects.empty()) continue;
      for (Finding& finding : result.findings) {
        finding.cause = fmt::format("it is lowered to {}, which {}", join(suspects, " and "),
                                    known ? "failed on its own" : "no passing op uses");
        finding.assumption.clear();
      }
    }
  }

 private:
  bool runs_itself(const Result& result) {
    return result.order == 0 && lowered(result).ops.contains(result.op);
  }

  const Catalogue& catalogue_;
  const Target& target_;
  std::map<std::tuple<std::string, DType, int>, Lowered> lowered_;
};

}  // namespace

Subject backend_subject(const Catalogue& catalogue, std::string name,
                        std::shared_ptr<const Backend> backend) {
  const Device device = backend->device();
  Subject subject = local_subject(
      std::move(name), device, highest_checked_order,
      [&catalogue, backend = std::move(backend)] { return backend_callable(catalogue, backend); });
  subject.abilities = {
      .strides = true, .broadcasts = true, .attributes = true, .highest_stretched_order = -1};
  subject.abilities.optional_inputs = true;
  return subject;
}

Subject simulated_subject(const Catalogue& catalogue, const Target& target, Device device) {
  Subject subject =
      backend_subject(catalogue, target.name, std::make_shared<Simulated>(catalogue, target, device));
  subject.most_threads = thread_count();
  return subject;
}

Report check_backend(const Catalogue& catalogue, Subject subject, const Target& target,
                     CheckOptions options) {
  for (const DType dtype : options.dtypes) format_of(dtype);
  const std::span<const DType> dtypes =
      options.dtypes.empty() ? std::span<const DType>(float_dtypes) : options.dtypes;
  Conformance conformance(catalogue, target);
  std::vector<Result> skipped;
  for (const Op* op : chosen_ops(catalogue, options.ops)) {
    const std::string refusal = conformance.refusal(*op, dtypes);
    if (refusal.empty()) continue;
    if (!options.ops.empty()) throw Error(refusal);
    skipped.push_back({.op = op->name,
                       .dtype = dtypes[0],
                       .device = subject.device,
                       .subject = subject.name,
                       .notes = {refusal}});
  }
  subject.covers = [&](const Op& op) { return std::ranges::count(skipped, op.name, &Result::op) == 0; };
  subject.highest_order = options.grad.value_or(1);
  if (target.ulps) options.target = std::make_shared<const Target>(target);

  Report report = check(catalogue, {&subject, 1}, options);
  for (Result& result : report.results) {
    conformance.excuse_refusals(result);
    conformance.hold_to_declaration(
        result, replay_command(catalogue.at(result.op), {}, subject, result.dtype, options));
  }
  report.results.insert(report.results.end(), skipped.begin(), skipped.end());
  report.settle();
  conformance.blame(report.results);
  return report;
}

}  // namespace prim
