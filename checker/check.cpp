#include "prim/checker/check.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <deque>

#include "prim/checker/judge/diagnose.h"
#include "prim/checker/request.h"
#include "prim/checker/rules/verify_rule.h"
#include "prim/checker/run/workers.h"
#include "prim/ir/text.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

// Each worker holds its own buffers and references, so memory grows with their number.
constexpr int most_workers = 8;
constexpr int64_t most_elements = int64_t{1} << 30;

// One subject's result for one pass, while jobs are still adding to it.
struct Account {
  size_t subject;
  Result result;
  Tally tally;
  bool varied;  // its attributes are the checker's trial values
  std::atomic<bool> abandoned = false;
};

struct Task {
  Job job;
  std::vector<Account*> accounts;
};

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

class Checker {
 public:
  Checker(const Catalogue& catalogue, std::span<const Subject> subjects, const CheckOptions& options)
      : catalogue_(catalogue),
        subjects_(subjects),
        options_(options),
        ops_(chosen_ops(catalogue, options.ops)),
        given_(given_attributes(ops_, options.attributes)),
        assumptions_(options.assume, operand_names()) {
    refuse_bad_options();
    for (const DType dtype : float_dtypes) {
      if (options.dtypes.empty() || std::ranges::count(options.dtypes, dtype) != 0) dtypes_.push_back(dtype);
    }
    effort_ = {.dense = !options.ops.empty(), .exhaustive = options.exhaustive, .shapes = options.shapes};
    for (const Subject& subject : subjects) {
      workers_ = std::min(workers_, subject.most_threads);
      effort_.piece_length = std::max(effort_.piece_length, subject.piece_length);
    }
    if (!options.shapes.empty()) {
      const auto fitting = std::bit_floor(static_cast<uint64_t>(element_count(options.shapes[0])));
      effort_.piece_length = std::clamp<int64_t>(static_cast<int64_t>(fitting), 1 << 14, 1 << 20);
    }
    runners_.resize(workers_ * subjects.size());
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
    for (const Extents& shape : options_.shapes) {
      if (element_count(shape) > most_elements) {
        fail("shape {} has more than 2^30 elements; --exhaustive checks a run past 2^32", to_string(shape));
      }
      for (size_t i = 0; i < ops_.size(); ++i) input_shapes(*ops_[i], given_[i], shape);
    }
  }

