// The Queue and Thread of kernels/cuda/launch.h on the host. A block's threads are fibers. Each warp runs as
// far ahead as its barriers let it, so that a missing barrier shows.
#pragma once

#include <ucontext.h>

#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "prim/kernels/cuda/launch.h"
#include "tests/kernels/support.h"

namespace prim::kernel_tests {

class HostBlock {
 public:
  explicit HostBlock(cuda::Grid grid)
      : grid_(grid), fibers_(grid.threads), stacks_(new std::byte[grid.threads * stack_bytes]) {}

  void run(int64_t block, std::function<void(HostBlock&)> kernel) {
    block_ = block;
    kernel_ = std::move(kernel);
    running = this;
    std::memset(shared_, 0xff, sizeof shared_);
    storage_.clear();
    for (int i = 0; i < size(); ++i) fibers_[i].start(&stacks_[i * stack_bytes], &scheduler_);
    for (bool progress = true; progress;) {
      progress = false;
      for (int first = 0; first < size(); first += cuda::warp_size) {
        while (step_warp(first)) progress = true;
      }
    }
    for (const Fiber& fiber : fibers_) {
      if (!fiber.done) throw std::logic_error("a thread waits at a barrier that others never reach");
    }
  }

  // The Thread whose turn it is.
  int index() const { return index_; }
  int size() const { return grid_.threads; }
  int64_t block() const { return block_; }
  int64_t blocks() const { return grid_.blocks; }
  void* shared() { return shared_; }
  template <class T>
  T& storage() {
    if (storage_.empty()) storage_.assign(sizeof(T), std::byte{0xff});
    return *reinterpret_cast<T*>(storage_.data());
  }
  void synchronize() { wait_for(0, size()); }

  template <class Value>
  Value exchange(Value x, int bit, int width) {
    // Two mailboxes in turn: nobody can be more than one exchange ahead of a partner.
    const int turn = fibers_[index_].exchanges++ % 2;
    std::memcpy(fibers_[index_].mailboxes[turn], &x, sizeof x);
    wait_for(index_ / width * width, width);
    std::memcpy(&x, fibers_[index_ ^ bit].mailboxes[turn], sizeof x);
    return x;
  }

 private:
  static constexpr size_t stack_bytes = 64 << 10;
  static inline HostBlock* running = nullptr;

  struct Fiber {
    ucontext_t context;
    bool done, waiting;
    int exchanges;
    std::byte mailboxes[2][16];

    void start(std::byte* stack, ucontext_t* scheduler) {
      done = waiting = false;
      exchanges = 0;
      getcontext(&context);
      context.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = stack_bytes};
      context.uc_link = scheduler;
      makecontext(&context, enter, 0);
    }
  };

  static void enter() {
    running->kernel_(*running);
    running->fibers_[running->index_].done = true;
  }

  bool step_warp(int first) {
    bool progress = false;
    for (index_ = first; index_ < first + cuda::warp_size; ++index_) {
      if (fibers_[index_].done || fibers_[index_].waiting) continue;
      swapcontext(&scheduler_, &fibers_[index_].context);
      progress = true;
    }
    return progress;
  }

  void wait_for(int first, int count) {
    int& arrived = arrivals_[{first, count}];
    if (++arrived < count) {
      fibers_[index_].waiting = true;
      swapcontext(&fibers_[index_].context, &scheduler_);
    } else {
      arrived = 0;
      for (int i = first; i < first + count; ++i) fibers_[i].waiting = false;
    }
  }

  cuda::Grid grid_;
  std::vector<Fiber> fibers_;
  std::unique_ptr<std::byte[]> stacks_;
  std::map<std::pair<int, int>, int> arrivals_;
  std::function<void(HostBlock&)> kernel_;
  ucontext_t scheduler_;
  int64_t block_ = 0;
  int index_ = 0;
  std::vector<std::byte> storage_;
  alignas(double) std::byte shared_[cuda::shared_bytes];
};

struct HostQueue {
  int64_t most_blocks = INT64_MAX;  // stands in for a card's limit
  bool last_block_only = false;
  Tensors workspaces;

  template <class Kernel>
  void launch(const Kernel& kernel, cuda::Grid grid) {
    execute(grid, Kernel::max_threads, [&](HostBlock& thread) { kernel(thread); });
  }

  void* workspace(size_t bytes) {
    const auto aligned = static_cast<int64_t>((bytes + 15) / 16 * 16);
    return workspaces.emplace_back(blank(DType::u8, {aligned})).data;
  }

  static void transfer(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }

  void execute(cuda::Grid grid, int max_threads, const std::function<void(HostBlock&)>& kernel) const {
    REQUIRE((grid.blocks > 0 && grid.blocks <= INT32_MAX));
    REQUIRE((grid.threads > 0 && grid.threads <= max_threads && grid.threads % cuda::warp_size == 0));
    grid.blocks = std::min(grid.blocks, most_blocks);
    HostBlock host(grid);
    for (int64_t block = last_block_only ? grid.blocks - 1 : 0; block < grid.blocks; ++block)
      host.run(block, kernel);
  }
};

}  // namespace prim::kernel_tests
