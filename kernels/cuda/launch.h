// What the GPU's kernels and drivers are written against, so that the tests can run them on the host.
//
// A kernel is a struct with `max_threads` and `operator()(thread)`. A Thread has:
//
//   index(), size()          within its block; block(), blocks()
//   exchange(x, bit, width)  x from the thread whose index differs in `bit`; every thread of the aligned
//                            group of `width` (at most a warp) must call it
//   synchronize()            a barrier for the block
//   shared()                 shared_bytes of memory that the block shares
//   storage<T>()             a T that the block shares, for a kernel that needs more
//
// A Queue has `launch(kernel, grid)`, and `workspace(bytes)`, which lasts for the work launched through it.
// `transfer(to, from, bytes)` copies between the host and the device, and waits for that and all before it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "prim/kernels/axes.h"

namespace prim::cuda {

inline constexpr int warp_size = 32;
inline constexpr int shared_bytes = warp_size * 2 * sizeof(double);

struct Grid {
  int64_t blocks;
  int threads;
};

// The threads that share one task. Their number is a power of 2, and above a warp they are a whole block.
template <class Thread>
class Team {
 public:
  PRIM_INLINE Team(Thread& thread, int size) : thread_(thread), size_(size) {}

  PRIM_INLINE int size() const { return size_; }
  PRIM_INLINE int member() const { return thread_.index() & (size_ - 1); }
  // Teams step through the tasks by their count, so no number of tasks is too many for a grid.
  PRIM_INLINE int64_t index() const {
    return thread_.block() * (thread_.size() / size_) + thread_.index() / size_;
  }
  PRIM_INLINE int64_t count() const { return thread_.blocks() * (thread_.size() / size_); }

  // Every member gets the same bits, provided that combine is commutative.
  template <class Value, class Combine>
  PRIM_INLINE Value reduce(Value x, Combine combine) const {
    if (size_ <= warp_size) return butterfly(x, size_, combine);
    x = butterfly(x, warp_size, combine);
    const int warps = size_ / warp_size;
    auto* partials = static_cast<Value*>(thread_.shared());
    thread_.synchronize();  // the last reduction has been read
    if (member() % warp_size == 0) partials[member() / warp_size] = x;
    thread_.synchronize();
    return butterfly(partials[member() & (warps - 1)], warps, combine);
  }

 private:
  template <class Value, class Combine>
  PRIM_INLINE Value butterfly(Value x, int width, Combine combine) const {
    PRIM_KEEP_LOOP
    for (int bit = width / 2; bit > 0; bit /= 2) x = combine(x, thread_.exchange(x, bit, width));
    return x;
  }

  Thread& thread_;
  int size_;
};

// The least team that has a thread for each of `jobs`, up to `most`.
inline int team_size_for(int64_t jobs, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min<int64_t>(jobs, most))));
}

inline Grid grid_for(int64_t teams, int team_size) {
  constexpr int64_t most_blocks = (int64_t{1} << 31) - 1;
  const int threads = team_size > warp_size ? team_size : 128;
  return {std::min(divide_up(teams, threads / team_size), most_blocks), threads};
}

}  // namespace prim::cuda
