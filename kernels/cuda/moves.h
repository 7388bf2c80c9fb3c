// The GPU's kernels that copy, convert and select.
#pragma once

#include "prim/kernels/cuda/map.h"

namespace prim::cuda {

template <class To, class From>
struct Conversion {
  static constexpr int pack = std::min(pack_length<To>, pack_length<From>);
  static constexpr int operands = 2;

  static PRIM_INLINE int length() { return pack; }

  PRIM_INLINE void operator()(const Place<operands>& place) const {
    const auto from = place.template load<From, pack>(0);
    place.template store<To, pack>(1, [&](int j) { return convert_element<To>(from[j]); });
  }
};

template <class Bits>
struct Selection {
  static constexpr int pack = pack_length<Bits>;
  static constexpr int operands = 4;

  static PRIM_INLINE int length() { return pack; }

  PRIM_INLINE void operator()(const Place<operands>& place) const {
    const auto condition = place.template load<uint8_t, pack>(0);
    const auto a = place.template load<Bits, pack>(1), b = place.template load<Bits, pack>(2);
    place.template store<Bits, pack>(3, [&](int j) { return condition[j] != 0 ? a[j] : b[j]; });
  }
};

template <class Queue>
void convert(Queue& queue, const KernelCall& call) {
  const MapPlan plan = plan_convert(call);
  with_conversion_types(call.inputs[0].dtype, call.outputs[0].dtype, [&](auto from, auto to) {
    launch_map(queue, plan, Conversion<decltype(to), decltype(from)>());
  });
}

template <class Queue>
void where(Queue& queue, const KernelCall& call) {
  const MapPlan plan = plan_where(call);
  with_bits_type(size_of(call.outputs[0].dtype),
                 [&](auto bits) { launch_map(queue, plan, Selection<decltype(bits)>()); });
}

}  // namespace prim::cuda
