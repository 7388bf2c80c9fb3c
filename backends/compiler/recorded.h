// A lane type, as kernels/math/lane.h asks for, that adds each operation to a Code.
#pragma once

#include "prim/backends/compiler/functions.h"
#include "prim/kernels/math/lane.h"

namespace prim::compiler {

// Formulas make constants from nothing, so the code that they go to cannot travel with the operands.
struct Recorder {
  Recorder(Code& code, const Dialect& dialect) : code(code), dialect(dialect) { active = this; }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { active = nullptr; }

  Code& code;
  const Dialect& dialect;
  Id unusual = none;
  int questions = 0;
  bool failed = false;

  static inline thread_local Recorder* active = nullptr;

  // A GPU's threads each go their own way, so there every path is written out. Only a loop asks without end.
  bool any(Id mask) {
    constexpr int most_questions = 16;
    if (dialect.cuda) return !(failed |= ++questions > most_questions);
    unusual = unusual == none ? mask : code.apply(Opcode::bit_or, unusual, mask);
    return false;
  }

  Id from_platform(Opcode opcode, Id a, Id b = none) {
    failed |= !dialect.cuda;
    return code.apply(opcode, a, b);
  }
};

inline Id emit(Opcode opcode, Id a, Id b = none, Id c = none) {
  return Recorder::active->code.apply(opcode, a, b, c);
}

struct RecordedMask {
  Id id;

  friend RecordedMask operator&(RecordedMask a, RecordedMask b) {
    return {emit(Opcode::bit_and, a.id, b.id)};
  }
  friend RecordedMask operator|(RecordedMask a, RecordedMask b) { return {emit(Opcode::bit_or, a.id, b.id)}; }
  friend RecordedMask operator!(RecordedMask a) { return {Recorder::active->code.invert(a.id)}; }
  friend bool any(RecordedMask a) { return Recorder::active->any(a.id); }
};

template <class T>
struct Recorded {
  using Element = T;
  using V = Recorded;
  using Format = lane::Format<T>;
  static constexpr bool fused = true;
  static constexpr DType type = sizeof(T) == 4 ? DType::f32 : DType::f64;
  static constexpr DType bits_type = sizeof(T) == 4 ? DType::i32 : DType::i64;

  Id id = none;

  Recorded() = default;
  Recorded(double constant) : id(code().literal(type, constant)) {}  // NOLINT(google-explicit-constructor)
  static V of(Id id) {
    V value;
    value.id = id;
    return value;
  }

  friend V operator+(V a, V b) { return of(emit(Opcode::add, a.id, b.id)); }
  friend V operator-(V a, V b) { return of(emit(Opcode::sub, a.id, b.id)); }
  friend V operator*(V a, V b) { return of(emit(Opcode::mul, a.id, b.id)); }
  friend V operator/(V a, V b) { return of(emit(Opcode::div, a.id, b.id)); }
  friend V operator-(V a) { return of(emit(Opcode::neg, a.id)); }
  friend RecordedMask operator<(V a, V b) { return {emit(Opcode::lt, a.id, b.id)}; }
  friend RecordedMask operator<=(V a, V b) { return {emit(Opcode::le, a.id, b.id)}; }
  friend RecordedMask operator>(V a, V b) { return b < a; }
  friend RecordedMask operator>=(V a, V b) { return b <= a; }
  friend RecordedMask operator==(V a, V b) { return {emit(Opcode::eq, a.id, b.id)}; }
  friend V select(RecordedMask mask, V a, V b) { return of(emit(Opcode::select, mask.id, a.id, b.id)); }

  friend V mul_add(V a, V b, V c) {
    Recorder::active->failed |= !Recorder::active->dialect.fma;
    return of(emit(Opcode::fma, a.id, b.id, c.id));
  }
  friend V abs(V x) { return of(emit(Opcode::abs, x.id)); }
  friend V sqrt(V x) { return of(emit(Opcode::sqrt, x.id)); }
  friend V floor(V x) { return of(emit(Opcode::floor, x.id)); }
  friend V copysign(V x, V sign) { return of(emit(Opcode::copysign, x.id, sign.id)); }
  friend V at_least(V x, V bound) { return of(emit(Opcode::at_least, x.id, bound.id)); }
  friend V at_most(V x, V bound) { return of(emit(Opcode::at_most, x.id, bound.id)); }
  friend V sin(V x) { return of(Recorder::active->from_platform(Opcode::sin, x.id)); }
  friend V cos(V x) { return of(Recorder::active->from_platform(Opcode::cos, x.id)); }
  friend V fmod(V a, V b) { return of(Recorder::active->from_platform(Opcode::fmod, a.id, b.id)); }

  friend V power_of_two(V n) {
    return from_bits(
        emit(Opcode::shift_left, (n + (Format::rounder + Format::bias)).bits(), fraction_bits()));
  }

  friend lane::Scaled<V> unpack(V x) {
    const Id fraction = code().integer(bits_type, (int64_t{1} << Format::fraction_bits) - 1);
    const Id field = emit(Opcode::shift_right, x.bits(), fraction_bits());
    return {
        from_bits(emit(Opcode::bit_or, emit(Opcode::bit_and, x.bits(), fraction), V(1).bits())),
        from_bits(emit(Opcode::bit_or, field, V(Format::rounder).bits())) - (Format::rounder + Format::bias)};
  }

  friend V scale(V x, V n) {
    return is_native(x) || is_native(n) ? of(emit(Opcode::scale, x.id, n.id)) : lane::scale<V>(x, n);
  }

  friend lane::Scaled<V> split(V x) {
    if (!is_native(x)) return lane::split<V>(x);
    const Id part = emit(Opcode::significand, x.id);
    return {of(part), of(emit(Opcode::exponent, x.id)) - of(emit(Opcode::exponent, part))};
  }

 private:
  static Code& code() { return Recorder::active->code; }
  static Id fraction_bits() { return code().integer(bits_type, Format::fraction_bits); }
  static V from_bits(Id bits) { return of(code().reinterpret(bits, type)); }
  Id bits() const { return code().reinterpret(id, bits_type); }
  // Those instructions take only vectors.
  static bool is_native(V x) {
    return Recorder::active->dialect.avx512 && code()[x.id].level == Level::element;
  }
};

}  // namespace prim::compiler
