// The GPU's lane type: one number in each thread. It also compiles for the host, where the tests run it.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): CUDA's overloads are in the global namespace

#include "prim/kernels/element.h"
#include "prim/kernels/math/lane.h"

namespace prim::cuda {

struct Flag {
  bool set;

  friend PRIM_INLINE Flag operator&(Flag a, Flag b) { return {a.set && b.set}; }
  friend PRIM_INLINE Flag operator|(Flag a, Flag b) { return {a.set || b.set}; }
  friend PRIM_INLINE Flag operator!(Flag a) { return {!a.set}; }
  friend PRIM_INLINE bool any(Flag a) { return a.set; }
};

template <class T>
struct Scalar {
  using Element = T;
  using Bits = BitsOfSize<sizeof(T)>;
  using Format = lane::Format<T>;
  static constexpr bool fused = true;

  T raw;

  Scalar() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  PRIM_INLINE Scalar(Number x) : raw(static_cast<T>(x)) {}  // NOLINT(google-explicit-constructor)

  friend PRIM_INLINE Scalar operator+(Scalar a, Scalar b) { return a.raw + b.raw; }
  friend PRIM_INLINE Scalar operator-(Scalar a, Scalar b) { return a.raw - b.raw; }
  friend PRIM_INLINE Scalar operator*(Scalar a, Scalar b) { return a.raw * b.raw; }
  friend PRIM_INLINE Scalar operator/(Scalar a, Scalar b) { return a.raw / b.raw; }
  friend PRIM_INLINE Scalar operator-(Scalar a) { return -a.raw; }
  friend PRIM_INLINE Flag operator<(Scalar a, Scalar b) { return {a.raw < b.raw}; }
  friend PRIM_INLINE Flag operator<=(Scalar a, Scalar b) { return {a.raw <= b.raw}; }
  friend PRIM_INLINE Flag operator>(Scalar a, Scalar b) { return {a.raw > b.raw}; }
  friend PRIM_INLINE Flag operator>=(Scalar a, Scalar b) { return {a.raw >= b.raw}; }
  friend PRIM_INLINE Flag operator==(Scalar a, Scalar b) { return {a.raw == b.raw}; }
  friend PRIM_INLINE Scalar select(Flag flag, Scalar a, Scalar b) { return flag.set ? a.raw : b.raw; }

  friend PRIM_INLINE Scalar mul_add(Scalar a, Scalar b, Scalar c) { return ::fma(a.raw, b.raw, c.raw); }
  friend PRIM_INLINE Scalar abs(Scalar x) { return ::fabs(x.raw); }
  friend PRIM_INLINE Scalar copysign(Scalar x, Scalar sign) { return ::copysign(x.raw, sign.raw); }
  friend PRIM_INLINE Scalar sqrt(Scalar x) { return ::sqrt(x.raw); }
  friend PRIM_INLINE Scalar floor(Scalar x) { return ::floor(x.raw); }
  friend PRIM_INLINE Scalar sin(Scalar x) { return ::sin(x.raw); }
  friend PRIM_INLINE Scalar cos(Scalar x) { return ::cos(x.raw); }
  friend PRIM_INLINE Scalar fmod(Scalar a, Scalar b) { return ::fmod(a.raw, b.raw); }

  friend PRIM_INLINE Scalar power_of_two(Scalar n) {
    return bits_as<T>((n + (Format::rounder + Format::bias)).bits() << Format::fraction_bits);
  }

  friend PRIM_INLINE lane::Scaled<Scalar> unpack(Scalar x) {
    const Bits fraction = x.bits() & ((Bits{1} << Format::fraction_bits) - 1);
    return {bits_as<T>(fraction | Scalar(1).bits()),
            static_cast<int>(x.bits() >> Format::fraction_bits) - Format::bias};
  }

  PRIM_INLINE Bits bits() const { return bits_as<Bits>(raw); }
};

// The lane that elements of a float type are computed in.
template <class Stored>
using LaneFor = Scalar<std::conditional_t<is_16_bit_float<Stored>, float, Stored>>;

template <class Stored>
PRIM_INLINE LaneFor<Stored> to_lane(Stored x) {
  return convert_element<typename LaneFor<Stored>::Element>(x);
}

}  // namespace prim::cuda
