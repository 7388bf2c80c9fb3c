#include "prim/checker/crew.h"

#include <algorithm>

#include "prim/checker/judge/recorder.h"
#include "prim/checker/run/workers.h"

namespace prim {
namespace {

// Each wrong element costs a full ruling, and 2^32 of them would tell nothing new.
void abandon_the_hopeless(std::span<const Task> tasks) {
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

}  // namespace

Crew::Crew(std::span<const Subject> subjects, std::function<void()> heartbeat)
    : subjects_(subjects), heartbeat_(std::move(heartbeat)) {
  for (const Subject& subject : subjects) workers_ = std::min(workers_, subject.most_threads);
  runners_.resize(workers_ * subjects.size());
}

Runner& Crew::runner(size_t subject, int worker) {
  std::unique_ptr<Runner>& runner = runners_[worker * subjects_.size() + subject];
  if (!runner) {
    runner = subjects_[subject].open();
    if (worker == 0) runner->before_call = heartbeat_;
  }
  return *runner;
}

void Crew::perform(std::vector<Task>& tasks, const std::function<void(double)>& progress) {
  // The quick ones first, so that a subject which is plainly broken is not put through the rest.
  const auto stage = [](const Task& task) {
    return task.job.probe == Probe::exhaustive || task.job.probe == Probe::past_32_bits ? 2 : 0;
  };
  // Trial attributes come after the user's, so that a subject which keeps the first that it sees is right
  // with those.
  const auto turn = [&](const Task& task) {
    return 2 * (stage(task) + (task.job.alone ? 1 : 0)) + (task.accounts[0]->varied ? 1 : 0);
  };
  std::ranges::stable_sort(tasks, {}, turn);
  std::atomic<size_t> done = 0;
  for (auto first = tasks.begin(); first != tasks.end();) {
    const auto last = std::ranges::upper_bound(tasks, turn(*first), {}, turn);
    if (stage(*first) > 0) abandon_the_hopeless({first, tasks.end()});
    share_work(last - first, first->job.alone ? 1 : workers_, [&](int worker, size_t i) {
      perform(first[static_cast<ptrdiff_t>(i)], worker);
      ++done;
      if (worker == 0) progress(static_cast<double>(done) / static_cast<double>(tasks.size()));
    });
    first = last;
  }
}

void Crew::perform(const Task& task, int worker) {
  std::vector<Party> parties;
  std::vector<Account*> accounts;
  for (Account* account : task.accounts) {
    if (account->abandoned) continue;
    accounts.push_back(account);
    parties.push_back({subjects_[account->subject], runner(account->subject, worker)});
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

}  // namespace prim
