// Distances between vectors, and the losses that hold a distance or a score to a margin.
#include "prim/composite_rules/loss_parts.h"

namespace prim::row_parts {
namespace {

// Each vector is brought to unit length first, so that no product overflows.
Value cosine_similarity(const Values& inputs, const Attributes& a) {
  const Values v = aligned("cosine_similarity", inputs);
  const Axes axes = axes_along("cosine_similarity", a, v[0].shape());
  const Value products = call("l2_normalize", {v[0]}, a) * call("l2_normalize", {v[1]}, a);
  return reshape(sum(products, axes), shape_without(products.shape(), axes));
}

Value distance(Value x1, Value x2, const Attributes& a, bool keepdim = false) {
  return p_norm(x1 - x2 + a.number("eps"), a.number("p"), {-1}, keepdim);
}

Value cosine_embedding_loss(Value x1, Value x2, Value target, const Attributes& a) {
  const Values v = aligned("cosine_embedding_loss", {x1, x2});
  require_rank("cosine_embedding_loss", "x1", v[0].shape(), 1);
  const Value similarity = call("cosine_similarity", {v[0], v[1]}, {{"dim", int64_t{-1}}, {"eps", 1e-6}});
  const Value t = aligned("cosine_embedding_loss", {similarity, target})[1];
  const Value apart = where(equal(t, -1), hinge(similarity - a.number("margin")), 0);
  return reduced(where(equal(t, 1), 1 - similarity, apart), a);
}

Value triplet_margin_loss(const Values& inputs, const Attributes& a) {
  const Values v = aligned("triplet_margin_loss", inputs);
  Value away = distance(v[0], v[2], a);
  if (a.get<bool>("swap")) away = min(away, distance(v[1], v[2], a));
  return reduced(hinge(a.number("margin") + distance(v[0], v[1], a) - away), a);
}

}  // namespace

void declare_margin_losses(Catalogue& ops) {
  const Input sign{.name = "target", .differentiable = false};
  const Tensor signs = fixed({1, -1, -1, 1});
  const AttributeSpec p{"p", 2.0}, eps{"eps", 1e-6, {}, {"epsilon"}};
  const Attributes each{reduced_by("none"), {"margin", 0.3}};

  ops.add({.name = "cosine_similarity",
           .summary = "sum(x1 * x2) / (max(|x1|, eps) * max(|x2|, eps)) along dim",
           .notes = "Below eps a length is a constant to the gradient too; PyTorch still differentiates it.",
           .form = Form::general,
           .inputs = {{"x1"}, {"x2"}},
           .attributes = {{"dim", int64_t{1}, {}, {"axis"}}, {"eps", 1e-8, {}, {"epsilon"}}},
           .contract = row,
           .examples = {{{{2, 3}, {2, 3}}},
                        {{{37, 2}, {37, 1}}, {{"dim", int64_t{0}}}},
                        {{{2, 2}, {2}}, {{"eps", 3.0}}},
                        {{{0, 2}, {0, 2}}}},
           .validate = not_negative("cosine_similarity", {"eps"}),
           .rule = cosine_similarity});

  ops.add({.name = "pairwise_distance",
           .summary = "the p-norm of x1 - x2 + eps over the last axis",
           .form = Form::general,
           .inputs = {{"x1"}, {"x2"}},
           .attributes = {p, eps, {"keepdim", false}},
           .examples = {{{{2, 3}, {2, 3}}},
                        {{{2, 37}, {37}}, {{"p", 1.0}, {"eps", 0.5}, {"keepdim", true}}},
                        {{{4}, {4}}, {{"p", 3.0}}},
                        {{{0, 2}, {0, 2}}}},
           .rule = [](const Values& inputs, const Attributes& a) {
             const Values v = aligned("pairwise_distance", inputs);
             return distance(v[0], v[1], a, a.get<bool>("keepdim"));
           }});

  ops.add({.name = "hinge_embedding_loss",
           .summary = "x where target is 1, and max(margin - x, 0) where it is -1",
           .notes = "As in PyTorch, any other target gets the sum of the two.",
           .form = Form::general,
           .inputs = {{"x"}, sign},
           .attributes = {{"margin", 1.0}, reduction()},
           .examples = {{{{3, 4}, {4}}, {}, {{}, signs}},
                        {{{4}, {4}}, each, {{}, signs}},
                        {{{}, {}}},
                        {{{0}, {0}}, {reduced_by("sum")}}},
           .rule = [](const Values& inputs, const Attributes& a) {
             const Values v = aligned("hinge_embedding_loss", inputs);
             const Value x = v[0], t = v[1];
             return reduced(where(equal(t, -1), 0, x) + where(equal(t, 1), 0, hinge(a.number("margin") - x)),
                            a);
           }});

  ops.add({.name = "margin_ranking_loss",
           .summary = "max(margin - target * (x1 - x2), 0), for targets of 1 or -1",
           .form = Form::general,
           .inputs = {{"x1"}, {"x2"}, {"target"}},
           .attributes = {{"margin", 0.0}, reduction()},
           .examples = {{{{3, 4}, {3, 4}, {4}}, {}, {{}, {}, signs}},
                        {{{19}, {19}, {19}}, each},
                        {{{0}, {0}, {0}}, {reduced_by("sum")}}},
           .rule = [](const Values& inputs, const Attributes& a) {
             const Values v = aligned("margin_ranking_loss", inputs);
             return reduced(hinge(a.number("margin") - v[2] * (v[0] - v[1])), a);
           }});

  ops.add({.name = "cosine_embedding_loss",
           .summary = "1 - cos(x1, x2) where target is 1, and max(cos(x1, x2) - margin, 0) where it is -1",
           .notes = "Vectors lie along the last axis. A length counts as at least 1e-6; PyTorch adds 1e-12 "
                    "to its square instead, which shortens every cosine a little.",
           .form = Form::general,
           .inputs = {{"x1"}, {"x2"}, sign},
           .attributes = {{"margin", 0.0}, reduction()},
           .examples = {{{{4, 3}, {4, 3}, {4}}, {}, {{}, {}, signs}},
                        {{{4, 19}, {4, 19}, {4}}, {reduced_by("none"), {"margin", -0.3}}, {{}, {}, signs}},
                        {{{0, 2}, {0, 2}, {0}}, {reduced_by("sum")}}},
           .rule = cosine_embedding_loss});

  ops.add({.name = "triplet_margin_loss",
           .summary = "max(d(anchor, positive) - d(anchor, negative) + margin, 0), with pairwise_distance d",
           .notes = "With swap, the negative's distance is to the nearer of the anchor and the positive.",
           .form = Form::general,
           .inputs = {{"anchor"}, {"positive"}, {"negative"}},
           .attributes = {{"margin", 1.0}, p, eps, {"swap", false}, reduction()},
           .examples = {{{{2, 3}, {2, 3}, {2, 3}}},
                        {{{4, 17}, {4, 17}, {4, 17}},
                         {{"p", 1.0}, {"swap", true}, {"margin", 2.0}, reduced_by("none")}},
                        {{{0, 2}, {0, 2}, {0, 2}}, {reduced_by("sum")}}},
           .rule = triplet_margin_loss});
}

}  // namespace prim::row_parts
