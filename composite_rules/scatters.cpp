// Ops that write by index. Where indices repeat, the last one wins.
#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

Value zeros_along(Value index, int64_t dim, const Dim& size) {
  return full(index.builder(), {DType::i64, with_size(index.shape(), dim, size)}, 0);
}

// For each of `size` places along dim, how many indices name it.
Value writers(Value index, int64_t dim, const Dim& size) {
  return scatter_add(zeros_along(index, dim, size), dim, index, full_like(index, 1));
}

// For each of them, the last index that names it, counting from 1; or 0. Sorted, that one ends its run.
Value last_writer(Value index, int64_t dim, const Dim& size) {
  const Value order = argsort(index, dim);
  const Value sorted = gather(index, dim, order);
  const Value is_last = !equal(sorted + 1, shifted(sorted + 1, dim, -1));
  return scatter_add(zeros_along(index, dim, size), dim, sorted, where(is_last, order + 1, 0));
}

Value counted_from_one(Value source, int64_t dim) {
  return widen_axis(source, dim, 1, size_of_axis(source, dim) + 1);
}

Value assigned(Value x, int64_t dim, Value index, Value source) {
  const Value writer = last_writer(index, dim, size_of_axis(x, dim));
  return where(writer > 0, gather(counted_from_one(source, dim), dim, writer), x);
}

// A vector, laid along dim of a value of x's rank.
Value laid_along(Value vector, Value x, int64_t dim) {
  return reshape(vector, with_size(Shape(Dims(rank_of(x), 1)), dim, vector.shape().count()));
}

Value with_slices(Value x, int64_t dim, Value index, Value source) {
  const Value writer = last_writer(index, 0, size_of_axis(x, dim));
  return where(laid_along(writer > 0, x, dim), take_slices(counted_from_one(source, dim), dim, writer), x);
}

Value plus_slices(Value x, int64_t dim, Value index, Value source) {
  return scatter_add(x, dim, broadcast(laid_along(index, x, dim), source.shape()), source);
}

Value as_vector(Value index) {
  if (rank_of(index) > 1) fail("index has shape {}; it must be a vector", to_string(index.shape()));
  return flattened(as_index(index));
}

Value of_dtype(Value source, Value x) {
  if (source.dtype() != x.dtype())
    fail("the values to write are {}, but x is {}", name_of(source.dtype()), name_of(x.dtype()));
  return source;
}

using Write = std::function<Value(Value x, int64_t dim, Value index, Value source)>;

Value by_slices(const Write& write, Value x, int64_t dim, Value index, Value source) {
  const Value places = as_vector(index);
  const Shape needed = with_size(with_an_axis(x).shape(), dim, places.shape()[0]);
  if (with_an_axis(source).shape() != needed)
    fail("source has shape {}, but must have shape {} to go with x and index", to_string(source.shape()),
         to_string(needed));
  return reshape(write(with_an_axis(x), dim, places, with_an_axis(of_dtype(source, x))), x.shape());
}

Value by_rows(const Write& write, Value x, const Values& indices, Value values) {
  const Rows rows(x, indices);
  const Value source = reshape(broadcast(of_dtype(values, x), rows.shape),
                               with_size(rows.table.shape(), 0, rows.index.shape()[0]));
  return reshape(write(rows.table, 0, rows.index, source), x.shape());
}

// The index may be smaller than the source and, along the other axes, than x.
Value by_elements(const Write& write, Value x, int64_t dim, Value index, Value source) {
  const Value whole = with_an_axis(x);
  dim = axis_of(whole, dim);
  index = with_an_axis(as_index(index));
  source = rank_of(source) == 0 ? broadcast(source, index.shape()) : source;
  if (index.shape().count() == 0) return x;
  if (rank_of(index) != rank_of(whole) || rank_of(source) != rank_of(whole)) {
    fail("x, index and src have shapes {}, {} and {}; they need as many axes", to_string(x.shape()),
         to_string(index.shape()), to_string(source.shape()));
  }
  const Shape origin(Dims(rank_of(whole), 0));
  const Axes steps(rank_of(whole), 1);
  const auto corner = [&](Value v, const Shape& shape) {
    return v.shape() == shape ? v : slice(v, origin, steps, shape);
  };
  const Value part = write(corner(whole, with_size(index.shape(), dim, whole.shape()[dim])), dim, index,
                           corner(of_dtype(source, x), index.shape()));
  if (part.shape() == whole.shape()) return reshape(part, x.shape());
  const auto placed = [&](Value v) { return pad(v, origin, steps, whole.shape()); };
  return where(placed(full(x.builder(), {DType::boolean, part.shape()}, 1)), placed(part), x);
}

