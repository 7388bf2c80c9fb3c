// The GPU's kernels that copy, convert and select.
#pragma once

#include "prim/kernels/cuda/map.h"
#include "prim/kernels/cuda/walker.h"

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

// Any pair of types, an element at a time, by way of a type that holds the source exactly.
template <class Wide>
struct AnyConversion {
  static constexpr int operands = 2;
  walks::Elements from, to;
  bool to_float;

  PRIM_INLINE void operator()(const int64_t* at) const {
    const Wide x = from.load<Wide>(at[0]);
    to_float ? to.store_float(at[1], x) : to.store_integer(at[1], x);
  }
};

// Copies, and conversions between f32 and its storage types, repay a kernel each that moves whole packs.
template <class A, class B>
inline constexpr bool converts_by_packs =
    std::is_same_v<A, B> || (std::is_same_v<A, float> && is_16_bit_float<B>) ||
    (std::is_same_v<B, float> && is_16_bit_float<A>);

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
  const auto source = walks::Elements::of(call.inputs[0]), target = walks::Elements::of(call.outputs[0]);
  bool launched = false;
  with_conversion_types(source.dtype, target.dtype, [&](auto from, auto to) {
    if constexpr (converts_by_packs<decltype(from), decltype(to)>) {
      launch_map(queue, plan, Conversion<decltype(to), decltype(from)>());
      launched = true;
    }
  });
  if (launched) return;
  walks::with_wide_type(source.dtype, [&](auto wide) {
    launch_walk(queue, plan.axes, AnyConversion<decltype(wide)>{source, target, is_float(target.dtype)});
  });
}

template <class Queue>
void where(Queue& queue, const KernelCall& call) {
  const MapPlan plan = plan_where(call);
  with_bits_type(size_of(call.outputs[0].dtype),
                 [&](auto bits) { launch_map(queue, plan, Selection<decltype(bits)>()); });
}

}  // namespace prim::cuda
