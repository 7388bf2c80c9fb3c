// Arithmetic, comparisons, activations, casts and the ops on bits.
#include "prim/formats/onnx/rules.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

bool is_signed(DType dtype) { return dtype != DType::u8 && dtype != DType::boolean; }
int width_of(DType dtype) { return static_cast<int>(8 * size_of(dtype)); }

// Before opset 7 the second input was laid along the first from `axis` on.
Values pair_of(Call& c) {
  const Value a = c[0];
  Value b = c[1];
  if (c.opset < 7 && c.flag("broadcast")) {
    const int64_t rest = rank_of(a) - rank_of(b) - (c.has("axis") ? c.axis(a) : rank_of(a) - rank_of(b));
    if (rest < 0)
      fail("shape {} does not fit in {} from that axis on", to_string(b.shape()), to_string(a.shape()));
    b = reshape(b, arrays::spliced(b, rank_of(b), rank_of(b), Dims(rest, 1)));
  }
  const Shape shape = common_shape(a.shape(), b.shape());
  return {fitted(a, shape), fitted(b, shape)};
}

Value binary(Call& c) {
  static const std::map<std::string, std::string> renamed{
      {"Equal", "eq"},          {"Less", "lt"},         {"LessOrEqual", "le"}, {"Greater", "gt"},
      {"GreaterOrEqual", "ge"}, {"And", "logical_and"}, {"Or", "logical_or"},  {"Xor", "logical_xor"}};
  const auto found = renamed.find(c.op.type);
  const Value y = applied(found == renamed.end() ? c.op.type : found->second, aligned(pair_of(c)))[0];
  return recognised(c.frame.scope.known, y);
}

Value variadic(Call& c) {
  const Values terms = aligned(c.from(0));
  Value total = c.is("Mean") ? widened(c.floats(0)) : terms[0];
  for (const Value term : std::span(terms).subspan(1))
    total = c.is("Max") ? max(total, term) : c.is("Min") ? min(total, term) : widened(total) + term;
  return convert(c.is("Mean") ? total / static_cast<double>(terms.size()) : total, terms[0].dtype());
}

// By squaring, so that it is exact. Past 63 only an exponent's parity matters, or else the power has wrapped.
Value integer_power(Value x, Value exponent) {
  Value rest = abs(exponent),
        power = broadcast(full_like(x, 1), broadcast_shapes(x.shape(), exponent.shape(), "Pow"));
  rest = min(rest, 62 + fmod(rest, 2));
  Value factor = x;
  for (int bit = 0; bit < 6; ++bit, rest = rest / 2, factor = square(factor))
    power = where(equal(fmod(rest, 2), 1), power * factor, power);
  return where((exponent < 0) & !equal(abs(x), 1), 0, power);
}

Value power(Call& c) {
  const Values in = pair_of(c);
  const Value x = in[0], exponent = in[1];
  if (!is_float(x.dtype())) {
    const Value whole = integer_power(x, convert(exponent, DType::i64));
    if (!is_float(exponent.dtype())) return whole;
    return where(equal(exponent, floor(exponent)), whole,
                 convert(pow(convert(x, DType::f64), exponent), x.dtype()));
  }
  const auto number =
      rank_of(exponent) <= rank_of(x) && exponent.shape().count() == 1 ? c.constant(1) : std::nullopt;
  if (number == 2.0) return call("square", {x});
  if (number == 3.0 && compute_type(x.dtype()) == x.dtype()) return call("square", {x}) * x;
  return convert(pow(is_float(exponent.dtype()) ? x : widened(x), exponent), x.dtype());
}

Value clip(Call& c) {
  Value x = c[0];
  if (c.opset < 11) {
    const double largest = format_of(DType::f32).largest;
    return min(max(x, c.number("min", -largest)), c.number("max", largest));
  }
  const auto low = c.has(1) ? c.constant(1) : -HUGE_VAL, high = c.has(2) ? c.constant(2) : HUGE_VAL;
  if (is_float(x.dtype()) && low && high && *low <= *high)
    return call("clamp", {x}, {{"min", *low}, {"max", *high}});
  if (c.has(1)) x = applied("maximum", aligned({x, c[1]}))[0];
  return c.has(2) ? applied("minimum", aligned({x, c[2]}))[0] : x;
}

