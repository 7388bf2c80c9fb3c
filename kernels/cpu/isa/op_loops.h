// The loops of a family of ops. Loops copy their work first: a vector store may alias anything else.
#pragma once

#include "prim/kernels/cpu/isa/lanes.h"
#include "prim/kernels/cpu/isa/row.h"

namespace prim::cpu::PRIM_ISA {

template <class Op, bool backward, class T>
struct MapLoop {
  using V = Lanes<T>;
  using Pass = ops::Pass<Op, backward>;

  static void run(const Block& work) {
    const Block block = work;
    const Op op = *static_cast<const Op*>(block.op);
    // Interleaving vectors hides the latency of a polynomial, where there are registers enough.
    constexpr int together = sizeof(T) == 4 && sizeof(V) == 64 ? 4 : 1;
    int64_t i = 0;
    for (; i + together * V::width <= block.count; i += together * V::width) step<together>(op, block, i);
    if constexpr (together > 1) {
      for (; i < block.count; i += V::width) step<1>(op, block, i);
    }
  }

  template <int vectors>
  static PRIM_INLINE void step(const Op& op, const Block& block, int64_t first) {
    V inputs[Pass::inputs];
    decltype(Pass::apply(op, inputs)) results[vectors];
    PRIM_UNROLL
    for (int v = 0; v < vectors; ++v) {
      PRIM_UNROLL
      for (int k = 0; k < Pass::inputs; ++k) {
        const T* from = input_at<T>(block, k, first + v * V::width);
        // One stream of reordered loads can fall 15% short of memory's speed without this; two do better
        // alone.
        if (vectors > 1 && Pass::inputs == 1 && block.stream) __builtin_prefetch(from + 32 * V::width);
        inputs[k] = V::load(from);
      }
      results[v] = Pass::apply(op, inputs);
    }
    PRIM_UNROLL
    for (int v = 0; v < vectors; ++v) store(results[v], block, first + v * V::width);
  }

  static PRIM_INLINE void store(V result, const Block& block, int64_t index, int output = 0) {
    result.store(output_at<T>(block, output, index), block.stream);
  }
  static PRIM_INLINE void store(lane::Pair<V> results, const Block& block, int64_t index) {
    store(results.first, block, index, 0);
    store(results.second, block, index, 1);
  }
};

template <class Op, bool backward>
consteval OpLoops loops_of() {
  if constexpr (backward && !Op::has_gradient) {
    return {};
  } else if constexpr (IsRowOp<Op>) {
    return {.rows = {loop_over_rows<Op, backward, float>, loop_over_rows<Op, backward, double>}};
  } else {
    return {.map = {MapLoop<Op, backward, float>::run, MapLoop<Op, backward, double>::run}};
  }
}

template <class Family>
const OpLoops& op_loops(size_t index, bool backward) {
  return [&]<class... Ops>(ops::List<Ops...>) -> const OpLoops& {
    static constexpr OpLoops table[][2] = {{loops_of<Ops, false>(), loops_of<Ops, true>()}...};
    return table[index][backward ? 1 : 0];
  }(Family());
}

}  // namespace prim::cpu::PRIM_ISA
