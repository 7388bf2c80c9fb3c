// The ops that are one of primcheck's under other names, and the rest of the elementwise ones.
#include <cmath>

#include "prim/formats/paddle/call.h"
#include "prim/ir/text.h"

namespace prim::paddle {
namespace {

// Paddle's op and then its attributes, each with `=` and primcheck's name where that differs. An attribute
// that has nothing after `=` leaves the maths alone.
constexpr std::string_view renamed = R"(
abs, acos, acosh, asin, asinh, atan, atan2, atanh, ceil, copysign, cos, cosh, digamma, erf, erfinv, exp, expm1,
floor, fmax, fmin, hardswish, heaviside, i0, i0e, i1, i1e, isfinite, isinf, isnan, lerp, lgamma, log, log10, log1p,
log2, logical_and, logical_not, logical_or, logical_xor, logsigmoid=log_sigmoid, reciprocal, relu, relu6, rsqrt,
sigmoid, sign, silu=swish, sin, sinh, softsign, sqrt, swish, tan, tanh, tanh_shrink=tanhshrink, trunc, where,
divide=div, equal=eq, not_equal=ne, less_than=lt, less_equal=le, greater_than=gt, greater_equal=ge, remainder,
celu alpha, elu alpha, hardshrink threshold=lambd, hardsigmoid slope offset, hardtanh t_min=min_val t_max=max_val,
leaky_relu negative_slope, mish lambda=, polygamma n, round decimals, selu scale alpha, softplus beta threshold,
softshrink threshold=lambd, stanh scale_a scale_b, thresholded_relu threshold value,
softmax axis=dim, log_softmax axis=dim, maxout groups axis=dim, bmm, mv, kron, addmm beta alpha, bilinear,
tril diagonal, triu diagonal, index_sample, trace offset axis1=dim1 axis2=dim2, diagonal offset axis1=dim1 axis2=dim2,
diag offset=diagonal padding_value, mean_all, log_loss epsilon=eps, share_data=stop_gradient)";

Attribute attribute_like(Call& c, const std::string& name, const Attribute& like) {
  if (std::holds_alternative<double>(like)) return c.number(name);
  return c.integer(name);
}

std::pair<std::string, std::string> both_names(const std::string& word) {
  return word.find('=') == std::string::npos ? std::pair(word, word) : split_assignment(word, "");
}

Items rename(Call& c, const std::vector<std::string>& words) {
  const Op& op = c.builder().catalogue().at(both_names(words[0]).second);
  Attributes attributes;
  for (const std::string& word : std::span(words).subspan(1)) {
    const auto [theirs, ours] = both_names(word);
    if (!ours.empty() && c.has(theirs))
      attributes.set(ours, attribute_like(c, theirs, attribute_spec(op, ours).fallback));
    c.ignore({theirs});
  }
  Values operands;
  for (size_t i = 0; i < c.count(); ++i) {
    if (c.has(i) || i + 1 < c.count()) operands.push_back(c[i]);
  }
  return {applied(op.name, operands, attributes)[0]};
}

// Arithmetic on sizes gives sizes.
Items arithmetic(Call& c, std::string_view op, Dim (*on_sizes)(const Dim&, const Dim&)) {
  Item result = call(op, {c[0], c[1]});
  const auto &a = c.item(0).integers, &b = c.item(1).integers;
  if (a && b && !a->empty() && !b->empty()) {
    result.integers.emplace();
    for (size_t i = 0; i < std::max(a->size(), b->size()); ++i)
      result.integers->push_back(on_sizes((*a)[i % a->size()], (*b)[i % b->size()]));
  }
  return {result};
}

// An integer tensor is scaled by the whole parts.
Items scale(Call& c) {
  const Value x = c[0];
  const double bias = is_float(x.dtype()) ? c.number("bias") : std::trunc(c.number("bias"));
  const bool after = c.flag("bias_after_scale");
  const std::optional<double> factor = c.item(1).number;
  if (factor && is_float(x.dtype()))
    return {call("scale", {x}, {{"scale", *factor}, {"bias", bias}, {"bias_after_scale", after}})};
  const Value by = convert(reshape(c[1], {}), x.dtype());
  Item result = after ? x * by + bias : (x + bias) * by;
  if (factor && c.item(0).integers && std::abs(*factor) + std::abs(bias) < 0x1p53) {
    const Dim times = static_cast<int64_t>(*factor), plus = static_cast<int64_t>(bias);
    result.integers = c.item(0).integers;
    for (Dim& size : *result.integers) size = after ? size * times + plus : (size + plus) * times;
  }
  return {result};
}

Items cast(Call& c) {
  const std::optional<DType> dtype = c.dtype();
  if (!dtype) fail("it has no dtype");
  Item result = convert(c[0], *dtype);
  if (*dtype == DType::i32 || *dtype == DType::i64) result.integers = c.item(0).integers;
  if (c.item(0).number && is_float(*dtype)) result.number = round_to(*dtype, *c.item(0).number);
  return {result};
}

// A constant exponent such as 2 needs no logarithm.
Value power(Value x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return square(x);
  return exponent == 3 ? square(x) * x : pow(x, exponent);
}

Items clip(Call& c) {
  if (c.item(1).number && c.item(2).number && is_float(c[0].dtype()))
    return {call("clamp", {c[0]}, {{"min", c.number(1)}, {"max", c.number(2)}})};
  const auto bound = [&](size_t place) { return convert(reshape(c[place], {}), c[0].dtype()); };
  return {clamp(c[0], bound(1), bound(2))};
}

Items on_masks(Call& c, const std::string& op) {
  if (c[0].dtype() != DType::boolean) fail("only bool operands are supported");
  return rename(c, {op});
}

}  // namespace

