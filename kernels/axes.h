// An index space that several operands share, each with its own strides.
#pragma once

#include <cstdint>

#include "prim/ir/extents.h"
#include "prim/kernels/inline.h"

namespace prim {

inline constexpr int max_inputs = 4;
inline constexpr int max_outputs = 3;
inline constexpr int max_operands = max_inputs + max_outputs;

// Elements are numbered in row-major order. There is always an axis, if only of size 1.
struct Axes {
  struct Axis {
    int64_t size;
    int64_t strides[max_operands];
  };

  int rank;
  int64_t count;
  Axis axes[max_rank];

  Axes() : rank(1), count(1) { axes[0] = {1, {}}; }

  // Adds an innermost axis. One that only continues the last is merged with it, and one of size 1 is dropped.
  void append(const Axis& axis);

  PRIM_INLINE const Axis& inner() const { return axes[rank - 1]; }

  // The offsets of an element in the `operands` operands that start with number `first`.
  template <int operands>
  PRIM_INLINE void locate(int64_t index, int64_t* offsets, int first = 0) const {
    PRIM_UNROLL
    for (int k = 0; k < operands; ++k) offsets[k] = 0;
    PRIM_KEEP_LOOP
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int64_t outer = axis == 0 ? 0 : index / axes[axis].size;
      const int64_t position = index - outer * axes[axis].size;
      PRIM_UNROLL
      for (int k = 0; k < operands; ++k) offsets[k] += position * axes[axis].strides[first + k];
      index = outer;
    }
  }

  PRIM_INLINE int64_t offset(int64_t index, int operand) const {
    int64_t result;
    locate<1>(index, &result, operand);
    return result;
  }
};

PRIM_INLINE int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace prim
