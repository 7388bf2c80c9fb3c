// Reductions that add, multiply or count.
#include "prim/composite_rules/array_parts.h"

namespace prim {
namespace arrays {
namespace {

Value count_where(Value mask, const Attributes& a) {
  const Reduction over(mask, a);
  return over.shaped(sum(convert(mask, DType::i64), over.axes));
}

Value is_nonzero(Value x) { return convert(x, DType::boolean); }

Value sum_of_numbers(Value x, const Attributes& a) {
  const Reduction over(x, a);
  return over.shaped(sum(is_float(x.dtype()) ? where(is_nan(x), 0, x) : summable(x), over.axes));
}

Value summed_to(Value x, const Shape& shape) {
  if (broadcast_shapes(x.shape(), shape, "sum") != x.shape())
    fail("shape {} does not broadcast to that of x, {}", to_string(shape), to_string(x.shape()));
  const int64_t added = rank_of(x) - static_cast<int64_t>(shape.rank());
  Axes axes;
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    if (axis < added || shape[axis - added] != x.shape()[axis]) axes.push_back(axis);
  }
  return axes.empty() ? x : reshape(sum(summable(x), axes), shape);
}

void declare_sums(Catalogue& ops) {
  const Example along_rows{{{3, 5}}, {{"dim", 1}}};
  const Example two_axes{{{2, 3, 4}}, {{"dim", Axes{-1, 0}}, {"keepdim", true}}};
  const Example empty{{{3, 0}}, {{"dim", 1}}};
  const Example long_columns{{{1100, 5}}, {{"dim", 0}}};
  const Example with_nans{{{3, 4}}, {{"dim", 1}}, {fixed({1, NAN, 2.5, -3, NAN, NAN, NAN, NAN, 0.5})}};

  declare(ops, {.name = "mean",
                .summary = "the mean over the axes dim, or over all",
                .notes = "The mean of nothing is NaN.",
                .attributes = over_dims(),
                .examples = {along_rows, two_axes, empty, {{scalar}, {{"dim", -1}}}, long_columns},
                .rule = [](Value x, const Attributes& a) {
                  const Reduction over(x, a);
                  return over.shaped(mean(floats(x), over.axes));
                }});
  declare(ops, {.name = "mean_all",
                .summary = "the mean of all the elements",
                .examples = {{{{3, 5}}}, {{scalar}}},
                .rule = [](Value x) { return call("mean", {x}); }});
  declare(ops, {.name = "nansum",
                .summary = "the sum of what is not NaN, over the axes dim or over all",
                .attributes = over_dims(),
                .examples = {two_axes, with_nans, empty},
                .rule = sum_of_numbers});
  declare(ops, {.name = "nanmean",
                .summary = "the mean of what is not NaN, over the axes dim or over all",
                .notes = "Where all are NaN the result is NaN, and the gradient is 0.",
                .attributes = over_dims(),
                .examples = {two_axes, with_nans, empty},
                .rule = [](Value x, const Attributes& a) {
                  return sum_of_numbers(floats(x), a) / convert(count_where(!is_nan(x), a), x.dtype());
                }});
  declare(ops,
          {.name = "prod",
           .summary = "the product over the axes dim, or over all",
           .notes = "Integers and masks are multiplied as i64. Every derivative is right at zeros.",
           .attributes = over_dims(),
           .examples = {along_rows,
                        {{{3, 4}}, {{"dim", 1}}, {fixed({2, 0, 3, -1, 0, 5, 0, 2, 0.5, 1.5, -2, 3})}},
                        {{{2, 3, 2}}, {{"dim", Axes{0, 2}}}, integers()},
                        empty},
           .rule = [](Value x, const Attributes& a) {
             const Reduction over(x, a);
             return over.shaped(narrow(partial_products(over.lines(summable(x)), -1), -1, over.count, 1));
           }});
  declare(ops, {.name = "sum_to_size",
                .summary = "x summed to a shape that broadcasts to its own",
                .attributes = {{"size", Axes{}, {}, {"shape"}}},
                .examples = {{{{2, 3, 4}}, {{"size", Axes{3, 1}}}}, {{{3, 0}}}},
                .rule = [](Value x, const Attributes& a) {
                  return summed_to(x, Shape(Dims(list(a, "size").begin(), list(a, "size").end())));
                }});
  declare(ops, {.name = "reduce_as",
                .summary = "x summed to the shape of target, which broadcasts to its own",
                .inputs = {{"x"}, {.name = "target", .differentiable = false}},
                .examples = {{{{2, 3, 4}, {3, 1}}}, {{{5}, scalar}}},
                .rule = [](Value x, Value target) { return summed_to(x, target.shape()); }});
  declare(ops,
          {.name = "trace",
           .summary = "the sum of a diagonal",
           .notes = "PyTorch's takes only a matrix; the attributes are Paddle's.",
           .attributes = {{"offset", 0}, {"dim1", 0, {}, {"axis1"}}, {"dim2", 1, {}, {"axis2"}}},
           .examples = {{{{4, 5}}}, {{{3, 2, 4}}, {{"offset", 1}, {"dim1", -1}, {"dim2", 0}}}, {{{0, 3}}}},
           .rule = [](Value x, const Attributes& a) {
             const Value line =
                 diagonal_of(summable(x), a.integer("offset"), a.integer("dim1"), a.integer("dim2"));
             return Reduction(line, {-1}, false).shaped(sum(line, {-1}));
           }});
}

void declare_counts(Catalogue& ops) {
  const std::vector<Example> examples{
      {{{4, 3}}, {{"dim", 1}}, {fixed({0, -0.0, 0, 1, 0, 0, NAN, -2, 0.5, 0, 3, 4})}},
      {{{9, 2}}, {{"dim", -1}, {"keepdim", true}}, masks()},
      {{{3, 0}}, {{"dim", 1}}}};
  constexpr const char* notes = "NaN counts as true. The result is a mask for u8 too, where PyTorch's is u8.";
  declare(ops, {.name = "count_nonzero",
                .summary = "how many elements are not 0, over the axes dim or over all",
                .attributes = over_dims(),
                .examples = examples,
                .rule = [](Value x, const Attributes& a) { return count_where(is_nonzero(x), a); }});
  declare(ops, {.name = "any",
                .summary = "whether some element is not 0, over the axes dim or over all",
                .notes = notes,
                .attributes = over_dims(),
                .examples = examples,
                .rule = [](Value x, const Attributes& a) { return count_where(is_nonzero(x), a) > 0; }});
  declare(ops,
          {.name = "all",
           .summary = "whether no element is 0, over the axes dim or over all",
           .notes = notes,
           .attributes = over_dims(),
           .examples = examples,
           .rule = [](Value x, const Attributes& a) { return equal(count_where(!is_nonzero(x), a), 0); }});
  declare(ops, {.name = "numel",
                .summary = "the number of elements, as an i64",
                .examples = {{{{3, 5}}}, {{scalar}}, {{{3, 0}}}},
                .rule = [](Value x) { return size_value(x.builder(), x.shape().count()); }});
}

}  // namespace
}  // namespace arrays

void declare_reductions(Catalogue& ops) {
  arrays::declare_sums(ops);
  arrays::declare_counts(ops);
  arrays::declare_norms_and_moments(ops);
  arrays::declare_order_statistics(ops);
  arrays::declare_scans(ops);
}

}  // namespace prim
