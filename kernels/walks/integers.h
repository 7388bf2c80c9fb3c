// The primitives on integers and masks. Results wrap round, a mask is true for any result but 0, and nothing
// traps: a quotient by 0 is what converting the floats' quotient gives, and a remainder by 0 is 0.
#pragma once

#include <array>
#include <optional>

#include "prim/kernels/walks/walk.h"

namespace prim::walks {

enum class IntegerOp : uint8_t { neg, abs, floor, add, sub, mul, div, fmod, maximum, minimum, lt, le, eq };

inline constexpr std::array<std::string_view, 13> integer_op_names{
    "neg", "abs", "floor", "add", "sub", "mul", "div", "fmod", "maximum", "minimum", "lt", "le", "eq"};

constexpr std::optional<IntegerOp> integer_op(std::string_view name) {
  for (size_t i = 0; i < integer_op_names.size(); ++i) {
    if (integer_op_names[i] == name) return static_cast<IntegerOp>(i);
  }
  return std::nullopt;
}

constexpr bool compares(IntegerOp op) { return op >= IntegerOp::lt; }

// An op of one input is given it twice.
inline MapPlan plan_integers(IntegerOp op, const KernelCall& call) {
  return plan_integers(integer_op_names[static_cast<size_t>(op)], call, op < IntegerOp::add ? 1 : 2,
                       compares(op));
}

// The range of a dtype.
struct Limits {
  int64_t lowest, highest;

  static Limits of(DType dtype) {
    return with_element_type(dtype, [](auto element) {
      using T = decltype(element);
      return Limits{convert_element<int64_t>(convert_element<T>(std::is_signed_v<T> ? -1e30 : 0.0)),
                    convert_element<int64_t>(convert_element<T>(1e30))};
    });
  }
};

PRIM_INLINE int64_t integer_result(IntegerOp op, int64_t a, int64_t b, const Limits& limits) {
  const auto negated = multiply_add<int64_t>(a, -1, 0);
  switch (op) {
    case IntegerOp::neg: return negated;
    case IntegerOp::abs: return a < 0 ? negated : a;
    case IntegerOp::floor: return a;
    case IntegerOp::add: return multiply_add<int64_t>(b, 1, a);
    case IntegerOp::sub: return multiply_add<int64_t>(b, -1, a);
    case IntegerOp::mul: return multiply_add<int64_t>(a, b, 0);
    case IntegerOp::div:
      if (b == 0) return a == 0 ? 0 : a < 0 ? limits.lowest : limits.highest;
      return b == -1 ? negated : a / b;
    case IntegerOp::fmod: return b == 0 || b == -1 ? 0 : a % b;
    case IntegerOp::maximum: return a < b ? b : a;
    case IntegerOp::minimum: return a < b ? a : b;
    case IntegerOp::lt: return a < b ? 1 : 0;
    case IntegerOp::le: return a <= b ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

struct IntegerMap {
  static constexpr int operands = 3;
  IntegerOp op;
  Limits limits;
  Elements a, b, results;

  PRIM_INLINE void operator()(const int64_t* at) const {
    results.store(at[2], integer_result(op, a.load<int64_t>(at[0]), b.load<int64_t>(at[1]), limits));
  }
};

struct IntegerReduce {
  static constexpr int operands = 2;
  bool sums;
  int64_t identity;
  Elements x, results;
  Axes reduced;

  PRIM_INLINE void operator()(const int64_t* at) const {
    int64_t total = identity;
    PRIM_KEEP_LOOP
    for (int64_t i = 0; i < reduced.count; ++i) {
      const auto term = x.load<int64_t>(at[0] + reduced.offset(i, 0));
      total = integer_result(sums ? IntegerOp::add : IntegerOp::maximum, total, term, {});
    }
    results.store(at[1], total);
  }
};

template <class Walker>
void map_integers(Walker& walker, IntegerOp op, const KernelCall& call) {
  const MapPlan plan = plan_integers(op, call);
  const IntegerMap body{op, Limits::of(first_dtype(call)), Elements::of(*plan.operands[0]),
                        Elements::of(*plan.operands[1]), Elements::of(*plan.operands[2])};
  walker.each(plan.axes, body, 1);
}

template <class Walker>
void reduce_integers(Walker& walker, Reduction reduction, const KernelCall& call) {
  const bool sums = reduction == Reduction::sum;
  const Groups groups = plan_groups(sums ? "sum" : "amax", call);
  const IntegerReduce body{sums, sums ? 0 : Limits::of(first_dtype(call)).lowest,
                           Elements::of(call.inputs[0]), Elements::of(call.outputs[0]), groups.reduced};
  walker.each(groups.kept, body, groups.reduced.count);
}

}  // namespace prim::walks
