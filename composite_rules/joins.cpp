// Ops that take or give a list of values.
#include <algorithm>

#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

constexpr int64_t most_parts = 4096;

// As in PyTorch, an empty vector goes with any shape.
Value joined(Values parts, const Attributes& a) {
  const auto is_nothing = [](Value part) { return part.shape() == Shape{0}; };
  if (std::ranges::all_of(parts, is_nothing)) return concat(parts, a.integer("dim"));
  std::erase_if(parts, is_nothing);
  return concat(parts, a.integer("dim"));
}

Value stacked(Values parts, const Attributes& a) {
  const Shape shape = parts[0].shape();
  const int64_t axis = distinct_axes({a.integer("dim")}, rank_of(parts[0]) + 1)[0];
  for (Value& part : parts) {
    if (part.shape() != shape) fail("shapes {} and {} differ", to_string(shape), to_string(part.shape()));
    part = reshape(part, spliced(part, axis, axis, {1}));
  }
  return concat(parts, axis);
}

int64_t part_count(const Dim& count) {
  if (!count.as_constant())
    fail("the number of results would be {}; it must not depend on a symbol", to_string(count));
  if (*count.as_constant() > most_parts)
    fail("there would be {} results; there may be {}", to_string(count), most_parts);
  return *count.as_constant();
}

Dim rounded_up(const Dim& size, const Dim& unit) { return floor_div(size + unit - 1, unit); }

// `count` parts of this length, as far as x goes.
Values equal_parts(Value x, int64_t dim, const Dim& length, const Dim& count) {
  const Dim size = size_of_axis(x, dim);
  const bool exact = length * count == size;
  const auto edge = [&](int64_t part) {
    return exact || part == 0 ? length * part : min(length * part, size);
  };
  Values parts;
  for (int64_t part = 0; part < part_count(count); ++part)
    parts.push_back(narrow(x, dim, edge(part), edge(part + 1) - edge(part)));
  return parts;
}

Values split_up(Value x, const Attributes& a) {
  const Axes& sections = list(a, "split_size_or_sections");
  const int64_t dim = a.integer("dim");
  const Dim size = size_of_axis(x, dim);
  if (sections.size() == 1 && sections[0] > 0)
    return equal_parts(x, dim, sections[0], size == 0 ? 1 : rounded_up(size, sections[0]));
  Dim known = 0;
  for (const int64_t length : sections) known = known + std::max<int64_t>(length, 0);
  const auto open = std::ranges::count(sections, -1);
  if (sections.empty() || std::ranges::min(sections) < -1 || open > 1 || surely_below(size, known))
    fail("sections {} cannot make up the {} elements along dim {}", to_string(Attribute(sections)),
         to_string(size), dim);
  part_count(std::ssize(sections));
  if (open == 0) x = sized(x, dim, known);
  Values parts;
  Dim start = 0;
  for (const int64_t length : sections) {
    parts.push_back(narrow(x, dim, start, length == -1 ? size - known : length));
    start = start + size_of_axis(parts.back(), dim);
  }
  return parts;
}

Values chunks(Value x, const Attributes& a) {
  const int64_t count = a.integer("chunks");
  if (count < 1) fail("chunks is {}; it must be positive", count);
  const Dim size = size_of_axis(x, a.integer("dim"));
  const Dim even = floor_div(size, count);
  const Dim length = even * count == size ? even : rounded_up(size, count);
  return equal_parts(x, a.integer("dim"), length,
                     size.as_constant() && size != 0 ? rounded_up(size, length) : count);
}

Values unbound(Value x, const Attributes& a) {
  const int64_t axis = axis_of(x, a.integer("dim"));
  if (x.shape()[axis] == 0) fail("dim {} is empty, so there would be no result", a.integer("dim"));
  Values parts = equal_parts(x, axis, 1, x.shape()[axis]);
  for (Value& part : parts) part = reshape(part, spliced(x, axis, axis + 1, {}));
  return parts;
}

Values grids(Values vectors, const Attributes& a) {
  const bool cartesian = a.text("indexing") == "xy" && vectors.size() > 1;
  if (vectors.size() > max_rank) fail("there are {} vectors; there may be {}", vectors.size(), max_rank);
  if (cartesian) std::swap(vectors[0], vectors[1]);
  Dims sizes;
  for (const Value vector : vectors) {
    if (rank_of(vector) > 1) fail("an input has shape {}; each must be a vector", to_string(vector.shape()));
    sizes.push_back(vector.shape().count());
  }
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis)
    vectors[axis] = broadcast(
        reshape(vectors[axis], with_size(Shape(Dims(sizes.size(), 1)), axis, sizes[axis])), Shape(sizes));
  if (cartesian) std::swap(vectors[0], vectors[1]);
  return vectors;
}

}  // namespace

void declare_joins_and_splits(Catalogue& ops) {
  const std::vector<Input> several{{.name = "x", .repeats = true}};
  declare(ops, {.name = "concat",
                .aliases = {"cat", "concatenate"},
                .summary = "the inputs one after another along dim",
                .inputs = several,
                .attributes = {one_dim(0)},
                .examples = {{{{2, 3}, {1, 3}, {4, 3}}}, {{{2, 3}, {2, 0}, {2, 2}}, {{"dim", -1}}, masks(3)}},
                .rule = joined});
  declare(ops, {.name = "stack",
                .summary = "the inputs along a new axis dim",
                .inputs = several,
                .attributes = {one_dim(0)},
                .examples = {{{{2, 3}, {2, 3}, {2, 3}}, {{"dim", -2}}}, {{scalar, scalar}}},
                .rule = stacked});
  declare(ops,
          {.name = "split",
           .summary = "x cut along dim into parts of one length, or of the listed lengths",
           .notes = fmt::format(
               "One listed length may be -1, for the rest. Paddle's split into a number of parts is chunk. "
               "There may be {} results.",
               most_parts),
           .attributes = {{"split_size_or_sections", Axes{1}, {}, {"split_size", "sections"}}, one_dim(0)},
           .examples = {{{{3, 6}}, {{"split_size_or_sections", Axes{1, -1, 0, 2}}, {"dim", 1}}},
                        {{{5, 2}}, {{"split_size_or_sections", 2}}}},
           .rule = split_up});
  declare(ops, {.name = "chunk",
                .summary = "x cut along dim into parts of length ceil(size / chunks)",
                .notes = "As in PyTorch there may be fewer than chunks. If the size is a symbol there are "
                         "not, and the last may be empty.",
                .attributes = {{"chunks", 1}, one_dim(0)},
                .examples = {{{{2, 7}}, {{"chunks", 3}, {"dim", -1}}}, {{{0, 2}}, {{"chunks", 2}}}},
                .rule = chunks});
  declare(ops, {.name = "unbind",
                .aliases = {"unstack"},
                .summary = "each slice along dim, without that axis",
                .notes = fmt::format("That axis must have from 1 to {} elements.", most_parts),
                .attributes = {one_dim(0)},
                .examples = {{{{4, 3}}, {{"dim", 1}}}, {{{2}}}},
                .rule = unbound});
  declare(ops, {.name = "meshgrid",
                .summary = "each vector along an axis of its own, broadcast along those of the others",
                .notes = "With indexing=xy the first two axes are exchanged.",
                .inputs = several,
                .attributes = {{"indexing", "ij", {"xy"}}},
                .examples = {{{{3}, {4}, scalar}}},
                .rule = grids});
}

}  // namespace prim::arrays
