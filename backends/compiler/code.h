// Straight-line code over lanes: what a fused kernel computes, before it is given loops or a language.
#pragma once

#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "prim/ir/dtype.h"

namespace prim::compiler {

// A kernel runs over rows and columns. This is how often a value changes.
enum class Level : uint8_t { uniform, row, element };

enum class Opcode : uint8_t {
  literal,
  parameter,  // number `immediate` of the kernel's run-time numbers
  load,       // from operand number `immediate`
  add,
  sub,
  mul,
  div,
  fma,
  neg,
  abs,
  sqrt,
  floor,
  copysign,
  at_least,  // (x, bound); a NaN in either gives x
  at_most,
  lt,
  le,
  eq,
  select,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,  // with zeros
  convert,      // among masks, integers, f32 and f64, though from no float to an integer; between f16 and f32
  reinterpret,
  // Only with AVX-512
  scale,        // x * 2^n
  significand,  // in [0.75, 1.5); NaN for a negative number
  exponent,
  // Only with CUDA
  sin,
  cos,
  fmod,
  // Only on a CPU. (a, b, mask, quick): `quick` if no lane of the mask is set, else what the library's kernel
  // number `immediate` gives for a and b. Without a mask, always the latter.
  call,
  // Over the row
  sum,
  amax,  // of integers, starting from `immediate`
};

using Id = int32_t;
inline constexpr Id none = -1;

// Holds every value but NaN. A bound of +0 below, or of -0 above, rules the other zero out.
struct Range {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

struct Instruction {
  Opcode opcode;
  DType type;
  std::array<Id, 4> operands{none, none, none, none};
  int64_t immediate = 0;  // of a float literal, its bits as a double
  Level level = Level::uniform;
  Range range;

  double number() const;
  bool reduces() const { return opcode == Opcode::sum || opcode == Opcode::amax; }
};

// Equal instructions are one, and one that the operands' ranges make needless is never added. Neither changes
// a bit of any result but a NaN's payload.
class Code {
 public:
  const Instruction& operator[](Id id) const { return instructions_[id]; }
  Id size() const { return static_cast<Id>(instructions_.size()); }

  Id literal(DType type, double number);
  Id integer(DType type, int64_t number);
  // Of a float parameter the code knows the sign, and that it is finite and not 0.
  Id parameter(DType type, int64_t index, bool negative);
  Id load(DType type, int64_t index, Level level);

  // The result has the type of the last operand, or is a mask.
  Id apply(Opcode opcode, Id a, Id b = none, Id c = none);
  Id convert(Id x, DType type);
  Id reinterpret(Id x, DType type);
  Id invert(Id mask) { return apply(Opcode::bit_xor, mask, integer(DType::boolean, 1)); }
  // NaN if any element is, and +0 over -0.
  Id row_maximum(Id x);
  Id call(int64_t kernel, Id a, Id b, Id mask, Id quick);

  // Records what is known of a result from the function it computes.
  Id within(Id id, Range range);

  bool is_literal(Id id, double number) const;
  // Known not to be NaN.
  bool is_number(Id id) const;

 private:
  Id add(Instruction instruction);
  Id shortcut(Opcode opcode, Id a, Id b, Id c);
  Range range_of(const Instruction& instruction) const;
  Id to_bf16(Id x);

  std::vector<Instruction> instructions_;
  std::map<std::tuple<Opcode, DType, std::array<Id, 4>, int64_t>, Id> known_;
};

}  // namespace prim::compiler
