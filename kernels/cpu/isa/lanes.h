// The CPU's lane type: a Highway vector of the instruction set that this file is compiled for.
#pragma once

#include <hwy/highway.h>
#include <math.h>  // NOLINT(modernize-deprecated-headers): the C functions are not inline

#include "prim/kernels/cpu/loops.h"
#include "prim/kernels/math/lane.h"

namespace prim::cpu::PRIM_ISA {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using FullVector = hn::CappedTag<T, granule>;

template <class T>
struct Mask {
  hn::Mask<FullVector<T>> raw;

  friend PRIM_INLINE Mask operator&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
  friend PRIM_INLINE Mask operator|(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
  friend PRIM_INLINE Mask operator!(Mask a) { return {hn::Not(a.raw)}; }
  friend PRIM_INLINE bool any(Mask a) { return !hn::AllFalse(FullVector<T>(), a.raw); }
};

template <class T>
struct Lanes {
  using Element = T;
  using Tag = FullVector<T>;
  using BitsTag = hn::RebindToUnsigned<Tag>;
  using Format = lane::Format<T>;
  static constexpr int64_t width = hn::MaxLanes(Tag());
  static constexpr bool fused = HWY_NATIVE_FMA != 0;

  hn::Vec<Tag> raw;

  Lanes() = default;
  PRIM_INLINE Lanes(hn::Vec<Tag> vector) : raw(vector) {}  // NOLINT(google-explicit-constructor)
  // NOLINTNEXTLINE(google-explicit-constructor)
  PRIM_INLINE Lanes(double constant) : raw(hn::Set(Tag(), static_cast<T>(constant))) {}

  static PRIM_INLINE Lanes load(const T* from) { return hn::LoadU(Tag(), from); }

  // Streaming needs an aligned address.
  PRIM_INLINE void store(T* to, bool stream = false) const {
    if (stream) return hn::Stream(raw, Tag(), to);
    hn::StoreU(raw, Tag(), to);
  }

  static PRIM_INLINE Mask<T> first(int64_t count) { return {hn::FirstN(Tag(), count)}; }

  // These touch only `count` elements. The other lanes load as 0.
  static PRIM_INLINE Lanes load_first(const T* from, int64_t count) {
#if HWY_TARGET <= HWY_AVX3
    return hn::MaskedLoad(first(count).raw, Tag(), from);
#else
    T padded[width] = {};
    __builtin_memcpy(padded, from, count * sizeof(T));
    return load(padded);
#endif
  }
  PRIM_INLINE void store_first(T* to, int64_t count) const {
#if HWY_TARGET <= HWY_AVX3
    hn::BlendedStore(raw, first(count).raw, Tag(), to);
#else
    T padded[width];
    store(padded);
    __builtin_memcpy(to, padded, count * sizeof(T));
#endif
  }

  // Across the lanes, into every lane. The largest may miss a NaN.
  PRIM_INLINE Lanes total() const { return hn::SumOfLanes(Tag(), raw); }
  PRIM_INLINE Lanes largest() const { return hn::MaxOfLanes(Tag(), raw); }

  friend PRIM_INLINE Lanes operator+(Lanes a, Lanes b) { return hn::Add(a.raw, b.raw); }
  friend PRIM_INLINE Lanes operator-(Lanes a, Lanes b) { return hn::Sub(a.raw, b.raw); }
  friend PRIM_INLINE Lanes operator*(Lanes a, Lanes b) { return hn::Mul(a.raw, b.raw); }
  friend PRIM_INLINE Lanes operator/(Lanes a, Lanes b) { return hn::Div(a.raw, b.raw); }
  friend PRIM_INLINE Lanes operator-(Lanes a) { return hn::Neg(a.raw); }
  friend PRIM_INLINE Mask<T> operator<(Lanes a, Lanes b) { return {hn::Lt(a.raw, b.raw)}; }
  friend PRIM_INLINE Mask<T> operator<=(Lanes a, Lanes b) { return {hn::Le(a.raw, b.raw)}; }
  friend PRIM_INLINE Mask<T> operator>(Lanes a, Lanes b) { return b < a; }
  friend PRIM_INLINE Mask<T> operator>=(Lanes a, Lanes b) { return b <= a; }
  friend PRIM_INLINE Mask<T> operator==(Lanes a, Lanes b) { return {hn::Eq(a.raw, b.raw)}; }
  friend PRIM_INLINE Lanes select(Mask<T> mask, Lanes a, Lanes b) {
    return hn::IfThenElse(mask.raw, a.raw, b.raw);
  }

