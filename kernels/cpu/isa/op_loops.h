// The loops of a family of ops. Loops copy their work first: a vector store may alias anything else.
#pragma once

#include "prim/kernels/cpu/isa/narrow.h"
#include "prim/kernels/cpu/isa/row.h"

namespace prim::cpu::PRIM_ISA {

// The same value, of which the compiler knows nothing. It keeps a branch from being taken out of a loop,
// which would compile the loop once for each side.
template <class T>
PRIM_INLINE T opaque(T x) {
  asm volatile("" : "+r"(x));
  return x;
}

// A few consecutive vectors of each of a block's inputs, or of each of its outputs. An even number of f32
// vectors may be stored in 16 bits.
template <class T, int operands, int vectors>
struct Group {
  using V = Lanes<T>;
  V values[operands][vectors];

  PRIM_INLINE void load(const Block& block, int64_t first) {
#ifdef PRIM_CONVERTS_F16
    if constexpr (sizeof(T) == 4 && vectors > 1) {
      if (opaque(block.stored) == DType::bf16) return widen<DType::bf16>(block, first);
      if (opaque(block.stored) == DType::f16) return widen<DType::f16>(block, first);
    }
#endif
    const bool ahead = opaque(block.stream);
    each<1>([&](int k, int v) PRIM_LAMBDA {
      const T* from = input_at<T>(block, k, first + v * V::width);
      // One stream of reordered loads can fall 15% short of memory's speed without this; two do better alone.
      if (vectors == 4 && operands == 1 && ahead) __builtin_prefetch(from + 32 * V::width);
      values[k][v] = V::load(from);
    });
  }

  PRIM_INLINE void store(const Block& block, int64_t first) {
#ifdef PRIM_CONVERTS_F16
    if constexpr (sizeof(T) == 4 && vectors > 1) {
      if (opaque(block.stored) != DType::f32) {
        block.stored == DType::bf16 ? narrow<DType::bf16>() : narrow<DType::f16>();
        return write<uint16_t>(block, first);
      }
    }
#endif
    write<T>(block, first);
  }

 private:
  template <int step, class Visit>
  static PRIM_INLINE void each(Visit visit) {
    PRIM_UNROLL
    for (int k = 0; k < operands; ++k) {
      PRIM_UNROLL
      for (int v = 0; v < vectors; v += step) visit(k, v);
    }
  }

  template <class Stored>
  PRIM_INLINE void write(const Block& block, int64_t first) const {
    const auto write_all = [&](bool stream) PRIM_LAMBDA {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): the two types may be the same
      each<sizeof(T) / sizeof(Stored)>([&](int k, int v) PRIM_LAMBDA {
        values[k][v].store(reinterpret_cast<T*>(output_at<Stored>(block, k, first + v * V::width)), stream);
      });
    };
    opaque(block.stream) ? write_all(true) : write_all(false);
  }

#ifdef PRIM_CONVERTS_F16
  template <DType stored>
  PRIM_INLINE void widen(const Block& block, int64_t first) {
    each<2>([&](int k, int v) PRIM_LAMBDA {
      const lane::Pair<V> pair = widen_pair<stored>(input_at<uint16_t>(block, k, first + v * V::width));
      values[k][v] = pair.first;
      values[k][v + 1] = pair.second;
    });
  }

  template <DType stored>
  PRIM_INLINE void narrow() {
    each<2>([&](int k, int v)
                PRIM_LAMBDA { values[k][v] = narrow_pair<stored>(values[k][v], values[k][v + 1]); });
  }
#endif
};

template <class Op, bool backward, class T>
struct LaneLoop {
  using V = Lanes<T>;
  using Pass = ops::Pass<Op, backward>;
  // Interleaving vectors hides the latency of a polynomial, where there are registers enough.
  static constexpr int together = sizeof(T) == 4 && sizeof(V) > 16 ? sizeof(V) / 16 : 1;

  static void run(const Block& work) {
    const Block block = work;
    const Op op = *static_cast<const Op*>(block.op);
    int64_t i = 0;
    for (; i + together * V::width <= block.count; i += together * V::width) step<together>(op, block, i);
    if constexpr (together * V::width > granule) {
      for (; i < block.count; i += V::width) step<1>(op, block, i);
    }
  }

  template <int vectors>
  static PRIM_INLINE void step(const Op& op, const Block& block, int64_t first) {
    Group<T, Pass::inputs, vectors> inputs;
    Group<T, Pass::outputs, vectors> outputs;
    inputs.load(block, first);
    PRIM_UNROLL
    for (int v = 0; v < vectors; ++v) {
      V arguments[Pass::inputs];
      PRIM_UNROLL
      for (int k = 0; k < Pass::inputs; ++k) arguments[k] = inputs.values[k][v];
      const auto results = Pass::apply(op, arguments);
      PRIM_UNROLL
      for (int k = 0; k < Pass::outputs; ++k) outputs.values[k][v] = ops::output(results, k);
    }
    outputs.store(block, first);
  }
};

// The arithmetic primitives have loops of their own.
template <class Op, bool backward, class T>
struct MapLoop : LaneLoop<Op, backward, T> {};

template <class Op, bool backward>
consteval OpLoops loops_of() {
  if constexpr (backward && !Op::has_gradient) {
    return {};
  } else if constexpr (IsRowOp<Op>) {
    return {.rows = {loop_over_rows<Op, backward, float>, loop_over_rows<Op, backward, double>}};
  } else {
    using Source = ops::Source<Op, backward>;
    OpLoops loops{.map = {MapLoop<Source, backward, float>::run, MapLoop<Source, backward, double>::run}};
#ifdef PRIM_CONVERTS_F16
    if constexpr (!IsComparison<Op>) loops.narrow = LaneLoop<Source, backward, float>::run;
#endif
    return loops;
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
