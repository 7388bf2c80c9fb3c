// Ops that choose elements by their order.
#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

Value as_it_is(Value x) { return x; }

// Along the last axis. Where nothing is marked, the place is beyond any line.
Value first_marked(Value marks) { return -amax(where(marks, -places(marks, -1), -0x1p52), {-1}); }

Value first_maximum(Value lines) { return first_marked(equal(lines, amax(lines, {-1})) | is_nan(lines)); }

Values chosen(const Reduction& over, Value lines, Value index) {
  return {over.shaped(gather(lines, -1, index)), over.shaped(index)};
}

// The first `count` elements in order along dim, and their places.
Values leading(Value x, int64_t dim, bool descending, const std::optional<Dim>& count = {}) {
  const Value lines = with_an_axis(x);
  Value index = argsort(lines, dim, descending);
  if (count) index = narrow(index, dim, 0, *count);
  const Shape shape = rank_of(x) == 0 && index.shape() == Shape{1} ? x.shape() : index.shape();
  return {reshape(gather(lines, dim, index), shape), reshape(index, shape)};
}

int64_t rank_within(const Attributes& a, int64_t least, const Dim& count) {
  const int64_t k = a.integer("k");
  if (k < least || surely_below(count, k))
    fail("k is {}; it must be from {} to the {} elements along dim", k, least, to_string(count));
  return k;
}

const std::vector<std::string> values_and_indices{"values", "indices"};

std::vector<Example> choices() {
  return {{{{3, 5}}, {{"dim", 1}}},
          {{{4, 2, 3}}, {{"dim", 0}, {"keepdim", true}}, integers()},
          {{{2, 3}}},
          {{{5, 1100}}, {{"dim", -1}}}};
}

// `turned` makes the extreme that is wanted the maximum.
void declare_extreme(Catalogue& ops, const std::string& name, const std::string& word,
                     Value (*turned)(Value)) {
  declare(ops, {.name = "arg" + name,
                .summary =
                    fmt::format("the index of the {} element along dim, or of all in row-major order", word),
                .notes = "The first NaN, or else the first of equal elements.",
                .attributes = over_dims(),
                .examples = choices(),
                .rule = [=](Value x, const Attributes& a) {
                  const Reduction over(x, a);
                  return over.shaped(first_maximum(turned(over.filled_lines(x))));
                }});
  declare(ops,
          {.name = name,
           .summary = fmt::format("the {} element along dim or of all, and its index", word),
           .notes = fmt::format(
               "The gradient goes to the first of equal elements, but without dim they share it. There are "
               "always two results; a{} gives the values alone, as Paddle's {} does.",
               name, name),
           .results = values_and_indices,
           .attributes = over_dims(),
           .examples = choices(),
           .rule = [=](Value x, const Attributes& a) {
             const Reduction over(x, a);
             const Value lines = over.filled_lines(x);
             Values results = chosen(over, lines, first_maximum(turned(lines)));
             if (list(a, "dim").empty()) results[0] = over.shaped(turned(amax(turned(lines), {-1})));
             return results;
           }});
}

}  // namespace

void declare_order_statistics(Catalogue& ops) {
  declare(ops, {.name = "amin",
                .summary = "the minimum over the axes dim, or over all",
                .notes = "NaN if any element is. Equal minima share the gradient evenly.",
                .attributes = over_dims(),
                .examples = choices(),
                .rule = [](Value x, const Attributes& a) {
                  const Reduction over(x, a);
                  return over.shaped(reversed_order(amax(reversed_order(over.filled_lines(x)), {-1})));
                }});
  declare_extreme(ops, "max", "largest", as_it_is);
  declare_extreme(ops, "min", "least", reversed_order);

  declare(ops,
          {.name = "sort",
           .summary = "the elements in order along dim, and their indices",
           .notes = "Always stable, with NaN above every number.",
           .results = values_and_indices,
           .attributes = {one_dim(-1),
                          {"descending", false},
                          {.name = "stable", .fallback = true, .semantic = false}},
           .examples = {{{{3, 5}}}, {{{20, 2}}, {{"dim", 0}, {"descending", true}}}, {{scalar}}, {{{3, 0}}}},
           .rule = [](Value x, const Attributes& a) {
             return leading(x, a.integer("dim"), flag(a, "descending"));
           }});
  declare(
      ops,
      {.name = "topk",
       .summary = "the k largest or least elements along dim, and their indices",
       .notes = "Always sorted. Of equal elements the first comes first, where PyTorch promises no order.",
       .results = values_and_indices,
       .attributes = {{"k", 1},
                      one_dim(-1),
                      {"largest", true},
                      {.name = "sorted", .fallback = true, .semantic = false}},
       .examples = {{{{3, 6}}, {{"k", 2}}},
                    {{{9, 2}}, {{"k", 4}, {"dim", 0}, {"largest", false}}},
                    {{{2, 3}}, {{"k", 0}}}},
       .rule = [](Value x, const Attributes& a) {
         const int64_t dim = a.integer("dim");
         return leading(x, dim, flag(a, "largest"), rank_within(a, 0, size_of_axis(with_an_axis(x), dim)));
       }});
  declare(ops, {.name = "kthvalue",
                .summary = "the k-th least element along dim, counting from 1, and its index",
                .notes = "Equal elements count in the order of their indices, and NaN is above every number.",
                .results = values_and_indices,
                .attributes = {{"k", 1}, one_dim(-1), over_dims()[1]},
                .examples = {{{{3, 6}}, {{"k", 3}}},
                             {{{5, 2}}, {{"k", 5}, {"dim", 0}, {"keepdim", true}}},
                             {{scalar}}},
                .rule = [](Value x, const Attributes& a) {
                  const Reduction over(x, {a.integer("dim")}, flag(a, "keepdim"));
                  const Value lines = over.filled_lines(x);
                  return chosen(over, lines,
                                narrow(argsort(lines, -1), -1, rank_within(a, 1, over.count) - 1, 1));
                }});
  declare(
      ops,
      {.name = "median",
       .summary = "the middle element along dim or of all, and its index",
       .notes = "The lower of two middle elements, or the first NaN. There are always two results, and the "
                "gradient "
                "goes to the element that the index names; without dim, PyTorch shares it among equal ones.",
       .results = values_and_indices,
       .attributes = over_dims(),
       .examples = choices(),
       .rule = [](Value x, const Attributes& a) {
         const Reduction over(x, a);
         const Value lines = over.filled_lines(x);
         const Value middle = narrow(argsort(lines, -1), -1, floor_div(over.count - 1, 2), 1);
         const Value nan = first_marked(is_nan(lines));
         return chosen(over, lines, where(nan < size_value(x.builder(), over.count), nan, middle));
       }});
}

}  // namespace prim::arrays
