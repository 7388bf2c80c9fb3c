#include "prim/backends/compiler/code.h"

#include <algorithm>
#include <bit>

namespace prim::compiler {
namespace {

using enum Opcode;

// Rounding is monotonic, so the rounded ends hold the rounded results. Which zero comes out is not followed.
Range spanning(DType type, std::initializer_list<double> ends) {
  if (std::ranges::any_of(ends, [](double end) { return std::isnan(end); })) return {};
  const double low = round_to(type, std::min(ends)), high = round_to(type, std::max(ends));
  return {low == 0 ? -0.0 : low, high == 0 ? 0.0 : high};
}

}  // namespace

double Instruction::number() const {
  return is_float(type) ? std::bit_cast<double>(immediate) : static_cast<double>(immediate);
}

Id Code::literal(DType type, double number) {
  if (!is_float(type)) return integer(type, static_cast<int64_t>(number));
  const double rounded = round_to(type, number);
  return add({.opcode = Opcode::literal,
              .type = type,
              .immediate = std::bit_cast<int64_t>(rounded),
              .range = std::isnan(rounded) ? Range() : Range{rounded, rounded}});
}

Id Code::integer(DType type, int64_t number) {
  return add({.opcode = Opcode::literal, .type = type, .immediate = number});
}

Id Code::parameter(DType type, int64_t index, bool negative) {
  Range range;
  if (is_float(type)) {
    const FloatFormat& format = format_of(type);
    range = negative ? Range{-format.largest, -format.smallest_subnormal}
                     : Range{format.smallest_subnormal, format.largest};
  }
  return add({.opcode = Opcode::parameter, .type = type, .immediate = index, .range = range});
}

Id Code::load(DType type, int64_t index, Level level) {
  return add({.opcode = Opcode::load, .type = type, .immediate = index, .level = level});
}

Id Code::apply(Opcode opcode, Id a, Id b, Id c) {
  if (const Id simpler = shortcut(opcode, a, b, c); simpler != none) return simpler;
  const DType type = (*this)[c != none ? c : b != none ? b : a].type;
  if ((opcode == Opcode::add || opcode == mul) && b < a) std::swap(a, b);
  return add({opcode, opcode == lt || opcode == le || opcode == eq ? DType::boolean : type, {a, b, c, none}});
}

Id Code::convert(Id x, DType type) {
  const DType from = (*this)[x].type;
  if (from == type) return x;
  if (from != DType::f32 && compute_type(from) == DType::f32) {
    const Id wide =
        from == DType::f16
            ? add({Opcode::convert, DType::f32, {x, none, none, none}})
            : reinterpret(apply(shift_left, reinterpret(x, DType::i32), integer(DType::i32, 16)), DType::f32);
    return convert(wide, type);
  }
  if (type != compute_type(type)) x = convert(x, DType::f32);
  return type == DType::bf16 ? to_bf16(x) : add({Opcode::convert, type, {x, none, none, none}});
}

// To nearest even, as in kernels/element.h.
Id Code::to_bf16(Id x) {
  const auto number = [&](int64_t value) { return integer(DType::i32, value); };
  const Id bits = reinterpret(x, DType::i32);
  const Id odd = apply(bit_and, apply(shift_right, bits, number(16)), number(1));
  const Id rounded = apply(Opcode::add, apply(Opcode::add, bits, number(0x7fff)), odd);
  const Id chosen = apply(select, apply(eq, x, x), rounded, number(0x7fc00000));
  return reinterpret(apply(shift_right, chosen, number(16)), DType::bf16);
}

Id Code::reinterpret(Id x, DType type) { return add({Opcode::reinterpret, type, {x, none, none, none}}); }

// Floats order as their bits do, once those of the negative ones are turned round and every NaN is put on
// top.
Id Code::row_maximum(Id x) {
  const DType type = (*this)[x].type, whole = type == DType::f32 ? DType::i32 : DType::i64;
  const int64_t top = type == DType::f32 ? INT32_MAX : INT64_MAX;
  const auto turned = [&](Id bits) {
    return apply(select, apply(lt, bits, integer(whole, 0)), apply(bit_xor, bits, integer(whole, top)), bits);
  };
  const Id bits = reinterpret(x, whole);
  const Id key =
      (*this)[x].opcode == abs ? bits : apply(select, apply(eq, x, x), turned(bits), integer(whole, top));
  const int64_t lowest = ~static_cast<int64_t>(to_bits(type, HUGE_VAL));  // the key of -inf
  return reinterpret(turned(add({amax, whole, {key, none, none, none}, lowest})), type);
}

Id Code::call(int64_t kernel, Id a, Id b, Id mask, Id quick) {
  if (mask != none && is_literal(mask, 0)) return quick;
  return add({Opcode::call, (*this)[a].type, {a, b, mask, quick}, kernel});
}

Id Code::within(Id id, Range range) {
  Range& known = instructions_[id].range;
  if (range.low >= known.low) known.low = range.low;
  if (range.high <= known.high) known.high = range.high;
  return id;
}

bool Code::is_literal(Id id, double number) const {
  const Instruction& it = (*this)[id];
  return it.opcode == Opcode::literal && it.number() == number &&
         std::signbit(it.number()) == std::signbit(number);
}

bool Code::is_number(Id id) const {
  const Instruction& it = (*this)[id];
  return it.opcode == Opcode::parameter || (it.opcode == Opcode::literal && !std::isnan(it.number()));
}

Id Code::add(Instruction instruction) {
  const auto [place, fresh] = known_.try_emplace(
      {instruction.opcode, instruction.type, instruction.operands, instruction.immediate}, size());
  if (!fresh) return place->second;
  for (const Id operand : instruction.operands) {
    if (operand != none) instruction.level = std::max(instruction.level, (*this)[operand].level);
  }
  if (instruction.reduces()) instruction.level = Level::row;
  if (is_float(instruction.type) && instruction.operands[0] != none)
    instruction.range = range_of(instruction);
  instructions_.push_back(instruction);
  return place->second;
}

Id Code::shortcut(Opcode opcode, Id a, Id b, Id c) {
  const Instruction x = (*this)[a];
  const Range other = b == none ? Range() : (*this)[b].range;
  switch (opcode) {
    case Opcode::add: return is_literal(a, -0.0) ? b : is_literal(b, -0.0) ? a : none;
    case sub: return is_literal(b, 0) ? a : none;
    case mul:
      if (is_literal(a, 1) || is_literal(b, 1)) return is_literal(a, 1) ? b : a;
      return is_literal(a, -1) ? apply(neg, b) : is_literal(b, -1) ? apply(neg, a) : none;
    case div: return is_literal(b, 1) ? a : none;
    case neg: return x.opcode == neg ? x.operands[0] : none;
    case abs:
      if (x.type == DType::u8) return a;  // whose negation wraps
      return x.opcode == neg ? apply(abs, x.operands[0]) : std::signbit(x.range.low) ? none : a;
    case at_least: return x.range.low >= other.high ? a : none;
    case at_most: return x.range.high <= other.low ? a : none;
    // A NaN makes a comparison false, so only that outcome can be known.
    case lt: return x.range.low >= other.high ? integer(DType::boolean, 0) : none;
    case le: return x.range.low > other.high ? integer(DType::boolean, 0) : none;
    case eq: return x.range.low > other.high || x.range.high < other.low ? integer(DType::boolean, 0) : none;
    case bit_and: return is_literal(a, 0) || a == b ? a : is_literal(b, 0) ? b : none;
    case bit_or: return is_literal(b, 0) || a == b ? a : is_literal(a, 0) ? b : none;
    case select:
      if (x.opcode == Opcode::literal || b == c) return is_literal(a, 0) ? c : b;
      if ((*this)[b].type != DType::boolean) return none;
      // How rules spell and, or and not.
      if (c == a || is_literal(c, 0)) return apply(bit_and, a, b);
      if (b == a || is_literal(b, 1)) return apply(bit_or, a, c);
      if (is_literal(b, 0) && is_literal(c, 1)) return invert(a);
      return apply(bit_or, apply(bit_and, a, b), apply(bit_and, invert(a), c));
    default: return none;
  }
}

Range Code::range_of(const Instruction& instruction) const {
  const auto range = [&](size_t k) {
    return instruction.operands[k] == none ? Range() : (*this)[instruction.operands[k]].range;
  };
  const Range a = range(0), b = range(1), c = range(2);
  const DType type = instruction.type;
  const double largest = std::max(-a.low, a.high);
  switch (instruction.opcode) {
    case Opcode::add: return spanning(type, {a.low + b.low, a.high + b.high});
    case sub: return spanning(type, {a.low - b.high, a.high - b.low});
    case mul:
      if (instruction.operands[0] == instruction.operands[1]) return {0, round_to(type, largest * largest)};
      return spanning(type, {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case div:
      if (b.low <= 0 && b.high >= 0) return {};
      return spanning(type, {a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
    case neg: return {-a.high, -a.low};
    case abs: return {0, std::abs(largest)};
    case copysign:
      if (!is_number(instruction.operands[1])) return spanning(type, {-largest, largest});
      return spanning(type, {b.low > 0 ? 0 : -largest, b.high < 0 ? 0 : largest});
    case sqrt: return {-0.0};
    case at_least:
      if (!is_number(instruction.operands[1])) return {};
      return spanning(type, {std::max(a.low, b.low), std::max(a.high, b.high)});
    case at_most:
      if (!is_number(instruction.operands[1])) return {};
      return spanning(type, {std::min(a.low, b.low), std::min(a.high, b.high)});
    case select: return spanning(type, {b.low, b.high, c.low, c.high});
    default: return {};
  }
}

}  // namespace prim::compiler