  Runner& runner(int worker, size_t subject) {
    std::unique_ptr<Runner>& runner = runners_[worker * subjects_.size() + subject];
    if (!runner) runner = subjects_[subject].open();
    return *runner;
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
    const int highest = is_differentiable(op) ? options_.grad.value_or(offered) : 0;
    std::vector<Attributes> trials = attribute_trials(op, given_[place_]);
    if (std::ranges::none_of(subjects, [&](size_t i) { return subjects_[i].abilities.attributes; }))
      trials.resize(1);
    show_progress(0);

    const std::vector<int> sound_orders = verify_rules(op, trials, highest);
    std::deque<Account> accounts;
    std::vector<Task> tasks;
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      for (const DType dtype : dtypes_) {
        for (int order = 0; order <= highest; ++order) {
          std::vector<Account*> judged;
          for (const size_t subject : subjects) {
            if (trial > 0 && !subjects_[subject].abilities.attributes) continue;
            Account& account = accounts.emplace_back(
                subject, blank_result(op, trials[trial], dtype, order, subjects_[subject]), Tally{},
                trial > 0);
            if (is_judged(account.result, subjects_[subject], sound_orders[trial]))
              judged.push_back(&account);
          }
          if (!judged.empty()) add_tasks(tasks, op, trials[trial], dtype, order, judged);
        }
      }
    }
    perform(tasks);
    for (Account& account : accounts) close(op, account, accounts);
  }

  // For each set of attributes, how many orders passed.
  std::vector<int> verify_rules(const Op& op, const std::vector<Attributes>& trials, int highest) {
    const auto orders = static_cast<size_t>(highest) + 1;
    std::vector<Result> results(trials.size() * orders);
    share_work(results.size(), std::min(thread_count(), most_workers), [&](int, size_t i) {
      results[i] =
          verify_rule(catalogue_, op, trials[i / orders], static_cast<int>(i % orders), options_.seed);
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
        finding.replay = replay_of(op, subjects_[0], std::nullopt);
      }
      report_.rules.push_back(std::move(result));
    }
    return sound;
  }

  static Result blank_result(const Op& op, const Attributes& attributes, DType dtype, int order,
                             const Subject& subject) {
    return {
        .op = op.name,
        .attributes = op.form == Form::general ? "" : to_string(complete_attributes(op, attributes, dtype)),
        .dtype = dtype,
        .device = subject.device,
        .subject = subject.name,
        .order = order,
        .input = op.inputs[op.inputs[0].boolean ? 1 : 0].name};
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

  void add_tasks(std::vector<Task>& tasks, const Op& op, const Attributes& attributes, DType dtype, int order,
                 const std::vector<Account*>& accounts) {
    std::vector<std::pair<std::vector<TensorType>, std::shared_ptr<const Problem>>> known;
    const ProblemSource source = [&](std::span<const Extents> sizes, const Attributes& own) {
      std::vector<TensorType> types = signature(op, dtype, sizes);
      const auto found = std::ranges::find(known, types, [](const auto& entry) { return entry.first; });
      if (found != known.end() && own.empty()) return found->second;
      auto problem = std::make_shared<const Problem>(catalogue_, op, own.empty() ? attributes : own, dtype,
                                                     order, sizes, assumptions_);
      return known.emplace_back(std::move(types), std::move(problem)).second;
    };
    // Trial attributes are there to catch one that is ignored, which takes no great effort.
    Effort effort = effort_;
    const bool other_form = std::ranges::any_of(
        attributes, [](const auto& entry) { return std::holds_alternative<std::string>(entry.second); });
    if (accounts[0]->varied && !other_form) effort.dense = effort.exhaustive = false;

    std::vector<Job> jobs;
    const auto append = [&](std::vector<Job> more) { std::ranges::move(more, std::back_inserter(jobs)); };
    if (op.form == Form::elementwise) {
      const auto problem = source(std::vector(op.inputs.size(), Extents{1}), {});
      append(elementwise_cases(problem, effort));
      append(elementwise_sweeps(problem, effort));
    }
    if (op.form == Form::rowwise) {
      append(row_cases(op, attributes, source, effort));
    } else if (op.form == Form::general ||
               (effort.shapes.empty() && std::ranges::any_of(accounts, [&](const Account* a) {
                  return subjects_[a->subject].abilities.broadcasts;
                }))) {
      append(example_cases(op, source));
    }
    if (options_.smoke) keep_one_call_per_shape(jobs);
    const Random random = Random(options_.seed).fork(op.name).fork(name_of(dtype)).fork(order);
    for (size_t i = 0; i < jobs.size(); ++i) {
      jobs[i].seed = random.fork(i).bits();
      if (static_cast<int>(jobs_dealt_++ % options_.shards) + 1 == options_.shard)
        tasks.push_back({std::move(jobs[i]), accounts});
    }
  }

  void perform(std::vector<Task>& tasks) {
    // The quick ones first, so that a subject which is plainly broken is not put through the rest.
    const auto stage = [](const Task& task) {
      return task.job.probe == Probe::exhaustive || task.job.probe == Probe::past_32_bits ? 2 : 0;
    };
    const auto turn = [&](const Task& task) { return stage(task) + (task.job.alone ? 1 : 0); };
    std::ranges::stable_sort(tasks, {}, turn);
    std::atomic<size_t> done = 0;
    for (auto first = tasks.begin(); first != tasks.end();) {
      const auto last = std::ranges::upper_bound(tasks, turn(*first), {}, turn);
      if (stage(*first) > 0) abandon_the_hopeless({first, tasks.end()});
      share_work(last - first, first->job.alone ? 1 : workers_, [&](int worker, size_t i) {
        perform(first[static_cast<ptrdiff_t>(i)], worker);
        ++done;
        if (worker == 0) show_progress(static_cast<double>(done) / static_cast<double>(tasks.size()));
      });
      first = last;
    }
  }

  // Each wrong element costs a full ruling, and 2^32 of them would tell nothing new.
  static void abandon_the_hopeless(std::span<const Task> tasks) {
    for (const Task& task : tasks) {
      for (Account* account : task.accounts) {
        const auto wrong = account->tally.evidence.find(Symptom::wrong_value);
        if (wrong == account->tally.evidence.end() || wrong->second.count < account->tally.checked / 20 ||
            account->abandoned.exchange(true))
          continue;
        account->result.notes.emplace_back(
            "the exhaustive run was left out, because so many inputs already fail");
      }
    }
  }

  void perform(const Task& task, int worker) {
    std::vector<Party> parties;
    std::vector<Account*> accounts;
    for (Account* account : task.accounts) {
      if (account->abandoned) continue;
      accounts.push_back(account);
      parties.push_back({subjects_[account->subject], runner(worker, account->subject)});
    }
    if (parties.empty()) return;
    if (task.job.pieces > 0) {
      examine_sweep(task.job, parties);
    } else {
      examine_case(task.job, task.job.made(task.job.shape), parties);
    }
    const std::scoped_lock lock(mutex_);
    for (size_t i = 0; i < parties.size(); ++i) {
      Tally& tally = accounts[i]->tally;
      if (parties.back().subject.name != "decomposed") parties[i].tally.distance.reset();
      tally.merge(std::move(parties[i].tally));
      // Each crash costs a new process, and each hang the whole time limit.
      const auto crashes = tally.evidence.find(Symptom::crash);
      if (tally.evidence.contains(Symptom::hang) ||
          (crashes != tally.evidence.end() && crashes->second.in_plain_trial && crashes->second.count > 30)) {
        accounts[i]->abandoned = true;
      }
    }
  }

  void close(const Op& op, Account& account, const std::deque<Account>& accounts) {
    Result& result = account.result;
    const Subject& subject = subjects_[account.subject];
    if (account.tally.probes.any())
      conclude(result, std::move(account.tally), subject, runner(0, account.subject),
               options_.shapes.empty());
    // The first account of each kind has the attributes that the user asked for.
    const Account& plain = *std::ranges::find_if(accounts, [&](const Account& other) {
      return other.subject == account.subject && other.result.dtype == result.dtype &&
             other.result.order == result.order;
    });
    for (Finding& finding : result.findings) {
      finding.replay = replay_of(op, subject, result.dtype);
      if (account.varied && finding.symptom == Symptom::wrong_value &&
          std::ranges::count(plain.result.findings, finding.symptom, &Finding::symptom) == 0) {
        finding.cause = fmt::format("right with {}, so an attribute is ignored, stale or mishandled",
                                    plain.result.attributes);
        finding.assumption.clear();
      }
    }
    report_.results.push_back(result);
  }

  std::string replay_of(const Op& op, const Subject& subject, std::optional<DType> dtype) const {
    if (!subject.arguments) return fmt::format("the same call with seed {}", options_.seed);
    std::vector<std::string> words{"prim check"};
    if (op.listed) words.push_back(op.name);
    if (!subject.arguments->empty()) words.push_back(*subject.arguments);
    if (dtype) words.push_back(fmt::format("--dtype {}", name_of(*dtype)));
    if (subject.device != Device::cpu) words.push_back(fmt::format("--device {}", name_of(subject.device)));
    for (const auto& [name, value] : given_[place_])
      words.push_back("--attr " + shell_word(name + "=" + to_string(value)));
    for (const Extents& shape : options_.shapes) words.push_back("--shape " + to_string(shape));
    for (const std::string& assumption : options_.assume)
      words.push_back("--assume " + shell_word(assumption));
    if (options_.grad) words.push_back(fmt::format("--grad {}", *options_.grad));
    if (options_.exhaustive) words.emplace_back("--exhaustive");
    if (options_.strict) words.emplace_back("--strict");
    words.push_back(fmt::format("--seed {}", options_.seed));
    return join(words, " ");
  }

  void show_progress(double of_op) const {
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
  int workers_ = most_workers;
  std::vector<std::unique_ptr<Runner>> runners_;  // by worker, then subject

  size_t place_ = 0;  // of the op in hand
  size_t jobs_dealt_ = 0;
  std::mutex mutex_;
  Report report_;
};

}  // namespace

Report check(const Catalogue& catalogue, std::span<const Subject> subjects, const CheckOptions& options) {
  return Checker(catalogue, subjects, options).run();
}

}  // namespace prim
