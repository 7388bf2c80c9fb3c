// The f64 reference's inner loops, compiled once per instruction set.
#pragma once

#include <cstdint>

#include "prim/backends/per_isa.h"
#include "prim/primitives/primitive.h"

namespace prim {

// The loops work in whole groups of this many elements.
inline constexpr int64_t double_group = 8;

struct DoubleLoops {
  // `to` may be one of the operands.
  void (*map)(Primitive primitive, const double* a, const double* b, const double* c, double* to,
              int64_t count);
  // This one stops at `count` exactly.
  void (*widen)(const float* from, double* to, int64_t count);
  // Row-major matrices: rows x depth, times depth x columns.
  void (*multiply)(const double* a, const double* b, double* to, int64_t rows, int64_t depth,
                   int64_t columns);
};

PRIM_DECLARE_PER_ISA(DoubleLoops, double_loops)

}  // namespace prim
