// The losses that compare a prediction with its target element by element.
#include "prim/composite_rules/loss_parts.h"

namespace prim {
namespace {

using namespace row_parts;  // NOLINT(google-build-using-namespace): rules read as mathematics

constexpr Domain probability{0, 1};

// Declares a loss from the formula of one element, which gets the inputs in one shape and dtype. Unless the
// op has examples of its own it gets one of each reduction, the second with the attributes `varied`.
void add_loss(Catalogue& ops, Op op, const Formula& element, Attributes varied = {},
              Values (*align)(std::string_view, const Values&) = aligned_to_first) {
  const bool reduces = find_attribute(op, "reduction") != nullptr;
  const auto all = [&](const Extents& shape) { return std::vector(op.required_inputs(), shape); };
  Attributes summed;
  if (reduces) {
    varied.set("reduction", std::string("none"));
    summed.set("reduction", std::string("sum"));
  }
  op.form = Form::general;
  op.examples.insert(op.examples.begin(),
                     {{all({2, 3})}, {all({19}), varied}, {all({}), summed}, {all({0, 2}), summed}});
  op.rule = [name = op.name, element, reduces, align](const Values& inputs, const Attributes& a) {
    const Value losses = element(align(name, inputs), a)[0];
    return reduces ? reduced(losses, a) : losses;
  };
  ops.add(std::move(op));
}

// e^2 / 2 within `width` of 0, continued by its tangents.
Value huber(Value e, double width) {
  return where(abs(e) < width, e * (e * 0.5), width * (abs(e) - width / 2));
}

void declare_regression_losses(Catalogue& ops) {
  const std::vector<Input> pair{{"x"}, {"target"}};
  const Example stretched{{{3, 1}, {4}}};

  add_loss(
      ops,
      {.name = "mse_loss",
       .summary = "(x - target)^2",
       .inputs = pair,
       .attributes = {reduction()},
       .examples = {stretched}},
      [](Value x, Value t) { return square(x - t); }, {}, aligned);

  add_loss(
      ops,
      {.name = "l1_loss",
       .summary = "|x - target|",
       .notes = "The slope is 0 where the two are equal.",
       .inputs = pair,
       .attributes = {reduction()}},
      [](Value x, Value t) { return abs(x - t); }, {}, aligned);

  add_loss(
      ops,
      {.name = "smooth_l1_loss",
       .summary = "e^2 / (2 beta) if |e| < beta, else |e| - beta / 2, with e = x - target",
       .notes = "With beta = 0 it is l1_loss. Paddle's op of this name is huber_loss.",
       .inputs = pair,
       .attributes = {reduction(), {"beta", 1.0}},
       .examples = {{{{5}, {5}}, {{"beta", 0.0}}}},
       .validate = not_negative("smooth_l1_loss", {"beta"})},
      [](Value x, Value t, const Attributes& a) {
        const double beta = a.number("beta");
        const Value e = x - t;
        return beta == 0 ? abs(e) : where(abs(e) < beta, e * (e / beta * 0.5), abs(e) - beta / 2);
      },
      {{"beta", 0.7}}, aligned);

  add_loss(
      ops,
      {.name = "huber_loss",
       .summary = "e^2 / 2 if |e| < delta, else delta * (|e| - delta / 2), with e = x - target",
       .inputs = pair,
       .attributes = {reduction(), {"delta", 1.0}},
       .validate =
           [](const Attributes& a) {
             if (a.number("delta") <= 0)
               fail("huber_loss: delta is {}; it must be positive", a.number("delta"));
           }},
      [](Value x, Value t, const Attributes& a) { return huber(x - t, a.number("delta")); }, {{"delta", 1.7}},
      aligned);
}

// Stirling's approximation of log(n!), or 0 up to n = 1.
Value log_factorial(Value n) {
  return where(n > 1, n * (log(n) - 1) + 0.5 * log(2 * constants::pi() * n), 0);
}

// As in PyTorch, a variance without x's last axis is shared along it.
Values with_variance(std::string_view op, const Values& inputs) {
  const Shape shape = inputs[0].shape();
  const Axes last = axes_from(std::max<size_t>(shape.rank(), 1) - 1, shape);
  const bool shared = inputs[2].shape() == shape_without(shape, last);
  return aligned(
      op, {inputs[0], inputs[1], shared ? reshape(inputs[2], shape_without(shape, last, true)) : inputs[2]});
}

// Where the target has no mass the loss is 0, whatever x is there.
Value divergence(Value x, Value t, bool log_target) {
  return log_target ? exp(t) * where(equal(t, -HUGE_VAL), 0, t - x) : t * where(equal(t, 0), 0, log(t) - x);
}

void declare_likelihood_losses(Catalogue& ops) {
  add_loss(
      ops,
      {.name = "poisson_nll_loss",
       .summary = "e^x - target * x if log_input, else x - target * log(x + eps)",
       .notes = "full adds Stirling's approximation of log(target!) where target > 1. A target of 0 cancels "
                "an infinite logarithm, where PyTorch gives NaN.",
       .inputs = {{"x"}, {.name = "target", .domain = {0}}},
       .attributes = {{"log_input", true}, {"full", false}, {"eps", 1e-8, {}, {"epsilon"}}, reduction()},
       .examples = {{{{4}, {4}}, {{"log_input", false}, {"eps", 0.5}}, {fixed({0, 0.25, 2, 7}), {}}}},
       .validate = not_negative("poisson_nll_loss", {"eps"})},
      [](Value x, Value t, const Attributes& a) {
        const Value loss =
            a.get<bool>("log_input") ? exp(x) - weighted(t, x) : x - weighted(t, log(x + a.number("eps")));
        return a.get<bool>("full") ? loss + log_factorial(t) : loss;
      },
      {{"full", true}}, aligned);

  add_loss(
      ops,
      {.name = "gaussian_nll_loss",
       .summary = "(log(v) + (x - target)^2 / v) / 2, with v = max(var, eps)",
       .notes = "full adds log(2 pi) / 2. var may lack x's last axis. Below eps its gradient is 0, the true "
                "slope; PyTorch gives the slope at eps there, and refuses a negative var.",
       .inputs = {{"x"}, {"target"}, {.name = "var", .domain = {0}}},
       .attributes = {{"full", false}, {"eps", 1e-6, {}, {"epsilon"}}, reduction()},
       .examples = {{{{3, 2}, {3, 2}, {3}}}},
       .validate = not_negative("gaussian_nll_loss", {"eps"})},
      [](Value x, Value t, Value var, const Attributes& a) {
        const Value v = where(var < a.number("eps"), a.number("eps"), var);
        const Value loss = 0.5 * (log(v) + (x - t) * ((x - t) / v));
        return a.get<bool>("full") ? loss + 0.5 * log(full_like(x, 2 * constants::pi())) : loss;
      },
      {{"full", true}, {"eps", 0.3}}, with_variance);

  AttributeSpec or_batchmean = reduction();
  or_batchmean.trials.emplace_back(std::string("batchmean"));
  ops.add({.name = "kl_div",
           .aliases = {"kldiv_loss"},
           .summary = "target * (log(target) - x), for log-probabilities x",
           .notes = "With log_target the target is a logarithm too. batchmean divides the sum by the size of "
                    "the first axis. Where the target's probability is 0 the loss and its gradients are 0; "
                    "PyTorch gives NaN for the target's gradient there, and for the loss if x is -inf.",
           .form = Form::general,
           .inputs = {{"x"}, {.name = "target", .domain = probability}},
           .attributes = {or_batchmean, {"log_target", false}},
           .examples = {{{{2, 3}, {2, 3}}, {reduced_by("batchmean")}},
                        {{{19}, {19}}, {reduced_by("none"), {"log_target", true}}},
                        {{{3}, {3}}, {}, {fixed({-1, -HUGE_VAL, -2}), fixed({0.25, 0, 0.75})}},
                        {{{}, {}}, {reduced_by("batchmean")}},
                        {{{0, 2}, {0, 2}}, {reduced_by("sum")}}},
           .rule = [](const Values& inputs, const Attributes& a) {
             const Values v = aligned("kl_div", inputs);
             const Value losses = divergence(v[0], v[1], a.get<bool>("log_target"));
             if (a.text("reduction") != "batchmean") return reduced(losses, a);
             const Value total = total_of(losses);
             return inputs[0].shape().rank() == 0 ? total : total / count_like(total, {inputs[0].shape()[0]});
           }});
}

// The cross entropy of sigmoid(x), with the shares that the two classes have. Both terms are positive, so
// nothing cancels.
Value logistic_loss(Value x, Value positive, Value negative) {
  return weighted(positive, softplus(-x)) + weighted(negative, softplus(x));
}

Value times_if_given(Value x, const Values& inputs, size_t i) {
  return i < inputs.size() ? x * inputs[i] : x;
}

// PyTorch takes no target of another shape here, since one that broadcasts is nearly always a mistake.
Values with_equal_target(std::string_view op, const Values& inputs) {
  require_shape(op, "target", inputs[1].shape(), inputs[0].shape());
  return aligned_to_first(op, inputs);
}

void declare_binary_losses(Catalogue& ops) {
  const Input target{.name = "target", .domain = probability};
  const Input weight{.name = "weight", .domain = {0}, .optional = true};
  const Input pos_weight{.name = "pos_weight", .domain = {0}, .optional = true};
  const Example saturated{
      {{4}, {4}}, {reduced_by("none")}, {fixed({HUGE_VAL, -HUGE_VAL, 60, -200}), fixed({1, 0, 1, 1})}};

  add_loss(
      ops,
      {.name = "binary_cross_entropy",
       .aliases = {"bce_loss"},
       .summary = "-weight * (target * log(x) + (1 - target) * log(1 - x))",
       .notes = "As in PyTorch each logarithm stops at -100. Its slope is 0 from there on, where PyTorch's "
                "is cut at 1e12. An x outside [0, 1] gives NaN, where PyTorch raises an error.",
       .inputs = {{.name = "x", .domain = probability}, target, weight},
       .attributes = {reduction()},
       .examples = {{{{2, 3}, {2, 3}, {3}}}}},
      [](const Values& v, const Attributes&) {
        return times_if_given(0 - v[1] * max(log(v[0]), -100) - (1 - v[1]) * max(log1p(-v[0]), -100), v, 2);
      },
      {}, with_equal_target);

  add_loss(
      ops,
      {.name = "binary_cross_entropy_with_logits",
       .summary = "weight * (pos_weight * target * softplus(-x) + (1 - target) * softplus(x))",
       .notes = "An infinite x on the target's side has loss 0, where PyTorch gives NaN. For pos_weight "
                "alone, give a weight of 1.",
       .inputs = {{"x"}, target, weight, pos_weight},
       .attributes = {reduction()},
       .examples = {{{{2, 3}, {2, 3}, {2, 1}, {3}}}, saturated}},
      [](const Values& v, const Attributes&) {
        return times_if_given(logistic_loss(v[0], times_if_given(v[1], v, 3), 1 - v[1]), v, 2);
      },
      {}, with_equal_target);

  add_loss(
      ops,
      {.name = "sigmoid_cross_entropy_with_logits",
       .summary = "binary_cross_entropy_with_logits of each element, and 0 where target is ignore_index",
       .notes = "Paddle's op. normalize divides by the number of targets that are not ignored. pos_weight "
                "weighs the positive class, as in Paddle's binary_cross_entropy_with_logits; Paddle's kernel "
                "of this name gives other values, which are not a weighted cross entropy.",
       .inputs = {{"x"}, target, pos_weight},
       .attributes = {{"normalize", false}, {"ignore_index", int64_t{-100}}},
       .examples = {{{{4}, {4}, {4}}, {{"normalize", true}}, {{}, fixed({0.25, 1, 0, 1}), {}}}}},
      [](const Values& v, const Attributes& a) {
        const Value counts = !equal(v[1], static_cast<double>(a.integer("ignore_index")));
        const Value losses = where(counts, logistic_loss(v[0], times_if_given(v[1], v, 2), 1 - v[1]), 0);
        return a.get<bool>("normalize") ? losses / max(total_of(convert(counts, losses.dtype())), 1) : losses;
      },
      {}, with_equal_target);

  add_loss(
      ops,
      {.name = "log_loss",
       .summary = "-target * log(x + eps) - (1 - target) * log(1 - x + eps)",
       .notes = "Paddle's op. It gives each element's loss.",
       .inputs = {{.name = "x", .domain = probability}, target},
       .attributes = {{"eps", 1e-4, {}, {"epsilon"}}},
       .validate = not_negative("log_loss", {"eps"})},
      [](Value x, Value t, const Attributes& a) {
        return 0 - weighted(t, log(x + a.number("eps"))) - weighted(1 - t, log(1 - x + a.number("eps")));
      },
      {{"eps", 0.1}}, with_equal_target);

  // 1 - p is a sum of sigmoids here, since the difference would cancel on the easy examples.
  add_loss(
      ops,
      {.name = "sigmoid_focal_loss",
       .summary = "binary_cross_entropy_with_logits * (1 - p)^gamma, where p is the target's probability",
       .notes = "Positive targets are weighted by alpha and negative ones by 1 - alpha, unless alpha is "
                "negative. The default reduction is none, as in torchvision; Paddle's is sum.",
       .inputs = {{"x"}, target},
       .attributes = {{"alpha", 0.25}, {"gamma", 2.0}, reduction("none")},
       .examples = {saturated},
       .validate = not_negative("sigmoid_focal_loss", {"gamma"})},
      [](Value x, Value t, const Attributes& a) {
        const Value miss = t * sigmoid(-x) + (1 - t) * sigmoid(x);
        const Value focus = pow(max(miss, format_of(x.dtype()).smallest_subnormal), a.number("gamma"));
        const Value loss = logistic_loss(x, t, 1 - t) * focus;
        const double alpha = a.number("alpha");
        return alpha < 0 ? loss : loss * (alpha * t + (1 - alpha) * (1 - t));
      },
      {{"alpha", -1.0}, {"gamma", 1.5}}, with_equal_target);

  add_loss(ops,
           {.name = "soft_margin_loss",
            .summary = "softplus(-target * x), for targets of 1 or -1",
            .inputs = {{"x"}, {"target"}},
            .attributes = {reduction()}},
           [](Value x, Value t) { return softplus(-t * x); });

  ops.add({.name = "multilabel_soft_margin_loss",
           .aliases = {"multi_label_soft_margin_loss"},
           .summary = "the mean over the last axis of weight * binary_cross_entropy_with_logits",
           .form = Form::general,
           .inputs = {{"x"}, target, weight},
           .attributes = {reduction()},
           .examples = {{{{2, 3}, {2, 3}, {3}}},
                        {{{3, 19}, {3, 19}}, {reduced_by("none")}},
                        {{{0, 2}, {0, 2}}, {reduced_by("sum")}}},
           .rule = [](const Values& inputs, const Attributes& a) {
             const Values v = aligned_to_first("multilabel_soft_margin_loss", inputs);
             const Shape shape = v[0].shape();
             require_rank("multilabel_soft_margin_loss", "x", shape, 1);
             const Axes classes = axes_from(shape.rank() - 1, shape);
             const Value losses = mean(times_if_given(logistic_loss(v[0], v[1], 1 - v[1]), v, 2), classes);
             return reduced(reshape(losses, shape_without(shape, classes)), a);
           }});
}

}  // namespace

void declare_losses(Catalogue& ops) {
  declare_regression_losses(ops);
  declare_likelihood_losses(ops);
  declare_binary_losses(ops);
  declare_class_losses(ops);
  declare_margin_losses(ops);
}

}  // namespace prim
