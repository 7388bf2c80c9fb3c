// Convolution and pooling.
#include "prim/composite_rules/windows.h"

#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

using networks::Slide;
using networks::trailing;

int64_t spatial_axes(Value x) {
  require_rank(x, 3, max_rank);
  return rank_of(x) - 2;
}

Axes per_axis(Call& c, std::string_view name, int64_t count, std::optional<int64_t> fallback) {
  Axes values = fallback ? c.integers(name, Axes(count, *fallback)) : c.integers(name);
  if (std::ssize(values) != count) fail("{} has {} entries, but must have {}", name, values.size(), count);
  return values;
}

// The node's steps and padding, as the catalogue's attributes. ONNX lists all the starts before the ends.
Attributes settings(Call& c, int64_t axes) {
  const Axes pads = per_axis(c, "pads", 2 * axes, 0);
  Axes padding;
  for (int64_t i = 0; i < axes; ++i) padding.insert(padding.end(), {pads[i], pads[axes + i]});
  const std::string mode = c.choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
  return {{"stride", per_axis(c, "strides", axes, 1)},
          {"dilation", per_axis(c, "dilations", axes, 1)},
          {"padding", padding},
          {"padding_algorithm", mode == "NOTSET"       ? "explicit"
                                : mode == "VALID"      ? "valid"
                                : mode == "SAME_UPPER" ? "same"
                                                       : "same_lower"}};
}

Attributes convolution_settings(Call& c, Value x, Value weight) {
  const int64_t axes = spatial_axes(x);
  if (axes > 3) unsupported("{} spatial axes are unsupported", axes);
  require_rank(weight, axes + 2, axes + 2);
  if (c.has("kernel_shape") && networks::as_dims(c.integers("kernel_shape")) != trailing(weight, axes))
    fail("kernel_shape is not that of the weight {}", to_string(weight.shape()));
  Attributes attributes = settings(c, axes);
  attributes.set("groups", c.integer("group", 1));
  return attributes;
}

Values with_bias(Call& c) { return c.has(2) ? Values{c.floats(0), c[1], c[2]} : Values{c.floats(0), c[1]}; }

Value transposed_convolution(Call& c) {
  const Value x = c[0];
  Attributes a = convolution_settings(c, x, c[1]);
  const int64_t axes = spatial_axes(x);
  Axes extra = per_axis(c, "output_padding", axes, 0);
  if (c.has("output_shape")) {
    const Axes sizes = c.integers("output_shape");
    if (std::ssize(sizes) != axes && std::ssize(sizes) != axes + 2)
      fail("output_shape has {} entries", sizes.size());
    Axes padding;
    for (int64_t i = 0; i < axes; ++i) {
      const Dim whole = (x.shape()[i + 2] - 1) * a.get<Axes>("stride")[i] +
                        (c[1].shape()[i + 2] - 1) * a.get<Axes>("dilation")[i] + extra[i] + 1;
      const int64_t excess = c.fixed(whole - sizes.end()[i - axes]), cut = std::max<int64_t>(excess, 0);
      const int64_t before = a.text("padding_algorithm") == "same" ? cut / 2 : cut - cut / 2;
      padding.insert(padding.end(), {before, cut - before});
      extra[i] += cut - excess;
    }
    a.set("padding", padding);
    a.set("padding_algorithm", "explicit");
  }
  a.set("output_padding", extra);
  return applied(fmt::format("conv_transpose{}d", axes), with_bias(c), a)[0];
}

// The catalogue's pools refuse what PyTorch's do, so the others are made of windows here.
class Pool {
 public:
  explicit Pool(Call& c)
      : x_(is_float(c[0].dtype()) ? c[0] : convert(c[0], DType::f32)),
        axes_(spatial_axes(x_)),
        a_(settings(c, axes_)) {
    const Axes kernel = per_axis(c, "kernel_shape", axes_, std::nullopt);
    a_.set("kernel_size", kernel);
    a_.set("ceil_mode", c.flag("ceil_mode") && a_.text("padding_algorithm") == "explicit");
    slides_ = networks::slides("the window", a_, trailing(x_, axes_), networks::as_dims(kernel));
  }

