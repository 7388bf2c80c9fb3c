// The ops that work along rows, each of which has a fused kernel.
#include "prim/composite_rules/row_parts.h"

namespace prim {
namespace {

using namespace row_parts;  // NOLINT(google-build-using-namespace): rules read as mathematics
using Types = std::vector<TensorType>;

AttributeSpec dim_attribute() { return {"dim", int64_t{-1}, {int64_t{0}}, {"axis"}}; }

Value below_maximum(Value x, const Axes& axes) { return x - cancelling(amax(x, axes)); }

Types same_type(const Instance& node) {
  require_float(node.op.name, "x", node.operands[0].dtype);
  axes_along(node.op.name, node.attributes, node.operands[0].shape);
  return {node.operands[0]};
}

Types logsumexp_type(const Instance& node) {
  const auto [dtype, shape] = same_type(node)[0];
  const Axes axes = axes_along("logsumexp", node.attributes, shape);
  return {{dtype, shape_without(shape, axes, node.attributes.get<bool>("keepdim"))}};
}

Types loss_type(const Instance& node) {
  const auto& [dtype, shape] = node.operands[0];
  require_float(node.op.name, "x", dtype);
  require_rank(node.op.name, "x", shape, 1);
  const TensorType labels{DType::i64, shape_without(shape, axes_from(shape.rank() - 1, shape))};
  if (node.operands[1] != labels) {
    fail("{}: target is {}, but must be {} to go with x", node.op.name, to_string(node.operands[1]),
         to_string(labels));
  }
  return {{dtype, labels.shape}};
}

void declare_softmaxes(Catalogue& ops) {
  const char* spoilt = "A NaN, a +inf, or -inf throughout makes the whole row NaN.";

  ops.add({.name = "softmax",
           .summary = "e^x / sum(e^x) along dim",
           .notes = spoilt,
           .form = Form::rowwise,
           .attributes = {dim_attribute()},
           .contract = row,
           .in_place = true,
           .infer = same_type,
           .rule = [](Value x, const Attributes& a) {
             const Axes axes = axes_along("softmax", a, x.shape());
             const Value e = exp(below_maximum(x, axes));
             return e / sum(e, axes);
           }});

  ops.add({.name = "softmin",
           .summary = "softmax(-x) along dim",
           .notes = "A NaN, a -inf, or +inf throughout makes the whole row NaN.",
           .form = Form::rowwise,
           .attributes = {dim_attribute()},
           .contract = row,
           .in_place = true,
           .infer = same_type,
           .rule = [](Value x, const Attributes& a) { return call("softmax", {-x}, a); }});

  ops.add({.name = "log_softmax",
           .aliases = {"logsoftmax"},
           .summary = "x - log(sum(e^x)) along dim",
           .notes = spoilt,
           .form = Form::rowwise,
           .attributes = {dim_attribute()},
           .contract = row,
           .in_place = true,
           .infer = same_type,
           .rule = [](Value x, const Attributes& a) {
             const Axes axes = axes_along("log_softmax", a, x.shape());
             const Value z = below_maximum(x, axes);
             return z - log(sum(exp(z), axes));
           }});

  // The shift stays finite, so that an infinite maximum is not taken from itself.
  ops.add({.name = "logsumexp",
           .summary = "log(sum(e^x)) over the axes dim",
           .notes = "It is -inf for a row that is empty or all -inf, and +inf for one that holds +inf; the "
                    "gradient of such a row is NaN. An empty dim names all axes. dim defaults to the last "
                    "axis, where Paddle takes them all.",
           .form = Form::rowwise,
           .attributes = {{"dim", Axes{-1}, {Axes{0}}, {"axis"}}, {"keepdim", false, {true}}},
           .contract = row,
           .infer = logsumexp_type,
           .rule = [](Value x, const Attributes& a) {
             const Axes axes = axes_along("logsumexp", a, x.shape());
             const double largest = format_of(x.dtype()).largest;
             const Value shift = cancelling(clamp(amax(x, axes), -largest, largest));
             return reshape(log(sum(exp(x - shift), axes)) + shift,
                            shape_without(x.shape(), axes, a.get<bool>("keepdim")));
           }});

  ops.add({.name = "softmax_cross_entropy",
           .aliases = {"softmax_with_cross_entropy"},
           .summary = "-log_softmax(x)[target] for each row of the last axis",
           .notes = "A row whose target is ignore_index has loss 0 and gradient 0, whatever it holds. "
                    "PyTorch's gradient is NaN there if the row's softmax is. Any other target outside the "
                    "row is an error. cross_entropy runs through this op.",
           .form = Form::rowwise,
           .inputs = {{"x"}, {.name = "target", .dtype = DType::i64}},
           .attributes = {{"ignore_index", int64_t{-100}, {int64_t{1}}}},
           .contract = row,
           .infer = loss_type,
           .rule = [](Value x, Value target, const Attributes& a) {
             const Label label = label_of(target, a);
             return where(label.ignored, 0, 0 - at_label(call("log_softmax", {x}), label));
           }});
}

Axes normalised_axes(const Attributes& a, const Shape& shape) {
  return axes_from(shape.rank() - std::max<size_t>(a.get<Axes>("normalized_shape").size(), 1), shape);
}

Types norm_type(const Instance& node) {
  const std::string& op = node.op.name;
  const auto& [dtype, shape] = node.operands[0];
  const auto& stated = node.attributes.get<Axes>("normalized_shape");
  require_float(op, "x", dtype);
  require_rank(op, "x", shape, std::max<size_t>(stated.size(), 1));
  const Shape sizes = sizes_along(shape, normalised_axes(node.attributes, shape));
  for (size_t i = 0; i < stated.size(); ++i) {
    if (stated[i] == -1 || sizes[i].as_constant().value_or(stated[i]) == stated[i]) continue;
    fail("{}: normalized_shape is {}, but x's shape {} does not end so", op, to_string(Attribute(stated)),
         to_string(shape));
  }
  for (size_t i = 1; i < node.operands.size(); ++i) {
    const std::string& name = node.op.inputs[i].name;
    const TensorType& type = node.operands[i];
    if (sizes.rank() == 1 && type.shape != sizes) {
      fail("{}: {} has shape {}, but the normalised axis of x has {} elements", op, name,
           to_string(type.shape), to_string(sizes[0]));
    }
    require_shape(op, name, type.shape, sizes);
    if (type.dtype != dtype)
      fail("{}: {} is {}, but must be {} to go with x", op, name, name_of(type.dtype), name_of(dtype));
  }
  return {node.operands[0]};
}

// As in hypot, a row is divided by its largest term before it is squared, so that no square overflows or
// vanishes. The scale stays finite, so an infinity spoils its own element and zeroes the rest.
Value scale_of(Value x, const Axes& axes, const Operand& least) {
  return cancelling(clamp(amax(abs(x), axes), least, format_of(x.dtype()).largest));
}

// x / sqrt(mean(x^2) + root_eps^2)
Value over_rms(Value x, const Axes& axes, Value root_eps) {
  const Value scale = scale_of(x, axes, root_eps);
  const Value z = x / scale;
  return z / sqrt(mean(square(z), axes) + square(root_eps / scale));
}

Value root_of_eps(Value x, const Attributes& a) {
  return sqrt(full(x.builder(), {x.dtype(), {}}, a.number("eps")));
}

// With as many of the weight and the bias as follow x among the inputs.
Value affine(Value z, const Values& inputs) {
  if (inputs.size() > 1) z = z * inputs[1];
  return inputs.size() > 2 ? z + inputs[2] : z;
}

// A huge row is shrunk by a power of two, which is exact, so that its sum cannot overflow.
Value layer_norm(const Values& inputs, const Attributes& a) {
  const Value x = inputs[0];
  const Axes axes = normalised_axes(a, x.shape());
  const Value peak = amax(abs(x), axes);
  const Value shrink = cancelling(where(peak > 0x1p80, 0x1p-44, full_like(peak, 1)));
  const Value z = x * shrink;
  return affine(over_rms(z - mean(z, axes), axes, root_of_eps(x, a) * shrink), inputs);
}

void declare_row_norms(Catalogue& ops) {
  const Input weight{.name = "weight", .per_column = true, .optional = true};
  const Input bias{.name = "bias", .per_column = true, .optional = true};
  const AttributeSpec normalized_shape{"normalized_shape", Axes{}};
  const std::string shared_notes = std::string(
                                       "normalized_shape gives the sizes of several trailing axes to "
                                       "normalise together, with -1 for any size. ") +
                                   negative_eps_note;

  ops.add({.name = "layer_norm",
           .aliases = {"layernorm"},
           .summary = "(x - mean) / sqrt(variance + eps) * weight + bias over the last axis",
           .notes = shared_notes + " A NaN or an infinity makes the whole row NaN.",
           .form = Form::rowwise,
           .inputs = {{"x"}, weight, bias},
           .attributes = {{"eps", 1e-5, {1e-2}, {"epsilon"}}, normalized_shape},
           .contract = row,
           .in_place = true,
           .validate = not_negative("layer_norm", {"eps"}),
           .infer = norm_type,
           .rule = layer_norm});

  const auto machine_epsilon = [](DType dtype) -> Attribute { return ulp(compute_type(dtype), 1); };
  ops.add({.name = "rms_norm",
           .aliases = {"rmsnorm"},
           .summary = "x / sqrt(mean(x^2) + eps) * weight over the last axis",
           .notes = shared_notes + " As in PyTorch, eps defaults to the machine epsilon of the type that the "
                                   "sum is computed in. An infinity gives NaN in its place and 0 beside it.",
           .form = Form::rowwise,
           .inputs = {{"x"}, weight},
           .attributes = {{"eps", 0x1p-23, {1e-2}, {"epsilon"}, machine_epsilon}, normalized_shape},
           .contract = row,
           .in_place = true,
           .validate = not_negative("rms_norm", {"eps"}),
           .infer = norm_type,
           .rule = [](const Values& inputs, const Attributes& a) {
             const Value x = inputs[0];
             return affine(over_rms(x, normalised_axes(a, x.shape()), root_of_eps(x, a)), inputs);
           }});

  // The maximum is taken under the root, whose slope at 0 is infinite.
  ops.add({.name = "l2_normalize",
           .summary = "x / max(sqrt(sum(x^2)), eps) along dim",
           .notes = "An infinity gives NaN in its place and 0 beside it. normalize runs through this op when "
                    "p is 2.",
           .form = Form::rowwise,
           .attributes = {dim_attribute(), {"eps", 1e-12, {1e-2}, {"epsilon"}}},
           .contract = row,
           .in_place = true,
           .validate = not_negative("l2_normalize", {"eps"}),
           .infer = same_type,
           .rule = [](Value x, const Attributes& a) {
             const Axes axes = axes_along("l2_normalize", a, x.shape());
             const Value scale = scale_of(x, axes, a.number("eps"));
             const Value z = x / scale;
             return z / sqrt(max(sum(square(z), axes), square(a.number("eps") / scale)));
           }});
}

}  // namespace

void declare_row_ops(Catalogue& catalogue) {
  declare_softmaxes(catalogue);
  declare_row_norms(catalogue);
}

}  // namespace prim
