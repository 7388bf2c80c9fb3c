// 16-bit floats to and from vectors of f32.
#pragma once

#include "prim/kernels/cpu/isa/lanes.h"

namespace prim::cpu::PRIM_ISA {

using Floats = Lanes<float>;
using Words = hn::Vec<Floats::BitsTag>;

// BFloat16::narrow on a whole vector, left in the upper halves. Highway's own conversion truncates.
PRIM_INLINE Words rounded_to_bf16(Floats x) {
  const Floats::BitsTag tag;
  const Words half = hn::IfThenElse(hn::TestBit(x.bits(), hn::Set(tag, 0x10000)), hn::Set(tag, 0x8000),
                                    hn::Set(tag, 0x7fff));
  return hn::IfThenElse(hn::RebindMask(tag, (x == x).raw), hn::Add(x.bits(), half),
                        hn::Or(x.bits(), hn::Set(tag, 0x400000)));
}

// Highway converts f16 with F16C on these. Its emulation elsewhere truncates.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
#define PRIM_CONVERTS_F16

// One vector of 16-bit floats as two of f32, and back. The order of the elements in between is whichever is
// cheapest.
template <DType stored>
PRIM_INLINE lane::Pair<Floats> widen_pair(const uint16_t* from) {
  if constexpr (stored == DType::bf16) {
    const Floats::BitsTag tag;
    const Words both = hn::BitCast(tag, hn::LoadU(hn::Repartition<uint16_t, Floats::Tag>(), from));
    return {Floats::from_bits(hn::ShiftLeft<16>(both)),
            Floats::from_bits(hn::And(both, hn::Set(tag, 0xffff0000)))};
  } else {
    const hn::Rebind<hwy::float16_t, Floats::Tag> tag;
    const auto* halves = reinterpret_cast<const hwy::float16_t*>(from);
    return {hn::PromoteTo(Floats::Tag(), hn::LoadU(tag, halves)),
            hn::PromoteTo(Floats::Tag(), hn::LoadU(tag, halves + Floats::width))};
  }
}

template <DType stored>
PRIM_INLINE Floats narrow_pair(Floats first, Floats second) {
  const hn::Repartition<uint16_t, Floats::Tag> tag;
  if constexpr (stored == DType::bf16) {
    const Words upper = hn::And(rounded_to_bf16(second), hn::Set(Floats::BitsTag(), 0xffff0000));
    return Floats::from_bits(hn::Or(upper, hn::ShiftRight<16>(rounded_to_bf16(first))));
  } else {
    const hn::Rebind<hwy::float16_t, Floats::Tag> halves;
    const hn::Half<decltype(tag)> half;
    return hn::BitCast(Floats::Tag(), hn::Combine(tag, hn::BitCast(half, hn::DemoteTo(halves, second.raw)),
                                                  hn::BitCast(half, hn::DemoteTo(halves, first.raw))));
  }
}
#endif

}  // namespace prim::cpu::PRIM_ISA
