// The GPU's Walker: a thread for each point.
#pragma once

#include "prim/kernels/cuda/launch.h"
#include "prim/kernels/walks/walk.h"

namespace prim::cuda {

template <class Body>
struct WalkKernel {
  static constexpr int max_threads = 128;
  Axes axes;
  Body body;

  template <class Thread>
  PRIM_INLINE void operator()(Thread& thread) const {
    const Team<Thread> team(thread, 1);
    PRIM_KEEP_LOOP
    for (int64_t point = team.index(); point < axes.count; point += team.count()) {
      int64_t offsets[Body::operands];
      axes.locate<Body::operands>(point, offsets);
      body(offsets);
    }
  }
};

template <class Queue, class Body>
void launch_walk(Queue& queue, const Axes& axes, const Body& body) {
  if (axes.count > 0) queue.launch(WalkKernel<Body>{axes, body}, grid_for(axes.count, 1));
}

template <class Queue>
void convert(Queue& queue, const KernelCall& call);  // in moves.h

template <class Queue>
struct Walker {
  Queue& queue;

  template <class Body>
  void each(const Axes& axes, const Body& body, int64_t /*cost*/) {
    launch_walk(queue, axes, body);
  }
  void* workspace(size_t bytes) { return queue.workspace(std::max<size_t>(bytes, 1)); }
  void convert(const Tensor& from, const Tensor& to) { cuda::convert(queue, {{&from, 1}, {&to, 1}, {}}); }
  void transfer(void* to, const void* from, size_t bytes) { queue.transfer(to, from, bytes); }
};

}  // namespace prim::cuda
