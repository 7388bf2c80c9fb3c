#include <cmath>

#include "prim/composite_rules/windows.h"

namespace prim::networks {
namespace {

constexpr std::string_view op = "interpolate";

// One axis. An element of the result spans `from / to` elements of x.
struct Resampling {
  Dim length, count, from, to;
};

// The simple fraction that a scale such as 0.6 stands for, so that a symbolic size can be scaled by it.
std::pair<int64_t, int64_t> as_fraction(double scale) {
  const auto numerator = [&](int64_t denominator) {
    return std::round(scale * static_cast<double>(denominator));
  };
  int64_t denominator = 1;
  while (denominator <= 1000 && numerator(denominator) / static_cast<double>(denominator) != scale)
    ++denominator;
  if (denominator > 1000) denominator = int64_t{1} << 30;
  return {static_cast<int64_t>(numerator(denominator)), denominator};
}

std::vector<Resampling> resamplings(const Dims& image, const Attributes& a) {
  const double scale = a.number("scale_factor");
  if (a.get<Integers>("size").empty() == (scale == 0)) fail("{}: give one of size and scale_factor", op);
  if (scale < 0 || scale > 0x1p12)
    fail("{}: scale_factor is {}; it must be above 0, and at most 4096", op, scale);
  const auto [numerator, denominator] = as_fraction(scale);
  std::vector<Resampling> axes;
  for (const Dim& length : image) {
    const Dim count = scale == 0 ? per_axis(op, a, "size", image.size(), 1)[axes.size()]
                                 : floor_div(length * numerator, denominator);
    if (count == 0) fail("{}: scale_factor {} leaves nothing of {} elements", op, scale, to_string(length));
    if (a.get<bool>("align_corners")) {
      axes.push_back({length, count, length - 1, max(count - 1, 1)});
    } else if (scale == 0 || a.get<bool>("recompute_scale_factor")) {
      axes.push_back({length, count, length, count});
    } else {
      axes.push_back({length, count, denominator, numerator});
    }
  }
  return axes;
}

// The weight of a neighbour at a distance, in Keys's cubic convolution with a = -3/4.
Value cubic_weight(Value distance, bool near) {
  return near ? (1.25 * distance - 2.25) * square(distance) + 1
              : ((3.75 - 0.75 * distance) * distance - 6) * distance + 3;
}

// Along the axis that is `place` from the back. Places are worked out in integers, so no rounding picks a
// wrong neighbour.
Value resample(Value x, int place, const Resampling& axis, const Attributes& a) {
  const std::string& mode = a.text("mode");
  const Value i = iota(x.builder(), {DType::i64, joined({axis.count}, Dims(-place - 1, 1))}, 0);
  const auto whole = [&](const Dim& size) { return size_value(x.builder(), size); };
  const Value from = whole(axis.from), to = whole(axis.to);
  const auto read = [&](Value index) {
    const Shape shape = with_size(x.shape(), axis_of(x, place), axis.count);
    return gather(x, place, broadcast(clamp(index, 0, whole(axis.length) - 1), shape));
  };
  if (mode == "nearest") return read(i * from / to);
  if (mode == "nearest-exact") return read((2 * i + 1) * from / (2 * to));

  Value halves = a.get<bool>("align_corners") ? 2 * i * from : (2 * i + 1) * from - to;
  if (mode != "bicubic") halves = max(halves, 0);
  const Value below = (halves + 2 * to) / (2 * to) - 1;
  // In floats, as kernels have it, so that the bound allows for their rounding of the place.
  const Value t = convert(halves, x.dtype()) / convert(2 * to, x.dtype()) - convert(below, x.dtype());
  if (mode != "bicubic") return (1 - t) * read(below) + t * read(below + 1);
  return cubic_weight(t + 1, false) * read(below - 1) + cubic_weight(t, true) * read(below) +
         cubic_weight(1 - t, true) * read(below + 1) + cubic_weight(2 - t, false) * read(below + 2);
}

Value interpolate(Value x, const Attributes& a) {
  const std::string& mode = a.text("mode");
  const size_t needed = mode == "linear" ? 3 : mode.starts_with("bi") ? 4 : mode == "trilinear" ? 5 : 0;
  require_rank(op, fmt::format("for mode {}, x", mode), x, needed == 0 ? 3 : needed,
               needed == 0 ? 5 : needed);
  if (needed == 0 && a.get<bool>("align_corners")) fail("{}: mode {} has no align_corners", op, mode);
  const Dims image = image_of(op, x, rank(x) - 2);
  const std::vector<Resampling> axes = resamplings(image, a);
  if (mode == "area") {
    Dims counts;
    for (const Resampling& axis : axes) counts.push_back(axis.count);
    return window_mean(x, adaptive(x.builder(), image, counts));
  }
  for (int place = -1; place >= -std::ssize(axes); --place) {
    const Resampling& axis = axes.end()[place];
    if (axis.from != axis.to || axis.count != axis.length) x = resample(x, place, axis, a);
  }
  return x;
}

Example example(const Extents& shape, std::string mode, Attributes attributes) {
  attributes.set("mode", std::move(mode));
  return {{shape}, attributes};
}

}  // namespace

void declare_interpolation(Catalogue& ops) {
  AttributeSpec mode{"mode", std::string("nearest")};
  for (const char* other : {"nearest-exact", "linear", "bilinear", "trilinear", "bicubic", "area"})
    mode.trials.emplace_back(std::string(other));
  ops.add({.name = std::string(op),
           .aliases = {"upsample"},
           .summary = "[batch, channels, ...] resampled to `size`, or by scale_factor",
           .notes =
               "scale_factor is one number for all axes, and is read as the simple fraction that it rounds. "
               "Neighbours are found in exact arithmetic; PyTorch uses floats, and at a boundary may "
               "round to the other one. A scale_factor is applied even where it leaves a size unchanged; "
               "PyTorch then copies in some modes and ranks. There is no antialias.",
           .form = Form::general,
           .attributes = {{"size", Integers{}},
                          {"scale_factor", 0.0},
                          mode,
                          {"align_corners", false},
                          {"recompute_scale_factor", false}},
           .examples = {example({1, 1, 2, 3}, "nearest", {{"scale_factor", 1.7}}),
                        example({1, 2, 5}, "nearest-exact", {{"size", Integers{3}}}),
                        example({1, 1, 4}, "linear", {{"size", Integers{7}}, {"align_corners", true}}),
                        example({1, 1, 2, 3}, "bilinear", {{"size", Integers{3, 2}}}),
                        example({2, 2, 5, 6}, "bicubic", {{"scale_factor", 1.5}}),
                        example({0, 1, 2, 2, 3}, "area", {{"size", Integers{2}}})},
           .rule = interpolate});
}

}  // namespace prim::networks
