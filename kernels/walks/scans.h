// linear_scan and running_max. A line is walked in order: a tree would multiply the factors together, and
// their product may overflow where no result does. Floats are carried in f64, as in PyTorch on the CPU.
#pragma once

#include "prim/kernels/walks/walk.h"

namespace prim::walks {

template <class T>
struct LinearScan {
  static constexpr int operands = 3;
  Elements factors, terms, results;
  Axes::Axis along;

  PRIM_INLINE void operator()(const int64_t* start) const {
    T y = 0;
    PRIM_KEEP_LOOP
    for (int64_t i = 0; i < along.size; ++i) {
      const T term = terms.load<T>(start[1] + i * along.strides[1]);
      y = i == 0 ? term : multiply_add(factors.load<T>(start[0] + i * along.strides[0]), y, term);
      results.store(start[2] + i * along.strides[2], y);
    }
  }
};

template <class T>
struct RunningMax {
  static constexpr int operands = 2;
  Elements x, results;
  Axes::Axis along;

  PRIM_INLINE void operator()(const int64_t* start) const {
    T peak = 0;
    PRIM_KEEP_LOOP
    for (int64_t i = 0; i < along.size; ++i) {
      const T next = x.load<T>(start[0] + i * along.strides[0]);
      const bool above_zero = next == peak && bits_as<int64_t>(next) == 0;  // 0 is above -0
      if (i == 0 || next > peak || next != next || above_zero) peak = next;
      results.store(start[1] + i * along.strides[1], peak);
    }
  }
};

template <class Walker>
void linear_scan(Walker& walker, const KernelCall& call) {
  const Lines lines = plan_lines("linear_scan", call, 2, first_dtype(call));
  with_wide_type(first_dtype(call), [&](auto wide) {
    const LinearScan<decltype(wide)> body{Elements::of(call.inputs[0]), Elements::of(call.inputs[1]),
                                          Elements::of(call.outputs[0]), lines.along};
    walker.each(lines.starts, body, lines.along.size);
  });
}

template <class Walker>
void running_max(Walker& walker, const KernelCall& call) {
  const Lines lines = plan_lines("running_max", call, 1, first_dtype(call));
  with_wide_type(first_dtype(call), [&](auto wide) {
    const RunningMax<decltype(wide)> body{Elements::of(call.inputs[0]), Elements::of(call.outputs[0]),
                                          lines.along};
    walker.each(lines.starts, body, lines.along.size);
  });
}

}  // namespace prim::walks