  friend PRIM_INLINE Lanes mul_add(Lanes a, Lanes b, Lanes c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
  friend PRIM_INLINE Lanes abs(Lanes x) { return hn::Abs(x.raw); }
  friend PRIM_INLINE Lanes copysign(Lanes x, Lanes sign) { return hn::CopySign(x.raw, sign.raw); }
  friend PRIM_INLINE Lanes sqrt(Lanes x) { return hn::Sqrt(x.raw); }

  friend PRIM_INLINE Lanes floor(Lanes x) {
    if constexpr (fused) {
      return hn::Floor(x.raw);
    } else {
      // Highway's emulation goes through integer conversions that lose the sign of -0.
      const Lanes whole = 1 / Format::epsilon;
      const Lanes nearest = copysign(abs(x) + whole - whole, x);
      return select(abs(x) < whole, select(nearest > x, nearest - 1, nearest), x);
    }
  }

  friend PRIM_INLINE Lanes power_of_two(Lanes n) {
    return from_bits(hn::ShiftLeft<Format::fraction_bits>((n + (Format::rounder + Format::bias)).bits()));
  }

  friend PRIM_INLINE lane::Scaled<Lanes> unpack(Lanes x) {
    const auto field = hn::ShiftRight<Format::fraction_bits>(x.bits());
    return {hn::Or(hn::AndNot(Lanes(-lane::infinity).raw, x.raw), Lanes(1).raw),
            from_bits(hn::Or(field, Lanes(Format::rounder).bits())) - (Format::rounder + Format::bias)};
  }

  friend PRIM_INLINE Lanes sin(Lanes x) {
    return each(x, x, [](T a, T) PRIM_LAMBDA {
      return static_cast<T>(sizeof(T) == 4 ? ::sinf(a) : ::sin(double{a}));
    });
  }
  friend PRIM_INLINE Lanes cos(Lanes x) {
    return each(x, x, [](T a, T) PRIM_LAMBDA {
      return static_cast<T>(sizeof(T) == 4 ? ::cosf(a) : ::cos(double{a}));
    });
  }
  friend PRIM_INLINE Lanes fmod(Lanes x, Lanes y) {
    return each(x, y, [](T a, T b) PRIM_LAMBDA {
      return static_cast<T>(sizeof(T) == 4 ? ::fmodf(a, b) : ::fmod(double{a}, double{b}));
    });
  }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  // x86 returns the second operand unless the first is strictly beyond it.
  friend PRIM_INLINE Lanes at_most(Lanes x, Lanes bound) { return hn::Min(bound.raw, x.raw); }
  friend PRIM_INLINE Lanes at_least(Lanes x, Lanes bound) { return hn::Max(bound.raw, x.raw); }
#endif

#if HWY_TARGET <= HWY_AVX3
  friend PRIM_INLINE Lanes scale(Lanes x, Lanes n) {
    if constexpr (sizeof(T) == 4) {
      return hn::Vec<Tag>{_mm512_scalef_ps(x.raw.raw, n.raw.raw)};
    } else {
      return hn::Vec<Tag>{_mm512_scalef_pd(x.raw.raw, n.raw.raw)};
    }
  }

  friend PRIM_INLINE lane::Scaled<Lanes> split(Lanes x) {
    constexpr auto unsigned_or_nan =
        static_cast<_MM_MANTISSA_SIGN_ENUM>(_MM_MANT_SIGN_zero | _MM_MANT_SIGN_nan);
    using Raw = hn::Vec<Tag>;
    if constexpr (sizeof(T) == 4) {
      const __m512 significand = _mm512_getmant_ps(x.raw.raw, _MM_MANT_NORM_p75_1p5, unsigned_or_nan);
      return {Raw{significand}, Raw{_mm512_getexp_ps(x.raw.raw) - _mm512_getexp_ps(significand)}};
    } else {
      const __m512d significand = _mm512_getmant_pd(x.raw.raw, _MM_MANT_NORM_p75_1p5, unsigned_or_nan);
      return {Raw{significand}, Raw{_mm512_getexp_pd(x.raw.raw) - _mm512_getexp_pd(significand)}};
    }
  }
#endif

  PRIM_INLINE hn::Vec<BitsTag> bits() const { return hn::BitCast(BitsTag(), raw); }
  static PRIM_INLINE Lanes from_bits(hn::Vec<BitsTag> bits) { return hn::BitCast(Tag(), bits); }

  template <class Function>
  static PRIM_INLINE Lanes each(Lanes x, Lanes y, Function function) {
    T first[width], second[width];
    x.store(first);
    y.store(second);
    for (int64_t i = 0; i < width; ++i) first[i] = function(first[i], second[i]);
    return load(first);
  }
};

// Stores a granule of any type from a local array, which the compiler keeps in registers.
template <class T>
PRIM_INLINE void store_granule(const T (&elements)[granule], T* to, bool stream) {
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  constexpr size_t words = granule * sizeof(T) / sizeof(Word);
  const hn::CappedTag<Word, words> tag;
  PRIM_UNROLL
  for (size_t i = 0; i < words; i += hn::MaxLanes(tag)) {
    hn::Vec<decltype(tag)> vector;
    __builtin_memcpy(static_cast<void*>(&vector), reinterpret_cast<const char*>(elements) + i * sizeof(Word),
                     sizeof vector);
    if (stream) {
      hn::Stream(vector, tag, reinterpret_cast<Word*>(to) + i);
    } else {
      __builtin_memcpy(reinterpret_cast<char*>(to) + i * sizeof(Word), &vector, sizeof vector);
    }
  }
}

// An input of a block, at element `index`.
template <class T>
PRIM_INLINE const T* input_at(const Block& block, int input, int64_t index) {
  return static_cast<const T*>(block.inputs[input]) + (index & block.index_masks[input]);
}

template <class T>
PRIM_INLINE T* output_at(const Block& block, int output, int64_t index) {
  return static_cast<T*>(block.outputs[output]) + index;
}

}  // namespace prim::cpu::PRIM_ISA
