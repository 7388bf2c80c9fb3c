#include "prim/checker/check.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <deque>

#include "prim/checker/cases/example_choice.h"
#include "prim/checker/crew.h"
#include "prim/checker/jobs.h"
#include "prim/checker/judge/diagnose.h"
#include "prim/checker/request.h"
#include "prim/checker/rules/verify_rule.h"
#include "prim/checker/run/workers.h"
#include "prim/checker/trace/graphs.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

constexpr int64_t most_elements = int64_t{1} << 30;

struct Pass {
  size_t trial;  // of the attributes
  DType dtype;
  int order;
  std::optional<std::vector<Job>> jobs;  // nothing if no subject can be judged on it
};

class Checker {
 public:
  Checker(const Catalogue& catalogue, std::span<const Subject> subjects, const CheckOptions& options)
      : catalogue_(catalogue),
        subjects_(subjects),
        options_(options),
        ops_(chosen_ops(catalogue, options.ops)),
        given_(given_attributes(ops_, options.attributes)),
        assumptions_(options.assume, operand_names()),
        crew_(subjects, [this] { beat(); }) {
    assumptions_.target = options.target;
    refuse_bad_options();
  }

  Report run() && {
    const auto start = std::chrono::steady_clock::now();
    report_ = {.seed = options_.seed,
               .strict = options_.strict,
               .shard = options_.shard,
               .shards = options_.shards,
               .machine = device_name(subjects_[0].device)};
    if (subjects_[0].device == Device::cpu) report_.machine += fmt::format(", {}", name_of(active_isa()));
    for (const Subject& subject : subjects_) {
      if (!subject.compile_line.empty()) report_.compile_lines.push_back(subject.compile_line);
    }
    for (place_ = 0; place_ < ops_.size(); ++place_) check_op(*ops_[place_]);
    report_.settle();
    report_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return std::move(report_);
  }

 private:
  std::vector<std::string> operand_names() const {
    std::vector<std::string> names{"y", "dy"};
    for (const Op* op : ops_) {
      for (const Input& input : op->inputs) names.insert(names.end(), {input.name, "d" + input.name});
    }
    return names;
  }

  void refuse_bad_options() const {
    if (subjects_.empty()) fail("there is no subject to check");
    if (options_.grad && (*options_.grad < 0 || *options_.grad > highest_checked_order)) {
      fail("--grad must be 0, 1, 2 or 3, not {}", *options_.grad);
    }
    if (options_.shard < 1 || options_.shard > options_.shards) {
      fail("--shard I/N needs I from 1 to N, not {}/{}", options_.shard, options_.shards);
    }
    for (const DType dtype : options_.dtypes) format_of(dtype);
    for (const Op* op : ops_) {
      if (op->traced && !(options_.shapes.empty() && options_.dtypes.empty()))
        fail("{}: a traced op is checked at the shapes and dtypes of its examples; give no others", op->name);
    }
    for (const Extents& shape : options_.shapes) {
      if (element_count(shape) > most_elements) {
        fail("shape {} has more than 2^30 elements; --exhaustive checks a run past 2^32", to_string(shape));
      }
      for (size_t i = 0; i < ops_.size(); ++i) refuse_bad_shape(*ops_[i], given_[i], shape);
    }
  }

  void refuse_bad_shape(const Op& op, const Attributes& given, const Extents& shape) const {
    if (op.form == Form::general) return;
    const bool rowwise = op.form == Form::rowwise;
    const int64_t length = rowwise ? shape[row_axis(op, given, shape.size())] : element_count(shape);
    if (length % assumptions_.multiple != 0) {
      fail("shape {} does not meet the assumption multiple={}", to_string(shape), assumptions_.multiple);
    }
    if (rowwise && length > assumptions_.max_cols) {
      fail("shape {} does not meet the assumption max_cols={}", to_string(shape), assumptions_.max_cols);
    }
  }

  // A traced op has the shapes and the dtype that it was traced with.
  void choose_effort(const Op& op) {
    dtypes_.clear();
    for (const DType dtype : float_dtypes) {
      if (op.traced ? dtype == checked_dtype(*op.traced)
                    : options_.dtypes.empty() || std::ranges::count(options_.dtypes, dtype) != 0)
        dtypes_.push_back(dtype);
    }
    effort_ = {.dense = !options_.ops.empty() && !options_.quick,
               .exhaustive = options_.exhaustive,
               .shapes = op.traced ? std::vector{op.examples[0].shapes[0]} : options_.shapes,
               .smoke = options_.smoke,
               .seed = options_.seed,
               .quick = options_.quick,
               .reference_bytes = options_.reference_bytes,
               .dtypes = dtypes_};
    for (const Subject& subject : subjects_) {
      effort_.broadcasts = effort_.broadcasts || subject.abilities.broadcasts;
      effort_.optional_inputs = effort_.optional_inputs || subject.abilities.optional_inputs;
      effort_.piece_length = std::max(effort_.piece_length, subject.piece_length);
    }
    if (!effort_.shapes.empty()) {
      const auto fitting = std::bit_floor(static_cast<uint64_t>(element_count(effort_.shapes[0])));
      effort_.piece_length = std::clamp<int64_t>(static_cast<int64_t>(fitting), 1 << 14, 1 << 20);
    }
  }