  Values maxima(bool with_indices) {
    if (is_composite()) return composite("max", "return_indices", with_indices);
    const networks::Windows windows = networks::sliding(x_.builder(), slides_);
    const Value patches = windows.patches(x_), chosen = networks::is_chosen_maximum(patches, windows.inside);
    return {windows.laid_out(call("window_max", {patches, windows.inside})),
            windows.laid_out(sum(where(chosen, windows.index, 0), {-2}))};
  }

  Value means(bool counts_padding) {
    // Runtimes differ on whether what ceil_mode adds then counts as padding.
    if (counts_padding && a_.get<bool>("ceil_mode") && a_.get<Axes>("dilation") != Axes(axes_, 1))
      unsupported("count_include_pad=1 is unsupported with both ceil_mode=1 and dilations");
    if (is_composite()) return composite("avg", "count_include_pad", counts_padding)[0];
    Value x = widened(x_);
    for (int64_t i = 0; counts_padding && i < axes_; ++i) {
      Slide& slide = slides_[i];
      slide.length = slide.length + slide.before + slide.after;
      x = widen_axis(x, i + 2, slide.before, slide.length);
      slide.before = slide.after = 0;
    }
    return convert(networks::window_mean(x, networks::sliding(x.builder(), slides_)), x_.dtype());
  }

  Value norms(double p) const {
    const networks::Windows windows = networks::sliding(x_.builder(), slides_);
    return windows.laid_out(
        call("vector_norm", {windows.patches(x_)}, {{"ord", p}, {"dim", int64_t{-2}}, {"keepdim", true}}));
  }

 private:
  bool is_composite() const {
    return axes_ <= 3 && std::ranges::all_of(slides_, [](const Slide& slide) {
             return max(slide.before, slide.after).as_constant().value_or(0) <=
                    *slide.span().as_constant() / 2;
           });
  }

  Values composite(std::string_view kind, std::string_view flag, bool value) {
    a_.set(flag, value);
    return applied(fmt::format("{}_pool{}d", kind, axes_), {x_}, a_);
  }

  Value x_;
  int64_t axes_;
  Attributes a_;
  std::vector<Slide> slides_;
};

// ONNX's indices count through the whole of x.
Values max_pool(Call& c) {
  const Value x = c[0];
  const bool column_major = c.flag("storage_order");
  const Values pooled = Pool(c).maxima(c.wants(1));
  if (!c.wants(1)) return {convert(pooled[0], x.dtype())};
  const Dims image = trailing(x, spatial_axes(x));
  Value index = pooled[1];
  if (column_major) {
    Value rest = std::exchange(index, full_like(index, 0));
    for (auto size = image.rbegin(); size != image.rend(); ++size) {
      const Value length = size_value(c.builder, *size);
      index = index * length + fmod(rest, length);
      rest = rest / length;
    }
  }
  const Value plane = places(index, 0) * size_value(c.builder, x.shape()[1]) + places(index, 1);
  return {convert(pooled[0], x.dtype()), plane * size_value(c.builder, networks::product_of(image)) + index};
}

double power_of(Call& c) {
  const double p = c.opset < 2 ? c.number("p", 2) : static_cast<double>(c.integer("p", 2));
  if (p <= 0) fail("p is {}; it must be positive", p);
  return p;
}

Value global_pool(Call& c) {
  require_rank(c.floats(0), 2, max_rank);
  const Axes axes = axes_from(2, rank_of(c[0]));
  if (axes.empty()) return c.is("GlobalLpPool") ? (power_of(c), abs(c[0])) : c[0];
  if (c.is("GlobalMaxPool")) return amax(c[0], axes);
  if (c.is("GlobalAveragePool")) return call("mean", {c[0]}, {{"dim", axes}, {"keepdim", true}});
  return call("vector_norm", {c[0]}, {{"ord", power_of(c)}, {"dim", axes}, {"keepdim", true}});
}

