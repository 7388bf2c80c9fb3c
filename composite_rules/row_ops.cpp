#include <cmath>

#include "prim/composite_rules/composites.h"

namespace prim {
namespace {

constexpr Contract row{.floor = Floor::row};

Value below_maximum(Value x, int64_t dim) { return x - cancelling(amax(x, {dim})); }

// x / sqrt(mean(x^2) + root_eps^2). As in hypot, all is divided by the largest term first, so that no square
// overflows or vanishes. The scale stays finite, so an infinity spoils its own element and zeroes the rest.
Value over_rms(Value x, Value root_eps) {
  const Value scale = cancelling(clamp(amax(abs(x), {-1}), root_eps, format_of(x.dtype()).largest));
  const Value z = x / scale;
  return z / sqrt(mean(square(z), {-1}) + square(root_eps / scale));
}

Value root_of_eps(Value x, const Attributes& a) {
  return sqrt(full(x.builder(), {x.dtype(), {}}, a.number("eps")));
}

void refuse_bad_eps(std::string_view op, const Attributes& a) {
  if (a.number("eps") < 0 || std::isinf(a.number("eps"))) {
    fail("{}: eps is {}; it must be finite and not negative", op, a.number("eps"));
  }
}

}  // namespace

void declare_row_ops(Catalogue& catalogue) {
  const AttributeSpec dim{"dim", int64_t{-1}, {int64_t{0}}, {"axis"}};
  const Input weight{.name = "weight", .per_column = true};
  const Input bias{.name = "bias", .per_column = true};

  catalogue.add({.name = "softmax",
                 .summary = "e^x / sum(e^x) along dim",
                 .form = Form::rowwise,
                 .attributes = {dim},
                 .contract = row,
                 .rule = [](Value x, const Attributes& a) {
                   const Value e = exp(below_maximum(x, a.integer("dim")));
                   return e / sum(e, {a.integer("dim")});
                 }});

  catalogue.add({.name = "log_softmax",
                 .aliases = {"logsoftmax"},
                 .summary = "x - log(sum(e^x)) along dim",
                 .form = Form::rowwise,
                 .attributes = {dim},
                 .contract = row,
                 .rule = [](Value x, const Attributes& a) {
                   const Value z = below_maximum(x, a.integer("dim"));
                   return z - log(sum(exp(z), {a.integer("dim")}));
                 }});

  // A huge row is shrunk by a power of two, which is exact, so that its sum cannot overflow.
  catalogue.add({.name = "layer_norm",
                 .aliases = {"layernorm"},
                 .summary = "(x - mean) / sqrt(variance + eps) * weight + bias over the last axis",
                 .form = Form::rowwise,
                 .inputs = {{"x"}, weight, bias},
                 .attributes = {{"eps", 1e-5, {1e-2}, {"epsilon"}}},
                 .contract = row,
                 .validate = [](const Attributes& a) { refuse_bad_eps("layer_norm", a); },
                 .rule =
                     [](Value x, Value weight, Value bias, const Attributes& a) {
                       const Value peak = amax(abs(x), {-1});
                       const Value shrink = cancelling(where(peak > 0x1p80, 0x1p-44, full_like(peak, 1)));
                       const Value z = x * shrink;
                       return over_rms(z - mean(z, {-1}), root_of_eps(x, a) * shrink) * weight + bias;
                     }});

  // As in PyTorch, eps defaults to the machine epsilon of the type that the sum is computed in.
  const auto machine_epsilon = [](DType dtype) -> Attribute { return ulp(compute_type(dtype), 1); };
  catalogue.add({.name = "rms_norm",
                 .aliases = {"rmsnorm"},
                 .summary = "x / sqrt(mean(x^2) + eps) * weight over the last axis",
                 .form = Form::rowwise,
                 .inputs = {{"x"}, weight},
                 .attributes = {{"eps", 0x1p-23, {1e-2}, {"epsilon"}, machine_epsilon}},
                 .contract = row,
                 .validate = [](const Attributes& a) { refuse_bad_eps("rms_norm", a); },
                 .rule = [](Value x, Value weight,
                            const Attributes& a) { return over_rms(x, root_of_eps(x, a)) * weight; }});
}

}  // namespace prim