void add_elementwise(Translations& ops) {
  for (const std::string& entry : split(renamed, ',')) {
    const std::vector<std::string> words = split(trim(entry), ' ');
    ops.emplace(both_names(words[0]).first, [words](Call& c) { return rename(c, words); });
  }
  using D = const Dim&;
  add(ops, {{"add", [](Call& c) { return arithmetic(c, "add", [](D a, D b) { return a + b; }); }},
            {"subtract", [](Call& c) { return arithmetic(c, "sub", [](D a, D b) { return a - b; }); }},
            {"multiply", [](Call& c) { return arithmetic(c, "mul", [](D a, D b) { return a * b; }); }},
            {"floor_divide",
             [](Call& c) { return arithmetic(c, "floor_divide", [](D a, D b) { return floor_div(a, b); }); }},
            {"maximum", [](Call& c) { return arithmetic(c, "maximum", [](D a, D b) { return max(a, b); }); }},
            {"minimum", [](Call& c) { return arithmetic(c, "minimum", [](D a, D b) { return min(a, b); }); }},
            {"bitwise_and", [](Call& c) { return on_masks(c, "logical_and"); }},
            {"bitwise_or", [](Call& c) { return on_masks(c, "logical_or"); }},
            {"bitwise_xor", [](Call& c) { return on_masks(c, "logical_xor"); }},
            {"bitwise_not", [](Call& c) { return on_masks(c, "logical_not"); }},
            {"scale", scale},
            {"cast", cast},
            {"clip", clip},
            {"assign", [](Call& c) { return Items{c.item(0)}; }},
            {"increment", [](Call& c) { return Items{c[0] + c.number("value")}; }},
            {"square", [](Call& c) { return Items{square(c[0])}; }},
            {"pow", [](Call& c) { return Items{power(c[0], c.number("y"))}; }},
            {"elementwise_pow",
             [](Call& c) {
               const bool fixed = c.item(1).number && rank_of(c[1]) <= rank_of(c[0]);
               return Items{fixed ? power(c[0], c.number(1)) : pow(c[0], c[1])};
             }},
            {"gelu",
             [](Call& c) {
               return Items{call("gelu", {c[0]},
                                 {{"approximate", std::string(c.flag("approximate") ? "tanh" : "none")}})};
             }},
            {"logit",
             [](Call& c) {
               return Items{call("logit", {c[0]}, {{"eps", c.number("eps") == 0 ? -1 : c.number("eps")}})};
             }},
            {"masked_fill", [](Call& c) { return Items{where(c[1], convert(c[2], c[0].dtype()), c[0])}; }},
            {"add_n", [](Call& c) { return Items{applied("add_n", c.values(0))[0]}; }}});
}

}  // namespace prim::paddle
