// The GPU's reducing driver. Each launch reduces pieces of a length that the shape decides, and the next
// launch reduces their results, so there are no atomics and every run adds in the same order.
#pragma once

#include "prim/kernels/cuda/launch.h"
#include "prim/kernels/cuda/pack.h"
#include "prim/kernels/cuda/scalar.h"
#include "prim/kernels/plan.h"

namespace prim::cuda {

// As a ReducePlan, on bare memory.
struct ReduceJob {
  const void* x;
  void* result;
  DType x_type, result_type;
  Axes outer, reduced, columns;
};

// A team reduces a piece of one result's terms. With `by_columns`, one thread does so for a pack of results.
template <Reduction reduction, class T, bool by_columns>
struct ReduceKernel {
  using V = LaneFor<T>;
  static constexpr int max_threads = 256;
  static constexpr int length = pack_length<T>;
  static constexpr int packs_per_thread = by_columns ? 32 : 16;

  ReduceJob job;
  int team_size;
  int64_t piece_length, pieces;
  int64_t piece_stride;  // in the result
  int64_t packs_across, tasks;

  template <class Thread>
  PRIM_INLINE void operator()(Thread& thread) const {
    const Team<Thread> team(thread, by_columns ? 1 : team_size);
    for (int64_t task = team.index(); task < tasks; task += team.count()) {
      const int64_t column = task % packs_across * length, piece = task / packs_across % pieces;
      int64_t offsets[2];
      job.outer.template locate<2>(task / packs_across / pieces, offsets);
      const T* x = static_cast<const T*>(job.x) + offsets[ReducePlan::x];
      const int64_t result = offsets[ReducePlan::result] + piece * piece_stride;
      const int64_t first = piece * piece_length;
      const int64_t last = first + count_before(job.reduced.count, first, static_cast<int>(piece_length));
      if constexpr (by_columns) {
        reduce_columns(x, first, last, column, result);
      } else {
        const V total = team.reduce(reduce_along(x, first + team.member() * length, last),
                                    [](V a, V b) { return combine(a, b); });
        if (team.member() == 0) store(result, total);
      }
    }
  }

 private:
  static constexpr double identity = reduction == Reduction::sum ? 0 : -lane::infinity;

  static PRIM_INLINE V combine(V a, V b) { return reduction == Reduction::sum ? a + b : lane::maximum(a, b); }

  static PRIM_INLINE Pack<T, length> load(const T* x, const Axes& axes, int64_t first, int count) {
    const int64_t stride = axes.axes[0].strides[ReducePlan::x];
    if (axes.rank == 1) return Pack<T, length>::load(x + first * stride, stride, count);
    T elements[length];
    PRIM_KEEP_LOOP
    for (int j = 0; j < length; ++j) elements[j] = x[axes.offset(first + (j < count ? j : 0), ReducePlan::x)];
    return Pack<T, length>::of([&](int j) { return elements[j]; });
  }

  PRIM_INLINE void store(int64_t offset, V total) const {
    if (job.result_type == DType::f16) {
      static_cast<Half*>(job.result)[offset] = convert_element<Half>(static_cast<float>(total.raw));
    } else if (job.result_type == DType::bf16) {
      static_cast<BFloat16*>(job.result)[offset] = convert_element<BFloat16>(static_cast<float>(total.raw));
    } else {
      static_cast<V*>(job.result)[offset] = total;
    }
  }

  PRIM_INLINE V reduce_along(const T* x, int64_t first, int64_t last) const {
    V total = identity;
    for (; first < last; first += team_size * length) {
      const int count = count_before(last, first, length);
      const auto terms = load(x, job.reduced, first, count);
      PRIM_UNROLL
      for (int j = 0; j < length; ++j) {
        if (j < count) total = combine(total, to_lane(terms[j]));
      }
    }
    return total;
  }

  PRIM_INLINE void reduce_columns(const T* x, int64_t first, int64_t last, int64_t column,
                                  int64_t result) const {
    const int count = count_before(job.columns.count, column, length);
    V totals[length];
    PRIM_UNROLL
    for (V& total : totals) total = identity;
    for (; first < last; ++first) {
      const auto terms = load(x + job.reduced.offset(first, ReducePlan::x), job.columns, column, count);
      PRIM_UNROLL
      for (int j = 0; j < length; ++j) totals[j] = combine(totals[j], to_lane(terms[j]));
    }
    PRIM_UNROLL
    for (int j = 0; j < length; ++j) {
      if (j < count) store(result + job.columns.offset(column + j, ReducePlan::result), totals[j]);
    }
  }
};

// Lays an operand out in row-major order, with `stride` between the innermost neighbours.
inline void make_dense(Axes& axes, int operand, int64_t stride) {
  for (int axis = axes.rank - 1; axis >= 0; --axis) {
    axes.axes[axis].strides[operand] = stride;
    stride *= axes.axes[axis].size;
  }
}

// Launches one level of the tree. Unless that was the last, `job` becomes what is left and the answer is
// true.
template <Reduction reduction, class T, bool by_columns, class Queue>
bool launch_level(Queue& queue, ReduceJob& job) {
  using Kernel = ReduceKernel<reduction, T, by_columns>;
  const int64_t terms = job.reduced.count, width = job.columns.count;
  const int team_size =
      by_columns ? 1 : team_size_for(divide_up(terms, 4 * Kernel::length), Kernel::max_threads);
  const int64_t piece_length = Kernel::packs_per_thread * (by_columns ? 1 : team_size * Kernel::length);
  const int64_t pieces = std::max<int64_t>(divide_up(terms, piece_length), 1);
  const int64_t packs_across = divide_up(width, Kernel::length);
  Kernel kernel{
      job, team_size, piece_length, pieces, width, packs_across, job.outer.count * pieces * packs_across};
  if (pieces > 1) {
    job.x_type = kernel.job.result_type = compute_type(job.x_type);
    job.x = kernel.job.result = queue.workspace(job.outer.count * pieces * width * size_of(job.x_type));
    make_dense(kernel.job.outer, ReducePlan::result, pieces * width);
    make_dense(kernel.job.columns, ReducePlan::result, 1);
    make_dense(job.outer, ReducePlan::x, pieces * width);
    make_dense(job.columns, ReducePlan::x, 1);
    job.reduced = Axes();
    job.reduced.append({pieces, {width}});
  }
  queue.launch(kernel, grid_for(kernel.tasks, team_size));
  return pieces > 1;
}

template <Reduction reduction, class Queue>
void run_job(Queue& queue, ReduceJob job) {
  if (job.outer.count == 0 || job.columns.count == 0) return;
  with_float_type(job.x_type, [&](auto element) {
    using T = decltype(element);
    const bool more = job.columns.count > 1 ? launch_level<reduction, T, true>(queue, job)
                                            : launch_level<reduction, T, false>(queue, job);
    if (more) run_job<reduction>(queue, job);
  });
}

template <Reduction reduction, class Queue>
void reduce(Queue& queue, const KernelCall& call) {
  const ReducePlan plan = plan_reduce(reduction, call);
  const Tensor& x = call.inputs[0];
  run_job<reduction>(
      queue, {x.data, call.outputs[0].data, x.dtype, x.dtype, plan.outer, plan.reduced, plan.columns});
}

}  // namespace prim::cuda