Value cast(Call& c, DType dtype) {
  // These two are for 8-bit floats alone.
  c.accept("saturate");
  c.accept("round_mode");
  return convert(c[0], dtype);
}

// What each bit is worth. The last of a signed type is negative.
Value bit_values(const Call& c, DType dtype) {
  if (is_float(dtype) || dtype == DType::boolean) unsupported("the dtype {} is unsupported", name_of(dtype));
  Numbers values;
  for (int bit = 0; bit < width_of(dtype); ++bit) values.push_back(std::ldexp(1.0, bit));
  if (is_signed(dtype)) values.back() = -values.back();
  return c.table(Tensor::of(DType::i64, {width_of(dtype)}, values));
}

Value bitwise(Call& c) {
  const Values in = aligned({c[0], c[1]});
  const Value worth = bit_values(c, in[0].dtype());
  const auto bits_of = [&](Value x) {
    const Value column = reshape(convert(x, DType::i64), arrays::spliced(x, rank_of(x), rank_of(x), {1}));
    return where(worth < 0, column < 0, !equal(fmod(call("floor_divide", {column, worth}), 2), 0));
  };
  const Value a = bits_of(in[0]), b = bits_of(in[1]);
  const Value bits = c.is("BitwiseAnd") ? a & b : c.is("BitwiseOr") ? a | b : !equal(a, b);
  return convert(reshape(sum(where(bits, worth, 0), {-1}), common_shape(in[0].shape(), in[1].shape())),
                 in[0].dtype());
}

// A shift by the width or more, or by less than 0, leaves nothing but the sign.
Value bit_shift(Call& c) {
  const Values in = aligned({c[0], c[1]});
  const Value x = in[0], by = convert(in[1], DType::i64), worth = bit_values(c, x.dtype());
  const double last = width_of(x.dtype()) - 1;
  const Value factor = convert(reshape(take_slices(worth, 0, clamp(by, 0, last)), by.shape()), x.dtype());
  const Value inside = (by >= 0) & (by <= last);
  c.text("direction");
  if (c.choice("direction", "LEFT RIGHT") == "LEFT") return where(inside, x * factor, 0);
  return where(inside & (factor > 0), call("floor_divide", {x, factor}), -convert(x < 0, x.dtype()));
}

Value is_infinite(Call& c) {
  const Value x = c.floats(0), all = call("isinf", {x});
  const bool negative = c.flag("detect_negative", true), positive = c.flag("detect_positive", true);
  if (negative == positive) return negative ? all : full_like(all, 0);
  return equal(x, negative ? -HUGE_VAL : HUGE_VAL);
}

// With no generator of ONNX's to follow, only a dropout that drops nothing has a value.
Values dropout(Call& c) {
  const Value x = c[0];
  const auto is_zero = [&](size_t i) {
    const Known& known = c.frame.scope.known(c[i]);
    return known.elements.size() == 1 && !known.elements[0].is_symbolic() && known.elements[0].number == 0;
  };
  const bool trains = c.opset < 7 ? !c.flag("is_test") : c.opset >= 12 && c.has(2) && !is_zero(2);
  c.accept("seed");
  if (c.opset < 12) c.accept("ratio");
  if (c.has(1)) c.wire(1);
  if (trains && !(c.opset < 12 ? c.number("ratio", 0.5) == 0 : c.has(1) && is_zero(1)))
    unsupported("training_mode is unsupported: it draws random numbers");
  return {x, full(c.builder, {c.opset < 10 ? x.dtype() : DType::boolean, x.shape()}, 1)};
}

Value swish(Value x, double alpha) {
  return alpha == 1 ? call("swish", {x}) : call("quick_gelu", {x}, {{"alpha", alpha}});
}

Value with_alpha(Call& c, std::string_view op, std::string_view attribute, float fallback) {
  return call(op, {c.floats(0)}, {{std::string(attribute), c.number("alpha", fallback)}});
}

}  // namespace

