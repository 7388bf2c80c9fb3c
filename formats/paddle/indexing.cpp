// Slices, assignments to them, and reads by index.
#include "prim/formats/paddle/call.h"
#include "prim/formats/tensor_files.h"

namespace prim::paddle {
namespace {

// An end at least this far out stands for the end of an axis whose size is not known.
constexpr int64_t far = INT32_MAX - 1;

// What a slice takes along one axis.
struct Range {
  int64_t axis;
  Dim start = 0, length = 1;
  int64_t step = 1;
  bool flipped = false;  // the axis is turned round first
  bool dropped = false;
  Value index;  // a vector of one element, if only the running program knows it
};

// Python clamps an end to the axis. What hangs on a symbol is taken to fit instead, which keeps sizes simple,
// and is checked when the symbol is bound.
Dim place_in(const Dim& size, const Dim& end) {
  const auto number = end.as_constant();
  if (!number) return end;
  if (const auto whole = size.as_constant())
    return std::clamp<int64_t>(*number < 0 ? *number + *whole : *number, 0, *whole);
  if (*number >= far || *number <= -far) return *number > 0 ? size : 0;
  return *number < 0 ? size + end : end;
}

Value from_either_end(Value index, const Dim& size) {
  index = convert(index, DType::i64);
  return where(index < 0, index + size_value(index.builder(), size), index);
}

// Operand `first` has the starts, and the next two the ends and perhaps the steps.
std::vector<Range> ranges_of(Call& c, size_t first, std::string_view dropped_name) {
  const Axes axes = c.integers("axes"), dropped = c.has(dropped_name) ? c.integers(dropped_name) : Axes{};
  const Axes steps = c.has(first + 2) ? c.integers(first + 2) : Axes(axes.size(), 1);
  const std::optional<Dims> starts = c.known(first), ends = c.known(first + 1);
  if (steps.size() != axes.size() || (starts && starts->size() != axes.size()) ||
      (ends && ends->size() != axes.size()))
    fail("it needs a start, an end and a step for each axis");
  std::vector<Range> ranges;
  for (size_t i = 0; i < axes.size(); ++i) {
    Range& range = ranges.emplace_back(axis_of(c[0], axes[i]));
    const Dim size = c[0].shape()[range.axis];
    range.dropped = std::ranges::count(dropped, axes[i]) != 0;
    if (starts && ends) {
      if (steps[i] == 0 || steps[i] == INT64_MIN) fail("a step cannot be {}", steps[i]);
      range.flipped = steps[i] < 0;
      range.step = std::abs(steps[i]);
      const auto place = [&](const Dim& end) {
        if (range.flipped && !end.as_constant()) return size - 1 - end;
        return place_in(size, range.flipped ? ~*end.as_constant() : end);
      };
      range.start = place((*starts)[i]);
      if (range.dropped) continue;
      range.length = floor_div(place((*ends)[i]) - range.start + range.step - 1, range.step);
      if (range.length.as_constant().value_or(0) < 0) range.length = 0;
    } else {
      if (!range.dropped) fail("a slice's length must follow from the inputs' shapes alone");
      const Value all = c.item(first).list ? applied("stack", c.values(first))[0] : c[first];
      range.index = from_either_end(narrow(call("flatten", {all}), 0, static_cast<int64_t>(i), 1), size);
    }
  }
  return ranges;
}

Shape window_shape(Value x, const std::vector<Range>& ranges, bool with_dropped) {
  Dims dims;
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    const auto range = std::ranges::find(ranges, axis, &Range::axis);
    if (range == ranges.end()) dims.push_back(x.shape()[axis]);
    if (range != ranges.end() && (with_dropped || !range->dropped)) dims.push_back(range->length);
  }
  return Shape(dims);
}

Items sliced(Call& c) {
  c.ignore({"infer_flags"});
  const std::vector<Range> ranges = ranges_of(c, 1, "decrease_axis");
  Value y = c[0];
  for (const Range& r : ranges) {
    y = r.index.exists() ? take_slices(y, r.axis, r.index)
                         : narrow(r.flipped ? flip(y, r.axis) : y, r.axis, r.start, r.length, r.step);
  }
  y = reshape(y, window_shape(c[0], ranges, false));
  const std::optional<Dims>& sizes = c.item(0).integers;
  if (!sizes || ranges.size() != 1) return {y};
  const Range& r = ranges[0];
  if (r.index.exists() || r.flipped || !r.start.as_constant() || !r.length.as_constant()) return {y};
  Dims kept;
  for (int64_t i = 0; i < *r.length.as_constant(); ++i)
    kept.push_back((*sizes)[*r.start.as_constant() + i * r.step]);
  return {item_of(c.builder(), y.dtype(), kept, r.dropped)};
}

Items assigned(Call& c, Value values, size_t first) {
  if (const Axes added = c.integers("none_axes"); !added.empty()) Call::unsupported("none_axes", added);
  const Value x = c[0];
  const std::vector<Range> ranges = ranges_of(c, first, "decrease_axes");
  const Shape seen = window_shape(x, ranges, false), window = window_shape(x, ranges, true);
  Dims dims = dims_of(values);
  while (dims.size() > seen.rank() && dims[0] == 1) dims.erase(dims.begin());
  values = reshape(broadcast(reshape(convert(values, x.dtype()), Shape(dims)), seen), window);
  Value mask = full(c.builder(), {DType::boolean, window}, 1);
  for (const Range& r : ranges) {
    const auto placed = [&](Value part) {
      if (r.index.exists()) return broadcast(part, with_size(part.shape(), r.axis, x.shape()[r.axis]));
      const Value whole = widen_axis(part, r.axis, r.start, x.shape()[r.axis], r.step);
      return r.flipped ? flip(whole, r.axis) : whole;
    };
    values = placed(values);
    mask = placed(mask);
    if (r.index.exists()) mask = mask & equal(places(mask, r.axis), reshape(r.index, {}));
  }
  return {where(mask, values, x)};
}

Items set_value(Call& c) {
  const std::vector<double> values = c.numbers("values");
  const Extents sizes = declared_sizes(c.integers("shape"));
  if (values.size() == 1) return assigned(c, full(c.builder(), {c[0].dtype(), {}}, values[0]), 1);
  if (std::ssize(values) != element_count(sizes))
    fail("it has {} values for shape {}", values.size(), to_string(sizes));
  return assigned(c, c.table(Tensor::of(c[0].dtype(), sizes, values)), 1);
}

// An index of rank 0 drops the axis.
Items selected(Call& c, int64_t axis) {
  axis = axis_of(c[0], axis);
  const Value y = take_slices(c[0], axis, from_either_end(call("flatten", {c[1]}), c[0].shape()[axis]));
  return {rank_of(c[1]) == 0 ? call("squeeze", {y}, {{"dim", axis}}) : y};
}

// The rows at padding_idx read as zeros, whatever the table holds there.
Items embedding(Call& c) {
  c.ignore({"sparse"});
  const Value rows = call("embedding", {c[0], c[1]});
  const int64_t padding = c.integer("padding_idx");
  if (padding < 0) return {rows};
  return {
      where(call("unsqueeze", {equal(c[0], static_cast<double>(padding))}, {{"dim", int64_t{-1}}}), 0, rows)};
}

}  // namespace

void add_indexing(Translations& ops) {
  add(ops,
      {{"slice", sliced},
       {"strided_slice", sliced},
       {"set_value", set_value},
       {"set_value_with_tensor", [](Call& c) { return assigned(c, c[1], 2); }},
       {"gather", [](Call& c) { return selected(c, c.integer(2)); }},
       {"index_select", [](Call& c) { return selected(c, c.integer("axis")); }},
       {"gather_nd", [](Call& c) { return Items{call("gather_nd", {c[0], c[1]})}; }},
       {"scatter_nd_add", [](Call& c) { return Items{call("scatter_nd_add", {c[0], c[1], c[2]})}; }},
       {"take_along_axis",
        [](Call& c) { return Items{call("take_along_axis", {c[0], c[1]}, {{"dim", c.integer("axis")}})}; }},
       {"embedding", embedding},
       {"one_hot", [](Call& c) {
          return Items{convert(call("one_hot", {c[0]}, {{"num_classes", c.integer(1)}}), DType::f32)};
        }}});
}

}  // namespace prim::paddle
