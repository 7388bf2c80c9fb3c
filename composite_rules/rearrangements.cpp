// Ops that reorder, repeat or extend the elements along an axis.
#include <algorithm>

#include "prim/composite_rules/array_parts.h"

namespace prim::arrays {
namespace {

// The whole axis `times` times or, with `each`, every element of it.
Value repeated(Value x, int64_t dim, int64_t times, bool each = false) {
  if (times < 0) fail("nothing can be repeated {} times", times);
  const int64_t axis = axis_of(x, dim);
  if (times == 1) return x;
  const int64_t added = each ? axis + 1 : axis;
  const Value copies =
      broadcast(reshape(x, spliced(x, added, added, {1})), spliced(x, added, added, {times}));
  return reshape(copies, with_size(x.shape(), axis, x.shape()[axis] * times));
}

Value tile(Value x, const Attributes& a) {
  const Axes& times = list(a, "dims");
  const int64_t count = std::ssize(times);
  x = reshape(x, spliced(x, 0, 0, Dims(std::max<int64_t>(count - rank_of(x), 0), 1)));
  for (int64_t i = 0; i < count; ++i) x = repeated(x, i - count, times[i]);
  return x;
}

Value rolled(Value x, int64_t dim, int64_t shift) {
  const Dim size = size_of_axis(x, dim);
  const Dim period = max(size, Dim(1));
  return narrow(repeated(x, dim, 2), dim, size - (shift - floor_div(shift, period) * period), size);
}

Value roll(Value x, const Attributes& a) {
  const Axes& shifts = list(a, "shifts");
  const Axes& dims = list(a, "dims");
  if (shifts.size() != std::max<size_t>(dims.size(), 1))
    fail("there are {} shifts for {} dims", shifts.size(), dims.size());
  if (dims.empty()) return reshape(rolled(flattened(x), 0, shifts[0]), x.shape());
  Value y = with_an_axis(x);
  for (size_t i = 0; i < dims.size(); ++i) y = rolled(y, dims[i], shifts[i]);
  return reshape(y, x.shape());
}

Value windows(Value x, const Attributes& a) {
  const Value whole = with_an_axis(x);
  const int64_t axis = axis_of(whole, a.integer("dimension"));
  const int64_t size = a.integer("size");
  const int64_t step = a.integer("step");
  if (size < 0 || step < 1 || surely_below(whole.shape()[axis], size))
    fail("windows of {} in steps of {} do not fit in the {} elements along dim {}", size, step,
         to_string(whole.shape()[axis]), axis);
  const Dim count = floor_div(whole.shape()[axis] - size, step) + 1;
  const Value grid = full(x.builder(), {DType::i64, {count, size}}, static_cast<double>(step));
  const Value taken = take_slices(whole, axis, places(grid, 0) * grid + places(grid, 1));
  if (rank_of(x) == 0) return reshape(taken, {size});
  return move_axis(split_axis(taken, axis, {count, size}), axis + 1, -1);
}

// One axis, by a mode other than constant. Negative amounts cut.
Value extended(Value x, int64_t axis, int64_t before, int64_t after, const std::string& mode) {
  const Dim length = x.shape()[axis] + before + after;
  if (mode == "circular") {
    const int64_t cut = std::max<int64_t>(-before, 0);
    x = narrow(x, axis, cut, x.shape()[axis] - cut + std::min<int64_t>(after, 0));
    before += cut;
  }
  const Dim size = x.shape()[axis];
  const int64_t widest = std::max(before, after);
  const int64_t needed = mode == "replicate" ? 1 : (mode == "reflect" ? widest + 1 : widest);
  if (surely_below(size, needed))
    fail("{} padding by {} needs {} elements along dim {}, which has {}", mode, widest, needed, axis,
         to_string(size));
  const Value n = size_value(x.builder(), size);
  const Value place = iota(x.builder(), {DType::i64, {length}}, 0) - static_cast<double>(before);
  if (mode == "replicate") return take_slices(x, axis, clamp(place, 0, n - 1));
  if (mode == "reflect") return take_slices(x, axis, where(place < n, abs(place), 2 * (n - 1) - place));
  return take_slices(x, axis, where(place < 0, place + n, where(place < n, place, place - n)));
}

Value with_zeros(Value x, int64_t axis, int64_t before, int64_t after) {
  const Dim size = x.shape()[axis];
  const int64_t lead = std::max<int64_t>(before, 0);
  return narrow(widen_axis(x, axis, lead, size + lead + std::max<int64_t>(after, 0)), axis, lead - before,
                size + before + after);
}

Value padded(Value x, const Attributes& a) {
  const Axes& amounts = list(a, "pad");
  const std::string& mode = a.text("mode");
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * rank_of(x))
    fail("pad is {}; it needs a pair for each of the last axes of shape {}", to_string(Attribute(amounts)),
         to_string(x.shape()));
  if (mode != "constant" && a.number("value") != 0) fail("a value goes only with mode=constant");
  Value inside = full(x.builder(), {DType::boolean, x.shape()}, 1);
  for (int64_t pair = 0; 2 * pair < std::ssize(amounts); ++pair) {
    const int64_t axis = rank_of(x) - 1 - pair;
    const int64_t before = amounts[2 * pair];
    const int64_t after = amounts[2 * pair + 1];
    if (surely_below(x.shape()[axis] + before + after, 0) || std::min(before, after) == INT64_MIN)
      fail("pad {} cuts more than the {} elements along dim {}", to_string(Attribute(amounts)),
           to_string(x.shape()[axis]), axis);
    if (before == 0 && after == 0) continue;
    x = mode == "constant" ? with_zeros(x, axis, before, after) : extended(x, axis, before, after, mode);
    inside = with_zeros(inside, axis, before, after);
  }
  return a.number("value") == 0 ? x : where(inside, x, number_for(x, a, "value"));
}

}  // namespace

