// Running sums, products and extremes, and differences.
#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

// Each sum is kept relative to the maximum so far, which stays finite so that no infinity meets another.
Value log_sum_so_far(Value x, int64_t dim) {
  const double largest = format_of(floats(x).dtype()).largest;
  const Value peak = cancelling(clamp(running_max(x, dim), -largest, largest));
  const Value total = linear_scan(exp(min(shifted(peak, dim, 1) - peak, 0)), exp(x - peak), dim);
  return where(equal(total, 0), -HUGE_VAL, peak + log(total));
}

Value differences(Value x, const Attributes& a) {
  constexpr int64_t most = 1024;
  const int64_t dim = axis_of(x, a.integer("dim"));
  const int64_t times = a.integer("n");
  if (times < 0 || times > most) fail("n is {}; it must be from 0 to {}", times, most);
  const Dim size = x.shape()[dim];
  for (int64_t n = 1; n <= times; ++n) {
    const Value later = narrow(x, dim, 1, max(size - n, Dim(0)));
    const Value earlier = narrow(x, dim, 0, later.shape()[dim]);
    x = x.dtype() == DType::boolean ? !equal(later, earlier) : later - earlier;
  }
  return x;
}

// A rule from a function of (a value with an axis, dim).
template <class Scan>
Formula along_dim(Scan scan) {
  return [=](Value x, const Attributes& a) {
    Values results{scan(with_an_axis(x), a.integer("dim"))};
    for (Value& result : results) result = reshape(result, x.shape());
    return results;
  };
}

}  // namespace

void declare_scans(Catalogue& ops) {
  const Example rows{{{3, 5}}};
  const Example whole_columns{{{6, 2}}, {{"dim", 0}}, integers()};
  const Example empty{{{3, 0}}};
  const Example long_columns{{{1100, 5}}, {{"dim", 0}}};

  declare(ops, {.name = "cumsum",
                .summary = "the sums so far along dim",
                .notes = "Integers and masks are added as i64.",
                .attributes = {one_dim(-1)},
                .examples = {rows, whole_columns, {{scalar}}, empty, long_columns},
                .in_place = true,
                .rule = along_dim([](Value x, int64_t dim) {
                  return linear_scan(full_like(summable(x), 1), summable(x), dim);
                })});
  declare(ops, {.name = "cumprod",
                .summary = "the products so far along dim",
                .notes = "Integers and masks are multiplied as i64. Every derivative is right at zeros.",
                .attributes = {one_dim(-1)},
                .examples = {rows,
                             {{{2, 5}}, {}, {fixed({2, 0, 3, -1, 0.5, 1.5, 0, 4, 0, -2})}},
                             whole_columns,
                             empty},
                .in_place = true,
                .rule = along_dim([](Value x, int64_t dim) {
                  return narrow(partial_products(summable(x), dim), dim, 1, size_of_axis(x, dim));
                })});
  constexpr const char* notes =
      "NaN from the first NaN on. The index and the gradient go to the last of equal elements.";
  declare(ops, {.name = "cummax",
                .summary = "the maxima so far along dim, and their indices",
                .notes = notes,
                .results = {"values", "indices"},
                .attributes = {one_dim(-1)},
                .examples = {rows, whole_columns, empty},
                .rule = along_dim([](Value x, int64_t dim) {
                  return Values{running_max(x, dim), running_argmax(x, dim)};
                })});
  declare(ops, {.name = "cummin",
                .summary = "the minima so far along dim, and their indices",
                .notes = notes,
                .results = {"values", "indices"},
                .attributes = {one_dim(-1)},
                .examples = {rows, whole_columns, empty},
                .rule = along_dim([](Value x, int64_t dim) {
                  const Value turned = reversed_order(x);
                  return Values{reversed_order(running_max(turned, dim)), running_argmax(turned, dim)};
                })});
  declare(
      ops,
      {.name = "logcumsumexp",
       .summary = "log(cumsum(e^x)) along dim, without overflow",
       .notes = "An element of -inf has the gradient 0, even where all before it are -inf too.",
       .attributes = {one_dim(-1)},
       .examples = {rows,
                    {{{2, 5}}, {}, {fixed({-HUGE_VAL, -HUGE_VAL, 1, -HUGE_VAL, 2, -300, 0.5, 200, 199, -7})}},
                    empty,
                    long_columns},
       .rule = along_dim(log_sum_so_far)});
  declare(ops, {.name = "diff",
                .summary = "the differences of neighbours along dim, taken n times",
                .notes = "Masks differ by exclusive or. For PyTorch's prepend and append, use concat first.",
                .attributes = {{"n", 1}, one_dim(-1)},
                .examples = {rows, {{{6, 2}}, {{"n", 2}, {"dim", 0}}, masks()}, {{{2, 2}}, {{"n", 3}}}},
                .rule = differences});
}

}  // namespace prim::arrays