  // Shapes that are given for the whole catalogue are not meant for the general ops. The examples of another
  // op add to its usual cases, for a subject that takes whatever they may hold.
  void choose_examples(const Op& op, bool varies) {
    if (op.traced) return;
    if (op.form == Form::general) {
      if (options_.ops.empty()) effort_.shapes.clear();
      effort_.examples = chosen_examples(catalogue_, op, given_[place_], effort_.shapes, varies);
    } else if (varies && effort_.optional_inputs && effort_.shapes.empty() && given_[place_].empty()) {
      effort_.examples = op.examples;
    }
  }

  void check_op(const Op& op) {
    std::vector<size_t> subjects;
    int offered = 1;
    for (size_t i = 0; i < subjects_.size(); ++i) {
      if (subjects_[i].covers && !subjects_[i].covers(op)) continue;
      subjects.push_back(i);
      offered = std::max(offered, subjects_[i].highest_order);
    }
    if (subjects.empty() || (op.form == Form::general && op.examples.empty())) return;
    const int highest = is_differentiable(op, catalogue_) ? options_.grad.value_or(offered) : 0;
    const bool varies =
        std::ranges::any_of(subjects, [&](size_t i) { return subjects_[i].abilities.attributes; });
    std::vector<Attributes> trials = attribute_trials(op, given_[place_]);
    // A general op's attributes go with its shapes, so they vary with its examples.
    if (!varies || op.form == Form::general) trials.resize(1);
    show_progress(0);

    choose_effort(op);
    choose_examples(op, varies);
    const std::vector<int> sound_orders = verify_rules(op, trials, highest);
    std::unique_ptr<const TracedCases> traced;
    if (op.traced && op.form == Form::general) {
      const Random random = Random(options_.seed).fork(op.name);
      traced = std::make_unique<TracedCases>(catalogue_, op, assumptions_, effort_, random);
      show_progress(0);
      if (!options_.smoke) report_.rules.push_back(check_traced_stability(traced->jobs(0), random));
    }
    std::vector<Pass> passes;
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      for (const DType dtype : dtypes_) {
        for (int order = 0; order <= highest; ++order) passes.push_back({trial, dtype, order});
      }
    }
    share_work(passes.size(), traced ? 1 : std::min(thread_count(), most_workers),
               [&](int /*worker*/, size_t i) {
                 auto& [trial, dtype, order, jobs] = passes[i];
                 const auto offers = [&, order = order](size_t subject) {
                   return order <= subjects_[subject].highest_order;
                 };
                 if (order < sound_orders[trial] && std::ranges::any_of(subjects, offers)) {
                   jobs = jobs_for(catalogue_, op, trials[trial], dtype, order, assumptions_,
                                   effort_for(trials[trial], trial > 0), traced.get());
                 }
               });

