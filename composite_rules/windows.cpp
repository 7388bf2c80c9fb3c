#include "prim/composite_rules/windows.h"

#include <cmath>
#include <numeric>

namespace prim::networks {
namespace {

// Keeps the products of sizes, steps and padding well inside 64 bits.
constexpr int64_t largest_setting = int64_t{1} << 31;

Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }

bool is_below(const Dim& size, int64_t bound) { return size.as_constant().value_or(bound) < bound; }

// The slides' steps and explicit padding. Padding has an entry for all, for each axis, or for each side.
std::vector<Slide> settings(std::string_view op, const Attributes& a, const Dims& image, const Dims& kernel) {
  const size_t axes = image.size();
  const auto read = [&](std::string_view name, size_t count, int64_t least) {
    return a.find(name) == nullptr ? Integers(count, least) : per_axis(op, a, name, count, least);
  };
  const bool uneven = a.find("padding") != nullptr && a.get<Integers>("padding").size() == 2 * axes;
  const Integers stride =
      read(a.get<Integers>("stride").empty() && a.find("kernel_size") ? "kernel_size" : "stride", axes, 1);
  const Integers dilation = read("dilation", axes, 1), padding = read("padding", uneven ? 2 * axes : axes, 0);
  std::vector<Slide> slides;
  for (size_t i = 0; i < axes; ++i) {
    if (is_below(kernel[i], 1)) fail("{}: the kernel {} is empty", op, to_string(Shape(kernel)));
    slides.push_back({image[i], kernel[i], stride[i], dilation[i], padding[uneven ? 2 * i : i],
                      padding[uneven ? 2 * i + 1 : i]});
  }
  return slides;
}

// Shares out `total` if padding_algorithm asks for that.
void pad_by_algorithm(std::string_view op, const Attributes& a, Slide& slide, const Dim& total) {
  const auto* algorithm = std::get_if<std::string>(a.find("padding_algorithm"));
  if (algorithm == nullptr || *algorithm == "explicit") return;
  if (slide.before != 0 || slide.after != 0) fail("{}: give padding or padding_algorithm, not both", op);
  if (*algorithm == "valid") return;
  slide.before = floor_div(max(total, 0) + (*algorithm == "same_lower" ? 1 : 0), 2);
  slide.after = total - slide.before;
}

bool reads_padding(const Slide& slide) {
  const Dim overhang = (slide.count - 1) * slide.stride + slide.span() - slide.length;
  return slide.before != 0 || !is_below(overhang, 1);
}

}  // namespace

Windows::Windows(Dims sizes, const std::vector<Taps>& axes) : image(std::move(sizes)) {
  Dims taps;
  Value reads;
  for (size_t i = 0; i < axes.size(); ++i) {
    Dims spread(2 * axes.size(), 1);
    taps.push_back(spread[i] = size(axes[i].place, -2));
    counts.push_back(spread[axes.size() + i] = size(axes[i].place, -1));
    Value place = reshape(axes[i].place, Shape(spread));
    if (axes[i].inside.exists()) {
      const Value own = reshape(axes[i].inside, Shape(spread));
      reads = is_whole_ ? own : reads & own;
      is_whole_ = false;
      place = clamp(place, 0, size_value(place.builder(), image[i] - 1));
    }
    index = i == 0 ? place : index * size_value(index.builder(), image[i]) + place;
  }
  const Shape flat{product_of(taps), product_of(counts)};
  inside = is_whole_ ? full(index.builder(), {DType::boolean, flat}, 1)
                     : reshape(broadcast(reads, index.shape()), flat);
  index = reshape(index, flat);
}

Value Windows::patches(Value x) const {
  const Value flat = reshape_last(x, image.size(), {product_of(image)});
  const Dim count = index.shape().count();
  const Value taken = gather(flat, -1, broadcast(reshape(index, {count}), joined(leading(flat, 1), {count})));
  const Value all = reshape_last(taken, 1, trailing(index, 2));
  return is_whole_ ? all : where(inside, all, 0);
}

Value Windows::overlap_add(Value patches) const {
  const Dim count = index.shape().count();
  const Value source = reshape_last(is_whole_ ? patches : where(inside, patches, 0), 2, {count});
  const Value zeros =
      full(source.builder(), {source.dtype(), joined(leading(source, 1), {product_of(image)})}, 0);
  return reshape_last(scatter_add(zeros, -1, broadcast(reshape(index, {count}), source.shape()), source), 1,
                      image);
}

Value Windows::filled(DType dtype) const { return convert(sum(convert(inside, DType::i64), {0}), dtype); }

Integers per_axis(std::string_view op, const Attributes& a, std::string_view name, size_t axes,
                  int64_t least) {
  Integers values = a.get<Integers>(name);
  const auto fits = [&](int64_t value) { return value >= least && value <= largest_setting; };
  if ((values.size() != 1 && values.size() != axes) || !std::ranges::all_of(values, fits)) {
    fail("{}: {} is {}; it takes one number from {} to 2^31, or one for each of {} axes", op, name,
         to_string(Attribute(values)), least, axes);
  }
  values.resize(axes, int64_t{values[0]});
  return values;
}

