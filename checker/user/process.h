// Child processes. They start by exec, since thread pools and CUDA do not survive a fork.
#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace prim {

class Process {
 public:
  // The child's standard input is empty, and both its outputs go to `output`. It gets each of `passed` under
  // its own number.
  Process(const std::vector<std::string>& command, int output, const std::vector<int>& passed = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it, if it has not been waited for.
  ~Process();

  // Empty if it exited with 0; otherwise how it ended.
  std::string wait();

 private:
  pid_t id_ = -1;
};

// "SIGSEGV (Segmentation fault)"
std::string describe_signal(int number);

// While this lives, Ctrl-C and the like wait, so that a temporary file is not left behind. Children still get
// them.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

 private:
  sigset_t before_{};
};

}  // namespace prim
