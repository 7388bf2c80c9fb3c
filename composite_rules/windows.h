// Windows over the last axes of a tensor, which convolution, pooling, unfold and fold are all made of. They
// are read with one gather and written with one scatter_add, so a graph's size does not depend on a window's.
#pragma once

#include "prim/composite_rules/networks.h"

namespace prim::networks {

// Along one axis, the place that each tap of each window reads.
struct Taps {
  Value place;   // i64 [taps, windows]
  Value inside;  // false for a tap that reads nothing; absent if there is none
};

class Windows {
 public:
  Windows(Dims image, const std::vector<Taps>& axes);

  // [..., image...] to [..., taps, windows], with zeros for the taps that read nothing.
  Value patches(Value x) const;
  // Its adjoint: each tap is added to the place that it reads.
  Value overlap_add(Value patches) const;
  // [..., 1, windows] to [..., counts...].
  Value laid_out(Value pooled) const { return reshape_last(pooled, 2, counts); }
  // How many taps of each window read something, as [1, windows].
  Value filled(DType dtype) const;

  Dims image, counts;
  Value index, inside;  // [taps, windows], with the image flattened

 private:
  bool is_whole_ = true;
};

// A window that moves in equal steps along one axis.
struct Slide {
  Dim length, kernel;
  int64_t stride, dilation;
  Dim before = 0, after = 0;  // the padding
  Dim count = 0;

  Dim span() const { return (kernel - 1) * dilation + 1; }
};

// An attribute with an entry for each of `axes`, or one for all. None may be below `least`.
Integers per_axis(std::string_view op, const Attributes& a, std::string_view name, size_t axes,
                  int64_t least);
Dims as_dims(const Integers& sizes);

// From whichever the op has of stride (the kernel's size if empty), dilation, padding, padding_algorithm and
// ceil_mode.
std::vector<Slide> slides(std::string_view op, const Attributes& a, const Dims& image, const Dims& kernel);
// Those of the convolution whose result has the sizes `counts`. It reads output_padding too.
std::vector<Slide> transposed_slides(std::string_view op, const Attributes& a, const Dims& counts,
                                     const Dims& kernel);
Windows sliding(Builder& builder, const std::vector<Slide>& slides);

// Window i of n spans floor(i * length / n) to ceil((i + 1) * length / n).
Windows adaptive(Builder& builder, const Dims& image, const Dims& counts);
Value window_mean(Value x, const Windows& windows);

// The sizes of x's last axes, which must not be empty, after a channel axis and perhaps a batch axis.
Dims image_of(std::string_view op, Value x, size_t axes);

// Among the taps that are inside: the first maximum, or the last NaN.
Value is_chosen_maximum(Value patches, Value inside);

AttributeSpec padding_algorithm();
// For examples: `front`, then `others` along each spatial axis but the last, which has `length`.
Extents shape_with(Extents front, size_t axes, int64_t others, int64_t length);

}  // namespace prim::networks
