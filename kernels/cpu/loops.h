// The inner loops, which are all that is compiled once per instruction set. They see only consecutive
// elements; strides, 16-bit storage and threads are the drivers'.
#pragma once

#include "prim/kernels/family.h"

namespace prim::cpu {

// A whole number of vectors under every instruction set.
inline constexpr int64_t granule = 16;
inline constexpr int64_t cache_line = 64;

// The work of an elementwise loop.
struct Block {
  const void* op;
  int64_t count;  // a multiple of the granule
  const void* inputs[max_inputs];
  int64_t index_masks[max_inputs];  // all ones, or 0 to read the same granule throughout
  void* outputs[max_outputs];
  bool stream;                // store past the cache; the outputs then start on cache lines
  DType stored = DType::f32;  // what the operands of OpLoops::narrow hold
};

// The work of a row loop.
struct Rows {
  const void* op;
  int64_t count, length;
  void* operands[RowPlan::operand_count];
  int64_t pitches[RowPlan::operand_count];
  const void* parameters[2];
  int64_t index_masks[2];  // of the parameters, as in a Block
  void* sums[2];           // of the parameters' gradients; null if none is wanted
  void* kept;              // room for a row; it and the sums are padded to a granule
  int64_t ignored_label;
  bool stream;
};

template <class Work>
using Loop = void (*)(const Work&);

// One pass of one op. The pair that fits its kind is set, for f32 and for f64.
struct OpLoops {
  Loop<Block> map[2];
  Loop<Rows> rows[2];
  Loop<Block>
      narrow;  // for f16 and bf16 as they are stored, 64 at a time; without it they are staged through f32
};

struct ReduceLoops {
  void (*fold)(void* result, const void* terms, int64_t count);      // many to one; count > 0
  void (*combine)(void* results, const void* terms, int64_t count);  // element by element
};

#define PRIM_DECLARE_LOOPS(isa)                                 \
  namespace isa {                                               \
  template <class Family>                                       \
  const OpLoops& op_loops(size_t index, bool backward);         \
  Loop<Block> convert_loop(DType from, DType to);               \
  Loop<Block> where_loop(size_t element_size);                  \
  ReduceLoops reduce_loops(Reduction reduction, DType compute); \
  }
PRIM_DECLARE_LOOPS(portable)
PRIM_DECLARE_LOOPS(avx2)
PRIM_DECLARE_LOOPS(avx512)
#undef PRIM_DECLARE_LOOPS

}  // namespace prim::cpu