Rules elementwise_rules() {
  return {
      {"Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor HardSwish Log Log1p Mish "
       "Reciprocal Round "
       "Sigmoid Sin Sinh Softsign Sqrt Tan Tanh IsNaN",
       [](Call& c) { return call(c.op.type, {c.floats(0)}); }},
      {"Abs Neg Sign", [](Call& c) { return call(c.op.type, {c[0]}); }},
      {"Not", [](Call& c) { return call("logical_not", {c[0]}); }},
      {"Add Sub Mul Div Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor", binary},
      {"Max Min Sum Mean", variadic},
      {"Mod",
       [](Call& c) { return applied(c.flag("fmod") ? "fmod" : "remainder", aligned({c[0], c[1]}))[0]; }},
      {"Pow", power},
      {"Clip", clip},
      {"IsInf", is_infinite},
      {"Where",
       [](Call& c) {
         const Values in = aligned({c[1], c[2]});
         const Shape shape = common_shape(c[0].shape(), common_shape(in[0].shape(), in[1].shape()));
         return where(fitted(c[0], shape), fitted(in[0], shape), fitted(in[1], shape));
       }},
      {"Cast", [](Call& c) { return cast(c, c.dtype("to")); }},
      {"CastLike", [](Call& c) { return cast(c, c[1].dtype()); }},
      {"BitwiseAnd BitwiseOr BitwiseXor", bitwise},
      {"BitwiseNot", [](Call& c) { return bit_values(c, c[0].dtype()), arrays::reversed_order(c[0]); }},
      {"BitShift", bit_shift},

      {"Relu", [](Call& c) { return is_float(c[0].dtype()) ? call("relu", {c[0]}) : max(c[0], 0); }},
      {"LeakyRelu", [](Call& c) { return with_alpha(c, "leaky_relu", "negative_slope", 0.01F); }},
      {"Elu Celu", [](Call& c) { return with_alpha(c, c.op.type, "alpha", 1); }},
      {"ThresholdedRelu", [](Call& c) { return with_alpha(c, "thresholded_relu", "threshold", 1); }},
      {"Selu",
       [](Call& c) {
         return call("selu", {c.floats(0)},
                     {{"alpha", c.number("alpha", c.opset < 6 ? 1.6732F : 1.67326319F)},
                      {"scale", c.number("gamma", c.opset < 6 ? 1.0507F : 1.05070102F)}});
       }},
      {"HardSigmoid",
       [](Call& c) {
         return call("hardsigmoid", {c.floats(0)},
                     {{"slope", c.number("alpha", 0.2F)}, {"offset", c.number("beta", 0.5)}});
       }},
      {"PRelu",
       [](Call& c) {
         const Value x = c[0];
         const bool by_channel = c.opset < 7 && rank_of(x) > 1 && rank_of(c[1]) == 1;
         const Value slope = aligned({x, by_channel ? along(c[1], 1, rank_of(x)) : c[1]})[1];
         return is_float(x.dtype()) ? call("leaky_relu_tensor", {x, slope}) : where(x < 0, x * slope, x);
       }},
      {"Softplus", [](Call& c) { return call("softplus", {c.floats(0)}, {{"threshold", HUGE_VAL}}); }},
      {"Gelu",
       [](Call& c) {
         return call("gelu", {c.floats(0)}, {{"approximate", c.choice("approximate", "none tanh")}});
       }},
      {"Swish", [](Call& c) { return swish(c.floats(0), c.number("alpha", 1)); }},
      {"SwiGLU",
       [](Call& c) {
         const Values in = aligned({c.floats(0), c[1]});
         const double alpha = c.number("alpha", 1);
         return alpha == 1 ? applied("swiglu", in)[0]
                           : convert(swish(widened(in[0]), alpha) * in[1], in[0].dtype());
       }},
      {"GeGLU",
       [](Call& c) {
         return applied("geglu", aligned({c.floats(0), c[1]}),
                        {{"approximate", c.choice("approximate", "none tanh")}})[0];
       }},
      {"Shrink",
       [](Call& c) {
         const Value x = is_float(c[0].dtype()) ? widened(c[0]) : convert(c[0], DType::f64);
         const double bias = c.number("bias", 0), lambda = c.number("lambd", 0.5);
         return convert(where(x < -lambda, x + bias, where(x > lambda, x - bias, 0)), c[0].dtype());
       }},
      {"Dropout", dropout},
  };
}

}  // namespace prim::onnx
