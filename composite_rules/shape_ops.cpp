// Ops that only name a value's elements another way, or pick a block of them.
#include <algorithm>

#include "prim/composite_rules/array_parts.h"

namespace prim {
namespace arrays {
namespace {

Value flatten(Value x, const Attributes& a) {
  x = with_an_axis(x);
  const int64_t first = axis_of(x, a.integer("start_dim"));
  const int64_t last = axis_of(x, a.integer("end_dim")) + 1;
  if (first >= last)
    fail("start_dim {} comes after end_dim {}", a.integer("start_dim"), a.integer("end_dim"));
  const Dims dims = dims_of(x);
  return reshape(x,
                 spliced(x, first, last, {Shape(Dims(dims.begin() + first, dims.begin() + last)).count()}));
}

Value unflatten(Value x, const Attributes& a) {
  const Axes& sizes = list(a, "sizes");
  Dim known = 1;
  for (const int64_t size : sizes) known = known * (size == -1 ? 1 : size);
  if (sizes.empty() || std::ranges::min(sizes) < -1 || std::ranges::count(sizes, -1) > (known == 0 ? 0 : 1))
    fail("sizes is {}; it needs sizes from 0, and at most one -1 that they settle",
         to_string(Attribute(sizes)));
  Dims dims;
  for (const int64_t size : sizes)
    dims.push_back(size == -1 ? floor_div(size_of_axis(x, a.integer("dim")), known) : size);
  return split_axis(x, a.integer("dim"), dims);
}

Value squeeze(Value x, const Attributes& a) {
  const Axes named = Reduction(x, list(a, "dim"), false).axes;
  Dims dims;
  for (int64_t axis = 0; axis < rank_of(x); ++axis) {
    if (x.shape()[axis] != 1 || std::ranges::count(named, axis) == 0) dims.push_back(x.shape()[axis]);
  }
  return reshape(x, Shape(dims));
}

Value unsqueeze(Value x, const Attributes& a) {
  for (const int64_t dim : list(a, "dim")) {
    const int64_t axis = distinct_axes({dim}, rank_of(x) + 1)[0];
    x = reshape(x, spliced(x, axis, axis, {1}));
  }
  return x;
}

Value expand(Value x, const Attributes& a) {
  const Axes& sizes = list(a, "size");
  Dims dims;
  for (const int64_t size : sizes) {
    const int64_t from_back = std::ssize(sizes) - std::ssize(dims);
    if (size < -1 || (size == -1 && from_back > rank_of(x)))
      fail("axis {} cannot have size {}", dims.size(), size);
    dims.push_back(size == -1 ? size_of_axis(x, -from_back) : size);
  }
  return broadcast(x, Shape(dims));
}

Value moved(Value x, const Axes& source, const Axes& destination) {
  if (source.size() != destination.size())
    fail("source names {} axes, but destination names {}", source.size(), destination.size());
  const Axes from = distinct_axes(source, rank_of(x));
  const Axes to = distinct_axes(destination, rank_of(x));
  Axes order;
  for (int64_t axis = 0, next = 0; axis < rank_of(x); ++axis) {
    const auto named = std::ranges::find(to, axis);
    while (named == to.end() && std::ranges::count(from, next) != 0) ++next;
    order.push_back(named == to.end() ? next++ : from[named - to.begin()]);
  }
  return std::ranges::is_sorted(order) ? x : transpose(x, order);
}

Value swapaxes(Value x, const Attributes& a) {
  const int64_t first = axis_of(with_an_axis(x), a.integer("dim0"));
  const int64_t second = axis_of(with_an_axis(x), a.integer("dim1"));
  return first == second ? x : moved(x, {first, second}, {second, first});
}

// `length` elements from `start`, which may count from the back.
Value block(Value x, int64_t dim, int64_t start, int64_t length) {
  const Dim size = size_of_axis(x, dim);
  const Dim first = start < 0 ? size + start : start;
  if (length < 0 || surely_below(first, 0) || surely_below(size, first + length)) {
    fail("{} from index {} {} out of range for dim {}, which has {} elements",
         length == 1 ? "the element" : fmt::format("{} elements", length), start, length == 1 ? "is" : "are",
         dim, to_string(size));
  }
  return narrow(x, dim, first, length);
}

int64_t pixel_factor(Value x, const Attributes& a, std::string_view name) {
  if (rank_of(x) < 3) fail("x has shape {}; it must be [..., channels, height, width]", to_string(x.shape()));
  if (a.integer(name) < 1) fail("{} is {}; it must be positive", name, a.integer(name));
  return a.integer(name);
}

Value pixel_shuffle(Value x, const Attributes& a) {
  const Dim r = pixel_factor(x, a, "upscale_factor");
  const Dim channels = floor_div(size_of_axis(x, -3), r * r);
  const Value tiles = moved(split_axis(x, -3, {channels, r, r}), {-4, -3}, {-3, -1});
  return reshape(tiles, spliced(x, rank_of(x) - 3, rank_of(x),
                                {channels, size_of_axis(x, -2) * r, size_of_axis(x, -1) * r}));
}

Value pixel_unshuffle(Value x, const Attributes& a) {
  const Dim r = pixel_factor(x, a, "downscale_factor");
  const Dim height = floor_div(size_of_axis(x, -2), r);
  const Dim width = floor_div(size_of_axis(x, -1), r);
  const Value planes = moved(split_axis(split_axis(x, -2, {height, r}), -1, {width, r}), {-3, -1}, {-4, -3});
  return reshape(planes,
                 spliced(x, rank_of(x) - 3, rank_of(x), {size_of_axis(x, -3) * r * r, height, width}));
}

void declare_reshapes(Catalogue& ops) {
  declare(ops, {.name = "flatten",
                .summary = "x with the axes from start_dim to end_dim as one",
                .attributes = {{"start_dim", 0, {}, {"start_axis"}}, {"end_dim", -1, {}, {"stop_axis"}}},
                .examples = {{{{2, 3, 4}}, {{"start_dim", 1}}}, {{scalar}}},
                .rule = flatten});
  declare(ops, {.name = "unflatten",
                .summary = "x with the axis dim as several, of which one may have the size -1",
                .attributes = {one_dim(0), {"sizes", Axes{-1}, {}, {"shape"}}},
                .examples = {{{{2, 6}}, {{"dim", -1}, {"sizes", Axes{3, -1}}}},
                             {{{0, 2}}, {{"sizes", Axes{2, 0}}}}},
                .rule = unflatten});
  declare(ops, {.name = "squeeze",
                .summary = "x without its axes of size 1, or without those of them that dim names",
                .notes = "An axis whose size is a symbol stays. An empty dim means all the axes, as it does "
                         "in a reduction; PyTorch then removes none.",
                .attributes = {over_dims()[0]},
                .examples = {{{{1, 3, 1, 2}}, {{"dim", Axes{1, -2}}}}, {{{1, 1}}}},
                .rule = squeeze});
  declare(ops, {.name = "unsqueeze",
                .summary = "x with a new axis of size 1 at dim",
                .notes = "As in Paddle, several are put in one after another.",
                .attributes = {{"dim", Axes{0}, {}, {"axis"}}},
                .examples = {{{{2, 3}}, {{"dim", Axes{1, -1}}}}, {{scalar}}},
                .rule = unsqueeze});
  declare(ops, {.name = "expand",
                .summary = "x broadcast to size, in which -1 keeps a size",
                .attributes = {{"size", Axes{}, {}, {"shape"}}},
                .examples = {{{{3, 1}}, {{"size", Axes{2, -1, 4}}}}, {{scalar}, {{"size", Axes{0, 2}}}}},
                .rule = expand});
  declare(ops, {.name = "expand_as",
                .summary = "x broadcast to the shape of other",
                .inputs = {{"x"}, {.name = "other", .differentiable = false}},
                .examples = {{{{3, 1}, {2, 3, 4}}}},
                .rule = [](Value x, Value other) { return broadcast(x, other.shape()); }});
  declare(ops, {.name = "movedim",
                .aliases = {"moveaxis"},
                .summary = "x with the axes source at the places destination, and the others in their order",
                .attributes = {{"source", Axes{}}, {"destination", Axes{}}},
                .examples = {{{{2, 3, 4, 2}}, {{"source", Axes{0, -2}}, {"destination", Axes{-1, 0}}}}},
                .rule = [](Value x, const Attributes& a) {
                  return moved(x, list(a, "source"), list(a, "destination"));
                }});
  declare(ops, {.name = "swapaxes",
                .aliases = {"swapdims"},
                .summary = "x with two axes exchanged",
                .attributes = {{"dim0", 0, {}, {"axis0"}}, {"dim1", 1, {}, {"axis1"}}},
                .examples = {{{{2, 3, 4}}, {{"dim1", -1}}}},
                .rule = swapaxes});
  declare(ops, {.name = "pixel_shuffle",
                .summary = "[..., c * r * r, h, w] as [..., c, h * r, w * r]",
                .attributes = {{"upscale_factor", 1}},
                .examples = {{{{2, 8, 2, 3}}, {{"upscale_factor", 2}}}},
                .rule = pixel_shuffle});
  declare(ops, {.name = "pixel_unshuffle",
                .summary = "[..., c, h * r, w * r] as [..., c * r * r, h, w]",
                .attributes = {{"downscale_factor", 1}},
                .examples = {{{{2, 2, 4, 6}}, {{"downscale_factor", 2}}}},
                .rule = pixel_unshuffle});
}

void declare_blocks(Catalogue& ops) {
  declare(ops, {.name = "narrow",
                .summary = "length elements along dim, from start",
                .attributes = {one_dim(0), {"start", 0}, {"length", 1}},
                .examples = {{{{3, 6}}, {{"dim", 1}, {"start", -4}, {"length", 3}}},
                             {{{3}}, {{"start", 3}, {"length", 0}}}},
                .rule = [](Value x, const Attributes& a) {
                  return block(x, a.integer("dim"), a.integer("start"), a.integer("length"));
                }});
  declare(ops, {.name = "select",
                .summary = "the slice at index along dim, without that axis",
                .attributes = {one_dim(0), {"index", 0}},
                .examples = {{{{2, 4, 3}}, {{"dim", 1}, {"index", -2}}}, {{{3}}}},
                .rule = [](Value x, const Attributes& a) {
                  const int64_t axis = axis_of(x, a.integer("dim"));
                  return reshape(block(x, axis, a.integer("index"), 1), spliced(x, axis, axis + 1, {}));
                }});
}

}  // namespace
}  // namespace arrays

void declare_shape_ops(Catalogue& ops) {
  arrays::declare_reshapes(ops);
  arrays::declare_blocks(ops);
  arrays::declare_joins_and_splits(ops);
  arrays::declare_rearrangements(ops);
  arrays::declare_diagonals(ops);
}

}  // namespace prim
