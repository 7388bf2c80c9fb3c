// Resize, and sampling on a grid.
#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

using arrays::spliced;

// Antialiasing takes a term for each element that a result is made from.
constexpr int64_t most_taps = 512;

// The weight of a neighbour at this distance, in Keys's cubic convolution.
Value cubic_weight(Value offset, double a) {
  const Value d = abs(offset);
  return where(d <= 1, ((a + 2) * d - (a + 3)) * square(d) + 1,
               where(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

Value linear_weight(Value offset) { return max(1 - abs(offset), 0); }

struct Stretch {
  int64_t axis;
  Dim count = 0;
  std::optional<double> scale;  // without it, count over the axis's size
  double low = 0, high = 1;     // the part that is kept
};

class Resize {
 public:
  explicit Resize(Call& c)
      : c_(c),
        is_old_(c.opset < 11),
        mode_(c.choice("mode", "nearest linear cubic bilinear")),
        transform_(
            is_old_ ? "asymmetric"
                    : c.choice("coordinate_transformation_mode",
                               "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
                               "tf_half_pixel_for_nn tf_crop_and_resize")),
        rounding_(c.choice("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil")),
        cubic_a_(c.number("cubic_coeff_a", -0.75)),
        outside_(c.number("extrapolation_value", 0)),
        antialias_(c.flag("antialias")),
        excludes_(c.flag("exclude_outside")) {}

  Value run() {
    const DType dtype = c_[0].dtype();
    const std::vector<Stretch> stretches = plan();
    if (const Value y = as_interpolate(stretches); y.exists()) return y;
    Value x = mode_ == "nearest" ? c_[0] : is_float(dtype) ? widened(c_[0]) : convert(c_[0], DType::f64);
    Value inside;
    for (const Stretch& stretch : stretches) {
      if (leaves_alone(stretch)) continue;
      const Value place = source_places(stretch),
                  last = number_of(c_.builder, x.shape()[stretch.axis], DType::f64) - 1;
      x = mode_ == "nearest" ? read(x, stretch.axis, nearest(place, stretch))
                             : blended(x, stretch, place, last);
      if (transform_ != "tf_crop_and_resize") continue;
      const Value within = along((place >= 0) & (place <= last), stretch.axis, rank_of(x));
      inside = inside.exists() ? inside & within : within;
    }
    if (inside.exists()) x = where(inside, x, outside_);
    if (is_float(dtype) || mode_ == "nearest") return convert(x, dtype);
    return convert(call("round", {x}), dtype);
  }

 private:
  bool is_given(size_t i) { return c_.has(i) && c_[i].shape().count() != 0; }
  Dim length(int64_t axis) { return c_[0].shape()[axis]; }

  bool leaves_alone(const Stretch& s) {
    return s.count == length(s.axis) && s.scale.value_or(1) == 1 && s.low == 0 && s.high == 1 &&
           transform_ != "tf_half_pixel_for_nn";
  }

  Dim scaled(const Dim& size, double scale) const {
    if (!(scale > 0 && scale < 0x1p20)) fail("a scale is {}; it must be positive, and below 2^20", scale);
    constexpr int64_t denominator = 1024;
    if (const double numerator = scale * denominator; numerator == std::floor(numerator))
      return floor_div(size * static_cast<int64_t>(numerator), denominator);
    return static_cast<int64_t>(round_to(DType::f32, static_cast<double>(c_.fixed(size)) * scale));
  }

  std::vector<Stretch> plan() {
    const int64_t rank = rank_of(c_[0]);
    std::vector<Stretch> stretches;
    for (const int64_t axis : c_.integers("axes", axes_from(0, rank)))
      stretches.push_back({axis_of(c_[0], axis)});
    const size_t count = stretches.size(), scales_at = is_old_ ? 1 : 2;
    const std::string policy = c_.choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    const bool by_scales = c_.has("scales") || is_given(scales_at);
    if (by_scales == (!is_old_ && is_given(3))) fail("it needs either scales or sizes");
    const Numbers scales = !by_scales     ? Numbers()
                           : c_.opset < 9 ? c_.numbers("scales")
                                          : c_.numbers(scales_at);
    const Dims sizes = by_scales ? Dims() : c_.sizes(3);
    if (scales.size() + sizes.size() != count)
      fail("it has {} scales or sizes for {} axes", scales.size() + sizes.size(), count);
    const Numbers roi =
        !is_old_ && is_given(1) && transform_ == "tf_crop_and_resize" ? c_.numbers(1) : Numbers();
    if (!roi.empty() && roi.size() != 2 * count) fail("roi has {} entries for {} axes", roi.size(), count);

    Numbers ratios;
    for (size_t i = 0; i < count; ++i) {
      Stretch& s = stretches[i];
      if (!roi.empty()) s.low = roi[i], s.high = roi[count + i];
      if (by_scales) s.scale = scales[i];
      s.count = by_scales ? scaled(length(s.axis), scales[i]) : sizes[i];
      if (!by_scales && policy != "stretch")
        ratios.push_back(static_cast<double>(c_.fixed(s.count)) /
                         static_cast<double>(std::max<int64_t>(c_.fixed(length(s.axis)), 1)));
    }
    for (size_t i = 0; i < ratios.size(); ++i) {
      Stretch& s = stretches[i];
      s.scale = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
      s.count = std::llround(*s.scale * static_cast<double>(c_.fixed(length(s.axis))));
    }
    return stretches;
  }

  // The cases that PyTorch has too.
  Value as_interpolate(const std::vector<Stretch>& stretches) {
    const Value x = c_[0];
    const int64_t rank = rank_of(x);
    const bool corners = transform_ == "align_corners";
    const bool is_nearest = mode_ == "nearest" && transform_ == "asymmetric" && rounding_ == "floor";
    const bool is_linear = mode_ == "linear" && (corners || transform_ == "half_pixel") && !antialias_;
    if (!is_float(x.dtype()) || rank < 3 || rank > 5 || !(is_nearest || is_linear)) return {};
    Dims dims = dims_of(x);
    for (const Stretch& s : stretches) {
      if (leaves_alone(s)) continue;
      const auto own = length(s.axis).as_constant(), count = s.count.as_constant();
      if (s.axis < 2 || !own || !count ||
          (s.scale && *s.scale * static_cast<double>(*own) != static_cast<double>(*count)))
        return {};
      dims[s.axis] = s.count;
    }
    Axes size;
    for (const Dim& dim : std::span(dims).subspan(2)) size.push_back(dim.as_constant().value_or(0));
    if (std::ranges::count(size, 0) != 0) return {};
    const char* mode = is_nearest ? "nearest" : rank == 3 ? "linear" : rank == 4 ? "bilinear" : "trilinear";
    return call("interpolate", {x}, {{"size", size}, {"mode", mode}, {"align_corners", corners}});
  }

  // Where in the input each result lies, in f64.
  Value source_places(const Stretch& s) {
    const Value i = arange(c_.builder, s.count, DType::f64);
    const Value size = number_of(c_.builder, length(s.axis), DType::f64),
                count = number_of(c_.builder, s.count, DType::f64);
    const auto shrunk = [&](Value place) { return s.scale ? place / *s.scale : place * size / count; };
    if (transform_ == "asymmetric") return shrunk(i);
    if (transform_ == "tf_half_pixel_for_nn") return shrunk(i + 0.5);
    if (transform_ == "align_corners") return where(equal(count, 1), 0, i * (size - 1) / (count - 1));
    if (transform_ == "tf_crop_and_resize")
      return where(equal(count, 1), (size - 1) * ((s.high - s.low) / 2),
                   i * (s.high - s.low) * (size - 1) / (count - 1)) +
             (size - 1) * s.low;
    const Value centred = shrunk(i + 0.5) - 0.5;
    if (transform_ == "pytorch_half_pixel") return where(count > 1, centred, 0);
    return transform_ == "half_pixel" || !s.scale ? centred : centred + (size - count / *s.scale) / 2;
  }

  Value nearest(Value place, const Stretch& s) const {
    const auto ceiling = [](Value x) { return -floor(-x); };
    if (is_old_) return s.scale < 1.0 ? ceiling(place) : floor(place);
    if (rounding_ == "round_prefer_floor") return ceiling(place - 0.5);
    return rounding_ == "ceil" ? ceiling(place) : floor(rounding_ == "floor" ? place : place + 0.5);
  }

  static Value read(Value x, int64_t axis, Value place) {
    return take_slices(x, axis,
                       clamp(convert(place, DType::i64), 0, size_value(x.builder(), x.shape()[axis]) - 1));
  }

  Value blended(Value x, const Stretch& s, Value place, Value last) {
    double narrowing = 1;
    if (antialias_)
      narrowing = std::min(1.0, s.scale ? *s.scale
                                        : static_cast<double>(c_.fixed(s.count)) /
                                              static_cast<double>(c_.fixed(length(s.axis))));
    const double reach = std::ceil((mode_ == "cubic" ? 2 : 1) / narrowing);
    if (!(2 * reach <= most_taps))
      unsupported("antialias is unsupported for a scale as small as {}", narrowing);
    Values taps, weights;
    Value total;
    for (int k = 1 - static_cast<int>(reach); k <= reach; ++k) {
      const Value tap = taps.emplace_back(floor(place) + k), offset = (tap - place) * narrowing;
      const Value weight = mode_ == "cubic" ? cubic_weight(offset, cubic_a_) : linear_weight(offset);
      weights.push_back(excludes_ ? where((tap >= 0) & (tap <= last), weight, 0) : weight);
      total = total.exists() ? total + weights.back() : weights.back();
    }
    Value y;
    for (size_t k = 0; k < taps.size(); ++k) {
      const Value weight = convert(antialias_ || excludes_ ? weights[k] / total : weights[k], x.dtype());
      const Value term = read(x, s.axis, taps[k]) * along(weight, s.axis, rank_of(x));
      y = k == 0 ? term : y + term;
    }
    return y;
  }

  Call& c_;
  bool is_old_;
  std::string mode_, transform_, rounding_;
  double cubic_a_, outside_;
  bool antialias_, excludes_;
};

// A neighbour of each sample, along one axis or several.
struct Tap {
  Value index, weight, inside;
};

std::vector<Tap> taps_along(Value coordinate, const Dim& length, const std::string& mode,
                            const std::string& padding, bool corners) {
  const Value size = number_of(coordinate.builder(), length, coordinate.dtype());
  const auto held = [&](Value place) {
    if (padding != "reflection") return padding == "border" ? clamp(place, 0, size - 1) : place;
    const double margin = corners ? 0 : 0.5;
    const Value period = max(2 * (size - 1 + 2 * margin), 1),
                phase = call("remainder", {place + margin, period});
    return clamp(min(phase, period - phase) - margin, 0, size - 1);
  };
  Value place = corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  const bool cubic = mode.ends_with("cubic");
  if (!cubic) place = held(place);
  std::vector<Tap> taps;
  for (int k = cubic ? -1 : 0; k <= (cubic ? 2 : mode == "nearest" ? 0 : 1); ++k) {
    const Value tap = mode == "nearest" ? call("round", {place}) : floor(place) + k, at = held(tap);
    const Value weight = mode == "nearest" ? full_like(tap, 1)
                         : cubic           ? cubic_weight(tap - place, -0.75)
                         : k == 0          ? tap + 1 - place
                                           : place - (tap - 1);
    const Value inside = (at >= 0) & (at < size);
    taps.push_back({convert(where(inside, at, 0), DType::i64), weight, inside});
  }
  return taps;
}

Value grid_sample(Call& c) {
  const Value x = widened(c.floats(0));
  require_rank(x, 3, 5);
  require_rank(c[1], rank_of(x), rank_of(x));
  const int64_t axes = rank_of(x) - 2;
  const Value grid = fitted(fitted(convert(c.floats(1), x.dtype()), 0, x.shape()[0]), -1, axes);
  const std::string mode = c.choice("mode", "linear nearest cubic bilinear bicubic"),
                    padding = c.choice("padding_mode", "zeros border reflection");
  const Dims d = dims_of(x), g = dims_of(grid), samples(g.begin() + 1, g.end() - 1);
  const Shape flat{d[0], d[1], Shape(samples).count()};
  std::vector<Tap> corners;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Value coordinate = reshape(narrow(grid, -1, axes - 1 - axis, 1), with_size(flat, 1, 1));
    const std::vector<Tap> taps = taps_along(coordinate, d[axis + 2], mode, padding, c.flag("align_corners"));
    const std::vector<Tap> earlier = std::exchange(corners, axis == 0 ? taps : std::vector<Tap>());
    for (const Tap& a : earlier) {
      for (const Tap& b : taps)
        corners.push_back({a.index * size_value(c.builder, d[axis + 2]) + b.index, a.weight * b.weight,
                           a.inside & b.inside});
    }
  }
  const Value image = reshape(x, {d[0], d[1], Shape(Dims(d.begin() + 2, d.end())).count()});
  Value y;
  for (const Tap& tap : corners) {
    const Value term = where(tap.inside, gather(image, 2, broadcast(tap.index, flat)) * tap.weight, 0);
    y = y.exists() ? y + term : term;
  }
  return convert(reshape(y, spliced(x, 2, rank_of(x), samples)), c[0].dtype());
}

Value affine_grid(Call& c) {
  const Value theta = widened(c.floats(0));
  const Dims size = c.sizes(1);
  if (size.size() != 4 && size.size() != 5) fail("size has {} entries; it must have 4 or 5", size.size());
  const Shape image(Dims(size.begin() + 2, size.end()));
  const int64_t axes = std::ssize(size) - 2;
  Values columns;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    const Value i = iota(c.builder, {theta.dtype(), image}, axis),
                n = number_of(c.builder, image[axis], theta.dtype());
    columns.push_back(c.flag("align_corners") ? 2 * i / max(n - 1, 1) - 1 : (2 * i + 1) / n - 1);
  }
  columns.push_back(full_like(columns[0], 1));
  const Value base = reshape(applied("stack", columns, {{"dim", int64_t{-1}}})[0], {image.count(), axes + 1});
  const Value grid = broadcast_product(base, matrix_transpose(reshaped(theta, {size[0], axes, axes + 1})));
  return convert(reshape(grid, spliced(grid, 1, 2, {size.begin() + 2, size.end()})), c[0].dtype());
}

}  // namespace

Rules resampling_rules() {
  return {{"Resize Upsample", [](Call& c) { return Resize(c).run(); }},
          {"GridSample", grid_sample},
          {"AffineGrid", affine_grid}};
}

}  // namespace prim::onnx
