// Variances, and the norms of vectors.
#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

// The second mean is 0 but for the rounding of the first, which it takes out: equal elements have no
// variance.
Value variance(Value x, const Attributes& a) {
  const Reduction over(x, a);
  const Value centred = x - mean(floats(x), over.axes);
  const Value squares = over.shaped(sum(square(centred - cancelling(mean(centred, over.axes))), over.axes));
  const double correction = flag(a, "unbiased") ? a.number("correction") : 0;
  return squares / max(count_like(squares, {over.count}) - correction, 0);
}

// With a slope of 0 at 0, in place of an infinite one.
Value flat_root(Value x) { return where(x <= 0, 0, sqrt(x)); }

Value mean_beside(Value x, const Attributes& a) {
  const Reduction over(x, a);
  return over.shaped(mean(x, over.axes));
}

// The term that counts most is scaled to 1, so that no power overflows or vanishes.
Value norm(Value x, double p, const Axes& axes) {
  if (p == 0) return sum(convert(convert(x, DType::boolean), x.dtype()), axes);
  if (p == 1) return sum(abs(x), axes);
  const Value leading = p > 0 ? amax(abs(x), axes) : -amax(-abs(x), axes);
  if (std::isinf(p)) return leading;
  const FloatFormat& format = format_of(x.dtype());
  const Value scale = cancelling(clamp(leading, format.smallest_normal, format.largest));
  const Value z = x / scale;
  if (p == 2) return scale * flat_root(sum(square(z), axes));
  const double at_zero = p > 0 ? 0 : HUGE_VAL;
  const Value total = sum(where(equal(x, 0), at_zero, pow(abs(z), p)), axes);
  return where(equal(total, at_zero), 0, scale * pow(total, Real(1) / p));
}

}  // namespace

void declare_norms_and_moments(Catalogue& ops) {
  const auto declare_moment = [&](std::string name, std::string summary, std::vector<std::string> results,
                                  Formula rule) {
    declare(ops, {.name = std::move(name),
                  .summary = std::move(summary),
                  .notes = "The sum of squares is divided by max(n - correction, 0); unbiased=false stands "
                           "for correction=0. "
                           "Where all the elements are equal, the gradient is 0.",
                  .results = std::move(results),
                  .attributes = {over_dims()[0], {"unbiased", true}, over_dims()[1], {"correction", 1.0}},
                  .examples = {{{{3, 5}}, {{"dim", 1}}},
                               {{{2, 3, 4}}, {{"dim", Axes{0, -1}}, {"unbiased", false}, {"keepdim", true}}},
                               {{{3, 0}}, {{"dim", 1}}},
                               {{{5, 1100}}, {{"dim", 1}, {"correction", 2}}}},
                  .rule = std::move(rule)});
  };
  declare_moment("var", "the variance over the axes dim, or over all", {}, variance);
  declare_moment("std", "the standard deviation over the axes dim, or over all", {},
                 [](Value x, const Attributes& a) { return flat_root(variance(x, a)); });
  declare_moment("var_mean", "the variance and the mean over the axes dim, or over all", {"var", "mean"},
                 [](Value x, const Attributes& a) { return Values{variance(x, a), mean_beside(x, a)}; });
  declare_moment(
      "std_mean", "the standard deviation and the mean over the axes dim, or over all", {"std", "mean"},
      [](Value x, const Attributes& a) { return Values{flat_root(variance(x, a)), mean_beside(x, a)}; });

  declare(
      ops,
      {.name = "vector_norm",
       .aliases = {"p_norm"},
       .summary = "sum(|x|^ord)^(1 / ord) over the axes dim, or over all",
       .notes = "ord=0 counts what is not 0, and inf and -inf give the largest and the least |x|, whose ties "
                "share the "
                "gradient. The gradient at a zero is 0. No power overflows or vanishes, as PyTorch's may.",
       .attributes = {{"ord", 2.0, {1.0, 3.0, HUGE_VAL, -1.5}, {"p", "porder"}},
                      over_dims()[0],
                      over_dims()[1]},
       .examples = {{{{3, 5}}, {{"dim", 1}}},
                    {{{2, 3}}, {{"dim", -1}, {"keepdim", true}}, {fixed({0, 0, 0, 3, 0, -4})}},
                    {{{3, 0}}, {{"dim", 1}}},
                    {{{1100, 5}}, {{"dim", 0}}}},
       .rule = [](Value x, const Attributes& a) {
         const Reduction over(x, a);
         const double p = a.number("ord");
         if (over.count == 0 && (p < 0 || std::isinf(p))) fail("an empty vector has no norm of order {}", p);
         return over.shaped(norm(floats(x), p, over.axes));
       }});
  declare(ops, {.name = "squared_l2_norm",
                .summary = "the sum of all the squares, with shape [1]",
                .examples = {{{{3, 5}}}, {{{0}}}},
                .rule = [](Value x) { return sum(square(flattened(floats(x))), {0}); }});
}

}  // namespace prim::arrays
