// The losses of a choice among classes. x is [C], [N, C] or [N, C, d...].
#include "prim/composite_rules/loss_parts.h"

namespace prim::row_parts {
namespace {

// An op's inputs, with the classes along the last axis.
struct Classes {
  Classes(std::string_view op, const Values& inputs) : op(op), target(inputs[1]) {
    const Shape shape = inputs[0].shape();
    require_float(op, "x", inputs[0].dtype());
    require_rank(op, "x", shape, 1);
    x = last(inputs[0]);
    axis = axes_from(shape.rank() - 1, shape);
    samples = shape_without(x.shape(), axis);
    if (inputs.size() < 3) return;
    require_shape(op, "weight", inputs[2].shape(), sizes_along(x.shape(), axis));
    weight = broadcast(convert(inputs[2], x.dtype()), x.shape());
  }

  static Value last(Value v) { return move_axis(v, rank_of(v) > 1 ? 1 : 0, -1); }

  Value labels() const {
    if (is_float(target.dtype()) || target.dtype() == DType::boolean)
      fail("{}: target is {}; class indices must have an integer type", op, name_of(target.dtype()));
    require_shape(op, "target", target.shape(), samples);
    return convert(target, DType::i64);
  }

  Value times_weight(Value terms) const { return weight.exists() ? terms * weight : terms; }
  Value summed(Value terms) const { return reshape(sum(terms, axis), samples); }
  Value count_like(Value like) const { return prim::count_like(like, sizes_along(x.shape(), axis)); }

