// The loops that copy, convert and select.
#include "prim/kernels/cpu/isa/narrow.h"
#include "prim/kernels/element.h"

namespace prim::cpu::PRIM_ISA {
namespace {

// Plain loops, which compilers vectorise. They go through integers, since they do not for copies of structs.
template <class To, class From>
PRIM_INLINE void convert_granule(const From* from, To* to, bool stream) {
  using Bits = BitsOfSize<sizeof(To)>;
  BitsOfSize<sizeof(From)> sources[granule];
  Bits results[granule];
  __builtin_memcpy(sources, from, sizeof sources);
  for (int64_t j = 0; j < granule; ++j)
    results[j] = bits_as<Bits>(convert_element<To>(bits_as<From>(sources[j])));
  store_granule(results, reinterpret_cast<Bits*>(to), stream);
}

// Highway's 16-bit types have the layout of ours.
template <class HighwayType>
PRIM_INLINE void widen_granule(const void* from, float* to, bool stream) {
  const hn::Rebind<HighwayType, Floats::Tag> tag;
  PRIM_UNROLL
  for (int64_t j = 0; j < granule; j += Floats::width) {
    const auto narrow = hn::LoadU(tag, static_cast<const HighwayType*>(from) + j);
    Floats(hn::PromoteTo(Floats::Tag(), narrow)).store(to + j, stream);
  }
}

using NarrowTag = hn::Rebind<uint16_t, Floats::Tag>;

template <class Narrow>
PRIM_INLINE void narrow_granule(const float* from, void* to, bool stream, Narrow narrow) {
  PRIM_UNROLL
  for (int64_t j = 0; j < granule; j += Floats::width) {
    const auto bits = narrow(Floats::load(from + j));
    if constexpr (Floats::width >= 8) {  // half of a shorter vector is too small to stream
      if (stream) {
        hn::Stream(bits, NarrowTag(), static_cast<uint16_t*>(to) + j);
        continue;
      }
    }
    hn::StoreU(bits, NarrowTag(), static_cast<uint16_t*>(to) + j);
  }
}

PRIM_INLINE void convert_granule(const BFloat16* from, float* to, bool stream) {
  widen_granule<hwy::bfloat16_t>(from, to, stream);
}

PRIM_INLINE void convert_granule(const float* from, BFloat16* to, bool stream) {
  narrow_granule(from, to, stream, [](Floats x) PRIM_LAMBDA {
    const auto upper = hn::ShiftRight<16>(rounded_to_bf16(x));
    return hn::DemoteTo(NarrowTag(), hn::BitCast(hn::RebindToSigned<Floats::Tag>(), upper));
  });
}

#ifdef PRIM_CONVERTS_F16
PRIM_INLINE void convert_granule(const Half* from, float* to, bool stream) {
  widen_granule<hwy::float16_t>(from, to, stream);
}

PRIM_INLINE void convert_granule(const float* from, Half* to, bool stream) {
  narrow_granule(from, to, stream, [](Floats x) PRIM_LAMBDA {
    return hn::BitCast(NarrowTag(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats::Tag>(), x.raw));
  });
}
#endif

template <class To, class From>
void convert(const Block& work) {
  const Block block = work;
  for (int64_t i = 0; i < block.count; i += granule) {
    if constexpr (is_16_bit_float<From> && !std::is_same_v<To, float>) {
      float wide[granule];
      convert_granule(input_at<From>(block, 0, i), wide, false);
      convert_granule(wide, output_at<To>(block, 0, i), block.stream);
    } else {
      convert_granule(input_at<From>(block, 0, i), output_at<To>(block, 0, i), block.stream);
    }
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
