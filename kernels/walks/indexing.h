// gather and scatter_add. Every index is checked before anything is read through it or written.
#pragma once

#include "prim/kernels/walks/walk.h"

namespace prim::walks {

struct Stray {
  int64_t found, index;
};

struct FindStray {
  static constexpr int operands = 1;
  const int64_t* indices;
  int64_t length;
  Stray* stray;  // where a GPU's threads race, each word is still that of some stray index

  PRIM_INLINE void operator()(const int64_t* at) const {
    const int64_t index = indices[at[0]];
    if ((index < 0 || index >= length) && stray->found == 0) *stray = {1, index};
  }
};

template <class Bits>
struct Gather {
  static constexpr int operands = 3;
  const int64_t* indices;
  const Bits* x;
  Bits* results;
  int64_t stride;

  PRIM_INLINE void operator()(const int64_t* at) const {
    results[at[2]] = x[at[1] + indices[at[0]] * stride];
  }
};

// One line, in order, so that every run adds alike.
template <class T>
struct Scatter {
  static constexpr int operands = 3;
  const int64_t* indices;
  Elements source;
  T* totals;
  Axes::Axis along;

  PRIM_INLINE void operator()(const int64_t* start) const {
    PRIM_KEEP_LOOP
    for (int64_t i = 0; i < along.size; ++i) {
      T& total = totals[start[2] + indices[start[0] + i * along.strides[0]] * along.strides[2]];
      total = multiply_add(T{1}, source.load<T>(start[1] + i * along.strides[1]), total);
    }
  }
};

template <class Walker>
IndexPlan checked_indices(Walker& walker, std::string_view op, const KernelCall& call, bool scatters) {
  const IndexPlan plan = plan_index(op, call, scatters);
  Stray stray{};
  auto* slot = static_cast<Stray*>(walker.workspace(sizeof stray));
  walker.transfer(slot, &stray, sizeof stray);
  // At no cost the CPU keeps to one thread, and so names the first.
  walker.each(plan.distinct, FindStray{static_cast<const int64_t*>(call.inputs[1].data), plan.length, slot},
              0);
  walker.transfer(&stray, slot, sizeof stray);
  if (stray.found != 0) refuse_index(op, stray.index, plan);
  return plan;
}

template <class Walker>
void gather(Walker& walker, const KernelCall& call) {
  const size_t axis = checked_indices(walker, "gather", call, false).axis;
  const Tensor &x = call.inputs[0], &index = call.inputs[1], &output = call.outputs[0];
  const bool in_place = output.data == x.data;
  const Tensor result = in_place ? temporary(walker, x.dtype, output) : output;
  Tensor starts = x;
  starts.strides[axis] = 0;
  with_bits_type(size_of(x.dtype), [&](auto bits) {
    using Bits = decltype(bits);
    const Gather<Bits> body{static_cast<const int64_t*>(index.data), static_cast<const Bits*>(x.data),
                            static_cast<Bits*>(result.data), x.strides[axis]};
    walker.each(axes_of({&index, &starts, &result}), body, 1);
  });
  if (in_place) walker.convert(result, output);
}

template <class Walker>
void scatter_add(Walker& walker, const KernelCall& call) {
  const size_t axis = checked_indices(walker, "scatter_add", call, true).axis;
  const Tensor &x = call.inputs[0], &index = call.inputs[1], &source = call.inputs[2];
  const Tensor& output = call.outputs[0];
  const DType dtype = is_float(x.dtype) ? compute_type(x.dtype) : DType::i64;
  const bool direct = dtype == x.dtype && output.data != index.data && output.data != source.data;
  const Tensor totals = direct ? output : temporary(walker, dtype, output);
  walker.convert(x, totals);
  const Lines lines = lines_of({&index, &source, &totals}, axis);
  const auto add_in = [&](auto element) {
    using T = decltype(element);
    const Scatter<T> body{static_cast<const int64_t*>(index.data), Elements::of(source),
                          static_cast<T*>(totals.data), lines.along};
    walker.each(lines.starts, body, lines.along.size);
  };
  dtype == DType::f32 ? add_in(float{}) : with_wide_type(dtype, add_in);
  if (!direct) walker.convert(totals, output);
}

}  // namespace prim::walks