// Written in rising order, the largest is the last.
Value scatter_max(Value x, Value index, Value source, const Attributes& a) {
  const int64_t dim = a.integer("dim");
  const Value order = argsort(source, dim);
  const Value largest = assigned(x, dim, gather(index, dim, order), gather(source, dim, order));
  return flag(a, "include_self") ? max(largest, x) : largest;
}

// A scan over runs of sorted indices would carry an infinity or a NaN from one run into the next.
Value products_by_place(Value index, int64_t dim, Value source, const Dim& size) {
  const auto as_row = [&](Value v) { return reshape(v, spliced(v, dim, dim, {1})); };
  const Value place = iota(index.builder(), {DType::i64, spliced(index, dim, dim, {size})}, dim);
  return convert(call("prod", {where(equal(as_row(index), place), as_row(source), 1)}, {{"dim", dim + 1}}),
                 source.dtype());
}

Value reduced_into(Value x, int64_t dim, Value index, Value source, const Attributes& a) {
  const std::string& reduce = a.text("reduce");
  const bool with_self = flag(a, "include_self");
  const Attributes extreme{{"dim", dim}, {"include_self", with_self}};
  if (reduce == "amax") return call("scatter_max", {x, index, source}, extreme);
  if (reduce == "amin")
    return reversed_order(call("scatter_max", {reversed_order(x), index, reversed_order(source)}, extreme));

  const Value count = writers(index, dim, x.shape()[dim]);
  if (reduce == "prod") {
    const Value product = products_by_place(index, dim, source, x.shape()[dim]);
    return where(count > 0, with_self ? x * product : product, x);
  }
  const Value total = scatter_add(with_self ? x : where(count > 0, 0, x), dim, index, source);
  if (reduce == "sum") return total;
  const Value terms = with_self ? count + 1 : max(count, 1);
  if (is_float(x.dtype())) return total / terms;
  const Value quotient = total / terms;
  return convert(where(quotient * terms > total, quotient - 1, quotient), x.dtype());
}

constexpr const char* repeats_note =
    "Of equal indices the last wins, and only it gets a gradient; PyTorch leaves the winner open, and gives "
    "one to each.";

void declare_by_elements(Catalogue& ops) {
  const std::vector<Input> inputs{{"x"}, index_input(), {"src"}};
  declare(ops, {.name = "scatter",
                .aliases = {"put_along_axis"},
                .summary = "x, with the elements of src at the given indices along dim",
                .notes = fmt::format(
                    "{} src may be a scalar. Paddle's scatter, of whole rows, is index_copy.", repeats_note),
                .inputs = inputs,
                .attributes = {one_dim(-1)},
                .examples = {{{{3, 5}, {3, 3}, {3, 3}}, {}, {{}, fixed({4, 0, 2, 1, 3})}},
                             {{{4, 3}, {6, 2}, {7, 3}}, {{"dim", 0}}},
                             {{{2, 4}, {2, 2}, scalar}}},
                .in_place = true,
                .rule = [](Value x, Value index, Value source, const Attributes& a) {
                  return by_elements(assigned, x, a.integer("dim"), index, source);
                }});
  declare(ops, {.name = "scatter_max",
                .summary = "scatter_reduce by amax, for an index and a source of one shape",
                .inputs = inputs,
                .attributes = {one_dim(-1), {"include_self", true}},
                .listed = false,
                .rule = scatter_max});
  const std::vector<Extents> shapes{{2, 4}, {2, 5}, {2, 5}};
  declare(
      ops,
      {.name = "scatter_reduce",
       .summary = "x, with the elements of src reduced into it at the given indices along dim",
       .notes = "Equal extremes share the gradient evenly, and without include_self x is not among them. The "
                "mean of "
                "integers is rounded down. A product takes the memory of src once for each place along dim.",
       .inputs = inputs,
       .attributes = {one_dim(-1),
                      {"reduce", "sum", {"prod", "mean", "amax", "amin"}},
                      {"include_self", true}},
       .examples = {{shapes, {{"reduce", "prod"}}},
                    {shapes},
                    {{{4, 3}, {5, 2}, {6, 2}}, {{"dim", 0}, {"reduce", "mean"}, {"include_self", false}}},
                    {shapes, {{"reduce", "amax"}}},
                    {shapes, {{"reduce", "amin"}, {"include_self", false}}}},
       .in_place = true,
       .rule = [](Value x, Value index, Value source, const Attributes& a) {
         const Write write = [&](Value to, int64_t dim, Value at, Value from) {
           return reduced_into(to, dim, at, from, a);
         };
         return by_elements(write, x, a.integer("dim"), index, source);
       }});
}