Value max_unpool(Call& c) {
  const Value x = c[0];
  const int64_t axes = spatial_axes(x);
  const Axes kernel = per_axis(c, "kernel_shape", axes, std::nullopt),
             stride = per_axis(c, "strides", axes, 1), pads = per_axis(c, "pads", 2 * axes, 0);
  Dims dims = dims_of(x);
  for (int64_t i = 0; i < axes; ++i)
    dims[i + 2] = (dims[i + 2] - 1) * stride[i] + kernel[i] - pads[i] - pads[axes + i];
  const Shape shape(c.has(2) ? c.sizes(2) : dims);
  const Value zeros = full(c.builder, {x.dtype(), {shape.count()}}, 0);
  return reshape(call("scatter", {zeros, arrays::flattened(c[1]), arrays::flattened(x)}), shape);
}

Value columns_to_image(Call& c) {
  const Value x = c[0];
  require_rank(x, 3, 3);
  const Dims image = c.sizes(1), block = c.sizes(2);
  if (image.empty() || image.size() != block.size())
    fail("image_shape and block_shape must be of one length");
  const networks::Windows windows = networks::sliding(
      c.builder, networks::slides("the block", settings(c, std::ssize(image)), image, block));
  const Dim taps = networks::product_of(block);
  return windows.overlap_add(
      reshaped(x, {x.shape()[0], floor_div(x.shape()[1], taps), taps, networks::product_of(windows.counts)}));
}

// Each channel has a kernel of its own, which looks back over the last steps of earlier calls.
Values causal_convolution(Call& c) {
  const Value x = c.floats(0), weight = c[1];
  require_rank(x, 3, 3);
  require_rank(weight, 3, 3);
  const int64_t dilation = c.integer("dilation", 1);
  const Dim kept = (weight.shape()[2] - 1) * dilation, length = x.shape()[2];
  const Value whole =
      c.has(3) ? concatenated({fitted(c[3], 2, kept), x}, 2) : widen_axis(x, 2, kept, kept + length);
  Values operands{widened(whole), widened(weight)};
  if (c.has(2)) operands.push_back(widened(c[2]));
  const Value y = length == 0 ? x
                              : applied("conv1d", operands,
                                        {{"groups", c.fixed(weight.shape()[0])}, {"dilation", dilation}})[0];
  return {convert(c.choice("activation", "none silu swish") == "none" ? y : swish(y), x.dtype()),
          narrow(whole, 2, length, kept)};
}

}  // namespace

Value convolution(Call& c, const Values& operands) {
  const Attributes attributes = convolution_settings(c, operands[0], operands[1]);
  Values fitting = operands;
  if (!operands[0].shape()[1].as_constant())
    fitting[0] = fitted(operands[0], 1, operands[1].shape()[1] * attributes.integer("groups"));
  return applied(fmt::format("conv{}d", spatial_axes(operands[0])), fitting, attributes)[0];
}

Rules window_rules() {
  return {
      {"Conv", [](Call& c) { return convolution(c, with_bias(c)); }},
      {"ConvTranspose", transposed_convolution},
      {"CausalConvWithState", causal_convolution},
      {"MaxPool", max_pool},
      {"AveragePool", [](Call& c) { return c.floats(0), Pool(c).means(c.flag("count_include_pad")); }},
      {"LpPool", [](Call& c) { return c.floats(0), Pool(c).norms(power_of(c)); }},
      {"GlobalAveragePool GlobalMaxPool GlobalLpPool", global_pool},
      {"MaxUnpool", max_unpool},
      {"Col2Im", columns_to_image},
  };
}

}  // namespace prim::onnx