  std::string_view op;
  Value x, target, weight;
  Axes axis;
  Shape samples;
};

// Each sample's weight: its class's, and 0 if it is ignored.
Value shares_of(const Classes& c, const Label& label) {
  const Value one = full(c.x.builder(), {c.x.dtype(), c.samples}, 1);
  return where(label.ignored, 0, c.weight.exists() ? at_label(c.weight, label) : one);
}

// A mean is over the samples' weights.
Value reduced_with(Value losses, Value shares, const Attributes& a) {
  return a.text("reduction") == "mean" ? total_of(losses) / total_of(shares) : reduced(losses, a);
}

Value nll_loss(const Values& inputs, const Attributes& a) {
  const Classes c("nll_loss", inputs);
  const Label label = label_of(c.labels(), a);
  const Value shares = shares_of(c, label);
  return reduced_with(where(label.ignored, 0, -at_label(c.x, label) * shares), shares, a);
}

Value of_probabilities(const Classes& c, const Attributes& a) {
  const double smoothing = a.number("label_smoothing");
  Value p = Classes::last(convert(c.target, c.x.dtype()));
  if (smoothing > 0) p = p * (1 - smoothing) + smoothing / c.count_like(p);
  return reduced(c.summed(weighted(c.times_weight(p), -call("log_softmax", {c.x}))), a);
}

Value cross_entropy(const Values& inputs, const Attributes& a) {
  const Classes c("cross_entropy", inputs);
  if (is_float(c.target.dtype()) && c.target.shape() == inputs[0].shape()) {
    if (a.integer("ignore_index") >= 0)
      fail("cross_entropy: ignore_index needs class indices, but target holds probabilities");
    return of_probabilities(c, a);
  }
  const Value target = c.labels();
  const Label label = label_of(target, a);
  const Value shares = shares_of(c, label);
  Value losses = call("softmax_cross_entropy", {c.x, target}, {{"ignore_index", a.integer("ignore_index")}});
  if (c.weight.exists()) losses = losses * shares;
  if (const double smoothing = a.number("label_smoothing"); smoothing > 0) {
    const Value ignored = reshape(label.ignored, shape_without(c.x.shape(), c.axis, true));
    const Value spread = c.summed(c.times_weight(-call("log_softmax", {where(ignored, 0, c.x)})));
    losses = where(label.ignored, 0, losses * (1 - smoothing) + spread * (smoothing / c.count_like(spread)));
  }
  return reduced_with(losses, shares, a);
}

Value multi_margin_loss(const Values& inputs, const Attributes& a) {
  const Classes c("multi_margin_loss", inputs);
  const Shape column = shape_without(c.x.shape(), c.axis, true);
  const Value index = reshape(c.labels(), column);
  const Value short_by = hinge(a.number("margin") - (gather(c.x, -1, index) - c.x));
  const Value is_target = equal(iota(c.x.builder(), {DType::i64, c.x.shape()}, -1), index);
  Value losses = mean(where(is_target, 0, a.integer("p") == 1 ? short_by : square(short_by)), c.axis);
  if (c.weight.exists()) losses = losses * gather(c.weight, -1, index);
  return reduced(reshape(losses, c.samples), a);
}

// Of class indices, which it has one of for each sample.
Example labelled(const Extents& shape, std::initializer_list<double> labels, Attributes attributes = {},
                 bool with_weight = false) {
  const size_t classes = shape.size() > 1 ? 1 : 0;
  const Extents samples = shape_without(Shape::of(shape), {static_cast<int64_t>(classes)}).evaluate({});
  Example example{{shape, samples}, std::move(attributes), {{}, fixed(labels, DType::i64)}};
  if (with_weight) example.shapes.push_back({shape[classes]});
  return example;
}

}  // namespace

void declare_class_losses(Catalogue& ops) {
  const Input indices{.name = "target", .dtype = DType::i64};
  const Input weight{.name = "weight", .domain = {0}, .optional = true};
  const AttributeSpec ignore_index{"ignore_index", int64_t{-100}};
  const std::string about_labels =
      "x is [C], [N, C] or [N, C, d...], and target has its shape without C. A target outside 0 to C - 1 is "
      "an error, unless it is ignore_index. A mean is divided by the weights of the targets that count, so "
      "it is NaN if none does.";
  const std::vector<Example> examples{
      labelled({3, 4}, {3, -100, 0}), labelled({2, 3, 2}, {2, 1, 0, 2}, {{"ignore_index", int64_t{1}}}, true),
      labelled({3, 70}, {69, 0, 33}, {reduced_by("none")}, true), labelled({5}, {2}, {reduced_by("sum")}),
      labelled({0, 3}, {0}, {reduced_by("sum")})};

  ops.add({.name = "nll_loss",
           .summary = "-weight[target] * x[target], for log-probabilities x",
           .notes = about_labels,
           .form = Form::general,
           .inputs = {{"x"}, indices, weight},
           .attributes = {ignore_index, reduction()},
           .examples = examples,
           .rule = nll_loss});

  Op& entropy = ops.add(
      {.name = "cross_entropy",
       .summary = "-weight[target] * log_softmax(x)[target]",
       .notes = about_labels + " A float target of x's shape holds each class's probability; one of 0 "
                               "cancels a logit of -inf, where PyTorch gives NaN.",
       .form = Form::general,
       .inputs = {{"x"}, indices, weight},
       .attributes = {ignore_index, reduction(), {"label_smoothing", 0.0}},
       .contract = row,
       .examples = examples,
       .fused_by = "softmax_cross_entropy",
       .validate =
           [](const Attributes& a) {
             if (const double smoothing = a.number("label_smoothing"); smoothing < 0 || smoothing > 1)
               fail("cross_entropy: label_smoothing is {}; it must be 0 to 1", smoothing);
           },
       .rule = cross_entropy});
  entropy.examples.push_back(labelled({3, 3}, {1, -100, 2}, {{"label_smoothing", 0.25}}, true));

  ops.add(
      {.name = "multi_margin_loss",
       .summary = "weight[target] * the sum over other classes of max(margin - x[target] + x, 0)^p / C",
       .notes = "A target outside 0 to C - 1 is an error. p is 1 or 2. A scalar x is refused, since it has "
                "no axis of classes; PyTorch takes it as one class.",
       .form = Form::general,
       .inputs = {{"x"}, indices, weight},
       .attributes = {{"p", int64_t{1}}, {"margin", 1.0}, reduction()},
       .examples = {labelled({3, 4}, {3, 1, 0}),
                    labelled({2, 5}, {4, 0}, {{"p", int64_t{2}}, {"margin", 0.5}, reduced_by("none")}, true),
                    labelled({0, 3}, {0}, {reduced_by("sum")})},
       .validate =
           [](const Attributes& a) {
             if (a.integer("p") != 1 && a.integer("p") != 2)
               fail("multi_margin_loss: p is {}; it must be 1 or 2", a.integer("p"));
           },
       .rule = multi_margin_loss});
}

}  // namespace prim::row_parts
