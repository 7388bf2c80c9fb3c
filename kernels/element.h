// The C++ type of each dtype's elements, and conversions among them that round once.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "prim/ir/dtype.h"
#include "prim/kernels/inline.h"

namespace prim {

template <class To, class From>
PRIM_INLINE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

// The 16-bit types narrow to nearest even, and without branches, so that loops over them vectorise.
struct BFloat16 {
  uint16_t bits;

  PRIM_INLINE float widen() const { return bits_as<float>(uint32_t{bits} << 16); }

  static PRIM_INLINE BFloat16 narrow(float x) {
#ifdef __CUDA_ARCH__
    BFloat16 result;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
#else
    const auto wide = bits_as<uint32_t>(x);
    const uint32_t rounded = wide + 0x7fff + (wide >> 16 & 1);
    return {static_cast<uint16_t>((x != x ? wide | 0x400000 : rounded) >> 16)};
#endif
  }
};

struct Half {
  uint16_t bits;

  PRIM_INLINE float widen() const {
#ifdef __CUDA_ARCH__
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
#else
    const uint32_t magnitude = bits & 0x7fff;
    const uint32_t rebiased = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
    const auto subnormal = bits_as<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
    return bits_as<float>((magnitude < 0x400 ? subnormal : rebiased) | uint32_t{bits} >> 15 << 31);
#endif
  }

  static PRIM_INLINE Half narrow(float x) {
#ifdef __CUDA_ARCH__
    Half result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
#else
    const auto wide = bits_as<uint32_t>(x);
    const uint32_t magnitude = wide & 0x7fffffff;
    const uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    // Next to 0.5, f32's numbers are as far apart as f16's subnormals.
    const uint32_t subnormal = bits_as<uint32_t>(bits_as<float>(magnitude) + 0.5f) - 0x3f000000;
    const uint32_t beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    const uint32_t narrow = magnitude >= 0x47800000 ? beyond : magnitude < 0x38800000 ? subnormal : normal;
    return {static_cast<uint16_t>(narrow | wide >> 31 << 15)};
#endif
  }
};

// One byte. Any but 0 reads as true.
enum class Bool : uint8_t {};

template <class T>
inline constexpr bool is_16_bit_float = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

template <size_t size>
using BitsOfSize = std::conditional_t<size <= 2, std::conditional_t<size == 1, uint8_t, uint16_t>,
                                      std::conditional_t<size == 4, uint32_t, uint64_t>>;

// Calls visit with a value of the dtype's element type.
template <class Visit>
auto with_element_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::f16: return visit(Half{});
    case DType::bf16: return visit(BFloat16{});
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::i8: return visit(int8_t{});
    case DType::u8: return visit(uint8_t{});
    case DType::i32: return visit(int32_t{});
    case DType::i64: return visit(int64_t{});
    default: return visit(Bool{});
  }
}

// Calls visit with an unsigned integer of that many bytes, for code that only moves elements.
template <class Visit>
auto with_bits_type(size_t size, Visit visit) {
  switch (size) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

// Calls visit(from, to) with values of the two element types. A copy is of bits, so that it changes no NaN.
template <class Visit>
auto with_conversion_types(DType from_type, DType to_type, Visit visit) {
  return with_element_type(from_type, [&]<class From>(From) {
    return with_element_type(to_type, [&]<class To>(To) {
      if constexpr (std::is_same_v<From, To>) {
        return visit(BitsOfSize<sizeof(To)>{}, BitsOfSize<sizeof(To)>{});
      } else {
        return visit(From{}, To{});
      }
    });
  });
}

// An inexact result is the neighbour whose last bit is set, so rounding it again to fewer bits is as good as
// rounding the original.
template <class From>
PRIM_INLINE float round_to_odd(From x) {
  if constexpr (std::is_same_v<From, float>) {
    return x;
  } else if constexpr (std::is_integral_v<From>) {
    const int64_t whole = x;
    const bool fits = whole > -(int64_t{1} << 53) && whole < int64_t{1} << 53;
    return round_to_odd(static_cast<double>(fits || (whole & 0x7ff) == 0 ? whole : (whole & ~0x7ff) | 0x800));
  } else {
    const auto nearest = static_cast<float>(x);
    if (nearest == x || x != x) return nearest;
    const bool overshot = x > 0 ? nearest > x : nearest < x;
    return bits_as<float>((bits_as<uint32_t>(nearest) - (overshot ? 1 : 0)) | 1);
  }
}

template <class T>
inline constexpr T lowest_of = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T highest_of = std::numeric_limits<T>::max();

// Floats truncate and saturate to integers, with NaN as 0. Integers wrap to narrower ones.
template <class To, class From>
PRIM_INLINE To convert_element(From x) {
  if constexpr (is_16_bit_float<From>) {
    return convert_element<To>(x.widen());
  } else if constexpr (std::is_same_v<From, Bool>) {
    return convert_element<To>(x == Bool{0} ? 0 : 1);
  } else if constexpr (std::is_same_v<To, Bool>) {
    return Bool{x != 0};
  } else if constexpr (is_16_bit_float<To>) {
    return To::narrow(round_to_odd(x));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (x >= static_cast<From>(highest_of<To>)) return highest_of<To>;
    if (x <= static_cast<From>(lowest_of<To>)) return lowest_of<To>;
    return x != x ? To{0} : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace prim
