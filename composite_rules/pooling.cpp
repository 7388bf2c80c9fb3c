#include <cmath>

#include "prim/composite_rules/examples.h"
#include "prim/composite_rules/windows.h"

namespace prim::networks {
namespace {

using Slides = std::vector<Slide>;

// As PyTorch does, this refuses padding that a whole window could fall in.
Slides pool_slides(std::string_view op, Value x, const Attributes& a, size_t axes) {
  Slides result = slides(op, a, image_of(op, x, axes), as_dims(per_axis(op, a, "kernel_size", axes, 1)));
  for (const Slide& slide : result) {
    if (const auto padding = max(slide.before, slide.after).as_constant();
        padding > *slide.span().as_constant() / 2)
      fail("{}: the padding is {}; it may be at most half of the window's {}", op, *padding,
           to_string(slide.span()));
  }
  return result;
}

Windows adaptive_windows(std::string_view op, Value x, const Attributes& a, size_t axes) {
  const Dims image = image_of(op, x, axes);
  Dims counts = as_dims(per_axis(op, a, "output_size", axes, -1));
  for (size_t i = 0; i < axes; ++i) {
    if (counts[i] == -1) counts[i] = image[i];
  }
  return adaptive(x.builder(), image, counts);
}

Values maxima(Value x, const Windows& windows, const Attributes& a) {
  const Value patches = windows.patches(x);
  const Value y = windows.laid_out(call("window_max", {patches, windows.inside}));
  if (!a.get<bool>("return_indices")) return {y};
  return {y,
          windows.laid_out(sum(where(is_chosen_maximum(patches, windows.inside), windows.index, 0), {-2}))};
}

// The padding counts, but not what ceil_mode adds beyond it.
Value padded_count(Value x, Slides slides) {
  for (Slide& slide : slides) {
    slide.length = slide.length + slide.before + slide.after;
    slide.before = slide.after = 0;
  }
  return sliding(x.builder(), slides).filled(x.dtype());
}

Value average(std::string_view op, Value x, const Attributes& a, size_t axes) {
  const Slides slides = pool_slides(op, x, a, axes);
  const Windows windows = sliding(x.builder(), slides);
  const auto divisor = static_cast<double>(a.integer("divisor_override"));
  if (divisor == 0 && !a.get<bool>("count_include_pad")) return window_mean(x, windows);
  const Value total = sum(windows.patches(x), {-2});
  return windows.laid_out(divisor != 0 ? total / divisor : total / padded_count(x, slides));
}

Value power_average(std::string_view op, Value x, const Attributes& a, size_t axes) {
  const double p = a.number("norm_type");
  if (p == 0 || std::isinf(p)) fail("{}: norm_type is {}; it must be finite and not 0", op, p);
  const Windows windows = sliding(x.builder(), pool_slides(op, x, a, axes));
  const Value mean = window_mean(p == 1 ? x : p == 2 ? square(x) : pow(x, p), windows);
  const Value total = mean * size_value(x.builder(), size(windows.index, -2));
  if (p == 1) return total;
  const Value root = p == 2 ? sqrt(total) : pow(total, 1 / Real(p));
  return p < 0 ? root : where(equal(total, 0), 0, root);
}

void declare_pools(Catalogue& ops, size_t axes) {
  const auto named = [&](std::string_view kind) { return fmt::format("{}_pool{}d", kind, axes); };
  const AttributeSpec kernel_size{"kernel_size", Integers{2}, {}, {"ksize"}},
      stride{"stride", Integers{}, {}, {"strides"}};
  const AttributeSpec padding{"padding", Integers{0}, {}, {"paddings"}}, ceil_mode{"ceil_mode", false};
  const AttributeSpec dilation{"dilation", Integers{1}, {}, {"dilations"}},
      output_size{"output_size", Integers{1}};
  const AttributeSpec return_indices{"return_indices", false, {}, {"return_mask"}};
  const std::string stride_note = "An empty stride is the kernel's size. ";
  const std::string size_note = "An output_size of -1 keeps the axis's size, as None does in PyTorch. ";
  const std::string tie_note =
      "As in PyTorch, the gradient and the index are those of the first maximum, or of the last NaN. Indices "
      "count along the flattened spatial axes. Of the two zeros, 0 is the larger.";

  const Extents small = shape_with({1}, axes, axes == 3 ? 1 : 2, 4), empty = shape_with({0, 1}, axes, 2, 2);
  const Extents large = shape_with({2, 2}, axes, 4, axes == 3 ? 5 : 19);
  const auto overhanging = [](const char* flag, bool value) {
    return Attributes{{"kernel_size", Integers{3}},
                      {"stride", Integers{2}},
                      {"padding", Integers{1}},
                      {"ceil_mode", true},
                      {flag, value}};
  };
  // So few drawn numbers seldom tie for a maximum.
  const Tensor tied = fixed({2, 2, 1});
  const Attributes three{{"output_size", Integers{3}}};
  Integers last_only(axes, -1);
  last_only.back() = 3;

  ops.add(
      {.name = named("max"),
       .summary = "the maximum of each window",
       .notes = stride_note + tie_note,
       .form = Form::general,
       .attributes = {kernel_size, stride, padding, dilation, ceil_mode, return_indices, padding_algorithm()},
       .examples = {{{small}, overhanging("return_indices", true)},
                    {{large}, overhanging("return_indices", false)},
                    {{large}, {{"dilation", Integers{2}}, {"stride", Integers{1}}}},
                    {{small}, overhanging("return_indices", true), {tied}},
                    {{empty}}},
       .rule = [op = named("max"), axes](Value x, const Attributes& a) {
         return maxima(x, sliding(x.builder(), pool_slides(op, x, a, axes)), a);
       }});

  ops.add(
      {.name = named("avg"),
       .summary = "the mean of each window",
       .notes = stride_note +
                "A divisor_override of 0 is none. Paddle's `exclusive` is the opposite of count_include_pad.",
       .form = Form::general,
       .attributes = {kernel_size,
                      stride,
                      padding,
                      ceil_mode,
                      {"count_include_pad", true},
                      {"divisor_override", int64_t{0}},
                      dilation,
                      padding_algorithm()},
       .examples = {{{small}, overhanging("count_include_pad", true)},
                    {{large}, overhanging("count_include_pad", false)},
                    {{large}, {{"divisor_override", int64_t{3}}}},
                    {{empty}}},
       .rule = [op = named("avg"), axes](Value x, const Attributes& a) { return average(op, x, a, axes); }});

  ops.add(
      {.name = named("lp"),
       .summary = "(the sum of x^norm_type over each window)^(1 / norm_type)",
       .notes = stride_note +
                "As in PyTorch, x keeps its sign, a window that ceil_mode cuts short is scaled up to a whole "
                "one, and the gradient is 0 where the sum is.",
       .form = Form::general,
       .inputs = {{.name = "x", .domain = {0}}},
       .attributes = {{"norm_type", 2.0}, kernel_size, stride, ceil_mode},
       .examples = {{{small}, {{"kernel_size", Integers{3}}, {"stride", Integers{3}}, {"ceil_mode", true}}},
                    {{large}, {{"norm_type", 3.0}}}},
       .rule = [op = named("lp"), axes](Value x, const Attributes& a) {
         return power_average(op, x, a, axes);
       }});

  ops.add({.name = named("adaptive_avg"),
           .summary = "the means of output_size windows that cover each axis",
           .notes = size_note,
           .form = Form::general,
           .attributes = {output_size},
           .examples = {{{small}, {{"output_size", last_only}}}, {{large}, three}, {{empty}}},
           .rule = [op = named("adaptive_avg"), axes](Value x, const Attributes& a) {
             return window_mean(x, adaptive_windows(op, x, a, axes));
           }});

  ops.add({.name = named("adaptive_max"),
           .summary = "the maxima of output_size windows that cover each axis",
           .notes = size_note + tie_note,
           .form = Form::general,
           .attributes = {output_size, return_indices},
           .examples = {{{small}, {{"output_size", last_only}, {"return_indices", true}}},
                        {{small}, {{"return_indices", true}}, {tied}},
                        {{large}, three}},
           .rule = [op = named("adaptive_max"), axes](Value x, const Attributes& a) {
             return maxima(x, adaptive_windows(op, x, a, axes), a);
           }});
}

}  // namespace

void declare_pooling(Catalogue& ops) {
  // An op of its own so that it can have its own VJP: amax shares a gradient among ties.
  ops.add(
      {.name = "window_max",
       .summary = "the maximum of [..., taps, windows] over the taps that are inside",
       .form = Form::general,
       .inputs = {{"patches"}, {.name = "inside", .boolean = true}},
       .listed = false,
       .rule = [](Value patches, Value inside) { return amax(where(inside, patches, -HUGE_VAL), {-2}); }});
  for (size_t axes = 1; axes <= 3; ++axes) declare_pools(ops, axes);
}

}  // namespace prim::networks