void declare_by_slices(Catalogue& ops) {
  const std::vector<Input> inputs{{"x"}, index_input(), {"source"}};
  const Example none{{{4, 3}, {0}, {0, 3}}};
  declare(
      ops,
      {.name = "index_add",
       .summary = "x, with alpha times the slices of source added at the given indices along dim",
       .inputs = inputs,
       .attributes = {one_dim(0), {"alpha", 1.0}},
       .examples = {{{{4, 3}, {6}, {6, 3}}}, {{{2, 3}, {4}, {2, 4}}, {{"dim", -1}, {"alpha", -2.5}}}, none},
       .in_place = true,
       .rule = [](Value x, Value index, Value source, const Attributes& a) {
         const Value terms = a.number("alpha") == 1 ? source : source * number_for(source, a, "alpha");
         return by_slices(plus_slices, x, a.integer("dim"), index, terms);
       }});
  declare(ops, {.name = "index_copy",
                .summary = "x, with the slices of source at the given indices along dim",
                .notes = repeats_note,
                .inputs = inputs,
                .attributes = {one_dim(0)},
                .examples = {{{{4, 3}, {3}, {3, 3}}, {}, {{}, fixed({3, 0, 2})}},
                             {{{2, 3}, {4}, {2, 4}}, {{"dim", -1}}},
                             none},
                .in_place = true,
                .rule = [](Value x, Value index, Value source, const Attributes& a) {
                  return by_slices(with_slices, x, a.integer("dim"), index, source);
                }});
  declare(ops, {.name = "index_fill",
                .summary = "x, with value throughout the slices at the given indices along dim",
                .notes = "An index may count from the back.",
                .inputs = {{"x"}, index_input()},
                .attributes = {one_dim(0), {"value", 0.0}},
                .examples = {{{{5, 3}, {2}}, {{"value", 1.5}}},
                             {{{2, 4}, {2}}, {{"dim", 1}, {"value", -HUGE_VAL}}, {{}, fixed({-1, 1})}},
                             {{{4, 3}, {0}}}},
                .in_place = true,
                .rule = [](Value x, Value index, const Attributes& a) {
                  const Value whole = with_an_axis(x);
                  const Dim size = size_of_axis(whole, a.integer("dim"));
                  const Value named = writers(from_either_end(as_vector(index), size), 0, size) > 0;
                  return reshape(
                      where(laid_along(named, whole, a.integer("dim")), number_for(x, a, "value"), whole),
                      x.shape());
                }});
  declare(ops,
          {.name = "index_put",
           .summary = "x after x[indices...] = values or, with accumulate, += values",
           .notes = fmt::format(
               "The indices come last, since there may be several. They are integers, broadcast together, "
               "and may count from the back; for a mask use where. {}",
               repeats_note),
           .inputs = {{"x"}, {"values"}, {.name = "indices", .dtype = DType::i64, .repeats = true}},
           .attributes = {{"accumulate", false}},
           .examples = {{{{4, 3}, {2, 3}, {2}}, {}, {{}, {}, fixed({-1, 1})}},
                        {{{3, 4, 2}, {2}, {5, 1}, {3}}, {{"accumulate", true}}},
                        {{{3, 2}, {7}, {7}, {7}}}},
           .in_place = true,
           .rule = [](const Values& inputs, const Attributes& a) {
             return by_rows(flag(a, "accumulate") ? plus_slices : with_slices, inputs[0],
                            {inputs.begin() + 2, inputs.end()}, inputs[1]);
           }});
  declare(ops, {.name = "scatter_nd_add",
                .summary =
                    "x, with updates added to the slices that the vectors along the last axis of index name",
                .notes = "An index may count from the back.",
                .inputs = {{"x"}, index_input(), {"updates"}},
                .examples = {{{{3, 4, 2}, {5, 2}, {5, 2}}}, {{{3, 4}, {0, 1}, {0, 4}}}},
                .in_place = true,
                .rule = [](Value x, Value index, Value updates) {
                  return by_rows(plus_slices, x, coordinates_of(index), updates);
                }});
}

}  // namespace

void declare_scatters(Catalogue& ops) {
  declare_by_elements(ops);
  declare_by_slices(ops);
}

}  // namespace prim::arrays
