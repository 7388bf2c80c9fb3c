// The loops that copy, convert and select. Most conversions are plain loops over a granule, which compilers
// vectorise.
#include "prim/kernels/cpu/isa/lanes.h"
#include "prim/kernels/element.h"

namespace prim::cpu::PRIM_ISA {
namespace {

template <class To, class From>
PRIM_INLINE void convert_granule(const From* from, To (&to)[granule]) {
  // Through integers, since compilers do not vectorise the copy of a struct.
  BitsOfSize<sizeof(From)> sources[granule];
  BitsOfSize<sizeof(To)> results[granule];
  __builtin_memcpy(sources, from, sizeof sources);
  for (int64_t j = 0; j < granule; ++j) {
    results[j] = bits_as<BitsOfSize<sizeof(To)>>(convert_element<To>(bits_as<From>(sources[j])));
  }
  __builtin_memcpy(to, results, sizeof results);
}

// Highway's 16-bit types have the layout of ours.
template <class HighwayType>
PRIM_INLINE void widen_granule(const void* from, float (&to)[granule]) {
  const hn::Rebind<HighwayType, FullVector<float>> tag;
  PRIM_UNROLL
  for (int64_t j = 0; j < granule; j += Lanes<float>::width) {
    Lanes<float>(
        hn::PromoteTo(FullVector<float>(), hn::LoadU(tag, static_cast<const HighwayType*>(from) + j)))
        .store(to + j);
  }
}

PRIM_INLINE void convert_granule(const BFloat16* from, float (&to)[granule]) {
  widen_granule<hwy::bfloat16_t>(from, to);
}

// BFloat16::narrow on whole vectors, which is twice as fast as what compilers make of it.
PRIM_INLINE void convert_granule(const float* from, BFloat16 (&to)[granule]) {
  using V = Lanes<float>;
  const V::BitsTag wide_tag;
  const hn::Rebind<uint16_t, V::Tag> tag;
  PRIM_UNROLL
  for (int64_t j = 0; j < granule; j += V::width) {
    const V x = V::load(from + j);
    const auto odd = hn::And(hn::ShiftRight<16>(x.bits()), hn::Set(wide_tag, 1));
    const auto rounded = hn::Add(hn::Add(x.bits(), hn::Set(wide_tag, 0x7fff)), odd);
    const V kept =
        select(x == x, V::from_bits(rounded), V::from_bits(hn::Or(x.bits(), hn::Set(wide_tag, 0x400000))));
    const auto upper = hn::BitCast(hn::RebindToSigned<V::Tag>(), hn::ShiftRight<16>(kept.bits()));
    hn::StoreU(hn::DemoteTo(tag, upper), tag, reinterpret_cast<uint16_t*>(to + j));
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// Highway converts f16 with F16C here. Its emulation elsewhere truncates.
PRIM_INLINE void convert_granule(const Half* from, float (&to)[granule]) {
  widen_granule<hwy::float16_t>(from, to);
}

PRIM_INLINE void convert_granule(const float* from, Half (&to)[granule]) {
  const hn::Rebind<hwy::float16_t, FullVector<float>> tag;
  PRIM_UNROLL
  for (int64_t j = 0; j < granule; j += Lanes<float>::width) {
    hn::StoreU(hn::DemoteTo(tag, Lanes<float>::load(from + j).raw), tag,
               reinterpret_cast<hwy::float16_t*>(to + j));
  }
}
#endif

template <class To, class From>
void convert(const Block& work) {
  const Block block = work;
  for (int64_t i = 0; i < block.count; i += granule) {
    To results[granule];
    if constexpr (is_16_bit_float<From>) {
      float wide[granule];
      convert_granule(input_at<From>(block, 0, i), wide);
      convert_granule(wide, results);
    } else {
      convert_granule(input_at<From>(block, 0, i), results);
    }
    store_granule(results, output_at<To>(block, 0, i), block.stream);
  }
}

template <class Bits>
void where(const Block& work) {
  const Block block = work;
  const hn::CappedTag<Bits, granule> tag;
  const hn::Rebind<uint8_t, decltype(tag)> byte_tag;
  for (int64_t i = 0; i < block.count; i += granule) {
    Bits results[granule];
    PRIM_UNROLL
    for (size_t j = 0; j < granule; j += hn::MaxLanes(tag)) {
      const auto bytes = hn::LoadU(byte_tag, input_at<uint8_t>(block, 0, i) + j);
      hn::Vec<decltype(tag)> condition;
      if constexpr (sizeof(Bits) == 1) {
        condition = bytes;
      } else if constexpr (sizeof(Bits) == 8) {
        condition = hn::PromoteTo(tag, hn::PromoteTo(hn::Rebind<uint32_t, decltype(tag)>(), bytes));
      } else {
        condition = hn::PromoteTo(tag, bytes);
      }
      const auto chosen =
          hn::IfThenElse(hn::Eq(condition, hn::Zero(tag)), hn::LoadU(tag, input_at<Bits>(block, 2, i) + j),
                         hn::LoadU(tag, input_at<Bits>(block, 1, i) + j));
      hn::StoreU(chosen, tag, results + j);
    }
    store_granule(results, output_at<Bits>(block, 0, i), block.stream);
  }
}

}  // namespace

Loop<Block> convert_loop(DType from, DType to) {
  return with_conversion_types(
      from, to, []<class From, class To>(From, To) -> Loop<Block> { return convert<To, From>; });
}

Loop<Block> where_loop(size_t element_size) {
  return with_bits_type(element_size, []<class Bits>(Bits) -> Loop<Block> { return where<Bits>; });
}

}  // namespace prim::cpu::PRIM_ISA
