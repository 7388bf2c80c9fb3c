// The normalisations that are not row ops themselves. Most view x as rows, and so reach a fused kernel.
#include <cmath>

#include "prim/composite_rules/row_parts.h"

namespace prim {
namespace {

using namespace row_parts;  // NOLINT(google-build-using-namespace): rules read as mathematics

// Its rule has a term for each place in the window.
constexpr int64_t widest_response_window = 256;

Input optional(std::string name, Domain domain = {}) {
  return {.name = std::move(name), .domain = domain, .optional = true};
}

AttributeSpec eps_attribute() { return {"eps", 1e-5, {}, {"epsilon"}}; }

// x is [N, C, ...], and the inputs after it have a number for each channel.
class Channels {
 public:
  Channels(std::string_view op, const Values& inputs, size_t least_rank = 2) : x(inputs[0]), inputs_(inputs) {
    const Op& declared = x.builder().catalogue().at(op);
    require_float(op, "x", x.dtype());
    require_rank(op, "x", x.shape(), least_rank);
    for (size_t i = 1; i < inputs.size(); ++i)
      require_shape(op, declared.inputs[i].name, inputs[i].shape(), {x.shape()[1]});
    across = axes_from(0, x.shape());
    across.erase(across.begin() + 1);
  }

  // Input i, in x's dtype and shaped to broadcast against x.
  Value operator[](size_t i) const {
    return reshape(convert(inputs_[i], x.dtype()), shape_without(x.shape(), across, true));
  }

  // With input `weight` and the bias after it, as far as they are given.
  Value affine(Value z, size_t weight) const {
    if (inputs_.size() > weight) z = z * (*this)[weight];
    return inputs_.size() > weight + 1 ? z + (*this)[weight + 1] : z;
  }

  Value x;
  Axes across;  // every axis but the channels'

