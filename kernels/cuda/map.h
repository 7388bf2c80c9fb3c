// The GPU's elementwise driver: a thread takes one pack along the innermost axis.
#pragma once

#include "prim/kernels/cuda/float_pack.h"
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
template <int operands>
class Place {
 public:
  PRIM_INLINE Place(const MapLayout& layout, int64_t pack, int length) : layout_(layout) {
    int64_t row = 0;
    if (layout.rows.count > 1) {
      row = pack / layout.packs_per_row;
      layout.rows.locate<operands>(row, offsets_);
    }
    column_ = (pack - row * layout.packs_per_row) * length;
    count_ = count_before(layout.along.size, column_, length);
  }

  PRIM_INLINE Run run(int k, int element_size) const {
    const int64_t stride = layout_.along.strides[k];
    return {static_cast<char*>(layout_.data[k]) + (offsets_[k] + column_ * stride) * element_size, stride,
            count_};
  }

  template <class T, int length>
  PRIM_INLINE Pack<T, length> load(int k) const {
    const Run from = run(k, sizeof(T));
    return Pack<T, length>::load(static_cast<const T*>(from.first), from.stride, from.count);
  }

  template <class T, int length, class F>
  PRIM_INLINE void store(int k, F element) const {
    const Run to = run(k, sizeof(T));
    Pack<T, length>::of(element).store(static_cast<T*>(to.first), to.stride, to.count);
  }

 private:
  const MapLayout& layout_;
  int64_t offsets_[operands] = {}, column_;
  int count_;
};

// A Body has `operands`, `length()` and `operator()(place)`.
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
      body(Place<Body::operands>(layout, pack, body.length()));
    }
  }
};

inline MapLayout map_layout(const MapPlan& plan, int length) {
  MapLayout layout{.data = {}, .rows = Axes(), .along = plan.axes.inner(), .packs_per_row = 0, .packs = 0};
  for (int k = 0; k < plan.inputs + plan.outputs; ++k) layout.data[k] = plan.operands[k]->data;
  for (int axis = 0; axis + 1 < plan.axes.rank; ++axis) layout.rows.append(plan.axes.axes[axis]);
  layout.packs_per_row = divide_up(layout.along.size, length);
  layout.packs = layout.rows.count * layout.packs_per_row;
  return layout;
}

template <class Queue, class Body>
void launch_map(Queue& queue, const MapPlan& plan, const Body& body) {
  if (plan.axes.count == 0) return;
  const MapKernel<Body> kernel{map_layout(plan, body.length()), body};
  queue.launch(kernel, grid_for(kernel.layout.packs, 1));
}

// A formula on a pack, computed in T. One kernel serves f32, f16 and bf16, and takes a 16-bit pack in two
// turns, so that few copies of a formula are compiled.
template <class Op, bool backward, class T>
struct Formula {
  using Pass = ops::Pass<Op, backward>;
  using Floats = FloatPack<T>;
  static constexpr int operands = Pass::inputs + Pass::outputs;
  Op op;
  DType stored;

  PRIM_INLINE int length() const { return Floats::length(stored); }

  PRIM_INLINE void operator()(const Place<operands>& place) const {
    Floats packs[operands] = {};
    PRIM_UNROLL
    for (int k = 0; k < Pass::inputs; ++k) packs[k].load(place.run(k, Floats::element_size(stored)), stored);

    PRIM_KEEP_LOOP
    for (int left = length(); left > 0; left -= Floats::turn) {
      T values[operands][Floats::turn];
      PRIM_UNROLL
      for (int k = 0; k < Pass::inputs; ++k) packs[k].take(values[k], stored);
      PRIM_UNROLL
      for (int j = 0; j < Floats::turn; ++j) {
        Scalar<T> inputs[Pass::inputs];
        PRIM_UNROLL
        for (int k = 0; k < Pass::inputs; ++k) inputs[k] = values[k][j];
        const auto results = Pass::apply(op, inputs);
        PRIM_UNROLL
        for (int k = 0; k < Pass::outputs; ++k) values[Pass::inputs + k][j] = ops::output(results, k).raw;
      }
      PRIM_UNROLL
      for (int k = Pass::inputs; k < operands; ++k) packs[k].put(values[k], stored);
    }

    PRIM_UNROLL
    for (int k = Pass::inputs; k < operands; ++k)
      packs[k].store(place.run(k, Floats::element_size(stored)), stored);
  }
};

template <class Op, class T>
struct Comparing {
  static constexpr int operands = 3;
  static constexpr int pack = pack_length<T>;

  static PRIM_INLINE int length() { return pack; }

  PRIM_INLINE void operator()(const Place<operands>& place) const {
    const auto a = place.template load<T, pack>(0), b = place.template load<T, pack>(1);
    place.template store<Bool, pack>(
        2, [&](int j) { return Bool{Op().value(to_lane(a[j]), to_lane(b[j])).set}; });
  }
};

template <bool backward, class Queue, class Op>
void run(Queue& queue, const MapPlan& plan, const Op& op) {
  using Source = ops::Source<Op, backward>;
  const DType dtype = plan.operands[0]->dtype;
  if constexpr (IsComparison<Op>) {
    with_float_type(dtype,
                    [&](auto element) { launch_map(queue, plan, Comparing<Op, decltype(element)>()); });
  } else if (dtype == DType::f64) {
    launch_map(queue, plan, Formula<Source, backward, double>{op, dtype});
  } else {
    launch_map(queue, plan, Formula<Source, backward, float>{op, dtype});
  }
}

}  // namespace prim::cuda
