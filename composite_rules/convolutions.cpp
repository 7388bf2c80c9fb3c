#include "prim/composite_rules/windows.h"

namespace prim {
namespace {

using namespace networks;  // NOLINT(google-build-using-namespace): the vocabulary of these rules

// The operands as a matrix for each group of channels.
struct Grouped {
  Dims image, kernel, batch;
  int64_t groups;
  Dim channels;  // of x
  Value weight;  // [batch..., groups, rows of weight / groups, the rest]

  Grouped(std::string_view op, const Values& in, const Attributes& a, size_t axes, bool transposed)
      : image(image_of(op, in[0], axes)),
        batch(leading(in[0], axes + 1)),
        groups(a.integer("groups")),
        channels(trailing(in[0], axes + 1)[0]) {
    require_one_dtype(op, in);
    require_rank(op, "weight", in[1], axes + 2, axes + 2);
    if (groups < 1) fail("{}: groups is {}; it must be positive", op, groups);
    const Shape shape = in[1].shape();
    const Dim rows = floor_div(shape[0], groups);
    if (rows * groups != shape[0] || channels != (transposed ? shape[0] : shape[1] * groups)) {
      fail("{}: weight has shape {}; for {} channels in {} groups it must be {}", op, to_string(shape),
           to_string(channels), groups,
           transposed ? "[channels, out / groups, kernel...]"
                      : "[out, channels / groups, kernel...], with out a multiple of groups");
    }
    kernel = trailing(in[1], axes);
    const Dims matrices{groups, rows, shape[1] * product_of(kernel)};
    weight = broadcast(reshape(in[1], Shape(matrices)), joined(batch, matrices));
  }
};

Value plus_bias(std::string_view op, Value y, const Values& in, size_t axes) {
  if (in.size() < 3) return y;
  const Dim channels = trailing(y, axes + 1)[0];
  if (in[2].shape() != Shape{channels})
    fail("{}: bias has shape {}, but the result has {} channels", op, to_string(in[2].shape()),
         to_string(channels));
  return y + reshape(in[2], joined({channels}, Dims(axes, 1)));
}

Value convolve(std::string_view op, const Values& in, const Attributes& a, size_t axes) {
  const Grouped g(op, in, a, axes, false);
  const Windows windows = sliding(in[0].builder(), slides(op, a, g.image, g.kernel));
  const Value patches =
      reshape_last(windows.patches(in[0]), 3, {g.groups, size(g.weight, -1), product_of(windows.counts)});
  const Value y = reshape_last(matmul(g.weight, patches), 3, {in[1].shape()[0], product_of(windows.counts)});
  return plus_bias(op, reshape_last(y, 1, windows.counts), in, axes);
}

Value convolve_transposed(std::string_view op, const Values& in, const Attributes& a, size_t axes) {
  const Grouped g(op, in, a, axes, true);
  const Windows windows = sliding(in[0].builder(), transposed_slides(op, a, g.image, g.kernel));
  const Value x = reshape_last(in[0], axes + 1, {g.groups, size(g.weight, -2), product_of(g.image)});
  const Value patches =
      reshape_last(matmul(matrix_transpose(g.weight), x), 3,
                   {in[1].shape()[1] * g.groups, product_of(g.kernel), product_of(g.image)});
  return plus_bias(op, windows.overlap_add(patches), in, axes);
}

Windows kernel_windows(std::string_view op, Value x, const Attributes& a, const Dims& image) {
  return sliding(x.builder(), slides(op, a, image, as_dims(per_axis(op, a, "kernel_size", 2, 1))));
}

Value unfold(Value x, const Attributes& a) {
  const Value patches = kernel_windows("unfold", x, a, image_of("unfold", x, 2)).patches(x);
  return reshape_last(patches, 3, {size(patches, -3) * size(patches, -2), size(patches, -1)});
}

Value fold(Value x, const Attributes& a) {
  require_rank("fold", "x", x, 2, 3);
  const Windows windows = kernel_windows("fold", x, a, as_dims(per_axis("fold", a, "output_size", 2, 1)));
  const Dim taps = size(windows.index, -2), count = size(windows.index, -1),
            channels = floor_div(size(x, -2), taps);
  if (trailing(x, 2) != Dims{channels * taps, count}) {
    fail("fold: x has shape {}; it must be [..., channels * {}, {}]", to_string(x.shape()), to_string(taps),
         to_string(count));
  }
  return windows.overlap_add(reshape_last(x, 2, {channels, taps, count}));
}

std::vector<Example> convolution_examples(size_t axes, bool transposed) {
  const auto shape = [&](const Extents& front, int64_t others, int64_t length) {
    return shape_with(front, axes, others, length);
  };
  Attributes stepped{{"stride", Integers{2}}, {"padding", Integers{1}}, {"groups", int64_t{2}}};
  if (transposed) stepped.set("output_padding", Integers{1});
  Integers uneven(2 * axes, 0);
  uneven.back() = 2;
  return {{{shape({1, 2}, 1, 3), shape({2, 1}, transposed ? 2 : 3, 2), {2}}, stepped},
          {{shape({1}, 2, 3), shape({1, 1}, 1, 2)},
           {{"padding_algorithm", std::string("same")}, {"dilation", Integers{3}}}},
          {{shape({0, 1}, 2, 3), shape({1, 1}, 2, 2)}},
          {{shape({2, 4}, axes == 2 ? 5 : 2, 9), shape({4, 4}, 2, 3), {4}}, {{"padding", uneven}}},
          {{shape({2, 31}, axes == 2 ? 9 : 2, axes == 1 ? 67 : 19), shape({31, 31}, axes == 2 ? 3 : 1, 3)}}};
}

}  // namespace

void declare_convolutions(Catalogue& ops) {
  const AttributeSpec stride{"stride", Integers{1}, {}, {"strides"}},
      padding{"padding", Integers{0}, {}, {"paddings"}};
  const AttributeSpec dilation{"dilation", Integers{1}, {}, {"dilations"}}, groups{"groups", int64_t{1}};
  const AttributeSpec kernel_size{"kernel_size", Integers{2}, {}, {"kernel_sizes"}};
  const std::vector<Input> inputs{{"x"}, {"weight"}, {.name = "bias", .optional = true}};
  const std::string padding_note =
      "x is [batch, channels, ...], and may lack the batch axis. padding has one entry, one for each axis, "
      "or "
      "a before and an after for each axis. ";

  for (size_t axes = 1; axes <= 3; ++axes) {
    const std::string name = fmt::format("conv{}d", axes),
                      transposed = fmt::format("conv_transpose{}d", axes);
    ops.add(
        {.name = name,
         .summary = "the cross-correlation of x with weight [out, channels / groups, kernel...], plus bias",
         .notes = padding_note +
                  "PyTorch's padding='same' is padding_algorithm=same, which gives ceil(size / stride) "
                  "elements at any stride; an odd zero goes at the end, or with same_lower at the start. "
                  "The padding is multiplied too, so an infinite weight gives NaN there.",
         .form = Form::general,
         .inputs = inputs,
         .attributes = {stride, padding, dilation, groups, padding_algorithm()},
         .examples = convolution_examples(axes, false),
         .rule = [=](const Values& in, const Attributes& a) { return convolve(name, in, a, axes); }});
    ops.add({.name = transposed,
             .aliases = {name + "_transpose"},
             .summary = fmt::format(
                 "the adjoint of {}, with weight [channels, out / groups, kernel...], plus bias", name),
             .notes = padding_note + "padding_algorithm=same gives size * stride elements, as in ONNX.",
             .form = Form::general,
             .inputs = inputs,
             .attributes =
                 {stride, padding, {"output_padding", Integers{0}}, groups, dilation, padding_algorithm()},
             .examples = convolution_examples(axes, true),
             .rule = [=](const Values& in, const Attributes& a) {
               return convolve_transposed(transposed, in, a, axes);
             }});
  }

  const Attributes spaced{
      {"dilation", Integers{1, 2}}, {"padding", Integers{1, 0}}, {"stride", Integers{2, 1}}};
  ops.add({.name = "unfold",
           .aliases = {"im2col"},
           .summary = "the windows of [batch, channels, height, width], as [batch, channels * taps, windows]",
           .notes = "This is torch.nn.functional.unfold, not Tensor.unfold.",
           .form = Form::general,
           .attributes = {kernel_size, dilation, padding, stride},
           .examples = {{{{1, 2, 2, 3}}}, {{{1, 2, 4}}, spaced}, {{{0, 1, 2, 2}}}},
           .rule = unfold});

  Attributes spaced_out = spaced;
  spaced_out.set("output_size", Integers{2, 4});
  ops.add({.name = "fold",
           .aliases = {"col2im"},
           .summary = "the adjoint of unfold: windows added into an image of output_size",
           .form = Form::general,
           .attributes =
               {{"output_size", Integers{2}, {}, {"output_sizes"}}, kernel_size, dilation, padding, stride},
           .examples = {{{{1, 4, 2}}, {{"output_size", Integers{2, 3}}}}, {{{4, 4}}, spaced_out}},
           .rule = fold});

  declare_pooling(ops);
  declare_interpolation(ops);
}

}  // namespace prim