void declare_rearrangements(Catalogue& ops) {
  const AttributeSpec dims{"dims", Axes{}, {}, {"axis"}};
  declare(ops, {.name = "flip",
                .summary = "x in reverse order along the axes dims",
                .attributes = {dims},
                .examples = {{{{2, 3, 4}}, {{"dims", Axes{0, -1}}}}, {{{3, 0}}, {{"dims", 1}}}},
                .rule = [](Value x, const Attributes& a) {
                  Value y = with_an_axis(x);
                  for (const int64_t axis : distinct_axes(list(a, "dims"), rank_of(x))) y = flip(y, axis);
                  return reshape(y, x.shape());
                }});
  declare(ops, {.name = "roll",
                .summary = "x moved round by shifts along the axes dims, or in row-major order",
                .attributes = {{"shifts", Axes{0}}, dims},
                .examples = {{{{3, 5}}, {{"shifts", Axes{-1, 7}}, {"dims", Axes{0, -1}}}},
                             {{{2, 3}}, {{"shifts", 2}}},
                             {{{0}}, {{"shifts", 1}}}},
                .rule = roll});
  declare(ops, {.name = "tile",
                .aliases = {"repeat"},
                .summary = "the whole of x, repeated dims times along its last axes",
                .attributes = {{"dims", Axes{}, {}, {"repeats", "repeat_times", "reps"}}},
                .examples = {{{{2, 3}}, {{"dims", Axes{2, 1, 3}}}}, {{{2, 3}}, {{"dims", 0}}}},
                .rule = tile});
  declare(ops, {.name = "repeat_interleave",
                .summary = "each element, repeats times in a row, along dim or in row-major order",
                .notes = "There is one count for all the elements, since no shape may depend on data.",
                .attributes = {{"repeats", 1}, over_dims()[0]},
                .examples = {{{{2, 3}}, {{"repeats", 3}, {"dim", 0}}}, {{{2, 2}}, {{"repeats", 2}}}},
                .rule = [](Value x, const Attributes& a) {
                  const Axes& dim = list(a, "dim");
                  if (dim.size() > 1) fail("dim must name one axis, or none");
                  return repeated(dim.empty() ? flattened(x) : with_an_axis(x), dim.empty() ? 0 : dim[0],
                                  a.integer("repeats"), true);
                }});
  declare(ops,
          {.name = "unfold_axis",
           .summary = "the windows of size elements, step apart along dimension, each along a new last axis",
           .notes = "This is PyTorch's Tensor.unfold.",
           .attributes = {{"dimension", 0, {}, {"dim", "axis"}}, {"size", 1}, {"step", 1}},
           .examples = {{{{8, 2}}, {{"size", 3}, {"step", 2}}}, {{scalar}}},
           .rule = windows});
  declare(ops,
          {.name = "pad_nd",
           .summary =
               "x extended by pad: before and after on the last axis, then on the one before it, and so on",
           .notes = "This is torch.nn.functional.pad, and the eager API's pad. A negative amount cuts. Every "
                    "mode takes any rank.",
           .attributes = {{"pad", Axes{}, {}, {"paddings"}},
                          {"mode", "constant", {"reflect", "replicate", "circular"}},
                          {"value", 0.0, {}, {"pad_value"}}},
           .examples = {{{{2, 3, 4}}, {{"pad", Axes{2, 3, -1, 1}}}},
                        {{{3, 0}}, {{"pad", Axes{1, 2}}, {"value", 1.5}}},
                        {{{4}}, {{"pad", Axes{2, -1}}, {"value", -3}}}},
           .rule = padded});
}

}  // namespace prim::arrays
