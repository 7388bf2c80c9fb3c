// The operators and functions that rules are written in. Each appends nodes to its operands' graph.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "prim/ir/builder.h"
#include "prim/primitives/primitive.h"

namespace prim {

// A value, or a number that takes the dtype and shape of the values beside it.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor): rules mix values and numbers freely
  Operand(Value value) : value(value) {}
  Operand(Real number) : number(number) {}
  Operand(double number) : number(number) {}
  // NOLINTEND(google-explicit-constructor)

  Value value;
  Real number = 0;
};

// Applies an op. The operands of an elementwise op are first brought to one shape and dtype.
Values call(const Op& op, std::span<const Operand> operands, const Attributes& attributes = {});
Value call(Primitive primitive, std::initializer_list<Operand> operands, const Attributes& attributes = {});
Value call(std::string_view op, std::initializer_list<Operand> operands, const Attributes& attributes = {});

Value full(Builder& builder, const TensorType& type, Real number);
inline Value full_like(Value like, Real number) { return full(like.builder(), like.type(), number); }
// The number of elements in `counted`, as a value of `like`'s type.
Value count_like(Value like, const Shape& counted);

// These three return x itself when it already fits.
Value convert(Value x, DType dtype);
Value broadcast(Value x, const Shape& shape);
Value reshape(Value x, const Shape& shape);

// Axis k of the result is axis order[k] of x. Axes may count from the back.
Value transpose(Value x, std::vector<int64_t> order);
// The last two axes exchanged.
Value matrix_transpose(Value x);

// Along each axis, `shape` elements of x: those at start, start + step, and so on. Steps are positive.
Value slice(Value x, const Shape& start, const std::vector<int64_t>& step, const Shape& shape);
// The adjoint of slice: zeros of `shape`, with x's elements at start, start + step, and so on.
Value pad(Value x, const Shape& start, const std::vector<int64_t>& step, const Shape& shape);
Value concat(const Values& parts, int64_t axis);

// Each element's index along `axis`.
Value iota(Builder& builder, const TensorType& type, int64_t axis);

// As in PyTorch. The index is i64, has x's rank, and along the other axes has x's sizes. The exact result of
// an index outside 0 to size - 1 is NaN; a kernel refuses it.
Value gather(Value x, int64_t axis, Value index);
// x, with each element of `source` added at the place that gather would read. `source` has the index's shape.
Value scatter_add(Value x, int64_t axis, Value index, Value source);

inline Value argsort(Value x, int64_t axis, bool descending = false) {
  return call(Primitive::argsort, {x}, {{"dim", axis}, {"descending", descending}});
}

// y[0] = term[0] and y[i] = factor[i] * y[i - 1] + term[i]: sums and products so far, and their gradients.
inline Value linear_scan(Value factor, Value term, int64_t axis) {
  return call(Primitive::linear_scan, {factor, term}, {{"dim", axis}});
}
inline Value running_max(Value x, int64_t axis) { return call(Primitive::running_max, {x}, {{"dim", axis}}); }

// [batch..., m, k] times [batch..., k, n], of one float dtype. The batch axes must be equal.
Value matmul(Value a, Value b);

// Axes may count from the back, and stay in the result with size 1.
Value sum(Value x, std::vector<int64_t> axes);
Value amax(Value x, std::vector<int64_t> axes);
Value mean(Value x, const std::vector<int64_t>& axes);

inline Value stop_gradient(Value x) { return call(Primitive::stop_gradient, {x}); }

// Marks a shift or a scale that is there for range alone, and cancels out of the exact result. Neither
// gradients nor rounding errors pass through it.
inline Value cancelling(Value x) { return call(Primitive::stop_gradient, {x}, {{"cancels", true}}); }

inline Value operator+(const Operand& a, const Operand& b) { return call(Primitive::add, {a, b}); }
inline Value operator-(const Operand& a, const Operand& b) { return call(Primitive::sub, {a, b}); }
inline Value operator*(const Operand& a, const Operand& b) { return call(Primitive::mul, {a, b}); }
inline Value operator/(const Operand& a, const Operand& b) { return call(Primitive::div, {a, b}); }
inline Value operator-(Value x) { return call(Primitive::neg, {x}); }

inline Value operator<(const Operand& a, const Operand& b) { return call(Primitive::lt, {a, b}); }
inline Value operator<=(const Operand& a, const Operand& b) { return call(Primitive::le, {a, b}); }
inline Value operator>(const Operand& a, const Operand& b) { return call(Primitive::lt, {b, a}); }
inline Value operator>=(const Operand& a, const Operand& b) { return call(Primitive::le, {b, a}); }
inline Value equal(const Operand& a, const Operand& b) { return call(Primitive::eq, {a, b}); }

inline Value where(Value condition, const Operand& a, const Operand& b) {
  return call(Primitive::where, {condition, a, b});
}
inline Value operator&(Value a, Value b) { return where(a, b, a); }
inline Value operator|(Value a, Value b) { return where(a, a, b); }
inline Value operator!(Value mask) { return where(mask, full_like(mask, 0), 1); }

inline Value max(Value a, const Operand& b) { return call(Primitive::maximum, {a, b}); }
inline Value min(Value a, const Operand& b) { return call(Primitive::minimum, {a, b}); }
inline Value clamp(Value x, const Operand& low, const Operand& high) { return min(max(x, low), high); }
inline Value copysign(const Operand& a, const Operand& b) { return call(Primitive::copysign, {a, b}); }
inline Value square(Value x) { return x * x; }

inline Value abs(Value x) { return call(Primitive::abs, {x}); }
inline Value floor(Value x) { return call(Primitive::floor, {x}); }
inline Value sqrt(Value x) { return call(Primitive::sqrt, {x}); }
inline Value exp(Value x) { return call(Primitive::exp, {x}); }
inline Value expm1(Value x) { return call(Primitive::expm1, {x}); }
inline Value log2(Value x) { return call(Primitive::log2, {x}); }
inline Value log1p(Value x) { return call(Primitive::log1p, {x}); }
inline Value erf(Value x) { return call(Primitive::erf, {x}); }
inline Value erfc(Value x) { return call(Primitive::erfc, {x}); }
inline Value sin(Value x) { return call(Primitive::sin, {x}); }
inline Value cos(Value x) { return call(Primitive::cos, {x}); }
inline Value fmod(const Operand& a, const Operand& b) { return call(Primitive::fmod, {a, b}); }
inline Value atan2(const Operand& a, const Operand& b) { return call(Primitive::atan2, {a, b}); }
inline Value pow(const Operand& a, const Operand& b) { return call(Primitive::pow, {a, b}); }
inline Value erfinv(Value x) { return call(Primitive::erfinv, {x}); }
inline Value lgamma(Value x) { return call(Primitive::lgamma, {x}); }
inline Value polygamma(int64_t n, Value x) { return call(Primitive::polygamma, {x}, {{"n", n}}); }
inline Value bessel_i(Value x, int64_t order) { return call(Primitive::bessel_i, {x}, {{"order", order}}); }

// Beyond this magnitude e^-|x| times any power of x that a derivative makes is under 2^-5000, so no float
// type can see whether such a term was given x or this limit. Giving it the limit keeps inf * 0 out of the
// tails.
inline constexpr double tail_limit = 4096;
inline Value within_tails(Value x) { return clamp(x, -tail_limit, tail_limit); }

}  // namespace prim