 private:
  const Values& inputs_;
};

// To zero mean and unit variance over the axes from `first` on.
Value standardised(Value x, size_t first, const Attributes& a) {
  return call("layer_norm", {x},
              {{"eps", a.number("eps")}, {"normalized_shape", Axes(x.shape().rank() - first, -1)}});
}

Value by_batch_statistics(const Channels& c, const Attributes& a) {
  return c.affine(move_axis(standardised(move_axis(c.x, 1, 0), 1, a), 0, 1), 3);
}

Value batch_norm(const Values& inputs, const Attributes& a) {
  const Channels c("batch_norm", inputs);
  if (a.get<bool>("training")) return by_batch_statistics(c, a);
  if (inputs.size() < 3) fail("batch_norm: running_mean and running_var are needed unless training is true");
  return c.affine((c.x - c[1]) / sqrt(c[2] + a.number("eps")), 3);
}

Values batch_norm_with_update(const Values& inputs, const Attributes& a) {
  const Channels c("batch_norm_with_update", inputs);
  const Shape batch = sizes_along(c.x.shape(), c.across);
  if (batch.count() == 1) fail("batch_norm_with_update: one value for each channel has no variance");
  const Value average = mean(c.x, c.across);
  const Value n = count_like(average, batch);
  const Value variance = sum(square(c.x - average), c.across) / (n - 1);
  const Value momentum = full_like(average, a.number("momentum"));
  const auto updated = [&](size_t i, Value statistic) {
    const Value blend = where(equal(n, 0), c[i], (1 - momentum) * c[i] + momentum * statistic);
    return convert(reshape(blend, inputs[i].shape()), inputs[i].dtype());
  };
  return {by_batch_statistics(c, a), updated(1, average), updated(2, variance)};
}

Value group_norm(const Values& inputs, const Attributes& a) {
  const Channels c("group_norm", inputs);
  const Shape shape = c.x.shape();
  const int64_t groups = a.integer("num_groups");
  if (const auto channels = shape[1].as_constant(); channels && *channels % groups != 0)
    fail("group_norm: num_groups is {}, which does not divide the {} channels of x", groups, *channels);
  const Dim members = floor_div(shape[1], groups);
  Dims grouped = dims_of(c.x);
  grouped[1] = members;
  grouped.insert(grouped.begin() + 1, groups);
  // A symbol is not known to be a multiple. The second narrow refuses one that turns out not to be.
  const Value whole_groups = narrow(c.x, 1, 0, members * groups);
  const Value z = standardised(reshape(whole_groups, Shape(grouped)), 2, a);
  return c.affine(narrow(reshape(z, whole_groups.shape()), 1, 0, shape[1]), 1);
}

// A window is divided by its largest term before it is squared, if that is above 1.
Value local_response_norm(const Values& inputs, const Attributes& a) {
  const Value x = Channels("local_response_norm", inputs).x;
  const Dim channels = x.shape()[1];
  const int64_t size = a.integer("size");
  const Value padded = widen_axis(x, 1, size / 2, channels + (size - 1));
  Values window;
  Value peak = full_like(x, 1);
  for (int64_t k = 0; k < size; ++k)
    peak = max(peak, abs(window.emplace_back(narrow(padded, 1, k, channels))));
  const Value scale = cancelling(min(peak, format_of(x.dtype()).largest));
  Value squares = square(window[0] / scale);
  for (int64_t k = 1; k < size; ++k) squares = squares + square(window[k] / scale);
  const Value energy =
      a.number("k") / scale / scale + Real(a.number("alpha")) / static_cast<double>(size) * squares;
  const Value damping = pow(scale, -a.number("beta"));
  return x * damping * pow(energy, -a.number("beta")) * damping;
}

void declare_channel_norms(Catalogue& ops) {
  const Input weight = optional("weight"), bias = optional("bias");
  const Attributes training{{"training", true}};

  ops.add({.name = "batch_norm",
           .summary = "(x - mean) / sqrt(variance + eps) * weight + bias for each channel of [N, C, ...]",
           .notes =
               "The mean and the variance are the running ones or, if training, the batch's. No input is "
               "written, so momentum has no effect: batch_norm_with_update gives the new running statistics. "
               "An x of one axis "
               "is refused even if it is empty, since it has no channels; PyTorch takes that one.",
           .form = Form::general,
           .inputs = {{"x"}, optional("running_mean"), optional("running_var", {0}), weight, bias},
           .attributes = {{"training", false},
                          {.name = "momentum", .fallback = 0.1, .semantic = false},
                          eps_attribute()},
           .contract = row,
           .examples = {{{{2, 3, 4}, {3}, {3}, {3}, {3}}},
                        {{{4, 3}, {3}, {3}}, {{"eps", 0.5}}},
                        {{{3, 2, 2}, {2}, {2}, {2}, {2}}, training},
                        {{{5, 3, 4, 5}}, training},
                        {{{0, 2}, {2}, {2}, {2}}, training}},
           .in_place = true,
           .validate = not_negative("batch_norm", {"eps"}),
           .rule = batch_norm});

  ops.add({.name = "batch_norm_with_update",
           .summary = "batch_norm in training, and the running statistics moved towards the batch's",
           .notes = "Each becomes (1 - momentum) * running + momentum * the batch's, with the unbiased "
                    "variance, as in PyTorch; Paddle's momentum is 1 minus this one. An empty batch leaves "
                    "them as they are.",
           .form = Form::general,
           .inputs = {{"x"}, {"running_mean"}, {.name = "running_var", .domain = {0}}, weight, bias},
           .results = {"y", "new_mean", "new_var"},
           .attributes = {{"momentum", 0.1}, eps_attribute()},
           .contract = row,
           .examples = {{{{3, 2, 2}, {2}, {2}, {2}, {2}}},
                        {{{37, 3}, {3}, {3}}, {{"momentum", 0.7}}},
                        {{{0, 2}, {2}, {2}}}},
           .validate = not_negative("batch_norm_with_update", {"eps"}),
           .rule = batch_norm_with_update});

  ops.add({.name = "instance_norm",
           .summary = "each channel of each sample of [N, C, d...] standardised, * weight + bias",
           .notes = std::string("It uses the input's own statistics. With running ones it is batch_norm. ") +
                    negative_eps_note,
           .form = Form::general,
           .inputs = {{"x"}, weight, bias},
           .attributes = {eps_attribute()},
           .contract = row,
           .examples = {{{{2, 2, 3}, {2}, {2}}}, {{{2, 3, 5, 7}}, {{"eps", 0.1}}}, {{{0, 2, 3}, {2}}}},
           .in_place = true,
           .fused_by = "layer_norm",
           .validate = not_negative("instance_norm", {"eps"}),
           .rule = [](const Values& inputs, const Attributes& a) {
             const Channels c("instance_norm", inputs, 3);
             return c.affine(standardised(c.x, 2, a), 1);
           }});

  ops.add({.name = "group_norm",
           .summary = "each group of channels of each sample of [N, C, ...] standardised, * weight + bias",
           .notes = negative_eps_note,
           .form = Form::general,
           .inputs = {{"x"}, weight, bias},
           .attributes = {{"num_groups", int64_t{1}, {}, {"groups"}}, eps_attribute()},
           .contract = row,
           .examples = {{{{2, 4, 2}, {4}, {4}}, {{"num_groups", int64_t{2}}}},
                        {{{2, 6, 3, 5}, {6}}, {{"num_groups", int64_t{3}}, {"eps", 0.1}}},
                        {{{2, 5}}},
                        {{{0, 2, 3}, {2}, {2}}}},
           .in_place = true,
           .fused_by = "layer_norm",
           .validate =
               [](const Attributes& a) {
                 not_negative("group_norm", {"eps"})(a);
                 if (a.integer("num_groups") < 1)
                   fail("group_norm: num_groups is {}; it must be at least 1", a.integer("num_groups"));
               },
           .rule = group_norm});

  ops.add({.name = "local_response_norm",
           .aliases = {"lrn"},
           .summary = "x / (k + alpha * mean(x^2))^beta, over `size` neighbouring channels of [N, C, ...]",
           .notes = "Channels past either end count as 0. An even window reaches one further down than up. "
                    "size is at most 256.",
           .form = Form::general,
           .attributes = {{"size", int64_t{5}}, {"alpha", 1e-4}, {"beta", 0.75}, {"k", 1.0}},
           .contract = row,
           .examples = {{{{1, 4, 2}}, {{"size", int64_t{2}}, {"alpha", 0.5}, {"beta", 0.25}, {"k", 2.0}}},
                        {{{2, 7, 2, 3}}},
                        {{{0, 2, 3}}, {{"size", int64_t{1}}}}},
           .in_place = true,
           .validate =
               [](const Attributes& a) {
                 if (const int64_t size = a.integer("size"); size < 1 || size > widest_response_window)
                   fail("local_response_norm: size is {}; it must be 1 to {}", size, widest_response_window);
               },
           .rule = local_response_norm});
}

Value normalize(Value x, const Attributes& a) {
  require_float("normalize", "x", x.dtype());
  const Axes axes = axes_along("normalize", a, x.shape());
  if (a.number("p") == 2)
    return call("l2_normalize", {x}, {{"dim", a.integer("dim")}, {"eps", a.number("eps")}});
  return x / max(p_norm(x, a.number("p"), axes, true), a.number("eps"));
}

Value weight_norm(Value v, Value g, const Attributes& a) {
  require_float("weight_norm", "v", v.dtype());
  const int64_t kept = axis_of(v, a.integer("dim"));
  const Value leading = move_axis(v, kept, 0);
  const Dim count = v.shape()[kept];
  if (g.shape().count() != count) {
    fail("weight_norm: g has shape {}, but needs one number for each of v's {} along dim {}",
         to_string(g.shape()), to_string(count), kept);
  }
  const Value rows = reshape(leading, {count, shape_without(leading.shape(), {0}).count()});
  const Value scaled =
      call("l2_normalize", {rows}, {{"eps", 0.0}}) * convert(reshape(g, {count, 1}), v.dtype());
  return move_axis(reshape(scaled, leading.shape()), 0, kept);
}

void declare_vector_norms(Catalogue& ops) {
  ops.add({.name = "normalize",
           .summary = "x / max(the p-norm of x along dim, eps)",
           .form = Form::general,
           .attributes = {{"p", 2.0}, {"dim", int64_t{1}, {}, {"axis"}}, {"eps", 1e-12, {}, {"epsilon"}}},
           .contract = row,
           .examples = {{{{2, 3, 2}}},
                        {{{4, 3}}, {{"p", 1.0}, {"dim", int64_t{0}}, {"eps", 3.0}}},
                        {{{2, 5}}, {{"p", 3.0}}},
                        {{{2, 37}}, {{"p", HUGE_VAL}}},
                        {{{2, 0}}},
                        {{Extents{}}, {{"dim", int64_t{0}}, {"eps", 3.0}}}},
           .in_place = true,
           .fused_by = "l2_normalize",
           .validate = not_negative("normalize", {"eps"}),
           .rule = normalize});

  ops.add({.name = "weight_norm",
           .summary = "g * v / |v|, with the norm taken over every axis but dim",
           .notes = "g holds one number for each place along dim, in any shape. A slice of zeros gives NaN.",
           .form = Form::general,
           .inputs = {{"v"}, {"g"}},
           .attributes = {{"dim", int64_t{0}, {}, {"axis"}}},
           .contract = row,
           .examples = {{{{2, 7}, {2, 1}}}, {{{3, 4, 7}, {4}}, {{"dim", int64_t{1}}}}},
           .in_place = true,
           .fused_by = "l2_normalize",
           .rule = weight_norm});
}

// A transformer's residual connection and the norm after it.
void declare_after_residual(Catalogue& ops, const std::string& norm_name) {
  const Op& norm = ops.at(norm_name);
  const std::string name = "add_" + norm_name;
  Op op{.name = name,
        .aliases = {"fused_" + name},
        .summary = fmt::format("{}(x + residual), and the sum itself", norm_name),
        .notes = "In a 16-bit type the sum is normalised before it is rounded.",
        .form = Form::general,
        .inputs = {{"x"}, {"residual"}},
        .results = {"y", "total"},
        .attributes = norm.attributes,
        .contract = row,
        .examples = {{{{2, 3}, {2, 3}}}, {{{3, 2, 37}, {3, 2, 37}}, {{"normalized_shape", Axes{2, 37}}}}},
        .fused_by = norm_name,
        .validate = not_negative(name, {"eps"})};
  for (size_t i = 1; i < norm.inputs.size(); ++i) {
    op.inputs.push_back(optional(norm.inputs[i].name));
    op.examples[0].shapes.push_back({3});
    op.examples[1].shapes.push_back({2, 37});
  }
  for (AttributeSpec& spec : op.attributes) spec.trials.clear();
  op.rule = [name, norm_name](const Values& inputs, const Attributes& a) {
    require_float(name, "x", inputs[0].dtype());
    require_shape(name, "residual", inputs[1].shape(), inputs[0].shape());
    const Value total = inputs[0] + inputs[1];
    std::vector<Operand> operands(inputs.begin() + 1, inputs.end());
    operands[0] = total;
    return Values{call(total.builder().catalogue().at(norm_name), operands, a)[0], total};
  };
  ops.add(std::move(op));
}

}  // namespace

void declare_norms(Catalogue& ops) {
  declare_channel_norms(ops);
  declare_vector_norms(ops);
  declare_after_residual(ops, "layer_norm");
  declare_after_residual(ops, "rms_norm");
}

}  // namespace prim