    std::deque<Account> accounts;
    std::vector<Task> tasks;
    for (auto& [trial, dtype, order, jobs] : passes) {
      if (jobs && jobs->empty() && op.form == Form::general) continue;
      std::vector<Account*> judged;
      for (const size_t subject : subjects) {
        if (trial > 0 && !subjects_[subject].abilities.attributes) continue;
        Account& account = accounts.emplace_back(
            subject, blank_result(op, trials[trial], dtype, order, subjects_[subject]), Tally{}, trial > 0);
        if (is_judged(account.result, subjects_[subject], sound_orders[trial])) judged.push_back(&account);
      }
      if (!judged.empty()) deal(std::move(*jobs), judged, tasks);
    }
    crew_.perform(tasks, [&](double done) { show_progress(done); });
    for (Account& account : accounts) close(op, account, accounts);
  }

  // For each set of attributes, how many orders passed.
  std::vector<int> verify_rules(const Op& op, const std::vector<Attributes>& trials, int highest) {
    const auto orders = static_cast<size_t>(orders_to_verify(op, highest));
    std::vector<Result> results(trials.size() * orders);
    share_work(results.size(), std::min(thread_count(), most_workers), [&](int worker, size_t i) {
      if (worker == 0) beat();
      results[i] = verify_rule(catalogue_, op, trials[i / orders], static_cast<int>(i % orders),
                               options_.seed, effort_.dense);
    });
    std::vector<int> sound(trials.size(), highest + 1);
    for (size_t i = 0; i < results.size(); ++i) {
      Result& result = results[i];
      // A right VJP does not match a wrong rule's differences, nor a right order those of a wrong one below
      // it.
      if (result.order >= sound[i / orders]) continue;
      for (Finding& finding : result.findings) {
        if (finding.symptom == Symptom::wrong_rule || finding.symptom == Symptom::wrong_vjp)
          sound[i / orders] = result.order;
        finding.replay = replay_command(op, given_[place_], subjects_[0], std::nullopt, options_);
      }
      report_.rules.push_back(std::move(result));
    }
    return sound;
  }

  static Result blank_result(const Op& op, const Attributes& attributes, DType dtype, int order,
                             const Subject& subject) {
    return {.op = op.name,
            .attributes =
                to_string(op.form == Form::general ? attributes : complete_attributes(op, attributes, dtype)),
            .dtype = dtype,
            .device = subject.device,
            .subject = subject.name,
            .order = order,
            .input = op.inputs[op.inputs[0].boolean && op.inputs.size() > 1 ? 1 : 0].name};
  }

  bool is_judged(Result& result, const Subject& subject, int sound_orders) const {
    if (result.order > subject.highest_order) {
      result.notes.emplace_back("the subject does not offer this pass");
      if (options_.grad) result.findings.push_back({.symptom = Symptom::not_offered});
    } else if (result.order >= sound_orders) {
      result.notes.push_back(
          fmt::format("not judged, because the op's {} is at fault", sound_orders == 0 ? "rule" : "VJP"));
    }
    return result.notes.empty();
  }

  // Keeps this shard's share of the jobs.
  void deal(std::vector<Job> jobs, const std::vector<Account*>& accounts, std::vector<Task>& tasks) {
    for (Job& job : jobs) {
      if (static_cast<int>(jobs_dealt_++ % options_.shards) + 1 == options_.shard)
        tasks.push_back({std::move(job), accounts});
    }
  }

  // Trial numbers are there to catch an attribute that is ignored, which takes no great effort. A trial word,
  // as in gelu's approximate=tanh, selects another formula.
  Effort effort_for(const Attributes& attributes, bool varied) const {
    Effort effort = effort_;
    if (varied) effort.examples.clear();
    if (varied && std::ranges::none_of(attributes, [](const auto& entry) {
          return std::holds_alternative<std::string>(entry.second);
        })) {
      effort.dense = effort.exhaustive = false;
    }
    return effort;
  }

  void close(const Op& op, Account& account, const std::deque<Account>& accounts) {
    Result& result = account.result;
    const Subject& subject = subjects_[account.subject];
    if (account.tally.probes.any())
      conclude(result, std::move(account.tally), subject, crew_.runner(account.subject),
               effort_.shapes.empty());
    if (subject.check_in_place && !account.varied && !options_.smoke && result.inputs_checked > 0)
      subject.check_in_place(result, op, given_[place_], options_.seed);
    // The first account of each kind has the attributes that the user asked for.
    const Account& plain = *std::ranges::find_if(accounts, [&](const Account& other) {
      return other.subject == account.subject && other.result.dtype == result.dtype &&
             other.result.order == result.order;
    });
    for (Finding& finding : result.findings) {
      finding.replay = replay_command(op, given_[place_], subject, result.dtype, options_);
      if (account.varied && finding.symptom == Symptom::wrong_value &&
          std::ranges::count(plain.result.findings, finding.symptom, &Finding::symptom) == 0) {
        finding.cause = fmt::format("right with {}, so an attribute is ignored, stale or mishandled",
                                    plain.result.attributes);
        finding.assumption.clear();
      }
    }
    report_.results.push_back(result);
  }

  void beat() {
    if (std::chrono::steady_clock::now() - last_shown_ > std::chrono::milliseconds(50)) show_progress(of_op_);
  }

  void show_progress(double of_op) {
    of_op_ = of_op;
    last_shown_ = std::chrono::steady_clock::now();
    if (options_.progress)
      options_.progress(ops_[place_]->name,
                        (static_cast<double>(place_) + of_op) / static_cast<double>(ops_.size()));
  }

  const Catalogue& catalogue_;
  std::span<const Subject> subjects_;
  const CheckOptions& options_;
  std::vector<const Op*> ops_;
  std::vector<Attributes> given_;  // by op
  Assumptions assumptions_;
  std::vector<DType> dtypes_;
  Effort effort_;
  Crew crew_;

  size_t place_ = 0;  // of the op in hand
  double of_op_ = 0;
  std::chrono::steady_clock::time_point last_shown_;
  size_t jobs_dealt_ = 0;
  Report report_;
};

}  // namespace

Report check(const Catalogue& catalogue, std::span<const Subject> subjects, const CheckOptions& options) {
  return Checker(catalogue, subjects, options).run();
}

}  // namespace prim
