// Ops that read by index.
#include "prim/composite_rules/array_parts.h"

namespace prim {
namespace arrays {
namespace {

Value take_along_axis(Value x, Value index, const Attributes& a) {
  if (list(a, "dim").size() > 1) fail("dim must name one axis, or none");
  const bool flat = list(a, "dim").empty();
  if (flat) std::tie(x, index) = std::pair(flattened(x), flattened(index));
  if (rank_of(index) != rank_of(x))
    fail("index has shape {}; it needs as many axes as x, of shape {}", to_string(index.shape()),
         to_string(x.shape()));
  const int64_t dim = flat ? 0 : list(a, "dim")[0];
  const Value table = with_an_axis(x);
  const Value place = from_either_end(with_an_axis(as_index(index)), size_of_axis(table, dim));
  const Shape common =
      broadcast_shapes(with_size(table.shape(), dim, 1), with_size(place.shape(), dim, 1), "index");
  const auto spread = [&](Value v) { return broadcast(v, with_size(common, dim, size_of_axis(v, dim))); };
  const Value taken = gather(spread(table), dim, spread(place));
  return rank_of(x) == 0 ? reshape(taken, {}) : taken;
}

Value embedding(Value input, Value weight, const Attributes& a) {
  if (rank_of(weight) != 2) fail("weight has shape {}; it must be [rows, width]", to_string(weight.shape()));
  const Dim rows = weight.shape()[0];
  const Value index = flattened(as_index(input));
  Value looked_up = take_slices(weight, 0, index);
  for (const int64_t padding : list(a, "padding_idx")) {
    const Dim row = padding < 0 ? rows + padding : padding;
    if (surely_below(row, 0) || surely_below(rows - 1, row))
      fail("padding_idx {} is out of range for {} rows", padding, to_string(rows));
    const Value is_padding = equal(reshape(index, {index.shape()[0], 1}), size_value(index.builder(), row));
    looked_up = where(is_padding, stop_gradient(looked_up), looked_up);
  }
  return reshape(looked_up, spliced(input, rank_of(input), rank_of(input), {weight.shape()[1]}));
}

// Added rather than compared, so that a class out of range is refused.
Value one_hot(Value input, const Attributes& a) {
  const int64_t classes = a.integer("num_classes");
  if (classes < 1)
    fail("num_classes is {}; it must be given and positive, since no shape may depend on data", classes);
  const auto with_last = [&](int64_t size) { return spliced(input, rank_of(input), rank_of(input), {size}); };
  const Value index = reshape(as_index(input), with_last(1));
  return scatter_add(full(input.builder(), {DType::i64, with_last(classes)}, 0), -1, index,
                     full_like(index, 1));
}

// A value's place among the boundaries and the values together, less its place among the values.
Value searchsorted(Value boundaries, Value values, const Attributes& a) {
  const auto ranks = [](Value x) { return argsort(argsort(x, -1), -1); };
  const Dim count = size_of_axis(boundaries, -1);
  const Value sought = rank_of(boundaries) == 1 ? flattened(values) : values;
  const bool right = flag(a, "right") || a.text("side") == "right";
  const Value merged = ranks(right ? concat({boundaries, sought}, -1) : concat({sought, boundaries}, -1));
  const Value index = narrow(merged, -1, right ? count : 0, size_of_axis(sought, -1)) - ranks(sought);
  return convert(reshape(index, values.shape()), flag(a, "out_int32") ? DType::i32 : DType::i64);
}

void declare_lookups(Catalogue& ops) {
  const std::vector<Input> indexed{{"x"}, index_input()};
  declare(ops,
          {.name = "index_select",
           .summary = "the slices along dim that a vector of indices names",
           .notes = "This is also Paddle's gather. An index may not count from the back.",
           .inputs = indexed,
           .attributes = {one_dim(0)},
           .examples = {{{{4, 3}, {6}}}, {{{2, 5, 3}, scalar}, {{"dim", -2}}, integers(2)}, {{{4, 3}, {0}}}},
           .rule = [](Value x, Value index, const Attributes& a) {
             if (rank_of(index) > 1)
               fail("index has shape {}; it must be a vector", to_string(index.shape()));
             const Value taken = take_slices(with_an_axis(x), a.integer("dim"), as_index(index));
             return rank_of(x) == 0 ? reshape(taken, {}) : taken;
           }});
  declare(ops, {.name = "index_sample",
                .summary = "from each row of a matrix, the elements that the same row of index names",
                .inputs = indexed,
                .examples = {{{{3, 5}, {3, 4}}}, {{{0, 5}, {0, 2}}}},
                .rule = [](Value x, Value index) {
                  if (rank_of(x) != 2) fail("x has shape {}; it must be a matrix", to_string(x.shape()));
                  return gather(x, 1, as_index(index));
                }});
  declare(ops, {.name = "take_along_axis",
                .aliases = {"take_along_dim"},
                .summary =
                    "gather, with x and index broadcast along the other axes; without dim, of both flattened",
                .notes = "An index may count from the back.",
                .inputs = indexed,
                .attributes = {over_dims()[0]},
                .examples = {{{{3, 5}, {1, 4}}, {{"dim", 1}}},
                             {{{4, 1}, {2, 3}}, {{"dim", 0}}, {{}, fixed({-1, 0, -4, 2})}},
                             {{{2, 3}, {4}}}},
                .rule = take_along_axis});
  declare(ops,
          {.name = "take",
           .summary = "the elements of x, in row-major order, that index names",
           .notes = "An index may count from the back.",
           .inputs = indexed,
           .examples = {{{{3, 4}, {2, 5}}}, {{{5}, {3}}, {}, {{}, fixed({-1, -5, 2})}}, {{scalar, scalar}}},
           .rule = [](Value x, Value index) {
             return reshape(take_slices(flattened(x), 0, from_either_end(as_index(index), x.shape().count())),
                            index.shape());
           }});
  declare(ops,
          {.name = "gather_nd",
           .summary = "the slices of x that the vectors along the last axis of index name",
           .notes = "An index may count from the back.",
           .inputs = indexed,
           .examples = {{{{3, 4, 2}, {5, 2}}}, {{{3, 4}, {2}}, {}, {{}, fixed({-1, 3})}}, {{{3, 4}, {0, 1}}}},
           .rule = [](Value x, Value index) {
             const Rows rows(x, coordinates_of(index));
             return reshape(take_slices(rows.table, 0, rows.index), rows.shape);
           }});
  declare(
      ops,
      {.name = "embedding",
       .summary = "the rows of weight that input names",
       .notes =
           "The row padding_idx is read like any other, but gets no gradient; Paddle gives zeros for it. "
           "There is "
           "no max_norm, which would write to weight, and no scale_grad_by_freq, which is not a gradient.",
       .inputs = {index_input("input"), {"weight"}},
       .attributes = {{"padding_idx", Axes{}}},
       .examples = {{{{2, 4}, {5, 3}}},
                    {{{6}, {3, 2}}, {{"padding_idx", -1}}, {fixed({2, 0, 1, 2, 0, 0})}},
                    {{{0}, {5, 3}}}},
       .rule = embedding});
  declare(ops,
          {.name = "one_hot",
           .summary = "a new last axis of num_classes elements, which is 1 at each index and 0 elsewhere",
           .notes = "The result is i64, where Paddle's is f32. num_classes must be given.",
           .inputs = {index_input("input")},
           .attributes = {{"num_classes", -1, {}, {"depth"}}},
           .examples = {{{{2, 3}}, {{"num_classes", 5}}},
                        {{scalar}, {{"num_classes", 2}}},
                        {{{0}}, {{"num_classes", 3}}}},
           .rule = one_hot});
  const std::vector<Tensor> ascending{fixed({-2, -1, 0, 0, 1})};
  declare(
      ops,
      {.name = "searchsorted",
       .summary = "how many elements of the sorted sequence lie below each value or, if right, not above it",
       .notes = "The sequence is a vector, or has one row for each row of values. NaN is above every number.",
       .inputs = {{"sorted_sequence"}, {"values"}},
       .attributes = {{"out_int32", false}, {"right", false}, {"side", "left", {"right"}}},
       .examples = {{{{5}, {3, 4}}, {}, ascending},
                    {{{2, 5}, {2, 7}}, {{"right", true}}, ascending},
                    {{{0}, {3}}}},
       .rule = searchsorted});
}

}  // namespace
}  // namespace arrays

void declare_indexing(Catalogue& ops) {
  arrays::declare_lookups(ops);
  arrays::declare_scatters(ops);
}

}  // namespace prim