Dims as_dims(const Integers& sizes) { return {sizes.begin(), sizes.end()}; }

std::vector<Slide> slides(std::string_view op, const Attributes& a, const Dims& image, const Dims& kernel) {
  std::vector<Slide> result = settings(op, a, image, kernel);
  const bool rounds_up = a.find("ceil_mode") != nullptr && a.get<bool>("ceil_mode");
  for (Slide& slide : result) {
    const Dim covering = (ceil_div(slide.length, slide.stride) - 1) * slide.stride + slide.span();
    pad_by_algorithm(op, a, slide, max(covering - slide.length, 0));
    const Dim room = slide.length + slide.before + slide.after - slide.span();
    // A window that would start in the padding at the end is not counted.
    slide.count =
        rounds_up ? min(ceil_div(room, slide.stride) + 1, ceil_div(slide.length + slide.before, slide.stride))
                  : floor_div(room, slide.stride) + 1;
    if (is_below(slide.count, 1)) {
      fail("{}: a window spans {} elements, but the padded axis has only {}", op, to_string(slide.span()),
           to_string(room + slide.span()));
    }
  }
  return result;
}

std::vector<Slide> transposed_slides(std::string_view op, const Attributes& a, const Dims& counts,
                                     const Dims& kernel) {
  std::vector<Slide> result = settings(op, a, counts, kernel);
  const Integers extra = per_axis(op, a, "output_padding", counts.size(), 0);
  for (size_t i = 0; i < result.size(); ++i) {
    Slide& slide = result[i];
    if (extra[i] >= std::max(slide.stride, slide.dilation))
      fail("{}: output_padding is {}; it must be below the stride or the dilation", op, extra[i]);
    pad_by_algorithm(op, a, slide, slide.span() + extra[i] - slide.stride);
    slide.count = counts[i];
    slide.length = (slide.count - 1) * slide.stride + slide.span() + extra[i] - slide.before - slide.after;
    if (is_below(slide.length, 1))
      fail("{}: the padding leaves an axis of {} elements", op, to_string(slide.length));
  }
  return result;
}

Windows sliding(Builder& builder, const std::vector<Slide>& slides) {
  Dims image;
  std::vector<Taps> axes;
  for (const Slide& slide : slides) {
    const auto steps = [&](int64_t axis, int64_t step) {
      return iota(builder, {DType::i64, {slide.kernel, slide.count}}, axis) * static_cast<double>(step);
    };
    const Value padded = steps(0, slide.dilation) + steps(1, slide.stride);
    const Value place = padded - size_value(builder, slide.before);
    image.push_back(slide.length);
    axes.push_back(
        {place, reads_padding(slide) ? (place >= 0) & (place < size_value(builder, slide.length)) : Value()});
  }
  return {image, axes};
}

Windows adaptive(Builder& builder, const Dims& image, const Dims& counts) {
  std::vector<Taps> axes;
  for (size_t i = 0; i < image.size(); ++i) {
    const Dim &length = image[i], &count = counts[i];
    const int64_t common = std::gcd(length.as_constant().value_or(1), count.as_constant().value_or(1));
    const bool even = count == 1 || count == common;
    const Dim widest = count == 0 ? Dim(1)
                       : even     ? floor_div(length, count)
                                  : ceil_div(length + count - common, count);
    const TensorType type{DType::i64, {widest, count}};
    const Value window = iota(builder, type, 1);
    const Value whole = size_value(builder, length), parts = size_value(builder, count);
    const Value place = window * whole / parts + iota(builder, type, 0);
    axes.push_back({place, even ? Value() : place * parts < (window + 1) * whole});
  }
  return {image, axes};
}

Value window_mean(Value x, const Windows& windows) {
  return windows.laid_out(sum(windows.patches(x), {-2}) / windows.filled(x.dtype()));
}

Dims image_of(std::string_view op, Value x, size_t axes) {
  require_float(op, "x", x);
  require_rank(op, "x", x, axes + 1, axes + 2);
  Dims image = trailing(x, axes);
  if (product_of(image) == 0)
    fail("{}: x has shape {}; its last {} axes may not be empty", op, to_string(x.shape()), axes);
  return image;
}

Value is_chosen_maximum(Value patches, Value inside) {
  const Value is_number = equal(patches, patches);
  const Value candidate =
      inside & (equal(patches, amax(where(inside, patches, -HUGE_VAL), {-2})) | !is_number);
  const Value tap = places(patches, -2);
  const Value priority = where(candidate, where(is_number, -tap, tap), -count_like(tap, {size(tap, -2)}));
  return candidate & equal(priority, amax(priority, {-2}));
}

AttributeSpec padding_algorithm() {
  return {"padding_algorithm",
          std::string("explicit"),
          {std::string("valid"), std::string("same"), std::string("same_lower")}};
}

Extents shape_with(Extents front, size_t axes, int64_t others, int64_t length) {
  for (size_t axis = 1; axis <= axes; ++axis) front.push_back(axis < axes ? others : length);
  return front;
}

}  // namespace prim::networks
