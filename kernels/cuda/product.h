// The GPU's matrix product. A block makes a square tile of the result from slabs of a and b in shared memory,
// and each thread a 4 x 4 share of it in registers.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): CUDA's overloads are in the global namespace

#include "prim/kernels/cuda/moves.h"
#include "prim/kernels/cuda/walker.h"

namespace prim::cuda {

template <class T>
struct ProductKernel {
  static constexpr int side = 16, share = 4, tile = side * share, slab_depth = 16;
  static constexpr int max_threads = side * side;
  using Slab = T[slab_depth][tile + 1];  // the odd length spreads a column over the banks
  struct Slabs {
    Slab a, b;
  };

  walks::ProductPlan plan;
  walks::Elements a, b, results;
  int64_t tiles_down, tiles_across;

  template <class Thread>
  PRIM_INLINE void operator()(Thread& thread) const {
    Slabs& slabs = thread.template storage<Slabs>();
    const int down = thread.index() / side, across = thread.index() % side;
    const int64_t tiles = tiles_down * tiles_across;
    for (int64_t task = thread.block(); task < plan.batches.count * tiles; task += thread.blocks()) {
      int64_t batch[3];
      plan.batches.template locate<3>(task / tiles, batch);
      const int64_t row = task % tiles / tiles_across * tile, column = task % tiles_across * tile;
      T totals[share][share] = {};
      for (int64_t k = 0; k < plan.depth; k += slab_depth) {
        thread.synchronize();  // the last slabs have been read
        fill(slabs.a, thread.index(), a, batch[0] + row * plan.a.row + k * plan.a.column, plan.a.row,
             plan.a.column, plan.rows - row, plan.depth - k);
        fill(slabs.b, thread.index(), b, batch[1] + column * plan.b.column + k * plan.b.row, plan.b.column,
             plan.b.row, plan.columns - column, plan.depth - k);
        thread.synchronize();
        for (int step = 0; step < slab_depth; ++step) {
          PRIM_UNROLL
          for (int n = 0; n < share * share; ++n) {
            T& total = totals[n / share][n % share];
            total = ::fma(slabs.a[step][down + n / share * side], slabs.b[step][across + n % share * side],
                          total);
          }
        }
      }
      PRIM_UNROLL
      for (int n = 0; n < share * share; ++n) {
        const int64_t i = row + down + n / share * side, j = column + across + n % share * side;
        if (i < plan.rows && j < plan.columns)
          results.store(batch[2] + i * plan.result.row + j * plan.result.column,
                        totals[n / share][n % share]);
      }
    }
  }

 private:
  // Neighbouring threads read neighbouring elements, whichever way the operand lies. Past its ends are zeros.
  static PRIM_INLINE void fill(Slab& slab, int thread, const walks::Elements& from, int64_t start,
                               int64_t stride, int64_t depth_stride, int64_t length, int64_t depth) {
    PRIM_KEEP_LOOP
    for (int n = thread; n < slab_depth * tile; n += max_threads) {
      const int i = stride == 1 ? n % tile : n / slab_depth, k = stride == 1 ? n / tile : n % slab_depth;
      slab[k][i] = i < length && k < depth ? from.load<T>(start + i * stride + k * depth_stride) : T{0};
    }
  }
};

template <class Queue>
void matmul(Walker<Queue>& walker, const KernelCall& call) {
  using walks::Elements;
  walks::expect_product(call);
  const Tensor &a = call.inputs[0], &b = call.inputs[1], &output = call.outputs[0];
  if (output.count() == 0) return;
  const bool in_place = output.data == a.data || output.data == b.data;
  const Tensor result = in_place ? walks::temporary(walker, output.dtype, output) : output;
  const walks::ProductPlan plan = walks::plan_product(a, b, result);
  const auto multiply_in = [&](auto element) {
    using Kernel = ProductKernel<decltype(element)>;
    const int64_t down = divide_up(plan.rows, Kernel::tile), across = divide_up(plan.columns, Kernel::tile);
    walker.queue.launch(Kernel{plan, Elements::of(a), Elements::of(b), Elements::of(result), down, across},
                        grid_for(plan.batches.count * down * across, Kernel::max_threads));
  };
  output.dtype == DType::f64 ? multiply_in(double{}) : multiply_in(float{});
  if (in_place) walker.convert(result, output);
}

}  // namespace prim::cuda
