// Does the jobs, on as many threads as the subjects allow.
#pragma once

#include <atomic>
#include <mutex>

#include "prim/checker/judge/tally.h"
#include "prim/checker/run/runner.h"

namespace prim {

// Each worker holds its own buffers and references, so memory grows with their number.
inline constexpr int most_workers = 8;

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

class Crew {
 public:
  // `heartbeat` runs before each call that the caller's thread makes to a subject.
  Crew(std::span<const Subject> subjects, std::function<void()> heartbeat);

  // Adds what each task shows to its accounts. `progress` gets the share done, on the caller's thread.
  void perform(std::vector<Task>& tasks, const std::function<void(double)>& progress);

  // Opened on first use, and kept, so that a stale attribute or a leak has the whole run in which to show.
  Runner& runner(size_t subject, int worker = 0);

 private:
  void perform(const Task& task, int worker);

  std::span<const Subject> subjects_;
  std::function<void()> heartbeat_;
  int workers_ = most_workers;
  std::vector<std::unique_ptr<Runner>> runners_;  // by worker, then subject
  std::mutex mutex_;
};

}  // namespace prim
