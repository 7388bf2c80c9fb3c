// The GPU's elementwise driver: a thread takes one pack along the innermost axis.
#pragma once

#include "prim/kernels/cuda/launch.h"
#include "prim/kernels/cuda/pack.h"
#include "prim/kernels/cuda/scalar.h"
#include "prim/kernels/family.h"

namespace prim::cuda {

struct MapLayout {
  void* data[max_operands];
  Axes rows;
  Axes::Axis along;
  int64_t packs_per_row, packs;
};

// One pack's place in every operand.
template <int length, int operands>
class Place {
 public:
  PRIM_INLINE Place(const MapLayout& layout, int64_t pack) : layout_(layout) {
    const int64_t row = layout.rows.count == 1 ? 0 : pack / layout.packs_per_row;
    column_ = (pack - row * layout.packs_per_row) * length;
    count_ = count_before(layout.along.size, column_, length);
    layout.rows.locate<operands>(row, offsets_);
  }

  template <class T>
  PRIM_INLINE Pack<T, length> load(int k) const {
    return Pack<T, length>::load(address<T>(k), layout_.along.strides[k], count_);
  }

  template <class T, class F>
  PRIM_INLINE void store(int k, F element) const {
    Pack<T, length>::of(element).store(address<T>(k), layout_.along.strides[k], count_);
  }

 private:
  template <class T>
  PRIM_INLINE T* address(int k) const {
    return static_cast<T*>(layout_.data[k]) + offsets_[k] + column_ * layout_.along.strides[k];
  }

  const MapLayout& layout_;
  int64_t offsets_[operands], column_;
  int count_;
};

// A Body has `length`, `operands` and `operator()(place)`.
template <class Body>
struct MapKernel {
  static constexpr int max_threads = 128;
  MapLayout layout;
  Body body;

  template <class Thread>
  PRIM_INLINE void operator()(Thread& thread) const {
    const Team<Thread> team(thread, 1);
    PRIM_KEEP_LOOP
    for (int64_t pack = team.index(); pack < layout.packs; pack += team.count()) {
      body(Place<Body::length, Body::operands>(layout, pack));
    }
  }
};

template <class Queue, class Body>
void launch_map(Queue& queue, const MapPlan& plan, const Body& body) {
  if (plan.axes.count == 0) return;
  MapLayout layout{.data = {}, .rows = Axes(), .along = plan.axes.inner(), .packs_per_row = 0, .packs = 0};
  for (int k = 0; k < Body::operands; ++k) layout.data[k] = plan.operands[k]->data;
  for (int axis = 0; axis + 1 < plan.axes.rank; ++axis) layout.rows.append(plan.axes.axes[axis]);
  layout.packs_per_row = divide_up(layout.along.size, Body::length);
  layout.packs = layout.rows.count * layout.packs_per_row;
  queue.launch(MapKernel<Body>{layout, body}, grid_for(layout.packs, 1));
}

template <class Op, bool backward, class T>
struct Formula {
  using Pass = ops::Pass<Op, backward>;
  static constexpr int length = pack_length<T>;
  static constexpr int operands = Pass::inputs + Pass::outputs;
  Op op;

  PRIM_INLINE void operator()(const Place<length, operands>& place) const {
    Pack<T, length> packs[Pass::inputs];
    PRIM_UNROLL
    for (int k = 0; k < Pass::inputs; ++k) packs[k] = place.template load<T>(k);

    LaneFor<T> inputs[Pass::inputs];
    decltype(Pass::apply(op, inputs)) results[length];
    PRIM_UNROLL
    for (int j = 0; j < length; ++j) {
      PRIM_UNROLL
      for (int k = 0; k < Pass::inputs; ++k) inputs[k] = to_lane(packs[k][j]);
      results[j] = Pass::apply(op, inputs);
    }

    if constexpr (IsComparison<Op>) {
      place.template store<Bool>(Pass::inputs, [&](int j) { return Bool{results[j].set}; });
    } else if constexpr (Pass::outputs == 1) {
      place.template store<T>(Pass::inputs, [&](int j) { return convert_element<T>(results[j].raw); });
    } else {
      place.template store<T>(Pass::inputs, [&](int j) { return convert_element<T>(results[j].first.raw); });
      place.template store<T>(Pass::inputs + 1,
                              [&](int j) { return convert_element<T>(results[j].second.raw); });
    }
  }
};

template <bool backward, class Queue, class Op>
void run(Queue& queue, const MapPlan& plan, const Op& op) {
  with_float_type(plan.operands[0]->dtype, [&](auto element) {
    launch_map(queue, plan, Formula<Op, backward, decltype(element)>{op});
  });
}

}  // namespace prim::cuda
