// Products, normalisations and losses.
#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

// From opset 29 on, the factors may be vectors and batches.
Value gemm(Call& c) {
  if (c.opset < 7) c.accept("broadcast");
  const double alpha = c.number("alpha", 1), beta = c.number("beta", 1);
  const auto factor = [&](size_t i, std::string_view turned) {
    if (c.opset < 29) require_rank(c[i], 2, 2);
    return c.flag(turned) && rank_of(c[i]) > 1 ? matrix_transpose(c[i]) : c[i];
  };
  const Value a = factor(0, "transA"), b = factor(1, "transB"), product = broadcast_product(a, b);
  const DType dtype = a.dtype();
  const Value start =
      c.has(2) ? fitted(aligned({c[2], c.scalar(dtype, 0)})[0], product.shape()) : c.scalar(dtype, 0);
  const bool adds = c.has(2) && beta != 0;
  if (is_float(dtype) && rank_of(a) == 2 && rank_of(b) == 2 && a.shape()[1] == b.shape()[0]) {
    if (c.flag("transB") && alpha == 1 && beta == 1)
      return adds ? call("linear", {a, c[1], start}) : call("linear", {a, c[1]});
    return call("addmm", {start, a, b}, {{"alpha", alpha}, {"beta", adds ? beta : 0}});
  }
  const bool has_fractions = !is_float(dtype) && (alpha != std::trunc(alpha) || beta != std::trunc(beta));
  const DType working = has_fractions ? DType::f64 : compute_type(dtype);
  const Value y = broadcast_product(convert(a, working), convert(b, working)) * alpha;
  return convert(adds ? y + convert(start, working) * beta : y, dtype);
}

Attributes with_epsilon(Call& c, Attributes attributes = {}) {
  attributes.set("eps", c.number("epsilon", 1e-5F));
  return attributes;
}

// x in the precision that stash_type asks for, if that is more than it is worked on in anyway.
Value stashed(Call& c, Value x) {
  return c.dtype("stash_type", DType::f32) == DType::f64 ? convert(x, DType::f64) : x;
}

// Scale and bias go into the composite if they have the normalised shape, and may otherwise broadcast.
Values normalisation(Call& c) {
  const Value x = stashed(c, c.floats(0));
  const int64_t axis = c.axis(x, -1);
  const bool centres = c.is("LayerNormalization");
  const Attributes attributes =
      with_epsilon(c, {{"normalized_shape", axis + 1 == rank_of(x) ? Axes() : Axes(rank_of(x) - axis, -1)}});
  Values operands{x, c[1]};
  if (centres && c.has(2)) operands.push_back(c[2]);
  const char* op = centres ? "layer_norm" : "rms_norm";
  const auto fits = [&](Value v) {
    return v.type() == TensorType{x.dtype(), arrays::spliced(x, 0, axis, {})};
  };
  Value y;
  if (std::all_of(operands.begin() + 1, operands.end(), fits)) {
    y = applied(op, operands, attributes)[0];
  } else {
    y = call(op, {widened(x)}, attributes) * fitted(c[1], x.shape());
    if (operands.size() > 2) y = y + fitted(c[2], x.shape());
  }
  y = convert(y, c[centres ? 0 : 1].dtype());
  if (!centres || !(c.wants(1) || c.wants(2))) return {y};
  const Axes axes = axes_from(axis, rank_of(x));
  const DType stash = c.dtype("stash_type", DType::f32);
  const Value average = mean(widened(x), axes), variance = mean(square(x - average), axes);
  return {y, convert(average, stash), convert(1 / sqrt(variance + attributes.number("eps")), stash)};
}

// Unlike PyTorch's, the running variance takes the biased one.
Values batch_normalisation(Call& c) {
  if (c.opset < 9 && !c.flag("spatial", true)) unsupported("spatial=0 is unsupported");
  const bool trains = c.opset < 7 ? !c.flag("is_test") : c.flag("training_mode");
  const double momentum = c.number("momentum", 0.9F);
  const Value x = rank_of(c.floats(0)) == 1 ? along(c[0], 0, 2) : c[0];
  const Value y = reshape(
      call("batch_norm", {x, c[3], c[4], c[1], c[2]}, with_epsilon(c, {{"training", trains}})), c[0].shape());
  if (!trains) return {y};
  Axes across = axes_from(0, rank_of(x));
  across.erase(across.begin() + 1);
  const Value average = mean(widened(x), across);
  const auto updated = [&](Value running, Value batch) {
    return convert(widened(running) * momentum + reshape(batch, running.shape()) * (1 - momentum),
                   running.dtype());
  };
  return {y, updated(c[3], average), updated(c[4], mean(square(x - average), across))};
}

// Before opset 21, scale and bias had a number for each group.
Value group_normalisation(Call& c) {
  const Value x = stashed(c, c.floats(0));
  require_rank(x, 2, max_rank);
  const int64_t groups = c.integer("num_groups");
  const auto by_channel = [&](Value v) {
    if (c.opset >= 21 || v.shape() == Shape{x.shape()[1]}) return v;
    return call("repeat_interleave", {v}, {{"repeats", c.fixed(floor_div(x.shape()[1], groups))}});
  };
  return convert(
      call("group_norm", {x, by_channel(c[1]), by_channel(c[2])}, with_epsilon(c, {{"num_groups", groups}})),
      c[0].dtype());
}

// An even window reaches one further up than down, the opposite of PyTorch's.
Value local_response(Call& c) {
  const int64_t size = c.integer("size");
  const auto turned = [&](Value x) { return size % 2 == 0 ? flip(x, 1) : x; };
  return turned(call("local_response_norm", {turned(c.floats(0))},
                     {{"size", size},
                      {"alpha", c.number("alpha", 1e-4F)},
                      {"beta", c.number("beta", 0.75)},
                      {"k", c.number("bias", 1)}}));
}

Value lp_normalisation(Call& c) {
  const Value x = widened(c.floats(0));
  const int64_t p = c.integer("p", 2);
  if (p != 1 && p != 2) unsupported("p={} is unsupported; it may be 1 or 2", p);
  // The least eps changes no norm but 0.
  const Attributes attributes{
      {"p", p}, {"dim", c.axis(x, -1)}, {"eps", format_of(x.dtype()).smallest_subnormal}};
  return convert(call("normalize", {x}, attributes), c[0].dtype());
}

Value standardisation(Call& c) {
  const Value x = widened(c.floats(0));
  const Axes axes = arrays::Reduction(x, c.integers("axes", Axes{0, 2, 3}), true).axes;
  const Value centred = x - mean(x, axes);
  return convert(centred / (sqrt(mean(square(centred), axes)) + c.number("epsilon", 1e-9F)), c[0].dtype());
}

Values class_loss(Call& c) {
  Values operands{c.floats(0), arrays::as_index(c[1])};
  if (c.has(2)) operands.push_back(c[2]);
  const Attributes attributes{{"reduction", c.choice("reduction", "mean sum none")},
                              {"ignore_index", c.integer("ignore_index", INT32_MIN)}};
  if (c.is("NegativeLogLikelihoodLoss")) return applied("nll_loss", operands, attributes);
  const Value logarithms = log_probabilities(c, widened(operands[0]), 1);
  const DType dtype = operands[0].dtype();
  if (!c.frame.importer.options.to_run)
    return {applied("cross_entropy", operands, attributes)[0], convert(logarithms, dtype)};
  operands[0] = logarithms;
  return {convert(applied("nll_loss", operands, attributes)[0], dtype), convert(logarithms, dtype)};
}

// Each row is multiplied by every group's weights, since that takes less memory than gathering those.
Value grouped_product(Call& c) {
  require_rank(c.floats(0), 2, 2);
  require_rank(c[1], 3, 3);
  require_rank(c[2], 2, 2);
  const Value weights = widened(c.flag("transB") ? matrix_transpose(c[1]) : c[1]);
  Value all = move_axis(broadcast_product(widened(c[0]), weights), 0, 1);
  if (c.has(3)) all = all + fitted(c[3], all.shape());
  const Value group = reshaped(arrays::as_index(c[2]), {all.shape()[0], c[2].shape()[1], 1});
  return convert(gather(all, 1, broadcast(group, with_size(group.shape(), 2, all.shape()[2]))), c[0].dtype());
}

}  // namespace

Rules network_rules() {
  return {
      {"MatMul", [](Call& c) { return broadcast_product(c[0], c[1]); }},
      {"Gemm", gemm},
      {"GroupedMatMul", grouped_product},
      {"Einsum",
       [](Call& c) {
         return convert(applied("einsum", c.from(0), {{"equation", c.text("equation")}})[0], c[0].dtype());
       }},
      {"LayerNormalization RMSNormalization", normalisation},
      {"BatchNormalization", batch_normalisation},
      {"InstanceNormalization",
       [](Call& c) { return call("instance_norm", {c.floats(0), c[1], c[2]}, with_epsilon(c)); }},
      {"GroupNormalization", group_normalisation},
      {"LRN", local_response},
      {"LpNormalization", lp_normalisation},
      {"MeanVarianceNormalization", standardisation},
      {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", class_loss},
  };
}

}  // namespace prim::onnx
